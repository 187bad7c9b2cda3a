//! `protocol.bft` as a kind of scenario.

use chainsim_node::engine::Span;
use chainsim_node::model::{EventType, Input, Outline, Run, RunSetup};
use chainsim_node::network::{Customs, Overlay};
use chainsim_node::settings::Result;
use chainsim_node::voting::{Conduct, VOTING_FIGURES};
use chainsim_node::{Environment, Family, LoadRules, Model, common_schema, outline};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::events::Event;
use crate::model::BftModel;
use crate::settings::{BftSettings, usual_load};
use crate::switching::{self, Policies, Policy};
use crate::{director, message, notices, record};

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

impl Family for Bft {
    fn outline(&self) -> Outline {
        Outline {
            message_kinds: message::KINDS,
            has_rounds: true,
            tables: record::TABLES,
            ..outline("bft", &OWN_CHANGEABLE, &[VOTING_FIGURES, record::FIGURES].concat())
        }
    }

    fn schema(&self, section: &str, generator: &mut SchemaGenerator) -> Schema {
        match section {
            "nodes" => Conduct::nodes_schema(generator),
            "network" | "transactions" => common_schema(section, generator),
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

    fn prepare(&self, input: Input<'_>) -> Result<Box<dyn Model>> {
        let Input { tree, plan, assignments } = input;
        let mut settings = tree.parse_at::<BftSettings>("protocol.bft")?.resolved();
        let (policy, written) =
            self.policies.build(tree, "protocol.bft.switching.policy", "random", &())?;
        if settings.switching.every.is_some() {
            settings.switching.policy = written;
        }
        let load = LoadRules { usual: usual_load(), has_fee_market: true, ..LoadRules::default() };
        let mut environment = Environment::read(input, CUSTOMS, Some(load))?;
        for site in &mut environment.network.topology.sites {
            site.cores = settings.cpu.cores.or(site.cores);
        }
        environment.add_section("protocol", json!({"bft": settings}));
        let mut model = BftModel {
            conduct: Conduct::read(&mut environment.nodes)?.into(),
            roster: environment.roster().clone().into(),
            watches_rounds: plan.watches_rounds(),
            changes: Vec::new(),
            settings,
            environment,
            policy,
        };
        model.changes = assignments
            .iter()
            .map(|assignment| model.read_change(assignment))
            .collect::<Result<_>>()?;
        model.check(tree)?;
        let idle = notices::idle_keys(&model, plan);
        model.environment.note_idle_keys(input, idle, None);
        Ok(Box::new(model))
    }
}

impl Model for BftModel {
    fn environment(&self) -> &Environment {
        &self.environment
    }

    fn event_type(&self) -> EventType {
        EventType::of::<Event>()
    }

    fn start<'a>(&'a self, setup: RunSetup<'a>) -> Box<dyn Run + 'a> {
        director::start(self, setup)
    }
}
