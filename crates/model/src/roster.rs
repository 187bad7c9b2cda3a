//! The names of the nodes and of their groups, and what faults choose them by.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use chainsim_engine::{NodeId, Seed};
use chainsim_settings::{same_key, unknown};

use crate::stakes::{largest_holders, whole_stakes};
use crate::{Membership, Weight};

/// A node's name. It is cheap to clone.
pub type Name = Arc<str>;

/// Every node that a run may hold, those that join later included.
#[derive(Clone, Debug, Default)]
pub struct Roster {
    names: Vec<Name>,
    /// Nodes and groups share one space of names.
    members: HashMap<Name, Range<u32>>,
    groups: Vec<Name>,
    /// By node. Of one that is drawn for each run, its mean.
    stakes: Vec<u64>,
    /// Each with its number of nodes; empty if no stake is drawn.
    stake_laws: Vec<(Weight, u32)>,
    /// By `Label`: the nodes of each name.
    labels: [BTreeMap<Name, Vec<NodeId>>; 3],
    pub(crate) membership: Membership,
}

/// A sort of name that several nodes share.
#[derive(Clone, Copy)]
pub enum Label {
    /// A region or a cluster.
    Region,
    /// Who hosts them.
    Provider,
    /// Any word.
    Tag,
}

impl Roster {
    /// Adds one node.
    pub fn add_node(&mut self, name: &str) -> Result<NodeId, String> {
        let (name, id) = (Name::from(name), self.names.len() as u32);
        self.claim(name.clone(), id..id + 1)?;
        self.names.push(name);
        Ok(NodeId(id))
    }

    /// Adds a group of `count` nodes, called `name-0`, `name-1` and so on.
    pub fn add_group(&mut self, name: &str, count: u32) -> Result<(), String> {
        let first = self.names.len() as u32;
        self.claim(name.into(), first..first + count)?;
        self.groups.push(name.into());
        self.members.reserve(count as usize);
        (0..count).try_for_each(|index| self.add_node(&format!("{name}-{index}")).map(drop))
    }

    fn claim(&mut self, name: Name, members: Range<u32>) -> Result<(), String> {
        if name.trim().is_empty() {
            return Err("a node needs a name".into());
        }
        match self.members.insert(name.clone(), members) {
            Some(_) => Err(format!("the node name `{name}` is given twice")),
            None => Ok(()),
        }
    }

    /// Their sum must fit in a `u64`.
    pub fn set_stakes(&mut self, stakes: Vec<u64>) {
        self.stakes = stakes;
    }

    pub(crate) fn set_stake_laws(&mut self, laws: Vec<(Weight, u32)>, membership: Membership) {
        let means: Vec<f64> = each_law(&laws).map(Weight::mean).collect();
        (self.stakes, self.membership) = (whole_stakes(&means), membership);
        if laws.iter().any(|(law, _)| law.as_constant().is_none()) {
            self.stake_laws = laws;
        }
    }

    /// Whether some stakes differ from run to run.
    pub fn draws_stakes(&self) -> bool {
        !self.stake_laws.is_empty()
    }

    /// Each node's stake in one run, as whole numbers in the proportions that were given.
    pub fn stakes(&self, seed: Seed) -> Cow<'_, [u64]> {
        if !self.draws_stakes() {
            return Cow::Borrowed(&self.stakes);
        }
        let draws = each_law(&self.stake_laws).zip(self.membership.streams(seed, "hash-power"));
        whole_stakes(&Vec::from_iter(draws.map(|(law, mut rng)| law.sample(&mut rng)))).into()
    }

    /// Who is there from the start, and who may join.
    pub fn membership(&self) -> &Membership {
        &self.membership
    }

    /// The stake of all nodes.
    pub fn total_stake(&self) -> u64 {
        self.stakes.iter().sum()
    }

    /// The largest holders, ties by id, until their stake reaches `wanted`.
    pub fn largest_holders(&self, wanted: u64) -> Vec<NodeId> {
        largest_holders(NodeId::all(self.stakes.len()).collect(), &self.stakes, wanted)
    }

    /// Gives some nodes a region, a provider or a tag.
    pub fn label(&mut self, sort: Label, name: &str, nodes: impl IntoIterator<Item = NodeId>) {
        let labels = &mut self.labels[sort as usize];
        match labels.get_mut(name) {
            Some(known) => known.extend(nodes),
            None => _ = labels.insert(name.into(), nodes.into_iter().collect()),
        }
    }

    /// Names that differ only in their letter case are one.
    pub(crate) fn labelled(&self, sort: Label, name: &str) -> Result<Vec<NodeId>, String> {
        let (labels, what) =
            (&self.labels[sort as usize], ["region", "provider", "tag"][sort as usize]);
        let alike: Vec<_> = labels.iter().filter(|(known, _)| same_key(known, name)).collect();
        if labels.is_empty() {
            return Err(format!("these nodes have no {what}s"));
        } else if alike.is_empty() {
            return Err(unknown(what, name, labels.keys().map(|known| &**known)));
        }
        Ok(alike.into_iter().flat_map(|(_, nodes)| nodes).copied().collect())
    }

    /// `pools` have stake and `relays` have none.
    pub(crate) fn with_role(&self, name: &str) -> Option<Vec<NodeId>> {
        let is_pool = same_key(name, "pools");
        let fits = |node: &NodeId| (self.stakes[node.index()] > 0) == is_pool;
        (!self.stakes.is_empty() && (is_pool || same_key(name, "relays")))
            .then(|| NodeId::all(self.len()).filter(fits).collect())
    }

    /// How many nodes there are.
    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// A node's name.
    pub fn name(&self, node: NodeId) -> &Name {
        &self.names[node.index()]
    }

    /// All names, by id.
    pub fn names(&self) -> &[Name] {
        &self.names
    }

    /// The one node of that name or, failing that, of that number from 0.
    pub fn one(&self, name: &str) -> Result<NodeId, String> {
        let by_number = name.parse().ok().filter(|&number: &u32| {
            (number as usize) < self.len() && !self.members.contains_key(name)
        });
        match by_number.map_or_else(
            || Ok::<Vec<_>, String>(self.select(name)?.take(2).collect()),
            |number| Ok(vec![NodeId(number)]),
        )?[..]
        {
            [node] => Ok(node),
            _ => Err(format!("`{name}` is not one node")),
        }
    }

    /// The node of that name, or the members of that group, or `all`. Letter case is ignored
    /// where that leaves no doubt.
    pub fn select(
        &self,
        name: &str,
    ) -> Result<impl Iterator<Item = NodeId> + Clone + use<>, String> {
        let ids = self.find(name).ok_or_else(|| unknown("node", name, self.known()))?;
        Ok(ids.map(NodeId))
    }

    /// Whether [`select`](Self::select) takes that name.
    pub fn knows(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    fn known(&self) -> impl Iterator<Item = &str> {
        self.groups.iter().chain(&self.names).map(|name| &**name)
    }

    fn find(&self, name: &str) -> Option<Range<u32>> {
        let mut alike = self.known().filter(|known| same_key(known, name));
        (self.members.get(name).cloned())
            .or_else(|| {
                Some(self.members[alike.next().filter(|_| alike.next().is_none())?].clone())
            })
            .or_else(|| same_key(name, "all").then_some(0..self.names.len() as u32))
    }
}

fn each_law(laws: &[(Weight, u32)]) -> impl Iterator<Item = &Weight> {
    laws.iter().flat_map(|(law, count)| std::iter::repeat_n(law, *count as usize))
}
