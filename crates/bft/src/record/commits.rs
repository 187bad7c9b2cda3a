//! The measures of a stretch of chain, as one node or several committed it.

use chainsim_engine::{NodeId, Span, Time};
use chainsim_model::{Sum, gini, ratio};

use crate::block::Block;

#[derive(Clone, Default)]
pub(super) struct Commits {
    pub(super) blocks: u64,
    pub(super) txs: u64,
    bytes: u128,
    gaps: Sum,
    /// The first block's creation, and the last commit.
    window: Option<(Time, Time)>,
    /// In nanoseconds: over transactions, and over the blocks that have any.
    tx_latency: u128,
    block_latency: u128,
    /// The transactions and the blocks that those two sums cover.
    timed_txs: u64,
    filled_blocks: u64,
}

impl Commits {
    /// `gap` is the time since the commit before, if there was one.
    pub(super) fn add(&mut self, block: &Block, now: Time, gap: Option<Span>) {
        self.blocks += 1;
        self.txs += block.txs.len() as u64;
        self.bytes += u128::from(block.bytes);
        gap.inspect(|&gap| self.gaps.add(gap));
        self.window = Some((self.window.map_or(block.created, |window| window.0), now));
    }

    pub(super) fn add_latency(&mut self, block: &Block, now: Time) {
        let txs = block.txs.len() as u128;
        self.timed_txs += txs as u64;
        self.tx_latency += txs * u128::from(now.nanos()) - block.sent_sum;
        if let Some(mean_entry) = block.entered_sum.checked_div(txs) {
            self.block_latency += u128::from(now.nanos()) - mean_entry;
            self.filled_blocks += 1;
        }
    }

    pub(super) fn block_time(&self) -> Option<f64> {
        self.gaps.mean_secs()
    }

    pub(super) fn block_bytes(&self) -> Option<f64> {
        ratio(1, self.blocks).map(|share| self.bytes as f64 * share)
    }

    pub(super) fn window_throughput(&self) -> Option<f64> {
        self.window
            .filter(|(start, end)| start < end)
            .map(|(start, end)| self.txs as f64 / (end - start).secs())
    }

    pub(super) fn latency(&self) -> Option<f64> {
        (self.timed_txs > 0).then(|| self.tx_latency as f64 / self.timed_txs as f64 / 1e9)
    }

    pub(super) fn block_latency(&self) -> Option<f64> {
        (self.filled_blocks > 0)
            .then(|| self.block_latency as f64 / self.filled_blocks as f64 / 1e9)
    }
}

/// How many blocks each node proposed. The list grows as needed.
#[derive(Clone, Default)]
pub(super) struct Proposers(Vec<u64>);

impl Proposers {
    pub(super) fn add(&mut self, node: NodeId) {
        self.0.resize(self.0.len().max(node.index() + 1), 0);
        self.0[node.index()] += 1;
    }

    pub(super) fn of(&self, node: NodeId) -> u64 {
        self.0.get(node.index()).copied().unwrap_or(0)
    }

    /// The standard Gini coefficient among these nodes, and SymBChainSim's, whose trapezoids
    /// leave out the origin.
    pub(super) fn ginis(&self, nodes: impl Iterator<Item = NodeId>) -> [Option<f64>; 2] {
        let counts: Vec<f64> = nodes.map(|node| self.of(node) as f64).collect();
        let (n, least) = (
            counts.len() as f64,
            counts.iter().copied().fold(f64::INFINITY, f64::min) / counts.iter().sum::<f64>(),
        );
        let standard = gini(counts);
        // Twice the sum of the running shares is n + 1 − n G.
        [
            standard,
            standard
                .map(|gini| 1.0 - n * (n - n * gini - least) / (n * n - 1.0))
                .filter(|gini| gini.is_finite()),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn oracle_14_gini() {
        for (counts, expected) in
            [([0, 1, 1, 1], [0.25, 0.2]), ([0, 0, 0, 1], [0.75, 11.0 / 15.0]), ([3; 4], [0.0; 2])]
        {
            let found = Proposers(counts.to_vec()).ginis(NodeId::all(4));
            assert!(
                found
                    .iter()
                    .zip(expected)
                    .all(|(found, expected)| (found.unwrap() - expected).abs() < 1e-15),
                "{found:?}"
            );
        }
    }
}
