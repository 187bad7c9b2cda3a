//! Blocks that arrive at the same instant.
//!
//! The engine delivers simultaneous messages in the order of their senders' ids, and at a latency
//! of zero an answer would overtake its cause. So a block that may have a rival, or get an answer,
//! waits until every message of its instant is in. Those blocks are then taken in a random order,
//! and the answers to them come after all of them.

use std::collections::HashSet;

use chainsim_engine::{Context, Dice, NodeId, Seed, Simulation, Time};
use chainsim_ledger::BlockId;
use chainsim_network::Peer;

use crate::chain::Chain;
use crate::diffusion::Diffusion;
use crate::miner::{Alarm, Miner};

/// A block that has reached a node.
#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    pub(crate) block: BlockId,
    pub(crate) from: NodeId,
    /// The sender as a peer, under gossip.
    pub(crate) peer: Peer,
    /// Whether its ancestors come with it.
    pub(crate) has_ancestors: bool,
}

/// The blocks of this instant that their receivers have not taken yet.
pub(crate) struct Arrivals {
    /// Each with its receiver. The first receiver has set the timer.
    waiting: Vec<(NodeId, Arrival)>,
    /// The chains among them. After a partition, a whole side sends each node the same one.
    chains: HashSet<(NodeId, BlockId)>,
    /// Whether the run must hand them over before anything else.
    pub(crate) are_due: bool,
    dice: Dice,
}

impl Arrivals {
    pub(crate) fn new(seed: Seed) -> Self {
        Self {
            waiting: Vec::new(),
            chains: HashSet::new(),
            are_due: false,
            dice: seed.dice("arrivals"),
        }
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = BlockId> {
        self.waiting.iter().map(|(_, arrival)| arrival.block)
    }
}

impl Chain<'_> {
    /// Shuffles the links, and keeps the order of the blocks on each.
    fn take_arrivals(&mut self, now: Time) -> Vec<(NodeId, Arrival)> {
        let (membership, arrivals) = (&self.model.members(), &mut self.arrivals);
        let mut waiting = std::mem::take(&mut arrivals.waiting);
        arrivals.chains.clear();
        arrivals.are_due = false;
        waiting.sort_by_cached_key(|&(to, Arrival { from, .. })| {
            let link = arrivals.dice.stream(membership.label(from), membership.label(to)).bits();
            arrivals.dice.stream(link, now.nanos()).bits()
        });
        waiting
    }
}

impl<D: Diffusion> Miner<'_, D> {
    /// Puts a block off until the other messages of this instant are in, as timers come last.
    pub(crate) fn defer(arrival: Arrival, cx: &mut Context<Self>) {
        let (me, now, arrivals) = (cx.node(), cx.now(), &mut cx.shared_mut().arrivals);
        if arrival.has_ancestors && !arrivals.chains.insert((me, arrival.block)) {
            return;
        }
        arrivals.waiting.push((me, arrival));
        if arrivals.waiting.len() == 1 {
            cx.set_timer(now, Alarm::Arrivals);
        }
    }

    /// Takes the waiting blocks if all are its own. Only the run can reach other nodes.
    #[inline(never)]
    pub(crate) fn on_arrivals(&mut self, cx: &mut Context<Self>) {
        let (me, now, chain) = (cx.node(), cx.now(), cx.shared_mut());
        if chain.arrivals.waiting.iter().any(|&(to, _)| to != me) {
            chain.arrivals.are_due = true;
            return cx.pause();
        }
        for (_, arrival) in chain.take_arrivals(now) {
            D::take(self, arrival, cx);
        }
    }
}

/// Has every node take its waiting blocks. Call it before any node goes offline.
pub(crate) fn hand_over<D: Diffusion>(sim: &mut Simulation<Miner<'_, D>>) {
    let now = sim.now();
    for (to, arrival) in sim.parts_mut().0.take_arrivals(now) {
        sim.act(to, |miner, cx| D::take(miner, arrival, cx));
    }
}
