//! The figures that all voters give, and the tally that they come from.

use chainsim_engine::{NodeId, Span};
use chainsim_ledger::{FeeMarket, FeeTally};
use chainsim_model::{CommonTally, Figure, Figures, Scale};

use super::stretch::{Proposers, Stretch};

/// They follow the common ones.
pub const VOTING_FIGURES: &[Figure] = chainsim_model::figures! {
    window_throughput_tps: "Confirmed transactions per second from the first block's creation to the last commit",
    block_latency_s: "Mean over blocks of the mean time from entering the proposer's pool to the commit",
    block_bytes: "Mean size of a block",
    had_violation: "1 if there was a violation, else 0; its mean is a chance",
    had_stall: "The same for a stall",
    stalls: "Stretches longer than `stall-after` in which transactions waited and nothing was committed",
    longest_stall_s: "The longest of those",
    messages: "Copies of consensus messages sent, those to crashed nodes included",
    message_bytes: "Their size",
    fees: "Under a fee market: all that the confirmed transactions paid" => Scale::Amount,
    fees_burnt: "Their base fees, which nobody got" => Scale::Amount,
    evictions: "Transactions that a full pool gave up for better ones",
    block_gini: "Gini coefficient of the blocks proposed, among all nodes that were members",
    proposed_blocks: "A node's blocks in the chain",
    main_share: "Its share of them" => Scale::among("main_blocks"),
    synced_blocks: "Blocks that it fetched",
};

/// What happened in one period.
#[derive(Default)]
pub struct Tally<T> {
    /// What the protocol counts beside.
    pub own: T,
    /// Rounds that were started because one had failed.
    pub round_changes: u64,
    /// Those of the blocks. They would take too much room in every bin.
    pub proposers: Proposers,
    /// Each block as the first honest node committed it.
    pub(super) firsts: Stretch,
    /// The latencies at every honest node, of the blocks that were made while it was there.
    pub(super) all: Stretch,
    /// By kind; it grows as needed.
    pub(super) copies: Vec<u64>,
    pub(super) message_bytes: u128,
    pub(super) stalls: u64,
    pub(super) longest_stall: Span,
    pub(super) common: CommonTally,
    pub(super) fees: FeeTally,
    pub(super) evictions: u64,
}

impl<T> Tally<T> {
    /// The copies of messages of a kind.
    pub fn copies(&self, kind: usize) -> u64 {
        self.copies.get(kind).copied().unwrap_or(0)
    }

    /// Those that any chain has.
    pub(crate) fn add_chain_figures(&self, length: Span, figures: &mut Figures) {
        figures.count("main_blocks", self.firsts.blocks);
        figures.put("block_time_s", self.firsts.block_time());
        figures.count("confirmed_txs", self.firsts.txs);
        figures.put("throughput_tps", self.firsts.txs as f64 / length.secs());
        figures.put("latency_s", self.all.latency());
    }

    pub(super) fn add_market_figures(&self, market: &FeeMarket, figures: &mut Figures) {
        self.fees.add_figures(market, figures);
        figures.put("fees", self.fees.fees.coins());
        figures.put("fees_burnt", self.fees.burnt.coins());
        figures.count("evictions", self.evictions);
    }

    pub(super) fn add_figures(
        &self,
        length: Span,
        kinds: usize,
        members: &[NodeId],
        figures: &mut Figures,
    ) {
        self.add_chain_figures(length, figures);
        self.common.add_figures(length, true, figures);
        figures.put("window_throughput_tps", self.firsts.window_throughput());
        figures.put("block_latency_s", self.all.block_latency());
        figures.put("block_bytes", self.firsts.block_bytes());
        figures.count("had_violation", (self.common.violations > 0).into());
        figures.count("stalls", self.stalls);
        figures.count("had_stall", (self.stalls > 0).into());
        figures.put("longest_stall_s", (self.stalls > 0).then(|| self.longest_stall.secs()));
        figures.count("messages", self.copies.iter().take(kinds).sum());
        figures.put("message_bytes", self.message_bytes as f64);
        figures.put("block_gini", self.proposers.ginis(members.iter().copied())[0]);
    }
}
