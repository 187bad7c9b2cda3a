//! Wrong numbers that Leios could give, each with its right value.

use chainsim::Summary;
use serde_json::{Value as Json, json};

use crate::leios_model::{Line, Log};
use crate::*;

const LOAD: &str = "protocol.leios.tx-load";

/// A preset on a network that is small enough for a test.
fn small(preset: &str, overrides: &[(&str, &str)]) -> Scenario {
    with(with(Scenario::load(preset).unwrap(), &[("nodes", "12"), ("runs", "1")]), overrides)
}

fn figures(scenario: &Scenario) -> Json {
    let summary = run(scenario);
    json!([summary.metrics, summary.nodes])
}

fn kinds(summary: &Summary) -> Vec<&str> {
    summary.findings.iter().map(|found| &*found.finding.kind).collect()
}

/// Pools in a ring, with these stakes.
fn ring(stakes: &[u64], secs: u32, keys: &str) -> (tempfile::TempDir, Scenario) {
    let node = |(index, stake)| {
        let producers = json!({format!("n{:02}", (index + 1) % stakes.len()): {"latency-ms": 1}});
        (
            format!("n{index:02}"),
            json!({"stake": stake, "location": [0, 0], "producers": producers}),
        )
    };
    let nodes: serde_json::Map<_, _> = stakes.iter().enumerate().map(node).collect();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ring.json");
    std::fs::write(&path, json!({"nodes": nodes}).to_string()).unwrap();
    let text = format!(
        "{{stop: {{time: {secs}}}, nodes: {}, protocol: {{leios: {{{keys}}}}}}}",
        json!(path)
    );
    (folder, scenario(&text))
}

/// From input-output-hk/ouroboros-leios, pull request 924.
#[test]
fn pools_with_a_stake_of_ten_make_their_blocks_in_equal_shares() {
    let (_folder, scenario) = ring(&[10; 100], 4000, "leios-variant: linear");
    let summary = run(&with(scenario, &[("runs", "8")]));
    assert_within(mean(&summary, "rb_generated"), 200.0, 0.1);
    let won: Vec<f64> = summary.nodes.values().map(|node| node["rbs_won"].mean.unwrap()).collect();
    // Each half wins 780 ± 28 slots in the eight runs.
    assert_within(won[..50].iter().sum(), won[50..].iter().sum(), 0.15);
}

#[test]
fn the_unit_of_stake_changes_no_figure() {
    let attack = "late-eb-attack: {attackers: {stake-fraction: 0.45}, propagation-delay-ms: 900}";
    for keys in [
        "leios-variant: full, leios-stage-length-slots: 5".to_owned(),
        format!("leios-variant: linear, eb-body-avg-size-bytes: 9000, {attack}"),
        "leios-variant: linear, eb-body-avg-size-bytes: 9000, committee-selection-algorithm: top-stake-fraction,
         committee-stake-fraction-threshold: 0.75, vote-threshold: 2"
            .to_owned(),
    ] {
        let keys = format!("{keys}, simulate-transactions: false, rb-generation-probability: 0.1");
        let scaled =
            |unit: u64| figures(&ring(&[3, 2, 1, 1].map(|stake| stake * unit), 200, &keys).1);
        let expected = scaled(1);
        assert!(expected[0]["eb_certified"]["mean"].as_f64() > Some(0.0), "{keys}");
        for unit in [1000, 999_999_999_999_999_989] {
            assert!(scaled(unit) == expected, "{keys} × {unit}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_file_of_the_2026w18_study_has_its_quorum() {
    let data = outside_data();
    let folder = data.join("leios/2026w18");
    let table = std::fs::read_to_string(folder.join("published.csv")).unwrap();
    assert_eq!(table.lines().count(), 1 + 66);
    for row in table.lines().skip(1) {
        let [file, topology] = [0, 1].map(|column| row.split(',').nth(column).unwrap());
        let (quorum, total) = match file.split('-').collect::<Vec<_>>()[..2] {
            [_, "wfa"] => (450, "600 seats"),
            ["n750", "everyone"] => (563, "750 nodes"),
            ["n750", "topstake"] => (160, "213 members"),
            ["n1500", "everyone"] => (1125, "1500 nodes"),
            _ => (336, "448 members"),
        };
        let protocol = json!({"leios": {"parameter-files": [folder.join(file)]}});
        let text =
            json!({"stop": {"time": 1}, "nodes": folder.join(topology), "protocol": protocol});
        let scenario = scenario(&text.to_string());
        let resolved = study(&scenario).resolved();
        assert!(resolved.contains(&format!("vote-threshold: {quorum}\n")), "{file}");
        if file.ends_with("0.150.yaml") {
            let beyond = with(scenario, &[("protocol.leios.vote-threshold", "9999")]);
            let error = chainsim::Study::new(&beyond).err().unwrap().to_string();
            assert!(error.contains(total), "{error}");
        }
    }
}

#[test]
fn setting_the_load_to_its_own_value_changes_nothing() {
    for gap in ["{distribution: constant, value: 500}", "{distribution: exp, lambda: 2}"] {
        let key = "protocol.leios.tx-generation-distribution";
        let steady = small("leios", &[("stop.time", "200s"), (LOAD, "3kB/s"), (key, gap)]);
        let expected = figures(&steady);
        for change in [format!("{LOAD}: 3kB/s"), format!("{key}: {gap}")] {
            let timeline = format!("[{{at: 1s, every: 1s, set: {{{change}}}}}]");
            assert!(
                figures(&with(steady.clone(), &[("timeline", &timeline)])) == expected,
                "{change}"
            );
        }
    }
}

#[test]
fn a_changing_load_makes_as_many_transactions_as_its_integral() {
    // Each second has 0.25 s at 1 a second, 0.25 s at 2.2 and 0.5 s at none: 0.8 transactions.
    let timeline = format!(
        "[{{at: 0.25s, every: 1s, set: {{{LOAD}: 2.2 kB/s}}}}, {{at: 0.5s, every: 1s, set: {{{LOAD}: 0}}}},
          {{at: 1s, every: 1s, set: {{{LOAD}: 1 kB/s}}}}]"
    );
    let line = Line::new(2);
    for grain in ["0.000001", "250"] {
        let scenario = line.scenario(101, &[("timestamp-resolution-ms", grain)]);
        assert_eq!(mean(&run(&with(scenario, &[("timeline", &timeline)])), "tx_generated"), 81.0);
    }
}

#[test]
fn a_fault_that_changes_nothing_changes_no_figure() {
    let idle = "{at: 0.33s, every: 0.7s, recover: node-1},
        {at: 0.34s, every: 0.7s, restore: {from: node-0, to: node-4}},
        {at: 0.35s, every: 0.7s, delay: {from: all, to: all, by: 0s}},
        {at: 0.36s, every: 0.7s, drop: {kind: vote, share: 0%}}, {at: 1h, crash: all}";
    let lossy = "{at: 5s, drop: {from: node-5, share: 30%}}, {at: 9s, crash: node-9},";
    for (preset, real) in [("leios", ""), ("leios", lossy), ("leios-full", lossy)] {
        let (idle, again) = match real {
            "" => (idle.to_owned(), "{at: 3.1s, every: 1s, heal: all}"),
            _ => {
                (idle.replace("kind: vote", "from: node-6"), "{at: 9.4s, every: 1s, crash: node-9}")
            }
        };
        let after = |timeline: String| {
            figures(&small(
                preset,
                &[("stop.time", "120s"), (LOAD, "20kB/s"), ("timeline", &timeline)],
            ))
        };
        assert!(
            after(format!("[{real}]")) == after(format!("[{real} {idle}, {again}]")),
            "{preset}"
        );
    }
}

#[test]
fn what_a_node_fetches_after_a_crash_is_no_sample_of_diffusion() {
    let line = Line::new(2);
    let timeline = "[{at: 2.5s, crash: b}, {at: 20.5s, recover: b}]";
    let summary = run(&with(line.scenario(30, &[]), &[("timeline", timeline)]));
    assert_eq!(mean(&summary, "tx_received"), 30.0);
    assert_within(mean(&summary, "tx_delay_s"), 0.031_016, 1e-6);
}

#[test]
fn the_users_of_a_crashed_node_turn_to_the_others_by_weight() {
    let weight = "tx-generation-weight";
    let line = Line::new(4).set("a", weight, json!(96)).set("c", weight, json!(1)).set(
        "d",
        weight,
        json!(3),
    );
    let scenario = line.scenario(10, &[("tx-load", "100 kB/s")]);
    let log = Log::of(&with(scenario, &[("timeline", "[{at: 0s, crash: a}]")]));
    let [b, c, d] =
        ["b", "c", "d"].map(|node| log.all("TXGenerated", json!({"publisher": node})).len());
    // `c` expects 250 ± 14.
    assert!(b == 0 && c + d == 1000 && c.abs_diff(250) < 56, "{b} {c} {d}");
}

#[test]
fn every_transaction_is_confirmed_pending_dropped_or_rejected() {
    let summary = run(&small(
        "leios",
        &[
            (LOAD, "20kB/s"),
            ("protocol.leios.tx-conflict-fraction", "0.2"),
            ("protocol.leios.leios-mempool-size-bytes", "200000"),
            ("protocol.leios.leios-tx-generated-backlog-max-size", "5"),
            ("timeline", "[{at: 100s, partition: [{region: east-asia}]}, {at: 300s, heal: all}]"),
        ],
    ));
    let fates = ["confirmed_txs", "pending_txs", "dropped_txs", "rejected_txs"];
    let counts = fates.map(|fate| mean(&summary, fate));
    assert!(counts.iter().all(|&count| count > 0.0), "{counts:?}");
    assert_eq!(counts.iter().sum::<f64>(), mean(&summary, "tx_generated"));
    assert_eq!(counts[2], mean(&summary, "tx_dropped_local"));
}

#[test]
fn the_findings_name_the_bottleneck() {
    for (preset, key, value, cause) in [
        (
            "leios-linear",
            "eb-body-validation-cpu-time-ms-per-byte",
            "0.0005",
            "EBs are validated too late",
        ),
        ("leios-linear", "eb-referenced-txs-max-size-bytes", "300000", "EBs are full"),
        ("leios-linear", "leios-mempool-size-bytes", "300000", "one full mempool"),
        ("leios-linear", "linear-diffuse-stage-length-slots", "90", "too close together"),
        ("leios-linear", "rb-generation-cpu-time-ms", "1500", "RBs take too long to make"),
        ("leios-linear", "tx-validation-cpu-time-ms", "150", "is saturated"),
        ("leios-short", "ib-body-max-size-bytes", "15000", "IBs are full"),
        ("leios-linear", "timeline", "[{at: 0s, crash: node-0}]", "quorum is out of reach"),
        ("leios-linear", "network.bandwidth", "20 kB/s", "is saturated"),
    ] {
        let prefix =
            if ["timeline", "network.bandwidth"].contains(&key) { "" } else { "protocol.leios." };
        let summary = run(&small(preset, &[(&format!("{prefix}{key}"), value)]));
        let names_it = summary.findings.iter().any(|found| found.finding.text.contains(cause));
        assert!(
            names_it && !kinds(&summary).contains(&"busiest-resource"),
            "{key}: {:?}",
            summary.findings
        );
    }
    let short = run(&small("leios-linear", &[("stop.time", "40s")]));
    assert_eq!(kinds(&short), ["busiest-resource", "start-up"]);
}

/// Every preset without its attack or faults.
#[test]
fn the_presets_keep_up_and_their_faults_show() {
    for preset in chainsim::PRESETS.iter().filter(|preset| preset.name.starts_with("leios")) {
        let (name, scenario) = (preset.name, small(preset.name, &[("runs", "2"), ("nodes", "20")]));
        assert_eq!(study(&scenario).notices(), [""; 0], "{name}");
        let calm = [
            ("timeline", "[]"),
            ("protocol.leios.late-eb-attack", "null"),
            ("protocol.leios.late-tx-attack", "null"),
        ];
        let control = run(&with(scenario.clone(), &calm));
        let confirmed = mean(&control, "confirmed_txs") / mean(&control, "generated_txs");
        assert!(confirmed > 0.75, "{name}: {confirmed}");
        assert!(
            !kinds(&control).iter().any(|kind| ["bottleneck", "saturated"].contains(kind)),
            "{name}"
        );
        let certified = |summary: &Summary| match name {
            "leios-partition" => summary.windows["crashed"]["eb_certified"].mean.unwrap(),
            _ => mean(summary, "eb_certified"),
        };
        if ["leios-late-eb", "leios-late-tx", "leios-partition"].contains(&name) {
            assert!(certified(&run(&scenario)) < 0.8 * certified(&control), "{name}");
        }
    }
}
