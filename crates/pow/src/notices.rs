//! Telling the user of settings that have no effect in a scenario.
//!
//! A saved scenario spells out every default, so only a value that differs from its default counts.

use chainsim_node::ledger::UsualLoad;
use chainsim_node::model::{Input, NodeGroup};

use crate::behaviour::Attack;
use crate::model::{Change, PowModel, USUAL_BLOCK_SIZE};
use crate::settings::{MissingParent, PowSettings, Ties};

/// A behaviour's clock is looked at for this many heights.
const PROBED_HEIGHTS: u64 = 20_000;

const HASH_RACE: &str =
    "the hash race goes by `hash-power`; set `protocol.pow.leader` to elect by stake";
const BY_STAKE: &str = "leaders are elected by `stake` where it is given";
const SLOTS: &str = "leaders are elected in slots, and nobody hashes";

const TILTED: &str = "note: under `sampling: importance` the attacker finds more blocks than its \
                      share, so the results have no figures of blocks or rewards";

/// Each key that has no effect, with the reason.
#[derive(Default)]
struct IdleKeys(Vec<(String, &'static str)>);

impl IdleKeys {
    fn add(&mut self, is_idle: bool, key: impl Into<String>, why: &'static str) {
        if is_idle {
            self.0.push((key.into(), why));
        }
    }

    fn extend(&mut self, keys: Vec<(&'static str, &'static str)>) {
        keys.into_iter().for_each(|(key, why)| self.add(true, key, why));
    }
}

pub(crate) fn add(model: &mut PowModel, input: Input<'_>) {
    let Input { tree, plan, assignments } = input;
    let mut idle = IdleKeys::default();
    // Nodes from a file have no keys to tell of.
    if tree.get("nodes").is_some_and(|nodes| nodes.entries().is_some()) {
        for (group, attack) in model.environment.nodes.groups.iter().zip(&model.attacks) {
            check_group(model, group, attack.as_ref(), &mut idle);
        }
    }
    check_consensus(model, &mut idle);
    check_blocks(model, &mut idle);
    let unread = (&["pool"][..], "each miner has a pool of its own");
    idle.0.extend(
        model
            .environment
            .workload
            .iter()
            .flat_map(|load| load.idle_keys(UsualLoad::default(), unread)),
    );
    idle.extend(model.rewards.idle_keys(plan.stop.time.map(|time| time.0), plan.stop.blocks));
    let largest = model.settings.block_size.or(model.settings.max_block_size);
    model.environment.note_idle_keys(
        input,
        idle.0,
        Some(largest.map_or(f64::INFINITY, |size| size.0)),
    );
    for (group, attack) in model.environment.nodes.groups.iter().zip(&model.attacks) {
        for (key, text) in attack.iter().filter_map(Attack::plan).flat_map(|plan| &plan.notices) {
            let notice = format!("note: `nodes.{}.behaviour.optimal.{key}` {text}", group.name);
            model.environment.notices.push(notice);
        }
    }
    if model.tilted().is_some() {
        model.environment.notices.push(TILTED.into());
    }
    for (change, assignment) in model.changes.iter().zip(assignments) {
        let notice = idle_change(model, change)
            .map(|why| format!("note: changing `{}` has no effect, as {why}", assignment.path()));
        let notices = &mut model.environment.notices;
        notices.extend(notice.filter(|notice| !notices.contains(notice)));
    }
}

fn idle_change(model: &PowModel, change: &Change) -> Option<&'static str> {
    match (change, &model.leader) {
        (Change::Unused(why), _) => Some(why),
        (Change::Power(nodes, _), None) if nodes.is_empty() => Some(HASH_RACE),
        (Change::Power(nodes, _), Some(_)) if nodes.is_empty() => Some(BY_STAKE),
        (Change::TotalHashPower(Some(_)), Some(_)) => Some(SLOTS),
        _ => None,
    }
}

fn clock_errors(attack: &Attack) -> impl Iterator<Item = f64> {
    let behaviour = (attack.make)();
    (1..=PROBED_HEIGHTS).map(move |height| behaviour.clock_error(height))
}

fn check_group(model: &PowModel, group: &NodeGroup, attack: Option<&Attack>, idle: &mut IdleKeys) {
    let (key, settings) = (|key| format!("nodes.{}.{key}", group.name), &group.settings);
    let (has_slots, has_stake) = (model.leader.is_some(), settings.stake.is_some());
    let has_both = has_stake && settings.hash_power.is_some();
    let is_usual = settings.hash_power().as_constant().is_some_and(|power| power.0 == 1.0);
    idle.add(has_both && !has_slots, key("stake"), HASH_RACE);
    idle.add(has_both && has_slots && !is_usual, key("hash-power"), BY_STAKE);
    let Some(attack) = attack else { return };
    let may_gain = model.changes.iter().any(|change| matches!(change, Change::Power(..)));
    if group.capacity == 0 || model.power(settings).mean() == 0.0 && !may_gain {
        idle.add(true, key("behaviour"), "no such miner ever makes a block");
    } else if attack.needs_hash_race() && model.schedule.is_fixed() {
        let forges = clock_errors(attack).any(|error| error != 0.0);
        idle.add(forges, key("behaviour"), "a `fixed` difficulty reads no timestamps");
    }
}

fn check_consensus(model: &PowModel, idle: &mut IdleKeys) {
    let (settings, has_slots) = (&model.settings, model.leader.is_some());
    idle.add(
        has_slots && settings.total_hash_power.is_some(),
        "protocol.pow.total-hash-power",
        SLOTS,
    );
    idle.add(
        has_slots && settings.initial_difficulty.is_some(),
        "protocol.pow.initial-difficulty",
        SLOTS,
    );
    let is_honest_in_time =
        || model.attacks.iter().flatten().flat_map(clock_errors).all(|error| error <= 0.0);
    idle.add(
        settings.future_limit.is_some() && is_honest_in_time(),
        "protocol.pow.future-limit",
        "no miner dates its blocks ahead",
    );
    let has_own_pace =
        model.schedule.is_fixed() || model.schedule.rules().all(|rule| rule.target().is_some());
    idle.add(
        settings.block_interval.0 != PowSettings::default().block_interval.0
            && settings.initial_difficulty.is_some()
            && has_own_pace
            && !has_slots
            && model.workload(chainsim_node::ledger::TxModel::Light).is_none(),
        "protocol.pow.block-interval",
        "`initial-difficulty` is given, and this difficulty rule does not steer toward it",
    );
    if model.roster().len() == 1 {
        let why = "there is only one node";
        idle.add(settings.ties != Ties::FirstSeen, "protocol.pow.ties", why);
        idle.add(
            settings.missing_parent != MissingParent::Hold,
            "protocol.pow.missing-parent",
            why,
        );
    }
}

fn check_blocks(model: &PowModel, idle: &mut IdleKeys) {
    let PowSettings { block_size, max_block_size, gas_limit, .. } = model.settings;
    idle.add(
        !model.weighs_messages() && block_size.is_some(),
        "protocol.pow.block-size",
        "a message takes one latency whatever its size; give an `uplink` or a `bandwidth`",
    );
    if !model.has_txs() {
        let why = "`transactions.model` is `off`";
        // Under gossip it is the default of `block-size`.
        let is_read = max_block_size == block_size || max_block_size == Some(USUAL_BLOCK_SIZE);
        idle.add(max_block_size.is_some() && !is_read, "protocol.pow.max-block-size", why);
        idle.add(gas_limit.is_some(), "protocol.pow.gas-limit", why);
    }
}
