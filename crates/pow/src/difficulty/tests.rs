//! The rules against published and computed vectors.

use chainsim_node::engine::{NodeId, Time};
use chainsim_node::ledger::{BlockId, BlockTree, Header};
use chainsim_node::settings::{Place, Value};
use serde_json::Value as Json;

use super::compact::Compact;
use super::*;

fn vectors(key: &str, list: &str) -> Vec<Json> {
    let all: Json = serde_json::from_str(include_str!("../../../../reference/pow.json")).unwrap();
    let vectors = all[key][list].as_array().unwrap().clone();
    assert!(!vectors.is_empty());
    vectors
}

fn bits(text: &Json) -> Compact {
    Compact(u32::from_str_radix(&text.as_str().unwrap()[2..], 16).unwrap())
}

fn context(initial: f64) -> RuleContext {
    RuleContext { block_interval: Span::from_secs(600), initial_difficulty: Some(initial) }
}

fn rule(choice: &str, initial: f64) -> Arc<dyn DifficultyRule> {
    let tree = Value::from_yaml(&format!("rule: {choice}"), &Place::text("test")).unwrap();
    built_in().build(&tree, "rule", "", &context(initial)).unwrap().0
}

/// A chain of (timestamp, difficulty) whose first block is at `height`.
fn chain(height: u64, blocks: impl IntoIterator<Item = (u64, f64)>) -> (BlockTree, BlockId) {
    let mut blocks = blocks.into_iter();
    let (time, difficulty) = blocks.next().unwrap();
    let mut first = Header::genesis(difficulty);
    (first.height, first.timestamp) = (height, Time::from_secs(time));
    let mut tree = BlockTree::new(first, 1, u64::MAX);
    let tip = blocks.fold(tree.root(), |parent, (time, difficulty)| {
        tree.add(parent, tree.header(parent).child(NodeId(0), Time::from_secs(time), difficulty))
    });
    (tree, tip)
}

#[test]
fn bitcoin_matches_bitcoin_cores_vectors_bit_for_bit() {
    for vector in vectors("bitcoin_retarget", "vectors") {
        let number = |key: &str| vector[key].as_u64().unwrap();
        let difficulty = bits(&vector["bits"]).difficulty();
        let time = |index| number(if index == 0 { "first_time" } else { "last_time" });
        let (tree, tip) =
            chain(number("last_height") - 2015, (0..2016).map(|i| (time(i), difficulty)));
        let rule = rule("bitcoin", difficulty);
        assert_eq!(
            Compact::of(rule.next(&tree.ancestry(tip))),
            bits(&vector["next_bits"]),
            "{vector}"
        );
        assert_eq!(rule.next(&tree.ancestry(tree.parent(tip))), difficulty);
    }
}

#[test]
fn asert_matches_the_published_vectors_bit_for_bit() {
    for run in vectors("asert", "runs") {
        let anchor = bits(&run["anchor_bits"]).difficulty();
        let rule = asert::Asert::new(Default::default(), &context(anchor)).unwrap();
        let number = |value: &Json| i128::from(value.as_u64().unwrap());
        for row in run["height_time_nextbits"].as_array().unwrap() {
            let scheduled = 600 * (number(&row[0]) - number(&run["anchor_height"]) + 1);
            let behind = number(&row[1]) - number(&run["anchor_parent_time"]) - scheduled;
            let next = rule.difficulty(anchor, behind * 1_000_000_000);
            assert_eq!(Compact::of(next), bits(&row[2]), "run {}, {row}", run["run"]);
        }
        assert_eq!(Compact::of(rule.difficulty(anchor, i128::MAX / 2)), Compact(0x1d00_ffff));
        assert_eq!(Compact::of(rule.difficulty(anchor, i128::MIN / 2)), Compact(0x0101_0000));
    }
}

#[test]
fn ethereum_matches_the_vectors() {
    for vector in vectors("ethereum_difficulty", "vectors") {
        let name = vector["rule"].as_str().unwrap();
        let mut parent = Header::genesis(vector["parent_difficulty"].as_f64().unwrap());
        parent.height = vector["number"].as_u64().unwrap() - 1;
        parent.cites_uncles = vector["parent_has_uncles"] == true;
        let delay = if name == "byzantium" { 3_000_000 } else { 0 };
        let rule = rule(&format!("{{{name}: {{bomb: {{delay: {delay}}}}}}}"), parent.difficulty);
        let tree = BlockTree::new(parent, 1, 0);
        let chain = tree.ancestry(tree.root());
        let elapsed = Span::from_secs(vector["dt"].as_u64().unwrap());
        let step = rule.later(&chain).into_iter().rfind(|step| step.0 <= elapsed);
        let found = step.map_or(rule.next(&chain), |step| step.1);
        assert_eq!(Some(found), vector["difficulty"].as_f64(), "{vector}");
    }
}

#[test]
fn lwma_matches_the_vectors() {
    for vector in vectors("lwma", "vectors") {
        let list = |key: &str| vector[key].as_array().unwrap().iter().map(|x| x.as_u64().unwrap());
        let difficulties = std::iter::once(1.0).chain(list("difficulties").map(|d| d as f64));
        let mut blocks = list("timestamps").zip(difficulties);
        let mut tree = BlockTree::new(Header::genesis(blocks.next().unwrap().1), 1, 4);
        let tip = blocks.fold(tree.root(), |parent, (time, difficulty)| {
            tree.add(
                parent,
                tree.header(parent).child(NodeId(0), Time::from_secs(time), difficulty),
            )
        });
        let found = rule("{lwma: {window: 4}}", 1000.0).next(&tree.ancestry(tip));
        assert!((found - vector["next_difficulty"].as_f64().unwrap()).abs() < 1e-6, "{vector}");
    }
}

#[test]
fn rescale_divides_by_the_mean_interval_and_survives_a_span_of_zero() {
    let rule = rule("{rescale: {every: 2}}", 1000.0);
    let (tree, tip) = chain(0, [(0, 1000.0), (100, 1000.0), (300, 1000.0)]);
    assert_eq!(rule.next(&tree.ancestry(tip)), 4000.0);
    assert_eq!(rule.next(&tree.ancestry(tree.parent(tip))), 1000.0);
    let (tree, tip) = chain(0, [(0, 1000.0); 3]);
    assert!(rule.next(&tree.ancestry(tip)).is_finite());
}

/// The vector is from Dogecoin's own tests.
#[test]
fn digishield_matches_dogecoins_vector_and_rounds_toward_zero() {
    let cx = RuleContext { block_interval: Span::from_secs(60), ..context(1e12) };
    let rule = digishield::DigiShield::new(Default::default(), &cx).unwrap();
    let next = |difficulty, time| {
        let (tree, tip) = chain(7, [(1000, difficulty), (time, difficulty)]);
        rule.next(&tree.ancestry(tip))
    };
    assert_eq!(Compact::of(next(Compact(0x1b49_9dfd).difficulty(), 1252)), Compact(0x1b67_1062));
    for (time, span) in
        [(1053, 60.0), (1067, 60.0), (1052, 59.0), (1000, 53.0), (0, 45.0), (9000, 90.0)]
    {
        assert!((next(1e12, time) / 1e12 * span / 60.0 - 1.0).abs() < 1e-4, "{time}");
    }
}

#[test]
fn sma_divides_the_windows_work_by_its_clamped_span() {
    let rule = rule("{sma: {window: 2}}", 1000.0);
    for (last_time, expected) in [(2500, 1200.0), (1100, 3000.0), (0, 3000.0), (9000, 750.0)] {
        let (tree, tip) = chain(0, [(1000, 5.0), (1010, 1000.0), (last_time, 2000.0)]);
        assert_eq!(rule.next(&tree.ancestry(tip)), expected);
        assert_eq!(rule.next(&tree.ancestry(tree.parent(tip))), 1000.0);
    }
}
