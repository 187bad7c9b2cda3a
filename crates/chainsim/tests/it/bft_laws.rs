//! Wrong numbers that vote-based runs could give, each with its right value.

use chainsim::bft::Event;

use crate::bft_oracles::{ALGORITHMS, commits, down, ideal};
use crate::*;

fn preset(name: &str, overrides: &[(&str, &str)]) -> Scenario {
    with(with(Scenario::load(name).unwrap(), &[("runs", "1")]), overrides)
}

fn figure(scenario: &Scenario, name: &str) -> f64 {
    mean(&run(scenario), name)
}

fn finding(summary: &Summary, kind: &str) -> Option<String> {
    let found = summary.findings.iter().find(|found| found.finding.kind == kind)?;
    Some(found.finding.text.clone())
}

/// Two groups and an equivocator, on links whose every property is drawn.
fn uneven(algorithm: &str, network: &str, timeline: &str) -> Scenario {
    scenario(&format!(
        "{{stop: {{time: 30s}}, nodes: {{a: {{count: 3}}, liar: {{behaviour: equivocate}}, b: {{count: 4}}}},
          network: {{latency: {{exponential: {{mean: 50ms}}}}, bandwidth: {{normal: {{mean: 1 MB/s, sd: 200 kB/s}}}}, {network}}},
          transactions: {{rate: 20, size: 100}}, conditions: {{crashes: {{nodes: 1, mean-up: 8s, mean-down: 2s}}}},
          protocol: {{bft: {{algorithm: {algorithm}, round-timeout: 1s}}}},
          timeline: [{{at: 0s, drop: {{kind: [vote, commit, precommit], share: 0.05}}}}, {timeline}]}}"
    ))
}

const NETWORKS: [&str; 2] = ["contention: node", "dissemination: gossip, peers: 4"];

#[test]
fn dead_nodes_in_any_places_cost_their_turns_and_no_more() {
    for algorithm in ALGORITHMS {
        for dead in [[2, 5, 8, 11, 14], [1, 3, 5, 7, 9], [0, 4, 5, 9, 13], [3, 4, 5, 6, 7]] {
            let base = with(ideal(algorithm, 16, 2000.0, ""), &[("transactions.rate", "2")]);
            let crashed = run(&with(base.clone(), &[("timeline", &format!("[{}]", down(&dead)))]));
            // The timeouts of one rotation, in which 11 blocks are made.
            let in_a_row =
                |node| (1..=node).take_while(|back| dead.contains(&(node - back))).count();
            let lost = |node| match algorithm {
                "tendermint" => 4.2 + in_a_row(node) as f64,
                "hotstuff" => 1.1 + 10.0 * f64::from(1 << in_a_row(node).min(3)),
                _ => 0.1 + 10.0 * f64::from(1 << in_a_row(node).min(3)),
            };
            let lost: f64 = dead.map(lost).iter().sum();
            let rotation = lost + 11.0 * if algorithm == "bigfoot" { 6.1 } else { 1.3 };
            let (blocks, least) = (mean(&crashed, "main_blocks"), 11.0 * (2000.0 / rotation - 1.0));
            assert!(blocks >= least, "{algorithm} without {dead:?}: {blocks} < {least}");
            assert_eq!(mean(&crashed, "safety_violations"), 0.0);
            let node = |node| {
                let behaviour = if dead.contains(&node) { "silent" } else { "honest" };
                format!("node-{node}: {{behaviour: {behaviour}}}")
            };
            let nodes = format!("{{{}}}", (0..16).map(node).collect::<Vec<_>>().join(", "));
            assert_eq!(
                run(&with(base, &[("nodes", &nodes)])).metrics,
                crashed.metrics,
                "{algorithm}"
            );
        }
    }
}

#[test]
fn hotstuff_survives_what_it_tolerates() {
    let spread = format!("[{}]", down(&[2, 5, 8, 11, 14]));
    let ideal = [("stop.time", "1h"), ("timeline", &spread), ("network.contention", "none")];
    let blocks = figure(&preset("hotstuff", &ideal), "main_blocks");
    // A rotation has 11 views of 1.2 s and 5 of 11 s.
    assert_within(blocks, 11.0 * 3600.0 / 68.2, 0.05);
    let silent = [
        ("stop.time", "1h"),
        ("nodes", "{a: {count: 2}, bad: {behaviour: silent}, b: {count: 1}}"),
        ("protocol.bft", "{algorithm: hotstuff, round-timeout: 1s, block-interval: 100ms}"),
    ];
    assert!(figure(&preset("hotstuff", &silent), "main_blocks") > 4667.0);
}

#[test]
fn the_timeout_stops_doubling_unless_the_network_needs_more() {
    let row = ideal("pbft", 40, 900.0, &down(&Vec::from_iter(1..=13)));
    let times = commits(&with(row, &[("stop", "{blocks: 2}")]), "node-0");
    assert_eq!(times[1].0 - times[0].0, 1000 + 10_000 * (1 + 2 + 4 + 10 * 8) + 16 * 100);
    for algorithm in ALGORITHMS {
        let slow = [
            ("network.latency", "30s"),
            ("protocol.bft.round-timeout", "1s"),
            ("transactions.rate", "0.1"),
            ("stop", "{blocks: 3, time: 20h}"),
        ];
        assert!(
            figure(&with(ideal(algorithm, 7, 1.0, ""), &slow), "main_blocks") >= 3.0,
            "{algorithm}"
        );
    }
}

#[test]
fn nothing_is_fetched_from_a_dead_peer() {
    // It misses block 2, whose proposer then dies. Asking that one would take a minute.
    let timeline =
        "{at: 0s, drop: {kind: proposal, from: node-1, to: node-6}}, {at: 3s, crash: node-1}";
    let far = format!("{timeline}, {{at: 3s, delay: {{from: node-1, to: all, by: 1min}}}}");
    let [near, far] =
        [timeline, &far].map(|timeline| commits(&ideal("hotstuff", 7, 7.0, timeline), "node-6"));
    assert!(near.len() == 2 && near == far);
    // Five blocks take 0.2 s each, and all peers die during the third.
    let timeline = "{at: 0s, crash: node-6}, {at: 7s, recover: node-6}, {at: 7.6s, crash: [node-0, node-1, node-2, node-3, node-4, node-5]}";
    let closed =
        with(ideal("pbft", 7, 60.0, timeline), &[("protocol.bft.sync.closed-form", "true")]);
    assert_eq!(commits(&closed, "node-6").len(), 2);
    // By messages, they die while the request is under way.
    assert_eq!(commits(&ideal("pbft", 7, 60.0, &timeline.replace("7.6s", "7.05s")), "node-6"), []);
}

#[test]
fn hotstuff_commits_again_when_each_node_lacks_another_block() {
    let losses = "{at: 0s, drop: {kind: proposal, share: 0.3}}, {at: 200s, heal: all}";
    let keys =
        [("runs", "40"), ("measure.late.from", "400s"), ("protocol.bft.round-timeout", "1s")];
    let late = |timeline| {
        run(&with(ideal("hotstuff", 4, 500.0, timeline), &keys)).windows["late"]["main_blocks"]
            .mean
            .unwrap()
    };
    assert_within(late(losses), late(""), 0.02);
}

#[test]
fn nodes_that_join_later_do_not_act_on_the_past() {
    let base = preset("pbft", &[("network.contention", "node"), ("stop.time", "30s")]);
    let later = with(base.clone(), &[("timeline", "[{at: 1h, set: {nodes: 1000}}]")]);
    assert_eq!(run(&later).metrics, run(&base).metrics);
    for (algorithm, network) in ALGORITHMS.into_iter().zip(NETWORKS.into_iter().cycle()) {
        let past = |timeline| {
            let kinds = ["Sent", "Received", "Committed", "Crashed"];
            let mut events =
                study(&uneven(algorithm, network, timeline)).events::<Event>(0, &kinds).unwrap();
            events.retain(|event| event.0.secs() < 20.0);
            events
        };
        assert!(past("") == past("{at: 20s, set: {nodes.a.count: 8}}"), "{algorithm}");
    }
}

#[test]
fn a_stop_by_transactions_does_not_thin_the_load() {
    let first_block = |stop| {
        let scenario = with(ideal("pbft", 4, 1.0, ""), &[("stop", stop)]);
        study(&scenario).events::<Event>(0, &["Committed"]).unwrap().swap_remove(0)
    };
    assert_eq!(first_block("{transactions: 5}"), first_block("{transactions: 500}"));
}

#[test]
fn what_changes_nothing_and_looking_leave_every_figure() {
    let nothing = "{at: 1s, every: 700ms, recover: all, delay: {from: a, to: all, by: 0s}, drop: {kind: proposal, share: 0},
        set: {transactions.rate: 20, transactions.size: 100, nodes.a.count: 3, protocol.bft.block-interval: 100ms,
              network.latency: {exponential: {mean: 50ms}}, network.bandwidth: {normal: {mean: 1 MB/s, sd: 200 kB/s}},
              network.nodes.b.bandwidth: {normal: {mean: 1 MB/s, sd: 200 kB/s}}}}";
    for (algorithm, network) in ALGORITHMS.into_iter().zip(NETWORKS.into_iter().cycle()) {
        let [plain, changed] =
            ["", nothing].map(|timeline| run(&uneven(algorithm, network, timeline)));
        assert_eq!(plain.metrics, changed.metrics, "{algorithm}");
    }
    let drift = [("conditions.workload.every", "5s"), ("transactions.arrivals", "burst")];
    let drifting = with(ideal("pbft", 4, 30.0, ""), &drift);
    let watched = with(drifting.clone(), &[("protocol.bft.snapshots", "5s")]);
    assert_eq!(run(&watched).metrics, run(&drifting).metrics);
}

#[test]
fn an_equivocator_does_the_same_harm_in_any_place() {
    for algorithm in ALGORITHMS {
        for liar in ["equivocate", "{equivocate: {collude: false}}"] {
            let blocks = [0, 1, 2].map(|before| {
                let after = 3 - before;
                let nodes = format!(
                    "{{a: {{count: {before}}}, liar: {{behaviour: {liar}}}, b: {{count: {after}}}}}"
                );
                let overrides = [
                    ("nodes", &*nodes),
                    ("network.latency", "{normal: {mean: 100ms, sd: 5ms}}"),
                    ("protocol.bft.round-timeout", "1s"),
                    // One run of HotStuff with a lone liar has a standard deviation of 4 %.
                    ("runs", "12"),
                ];
                figure(&with(ideal(algorithm, 4, 1000.0, ""), &overrides), "main_blocks")
            });
            assert!(blocks[0] > 100.0, "{algorithm}: {blocks:?}");
            blocks.iter().for_each(|&found| assert_within(found, blocks[0], 0.05));
        }
    }
}

#[test]
fn an_equivocator_pays_for_one_copy_to_each_node() {
    let overrides = [
        ("nodes", "{liar: {behaviour: equivocate}, node: {count: 3}}"),
        ("network", "{latency: 100ms, bandwidth: 100 kB/s, contention: node}"),
        ("transactions.size", "0"),
        ("protocol.bft.block-base-size", "9800"),
    ];
    let events =
        study(&with(ideal("pbft", 4, 1.9, ""), &overrides)).events(0, &["Received"]).unwrap();
    let proposals =
        events.iter().filter(|event| matches!(event.1, Event::Received { kind: "proposal", .. }));
    assert_eq!(
        proposals.map(|event| event.0.nanos() / 1_000_000).collect::<Vec<_>>(),
        [1300, 1300, 1400]
    );
}

#[test]
fn the_dead_and_the_late_do_not_count() {
    let crash = [
        ("nodes", "4"),
        ("protocol.bft.round-timeout", "1s"),
        ("timeline", "[{at: 0s, crash: node-3}]"),
    ];
    let crashed = preset("pbft", &crash);
    let summary = run(&crashed);
    assert_within(mean(&summary, "throughput_tps"), 500.0, 0.02);
    let far = run(&with(crashed, &[("network.nodes.node-3.latency", "1min")]));
    assert_within(mean(&far, "latency_s"), mean(&summary, "latency_s"), 0.02);
    let switching = run(&preset("bft-switching", &[]));
    // Rounds fail while the joiners sync, which all nodes feel. Old blocks count for none.
    let founder = switching.nodes[0]["latency_s"].mean.unwrap();
    assert_within(mean(&switching, "latency_s"), founder, 0.05);
    assert!(founder < mean(&switching, "latency_p90_s"));
    let recovered = run(&ideal(
        "tendermint",
        7,
        300.0,
        "{at: 10s, crash: node-2}, {at: 200s, recover: node-2}",
    ));
    assert!(recovered.nodes["node-2"]["latency_s"].mean < Some(1.2));
}

#[test]
fn transactions_add_up_in_the_run_and_over_windows() {
    let timeline = "{at: 5s, crash: node-1}, {at: 20s, set: {protocol.bft.max-block-size: 4 kB}}";
    let overrides = [
        ("transactions.size", "{exponential: {mean: 2 kB}}"),
        ("protocol.bft.max-block-size", "10 kB"),
        ("measure", "{a: {to: 13s}, b: {from: 13s}}"),
    ];
    for algorithm in ALGORITHMS {
        let summary = run(&with(ideal(algorithm, 4, 99.99, timeline), &overrides));
        let parts = ["confirmed_txs", "pending_txs", "rejected_txs"];
        assert_eq!(mean(&summary, "generated_txs"), 2000.0);
        assert_eq!(parts.map(|name| mean(&summary, name)).iter().sum::<f64>(), 2000.0);
        for name in parts.into_iter().chain(["generated_txs", "main_blocks"]) {
            let sum: f64 = summary.windows.values().map(|window| window[name].mean.unwrap()).sum();
            assert!(sum > 0.0 && sum == mean(&summary, name), "{name} under {algorithm}");
        }
    }
}

#[test]
fn too_many_waiting_transactions_end_the_run() {
    let flood = [("nodes", "4"), ("transactions.rate", "1000000/s"), ("stop.time", "60s")];
    let summary = run(&preset("pbft", &flood));
    assert!(summary.stopped_by.contains_key("overloaded"));
    assert_within(mean(&summary, "generated_txs"), 1e6 * mean(&summary, "simulated_s"), 0.01);
}

#[test]
fn a_change_of_links_moves_no_arrival() {
    // Until 10 s nothing is committed. What was sent to node-0 by 5 s takes a minute to reach it.
    let first_block = |timeline: &str| {
        let scenario =
            with(ideal("pbft", 4, 11.0, timeline), &[("protocol.bft.block-interval", "10s")]);
        figure(&scenario, "confirmed_txs")
    };
    let healed =
        first_block("{at: 0s, delay: {from: all, to: node-0, by: 1min}}, {at: 5s, heal: all}");
    assert_within(healed, 100.0 + 100.0 / 4.0, 0.12);
    let slowed = "{at: 9.99s, delay: {from: all, to: node-0, by: 1min}}";
    assert_within(first_block(slowed), first_block(""), 0.01);
}

#[test]
fn a_backlog_is_found_with_its_cause() {
    let cause = |overrides| finding(&run(&preset("pbft", overrides)), "backlog");
    assert_eq!(cause(&[]), None);
    assert!(
        cause(&[("transactions.rate", "5000/s")])
            .unwrap()
            .contains("grows, because blocks are full")
    );
    let stall =
        [("timeline", "[{at: 1min, crash: [node-0, node-1, node-2, node-3, node-4, node-5]}]")];
    assert!(cause(&stall).unwrap().contains("the chain has stalled"));
    let failing = [
        ("transactions.rate", "2000/s"),
        ("timeline", "[{at: 0s, crash: [node-0, node-5, node-9]}]"),
    ];
    assert!(cause(&failing).unwrap().contains("rounds failed"));
    assert!(finding(&run(&preset("hotstuff", &[("stop.time", "10s")])), "start-up").is_some());
}

#[test]
fn a_key_with_no_effect_gets_a_notice() {
    for (algorithm, path, value, [needed, to]) in [
        (
            "tendermint",
            "protocol.bft.fast-path-timeout",
            "1s",
            ["timeline", "[{at: 1s, set: {protocol.bft.algorithm: bigfoot}}]"],
        ),
        ("pbft", "protocol.bft.tendermint.prevote", "2s", ["protocol.bft.switching.every", "1s"]),
        ("hotstuff", "protocol.bft.votes-carry-block", "true", ["protocol.bft.algorithm", "pbft"]),
        ("tendermint", "protocol.bft.max-doublings", "1", ["protocol.bft.algorithm", "hotstuff"]),
        (
            "pbft",
            "protocol.bft.sync.bad-data",
            "1s",
            ["nodes", "{a: {count: 3}, b: {behaviour: bad-sync}}"],
        ),
        ("pbft", "protocol.bft.sync.no-response", "1s", ["conditions.crashes.nodes", "1"]),
        (
            "pbft",
            "protocol.bft.switching.spread",
            "{share: 1}",
            ["timeline", "[{at: 1s, set: {nodes: 5}}]"],
        ),
        ("pbft", "protocol.bft.cpu.cores", "1", ["protocol.bft.cpu.block-check", "1ms"]),
        ("pbft", "network.contention", "link", ["network.nodes.node-0.bandwidth", "1 MB/s"]),
        ("pbft", "network.bandwidth-draw", "always", ["conditions.network.every", "1s"]),
        ("pbft", "network.min-bandwidth", "2 MB/s", ["network.bandwidth", "1 MB/s"]),
        ("pbft", "network.skip-copies", "true", ["network.dissemination", "gossip"]),
    ] {
        let idle = with(ideal(algorithm, 4, 2.0, ""), &[(path, value)]);
        let notes = study(&idle).notices();
        assert!(
            notes.len() == 1 && notes[0].contains(&format!("`{path}` has no effect")),
            "{notes:?}"
        );
        assert_eq!(study(&with(idle, &[(needed, to)])).notices(), [""; 0]);
    }
    for name in ALGORITHMS.into_iter().chain(["bft-faults", "bft-switching", "symbchainsim"]) {
        let saved = scenario(&study(&preset(name, &[])).resolved().to_string());
        assert_eq!(study(&saved).notices(), [""; 0], "{name}");
    }
}

#[test]
fn without_their_faults_the_presets_are_healthy() {
    let faults = [("timeline", "null"), ("conditions", "null"), ("nodes.mute.behaviour", "honest")];
    for (control, rate) in [
        (preset("bft-faults", &faults), 200.0),
        (preset("bft-locks", &[("timeline", "null"), ("stop.time", "5min")]), 50.0),
        (preset("bft-switching", &[("timeline", "null")]), 200.0),
        (with(example("bft-faults"), &[("timeline", "null")]), 200.0),
        (with(example("bft-equivocation"), &[("nodes.liars.behaviour", "honest")]), 100.0),
    ] {
        let summary = run(&control);
        assert!(summary.findings.is_empty() && mean(&summary, "round_changes") == 0.0);
        assert_within(mean(&summary, "throughput_tps"), rate, 0.04);
    }
}

#[test]
fn a_snapshot_counts_a_long_backlog() {
    let overloaded = scenario(
        "{stop: {time: 20s}, nodes: 4, network: {latency: 0s},
          transactions: {rate: 500/s, size: 100, arrivals: even},
          protocol: {bft: {block-interval: 1s, max-block-size: 10 kB, snapshots: 2501ms}}}",
    );
    let (mut confirmed, files) = (0.0, shortcuts::files(study(&overloaded)));
    for line in files["snapshots.jsonl"].lines() {
        let snapshot: serde_json::Value = serde_json::from_str(line).unwrap();
        let number = |value: &serde_json::Value| value.as_f64().unwrap();
        confirmed += snapshot["blocks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|block| number(&block["txs"]))
            .sum::<f64>();
        let (node, sent) = (&snapshot["nodes"][0], 500.0 * number(&snapshot["time_s"]));
        assert!((number(&node["pool_txs"]) + confirmed - sent).abs() <= 1.0, "{line}");
        assert_eq!(number(&node["pool_bytes"]), 100.0 * number(&node["pool_txs"]));
    }
    assert!(confirmed > 1000.0);
}
