//! `protocol.pow` as a kind of scenario.

use std::any::TypeId;
use std::sync::Arc;

use chainsim_engine::{NodeId, Span};
use chainsim_model::{
    Assignment, Family, Figure, Input, Model, Nodes, Roster, Run, RunSetup, Sections, TableLayout,
};
use chainsim_network::{Network, NetworkChange};
use chainsim_settings::{Distribution, HashRate, Result, Value};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::difficulty::{self, Rules};
use crate::fork_choice::{self, Choice, Choices};
use crate::run::PowRun;
use crate::settings::{MinerGroup, PowSettings};
use crate::{DifficultyRule, Event, ForkChoice, RuleContext, figures, recorder};

/// The proof-of-work family, with the rules that its scenarios can name.
pub struct Pow {
    rules: Rules,
    choices: Choices,
}

impl Default for Pow {
    fn default() -> Self {
        Self { rules: difficulty::built_in(), choices: fork_choice::built_in() }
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
}

impl Family for Pow {
    fn name(&self) -> &'static str {
        "pow"
    }

    fn sections(&self) -> &'static [&'static str] {
        &["nodes", "network"]
    }

    fn schema(&self, section: &str, generator: &mut SchemaGenerator) -> Schema {
        match section {
            "nodes" => Nodes::<MinerGroup>::schema(generator),
            "network" => Network::schema(generator),
            _ => {
                let mut schema = generator.subschema_for::<PowSettings>();
                self.rules.describe(&mut schema, "difficulty", generator);
                self.choices.describe(&mut schema, "fork-choice", generator);
                schema
            }
        }
    }

    fn changeable(&self) -> &'static [&'static str] {
        &[
            "nodes.*.count",
            "nodes.*.hash-power",
            "nodes",
            "network.latency",
            "network.nodes.*.latency",
            "protocol.pow.total-hash-power",
        ]
    }

    fn figures(&self) -> &'static [Figure] {
        figures::FIGURES
    }

    fn tables(&self) -> &'static [TableLayout] {
        &[recorder::BLOCKS]
    }

    fn prepare(&self, Input { tree, plan, assignments }: Input<'_>) -> Result<Box<dyn Model>> {
        let mut settings: PowSettings = tree.parse_at("protocol.pow")?;
        let cx = rule_context(&settings, tree)?;
        let (rule, choice);
        (rule, settings.difficulty) =
            self.rules.build(tree, "protocol.pow.difficulty", "rescale", &cx)?;
        (choice, settings.fork_choice) =
            self.choices.build(tree, "protocol.pow.fork-choice", "longest", &cx)?;
        let nodes = Nodes::<MinerGroup>::read(tree, assignments)?;
        let network = Network::read(tree, &nodes.roster)?;
        let changes = assignments.iter().map(|a| Change::read(a, &nodes)).collect::<Result<_>>()?;
        if plan.stop.time.is_none() && plan.stop.blocks.is_none() {
            let cause = "this scenario makes no transactions, so it would never stop";
            return Err(tree.error_at("stop.transactions", cause));
        }
        let model = PowModel { settings, rule, choice, nodes, network, changes };
        model.check_hash_power(tree)?;
        Ok(Box::new(model))
    }
}

fn rule_context(settings: &PowSettings, tree: &Value) -> Result<RuleContext> {
    if settings.block_interval.0 == Span::ZERO {
        return Err(tree.error_at("protocol.pow.block-interval", "must be above zero"));
    }
    let initial_difficulty = settings.initial_difficulty.map(|hashes| hashes.0);
    if initial_difficulty.is_some_and(|difficulty| difficulty < 1.0) {
        let cause = "must be at least 1, as it is the expected number of hashes per block";
        return Err(tree.error_at("protocol.pow.initial-difficulty", cause));
    }
    Ok(RuleContext { block_interval: settings.block_interval.0, initial_difficulty })
}

/// One assignment of the timeline.
pub(crate) enum Change {
    Count { group: usize, count: u32 },
    HashPower(Vec<NodeId>, Distribution<HashRate>),
    TotalHashPower(Option<HashRate>),
    Network(NetworkChange),
}

impl Change {
    fn read(assignment: &Assignment, nodes: &Nodes<MinerGroup>) -> Result<Self> {
        if let Some((group, count)) = nodes.resize(assignment)? {
            Ok(Self::Count { group, count })
        } else if let Some(change) = NetworkChange::read(assignment, &nodes.roster)? {
            Ok(Self::Network(change))
        } else if assignment.pattern == "nodes.*.hash-power" {
            let miners = nodes.roster.select(&assignment.name).map_err(|e| assignment.error(e))?;
            Ok(Self::HashPower(miners.collect(), assignment.parse()?))
        } else {
            assignment.parse().map(Self::TotalHashPower)
        }
    }
}

pub(crate) struct PowModel {
    pub(crate) settings: PowSettings,
    pub(crate) rule: Arc<dyn DifficultyRule>,
    pub(crate) choice: Choice,
    pub(crate) nodes: Nodes<MinerGroup>,
    pub(crate) network: Network,
    pub(crate) changes: Vec<Change>,
}

impl PowModel {
    fn check_hash_power(&self, tree: &Value) -> Result<()> {
        let groups = self.nodes.groups.iter();
        let sum: f64 = groups.map(|g| f64::from(g.count) * g.settings.hash_power.mean()).sum();
        let (path, total) = match self.settings.total_hash_power {
            Some(HashRate(total)) if sum > 0.0 => ("protocol.pow.total-hash-power", total),
            _ => ("nodes", sum),
        };
        let may_come = self.changes.iter().any(|change| !matches!(change, Change::Network(_)));
        if !(total * self.settings.block_interval.0.secs()).is_finite() || !sum.is_finite() {
            Err(tree.error_at(path, "the hash power is too large to add up"))
        } else if total > 0.0 || may_come && self.settings.initial_difficulty.is_some() {
            Ok(())
        } else if may_come {
            let fix = "give some, or set `protocol.pow.initial-difficulty`";
            Err(tree.error_at(path, format!("there is no hash power at the start; {fix}")))
        } else {
            Err(tree.error_at(path, "there is no hash power at all, so no block can be found"))
        }
    }
}

impl Model for PowModel {
    fn roster(&self) -> &Roster {
        &self.nodes.roster
    }

    fn settings(&self) -> Sections {
        Sections::from_iter([
            ("nodes".into(), self.nodes.resolved.clone()),
            ("network".into(), self.network.resolved.clone()),
            ("protocol".into(), json!({"pow": self.settings})),
        ])
    }

    fn event_type(&self) -> TypeId {
        TypeId::of::<Event>()
    }

    fn start<'a>(&'a self, setup: RunSetup<'a>) -> Box<dyn Run + 'a> {
        Box::new(PowRun::new(self, setup))
    }
}
