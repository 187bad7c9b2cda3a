//! Load, links, switching, files and refusals of vote-based consensus.

use chainsim::Registry;
use chainsim::bft::{Algorithm, Bft, Event, Policy, Reconfiguration, Snapshot};
use chainsim::engine::{Rng, Span};
use chainsim::generate_conditions;

use crate::bft_oracles::{ALGORITHMS, commits, ideal};
use crate::*;

#[test]
fn the_examples_run_with_every_algorithm() {
    for name in ["pbft", "bft-faults", "bft-equivocation"] {
        for algorithm in ALGORITHMS {
            let summary = run(&with(example(name), &[("protocol.bft.algorithm", algorithm)]));
            let [made, pending] =
                ["generated_txs", "pending_txs"].map(|figure| mean(&summary, figure));
            assert!(
                mean(&summary, "safety_violations") == 0.0 && pending < 0.2 * made,
                "{name} with {algorithm}"
            );
        }
    }
}

#[test]
fn an_idle_network_changes_no_round() {
    for algorithm in ALGORITHMS {
        let summary = run(&with(ideal(algorithm, 4, 3000.0, ""), &[("transactions.rate", "0.01")]));
        assert_eq!(
            ["round_changes", "stalls", "confirmed_txs"].map(|figure| mean(&summary, figure)),
            [0.0, 0.0, 30.0],
            "{algorithm}"
        );
        let empty = [("transactions.rate", "0"), ("protocol.bft.empty-blocks", "true")];
        assert!(mean(&run(&with(ideal(algorithm, 4, 30.0, ""), &empty)), "main_blocks") > 20.0);
    }
}

#[test]
fn arrivals_keep_their_rate_through_changes() {
    for (arrivals, tolerance) in [("even", 0.001), ("burst", 0.002), ("poisson", 0.06)] {
        let timeline = "{at: 500s, every: 70ms, set: {transactions.rate: 7.5}}";
        let summary = run(&with(
            ideal("pbft", 4, 999.9, timeline),
            &[("transactions.rate", "2.5"), ("transactions.arrivals", arrivals)],
        ));
        assert_within(mean(&summary, "generated_txs"), 5000.0, tolerance);
    }
}

#[test]
fn a_transaction_larger_than_a_block_is_rejected_and_blocks_nothing() {
    let sizes = [
        ("transactions.size", "{uniform: {min: 0, max: 2 MB}}"),
        ("transactions.rate", "0.5"),
        ("protocol.bft.block-base-size", "0"),
    ];
    let summary = run(&with(ideal("pbft", 4, 4000.0, ""), &sizes));
    assert_within(mean(&summary, "rejected_txs"), 1000.0, 0.1);
    assert!(mean(&summary, "confirmed_txs") + mean(&summary, "rejected_txs") >= 1999.0);
}

#[test]
fn contention_and_cores_make_messages_wait() {
    let proposals = |overrides: &[(&str, &str)]| {
        let sizes = [
            ("network.bandwidth", "100 kB/s"),
            ("transactions.size", "0"),
            ("protocol.bft.block-base-size", "9800"),
        ];
        let events = study(&with(with(ideal("pbft", 4, 1.9, ""), &sizes), overrides))
            .events(0, &["Received"])
            .unwrap();
        let is_first = |event: &Event| matches!(event, Event::Received { kind: "proposal", .. });
        events
            .iter()
            .filter(|event| is_first(&event.1))
            .map(|event| event.0.nanos() / 1_000_000)
            .collect::<Vec<_>>()
    };
    let none = ("network.contention", "none");
    assert_eq!([proposals(&[]), proposals(&[none])], [[1400; 3], [1200; 3]]);
    assert_eq!(
        proposals(&[
            none,
            ("network.nodes.node-3.bandwidth", "50 kB/s"),
            ("network.queueing", "7ms")
        ]),
        [1207, 1207, 1307]
    );
    let checks = |cores| {
        commits(
            &with(
                ideal("pbft", 7, 5.0, ""),
                &[("protocol.bft.cpu.message-check", "10ms"), ("protocol.bft.cpu.cores", cores)],
            ),
            "node-1",
        )[0]
        .0
    };
    // It needs three more prepares, and then four more commits.
    assert_eq!([checks("null"), checks("1")], [1330, 1000 + 110 + 130 + 140]);
}

#[test]
fn an_invalid_block_costs_a_round_but_no_timeout() {
    let nodes = [("nodes", "{bad: {behaviour: invalid-blocks}, node: {count: 3}}")];
    assert_eq!(commits(&with(ideal("pbft", 4, 2.0, ""), &nodes), "node-0")[0].0, 1500);
}

#[test]
fn the_timeline_can_name_a_round_and_the_proposer() {
    let timeline = "{at: {height: 2}, crash: proposer}, {at: {height: 3, round: 1}, crash: proposer}, {at: {height: 1, round: 1}, crash: all}";
    let events = study(&ideal("pbft", 7, 40.0, timeline)).events(0, &["Crashed"]).unwrap();
    let crash = |(time, event): &(chainsim::engine::Time, Event)| {
        format!("{} {}", serde_json::json!(event)["node"], time.secs())
    };
    assert_eq!(events.iter().map(crash).collect::<Vec<_>>(), ["\"node-2\" 2.6", "\"node-3\" 13.7"]);
}

#[test]
fn too_many_faults_end_with_a_finding() {
    for algorithm in ALGORITHMS {
        let summary = run(&with(
            ideal(algorithm, 4, 1.0, "{at: 9s, crash: [node-0, node-1]}"),
            &[("stop", "{blocks: 100}"), ("transactions.rate", "2")],
        ));
        assert!(
            summary.stopped_by.contains_key("stalled")
                && summary.findings[0].finding.kind == "stall"
        );
    }
}

#[test]
fn all_nodes_switch_at_one_height_and_joiners_vote() {
    let scenario = with(
        Scenario::load("bft-switching").unwrap(),
        &[("runs", "1"), ("protocol.bft.switching.spread.delay", "3s")],
    );
    let mut switches = std::collections::BTreeMap::new();
    for (_, event) in study(&scenario).events(0, &["Switched"]).unwrap() {
        if let Event::Switched { height, epoch, algorithm, members, .. } = event {
            *switches.entry((epoch, algorithm.name(), members, height)).or_insert(0) += 1;
        }
    }
    let found: Vec<_> = switches.iter().map(|(key, nodes)| (key.1, key.2, *nodes)).collect();
    assert_eq!(found, [("bigfoot", 7, 10), ("tendermint", 10, 10), ("hotstuff", 10, 10)]);
    let summary = run(&scenario);
    assert!(
        summary.nodes["node-9"]["proposed_blocks"].mean > Some(20.0)
            && mean(&summary, "stalls") == 0.0
    );
    assert!(summary.windows["bigfoot"]["fast_share"].mean > Some(0.9));
}

#[test]
fn removed_nodes_leave_a_smaller_quorum() {
    let timeline = "{at: 5s, set: {nodes: 4}}, {at: 10s, crash: [node-4, node-5, node-6]}";
    let summary = run(&with(ideal("pbft", 7, 1.0, timeline), &[("stop", "{blocks: 30}")]));
    assert_eq!([mean(&summary, "main_blocks"), mean(&summary, "simulated_s")], [30.0, 39.0]);
}

/// Leaves BigFoot as soon as a node is offline.
#[derive(Clone)]
struct Wary;

impl Policy for Wary {
    fn choose(&mut self, snapshot: &Snapshot, _: &mut Rng) -> Reconfiguration {
        let mut change = Reconfiguration::default();
        change.algorithm =
            snapshot.nodes.iter().any(|node| !node.online).then_some(Algorithm::Pbft);
        change
    }
}

#[test]
fn switches_come_at_random_or_from_a_policy() {
    let base = with(
        ideal("bigfoot", 16, 200.0, "{at: 55s, crash: node-0}"),
        &[("protocol.bft.switching.every", "30s")],
    );
    assert_eq!(mean(&run(&base), "switches"), 6.0);
    let registry = Registry::default().with(Bft::default().with_policy("wary", |()| Ok(Wary)));
    let wary =
        Study::with_registry(&with(base, &[("protocol.bft.switching.policy", "wary")]), &registry)
            .unwrap();
    let switches = wary.events::<Event>(0, &["Switched"]).unwrap();
    assert!(
        switches.len() == 15
            && switches.iter().all(|(time, _)| (60.0..80.0).contains(&time.secs()))
    );
}

#[test]
fn random_crashes_take_their_share_of_the_time() {
    let crashes = [
        ("conditions.crashes", "{nodes: 1, mean-up: 30s, mean-down: 10s}"),
        ("transactions.rate", "0.001"),
    ];
    let events = study(&with(ideal("pbft", 4, 1e5, ""), &crashes))
        .events::<Event>(0, &["Crashed", "Recovered"])
        .unwrap();
    assert_within(
        events.chunks_exact(2).map(|pair| (pair[1].0 - pair[0].0).secs()).sum(),
        25_000.0,
        0.08,
    );
}

#[test]
fn a_bad_sync_peer_costs_its_delay() {
    let overrides = [
        ("nodes", "{bad: {count: 3, behaviour: {bad-sync: {chance: 1}}}, late: {}}"),
        ("protocol.bft.sync", "{no-response: 3s, bad-data: 3s, closed-form: true}"),
    ];
    let scenario =
        with(ideal("pbft", 4, 16.5, "{at: 0s, crash: late}, {at: 4s, recover: late}"), &overrides);
    let events = study(&scenario).events::<Event>(0, &["SyncStarted", "Rejoined"]).unwrap();
    // It gives up at the fourth failure.
    assert_eq!(events.iter().map(|event| event.0.secs()).collect::<Vec<_>>(), [4.0, 16.0]);
}

/// When a node that is down until 8 s starts and ends its syncs, in milliseconds.
fn syncs(timeline: &str) -> Vec<u64> {
    let timeline = format!(
        "{{at: 0s, crash: node-6}}, {{at: {{height: 5}}, drop: {{kind: proposal}}}}, {{at: 8s, recover: node-6}}, {timeline}"
    );
    let scenario =
        with(ideal("pbft", 7, 15.0, &timeline), &[("protocol.bft.cpu.block-check", "10ms")]);
    let events = study(&scenario).events::<Event>(0, &["SyncStarted", "Rejoined"]).unwrap();
    events.iter().map(|(time, _)| time.nanos() / 1_000_000).collect()
}

#[test]
fn a_sync_takes_two_round_trips_and_the_checks() {
    assert_eq!(syncs(""), [8200, 8200 + 100 + 100 + 100 + 5 * 10]);
}

#[test]
fn a_node_learns_of_a_lost_request_by_its_timeout() {
    let lost = "{at: 8150ms, cut: {from: node-6, to: all}}, {at: 8250ms, heal: all}";
    let timeout = 100 + 5 * 10 + 5000;
    assert_eq!(syncs(lost), [8200, 8200 + timeout + 350]);
}

#[test]
fn drifting_conditions_are_the_same_under_every_protocol() {
    let drift = [("conditions", "{network: {every: 10s}, workload: {every: 10s}}")];
    let made = ALGORITHMS.map(|algorithm| {
        mean(&run(&with(ideal(algorithm, 4, 300.0, ""), &drift)), "generated_txs")
    });
    assert!(made.iter().all(|&count| count == made[0]));
    assert_within(made[0], 69.5 * 300.0, 0.21);
}

fn with_file(name: &str, text: &str, make: impl Fn(&str) -> Scenario) -> Result<Summary, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    Study::new(&make(path.to_str().unwrap()))
        .map(|study| study.run().unwrap().summary)
        .map_err(|error| error.to_string())
}

#[test]
fn a_workload_is_json_or_csv_and_ends_the_run() {
    let replay = |name, text| {
        with_file(name, text, |path| {
            scenario(&format!("{{nodes: 4, protocol: bft, transactions: {{file: {path:?}}}}}"))
        })
    };
    let clean = replay("w.json", r#"[{"node": 2, "id": 7, "timestamp": 0.5, "size": 300}, {"node": 0, "id": 8, "timestamp": 40, "size": 2000}]"#).unwrap();
    assert!(clean.stopped_by.contains_key("transactions") && mean(&clean, "confirmed_txs") == 2.0);
    assert_eq!(
        replay(
            "w.csv",
            "\u{feff}Our load\r\nSize;Node;Timestamp\r\n300;node-2;0,5\r\n\r\n2 kB;0;40\r\n"
        ),
        Ok(clean)
    );
    assert!(
        replay("w.csv", "time,size\n2,1\n1,1\n")
            .unwrap_err()
            .contains("w.csv:3: this transaction is earlier")
    );
    assert!(
        replay("w.csv", "time,size,node\n2,1,4\n")
            .unwrap_err()
            .contains("w.csv:2: unknown node `4`")
    );
}

#[test]
fn generated_conditions_load_as_a_scenario() {
    let conditions = generate_conditions(8.try_into().unwrap(), Span::from_secs(700), 1);
    let count = |key: &str| {
        conditions["intervals"]
            .as_object()
            .unwrap()
            .values()
            .map(|interval| interval[key].as_array().unwrap().len())
            .sum::<usize>()
    };
    let load = |faults| {
        with_file("s.json", &conditions.to_string(), |path| {
            with(Scenario::load(path).unwrap(), &[("conditions.file-faults", faults)])
        })
        .unwrap()
    };
    let (calm, faulty) = (load("false"), load("true"));
    assert_eq!(
        [mean(&calm, "simulated_s"), mean(&calm, "generated_txs"), mean(&calm, "sync_share")],
        [700.0, count("transactions") as f64, 0.0]
    );
    assert!(calm.nodes.len() == 8 && count("faults") > 0 && mean(&faulty, "sync_share") > 0.0);
}

#[test]
fn cities_give_measured_or_fitted_latencies() {
    let table = "quantity,from,Oslo,Lima\nlatency_ms,Oslo,,120\nlatency_ms,Lima,80,\ndistance_km,Oslo,0,10000\ndistance_km,Lima,10000,0\n";
    let first_commit = |model: &str| {
        let summary = with_file("cities.csv", table, |path| {
            let network = format!(
                "{{cities: {{file: {path:?}, model: {model}}}, nodes: {{node-0: {{city: oslo}}, node-1: {{city: Lima}}}}}}"
            );
            with(ideal("bigfoot", 2, 1.0, ""), &[("network", &network), ("stop", "{blocks: 1}")])
        });
        (mean(&summary.unwrap(), "simulated_s") * 1e6).round() / 1e3 - 1000.0
    };
    assert_eq!(["measured", "local", "off"].map(first_commit), [200.0, 10.0, 0.0]);
    assert_within(first_commit("distance"), 0.022 * 6213.71 + 4.862, 1e-5);
}

#[test]
#[ignore = "needs ../shared"]
fn the_recorded_tendermint_workload_replays() {
    let replay = example_with_data("tendermint-replay");
    let summary = run(&replay);
    assert_eq!(mean(&summary, "confirmed_txs"), 1000.0);
    assert!((50.8..55.0).contains(&mean(&summary, "simulated_s")));
}

#[test]
fn impossible_settings_are_refused() {
    for (path, value, cause) in [
        ("protocol.bft.fast-path-timeout", "11s", "must be below `round-timeout`"),
        ("protocol.bft.round-timeout", "0", "at least 1ms"),
        ("protocol.bft.algorithm", "pbtf", "did you mean `pbft`"),
        ("protocol.bft.max-block-size", "1 kB", "below `block-base-size`"),
        ("protocol.bft.unsafe.quorum", "5", "from 1 to the 4 nodes"),
        ("protocol.bft.switching.policy", "random", "give `every`"),
        ("timeline", "[{at: 1s, crash: node-4}]", "unknown node"),
        ("timeline", "[{at: {time: 1s, round: 1}, crash: all}]", "a height and a round"),
        ("timeline", "[{at: 1s, set: {nodes: 0}}]", "must stay"),
        ("nodes", "{x: {count: 4, behaviour: silent}}", "must be honest"),
        ("nodes", "20001", "pass the limit"),
        ("network.bandwidth", "0", "at least 1 B/s"),
        ("network.neighbours", "3", "did you mean `peers`"),
        ("network.nodes.node-0.city", "Oslo", "no `cities`"),
        ("conditions.crashes.nodes", "5", "only 4 nodes"),
        ("transactions.fees", "1", "unknown key"),
    ] {
        let error = Study::new(&with(ideal("pbft", 4, 1.0, ""), &[(path, value)]))
            .err()
            .unwrap_or_else(|| panic!("{path} is accepted"));
        assert!(error.to_string().contains(cause), "{error}");
    }
}
