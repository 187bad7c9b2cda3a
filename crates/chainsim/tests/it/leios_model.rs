//! Leios on tiny topologies, against hand-worked times.

use chainsim::leios::Event;
use serde_json::{Value as Json, json};

use crate::*;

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
pub(crate) struct Line(tempfile::TempDir, Json);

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
    let leios = registry.families().find(|family| family.name() == "leios").unwrap();
    let digest = leios.digest().unwrap();
    for piece in digest.split(['{', '?']).skip(1) {
        let name = piece.split(['}', '%', ' ']).next().unwrap();
        assert!(leios.figures().iter().any(|figure| figure.name == name), "{name}");
    }
}
