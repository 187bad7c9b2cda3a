//! The figures of a proof-of-work run, and the tally that they come from.

use chainsim_engine::Span;
use chainsim_model::{Figure, Figures, Sum, ratio};

use crate::response::Response;

pub(crate) const FIGURES: &[Figure] = chainsim_model::figures! {
    simulated_s: "Simulated time",
    main_blocks: "Blocks on the final main chain, without genesis",
    block_time_s: "Mean gap between main blocks",
    confirmed_txs: "Transactions on the main chain",
    throughput_tps: "Confirmed transactions per simulated second",
    latency_s: "Mean time from a transaction's creation to the making of its main block",
    total_blocks: "All blocks mined",
    stale_blocks: "Blocks that are not on the main chain",
    stale_rate: "Stale blocks as a share of all blocks",
    uncle_rate: "Uncles that the main chain cites, as a share of all blocks",
    final_difficulty: "Expected hashes for the last main block",
    propagation_p50_s: "Mean time until half the nodes have a main block and its ancestors",
    propagation_p90_s: "Mean time until nine tenths of the nodes have a main block and its ancestors",
    longest_gap_s: "Longest gap between main blocks",
    deadlines_moved: "Deadlines moved by a change of difficulty or hash power",
    settling_time_s: "From the latest change of total hash power until the expected interval is within 10 % of its target",
    overshoot: "How far the expected interval then swung past its target, as a share of the target",
    longest_gap_after_change_s: "Longest gap between main blocks since that change",
    hash_share: "A node's share of the hash power, averaged over time",
    main_share: "A node's share of the main blocks",
    reward_share: "A node's share of the rewards",
};

/// The blocks of one period.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) total_blocks: u64,
    /// One for each main block.
    pub(crate) gaps: Sum,
    pub(crate) longest_gap: Span,
    pub(crate) difficulty: Option<f64>,
    pub(crate) propagation: [Sum; 2],
    pub(crate) deadlines_moved: u64,
    pub(crate) response: Option<Response>,
}

impl Tally {
    pub(crate) fn add_figures(&self, length: Span, figures: &mut Figures) {
        let (main, total) = (self.gaps.count(), self.total_blocks);
        figures.count("main_blocks", main);
        figures.put("block_time_s", self.gaps.mean_secs());
        // The model has neither transactions nor uncles.
        figures.count("confirmed_txs", 0);
        figures.put("throughput_tps", 0.0 / length.secs());
        figures.put("latency_s", None);
        figures.count("total_blocks", total);
        figures.count("stale_blocks", total - main);
        figures.put("stale_rate", ratio(total - main, total));
        figures.put("uncle_rate", ratio(0, total));
        figures.put("final_difficulty", self.difficulty);
        figures.put("propagation_p50_s", self.propagation[0].mean_secs());
        figures.put("propagation_p90_s", self.propagation[1].mean_secs());
        figures.put("longest_gap_s", (main > 0).then(|| self.longest_gap.secs()));
        figures.count("deadlines_moved", self.deadlines_moved);
        let settled = self.response.filter(|response| response.settling_time.is_some());
        figures.put("settling_time_s", settled.and_then(|r| r.settling_time).map(Span::secs));
        figures.put("overshoot", settled.map(|response| response.overshoot));
        figures.put("longest_gap_after_change_s", self.response.map(|r| r.longest_gap.secs()));
    }
}
