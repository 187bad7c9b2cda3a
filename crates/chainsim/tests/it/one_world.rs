//! One network, one load and one set of faults under every family: cases worked by hand.

use std::collections::{BTreeMap, BTreeSet};

use chainsim::{bft, pow};

use crate::bft_oracles::ALGORITHMS;
use crate::*;

const PROTOCOLS: [&str; 4] = [
    "{bft: {algorithm: hotstuff, round-timeout: 2s}}",
    "{pow: {leader: stake, block-interval: 2s}}",
    "{leios: {leios-variant: praos, rb-generation-probability: 0.5}}",
    "{leios: {leios-variant: linear-with-tx-references, rb-generation-probability: 0.2}}",
];
const FREE: &str = "cpu: {message-check: 0, block-check: 0, block-build: 0}";

/// By node: the nanoseconds from the sending of the first block until it has come there.
fn first_arrivals(family: &str, nodes: &str, network: &str) -> BTreeMap<String, u64> {
    let world =
        format!("stop: {{time: 190s}}, nodes: {nodes}, network: {{latency: 100ms, {network}}}");
    let nanos = |time: chainsim::engine::Time| time.nanos() - 100_000_000_000;
    if family == "pow" {
        let protocol = "{pow: {leader: rotation, block-interval: 100s, block-size: 1 MB}}";
        let study = study(&scenario(&format!("{{{world}, protocol: {protocol}}}")));
        let arrival = |(time, event)| match event {
            pow::Event::BlockReceived { node, .. } => Some((node.to_string(), nanos(time))),
            _ => None,
        };
        return study
            .events(0, &["BlockReceived"])
            .unwrap()
            .into_iter()
            .filter_map(arrival)
            .collect();
    }
    let protocol = format!(
        "{{bft: {{block-interval: 100s, round-timeout: 99s, empty-blocks: true, block-base-size: 1 MB,
                  message-base-size: 0, {FREE}}}}}"
    );
    let text = format!("{{{world}, transactions: {{rate: 0}}, protocol: {protocol}}}");
    let arrival = |(time, event)| match event {
        bft::Event::Received { node, kind: "proposal", .. } => {
            Some((node.to_string(), nanos(time)))
        }
        _ => None,
    };
    study(&scenario(&text))
        .events(0, &["Received"])
        .unwrap()
        .into_iter()
        .filter_map(arrival)
        .collect()
}

#[test]
fn one_block_to_all_peers_shares_one_uplink() {
    for family in ["pow", "bft"] {
        // Four copies of 1 MB at 2 MB/s, and the latency.
        for network in [
            "uplink: 2 MB/s",
            "uplink: 2 MB/s, downlink: 1 MB/s",
            "bandwidth: 2 MB/s, dissemination: broadcast",
        ] {
            let times: Vec<_> = first_arrivals(family, "5", network).into_values().collect();
            assert_eq!(times, [2_100_000_000; 4], "{family}, {network}");
        }
    }
}

#[test]
fn a_slow_receiver_delays_nobody_else_wherever_it_stands() {
    for (family, slow) in [("pow", 1), ("pow", 4), ("bft", 1), ("bft", 4)] {
        let network = format!("uplink: 2 MB/s, nodes: {{node-{slow}: {{downlink: 100 kB/s}}}}");
        let time = |node| if node == slow { 10_100_000_000 } else { 2_100_000_000 };
        let expected = (1..5).map(|node| (format!("node-{node}"), time(node)));
        assert_eq!(first_arrivals(family, "5", &network), expected.collect(), "{family}");
    }
}

#[test]
fn on_a_graph_a_lone_message_goes_at_its_slowest_part() {
    for (network, millis) in [
        ("uplink: 1 MB/s, bandwidth: 4 MB/s, downlink: 2 MB/s", 1100),
        ("uplink: 4 MB/s, bandwidth: 1 MB/s, downlink: 2 MB/s", 1100),
        ("uplink: 4 MB/s, bandwidth: 2 MB/s, downlink: 500 kB/s", 2100),
    ] {
        let times = first_arrivals("bft", "2", &format!("topology: complete, {network}"));
        assert_eq!(times["node-1"], millis * 1_000_000, "{network}");
    }
    // Four announcements, a request and four blocks, and three latencies.
    let times = first_arrivals("pow", "5", "topology: complete, uplink: 2 MB/s");
    assert_eq!(Vec::from_iter(times.into_values()), [16_000 + 4_000 + 2_300_000_000; 4]);
}

fn blocks_after_a_crash(algorithm: &str, nodes: &str, crash: &str) -> f64 {
    let summary = run(&scenario(&format!(
        "{{stop: {{time: 300s}}, nodes: {nodes}, timeline: [{{at: 20s, crash: {crash}}}],
          measure: {{after: {{from: 30s}}}}, protocol: {{bft: {{algorithm: {algorithm}, round-timeout: 1s}}}}}}"
    )));
    assert_eq!(mean(&summary, "safety_violations"), 0.0);
    summary.windows["after"]["main_blocks"].mean.unwrap()
}

#[test]
fn a_third_of_the_stake_halts_the_chain_and_half_of_the_nodes_need_not() {
    for algorithm in ALGORITHMS {
        let blocks = |nodes, crash| blocks_after_a_crash(algorithm, nodes, crash);
        assert_eq!(
            blocks("{large: {stake: 0.3}, small: {count: 6, stake: 0.1}}", "large"),
            0.0,
            "{algorithm}"
        );
        assert!(
            blocks("{large: {stake: 299}, small: {count: 6, stake: 100}}", "large") > 20.0,
            "{algorithm}"
        );
        assert!(
            blocks("{large: {count: 4, stake: 10}, small: {count: 4}}", "small") > 20.0,
            "{algorithm}"
        );
    }
}

#[test]
fn leaders_take_turns_by_stake_or_stay_until_they_fail() {
    let nodes = "nodes: {a: {stake: 3}, b: {count: 3, hash-power: 2}, relay: {stake: 0}}";
    for (protocol, figure) in
        [("{bft: {}}", "proposed_blocks"), ("{pow: {leader: rotation}}", "main_blocks")]
    {
        let summary =
            run(&scenario(&format!("{{stop: {{blocks: 90}}, {nodes}, protocol: {protocol}}}")));
        let made = ["a", "b-2", "relay"].map(|node| summary.nodes[node][figure].mean.unwrap());
        assert_eq!(made, [30.0, 20.0, 0.0], "{protocol}");
    }
    for algorithm in ALGORITHMS {
        let summary = run(&scenario(&format!(
            "{{stop: {{blocks: 40}}, nodes: 4, timeline: [{{at: {{blocks: 10}}, crash: node-0}}],
              protocol: {{bft: {{algorithm: {algorithm}, proposer: stable}}}}}}"
        )));
        let made =
            ["node-0", "node-1"].map(|node| summary.nodes[node]["proposed_blocks"].mean.unwrap());
        let are_all = made[0] + made[1] == mean(&summary, "main_blocks");
        assert!((10.0..15.0).contains(&made[0]) && are_all, "{algorithm}: {made:?}");
        assert_eq!(mean(&summary, "round_changes"), 1.0, "{algorithm}");
    }
}

#[test]
fn every_family_runs_on_every_shape_with_the_same_transactions() {
    let folder = tempfile::tempdir().unwrap();
    let matrix = folder.path().join("m.csv");
    std::fs::write(&matrix, "from,a,b\na,10,80\nb,80,20\n").unwrap();
    let shapes = [
        "regions: azure, uplink: 10 Mb/s, downlink: 50 Mb/s, cores: 2".to_owned(),
        "peers: 2, latency: {exponential: {mean: 30ms}}".into(),
        "topology: {small-world: {degree: 4}}, regions: world, tcp-congestion-control: true".into(),
        "dissemination: broadcast, regions: azure, tcp-congestion-control: true".into(),
        "dissemination: gossip, peers: 3, latency: 20ms, bandwidth: 5 MB/s".into(),
        format!("latency: {{matrix: {{file: {matrix:?}, unit: ms}}}}"),
    ];
    for arrivals in ["poisson", "even"] {
        let mut made = BTreeSet::new();
        for (network, protocol) in shapes.iter().flat_map(|shape| PROTOCOLS.map(|one| (shape, one)))
        {
            let chosen = scenario(&format!(
                "{{stop: {{time: 100s}}, nodes: {{a: {{count: 3, stake: 3}}, b: {{count: 5, tags: x}}}},
                  network: {{{network}}}, protocol: {protocol},
                  transactions: {{rate: 5, size: {{exponential: {{mean: 300}}}}, arrivals: {arrivals}, check: 1ms}},
                  timeline: [{{at: 30s, set: {{transactions.rate: 8}}}}, {{at: 40s, crash: b-1}},
                             {{at: 50s, recover: {{tag: x}}}}]}}"
            ));
            let (summary, case) = (run(&chosen), format!("{protocol} on {network}"));
            made.insert(mean(&summary, "generated_txs") as u64);
            assert!(mean(&summary, "confirmed_txs") > 300.0, "{case}");
            for name in
                ["latency_p95_s", "latency_final_s", "finality_s", "upload_bytes", "block_hops"]
            {
                assert!(mean(&summary, name) > 0.0, "{name} of {case}");
            }
            assert!(run(&scenario(&study(&chosen).resolved())) == summary, "{case}");
            assert!(study(&chosen).plain().run().unwrap().summary == summary, "{case}");
        }
        assert_eq!(made.len(), 1, "{made:?}");
    }
}

#[test]
fn finality_is_six_blocks_deep_and_a_deeper_reorganisation_violates_it() {
    let chain = scenario(
        "{stop: {time: 1005s}, nodes: 4, network: {latency: 1s}, transactions: {rate: 1, arrivals: even},
          protocol: {pow: {leader: rotation, block-interval: 10s}}}",
    );
    // Five more intervals, and a latency for three nodes of four.
    assert_within(mean(&run(&chain), "finality_s"), 50.75, 1e-12);
    let shallow = run(&with(chain.clone(), &[("protocol.pow.confirmations", "1")]));
    assert_within(mean(&shallow, "finality_s"), 0.75, 1e-12);
    assert_within(mean(&shallow, "latency_final_s") - mean(&shallow, "latency_s"), 0.75, 1e-9);
    // The lone node makes eight blocks in 32 slots, of which three get six deep.
    for heal in [", {at: 325s, heal: all}", ""] {
        let split = format!("[{{at: 0s, partition: [node-0]}}{heal}]");
        let summary = run(&with(chain.clone(), &[("timeline", &split), ("stop.time", "328s")]));
        assert_eq!(mean(&summary, "safety_violations"), 3.0, "{heal}");
    }
}

#[test]
fn a_check_takes_cpu_time_for_each_transaction() {
    let summary = run(&scenario(
        "{stop: {time: 105s}, nodes: 2, network: {latency: 1s, cores: 1},
          transactions: {rate: 10, arrivals: burst, check: 10ms, delay: 0s},
          protocol: {pow: {leader: rotation, block-interval: 10s}}}",
    ));
    // Each of ten blocks is checked by the one other node.
    let txs = mean(&summary, "confirmed_txs");
    assert_within(mean(&summary, "propagation_p90_s"), 1.0 + txs * 0.01 / 10.0, 1e-9);
    let busy: f64 = summary.nodes.values().map(|node| node["cpu_utilisation"].mean.unwrap()).sum();
    assert_within(busy, txs * 0.01 / 105.0, 1e-9);
}

#[test]
fn pools_can_be_capped_and_a_finding_names_the_uplink() {
    for protocol in PROTOCOLS {
        let summary = run(&scenario(&format!(
            "{{stop: {{time: 60s}}, nodes: {{n: {{count: 4}}}}, network: {{latency: 10ms}}, protocol: {protocol},
              transactions: {{rate: 200, size: 100, max-pool-txs: 10}}}}"
        )));
        assert!(
            mean(&summary, "confirmed_txs") < 0.6 * mean(&summary, "generated_txs"),
            "{protocol}"
        );
    }
    let summary = run(&scenario(
        "{stop: {time: 300s}, nodes: 100, network: {bandwidth: 100 Mb/s}, transactions: {rate: 3000, size: 250},
          protocol: {bft: {algorithm: hotstuff, round-timeout: 30s}}}",
    ));
    // 3,992 transactions in a block, whose 99 copies take 7.92 s. The last three are not committed.
    assert_within(mean(&summary, "throughput_tps"), 3992.0 / 8.06 * 34.0 / 37.0, 0.08);
    let names_it = summary
        .findings
        .iter()
        .any(|found| found.finding.text.contains("a proposer's uplink takes"));
    assert!(names_it, "{:?}", summary.findings);
}

#[test]
fn faults_choose_by_label_and_by_a_share_that_is_drawn_for_each_run() {
    let crashed = |nodes: &str, run: u32| {
        let text = format!(
            "{{runs: 9, stop: {{time: 2s}}, protocol: bft, timeline: [{{at: 1s, crash: {nodes}}}],
              nodes: {{a: {{count: 2, stake: 4, tags: [big, x], provider: p}}, b: {{count: 12, tags: x}},
                       c: {{stake: 0, provider: p}}}}}}"
        );
        let name = |(_, event)| match event {
            bft::Event::Crashed { node, .. } => Some(node.to_string()),
            _ => None,
        };
        Vec::from_iter(
            study(&scenario(&text)).events(run, &["Crashed"]).unwrap().into_iter().filter_map(name),
        )
    };
    assert_eq!(crashed("{tag: BIG}", 0), ["a-0", "a-1"]);
    assert_eq!(crashed("{provider: p}", 0), ["a-0", "a-1", "c"]);
    assert_eq!(crashed("{provider: p, tag: x}", 0), ["a-0", "a-1"]);
    assert_eq!(crashed("{stake: 45%}", 0), ["a-0", "a-1", "b-0"]);
    let drawn: BTreeSet<_> = (0..9).map(|run| crashed("{stake: 30%, pick: random}", run)).collect();
    let stake = |names: &Vec<String>| {
        names.iter().map(|name| if name.starts_with('a') { 4 } else { 1 }).sum::<u32>()
    };
    assert!(
        drawn.len() > 5 && drawn.iter().all(|names| (6..=9).contains(&stake(names))),
        "{drawn:?}"
    );
}

#[test]
fn random_crashes_and_a_drifting_load_work_in_every_family() {
    let made = PROTOCOLS.map(|protocol| {
        let calm = scenario(&format!(
            "{{stop: {{time: 600s}}, nodes: {{n: {{count: 4}}}}, network: {{latency: 10ms}}, protocol: {protocol},
              conditions: {{workload: {{rate: {{mean: 3, sd: 1}}, size: {{mean: 200, sd: 10}}}}}}}}"
        ));
        let crashes = with(calm.clone(), &[("conditions.crashes", "{nodes: 3, mean-up: 20s, mean-down: 60s}")]);
        let [calm, crashes] = [calm, crashes].map(|one| run(&one));
        assert!(mean(&crashes, "main_blocks") < 0.7 * mean(&calm, "main_blocks"), "{protocol}");
        assert_eq!(mean(&crashes, "generated_txs"), mean(&calm, "generated_txs"), "{protocol}");
        mean(&calm, "generated_txs")
    });
    assert!(made[0] > 600.0 && made == [made[0]; 4], "{made:?}");
}

#[test]
fn what_a_family_lacks_is_said_up_front() {
    for (sections, cause) in [
        (
            "timeline: [{at: 1s, set: {nodes.n.count: 5}}], protocol: leios",
            "no node can join or leave",
        ),
        ("transactions: {rate: 1}, protocol: {leios: {tx-load: 1 kB/s}}", "give one of the two"),
        ("transactions: light, protocol: bft", "only `pow` has `light`"),
        ("network: {regions: aws}, protocol: bft", "licence"),
        ("network: {peers: 2, uplink: 1 MB/s, contention: none}, protocol: pow", "must be `node`"),
    ] {
        let text = format!("{{stop: {{time: 1s}}, nodes: {{n: {{count: 4}}}}, {sections}}}");
        let error = Study::new(&scenario(&text)).err().expect(cause).to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn voters_run_on_real_stakes_and_on_cardanos_topology() {
    let data = outside_data();
    for (nodes, network, algorithm) in [
        ("world/sui_stake.csv", "{regions: azure}", "tendermint"),
        ("leios/topology-v2.yaml", "{}", "hotstuff"),
    ] {
        let summary = run(&scenario(&format!(
            "{{stop: {{blocks: 10}}, nodes: {:?}, network: {network}, protocol: {{bft: {{algorithm: {algorithm}}}}}}}",
            data.join(nodes)
        )));
        assert!(
            mean(&summary, "round_changes") == 0.0 && mean(&summary, "block_time_s") < 2.0,
            "{algorithm}"
        );
    }
}

#[test]
fn a_pipelined_pool_refuses_what_passes_its_cap() {
    // No block is made, so the pools fill once, with the first 20 of 31.
    for variant in ["short", "full", "full-with-tx-references", "full-without-ibs"] {
        let summary = run(&scenario(&format!(
            "{{stop: {{time: 30.5s}}, nodes: 4, network: {{latency: 10ms}},
              transactions: {{rate: 1, arrivals: even, size: 1 kB, max-pool-txs: 20}},
              protocol: {{leios: {{leios-variant: {variant}, ib-shards: 1, rb-generation-probability: 0}}}}}}"
        )));
        let fates = ["pending_txs", "dropped_txs"].map(|name| mean(&summary, name));
        assert_eq!(fates, [20.0, 11.0], "{variant}");
    }
}
