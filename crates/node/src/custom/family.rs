//! A custom protocol as a kind of scenario.

use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::LazyLock;

use chainsim_ledger::Workload;
use chainsim_model::{
    COMMON_FIGURES, Family, Figure, Input, Model, Nodes, Roster, Run, RunSetup, Sections,
};
use chainsim_network::Network;
use chainsim_settings::{Result, Value};
use schemars::{Schema, SchemaGenerator};

use super::contract::Custom;
use super::model::CustomModel;
use super::recorder::{COUNTED_FIGURES, Event};
use super::run::CustomRun;
use super::wiring::Blueprint;
use crate::conduct::Conduct;

/// The family of one protocol.
pub struct CustomFamily<P> {
    figures: &'static [Figure],
    protocol: PhantomData<fn() -> P>,
}

impl<P: Custom> Default for CustomFamily<P> {
    fn default() -> Self {
        let common = if P::Network::HAS_LEDGER { COMMON_FIGURES } else { COUNTED_FIGURES };
        let own = P::MEASURES.iter().map(|measure| measure.figure);
        let figures: Vec<_> = common.iter().copied().chain(own).collect();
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
        if P::Network::HAS_LEDGER {
            &["nodes", "network", "transactions"]
        } else {
            &["nodes", "network"]
        }
    }

    fn schema(&self, section: &str, generator: &mut SchemaGenerator) -> Schema {
        match section {
            "protocol" => generator.subschema_for::<P::Settings>(),
            "transactions" => Workload::schema(generator),
            "nodes" if P::Network::HAS_LEDGER => Conduct::nodes_schema(generator),
            "nodes" => Nodes::schema(generator, |_, _| {}),
            _ => Network::schema(generator),
        }
    }

    fn changeable(&self) -> &'static [&'static str] {
        static WITH_LOAD: LazyLock<Vec<&str>> =
            LazyLock::new(|| [&Network::CHANGEABLE[..], &Workload::CHANGEABLE].concat());
        if P::Network::HAS_LEDGER { &WITH_LOAD } else { &Network::CHANGEABLE }
    }

    fn message_kinds(&self) -> &'static [&'static str] {
        P::MESSAGE_KINDS
    }

    fn figures(&self) -> &'static [Figure] {
        self.figures
    }

    fn fill_in(&self, tree: &mut Value) -> Result<()> {
        if P::Network::HAS_LEDGER { Workload::fill_in(tree) } else { Ok(()) }
    }

    fn prepare(&self, input: Input<'_>) -> Result<Box<dyn Model>> {
        Ok(Box::new(CustomModel::<P>::read(input)?))
    }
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
