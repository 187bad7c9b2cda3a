//! A checked scenario, and what makes one contradict itself.

use std::any::TypeId;

use chainsim_engine::NodeId;
use chainsim_ledger::{Capacity, LoadChange, Rewards, TxModel, Workload};
use chainsim_model::{
    Assignment, Group, Input, MAX_RATE, Membership, Model, Nodes, Plan, Roster, Run, RunSetup,
    Sections, Weight,
};
use chainsim_network::Network;
use chainsim_settings::{Amount, Bytes, HashRate, Rate, Result, Value};
use serde_json::json;

use crate::Event;
use crate::behaviour::Attack;
use crate::difficulty::{self, Schedule};
use crate::fork_choice::Choice;
use crate::leader::Election;
use crate::settings::{PowSettings, Ties};

pub(crate) const USUAL_BLOCK_SIZE: Bytes = Bytes(1e6);
const USUAL_GAS_LIMIT: Amount = Amount(8e6);

/// One assignment of the timeline.
pub(crate) enum Change {
    Count {
        group: usize,
        count: u32,
    },
    /// Hash power or stake, whichever elects leaders.
    Power(Vec<NodeId>, Weight),
    TotalHashPower(Option<HashRate>),
    /// The network knows what it is.
    Network,
    Load(LoadChange),
    /// Of the difficulty rule, which the schedule already holds.
    Rule,
    /// Of a setting that this scenario does not read, for that reason.
    Unused(&'static str),
}

pub(crate) struct PowModel {
    pub(crate) settings: PowSettings,
    pub(crate) schedule: Schedule,
    pub(crate) choice: Choice,
    /// None for the hash race.
    pub(crate) leader: Option<Election>,
    pub(crate) nodes: Nodes,
    /// By group.
    pub(crate) attacks: Vec<Option<Attack>>,
    /// By node; empty if no miner has one.
    pub(crate) tie_shares: Vec<Option<f64>>,
    pub(crate) network: Network,
    pub(crate) workload: Option<Workload>,
    pub(crate) rewards: Rewards,
    pub(crate) changes: Vec<Change>,
    pub(crate) notices: Vec<String>,
}

impl PowModel {
    /// The workload, if it follows that model.
    pub(crate) fn workload(&self, model: TxModel) -> Option<&Workload> {
        self.workload.as_ref().filter(|workload| workload.model == model)
    }

    pub(crate) fn has_txs(&self) -> bool {
        self.workload.as_ref().is_some_and(|workload| workload.model != TxModel::Off)
    }

    pub(crate) fn capacity(&self) -> Capacity {
        Capacity {
            bytes: self.settings.max_block_size.map_or(u64::MAX, |size| size.0 as u64),
            gas: self.settings.gas_limit.map_or(u64::MAX, |gas| gas.0 as u64),
        }
    }

    /// How many light transactions a block chooses from.
    pub(crate) fn batch_size(&self, rate: Rate) -> usize {
        // The product of two decimals may fall a hair short of a whole number.
        (rate.0 * self.settings.block_interval.0.secs() * (1.0 + 1e-12)) as usize
    }

    /// By node.
    pub(crate) fn attacks(&self) -> impl Iterator<Item = Option<&Attack>> {
        let groups = self.nodes.groups.iter().zip(&self.attacks);
        groups.flat_map(|(group, attack)| group.members().map(|_| attack.as_ref()))
    }

    pub(crate) fn has_attackers(&self) -> bool {
        self.attacks.iter().any(Option::is_some)
    }

    /// What a group's chance of making a block goes by.
    pub(crate) fn power(&self, group: &Group) -> Weight {
        if self.leader.is_some() { group.stake() } else { group.hash_power() }
    }

    pub(crate) fn members(&self) -> &Membership {
        self.nodes.roster.membership()
    }

    /// Whether a message's size makes any difference to its time.
    pub(crate) fn weighs_messages(&self) -> bool {
        !self.network.is_direct() || self.network.limits_nodes()
    }

    /// Fills in what depends on other settings, reads the changes, and checks the whole.
    pub(crate) fn complete(&mut self, input: Input<'_>) -> Result<()> {
        let Input { tree, plan, assignments } = input;
        self.size_blocks(tree)?;
        self.changes = assignments
            .iter()
            .map(|assignment| self.read_change(assignment))
            .collect::<Result<_>>()?;
        let share = |attack: Option<&Attack>| (attack?.make)().tie_share();
        if self.attacks.iter().any(|attack| share(attack.as_ref()).is_some()) {
            self.tie_shares = self.attacks().map(share).collect();
        }
        self.check_load(tree, plan)?;
        self.check_consensus(tree)?;
        self.check_power(tree)?;
        self.notices = crate::notices::find(self, input);
        Ok(())
    }

    fn size_blocks(&mut self, tree: &Value) -> Result<()> {
        let refuse =
            |key: &str, cause: &str| Err(tree.error_at(&format!("protocol.pow.{key}"), cause));
        let (has_txs, has_gas) =
            (self.has_txs(), self.workload.as_ref().is_some_and(Workload::has_gas));
        let has_size = self.weighs_messages();
        let PowSettings { block_size, max_block_size, gas_limit, .. } = &mut self.settings;
        if has_txs && block_size.is_some() {
            return refuse(
                "block-size",
                "a block is as large as its transactions; give `max-block-size`",
            );
        } else if max_block_size.is_some() && self.workload.is_none() {
            return refuse(
                "max-block-size",
                "there are no `transactions` to fill blocks; give those, or `block-size`",
            );
        } else if gas_limit.is_some() && !has_gas {
            return refuse("gas-limit", "this has no effect without `transactions.gas`");
        } else if has_txs && has_gas {
            gas_limit.get_or_insert(USUAL_GAS_LIMIT);
        } else if has_txs {
            max_block_size.get_or_insert(USUAL_BLOCK_SIZE);
        } else if has_size {
            block_size.get_or_insert(max_block_size.unwrap_or(USUAL_BLOCK_SIZE));
        }
        Ok(())
    }

    fn read_change(&self, assignment: &Assignment) -> Result<Change> {
        if let Some((group, count)) = self.nodes.resize(assignment)? {
            return Ok(Change::Count { group, count });
        }
        Ok(match assignment.pattern {
            pattern if Network::CHANGEABLE.contains(&pattern) => Change::Network,
            pattern if Workload::CHANGEABLE.contains(&pattern) => {
                let missing = || assignment.error("the scenario has no `transactions`");
                let workload = self.workload.as_ref().ok_or_else(missing)?;
                match workload.read_change(assignment)? {
                    Some(change) if workload.model != TxModel::Off => {
                        if let LoadChange::Rate(rate) = change {
                            self.check_batch(Rate(rate))
                                .map_err(|cause| assignment.error(cause))?;
                        }
                        Change::Load(change)
                    }
                    _ => Change::Unused("`transactions.model` is `off`"),
                }
            }
            difficulty::PATH => Change::Rule,
            "protocol.pow.total-hash-power" => Change::TotalHashPower(assignment.parse()?),
            pattern => {
                let named =
                    self.nodes.roster.select(&assignment.name).map_err(|e| assignment.error(e))?;
                let counts = |node: &NodeId| {
                    let group = &self.nodes.groups
                        [self.nodes.groups.partition_point(|group| group.first <= *node) - 1];
                    match pattern {
                        "nodes.*.stake" => {
                            self.leader.is_some() || group.settings.hash_power.is_none()
                        }
                        _ => self.leader.is_none() || group.settings.stake.is_none(),
                    }
                };
                Change::Power(named.filter(counts).collect(), assignment.parse()?)
            }
        })
    }

    fn check_batch(&self, rate: Rate) -> std::result::Result<(), String> {
        match self.workload(TxModel::Light).is_some() && self.batch_size(rate) as f64 > MAX_RATE {
            true => {
                Err(format!("this passes the limit of {MAX_RATE} transactions for one light block"))
            }
            false => Ok(()),
        }
    }

    fn check_load(&self, tree: &Value, plan: &Plan) -> Result<()> {
        let rate = self.workload.as_ref().map_or(Rate(0.0), Workload::rate);
        self.check_batch(rate).map_err(|cause| tree.error_at("transactions.rate", cause))?;
        let may_rise = plan.conditions.workload.is_some()
            || self
                .changes
                .iter()
                .any(|change| matches!(change, Change::Load(LoadChange::Rate(_))));
        let has_any = self.workload(TxModel::Full).is_some() && rate.0 > 0.0
            || self.workload(TxModel::Light).is_some() && self.batch_size(rate) > 0;
        if plan.stop.time.is_none() && plan.stop.blocks.is_none() && !has_any && !may_rise {
            let cause = "this scenario makes no transactions, so it would never stop";
            Err(tree.error_at("stop.transactions", cause))
        } else if !self.network.is_direct()
            && self.workload.as_ref().is_some_and(|load| load.delay.is_some())
        {
            Err(tree.error_at(
                "transactions.delay",
                "under gossip, transactions take what the links take",
            ))
        } else {
            Ok(())
        }
    }

    fn check_consensus(&self, tree: &Value) -> Result<()> {
        let (has_slots, settings) = (self.leader.is_some(), &self.settings);
        let (key, cause) = if has_slots && !self.schedule.is_fixed() {
            ("difficulty", "leaders are elected in slots, so the difficulty must be `fixed`")
        } else if has_slots && self.rewards.has_pools() {
            ("leader", "mining pools pay for hashes, so they need `hash-race`")
        } else if has_slots && self.attacks.iter().flatten().any(|attack| attack.needs_hash_race) {
            ("leader", "a miner's `behaviour` plays on the difficulty, so it needs `hash-race`")
        } else if settings.consensus_delay.is_some() && self.has_attackers() {
            (
                "consensus-delay",
                "a miner with a `behaviour` decides itself when to publish, so there can be none",
            )
        } else if settings.ties == Ties::Random && matches!(self.choice, Choice::Ghost) {
            ("ties", "`ghost` weighs subtrees and not tips, so its ties must be `first-seen`")
        } else if !self.tie_shares.is_empty()
            && !matches!(self.choice, Choice::Longest | Choice::MostWork)
        {
            (
                "fork-choice",
                "a given `gamma` needs `longest` or `most-work`; leave it to the network",
            )
        } else {
            return Ok(());
        };
        Err(tree.error_at(&format!("protocol.pow.{key}"), cause))
    }

    fn check_power(&self, tree: &Value) -> Result<()> {
        let groups = self.nodes.groups.iter();
        let sum: f64 = groups.map(|g| f64::from(g.count) * self.power(&g.settings).mean()).sum();
        let (path, total) = match self.settings.total_hash_power {
            Some(HashRate(total)) if sum > 0.0 => ("protocol.pow.total-hash-power", total),
            _ => ("nodes", sum),
        };
        let power = if self.leader.is_some() { "stake" } else { "hash power" };
        let may_come = self.changes.iter().any(|change| {
            matches!(change, Change::Count { .. } | Change::Power(..) | Change::TotalHashPower(_))
        });
        if !(total * self.settings.block_interval.0.secs()).is_finite() || !sum.is_finite() {
            Err(tree.error_at(path, format!("the {power} is too large to add up")))
        } else if total > 0.0 || may_come && self.settings.initial_difficulty.is_some() {
            Ok(())
        } else if may_come {
            let fix = "give some, or set `protocol.pow.initial-difficulty`";
            Err(tree.error_at(path, format!("there is no {power} at the start; {fix}")))
        } else {
            Err(tree
                .error_at(path, format!("there is no {power} at all, so no block can be found")))
        }
    }
}

impl Model for PowModel {
    fn roster(&self) -> &Roster {
        &self.nodes.roster
    }

    fn settings(&self) -> Sections {
        let mut sections = self.network.sections(&self.nodes);
        sections.extend([
            ("transactions".into(), json!(self.workload.as_ref().map(Workload::resolved))),
            ("protocol".into(), json!({"pow": self.settings})),
            ("rewards".into(), self.rewards.resolved()),
        ]);
        sections
    }

    fn notices(&self) -> Vec<String> {
        self.notices.clone()
    }

    fn event_type(&self) -> TypeId {
        TypeId::of::<Event>()
    }

    fn start<'a>(&'a self, setup: RunSetup<'a>) -> Box<dyn Run + 'a> {
        crate::run::start(self, setup)
    }
}
