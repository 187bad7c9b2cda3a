//! `protocol.pow` as a kind of scenario.

use std::sync::Arc;

use chainsim_node::engine::Span;
use chainsim_node::forks::{Choice, ForkChoice, KINDS};
use chainsim_node::ledger::{RewardRule, RewardRules, Rewards};
use chainsim_node::model::{
    EventType, Figure, Group, Input, NodeGroup, Nodes, Outline, Run, RunSetup, Scale,
};
use chainsim_node::network::{Customs, Overlay};
use chainsim_node::settings::{Catalog, Result, Value};
use chainsim_node::{Environment, Family, LoadRules, Model, common_schema, outline};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::behaviour::{self, Attack, Behaviour, Behaviours, Chosen};
use crate::difficulty::{self, DifficultyRule, RuleContext, Rules, Schedule};
use crate::events::Event;
use crate::leader::{self, Election, LeaderRule, LeaderRules};
use crate::model::PowModel;
use crate::settings::{NoSettings, PowSettings};
use crate::{director, notices, record};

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
    choices: Catalog<Choice, RuleContext>,
    leaders: LeaderRules,
    rewards: RewardRules,
    behaviours: Behaviours,
}

impl Default for Pow {
    fn default() -> Self {
        let mut choices = Catalog::default();
        choices.add("longest", |NoSettings {}, _| Ok(Choice::Longest));
        choices.add("most-work", |NoSettings {}, _| Ok(Choice::MostWork));
        choices.add("ghost", |NoSettings {}, _| Ok(Choice::Ghost));
        Self {
            rules: difficulty::built_in(),
            choices,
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
        self.behaviours.add(name, move |settings, cx| Ok(behaviour::plain(make(settings, cx)?)));
        self
    }
}

impl Family for Pow {
    fn outline(&self) -> Outline {
        let mut outline = outline("pow", &OWN_CHANGEABLE, record::FIGURES);
        outline.sections.push("rewards");
        Outline { message_kinds: KINDS, tables: record::TABLES, ..outline }
    }

    fn schema(&self, section: &str, generator: &mut SchemaGenerator) -> Schema {
        match section {
            "nodes" => Nodes::schema(generator, |group, generator| {
                self.behaviours.describe(group, "behaviour", generator)
            }),
            "network" | "transactions" => common_schema(section, generator),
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
        let load = LoadRules {
            is_optional: true,
            has_light: true,
            has_fee_market: true,
            ..LoadRules::default()
        };
        let mut environment = Environment::read(input, CUSTOMS, Some(load))?;
        let power = |group: &Group| PowModel::power_under(leader.as_ref(), group).mean();
        let groups = environment.nodes.groups.iter();
        let total: f64 = groups.map(|group| f64::from(group.count) * power(&group.settings)).sum();
        let attacks = environment.nodes.read_behaviours(|group| {
            Ok(match self.behaviours.build(group, "behaviour", "honest", &cx)? {
                (Chosen::Honest, resolved) => (None, resolved),
                (Chosen::Attack(attack), resolved) => (Some(attack), resolved),
                (Chosen::Optimal(optimal), _) => {
                    let (attack, resolved) = optimal.plan(group, power(&group.parse()?) / total)?;
                    (Some(attack), resolved)
                }
            })
        })?;
        let mut model = PowModel {
            attacks: attacks.into_iter().map(Option::flatten).collect(),
            rewards: Rewards::read(tree, &self.rewards, environment.roster(), cx.block_interval)?,
            settings,
            schedule,
            choice,
            leader,
            environment,
            tie_shares: Vec::new(),
            changes: Vec::new(),
        };
        model.complete(input)?;
        notices::add(&mut model, input);
        model.environment.add_section("protocol", json!({"pow": model.settings}));
        model.environment.add_section("rewards", model.rewards.resolved());
        Ok(Box::new(model))
    }
}

impl Model for PowModel {
    fn environment(&self) -> &Environment {
        &self.environment
    }

    fn event_type(&self) -> EventType {
        EventType::of::<Event>()
    }

    fn adapt(&self, figures: &mut [Figure]) {
        let rate = figures.iter_mut().find(|figure| figure.name == "double_spend_rate");
        if let Some(rate) = rate.filter(|_| self.tilted().is_some()) {
            rate.scale = Some(Scale::WeightedChance);
        }
    }

    fn files(&self) -> Vec<(String, String)> {
        let groups = self.environment.nodes.groups.iter().zip(&self.attacks);
        let file = |(group, attack): (&NodeGroup, &Option<Attack>)| {
            Some((format!("policy-{}", group.name), attack.as_ref()?.plan()?.to_csv()))
        };
        groups.filter_map(file).collect()
    }

    fn start<'a>(&'a self, setup: RunSetup<'a>) -> Box<dyn Run + 'a> {
        director::start(self, setup)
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
