//! `protocol.gasper` as a kind of scenario.

use chainsim_node::model::{EventType, Input, Nodes, Outline, Run, RunSetup};
use chainsim_node::settings::Result;
use chainsim_node::{Environment, Family, Model, common_schema, outline};
use schemars::{Schema, SchemaGenerator};

use crate::behaviour::Behaviour;
use crate::director;
use crate::events::Event;
use crate::figures::FIGURES;
use crate::message::KINDS;
use crate::model::GasperModel;
use crate::record::TABLES;
use crate::settings::GasperSettings;

/// The family of Ethereum's proof of stake.
#[derive(Default)]
#[non_exhaustive]
pub struct Gasper;

impl Family for Gasper {
    fn outline(&self) -> Outline {
        Outline { message_kinds: KINDS, tables: TABLES, ..outline("gasper", &[], FIGURES) }
    }

    fn schema(&self, section: &str, generator: &mut SchemaGenerator) -> Schema {
        match section {
            "protocol" => generator.subschema_for::<GasperSettings>(),
            "nodes" => Nodes::schema_with::<Behaviour>(generator),
            _ => common_schema(section, generator),
        }
    }

    fn prepare(&self, input: Input<'_>) -> Result<Box<dyn Model>> {
        Ok(Box::new(GasperModel::read(input)?))
    }
}

impl Model for GasperModel {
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
