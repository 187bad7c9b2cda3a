//! What is counted for each period.

use chainsim_node::engine::{Span, Time};
use chainsim_node::model::{CommonTally, Histogram, Periods, Sum};

use super::labels::{KINDS, REFUSALS, TASKS};
use super::statistics::Spread;

/// The diffusion of one kind of item.
#[derive(Default)]
pub(super) struct Traffic {
    pub(super) sent: u64,
    pub(super) sent_bytes: u64,
    pub(super) received: u64,
    pub(super) delays: Histogram,
}

impl Traffic {
    /// Only a first copy has a `delay`.
    #[inline(always)]
    pub(super) fn receive(&mut self, delay: Option<Span>) {
        self.received += 1;
        if let Some(delay) = delay {
            self.delays.add(delay);
        }
    }
}

/// What changes with every delivery.
#[derive(Default)]
pub(super) struct Flow {
    pub(super) traffic: [Traffic; KINDS],
    pub(super) cpu: [Span; TASKS.len()],
    pub(super) vote_validations: u64,
    pub(super) accepted_votes: u64,
}

impl Flow {
    pub(super) fn is_empty(&self) -> bool {
        let is_quiet = |traffic: &Traffic| traffic.sent + traffic.received == 0;
        self.vote_validations + self.accepted_votes == 0
            && self.traffic.iter().all(is_quiet)
            && self.cpu.iter().all(|&time| time == Span::ZERO)
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.vote_validations += other.vote_validations;
        self.accepted_votes += other.accepted_votes;
        for (mine, theirs) in self.traffic.iter_mut().zip(&other.traffic) {
            mine.sent += theirs.sent;
            mine.sent_bytes += theirs.sent_bytes;
            mine.received += theirs.received;
            mine.delays.merge(&theirs.delays);
        }
        for (mine, theirs) in self.cpu.iter_mut().zip(other.cpu) {
            *mine = *mine + theirs;
        }
    }
}

/// A number of transactions or references, and their size.
#[derive(Clone, Copy, Default)]
pub(super) struct Volume {
    pub(super) count: u64,
    pub(super) bytes: u64,
}

impl Volume {
    pub(super) fn add(&mut self, bytes: u64) {
        self.count += 1;
        self.bytes += bytes;
    }
}

/// One period. Waits are in nanoseconds.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) common: CommonTally,
    pub(super) flow: Flow,
    /// The sizes of the items generated, by kind.
    pub(super) sizes: [Spread; KINDS],

    /// One for each main block.
    pub(super) block_gaps: Sum,
    /// One for each confirmed transaction.
    pub(super) latencies: Sum,
    /// An attacker's own transactions on the main chain.
    pub(super) planted_txs: u64,

    pub(super) waits_for_ib: Spread,
    pub(super) waits_for_eb: Spread,
    pub(super) waits_for_ledger: Spread,
    pub(super) eb_delays: Histogram,
    pub(super) ledger_delays: Histogram,
    pub(super) praos: Volume,
    pub(super) leios: Volume,
    /// The references to transactions that were met under endorsements.
    pub(super) references: Volume,
    pub(super) certificates: Volume,
    pub(super) conflicts: u64,

    pub(super) txs_per_ib: Spread,
    pub(super) empty_ibs: u64,
    pub(super) ibs_in_eb: u64,
    pub(super) txs_per_eb: Spread,
    pub(super) ibs_per_eb: Spread,
    pub(super) ebs_per_eb: Spread,
    pub(super) empty_ebs: u64,
    pub(super) certified_ebs: u64,
    pub(super) ebs_in_ledger: u64,

    pub(super) bundle_weights: Spread,
    /// From an EB's slot until pools with each of the `quorums::PERCENTS` held a quorum for it.
    pub(super) quorum_waits: [Sum; 2],
    pub(super) refusals: [u64; REFUSALS.len()],
    /// By backlog.
    pub(super) drops: [u64; 2],
}

/// The tallies of all periods.
///
/// Finding the periods of an instant costs more than a delivery may, so the flow is summed in a
/// batch that lasts until some period can start or end.
pub(super) struct Tallies {
    pub(super) periods: Periods<Tally>,
    height: u64,
    batch: Flow,
    batch_start: Option<Time>,
    batch_end: Time,
}

impl Tallies {
    pub(super) fn new(periods: Periods<Tally>) -> Self {
        Self {
            periods,
            height: 0,
            batch: Flow::default(),
            batch_start: None,
            batch_end: Time::ZERO,
        }
    }

    #[inline(always)]
    pub(super) fn flow(&mut self, now: Time) -> &mut Flow {
        if now >= self.batch_end {
            self.open_batch(now);
        }
        &mut self.batch
    }

    #[cold]
    fn open_batch(&mut self, now: Time) {
        self.close_batch();
        self.batch_start = Some(now);
        self.batch_end = self.periods.next_boundary(now);
    }

    pub(super) fn close_batch(&mut self) {
        self.batch_end = Time::ZERO;
        if let Some(start) = self.batch_start.take() {
            let batch = std::mem::take(&mut self.batch);
            self.record(start, |tally| tally.flow.merge(&batch));
        }
    }

    pub(super) fn record(&mut self, now: Time, update: impl FnMut(&mut Tally)) {
        self.periods.record(now, self.height + 1, update);
    }

    /// Notes the length of the longest chain, after each RB.
    pub(super) fn reach(&mut self, now: Time, height: u64) {
        if height > self.height {
            self.close_batch();
            self.height = height;
            self.periods.reach(height, now);
        }
    }
}
