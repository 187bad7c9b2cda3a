//! The figures of a Gasper run, and the tally that they come from.

use chainsim_node::engine::Span;
use chainsim_node::forks::Reorgs;
use chainsim_node::ledger::FeeTally;
use chainsim_node::model::{CommonTally, Figure, Figures, Histogram, Scale, Sum, ratio};

use crate::clock::Epoch;
use crate::model::GasperModel;

pub(crate) const FIGURES: &[Figure] = chainsim_node::model::figures! {
    slots: "Slots begun, from slot 1",
    missed_slot_rate: "The share of those with no main block" => Scale::among("slots"),
    total_blocks: "All blocks proposed",
    stale_blocks: "Blocks that are not on the main chain, which ends at the head that most live honest stake holds",
    stale_rate: "Stale blocks as a share of all blocks" => Scale::among("total_blocks"),
    deepest_reorg: "The most blocks that an honest node dropped from its chain at once",
    reorgs: "How often an honest node dropped blocks from its chain, averaged over those online",
    reorgs_depth_1: "Those in which it dropped one block",
    reorgs_depth_2: "Those in which it dropped two",
    reorgs_depth_3: "Those in which it dropped three",
    reorgs_depth_4_plus: "Those in which it dropped four or more",
    attacker_share: "The share of the main blocks that nodes with a behaviour made" => Scale::among("main_blocks"),
    propagation_p50_s: "Mean time from the sending of a main block until half the nodes have imported it",
    propagation_p90_s: "The same for nine tenths of the nodes",
    arrival_p50_s: "Median time from the start of a slot until another node has imported its block",
    arrival_p95_s: "Its 95th percentile",
    late_arrival_share: "The share of those imports that came when the votes were due, or later" => Scale::Fraction,
    head_vote_share: "The share of the weight cast that named the main chain's head of its slot" => Scale::Fraction,
    justified_epoch: "The latest epoch that a live honest node holds justified at the end" => Scale::Amount,
    finalised_epoch: "The latest that one holds finalised" => Scale::Amount,
    finality_lag_max_epochs: "The most that the present epoch was ever ahead of that" => Scale::Amount,
    leak_epochs: "Ends of epochs at which the main chain of that time leaked",
    validator_balance_eth: "Mean balance of the active validators at the end, on the main chain; for a node, of its own" => Scale::Amount,
    ejected_validators: "Validators that have left through the exit queue by then" => Scale::Amount,
    slashable_stake_share: "The share of the first stake whose seats cast two votes in an epoch, or one that surrounds another" => Scale::Fraction,
    txs_per_block: "Confirmed transactions per main block",
    evictions: "How often a full pool evicted a transaction, over all nodes",
    fees: "Under a fee market: the fees of the confirmed transactions" => Scale::Amount,
    fees_burnt: "Their base fees, which nobody got" => Scale::Amount,
    stake_share: "A node's share of the validators at the start" => Scale::Fraction,
    main_share: "A node's share of the main blocks" => Scale::among("main_blocks"),
};

/// How far finality has come at one moment.
#[derive(Clone, Copy, Default)]
pub(crate) struct Standing {
    pub(crate) justified: Epoch,
    pub(crate) finalised: Epoch,
    pub(crate) balance_eth: Option<f64>,
    pub(crate) ejected: u64,
}

/// What happened in one period.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) common: CommonTally,
    pub(crate) slots: u64,
    /// Those with a main block.
    pub(crate) filled_slots: u64,
    pub(crate) total_blocks: u64,
    /// One for each main block.
    pub(crate) gaps: Sum,
    pub(crate) attacker_blocks: u64,
    pub(crate) reorgs: Reorgs,
    pub(crate) propagation: [Sum; 2],
    pub(crate) arrivals: Histogram,
    /// Each is a part and a whole.
    pub(crate) late_arrivals: [u64; 2],
    pub(crate) head_votes: [u64; 2],
    /// The last of the period.
    pub(crate) standing: Option<Standing>,
    pub(crate) most_lag: Option<Epoch>,
    pub(crate) leak_epochs: u64,
    pub(crate) confirmed_txs: u64,
    pub(crate) latency: Sum,
    pub(crate) evictions: u64,
    pub(crate) market: FeeTally,
}

impl Tally {
    pub(crate) fn add_figures(&self, length: Span, model: &GasperModel, figures: &mut Figures) {
        let (main, total, has_txs) =
            (self.gaps.count(), self.total_blocks, model.workload().is_some());
        figures.count("main_blocks", main);
        figures.put("block_time_s", self.gaps.mean_secs());
        figures.count("confirmed_txs", self.confirmed_txs);
        figures.put("throughput_tps", self.confirmed_txs as f64 / length.secs());
        figures.put("latency_s", self.latency.mean_secs());
        self.common.add_figures(length, has_txs, figures);
        figures.count("slots", self.slots);
        figures.put(
            "missed_slot_rate",
            ratio(self.slots.saturating_sub(self.filled_slots), self.slots),
        );
        figures.count("total_blocks", total);
        figures.count("stale_blocks", total - main);
        figures.put("stale_rate", ratio(total - main, total));
        self.reorgs.add_figures(figures);
        if model.has_attackers() {
            figures.put("attacker_share", ratio(self.attacker_blocks, main));
        }
        figures.put("propagation_p50_s", self.propagation[0].mean_secs());
        figures.put("propagation_p90_s", self.propagation[1].mean_secs());
        figures.put("arrival_p50_s", self.arrivals.percentile_secs(50));
        figures.put("arrival_p95_s", self.arrivals.percentile_secs(95));
        figures.put("late_arrival_share", ratio(self.late_arrivals[0], self.late_arrivals[1]));
        figures.put("head_vote_share", ratio(self.head_votes[0], self.head_votes[1]));
        figures.put("justified_epoch", self.standing.map(|last| f64::from(last.justified)));
        figures.put("finalised_epoch", self.standing.map(|last| f64::from(last.finalised)));
        figures.put("finality_lag_max_epochs", self.most_lag.map(f64::from));
        figures.count("leak_epochs", self.leak_epochs);
        figures.put("validator_balance_eth", self.standing.and_then(|last| last.balance_eth));
        figures.put("ejected_validators", self.standing.map(|last| last.ejected as f64));
        if has_txs {
            figures.put("txs_per_block", ratio(self.confirmed_txs, main));
            figures.count("evictions", self.evictions);
        }
        if let Some(market) = model.environment.fee_market() {
            self.market.add_figures(&market, figures);
            figures.put("fees", self.market.fees.coins());
            figures.put("fees_burnt", self.market.burnt.coins());
        }
    }
}
