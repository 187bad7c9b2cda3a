//! Every parameter either changes a result, or is listed in the docs as having no effect.

use chainsim_settings::{Place, Value};
use serde_json::{Value as Json, json};

use crate::*;

/// Busy enough for every cap and queue to matter: ten nodes with thin links and one core.
const BASE: &str = "{stop: {time: 100s}, nodes: 10, network: {bandwidth: 200 kB/s, cores: 1},
  protocol: {leios: {
    leios-stage-length-slots: 5, praos-chain-quality: 10, eb-max-age-slots: 40,
    linear-vote-stage-length-slots: 1, linear-diffuse-stage-length-slots: 1,
    rb-generation-probability: 0.2, rb-body-max-size-bytes: 5000, ib-generation-probability: 2,
    ib-shards: 4, ib-shard-group-count: 2, tx-conflict-fraction: 0.3,
    tx-generation-distribution: {lambda: 5}}}}";

const SHORT: &str = "leios-variant: short";
const LINEAR: &str = "leios-variant: linear";
const REFERENCES: &str = "leios-variant: linear-with-tx-references";
const STRACCIATELLA: &str = "leios-variant: full-without-ibs";
const FILLERS: &str = "simulate-transactions: false";
const CAPPED: &str = "leios-variant: linear, leios-mempool-size-bytes: 5000";

/// Other settings under which a key matters, and the keys with the values that change a result.
const CHANGES: &[(&str, &str)] = &[
    (SHORT, "seed: 1, confirmations: 1, sim-rs-quirks: true, leios-variant: full, relay-strategy: request-from-all, simulate-transactions: false,
      timestamp-resolution-ms: 1, tcp-congestion-control: true, tcp-envelope: {loss-prob-per-segment: 0.01},
      leios-stage-length-slots: 6, leios-stage-active-voting-slots: 3, leios-late-ib-inclusion: false,
      leios-header-diffusion-time-ms: 1, leios-mempool-aggressive-pruning: true, praos-fallback-enabled: false,
      tx-load: 1 kB/s, tx-generation-distribution: {lambda: 4}, tx-size-bytes-distribution: {mu: 5, sigma: 1},
      tx-overcollateralization-factor-distribution: {value: 1}, tx-max-size-bytes: 900, tx-conflict-fraction: 0,
      tx-start-time: 5, tx-stop-time: 50, tx-validation-cpu-time-ms: 2, tx-validation-cpu-time-ms-per-byte: 0.001,
      rb-generation-probability: 0.3, rb-head-size-bytes: 9, rb-body-max-size-bytes: 9000,
      rb-generation-cpu-time-ms: 2, rb-head-validation-cpu-time-ms: 2,
      rb-body-legacy-praos-payload-validation-cpu-time-ms-constant: 2,
      rb-body-legacy-praos-payload-validation-cpu-time-ms-per-byte: 0.002,
      ib-generation-probability: 1, ib-shards: 8, ib-shard-group-count: 1, ib-shard-period-length-slots: 2,
      ib-head-size-bytes: 9, ib-body-max-size-bytes: 2000, ib-generation-cpu-time-ms: 2,
      ib-head-validation-cpu-time-ms: 2, ib-body-validation-cpu-time-ms-constant: 2,
      ib-body-validation-cpu-time-ms-per-byte: 0.002, eb-generation-probability: 3, eb-size-bytes-constant: 9,
      eb-size-bytes-per-ib: 9, eb-generation-cpu-time-ms: 2, eb-validation-cpu-time-ms: 2, eb-max-age-slots: 10,
      persistent-vote-generation-probability: 9, non-persistent-vote-generation-probability: 9,
      committee-selection-algorithm: everyone, persistent-vote-generation-cpu-time-ms: 2,
      non-persistent-vote-generation-cpu-time-ms: 2, vote-generation-cpu-time-ms-per-ib: 2,
      persistent-vote-validation-cpu-time-ms: 2, non-persistent-vote-validation-cpu-time-ms: 2,
      vote-bundle-size-bytes-constant: 9, persistent-vote-bundle-size-bytes-per-eb: 9,
      non-persistent-vote-bundle-size-bytes-per-eb: 9, cert-size-bytes-constant: 9, cert-size-bytes-per-node: 9,
      cert-generation-cpu-time-ms-constant: 2, cert-generation-cpu-time-ms-per-node: 2,
      cert-validation-cpu-time-ms-constant: 2, cert-validation-cpu-time-ms-per-node: 2"),
    ("leios-header-diffusion-time-ms: 1", "leios-ib-generation-time-ms: 5000"),
    (FILLERS, "rb-body-legacy-praos-payload-avg-size-bytes: 9, ib-body-avg-size-bytes: 9,
      ib-diffusion-strategy: oldest-first, ib-diffusion-max-bodies-to-request: 3"),
    (STRACCIATELLA, "praos-chain-quality: 30, eb-include-txs-from-previous-stage: true"),
    (LINEAR, "leios-mempool-sampling-strategy: random, leios-mempool-size-bytes: 5000,
      linear-vote-stage-length-slots: 9, linear-diffuse-stage-length-slots: 9,
      linear-eb-propagation-criteria: fully-valid, eb-header-validation-cpu-time-ms: 2,
      eb-body-validation-cpu-time-ms-constant: 2, eb-body-validation-cpu-time-ms-per-byte: 0.002,
      eb-referenced-txs-max-size-bytes: 3000, vote-generation-cpu-time-ms-per-tx: 2, quorum-weight-fraction: 1,
      vote-generation-probability: 9, vote-threshold: 500, vote-generation-cpu-time-ms-constant: 2,
      vote-validation-cpu-time-ms: 2, vote-bundle-size-bytes-per-eb: 9,
      late-eb-attack: {attackers: {stake-fraction: 0.5}, propagation-delay-ms: 9},
      late-tx-attack: {attackers: {stake-fraction: 0.5}, attack-probability: 1, tx-generation-distribution: {value: 2}}"),
    (LINEAR, "vote-transport: push, vote-announcement-size-bytes: 9, vote-request-size-bytes: 9,
      partition-scenarios: [{name: p, selector: {kind: isolate, nodes: [node-1]}, start-time-s: 9}]"),
    ("leios-variant: linear, vote-transport: push", "vote-transport-echo-to-source: true, vote-push-fanout: 1"),
    ("committee-selection-algorithm: top-stake-seats", "committee-seat-count: 1"),
    (REFERENCES, "linear-tx-max-age-slots: 0"),
    (CAPPED, "leios-tx-generated-backlog-max-size: 1, leios-tx-peer-backlog-max-size: 1"),
    ("leios-variant: linear, simulate-transactions: false", "eb-body-avg-size-bytes: 9"),
    ("committee-selection-algorithm: top-stake-fraction", "committee-stake-fraction-threshold: 0.61"),
];

/// They change the trace alone or need a marked topology, and have tests of their own.
const TESTED_APART: [&str; 3] =
    ["conformance-events", "aggregate-events", "vote-push-fanout-protects-producers"];

fn entries(yaml: &str) -> serde_json::Map<String, Json> {
    let place = Place::text("test");
    let tree = Value::from_yaml(&format!("{{{yaml}}}"), &place).unwrap();
    tree.to_json().as_object().unwrap().clone()
}

/// The figures, and the notices.
fn figures<'a>(keys: impl IntoIterator<Item = (&'a String, &'a Json)>) -> (Json, String) {
    let mut scenario = scenario(BASE);
    for (key, value) in keys {
        scenario.set(&format!("protocol.leios.{key}"), &value.to_string()).unwrap();
    }
    (json!(run(&scenario).metrics), study(&scenario).notices().concat())
}

#[test]
fn each_key_changes_a_result_and_gets_no_notice() {
    let mut idle = Vec::new();
    for (context, changes) in CHANGES {
        let (context, changes) = (entries(context), entries(changes));
        let (before, _) = figures(&context);
        let is_idle = |change: &(&String, &Json)| {
            let (after, notices) = figures(context.iter().chain([*change]));
            let idle_keys =
                notices.split("note: ").filter_map(|note| note.split_once(" no effect"));
            after == before
                || idle_keys.into_iter().any(|(keys, _)| keys.contains(&format!("`{}`", change.0)))
        };
        idle.extend(changes.iter().filter(is_idle).map(|(key, _)| key.clone()));
    }
    assert_eq!(idle, [""; 0]);
}

#[test]
fn the_keys_that_get_a_notice_change_no_result() {
    let mut changes: serde_json::Map<_, _> =
        CHANGES.iter().flat_map(|(_, keys)| entries(keys)).collect();
    // Old keys clash with new ones, as do the models of TCP, and only the linear variants take attacks.
    changes.retain(|key, _| {
        !key.starts_with("late-")
            && key != "tcp-envelope"
            && (!key.starts_with("vote-") || key.contains("-ms-per-"))
    });
    changes.extend(entries(
        "sim-rs-quirks: false, ib-shard-period-length-slots: 6, quorum-weight-fraction: 0.5",
    ));
    for variant in
        [SHORT, LINEAR, REFERENCES, STRACCIATELLA, "leios-variant: full-with-tx-references"]
    {
        for others in [FILLERS, "simulate-transactions: true, praos-fallback-enabled: true"] {
            changes.extend(entries(&format!("{variant}, {others}")));
            let (with_all, notices) = figures(&changes);
            let lists = notices.split("note: ").filter_map(|note| note.split_once(" no effect"));
            let idle: String = lists.map(|(keys, _)| keys).collect();
            let read = changes.iter().filter(|(key, _)| !idle.contains(&format!("`{key}`")));
            assert!(read.clone().count() + 10 < changes.len());
            assert!(figures(read).0 == with_all, "{variant}, {others}");
        }
    }
}

/// Asserts that each key is tested above, or listed in the manual as having no effect.
fn assert_tested_or_listed(parameters: &serde_json::Value) {
    let manual = std::fs::read_to_string(project().join("docs/sim-rs.md")).unwrap();
    let listed =
        manual.split("## Keys with no effect").nth(1).unwrap().split("\n## ").next().unwrap();
    let tested: Vec<String> =
        CHANGES.iter().flat_map(|(_, changes)| entries(changes)).map(|(key, _)| key).collect();
    for key in parameters.as_object().unwrap().keys() {
        let is_tested = tested.contains(key) || TESTED_APART.contains(&key.as_str());
        assert!(is_tested || listed.contains(&format!("`{key}`")), "{key}");
    }
}

#[test]
fn every_other_key_is_listed_as_having_no_effect() {
    let resolved =
        Value::from_yaml(&study(&scenario(BASE)).resolved(), &Place::text("test")).unwrap();
    assert_tested_or_listed(&resolved.to_json()["protocol"]["leios"]);
}

#[test]
#[ignore = "needs ../shared"]
fn so_is_every_key_of_the_defaults_of_sim_rs() {
    for name in ["config.default", "today/config.default", "today/config.default.0769c073"] {
        let path = outside_data().join(format!("leios/{name}.yaml"));
        assert_tested_or_listed(&Value::read(&path).unwrap().to_json());
        let layered = format!(
            "{{stop: {{time: 1s}}, nodes: 10, protocol: {{leios: {{parameter-files: {}}}}}}}",
            json!(path)
        );
        assert_eq!(study(&scenario(&layered)).notices(), [""; 0]);
    }
}
