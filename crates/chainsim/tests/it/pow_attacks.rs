//! Attackers, leaders and fork choices, against formulas.

use chainsim::Registry;
use chainsim::engine::{NodeId, Rng};
use chainsim::pow::{Behaviour, LeaderRule, Move, Pow, Situation, Trials};

use crate::shortcuts::files;
use crate::*;

fn attack(share: f64, behaviour: &str, blocks: u64) -> Scenario {
    scenario(&format!(
        "{{runs: 16, stop: {{blocks: {blocks}}}, protocol: {{pow: {{difficulty: fixed}}}},
          nodes: {{attacker: {{hash-power: {share}, behaviour: {behaviour}}},
                   honest: {{count: 3, hash-power: {}}}}}}}",
        (1.0 - share) / 3.0
    ))
}

#[test]
fn a_selfish_miner_earns_what_eyal_and_sirer_derived() {
    for case in reference("pow")["selfish_mining"]["values"].as_array().unwrap() {
        let [alpha, gamma, revenue, main] =
            ["alpha", "gamma", "revenue_share", "main_chain_fraction"]
                .map(|key| case[key].as_f64().unwrap());
        let summary = run(&attack(alpha, &format!("{{selfish: {{gamma: {gamma}}}}}"), 25_000));
        assert_agrees(&summary.nodes["attacker"]["reward_share"], 16, revenue, 0.0);
        assert_agrees(&summary.metrics["stale_rate"], 16, 1.0 - main, 0.0);
        assert_agrees(&summary.metrics["tie_win_rate"], 16, gamma, 0.0);
    }
}

#[test]
fn at_the_threshold_selfish_mining_earns_its_share() {
    for case in reference("pow")["selfish_mining"]["threshold"].as_array().unwrap() {
        let alpha = case["alpha"].as_f64().unwrap();
        let summary =
            run(&attack(alpha, &format!("{{selfish: {{gamma: {}}}}}", case["gamma"]), 25_000));
        assert_agrees(&summary.metrics["attacker_share"], 16, alpha, 0.0);
    }
}

#[test]
fn gamma_arises_from_the_network() {
    let slow_honest = [("network.latency", "1s"), ("network.nodes.attacker.latency", "10ms")];
    let gamma =
        |network| run(&with(attack(0.3, "selfish", 10_000), network)).metrics["tie_win_rate"];
    // It is first at every node but the rival block's own miner.
    assert_agrees(&gamma(&slow_honest), 16, 2.0 / 3.0, 0.002);
    assert!(gamma(&slow_honest[..1]).mean < Some(0.01));
}

#[test]
fn double_spends_succeed_as_often_as_rosenfeld_derived() {
    let cases = reference("pow")["double_spend"]["probability"].as_array().unwrap().clone();
    let mut checked = 0;
    for case in cases.iter().filter(|case| case["exact"].as_f64() > Some(0.005)) {
        let [q, z, exact] = ["q", "z", "exact"].map(|key| case[key].as_f64().unwrap());
        // Giving up lowers the chance by at most (q/p)^m, here under 1e-5.
        let give_up = if q < 0.2 { 6 } else { 14 };
        let summary = run(&attack(
            q,
            &format!("{{double-spend: {{confirmations: {z}, give-up: {give_up}}}}}"),
            100_000,
        ));
        assert_agrees(&summary.metrics["double_spend_rate"], 16, exact, 1e-5);
        assert!(mean(&summary, "deepest_reorg") >= z);
        checked += 1;
    }
    assert_eq!(checked, 10);
}

#[test]
fn a_hopper_mines_only_the_cheap_periods() {
    let summary = run(&scenario(
        "{runs: 16, stop: {blocks: 4000}, protocol: {pow: {difficulty: {rescale: {every: 1000}}}},
          nodes: {hopper: {hash-power: 3, behaviour: {hopping: {leave-above: 0.5, return-below: 0.5}}}, loyal: {}},
          measure: {dear: {from: {height: 2001}, to: {height: 3000}}, cheap: {from: {height: 3001}}}}",
    ));
    assert_eq!(summary.windows["dear"]["attacker_share"].mean, Some(0.0));
    assert_agrees(&summary.windows["cheap"]["attacker_share"], 16, 0.75, 0.0);
    assert_agrees(&summary.windows["dear"]["block_time_s"], 16, 2400.0, 3.0);
    assert_agrees(&summary.windows["cheap"]["block_time_s"], 16, 150.0, 0.2);
}

/// Pairs of the true time and the timestamp, along the chain.
fn timestamps(rule: &str, forgery: &str) -> Vec<(f64, f64)> {
    let overrides = [("runs", "1"), ("protocol.pow.difficulty", rule)];
    let forger = attack(0.4, &format!("{{forged-timestamps: {forgery}}}"), 500);
    let blocks = files(study(&with(forger, &overrides))).remove("blocks.csv").unwrap();
    let times = |line: &str| {
        let cells: Vec<_> = line.split(',').collect();
        (cells[3].parse().unwrap(), cells[8].parse().unwrap())
    };
    blocks.lines().skip(1).map(times).collect()
}

#[test]
fn forged_timestamps_stay_within_each_rules_limits() {
    for (rule, median_of, ahead) in [
        ("bitcoin", 11, 7200.0),
        ("asert", 11, 7200.0),
        ("lwma", 11, 1350.0),
        ("homestead", 1, 15.0),
    ] {
        let late = timestamps(rule, "{ahead: 1d}");
        let lead = late.iter().map(|(time, stamp)| stamp - time).fold(0.0, f64::max);
        // Whole seconds are rounded down, by little in the luckiest of some 200 blocks.
        let rounding = if rule == "homestead" { 0.1 } else { 1e-6 };
        assert!(lead > ahead - rounding && lead < ahead + 3.0, "{rule}: {lead}");
        let early = timestamps(rule, "{behind: 1y}");
        let mut lowest = 0;
        for blocks in early.windows(median_of + 1) {
            let mut before: Vec<f64> = blocks[..median_of].iter().map(|block| block.1).collect();
            before.sort_by(f64::total_cmp);
            let margin = blocks[median_of].1 - before[median_of / 2];
            assert!(margin > 1.0 - 1e-6, "{rule}: {margin}");
            lowest += usize::from(margin < 1.0 + 1e-6);
        }
        assert!(lowest > 150, "{rule}: {lowest}");
    }
}

#[test]
fn a_time_warp_drives_the_difficulty_down() {
    let summary = run(&Scenario::load("time-warp").unwrap());
    assert!(summary.windows["last-period"]["block_time_s"].mean < Some(60.0));
}

#[test]
fn slots_have_one_leader_drawn_by_stake_or_in_turn() {
    let base = scenario(
        "{runs: 16, stop: {time: 6000s}, nodes: {a: {stake: 6}, b: {stake: 3}, c: {}, d: {stake: 0}},
          network: {latency: 1s}, protocol: {pow: {leader: stake, block-interval: 2s}}}",
    );
    let summary = run(&base);
    assert_eq!([mean(&summary, "main_blocks"), mean(&summary, "stale_rate")], [3000.0, 0.0]);
    for (node, share) in summary.nodes.values().zip([0.6, 0.3, 0.1, 0.0]) {
        assert_agrees(&node["main_share"], 16, share, 0.0);
    }
    let turns = [("protocol.pow.leader", "rotation"), ("timeline", "[{at: 3001s, crash: b}]")];
    let blocks = run(&with(base, &turns))
        .nodes
        .values()
        .map(|node| node["main_blocks"].mean.unwrap())
        .collect::<Vec<_>>();
    assert_eq!(blocks, [1800.0, 450.0, 300.0, 0.0]);
}

#[test]
fn a_consensus_delay_comes_before_each_block() {
    let delayed = |delay: &str| {
        run(&scenario(&format!(
            "{{runs: 8, stop: {{time: 10005s}}, nodes: 3, transactions: {{rate: 1}},
              protocol: {{pow: {{leader: rotation, block-interval: 10s, consensus-delay: {delay}}}}}}}"
        )))
    };
    let summary = delayed("4s");
    assert_eq!([mean(&summary, "total_blocks"), mean(&summary, "stale_rate")], [1000.0, 0.0]);
    assert_agrees(&summary.metrics["latency_s"], 8, 5.0 + 4.0, 0.0);
    // The next leader has not seen the block yet.
    assert_within(mean(&delayed("14s"), "stale_rate"), 0.5, 0.002);
}

#[test]
fn ghost_counts_stale_blocks_for_their_ancestors() {
    let base = scenario(
        "{stop: {time: 3000s}, nodes: 20, network: {latency: {exponential: {mean: 5s}}}, protocol: {pow: {block-interval: 1s, difficulty: fixed, fork-choice: ghost}}}",
    );
    let blocks = files(study(&base)).remove("blocks.csv").unwrap();
    let rows: Vec<Vec<&str>> =
        blocks.lines().skip(1).map(|line| line.split(',').collect()).collect();
    let mut weights = std::collections::HashMap::new();
    for row in rows.iter().rev() {
        let weight = *weights.entry(row[1]).and_modify(|weight| *weight += 1).or_insert(1);
        *weights.entry(row[5]).or_insert(0) += weight;
    }
    let mut tip = "genesis";
    while let Some(child) =
        rows.iter().rev().filter(|row| row[5] == tip).max_by_key(|row| weights[row[1]])
    {
        assert_eq!(child[7], "true");
        tip = child[1];
    }
    assert!(rows.iter().filter(|row| row[7] == "false").count() > 1000);
}

#[test]
fn the_deepest_reorganisation_is_that_of_the_partition() {
    let summary = run(&scenario(
        "{stop: {time: 1000s}, nodes: {a: {count: 2}, b: {}}, protocol: {pow: {leader: rotation, block-interval: 10s}},
          timeline: [{at: 1s, partition: [[a]]}, {at: 305s, heal: all}]}",
    ));
    assert_eq!([mean(&summary, "deepest_reorg"), mean(&summary, "stale_blocks")], [10.0, 10.0]);
}

/// Every node leads every slot.
struct Everyone;

impl LeaderRule for Everyone {
    fn elect(&self, _: u64, stakes: &[f64], _: &mut Rng) -> Vec<NodeId> {
        NodeId::all(stakes.len()).collect()
    }
}

#[derive(Clone)]
struct Hoarder;

impl Behaviour for Hoarder {
    fn decide(&mut self, _: &Situation, _: &mut Trials) -> Move {
        Move::Wait
    }
}

#[test]
fn a_leader_rule_and_a_behaviour_can_come_from_outside() {
    let pow = Pow::default()
        .with_leader_rule("everyone", |(), _| Ok(Everyone))
        .with_behaviour("hoarder", |(), _| Ok(Hoarder));
    let scenario = scenario(
        "{stop: {time: 100min}, nodes: {a: {}, b: {behaviour: hoarder}}, protocol: {pow: {leader: everyone}}}",
    );
    let summary = Study::with_registry(&scenario, &Registry::default().with(pow))
        .unwrap()
        .run()
        .unwrap()
        .summary;
    assert_eq!(
        ["main_blocks", "stale_blocks", "attacker_share"].map(|name| mean(&summary, name)),
        [10.0, 10.0, 0.0]
    );
}

#[test]
fn settings_that_contradict_each_other_are_refused() {
    let cases: &[(&[(&str, &str)], &str)] = &[
        (
            &[("protocol.pow.leader", "stake"), ("protocol.pow.difficulty", "asert")],
            "must be `fixed`",
        ),
        (
            &[("protocol.pow.leader", "stake"), ("nodes.a.behaviour", "hopping")],
            "needs `hash-race`",
        ),
        (&[("protocol.pow.leader", "stake"), ("rewards.pools.a.members", "m")], "need `hash-race`"),
        (
            &[("protocol.pow.consensus-delay", "1s"), ("nodes.a.behaviour", "selfish")],
            "when to publish",
        ),
        (
            &[("protocol.pow.fork-choice", "ghost"), ("nodes.a.behaviour.selfish.gamma", "1")],
            "given `gamma`",
        ),
        (&[("nodes.a.behaviour.selfish.gamma", "1.5")], "share from 0 to 1"),
        (&[("nodes.a.behaviour", "selfsh")], "did you mean `selfish`"),
        (&[("nodes.a.behaviour.hopping.leave-above", "0.1")], "must not be above"),
        (&[("transactions.fee", "1"), ("transactions.fee-per-byte", "1")], "only one of"),
        (&[("transactions.fill-by", "gas-price")], "no `gas`"),
        (&[("transactions.rate", "1e9")], "passes the limit"),
        (
            &[("transactions", "light"), ("protocol.pow.block-size", "1 MB")],
            "give `max-block-size`",
        ),
        (
            &[("transactions", "light"), ("protocol.pow.gas-limit", "5")],
            "without `transactions.gas`",
        ),
        (&[("protocol.pow.max-block-size", "1 MB")], "no `transactions`"),
        (&[("transactions.delay", "1s"), ("network.peers", "2")], "under gossip"),
        (&[("network.topology", "complete"), ("network.peers", "2")], "one of the two"),
        (
            &[("network.preset", "simblock"), ("network.tcp-congestion-control", "true")],
            "model of TCP",
        ),
        (&[("network.peers", "0")], "open some links"),
        (
            &[("network.peers", "2"), ("timeline", "[{at: 1s, set: {network.latency: 1s}}]")],
            "with `delay`",
        ),
        (&[("timeline", "[{at: 1s, set: {transactions.rate: 1}}]")], "no `transactions`"),
        (&[("timeline", "[{at: 1s, drop: {kind: blok}}]")], "did you mean `block`"),
        (&[("rewards.pools", "{a: {members: m}, m-0: {members: m-1}}")], "in two pools"),
        (&[("rewards.pools.m.members", "a")], "this is a group"),
        (&[("rewards.halving.every", "0")], "above zero"),
    ];
    for (overrides, cause) in cases {
        let base =
            scenario("{stop: {blocks: 5}, nodes: {a: {}, m: {count: 3}}, protocol: {pow: {}}}");
        let error = Study::new(&with(base, overrides))
            .err()
            .unwrap_or_else(|| panic!("{overrides:?} is accepted"));
        assert!(error.to_string().contains(cause), "{error}");
    }
}
