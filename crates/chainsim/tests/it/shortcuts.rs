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
    files_in(study.trace_to(folder.path().join("trace")), folder)
}

pub(crate) fn files_in(study: Study, folder: tempfile::TempDir) -> BTreeMap<String, String> {
    all_files_in(study.tables_only(), folder)
}

fn all_files_in(study: Study, folder: tempfile::TempDir) -> BTreeMap<String, String> {
    study.save_to(folder.path()).tables("all").unwrap().run().unwrap();
    let paths = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| {
        (
            path.file_name().unwrap().to_str().unwrap().to_owned(),
            String::from_utf8(std::fs::read(&path).unwrap())
                .unwrap_or_else(|zip| format!("{:?}", zip.as_bytes())),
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

/// Small scenarios that mix every part of the family. Each block earns 2.
pub(crate) fn pow_scenario() -> impl Strategy<Value = String> {
    let network = select(vec![
        "latency: 0s",
        "latency: 7s",
        "latency: {exponential: {mean: 20s}}",
        "latency: {normal: {mean: 1s, sd: 9s}}",
        "preset: simblock, peers: 2, bandwidth: 1 kB/s, compact-blocks: {size: 1 kB}",
        "peers: 2, latency: {uniform: {min: 0s, max: 4s}}, bandwidth: 2 kB/s",
        "topology: complete, latency: 1s, bandwidth: 5 kB/s",
    ]);
    let rule = select(vec![
        "difficulty: fixed",
        "difficulty: {rescale: {every: 50}}",
        "difficulty: {bitcoin: {every: 300}}",
        "difficulty: byzantium",
        "difficulty: asert",
        "difficulty: lwma",
        "difficulty: digishield, ties: random",
        "leader: stake",
        "leader: rotation, consensus-delay: {exponential: {mean: 9s}}",
        "consensus-delay: 3s",
    ]);
    let load = select(vec![
        "model: off",
        "model: light, rate: 1, fee: {exponential: {mean: 0.1}}",
        "model: full, rate: 0.2, fee: {exponential: {mean: 0.1}}, value: 3",
        "model: full, rate: 0.4, size: {exponential: {mean: 700}}, fee-per-byte: {uniform: {min: 0, max: 0.001}}, max-pool-size: 9 kB",
    ]);
    let behaviour = select(vec![
        "honest",
        "honest",
        "honest",
        "selfish",
        "{selfish: {gamma: 0.4}}",
        "{double-spend: {confirmations: 2, give-up: 9}}",
        "{hopping: {leave-above: 1.01, return-below: 0.99}}",
        "{forged-timestamps: {ahead: 5min}}",
    ]);
    let timeline = vec![
        "{at: 20min, every: 1h, set: {nodes.m.count: 9}}",
        "{at: 50min, every: 1h, set: {nodes.m.count: 2}}",
        "{at: {height: 300}, set: {nodes.a.hash-power: 20, transactions.rate: 0.1}}",
        "{at: {height: 400}, set: {network.nodes.a.latency: 15s}}",
        "{at: {height: 280}, set: {protocol.pow.difficulty: {asert: {half-life: 1h}}}}",
        "{at: 10min, every: 40min, cut: {from: a, to: m-0, both-ways: true}}",
        "{at: 15min, every: 45min, delay: {from: m, to: a, by: 1min}}",
        "{at: 17min, every: 70min, drop: {from: m, share: 0.3}}",
        "{at: {height: 250}, every: {blocks: 270}, partition: [[a, m-1]]}",
        "{at: 30min, every: 30min, heal: all}",
        "{at: 5min, every: 25min, crash: m-1}",
        "{at: 12min, every: 25min, recover: m-1}",
    ];
    let timeline = prop_oneof![1 => Just(Vec::new()), 1 => Just(vec!["{at: 0s, crash: m-1}"]), 3 => subsequence(timeline, 0..=12)];
    let choices = (
        select(vec!["longest", "most-work", "ghost"]),
        select(vec!["hold", "pull"]),
        select(vec!["null", "strict", "lax"]),
        select(vec![
            "null",
            "{a: {members: m, fee: 0.1}}",
            "{a: {members: [a, m-0], payout: pay-per-share}}",
        ]),
    );
    let parts = (any::<u32>(), (2..6, 0..2), network, rule, load, behaviour, choices, timeline);
    let texts = parts.prop_map(|(seed, (count, twins), network, rule, load, behaviour, (choice, orphans, uncles, pools), timeline)| {
        format!(
            "{{seed: {seed}, stop: {{blocks: 900, time: 6h}}, nodes: {{a: {{hash-power: 2, behaviour: {behaviour}}}, m: {{count: {count}}},
                                                            twin: {{count: {twins}, behaviour: {behaviour}}}}},
              network: {{{network}}}, measure: {{w: {{from: 1h, to: {{height: 800}}}}}},
              transactions: {{{load}}}, rewards: {{block: 2, pools: {pools}}},
              protocol: {{pow: {{block-interval: 15s, {rule}, fork-choice: {choice},
                                 missing-parent: {orphans}, uncles: {uncles}, max-block-size: 3 kB}}}},
              timeline: [{}]}}",
            timeline.join(", ")
        )
    });
    texts.prop_filter("its settings contradict each other", |text| {
        Study::new(&scenario(text)).is_ok()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: seeds(0..50).end as u32, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    /// The plain path queues every copy of a broadcast, and keeps every block to the end.
    #[test]
    fn pow_shortcuts_give_the_plain_paths_bytes(text in pow_scenario()) {
        let fast = files(study(&scenario(&text)));
        assert_same(&fast, &files(study(&scenario(&text)).plain()));
        prop_assert_eq!(&run(&scenario(&text)).to_json(), &fast["summary.json"]);
    }
}

/// The copies of broadcasts are merged only among dozens of voters whose latencies are drawn.
#[test]
fn merged_broadcasts_give_the_plain_paths_bytes() {
    for seed in seeds(0..12) {
        let rng = &mut chainsim::engine::Seed::new(seed, 0).stream("merged", 0);
        let protocols = [
            "bft: {algorithm: pbft, block-interval: 100ms}",
            "bft: {algorithm: simplex}",
            "dag: {}",
        ];
        let latencies = [
            "{normal: {mean: 60ms, sd: 30ms}}",
            "{pareto: {mean: 90ms, shape: 1.1}}",
            "{exponential: {mean: 70ms}}",
            "{uniform: {min: 80ms, max: 80ms 40ns}}",
        ];
        let faults = [
            "",
            "{at: 250ms, drop: {from: node-1, share: 0.5}}, {at: 300ms, crash: node-2}",
            "{at: 200ms, delay: {from: node-3, to: node, by: 200ms}}, {at: 400ms, set: {network.latency: {exponential: {mean: 9s}}}}",
        ];
        let drawn = scenario(&format!(
            "{{seed: {seed}, stop: {{time: 700ms}}, nodes: {}, protocol: {{{}}}, transactions: {{rate: 200}},
              network: {{latency: {}, {}}}, timeline: [{}]}}",
            24 + rng.below(16),
            protocols[seed as usize % protocols.len()],
            latencies[seed as usize % latencies.len()],
            one_of(&["", "bandwidth: 1 MB/s, contention: none", "bandwidth: 9 MB/s, contention: link"], rng),
            one_of(&faults, rng),
        ));
        assert_same(&files(study(&drawn)), &files(study(&drawn).plain()));

        let under_way = |study: Study| {
            let mut stepper = study.step(0);
            stepper.run_until(chainsim::engine::Time::from_nanos(330_000_000));
            format!("{:?}", stepper.pending_messages())
        };
        assert!(under_way(study(&drawn)) == under_way(study(&drawn).plain()), "seed {seed}");
    }
}

#[test]
fn results_are_the_same_bytes_on_1_2_and_5_threads() {
    let scenario = with(example("bee"), &[("runs", "7"), ("stop", "{time: 35d}")]);
    let on = |threads| {
        let folder = tempfile::tempdir().unwrap();
        let study = study(&scenario).threads(NonZero::new(threads).unwrap());
        all_files_in(study.trace_to(folder.path().join("trace")), folder)
    };
    let alone = on(1);
    assert!(alone["blocks.csv"].lines().count() > 35_000);
    assert_same(&alone, &on(2));
    assert_same(&alone, &on(5));

    let zipped = |threads| {
        let folder = tempfile::tempdir().unwrap();
        let (study, path) = (study(&scenario), folder.path().join("trace.gz"));
        study.threads(NonZero::new(threads).unwrap()).trace_to(&path).run().unwrap();
        std::fs::read(path).unwrap()
    };
    assert!(zipped(1) == zipped(5));
}

#[test]
fn another_seed_gives_other_results() {
    let at = |seed| run(&with(example("bee"), &[("seed", seed), ("stop.blocks", "50")])).metrics;
    assert_ne!(at("1"), at("2"));
}
