//! `protocol.bft` as a kind of scenario.

use std::sync::LazyLock;

use chainsim_engine::Span;
use chainsim_ledger::Workload;
use chainsim_model::{COMMON_FIGURES, Family, Figure, Input, Model, TableLayout};
use chainsim_network::{Customs, Network, Overlay};
use chainsim_node::Conduct;
use chainsim_settings::{InputFile, Result, Value};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::conditions::{Script, read_set_up};
use crate::model::BftModel;
use crate::settings::{BftSettings, usual_load};
use crate::switching::{self, Policies};
use crate::{Policy, message, notices, record};

const CUSTOMS: Customs = Customs {
    latency: Span::from_millis(5),
    // Every node sends to every other, so the work grows with the square of this.
    most_nodes: 20_000,
    ..Customs::of(Overlay::Flood)
};
const OWN_CHANGEABLE: [&str; 5] = [
    "nodes.*.count",
    "nodes",
    "protocol.bft.algorithm",
    "protocol.bft.max-block-size",
    "protocol.bft.block-interval",
];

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

/// Reads `conditions.file`, if there is one.
fn read_conditions<T>(tree: &Value, read: impl FnOnce(Value) -> Result<T>) -> Result<Option<T>> {
    let Some(named) = tree.get("conditions.file") else { return Ok(None) };
    let file = Value::read(&tree.parse_at::<InputFile>("conditions.file")?.0);
    file.and_then(read).map(Some).map_err(|error| error.or_at(named.place()))
}

impl Family for Bft {
    fn name(&self) -> &'static str {
        "bft"
    }

    fn sections(&self) -> &'static [&'static str] {
        &["nodes", "network", "transactions"]
    }

    fn schema(&self, section: &str, generator: &mut SchemaGenerator) -> Schema {
        match section {
            "nodes" => Conduct::nodes_schema(generator),
            "network" => Network::schema(generator),
            "transactions" => Workload::schema(generator),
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
        static ALL: LazyLock<Vec<&str>> = LazyLock::new(|| {
            [&OWN_CHANGEABLE[..], &Network::CHANGEABLE, &Workload::CHANGEABLE].concat()
        });
        &ALL
    }

    fn message_kinds(&self) -> &'static [&'static str] {
        message::KINDS
    }

    fn has_rounds(&self) -> bool {
        true
    }

    fn plays_condition_files(&self) -> bool {
        true
    }

    fn figures(&self) -> &'static [Figure] {
        static ALL: LazyLock<Vec<Figure>> =
            LazyLock::new(|| [COMMON_FIGURES, record::FIGURES].concat());
        &ALL
    }

    fn tables(&self) -> &'static [TableLayout] {
        record::TABLES
    }

    /// A file of conditions knows its nodes and its length. A workload ends with its last
    /// transaction.
    fn fill_in(&self, tree: &mut Value) -> Result<()> {
        if let Some(file) = read_conditions(tree, Ok)? {
            for (path, value) in ["nodes", "stop.time"].into_iter().zip(read_set_up(&file)?) {
                if tree.get(path).is_none() {
                    tree.set(path, value.clone())?;
                }
            }
        }
        Workload::fill_in(tree)
    }

    fn prepare(&self, input: Input<'_>) -> Result<Box<dyn Model>> {
        let Input { tree, plan, assignments } = input;
        let mut settings = tree.parse_at::<BftSettings>("protocol.bft")?.resolved();
        let (policy, written) =
            self.policies.build(tree, "protocol.bft.switching.policy", "random", &())?;
        if settings.switching.every.is_some() {
            settings.switching.policy = written;
        }
        let (mut nodes, mut network) = Network::read(input, CUSTOMS)?;
        for site in &mut network.topology.sites {
            site.cores = settings.cpu.cores.or(site.cores);
        }
        let conduct = Conduct::read(&mut nodes)?;
        let mut load = Workload::read(input, &nodes.roster, usual_load())?;
        load.refuse_light(tree)?;
        let mut script = read_conditions(tree, |file| Script::read(&file, &nodes.roster))?;
        if let Some(script) = &mut script {
            load.play(std::mem::take(&mut script.txs), tree, plan.conditions.workload.is_some())?;
        }
        let mut model = BftModel {
            network,
            load,
            watches_rounds: plan.watches_rounds(),
            changes: Vec::new(),
            notices: Vec::new(),
            settings,
            nodes,
            conduct,
            script: script.unwrap_or_default(),
            policy,
        };
        model.changes = assignments
            .iter()
            .map(|assignment| model.read_change(assignment))
            .collect::<Result<_>>()?;
        model.check(tree)?;
        model.notices = notices::all(&model, input);
        Ok(Box::new(model))
    }
}
