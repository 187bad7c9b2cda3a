//! How RBs spread, when they become final, and which final ones are dropped.

use std::collections::BTreeSet;
use std::num::NonZero;

use chainsim_node::engine::{NodeId, Time};
use chainsim_node::model::{Confirmations, Made, Sum, ratio};

use super::Recorder;
use super::by_id::ById;
use super::main_chain::confirmed_by;
use crate::store::chain::Switch;
use crate::store::{Kind, RbId, Store};

pub(super) struct Finality {
    pub(super) confirmations: Confirmations,
    /// By node.
    tips: Vec<Option<RbId>>,
    /// By RB: when nodes took it as their first of its height.
    rises: ById<Sum>,
    violated: BTreeSet<RbId>,
    /// By RB, then by node: the links that it crossed.
    hops: Vec<Vec<u8>>,
}

impl Finality {
    pub(super) fn new(needed: NonZero<u32>, nodes: usize) -> Self {
        let (confirmations, tips) = (Confirmations::new(needed, nodes), vec![None; nodes]);
        Self {
            confirmations,
            tips,
            rises: ById::default(),
            violated: BTreeSet::new(),
            hops: Vec::new(),
        }
    }

    #[inline(never)]
    pub(super) fn add_hop(&mut self, rb: u32, from: NodeId, to: NodeId) {
        self.hops.resize(self.hops.len().max(rb as usize + 1), Vec::new());
        let hops = &mut self.hops[rb as usize];
        hops.resize(self.tips.len(), 0);
        hops[to.index()] = hops[from.index()].saturating_add(1);
    }

    pub(super) fn mean_hops(&self) -> Option<f64> {
        let all = self.hops.iter().flatten().map(|&hops| u64::from(hops));
        ratio(all.clone().sum(), all.filter(|&hops| hops > 0).count() as u64)
    }

    /// How many of the RBs that a node drops were final, and not yet counted.
    fn violations(&mut self, dropped: &[RbId]) -> u64 {
        let finals = &dropped[..self.confirmations.final_among(dropped.len() as u64) as usize];
        finals.iter().filter(|&&rb| self.violated.insert(rb)).count() as u64
    }
}

impl Recorder<'_> {
    #[inline(never)]
    pub(super) fn adopt(&mut self, now: Time, node: NodeId, tip: RbId, store: &Store) {
        let finality = &mut self.finality;
        let Switch { dropped, adopted } =
            Switch::between(finality.tips[node.index()].replace(tip), Some(tip), store);
        for rb in
            adopted.into_iter().filter(|&rb| finality.confirmations.rises(node, store[rb].height))
        {
            finality.rises.at(rb.0).add(now - Time::ZERO);
        }
        if let count @ 1.. = finality.violations(&dropped) {
            self.tallies.record(now, |tally| tally.common.violations += count);
        }
    }

    /// Call it once the main chain is chosen.
    pub(super) fn settle_finality(&mut self, end: Time, store: &Store) {
        for node in (0..self.nodes.len()).filter(|&node| !self.nodes[node].is_down) {
            let switch =
                Switch::between(self.finality.tips[node], self.chain.rbs().last().copied(), store);
            let count = self.finality.violations(&switch.dropped);
            self.tallies.record(end, |tally| tally.common.violations += count);
        }
        let (Finality { confirmations, rises, .. }, mut stale) =
            (&mut self.finality, ById::<u64>::default());
        for (id, time) in self.births.all(Kind::Rb) {
            let (rb, height) = (RbId(id), store[RbId(id)].height);
            if self.chain.holds_rb(rb, store) {
                let births = confirmed_by(rb, store).map(|tx| u128::from(store[tx].born.nanos()));
                let (txs, created_nanos) =
                    births.fold((0, 0), |(txs, sum), born| (txs + 1, sum + born));
                confirmations.extend(Made { height, time, txs, created_nanos });
            } else {
                *stale.at(id) = store[rb].parent.map_or(0, |parent| stale.get(parent.0)) + 1;
            }
            if let Some(made) = confirmations.made_final(height, stale.get(id)) {
                self.tallies.periods.record(made.time, made.height, |tally| {
                    tally.common.add_final(made, rises.get(id))
                });
            }
        }
    }
}
