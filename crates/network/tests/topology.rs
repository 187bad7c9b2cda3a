//! Topologies, from files and generated.

use std::io::Write;
use std::path::Path;

use chainsim_engine::{NodeId, Span};
use chainsim_network::Topology;
use chainsim_settings::{Place, Value};
use serde_json::{Value as Json, json};

/// Reads the text as the file `net.yaml`.
fn read(text: &str) -> Result<Topology, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("net.yaml");
    std::fs::write(&path, text).unwrap();
    let short = |error: String| error.replace(path.to_str().unwrap(), "net.yaml");
    Topology::read(&path).map_err(|error| short(error.to_string()))
}

/// A comment is not JSON, so it forces the path through the tree.
fn read_as_yaml(text: &str) -> Result<Topology, String> {
    read(&format!("{text}\n# YAML\n"))
}

fn scenario(text: &str, source: &Place) -> Result<(Topology, Json), String> {
    let read = Topology::from_scenario(&Value::from_yaml(text, source).unwrap());
    read.map(|(topology, resolved)| (topology, resolved.into())).map_err(|error| error.to_string())
}

fn assert_same(left: &Topology, right: &Topology) {
    assert_eq!(left.roster.names(), right.roster.names());
    assert_eq!(left.sites, right.sites);
    assert_eq!(left.pairs, right.pairs);
}

const THREE: &str = r#"{"nodes": {
"n9": {"location": {"cluster": "eu"}, "behaviours": [], "tx-conflict-fraction": 0.25, "producers": {
  "n10": {"latency-ms": 7.25}}},
"n10": {"location": [1, -2.5], "stake": 18446744073709551615, "cpu-core-count": 4, "producers": {
  "n9": {"latency-ms": 99, "bandwidth-bytes-per-second": 10}}},
"z": {"location": {}, "tx-generation-weight": 5, "adversarial": {"behaviour": "ib-equivocation"},
  "producers": {"n9": {"latency-ms": 0, "bandwidth-bytes-per-second": 1000}}}}}"#;

#[test]
fn ids_follow_byte_order_and_the_later_name_sets_the_link() {
    let topology = read(THREE).unwrap();
    assert_same(&topology, &read_as_yaml(THREE).unwrap());
    assert_eq!(topology.roster.names(), ["n10".into(), "n9".into(), "z".into()]);
    let pairs = topology.pairs.iter().map(|p| (p.ends, p.feeds, p.latency, p.bandwidth));
    let expected = [
        ([NodeId(0), NodeId(1)], [true, true], Span::from_nanos(7_250_000), None),
        ([NodeId(1), NodeId(2)], [true, false], Span::ZERO, Some(1000.0)),
    ];
    assert_eq!(pairs.collect::<Vec<_>>(), expected);

    let [pool, relay, rogue] = &topology.sites[..] else { panic!() };
    assert_eq!((pool.stake, pool.cores, pool.location), (u64::MAX, Some(4), Some([1.0, -2.5])));
    assert_eq!((relay.region.as_deref(), relay.tx_conflict_fraction), (Some("eu"), Some(0.25)));
    assert_eq!([pool, relay, rogue].map(|site| site.tx_weight), [0, 1, 5]);
    assert_eq!([pool, relay, rogue].map(|site| site.equivocates), [false, false, true]);
}

#[test]
fn a_fault_names_its_line_and_key() {
    let link = r#""n10": {"latency-ms": 7.25}"#;
    let twice = format!("{link}, {link}");
    let unbounded = r#""ibs-per-slot": 2, "behaviour": "unbounded-ibs""#;
    let cases = [
        (link, r#""n9": {"latency-ms": 1}"#, 3, "n9.producers.n9: a node cannot be its own"),
        (link, r#""n100": {"latency-ms": 1}"#, 3, "unknown node `n100`; did you mean `n10`?"),
        (link, "", 2, "nodes.n9: this node is unreachable"),
        (link, &twice, 3, "`n10` is given twice"),
        (link, r#""n10": {}"#, 3, "n9.producers.n10: `latency-ms` is missing"),
        (r#""z":"#, r#""n9":"#, 6, "`n9` is given twice, first on line 2"),
        (r#""z":"#, r#""":"#, 6, "a node needs a name"),
        ("7.25", "-1", 3, "n10.latency-ms: a latency cannot be negative"),
        ("7.25", ".inf", 3, "n10.latency-ms: `.inf` is not a finite number"),
        ("7.25", "1e300", 3, "n10.latency-ms: this is beyond the clock's limit"),
        ("7.25", r#"1, "latency-ms": 2"#, 3, "`latency-ms` is given twice"),
        ("7.25", r#"1, "tcp-envelope": {"mss-bytes": 1}"#, 3, "`tcp-envelope` is not supported"),
        ("1000", "0", 7, "z.producers.n9.bandwidth-bytes-per-second: a bandwidth must be above"),
        (": 4,", ": 0,", 4, "n10.cpu-core-count: a node needs at least one core"),
        (r#""tx-generation-weight""#, r#""stake""#, 6, "z.stake: the total over all nodes"),
        (": 5,", ": 18446744073709551615,", 6, "z.tx-generation-weight: the total over all"),
        ("0.25", "1.5", 2, "n9.tx-conflict-fraction: `1.5` is not a share"),
        (r#""location": {}, "#, "", 6, "nodes.z: `location` is missing"),
        ("-2.5", "2, 3", 4, "n10.location: expected `[x, y]`"),
        (r#""stake""#, r#""stakes""#, 4, "unknown key `stakes`; did you mean `stake`?"),
        (r#""behaviour": "ib-equivocation""#, unbounded, 6, "z.adversarial: `unbounded-ibs` is"),
        (THREE, r#"{"nodes": {}}"#, 1, "nodes: a topology needs at least one node"),
        (THREE, "name,weight", 1, "this is not a topology"),
    ];
    for (old, new, line, cause) in cases {
        let text = THREE.replace(old, new);
        let error = read(&text).expect_err(cause);
        assert!(error.starts_with(&format!("net.yaml:{line}:")), "{error}");
        assert!(error.contains(cause), "{error}");
        assert_eq!(error, read_as_yaml(&text).unwrap_err());
    }
}

#[test]
fn the_published_topologies_load_alike_on_both_paths() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/leios");
    if !folder.exists() {
        // Straight to the stream, as the test runner hides `eprintln!`.
        writeln!(std::io::stderr(), "SKIPPED published topologies: it needs ../shared/data").ok();
        return;
    }
    for (name, nodes, producer_entries) in [
        ("simple", 13, 42),
        ("small", 50, 366),
        ("thousand", 200, 4_324),
        ("topo-default-100", 100, 957),
        ("topology-v2", 750, 19_314),
        ("topology-v2-cip", 750, 19_314),
        ("topology-v2-1500", 1_500, 39_526),
        ("topology-v3", 100, 2_123),
    ] {
        let path = folder.join(name).with_extension("yaml");
        let topology = Topology::read(&path).unwrap();
        let feeds = topology.pairs.iter().flat_map(|pair| pair.feeds).filter(|feeds| *feeds);
        assert_eq!((topology.sites.len(), feeds.count()), (nodes, producer_entries), "{name}");
        assert_same(&topology, &read_as_yaml(&std::fs::read_to_string(path).unwrap()).unwrap());
    }
}

#[test]
fn a_scenario_names_a_file_relative_to_itself() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("net.yaml");
    std::fs::write(&file, THREE).unwrap();
    let source = Place::file(&folder.path().join("s.yaml"));
    let (topology, resolved) = scenario("nodes: net.yaml", &source).unwrap();
    assert_same(&topology, &read(THREE).unwrap());
    assert_eq!(resolved, json!({"nodes": {"$file": file}}));

    let error = scenario("nodes: net.yaml\nnetwork: {cores: 2}", &source).unwrap_err();
    assert!(error.contains("s.yaml:2:10: network: this has no effect"), "{error}");
    let error = scenario("nodes: gone.yaml", &source).unwrap_err();
    assert!(error.contains("s.yaml:1:8: cannot read"), "{error}");
}
