//! One run gives the same bytes on any number of threads.

use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use chainsim_engine::{
    Context, ExternalEvent, Gauge, NodeId, Observer, Privileged, Protocol, Seed, Simulation, Span,
    Threads, Time,
};
use chainsim_network::{Carried, Mesh, Topology};
use chainsim_settings::{Place, Value};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::leios_shortcuts::{parameters, timeline, topology};
use crate::shortcuts::{assert_same, files, files_in};
use crate::*;

/// Compares every file on 1, 2, 3, 4 and 8 threads. Without a trace, threads keep their own tallies,
/// so that is compared too. Returns the most groups that ran windows side by side.
fn compare(scenario: &Scenario, is_eager: bool) -> u64 {
    let (mut most, gauge) = (0, Arc::<Gauge>::default());
    let on = |threads| {
        let study = Study::with_registry(scenario, &registry()).unwrap();
        study.threads(NonZero::new(threads).unwrap()).gauged(gauge.clone(), is_eager)
    };
    let mut alone = files(on(1));
    assert_eq!(gauge.windows.load(Relaxed), 0);
    for threads in [3, 8] {
        assert_same(&alone, &files(on(threads)));
        if gauge.events.swap(0, Relaxed) > gauge.longest.swap(0, Relaxed) {
            most = most.max(gauge.groups.load(Relaxed));
        }
    }
    alone.remove("trace");
    let windows = gauge.windows.swap(0, Relaxed) / 2;
    assert_same(&alone, &files_in(on(2), tempfile::tempdir().unwrap()));
    // As beside a busy process, this run goes on with one thread from about its middle.
    gauge.windows.store(0, Relaxed);
    gauge.most_windows.store(windows / 2, Relaxed);
    assert_same(&alone, &files_in(on(4), tempfile::tempdir().unwrap()));
    most
}

fn cases<S: Strategy>(count: usize, strategy: S) -> impl Iterator<Item = S::Value> {
    let mut runner =
        TestRunner::new(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() });
    (0..count).map(move |_| strategy.new_tree(&mut runner).unwrap().current())
}

#[test]
fn leios_with_faults_and_attacks() {
    let stops = select(vec![
        "time: 30s",
        "time: 30s",
        "blocks: 6, time: 40s",
        "transactions: 40, time: 40s",
    ]);
    let bins = select(vec!["2500ms", "{blocks: 2}"]);
    let extras = select(vec!["", "", "aggregate-events: true,"]);
    let strategy = (any::<u32>(), parameters(), timeline(), stops, bins, extras);
    let groups = cases(40, strategy).map(|(seed, parameters, timeline, stop, bin, extra)| {
        let folder = tempfile::tempdir().unwrap();
        let nodes = folder.path().join("net.json");
        std::fs::write(&nodes, topology(seed.into(), 16)).unwrap();
        let has_load = !parameters.contains("simulate-transactions");
        let change =
            if has_load { "{at: {height: 3}, set: {protocol.leios.tx-load: 9 kB/s}}," } else { "" };
        let text = format!(
            "{{seed: {seed}, stop: {{{stop}}}, nodes: {}, protocol: {{leios: {{{extra} {}}},
              timeline: [{change} {timeline}],
              measure: {{w: {{from: 7s, to: {{height: 6}}}}}}, series: {{every: {bin}}}}}",
            serde_json::json!(nodes),
            &parameters[1..],
        );
        println!("{text}");
        compare(&scenario(&text), true)
    });
    let groups: Vec<u64> = groups.collect();
    assert!(
        groups.iter().filter(|&&groups| groups > 1).count() > 30 && groups.contains(&8),
        "{groups:?}"
    );
}

#[test]
fn gossip_with_forks_and_retargets() {
    let network = select(vec![
        "preset: simblock, peers: 3, latency: {uniform: {min: 50ms, max: 2s}}, bandwidth: 20 kB/s, compact-blocks: {size: 1 kB}",
        "peers: 2, latency: {uniform: {min: 0s, max: 4s}}, bandwidth: 2 kB/s",
        "topology: complete, latency: 1s, bandwidth: 5 kB/s",
    ]);
    let rule =
        select(vec!["difficulty: fixed", "difficulty: {rescale: {every: 20}}", "leader: stake"]);
    let choices = (
        select(vec!["longest", "most-work"]),
        select(vec!["hold", "pull"]),
        select(vec!["off", "light, rate: 1"]),
    );
    for (seed, network, rule, (choice, orphans, load)) in
        cases(16, (any::<u32>(), network, rule, choices))
    {
        let crash = if seed % 3 == 0 { "{at: 0s, crash: m-7}," } else { "" };
        let text = format!(
            "{{seed: {seed}, stop: {{blocks: 300}}, nodes: {{m: {{count: 20}}}}, network: {{{network}}},
              transactions: {{model: {load}}}, timeline: [{crash} {{at: {{height: 90}}, set: {{nodes.m.hash-power: 3}}}}],
              protocol: {{pow: {{block-interval: 15s, {rule}, fork-choice: {choice}, missing-parent: {orphans},
                                 max-block-size: 3 kB}}}}}}"
        );
        println!("{text}");
        assert_eq!(compare(&scenario(&text), true), 8);
    }
}

#[test]
fn voters_with_faults_and_attackers() {
    let protocols = ["pbft", "bigfoot", "tendermint", "hotstuff", "simplex", "minimmit"]
        .map(|name| format!("bft: {{algorithm: {name}, round-timeout: 1s, snapshots: 3s}}"));
    let protocols = select([&protocols[..], &["streamlet: {}".into()]].concat());
    let network = select(vec![
        "latency: 40ms",
        "latency: 40ms, uplink: 2 Mb/s, downlink: 1 Mb/s",
        "latency: {uniform: {min: 5ms, max: 90ms}}, cores: 1",
        "regions: azure, bandwidth: 1 MB/s, contention: link",
        "latency: 20ms, dissemination: gossip, peers: 2",
        "latency: {uniform: {min: 5ms, max: 90ms}}, peers: 3",
    ]);
    let other = select(vec!["honest", "honest", "equivocate", "silent"]);
    let timeline = select(vec![
        "",
        "{at: 2s, crash: a-1}, {at: 5s, recover: a-1}",
        "{at: 1s, drop: {share: 10%}}, {at: 4s, set: {transactions.rate: 1}}",
        "{at: 2s, partition: [a]}, {at: 4s, heal: all}",
    ]);
    let stop = select(vec!["time: 8s", "time: 8s", "blocks: 9, time: 9s", "transactions: 90"]);
    let strategy = (any::<u32>(), protocols, network, other, timeline, stop);
    let groups = cases(60, strategy).map(|(seed, protocol, network, other, timeline, stop)| {
        let text = format!(
            "{{seed: {seed}, stop: {{{stop}}}, nodes: {{a: {{count: 6}}, b: {{count: 2}}, x: {{count: 2, behaviour: {other}}}}},
              network: {{{network}}}, transactions: {{rate: 20, size: 200}}, timeline: [{timeline}],
              protocol: {{{protocol}}}, series: {{every: {{blocks: 2}}}}}}"
        );
        println!("{text}");
        compare(&scenario(&text), true)
    });
    let groups: Vec<u64> = groups.collect();
    assert!(groups.iter().filter(|&&groups| groups > 1).count() > 40, "{groups:?}");
}

#[test]
#[ignore = "needs ../shared"]
fn eight_slots_of_the_cip_case() {
    let cip = example_with_data("cip");
    let files = serde_json::json!(
        ["cip", "cip-short"].map(|name| project().join(format!("bench/{name}.yaml")))
    );
    let short =
        with(cip, &[("protocol.leios.parameter-files", &files.to_string()), ("stop.time", "8s")]);
    let on = |threads| {
        let (folder, gauge) = (tempfile::tempdir().unwrap(), Arc::<Gauge>::default());
        let (trace, study) =
            (folder.path().join("trace"), study(&short).threads(NonZero::new(threads).unwrap()));
        study.gauged(gauge.clone(), false).trace_to(&trace).run().unwrap();
        let mut sum = flate2::CrcReader::new(std::fs::File::open(&trace).unwrap());
        let bytes = std::io::copy(&mut sum, &mut std::io::sink()).unwrap();
        std::fs::remove_file(trace).unwrap();
        let study = crate::study(&short).threads(NonZero::new(threads).unwrap());
        let tables = files_in(study.gauged(gauge.clone(), false), folder);
        assert_eq!(gauge.events.load(Relaxed) > 5_000_000, threads > 1);
        ((bytes, sum.crc().sum()), tables)
    };
    let alone = on(1);
    for (trace, tables) in [2, 8].map(on) {
        assert_eq!(trace, alone.0);
        assert_same(&alone.1, &tables);
    }
}

/// An outside protocol that knows nothing of threads. It passes a token on, and signs a list.
struct Walker;

#[derive(Clone)]
struct Token(u32);

impl Carried for Token {}

#[derive(Default)]
struct Diary(Vec<(Time, NodeId, u32)>);

impl Observer<Walker> for Diary {
    type Tally = ();

    fn observe(&mut self, now: Time, node: NodeId, hops: u32, _: &Vec<NodeId>) {
        self.0.push((now, node, hops));
    }
}

impl Protocol for Walker {
    type Message = Token;
    type Timer = u32;
    type Network = Mesh;
    type Shared = Vec<NodeId>;
    type Observation = u32;
    type Observer = Diary;

    fn on_message(&mut self, _: NodeId, Token(hops): Token, cx: &mut Context<Self>) {
        assert!(hops != 1000, "the token broke");
        cx.observe(hops);
        let me = cx.node();
        if hops % 3 == 0 {
            cx.shared_mut().push(me);
        }
        cx.set_timer(cx.now(), hops);
    }

    fn on_timer(&mut self, hops: u32, cx: &mut Context<Self>) {
        let peers: Vec<_> = cx.network().peers(cx.node()).collect();
        let next = peers[cx.rng().below(peers.len() as u64) as usize];
        cx.send(next, Token(hops + 1), 100);
    }
}

fn walk(threads: usize, first: u32) -> (Vec<NodeId>, Vec<(Time, NodeId, u32)>) {
    let tree = Value::from_yaml("nodes: 40", &Place::text("test")).unwrap();
    let (topology, seed) = (Topology::from_scenario(&tree).unwrap().0, Seed::new(0, 0));
    let (mesh, nodes) = (
        Mesh::new(&topology, Span::from_millis(1), seed, false),
        (0..40).map(|_| Walker).collect(),
    );
    let mut sim = Simulation::new(nodes, mesh, Vec::new(), Diary::default(), seed)
        .with_grain(Span::from_millis(1))
        .with_threads(Threads::up_to(threads).eager(true));
    assert_eq!(sim.is_divided(), threads > 1);
    let externals = NodeId::all(40)
        .rev()
        .map(|node| ExternalEvent { time: Time::ZERO, node, task: first })
        .collect();
    sim.run_apart(Time::from_secs(3), u64::MAX, externals, |node, hops, cx| {
        node.on_message(cx.node(), Token(hops), cx)
    });
    let (signed, diary) = sim.into_parts();
    (signed, diary.0)
}

#[test]
fn an_outside_protocol_changes_shared_state_in_order() {
    let alone = walk(1, 0);
    assert!(alone.0.len() > 500);
    assert!([2, 3, 8].into_iter().all(|threads| walk(threads, 0) == alone));
}

#[test]
fn a_panic_on_one_thread_ends_all_with_its_message() {
    let panic = catch_unwind(AssertUnwindSafe(|| walk(8, 990))).unwrap_err();
    assert_eq!(panic.downcast_ref::<&str>(), Some(&"the token broke"));
}
