//! Skipped announcements, lazy links and the quick trace never change a result.

use chainsim::engine::Seed;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::shortcuts::{assert_same, files};
use crate::*;

/// A ring with chords, some of them one-way. Bandwidths go from starved to unlimited, and the
/// latencies often tie.
pub(crate) fn topology(seed: u64, most: u64) -> String {
    let rng = &mut Seed::new(seed, 0).stream("topology", 0);
    let count = 3 + rng.below(most - 2);
    let name = |index: u64| format!("n{index}{}", if index == 1 { "\"é" } else { "" });
    let slowest = rng.below(4);
    let mut nodes = json!({});
    for index in 0..count {
        let mut producers = json!({});
        let chords: Vec<_> = (0..rng.below(4)).map(|_| rng.below(count)).collect();
        for other in chords.into_iter().chain([(index + 1) % count]).filter(|&other| other != index)
        {
            let bandwidths = [Some(4_000), Some(30_000), Some(1_024_000), None];
            producers[name(other)] = json!({
                "latency-ms": ([0.0, 5.0, 5.0, 10.0, 37.1234, 200.0][rng.below(6) as usize]),
                "bandwidth-bytes-per-second": bandwidths[(slowest + rng.below(4 - slowest)) as usize],
            });
        }
        nodes[name(index)] = json!({
            "stake": if index < 2 { 1000 } else { 500 * rng.below(3) },
            "location": [0, 0],
            "cpu-core-count": ([Some(1), Some(2), None][rng.below(3) as usize]),
            "tx-generation-weight": 1,
            "producers": producers,
        });
    }
    json!({"nodes": nodes}).to_string()
}

pub(crate) fn parameters() -> impl Strategy<Value = String> {
    let variant = select(vec![
        "linear",
        "linear-with-tx-references",
        "short",
        "full",
        "full-with-tx-references",
        "full-without-ibs",
        "linear, vote-transport: push, vote-push-fanout: 2",
        "linear-with-tx-references, vote-transport: push-late-dedupe, vote-transport-echo-to-source: true",
        "linear-with-tx-references, late-eb-attack: {attackers: {stake-fraction: 0.6}, propagation-delay-ms: 1500}",
        "linear-with-tx-references, late-tx-attack: {attackers: {nodes: n0}, attack-probability: 0.5, tx-generation-distribution: {value: 3}}",
    ]);
    let options = vec![
        "sim-rs-quirks: true",
        "tx-conflict-fraction: 0.2",
        "leios-mempool-size-bytes: 20000",
        "leios-mempool-sampling-strategy: random",
        "linear-eb-propagation-criteria: fully-valid",
        "committee-selection-algorithm: everyone",
        "tx-validation-cpu-time-ms-per-byte: 0.02",
        "conformance-events: true",
        "leios-mempool-aggressive-pruning: true",
        "ib-diffusion-strategy: peer-order",
    ];
    // These turn a shortcut off, so they are kept rare.
    let rare = select(vec![
        "",
        "",
        "",
        "",
        "",
        "relay-strategy: request-from-all",
        "leios-tx-peer-backlog-max-size: 3",
        "linear-tx-max-age-slots: 4",
        "vote-announcement-size-bytes: 40, vote-request-size-bytes: 3",
        "partition-scenarios: [{name: p, selector: {kind: isolate, nodes: [n0]}, start-time-s: 6, stop-time-s: 13.5}]",
        "tcp-congestion-control: true",
        "tcp-envelope: {loss-prob-per-segment: 0.02}",
        "simulate-transactions: false, eb-body-avg-size-bytes: 40000",
    ]);
    // The coarser the clock, the more often two lanes meet at an instant.
    let grain = select(vec![0.000_001, 0.000_001, 0.1, 1.0, 10.0, 40.0]);
    (variant, select(vec![1, 5, 20]), grain, subsequence(options, 0..=5), rare).prop_map(
        |(variant, load, grain, options, rare)| {
            format!(
                "{{leios-variant: {variant}, tx-load: {load} kB/s, rb-generation-probability: 0.3,
                  leios-stage-length-slots: 3, ib-generation-probability: 1.5, ib-body-avg-size-bytes: 9000,
                  ib-shards: 2, ib-shard-group-count: 1, timestamp-resolution-ms: {grain},
                  rb-body-max-size-bytes: 3000, leios-header-diffusion-time-ms: 700,
                  linear-vote-stage-length-slots: 1, linear-diffuse-stage-length-slots: 1, {} {rare}}}",
                options.iter().map(|option| format!("{option},")).collect::<String>()
            )
        },
    )
}

/// Most timelines have no fault after time zero, as one turns some shortcuts off for the whole run.
pub(crate) fn timeline() -> impl Strategy<Value = String> {
    let faults = vec![
        "{at: 3.02s, every: 11s, crash: n2}",
        "{at: 7.5s, every: 11s, recover: n2}",
        "{at: 10.2s, crash: {stake: 30%}}",
        "{at: {height: 5}, recover: pools}",
        "{at: 5.01s, every: 13s, partition: [[n0, n2]]}",
        "{at: 2s, every: 9s, cut: {from: n2, to: all}}",
        "{at: 4s, every: 7s, delay: {from: all, to: n0, by: 1.2s}}",
        "{at: 9s, every: 8s, heal: all}",
    ];
    prop_oneof![2 => Just(Vec::new()), 1 => Just(vec!["{at: 0s, crash: n2}"]), 2 => subsequence(faults, 1..=8)].prop_map(|faults| faults.join(", "))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: seeds(0..256).end as u32, rng_seed: RngSeed::Fixed(1), max_shrink_iters: 50, ..Default::default() })]

    /// The plain path makes an event of every announcement, and shares every link all the time.
    #[test]
    fn leios_shortcuts_give_the_plain_paths_bytes(seed: u32, parameters in parameters(), timeline in timeline()) {
        let folder = tempfile::tempdir().unwrap();
        let nodes = folder.path().join("net.json");
        std::fs::write(&nodes, topology(seed.into(), 10)).unwrap();
        let scenario = scenario(&format!(
            "{{seed: {seed}, stop: {{time: 40s}}, nodes: {}, protocol: {{leios: {parameters}}},
              timeline: [{timeline}],
              measure: {{w: {{from: 7s, to: {{height: 6}}}}}}, series: {{every: 10s}}}}",
            json!(nodes)
        ));
        let fast = files(study(&scenario));
        assert_same(&fast, &files(study(&scenario).plain()));
        prop_assert_eq!(&run(&scenario).to_json(), &fast["summary.json"]);
    }
}
