//! A fee market among voters. A chain's pool is all that it has not spent, and a block evicts what
//! passes the cap.

use std::collections::VecDeque;

use chainsim_engine::Rng;
use chainsim_ledger::{FeeMarket, Receipt, Tx, evict};

pub(super) struct Market {
    pub(super) rules: FeeMarket,
    /// The most transactions and bytes that wait.
    pub(super) caps: [u64; 2],
    pub(super) rng: Rng,
    /// In step with the load's transactions, outside a DAG.
    pub(super) prices: VecDeque<Tx>,
}

/// What becomes of a transaction when a block is filled.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Waits,
    Taken,
    Evicted,
}

impl Market {
    /// For a pool, oldest first, in which only those that `have_arrived` can be taken.
    pub(super) fn clear(
        &self,
        pool: &[&Tx],
        has_arrived: impl Fn(usize) -> bool,
        (parent, max_bytes): (Option<&Receipt>, u64),
    ) -> (Vec<Outcome>, Receipt) {
        let (all, tx) = (0..pool.len() as u32, |place| pool[place as usize]);
        let arrived = all.clone().filter(|&place| has_arrived(place as usize));
        let (taken, receipt) = self.rules.fill(parent, max_bytes, arrived, tx);
        let mut outcomes = vec![Outcome::Waits; pool.len()];
        taken.into_iter().for_each(|place| outcomes[place as usize] = Outcome::Taken);
        let waiting = all.filter(|&place| outcomes[place as usize] == Outcome::Waits);
        evict(waiting, self.caps, tx)
            .into_iter()
            .for_each(|place| outcomes[place as usize] = Outcome::Evicted);
        (outcomes, receipt)
    }
}
