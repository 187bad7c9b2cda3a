//! A checked scenario, and what makes one contradict itself.

use chainsim_node::Environment;
use chainsim_node::engine::NodeId;
use chainsim_node::forks::Choice;
use chainsim_node::ledger::{Capacity, LoadChange, Rewards, TxModel, Workload};
use chainsim_node::model::{Assignment, Group, Input, MAX_RATE, Membership, Plan, Roster, Weight};
use chainsim_node::settings::{Amount, Bytes, HashRate, Rate, Result, Value};

use crate::behaviour::{Attack, Role};
use crate::difficulty::{Schedule, TimestampLimits};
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
    /// Of the network, the load or the difficulty rule, which others know of.
    Other,
    /// Of a setting that this scenario does not read, for that reason.
    Unused(&'static str),
}

pub(crate) struct PowModel {
    pub(crate) settings: PowSettings,
    pub(crate) schedule: Schedule,
    pub(crate) choice: Choice,
    /// None for the hash race.
    pub(crate) leader: Option<Election>,
    pub(crate) environment: Environment,
    /// By group.
    pub(crate) attacks: Vec<Option<Attack>>,
    /// By node; empty if no miner has one.
    pub(crate) tie_shares: Vec<Option<f64>>,
    pub(crate) rewards: Rewards,
    pub(crate) changes: Vec<Change>,
}

impl PowModel {
    /// The workload, if it follows that model.
    pub(crate) fn workload(&self, model: TxModel) -> Option<&Workload> {
        self.environment.workload.as_ref().filter(|workload| workload.model == model)
    }

    pub(crate) fn has_txs(&self) -> bool {
        self.environment.workload.as_ref().is_some_and(|workload| workload.model != TxModel::Off)
    }

    pub(crate) fn capacity(&self) -> Capacity {
        let of_market = self.environment.fee_market().map(|market| market.gas_limit());
        Capacity {
            bytes: self.settings.max_block_size.map_or(u64::MAX, |size| size.0 as u64),
            gas: of_market.or(self.settings.gas_limit.map(|gas| gas.0 as u64)).unwrap_or(u64::MAX),
        }
    }

    /// How many light transactions a block chooses from.
    pub(crate) fn batch_size(&self, rate: Rate) -> usize {
        // The product of two decimals may fall a hair short of a whole number.
        (rate.0 * self.settings.block_interval.0.secs() * (1.0 + 1e-12)) as usize
    }

    /// By node.
    pub(crate) fn attacks(&self) -> impl Iterator<Item = Option<&Attack>> {
        let groups = self.environment.nodes.groups.iter().zip(&self.attacks);
        groups.flat_map(|(group, attack)| group.members().map(|_| attack.as_ref()))
    }

    pub(crate) fn has_attackers(&self) -> bool {
        self.attacks.iter().any(Option::is_some)
    }

    /// What a group's chance of making a block goes by.
    pub(crate) fn power(&self, group: &Group) -> Weight {
        Self::power_under(self.leader.as_ref(), group)
    }

    pub(crate) fn power_under(leader: Option<&Election>, group: &Group) -> Weight {
        if leader.is_some() { group.stake() } else { group.hash_power() }
    }

    /// The miner whose attempts are sampled by importance.
    pub(crate) fn tilted(&self) -> Option<NodeId> {
        let is_tilted =
            |attack: Option<&Attack>| attack.is_some_and(|own| matches!(own.role, Role::Tilted));
        self.attacks().position(is_tilted).map(|node| NodeId(node as u32))
    }

    pub(crate) fn roster(&self) -> &Roster {
        self.environment.roster()
    }

    /// The limits for the child of a block at a height.
    pub(crate) fn timestamp_limits(&self, height: u64) -> TimestampLimits {
        let limits = self.schedule.after(height).timestamp_limits();
        let ahead = self.settings.future_limit.map_or(limits.ahead, |limit| limit.0);
        TimestampLimits { ahead, ..limits }
    }

    pub(crate) fn members(&self) -> &Membership {
        self.environment.members()
    }

    /// Whether a message's size makes any difference to its time.
    pub(crate) fn weighs_messages(&self) -> bool {
        !self.environment.network.is_direct() || self.environment.network.limits_nodes()
    }

    /// Fills in what depends on other settings, reads the changes, and checks the whole.
    pub(crate) fn complete(&mut self, input: Input<'_>) -> Result<()> {
        let Input { tree, plan, assignments } = input;
        self.size_blocks(tree)?;
        self.changes = assignments
            .iter()
            .enumerate()
            .map(|assignment| self.read_change(assignment))
            .collect::<Result<_>>()?;
        let share = |attack: Option<&Attack>| (attack?.make)().tie_share();
        if self.attacks.iter().any(|attack| share(attack.as_ref()).is_some()) {
            self.tie_shares = self.attacks().map(share).collect();
        }
        self.check_load(tree, plan)?;
        self.check_consensus(tree)?;
        self.check_power(tree)
    }

    fn size_blocks(&mut self, tree: &Value) -> Result<()> {
        let refuse =
            |key: &str, cause: &str| Err(tree.error_at(&format!("protocol.pow.{key}"), cause));
        let (has_txs, has_gas) =
            (self.has_txs(), self.environment.workload.as_ref().is_some_and(Workload::has_gas));
        let (has_size, has_market) =
            (self.weighs_messages(), self.environment.fee_market().is_some());
        let PowSettings { block_size, max_block_size, gas_limit, .. } = &mut self.settings;
        if has_txs && block_size.is_some() {
            return refuse(
                "block-size",
                "a block is as large as its transactions; give `max-block-size`",
            );
        } else if max_block_size.is_some() && self.environment.workload.is_none() {
            return refuse(
                "max-block-size",
                "there are no `transactions` to fill blocks; give those, or `block-size`",
            );
        } else if gas_limit.is_some() && !has_gas {
            return refuse("gas-limit", "this has no effect without `transactions.gas`");
        } else if gas_limit.is_some() && has_market {
            return refuse("gas-limit", "`transactions.fee-market` has the limit; give it there");
        } else if has_txs && has_gas {
            *gas_limit = gas_limit.or(Some(USUAL_GAS_LIMIT)).filter(|_| !has_market);
        } else if has_txs {
            max_block_size.get_or_insert(USUAL_BLOCK_SIZE);
        } else if has_size {
            block_size.get_or_insert(max_block_size.unwrap_or(USUAL_BLOCK_SIZE));
        }
        Ok(())
    }

    fn read_change(&self, (index, assignment): (usize, &Assignment)) -> Result<Change> {
        if let Some((group, count)) = self.environment.nodes.resize(assignment)? {
            return Ok(Change::Count { group, count });
        }
        Ok(match assignment.pattern {
            pattern if Workload::CHANGEABLE.contains(&pattern) && !self.has_txs() => {
                Change::Unused("`transactions.model` is `off`")
            }
            "protocol.pow.total-hash-power" => Change::TotalHashPower(assignment.parse()?),
            pattern if !pattern.starts_with("nodes.") => {
                if let Some(LoadChange::Rate(rate)) = self.environment.load_change(index) {
                    self.check_batch(Rate(rate)).map_err(|cause| assignment.error(cause))?;
                }
                Change::Other
            }
            pattern => {
                let named = self
                    .environment
                    .nodes
                    .roster
                    .select(&assignment.name)
                    .map_err(|e| assignment.error(e))?;
                let counts = |node: &NodeId| {
                    let group = &self.environment.nodes.groups[self
                        .environment
                        .nodes
                        .groups
                        .partition_point(|group| group.first <= *node)
                        - 1];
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
        let rate = self.environment.workload.as_ref().map_or(Rate(0.0), Workload::rate);
        self.check_batch(rate).map_err(|cause| tree.error_at("transactions.rate", cause))?;
        let may_rise = plan.conditions.workload.is_some()
            || (0..self.changes.len()).any(|index| {
                self.has_txs()
                    && matches!(self.environment.load_change(index), Some(LoadChange::Rate(_)))
            });
        let has_any = self.workload(TxModel::Full).is_some() && rate.0 > 0.0
            || self.workload(TxModel::Light).is_some() && self.batch_size(rate) > 0;
        if plan.stop.time.is_none() && plan.stop.blocks.is_none() && !has_any && !may_rise {
            let cause = "this scenario makes no transactions, so it would never stop";
            Err(tree.error_at("stop.transactions", cause))
        } else if !self.environment.network.is_direct()
            && self.environment.workload.as_ref().is_some_and(|load| load.delay.is_some())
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
        let is_tilted = self.tilted().is_some();
        if is_tilted && self.attacks().flatten().nth(1).is_some() {
            let cause = "`sampling: importance` needs exactly one miner with a `behaviour`";
            return Err(tree.error_at("nodes", cause));
        }
        let (key, cause) = if is_tilted && has_slots {
            ("leader", "`sampling: importance` changes the miners' rates, so it needs `hash-race`")
        } else if is_tilted && !self.schedule.is_fixed() {
            (
                "difficulty",
                "`sampling: importance` changes the pace of the chain, so this must be `fixed`",
            )
        } else if has_slots && !self.schedule.is_fixed() {
            ("difficulty", "leaders are elected in slots, so the difficulty must be `fixed`")
        } else if has_slots && self.rewards.has_pools() {
            ("leader", "mining pools pay for hashes, so they need `hash-race`")
        } else if has_slots && self.attacks.iter().flatten().any(Attack::needs_hash_race) {
            ("leader", "a miner's `behaviour` plays on the difficulty, so it needs `hash-race`")
        } else if settings.consensus_delay.is_some() && self.has_attackers() {
            (
                "consensus-delay",
                "a miner with a `behaviour` decides itself when to publish, so there can be none",
            )
        } else if settings.request_timeout() == chainsim_node::engine::Span::ZERO {
            ("request-timeout", "must be above zero")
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
        let groups = self.environment.nodes.groups.iter();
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
