//! Notes on settings that have no effect in a scenario.
//!
//! A saved scenario spells out every default, so only a value that differs from its default counts.

use chainsim_node::engine::Span;
use chainsim_node::ledger::LoadChange;
use chainsim_node::model::Plan;
use chainsim_node::voting::Conduct;
use serde_json::json;

use crate::config::Algorithm::{self, BigFoot, HotStuff, Minimmit, Pbft, Simplex, Tendermint};
use crate::model::BftModel;
use crate::settings::{BftSettings, Proposer, usual_load};

/// Whether some keys of a section have no effect, the keys, and why.
type Rule<'a> = (bool, &'a [&'a str], &'a str);

pub(crate) fn idle_keys(model: &BftModel, plan: &Plan) -> Vec<(String, &'static str)> {
    let settings = &model.settings;
    let usual = BftSettings { round_timeout: settings.round_timeout, ..BftSettings::default() };
    let (given, usual, mut idle) = (json!(settings), json!(usual.resolved()), Vec::new());
    for (_, keys, why) in protocol_rules(model, plan).into_iter().filter(|rule| rule.0) {
        let pointers = keys.iter().map(|key| (key, format!("/{}", key.replace('.', "/"))));
        let changed = pointers.filter(|(_, at)| given.pointer(at) != usual.pointer(at));
        idle.extend(changed.map(|(key, _)| (format!("protocol.bft.{key}"), why)));
    }
    if let Some(load) = &model.environment.workload {
        for (_, keys, why) in load_rules(model, plan).into_iter().filter(|rule| rule.0) {
            idle.extend(load.changed_keys(keys, usual_load()).into_iter().map(|key| (key, why)));
        }
        idle.extend(load.idle_keys(usual_load(), chainsim_node::ledger::KEYS_OF_FEES));
    }
    idle
}

fn protocol_rules(model: &BftModel, plan: &Plan) -> Vec<Rule<'static>> {
    let settings = &model.settings;
    let runs_none = |some: &[Algorithm]| !some.iter().any(|&algorithm| model.may_run(algorithm));
    let has_bad_peers = model.conduct.iter().any(|conduct| matches!(conduct, Conduct::BadSync(_)));
    let is_mute = |own: &Conduct| *own == Conduct::Silent || !own.serves_blocks();
    let may_not_answer = has_bad_peers || plan.has_faults() || model.conduct.iter().any(is_mute);
    let reconfigures =
        settings.switching.every.is_some() || model.changes.iter().any(Option::is_some);
    let checks_are_free = settings.cpu.message_check.0 + settings.cpu.block_check.0 == Span::ZERO;
    let timers = &[
        "tendermint.propose",
        "tendermint.prevote",
        "tendermint.precommit",
        "tendermint.increment",
    ];
    let of_simplex = &[
        "simplex.leader-timeout",
        "simplex.skip-after",
        "simplex.forward-certificates",
        "unsafe.early-commit",
    ];
    vec![
        (runs_none(&[BigFoot]), &["fast-path-timeout"], "only BigFoot has a fast path"),
        (runs_none(&[Tendermint]), timers, "Tendermint does not run"),
        (runs_none(&[Pbft, BigFoot]), &["votes-carry-block"], "it is for PBFT and BigFoot"),
        (
            runs_none(&[Pbft, BigFoot, HotStuff]),
            &["max-doublings"],
            "only the timers of PBFT, BigFoot and HotStuff double",
        ),
        (runs_none(&[Simplex, Minimmit]), of_simplex, "it is for Simplex and Minimmit"),
        (runs_none(&[Simplex]), &["simplex.advance-timeout"], "only Simplex has that timer"),
        (
            runs_none(&[Pbft, BigFoot, Tendermint, HotStuff])
                && settings.proposer == Proposer::Stable,
            &["proposer"],
            "each view of Simplex and Minimmit has another leader",
        ),
        (!has_bad_peers, &["sync.bad-data"], "no node has the behaviour `bad-sync`"),
        (!may_not_answer, &["sync.no-response"], "no fault keeps a peer from answering"),
        (!reconfigures, &["switching.spread"], "the configuration never changes"),
        (
            checks_are_free && model.environment.workload.iter().all(|load| load.check.is_none()),
            &["cpu.cores"],
            "checks take no time",
        ),
        (has_no_load(model, plan), &["cpu.block-build-per-tx"], "no transaction is sent"),
    ]
}

fn load_rules(model: &BftModel, plan: &Plan) -> Vec<Rule<'static>> {
    let drifts = plan.conditions.workload.is_some();
    vec![
        (drifts, &["rate", "size"], "`conditions.workload` draws it from the start"),
        (
            has_no_load(model, plan),
            &["arrivals", "size", "base-size", "pool"],
            "no transaction is sent",
        ),
    ]
}

fn has_no_load(model: &BftModel, plan: &Plan) -> bool {
    let environment = &model.environment;
    let starts_load = |index| matches!(environment.load_change(index), Some(LoadChange::Rate(rate)) if rate > 0.0);
    environment.workload.as_ref().is_none_or(|load| load.rate().0 == 0.0 && load.recorded.is_none())
        && plan.conditions.workload.is_none()
        && !(0..model.changes.len()).any(starts_load)
}
