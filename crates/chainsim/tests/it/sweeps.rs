//! Sweeps and thresholds, against formulas.

use std::collections::HashMap;
use std::fs;

use chainsim::pow::{Ancestry, DifficultyRule, Pow};
use chainsim::{Crossing, Registry, Scope, Sweep, SweepResults, Threshold};

use crate::*;

const TINY: &str = "{runs: 10, stop: {blocks: 50}, nodes: 2, protocol: {pow: {difficulty: fixed}}}";
const POWER: &str = "nodes.attacker.hash-power";

fn sweep(scenario: &Scenario, path: &str, values: &str) -> Sweep {
    Sweep::new(scenario, &[(path.into(), values.into())], &Registry::default()).unwrap()
}

fn finish(sweep: Sweep, folder: &Path) -> SweepResults {
    sweep.open(folder).unwrap().run().unwrap()
}

fn rows(path: &Path) -> Vec<HashMap<String, String>> {
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

fn selfish(gamma: &str) -> Scenario {
    let behaviour = format!("{{selfish: {{gamma: {gamma}}}}}");
    let honest = "{hash-power: 67}";
    with(example("selfish"), &[("nodes.attacker.behaviour", &behaviour), ("nodes.honest", honest)])
}

fn crossing(scenario: &Scenario, vary: (&str, &str), scope: Scope, figures: [&str; 2]) -> Crossing {
    let search = Threshold::new(scenario, vary, scope, figures[0], figures[1]).unwrap();
    search.find(&Registry::default()).unwrap()
}

#[test]
fn a_sweep_follows_eyal_and_sirers_curve() {
    let folder = tempfile::tempdir().unwrap();
    let results = finish(
        sweep(&with(example("selfish"), &[("stop.blocks", "20000")]), POWER, "10..50:10"),
        folder.path(),
    );
    assert_eq!(results.points.len(), 5);
    for point in results.points {
        let power: f64 = point.labels[0].parse().unwrap();
        let (a, gamma) = (power / (power + 67.0), 0.5);
        let won = a * (1.0 - a) * (1.0 - a) * (4.0 * a + gamma * (1.0 - 2.0 * a)) - a * a * a;
        let expected = won / (1.0 - a * (1.0 + (2.0 - a) * a));
        let found = point.metrics["attacker_share"];
        let error = found.sd.unwrap() / f64::from(point.runs).sqrt();
        assert!((found.mean.unwrap() - expected).abs() < 4.0 * error, "{power}: {found:?}");
    }
}

#[test]
fn selfish_mining_pays_from_a_third_or_a_quarter() {
    for (gamma, expected) in [("0", 33.5), ("0.5", 67.0 / 3.0)] {
        let scenario = with(selfish(gamma), &[("stop.blocks", "30000")]);
        let attacker = Scope::Node("attacker".into());
        let found = crossing(&scenario, (POWER, "10..50"), attacker, ["main_share", "hash_share"]);
        let ([low, high], value) = (found.ci95.unwrap(), found.value.unwrap());
        assert!(low < value && value < high && high - low < 2.0, "{}", found.text);
        // The interval's whole width is four standard errors.
        assert!((value - expected).abs() < high - low, "{}", found.text);
    }
}

#[test]
fn a_search_finds_a_level_or_a_whole_number_or_says_that_there_is_none() {
    let find = |vary, figures| crossing(&scenario(TINY), vary, Scope::Whole, figures);
    let interval = ("protocol.pow.block-interval", "1..20min");
    let found = find(interval, ["block_time_s", "300"]);
    let [low, high] = found.ci95.unwrap();
    assert!((found.value.unwrap() - 5.0).abs() < high - low && high - low < 2.0, "{}", found.text);
    let none = find(interval, ["block_time_s", "1e6"]);
    assert!(none.value.is_none() && none.text.contains("stays below"), "{}", none.text);
    let whole = find(("stop.blocks", "1..100"), ["main_blocks", "41.5"]);
    assert_eq!((whole.value, whole.ci95), (Some(42.0), Some([41.0, 42.0])));
}

#[test]
fn intervals_cover_a_known_mean_95_times_in_100() {
    let folder = tempfile::tempdir().unwrap();
    let points = finish(sweep(&scenario(TINY), "seed", "1..1000"), folder.path()).points;
    let intervals = points.iter().map(|point| point.metrics["block_time_s"].ci95.unwrap());
    let covered = intervals.filter(|&[low, high]| (low..high).contains(&600.0)).count();
    assert!((930..=970).contains(&covered), "{covered}");
}

#[test]
fn labelled_cases_share_their_random_streams() {
    let cases =
        "[{label: '=base'}, {label: slow, set: {protocol.pow.block-interval: 606s, nodes: 2}}]";
    let overrides = [("sweep", &*format!("{{case: {cases}}}")), ("measure.late.from", "100min")];
    let scenario = with(scenario(TINY), &overrides);
    let folder = tempfile::tempdir().unwrap();
    let results = finish(Sweep::new(&scenario, &[], &Registry::default()).unwrap(), folder.path());
    assert_eq!(results.points[0].metrics, run(&scenario).metrics);
    let differences = rows(&folder.path().join("differences.csv"));
    let paired = differences.iter().find(|row| row["metric"] == "block_time_s").unwrap();
    let [low, high] = ["ci95_low", "ci95_high"].map(|end| paired[end].parse::<f64>().unwrap());
    assert!(4.0 < low && high < 8.0, "{paired:?}");
    let runs = rows(&folder.path().join("runs.csv"));
    assert_eq!((runs.len(), &*runs[0]["case"]), (20, "'=base"));
    assert!(runs[0].contains_key("late.block_time_s"));
    let summary = rows(&folder.path().join("summary.csv"));
    assert!(summary.iter().any(|row| row["window"] == "late" && row["node"].is_empty()));
    assert!(summary.iter().any(|row| row["node"] == "node-1" && row["window"].is_empty()));
}

#[test]
fn runs_are_added_until_the_interval_is_narrow_and_a_torn_journal_resumes() {
    let until = |max_runs| {
        let sweep = sweep(&scenario(TINY), "stop.blocks", "25,400");
        sweep.until(Scope::Whole, "block_time_s", "4%", max_runs).unwrap()
    };
    let folder = tempfile::tempdir().unwrap();
    let first = finish(until(1000), folder.path());
    assert!(first.points[0].runs > 3 * first.points[1].runs && first.imprecise.is_empty());
    for found in first.points.iter().map(|point| point.metrics["block_time_s"]) {
        assert!(found.ci95.unwrap()[1] / found.mean.unwrap() <= 1.04);
    }
    let journal = folder.path().join("journal/all.jsonl");
    let saved = fs::read(&journal).unwrap();
    fs::write(&journal, &saved[..saved.len() / 3]).unwrap();
    assert_eq!(finish(until(1000), folder.path()), first);
    assert_eq!(fs::read(&journal).unwrap().len(), saved.len());
    assert_eq!(finish(until(12), folder.path()).imprecise[0], "stop.blocks=25");
}

#[test]
fn a_folder_takes_one_writer_and_one_sweep() {
    let folder = tempfile::tempdir().unwrap();
    let open = |scenario: &Scenario| sweep(scenario, "nodes", "2,3").open(folder.path());
    let refusal = |scenario: &Scenario| open(scenario).err().unwrap().to_string();
    let first = open(&scenario(TINY)).unwrap();
    assert!(refusal(&scenario(TINY)).contains("sweep is writing"));
    drop(first);
    assert!(refusal(&with(scenario(TINY), &[("seed", "9")])).contains("another scenario"));
    assert!(open(&with(scenario(TINY), &[("runs", "30")])).is_ok());
}

/// Panics in the runs whose first block takes longer than the target.
struct Fragile;

impl DifficultyRule for Fragile {
    fn lookback(&self) -> u64 {
        0
    }

    fn next(&self, chain: &Ancestry<'_>) -> f64 {
        let tip = chain.tip();
        assert!(tip.height != 1 || tip.timestamp.secs() < 600.0, "too slow");
        tip.difficulty
    }
}

#[test]
fn a_failed_run_can_be_replayed_and_the_rest_go_on() {
    let pow = Pow::default().with_difficulty_rule("fragile", |(), _| Ok(Fragile));
    let (registry, folder) = (Registry::default().with(pow), tempfile::tempdir().unwrap());
    let varied = [("protocol.pow.difficulty".into(), "fragile,fixed".into())];
    let sweep = Sweep::new(&with(scenario(TINY), &[("runs", "30")]), &varied, &registry);
    let results = finish(sweep.unwrap(), folder.path());
    let failed = results.failures.len() as u32;
    assert!((1..30).contains(&failed) && !results.interrupted);
    assert_eq!([results.points[0].runs, results.points[1].runs], [30 - failed, 30]);
    for failure in &results.failures {
        let command = failure.split_once("chainsim run ").unwrap().1;
        let (file, run) = command.split_once(" --only-run ").unwrap();
        let study = Study::with_registry(&Scenario::load(file).unwrap(), &registry).unwrap();
        let error = study.only_run(run.parse().unwrap()).run().unwrap_err();
        assert_eq!(error.to_string(), format!("run {run} failed: too slow"));
    }
}
