//! The late-EB and late-transaction attacks.

use std::collections::BTreeSet;

use serde_json::json;

use crate::leios_model::{Line, Log, QUIRKS};
use crate::{mean, run};

const LATE_EB: (&str, &str) =
    ("late-eb-attack", "{attackers: {nodes: [a, d]}, propagation-delay-ms: 400}");
const LATE_TX: (&str, &str) = (
    "late-tx-attack",
    "{attackers: {stake-fraction: 0.5}, attack-probability: 1,
      tx-generation-distribution: {distribution: constant, value: 3.9}}",
);

/// `a` makes an RB and an EB in every slot, of which the first is done after 125 ms or more.
fn log(secs: u32, keys: &[(&str, &str)]) -> Log {
    let every_slot = [
        ("leios-variant", "linear-with-tx-references"),
        ("rb-generation-probability", "1"),
        ("praos-fallback-enabled", "false"),
    ];
    Line::new(4).log(secs, &[&every_slot, keys].concat())
}

#[test]
fn b14_attackers_share_an_eb_at_once_and_release_it_after_the_delay() {
    let log = log(1, &[LATE_EB]);
    let made = log.times("EBGenerated", json!({}))[0];
    let arrival = |sender, recipient| {
        log.times("EBReceived", json!({"sender": sender, "recipient": recipient}))
    };
    assert_eq!(arrival("a", "d"), [made]);
    // A hop is 3 × 10 ms, and 8 + 8 + 272 bytes.
    assert_eq!(arrival("a", "b"), [made + 400_000 + 30_288]);
    assert_eq!(arrival("d", "c"), [made + 400_000 + 30_288]);
}

#[test]
fn an_eb_that_is_released_too_late_gets_only_the_attackers_votes() {
    let voters = |delay| {
        let keys = [
            LATE_EB,
            ("late-eb-attack.propagation-delay-ms", delay),
            ("rb-generation-probability", "0.05"),
            ("committee-selection-algorithm", "everyone"),
        ];
        let voters = log(300, &keys).pick("VTBundleGenerated", json!({}), "producer");
        voters
            .iter()
            .map(|voter| voter.as_str().unwrap())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect::<String>()
    };
    // The deadline is 3Δ + Lv = 8 s after the start of the slot.
    assert_eq!((voters("7000"), voters("8000")), ("abcd".into(), "ad".into()));
}

#[test]
fn b5_planted_transactions_are_fresh_and_come_first() {
    let log = log(3, &[LATE_TX, ("eb-referenced-txs-max-size-bytes", "4000")]);
    let txs = log.all("TXGenerated", json!({}));
    assert_eq!(txs.len(), 3 + 3 * 3);
    for key in ["id", "input_id"] {
        assert_eq!(
            txs.iter().map(|tx| tx[key].to_string()).collect::<BTreeSet<_>>().len(),
            txs.len()
        );
    }
    // Three planted ones leave room for one honest one.
    let eb = log.all("EBGenerated", json!({"slot": 2}))[0];
    let listed = eb["transactions"].as_array().unwrap();
    assert_eq!((listed.len(), &listed[3]["id"]), (4, &json!("0")));
    let first_sent = log.times("TXSent", json!({"id": listed[0]["id"]}))[0];
    assert!(first_sent > eb["at"].as_u64().unwrap());
}

#[test]
fn the_attackers_own_transactions_are_counted_apart() {
    for quirks in [&[][..], &[QUIRKS]] {
        let keys = [
            ("leios-variant", "linear-with-tx-references"),
            ("rb-generation-probability", "0.1"),
            ("tx-stop-time", "99"),
            LATE_TX,
            ("late-tx-attack.tx-stop-time", "99"),
        ];
        let line = Line::new(2);
        let summary = run(&line.scenario(300, &[&keys, quirks].concat()));
        let planted = mean(&summary, "tx_generated") - 100.0;
        assert_eq!(mean(&summary, "confirmed_txs"), 100.0);
        assert!((1.0..=planted).contains(&mean(&summary, "attacker_txs")));
        let also_counted = if quirks.is_empty() { 0.0 } else { mean(&summary, "attacker_txs") };
        assert_eq!(mean(&summary, "tx_in_ledger"), 100.0 + also_counted);
    }
}

#[test]
fn with_both_attacks_planted_transactions_travel_with_the_eb() {
    let log = log(
        1,
        &[LATE_EB, LATE_TX, ("simulate-transactions", "false"), ("eb-body-avg-size-bytes", "3002")],
    );
    assert_eq!(log.pick("TXGenerated", json!({}), "size_bytes"), [1000, 1000, 1000, 2]);
    let made = log.times("EBGenerated", json!({}))[0];
    assert_eq!(log.times("TXReceived", json!({"recipient": "d"})), [made; 3]);
    let honest = log.times("TXReceived", json!({"recipient": "b"}));
    assert!(honest.len() == 3 && honest[0] > made + 400_000, "{honest:?}");
}
