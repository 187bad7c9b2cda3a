//! Vote-based consensus against hand-worked times and counts, and against SymBChainSim.

use chainsim::bft::{Event, Path};
use serde_json::json;

use crate::*;

pub(crate) const ALGORITHMS: [&str; 4] = ["pbft", "bigfoot", "tendermint", "hotstuff"];

/// Each message takes 0.1 s, the interval is 1 s, nothing costs time, and the pool is never empty.
pub(crate) fn ideal(algorithm: &str, nodes: usize, secs: f64, timeline: &str) -> Scenario {
    scenario(&format!(
        "{{stop: {{time: {secs}}}, nodes: {nodes}, network: {{latency: 100ms}}, timeline: [{timeline}],
          transactions: {{rate: 20, arrivals: even, size: 100}},
          protocol: {{bft: {{algorithm: {algorithm}, block-interval: 1s,
                             cpu: {{message-check: 0, block-check: 0, block-build: 0}}}}}}}}"
    ))
}

pub(crate) fn down(nodes: &[usize]) -> String {
    format!(
        "{{at: 0s, crash: {:?}}}",
        nodes.iter().map(|node| format!("node-{node}")).collect::<Vec<_>>()
    )
}

/// A node's commits: the time in milliseconds, the block and the path.
pub(crate) fn commits(scenario: &Scenario, name: &str) -> Vec<(u64, String, Path)> {
    let commit = |(time, event): (chainsim::engine::Time, _)| match event {
        Event::Committed { node, block, path, .. } if &*node == name => {
            Some((time.nanos().div_ceil(1_000_000), block, path))
        }
        _ => None,
    };
    study(scenario).events(0, &["Committed"]).unwrap().into_iter().filter_map(commit).collect()
}

fn times(scenario: &Scenario) -> Vec<u64> {
    commits(scenario, "node-0").into_iter().map(|commit| commit.0).collect()
}

#[test]
fn oracle_1_messages_and_block_times() {
    for (algorithm, counts, period) in [
        ("pbft", [27, 495], 1300u32),
        ("tendermint", [30, 510], 1300),
        ("bigfoot", [15, 255], 1200),
        ("hotstuff", [6, 30], 1200),
    ] {
        for (nodes, count) in [4, 16].into_iter().zip(counts) {
            let scenario = ideal(algorithm, nodes, f64::from(20 * period) / 1e3 + 0.5, "");
            let summary = run(&scenario);
            assert_eq!(mean(&summary, "messages"), f64::from(20 * count), "{algorithm}");
            // HotStuff's block takes 3 I + 7 d, and d less at the node that proposes three views on.
            let expected = |block: u64| match algorithm {
                "hotstuff" => {
                    1000 + 1200 * block + 3700
                        - 100 * u64::from((block + 3).is_multiple_of(nodes as u64))
                }
                _ => u64::from(period) * (block + 1),
            };
            let blocks = if algorithm == "hotstuff" { 17 } else { 20 };
            assert_eq!(
                times(&scenario),
                (0..blocks).map(expected).collect::<Vec<_>>(),
                "{algorithm}"
            );
        }
    }
    assert_eq!(mean(&run(&ideal("pbft", 4, 120.0, "")), "main_blocks"), 92.0);
}

#[test]
fn oracles_3_and_4_crashed_nodes_under_a_live_proposer() {
    for crashed in 1..=5 {
        let timeline = down(&Vec::from_iter(16 - crashed..16));
        for (algorithm, period) in [("pbft", 1300), ("tendermint", 1300), ("bigfoot", 6100)] {
            let scenario = ideal(algorithm, 16, 3.0 * period as f64 / 1e3 + 0.5, &timeline);
            assert_eq!(times(&scenario), [period, 2 * period, 3 * period]);
            let summary = run(&scenario);
            assert_eq!(mean(&summary, "slow_share"), 1.0);
            assert!(
                algorithm == "tendermint"
                    || mean(&summary, "messages") == (3 * 15 * (2 * (16 - crashed) + 1)) as f64
            );
        }
    }
}

#[test]
fn oracles_5_and_6_crashed_proposers_in_a_row() {
    for algorithm in ["pbft", "bigfoot"] {
        for row in 1..=4 {
            let times = times(&ideal(algorithm, 16, 170.0, &down(&Vec::from_iter(1..=row))));
            assert_eq!(
                times[1] - times[0],
                1000 + 10_000 * ((1 << row) - 1) + (row as u64 + 3) * 100
            );
        }
    }
    assert_eq!(times(&ideal("tendermint", 16, 7.0, &down(&[1]))), [1300, 1300 + 5500]);
}

#[test]
fn oracle_7_one_of_four_is_down() {
    let first = |algorithm| times(&ideal(algorithm, 4, 100.0, &down(&[3])));
    assert_eq!(first("pbft")[..5], [1300, 2600, 3900, 15_300, 16_600]);
    assert_eq!(first("tendermint")[..5], [1300, 2600, 3900, 9400, 10_700]);
    assert_eq!(first("bigfoot")[..5], [6100, 12_200, 18_300, 29_700, 35_800]);
    assert!(first("hotstuff").iter().filter(|&&time| time > 50_000).count() >= 6);
}

#[test]
fn oracle_8_too_many_are_down_until_one_recovers() {
    for algorithm in ALGORITHMS {
        for nodes in [4, 5, 6] {
            let scenario = ideal(
                algorithm,
                nodes,
                400.0,
                &format!("{}, {{at: 200s, recover: node-2}}", down(&[2, 3])),
            );
            assert!(times(&scenario)[0] > 200_000, "{algorithm}");
            let summary = run(&scenario);
            assert!(
                mean(&summary, "longest_stall_s") > 200.0
                    && summary.findings[0].finding.text.contains("height 1 from 0.000 s")
            );
        }
    }
}

#[test]
fn oracle_9_an_even_split_stalls_and_heals() {
    for algorithm in ALGORITHMS {
        let scenario = ideal(
            algorithm,
            6,
            200.0,
            "{at: 0s, partition: [[node-0, node-1, node-2]]}, {at: 100s, heal: all}",
        );
        let [left, right] = ["node-0", "node-5"].map(|node| commits(&scenario, node));
        assert!(left[0].0.min(right[0].0) > 100_000, "{algorithm}");
        assert!(left.len() > 20 && left.iter().zip(&right).all(|(left, right)| left.1 == right.1));
    }
}

#[test]
fn oracle_10_a_block_that_one_node_committed_is_the_one_that_all_commit() {
    let cut_off = "{at: {height: 1}, partition: [[node-0]]}";
    let pbft = Scenario::load("bft-locks").unwrap();
    let bigfoot = ideal(
        "bigfoot",
        4,
        15.0,
        &format!(
            "{{at: 0s, drop: [{{kind: prepare, to: [node-1, node-2, node-3]}}, {{kind: decided}}]}}, {cut_off}, {{at: 5s, restore: {{from: all, to: all}}}}"
        ),
    );
    let tendermint = ideal(
        "tendermint",
        4,
        8.0,
        &format!(
            "{{at: 0s, delay: {{from: node-0, to: node-3, by: 4500ms}}, drop: {{kind: [precommit, decided], from: node-0}}}}, {cut_off}"
        ),
    );
    for scenario in [pbft, bigfoot, tendermint] {
        let (alone, rest) = (&commits(&scenario, "node-0")[0], &commits(&scenario, "node-2")[0]);
        assert!(alone.0 < 1500 && rest.2 == Path::RoundChange && alone.1 == rest.1);
        assert_eq!(mean(&run(&scenario), "safety_violations"), 0.0);
        let broken = run(&with(scenario, &[("protocol.bft.unsafe.no-locks", "true")]));
        let texts: Vec<_> = broken.findings.iter().map(|found| &found.finding.text).collect();
        assert!(
            texts[0].contains("at height 1")
                && texts[0].contains("node-0 committed block")
                && texts[1].contains("no locks"),
            "{texts:?}"
        );
    }
}

#[test]
fn oracle_11_two_liars_in_four_break_safety_and_one_does_not() {
    for algorithm in ALGORITHMS {
        let violations = |liars: &str, honest: &str| {
            let overrides = [
                ("protocol.bft.algorithm", algorithm),
                ("nodes.liars.count", liars),
                ("nodes.honest.count", honest),
                ("runs", "10"),
            ];
            let results = study(&with(example("bft-equivocation"), &overrides)).run().unwrap();
            assert!(mean(&results.summary, "main_blocks") > 0.0);
            results
                .runs
                .iter()
                .filter(|run| run.metrics.get("safety_violations") > Some(0.0))
                .count()
        };
        assert_eq!([violations("1", "3"), violations("2", "2")], [0, 10], "{algorithm}");
    }
}

#[test]
fn oracle_12_gossip_floods_by_hop_distance() {
    let gossip = [
        ("network.dissemination", "gossip"),
        ("network.peers", "3"),
        ("protocol.bft.snapshots", "1s"),
    ];
    let usual = with(ideal("pbft", 20, 9.0, ""), &gossip);
    let skipping = with(usual.clone(), &[("network.skip-copies", "true")]);
    let flooding = with(usual, &[("protocol.bft.block-interval", "5s")]);
    assert_eq!(mean(&run(&flooding), "messages"), 41.0 * 20.0 * 3.0);
    let snapshot: serde_json::Value = serde_json::from_str(
        shortcuts::files(study(&skipping))["snapshots.jsonl"].lines().next().unwrap(),
    )
    .unwrap();
    let mut hops = std::collections::BTreeMap::from([("node-0", 0)]);
    for distance in 0..20 {
        for node in snapshot["nodes"].as_array().unwrap() {
            if hops.get(node["name"].as_str().unwrap()) == Some(&distance) {
                node["neighbours"].as_array().unwrap().iter().for_each(|next| {
                    _ = hops.entry(next.as_str().unwrap()).or_insert(distance + 1)
                });
            }
        }
    }
    for (time, event) in study(&skipping).events(0, &["Received"]).unwrap() {
        if let Event::Received { node, kind: "proposal", height: 1, .. } = event {
            assert_eq!(time.nanos(), 1_000_000_000 + 100_000_000 * hops.remove(&*node).unwrap());
        }
    }
    assert_eq!(hops.len(), 1);
}

#[test]
fn oracle_13_the_time_of_a_sync() {
    let timeline = "{at: 0s, crash: node-6}, {at: {height: 5}, drop: {kind: proposal}}, {at: 8s, recover: node-6}";
    let scenario = with(
        ideal("pbft", 7, 10.0, timeline),
        &[("protocol.bft.cpu.block-check", "10ms"), ("protocol.bft.sync.closed-form", "true")],
    );
    let events = study(&scenario).events::<Event>(0, &["SyncStarted", "Rejoined"]).unwrap();
    let millis: Vec<_> = events.iter().map(|(time, _)| time.nanos() / 1_000_000).collect();
    assert_eq!(millis, [8000, 8000 + 2 * 100 + 5 * (100 + 10 + 100)]);
    assert_eq!(run(&scenario).nodes["node-6"]["synced_blocks"].mean, Some(5.0));
}

#[test]
fn oracle_15_and_the_runs_of_symbchainsim() {
    let cases = reference("bft")["cases"].as_array().unwrap().clone();
    assert_eq!(cases.len(), 7);
    for case in cases {
        let given = &case["parameters"];
        let text = json!({
            "runs": 5,
            "stop": {"time": given["duration_s"]},
            "nodes": given["nodes"],
            "network": {"latency": given["one_way_latency_s"], "bandwidth": given["bandwidth_bytes_per_s"], "contention": "none"},
            "transactions": {
                "pool": "shared", "arrivals": "burst", "rate": given["tx_per_s"], "base-size": given["tx_fixed_bytes"],
                "size": {"exponential": {"mean": given["tx_exponential_mean_bytes"]}},
            },
            "protocol": {"bft": {
                "algorithm": given["protocol"], "block-interval": given["block_interval_s"], "block-base-size": 0,
                "max-block-size": given["max_block_bytes"], "message-base-size": given["message_base_bytes"],
                "votes-carry-block": given["votes_carry_block"], "round-timeout": given["round_timeout_s"],
                "cpu": {
                    "message-check": given["message_check_s"], "block-check": given["block_check_s"],
                    "block-build": given["block_build_s"], "block-build-per-tx": given["block_build_per_tx_s"],
                },
            }},
        });
        let (summary, measured) = (run(&scenario(&text.to_string())), |name: &str| {
            case["measured"][name].as_f64().unwrap()
        });
        assert!(
            (mean(&summary, "main_blocks") - measured("blocks")).abs() <= 2.0,
            "{}",
            case["name"]
        );
        assert_within(mean(&summary, "block_time_s"), measured("block_time_s"), 0.005);
        assert_within(
            mean(&summary, "block_time_s"),
            case["formula_block_time_s"].as_f64().unwrap(),
            0.005,
        );
        assert_within(mean(&summary, "window_throughput_tps"), measured("throughput_tps"), 0.01);
        assert_within(mean(&summary, "block_latency_s"), measured("latency_s"), 0.03);
    }
}
