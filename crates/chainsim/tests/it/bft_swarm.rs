//! Random scenarios whose liars hold less than a third of the stake: safety holds, and commits resume once the faults end.
//!
//! `CHAINSIM_SWARM` sets how many seeds are run.

use chainsim::engine::{Rng, Seed};

use crate::bft_oracles::ALGORITHMS;
use crate::shortcuts::{assert_same, files};
use crate::*;

const FAULTS_END_MS: u64 = 40_000;

fn fault(names: &[String], is_bft: bool, rng: &mut Rng) -> String {
    let some = |rng: &mut Rng| {
        let mut names = names.to_vec();
        // Only nodes that lead in a row can commit by themselves in HotStuff.
        if rng.chance(0.7) {
            rng.shuffle(&mut names);
        }
        format!("[{}]", names[..1 + rng.below(names.len() as u64 - 1) as usize].join(", "))
    };
    let kind = one_of(
        &[
            "proposal",
            "[prepare, prevote, vote]",
            "[commit, precommit, decided]",
            "[commit, precommit, decided, sync]",
            "round-change",
        ],
        rng,
    );
    match rng.below(10) {
        0 => format!("crash: {}", some(rng)),
        1 if is_bft => "crash: proposer".into(),
        2 => format!("recover: {}", some(rng)),
        3 | 4 => format!("partition: [{}]", some(rng)),
        5 => "heal: all".into(),
        6 => format!("delay: {{from: {}, to: all, by: {}ms}}", some(rng), rng.below(4000)),
        7 => format!("drop: {{share: 0.{}}}", rng.below(6)),
        _ if is_bft => format!("drop: {{kind: {kind}, to: {}}}", some(rng)),
        _ => format!("cut: {{from: {}, to: all}}", some(rng)),
    }
}

fn swarm(seed: u64) -> Scenario {
    swarm_of(None, seed)
}

/// For `bft`, or a protocol on `AnyNetwork`. With a block a second, its stop lies well after its
/// faults.
fn swarm_of(outsider: Option<&str>, seed: u64) -> Scenario {
    let is_bft = outsider.is_none();
    let rng = &mut Seed::new(seed, 0).stream("swarm", 0);
    let nodes = 4 + rng.below(8);
    let liars = rng.below((nodes - 1) / 3 + 1);
    let behaviours = [
        "equivocate",
        "equivocate",
        "{equivocate: {collude: false}}",
        "silent",
        "{slow: {by: {exponential: {mean: 1s}}}}",
        "invalid-blocks",
        "{bad-sync: {chance: 1}}",
    ];
    // One honest node may be heavy, and the liars share less than a third of the stake.
    let [heavy, each] =
        if rng.chance(0.5) { [1, 1] } else { [1 + rng.below(40), 1 + rng.below(9)] };
    let mut spare = (heavy + each * (nodes - liars - 1) - 1) / 2 - liars;
    let mut groups = vec![
        format!("h: {{count: {}, stake: {each}}}", nodes - liars - 1),
        format!("g: {{stake: {heavy}}}"),
    ];
    for liar in 0..liars {
        let more = if heavy > 1 { rng.below(spare + 1) } else { 0 };
        spare -= more;
        groups.push(format!(
            "x{liar}: {{stake: {}, behaviour: {}}}",
            1 + more,
            one_of(&behaviours[..if is_bft { 7 } else { 5 }], rng)
        ));
    }
    rng.shuffle(&mut groups);
    let names: Vec<_> = (0..nodes - liars - 1)
        .map(|node| format!("h-{node}"))
        .chain(["g".into()])
        .chain((0..liars).map(|liar| format!("x{liar}")))
        .collect();
    let mut timeline: Vec<_> = (0..rng.below(12))
        .map(|_| format!("{{at: {}ms, {}}}", rng.below(FAULTS_END_MS), fault(&names, is_bft, rng)))
        .collect();
    if rng.chance(0.4) && is_bft {
        // Nodes then often commit alone, and the rest do not hear of it.
        let lossy =
            format!("{{kind: [proposal, commit, precommit, vote], share: 0.{}}}", 1 + rng.below(4));
        timeline.push(format!("{{at: 0s, drop: [{{kind: [decided, sync]}}, {lossy}]}}"));
    }
    for _ in 0..rng.below(3) * u64::from(is_bft) {
        let change = match rng.below(3) {
            0 => format!("nodes.h.count: {}", nodes - liars - 1 + rng.below(3)),
            _ => format!("protocol.bft.algorithm: {}", one_of(&ALGORITHMS, rng)),
        };
        timeline.push(format!("{{at: {}ms, set: {{{change}}}}}", rng.below(FAULTS_END_MS)));
    }
    timeline.push(format!("{{at: {FAULTS_END_MS}ms, heal: all, recover: all}}"));
    let latency = one_of(
        &[
            "0s",
            "100ms",
            "{normal: {mean: 80ms, sd: 40ms}}",
            "{exponential: {mean: 400ms}}",
            "{pareto: {mean: 200ms, shape: 1.3}}",
        ],
        rng,
    );
    // A link must be able to carry the resends, or the network never becomes timely.
    let network = one_of(
        &[
            "",
            "",
            "bandwidth: 250 kB/s",
            "peers: 8, uplink: 2 MB/s",
            "dissemination: gossip, peers: 8",
        ],
        rng,
    );
    let more = one_of(
        &[
            "",
            "",
            "proposer: hash",
            "proposer: stable",
            "empty-blocks: true",
            "switching: {spread: {delay: 2s, size: 1 kB}}",
            "cpu: {cores: 1}",
        ],
        rng,
    );
    let drawn = scenario(&format!(
        "{{seed: {seed}, stop: {{blocks: 50, time: 2h}}, nodes: {{{}}}, network: {{latency: {latency}, {network}}}, timeline: [{}],
          transactions: {{rate: {}, size: 100, pool: {}}},
          protocol: {{bft: {{algorithm: {}, block-interval: 1s, round-timeout: {}s, max-block-size: 5 kB, {more}}}}}}}",
        groups.join(", "), timeline.join(", "), one_of(&["0.3", "3"], rng), one_of(&["local", "shared"], rng), one_of(&ALGORITHMS, rng), 1 + rng.below(3),
    ));
    with(drawn, &Vec::from_iter(outsider.map(|protocol| ("protocol", protocol))))
}

#[test]
fn safety_holds_and_commits_resume() {
    assert_safe_and_live(None);
}

#[test]
fn so_they_do_in_streamlet() {
    assert_safe_and_live(Some("{streamlet: {epoch: 2s}}"));
}

#[test]
fn it_catches_streamlet_with_a_quorum_of_half() {
    let weakened = Some("{streamlet: {epoch: 1s, unsafe-quorum: 50%}}");
    let found = |seed| run_outsider(&with(swarm_of(weakened, seed), &[("stop", "{time: 60s}")]));
    assert!((0..1000).any(|seed| mean(&found(seed), "safety_violations") > 0.0));
}

#[test]
fn a_stable_leader_cannot_keep_a_node_from_its_blocks() {
    let summary = run(&with(swarm_of(None, 2834), &[("runs", "40")]));
    assert_eq!(summary.stopped_by["blocks"], 40);
}

fn assert_safe_and_live(outsider: Option<&str>) {
    let seeds = std::env::var("CHAINSIM_SWARM").map_or(500, |count| count.parse().unwrap());
    let is_wrong = |&seed: &u64| {
        let summary = run_outsider(&swarm_of(outsider, seed));
        mean(&summary, "safety_violations") > 0.0 || !summary.stopped_by.contains_key("blocks")
    };
    let wrong: Vec<u64> = (0..seeds).filter(is_wrong).collect();
    assert!(
        wrong.is_empty(),
        "seeds {wrong:?} fail; the first is\n{}",
        Study::with_registry(&swarm_of(outsider, wrong[0]), &registry()).unwrap().resolved()
    );
}

#[test]
fn it_catches_a_weakened_quorum_and_dropped_locks() {
    for algorithm in ALGORITHMS {
        for broken in ["{quorum: 2}", "{no-locks: true}"] {
            let overrides = [
                ("protocol.bft.unsafe", broken),
                ("protocol.bft.algorithm", algorithm),
                ("stop", "{time: 60s}"),
            ];
            let is_caught = |seed| {
                let scenario = with(swarm(seed), &overrides);
                let summary = run(&scenario);
                mean(&summary, "safety_violations") > 0.0 && mean(&summary, "switches") == 0.0
            };
            assert!((0..3000).any(is_caught), "{algorithm} with {broken}");
        }
    }
}

#[test]
fn shortcuts_give_the_plain_paths_bytes() {
    for seed in 0..60 {
        let fast = files(study(&swarm(seed)));
        assert_same(&fast, &files(study(&swarm(seed)).plain()));
        assert_eq!(run(&swarm(seed)).to_json(), fast["summary.json"]);
    }
}
