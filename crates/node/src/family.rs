//! The two traits that make a protocol a kind of scenario.

use chainsim_ledger::Workload;
use chainsim_model::{COMMON_FIGURES, EventType, Figure, Input, Nodes, Outline, Run, RunSetup};
use chainsim_network::Network;
use chainsim_settings::{Result, Value};
use schemars::{Schema, SchemaGenerator};

use crate::environment::Environment;
use crate::script;

/// A kind of protocol that scenarios choose as `protocol.NAME`.
pub trait Family: Send + Sync {
    /// Its name, sections and figures. Start from [`outline`].
    fn outline(&self) -> Outline;

    /// The schema of one of its sections; for `protocol`, that of `protocol.NAME`.
    fn schema(&self, section: &str, generator: &mut SchemaGenerator) -> Schema;

    /// Adds the settings that follow from others, before any is read.
    fn fill_in(&self, tree: &mut Value) -> Result<()> {
        script::fill_in(tree)?;
        Workload::fill_in(tree)
    }

    /// Checks the scenario, and makes what all runs of it share.
    fn prepare(&self, input: Input<'_>) -> Result<Box<dyn Model>>;
}

/// A checked scenario.
pub trait Model: Send + Sync {
    /// Its nodes, network and load.
    fn environment(&self) -> &Environment;

    /// The type of its [`Event`](chainsim_model::Event)s.
    fn event_type(&self) -> EventType;

    /// Corrects what the family says of its figures, where this scenario measures one in another way.
    fn adapt(&self, _figures: &mut [Figure]) {}

    /// Tables that hold for all its runs, to save with the results: each one's name, and its CSV.
    fn files(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// Starts a run.
    fn start<'a>(&'a self, setup: RunSetup<'a>) -> Box<dyn Run + 'a>;
}

/// What every family has, with a family's own changeable paths and figures.
pub fn outline(name: &'static str, changeable: &[&'static str], figures: &[Figure]) -> Outline {
    Outline {
        name,
        sections: vec!["nodes", "network", "transactions"],
        changeable: [changeable, &Network::CHANGEABLE, &Workload::CHANGEABLE].concat(),
        figures: [COMMON_FIGURES, figures].concat(),
        ..Outline::default()
    }
}

/// The schema of `network`, of `transactions`, or of `nodes` that have no behaviours.
pub fn common_schema(section: &str, generator: &mut SchemaGenerator) -> Schema {
    match section {
        "nodes" => Nodes::schema(generator, |_, _| {}),
        "transactions" => Workload::schema(generator),
        _ => Network::schema(generator),
    }
}
