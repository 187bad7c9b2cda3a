//! The best chain of generated RBs, by the rule of Praos, and the transactions that it confirms.

use std::mem::replace;

use chainsim_node::engine::Time;
use chainsim_node::model::Periods;

use super::items::Births;
use super::tally::Tally;
use crate::store::chain::Switch;
use crate::store::{EbId, Kind, RbId, Store, TxId};

#[derive(Default)]
pub(super) struct MainChain {
    rbs: Vec<RbId>,
    confirmed: u64,
}

/// The transactions of the load that an RB confirms. An attacker's own are not among them.
pub(super) fn confirmed_by(rb: RbId, store: &Store) -> impl Iterator<Item = TxId> {
    store[rb].added.txs.iter().copied().filter(|&tx| !store.is_planted(tx))
}

impl MainChain {
    pub(super) fn height(&self) -> u64 {
        self.rbs.len() as u64
    }

    pub(super) fn confirmed(&self) -> u64 {
        self.confirmed
    }

    pub(super) fn holds_rb(&self, rb: RbId, store: &Store) -> bool {
        self.rbs.get(store[rb].height as usize - 1) == Some(&rb)
    }

    pub(super) fn rbs(&self) -> &[RbId] {
        &self.rbs
    }

    pub(super) fn ebs(&self, store: &Store) -> impl Iterator<Item = EbId> {
        self.rbs.iter().flat_map(|&rb| store[rb].added.ebs.iter().copied())
    }

    pub(super) fn add(&mut self, rb: RbId, store: &Store) {
        if store.prefers(rb, self.rbs.last().copied()) {
            self.switch_to(Some(rb), store);
        }
    }

    /// Follows the best of some RBs, even if its chain is shorter.
    pub(super) fn choose(&mut self, rbs: impl Iterator<Item = RbId>, store: &Store) {
        let best = rbs.fold(None, |best, rb| if store.prefers(rb, best) { Some(rb) } else { best });
        self.switch_to(best, store);
    }

    fn switch_to(&mut self, tip: Option<RbId>, store: &Store) {
        let Switch { dropped, adopted } = Switch::between(self.rbs.last().copied(), tip, store);
        let txs = |rbs: &[RbId]| rbs.iter().flat_map(|&rb| confirmed_by(rb, store)).count() as u64;
        self.confirmed = self.confirmed - txs(&dropped) + txs(&adopted);
        self.rbs.truncate(self.rbs.len() - dropped.len());
        self.rbs.extend(adopted);
    }

    /// Counts the chain, once it is final.
    pub(super) fn record(&self, periods: &mut Periods<Tally>, births: &Births, store: &Store) {
        let mut previous = Time::ZERO;
        for &rb in &self.rbs {
            let made = births.of(Kind::Rb, rb.0, store);
            let gap = made - replace(&mut previous, made);
            let planted = store[rb].added.txs.len() - confirmed_by(rb, store).count();
            periods.record(made, store[rb].height, |tally| {
                tally.block_gaps.add(gap);
                tally.planted_txs += planted as u64;
                confirmed_by(rb, store).for_each(|tx| tally.latencies.add(made - store[tx].born));
            });
            periods.record_coarsely(made, store[rb].height, |tally| {
                confirmed_by(rb, store)
                    .for_each(|tx| tally.common.latencies.add(made - store[tx].born));
            });
        }
    }
}
