//! Random scenarios whose liars hold less stake than the protocol tolerates: safety holds, and
//! commits resume once the faults end.
//!
//! `CHAINSIM_SWARM` sets how many seeds are run.

use chainsim::engine::{Rng, Seed};

use crate::bft_oracles::ALGORITHMS;
use crate::dag::DAGS;
use crate::shortcuts::{assert_same, files};
use crate::*;

const FAULTS_END_MS: u64 = 40_000;

pub(crate) const GASPER_BEHAVIOURS: [&str; 6] = [
    "honest",
    "equivocate",
    "equivocate",
    "silent",
    "ex-ante-reorg",
    "{late-proposer: {by: {exponential: {mean: 400ms}}}}",
];

/// What a swarm runs.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Subject<'a> {
    /// PBFT, BigFoot, Tendermint and HotStuff, and switches between them.
    Bft,
    /// Simplex or Minimmit, which may switch to those and back.
    Views(&'a str),
    Dag(&'a str),
    Gasper,
    /// The whole `protocol` section.
    Outsider(&'a str),
}

use Subject::*;

impl Subject<'_> {
    fn is_bft(self) -> bool {
        matches!(self, Bft | Views(_))
    }

    /// The liars hold less than one part in this many.
    fn parts(self) -> u64 {
        if matches!(self, Views("minimmit") | Dag("blue-bottle")) { 5 } else { 3 }
    }

    /// Kinds of message to drop.
    fn kinds(self) -> &'static [&'static str] {
        match self {
            Views(_) => &[
                "proposal",
                "notarize",
                "[nullify, certificate]",
                "[finalize, certificate]",
                "[certificate, sync]",
            ],
            Gasper => &["block", "[block, sync]", "vote", "[aggregate, sync]", "[vote, blob]"],
            Dag(_) => &["block", "[block, fetch]", "[ack, fetch]", "[certificate, fetch]", "fetch"],
            _ => &[
                "proposal",
                "[prepare, prevote, vote]",
                "[commit, precommit, decided]",
                "[commit, precommit, decided, sync]",
                "round-change",
            ],
        }
    }

    fn behaviours(self) -> &'static [&'static str] {
        let all = &[
            "equivocate",
            "equivocate",
            "{equivocate: {collude: false}}",
            "silent",
            "{slow: {by: {exponential: {mean: 1s}}}}",
            "invalid-blocks",
            "{bad-sync: {chance: 1}}",
            "{withhold: {to: 50%}}",
            "{slow-leader: {by: {exponential: {mean: 1s}}}}",
        ];
        match self {
            Outsider(_) => &all[..5],
            Bft => &all[..7],
            Gasper => &GASPER_BEHAVIOURS[1..],
            _ => all,
        }
    }

    /// With a block or a round a second, this height lies well after the faults.
    fn last_height(self) -> u64 {
        match self {
            Dag("cordial-miners") => 30,
            Dag("bullshark") => 45,
            Dag(_) => 180,
            Gasper => 100,
            _ => 50,
        }
    }
}

fn fault(names: &[String], subject: Subject<'_>, rng: &mut Rng) -> String {
    let some = |rng: &mut Rng| {
        let mut names = names.to_vec();
        // Only nodes that lead in a row can commit by themselves in HotStuff.
        if rng.chance(0.7) {
            rng.shuffle(&mut names);
        }
        format!("[{}]", names[..1 + rng.below(names.len() as u64 - 1) as usize].join(", "))
    };
    let kind = one_of(subject.kinds(), rng);
    match rng.below(10) {
        0 => format!("crash: {}", some(rng)),
        1 if subject.is_bft() => "crash: proposer".into(),
        2 => format!("recover: {}", some(rng)),
        3 | 4 => format!("partition: [{}]", some(rng)),
        5 => "heal: all".into(),
        6 => format!("delay: {{from: {}, to: all, by: {}ms}}", some(rng), rng.below(4000)),
        7 => format!("drop: {{share: 0.{}}}", rng.below(6)),
        _ if !matches!(subject, Outsider(_)) => {
            format!("drop: {{kind: {kind}, to: {}}}", some(rng))
        }
        _ => format!("cut: {{from: {}, to: all}}", some(rng)),
    }
}

fn swarm(seed: u64) -> Scenario {
    swarm_of(Bft, seed)
}

fn swarm_of(subject: Subject<'_>, seed: u64) -> Scenario {
    let (is_bft, parts) = (subject.is_bft(), subject.parts());
    let rng = &mut Seed::new(seed, 0).stream("swarm", 0);
    let nodes = parts + 1 + rng.below(8);
    let liars = rng.below((nodes - 1) / parts + 1);
    // One honest node may be heavy.
    let [heavy, each] =
        if rng.chance(0.5) { [1, 1] } else { [1 + rng.below(40), 1 + rng.below(9)] };
    let mut spare = (heavy + each * (nodes - liars - 1) - 1) / (parts - 1) - liars;
    let mut groups = vec![
        format!("h: {{count: {}, stake: {each}}}", nodes - liars - 1),
        format!("g: {{stake: {heavy}}}"),
    ];
    let mut stake_of_liars = 0;
    for liar in 0..liars {
        let more = if heavy > 1 { rng.below(spare + 1) } else { 0 };
        spare -= more;
        stake_of_liars += 1 + more;
        groups.push(format!(
            "x{liar}: {{stake: {}, behaviour: {}}}",
            1 + more,
            one_of(subject.behaviours(), rng)
        ));
    }
    rng.shuffle(&mut groups);
    let names: Vec<_> = (0..nodes - liars - 1)
        .map(|node| format!("h-{node}"))
        .chain(["g".into()])
        .chain((0..liars).map(|liar| format!("x{liar}")))
        .collect();
    let mut timeline: Vec<_> = (0..rng.below(12))
        .map(|_| format!("{{at: {}ms, {}}}", rng.below(FAULTS_END_MS), fault(&names, subject, rng)))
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
            1 if let Views(own) = subject => format!("protocol.bft.algorithm: {own}"),
            _ => format!("protocol.bft.algorithm: {}", one_of(&ALGORITHMS, rng)),
        };
        timeline.push(format!("{{at: {}ms, set: {{{change}}}}}", rng.below(FAULTS_END_MS)));
    }
    if subject == Dag("bullshark") && rng.chance(0.3) {
        // A leader then holds a certificate that no other node gets.
        let (at, node) = (rng.below(FAULTS_END_MS), &names[rng.below(nodes) as usize]);
        timeline
            .push(format!("{{at: {at}ms, drop: {{kind: [certificate, fetch], from: [{node}]}}}}"));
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
        "{{seed: {seed}, stop: {{blocks: {}, time: 2h}}, nodes: {{{}}}, network: {{latency: {latency}, {network}}}, timeline: [{}],
          transactions: {{rate: {}, size: 100, pool: {}}},
          protocol: {{bft: {{algorithm: {}, block-interval: 1s, round-timeout: {}s, max-block-size: 5 kB, {more}}}}}}}",
        subject.last_height(), groups.join(", "), timeline.join(", "), one_of(&["0.3", "3"], rng), one_of(&["local", "shared"], rng), one_of(&ALGORITHMS, rng), 1 + rng.below(3),
    ));
    match subject {
        Bft => drawn,
        Gasper => {
            // Validators in the exact shares of the stake, so that the liars stay below a third.
            let validators = 4 * (heavy + each * (nodes - liars - 1) + stake_of_liars);
            let votes =
                one_of(&["subnets", "{pooled: {delay: 200ms}}", "{pooled: {delay: 1500ms}}"], rng);
            let more = one_of(
                &[
                    "",
                    "",
                    "attest-early: false",
                    "proposer-boost: 0",
                    "blobs: 1, blob-spread: whole",
                ],
                rng,
            );
            let keys =
                format!("slot-time: 1s, slots-per-epoch: {}, block-size: 1 kB", 2 << rng.below(2));
            let gasper =
                format!("{{gasper: {{validators: {validators}, votes: {votes}, {keys}, {more}}}}}");
            let latency = one_of(&["0s", "50ms", "{exponential: {mean: 40ms}}"], rng);
            let network = one_of(&["", "", "peers: 8,", "dissemination: gossipsub,"], rng);
            with(
                drawn,
                &[("protocol", &gasper), ("network", &format!("{{{network} latency: {latency}}}"))],
            )
        }
        Outsider(protocol) => with(drawn, &[("protocol", protocol)]),
        Views(algorithm) => {
            let own = one_of(&["{}", "{forward-certificates: false}", "{skip-after: never}"], rng);
            with(drawn, &[("protocol.bft.algorithm", algorithm), ("protocol.bft.simplex", own)])
        }
        Dag(algorithm) => {
            let depth = one_of(&["2", "8", "60"], rng);
            let more = one_of(
                &["", "", "commit-on: proposal", "proposer: coin", "skip-after: never"],
                rng,
            );
            let keys = "block-interval: 1s, round-timeout: 2s, max-block-size: 5 kB";
            let dag =
                format!("{{dag: {{algorithm: {algorithm}, gc-depth: {depth}, {keys}, {more}}}}}");
            with(drawn, &[("protocol", &dag)])
        }
    }
}

#[test]
fn safety_holds_and_commits_resume() {
    assert_safe_and_live(Bft, 500);
}

#[test]
fn so_they_do_in_streamlet() {
    assert_safe_and_live(Outsider("{streamlet: {epoch: 2s}}"), 500);
}

#[test]
fn it_catches_streamlet_with_a_quorum_of_half() {
    let weakened = Outsider("{streamlet: {epoch: 1s, unsafe-quorum: 50%}}");
    let found = |seed| run_outsider(&with(swarm_of(weakened, seed), &[("stop", "{time: 60s}")]));
    assert!((0..1000).any(|seed| mean(&found(seed), "safety_violations") > 0.0));
}

#[test]
fn a_stable_leader_cannot_keep_a_node_from_its_blocks() {
    let summary = run(&with(swarm_of(Bft, 2834), &[("runs", "40")]));
    assert_eq!(summary.stopped_by["blocks"], 40);
}

#[test]
fn peers_that_lack_the_blocks_do_not_lengthen_the_wait_for_a_bad_one() {
    let summary = run(&swarm_of(Dag("cordial-miners"), 11096));
    assert!(summary.nodes.values().all(|figures| figures["main_blocks"].mean > Some(28.0)));
}

macro_rules! so_they_do {
    ($($test:ident: $subject:expr, $seeds:literal;)*) => {
        $(#[test]
        fn $test() {
            assert_safe_and_live($subject, $seeds);
        })*
    };
}

so_they_do! {
    so_they_do_in_simplex: Views("simplex"), 150;
    so_they_do_in_minimmit: Views("minimmit"), 100;
    so_they_do_in_mysticeti: Dag("mysticeti"), 100;
    so_they_do_in_cordial_miners: Dag("cordial-miners"), 40;
    so_they_do_in_mahi_mahi: Dag("mahi-mahi"), 40;
    so_they_do_in_blue_bottle: Dag("blue-bottle"), 40;
    so_they_do_in_bullshark: Dag("bullshark"), 100;
    so_they_do_in_gasper: Gasper, 200;
}

fn assert_safe_and_live(subject: Subject<'_>, usual_seeds: u64) {
    let seeds = std::env::var("CHAINSIM_SWARM").map_or(usual_seeds, |count| count.parse().unwrap());
    let fault = |seed| {
        let summary = run_outsider(&swarm_of(subject, seed));
        // A DAG's stop waits for no node but the first. At the end of the faults, it is not half way.
        let honest = summary.nodes.iter().filter(|(name, _)| !name.starts_with('x'));
        let mut heights = honest.filter_map(|(_, figures)| figures["main_blocks"].mean);
        let lags =
            |height| matches!(subject, Dag(_)) && height < 0.5 * subject.last_height() as f64;
        if mean(&summary, "safety_violations") > 0.0 {
            Some((seed, "unsafe"))
        } else if !summary.stopped_by.contains_key("blocks") {
            Some((seed, "stalls"))
        } else if subject == Gasper {
            // With no liar, the chain is final again by its last quarter.
            let (epoch, slots) = (mean(&summary, "finalised_epoch"), mean(&summary, "slots"));
            let has_liars = summary.nodes.keys().any(|name| name.starts_with('x'));
            (!has_liars && epoch < 0.75 * slots / 4.0).then_some((seed, "is never final again"))
        } else {
            heights.any(lags).then_some((seed, "leaves a node behind"))
        }
    };
    let wrong = Vec::from_iter((0..seeds).filter_map(fault));
    println!("{subject:?}: {} of {seeds} seeds fail", wrong.len());
    assert!(
        wrong.is_empty(),
        "{subject:?}: {wrong:?}; the first is\n{}",
        Study::with_registry(&swarm_of(subject, wrong[0].0), &registry()).unwrap().resolved()
    );
}

#[test]
fn it_catches_a_wrong_quorum_and_a_wrong_commit_rule() {
    let views = ["simplex", "minimmit"].map(|name| (name, Views(name), "protocol.bft.unsafe"));
    let dags = DAGS.map(|name| (name, Dag(name), "protocol.dag.unsafe"));
    for (name, subject, path) in views.into_iter().chain(dags) {
        for broken in ["{quorum: 2}", "{early-commit: true}"] {
            let is_caught = |&seed: &u64| {
                let overrides = [(path, broken), ("stop", "{time: 60s}")];
                let summary = run(&with(swarm_of(subject, seed), &overrides));
                let switches = summary.metrics.get("switches").and_then(|found| found.mean);
                mean(&summary, "safety_violations") > 0.0 && switches.unwrap_or(0.0) == 0.0
            };
            let first = (0..3000).find(is_caught);
            println!("{name} with {broken}: {first:?}");
            assert!(first.is_some(), "{name} with {broken}");
        }
    }
}

#[test]
fn it_finds_conflicting_finality_once_liars_hold_over_a_third_of_gasper() {
    let is_caught = |seed| {
        let nodes =
            "{h: {count: 9, stake: 1}, g: {stake: 1}, x0: {stake: 8, behaviour: equivocate}}";
        let drawn =
            with(swarm_of(Gasper, seed), &[("nodes", nodes), ("protocol.gasper.validators", "72")]);
        // The timeline may name a liar that is gone.
        let summary = Study::new(&drawn).ok().map(|study| study.run().unwrap().summary);
        summary.is_some_and(|summary| {
            mean(&summary, "safety_violations") > 0.0
                && mean(&summary, "slashable_stake_share") > 1.0 / 3.0
        })
    };
    assert!((0..3000).any(is_caught));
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
    let newer = [Views("simplex"), Views("minimmit")].into_iter().chain(DAGS.map(Dag));
    let newer = newer.chain([Gasper; 4]).cycle();
    for (subject, seed) in std::iter::repeat(Bft).zip(0..40).chain(newer.zip(seeds(0..44))) {
        let drawn = swarm_of(subject, seed);
        let fast = files(study(&drawn));
        assert_same(&fast, &files(study(&drawn).plain()));
        assert_eq!(run(&drawn).to_json(), fast["summary.json"]);
    }
}
