//! What sim-rs gained after 2.0.1: vote transports, seats, partitions and the time to a quorum.

use chainsim_settings::{Place, Value};
use serde_json::{Value as Json, json};

use crate::leios_model::{Line, Log};
use crate::*;

/// Each slot has an EB, and its votes have 100 bytes.
const VOTING: [(&str, &str); 6] = [
    ("rb-generation-probability", "1"),
    ("praos-fallback-enabled", "false"),
    ("leios-header-diffusion-time-ms", "200"),
    ("committee-selection-algorithm", "top-stake-seats"),
    ("persistent-vote-bundle-size-bytes-per-eb", "100"),
    ("persistent-vote-validation-cpu-time-ms", "5"),
];

fn voting(line: &Line, keys: &[(&str, &str)]) -> Scenario {
    line.scenario(20, &[&VOTING, keys].concat())
}

/// Four nodes that are all linked, so there are 12 directions. `a` alone votes. Its bundle
/// reaches `d` through `b` and `c` a millisecond apart, and both come before the one from `a`.
fn clique() -> Line {
    let mut line = Line::new(4);
    line.link("a", "c", 10.0);
    line.link("b", "d", 11.0);
    line.link("a", "d", 40.0);
    line
}

#[test]
fn each_transport_sends_and_validates_what_it_should() {
    let push = ("vote-transport", "push");
    let sizes = [("vote-announcement-size-bytes", "30"), ("vote-request-size-bytes", "20")];
    // Each of three nodes leaves out its sender, so 9 directions carry an announcement or a push.
    let cases: [(&[_], _); 5] = [
        (&[], [3.0, 3.0 * 108.0 + 9.0 * 8.0, 1.0]),
        (&sizes, [3.0, 3.0 * 120.0 + 9.0 * 30.0, 1.0]),
        (&[push], [9.0, 900.0, 1.0]),
        (&[push, ("vote-transport-echo-to-source", "true")], [12.0, 1200.0, 1.0]),
        (&[("vote-transport", "push-late-dedupe")], [9.0, 900.0, 4.0 / 3.0]),
    ];
    for (keys, expected) in cases {
        let summary = run(&voting(&clique(), keys));
        let names =
            ["vote_sends_per_item", "vote_wire_bytes_per_item", "vote_validations_per_accepted"];
        assert_eq!(names.map(|name| mean(&summary, name)), expected, "{keys:?}");
    }
}

#[test]
fn the_time_to_a_quorum_goes_by_stake() {
    // `a` has 60 % of the stake, which is a quorum, and the only seat. `c` is two hops away.
    let line = Line::new(3).set("a", "stake", json!(600)).set("c", "stake", json!(400));
    let keys = [
        ("committee-seat-count", "1"),
        ("vote-transport", "push"),
        ("rb-generation-probability", "0.3"),
    ];
    let summary = run(&with(voting(&line, &keys), &[("stop.time", "100s")]));
    // The gate is at 3 × 200 ms, a vote takes 0.135 ms to make, and a hop 10 + 0.1 + 5 ms.
    assert_within(mean(&summary, "quorum_p50_s"), 0.600_135, 1e-9);
    assert_within(mean(&summary, "quorum_p95_s"), 0.600_135 + 2.0 * 0.015_1, 1e-9);
    for figure in ["eb_quorum_p50", "eb_quorum_p95", "vote_generated"] {
        assert_eq!(mean(&summary, figure), mean(&summary, "eb_certified"));
    }
    assert_eq!(
        [mean(&summary, "quorum_weight"), mean(&summary, "vote_weight_per_bundle")],
        [600.0; 2]
    );
    let short = voting(&line, &[("committee-seat-count", "1"), ("quorum-weight-fraction", "0.61")]);
    assert!(study(&short).notices().concat().contains("no EB can be certified"));
    assert_eq!(mean(&run(&short), "eb_certified"), 0.0);
}

fn protect(line: &mut Line, producer: &str, consumer: &str) {
    line.1[consumer]["producers"][producer]["always-forward-votes"] = json!(true);
}

const FANOUT: [(&str, &str); 3] = [
    ("vote-transport", "push"),
    ("vote-push-fanout", "1"),
    ("vote-push-fanout-protects-producers", "true"),
];

#[test]
fn a_fanout_is_drawn_afresh_and_takes_protected_consumers_first() {
    let mut line = clique();
    protect(&mut line, "a", "d");
    let first_hops = |keys| {
        let log = Log::of(&voting(&line, keys));
        let mut to = log.pick("VTBundleSent", json!({"sender": "a"}), "recipient");
        assert_eq!(to.len(), log.all("VTBundleGenerated", json!({})).len());
        to.sort_by_key(Json::to_string);
        to.dedup();
        to
    };
    assert_eq!(first_hops(&FANOUT[..2]), ["b", "c", "d"]);
    assert_eq!(first_hops(&FANOUT), ["d"]);
}

#[test]
fn what_cannot_be_is_refused_with_its_cause() {
    let refusal =
        |line: &Line, keys: &[_]| Study::new(&voting(line, keys)).err().unwrap().to_string();
    let cut = |rest| format!("[{{name: p, {rest}}}]");
    let partitions = [
        cut("selector: {kind: isolate, nodes: [x]}, start-time-s: 1"),
        cut("selector: {kind: isolate, from: [a]}, start-time-s: 1"),
        cut("selector: {kind: isolate, nodes: [a]}, start-time-s: 2, stop-time-s: 2"),
        cut("selector: {kind: isolate, nodes: [a]}, start-time-s: -1"),
    ];
    let cases: [(&[_], _); 11] = [
        (&[("vote-transport", "push-no-dedupe")], "never ends on a cycle"),
        (&[FANOUT[0], ("leios-variant", "short")], "only the linear variants"),
        (&[FANOUT[1]], "needs `vote-transport: push`"),
        (&[FANOUT[0], ("vote-push-fanout", "0")], "at least 1"),
        (&[("committee-seat-count", "0")], "at least 1"),
        (&[("vote-request-size-bytes", "0")], "at least 1"),
        (&FANOUT, "no link of the topology"),
        (&[("partition-scenarios", &partitions[0])], "`x`"),
        (&[("partition-scenarios", &partitions[1])], "`isolate` takes `nodes`"),
        (&[("partition-scenarios", &partitions[2])], "must come after"),
        (&[("partition-scenarios", &partitions[3])], "start-time-s"),
    ];
    for (keys, cause) in cases {
        assert!(refusal(&clique(), keys).contains(cause), "{}", refusal(&clique(), keys));
    }
    let (mut crowded, mut pair) = (clique(), Line::new(2));
    ["b", "c"].into_iter().for_each(|consumer| protect(&mut crowded, "a", consumer));
    assert!(refusal(&crowded, &FANOUT).contains("`a` has 2 protected consumers"));
    protect(&mut pair, "a", "b");
    protect(&mut pair, "b", "a");
    assert!(refusal(&pair, &FANOUT).contains("every link"));
}

#[test]
fn a_link_is_open_only_when_no_partition_cuts_it() {
    let partitions = "[
        {name: one, selector: {kind: isolate, nodes: [b]}, start-time-s: 1, stop-time-s: 3.5},
        {name: two, selector: {kind: set-to-set, from: [b], to: [a], direction: to-from}, start-time-s: 2, stop-time-s: 4.5}]";
    let line = Line::new(3);
    let cut = line.scenario(6, &[("partition-scenarios", partitions)]);
    let log = Log::of(&with(cut, &[("timeline", "{at: 2.5s, heal: all}")]));
    assert_eq!(log.pick("PartitionStarted", json!({}), "link_count"), [4, 1]);
    assert_eq!(log.times("PartitionStarted", json!({})), [1_000_000, 2_000_000]);
    assert_eq!(log.times("PartitionHealed", json!({"name": "two"})), [4_500_000]);
    // The transactions of seconds 1 to 4 follow each other once the last cut has ended.
    let late = [4_531_016, 4_532_016, 4_533_016, 4_534_016];
    assert_eq!(
        log.times("TXReceived", json!({"recipient": "b"})),
        [&[31_016], &late[..], &[5_031_016]].concat()
    );
}

#[test]
#[ignore = "needs ../shared"]
fn the_sweep_of_2026w18_has_the_settings_of_its_66_files() {
    let leios = |scenario: &Scenario| {
        let resolved = Value::from_yaml(&study(scenario).resolved(), &Place::text("test")).unwrap();
        resolved.to_json()["protocol"]["leios"].to_string()
    };
    let base = example_with_data("leios-2026w18");
    let axes =
        Value::read(&project().join("scenarios/leios-2026w18.yaml")).unwrap().to_json()["sweep"]
            .clone();
    let cases = |axis: &str| axes[axis].as_array().unwrap().iter();
    let mut compared = 0;
    for (setup, load) in
        cases("setup").flat_map(|setup| cases("load").map(move |load| (setup, load)))
    {
        let name = [setup, load]
            .map(|case| case["label"].as_str().unwrap().replace(" MB/s", "").replace(", ", "-"));
        let file = json!(outside_data().join(format!("leios/2026w18/{}.yaml", name.join("-"))));
        let mut ours = base.clone();
        for (path, value) in
            [setup, load].into_iter().flat_map(|case| case["set"].as_object().unwrap())
        {
            ours.set(path, &value.to_string().replace("../data", outside_data().to_str().unwrap()))
                .unwrap();
        }
        // Any topology will do that has members enough for the threshold, and this one is quick.
        let ours =
            with(ours, &[("nodes", "{pool: {count: 1125, stake: 1}}"), ("network.peers", "2")]);
        let theirs = format!("{{parameter-files: {file}, sim-rs-quirks: true}}");
        assert_eq!(leios(&ours), leios(&with(ours.clone(), &[("protocol.leios", &theirs)])));
        compared += 1;
    }
    assert_eq!(compared, 66);
}
