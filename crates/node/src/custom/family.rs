//! A custom protocol as a kind of scenario.

use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::Arc;

use chainsim_model::{Family, Figure, Input, Model, Nodes, Roster, Run, RunSetup, Sections};
use chainsim_network::{Customs, Network};
use chainsim_settings::Result;
use schemars::{Schema, SchemaGenerator};
use serde_json::json;

use super::recorder::COMMON_FIGURES;
use super::run::CustomRun;
use super::wiring::Blueprint;
use super::{Custom, Event};

pub(crate) struct CustomFamily<P> {
    figures: &'static [Figure],
    protocol: PhantomData<fn() -> P>,
}

impl<P: Custom> CustomFamily<P> {
    pub(crate) fn new() -> Self {
        let own = P::MEASURES.iter().map(|measure| measure.figure);
        let figures: Vec<_> = COMMON_FIGURES.iter().copied().chain(own).collect();
        let names: indexmap::IndexSet<_> = figures.iter().map(|figure| figure.name).collect();
        assert!(names.len() == figures.len(), "two figures of `{}` have one name", P::NAME);
        Self { figures: figures.leak(), protocol: PhantomData }
    }
}

impl<P: Custom> Family for CustomFamily<P> {
    fn name(&self) -> &'static str {
        P::NAME
    }

    fn sections(&self) -> &'static [&'static str] {
        &["nodes", "network"]
    }

    fn schema(&self, section: &str, generator: &mut SchemaGenerator) -> Schema {
        match section {
            "protocol" => generator.subschema_for::<P::Settings>(),
            "nodes" => Nodes::schema(generator, |_, _| {}),
            _ => Network::schema(generator),
        }
    }

    fn changeable(&self) -> &'static [&'static str] {
        &Network::CHANGEABLE
    }

    fn message_kinds(&self) -> &'static [&'static str] {
        P::MESSAGE_KINDS
    }

    fn figures(&self) -> &'static [Figure] {
        self.figures
    }

    fn prepare(&self, input: Input<'_>) -> Result<Box<dyn Model>> {
        let (path, tree) = (format!("protocol.{}", P::NAME), input.tree);
        let settings: P::Settings = tree.parse_at(&path)?;
        let (mut nodes, network) = Network::read(input, Customs::of(P::Network::OVERLAY))?;
        nodes.refuse_behaviours("")?;
        let (mut sections, roster) = (network.sections(&nodes), nodes.roster);
        P::check(&settings, &roster).map_err(|cause| tree.error_at(&path, cause))?;
        sections.insert("protocol".into(), json!({P::NAME: settings}));
        Ok(Box::new(CustomModel::<P> {
            settings: settings.into(),
            roster: roster.into(),
            notices: network.notices(input, None),
            network,
            sections,
        }))
    }
}

pub(super) struct CustomModel<P: Custom> {
    pub(super) settings: Arc<P::Settings>,
    pub(super) roster: Arc<Roster>,
    pub(super) network: Network,
    notices: Vec<String>,
    sections: Sections,
}

impl<P: Custom> Model for CustomModel<P> {
    fn roster(&self) -> &Roster {
        &self.roster
    }

    fn settings(&self) -> Sections {
        self.sections.clone()
    }

    fn notices(&self) -> Vec<String> {
        self.notices.clone()
    }

    fn event_type(&self) -> TypeId {
        TypeId::of::<Event>()
    }

    fn start<'a>(&'a self, setup: RunSetup<'a>) -> Box<dyn Run + 'a> {
        Box::new(CustomRun::new(self, setup))
    }
}
