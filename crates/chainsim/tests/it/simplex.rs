//! Simplex and Minimmit against hand-worked times and counts.

use crate::bft_oracles::{commits, down, ideal};
use crate::*;

pub(crate) const VIEWS: [&str; 2] = ["simplex", "minimmit"];

fn times(scenario: &Scenario) -> Vec<u64> {
    commits(scenario, "node-0").into_iter().map(|commit| commit.0).collect()
}

/// With I = 1 s and d = 0.1 s, a view takes I + 2d.
#[test]
fn messages_and_times_of_a_view() {
    for (algorithm, per_pair, finality) in [("simplex", 4.0, 300), ("minimmit", 2.0, 200)] {
        for (nodes, forwards) in [(6, true), (11, true), (6, false)] {
            let forwarding = ("protocol.bft.simplex.forward-certificates", &*forwards.to_string());
            let scenario = with(ideal(algorithm, nodes, 12.5, ""), &[forwarding]);
            let each = per_pair * (nodes * (nodes - 1)) as f64 / if forwards { 1.0 } else { 2.0 };
            assert_eq!(mean(&run(&scenario), "messages"), 10.0 * each, "{algorithm}");
            assert_eq!(
                times(&scenario),
                Vec::from_iter((0..10).map(|view| 1000 + 1200 * view + finality))
            );
        }
    }
}

/// A crashed leader's view takes I + `leader-timeout` + d, and d once it has been silent for 5 s.
#[test]
fn a_crashed_leader_costs_a_timeout_until_it_is_skipped() {
    for algorithm in VIEWS {
        for (skip_after, later) in [("5s", 1300), ("never", 3300)] {
            let skipping = ("protocol.bft.simplex.skip-after", skip_after);
            let scenario = with(ideal(algorithm, 6, 14.0, &down(&[1])), &[skipping]);
            let gaps = Vec::from_iter(times(&scenario).windows(2).map(|pair| pair[1] - pair[0]));
            assert_eq!(gaps[..6], [3300, 1200, 1200, 1200, 1200, later], "{algorithm}");
            assert_eq!(mean(&run(&scenario), "round_changes"), 2.0);
        }
    }
}

#[test]
fn minimmit_changes_view_with_a_fifth_down_and_a_count_still_ends() {
    let counting = with(ideal("minimmit", 10, 1.0, &down(&[3, 7])), &[("stop", "{blocks: 1}")]);
    let summary = run(&counting);
    assert_eq!((summary.stopped_by["stalled"], mean(&summary, "main_blocks")), (1, 0.0));
    assert!(mean(&summary, "round_changes") > 1000.0);
    assert!(mean(&run(&ideal("simplex", 10, 30.0, &down(&[3, 7]))), "main_blocks") > 15.0);
}

#[test]
fn an_idle_chain_sends_nothing_and_wakes_up() {
    for algorithm in VIEWS {
        let pauses =
            "{at: 5s, set: {transactions.rate: 0}}, {at: 100s, set: {transactions.rate: 20}},
                      {at: 105s, set: {transactions.rate: 0}}";
        let idle = ("measure", "{idle: {from: 10s, to: 100s}}");
        let summary = run(&with(ideal(algorithm, 6, 120.0, pauses), &[idle]));
        assert_eq!(summary.windows["idle"]["messages"].mean, Some(0.0));
        assert_eq!((mean(&summary, "pending_txs"), mean(&summary, "round_changes")), (0.0, 0.0));
    }
}

/// Of the 2 (n − 1) certificates that reach a node in a view, none is new when all are in step.
#[test]
fn stale_certificates_cost_no_cpu() {
    let busy = |forwards| {
        let overrides = [
            ("network.cores", "1"),
            ("protocol.bft.cpu.message-check", "1ms"),
            ("protocol.bft.simplex.forward-certificates", forwards),
        ];
        mean(&run(&with(ideal("simplex", 10, 12.9, ""), &overrides)), "cpu_utilisation_max")
    };
    assert_eq!(busy("true"), busy("false"));
    assert_within(busy("true"), 10.0 * 18e-3 / 12.9, 1e-9);
}

#[test]
fn a_slow_leader_delays_its_own_blocks_and_a_withholder_sends_fewer() {
    let among = |behaviour: &str| {
        let nodes = format!("{{node: {{count: 5}}, x: {{behaviour: {behaviour}}}}}");
        with(ideal("simplex", 6, 8.5, ""), &[("nodes", &nodes)])
    };
    assert_eq!(times(&among("{slow-leader: {by: 400ms}}"))[4..6], [6100, 7700]);
    assert_eq!(mean(&run(&among("{withhold: {to: 60%}}")), "proposal_messages"), 5.0 * 5.0 + 3.0);
}
