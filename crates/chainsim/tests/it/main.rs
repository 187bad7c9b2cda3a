//! Whole studies, through the public API.

mod accepted;
mod bft_laws;
mod bft_model;
mod bft_oracles;
mod cases;
mod custom;
mod dag;
mod extension;
mod fee_market;
mod gasper;
mod gossipsub;
mod input;
mod kit;
mod laws;
mod leios_attacks;
mod leios_chain;
mod leios_faults;
mod leios_keys;
mod leios_laws;
mod leios_model;
mod leios_pipelined;
mod leios_reference;
mod leios_shortcuts;
mod leios_today;
mod one_world;
mod pow_attacks;
mod pow_gossip;
mod pow_laws;
mod pow_ledger;
mod pow_model;
mod pow_policies;
mod pow_rare_events;
mod pow_real_chains;
mod pow_reference;
mod shortcuts;
mod simplex;
mod stepping;
mod stored;
#[path = "../../../../examples/streamlet/src/protocol.rs"]
#[allow(unreachable_pub, reason = "it is the module of another crate")]
mod streamlet;
mod swarm;
mod sweeps;
mod tables;
mod threads;

use std::path::{Path, PathBuf};

use chainsim::engine::Rng;
use chainsim::{Estimate, Registry, Scenario, Study, Summary};

fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Other people's data files, which the project does not hold. A test that reads them is marked
/// `#[ignore]`, and `./test` runs it where they are.
fn outside_data() -> PathBuf {
    project().join("../shared/data").canonicalize().expect("../shared/data is there")
}

/// The seeds of a property test: those of `CHAINSIM_CASES=FROM..TO`, or else the usual ones.
fn seeds(usual: std::ops::Range<u64>) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("CHAINSIM_CASES") else { return usual };
    let (from, to) = range.split_once("..").expect("CHAINSIM_CASES is FROM..TO");
    from.parse().unwrap()..to.parse().unwrap()
}

fn one_of<'a>(choices: &[&'a str], rng: &mut Rng) -> &'a str {
    choices[rng.below(choices.len() as u64) as usize]
}

fn scenario(text: &str) -> Scenario {
    Scenario::from_text(text, "test.yaml").unwrap()
}

/// A file of `scenarios/`.
fn example(name: &str) -> Scenario {
    Scenario::load(project().join(format!("scenarios/{name}.yaml"))).unwrap()
}

/// A file of `scenarios/` that reads outside data.
fn example_with_data(name: &str) -> Scenario {
    let text = std::fs::read_to_string(project().join(format!("scenarios/{name}.yaml"))).unwrap();
    let text = text.replace("../data", outside_data().to_str().unwrap());
    scenario(&text.replace("../bench", project().join("bench").to_str().unwrap()))
}

fn with(mut scenario: Scenario, overrides: &[(&str, &str)]) -> Scenario {
    overrides.iter().for_each(|(path, value)| scenario.set(path, value).unwrap());
    scenario
}

/// With the protocols from outside that the laws and the swarm hold for too.
fn registry() -> Registry {
    Registry::default().with_protocol::<laws::Beacon>().with_protocol::<streamlet::Streamlet>()
}

fn study(scenario: &Scenario) -> Study {
    Study::new(scenario).unwrap_or_else(|error| panic!("{error}"))
}

fn run(scenario: &Scenario) -> Summary {
    study(scenario).run().unwrap().summary
}

fn run_outsider(scenario: &Scenario) -> Summary {
    let study = Study::with_registry(scenario, &registry());
    study.unwrap_or_else(|error| panic!("{error}")).run().unwrap().summary
}

fn mean(summary: &Summary, figure: &str) -> f64 {
    summary.metrics[figure].mean.unwrap()
}

fn reference(family: &str) -> serde_json::Value {
    let path = project().join(format!("reference/{family}.json"));
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

#[track_caller]
fn assert_within(found: f64, expected: f64, share: f64) {
    assert!((found - expected).abs() <= share * expected.abs(), "{found} is not {expected}");
}

/// Within four standard errors, and `slack` for what the expected value itself is unsure of.
#[track_caller]
fn assert_agrees(found: &Estimate, runs: u32, expected: f64, slack: f64) {
    let error = found.sd.unwrap() / f64::from(runs).sqrt();
    let gap = (found.mean.unwrap() - expected).abs();
    assert!(gap <= 4.0 * error.hypot(slack), "{found:?} is not {expected}");
}
