//! The rules of real chains, changes of rule, and reorganisations by depth.

use crate::pow_ledger::{number, rows};
use crate::shortcuts::files;
use crate::*;

#[test]
fn the_reference_cases_hold() {
    cases::check_all("real-chains");
}

#[test]
fn ethereums_timestamps_are_whole_seconds_above_their_parents() {
    let text = "{stop: {blocks: 500}, nodes: 1, protocol: {pow: {block-interval: 2s, difficulty: byzantium}}}";
    let mut parent = 0.0;
    for block in rows(&files(study(&scenario(text))), "blocks.csv") {
        assert_eq!(
            number(&block, "timestamp_s"),
            number(&block, "time_s").floor().max(parent + 1.0)
        );
        parent = number(&block, "timestamp_s");
    }
}

/// The selfish miner passes the height of the change in secret, and so do both sides of a partition.
#[test]
fn a_new_rule_holds_above_its_height_and_is_anchored_on_each_branch() {
    let text = "{stop: {blocks: 900}, nodes: {a: {hash-power: 2, behaviour: selfish}, m: {count: 4}},
                 protocol: {pow: {difficulty: fixed}},
                 timeline: [{at: {height: 280}, partition: [[m-0, m-1, m-2]]}, {at: {height: 400}, heal: all},
                            {at: {height: 300}, set: {protocol: {pow: {difficulty: {asert: {half-life: 5h}}}}}}]}";
    let blocks = rows(&files(study(&scenario(text))), "blocks.csv");
    let by_name: std::collections::HashMap<_, _> =
        blocks.iter().map(|row| (&row["block"], row)).collect();
    let mut anchors = std::collections::HashSet::new();
    for block in &blocks {
        let mut lineage =
            std::iter::successors(Some(block), |row| by_name.get(&row["parent"]).copied()).skip(1);
        let Some(anchor) = lineage.find(|row| number(row, "height") == 300.0) else {
            assert_eq!(number(block, "difficulty"), 3600.0);
            continue;
        };
        let since = |column| number(by_name[&block["parent"]], column) - number(anchor, column);
        let behind = since("timestamp_s") - 600.0 * since("height");
        assert_within(number(block, "difficulty"), 3600.0 * libm::exp2(-behind / 18_000.0), 1e-9);
        anchors.insert(&anchor["block"]);
    }
    assert!(anchors.len() >= 2);
}

#[test]
fn a_rule_reads_only_its_own_window_when_a_later_one_looks_further_back() {
    let text = "{stop: {blocks: 600}, nodes: 2, protocol: {pow: {difficulty: lwma}}}";
    let later = [("timeline", "[{at: {height: 700}, set: {protocol.pow.difficulty: bitcoin}}]")];
    assert_eq!(run(&with(scenario(text), &later)).metrics, run(&scenario(text)).metrics);
}

#[test]
fn reorganisations_are_averaged_over_the_honest_nodes_and_listed_by_depth() {
    let saved = files(study(&scenario(
        "{stop: {time: 1000s}, nodes: {a: {count: 3}, b: {count: 2}, dead: {stake: 0}},
          protocol: {pow: {leader: rotation, block-interval: 10s}}, measure: {first: {to: 200s}},
          timeline: [{at: 0s, crash: dead, partition: [b]}, {at: 55s, heal: all},
                     {at: 505s, partition: [b]}, {at: 655s, heal: all}]}",
    )));
    assert_eq!(saved["reorgs.csv"], "run,depth,count\n0,2,2\n0,6,2\n");
    let figures = |file| {
        ["reorgs", "reorgs_depth_1", "reorgs_depth_2", "reorgs_depth_3", "reorgs_depth_4_plus"]
            .map(|name| number(&rows(&saved, file)[0], name))
    };
    assert_eq!(figures("runs.csv"), [0.8, 0.0, 0.4, 0.0, 0.4]);
    assert_eq!(figures("windows.csv"), [0.4, 0.0, 0.4, 0.0, 0.0]);
}

#[test]
fn what_the_rules_cannot_do_is_refused() {
    let change = |when| {
        format!(
            "timeline: [{{{when}, set: {{protocol.pow.difficulty: sma}}}}], protocol: {{pow: {{}}}}"
        )
    };
    for (settings, cause) in [
        ("protocol: {pow: {difficulty: digishield, block-interval: 9s}}".into(), "at least 10s"),
        ("protocol: {pow: {difficulty: digishield, block-interval: 12.5s}}".into(), "whole number"),
        ("protocol: {pow: {difficulty: {sma: {clamp: 0.5}}}}".into(), "at least 1"),
        ("protocol: {pow: {fork-choice: ghost, ties: random}}".into(), "`first-seen`"),
        (change("at: 1h"), "once, at a height"),
        (change("at: {height: 5}, every: {blocks: 5}"), "once, at a height"),
        (change("at: {height: 5}").replace("{}", "{leader: stake}"), "must be `fixed`"),
    ] {
        let refused =
            Study::new(&scenario(&format!("{{stop: {{blocks: 9}}, nodes: 2, {settings}}}")));
        let error = refused.err().unwrap_or_else(|| panic!("{settings} is accepted"));
        assert!(error.to_string().contains(cause), "{error}");
    }
}
