//! The measures of a stretch of chain, as one node or several committed it.

use chainsim_engine::{NodeId, Span, Time};
use chainsim_model::{Sum, gini, ratio};

use super::block::Block;

/// Some blocks, and how long they and their transactions took.
#[derive(Clone, Default)]
pub struct Stretch {
    pub(super) blocks: u64,
    pub(super) txs: u64,
    bytes: u128,
    /// The blocks that those bytes are of. In a DAG they are more than the leaders.
    sized_blocks: u64,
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

impl Stretch {
    /// `gap` is the time since the commit before, if there was one.
    pub fn add(&mut self, block: &Block, now: Time, gap: Option<Span>) {
        self.blocks += 1;
        self.txs += block.txs;
        self.bytes += u128::from(block.bytes);
        self.sized_blocks += block.creations().count();
        if let Some(gap) = gap {
            self.gaps.add(gap);
        }
        self.window = Some((self.window.map_or(block.created, |window| window.0), now));
    }

    /// Counts a block that is no [`Block`].
    pub(super) fn add_gap(&mut self, gap: Span) {
        self.blocks += 1;
        self.gaps.add(gap);
    }

    /// Counts the latency of a transaction that is in no [`Block`].
    pub(super) fn add_wait(&mut self, wait: Span) {
        self.timed_txs += 1;
        self.tx_latency += u128::from(wait.nanos());
    }

    /// Counts the latencies of a block that is committed now.
    pub fn add_latency(&mut self, block: &Block, now: Time) {
        let txs = u128::from(block.txs);
        self.timed_txs += txs as u64;
        self.tx_latency += txs * u128::from(now.nanos()) - block.batch.sent_sum;
        if let Some(mean_entry) = block.batch.entered_sum.checked_div(txs) {
            self.block_latency += u128::from(now.nanos()) - mean_entry;
            self.filled_blocks += 1;
        }
    }

    /// The mean gap between commits, in seconds.
    pub fn block_time(&self) -> Option<f64> {
        self.gaps.mean_secs()
    }

    pub(super) fn block_bytes(&self) -> Option<f64> {
        ratio(1, self.sized_blocks).map(|share| self.bytes as f64 * share)
    }

    /// Transactions a second, from the first block's creation to the last commit.
    pub fn window_throughput(&self) -> Option<f64> {
        self.window
            .filter(|(start, end)| start < end)
            .map(|(start, end)| self.txs as f64 / (end - start).secs())
    }

    /// The mean over transactions, in seconds.
    pub fn latency(&self) -> Option<f64> {
        (self.timed_txs > 0).then(|| self.tx_latency as f64 / self.timed_txs as f64 / 1e9)
    }

    /// The mean over blocks of the mean time from entering the proposer's pool.
    pub fn block_latency(&self) -> Option<f64> {
        (self.filled_blocks > 0)
            .then(|| self.block_latency as f64 / self.filled_blocks as f64 / 1e9)
    }
}

/// How many blocks each node proposed. The list grows as needed.
#[derive(Clone, Default)]
pub struct Proposers(Vec<u64>);

impl Proposers {
    /// Counts a node's block.
    pub fn add(&mut self, node: NodeId) {
        self.0.resize(self.0.len().max(node.index() + 1), 0);
        self.0[node.index()] += 1;
    }

    pub(super) fn of(&self, node: NodeId) -> u64 {
        self.0.get(node.index()).copied().unwrap_or(0)
    }

    /// The standard Gini coefficient among these nodes, and SymBChainSim's, whose trapezoids
    /// leave out the origin.
    pub fn ginis(&self, nodes: impl Iterator<Item = NodeId>) -> [Option<f64>; 2] {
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
