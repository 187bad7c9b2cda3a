//! How proof of work behaves: changes in mid-run, faults, windows and the ends of runs.

use chainsim::engine::Time;
use chainsim::pow::{Cause, Event};

use crate::*;

const PAIR: &str = "{stop: {blocks: 2000}, nodes: {a: {}, b: {}}, network: {latency: 1s},
                     protocol: {pow: {difficulty: fixed}}}";

fn events(scenario: &Scenario, kinds: &[&str]) -> Vec<(Time, Event)> {
    study(scenario).events(0, kinds).unwrap()
}

/// When each block was mined and then received: (sender, receiver, sent, delay), in seconds.
fn deliveries(scenario: &Scenario) -> Vec<(String, String, f64, f64)> {
    let (mut mined, mut found) = (std::collections::HashMap::new(), Vec::new());
    for (time, event) in events(scenario, &["BlockMined", "BlockReceived"]) {
        match event {
            Event::BlockMined { block, .. } => drop(mined.insert(block, time)),
            Event::BlockReceived { block, sender, node, .. } => {
                let sent = mined[&block];
                found.push((
                    sender.to_string(),
                    node.to_string(),
                    sent.secs(),
                    (time - sent).secs(),
                ));
            }
            other => panic!("{other:?} was not asked for"),
        }
    }
    found
}

#[test]
fn the_scale_of_hash_power_does_not_matter() {
    for rule in [
        "fixed",
        "rescale",
        "bitcoin",
        "litecoin",
        "digishield",
        "homestead",
        "byzantium",
        "asert",
        "lwma",
        "sma",
    ] {
        let at_scale = |power: &str| {
            let text = format!(
                "{{stop: {{blocks: 4500}}, nodes: {{m: {{count: 3, hash-power: {power}}}}},
                  protocol: {{pow: {{block-interval: 10s, difficulty: {rule}}}}}}}"
            );
            mean(&run(&scenario(&text)), "simulated_s")
        };
        assert_within(at_scale("0.0001"), at_scale("50 EH/s"), 1e-6);
    }
}

#[test]
fn joiners_raise_the_difficulty_and_the_interval_returns() {
    let summary = run(&with(example("bee"), &[("runs", "8"), ("measure.late.from", "100d")]));
    assert_within(mean(&summary, "final_difficulty"), 40e12 * 600.0, 0.04);
    assert_within(summary.windows["late"]["block_time_s"].mean.unwrap(), 600.0, 0.02);
    let share = |node: &str, figure: &str| summary.nodes[node][figure].mean.unwrap();
    let days = mean(&summary, "simulated_s") / 86_400.0;
    assert_within(share("miners-39", "hash_share"), (days - 60.0) / days / 40.0, 0.01);
    assert!(share("miners-39", "main_blocks") > 0.0);
}

#[test]
fn a_change_of_hash_power_keeps_the_draw() {
    let changes = "[{at: 1s, set: {nodes.a.hash-power: 4}}, {at: 2s, set: {nodes.a.hash-power: 0}},
                    {at: 3s, set: {nodes.a.hash-power: 4}}]";
    let changed = with(scenario(PAIR), &[("timeline", changes)]);
    let deadlines =
        events(&changed, &["DeadlineMoved"]).into_iter().map(|(_, event)| match event {
            Event::DeadlineMoved {
                cause: Cause::HashPower,
                old_deadline_s,
                new_deadline_s,
                ..
            } => (old_deadline_s, new_deadline_s),
            other => panic!("{other:?}"),
        });
    let [(Some(first), Some(faster)), (Some(_), None), (None, Some(resumed))] =
        deadlines.collect::<Vec<_>>()[..]
    else {
        panic!("three moves were expected")
    };
    assert_within(faster - 1.0, (first - 1.0) / 4.0, 1e-9);
    assert_within(resumed, faster + 1.0, 1e-9);
    assert_eq!(mean(&run(&changed), "deadlines_moved"), 3.0);
}

#[test]
fn the_fourth_experiment_forks_across_a_retarget_at_every_seed() {
    let study = study(&Scenario::load("bee-fork").unwrap());
    for run in 0..40 {
        let moves = study.events::<Event>(run, &["DeadlineMoved"]).unwrap();
        let is_switch = |event: &Event| {
            matches!(event, Event::DeadlineMoved { cause: Cause::Reorganisation, old_difficulty, new_difficulty, .. }
                if old_difficulty != new_difficulty)
        };
        assert!(moves.iter().filter(|(_, event)| is_switch(event)).count() >= 5, "run {run}");
    }
}

#[test]
fn longest_and_most_work_differ_once_difficulty_varies() {
    // Apart, each side retargets to one block a minute, so `a`, which stops halfway, has
    // fewer blocks and more work.
    let split = "{runs: 40, stop: {time: 2d}, nodes: {a: {hash-power: 9}, b: {hash-power: 1}},
                  protocol: {pow: {block-interval: 1min, difficulty: {lwma: {window: 10}}}},
                  timeline: [{at: 0s, partition: [a, b]}, {at: 47h, heal: all},
                             {at: 1d, set: {nodes.a.hash-power: 0}}]}";
    let share_of_b = |choice| {
        let summary = run(&with(scenario(split), &[("protocol.pow.fork-choice", choice)]));
        summary.nodes["b"]["main_share"].mean.unwrap()
    };
    assert!(share_of_b("most-work") < 0.1);
    assert!(share_of_b("longest") == 1.0);
}

#[test]
fn a_matrix_gives_each_direction_its_own_latency() {
    let exact =
        with(example("latency-matrix"), &[("network.latency.matrix.sd", "0"), ("stop.time", "1h")]);
    let found = deliveries(&exact);
    for (from, to, expected) in
        [("tokyo", "lima", 0.1255), ("lima", "tokyo", 0.127), ("paris", "lima", 0.095)]
    {
        let delays: Vec<_> =
            found.iter().filter(|d| d.0 == from && d.1 == to).map(|d| d.3).collect();
        assert!(!delays.is_empty() && delays.iter().all(|&delay| delay == expected), "{delays:?}");
    }
}

#[test]
fn links_change_for_later_sends_only() {
    let timeline = "[{at: 1d, delay: {from: a, to: b, by: 4s}}, {at: 2d, restore: {from: a, to: b}},
                     {at: 3d, set: {network.latency: 2s}}, {at: 4d, set: {network.nodes.b.latency: 3s}},
                     {at: 5d, cut: {from: b, to: a}}]";
    let found = deliveries(&with(scenario(PAIR), &[("timeline", timeline)]));
    assert!(found.iter().any(|d| d.2 > 6.0 * 86_400.0));
    for (from, _, sent, delay) in found {
        let expected = match ((sent / 86_400.0) as u32, from.as_str()) {
            (1, "a") => 5.0,
            (0..3, _) => 1.0,
            (3, _) => 2.0,
            (4, _) | (5.., "a") => 3.0,
            _ => panic!("a block crossed the cut link"),
        };
        assert_eq!(delay, expected, "from {from} at {sent}");
    }
}

#[test]
fn nodes_catch_up_after_a_cut_or_a_crash() {
    let trio = "{runs: 10, stop: {time: 20d}, nodes: 3, network: {latency: 1s},
                 protocol: {pow: {difficulty: fixed}}, measure: {after: {from: 3d}}}";
    for timeline in [
        "[{at: 1d, cut: {from: node-0, to: all}}, {at: 2d, restore: {from: node-0, to: all}}]",
        "[{at: 1d, partition: [node-0]}, {at: 2d, heal: all}]",
        "[{at: 1d, crash: node-0}, {at: 2d, recover: node-0}]",
        "[{at: 1d, set: {nodes: 1}}, {at: 2d, set: {nodes: 3}}]",
    ] {
        let summary = run(&with(scenario(trio), &[("timeline", timeline)]));
        assert_agrees(&summary.windows["after"]["stale_rate"], 10, 2.0 / 3.0 / 600.0, 0.0);
    }
}

#[test]
fn propagation_is_the_time_to_reach_a_share_of_the_nodes() {
    let text = "{runs: 10, stop: {blocks: 300}, nodes: 10, protocol: {pow: {}},
                 network: {latency: {exponential: {mean: 1s}}}}";
    let summary = run(&scenario(text));
    // The miner counts, so these are the 4th and the 8th of 9 exponential delays.
    let order = |k: u32| (0..k).map(|taken| 1.0 / f64::from(9 - taken)).sum::<f64>();
    assert_agrees(&summary.metrics["propagation_p50_s"], 10, order(4), 0.0);
    assert_agrees(&summary.metrics["propagation_p90_s"], 10, order(8), 0.0);
}

#[test]
fn windows_split_the_run_without_gap_or_overlap() {
    for (first, second) in
        [("{to: 5d}", "{from: 5d}"), ("{to: {height: 700}}", "{from: {height: 701}}")]
    {
        let windows =
            [("measure.one", first), ("measure.two", second), ("measure.never.from", "9y")];
        let summary = run(&with(with(scenario(PAIR), &windows), &[("network.latency", "60s")]));
        for figure in ["simulated_s", "main_blocks", "total_blocks"] {
            let part = |window: &str| summary.windows[window][figure].mean.unwrap();
            assert_within(part("one") + part("two"), mean(&summary, figure), 1e-12);
        }
        // Those of the network are for the whole run only.
        let of_periods = summary.metrics.keys().take_while(|name| *name != "block_hops");
        assert!(summary.windows["never"].keys().eq(of_periods));
        assert_eq!(summary.windows["never"]["main_blocks"].mean, None);
    }
}

#[test]
fn entries_repeat_by_time_and_by_height() {
    let fired = |timeline: &str| {
        let toggled =
            with(scenario(PAIR), &[("timeline", timeline), ("stop", "{time: 10d, blocks: 1000}")]);
        events(&toggled, &["HashPowerChanged"]).len()
    };
    // Each firing is a change, as the other entry takes it back.
    let (set, back) = ("set: {nodes.a.hash-power: 1.1}", "set: {nodes.a.hash-power: 1}");
    let by_time =
        format!("[{{at: 1d, every: 12h, until: 3d, {set}}}, {{at: 1h, every: 12h, {back}}}]");
    assert_eq!(fired(&by_time), 2 * 5);
    let every = "every: {blocks: 100}";
    let by_height = format!(
        "[{{at: {{height: 50}}, {every}, {set}}}, {{at: {{height: 60}}, {every}, {back}}}]"
    );
    assert_eq!(fired(&by_height), 2 * 10);
}

#[test]
fn a_run_that_cannot_reach_its_stop_ends_and_says_why() {
    let stop = |overrides: &[(&str, &str)]| {
        let summary = run(&with(scenario(PAIR), overrides));
        let reason = summary.stopped_by.keys().next().unwrap().clone();
        assert!(summary.findings.iter().any(|found| found.finding.kind == reason));
        reason
    };
    let leave = "{at: 1d, set: {nodes.all.hash-power: 0}}";
    assert_eq!(stop(&[("timeline", leave)]), "empty-queue");
    let futile = format!("[{leave}, {{at: 0s, every: 1min, set: {{network.latency: 2s}}}}]");
    assert_eq!(stop(&[("timeline", &futile)]), "empty-queue");
    assert_eq!(stop(&[("protocol.pow.initial-difficulty", "1e30")]), "clock-limit");
    assert_eq!(stop(&[("protocol.pow.block-interval", "1y")]), "clock-limit");
}

#[test]
fn a_run_with_no_blocks_is_a_result() {
    let summary = run(&with(scenario(PAIR), &[("stop", "{time: 1ms}"), ("runs", "3")]));
    assert_eq!((mean(&summary, "main_blocks"), mean(&summary, "simulated_s")), (0.0, 0.001));
    assert_eq!(summary.metrics["stale_rate"], Estimate::default());
    assert_eq!(summary.nodes["a"]["hash_share"].mean, Some(0.5));
    assert_eq!((&*summary.findings[0].finding.kind, summary.findings[0].runs), ("no-blocks", 3));
}
