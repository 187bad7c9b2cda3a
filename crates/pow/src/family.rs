//! `protocol.pow` as a kind of scenario.

use std::sync::Arc;

use chainsim_engine::Span;
use chainsim_ledger::{RewardRules, Rewards, TxModel, Workload};
use chainsim_model::{Assignment, Family, Figure, Input, Model, Nodes, TableLayout};
use chainsim_network::{Gossip, Membership, Network, Topology};
use chainsim_settings::{Result, Shorthand, Value};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::behaviour::{self, Attack, Behaviours};
use crate::difficulty::{self, Rules, Schedule};
use crate::fork_choice::{self, Choice, Choices};
use crate::leader::{self, LeaderRules};
use crate::model::{Links, PowModel};
use crate::settings::{MinerGroup, PowSettings};
use crate::{
    Behaviour, DifficultyRule, ForkChoice, LeaderRule, RewardRule, RuleContext, diffusion, record,
};

/// The family of chains that fork, with the rules that its scenarios can name.
pub struct Pow {
    rules: Rules,
    choices: Choices,
    leaders: LeaderRules,
    rewards: RewardRules,
    behaviours: Behaviours,
}

impl Default for Pow {
    fn default() -> Self {
        Self {
            rules: difficulty::built_in(),
            choices: fork_choice::built_in(),
            leaders: leader::built_in(),
            rewards: RewardRules::default(),
            behaviours: behaviour::built_in(),
        }
    }
}

impl Pow {
    /// Adds a rule that scenarios choose with `difficulty: NAME`, or `{NAME: {settings}}`.
    /// `make` gets the settings, and may refuse them with a reason.
    pub fn with_difficulty_rule<S, R>(
        mut self,
        name: &'static str,
        make: impl Fn(S, &RuleContext) -> std::result::Result<R, String> + Send + Sync + 'static,
    ) -> Self
    where
        S: DeserializeOwned + Serialize + JsonSchema,
        R: DifficultyRule + 'static,
    {
        self.rules.add(name, move |settings, cx| Ok(Arc::new(make(settings, cx)?)));
        self
    }

    /// Adds a rule that scenarios choose with `fork-choice: NAME`, in the same way.
    pub fn with_fork_choice<S, F>(
        mut self,
        name: &'static str,
        make: impl Fn(S, &RuleContext) -> std::result::Result<F, String> + Send + Sync + 'static,
    ) -> Self
    where
        S: DeserializeOwned + Serialize + JsonSchema,
        F: ForkChoice + 'static,
    {
        self.choices
            .add(name, move |settings, cx| Ok(Choice::Custom(Arc::new(make(settings, cx)?))));
        self
    }

    /// Adds a rule that scenarios choose with `leader: NAME`, in the same way.
    pub fn with_leader_rule<S, L>(
        mut self,
        name: &'static str,
        make: impl Fn(S, &RuleContext) -> std::result::Result<L, String> + Send + Sync + 'static,
    ) -> Self
    where
        S: DeserializeOwned + Serialize + JsonSchema,
        L: LeaderRule + 'static,
    {
        self.leaders.add(name, move |settings, cx| Ok(Some(Arc::new(make(settings, cx)?))));
        self
    }

    /// Adds a rule that scenarios choose with `rewards.rule: NAME`.
    pub fn with_reward_rule<S, R>(
        mut self,
        name: &'static str,
        make: impl Fn(S) -> std::result::Result<R, String> + Send + Sync + 'static,
    ) -> Self
    where
        S: DeserializeOwned + Serialize + JsonSchema,
        R: RewardRule + 'static,
    {
        self.rewards.0.add(name, move |settings, ()| Ok(Arc::new(make(settings)?)));
        self
    }

    /// Adds what miners choose with `behaviour: NAME`. Each miner gets a clone for each run.
    pub fn with_behaviour<S, B>(
        mut self,
        name: &'static str,
        make: impl Fn(S, &RuleContext) -> std::result::Result<B, String> + Send + Sync + 'static,
    ) -> Self
    where
        S: DeserializeOwned + Serialize + JsonSchema,
        B: Behaviour + Clone + 'static,
    {
        self.behaviours.add(name, move |settings, cx| Ok(Attack::new(make(settings, cx)?, false)));
        self
    }

    /// By group. The choices with their defaults go into the resolved nodes.
    fn read_attacks(
        &self,
        tree: &Value,
        nodes: &mut Nodes<MinerGroup>,
        cx: &RuleContext,
    ) -> Result<Vec<Option<Attack>>> {
        let mut attacks = vec![None; nodes.groups.len()];
        let entries = tree.get("nodes").and_then(Value::entries).unwrap_or_default();
        for (entry, attack) in entries
            .iter()
            .zip(&mut attacks)
            .filter(|(entry, _)| entry.value.get("behaviour").is_some())
        {
            let built = self.behaviours.build(&entry.value, "behaviour", "honest", cx);
            (*attack, nodes.resolved[&entry.key]["behaviour"]) =
                built.map_err(|error| error.under(&entry.key).under("nodes"))?;
        }
        Ok(attacks)
    }

    fn nodes_schema(&self, generator: &mut SchemaGenerator) -> Schema {
        let (nodes, name) = (Nodes::<MinerGroup>::schema(generator), MinerGroup::schema_name());
        let mut group = MinerGroup::json_schema(generator);
        self.behaviours.describe(&mut group, "behaviour", generator);
        generator.definitions_mut().insert(name.into(), group.into());
        nodes
    }
}

impl Family for Pow {
    fn name(&self) -> &'static str {
        "pow"
    }

    fn sections(&self) -> &'static [&'static str] {
        &["nodes", "network", "transactions", "rewards"]
    }

    fn schema(&self, section: &str, generator: &mut SchemaGenerator) -> Schema {
        match section {
            "nodes" => self.nodes_schema(generator),
            "network" => {
                json_schema!({"anyOf": [Network::schema(generator), Gossip::schema(generator)]})
            }
            "transactions" => generator.subschema_for::<Shorthand<TxModel, Workload>>(),
            "rewards" => Rewards::schema(&self.rewards, generator),
            _ => {
                let mut schema = generator.subschema_for::<PowSettings>();
                self.rules.describe(&mut schema, "difficulty", generator);
                self.choices.describe(&mut schema, "fork-choice", generator);
                self.leaders.describe(&mut schema, "leader", generator);
                schema
            }
        }
    }

    fn changeable(&self) -> &'static [&'static str] {
        &[
            "nodes.*.count",
            "nodes.*.hash-power",
            "nodes.*.stake",
            "nodes",
            "network.latency",
            "network.nodes.*.latency",
            difficulty::PATH,
            "protocol.pow.total-hash-power",
            "transactions.rate",
        ]
    }

    fn message_kinds(&self) -> &'static [&'static str] {
        diffusion::KINDS
    }

    fn figures(&self) -> &'static [Figure] {
        record::FIGURES
    }

    fn tables(&self) -> &'static [TableLayout] {
        record::TABLES
    }

    fn prepare(&self, Input { tree, plan, assignments }: Input<'_>) -> Result<Box<dyn Model>> {
        let mut settings: PowSettings = tree.parse_at("protocol.pow")?;
        let cx = rule_context(&settings, tree)?;
        let (leader, choice);
        (leader, settings.leader) =
            self.leaders.build(tree, "protocol.pow.leader", "hash-race", &cx)?;
        let usual_rule = if leader.is_some() { "fixed" } else { "rescale" };
        let schedule = Schedule::read(&self.rules, tree, assignments, usual_rule, &cx)?;
        settings.difficulty = schedule.resolved();
        (choice, settings.fork_choice) =
            self.choices.build(tree, "protocol.pow.fork-choice", "longest", &cx)?;
        let topology = Gossip::topology_of_nodes(tree)?;
        let mut nodes = read_nodes(tree, assignments, topology.as_ref())?;
        let notices = topology.iter().flat_map(|topology| topology.notices.clone()).collect();
        let membership = Membership::new(&nodes.groups);
        let links = match Gossip::read(tree, &mut nodes.roster, &membership, topology, plan.seed)? {
            Some(gossip) => Links::Gossip(Box::new(gossip)),
            None => Links::Direct(Network::read(tree, &nodes.roster)?),
        };
        let mut model = PowModel {
            attacks: self.read_attacks(tree, &mut nodes, &cx)?,
            workload: Workload::read(tree)?,
            rewards: Rewards::read(tree, &self.rewards, &nodes.roster, cx.block_interval)?,
            settings,
            schedule,
            choice,
            leader,
            nodes,
            membership,
            links,
            tie_shares: Vec::new(),
            changes: Vec::new(),
            notices,
        };
        model.complete(tree, plan, assignments)?;
        Ok(Box::new(model))
    }
}

/// In a topology file, stake serves as hash power.
fn read_nodes(
    tree: &Value,
    assignments: &[Assignment],
    topology: Option<&Topology>,
) -> Result<Nodes<MinerGroup>> {
    let (Some(topology), Some(file)) = (topology, tree.get("nodes")) else {
        return Nodes::read(tree, assignments);
    };
    let mut roster = topology.roster.clone();
    roster.describe(topology.sites.iter().map(|site| (site.stake, site.region.clone())));
    Nodes::weighted(
        roster,
        topology.sites.iter().map(|site| site.stake as f64),
        json!(file.file()),
        file.place(),
    )
}

fn rule_context(settings: &PowSettings, tree: &Value) -> Result<RuleContext> {
    if settings.block_interval.0 < Span::from_nanos(1_000) {
        return Err(tree.error_at(
            "protocol.pow.block-interval",
            "must be above zero; the limit is a microsecond",
        ));
    }
    let initial_difficulty = settings.initial_difficulty.map(|hashes| hashes.0);
    if initial_difficulty.is_some_and(|difficulty| difficulty < 1.0) {
        let cause = "must be at least 1, as it is the expected number of hashes per block";
        return Err(tree.error_at("protocol.pow.initial-difficulty", cause));
    }
    Ok(RuleContext { block_interval: settings.block_interval.0, initial_difficulty })
}
