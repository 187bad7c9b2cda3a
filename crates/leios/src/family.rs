//! `protocol.leios` as a kind of scenario.

use std::any::TypeId;

use chainsim_model::{Family, Figure, Input, Model, Roster, Run, RunSetup, Sections, TableLayout};
use chainsim_network::Topology;
use chainsim_settings::Result;
use schemars::{Schema, SchemaGenerator};
use serde_json::json;

use crate::linear::Linear;
use crate::parameters::{LoadChange, Parameters, Resolved};
use crate::pipelined::Pipelined;
use crate::run::LeiosRun;
use crate::{Event, record};

/// The Leios family.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Leios;

impl Family for Leios {
    fn name(&self) -> &'static str {
        "leios"
    }

    fn sections(&self) -> &'static [&'static str] {
        &["nodes", "network"]
    }

    fn schema(&self, section: &str, generator: &mut SchemaGenerator) -> Schema {
        match section {
            "protocol" => Parameters::schema(generator),
            _ => Topology::schema(section, generator),
        }
    }

    fn changeable(&self) -> &'static [&'static str] {
        &["protocol.leios.tx-load", "protocol.leios.tx-generation-distribution"]
    }

    fn message_kinds(&self) -> &'static [&'static str] {
        &record::PREFIXES
    }

    fn figures(&self) -> &'static [Figure] {
        record::FIGURES
    }

    fn digest(&self) -> Option<&'static str> {
        Some(include_str!("record/digest.txt"))
    }

    fn tables(&self) -> &'static [TableLayout] {
        record::TABLES
    }

    fn prepare(&self, Input { tree, assignments, .. }: Input<'_>) -> Result<Box<dyn Model>> {
        let (mut topology, mut sections) = Topology::from_scenario(tree)?;

        let Resolved { parameters, section, notices } = Parameters::read(tree, &mut topology)?;
        sections.insert("protocol".into(), json!({"leios": section}));
        let load_changes = parameters.tx.load_changes(assignments)?;
        Ok(Box::new(LeiosModel { topology, parameters, load_changes, sections, notices }))
    }
}

pub(crate) struct LeiosModel {
    pub(crate) topology: Topology,
    pub(crate) parameters: Parameters,
    /// By assignment of the timeline.
    pub(crate) load_changes: Vec<LoadChange>,
    sections: Sections,
    notices: Vec<String>,
}

impl Model for LeiosModel {
    fn roster(&self) -> &Roster {
        &self.topology.roster
    }

    fn settings(&self) -> Sections {
        self.sections.clone()
    }

    fn notices(&self) -> Vec<String> {
        [&self.topology.notices[..], &self.notices].concat()
    }

    fn default_seed(&self) -> Option<u64> {
        self.parameters.seed
    }

    fn event_type(&self) -> TypeId {
        TypeId::of::<Event>()
    }

    fn start<'a>(&'a self, setup: RunSetup<'a>) -> Box<dyn Run + 'a> {
        match self.parameters.variant.is_linear() {
            true => Box::new(LeiosRun::<Linear>::new(self, setup)),
            false => Box::new(LeiosRun::<Pipelined>::new(self, setup)),
        }
    }
}
