//! Turns commits into the common figures, and hands them to the safety checker.

use chainsim_engine::{NodeId, Time};
use chainsim_ledger::BlockId;
use chainsim_model::{Backlog, CommonTally, Finding, Histogram, Made, Periods, Roster, Sum};

use super::ledger::{Block, Ledger};
use super::measure::Values;
use crate::checker::{Checker, Commit};

/// What happened in one period.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) gaps: Sum,
    pub(super) confirmed: u64,
    pub(super) latencies: Sum,
    pub(super) common: CommonTally,
    /// By measure; it grows as needed.
    pub(super) values: Vec<Values>,
}

/// The chain's growth, whether nodes commit blocks or only count them.
pub(super) struct Commits {
    pub(super) periods: Periods<Tally>,
    pub(super) latencies: Histogram,
    last_block: Time,
    /// By node: its last commit, and since when it is online; none for an attacker.
    nodes: Vec<Option<(BlockId, Time)>>,
    /// The highest block that an honest node has committed.
    front: BlockId,
    checker: Checker,
    backlog: Backlog,
}

impl Commits {
    pub(super) fn new(periods: Periods<Tally>, are_honest: impl Iterator<Item = bool>) -> Self {
        Self {
            periods,
            latencies: Histogram::default(),
            last_block: Time::ZERO,
            nodes: are_honest.map(|is_honest| is_honest.then(Default::default)).collect(),
            front: BlockId::default(),
            checker: Checker::default(),
            backlog: Backlog::default(),
        }
    }

    pub(super) fn height(&self) -> u64 {
        self.periods.whole().gaps.count()
    }

    pub(super) fn add_block(&mut self, now: Time) {
        let (gap, height) = (now - std::mem::replace(&mut self.last_block, now), self.height() + 1);
        self.periods.reach(height, now);
        self.periods.record(now, height, |tally| tally.gaps.add(gap));
    }

    pub(super) fn confirm(&mut self, now: Time, created: Time) {
        self.latencies.add(now - created);
        self.periods.record(now, self.height() + 1, |tally| {
            tally.confirmed += 1;
            tally.latencies.add(now - created);
        });
    }

    /// Its latencies then leave out the blocks that were made before.
    pub(super) fn note_recovery(&mut self, node: NodeId, now: Time) {
        self.nodes[node.index()].iter_mut().for_each(|(_, since)| *since = now);
    }

    pub(super) fn commit(
        &mut self,
        (now, node): (Time, NodeId),
        tip: BlockId,
        ledger: &mut Ledger,
        roster: &Roster,
    ) {
        let Some((last, since)) = self.nodes[node.index()] else { return };
        let mut time = Sum::default();
        time.add(now - Time::ZERO);
        for id in ledger.beyond(tip, last) {
            self.nodes[node.index()] = Some((id, since));
            let (Block { height, digest, created, txs, sent_sum, .. }, batch) = &ledger.blocks[id];
            let commit =
                Commit { height: *height, digest: *digest, txs: &batch.txs, spent: &batch.spent };
            let is_violation = self.checker.check(node, commit, now, roster);
            let made =
                Made { height: *height, time: *created, txs: *txs, created_nanos: *sent_sum };
            self.periods.record(now, made.height, |tally| {
                tally.common.violations += u64::from(is_violation);
                if since <= made.time {
                    let waited = u128::from(made.txs) * time.nanos() - made.created_nanos;
                    tally.latencies.add_many(waited, made.txs);
                    tally.common.add_final(&made, time);
                }
            });
            if made.height > ledger.blocks[self.front].0.height {
                self.commit_first(now, id, ledger);
            }
        }
    }

    fn commit_first(&mut self, now: Time, id: BlockId, Ledger { load, blocks, .. }: &mut Ledger) {
        let (Block { height, .. }, batch) = &mut blocks[id];
        let (height, txs) = (*height, std::mem::take(&mut batch.txs));
        self.front = id;
        self.add_block(now);
        self.periods.record(now, height, |tally| tally.confirmed += txs.len() as u64);
        for tx in txs {
            self.latencies.add(now - tx.sent);
            self.periods.record(tx.sent, height, |tally| tally.common.generated += 1);
            self.periods.record_coarsely(now, height, |tally| {
                tally.common.latencies.add(now - tx.sent);
            });
        }
        load.generate_before(now);
        load.confirm(height, &batch.spent);
        load.count_refusals(&batch.rejected, (&mut self.periods, height), |tally| {
            &mut tally.common
        });
        load.forget_before(batch.spent.oldest_open());
        let settled = self.periods.whole().confirmed + batch.spent.rejected;
        let (generated, pending) =
            (load.generated() + load.refused, load.generated().saturating_sub(settled));
        self.backlog.sample(now, chainsim_model::Load { generated, pending });
    }

    pub(super) fn count_the_rest(&mut self, ledger: &Ledger) {
        let (front, batch) = &ledger.blocks[self.front];
        let periods = (&mut self.periods, front.height + 1);
        ledger.load.count_the_rest(&batch.spent, periods, |tally| &mut tally.common);
    }

    /// `saturation` names a resource that is the limit.
    pub(super) fn findings(
        &self,
        end: Time,
        ledger: &Ledger,
        saturation: Option<String>,
    ) -> Vec<Finding> {
        let (front, batch) = &ledger.blocks[self.front];
        let whole = self.periods.whole();
        let cause = || match (saturation, batch.is_full) {
            (Some(saturation), _) => saturation,
            (None, true) => format!("blocks are full, with {} transactions", front.txs),
            (None, false) => format!("the last commit was at {:.3} s", self.last_block.secs()),
        };
        let findings = [
            self.checker.first_violation.clone(),
            (front.height == 0).then(|| Finding::new("no-blocks", "No block was committed.")),
            self.backlog.finding(end, whole.common.load(), whole.latencies.mean_secs(), cause),
        ];
        findings.into_iter().flatten().collect()
    }
}
