//! The one generator of transactions.

use chainsim_engine::{NodeId, Rng, Seed, Span, Time};
use chainsim_network::Topology;

use crate::parameters::{Law, TxParameters};
use crate::store::{Store, Tx, TxId};

pub(crate) struct Source<'a> {
    parameters: &'a TxParameters,
    topology: &'a Topology,
    gap_ms: Option<Law>,
    /// Not rounded to the clock's grain, or a coarse clock would thin the load.
    next: Time,
    /// The running sum of the nodes' weights.
    weights: Vec<u64>,
    /// Gaps have a stream of their own, so that the same transactions come at any load.
    gaps: Rng,
    contents: Rng,
    made: u64,
    previous: Option<Tx>,
}

impl<'a> Source<'a> {
    pub(crate) fn new(parameters: &'a TxParameters, topology: &'a Topology, seed: Seed) -> Self {
        let add = |sum: &mut u64, weight| {
            *sum = sum.saturating_add(weight);
            Some(*sum)
        };
        Self {
            parameters,
            topology,
            gap_ms: parameters.gap_ms,
            next: parameters.start,
            weights: topology.sites.iter().map(|site| site.tx_weight).scan(0, add).collect(),
            gaps: seed.stream("tx-gaps", 0),
            contents: seed.stream("tx-contents", 0),
            made: 0,
            previous: None,
        }
    }

    /// When the next transaction is due.
    pub(crate) fn due(&self) -> Time {
        let has_load = self.parameters.are_simulated
            && self.gap_ms.is_some()
            && self.weights.last() > Some(&0);
        if has_load && self.next <= self.parameters.stop { self.next } else { Time::NEVER }
    }

    /// The next transaction comes one new gap from now, unless the load has yet to start.
    pub(crate) fn set_gap(&mut self, gap_ms: Option<Law>, now: Time) {
        self.gap_ms = gap_ms;
        if now > self.parameters.start {
            self.next = now + self.gap();
        }
    }

    fn gap(&mut self) -> Span {
        self.gap_ms
            .map_or(Span::FOREVER, |law| Span::from_secs_f64(law.sample(&mut self.gaps) / 1e3))
    }

    /// Stores the transaction that is due, and returns it with its origin.
    pub(crate) fn make(&mut self, born: Time, store: &mut Store) -> (NodeId, TxId) {
        let (parameters, rng) = (self.parameters, &mut self.contents);
        let draw = rng.below(self.weights[self.weights.len() - 1]);
        let origin = self.weights.partition_point(|&sum| sum <= draw);
        let conflicts = self.topology.sites[origin].tx_conflict_fraction;
        let conflicts = rng.chance(conflicts.unwrap_or(parameters.conflict_fraction));
        let rival = self.previous.filter(|_| conflicts);
        let id = store.add_tx(|id| Tx {
            bytes: parameters.draw_bytes(rng) as u32,
            input: rival.map_or(id, |rival| rival.input),
            number: self.made,
            input_number: self.previous.map_or(0, |tx| tx.input_number)
                + u64::from(rival.is_none()),
            born,
            shard: rng.below(parameters.shards.into()) as u32,
            extra_shards: parameters.extra_shards.sample(rng) as u32,
        });
        (self.made, self.previous) = (self.made + 1, Some(store[id]));
        let gap = self.gap();
        self.next += gap;
        (NodeId(origin as u32), id)
    }
}
