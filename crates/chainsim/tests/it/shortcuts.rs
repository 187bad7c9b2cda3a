//! Shortcuts, threads and outputs never change a result.

use std::collections::BTreeMap;
use std::num::NonZero;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

use crate::*;

/// Every file that a study writes, its trace included.
pub(crate) fn files(study: Study) -> BTreeMap<String, String> {
    let folder = tempfile::tempdir().unwrap();
    study.save_to(folder.path()).trace_to(folder.path().join("trace")).run().unwrap();
    let paths = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| {
        (
            path.file_name().unwrap().to_str().unwrap().to_owned(),
            std::fs::read_to_string(&path).unwrap(),
        )
    };
    paths.filter(|path| path.is_file()).map(read).collect()
}

/// Names the first line that differs, as whole traces are too long to print.
#[track_caller]
pub(crate) fn assert_same(one: &BTreeMap<String, String>, other: &BTreeMap<String, String>) {
    assert!(one.keys().eq(other.keys()));
    for (name, text) in one.iter().rev() {
        let differing = text.lines().zip(other[name].lines()).find(|(a, b)| a != b);
        assert!(*text == other[name], "{name} differs: {differing:#?}");
    }
}

fn pow_scenario() -> impl Strategy<Value = String> {
    let latency =
        select(vec!["0s", "7s", "{exponential: {mean: 20s}}", "{normal: {mean: 1s, sd: 9s}}"]);
    let rule = select(vec![
        "fixed",
        "{rescale: {every: 50}}",
        "{bitcoin: {every: 300}}",
        "byzantium",
        "asert",
        "lwma",
    ]);
    let timeline = vec![
        "{at: 20min, every: 1h, set: {nodes.m.count: 9}}",
        "{at: 50min, every: 1h, set: {nodes.m.count: 2}}",
        "{at: {height: 300}, set: {nodes.a.hash-power: 20, network.nodes.a.latency: 15s}}",
        "{at: 10min, every: 40min, cut: {from: a, to: m-0, both-ways: true}}",
        "{at: 15min, every: 45min, delay: {from: m, to: a, by: 1min}}",
        "{at: {height: 250}, every: {blocks: 270}, partition: [[a, m-1]]}",
        "{at: 30min, every: 30min, heal: all}",
        "{at: 5min, every: 25min, crash: m-1}",
        "{at: 12min, every: 25min, recover: m-1}",
    ];
    let choices = (select(vec!["longest", "most-work"]), select(vec!["hold", "pull"]));
    (any::<u32>(), 2..6, latency, rule, choices, subsequence(timeline, 0..=9)).prop_map(
        |(seed, count, latency, rule, (choice, orphans), timeline)| {
            format!(
                "{{seed: {seed}, stop: {{blocks: 900}}, nodes: {{a: {{hash-power: 2}}, m: {{count: {count}}}}},
                  network: {{latency: {latency}}}, measure: {{w: {{from: 1h, to: {{height: 800}}}}}},
                  protocol: {{pow: {{block-interval: 15s, difficulty: {rule}, fork-choice: {choice},
                                     missing-parent: {orphans}}}}},
                  timeline: [{}]}}",
                timeline.join(", ")
            )
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    /// The plain path queues every copy of a broadcast, and keeps every block to the end.
    #[test]
    fn pow_shortcuts_give_the_plain_paths_bytes(text in pow_scenario()) {
        let fast = files(study(&scenario(&text)));
        assert_same(&fast, &files(study(&scenario(&text)).plain()));
        prop_assert_eq!(&run(&scenario(&text)).to_json(), &fast["summary.json"]);
    }
}

#[test]
fn results_are_the_same_bytes_on_1_2_and_5_threads() {
    let scenario = with(example("bee"), &[("runs", "7"), ("stop", "{time: 35d}")]);
    let on = |threads| files(study(&scenario).threads(NonZero::new(threads).unwrap()));
    let alone = on(1);
    assert!(alone["blocks.csv"].lines().count() > 35_000);
    assert_same(&alone, &on(2));
    assert_same(&alone, &on(5));
}

#[test]
fn another_seed_gives_other_results() {
    let at = |seed| run(&with(example("bee"), &[("seed", seed), ("stop.blocks", "50")])).metrics;
    assert_ne!(at("1"), at("2"));
}
