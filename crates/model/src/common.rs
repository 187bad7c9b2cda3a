//! The figures that every family gives, with one definition.

use chainsim_engine::{Span, Time};

use crate::{Figure, Figures, Finding, Histogram, Load, Scale, Sum};

/// A family's own figures come after these.
pub const COMMON_FIGURES: &[Figure] = crate::figures! {
    simulated_s: "Simulated time",
    main_blocks: "Blocks on the main chain, without genesis; for a voter, those in its chain, and for a miner, those that it made",
    block_time_s: "Mean gap between main blocks",
    confirmed_txs: "Transactions on the main chain",
    throughput_tps: "Confirmed transactions per simulated second",
    latency_s: "Mean time from a transaction's creation to its confirmation: the making of its main block in a chain that forks, and else its commit, over the honest nodes that were there",
    latency_p50_s: "The median of that time; where nodes commit, to the first honest one",
    latency_p90_s: "Its 90th percentile",
    latency_p95_s: "Its 95th percentile",
    latency_p99_s: "Its 99th percentile",
    finality_s: "Mean time from the making of a block until a live honest node holds it final. In a chain that forks, that is `confirmations` deep",
    latency_final_s: "The same from a transaction's creation, which is the latency to compare between families",
    safety_violations: "Final blocks that honest nodes disagree on, that one of them later drops, or that hold a transaction a second time",
    offered_tps: "Transactions made per simulated second",
    generated_txs: "Transactions made. Each is confirmed, pending, dropped or rejected",
    pending_txs: "Those that still wait at the end",
    dropped_txs: "Those that found the pools full, or that no node has any more",
    rejected_txs: "Those that no block could hold, or whose input another has spent",
    base_fee_gwei: "Under a fee market: the mean base fee of the main blocks" => Scale::Amount,
    final_base_fee_gwei: "That of the last one" => Scale::Amount,
    tip_gwei: "Mean tip that a confirmed transaction paid for a unit of gas" => Scale::Amount,
    block_fullness: "Mean gas used by a main block, as a share of the limit" => Scale::Fraction,
    block_hops: "Mean number of links that a block crossed to reach a node, over the whole run" => Scale::Amount,
    gossip_duplicates: "Under gossipsub: later copies of messages, for each first copy" => Scale::Amount,
    gossip_delivery_share: "First copies, as a share of the subscribers that were up" => Scale::Fraction,
    gossip_iwant_share: "The share of the first copies that answered an IWANT" => Scale::Fraction,
    mesh_degree: "Mean size of a mesh at the stop" => Scale::Amount,
    upload_bytes: "Bytes that all nodes, or one, put on the wire over the whole run",
    download_bytes: "Bytes that reached them",
    uplink_utilisation_max: "Highest `uplink_utilisation` of any node",
    downlink_utilisation_max: "Highest `downlink_utilisation` of any node",
    link_utilisation_max: "Highest `link_utilisation` of any node",
    cpu_utilisation_max: "Highest `cpu_utilisation` of any node",
    uplink_utilisation: "The share of the run in which a node's uplink was busy, if it has a limit" => Scale::Fraction,
    downlink_utilisation: "The same for its downlink" => Scale::Fraction,
    link_utilisation: "All bytes queued on a node's busiest outgoing link, over what it can carry in the run; above 1 its queue grows",
    cpu_utilisation: "A node's CPU time over what its cores offer in the run",
};

/// What finality needs to know of a block.
#[derive(Clone, Copy, Debug, Default)]
pub struct Made {
    /// Its height.
    pub height: u64,
    /// When it was made.
    pub time: Time,
    /// How many transactions it confirms.
    pub txs: u64,
    /// The sum of their times of creation, in nanoseconds.
    pub created_nanos: u128,
}

/// What every family counts for a period.
#[derive(Default)]
pub struct CommonTally {
    /// Transactions, each in the period of its creation.
    pub generated: u64,
    /// Those of them that still wait at the end.
    pub pending: u64,
    /// Those that were lost.
    pub dropped: u64,
    /// Those that can never be confirmed.
    pub rejected: u64,
    /// Breaches of safety.
    pub violations: u64,
    /// Of each transaction, to within 0.1 %. They would take too much room in every bin.
    pub latencies: Histogram<9>,
    finality: Sum,
    final_latency: Sum,
}

impl CommonTally {
    /// Some nodes have come to hold a block final. `times` are counted from the start of the run.
    #[inline]
    pub fn add_final(&mut self, block: &Made, times: Sum) {
        let (nodes, nanos) = (times.count(), times.nanos());
        let since = |start: u128, each: u64| {
            (nanos * u128::from(each)).saturating_sub(start * u128::from(nodes))
        };
        self.finality.add_many(since(block.time.nanos().into(), 1), nodes);
        if block.txs > 0 {
            self.final_latency.add_many(since(block.created_nanos, block.txs), nodes * block.txs);
        }
    }

    /// One node has come to hold some blocks final. Both sums are of the times of creation.
    #[inline]
    pub fn add_commit(&mut self, now: Time, blocks: Sum, txs: Sum) {
        for (waits, made) in [(&mut self.finality, blocks), (&mut self.final_latency, txs)] {
            let ends = u128::from(now.nanos()) * u128::from(made.count());
            waits.add_many(ends - made.nanos(), made.count());
        }
    }

    /// The transactions that were made, and those left of them.
    pub fn load(&self) -> Load {
        Load { generated: self.generated, pending: self.pending }
    }

    /// A finding if any transaction was too large.
    pub fn rejection_finding(&self) -> Option<Finding> {
        let text =
            format!("{} transactions were rejected, as no block could hold them.", self.rejected);
        (self.rejected > 0).then(|| Finding::new("rejected-txs", text))
    }

    /// Without `follows_txs`, there are none of single transactions.
    pub fn add_figures(&self, length: Span, follows_txs: bool, figures: &mut Figures) {
        if follows_txs {
            for (name, percent) in [
                ("latency_p50_s", 50),
                ("latency_p90_s", 90),
                ("latency_p95_s", 95),
                ("latency_p99_s", 99),
            ] {
                figures.put(name, self.latencies.percentile_secs(percent));
            }
            figures.put("latency_final_s", self.final_latency.mean_secs());
            figures.put("offered_tps", self.generated as f64 / length.secs());
            figures.count("generated_txs", self.generated);
            figures.count("pending_txs", self.pending);
            figures.count("dropped_txs", self.dropped);
            figures.count("rejected_txs", self.rejected);
        }
        figures.put("finality_s", self.finality.mean_secs());
        figures.count("safety_violations", self.violations);
    }
}
