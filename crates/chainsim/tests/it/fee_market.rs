//! EIP-1559 under every family with blocks.

use crate::*;

/// Each makes about one block a second.
const PROTOCOLS: [&str; 4] = [
    "{pow: {leader: rotation, block-interval: 1s}}",
    "{bft: {algorithm: pbft, block-interval: 1s, empty-blocks: true}}",
    "{dag: {algorithm: mysticeti, block-interval: 1s, leaders: 1}}",
    "{gasper: {slot-time: 1s, slots-per-epoch: 4, votes: {pooled: {delay: 100ms}}}}",
];

/// The target is 10 transactions a block.
fn market(protocol: &str, rate: u32, max_fee: &str, timeline: &str) -> Summary {
    run(&scenario(&format!(
        "{{stop: {{time: 600s}}, nodes: 4, network: {{latency: 5ms}}, protocol: {protocol}, timeline: [{timeline}],
          measure: {{late: {{from: 300s}}}},
          transactions: {{rate: {rate}, gas: {{used: 100000}}, max-pool-txs: 100,
            fee-market: {{eip-1559: {{gas-limit: 2000000, max-fee: {max_fee}}}}}}}}}"
    )))
}

fn late(summary: &Summary, figure: &str) -> f64 {
    summary.windows["late"][figure].mean.unwrap()
}

/// A quarter of a demand of four times the target bids over 75.
#[test]
fn lasting_demand_meets_the_target_and_the_pool_stays_bounded() {
    for protocol in PROTOCOLS {
        let summary = market(protocol, 40, "{uniform: {min: 0, max: 100}}", "");
        let [fullness, fee] = ["block_fullness", "base_fee_gwei"].map(|name| late(&summary, name));
        assert!((0.499..0.532).contains(&fullness), "{protocol}: {fullness}");
        assert!((70.0..85.0).contains(&fee), "{protocol}: {fee}");
        // Each node of a DAG has a pool of its own.
        assert!(mean(&summary, "pending_txs") < 600.0, "{protocol}");
        let parts =
            ["confirmed_txs", "pending_txs", "dropped_txs"].map(|name| mean(&summary, name));
        assert_eq!(parts.iter().sum::<f64>(), mean(&summary, "generated_txs"), "{protocol}");
    }
}

#[test]
fn without_demand_the_base_fee_sinks_to_seven_wei() {
    for protocol in PROTOCOLS {
        assert_eq!(
            mean(&market(protocol, 0, "100", ""), "final_base_fee_gwei"),
            7e-9,
            "{protocol}"
        );
    }
}

#[test]
fn the_timeline_changes_what_senders_will_pay() {
    let richer = "{at: 100s, set: {transactions.fee-market.eip-1559.max-fee: {uniform: {min: 0, max: 1000}}}}";
    for protocol in PROTOCOLS {
        let fee =
            late(&market(protocol, 40, "{uniform: {min: 0, max: 100}}", richer), "base_fee_gwei");
        assert!((700.0..850.0).contains(&fee), "{protocol}: {fee}");
    }
}
