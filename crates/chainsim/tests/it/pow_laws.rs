//! The laws that hold for every family, on the cases in which proof of work could break them.

use chainsim::engine::Time;
use chainsim::pow::Event;

use crate::shortcuts::{assert_same, files};
use crate::*;

const NETWORKS: [&str; 5] = [
    "{latency: 9s}",
    "{latency: {exponential: {mean: 20s}}}",
    "{peers: 2, latency: {uniform: {min: 0s, max: 4s}}, bandwidth: 20 kB/s}",
    "{preset: simblock, bandwidth: 20 kB/s, compact-blocks: {size: 1 kB}}",
    "{topology: {small-world: {}}, bandwidth: 20 kB/s}",
];

/// Drawn hash power, transactions, uncles, a mining pool and a lossy link.
fn busy(network: &str, entries: &str) -> Scenario {
    scenario(&format!(
        "{{stop: {{time: 2h}}, network: {network},
          nodes: {{a: {{count: 3, hash-power: 2}}, m: {{count: 9, hash-power: {{uniform: {{min: 1, max: 2}}}}}}}},
          transactions: {{rate: 0.2, fee: {{exponential: {{mean: 1}}}}}},
          rewards: {{pools: {{a-0: {{members: a, payout: pay-per-share}}}}}},
          protocol: {{pow: {{block-interval: 30s, difficulty: asert, uncles: strict, ties: random}}}},
          timeline: [{{at: 10min, drop: {{from: m-1, share: 0.3}}}}, {{at: 40min, restore: {{from: m-1, to: all}}}}, {entries}]}}"
    ))
}

fn events_before(scenario: &Scenario, end: Time) -> Vec<(Time, Event)> {
    let mut events = study(scenario).events(0, &[]).unwrap();
    events.retain(|(time, _)| *time < end);
    assert!(events.len() > 500);
    events
}

#[test]
fn the_future_does_not_act_on_the_past() {
    for network in NETWORKS {
        let mut actions = vec![
            "set: {nodes.m.count: 40}",
            "set: {nodes.m.count: 2, transactions.rate: 1}",
            "crash: a, partition: [m-3]",
        ];
        // Room in the first group moves the ids of the second.
        actions.extend(network.starts_with("{latency").then_some("set: {nodes.a.count: 40}"));
        let (hour, plain) = (Time::from_secs(3600), busy(network, ""));
        let (past, figures) = (events_before(&plain, hour), run(&plain).metrics);
        for action in actions {
            let changed = |at| busy(network, &format!("{{at: {at}, {action}}}"));
            assert!(events_before(&changed("1h"), hour) == past, "{network}, {action}");
            assert_eq!(run(&changed("1y")).metrics, figures, "{network}, {action}");
        }
        let rule = "{at: {height: 200}, set: {protocol.pow.difficulty: byzantium}}";
        assert!(events_before(&busy(network, rule), hour) == past, "{network}");
    }
}

#[test]
fn joiners_link_up_when_they_join() {
    for network in ["peers: 4", "topology: {small-world: {}}", "topology: complete"] {
        let text = format!(
            "{{runs: 4, stop: {{time: 2h}}, nodes: 20, network: {{{network}, latency: 100ms}},
              protocol: {{pow: {{block-interval: 30s, difficulty: fixed, total-hash-power: 1}}}},
              timeline: [{{at: 30min, set: {{nodes: 100}}}}, {{at: 40min, crash: node-90}}, {{at: 50min, recover: node-90}}],
              measure: {{late: {{from: 1h}}}}}}"
        );
        let summary = run(&scenario(&text));
        // A hop takes 0.38 s, and a few hops reach everyone.
        let late = |figure: &str| summary.windows["late"][figure].mean.unwrap();
        assert!((0.38..2.3).contains(&late("propagation_p90_s")), "{network}");
        assert!(late("stale_rate") < 0.08 && summary.findings.is_empty(), "{network}");
    }
}

#[test]
fn nothing_changed_is_no_change() {
    let saved = |scenario: &Scenario| {
        let mut files = files(study(scenario));
        files.retain(|name, _| name.ends_with(".csv") || name == "trace");
        files
    };
    for network in NETWORKS {
        let entries = "{at: 41min, every: 7s, heal: all}, {at: 1s, every: 7s, recover: all,
            restore: {from: a, to: m}, delay: {from: m, to: a, by: 0s}, drop: {from: a, share: 0},
            set: {transactions.rate: 0.2, nodes.m.count: 9, nodes.m.hash-power: {uniform: {min: 1, max: 2}}}},
            {at: {height: 50}, set: {protocol.pow.difficulty: asert}}";
        assert_same(&saved(&busy(network, "")), &saved(&busy(network, entries)));
    }
}

#[test]
fn healing_one_link_sends_nothing_on_the_others() {
    let text = "{stop: {time: 1d}, nodes: {a: {}, b: {}, c: {hash-power: 0}}, protocol: {pow: {block-interval: 1min}},
                 network: {latency: {exponential: {mean: 20s}}},
                 timeline: [{at: 0s, every: 10s, cut: {from: a, to: c}}, {at: 5s, every: 10s, heal: all}]}";
    let stale_rate = |overrides| run(&with(scenario(text), overrides)).metrics["stale_rate"];
    let whole = stale_rate(&[("runs", "16"), ("timeline", "null")]);
    assert_agrees(&stale_rate(&[("runs", "16")]), 16, whole.mean.unwrap(), whole.sd.unwrap() / 4.0);
}

/// The first nodes get the same share of the main blocks.
#[track_caller]
fn assert_alike(scenario: &Scenario, count: usize) {
    let summary = run(scenario);
    let shares: Vec<_> =
        summary.nodes.values().take(count).map(|node| node["main_share"]).collect();
    let mean = shares.iter().map(|share| share.mean.unwrap()).sum::<f64>() / count as f64;
    shares.iter().for_each(|share| assert_agrees(share, summary.runs, mean, 0.0));
}

#[test]
fn equal_miners_get_equal_shares_of_a_short_run() {
    for choice in ["longest", "ghost"] {
        assert_alike(
            &scenario(&format!(
                "{{runs: 4000, stop: {{time: 10min}}, nodes: 3, network: {{latency: 2min}},
                  protocol: {{pow: {{block-interval: 1min, difficulty: fixed, fork-choice: {choice}}}}}}}"
            )),
            3,
        );
    }
}

#[test]
fn equal_selfish_miners_get_equal_shares() {
    for (behaviour, network) in [
        ("selfish", "{}"),
        ("selfish", "{latency: 1s}"),
        ("{selfish: {gamma: 0.5}}", "{}"),
        ("selfish", "{topology: complete, latency: 1s}"),
    ] {
        let text = format!(
            "{{runs: 16, stop: {{blocks: 3000}}, network: {network}, protocol: {{pow: {{difficulty: fixed}}}},
              nodes: {{a: {{hash-power: 25, behaviour: {behaviour}}}, b: {{hash-power: 25, behaviour: {behaviour}}},
                       honest: {{count: 5, hash-power: 10}}}}}}"
        );
        assert_alike(&scenario(&text), 2);
    }
}

#[test]
fn chains_that_are_shared_at_once_have_equal_chances() {
    // While the three are apart, `a` and `b` make a block each. Then `c` builds on one of them.
    for network in ["{latency: 1s}", "{topology: complete, latency: 1s}"] {
        let text = format!(
            "{{runs: 400, stop: {{time: 35s}}, nodes: {{a: {{}}, b: {{}}, c: {{}}}}, network: {network},
              protocol: {{pow: {{leader: rotation, block-interval: 10s}}}},
              timeline: [{{at: 0s, partition: [a, b]}}, {{at: 21s, heal: all}}]}}"
        );
        assert_alike(&scenario(&text), 2);
    }
}

#[test]
fn at_no_latency_an_answer_does_not_overtake_its_cause() {
    let text = "{stop: {blocks: 5000}, protocol: {pow: {difficulty: fixed}},
                 nodes: {attacker: {hash-power: 3, behaviour: selfish}, honest: {count: 7}}}";
    let [instant, quick] =
        ["0s", "1ms"].map(|latency| run(&with(scenario(text), &[("network.latency", latency)])));
    assert_eq!(mean(&instant, "tie_win_rate"), 0.0);
    assert_within(mean(&instant, "reorgs"), mean(&quick, "reorgs"), 0.1);
}

#[test]
fn the_unit_of_stake_does_not_matter() {
    let at_scale = |scale: f64| {
        let nodes = format!("{{a: {{stake: {}}}, b: {{count: 3, stake: {scale}}}}}", 2.0 * scale);
        run(&scenario(&format!(
            "{{stop: {{blocks: 500}}, nodes: {nodes}, protocol: {{pow: {{leader: stake}}}}}}"
        )))
    };
    let blocks = |summary: Summary| {
        summary.nodes.values().map(|node| node["main_blocks"]).collect::<Vec<_>>()
    };
    assert_eq!(blocks(at_scale(0.001)), blocks(at_scale(7e12)));
}

#[test]
fn the_chain_of_a_dead_node_does_not_count() {
    let summary = run(&scenario(
        "{stop: {time: 305s}, nodes: {a: {count: 2}, b: {}}, protocol: {pow: {leader: rotation, block-interval: 10s}},
          timeline: [{at: 0s, partition: [b]}, {at: 301s, crash: a}]}",
    ));
    assert_eq!([mean(&summary, "main_blocks"), mean(&summary, "stale_blocks")], [10.0, 20.0]);
}

#[test]
fn a_double_spend_is_judged_by_the_honest_nodes_chain() {
    let rate = |overrides: &[(&str, &str)]| {
        let short = with(
            Scenario::load("double-spend").unwrap(),
            &[("runs", "2"), ("stop", "{blocks: 5000}")],
        );
        mean(&run(&with(short, overrides)), "double_spend_rate")
    };
    // Slow links waste the honest work under `longest`, and GHOST still counts it.
    let slow = ("network.latency", "20min");
    let [prompt, longest] = [rate(&[]), rate(&[slow])];
    let ghost = rate(&[slow, ("protocol.pow.fork-choice", "ghost")]);
    assert!(longest > 3.0 * prompt.max(ghost), "{prompt}, {longest}, {ghost}");
    let unheard = ("timeline", "[{at: 0s, cut: {from: attacker, to: honest}}]");
    assert_eq!(rate(&[unheard]), 0.0);
}

fn findings(scenario: &Scenario) -> Vec<String> {
    run(scenario)
        .findings
        .into_iter()
        .map(|found| format!("{}: {}", found.finding.kind, found.finding.text))
        .collect()
}

#[test]
fn a_load_that_blocks_cannot_hold_is_a_finding() {
    for model in ["full", "light"] {
        let at = |rate| {
            findings(&scenario(&format!(
                "{{stop: {{time: 2h}}, nodes: 3, transactions: {{model: {model}, rate: {rate}, size: 100 B}},
                  protocol: {{pow: {{block-interval: 20s, max-block-size: 2 kB}}}}}}"
            )))
        };
        assert_eq!(at(0.3), Vec::<String>::new());
        let found = at(2.0);
        assert!(
            found[0].starts_with("backlog: The backlog grows, because blocks have too little room"),
            "{found:?}"
        );
    }
    let short = "{stop: {time: 25s}, nodes: 3, transactions: {}, protocol: {pow: {leader: stake, block-interval: 10s}}}";
    assert!(findings(&scenario(short))[0].starts_with("start-up"));
}

#[test]
fn a_key_that_has_no_effect_gets_a_notice() {
    let (slots, light) = (("protocol.pow.leader", "stake"), ("transactions.model", "light"));
    let (off, gossip) = (("transactions.model", "off"), ("network.peers", "2"));
    let cases: &[(&[(&str, &str)], &str)] = &[
        (&[("nodes.a.hash-power", "2")], "nodes.a.stake=3"),
        (&[slots, ("nodes.a.stake", "3")], "nodes.a.hash-power=3"),
        (&[("nodes.a.hash-power", "0")], "nodes.a.behaviour=selfish"),
        (
            &[("protocol.pow.difficulty", "fixed")],
            "nodes.a.behaviour={forged-timestamps: {ahead: 1h}}",
        ),
        (&[slots], "protocol.pow.total-hash-power=5"),
        (&[slots], "protocol.pow.initial-difficulty=5"),
        (&[("nodes.a.behaviour", "selfish")], "protocol.pow.future-limit=1s"),
        (
            &[("protocol.pow.difficulty", "homestead"), ("protocol.pow.initial-difficulty", "40")],
            "protocol.pow.block-interval=1s",
        ),
        (&[("nodes", "1")], "protocol.pow.ties=random"),
        (&[], "protocol.pow.block-size=2 MB"),
        (&[off], "protocol.pow.max-block-size=2 MB"),
        (&[off], "transactions.rate=3"),
        (&[light], "transactions.max-pool-txs=3"),
        (&[light], "transactions.value=3"),
        (&[light], "transactions.fill-by=fee-per-byte"),
        (&[("network.nodes.m.latency", "1s")], "network.latency=3s"),
        (&[gossip, ("network.latency", "1s")], "network.regions=world"),
        (&[gossip, ("protocol.pow.block-size", "1 kB")], "network.compact-blocks=true"),
        (&[], "rewards.halving={every: 100}"),
        (&[], "rewards.period=2d"),
    ];
    let base = || {
        scenario(
            "{stop: {blocks: 5, time: 1d}, nodes: {a: {}, m: {count: 3}}, protocol: {pow: {}}}",
        )
    };
    for (setting, idle) in cases {
        let (key, value) = idle.split_once('=').unwrap();
        assert_eq!(study(&with(base(), setting)).notices(), Vec::<String>::new(), "{setting:?}");
        let notices = study(&with(with(base(), setting), &[(key, value)])).notices();
        let start = format!("note: `{key}` has no effect, as ");
        assert!(matches!(&notices[..], [only] if only.starts_with(&start)), "{idle}: {notices:?}");
    }
    let change = [("timeline", "[{at: 1s, set: {nodes.m.stake: 2}}]"), ("nodes.m.hash-power", "1")];
    assert!(study(&with(base(), &change)).notices()[0].contains("changing `nodes.m.stake`"));
}

#[test]
fn a_saved_scenario_reruns_without_notices() {
    for more in [
        "transactions: off",
        "transactions: off, network: {peers: 2}",
        "transactions: {model: light, gas: {price: 1}}, rewards: {pools: {a: {members: m}}}",
        "transactions: full, network: {preset: simblock}",
    ] {
        let text = format!(
            "{{stop: {{time: 1min}}, nodes: {{a: {{}}, m: {{count: 3}}}}, protocol: pow, {more}}}"
        );
        let saved = files(study(&scenario(&text))).remove("scenario.yaml").unwrap();
        assert_eq!(study(&scenario(&saved)).notices(), Vec::<String>::new(), "{more}");
    }
}

/// Without its fault or attack, each preset makes blocks on time, wastes few, and has no finding.
#[test]
fn the_controls_of_the_presets_are_healthy() {
    let honest = |node| vec![(node, "honest")];
    let calm = || vec![("timeline", "null")];
    for (preset, control, interval) in [
        ("selfish-mining", honest("nodes.attacker.behaviour"), 600.0),
        ("double-spend", honest("nodes.attacker.behaviour"), 600.0),
        ("coin-hopping", honest("nodes.hopper.behaviour"), 600.0),
        ("time-warp", honest("nodes.cartel.behaviour"), 600.0),
        ("bee-fork", calm(), 600.0),
        ("stake", calm(), 12.0),
        ("bitcoin-fees", vec![("timeline", "null"), ("stop.time", "2d")], 600.0),
    ] {
        let preset_scenario = Scenario::load(preset).unwrap();
        assert_eq!(study(&preset_scenario).notices(), Vec::<String>::new(), "{preset}");
        let summary = run(&with(with(preset_scenario, &control), &[("runs", "2")]));
        // Four standard errors of a mean of exponential gaps.
        let noise = 4.0 / (2.0 * mean(&summary, "main_blocks")).sqrt();
        assert_within(mean(&summary, "block_time_s"), interval, noise);
        assert!(
            mean(&summary, "stale_rate") < 0.01 && mean(&summary, "deepest_reorg") <= 2.0,
            "{preset}"
        );
        assert!(summary.findings.is_empty(), "{preset}: {:?}", summary.findings);
    }
}

#[test]
fn intervals_stay_within_what_a_figure_can_be() {
    let interval = |preset: &str, overrides: &[(&str, &str)], figure: &str| {
        let summary = run(&with(Scenario::load(preset).unwrap(), overrides));
        (summary.metrics[figure].ci95.unwrap(), summary)
    };
    let noisy = [("runs", "2"), ("stop", "{blocks: 20}"), ("network.latency", "2min")];
    assert!(interval("bitcoin", &noisy, "stale_rate").0[0] >= 0.0);
    let weak = [("runs", "3"), ("stop", "{blocks: 2000}"), ("nodes.attacker.hash-power", "3")];
    let ([low, high], summary) = interval("double-spend", &weak, "double_spend_rate");
    // Wilson's bound for none of n is z² / (n + z²).
    let trials = 3.0 * mean(&summary, "double_spend_trials");
    assert_eq!(low, 0.0);
    assert_within(high, 3.8415 / (trials + 3.8415), 1e-4);
}
