//! `protocol.leios` as a kind of scenario.

use std::any::TypeId;

use std::sync::LazyLock;

use chainsim_ledger::{KEYS_OF_FEES, UsualLoad, Workload};
use chainsim_model::{
    Assignment, COMMON_FIGURES, Family, Figure, Input, Model, Nodes, Roster, Run, RunSetup,
    Sections, TableLayout,
};
use chainsim_network::{Customs, Network, Overlay};
use chainsim_settings::{Result, Value};
use schemars::{Schema, SchemaGenerator};
use serde_json::json;

use crate::linear::Linear;
use crate::parameters::{LoadChange, Parameters, Resolved};
use crate::pipelined::Pipelined;
use crate::run::LeiosRun;
use crate::{Event, record};

const OWN_CHANGEABLE: [&str; 2] =
    ["protocol.leios.tx-load", "protocol.leios.tx-generation-distribution"];
/// They are known only so that their refusal can say why.
const OF_NODES: [&str; 2] = ["nodes.*.count", "nodes"];

/// The Leios family.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Leios;

impl Family for Leios {
    fn name(&self) -> &'static str {
        "leios"
    }

    fn sections(&self) -> &'static [&'static str] {
        &["nodes", "network", "transactions"]
    }

    fn schema(&self, section: &str, generator: &mut SchemaGenerator) -> Schema {
        match section {
            "nodes" => Nodes::schema(generator, |_, _| {}),
            "network" => Network::schema(generator),
            "transactions" => Workload::schema(generator),
            _ => Parameters::schema(generator),
        }
    }

    fn changeable(&self) -> &'static [&'static str] {
        static ALL: LazyLock<Vec<&str>> = LazyLock::new(|| {
            [&OWN_CHANGEABLE[..], &Workload::CHANGEABLE, &Network::CHANGEABLE, &OF_NODES].concat()
        });
        &ALL
    }

    fn message_kinds(&self) -> &'static [&'static str] {
        &record::PREFIXES
    }

    fn figures(&self) -> &'static [Figure] {
        static ALL: LazyLock<Vec<Figure>> =
            LazyLock::new(|| [COMMON_FIGURES, record::FIGURES].concat());
        &ALL
    }

    fn digest(&self) -> Option<&'static str> {
        Some(include_str!("record/digest.txt"))
    }

    fn tables(&self) -> &'static [TableLayout] {
        record::TABLES
    }

    fn fill_in(&self, tree: &mut Value) -> Result<()> {
        Workload::fill_in(tree)
    }

    fn prepare(&self, input: Input<'_>) -> Result<Box<dyn Model>> {
        let Input { tree, assignments, .. } = input;
        if let Some(change) = assignments.iter().find(|change| OF_NODES.contains(&change.pattern)) {
            let fix =
                "Praos fixes its stake for an epoch, so no node can join or leave; use `crash`";
            return Err(change.error(fix));
        }
        let customs = Customs { seed: Parameters::seed(tree)?, ..Customs::of(Overlay::Always) };
        let (mut nodes, mut network) = Network::read(input, customs)?;
        nodes.refuse_behaviours("; its attacks are `late-eb-attack` and `late-tx-attack`")?;
        if nodes.roster.draws_stakes() {
            let cause =
                "Leios works out its committee once for all runs, so each `stake` must be a number";
            return Err(tree.error_at("nodes", cause));
        }
        let workload = Workload::is_given(input)
            .then(|| Workload::read(input, &nodes.roster, UsualLoad::default()));
        let workload = workload.transpose()?;
        let (mut sections, mut notices) = (network.sections(&nodes), network.notices(input, None));
        if let Some(workload) = &workload {
            workload.refuse_light(tree)?;
            sections.insert("transactions".into(), workload.resolved());
            let unread = (&[KEYS_OF_FEES.0, &["pool"]].concat()[..], "Leios does not read it");
            let idle = workload.idle_keys(UsualLoad::default(), unread).into_iter();
            notices.extend(idle.map(|(key, why)| format!("note: `{key}` has no effect, as {why}")));
        }
        network.topology.roster = nodes.roster;
        let Resolved { parameters, section, notices: more } =
            Parameters::read(tree, &mut network.topology, workload.as_ref())?;
        sections.insert("protocol".into(), json!({"leios": section}));
        notices.extend(more);
        let changes = read_changes(assignments, &parameters, workload.as_ref())?;
        Ok(Box::new(LeiosModel { network, parameters, workload, changes, sections, notices }))
    }
}

fn read_changes(
    assignments: &[Assignment],
    parameters: &Parameters,
    workload: Option<&Workload>,
) -> Result<Vec<Change>> {
    let is_own = |change: &Assignment| OWN_CHANGEABLE.contains(&change.pattern);
    let own: Vec<_> = assignments.iter().filter(|change| is_own(change)).cloned().collect();
    let mut own = parameters.tx.load_changes(&own)?.into_iter();
    let read = |change: &Assignment| match workload {
        _ if Network::CHANGEABLE.contains(&change.pattern) => Ok(Change::Network),
        Some(workload) => {
            let misfit =
                || change.error("the load is given as `transactions`; set `transactions.rate`");
            workload.read_change(change)?.map(Change::Common).ok_or_else(misfit)
        }
        None => {
            let misfit =
                || change.error("the scenario has no `transactions`; set `protocol.leios.tx-load`");
            is_own(change).then(|| own.next()).flatten().map(Change::Own).ok_or_else(misfit)
        }
    };
    assignments.iter().map(read).collect()
}

/// One assignment of the timeline.
#[derive(Clone, Copy)]
pub(crate) enum Change {
    Own(LoadChange),
    Common(chainsim_ledger::LoadChange),
    /// The network knows what it is.
    Network,
}

pub(crate) struct LeiosModel {
    pub(crate) network: Network,
    pub(crate) parameters: Parameters,
    /// If the load is given as `transactions`.
    pub(crate) workload: Option<Workload>,
    pub(crate) changes: Vec<Change>,
    sections: Sections,
    notices: Vec<String>,
}

impl Model for LeiosModel {
    fn roster(&self) -> &Roster {
        &self.network.topology.roster
    }

    fn settings(&self) -> Sections {
        self.sections.clone()
    }

    fn notices(&self) -> Vec<String> {
        self.notices.clone()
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
