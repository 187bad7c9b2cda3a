//! Blocks that arrive at the same instant.
//!
//! The engine delivers simultaneous messages in the order of their senders' ids, and at a latency
//! of zero an answer would overtake its cause. So a block that may have a rival, or get an answer,
//! waits until every message of its instant is in. Those blocks are then taken in a random order,
//! and the answers to them come after all of them.

use std::collections::HashSet;

use chainsim_engine::{Dice, NodeId, Seed, Time};
use chainsim_ledger::BlockId;
use chainsim_model::Membership;
use chainsim_network::Peer;

/// A block that has reached a node.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub(super) block: BlockId,
    pub(super) from: NodeId,
    /// The sender as a peer, under gossip.
    pub(super) peer: Peer,
    /// Whether its ancestors come with it.
    pub(super) has_ancestors: bool,
}

/// The blocks of this instant that their receivers have not taken yet.
pub(super) struct Arrivals {
    /// Each with its receiver. The first receiver has set the timer.
    waiting: Vec<(NodeId, Arrival)>,
    /// The chains among them. After a partition, a whole side sends each node the same one.
    chains: HashSet<(NodeId, BlockId)>,
    /// Whether the run must hand them over before anything else.
    pub(super) are_due: bool,
    dice: Dice,
    members: Membership,
}

impl Arrivals {
    pub(super) fn new(members: &Membership, seed: Seed) -> Self {
        Self {
            waiting: Vec::new(),
            chains: HashSet::new(),
            are_due: false,
            dice: seed.dice("arrivals"),
            members: members.clone(),
        }
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = BlockId> {
        self.waiting.iter().map(|(_, arrival)| arrival.block)
    }

    /// Puts a block off. Returns whether it is the first of its instant.
    pub(super) fn add(&mut self, to: NodeId, arrival: Arrival) -> bool {
        if arrival.has_ancestors && !self.chains.insert((to, arrival.block)) {
            return false;
        }
        self.waiting.push((to, arrival));
        self.waiting.len() == 1
    }

    pub(super) fn are_all_for(&self, node: NodeId) -> bool {
        self.waiting.iter().all(|&(to, _)| to == node)
    }

    /// Shuffles the links, and keeps the order of the blocks on each.
    pub(super) fn take(&mut self, now: Time) -> Vec<(NodeId, Arrival)> {
        let mut waiting = std::mem::take(&mut self.waiting);
        self.chains.clear();
        self.are_due = false;
        waiting.sort_by_cached_key(|&(to, Arrival { from, .. })| {
            let link = self.dice.stream(self.members.label(from), self.members.label(to)).bits();
            self.dice.stream(link, now.nanos()).bits()
        });
        waiting
    }
}
