//! Proof of work against peers, formulas and real data.

use chainsim::engine::Seed;
use chainsim::pow::{Gd, GdVp};
use serde_json::{Value as Json, json};

use crate::*;

fn miners(parameters: &Json) -> Json {
    let powers = parameters["hash_power"].as_array().unwrap().iter().enumerate();
    powers.map(|(index, power)| (format!("m{index}"), json!({"hash-power": power}))).collect()
}

#[test]
fn it_agrees_with_blocksims_runs() {
    let cases = reference("pow")["blocksim_runs"].as_array().unwrap().clone();
    assert_eq!(cases.len(), 5);
    for case in cases {
        let parameters = &case["parameters"];
        let summary = run(&scenario(
            &json!({
                "runs": 1000,
                "stop": {"time": parameters["duration_s"]},
                "nodes": miners(parameters),
                "network": {"latency": {"exponential": {"mean": parameters["delay"]["mean_s"]}}},
                "protocol": {"pow": {
                    "block-interval": parameters["block_interval_s"],
                    "difficulty": "fixed",
                    "missing-parent": "pull",
                    "uncles": parameters["uncles"]["rule"],
                }},
                "rewards": {"block": parameters["block_reward"]},
            })
            .to_string(),
        ));
        let check = |found: &Estimate, mean: &Json, sd: &Json| {
            let error = sd.as_f64().unwrap() / parameters["runs"].as_f64().unwrap().sqrt();
            assert_agrees(found, summary.runs, mean.as_f64().unwrap(), error);
        };
        // That one describes a bug of BlockSim's, and is no figure of a run.
        let results = case["results"].as_object().unwrap().iter();
        for (figure, expected) in results.filter(|(figure, _)| *figure != "invalid_uncle_fraction")
        {
            match summary.metrics.get(figure) {
                Some(found) => check(found, &expected["mean"], &expected["sd"]),
                None => summary.nodes.values().enumerate().for_each(|(index, node)| {
                    check(&node[figure], &expected["mean"][index], &expected["sd"][index]);
                }),
            }
        }
    }
}

#[test]
fn it_agrees_with_miningsimulation_at_a_constant_delay() {
    for case in reference("pow")["constant_delay"].as_array().unwrap() {
        let delay = case["parameters"]["delay"]["seconds"].to_string();
        let summary =
            run(&with(example("nine-miners"), &[("network.latency", &delay), ("runs", "128")]));
        for (index, node) in summary.nodes.values().enumerate() {
            let expected = |figure: &str| case["results"][figure]["mean"][index].as_f64().unwrap();
            // Its README rounds block counts down, and gives no spread: ours stands in.
            let check = |figure: &str, expected: f64| {
                let error = node[figure].sd.unwrap() / 32_768f64.sqrt();
                assert_agrees(&node[figure], summary.runs, expected, error);
            };
            check("main_blocks", expected("main_blocks_by_miner") + 0.5);
            check("main_share", expected("main_share"));
            check(
                "stale_blocks",
                expected("stale_per_main_by_miner") * expected("main_blocks_by_miner"),
            );
        }
    }
}

#[test]
fn holding_orphans_makes_more_stale_blocks_than_pulling() {
    // From a separate model of the same rules, 1,000 runs a case.
    for (policy, expected) in [("pull", 0.1341), ("hold", 0.1418)] {
        let summary = run(&scenario(&format!(
            "{{runs: 1000, stop: {{time: 30000}}, network: {{latency: {{exponential: {{mean: 16}}}}}},
              nodes: {{a: {{hash-power: 40}}, b: {{hash-power: 30}}, c: {{hash-power: 15}},
                       d: {{hash-power: 10}}, e: {{hash-power: 5}}}},
              protocol: {{pow: {{block-interval: 60, difficulty: fixed, missing-parent: {policy}}}}}}}"
        )));
        assert_agrees(&summary.metrics["stale_rate"], 1000, expected, 0.015 / 1000f64.sqrt());
    }
}

fn settled_interval(difficulty: &str, blocks: u64, extra: &[(&str, &str)]) -> Estimate {
    let text = format!(
        "{{runs: 16, stop: {{blocks: {blocks}}}, nodes: 2, protocol: {{pow: {{difficulty: {difficulty}}}}},
          measure: {{settled: {{from: {{height: {}}}}}}}}}",
        blocks / 2 + 1
    );
    run(&with(scenario(&text), extra)).windows["settled"]["block_time_s"]
}

#[test]
fn retargets_settle_at_the_derived_intervals() {
    // With a short period, T N/(N-1) and T N/(N-2) differ from T by far more than the noise.
    assert_agrees(
        &settled_interval("{rescale: {every: 20}}", 100_000, &[]),
        16,
        600.0 * 20.0 / 19.0,
        0.0,
    );
    assert_agrees(
        &settled_interval("{bitcoin: {every: 40}}", 100_000, &[]),
        16,
        600.0 * 40.0 / 38.0,
        0.0,
    );
    assert_agrees(&settled_interval("rescale", 403_200, &[]), 16, 600.30, 0.0);
    assert_agrees(&settled_interval("bitcoin", 403_200, &[]), 16, 600.60, 0.0);
    assert_agrees(&settled_interval("asert", 100_000, &[]), 16, 600.0, 0.0);
}

#[test]
fn ethereums_rules_settle_at_the_derived_intervals() {
    let start = [("protocol.pow.block-interval", "14s")];
    let ln2 = std::f64::consts::LN_2;
    for (rule, step) in [("homestead", 10.0), ("byzantium", 9.0)] {
        let exact = format!("{{{rule}: {{whole-seconds: false}}}}");
        assert_agrees(&settled_interval(&exact, 60_000, &start), 16, step / ln2, 0.01);
    }
}

#[test]
fn growing_hash_power_keeps_blocks_fast_as_derived() {
    let growth = 1e-7;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("growth.csv");
    let row =
        |step| format!("{},{}\n", f64::from(step) * 5e3, libm::exp(growth * f64::from(step) * 5e3));
    std::fs::write(&path, format!("time,rate\n{}", (0..6000).map(row).collect::<String>()))
        .unwrap();
    let series = [("protocol.pow.total-hash-power.file", path.to_str().unwrap())];
    let asert = 600.0 / (1.0 + growth * 172_800.0 / std::f64::consts::LN_2);
    assert_agrees(&settled_interval("asert", 40_320, &series), 16, asert, 0.0);
    // L exp(g L) = N T, with the bias N/(N-1) of a constant rate.
    let epoch = (0..50).fold(1e6, |epoch, _| 2016.0 * 600.3 * libm::exp(-growth * epoch));
    assert_agrees(&settled_interval("rescale", 40_320, &series), 16, epoch / 2016.0, 0.0);
}

#[test]
fn after_the_shock_blocks_take_ten_times_the_target() {
    let summary = run(&example("shock"));
    assert_within(summary.windows["after"]["block_time_s"].mean.unwrap(), 6000.0, 0.02);
    // 2015 blocks at ten times the target and then, as the clamp is 4, 2016 at 2.5 times.
    assert_within(mean(&summary, "settling_time_s"), 2015.0 * 6000.0 + 2016.0 * 1500.0, 0.02);
    // The longest of n exponential gaps is about (ln n + 0.577) times their mean.
    assert_within(mean(&summary, "longest_gap_after_change_s"), 6000.0 * 8.186, 0.06);
}

#[test]
#[ignore = "needs ../shared"]
fn sixteen_years_of_bitcoin_replay() {
    let history = example_with_data("bitcoin-history");
    let summary = run(&with(history, &[("runs", "8")]));
    assert_within(mean(&summary, "simulated_s"), 505_705_606.0, 0.005);
    assert_within(mean(&summary, "final_difficulty"), 4.744e23, 0.12);
}

#[test]
fn the_geometric_distribution_is_right_from_one_to_1e30() {
    let sure = Gd::new(1.0).unwrap();
    assert_eq!(
        [sure.mass(1.0), sure.mass(2.0), sure.cumulative(0.0), sure.cumulative(1.0)],
        [1.0, 0.0, 0.0, 1.0]
    );
    assert_eq!([0.0, 0.5, 1.0].map(|u| sure.inverse(u)), [1.0; 3]);
    let die = Gd::new(6.0).unwrap();
    assert_within(die.mass(3.0), 25.0 / 216.0, 1e-14);
    assert_within(die.cumulative(3.5), 91.0 / 216.0, 1e-14);
    assert!((1..100).map(f64::from).all(|trials| die.inverse(die.cumulative(trials)) == trials));
    for difficulty in [1e16, 4.7e23, 1e30] {
        let gd = Gd::new(difficulty).unwrap();
        assert_within(gd.mass(1.0), 1.0 / difficulty, 1e-14);
        assert_within(gd.cumulative(1.0), 1.0 / difficulty, 1e-14);
        assert_within(gd.cumulative(difficulty), 1.0 - libm::exp(-1.0), 1e-14);
        assert_within(gd.inverse(0.5), difficulty * std::f64::consts::LN_2, 1e-14);
    }
    for difficulty in [1.5, 1e3, 1e30] {
        let (gd, mut rng) = (Gd::new(difficulty).unwrap(), Seed::new(0, 0).stream("gd", 0));
        assert_within(
            (0..160_000).map(|_| gd.sample(&mut rng)).sum::<f64>() / 160_000.0,
            difficulty,
            0.01,
        );
    }
    assert!([0.5, f64::NAN, f64::INFINITY].into_iter().all(|bad| Gd::new(bad).is_err()));
}

#[test]
fn gd_vp_multiplies_the_chances_of_its_stretches() {
    let gdvp = GdVp::new(&[(2.0, 2.0), (0.0, 1.0), (1.0, 4.0)], 10.0).unwrap();
    let masses = [0.5, 0.25, 0.0625, 0.01875, 0.016875];
    let mut sum = 0.0;
    for (trial, mass) in (1..).map(f64::from).zip(masses) {
        sum += mass;
        assert_within(gdvp.mass(trial), mass, 1e-14);
        assert_within(gdvp.cumulative(trial), sum, 1e-14);
        assert_eq!(gdvp.inverse(sum - mass / 2.0), trial);
    }
    let huge = GdVp::new(&[(6e22, 1e23)], 2e23).unwrap();
    assert_within(huge.inverse(0.9) / 1e20, 4005.17018598809, 1e-12);
}
