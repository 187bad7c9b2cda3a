//! The chain of Praos: fork choice, roll-back, and what the figures count.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use chainsim::engine::Time;
use serde_json::{Value as Json, json};

use crate::leios_model::{Line, Log, QUIRKS};
use crate::*;

const VARIANTS: [&str; 6] = [
    "short",
    "full",
    "full-with-tx-references",
    "full-without-ibs",
    "linear",
    "linear-with-tx-references",
];

const SPLIT: &str = "[{at: 10.5s, partition: [[a, b]]}, {at: 70.5s, heal: all}]";

/// Two equal pools at the ends of a line, each with half of the load, which ends at 60 s.
fn halves(
    variant: &str,
    seed: u32,
    secs: u32,
    keys: &[(&str, &str)],
    timeline: &str,
) -> (Line, Scenario) {
    let line =
        Line::new(4).set("d", "stake", json!(1000)).set("d", "tx-generation-weight", json!(1));
    let seed = seed.to_string();
    let common = [
        ("leios-variant", variant),
        ("seed", &seed),
        ("rb-generation-probability", "0.2"),
        ("tx-stop-time", "60"),
        ("leios-stage-length-slots", "3"),
        ("ib-generation-probability", "0.5"),
        ("ib-shards", "1"),
        ("ib-shard-group-count", "1"),
        ("leios-header-diffusion-time-ms", "400"),
        ("linear-vote-stage-length-slots", "1"),
        ("linear-diffuse-stage-length-slots", "1"),
        // Each half can certify by itself.
        ("quorum-weight-fraction", "0.3"),
    ];
    let scenario = with(line.scenario(secs, &[&common, keys].concat()), &[("timeline", timeline)]);
    (line, scenario)
}

struct Rb {
    id: String,
    slot: u64,
    producer: String,
    height: u64,
    vrf: u64,
}

fn rbs(log: &Log) -> Vec<Rb> {
    let mut heights = BTreeMap::new();
    let read = |rb: &Json| {
        let text = |key: &str| rb[key].as_str().unwrap().to_owned();
        let height = rb["parent"]["id"].as_str().map_or(0, |parent| heights[parent]) + 1;
        heights.insert(text("id"), height);
        let [slot, vrf] = ["slot", "vrf"].map(|key| rb[key].as_u64().unwrap());
        Rb { id: text("id"), slot, producer: text("producer"), height, vrf }
    };
    log.all("RBGenerated", json!({})).into_iter().map(read).collect()
}

/// The tips of all four nodes at a time, and the RBs made until then.
fn tips_at(scenario: &Scenario, secs: f64) -> (BTreeSet<String>, Vec<Rb>) {
    let study = study(scenario);
    let mut stepper = study.step(0);
    stepper.run_until(Time::from_nanos((secs * 1e9) as u64));
    let tip = |node| stepper.node(node).unwrap()["tip"].as_str().unwrap().to_owned();
    let mut rbs = rbs(&Log::of(scenario));
    rbs.retain(|rb| rb.slot <= secs as u64);
    (["a", "b", "c", "d"].map(tip).into(), rbs)
}

fn longest(rbs: &[Rb]) -> &Rb {
    rbs.iter().max_by_key(|rb| (rb.height, Reverse(rb.vrf))).unwrap()
}

#[test]
fn after_a_partition_all_nodes_follow_the_longer_fork() {
    let (mut later_but_shorter, mut ties) = (0, 0);
    for seed in 0..42 {
        let variant = VARIANTS[seed as usize % 6];
        let (_line, scenario) = halves(variant, seed, 73, &[], SPLIT);
        let (tips, rbs) = tips_at(&scenario, 72.99);
        let best = longest(&rbs);
        assert_eq!(tips, [best.id.clone()].into(), "{variant}, seed {seed}");
        later_but_shorter += u32::from(rbs.last().unwrap().height < best.height);
        ties += u32::from(rbs.iter().filter(|rb| rb.height == best.height).count() > 1);
    }
    assert!(later_but_shorter > 0 && ties > 0, "{later_but_shorter} {ties}");
}

#[test]
fn with_quirks_the_latest_slot_wins() {
    let mut shorter_wins = 0;
    for seed in 0..24 {
        let (_line, scenario) =
            halves(["short", "linear"][seed as usize % 2], seed, 73, &[QUIRKS], SPLIT);
        let (tips, rbs) = tips_at(&scenario, 72.99);
        let latest = rbs.last().unwrap();
        assert!(tips.iter().all(|tip| tip.starts_with(&format!("{}-", latest.slot))), "{seed}");
        shorter_wins += u32::from(latest.height < longest(&rbs).height);
    }
    assert!(shorter_wins > 0);
}

#[test]
fn the_transactions_of_a_dropped_fork_reach_the_ledger() {
    let only_ebs = [("praos-fallback-enabled", "false")];
    let forgetful = [only_ebs[0], ("linear-tx-max-age-slots", "5")];
    let capped = [("leios-mempool-size-bytes", "8000")];
    let cases = VARIANTS.map(|variant| (variant, &[][..])).into_iter().chain([
        ("linear", &only_ebs[..]),
        ("linear-with-tx-references", &only_ebs),
        ("linear-with-tx-references", &forgetful),
        ("linear-with-tx-references", &capped),
    ]);
    for (variant, keys) in cases {
        for seed in 0..3 {
            let (_line, scenario) = halves(variant, seed, 200, keys, SPLIT);
            let summary = run(&scenario);
            let figures = ["confirmed_txs", "tx_in_ledger", "pending_txs"];
            let case = format!("{variant} {keys:?} {seed}");
            assert_eq!(figures.map(|name| mean(&summary, name)), [61.0, 61.0, 0.0], "{case}");
            assert!(mean(&summary, "rb_generated") > mean(&summary, "main_blocks"), "{case}");
        }
    }
}

#[test]
fn each_input_is_spent_once_whichever_fork_spent_it_first() {
    for (seed, variant) in (0..).zip(VARIANTS) {
        let (_line, scenario) =
            halves(variant, seed, 200, &[("tx-conflict-fraction", "0.5")], SPLIT);
        let inputs = Log::of(&scenario).pick("TXGenerated", json!({}), "input_id");
        let inputs = inputs.iter().map(Json::as_u64).collect::<BTreeSet<_>>().len() as f64;
        let summary = run(&scenario);
        let figures = ["confirmed_txs", "rejected_txs", "pending_txs"];
        assert_eq!(
            figures.map(|name| mean(&summary, name)),
            [inputs, 61.0 - inputs, 0.0],
            "{variant}"
        );
    }
}

#[test]
fn only_with_quirks_does_the_ledger_count_a_dropped_fork() {
    let apart = "[{at: 0s, partition: [[a, b]]}]";
    let figures = |keys| {
        let (_line, scenario) = halves("short", 0, 120, keys, apart);
        let summary = run(&scenario);
        ["confirmed_txs", "tx_in_ledger"].map(|name| mean(&summary, name))
    };
    let [confirmed, in_ledger] = figures(&[]);
    assert!(confirmed < 61.0 && in_ledger == confirmed);
    assert_eq!(figures(&[QUIRKS]), [confirmed, 61.0]);
}

#[test]
fn nodes_converge_although_blocks_are_lost_and_come_out_of_order() {
    let timeline = "[{at: 0s, partition: [[d]]}, {at: 20.5s, crash: a}, {at: 70.5s, heal: all},
                     {at: 70.5s, drop: {kind: rb, share: 50%}}, {at: 80.5s, heal: all},
                     {at: 90.5s, recover: a}]";
    for (seed, variant) in (0..).zip(VARIANTS) {
        let (_line, scenario) = halves(variant, seed, 100, &[], timeline);
        let (tips, rbs) = tips_at(&scenario, 99.99);
        assert_eq!(tips, [longest(&rbs).id.clone()].into(), "{variant}");
    }
}

#[test]
fn a_fork_that_only_crashed_nodes_hold_is_not_the_main_chain() {
    // `a` has made 60 slots' worth of blocks alone when it crashes, and `d` only 20 by the end.
    let timeline = "[{at: 0s, partition: [[a]]}, {at: 0s, crash: d}, {at: 60.5s, crash: a},
                     {at: 60.5s, recover: d}]";
    for keys in [&[][..], &[QUIRKS]] {
        let keys = [keys, &[("rb-generation-probability", "1")]].concat();
        let (_line, scenario) = halves("linear", 0, 80, &keys, timeline);
        let rbs = rbs(&Log::of(&scenario));
        let made_by = |node| rbs.iter().filter(|rb| rb.producer == node).count() as f64;
        assert!(made_by("a") > made_by("d") && made_by("d") > 0.0);
        assert_eq!(mean(&run(&scenario), "main_blocks"), made_by("d"));
    }
}

#[test]
fn a_crash_while_it_makes_an_rb_loses_no_transaction() {
    for variant in ["short", "linear"] {
        let keys = [
            ("leios-variant", variant),
            ("rb-generation-probability", "1"),
            ("rb-generation-cpu-time-ms", "400"),
            ("tx-stop-time", "5"),
        ];
        let (line, timeline) = (Line::new(2), "[{at: 3.2s, crash: a}, {at: 3.8s, recover: a}]");
        let summary = run(&with(line.scenario(8, &keys), &[("timeline", timeline)]));
        assert_eq!(["main_blocks", "confirmed_txs"].map(|name| mean(&summary, name)), [7.0, 6.0]);
    }
}

#[test]
fn a_fault_that_changes_nothing_changes_no_figure() {
    let idle = "[{at: 1s, every: 7s, heal: all}, {at: 2.01s, every: 5s, recover: all},
                 {at: 3s, drop: {kind: eb, share: 0%}}, {at: 1h, crash: a}]";
    for (variant, keys) in VARIANTS.into_iter().flat_map(|v| [(v, &[][..]), (v, &[QUIRKS])]) {
        let figures = |timeline| {
            let (_line, scenario) = halves(variant, 0, 100, keys, timeline);
            json!(run(&scenario).metrics)
        };
        assert_eq!(figures(idle), figures("[]"), "{variant} {keys:?}");
    }
}

#[test]
fn only_with_quirks_does_a_node_owe_an_eb_for_ever() {
    // `d` is away while `a` endorses EBs, and then has to fill the blocks alone.
    let timeline = "[{at: 0s, crash: d}, {at: 40.5s, recover: d}, {at: 50.5s, crash: a}]";
    let ebs_of_d = |keys: &[_]| {
        let keys = [keys, &[("praos-fallback-enabled", "false"), ("tx-stop-time", "200")]].concat();
        let (_line, scenario) = halves("linear", 0, 150, &keys, timeline);
        let slots = Log::of(&scenario).pick("EBGenerated", json!({"producer": "d"}), "slot");
        slots.iter().filter(|slot| slot.as_u64() > Some(50)).count()
    };
    assert!(ebs_of_d(&[]) > 0);
    assert_eq!(ebs_of_d(&[QUIRKS]), 0);
}
