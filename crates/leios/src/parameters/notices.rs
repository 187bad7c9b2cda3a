//! Notices for keys that a scenario gives, but that its variant, load or committee never reads.

use std::collections::BTreeSet;

use serde_json::json;

use super::Variant;
use super::keys::{Keys, Selection};

// A name that ends in `-` stands for every key that starts with it.
const OF_LINEAR: &[&str] = &[
    "linear-",
    "leios-mempool-size-bytes",
    "leios-tx-generated-backlog-max-size",
    "leios-tx-peer-backlog-max-size",
    "eb-header-validation-cpu-time-ms",
];
const OF_EBS: &[&str] = &[
    "eb-",
    "vote-",
    "cert-",
    "persistent-",
    "non-persistent-",
    "committee-",
    "quorum-",
    "linear-vote-",
    "linear-diffuse-",
    "linear-eb-",
    "praos-fallback-enabled",
];
const OF_PIPELINES: &[&str] = &[
    "leios-stage-",
    "leios-mempool-aggressive-pruning",
    "eb-generation-probability",
    "ib-shards",
    "ib-shard-",
    "tx-overcollateralization-factor-distribution",
];
const OF_IBS: &[&str] = &[
    "ib-generation-",
    "ib-head-",
    "ib-body-",
    "ib-diffusion-",
    "leios-late-ib-inclusion",
    "leios-ib-generation-time-ms",
    "eb-validation-cpu-time-ms",
    "vote-generation-cpu-time-ms-per-ib",
];
const OF_TXS_IN_EBS: &[&str] =
    &["eb-body-", "eb-referenced-txs-max-size-bytes", "vote-generation-cpu-time-ms-per-tx"];
const OF_FILLERS: &[&str] = &[
    "rb-body-legacy-praos-payload-avg-size-bytes",
    "ib-body-avg-size-bytes",
    "eb-body-avg-size-bytes",
];
/// The late-transaction attack takes its start and stop from these, even with fillers.
const OF_LOAD_TIMES: &[&str] = &["tx-start-time", "tx-stop-time"];
const OF_LOAD: &[&str] = &[
    "tx-load",
    "tx-generation-distribution",
    "tx-size-bytes-distribution",
    "tx-max-size-bytes",
    "tx-overcollateralization-factor-distribution",
    "tx-conflict-fraction",
    "rb-body-max-size-bytes",
    "ib-body-max-size-bytes",
    "eb-referenced-txs-max-size-bytes",
    "eb-include-txs-from-previous-stage",
    "leios-mempool-sampling-strategy",
    "leios-mempool-aggressive-pruning",
];
/// Only the late-transaction attack sends transactions when blocks hold fillers.
const OF_TX_GOSSIP: &[&str] = &[
    "tx-validation-",
    "leios-mempool-size-bytes",
    "leios-tx-generated-backlog-max-size",
    "leios-tx-peer-backlog-max-size",
    "linear-tx-max-age-slots",
];
const OF_RB_TXS: &[&str] = &[
    "rb-body-max-size-bytes",
    "rb-body-legacy-praos-payload-avg-size-bytes",
    "rb-body-legacy-praos-payload-validation-cpu-time-ms-per-byte",
];
const OF_SEATS: &[&str] = &["persistent-vote-generation-probability", "non-persistent-"];

/// Whether some keys are unread, and their names.
type Group = (bool, &'static [&'static str]);

/// One line for some keys, if there are any.
pub(super) fn no_effect(keys: &[&str], reason: &str) -> Option<String> {
    let verb = if keys.len() == 1 { "has" } else { "have" };
    (!keys.is_empty())
        .then(|| format!("note: `{}` {verb} no effect, as {reason}", keys.join("`, `")))
}

impl Keys {
    /// Each reason that a key may have no effect, with the groups of keys that it now applies to.
    fn unread(&self, variant: Variant) -> [(String, Vec<Group>); 7] {
        let selection = self.committee_selection_algorithm;
        let (has_fillers, has_late_txs) =
            (!self.simulate_transactions, self.late_tx_attack.is_some());
        let by_variant = vec![
            (variant == Variant::Praos, OF_EBS),
            (!variant.is_linear(), OF_LINEAR),
            (variant.is_linear(), OF_PIPELINES),
            (!variant.has_ibs(), OF_IBS),
            (variant.has_ibs(), OF_TXS_IN_EBS),
            (variant.is_linear() || variant == Variant::Short, &["praos-chain-quality"]),
            (variant == Variant::Linear, &["eb-size-bytes-per-ib"]),
            (variant != Variant::FullWithoutIbs, &["eb-include-txs-from-previous-stage"]),
            (variant == Variant::FullWithoutIbs, &["rb-head-validation-cpu-time-ms"]),
        ];
        let by_load = vec![
            (!has_fillers, OF_FILLERS),
            (has_fillers, OF_LOAD),
            (has_fillers && !has_late_txs, OF_LOAD_TIMES),
            (has_fillers && !has_late_txs, OF_TX_GOSSIP),
        ];
        let by_committee = vec![
            (selection != Selection::WfaLs, OF_SEATS),
            (selection != Selection::TopStakeFraction, &["committee-stake-fraction-threshold"]),
            (selection != Selection::TopStakeSeats, &["committee-seat-count"]),
        ];
        let is = |key: &str, value: serde_json::Value| {
            format!("`{key}` is `{}`", value.to_string().trim_matches('"'))
        };
        [
            (is("leios-variant", json!(self.leios_variant)), by_variant),
            (is("simulate-transactions", json!(!has_fillers)), by_load),
            (is("committee-selection-algorithm", json!(selection)), by_committee),
            (
                is("praos-fallback-enabled", json!(false)),
                vec![(!self.praos_fallback_enabled, OF_RB_TXS)],
            ),
            (
                is("vote-transport", json!(self.vote_transport)),
                vec![(self.push().is_none(), &["vote-transport-echo-to-source"])],
            ),
            (
                "there is no `vote-push-fanout`".into(),
                vec![(self.vote_push_fanout.is_none(), &["vote-push-fanout-protects-producers"])],
            ),
            (
                "there is no `leios-mempool-size-bytes`".into(),
                vec![(
                    self.leios_mempool_size_bytes.is_none(),
                    &["leios-tx-peer-backlog-max-size"],
                )],
            ),
        ]
    }

    /// A key at its default gets no notice, as resolved scenarios and sim-rs's files spell out all.
    pub(super) fn notices_of_no_effect(
        &self,
        variant: Variant,
        given: &BTreeSet<String>,
    ) -> Vec<String> {
        let (values, defaults) = (json!(self), json!(Self::default()));
        let mut changed: Vec<&str> =
            given.iter().map(String::as_str).filter(|&key| values[key] != defaults[key]).collect();
        let notice = |(reason, groups): (String, Vec<Group>)| {
            let names = groups.iter().filter(|(is_unread, _)| *is_unread).flat_map(|group| group.1);
            let is_unread = |key: &mut &str| {
                names
                    .clone()
                    .any(|name| key == name || (name.ends_with('-') && key.starts_with(name)))
            };
            no_effect(&changed.extract_if(.., is_unread).collect::<Vec<_>>(), &reason)
        };
        self.unread(variant).into_iter().filter_map(notice).collect()
    }
}
