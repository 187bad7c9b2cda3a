//! The names of the nodes and of their groups.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use chainsim_engine::NodeId;
use chainsim_settings::{same_key, unknown};

/// A node's name. It is cheap to clone.
pub type Name = Arc<str>;

/// Every node that a run may hold, those that join later included.
#[derive(Clone, Debug, Default)]
pub struct Roster {
    names: Vec<Name>,
    /// Nodes and groups share one space of names.
    members: HashMap<Name, Range<u32>>,
    groups: Vec<Name>,
    /// By node; empty if the family has no such thing.
    stakes: Vec<u64>,
    regions: Vec<Option<Name>>,
}

impl Roster {
    /// Adds one node.
    #[doc(hidden)]
    pub fn add_node(&mut self, name: &str) -> Result<NodeId, String> {
        let (name, id) = (Name::from(name), self.names.len() as u32);
        self.claim(name.clone(), id..id + 1)?;
        self.names.push(name);
        Ok(NodeId(id))
    }

    /// Adds a group of `count` nodes, called `name-0`, `name-1` and so on.
    #[doc(hidden)]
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

    /// Gives each node's stake and region, so that faults can choose nodes by them. The stakes'
    /// sum must fit in a `u64`.
    #[doc(hidden)]
    pub fn describe(&mut self, nodes: impl IntoIterator<Item = (u64, Option<Name>)>) {
        (self.stakes, self.regions) = nodes.into_iter().unzip();
    }

    /// Gives each node's region alone.
    #[doc(hidden)]
    pub fn place(&mut self, regions: impl IntoIterator<Item = Option<Name>>) {
        self.regions = regions.into_iter().collect();
    }

    /// The stake of all nodes.
    #[doc(hidden)]
    pub fn total_stake(&self) -> u64 {
        self.stakes.iter().sum()
    }

    /// The largest holders, ties by id, until their stake reaches `wanted`.
    #[doc(hidden)]
    pub fn largest_holders(&self, mut wanted: u64) -> Vec<NodeId> {
        let mut nodes: Vec<_> = NodeId::all(self.stakes.len()).collect();
        nodes.sort_by_key(|node| Reverse(self.stakes[node.index()]));
        nodes.retain(|node| {
            let (stake, was_short) = (self.stakes[node.index()], wanted > 0);
            wanted = wanted.saturating_sub(stake);
            was_short && stake > 0
        });
        nodes
    }

    pub(crate) fn in_region(&self, name: &str) -> Result<Vec<NodeId>, String> {
        let known: BTreeSet<&str> = self.regions.iter().flatten().map(|name| &**name).collect();
        if known.is_empty() {
            return Err("these nodes have no regions".into());
        }
        let alike = known.get(name).or_else(|| known.iter().find(|known| same_key(known, name)));
        let region = alike.ok_or_else(|| unknown("region", name, known.iter().copied()))?;
        let is_there = |node: &NodeId| self.regions[node.index()].as_deref() == Some(region);
        Ok(NodeId::all(self.len()).filter(is_there).collect())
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
    #[doc(hidden)]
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
