//! Items that are stored once for all nodes. A node can add one, and change none.

use std::collections::BTreeMap;
use std::sync::Mutex;

use chainsim_engine::{Context, NodeId, Privileged, Protocol};

/// Run-wide state with a list of items of a kind.
pub trait HasItems<T> {
    /// That list.
    fn items(&mut self) -> &mut Vec<T>;
}

/// Run-wide state with [`Enclosures`].
pub trait HasEnclosures<K, V> {
    /// Those.
    fn enclosures(&mut self) -> &mut Enclosures<K, V>;
}

/// What belongs to a node's messages, where those have no room for it.
pub struct Enclosures<K, V>(BTreeMap<(NodeId, K), V>);

impl<K, V> Default for Enclosures<K, V> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord, V> Enclosures<K, V> {
    /// What a node has enclosed under a key.
    pub fn get(&self, sender: NodeId, key: K) -> Option<&V> {
        self.0.get(&(sender, key))
    }
}

/// Working memory for a pure function of stored items, so that it is worked out once for all nodes.
/// No result may depend on what it holds.
#[derive(Default)]
pub struct Memo<T>(Mutex<T>);

impl<T> Memo<T> {
    /// Works with it.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        work(&mut self.0.lock().expect("no node has panicked"))
    }
}

/// How a node adds to the run-wide state `S`. On several threads, each call waits for the others.
pub trait Storing<S> {
    /// Stores the item that `make` makes from its place in the list, and returns that place.
    fn add<T>(&mut self, make: impl FnOnce(u32) -> T) -> u32
    where
        S: HasItems<T>;

    /// Encloses a value with this node's messages about a key, or takes it back.
    fn enclose<K: Ord, V>(&mut self, key: K, value: Option<V>)
    where
        S: HasEnclosures<K, V>;
}

impl<P: Protocol> Storing<P::Shared> for Context<P> {
    fn add<T>(&mut self, make: impl FnOnce(u32) -> T) -> u32
    where
        P::Shared: HasItems<T>,
    {
        let items = self.shared_mut().items();
        let place = items.len() as u32;
        items.push(make(place));
        place
    }

    fn enclose<K: Ord, V>(&mut self, key: K, value: Option<V>)
    where
        P::Shared: HasEnclosures<K, V>,
    {
        let (key, all) = ((self.node(), key), &mut self.shared_mut().enclosures().0);
        match value {
            Some(value) => all.insert(key, value),
            None => all.remove(&key),
        };
    }
}
