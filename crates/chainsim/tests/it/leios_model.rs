//! Leios on tiny topologies, against hand-worked times.

use chainsim::leios::Event;
use serde_json::{Value as Json, json};

use crate::*;

pub(crate) const QUIRKS: (&str, &str) = ("sim-rs-quirks", "true");

/// A run's events as JSON, each with its time in whole microseconds as `at`.
pub(crate) struct Log(pub(crate) Vec<Json>);

impl Log {
    pub(crate) fn of(scenario: &Scenario) -> Self {
        let stamped = |(time, event): (chainsim::engine::Time, Event)| {
            let mut event = json!(event);
            event["at"] = json!((time.nanos() + 500) / 1000);
            event
        };
        Self(study(scenario).events(0, &[]).unwrap().into_iter().map(stamped).collect())
    }

    /// The events of a kind that have all the given fields.
    pub(crate) fn all(&self, kind: &str, fields: Json) -> Vec<&Json> {
        let fields = fields.as_object().unwrap();
        let fits = |event: &&Json| {
            event["type"] == kind && fields.iter().all(|(key, value)| event[key] == *value)
        };
        self.0.iter().filter(fits).collect()
    }

    /// One field of each of those events.
    pub(crate) fn pick(&self, kind: &str, fields: Json, field: &str) -> Vec<Json> {
        self.all(kind, fields).iter().map(|event| event[field].clone()).collect()
    }

    pub(crate) fn times(&self, kind: &str, fields: Json) -> Vec<u64> {
        self.all(kind, fields).iter().map(|event| event["at"].as_u64().unwrap()).collect()
    }
}

/// Nodes `a`, `b`, … in a line, 10 ms and 1 MB/s apart. `a` has the stake and the transactions.
pub(crate) struct Line(tempfile::TempDir, pub(crate) Json);

impl Line {
    pub(crate) fn new(count: usize) -> Self {
        let names = &["a", "b", "c", "d"][..count];
        let mut nodes = json!({});
        for (index, name) in names.iter().enumerate() {
            let own = u8::from(index == 0);
            nodes[name] = json!({"stake": 1000 * u32::from(own), "tx-generation-weight": own,
                                 "location": [0, 0], "producers": {}});
        }
        let mut line = Self(tempfile::tempdir().unwrap(), nodes);
        names.windows(2).for_each(|pair| line.link(pair[0], pair[1], 10.0));
        line
    }

    pub(crate) fn link(&mut self, one: &str, other: &str, latency_ms: f64) {
        let link = json!({"latency-ms": latency_ms, "bandwidth-bytes-per-second": 1_000_000});
        self.1[one]["producers"][other] = link.clone();
        self.1[other]["producers"][one] = link;
    }

    pub(crate) fn set(mut self, node: &str, key: &str, value: Json) -> Self {
        self.1[node][key] = value;
        self
    }

    /// Linear Leios with a transaction of 1000 bytes a second and no RB, unless `keys` differ.
    pub(crate) fn scenario(&self, secs: u32, keys: &[(&str, &str)]) -> Scenario {
        let nodes = self.0.path().join("net.json");
        std::fs::write(&nodes, json!({"nodes": self.1}).to_string()).unwrap();
        let mut scenario = scenario(&format!(
            "{{stop: {{time: {secs}}}, nodes: {}, protocol: {{leios: {{
                leios-variant: linear, rb-generation-probability: 0,
                tx-generation-distribution: {{distribution: constant, value: 1000}},
                tx-size-bytes-distribution: {{distribution: constant, value: 1000}}}}}}}}",
            json!(nodes)
        ));
        for (key, value) in keys {
            scenario.set(&format!("protocol.leios.{key}"), value).unwrap();
        }
        scenario
    }

    pub(crate) fn log(&self, secs: u32, keys: &[(&str, &str)]) -> Log {
        Log::of(&self.scenario(secs, keys))
    }
}

#[test]
fn a_hop_is_an_announcement_a_request_and_the_item() {
    let log = Line::new(3).log(1, &[]);
    // 3 × 10 ms, and 8 + 8 + 1000 bytes at a microsecond each. `b` then validates for 1.5 ms.
    assert_eq!(log.times("TXSent", json!({})), [20_016, 31_016 + 1_500 + 20_016]);
    assert_eq!(log.times("TXReceived", json!({})), [31_016, 2 * 31_016 + 1_500]);
}

#[test]
fn times_are_rounded_up_to_the_grain() {
    let log = Line::new(3).log(1, &[("timestamp-resolution-ms", "1")]);
    assert_eq!(log.times("TXReceived", json!({})), [33_000, 33_000 + 2_000 + 33_000]);
}

#[test]
fn a_node_asks_the_first_announcer_or_all() {
    let mut triangle = Line::new(3);
    triangle.link("a", "c", 40.0);
    let at_c = |strategy| {
        triangle
            .log(1, &[("relay-strategy", strategy)])
            .times("TXReceived", json!({"recipient": "c"}))
    };
    // `a` announces by 40.008 ms and `b` by 42.524 ms, though the way through `b` is the faster.
    assert_eq!(at_c("request-from-first"), [121_016]);
    assert_eq!(at_c("request-from-all"), [63_532, 121_016]);
}

#[test]
fn work_waits_for_a_core() {
    let keys = [
        ("tx-generation-distribution.value", "2"),
        ("tx-stop-time", "0.004"),
        ("tx-validation-cpu-time-ms", "50"),
    ];
    let ends = |cores: u32| {
        let line = Line::new(2).set("b", "cpu-core-count", json!(cores));
        line.log(1, &keys).times("CpuTaskFinished", json!({}))
    };
    assert_eq!(ends(1), [81_016, 131_016, 181_016]);
    assert_eq!(ends(2), [81_016, 83_016, 131_016]);
}

/// Every slot has an RB of 1000 + 99,000 bytes and an EB of 300,000, and no CPU time is spent.
const FREE_BLOCKS: [(&str, &str); 14] = [
    ("simulate-transactions", "false"),
    ("rb-generation-probability", "1"),
    ("rb-head-size-bytes", "1000"),
    ("rb-body-legacy-praos-payload-avg-size-bytes", "99000"),
    ("eb-body-avg-size-bytes", "299760"),
    ("persistent-voters", "0"),
    ("non-persistent-voters", "0"),
    ("rb-generation-cpu-time-ms", "0"),
    ("rb-head-validation-cpu-time-ms", "0"),
    ("rb-body-legacy-praos-payload-validation-cpu-time-ms-constant", "0"),
    ("rb-body-legacy-praos-payload-validation-cpu-time-ms-per-byte", "0"),
    ("eb-generation-cpu-time-ms", "0"),
    ("eb-body-validation-cpu-time-ms-constant", "0"),
    ("eb-body-validation-cpu-time-ms-per-byte", "0"),
];

#[test]
fn two_mini_protocols_share_a_link_equally() {
    let log = Line::new(2).log(1, &FREE_BLOCKS);
    // The two announcements share the link, and arrive after 10.016 ms. The header is there at
    // 31.024 ms, and the two requests, sharing again, at 41.040 ms. The RB leaves at half speed,
    // in 200 ms. The EB then has 200,000 bytes left, and the link to itself.
    assert_eq!(log.times("RBSent", json!({})), [41_040]);
    assert_eq!(log.times("RBReceived", json!({})), [41_040 + 200_000 + 10_000]);
    assert_eq!(log.times("EBReceived", json!({})), [41_040 + 400_000 + 10_000]);
}

#[test]
fn an_eb_is_endorsed_once_its_stages_have_passed() {
    let keys = [
        ("rb-generation-probability", "0.2"),
        ("rb-body-max-size-bytes", "0"),
        ("linear-vote-stage-length-slots", "2"),
        ("linear-diffuse-stage-length-slots", "1"),
    ];
    let log = Line::new(2).log(400, &keys);
    let (rbs, ebs) = (log.all("RBGenerated", json!({})), log.all("EBGenerated", json!({})));
    let mut seen = [0; 2];
    for pair in rbs.windows(2) {
        let gap = pair[1]["slot"].as_u64().unwrap() - pair[0]["slot"].as_u64().unwrap();
        let least_gap = 3 + 2 + 1;
        let is_due = gap >= least_gap && ebs.iter().any(|eb| eb["id"] == pair[0]["id"]);
        let expected = if is_due { &pair[0]["id"] } else { &Json::Null };
        assert_eq!(&pair[1]["endorsement"]["eb"]["id"], expected);
        seen[usize::from(is_due)] += 1;
    }
    assert!(seen.iter().all(|&count| count > 10), "{seen:?}");
}

/// One figure or list from a run without `sim-rs-quirks`, and one from a run with it.
pub(crate) fn both_ways<T>(
    line: &Line,
    secs: u32,
    keys: &[(&str, &str)],
    read: impl Fn(&Log) -> T,
) -> [T; 2] {
    [&[][..], &[QUIRKS]].map(|quirks| read(&line.log(secs, &[keys, quirks].concat())))
}

#[test]
fn an_rbs_size_includes_its_certificate() {
    let keys = [("rb-generation-probability", "0.1"), ("praos-fallback-enabled", "false")];
    let sizes = both_ways(&Line::new(2), 200, &keys, |log| {
        let rbs = log.all("RBGenerated", json!({}));
        rbs.iter().find(|rb| !rb["endorsement"].is_null()).unwrap()["size_bytes"].clone()
    });
    assert_eq!(sizes, [1024 + 7168, 1024]);
}

#[test]
fn an_rbs_body_is_downloaded_once() {
    // `c` has asked `a` for the body, over a slow link, when `b` announces it.
    let mut triangle = Line::new(3);
    triangle.link("a", "b", 60.0);
    triangle.link("a", "c", 100.0);
    triangle.link("b", "c", 70.0);
    let keys = [("rb-generation-probability", "1"), ("tx-load", "0")];
    let senders = both_ways(&triangle, 1, &keys, |log| {
        log.pick("RBReceived", json!({"recipient": "c"}), "sender")
    });
    assert_eq!(senders, [vec!["a"], vec!["a", "b"]]);
}

#[test]
fn a_body_that_is_offered_while_its_header_is_validated_is_fetched() {
    // `b` passes the header on without the body, and has that before `c` is done with the header.
    let keys = [
        ("rb-generation-probability", "1"),
        ("rb-head-validation-cpu-time-ms", "200"),
        ("tx-load", "0"),
    ];
    let copies = both_ways(&Line::new(3), 1, &keys, |log| {
        log.all("RBReceived", json!({"recipient": "c"})).len()
    });
    assert_eq!(copies, [1, 0]);
}

/// All vote on the EB of slot 0 alone, from 0.6 s on. `b` has its header after about 0.16 s.
const ONE_EB: [(&str, &str); 9] = [
    ("rb-generation-probability", "1"),
    ("praos-fallback-enabled", "false"),
    ("committee-selection-algorithm", "everyone"),
    ("leios-header-diffusion-time-ms", "200"),
    ("linear-vote-stage-length-slots", "0"),
    ("persistent-vote-generation-cpu-time-ms", "0"),
    ("eb-generation-cpu-time-ms", "0"),
    ("eb-body-validation-cpu-time-ms-constant", "100"),
    ("eb-body-validation-cpu-time-ms-per-byte", "0"),
];

#[test]
fn the_producer_waits_for_the_gate_and_the_deadlines_instant_is_in_time() {
    let times =
        both_ways(&Line::new(2), 1, &ONE_EB, |log| log.times("VTBundleGenerated", json!({})));
    assert_eq!(times, [[600_000, 600_000], [100_000, 600_000]]);
}

#[test]
fn the_deadline_holds_for_the_end_of_validation_and_of_the_vote() {
    let late = |more: &[_]| {
        both_ways(
            &Line::new(2).set("b", "cpu-core-count", json!(1)),
            1,
            &[&ONE_EB, more].concat(),
            |log| {
                let late =
                    log.pick("VTBundleNotGenerated", json!({"reason": "LateEB"}), "producer");
                (late.len(), log.all("VTBundleGenerated", json!({})).len())
            },
        )
    };
    // `b` is done with the EB's header just before 0.6 s, and needs another 0.1 s for its body.
    assert_eq!(late(&[("eb-header-validation-cpu-time-ms", "350")]), [(1, 1), (0, 2)]);
    assert_eq!(late(&[("persistent-vote-generation-cpu-time-ms", "0.001")]), [(2, 0), (0, 2)]);
}

#[test]
fn a_node_casts_one_vote_in_a_slot() {
    // Each of two pools gets the other's block only after it has voted for its own EB.
    let line = Line::new(2).set("b", "stake", json!(1000));
    let keys = [
        ("simulate-transactions", "false"),
        ("eb-body-avg-size-bytes", "1000"),
        ("rb-body-legacy-praos-payload-avg-size-bytes", "600000"),
        ("eb-header-validation-cpu-time-ms", "700"),
        ("praos-fallback-enabled", "true"),
        ("linear-vote-stage-length-slots", "1"),
        ("rb-body-legacy-praos-payload-validation-cpu-time-ms-per-byte", "0"),
    ];
    let most = both_ways(&line, 60, &[&ONE_EB[..], &keys].concat(), |log| {
        let ids = log.pick("VTBundleGenerated", json!({}), "id");
        ids.iter().map(|id| ids.iter().filter(|&other| other == id).count()).max().unwrap()
    });
    assert_eq!(most, [1, 2]);
}

/// `a` plants 65 transactions of 1000 bytes in its one EB, and the gossip of transactions is lost.
fn without_gossip(line: &Line, secs: u32, keys: &[(&str, &str)], faults: &str) -> Log {
    let planting = [
        ("leios-variant", "linear-with-tx-references"),
        ("rb-generation-probability", "1"),
        ("tx-load", "0"),
        (
            "late-tx-attack",
            "{attackers: {nodes: [a]}, attack-probability: 1, tx-stop-time: 0,
                             tx-generation-distribution: {distribution: constant, value: 65}}",
        ),
    ];
    let timeline = format!("[{{at: 0s, drop: {{kind: tx, share: 100%}}}}, {faults}]");
    Log::of(&with(line.scenario(secs, &[&planting, keys].concat()), &[("timeline", &timeline)]))
}

#[test]
fn missing_transactions_come_from_the_ebs_sender() {
    let log = without_gossip(&Line::new(2), 1, &[("rb-head-size-bytes", "0")], "");
    // After 50 ms for the EB's header: a request for two groups, and a reply with 65 transactions.
    let arrival = log.times("EBReceived", json!({}))[0] + 50_000 + 10_060 + 10_000 + 65_040;
    assert_eq!(log.times("TXReceived", json!({})), [arrival; 65]);
    assert_eq!(log.all("CpuTaskFinished", json!({"task_type": "ValTX"})).len(), 65);
    assert_eq!(log.all("CpuTaskFinished", json!({"task_type": "ValEB"})).len(), 1);
    assert!(
        without_gossip(&Line::new(2), 1, &[QUIRKS], "").all("TXReceived", json!({})).is_empty()
    );
}

#[test]
fn missing_transactions_come_from_another_peer_if_the_sender_crashes() {
    let mut triangle = Line::new(3);
    triangle.link("a", "c", 250.0);
    let whole = without_gossip(&triangle, 1, &[], "");
    let eb = whole.all("EBReceived", json!({"recipient": "c"}))[0];
    assert_eq!(eb["sender"], "b");
    let crash = format!("{{at: {}us, crash: b}}", eb["at"].as_u64().unwrap() + 1000);
    let log = without_gossip(&triangle, 2, &[], &crash);
    assert_eq!(log.pick("TXReceived", json!({"recipient": "c"}), "sender"), ["a"; 65]);
}

#[test]
fn the_timeline_changes_the_load() {
    let line = Line::new(2);
    let timeline = "[{at: 10s, set: {protocol.leios.tx-load: 10 kB/s}},
                     {at: 15s, set: {protocol.leios.tx-load: 0}}]";
    let summary = run(&with(line.scenario(30, &[]), &[("timeline", timeline)]));
    // At 0 to 9 s, then at 10 to 14.9 s.
    assert_eq!(mean(&summary, "tx_generated"), 10.0 + 50.0);
}

#[test]
fn a_starved_link_is_named() {
    let line = Line::new(2);
    let summary = run(&line.scenario(10, &[("tx-load", "2 MB/s")]));
    let finding = &summary.findings[0].finding;
    assert_eq!(finding.kind, "saturated");
    assert!(finding.text.contains("the link from a to b"), "{}", finding.text);
}

#[test]
fn the_digest_names_only_real_figures() {
    let registry = chainsim::Registry::default();
    let leios = registry.families().find(|family| family.outline().name == "leios").unwrap();
    let digest = leios.outline().digest.unwrap();
    for piece in digest.split(['{', '?']).skip(1) {
        let name = piece.split(['}', '%', ' ']).next().unwrap();
        assert!(leios.outline().figures.iter().any(|figure| figure.name == name), "{name}");
    }
}
