//! The scenarios that are drawn for each family.

use chainsim::custom::Custom;
use serde_json::{Value as Json, json};

use super::*;
use crate::bft_oracles::ALGORITHMS;
use crate::dag::DAGS;
use crate::simplex::VIEWS;

pub(super) const ALL: [Subject; 7] = [
    Subject { family: "pow", varied: pow, symmetric: pow_symmetric, calm: pow_calm },
    Subject { family: "bft", varied: bft, symmetric: bft_symmetric, calm: bft_calm },
    Subject { family: "leios", varied: leios, symmetric: leios_symmetric, calm: leios_calm },
    Subject { family: "beacon", varied: beacon, symmetric: beacon_symmetric, calm: beacon_calm },
    on_the_kit::<crate::streamlet::Streamlet>(),
    Subject { family: "dag", varied: dag, symmetric: dag_symmetric, calm: dag_calm },
    Subject { family: "gasper", varied: gasper, symmetric: gasper_symmetric, calm: gasper_calm },
];

/// The sections under which any family runs.
pub(super) const WORLDS: [Subject; 6] = [
    Subject { varied: pow_in_a_world, ..ALL[0] },
    Subject { varied: bft_in_a_world, ..ALL[1] },
    Subject { varied: leios_in_a_world, ..ALL[2] },
    ALL[4],
    Subject { varied: |rng| world(&any_dag(rng), rng), ..ALL[5] },
    Subject { varied: |rng| world(&any_gasper(rng), rng), ..ALL[6] },
];

/// Any vote-based protocol on `AnyNetwork` whose defaults commit a block every few seconds.
const fn on_the_kit<P: Custom>() -> Subject {
    Subject {
        family: P::NAME,
        varied: |rng| world(P::NAME, rng),
        symmetric: |rng| {
            let (count, protocol) = (4 + rng.below(3), P::NAME);
            let network = "{latency: {exponential: {mean: 30ms}}}";
            Symmetric {
                text: format!("nodes: {count}, network: {network}, protocol: {protocol}"),
                seconds: 30,
                runs: 20,
                like_nodes: group("node", count),
                figure: "upload_bytes",
                slack: 0.0,
            }
        },
        calm: |rng| {
            let (nodes, protocol) = (4 + rng.below(4), P::NAME);
            Calm {
                text: format!(
                    "network: {{latency: 50ms}}, transactions: {{rate: 2/s}}, protocol: {protocol}"
                ),
                seconds: 600,
                nodes,
                tolerated: (nodes - 1) / 3,
                can_join: false,
                can_be_silent: true,
                least_blocks: Box::new(|_| 120.0),
            }
        },
    }
}

fn pow_in_a_world(rng: &mut Rng) -> Varied {
    let leader = one_of(&["hash-race", "stake", "rotation"], rng);
    world(&format!("{{pow: {{leader: {leader}, block-interval: 2s, difficulty: fixed}}}}"), rng)
}

fn bft_in_a_world(rng: &mut Rng) -> Varied {
    world(&format!("{{bft: {{algorithm: {}, {BFT_TIMERS}}}}}", any_algorithm(rng)), rng)
}

fn leios_in_a_world(rng: &mut Rng) -> Varied {
    let variant = one_of(&["praos", "linear", "linear-with-tx-references", "short"], rng);
    let keys = format!("leios-variant: {variant}, rb-generation-probability: 0.3, {LEIOS_TIMERS}");
    world(&format!("{{leios: {{{keys}}}}}"), rng)
}

fn world(protocol: &str, rng: &mut Rng) -> Varied {
    let (count, stake) = (3 + rng.below(4), 1 + rng.below(5));
    // Leios has a channel of its own, and no fee market.
    let is_leios = protocol.contains("leios");
    let shapes = [
        "dissemination: broadcast, latency: 40ms",
        "dissemination: broadcast, latency: {exponential: {mean: 60ms}}",
        "regions: azure",
        "peers: 2, latency: {uniform: {min: 0s, max: 90ms}}",
        "dissemination: gossip, peers: 3, latency: 30ms",
        "topology: {random-regular: {degree: 2}}, regions: world, tcp-congestion-control: true",
        "topology: complete, latency: 25ms, bandwidth: 40 kB/s",
        "dissemination: {gossipsub: {d: 2}}, peers: 3, latency: {uniform: {min: 0s, max: 90ms}}",
        "dissemination: gossipsub, topology: {random-regular: {degree: 2}}, regions: world",
    ];
    let shape = one_of(&shapes[..shapes.len() - 2 * usize::from(is_leios)], rng);
    let market = match !is_leios && rng.chance(0.3) {
        true => {
            "max-pool-txs: 9, fee-market: {eip-1559: {gas-limit: 90000, max-fee: {exponential: {mean: 2}}}}"
        }
        false => "",
    };
    let (uplink, downlink) =
        (one_of(&["20 kB/s", "200 kB/s"], rng), one_of(&["30 kB/s", "1 MB/s"], rng));
    let (cores, arrivals) =
        (one_of(&["", "cores: 1"], rng), one_of(&["poisson", "even", "burst"], rng));
    let crashes =
        one_of(&["", "", "conditions: {crashes: {nodes: 1, mean-up: 9s, mean-down: 3s}},"], rng);
    let text = |unit: f64| {
        format!(
            "nodes: {{a: {{stake: {}, tags: t}}, m: {{count: {count}, stake: {unit}}}}}, {crashes}
             network: {{{shape}, uplink: {uplink}, downlink: {downlink}, nodes: {{m-1: {{downlink: 8 kB/s}}}}, {cores}}},
             transactions: {{rate: 4, size: {{exponential: {{mean: 1 kB}}}}, arrivals: {arrivals}, check: 2ms, {market}}},
             protocol: {protocol}",
            stake as f64 * unit
        )
    };
    Varied {
        text: text(1.0),
        in_other_units: text([0.125, 3.0, 1e6][rng.below(3) as usize]),
        seconds: 30,
        nodes: [vec!["a".into()], group("m", count)].concat(),
        changes: vec![
            change("network.uplink", uplink, "10 kB/s"),
            change("network.nodes.m-1.downlink", "8 kB/s", "4 kB/s"),
            change("transactions.rate", 4, 9),
        ],
        balance: Some((
            "generated_txs",
            &["confirmed_txs", "pending_txs", "dropped_txs", "rejected_txs"],
        )),
        _files: None,
    }
}

fn group(name: &str, count: u64) -> Vec<String> {
    (0..count).map(|index| format!("{name}-{index}")).collect()
}

fn change(path: &str, present: impl ToString, other: impl ToString) -> [String; 3] {
    [path.into(), present.to_string(), other.to_string()]
}

fn pow(rng: &mut Rng) -> Varied {
    let count = 2 + rng.below(5);
    let latency =
        one_of(&["0s", "7s", "{exponential: {mean: 9s}}", "{uniform: {min: 0s, max: 4s}}"], rng);
    let gossip = one_of(
        &[
            "",
            "",
            "",
            "peers: 2, bandwidth: 2 kB/s",
            "preset: simblock, peers: 2, bandwidth: 1 kB/s, compact-blocks: {size: 1 kB}",
        ],
        rng,
    );
    let rule = one_of(
        &[
            "difficulty: fixed",
            "difficulty: {rescale: {every: 30}}",
            "difficulty: asert",
            "difficulty: byzantium, uncles: strict",
            "difficulty: lwma, fork-choice: most-work",
            "fork-choice: ghost",
            "missing-parent: pull, uncles: lax",
            "leader: stake",
            "leader: rotation, consensus-delay: {exponential: {mean: 9s}}",
        ],
        rng,
    );
    let load = one_of(
        &[
            "model: light, fee: {exponential: {mean: 0.1}}",
            "model: full, fee: {exponential: {mean: 0.1}}",
            "model: full, size: {exponential: {mean: 700}}, max-pool-size: 9 kB",
        ],
        rng,
    );
    let attacks = ["selfish", "{selfish: {gamma: 0.4}}", "{double-spend: {confirmations: 2}}"];
    let attacks = if rule.starts_with("difficulty") { &attacks[..] } else { &[] };
    let behaviour = one_of(&[&["honest"; 3], attacks].concat(), rng);
    let text = |unit: f64, interval: &str| {
        format!(
            "nodes: {{a: {{hash-power: {}, behaviour: {behaviour}}}, m: {{count: {count}, hash-power: {unit}}}}},
             network: {{latency: {latency}, {gossip}}}, transactions: {{rate: 0.2, {load}}},
             protocol: {{pow: {{block-interval: {interval}, max-block-size: 3 kB, {rule}}}}}",
            2.0 * unit
        )
    };
    let mut changes = vec![
        change("nodes.m.count", count, count + 1 + rng.below(40)),
        change("nodes.a.hash-power", 2, 9),
        change("transactions.rate", 0.2, 0.5),
    ];
    changes.extend(gossip.is_empty().then(|| change("network.latency", latency, "11s")));
    Varied {
        text: text(1.0, "15s"),
        seconds: 1800,
        nodes: [vec!["a".into()], group("m", count)].concat(),
        changes,
        in_other_units: text([0.125, 3.0, 1e6][rng.below(3) as usize], "0.25min"),
        balance: (load.starts_with("model: full")).then_some((
            "generated_txs",
            &["confirmed_txs", "pending_txs", "dropped_txs", "rejected_txs"],
        )),
        _files: None,
    }
}

/// Short runs on slow networks often end in a tie, and rival attackers often publish together.
fn pow_symmetric(rng: &mut Rng) -> Symmetric {
    let rule = one_of(&["longest", "most-work", "ghost"], rng);
    let protocol =
        format!("{{pow: {{block-interval: 1min, difficulty: fixed, fork-choice: {rule}}}}}");
    let count = 2 + rng.below(2);
    let (nodes, latency, seconds, runs) = match rng.below(2) {
        0 => (
            String::new(),
            one_of(&["1min", "2min", "{exponential: {mean: 2min}}"], rng),
            300,
            5000,
        ),
        _ => {
            let kinds = ["selfish", "{selfish: {gamma: 0.5}}"];
            // GHOST takes no given `gamma`.
            let selfish = one_of(&kinds[..2 - usize::from(rule == "ghost")], rng);
            let nodes = format!(", behaviour: {selfish}}}, honest: {{count: 5");
            (nodes, one_of(&["0s", "1s"], rng), 60_000, 60)
        }
    };
    Symmetric {
        text: format!(
            "nodes: {{like: {{count: {count}, hash-power: 2{nodes}}}}}, network: {{latency: {latency}}},
             protocol: {protocol}"
        ),
        seconds,
        runs,
        like_nodes: group("like", count),
        figure: "main_share",
        slack: 0.0,
    }
}

fn pow_calm(rng: &mut Rng) -> Calm {
    let nodes = 3 + rng.below(4);
    let gossip = one_of(&["", "peers: 8"], rng);
    Calm {
        text: format!(
            "network: {{latency: 50ms, {gossip}}}, transactions: {{rate: 0.5}},
             protocol: {{pow: {{block-interval: 10s, difficulty: fixed}}}}"
        ),
        seconds: 3000,
        nodes,
        tolerated: nodes - 1,
        can_join: true,
        can_be_silent: false,
        // Five standard errors below the mean of four runs, with one miner of six left.
        least_blocks: Box::new(move |failed| 0.64 * 300.0 * (nodes - failed) as f64 / nodes as f64),
    }
}

fn any_algorithm(rng: &mut Rng) -> &'static str {
    one_of(&[&ALGORITHMS[..], &VIEWS].concat(), rng)
}

const BFT_TIMERS: &str = "block-interval: 200ms, round-timeout: 1s,
    tendermint: {propose: 1s, prevote: 300ms, precommit: 300ms, increment: 100ms}";

fn bft(rng: &mut Rng) -> Varied {
    let (count, algorithm) = (3 + rng.below(4), any_algorithm(rng));
    let latency =
        one_of(&["20ms", "{normal: {mean: 80ms, sd: 40ms}}", "{exponential: {mean: 200ms}}"], rng);
    let network = one_of(
        &["", "contention: none", "contention: link", "dissemination: gossip, peers: 3"],
        rng,
    );
    let behaviour =
        one_of(&["null", "null", "null", "silent", "equivocate", "slow", "invalid-blocks"], rng);
    let arrivals = one_of(&["poisson", "even", "burst"], rng);
    let more = one_of(&["", "proposer: hash", "empty-blocks: true", "cpu: {cores: 1}"], rng);
    let text = format!(
        "nodes: {{a: {{behaviour: {behaviour}}}, m: {{count: {count}}}}},
         network: {{latency: {latency}, bandwidth: 1 MB/s, {network}}},
         transactions: {{rate: 10/s, size: {{exponential: {{mean: 3 kB}}}}, arrivals: {arrivals}}},
         protocol: {{bft: {{algorithm: {algorithm}, max-block-size: 16 kB, {BFT_TIMERS}, {more}}}}}"
    );
    Varied {
        in_other_units: (text.replace("200ms", "0.2s").replace("1 MB/s", "8 Mb/s"))
            .replace("10/s", "600/min"),
        text,
        seconds: 15,
        nodes: [vec!["a".into()], group("m", count)].concat(),
        changes: vec![
            change("nodes.m.count", count, count + 1 + rng.below(12)),
            change("network.latency", latency, "5ms"),
            change("network.bandwidth", "1 MB/s", "3 MB/s"),
            change("transactions.rate", "10/s", "25/s"),
            change("transactions.size", "{exponential: {mean: 3 kB}}", "100 B"),
            change("protocol.bft.algorithm", algorithm, any_algorithm(rng)),
            change("protocol.bft.block-interval", "200ms", "700ms"),
            change("protocol.bft.max-block-size", "16 kB", "1 MB"),
        ],
        balance: Some(("generated_txs", &["confirmed_txs", "pending_txs", "rejected_txs"])),
        _files: None,
    }
}

fn bft_symmetric(rng: &mut Rng) -> Symmetric {
    let (count, algorithm) = (4 + rng.below(3), any_algorithm(rng));
    let proposer = one_of(&["round-robin", "hash"], rng);
    Symmetric {
        text: format!(
            "nodes: {count}, network: {{latency: {{exponential: {{mean: 30ms}}}}}},
             transactions: {{rate: 20/s}},
             protocol: {{bft: {{algorithm: {algorithm}, proposer: {proposer}, {BFT_TIMERS}}}}}"
        ),
        seconds: 15,
        runs: 20,
        like_nodes: group("node", count),
        figure: "proposed_blocks",
        slack: 1.0,
    }
}

fn bft_calm(rng: &mut Rng) -> Calm {
    let algorithm = any_algorithm(rng);
    let parts = if algorithm == "minimmit" { 5 } else { 3 };
    let nodes = parts + 1 + rng.below(7);
    let seconds = 240;
    Calm {
        text: format!(
            "network: {{latency: 50ms}}, transactions: {{rate: 10/s, size: 250 B, arrivals: even}},
             protocol: {{bft: {{algorithm: {algorithm}, {BFT_TIMERS}}}}}"
        ),
        seconds,
        nodes,
        tolerated: (nodes - 1) / parts,
        can_join: true,
        can_be_silent: true,
        // In one rotation, a live leader takes an interval and three delays, and a failed one
        // costs its own block and at most one more. The failed may stand in a row, where timeouts
        // double: the k-th from the end then costs 2^k − 1 rounds, of at most 1.5 s each.
        least_blocks: Box::new(move |failed| {
            let timeouts: u64 = (1..=failed).map(|row| (1 << row) - 1).sum();
            let rotation = 0.4 * nodes as f64 + 1.5 * timeouts as f64;
            // With a node down, BigFoot waits half a timeout at every height for its vote.
            let rotation = rotation + if algorithm == "bigfoot" { 0.5 * nodes as f64 } else { 0.0 };
            (seconds as f64 / rotation).floor() * (nodes - 2 * failed) as f64
        }),
    }
}

fn any_dag(rng: &mut Rng) -> String {
    let more = one_of(&["", "gc-depth: 4", "proposer: coin", "commit-on: proposal"], rng);
    format!("{{dag: {{algorithm: {}, block-interval: 200ms, {more}}}}}", one_of(&DAGS, rng))
}

fn dag(rng: &mut Rng) -> Varied {
    let (count, protocol) = (5 + rng.below(3), any_dag(rng));
    let latency = one_of(&["20ms", "{exponential: {mean: 100ms}}"], rng);
    let behaviour = one_of(
        &[
            "null",
            "silent",
            "equivocate",
            "invalid-blocks",
            "{withhold: {to: 0.5}}",
            "{slow-leader: {by: 1s}}",
        ],
        rng,
    );
    let cap = one_of(&["", "max-pool-txs: 12"], rng);
    let text = format!(
        "nodes: {{a: {{behaviour: {behaviour}}}, m: {{count: {count}}}}}, protocol: {protocol},
         network: {{latency: {latency}, bandwidth: 1 MB/s}},
         transactions: {{rate: 10/s, size: {{exponential: {{mean: 3 kB}}}}, {cap}}}"
    );
    Varied {
        in_other_units: text.replace("200ms", "0.2s").replace("1 MB/s", "8 Mb/s"),
        text,
        seconds: 15,
        nodes: [vec!["a".into()], group("m", count)].concat(),
        changes: vec![
            change("network.latency", latency, "5ms"),
            change("network.bandwidth", "1 MB/s", "3 MB/s"),
            change("transactions.rate", "10/s", "25/s"),
        ],
        balance: Some((
            "generated_txs",
            &["confirmed_txs", "pending_txs", "dropped_txs", "rejected_txs"],
        )),
        _files: None,
    }
}

fn dag_symmetric(rng: &mut Rng) -> Symmetric {
    let (count, network) = (4 + rng.below(3), "{latency: {exponential: {mean: 30ms}}}");
    Symmetric {
        text: format!("nodes: {count}, network: {network}, protocol: {}", any_dag(rng)),
        seconds: 15,
        runs: 20,
        like_nodes: group("node", count),
        figure: "proposed_blocks",
        slack: 2.0,
    }
}

fn dag_calm(rng: &mut Rng) -> Calm {
    let algorithm = one_of(&DAGS, rng);
    let parts = if algorithm == "blue-bottle" { 5 } else { 3 };
    let nodes = parts + 1 + rng.below(6);
    let slots_a_round = match algorithm {
        "cordial-miners" => 1.0 / 3.0,
        "bullshark" => 0.5,
        _ => 2.0,
    };
    Calm {
        text: format!(
            "network: {{latency: 50ms}}, transactions: {{rate: 10/s, size: 250 B, arrivals: even}},
             protocol: {{dag: {{algorithm: {algorithm}, block-interval: 200ms}}}}"
        ),
        seconds: 120,
        nodes,
        tolerated: (nodes - 1) / parts,
        can_join: false,
        can_be_silent: true,
        // After 5 s nobody waits for the failed, and every live leader of 5 rounds a second commits.
        // The rest allows for the end of the run, and for a coin.
        least_blocks: Box::new(move |failed| {
            0.9 * 115.0 * 5.0 * slots_a_round * (nodes - failed) as f64 / nodes as f64
        }),
    }
}

fn any_gasper(rng: &mut Rng) -> String {
    let votes = one_of(&["subnets", "{pooled: {delay: 100ms}}", "{pooled: {delay: 2s}}"], rng);
    let more = one_of(
        &["", "attest-early: false", "blobs: 1, blob-spread: whole", "inactivity-quotient: 9"],
        rng,
    );
    let keys = "slot-time: 1s, slots-per-epoch: 4, validators: 60, block-size: 1 kB";
    format!("{{gasper: {{{keys}, votes: {votes}, {more}}}}}")
}

fn gasper(rng: &mut Rng) -> Varied {
    let (count, protocol) = (3 + rng.below(4), any_gasper(rng));
    let latency = one_of(&["0s", "20ms", "{exponential: {mean: 300ms}}"], rng);
    let behaviour = one_of(&crate::swarm::GASPER_BEHAVIOURS, rng);
    let text = |unit: f64| {
        format!(
            "nodes: {{a: {{stake: {}, behaviour: {behaviour}}}, m: {{count: {count}, stake: {unit}}}}},
             network: {{latency: {latency}}}, transactions: {{rate: 3/s}}, protocol: {protocol}",
            2.0 * unit
        )
    };
    Varied {
        text: text(1.0),
        in_other_units: text([0.125, 3.0, 1e6][rng.below(3) as usize]).replace(": 1s", ": 1000ms"),
        seconds: 120,
        nodes: [vec!["a".into()], group("m", count)].concat(),
        changes: vec![
            change("network.latency", latency, "5ms"),
            change("transactions.rate", "3/s", "7/s"),
        ],
        balance: Some((
            "generated_txs",
            &["confirmed_txs", "pending_txs", "dropped_txs", "rejected_txs"],
        )),
        _files: None,
    }
}

fn gasper_symmetric(rng: &mut Rng) -> Symmetric {
    let (count, network) = (3 + rng.below(4), "{latency: {exponential: {mean: 400ms}}}");
    Symmetric {
        text: format!("nodes: {count}, network: {network}, protocol: {}", any_gasper(rng)),
        seconds: 100,
        runs: 20,
        like_nodes: group("node", count),
        figure: "main_blocks",
        slack: 0.0,
    }
}

fn gasper_calm(rng: &mut Rng) -> Calm {
    let nodes = 4 + rng.below(4);
    Calm {
        text: format!(
            "network: {{latency: 50ms}}, transactions: {{rate: 2/s}}, protocol: {}",
            any_gasper(rng).replace("inactivity-quotient: 9", "")
        ),
        seconds: 300,
        nodes,
        tolerated: (nodes - 1) / 3,
        can_join: false,
        can_be_silent: true,
        // Every live proposer fills its slot. This is five standard errors below that.
        least_blocks: Box::new(move |failed| 0.88 * 300.0 * (nodes - failed) as f64 / nodes as f64),
    }
}

const LEIOS_VARIANTS: [&str; 6] = [
    "linear",
    "linear-with-tx-references",
    "short",
    "full",
    "full-with-tx-references",
    "full-without-ibs",
];

const LEIOS_TIMERS: &str = "leios-stage-length-slots: 3, leios-header-diffusion-time-ms: 700,
    linear-vote-stage-length-slots: 1, linear-diffuse-stage-length-slots: 1,
    ib-shards: 2, ib-shard-group-count: 1";

fn leios(rng: &mut Rng) -> Varied {
    let folder = tempfile::tempdir().unwrap();
    let mut topology: Json =
        serde_json::from_str(&crate::leios_shortcuts::topology(rng.bits(), 8)).unwrap();
    let nodes = topology["nodes"].as_object().unwrap().keys();
    let nodes = nodes.map(|name| json!(name).to_string()).collect();
    let variant = one_of(&LEIOS_VARIANTS, rng);
    let more = one_of(
        &[
            "",
            "sim-rs-quirks: true",
            "tx-conflict-fraction: 0.2",
            "leios-mempool-size-bytes: 20000",
            "committee-selection-algorithm: everyone",
            "committee-selection-algorithm: top-stake-fraction",
            "relay-strategy: request-from-all",
            "tcp-congestion-control: true",
        ],
        rng,
    );
    let gaps =
        one_of(&["{distribution: constant, value: 700}", "{distribution: exp, lambda: 2}"], rng);
    let mut text = |name: &str, stake: &dyn Fn(u64) -> u64, load: &str| {
        for node in topology["nodes"].as_object_mut().unwrap().values_mut() {
            node["stake"] = stake(node["stake"].as_u64().unwrap()).into();
        }
        let file = folder.path().join(name);
        std::fs::write(&file, topology.to_string()).unwrap();
        format!(
            "nodes: {}, protocol: {{leios: {{leios-variant: {variant}, tx-load: {load},
               tx-generation-distribution: {gaps}, rb-generation-probability: 0.2, {LEIOS_TIMERS},
               ib-generation-probability: 1.5, ib-body-avg-size-bytes: 9000,
               rb-body-max-size-bytes: 3000, {more}}}}}",
            json!(file)
        )
    };
    // The topology's stakes are multiples of 500.
    let factor = [1, 7, 1 << 40][rng.below(3) as usize];
    Varied {
        text: text("net.json", &|stake| stake, "3 kB/s"),
        in_other_units: text("other.json", &|stake| stake / 500 * factor, "24 kb/s"),
        seconds: 60,
        nodes,
        changes: vec![change("protocol.leios.tx-load", "3 kB/s", "7 kB/s")],
        balance: Some((
            "generated_txs",
            &["confirmed_txs", "pending_txs", "dropped_txs", "rejected_txs"],
        )),
        _files: Some(folder),
    }
}

fn leios_symmetric(rng: &mut Rng) -> Symmetric {
    let (count, variant) = (3 + rng.below(2), one_of(&LEIOS_VARIANTS, rng));
    Symmetric {
        text: format!(
            "nodes: {count}, network: {{topology: complete, latency: 900ms}},
             protocol: {{leios: {{leios-variant: {variant}, simulate-transactions: false,
               rb-generation-probability: 0.6, ib-generation-probability: 0.1, {LEIOS_TIMERS}}}}}"
        ),
        seconds: 100,
        runs: 20,
        like_nodes: group("node", count),
        figure: "rbs_won",
        slack: 0.0,
    }
}

fn leios_calm(rng: &mut Rng) -> Calm {
    let (nodes, variant) = (4 + rng.below(3), one_of(&LEIOS_VARIANTS, rng));
    Calm {
        text: format!(
            "network: {{topology: complete, latency: 20ms}},
             protocol: {{leios: {{leios-variant: {variant}, rb-generation-probability: 0.2,
               tx-generation-distribution: {{distribution: constant, value: 2000}},
               tx-size-bytes-distribution: {{distribution: constant, value: 500}},
               ib-generation-probability: 0.5, {LEIOS_TIMERS}}}}}"
        ),
        seconds: 500,
        nodes,
        tolerated: (nodes - 1) / 2,
        can_join: false,
        can_be_silent: false,
        // Five standard errors below the mean of four runs, with slot battles taken off.
        least_blocks: Box::new(move |failed| 0.6 * 100.0 * (nodes - failed) as f64 / nodes as f64),
    }
}

fn beacon(rng: &mut Rng) -> Varied {
    let count = 3 + rng.below(4);
    let latency = one_of(&["0s", "2s", "{exponential: {mean: 2s}}"], rng);
    let text = format!("nodes: {count}, network: {{latency: {latency}}}, protocol: beacon");
    Varied {
        in_other_units: text.replace("2s", "2000ms"),
        text,
        seconds: 30,
        nodes: group("node", count),
        changes: vec![change("network.latency", latency, "5s")],
        balance: None,
        _files: None,
    }
}

fn beacon_symmetric(rng: &mut Rng) -> Symmetric {
    let Varied { text, seconds, nodes, .. } = beacon(rng);
    Symmetric { text, seconds, runs: 40, like_nodes: nodes, figure: "heard", slack: 0.0 }
}

fn beacon_calm(rng: &mut Rng) -> Calm {
    let nodes = 3 + rng.below(4);
    Calm {
        text: "protocol: beacon".into(),
        seconds: 200,
        nodes,
        tolerated: nodes - 1,
        can_join: false,
        can_be_silent: false,
        least_blocks: Box::new(move |failed| 0.8 * 200.0 * (nodes - failed) as f64),
    }
}
