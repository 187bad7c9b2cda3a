//! Topologies, from files and generated.

use std::path::{Path, PathBuf};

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
        (
            "7.25",
            r#"1, "tcp-envelope": {"mss-bytes": 0}"#,
            3,
            "n10.tcp-envelope.mss-bytes: a segment",
        ),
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

fn leios_data() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/leios")
}

#[test]
#[ignore = "needs ../shared"]
fn the_published_topologies_load_alike_on_both_paths() {
    let folder = leios_data();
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
    assert_eq!(resolved, json!({"nodes": {"$file": file}, "network": {"dissemination": "mesh"}}));

    let error = scenario("nodes: net.yaml\nnetwork: {cores: 2}", &source).unwrap_err();
    assert!(error.contains("s.yaml:2:18: network.cores: this has no effect"), "{error}");
    let error = scenario("nodes: gone.yaml", &source).unwrap_err();
    assert!(error.contains("s.yaml:1:8: cannot read"), "{error}");
}

#[test]
fn a_model_of_tcp_goes_beside_a_file_or_a_count_but_never_with_the_other() {
    let folder = tempfile::tempdir().unwrap();
    let own = THREE.replace("7.25", r#"7.25, "tcp-envelope": {"rto-ms": 5}"#);
    assert_ne!(read(&own).unwrap().pairs, read(THREE).unwrap().pairs);
    std::fs::write(folder.path().join("plain.yaml"), THREE).unwrap();
    std::fs::write(folder.path().join("own.yaml"), own).unwrap();
    let with = |nodes: &str, network: &str| {
        let source = Place::file(&folder.path().join("s.yaml"));
        scenario(&format!("nodes: {nodes}\nnetwork: {{{network}}}"), &source)
    };
    let (mut topology, resolved) = with("plain.yaml", "tcp-congestion-control: true").unwrap();
    assert_eq!(
        resolved["network"],
        json!({"dissemination": "mesh", "tcp-congestion-control": true})
    );
    assert!(topology.use_envelope(Default::default()).is_err());
    let (mut topology, resolved) = with("9", "tcp-envelope: {loss-bw-depth: 25%}").unwrap();
    assert_eq!(resolved["network"]["tcp-envelope"], json!({"loss-bw-depth": 0.25}));
    assert!(topology.use_congestion_control().is_err());
    assert!(topology.use_envelope(Default::default()).is_err());

    for (nodes, network, cause) in [
        ("9", "tcp-congestion-control: true, tcp-envelope: {}", "cannot be combined"),
        ("own.yaml", "tcp-congestion-control: true", "the link of `n10` and `n9` has its own"),
        ("plain.yaml", "tcp-envelope: {}", "no link has both a bandwidth and a latency"),
        ("9", "tcp-congestion-control: 2", "network.tcp-congestion-control: expected true or"),
        ("9", "tcp-envelope: {rto: 1}", "unknown key `rto`; did you mean `rto-ms`?"),
    ] {
        let error = with(nodes, network).expect_err(cause);
        assert!(error.contains("s.yaml:2:") && error.contains(cause), "{error}");
    }
    for setting in [
        "idle-reset-threshold-ms: -1",
        "cold-bw-depth: 1.5",
        "cold-release-ms: 0.5",
        "cold-release-shape: cubic",
        "loss-prob-per-segment: -0.1",
        "mss-bytes: 0",
        "rto-ms: 1s",
        "loss-bw-depth: .nan",
        "loss-release-ms: 1e30",
        "loss-release-shape: 1",
        "initial-cwnd-segments: many",
    ] {
        let error = with("9", &format!("tcp-envelope: {{{setting}}}")).expect_err(setting);
        let key = setting.split_once(' ').unwrap().0;
        assert!(error.contains(&format!("network.tcp-envelope.{key}")), "{error}");
    }
}

fn generate(text: &str) -> Result<(Topology, Json), String> {
    scenario(text, &Place::text("s.yaml"))
}

const KINDS: [&str; 4] = ["complete", "random-regular", "small-world", "world"];

fn of_kind(kind: &str, nodes: u32, settings: &str) -> Topology {
    let network = format!("topology: {{{kind}: {{{settings}}}}}");
    generate(&format!("{{nodes: {nodes}, network: {{{network}}}}}")).unwrap().0
}

fn world(nodes: u32, settings: &str) -> Topology {
    of_kind("world", nodes, settings)
}

/// Each node's neighbours, having checked what holds for every generated graph.
fn neighbours(topology: &Topology) -> Vec<Vec<usize>> {
    let Topology { roster, sites, pairs, .. } = topology;
    assert!(roster.names().is_sorted());
    assert!(pairs.is_sorted_by(|left, right| left.ends < right.ends));
    let mut neighbours = vec![Vec::new(); sites.len()];
    for pair in pairs {
        let [low, high] = pair.ends.map(NodeId::index);
        assert!(low < high && pair.feeds == [true; 2]);
        neighbours[low].push(high);
        neighbours[high].push(low);
    }
    let (mut unvisited, mut frontier) = (neighbours.clone(), vec![0]);
    while let Some(node) = frontier.pop() {
        frontier.append(&mut unvisited[node]);
    }
    assert!(unvisited.iter().all(Vec::is_empty), "some links are out of reach");
    assert!(!neighbours.iter().any(Vec::is_empty), "a node has no link");
    neighbours
}

/// Checks what holds for every world.
fn assert_sound(topology: &Topology, peers: usize) {
    let sites = &topology.sites;
    for (site, neighbours) in sites.iter().zip(neighbours(topology)) {
        let pools = neighbours.iter().filter(|&&other| sites[other].stake > 0).count();
        let is_relay = usize::from(site.stake == 0);
        assert!(pools <= is_relay && neighbours.len() - pools <= peers);
        assert_eq!(site.tx_weight, is_relay as u64);
    }
}

#[test]
fn plain_graphs_of_any_size_are_connected_and_have_their_degree() {
    let degrees =
        |topology| neighbours(&topology).iter().map(|n| n.len() as u32).collect::<Vec<_>>();
    for nodes in 2..30 {
        let all = |degree| vec![degree; nodes as usize];
        assert_eq!(degrees(of_kind("complete", nodes, "")), all(nodes - 1));
        assert_eq!(degrees(of_kind("random-regular", nodes, "")), all(8.min(nodes - 1)));
        for degree in (2..nodes).filter(|degree| degree * nodes % 2 == 0) {
            let settings = format!("degree: {degree}");
            assert_eq!(degrees(of_kind("random-regular", nodes, &settings)), all(degree));
            if degree % 2 == 0 {
                let rewired = of_kind("small-world", nodes, &format!("{settings}, rewire: 1"));
                assert_eq!(degrees(rewired).iter().sum::<u32>(), degree * nodes);
            }
        }
    }
}

/// The share of the paths of two links whose ends are linked too.
fn clustering(topology: &Topology) -> f64 {
    let (all, mut closed, mut paths) = (neighbours(topology), 0, 0);
    for peers in &all {
        closed += peers.iter().flat_map(|&peer| &all[peer]).filter(|n| peers.contains(n)).count();
        paths += peers.len() * (peers.len() - 1);
    }
    closed as f64 / paths as f64
}

#[test]
fn clustering_is_that_of_theory() {
    // A random regular graph has about (d − 1)³ / 6 = 57 triangles, whatever its size.
    let triangles = clustering(&of_kind("random-regular", 10_000, "")) * 10_000.0 * 28.0 / 3.0;
    assert!((30.0..100.0).contains(&triangles), "{triangles}");
    // A lattice has 3 (d − 2) / 4 (d − 1).
    assert_eq!(clustering(&of_kind("small-world", 10_000, "rewire: 0")), 18.0 / 28.0);
    // Of a node's 6 triangles, 1 has one link that may be rewired, 4 have two, and 1 has three.
    // The degree gains a variance of 3 × (0.1 × 0.9 + 0.1), and so the paths grow by half of that.
    let expected = 3.0 * (0.9 + 4.0 * 0.81 + 0.729) / (28.0 + 0.57 / 2.0);
    assert!((clustering(&of_kind("small-world", 10_000, "")) - expected).abs() < 0.01);
}

#[test]
fn in_a_plain_graph_all_nodes_hold_equal_stake_and_make_transactions() {
    for kind in &KINDS[..3] {
        for site in of_kind(kind, 8, "").sites {
            assert_eq!((site.stake, site.tx_weight), (125_000_000_000_000, 1));
            assert!(site.region.is_some());
        }
        assert_ne!(of_kind(kind, 30, "").pairs, of_kind(kind, 30, "seed: 1").pairs);
    }
}

#[test]
fn a_latency_is_drawn_for_each_link_in_place_of_its_distance() {
    for kind in KINDS {
        let millis = |latency: &str| {
            let text = format!("{{nodes: 200, network: {{topology: {kind}, latency: {latency}}}}}");
            let (topology, resolved) = generate(&text).unwrap();
            assert_same(&topology, &generate(&resolved.to_string()).unwrap().0);
            topology.pairs.iter().map(|pair| pair.latency.secs() * 1e3).collect::<Vec<_>>()
        };
        assert!(millis("250ms").iter().all(|&millis| millis == 250.0));
        let drawn = millis("{uniform: {min: 200ms, max: 400ms}}");
        let low = drawn.iter().filter(|&&millis| millis < 250.0).count();
        assert!((low as f64 / drawn.len() as f64 - 0.25).abs() < 0.05);
    }
}

#[test]
fn worlds_of_any_size_are_connected_with_pools_behind_relays() {
    for nodes in (2..60).chain([750]) {
        for (peers, near) in [(2, 1.0), (3, 0.0), (5, 0.5), (20, 0.5), (20, 1.0)] {
            let topology = world(nodes, &format!("peers: {peers}, near-share: {near}"));
            assert_eq!(topology.sites.len(), nodes as usize);
            assert!(topology.pairs.len() >= nodes as usize - 1);
            assert_sound(&topology, peers);
        }
        assert_sound(&world(nodes, &format!("pools: {}", nodes / 2)), 20);
    }
}

#[test]
fn a_large_world_has_the_shares_of_its_settings() {
    let topology = world(100_000, "");
    assert_sound(&topology, 20);
    let Topology { sites, pairs, .. } = &topology;
    assert_eq!(sites.iter().filter(|site| site.stake > 0).count(), 30_000);
    let in_europe = sites.iter().filter(|site| site.region.as_deref() == Some("europe"));
    assert!(in_europe.count().abs_diff(42_000) < 1_000);
    // 60,000 links to pools, and 70,000 relays with 20 peers, less the few drawn twice.
    assert!((759_000..=760_000).contains(&pairs.len()));
    // Far peers share a region by chance: the squares of the shares add up to 0.255.
    let is_local = |[a, b]: [NodeId; 2]| sites[a.index()].region == sites[b.index()].region;
    let local = pairs.iter().filter(|pair| is_local(pair.ends)).count();
    assert!(local.abs_diff(60_000 + 350_000 + 89_250) < 4_000, "{local}");
    let latencies = Span::from_millis(1)..Span::from_millis(152);
    assert!(pairs.iter().all(|pair| latencies.contains(&pair.latency)));
}

#[test]
fn stake_falls_with_rank() {
    let stakes = |settings| world(6, settings).sites.iter().map(|site| site.stake).collect();
    let skewed: Vec<_> = stakes("pools: 3, stake-skew: 1");
    assert_eq!(skewed, [545_454_545_454_545, 272_727_272_727_272, 181_818_181_818_181, 0, 0, 0]);
    assert_eq!(stakes("pools: 2, stake-skew: 0")[..3], [5e14 as u64, 5e14 as u64, 0]);
    assert_eq!(stakes("pools: 2, stake-skew: 1000")[..3], [1e15 as u64, 1, 0]);
}

#[test]
fn only_its_own_seed_changes_a_world() {
    let (topology, resolved) = generate("{nodes: 100, seed: 7}").unwrap();
    let settings =
        json!({"relays-per-pool": 2, "peers": 20, "near-share": 0.5, "stake-skew": 0.5, "seed": 0});
    let network = json!({"dissemination": "mesh", "topology": {"world": settings}, "bandwidth": "12.5 MB/s", "cores": 4});
    assert_eq!(resolved, json!({"nodes": 100, "network": network}));
    assert_same(&topology, &generate(&resolved.to_string()).unwrap().0);
    assert_ne!(topology.pairs, world(100, "seed: 1").pairs);
}

fn written(topology: &Topology) -> String {
    let mut bytes = Vec::new();
    topology.write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn a_written_topology_reads_back_equal() {
    let own_envelope = THREE.replace("7.25", r#"7.25, "tcp-envelope": {"cold-bw-depth": 0.5}"#);
    let generated = KINDS.map(|kind| of_kind(kind, 120, ""));
    for topology in generated.iter().chain([&read(&own_envelope).unwrap()]) {
        assert_same(topology, &read(&written(topology)).unwrap());
        assert_same(topology, &read_as_yaml(&written(topology)).unwrap());
    }
}

fn file(kind: &str) -> Json {
    let text = format!("{{nodes: 20, network: {{topology: {kind}, bandwidth: 1001 b/s}}}}");
    serde_json::from_str(&written(&generate(&text).unwrap().0)).unwrap()
}

#[test]
fn a_written_bandwidth_is_whole_bytes() {
    let link = &file("complete")["nodes"]["node-0"]["producers"]["node-1"];
    assert_eq!(link["bandwidth-bytes-per-second"].as_u64(), Some(125));
}

#[test]
#[ignore = "needs ../shared"]
fn a_written_topology_suits_sim_rs() {
    let folder = leios_data();
    let schema = std::fs::read_to_string(folder.join("topology.schema.json")).unwrap();
    // Its references, such as `Node<Cluster>`, are not valid URIs.
    let schema = schema.replace(['<', '>'], "_");
    let validator = jsonschema::validator_for(&serde_json::from_str(&schema).unwrap()).unwrap();
    for kind in KINDS {
        validator.validate(&file(kind)).unwrap();
    }
}

#[test]
fn bad_settings_of_a_generator_are_named() {
    for (nodes, network, cause) in [
        ("1", "", "s.yaml:1:8: nodes: a generated topology has from 2 to"),
        ("2.5", "", "nodes: expected a whole number"),
        ("{a: 1}", "", "nodes.a: expected keys"),
        ("9", "core: 1", "network: unknown key `core`; did you mean `cores`?"),
        ("9", "cores: 0", "network.cores: a node needs at least one core"),
        ("9", "bandwidth: 0", "network.bandwidth: a bandwidth must be at least 1 B/s"),
        ("9", "topology: word", "did you mean `world`?"),
        ("9", "topology: {world: {pools: 5}}", "world: `pools` must be from 1 to 4"),
        ("9", "topology: {world: {peers: 1}}", "`peers` must be at least 2"),
        ("9", "topology: {world: {relays-per-pool: 0}}", "`relays-per-pool` must be at least 1"),
        ("9", "topology: {world: {stake-skew: -1}}", "`stake-skew` cannot be negative"),
        ("9", "latency: -1ms", "network.latency: `-1ms` is negative"),
        ("9", "topology: {complete: {degree: 2}}", "complete: unknown key `degree`"),
        ("1e6", "topology: complete", "499999500000 links pass the limit of 20000000"),
        ("9", "topology: {random-regular: {degree: 9}}", "must be below the number of nodes, 9"),
        ("9", "topology: {random-regular: {degree: 3}}", "nodes × `degree` must be even"),
        ("8", "topology: {random-regular: {degree: 1}}", "`degree` must be at least 2"),
        ("1e6", "topology: {random-regular: {degree: 42}}", "21000000 links pass the limit"),
        ("2", "topology: small-world", "a ring needs at least 3 nodes"),
        ("8", "topology: {small-world: {degree: 3}}", "`degree` must be even"),
        ("8", "topology: {small-world: {degree: 0}}", "`degree` must be at least 2"),
        ("8", "topology: {small-world: {rewire: 2}}", "small-world.rewire: `2` is not a share"),
        ("100_000", "topology: {world: {peers: 9999}}", "passes the limit of 20000000 links"),
    ] {
        let error = generate(&format!("nodes: {nodes}\nnetwork: {{{network}}}")).expect_err(cause);
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_schema_lists_the_kinds_and_their_settings() {
    let mut generator = schemars::SchemaGenerator::default();
    let network = chainsim_network::Network::schema(&mut generator).to_value();
    assert_eq!(network["properties"]["topology"]["anyOf"][0], json!({"enum": KINDS}));
    assert!(network["properties"]["tcp-envelope"]["anyOf"][0]["$ref"].is_string());
    assert_eq!(generator.definitions()["World"]["properties"]["peers"]["default"], 20);
}
