//! What a Leios node misses while it is away, and how it catches up.

use std::collections::{BTreeMap, BTreeSet};

use chainsim::Study;
use chainsim::leios::Event;
use serde_json::json;

use crate::leios_model::{Line, Log};
use crate::*;

fn log(line: &Line, secs: u32, keys: &[(&str, &str)], timeline: &str) -> Log {
    Log::of(&with(line.scenario(secs, keys), &[("timeline", timeline)]))
}

#[test]
fn a_node_gets_what_it_missed_once_it_is_back() {
    for timeline in [
        "[{at: 0.5s, crash: b}, {at: 2.5s, recover: b}]",
        "[{at: 0.5s, partition: [a]}, {at: 2.5s, heal: all}]",
    ] {
        let log = log(&Line::new(3), 3, &[], timeline);
        // Two announcements and two requests go one after the other, and then the transactions.
        assert_eq!(
            log.times("TXReceived", json!({"recipient": "b"})),
            [31_016, 2_531_016, 2_532_016]
        );
        assert_eq!(log.all("TXReceived", json!({"recipient": "c"})).len(), 3);
    }
}

#[test]
fn a_request_that_is_lost_goes_to_another_peer_in_the_next_slot() {
    let mut triangle = Line::new(3);
    triangle.link("a", "c", 50.0);
    // `b` announces at 32.5 ms, before `a`'s announcement arrives, and is gone when `c` asks.
    let log = log(&triangle, 2, &[("tx-stop-time", "0")], "[{at: 45ms, crash: b}]");
    assert_eq!(log.times("TXReceived", json!({"recipient": "c"})), [1_000_000 + 151_016]);
}

#[test]
fn a_validation_starts_again_after_a_crash() {
    let keys = [("tx-stop-time", "0"), ("tx-validation-cpu-time-ms", "100")];
    let log = log(&Line::new(3), 1, &keys, "[{at: 50ms, crash: b}, {at: 500ms, recover: b}]");
    assert_eq!(log.times("TXReceived", json!({})), [31_016, 600_000 + 31_016]);
}

#[test]
fn a_crash_costs_a_pool_only_the_slots_that_it_misses() {
    let slots = |timeline| {
        let log = log(&Line::new(2), 100, &[("rb-generation-probability", "0.3")], timeline);
        log.pick("RBGenerated", json!({}), "slot")
    };
    let mut expected = slots("[]");
    expected.retain(|slot| !(30..60).contains(&slot.as_u64().unwrap()));
    assert_eq!(slots("[{at: 30s, crash: a}, {at: 60s, recover: a}]"), expected);
}

#[test]
fn a_transaction_is_submitted_to_a_node_that_is_up() {
    let log = log(&Line::new(2), 3, &[], "[{at: 0.5s, crash: a}, {at: 1.5s, crash: b}]");
    assert_eq!(log.pick("TXGenerated", json!({}), "publisher"), ["a", "b"]);
}

fn world(variant: &str, timeline: &str) -> Scenario {
    scenario(&format!(
        "{{stop: {{time: 400s}}, nodes: 24, timeline: {timeline}, measure: {{after: {{from: 250s}}}},
          protocol: {{leios: {{leios-variant: {variant}, leios-stage-length-slots: 10,
            rb-generation-probability: 0.1, rb-body-max-size-bytes: 2000,
            ib-generation-probability: 1, ib-shards: 1, ib-shard-group-count: 1}}}}}}"
    ))
}

#[test]
fn every_variant_carries_on_after_its_faults_end() {
    let timeline = "[{at: 60s, crash: {stake: 50%}}, {at: 100s, recover: all},
                     {at: 120s, partition: [[node-0, node-2, node-7, node-9, node-12]]}, {at: 180s, heal: all}]";
    for variant in [
        "short",
        "full",
        "full-with-tx-references",
        "full-without-ibs",
        "linear",
        "linear-with-tx-references",
    ] {
        let scenario = world(variant, timeline);
        assert!(run(&scenario).windows["after"]["rb_endorsing"].mean > Some(0.0), "{variant}");
        // Every IB and vote made before the last fault ended reaches all other nodes.
        let mut receivers: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        let kinds = ["IBGenerated", "IBReceived", "VTBundleGenerated", "VTBundleReceived"];
        for (_, event) in study(&scenario).events::<Event>(0, &kinds).unwrap() {
            let event = json!(event);
            if event["slot"].as_u64() < Some(200) {
                let holder = event.get("recipient").unwrap_or(&event["producer"]);
                receivers.entry(event["id"].to_string()).or_default().insert(holder.to_string());
            }
        }
        assert!(receivers.len() > 10, "{variant}");
        receivers.iter().for_each(|(id, nodes)| assert_eq!(nodes.len(), 24, "{variant} {id}"));
    }
}

#[test]
fn nodes_are_chosen_by_role_region_or_share_of_stake() {
    let mut line = Line::new(4).set("b", "stake", json!(3000)).set("c", "stake", json!(1000));
    for (node, cluster) in [("a", "north"), ("b", "south"), ("c", "north"), ("d", "south")] {
        line = line.set(node, "location", json!({"cluster": cluster}));
    }
    let left = |choice: &str| {
        let keys = [("conformance-events", "true"), ("leios-variant", "short")];
        let log = log(&line, 1, &keys, &format!("[{{at: 0s, crash: {choice}}}]"));
        log.pick("NoEBGenerated", json!({}), "node")
            .iter()
            .map(|node| node.as_str().unwrap())
            .collect::<String>()
    };
    assert_eq!(["pools", "relays", "{region: North}"].map(left), ["d", "abc", "bd"]);
    assert_eq!(["{stake: 60%}", "{stake: 61%}", "[{stake: 1%}, d]"].map(left), ["acd", "cd", "ac"]);
    let unknown = with(line.scenario(1, &[]), &[("timeline", "[{at: 0s, crash: {region: nort}}]")]);
    assert!(Study::new(&unknown).err().unwrap().to_string().contains("did you mean `north`"));
}
