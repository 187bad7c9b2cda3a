//! `protocol.leios` as a kind of scenario.

use chainsim_node::ledger::{KEYS_OF_FEES, UsualLoad, Workload};
use chainsim_node::model::{Assignment, EventType, Input, Outline, Run, RunSetup};
use chainsim_node::network::{Customs, Overlay};
use chainsim_node::settings::Result;
use chainsim_node::{Environment, Family, LoadRules, Model, common_schema, outline};
use schemars::{Schema, SchemaGenerator};
use serde_json::json;

use crate::director::LeiosDirector;
use crate::linear::Linear;
use crate::model::LeiosModel;
use crate::parameters::{Parameters, Resolved, layers};
use crate::pipelined::Pipelined;
use crate::record::{self, events::Event};

const OWN_CHANGEABLE: [&str; 2] =
    ["protocol.leios.tx-load", "protocol.leios.tx-generation-distribution"];
/// They are known only so that their refusal can say why.
const OF_NODES: [&str; 2] = ["nodes.*.count", "nodes"];

/// The Leios family.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Leios;

impl Family for Leios {
    fn outline(&self) -> Outline {
        Outline {
            message_kinds: &record::PREFIXES,
            digest: Some(include_str!("record/digest.txt")),
            tables: record::TABLES,
            ..outline("leios", &[OWN_CHANGEABLE, OF_NODES].concat(), record::FIGURES)
        }
    }

    fn schema(&self, section: &str, generator: &mut SchemaGenerator) -> Schema {
        if section == "protocol" {
            Parameters::schema(generator)
        } else {
            common_schema(section, generator)
        }
    }

    fn prepare(&self, input: Input<'_>) -> Result<Box<dyn Model>> {
        let Input { tree, assignments, .. } = input;
        assignments
            .iter()
            .try_for_each(|change| check_change(change, Workload::is_given(input)))?;
        let layered = layers::read(tree)?;
        let customs = Customs { seed: layered.seed(tree), ..Customs::of(Overlay::Always) };
        let load = LoadRules { is_optional: true, ..LoadRules::default() };
        let mut environment = Environment::read(input, customs, Some(load))?;
        environment
            .nodes
            .refuse_behaviours("; its attacks are `late-eb-attack` and `late-tx-attack`")?;
        if environment.roster().draws_stakes() {
            let cause =
                "Leios works out its committee once for all runs, so each `stake` must be a number";
            return Err(tree.error_at("nodes", cause));
        }
        let unread = (&[KEYS_OF_FEES.0, &["pool"]].concat()[..], "Leios does not read it");
        let idle = environment
            .workload
            .iter()
            .flat_map(|load| load.idle_keys(UsualLoad::default(), unread));
        environment.note_idle_keys(input, Vec::from_iter(idle), None);
        let Environment { nodes, network, workload, .. } = &mut environment;
        network.topology.roster = nodes.roster.clone();
        let Resolved { parameters, section, notices } =
            Parameters::read(layered, tree, &mut network.topology, workload.as_ref())?;
        environment.add_section("protocol", json!({"leios": section}));
        environment.notices.extend(notices);
        environment.default_seed = parameters.seed;
        let is_own = |change: &Assignment| OWN_CHANGEABLE.contains(&change.pattern);
        let own: Vec<_> = assignments.iter().filter(|change| is_own(change)).cloned().collect();
        let mut own = parameters.tx.load_changes(&own)?.into_iter();
        let changes =
            assignments.iter().map(|change| is_own(change).then(|| own.next()).flatten()).collect();
        Ok(Box::new(LeiosModel { environment, parameters, changes }))
    }
}

fn check_change(change: &Assignment, has_transactions: bool) -> Result<()> {
    Err(change.error(match change.pattern {
        pattern if OF_NODES.contains(&pattern) => {
            "Praos fixes its stake for an epoch, so no node can join or leave; use `crash`"
        }
        pattern if has_transactions && OWN_CHANGEABLE.contains(&pattern) => {
            "the load is given as `transactions`; set `transactions.rate`"
        }
        pattern if !has_transactions && Workload::CHANGEABLE.contains(&pattern) => {
            "the scenario has no `transactions`; set `protocol.leios.tx-load`"
        }
        _ => return Ok(()),
    }))
}

impl Model for LeiosModel {
    fn environment(&self) -> &Environment {
        &self.environment
    }

    fn event_type(&self) -> EventType {
        EventType::of::<Event>()
    }

    fn start<'a>(&'a self, setup: RunSetup<'a>) -> Box<dyn Run + 'a> {
        match self.parameters.variant.is_linear() {
            true => LeiosDirector::<Linear>::run(self, setup),
            false => LeiosDirector::<Pipelined>::run(self, setup),
        }
    }
}
