//! A custom protocol as a kind of scenario.

use std::marker::PhantomData;

use chainsim_ledger::{KEYS_OF_FEES, UsualLoad};
use chainsim_model::{EventType, Input, Outline, Run, RunSetup};
use chainsim_network::{Customs, Network};
use chainsim_settings::Result;
use schemars::{Schema, SchemaGenerator};
use serde_json::json;

use super::contract::Custom;
use super::director::{self, CustomModel};
use super::recorder::{COUNTED_FIGURES, Event};
use crate::environment::{Environment, LoadRules};
use crate::family::{Family, Model, common_schema, outline};
use crate::voting::{Blueprint, Conduct, VOTING_FIGURES};

/// The family of one protocol.
pub struct CustomFamily<P>(PhantomData<fn() -> P>);

impl<P: Custom> Default for CustomFamily<P> {
    fn default() -> Self {
        let family = Self(PhantomData);
        let figures = family.outline().figures;
        let names: indexmap::IndexSet<_> = figures.iter().map(|figure| figure.name).collect();
        assert!(names.len() == figures.len(), "two figures of `{}` have one name", P::NAME);
        family
    }
}

impl<P: Custom> Family for CustomFamily<P> {
    fn outline(&self) -> Outline {
        let mut outline =
            Outline { message_kinds: P::MESSAGE_KINDS, ..outline(P::NAME, &[], VOTING_FIGURES) };
        if !P::Network::HAS_LEDGER {
            outline.sections = vec!["nodes", "network"];
            outline.changeable = Network::CHANGEABLE.into();
            outline.figures = COUNTED_FIGURES.into();
        }
        outline.figures.extend(P::MEASURES.iter().map(|measure| measure.figure));
        outline
    }

    fn schema(&self, section: &str, generator: &mut SchemaGenerator) -> Schema {
        match section {
            "protocol" => generator.subschema_for::<P::Settings>(),
            "nodes" if P::Network::HAS_LEDGER => Conduct::nodes_schema(generator),
            _ => common_schema(section, generator),
        }
    }

    fn prepare(&self, input: Input<'_>) -> Result<Box<dyn Model>> {
        let (path, tree) = (format!("protocol.{}", P::NAME), input.tree);
        let mut settings: P::Settings = tree.parse_at(&path)?;
        let load = P::Network::HAS_LEDGER
            .then(|| LoadRules { has_fee_market: true, ..LoadRules::default() });
        let mut environment = Environment::read(input, Customs::of(P::Network::OVERLAY), load)?;
        if !P::Network::HAS_LEDGER {
            environment.nodes.refuse_behaviours("")?;
        }
        let conduct = Conduct::read(&mut environment.nodes)?;
        let needs_playing = |own: &Conduct| {
            matches!(own, Conduct::InvalidBlocks | Conduct::BadSync(_) | Conduct::SlowLeader(_))
        };
        if !P::PLAYS_ATTACKS && conduct.iter().any(needs_playing) {
            let cause = "only `bft` and `dag` have `invalid-blocks`, `slow-leader` and `bad-sync`";
            return Err(tree.error_at("nodes", cause));
        } else if !conduct.contains(&Conduct::Honest) {
            return Err(tree.error_at("nodes", "at least one node must be honest"));
        }
        P::resolve(&mut settings, environment.roster())
            .map_err(|(key, cause)| tree.error_at(&format!("{path}.{key}"), cause))?;
        P::check(&settings, environment.roster()).map_err(|cause| tree.error_at(&path, cause))?;
        let own = P::idle_keys(&settings, &conduct).into_iter();
        let mut idle = Vec::from_iter(own.map(|(key, why)| (key.to_owned(), why)));
        if let Some(load) = &environment.workload {
            idle.extend(load.idle_keys(UsualLoad::default(), KEYS_OF_FEES));
            let pool = load.changed_keys(&["pool"], UsualLoad::default()).into_iter();
            let why = "in a DAG, a transaction waits only at the node where it was made";
            idle.extend(pool.filter(|_| P::IS_DAG).map(|key| (key, why)));
        }
        environment.note_idle_keys(input, idle, None);
        environment.add_section("protocol", json!({P::NAME: settings}));
        Ok(Box::new(CustomModel::<P> {
            settings: settings.into(),
            roster: environment.roster().clone().into(),
            conduct: conduct.into(),
            environment,
        }))
    }
}

impl<P: Custom> Model for CustomModel<P> {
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
