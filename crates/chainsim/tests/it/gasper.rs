//! Gasper, against hand-worked cases and the answers of Ethereum's executable specification.

use chainsim::gasper::Event;

use crate::*;

/// `nodes` and `timeline` are YAML, and `keys` go under `protocol.gasper`.
fn gasper(slots: u32, nodes: &str, keys: &str, timeline: &str) -> Scenario {
    scenario(&format!(
        "{{stop: {{time: {}s}}, nodes: {nodes}, network: {{latency: 100ms}}, timeline: [{timeline}],
          protocol: {{gasper: {{{keys}}}}}}}",
        12 * slots + 6
    ))
}

fn of_node(summary: &Summary, node: &str, figure: &str) -> f64 {
    summary.nodes[node][figure].mean.unwrap()
}

#[test]
fn the_reference_cases_hold() {
    cases::check_all("ethereum");
}

/// `tools/gasper_spec_check.py` wrote the answers.
#[test]
fn heads_checkpoints_and_balances_are_those_of_the_executable_specification() {
    let histories = reference("gasper-spec")["histories"].as_array().unwrap().clone();
    assert!(!histories.is_empty());
    for history in histories {
        let drawn = scenario(&history["scenario"].to_string());
        let (mut answers, mut held) = (Vec::new(), [0; 2]);
        for (_, event) in
            study(&drawn).events::<Event>(0, &["VoteCast", "CheckpointsChanged"]).unwrap()
        {
            match event {
                Event::CheckpointsChanged { node, justified_epoch, finalised_epoch, .. }
                    if &*node == "a" =>
                {
                    held = [justified_epoch, finalised_epoch];
                }
                Event::VoteCast { node, slot, head, .. } if &*node == "a" => {
                    answers.push(format!("{slot}:{head}:{}:{}", held[0], held[1]));
                }
                _ => {}
            }
        }
        assert_eq!(answers.join(" "), history["votes"].as_str().unwrap());
        let balance = mean(&run(&drawn), "validator_balance_eth");
        assert_within(balance, history["validator_balance_eth"].as_f64().unwrap(), 1e-12);
    }
}

/// A million validators have a base reward of 32 × 357 gwei, and earn 14, 26 and 14 64ths of it.
/// The epochs 0 to 3 are judged as the epochs 1 to 4 end.
#[test]
fn perfect_validators_earn_the_three_flags() {
    let summary = run(&gasper(160, "4", "votes: pooled", ""));
    let earned = (mean(&summary, "validator_balance_eth") - 32.0) * 1e9;
    assert_within(earned, 4.0 * (2499.0 + 4641.0 + 2499.0), 1e-6);
}

#[test]
fn both_sides_of_a_long_partition_finalise_and_nobody_is_slashable() {
    let keys = "votes: pooled, slots-per-epoch: 8, inactivity-quotient: 1000";
    let summary = run(&gasper(800, "4", keys, "{at: 0s, partition: [[node-0, node-1]]}"));
    assert!(mean(&summary, "safety_violations") > 0.0);
    assert_eq!(mean(&summary, "slashable_stake_share"), 0.0);
    assert!(mean(&summary, "finalised_epoch") > 90.0);
}

#[test]
fn a_node_that_recovers_catches_up_before_it_proposes() {
    let outage = "{at: 30s, crash: node-3}, {at: 1199s, recover: node-3}";
    let summary = run(&gasper(200, "4", "votes: pooled, proposers: [node-3, node-0]", outage));
    // It misses the even slots from 4 to 98, and has the chain by slot 100.
    assert_eq!(mean(&summary, "main_blocks"), 200.0 - 48.0);
    assert_eq!(mean(&summary, "stale_blocks"), 0.0);
    assert_within(mean(&summary, "propagation_p50_s"), 0.1, 1e-9);
}

#[test]
fn a_node_that_gets_no_blobs_has_each_block_only_from_its_child() {
    let keys = "votes: pooled, blobs: 3, proposers: [a]";
    let nodes = "{a: {stake: 1}, b: {stake: 0}}";
    let summary = run(&gasper(10, nodes, keys, "{at: 0s, drop: {kind: blob}}"));
    assert_within(mean(&summary, "propagation_p90_s"), 12.3, 1e-9);
}

/// A column of 6 blobs has 12,864 B.
#[test]
fn a_node_gets_one_column_for_each_validator_and_at_least_eight() {
    let nodes = "{a: {stake: 979}, b: {stake: 1}, c: {stake: 20}}";
    let keys = "votes: pooled, validators: 1000, blobs: 6, proposers: [a]";
    let summary = run(&gasper(1, nodes, keys, ""));
    assert_eq!(of_node(&summary, "b", "download_bytes"), 1e5 + 8.0 * 12_864.0);
    assert_eq!(of_node(&summary, "c", "download_bytes"), 1e5 + 20.0 * 12_864.0);
}

#[test]
fn a_block_that_still_spreads_at_the_stop_is_not_stale() {
    for stop in ["{time: 120s}", "{blocks: 10}"] {
        let summary = run(&with(gasper(0, "5", "", ""), &[("stop", stop)]));
        assert_eq!(
            [mean(&summary, "main_blocks"), mean(&summary, "missed_slot_rate")],
            [10.0, 0.0]
        );
    }
}

/// With stake β and one slot, the honest block is lost if β is above the boost, or 2β above 1 − β.
#[test]
fn an_ex_ante_attack_wins_where_the_formula_says() {
    for (stake, boost, wins) in [(32, 40, false), (35, 40, true), (20, 25, false), (20, 15, true)] {
        let nodes = format!(
            "{{h: {{stake: {}}}, x: {{stake: {stake}, behaviour: ex-ante-reorg}}}}",
            100 - stake
        );
        let keys = format!(
            "votes: pooled, attest-early: false, proposer-boost: {boost}%, proposers: [h, h, h, x, h, h, h, h]"
        );
        let summary = run(&gasper(7, &nodes, &keys, ""));
        assert_eq!(of_node(&summary, "h", "stale_blocks"), f64::from(wins), "{stake} %, {boost} %");
    }
}

#[test]
fn pooled_votes_and_subnets_give_the_same_chain_where_votes_are_on_time() {
    let nodes =
        "{h: {count: 30}, late: {count: 8, behaviour: {late-proposer: {by: 5s}}}, off: {count: 4}}";
    let levels = ["pooled", "subnets"].map(|votes| {
        let keys = format!("votes: {votes}, validators: 8400, slots-per-epoch: 8");
        let network = "{regions: world, dissemination: gossipsub, uplink: 50 Mb/s}";
        run(&with(gasper(64, nodes, &keys, "{at: 100s, crash: off}"), &[("network", network)]))
    });
    assert!(mean(&levels[0], "stale_blocks") > 0.0);
    for figure in
        ["main_blocks", "stale_blocks", "finalised_epoch", "finality_s", "head_vote_share"]
    {
        assert_within(mean(&levels[1], figure), mean(&levels[0], figure), 1e-3);
    }
    assert!(mean(&levels[1], "upload_bytes") > 1.5 * mean(&levels[0], "upload_bytes"));
}

#[test]
fn a_run_that_can_never_reach_its_stop_ends() {
    let dead =
        with(gasper(0, "3", "votes: pooled", "{at: 30s, crash: all}"), &[("stop", "{blocks: 9}")]);
    assert_eq!(run(&dead).stopped_by["stalled"], 1);
}

#[test]
fn impossible_settings_are_refused_by_their_key() {
    for (keys, cause) in [
        ("attest-at: 12s", "attest-at`: must be above zero, and below `slot-time`"),
        ("attest-at: 9s", "aggregate-at`: is 8s, before `attest-at`"),
        ("proposers: [node-9]", "node-9"),
        ("validators: 0", "validators`: must be from 1"),
    ] {
        let error = Study::new(&gasper(1, "4", keys, "")).err().unwrap().to_string();
        assert!(error.replace('`', "").contains(&cause.replace('`', "")), "{error}");
    }
}
