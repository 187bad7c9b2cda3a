//! Full transactions, each from one node to another.

use chainsim_engine::{NodeId, Rng, Seed, Time};
use chainsim_ledger::{Capacity, Fate, Pools, Source, Transfer, TxId, Workload};

/// Makes the full transactions of a run.
pub struct Payments<'a> {
    /// Their times, sizes and senders.
    pub source: Source,
    workload: &'a Workload,
    capacity: Capacity,
    rng: Rng,
}

impl<'a> Payments<'a> {
    /// One that no block of that capacity can hold is rejected.
    pub fn new(workload: &'a Workload, capacity: Capacity, seed: Seed) -> Self {
        Self {
            source: Source::new(workload, seed),
            workload,
            capacity,
            rng: seed.stream("payments", 0),
        }
    }

    /// Stores the one that is due now, while that height is sought. Returns it with its sender, and
    /// whether that is to take it.
    pub fn make(
        &mut self,
        online: &[NodeId],
        (now, height): (Time, u64),
        pools: &mut Pools,
    ) -> (TxId, NodeId, bool) {
        let (made, rng, count) = (self.source.make(), &mut self.rng, online.len() as u64);
        let (tx, value) = (self.source.price(made.bytes, rng), self.workload.value.sample(rng));
        // A file may name a node that is down.
        let place = online
            .binary_search(&made.creator)
            .map_or_else(|_| rng.below(count), |place| place as u64);
        let other_place = (place + 1 + rng.below(count.saturating_sub(1))) % count.max(1);
        let [sender, recipient] = [place, other_place]
            .map(|place| online.get(place as usize).copied().unwrap_or_default());
        let verdict = match self.capacity.holds(&tx) {
            true => (count == 0).then_some(Fate::Dropped),
            false => Some(Fate::Rejected),
        };
        let id =
            pools.add(Transfer { tx, created: now, height, sender, recipient, value }, verdict);
        (id, sender, verdict.is_none())
    }
}
