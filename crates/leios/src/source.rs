//! The one generator of transactions.

use std::collections::VecDeque;

use chainsim_node::engine::{NodeId, Rng, Seed, Span, Time};
use chainsim_node::ledger::{Submission, Workload};
use chainsim_node::network::Topology;

use crate::parameters::{Law, Load, LoadChange, TxParameters};
use crate::store::{Store, Tx, TxId};

pub(crate) struct Source<'a> {
    parameters: &'a TxParameters,
    topology: &'a Topology,
    load: Load,
    /// The law of the gap that ends at `next`.
    gap_ms: Option<Law>,
    /// Later laws, with their times. They wait for the transactions that a coarse clock still owes.
    later_gaps: VecDeque<(Time, Option<Law>)>,
    /// What was left of the gap at the last change of load, in mean gaps.
    gap_left: f64,
    /// Not rounded to the clock's grain, or a coarse clock would thin the load.
    next: Time,
    /// The running sum of the nodes' weights.
    weights: Vec<u64>,
    /// Gaps have a stream of their own, so that the same transactions come at any load.
    gaps: Rng,
    contents: Rng,
    other_origins: Rng,
    made: u64,
    /// It stands in place of the load's own keys. With it, those that a coarse clock still owes.
    common: Option<(chainsim_node::ledger::Source, VecDeque<Submission>)>,
    previous: Option<Tx>,
}

impl<'a> Source<'a> {
    pub(crate) fn new(
        parameters: &'a TxParameters,
        topology: &'a Topology,
        workload: Option<&'a Workload>,
        seed: Seed,
    ) -> Self {
        let add = |sum: &mut u64, weight| {
            *sum = sum.saturating_add(weight);
            Some(*sum)
        };
        let gap_ms = parameters.load.gap_ms();
        Self {
            parameters,
            topology,
            load: parameters.load,
            gap_ms,
            later_gaps: VecDeque::new(),
            gap_left: 0.0,
            next: gap_ms.map_or(Time::NEVER, |_| parameters.start),
            weights: topology.sites.iter().map(|site| site.tx_weight).scan(0, add).collect(),
            gaps: seed.stream("tx-gaps", 0),
            contents: seed.stream("tx-contents", 0),
            other_origins: seed.stream("tx-other-origins", 0),
            made: 0,
            common: workload.map(|workload| {
                (chainsim_node::ledger::Source::new(workload, seed), VecDeque::new())
            }),
            previous: None,
        }
    }

    /// When the next transaction is due.
    pub(crate) fn due(&self) -> Time {
        if let Some((source, owed)) = &self.common {
            return owed.front().map_or(source.due(), |tx| tx.sent);
        }
        let has_load = self.parameters.are_simulated && self.weights.last() > Some(&0);
        if has_load && self.next <= self.parameters.stop { self.next } else { Time::NEVER }
    }

    /// The source of `transactions`, for a change from now on.
    pub(crate) fn common(&mut self, now: Time) -> Option<&mut chainsim_node::ledger::Source> {
        let (source, owed) = self.common.as_mut()?;
        while source.due() < now {
            owed.push_back(source.make());
        }
        Some(source)
    }

    /// Takes the changes of one entry of the timeline.
    pub(crate) fn change_load(
        &mut self,
        changes: impl Iterator<Item = LoadChange> + Clone,
        now: Time,
    ) {
        self.load.apply(changes);
        self.later_gaps.push_back((now.max(self.parameters.start), self.load.gap_ms()));
        self.rescale_gap();
    }

    /// The rest of the present gap passes at each new pace, so a change neither loses a transaction
    /// nor adds one.
    fn rescale_gap(&mut self) {
        while let Some((at, gap_ms)) = self.later_gaps.pop_front_if(|(at, _)| *at <= self.next) {
            if gap_ms == self.gap_ms {
                continue;
            }
            if let Some(old) = std::mem::replace(&mut self.gap_ms, gap_ms) {
                self.gap_left = (self.next - at).secs() * 1e3 / old.mean_ms();
            }
            let rest = |new: Law| Span::from_secs_f64(self.gap_left * new.mean_ms() / 1e3);
            self.next = gap_ms.map_or(Time::NEVER, |new| at + rest(new));
        }
    }

    /// Where users turn whose node is down: to one that is up, drawn by its weight, or evenly if
    /// none of those has any.
    pub(crate) fn other_origin(&mut self, online: &[NodeId]) -> Option<NodeId> {
        let weight = |node: &NodeId| self.topology.sites[node.index()].tx_weight;
        let total: u64 = online.iter().map(weight).sum();
        if total == 0 {
            let count = online.len() as u64;
            return (count > 0).then(|| online[self.other_origins.below(count) as usize]);
        }
        let mut draw = self.other_origins.below(total);
        online
            .iter()
            .copied()
            .find(|node| draw.checked_sub(weight(node)).map(|rest| draw = rest).is_none())
    }

    fn gap(&mut self) -> Span {
        self.gap_ms
            .map_or(Span::FOREVER, |law| Span::from_secs_f64(law.sample(&mut self.gaps) / 1e3))
    }

    /// Stores the transaction that is due, and returns it with its origin.
    pub(crate) fn make(&mut self, born: Time, store: &mut Store) -> (NodeId, TxId) {
        let (parameters, rng) = (self.parameters, &mut self.contents);
        let given = self
            .common
            .as_mut()
            .map(|(source, owed)| owed.pop_front().unwrap_or_else(|| source.make()));
        let draw_origin = || {
            let draw = rng.below(self.weights[self.weights.len() - 1]);
            self.weights.partition_point(|&sum| sum <= draw)
        };
        let origin = given.map_or_else(draw_origin, |tx| tx.creator.index());
        let conflicts = self.topology.sites[origin].tx_conflict_fraction;
        let conflicts = rng.chance(conflicts.unwrap_or(parameters.conflict_fraction));
        let rival = self.previous.filter(|_| conflicts);
        let id = TxId(store.txs.len() as u32);
        store.txs.push(Tx {
            bytes: given
                .map_or_else(|| parameters.draw_bytes(rng), |tx| tx.bytes.min(u32::MAX.into()))
                as u32,
            input: rival.map_or(id, |rival| rival.input),
            number: self.made,
            input_number: self.previous.map_or(0, |tx| tx.input_number)
                + u64::from(rival.is_none()),
            born,
            shard: rng.below(parameters.shards.into()) as u32,
            extra_shards: parameters.extra_shards.sample(rng) as u32,
            is_planted: false,
        });
        (self.made, self.previous) = (self.made + 1, Some(store[id]));
        if given.is_none() {
            let gap = self.gap();
            self.next += gap;
            self.rescale_gap();
        }
        (NodeId(origin as u32), id)
    }
}
