//! DAG consensus against hand-worked cases, a separate model, and runs on real machines.

use crate::cases::check_all;
use crate::*;

pub(crate) const DAGS: [&str; 5] =
    ["mysticeti", "cordial-miners", "mahi-mahi", "blue-bottle", "bullshark"];

/// Each message takes 0.1 s, and nothing else takes any time.
fn ideal(algorithm: &str, nodes: &str, secs: f64, timeline: &str) -> Scenario {
    scenario(&format!(
        "{{stop: {{time: {secs}}}, nodes: {nodes}, network: {{latency: 100ms}}, timeline: [{timeline}],
          transactions: {{rate: 200, size: 100}},
          protocol: {{dag: {{algorithm: {algorithm}, block-interval: 0s, cpu: {{block-check: 0, block-build: 0}}}}}}}}"
    ))
}

fn of_node(summary: &Summary, node: &str, figure: &str) -> f64 {
    summary.nodes[node][figure].mean.unwrap()
}

#[test]
fn the_hand_worked_cases_hold() {
    check_all("dag");
}

#[test]
#[ignore = "needs ../shared"]
fn so_do_those_of_the_model_and_of_real_machines() {
    check_all("dag-on-matrices");
}

#[test]
fn a_round_has_one_message_for_each_pair_or_three_if_certified() {
    for algorithm in DAGS {
        let summary = run(&ideal(algorithm, "7", 2.95, ""));
        let (rounds, each) = if algorithm == "bullshark" { (10.0, 3.0) } else { (30.0, 1.0) };
        assert_eq!(mean(&summary, "rounds"), rounds);
        assert_eq!(mean(&summary, "messages"), rounds * each * 42.0, "{algorithm}");
        assert_eq!(mean(&summary, "parents_per_block"), 7.0);
        assert_eq!(mean(&summary, "direct_commits"), mean(&summary, "main_blocks"));
    }
}

#[test]
fn leaders_and_quorums_go_by_stake() {
    let nodes = "{large: {stake: 4}, small: {count: 4}}";
    let alone = ("protocol.dag.leaders", "1");
    let summary = run(&with(ideal("mysticeti", nodes, 80.25, ""), &[alone]));
    assert_eq!(of_node(&summary, "large", "main_share"), 0.5);
    let height = |crash| mean(&run(&ideal("mysticeti", nodes, 20.0, crash)), "main_blocks");
    assert_eq!(height("{at: 0s, crash: large}"), 0.0);
    assert!(height("{at: 0s, crash: [small-0, small-1]}") > 100.0);
}

/// It fetches blocks after a short outage, and commits after one that passes the horizon.
#[test]
fn a_node_that_comes_back_pays_for_what_it_missed_and_loses_no_transaction() {
    for (algorithm, back) in DAGS.into_iter().flat_map(|name| [(name, 12), (name, 60)]) {
        let timeline = format!(
            "{{at: 10050ms, crash: node-2}}, {{at: {back}s, recover: all}}, {{at: 70s, set: {{transactions.rate: 0}}}}"
        );
        let summary = run(&ideal(algorithm, "6", 80.0, &timeline));
        let [there, away] =
            ["node-0", "node-2"].map(|node| move |of: &Summary, figure| of_node(of, node, figure));
        assert_eq!(away(&summary, "main_blocks"), there(&summary, "main_blocks"), "{algorithm}");
        assert_eq!(
            (mean(&summary, "pending_txs"), mean(&summary, "safety_violations")),
            (0.0, 0.0)
        );
        assert!(away(&summary, "synced_blocks") > 0.0 && there(&summary, "synced_blocks") < 3.0);
        if back == 60 {
            // The copies that found it down count too, so it is sent those 50 s twice.
            let bytes = away(&summary, "download_bytes") / there(&summary, "download_bytes");
            assert!((1.3..1.9).contains(&bytes), "{algorithm}: {bytes}");
        }
        assert_within(mean(&summary, "rounds"), there(&summary, "rounds"), 0.01);
    }
}

#[test]
fn the_author_of_an_orphaned_block_takes_its_transactions_back() {
    let timeline = "{at: 5s, delay: {from: node-1, to: all, by: 2s}}, {at: 20s, heal: all},
                    {at: 25s, set: {transactions.rate: 0}}";
    let overrides = [("protocol.dag.gc-depth", "3"), ("protocol.dag.round-timeout", "0s")];
    let summary = run(&with(ideal("mysticeti", "4", 30.0, timeline), &overrides));
    assert!(of_node(&summary, "node-1", "orphaned_blocks") > 100.0);
    assert_eq!((mean(&summary, "pending_txs"), mean(&summary, "safety_violations")), (0.0, 0.0));
}

#[test]
fn each_attacker_leaves_its_mark() {
    let against = |algorithm, behaviour: &str| {
        let nodes = format!("{{node: {{count: 6}}, x: {{behaviour: {behaviour}}}}}");
        let summary =
            run(&with(ideal(algorithm, &nodes, 70.0, ""), &[("protocol.dag.leaders", "1")]));
        assert_eq!(mean(&summary, "safety_violations"), 0.0);
        summary
    };
    assert!(mean(&against("mysticeti", "equivocate"), "equivocations") > 50.0);
    assert_eq!(mean(&against("bullshark", "equivocate"), "equivocations"), 0.0);
    // One round in seven takes the delay longer.
    let slowed = against("mysticeti", "{slow-leader: {by: 350ms}}");
    assert_within(mean(&slowed, "round_time_s"), 0.15, 0.01);
    let withheld = against("mysticeti", "{withhold: {to: 50%}}");
    let fetched = ["node-2", "node-3"].map(|node| of_node(&withheld, node, "synced_blocks"));
    assert!(fetched[0] == 0.0 && fetched[1] > 100.0, "{fetched:?}");
    assert_eq!(of_node(&against("mysticeti", "invalid-blocks"), "x", "proposed_blocks"), 0.0);
}

/// Each node's uplink carries its own load to the nine others.
#[test]
fn overload_fills_the_uplinks_and_resends_do_not_choke_them() {
    let overrides = [
        ("network.uplink", "450 kB/s"),
        ("transactions", "{rate: 1000, size: 1 kB}"),
        ("protocol.dag.max-block-size", "200 kB"),
        ("measure", "{steady: {from: 100s}}"),
    ];
    let summary = run(&with(ideal("mysticeti", "10", 400.0, ""), &overrides));
    assert_within(summary.windows["steady"]["throughput_tps"].mean.unwrap(), 500.0, 0.05);
    assert!(summary.findings.iter().any(|found| found.finding.text.contains("uplink of")));
}

/// Each node's one core checks the transactions of the nine others.
#[test]
fn resends_do_not_choke_a_full_cpu() {
    let overrides = [
        ("network.cores", "1"),
        ("transactions", "{rate: 1000, size: 1 kB, check: 2ms}"),
        ("protocol.dag.max-block-size", "200 kB"),
        ("measure", "{steady: {from: 100s}}"),
    ];
    let summary = run(&with(ideal("mysticeti", "10", 400.0, ""), &overrides));
    let throughput = summary.windows["steady"]["throughput_tps"].mean.unwrap();
    assert!((475.0..=556.0).contains(&throughput), "{throughput}");
}

#[test]
fn a_stalled_dag_with_no_stop_time_ends() {
    let stalled = ideal("mysticeti", "4", 1.0, "{at: 1s, crash: [node-0, node-1]}");
    assert_eq!(run(&with(stalled, &[("stop", "{blocks: 100}")])).stopped_by["stalled"], 1);
}

#[test]
fn impossible_settings_are_refused_with_their_key() {
    for (algorithm, path, value, cause) in [
        ("bullshark", "protocol.dag.leaders", "2", "must be 1"),
        ("mysticeti", "protocol.dag.leaders", "5", "from 1 to 4"),
        ("mahi-mahi", "protocol.dag.wave-length", "3", "from 4 to 5"),
        ("mysticeti", "protocol.dag.skip-after", "nevr", "or `never`"),
        ("mysticeti", "protocol.dag.max-block-size", "300 B", "cites all nodes"),
        ("mysticeti", "timeline", "[{at: 1s, set: {nodes: 5}}]", "nodes"),
    ] {
        let error =
            Study::new(&with(ideal(algorithm, "4", 1.0, ""), &[(path, value)])).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
