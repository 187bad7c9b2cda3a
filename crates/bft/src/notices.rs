//! Notes on settings that have no effect in a scenario.
//!
//! A saved scenario spells out every default, so only a value that differs from its default counts.

use chainsim_engine::Span;
use serde_json::{Value as Json, json};

use crate::Algorithm::{self, BigFoot, HotStuff, Pbft, Tendermint};
use crate::load::LoadSettings;
use crate::model::{BftModel, Change};
use crate::settings::{BftSettings, Conduct};

/// Whether some keys of a section have no effect, the keys, and why.
type Rule<'a> = (bool, &'a [&'a str], &'a str);

pub(crate) fn all(model: &BftModel) -> Vec<String> {
    let mut notes = Vec::new();
    let mut add = |section: &str, [given, usual]: [Json; 2], rules: &[Rule<'_>]| {
        let idle = rules.iter().filter(|rule| rule.0);
        for (key, why) in idle.flat_map(|(_, keys, why)| keys.iter().map(move |key| (key, why))) {
            let pointer = format!("/{}", key.replace('.', "/"));
            if given.pointer(&pointer) != usual.pointer(&pointer) {
                notes.push(format!("note: `{section}.{key}` has no effect, as {why}"));
            }
        }
    };
    let (settings, conditions) = (&model.settings, &model.conditions);
    let usual = BftSettings { round_timeout: settings.round_timeout, ..BftSettings::default() };
    add("protocol.bft", [json!(settings), json!(usual.resolved())], &protocol_rules(model));
    add("transactions", [json!(model.load), json!(LoadSettings::default())], &load_rules(model));
    let has_other_bandwidths = conditions.network.is_some() || !model.script.bandwidths.is_empty();
    let network_changes = model.changes.iter().filter_map(|change| match change {
        Change::Network(change) => Some(change),
        _ => None,
    });
    let mut network_rules = model.network.idle_keys(network_changes, has_other_bandwidths);
    network_rules.push((
        conditions.network.is_some(),
        &["bandwidth"],
        "`conditions.network` draws the bandwidths from the start",
    ));
    add("network", model.network.given_and_usual(), &network_rules);
    let crashes = conditions
        .crashes
        .map(|crashes| [json!(crashes), json!(crate::conditions::Crashes::default())]);
    let crashes_none = conditions.crashes.is_some_and(|crashes| crashes.nodes == 0);
    add(
        "conditions.crashes",
        crashes.unwrap_or_default(),
        &[(crashes_none, &["mean-up", "mean-down"], "`nodes` is 0")],
    );
    if model.nodes.groups.iter().any(|group| group.settings.weight.is_some()) {
        notes.push("note: the nodes' `weight` has no effect, as every node has one vote".into());
    }
    notes.extend(match (model.script.outages.len(), conditions.file_faults) {
        (0, true) => Some("note: `conditions.file-faults` has no effect, as the file has no crashes".into()),
        (count @ 1.., false) => Some(format!(
            "note: the file's {count} crashes are off, as in SymBChainSim; `conditions.file-faults: true` turns them on"
        )),
        _ => None,
    });
    notes
}

fn protocol_rules(model: &BftModel) -> Vec<Rule<'static>> {
    let (settings, conditions) = (&model.settings, &model.conditions);
    let runs_none = |some: &[Algorithm]| !some.iter().any(|&algorithm| model.may_run(algorithm));
    let has_bad_peers = model.conduct.iter().any(|conduct| matches!(conduct, Conduct::BadSync(_)));
    let may_not_answer = has_bad_peers
        || model.has_faults
        || model.conduct.contains(&Conduct::Silent)
        || conditions.crashes.is_some()
        || conditions.file_faults;
    let reconfigures = settings.switching.every.is_some()
        || model.changes.iter().any(|change| {
            !matches!(change, Change::Rate(_) | Change::Size(_) | Change::Network(_))
        });
    let checks_are_free = settings.cpu.message_check.0 + settings.cpu.block_check.0 == Span::ZERO;
    let timers = &[
        "tendermint.propose",
        "tendermint.prevote",
        "tendermint.precommit",
        "tendermint.increment",
    ];
    vec![
        (runs_none(&[BigFoot]), &["fast-path-timeout"], "only BigFoot has a fast path"),
        (runs_none(&[Tendermint]), timers, "Tendermint does not run"),
        (runs_none(&[Pbft, BigFoot]), &["votes-carry-block"], "it is for PBFT and BigFoot"),
        (
            runs_none(&[Pbft, BigFoot, HotStuff]),
            &["max-doublings"],
            "Tendermint's timers grow by `tendermint.increment`",
        ),
        (!has_bad_peers, &["sync.bad-data"], "no node has the behaviour `bad-sync`"),
        (!may_not_answer, &["sync.no-response"], "no fault keeps a peer from answering"),
        (!reconfigures, &["switching.spread"], "the configuration never changes"),
        (checks_are_free, &["cpu.cores"], "checks take no time"),
        (has_no_load(model), &["cpu.block-build-per-tx"], "no transaction is sent"),
    ]
}

fn load_rules(model: &BftModel) -> Vec<Rule<'static>> {
    let drifts = model.conditions.workload.is_some();
    vec![
        (drifts, &["rate", "size"], "`conditions.workload` draws it from the start"),
        (has_no_load(model), &["arrivals", "size", "base-size", "pool"], "no transaction is sent"),
    ]
}

fn has_no_load(model: &BftModel) -> bool {
    let starts_load = |change: &Change| matches!(change, Change::Rate(rate) if rate.0 > 0.0);
    model.load.rate.0 == 0.0
        && model.conditions.workload.is_none()
        && !model.changes.iter().any(starts_load)
}
