//! The example's command: a hand-worked case, and faults.

use std::process::Command;

use serde_json::Value as Json;

const HERE: &str = env!("CARGO_MANIFEST_DIR");

fn summary(changes: &[&str]) -> Json {
    let mut command = Command::new(env!("CARGO_BIN_EXE_appendable-block"));
    command.current_dir(HERE).args(["run", "scenario.yaml", "--json"]);
    let output =
        command.args(changes.iter().flat_map(|change| ["--set", change])).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn mean(summary: &Json, figure: &str) -> f64 {
    summary["metrics"][figure]["mean"].as_f64().unwrap()
}

/// The token comes each millisecond, and to one of two gateways at random. So a transaction waits
/// half a millisecond for the next grant, and one more on average for its own gateway's.
#[test]
fn latency_is_the_sum_of_its_steps() {
    let found = summary(&[
        "nodes.devices.count=1",
        "runs=100",
        "network.latency=20ms",
        "network.nodes.devices.latency=3ms",
        "protocol.appendable-block={insertion: 2ms, hold: 0s, pause: 1ms}",
    ]);
    let error = found["metrics"]["latency_s"]["sd"].as_f64().unwrap() / 10.0;
    assert!((mean(&found, "latency_s") - (0.003 + 0.0015 + 0.020 + 0.002)).abs() < 4.0 * error);
    assert_eq!([mean(&found, "confirmed_txs"), mean(&found, "longest_list")], [10.0, 1.0]);
}

#[test]
fn faults_reach_an_outside_protocol() {
    assert_eq!(summary(&[])["stopped_by"]["transactions"], 20);
    let outage = summary(&["timeline=[{at: 2s, crash: arbiter}, {at: 6s, recover: arbiter}]"]);
    assert!(mean(&outage, "confirmed_txs") == 200.0 && mean(&outage, "longest_list") >= 40.0);
    let lossy = summary(&["timeline=[{at: 0s, drop: {kind: list}}]"]);
    assert_eq!([mean(&lossy, "appended_txs"), mean(&lossy, "confirmed_txs")], [200.0, 0.0]);
}

#[test]
fn a_loop_of_no_delay_ends_with_a_finding() {
    let found = summary(&["runs=1", "protocol.appendable-block.pause=0s"]);
    assert_eq!(found["findings"][0]["kind"], "overloaded");
}
