//! `protocol.bft` as a kind of scenario.

use std::path::PathBuf;

use chainsim_model::{Family, Figure, Input, Model, Nodes, TableLayout};
use chainsim_network::Wan;
use chainsim_settings::{InputFile, Result, Value};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::conditions::{Conditions, Script, read_set_up};
use crate::load::{LoadSettings, Recorded, read_workload};
use crate::model::BftModel;
use crate::settings::{BftSettings, Conduct, ValidatorGroup};
use crate::switching::{self, Policies};
use crate::{Policy, message, record};

/// The family of vote-based protocols, with the policies that its scenarios can name.
pub struct Bft {
    policies: Policies,
}

impl Default for Bft {
    fn default() -> Self {
        Self { policies: switching::built_in() }
    }
}

impl Bft {
    /// Adds a policy that scenarios choose with `switching.policy: NAME`, or `{NAME: {settings}}`.
    /// `make` gets the settings, and may refuse them with a reason. Each run gets a clone.
    pub fn with_policy<S, P>(
        mut self,
        name: &'static str,
        make: impl Fn(S) -> std::result::Result<P, String> + Send + Sync + 'static,
    ) -> Self
    where
        S: DeserializeOwned + Serialize + JsonSchema,
        P: Policy + Clone + 'static,
    {
        self.policies.add(name, move |settings, ()| Ok(switching::cloning(make(settings)?)));
        self
    }
}

/// Reads the file that a setting names, if it names one.
fn read_at<T>(
    tree: &Value,
    path: &str,
    read: impl FnOnce(PathBuf) -> Result<T>,
) -> Result<Option<T>> {
    let file = tree.parse_at::<Option<InputFile>>(path)?;
    file.map(|file| {
        read(file.0).map_err(|error| error.or_at(tree.get(path).unwrap_or(tree).place()))
    })
    .transpose()
}

impl Family for Bft {
    fn name(&self) -> &'static str {
        "bft"
    }

    fn sections(&self) -> &'static [&'static str] {
        &["nodes", "network", "transactions", "conditions"]
    }

    fn schema(&self, section: &str, generator: &mut SchemaGenerator) -> Schema {
        match section {
            "nodes" => Nodes::<ValidatorGroup>::schema(generator),
            "network" => Wan::schema(generator),
            "transactions" => generator.subschema_for::<LoadSettings>(),
            "conditions" => generator.subschema_for::<Conditions>(),
            _ => {
                let mut schema = generator.subschema_for::<BftSettings>();
                if let Some(Ok(switching)) =
                    schema.pointer_mut("/properties/switching").map(<&mut Schema>::try_from)
                {
                    self.policies.describe(switching, "policy", generator);
                }
                schema
            }
        }
    }

    fn changeable(&self) -> &'static [&'static str] {
        &[
            "nodes.*.count",
            "nodes",
            "network.latency",
            "network.bandwidth",
            "network.nodes.*.latency",
            "network.nodes.*.bandwidth",
            "transactions.rate",
            "transactions.size",
            "protocol.bft.algorithm",
            "protocol.bft.max-block-size",
            "protocol.bft.block-interval",
        ]
    }

    fn message_kinds(&self) -> &'static [&'static str] {
        message::KINDS
    }

    fn has_rounds(&self) -> bool {
        true
    }

    fn figures(&self) -> &'static [Figure] {
        record::FIGURES
    }

    fn tables(&self) -> &'static [TableLayout] {
        record::TABLES
    }

    /// A file of conditions knows its nodes and its length. A workload ends with its last
    /// transaction.
    fn fill_in(&self, tree: &mut Value) -> Result<()> {
        if let Some(file) = read_at(tree, "conditions.file", |path| Value::read(&path))? {
            for (path, value) in ["nodes", "stop.time"].into_iter().zip(read_set_up(&file)?) {
                if tree.get(path).is_none() {
                    tree.set(path, value.clone())?;
                }
            }
        }
        if tree.get("stop.transactions").is_none()
            && let Some(txs) =
                read_at(tree, "transactions.file", |path| read_workload(&path, tree))?
        {
            tree.set(
                "stop.transactions",
                Value::scalar(txs.len().to_string(), tree.place().clone()),
            )?;
        }
        Ok(())
    }

    fn prepare(&self, Input { tree, plan, assignments }: Input<'_>) -> Result<Box<dyn Model>> {
        let mut settings = tree.parse_at::<BftSettings>("protocol.bft")?.resolved();
        let (policy, written) =
            self.policies.build(tree, "protocol.bft.switching.policy", "random", &())?;
        if settings.switching.every.is_some() {
            settings.switching.policy = written;
        }
        let nodes = Nodes::<ValidatorGroup>::read(tree, assignments)?;
        let roster = &nodes.roster;
        let script =
            read_at(tree, "conditions.file", |path| Script::read(&Value::read(&path)?, roster))?;
        let workload = read_at(tree, "transactions.file", |path| {
            Recorded::resolve(&read_workload(&path, tree)?, roster)
        })?;
        if script.is_some() && workload.is_some() {
            return Err(tree.error_at(
                "transactions.file",
                "`conditions.file` already holds the transactions",
            ));
        }
        let (mut script, has_script) =
            script.map_or((Script::default(), false), |script| (script, true));
        let conduct: Vec<_> = nodes
            .groups
            .iter()
            .flat_map(|group| group.members().map(|_| Conduct::of(group.settings.behaviour)))
            .collect();
        let mut model = BftModel {
            identities: identities(&nodes),
            network: Wan::read(tree, roster)?,
            load: tree.parse_at("transactions")?,
            recorded: workload.or(has_script.then(|| std::mem::take(&mut script.txs))),
            conditions: tree.parse_at("conditions")?,
            watches_rounds: plan.watches_rounds(),
            has_faults: plan.has_faults(),
            changes: Vec::new(),
            settings,
            nodes,
            conduct,
            script,
            policy,
        };
        model.changes = assignments
            .iter()
            .map(|assignment| model.read_change(assignment))
            .collect::<Result<_>>()?;
        model.check(tree)?;
        Ok(Box::new(model))
    }
}

/// The first members are numbered in order, and a joiner by its group and its place in that.
fn identities(nodes: &Nodes<ValidatorGroup>) -> Vec<u64> {
    let (mut identities, mut first) = (Vec::new(), 0);
    for (group, number) in nodes.groups.iter().zip(1u64..) {
        identities.extend(first..first + u64::from(group.count));
        identities
            .extend((group.count..group.capacity).map(|place| number << 32 | u64::from(place)));
        first += u64::from(group.count);
    }
    identities
}
