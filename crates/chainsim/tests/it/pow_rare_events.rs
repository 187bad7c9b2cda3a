//! Double spends that are too rare to sample plainly.

use chainsim::{Scope, Threshold};

use crate::*;

fn attempts(share: u32, confirmations: u32, sampling: &str, blocks: u32) -> Scenario {
    scenario(&format!(
        "{{runs: 8, stop: {{blocks: {blocks}}}, protocol: {{pow: {{difficulty: fixed}}}},
          nodes: {{x: {{hash-power: {share}, behaviour: {{double-spend: {{confirmations: {confirmations}, sampling: {sampling}}}}}}},
                  h: {{count: 4, hash-power: {}}}}}}}",
        f64::from(100 - share) / 4.0
    ))
}

/// Rosenfeld's formula: twice the chance that the attacker has `z` blocks before the others do.
fn exact(share: u32, z: u32) -> f64 {
    let q = f64::from(share) / 100.0;
    let mut term = q.powi(z as i32);
    (0..z).fold(0.0, |sum, others| {
        let this = term;
        term *= (1.0 - q) * f64::from(z + others) / f64::from(others + 1);
        sum + 2.0 * this
    })
}

#[test]
fn estimates_agree_with_the_formula_from_one_in_a_hundred_to_one_in_ten_to_the_fifteen() {
    assert_within(exact(10, 32), 7.8e-16, 1e-3);
    for (share, z) in [(20, 7), (10, 6), (10, 16), (20, 40), (10, 32), (30, 180)] {
        let summary = run(&attempts(share, z, "importance", 1000 * z));
        assert_agrees(&summary.metrics["double_spend_rate"], 8, exact(share, z), 0.0);
        assert!(mean(&summary, "double_spend_error") < 0.1);
        assert!(!summary.metrics.contains_key("main_blocks"));
    }
}

#[test]
fn under_delay_they_agree_with_plain_sampling() {
    let [plain, weighed] =
        [("plain", 400_000), ("importance", 40_000)].map(|(sampling, blocks)| {
            let more =
                [("network.latency", "2min"), ("nodes.x.behaviour.double-spend.give-up", "8")];
            run(&with(attempts(20, 6, sampling, blocks), &more)).metrics["double_spend_rate"]
        });
    assert_agrees(&weighed, 8, plain.mean.unwrap(), plain.sd.unwrap() / 8f64.sqrt());
    assert!(plain.ci95.unwrap()[0] > exact(20, 6));
}

#[test]
fn nineteen_intervals_in_twenty_cover_the_exact_value() {
    let covers = |&seed: &u32| {
        let summary =
            run(&with(attempts(10, 32, "importance", 4000), &[("seed", &seed.to_string())]));
        let [low, high] = summary.metrics["double_spend_rate"].ci95.unwrap();
        (low..=high).contains(&exact(10, 32))
    };
    let covered = (0..200).filter(covers).count();
    println!("{covered} of 200");
    assert!((184..=196).contains(&covered), "{covered}");
}

#[test]
fn a_threshold_finds_the_confirmations_for_one_in_a_billion() {
    let range = ("nodes.x.behaviour.double-spend.confirmations", "1..40");
    let search = Threshold::new(
        &attempts(10, 1, "importance", 5000),
        range,
        Scope::Whole,
        "double_spend_rate",
        "1e-9",
    );
    assert!(exact(10, 18) > 1e-9 && exact(10, 19) < 1e-9);
    assert_eq!(search.unwrap().find(&Registry::default()).unwrap().value, Some(19.0));
}

#[test]
fn with_no_success_only_plain_sampling_has_a_bound_and_both_warn() {
    let plain = run(&attempts(10, 32, "plain", 5000));
    assert!(plain.metrics["double_spend_rate"].ci95.unwrap()[1] > 1e-3);
    assert_eq!(plain.metrics["double_spend_error"].mean, None);
    let hopeless = [("nodes.x.behaviour.double-spend.give-up", "1")];
    let weighed = run(&with(attempts(1, 300, "importance", 300), &hopeless));
    let rate = weighed.metrics["double_spend_rate"];
    assert_eq!((rate.mean, rate.ci95), (Some(0.0), None));
    for summary in [plain, weighed] {
        assert!(summary.findings.iter().any(|found| found.finding.kind == "few-hits"));
    }
}

#[test]
fn importance_is_refused_where_its_weights_would_be_wrong() {
    for (path, value, cause) in [
        ("protocol.pow.difficulty", "bitcoin", "must be `fixed`"),
        ("protocol.pow.leader", "stake", "needs `hash-race`"),
        ("nodes.h.behaviour", "selfish", "exactly one miner"),
    ] {
        let refused = Study::new(&with(attempts(10, 6, "importance", 10), &[(path, value)]));
        assert!(refused.err().unwrap().to_string().contains(cause), "{cause}");
    }
}
