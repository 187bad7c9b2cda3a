//! Which nodes are there from the start, and which may join later.

use std::ops::Range;

use chainsim_engine::{NodeId, Rng, Seed};
use chainsim_model::NodeGroup;

/// The founders and the joiners of a scenario. What is drawn for a node goes by its label and not
/// by its id, so that making room for a joiner changes nothing before it joins.
pub struct Membership {
    pub(crate) founders: Vec<NodeId>,
    pub(crate) joiners: Vec<Joiner>,
    /// By node: a founder's place among the founders, or a joiner's group and place in it.
    labels: Vec<u64>,
}

pub(crate) struct Joiner {
    pub(crate) node: NodeId,
    /// The earlier joiners of its group, which are present whenever it is.
    pub(crate) elders: Range<usize>,
}

impl Membership {
    /// Of the groups of `nodes`.
    pub fn new<G>(groups: &[NodeGroup<G>]) -> Self {
        let labels = vec![0; groups.iter().map(|group| group.capacity as usize).sum()];
        let mut all = Self { founders: Vec::new(), joiners: Vec::new(), labels };
        for (group, number) in groups.iter().zip(1u64..) {
            let eldest = all.joiners.len();
            for (node, rank) in group.members().zip(0..) {
                if rank < group.count {
                    all.labels[node.index()] = all.founders.len() as u64;
                    all.founders.push(node);
                } else {
                    all.labels[node.index()] = number << 32 | u64::from(rank);
                    all.joiners.push(Joiner { node, elders: eldest..all.joiners.len() });
                }
            }
        }
        all
    }

    /// What stands for a node in random draws.
    pub fn label(&self, node: NodeId) -> u64 {
        self.labels[node.index()]
    }

    /// Whether a node is absent at the start.
    pub fn is_joiner(&self, node: NodeId) -> bool {
        self.label(node) >> 32 > 0
    }

    /// Each node's stream for a purpose.
    pub fn streams(&self, seed: Seed, purpose: &str) -> Vec<Rng> {
        self.labels.iter().map(|&label| seed.stream(purpose, label)).collect()
    }

    pub(crate) fn nodes(&self) -> usize {
        self.labels.len()
    }

    /// Each joiner, with its stream for a purpose.
    pub(crate) fn joiners(
        &self,
        seed: Seed,
        purpose: &str,
    ) -> impl Iterator<Item = (&Joiner, Rng)> {
        self.joiners
            .iter()
            .map(move |joiner| (joiner, seed.stream(purpose, self.label(joiner.node))))
    }
}
