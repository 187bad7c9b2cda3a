//! Short, Full and Stracciatella on tiny topologies. B1 to B14 are the bugs of `docs/sim-rs.md`.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use crate::leios_model::{Line, Log, QUIRKS, both_ways};
use crate::*;

/// `a` has all the stake, so it makes one IB in each slot and one EB in each stage of 5 slots.
const SHORT: [(&str, &str); 8] = [
    ("leios-variant", "short"),
    ("leios-stage-length-slots", "5"),
    ("ib-generation-probability", "1"),
    ("eb-generation-probability", "1"),
    ("ib-shards", "1"),
    ("ib-shard-group-count", "1"),
    ("leios-late-ib-inclusion", "false"),
    ("praos-fallback-enabled", "false"),
];

fn log(line: &Line, secs: u32, keys: &[(&str, &str)]) -> Log {
    line.log(secs, &[&SHORT, keys].concat())
}

fn ids(list: &Json) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item["id"].as_str().unwrap()).collect()
}

#[test]
fn an_ibs_header_travels_before_its_body() {
    let log = log(&Line::new(3), 1, &[]);
    // Made in 130 ms. The header takes 3 × 10 ms and 8 + 8 + 304 bytes, and 1 ms to validate.
    // The body then takes 2 × 10 ms and 8 + 1304 bytes.
    let at_b = 130_000 + 30_320 + 1_000 + 21_312;
    // `c` has the header by then, but no word of the body until `b` has validated it in 50.5 ms.
    assert_eq!(log.times("IBReceived", json!({})), [at_b, at_b + 50_500 + 31_320]);
}

#[test]
fn a_pipeline_runs_from_ibs_to_an_endorsement() {
    let log = log(&Line::new(2), 27, &[("rb-generation-probability", "1")]);
    let ebs = log.all("EBGenerated", json!({}));
    assert_eq!((&ebs[0]["slot"], &ebs[0]["pipeline"]), (&json!(15), &json!(4)));
    assert_eq!(ids(&ebs[0]["input_blocks"]), ["0-a-0", "1-a-0", "2-a-0", "3-a-0", "4-a-0"]);
    assert_eq!(ebs[0]["size_bytes"], 240 + 5 * 32);
    assert_eq!(log.pick("VTBundleGenerated", json!({}), "votes"), [json!({"15-a": 500})]);
    assert_eq!(log.times("VTBundleGenerated", json!({})), [25_000_164]);
    let rb = log.all("RBGenerated", json!({"slot": 26}))[0];
    assert_eq!(
        (&rb["endorsement"]["eb"]["id"], &rb["size_bytes"]),
        (&json!("15-a"), &json!(1024 + 7168))
    );
}

#[test]
fn b1_an_eb_travels_more_than_one_hop() {
    let log = log(&Line::new(4), 16, &[]);
    assert_eq!(log.pick("EBReceived", json!({}), "recipient"), ["b", "c", "d"]);
}

#[test]
fn b3_different_wins_of_one_slot_are_no_equivocation() {
    // With a total stake of 1, sim-rs gives every win the same `vrf`.
    let line = Line::new(2).set("a", "stake", json!(1));
    let log = log(&line, 26, &[("ib-generation-probability", "3")]);
    assert_eq!(log.all("IBGenerated", json!({})).len(), 78);
    assert_eq!(log.all("IBReceived", json!({})).len(), 78);
    assert_eq!(log.all("VTBundleGenerated", json!({})).len(), 1);
}

#[test]
fn honest_nodes_refuse_the_ibs_of_an_equivocator() {
    let line = Line::new(3).set("a", "behaviours", json!([{"behaviour": "ib-equivocation"}]));
    let log = log(&line, 26, &[("committee-selection-algorithm", "everyone")]);
    assert_eq!(log.all("IBGenerated", json!({})).len(), 2 * 26);
    assert_eq!(log.all("IBReceived", json!({})).len(), 0);
    assert_eq!(log.pick("VTBundleGenerated", json!({}), "producer"), ["a"]);
    assert_eq!(log.pick("VTBundleNotGenerated", json!({}), "reason"), ["MissingIB"; 2]);
}

#[test]
fn an_equivocation_that_comes_to_light_in_time_costs_the_vote() {
    // One core spaces the twins by 130 ms, so `b` has asked for the first before it knows.
    let line = Line::new(2).set("a", "behaviours", json!([{"behaviour": "ib-equivocation"}]));
    let line = line.set("a", "cpu-core-count", json!(1));
    let log = log(&line, 26, &[("committee-selection-algorithm", "everyone")]);
    assert_eq!(log.all("IBReceived", json!({})).len(), 26);
    assert_eq!(log.pick("VTBundleNotGenerated", json!({}), "reason"), ["EquivocatedIB"]);
}

#[test]
fn a_late_header_costs_the_vote() {
    // The header reaches `b` after 160.32 ms, and its deadline is 2Δ + 130 ms.
    let reasons = |delta| {
        let keys = [
            ("committee-selection-algorithm", "everyone"),
            ("leios-header-diffusion-time-ms", delta),
        ];
        log(&Line::new(2), 26, &keys).pick("VTBundleNotGenerated", json!({}), "reason")
    };
    assert_eq!(reasons("15.159"), ["LateIBHeader"]);
    assert_eq!(reasons("15.16"), [""; 0]);
}

#[test]
fn waiting_ibs_are_requested_in_the_chosen_order() {
    let order = |strategy, quirks: &[_]| {
        // Each body takes 3.5 s, and is offered while an earlier one is under way.
        let keys = [
            ("simulate-transactions", "false"),
            ("ib-body-avg-size-bytes", "3500000"),
            ("ib-body-validation-cpu-time-ms-constant", "0"),
            ("ib-body-validation-cpu-time-ms-per-byte", "0"),
            ("ib-diffusion-strategy", strategy),
        ];
        log(&Line::new(2), 12, &[&keys, quirks].concat()).pick("IBReceived", json!({}), "slot")
    };
    // Headers queue behind bodies, so each choice is among the IBs older than the last body.
    assert_eq!(order("oldest-first", &[]), [0, 1, 2]);
    assert_eq!(order("freshest-first", &[]), [0, 1, 3]);
    assert_eq!(order("peer-order", &[]), [0, 1, 2]);
    assert_eq!(order("peer-order", &[QUIRKS]), [0, 1, 3]);
}

#[test]
fn the_winner_of_a_slot_battle_reaches_every_node() {
    // `b` and `c` are each told first of the block from their own end.
    let line = Line::new(4).set("d", "stake", json!(1000));
    let keys = [&SHORT[..], &[("rb-generation-probability", "1")]].concat();
    let unreached = both_ways(&line, 40, &keys, |log| {
        let winner = |slot| {
            let rivals = log.all("RBGenerated", json!({"slot": slot}));
            rivals.into_iter().min_by_key(|rb| rb["vrf"].as_u64())
        };
        let copies = |rb: &Json| log.all("RBReceived", json!({"id": rb["id"]})).len();
        (0..40).filter_map(winner).any(|rb| copies(rb) < 3)
    });
    assert_eq!(unreached, [false, true]);
}

#[test]
fn a_vote_weighs_the_seats_won_however_many_ebs_there_are() {
    let line = Line::new(2).set("b", "stake", json!(1000));
    let more = [("eb-generation-probability", "40"), ("committee-selection-algorithm", "everyone")];
    let votes = both_ways(&line, 26, &[&SHORT[..], &more].concat(), |log| {
        log.pick("VTBundleGenerated", json!({"producer": "a"}), "votes")
    });
    assert_eq!(votes, [1, 2].map(|weight| [json!({"15-a": weight, "15-b": weight})]));
}

#[test]
fn of_equal_ebs_that_of_the_later_node_is_not_preferred() {
    let line = Line::new(2).set("b", "stake", json!(1000));
    let more = [
        ("eb-generation-probability", "40"),
        ("committee-selection-algorithm", "everyone"),
        ("rb-generation-probability", "0.5"),
        ("tx-load", "0"),
    ];
    let makers = both_ways(&line, 200, &[&SHORT[..], &more].concat(), |log| {
        let endorsements = log.pick("RBGenerated", json!({}), "endorsement");
        let maker = |endorsement: &Json| endorsement["eb"]["id"].as_str()?.chars().last();
        endorsements.iter().filter_map(maker).collect::<BTreeSet<_>>()
    });
    assert_eq!(makers, [['a', 'b'].into(), ['b'].into()]);
}

#[test]
fn stracciatella_votes_on_its_first_ebs_and_pays_for_certificates() {
    let more = [("leios-variant", "full-without-ibs"), ("rb-generation-probability", "1")];
    let firsts = both_ways(&Line::new(2), 22, &[&SHORT[..], &more].concat(), |log| {
        let rbs = log.all("RBGenerated", json!({}));
        let endorsing = rbs.iter().find(|rb| !rb["endorsement"].is_null()).unwrap();
        json!([log.all("VTBundleGenerated", json!({}))[0]["slot"], endorsing["at"]])
    });
    // An RB takes 1 ms, and its certificate 90.
    assert_eq!(firsts, [json!([10, 11_091_000]), json!([20, 21_001_000])]);
}

#[test]
fn b7_a_duplicate_body_frees_its_request() {
    let mut diamond = Line::new(4);
    diamond.link("a", "d", 10.0);
    diamond.link("c", "d", 25.0);
    // `c` asks both `b` and `d`, and has validated the first copy when the second comes.
    let keys =
        [("relay-strategy", "request-from-all"), ("ib-body-validation-cpu-time-ms-constant", "20")];
    let log = log(&diamond, 20, &keys);
    for sender in ["b", "d"] {
        assert_eq!(
            log.all("IBReceived", json!({"sender": sender, "recipient": "c"})).len(),
            20,
            "{sender}"
        );
    }
}

#[test]
fn b8_a_node_votes_in_the_slot_that_it_picks() {
    let log = log(&Line::new(2), 300, &[("leios-stage-active-voting-slots", "3")]);
    let slots = log.pick("VTBundleGenerated", json!({}), "slot");
    assert_eq!(slots.len(), 300 / 5 - 5);
    let offsets: BTreeSet<_> = slots.iter().map(|slot| slot.as_u64().unwrap() % 5).collect();
    assert_eq!(offsets, [0, 1, 2].into());
}

#[test]
fn b9_an_eb_can_start_from_the_previous_pipelines_transactions() {
    let txs = |repeats| {
        let keys = [
            ("leios-variant", "full-without-ibs"),
            ("eb-include-txs-from-previous-stage", repeats),
        ];
        ids(&log(&Line::new(2), 11, &keys).all("EBGenerated", json!({"slot": 10}))[0]["transactions"]).join(" ")
    };
    assert_eq!(txs("false"), "5 6 7 8 9");
    assert_eq!(txs("true"), "0 1 2 3 4 5 6 7 8 9");
}

#[test]
fn b10_every_committee_certifies_in_every_variant() {
    for variant in ["short", "full-without-ibs"] {
        for (committee, weight) in [("top-stake-fraction", 1000), ("everyone", 1)] {
            let keys = [
                ("leios-variant", variant),
                ("committee-selection-algorithm", committee),
                ("rb-generation-probability", "1"),
            ];
            let log = log(&Line::new(2), 27, &keys);
            assert_eq!(
                log.all("RBGenerated", json!({"slot": 26}))[0]["endorsement"]["votes"]["a"],
                weight
            );
        }
    }
}

#[test]
fn b11_fillers_count_as_held() {
    for variant in ["linear-with-tx-references", "full-without-ibs", "full-with-tx-references"] {
        let keys = [
            ("leios-variant", variant),
            ("simulate-transactions", "false"),
            ("committee-selection-algorithm", "everyone"),
            ("eb-body-avg-size-bytes", "1234"),
            ("ib-body-avg-size-bytes", "1234"),
            ("rb-generation-probability", "0.1"),
        ];
        let log = log(&Line::new(2), 200, &keys);
        assert!(log.all("TXGenerated", json!({"size_bytes": 1234})).len() > 5, "{variant}");
        assert!(log.all("VTBundleGenerated", json!({"producer": "b"})).len() > 5, "{variant}");
    }
}

#[test]
fn full_references_one_certified_eb_of_each_pipeline_in_reach() {
    let references = |variant| {
        let keys = [("leios-variant", variant), ("praos-chain-quality", "8")];
        ids(&log(&Line::new(2), 51, &keys).all("EBGenerated", json!({"slot": 50}))[0]["endorser_blocks"]).join(" ")
    };
    // Pipeline 11 reaches back ⌈3 · 8 ÷ 5⌉ = 5, to pipeline 6. Votes for pipeline 9 start only now.
    assert_eq!(references("full"), "25-a 30-a 35-a");
    assert_eq!(references("full-without-ibs"), "25-a 30-a 35-a");
    assert_eq!(references("short"), "");
}

#[test]
fn a_block_takes_only_transactions_of_its_shard() {
    let keys = [
        ("ib-shards", "6"),
        ("ib-shard-group-count", "3"),
        ("ib-shard-period-length-slots", "2"),
        ("tx-overcollateralization-factor-distribution.value", "1"),
    ];
    let (log, mut offsets) = (log(&Line::new(2), 200, &keys), BTreeSet::new());
    for ib in log.all("IBGenerated", json!({})) {
        let [slot, vrf, shard] = ["slot", "vrf", "shard"].map(|key| ib[key].as_u64().unwrap());
        assert_eq!(shard, slot / 2 % 3 * 2 + vrf % 2);
        for tx in ib["transactions"].as_array().unwrap() {
            let home = log.all("TXGenerated", json!({"id": tx}))[0]["shard"].as_u64().unwrap();
            offsets.insert((shard + 6 - home) % 6);
        }
    }
    assert_eq!(offsets, [0, 1].into());
}

#[test]
fn b4_origins_follow_their_weights_exactly() {
    let line = Line::new(3).set("b", "tx-generation-weight", json!(1)).set(
        "c",
        "tx-generation-weight",
        json!(1),
    );
    let log = line.log(3, &[("tx-generation-distribution.value", "1")]);
    for node in ["a", "b", "c"] {
        // Four deviations of a binomial with 3,000 trials.
        assert!(log.all("TXGenerated", json!({"publisher": node})).len().abs_diff(1000) < 104);
    }
}

#[test]
fn b6_neighbouring_seeds_elect_in_unrelated_slots() {
    let line = ["b", "c", "d"]
        .into_iter()
        .fold(Line::new(4), |line, node| line.set(node, "stake", json!(1000)));
    let slots = |seed| {
        let keys = [("seed", seed), ("rb-generation-probability", "0.1"), ("tx-load", "0")];
        let slots = line.log(2000, &keys).pick("RBGenerated", json!({}), "slot");
        slots.iter().map(|slot| slot.as_u64().unwrap()).collect::<BTreeSet<_>>()
    };
    // About 200 slots each, and 19 in common by chance; three pools in four would give 150.
    assert!(slots("0").intersection(&slots("1")).count() < 40);
}

#[test]
fn b13_a_batch_window_leaves_the_gaps_alone() {
    let keys = [("tx-generation-distribution.value", "2"), ("tx-batch-window-ms", "10")];
    assert_eq!(mean(&run(&Line::new(2).scenario(1, &keys)), "tx_generated"), 500.0);
}

#[test]
#[ignore = "needs ../shared"]
fn every_variant_file_of_sim_rs_runs() {
    let data = outside_data();
    let files: Vec<_> = std::fs::read_dir(data.join("leios/variants")).unwrap().collect();
    assert_eq!(files.len(), 6);
    for file in files {
        let layers = json!([data.join("leios/config.default.yaml"), file.unwrap().path()]);
        // The default load often fits in the RBs, and the linear variants then make no EB.
        let leios = json!({"parameter-files": layers, "tx-load": "8 kB/s"});
        let scenario = json!({"stop": {"time": 300}, "nodes": 20, "protocol": {"leios": leios}});
        assert!(
            mean(&run(&crate::scenario(&scenario.to_string())), "eb_certified") > 0.0,
            "{layers}"
        );
    }
}
