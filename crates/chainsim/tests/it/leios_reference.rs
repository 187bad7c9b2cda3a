//! Leios against sim-rs's figures, and against its own trace.

use std::process::Command;

use chainsim::TraceFormat;
use serde_json::{Value as Json, json};

use crate::*;

const SEEDS: u32 = 8;

fn case(name: &str) -> Json {
    let cases = reference("leios/expected");
    cases.as_array().unwrap().iter().find(|case| case["case"] == name).unwrap().clone()
}

fn scenario_of(case: &Json, nodes: &str) -> Scenario {
    let parameters = project().join("reference/leios").join(case["parameters"].as_str().unwrap());
    let protocol = json!({"leios": {"parameter-files": [parameters]}});
    let stop = json!({"time": case["slots"]});
    with(scenario(&json!({"stop": stop, "protocol": protocol}).to_string()), &[("nodes", nodes)])
}

/// The test that `reference/leios/README.md` gives, on every figure.
fn agrees_with_sim_rs(name: &str) {
    let data = outside_data();
    let case = case(name);
    let topology = data.join("leios").join(case["topology"].as_str().unwrap());
    let scenario = scenario_of(&case, topology.to_str().unwrap());
    let summary = run(&with(scenario, &[("runs", &SEEDS.to_string())]));
    let misses = case["figures"].as_object().unwrap().iter().filter_map(|(figure, theirs)| {
        let [mean, sd] = ["mean", "sd"].map(|key| theirs[key].as_f64().unwrap());
        let ours = &summary.metrics[figure];
        let error = (sd * sd / 8.0 + ours.sd.unwrap().powi(2) / f64::from(SEEDS)).sqrt();
        let gap = (ours.mean.unwrap() - mean).abs();
        (gap > 4.0 * error + 0.01 * mean).then(|| format!("{figure}: {ours:?} is not {theirs}"))
    });
    assert_eq!(misses.collect::<Vec<_>>(), [""; 0]);
}

/// On a generated topology, so that it needs no outside file.
fn trace_gives_the_summary(name: &str) {
    let case = case(name);
    let scenario = with(scenario_of(&case, "24"), &[("stop.time", "240")]);
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("trace.jsonl");
    study(&scenario).trace_as(TraceFormat::Bare { open_ended: false }, &trace).run().unwrap();
    let mut tool = Command::new("python3");
    tool.arg(project().join("tools/leios_trace_figures.py")).arg(&trace);
    tool.args(case.get("quorum").map(|quorum| format!("--quorum={quorum}")));
    let output = tool.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let from_trace: Json = serde_json::from_slice(&output.stdout).unwrap();
    let summary = run(&scenario);
    assert!(mean(&summary, "vote_sent") > 0.0 && mean(&summary, "tx_in_ledger") > 0.0);
    for (figure, value) in from_trace.as_object().unwrap() {
        match (summary.metrics[figure].mean, value.as_f64()) {
            (Some(ours), Some(theirs)) if value.is_f64() => assert_within(ours, theirs, 1e-5),
            (ours, theirs) => assert_eq!(ours, theirs, "{figure}"),
        }
    }
}

macro_rules! cases {
    ($($module:ident: $name:literal,)*) => {$(
        mod $module {
            #[test]
            #[ignore = "needs ../shared"]
            fn agrees_with_sim_rs() {
                super::agrees_with_sim_rs($name);
            }

            #[test]
            fn trace_gives_the_summary() {
                super::trace_gives_the_summary($name);
            }
        }
    )*};
}

cases! {
    short_no_txs: "short-no-txs",
    full_sharded: "full-sharded",
    full_refs_conflicts: "full-refs-conflicts",
    stracciatella: "stracciatella",
    linear_late_attack: "linear-late-attack",
    linear_late_tx: "linear-late-tx",
    linear_bounded_mempool: "linear-bounded-mempool",
    linear_refs_request_all: "linear-refs-request-all",
    linear_starved: "linear-starved",
}

#[test]
#[ignore = "needs ../shared"]
fn every_topology_of_sim_rs_loads_and_runs() {
    let data = outside_data();
    for (name, nodes) in [
        ("simple", 13),
        ("small", 50),
        ("thousand", 200),
        ("topo-default-100", 100),
        ("topology-v2", 750),
        ("topology-v2-cip", 750),
        ("topology-v2-1500", 1500),
        ("topology-v3", 100),
    ] {
        let path = data.join(format!("leios/{name}.yaml"));
        let overrides = [("nodes", path.to_str().unwrap()), ("stop.time", "1"), ("runs", "1")];
        assert_eq!(run(&with(Scenario::load("leios").unwrap(), &overrides)).nodes.len(), nodes);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_cip_scenario_runs_as_written() {
    let cip = example_with_data("cip");
    let summary = run(&with(cip, &[("stop.time", "61s")]));
    // One transaction at 60 s, then one every 7.5 ms.
    assert_eq!(summary.windows["loaded"]["tx_generated"].mean, Some(134.0));
}
