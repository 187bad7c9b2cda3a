//! Which nodes are there from the start, and which may join later.

use std::ops::Range;

use chainsim_engine::{NodeId, Rng, Seed};

use crate::NodeGroup;

/// The founders and the joiners of a scenario. What is drawn for a node goes by its label and not
/// by its id, so that making room for a joiner changes nothing before it joins.
#[derive(Clone, Debug, Default)]
pub struct Membership {
    /// The nodes of the start, in order.
    pub founders: Vec<NodeId>,
    /// The others.
    pub joiners: Vec<Joiner>,
    /// By node: a founder's place among the founders, or a joiner's group and place in it.
    labels: Vec<u64>,
}

/// A node that is absent at the start.
#[derive(Clone, Debug)]
pub struct Joiner {
    /// Its id.
    pub node: NodeId,
    /// The earlier joiners of its group, which are present whenever it is.
    pub elders: Range<usize>,
}

impl Membership {
    pub(crate) fn new(groups: &[NodeGroup]) -> Self {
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
        !self.joiners.is_empty() && self.label(node) >> 32 > 0
    }

    /// Each node's stream for a purpose.
    pub fn streams(&self, seed: Seed, purpose: &str) -> Vec<Rng> {
        self.labels.iter().map(|&label| seed.stream(purpose, label)).collect()
    }

    /// How many there are of both.
    pub fn nodes(&self) -> usize {
        self.labels.len()
    }

    /// Each joiner, with its stream for a purpose.
    pub fn joiners(&self, seed: Seed, purpose: &str) -> impl Iterator<Item = (&Joiner, Rng)> {
        self.joiners
            .iter()
            .map(move |joiner| (joiner, seed.stream(purpose, self.label(joiner.node))))
    }
}
