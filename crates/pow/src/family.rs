//! `protocol.pow` as a kind of scenario.

use std::sync::{Arc, LazyLock};

use chainsim_engine::Span;
use chainsim_ledger::{RewardRules, Rewards, UsualLoad, Workload};
use chainsim_model::{COMMON_FIGURES, Family, Figure, Input, Model, Nodes, TableLayout};
use chainsim_network::{Customs, Network, Overlay};
use chainsim_settings::{Result, Value};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::behaviour::{self, Attack, Behaviours};
use crate::difficulty::{self, Rules, Schedule};
use crate::fork_choice::{self, Choice, Choices};
use crate::leader::{self, Election, LeaderRules};
use crate::model::PowModel;
use crate::settings::PowSettings;
use crate::{
    Behaviour, DifficultyRule, ForkChoice, LeaderRule, RewardRule, RuleContext, diffusion, record,
};

const CUSTOMS: Customs = Customs { weight_key: "hash-power", ..Customs::of(Overlay::IfAsked) };
const OWN_CHANGEABLE: [&str; 6] = [
    "nodes.*.count",
    "nodes.*.hash-power",
    "nodes.*.stake",
    "nodes",
    difficulty::PATH,
    "protocol.pow.total-hash-power",
];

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
        self.leaders
            .add(name, move |settings, cx| Ok(Some(Election::Rule(Arc::new(make(settings, cx)?)))));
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
            "nodes" => Nodes::schema(generator, |group, generator| {
                self.behaviours.describe(group, "behaviour", generator)
            }),
            "network" => Network::schema(generator),
            "transactions" => Workload::schema(generator),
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
        static ALL: LazyLock<Vec<&str>> = LazyLock::new(|| {
            [&OWN_CHANGEABLE[..], &Network::CHANGEABLE, &Workload::CHANGEABLE].concat()
        });
        &ALL
    }

    fn message_kinds(&self) -> &'static [&'static str] {
        diffusion::KINDS
    }

    fn figures(&self) -> &'static [Figure] {
        static ALL: LazyLock<Vec<Figure>> =
            LazyLock::new(|| [COMMON_FIGURES, record::FIGURES].concat());
        &ALL
    }

    fn tables(&self) -> &'static [TableLayout] {
        record::TABLES
    }

    fn fill_in(&self, tree: &mut Value) -> Result<()> {
        Workload::fill_in(tree)
    }

    fn prepare(&self, input: Input<'_>) -> Result<Box<dyn Model>> {
        let Input { tree, assignments, .. } = input;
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
        let (mut nodes, network) = Network::read(input, CUSTOMS)?;
        let attacks = nodes
            .read_behaviours(|group| self.behaviours.build(group, "behaviour", "honest", &cx))?;
        let workload = Workload::is_given(input)
            .then(|| Workload::read(input, &nodes.roster, UsualLoad::default()));
        let mut model = PowModel {
            attacks: attacks.into_iter().map(Option::flatten).collect(),
            workload: workload.transpose()?,
            rewards: Rewards::read(tree, &self.rewards, &nodes.roster, cx.block_interval)?,
            settings,
            schedule,
            choice,
            leader,
            nodes,
            network,
            tie_shares: Vec::new(),
            changes: Vec::new(),
            notices: Vec::new(),
        };
        model.complete(input)?;
        Ok(Box::new(model))
    }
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
