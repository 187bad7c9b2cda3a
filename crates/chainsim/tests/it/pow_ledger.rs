//! Transactions, uncles and rewards.

use std::collections::{BTreeMap, HashMap};

use calamine::{Data, Reader};
use chainsim::Registry;
use chainsim::engine::NodeId;
use chainsim::pow::{PaidBlock, Payroll, Pow, RewardRule};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::shortcuts::{files, pow_scenario};
use crate::*;

fn text(settings: &str) -> Scenario {
    scenario(&format!("{{{settings}}}"))
}

#[test]
fn light_blocks_hold_what_blocksims_do() {
    let summary = run(&example("blocksim-transactions"));
    let expected = &reference("pow")["blocksim_light_transactions"]["results"];
    assert_within(
        mean(&summary, "txs_per_block"),
        expected["transactions_per_block"].as_f64().unwrap(),
        0.01,
    );
    assert_eq!(summary.metrics["latency_s"].mean, None);
}

#[test]
fn with_room_to_spare_a_transaction_waits_one_interval_and_its_delay() {
    let summary = run(&text(
        "runs: 40, stop: {time: 20000s}, nodes: 5, transactions: {rate: 1/s, delay: 5s},
         protocol: {pow: {block-interval: 20s, difficulty: fixed}}",
    ));
    // For 5 s only its sender, with a fifth of the power, can mine it.
    let unmined = libm::exp(-5.0 / 100.0);
    assert_agrees(
        &summary.metrics["latency_s"],
        40,
        100.0 * (1.0 - unmined) + 20.0 * unmined,
        0.02,
    );
    assert_agrees(&summary.metrics["generated_txs"], 40, 20_000.0, 0.0);
}

#[test]
fn the_order_of_filling_decides_which_fees_are_earned() {
    let fees = |order: &str| {
        let summary = run(&text(&format!(
            "stop: {{blocks: 50}}, nodes: 1, protocol: {{pow: {{max-block-size: 100 kB}}}},
             transactions: {{model: light, size: {{exponential: {{mean: 500}}}},
                             fee: {{exponential: {{mean: 1}}}}, fill-by: {order}}}"
        )));
        assert!(mean(&summary, "block_bytes") <= 1e5 && mean(&summary, "block_bytes") > 99_900.0);
        mean(&summary, "fees")
    };
    assert!(fees("fee-per-byte") > 1.5 * fees("fee"));
}

#[test]
fn gas_fills_blocks_and_the_load_can_change() {
    let summary = run(&text(
        "stop: {blocks: 20}, nodes: 1, protocol: {pow: {block-interval: 10s, gas-limit: 1000000}},
         transactions: {model: light, rate: 10, gas: {used: 30000, limit: 100000, price: 0.001}},
         timeline: [{at: {height: 10}, set: {transactions.rate: 0.5}}]",
    ));
    // After 31 there are 70,000 left, which is less than the limit of the next.
    assert_eq!(mean(&summary, "confirmed_txs"), 10.0 * 31.0 + 10.0 * 5.0);
    assert_eq!(mean(&summary, "fees"), 360.0 * 30.0);
}

#[test]
fn what_no_block_can_hold_is_rejected_and_counted() {
    for model in ["light", "full"] {
        let summary = run(&text(&format!(
            "stop: {{blocks: 100}}, nodes: 2, protocol: {{pow: {{block-interval: 100s, max-block-size: 3 kB}}}},
             transactions: {{model: {model}, rate: 1, size: {{uniform: {{min: 0, max: 4 kB}}}}}}"
        )));
        let made = summary.metrics.get("generated_txs").map_or(10_000.0, |made| made.mean.unwrap());
        assert_within(mean(&summary, "rejected_txs"), made / 4.0, 0.07);
        assert_eq!(summary.findings[0].finding.kind, "rejected-txs");
    }
}

#[test]
fn a_run_can_stop_at_a_number_of_transactions() {
    let summary = run(&text(
        "stop: {transactions: 1000}, nodes: 3, transactions: {model: light, rate: 0.5}, protocol: pow",
    ));
    assert_eq!((mean(&summary, "confirmed_txs"), mean(&summary, "main_blocks")), (1200.0, 4.0));
}

#[test]
fn the_reward_halves_at_multiples_of_its_period() {
    let summary = run(&text(
        "stop: {blocks: 25}, nodes: 1, protocol: pow, rewards: {block: 8, halving: {every: 10, first-block: 97}}",
    ));
    assert_eq!(mean(&summary, "rewards_paid"), 2.0 * 8.0 + 10.0 * 4.0 + 10.0 * 2.0 + 3.0);
}

#[test]
fn strict_uncles_are_fewer_than_lax_ones() {
    let strict =
        with(example("blocksim-ethereum"), &[("protocol.pow.uncles", "strict"), ("runs", "400")]);
    // From a separate model of the same rules, given to a tenth of a per cent.
    assert_agrees(&run(&strict).metrics["uncle_rate"], 400, 0.146, 0.0005);
}

#[test]
fn pools_leave_the_mean_and_take_the_variance() {
    let summary = run(&with(Scenario::load("mining-pools").unwrap(), &[("runs", "40")]));
    let (reward, per_day) = (3.125, 1.44f64);
    let check = |node: &str, figure: &str, expected| {
        assert_agrees(&summary.nodes[node][figure], 40, expected, 1e-6)
    };
    check("solo-0", "income_mean", reward * per_day);
    check("solo-0", "income_sd", reward * per_day.sqrt());
    check("sharer-0", "income_mean", reward * per_day * 0.99);
    check("sharer-0", "income_sd", reward * 0.99 * (per_day * 30.0).sqrt() / 30.0);
    check("earner-0", "income_mean", reward * per_day * 0.96);
    check("earner-0", "income_sd", 0.0);
    check("per-share-pool", "income_sd", reward * (per_day * 30.0).sqrt());
}

#[test]
fn gini_is_zero_among_equals_and_leaves_out_listeners() {
    let gini = |nodes: &str| {
        let summary = run(&text(&format!(
            "stop: {{blocks: 12}}, nodes: {nodes}, protocol: {{pow: {{leader: rotation}}}}, timeline: [{{at: 0s, crash: c}}]"
        )));
        [mean(&summary, "block_gini"), mean(&summary, "reward_gini")]
    };
    assert_eq!(gini("{a: {count: 3}, b: {stake: 0}, c: {stake: 0}}"), [0.0; 2]);
    assert_eq!(chainsim_model::gini(vec![6.0, 0.0, 2.0, 0.0]), Some(0.625));
}

/// A tenth of the subsidy goes to the first node, and half of the fees are burnt.
struct Treasury;

impl RewardRule for Treasury {
    fn pay(&self, block: &PaidBlock<'_>, payroll: &mut Payroll) {
        payroll.issue(NodeId(0), block.subsidy.part(1, 10));
        payroll.issue(block.maker, block.subsidy.part(9, 10));
        payroll.pass_fees(block.maker, block.fees.part(1, 2));
    }
}

#[test]
fn a_reward_rule_can_come_from_outside() {
    let registry =
        Registry::default().with(Pow::default().with_reward_rule("treasury", |()| Ok(Treasury)));
    let scenario = text(
        "stop: {blocks: 10}, nodes: {fund: {hash-power: 0}, miner: {}}, protocol: pow,
         transactions: {model: light, rate: 0.01, fee: 1}, rewards: {block: 10, rule: treasury}",
    );
    let summary = Study::with_registry(&scenario, &registry).unwrap().run().unwrap().summary;
    let balances: Vec<_> =
        summary.nodes.values().map(|node| node["balance"].mean.unwrap()).collect();
    assert_eq!((balances, mean(&summary, "fees_burnt")), (vec![10.0, 120.0], 30.0));
}

#[test]
fn names_stay_text_in_every_table_and_in_the_workbook() {
    let folder = tempfile::tempdir().unwrap();
    let names = ["=1+1", "007", "true", "'=x"];
    let scenario = text(
        "runs: 2, stop: {blocks: 40}, nodes: {'=1+1': {}, '007': {}, 'true': {}, \"'=x\": {}}, network: {latency: 5min},
         transactions: {rate: 0.01}, protocol: {pow: {uncles: lax}}",
    );
    study(&scenario).save_to(folder.path()).run().unwrap();
    let mut workbook: calamine::Xlsx<_> =
        calamine::open_workbook(folder.path().join("results.xlsx")).unwrap();
    assert_eq!(
        workbook.sheet_names(),
        ["summary", "runs", "nodes", "blocks", "transactions", "reorgs"]
    );
    for (table, column) in [("nodes", 1), ("blocks", 4), ("transactions", 3)] {
        let csv = std::fs::read_to_string(folder.path().join(format!("{table}.csv"))).unwrap();
        assert!(csv.contains(",'=1+1") && !csv.contains(",="), "{table}");
        let sheet = workbook.worksheet_range(table).unwrap();
        assert_eq!(sheet.height(), csv.lines().count());
        for name in names {
            assert!(
                sheet.rows().any(|row| row[column] == Data::String(name.into())),
                "{name} in {table}"
            );
        }
        assert!(sheet.rows().skip(1).all(|row| matches!(row[0], Data::Float(_))));
        assert!(workbook.worksheet_formula(table).unwrap().is_empty());
    }
}

pub(crate) type Row = HashMap<String, String>;

pub(crate) fn rows(files: &BTreeMap<String, String>, name: &str) -> Vec<Row> {
    let text = files.get(name).map_or("", String::as_str);
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

pub(crate) fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

fn check_rewards(files: &BTreeMap<String, String>) {
    let (blocks, totals) = (rows(files, "blocks.csv"), &rows(files, "runs.csv")[0]);
    let heights: HashMap<_, _> =
        blocks.iter().map(|block| (&*block["block"], number(block, "height"))).collect();
    let (mut issued, mut fees, mut cited) = (0.0, 0.0, Vec::new());
    for block in blocks.iter().filter(|block| block["main"] == "true") {
        let (height, subsidy) = (number(block, "height"), 2.0);
        (issued, fees) = (issued + subsidy, fees + number(block, "fees"));
        cited.push(&*block["block"]);
        for uncle in block["uncles"].split_whitespace() {
            assert!((1.0..=7.0).contains(&(height - heights[uncle])));
            issued += subsidy * (8.0 - (height - heights[uncle])) / 8.0 + subsidy / 32.0;
            cited.push(uncle);
        }
    }
    assert_eq!(
        cited.len(),
        cited.iter().collect::<std::collections::HashSet<_>>().len(),
        "a block is paid twice"
    );
    let nodes = rows(files, "nodes.csv");
    let paid: f64 = nodes
        .iter()
        .map(|node| number(node, if node.contains_key("reward") { "reward" } else { "balance" }))
        .sum();
    assert_within(number(totals, "rewards_issued"), issued, 1e-12);
    assert_within(paid, issued + fees, 1e-9);
    if totals.contains_key("generated_txs") {
        assert_within(nodes.iter().map(|node| number(node, "balance")).sum(), issued, 1e-9);
    }
}

fn check_transactions(files: &BTreeMap<String, String>, may_drop: bool) {
    let (txs, totals) = (rows(files, "transactions.csv"), &rows(files, "runs.csv")[0]);
    let total = |name| number(totals, name);
    assert_eq!(
        total("generated_txs"),
        total("confirmed_txs")
            + total("pending_txs")
            + total("dropped_txs")
            + total("rejected_txs")
    );
    assert_eq!(total("generated_txs") as usize, files["trace"].matches("\"TxCreated\"").count());
    assert!(may_drop || total("dropped_txs") == 0.0);
    let mut by_height = HashMap::new();
    for (id, tx) in txs.iter().enumerate().filter(|(_, tx)| tx["fate"] == "confirmed") {
        assert!(number(tx, "tx") == id as f64 && number(tx, "latency_s") >= 0.0);
        *by_height.entry(&tx["height"]).or_insert(0.0) += 1.0;
    }
    for block in rows(files, "blocks.csv").iter().filter(|block| block["main"] == "true") {
        assert_eq!(number(block, "txs"), by_height.get(&block["height"]).copied().unwrap_or(0.0));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: seeds(0..40).end as u32, rng_seed: RngSeed::Fixed(2), ..Default::default() })]

    /// The totals are worked out again from the rows.
    #[test]
    fn no_coin_or_transaction_appears_or_vanishes(text in pow_scenario()) {
        let files = files(study(&scenario(&text)));
        check_rewards(&files);
        if text.contains("model: full") {
            check_transactions(&files, text.contains("max-pool") || text.contains("m.count"));
        }
    }
}
