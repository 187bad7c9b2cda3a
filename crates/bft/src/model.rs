//! A checked scenario, and what makes one impossible.

use std::any::TypeId;

use chainsim_engine::{NodeId, Span};
use chainsim_model::{Assignment, Model, Nodes, Roster, Run, RunSetup, Sections};
use chainsim_network::{Wan, WanChange};
use chainsim_settings::{Bytes, Distribution, Duration, Rate, Result, Value};
use serde_json::json;

use crate::conditions::{Conditions, Script};
use crate::config::Config;
use crate::load::{LoadSettings, Tx};
use crate::run::BftRun;
use crate::settings::{BftSettings, Conduct, ValidatorGroup};
use crate::switching::MakePolicy;
use crate::{Algorithm, Event, notices};

const MAX_RATE: f64 = 1e7;
const MAX_CORES: u32 = 1024;
/// Of what repeats by itself.
const LEAST_PERIOD: Span = Span::from_millis(1);

/// One assignment of the timeline.
pub(crate) enum Change {
    Count { group: usize, count: u32 },
    Algorithm(Algorithm),
    MaxBlockSize(Bytes),
    BlockInterval(Duration),
    Rate(Rate),
    Size(Distribution<Bytes>),
    Network(WanChange),
}

pub(crate) struct BftModel {
    pub(crate) settings: BftSettings,
    pub(crate) nodes: Nodes<ValidatorGroup>,
    /// By node.
    pub(crate) conduct: Vec<Conduct>,
    /// By node: what its random streams are derived from. Unlike its id, that does not depend on
    /// the nodes that join later.
    pub(crate) identities: Vec<u64>,
    pub(crate) network: Wan,
    pub(crate) load: LoadSettings,
    pub(crate) recorded: Option<Vec<Tx>>,
    pub(crate) conditions: Conditions,
    pub(crate) script: Script,
    pub(crate) policy: MakePolicy,
    pub(crate) changes: Vec<Change>,
    /// Whether the timeline waits for any round.
    pub(crate) watches_rounds: bool,
    /// Whether it injects any fault.
    pub(crate) has_faults: bool,
}

impl BftModel {
    pub(crate) fn is_honest(&self, node: NodeId) -> bool {
        matches!(self.conduct[node.index()], Conduct::Honest)
    }

    pub(crate) fn colludes(&self, node: NodeId) -> bool {
        self.conduct[node.index()] == Conduct::Equivocate { colludes: true }
    }

    /// Whether the scenario starts with an algorithm, or may switch to it.
    pub(crate) fn may_run(&self, algorithm: Algorithm) -> bool {
        let is_set =
            |change: &Change| matches!(change, Change::Algorithm(set) if *set == algorithm);
        algorithm == self.settings.algorithm
            || self.changes.iter().any(is_set)
            || self.settings.switching.may_choose(algorithm)
    }

    pub(crate) fn quorum(&self, config: &Config) -> u32 {
        self.settings.r#unsafe.quorum.unwrap_or(config.quorum())
    }

    /// The bytes of transactions that a block holds.
    pub(crate) fn room(&self, config: &Config) -> u64 {
        config.max_block_bytes.saturating_sub(self.settings.block_base_size.0 as u64)
    }

    pub(crate) fn first_config(&self) -> Config {
        let members =
            self.nodes.groups.iter().flat_map(|group| group.members().take(group.count as usize));
        Config {
            algorithm: self.settings.algorithm,
            max_block_bytes: self.settings.max_block_size.0 as u64,
            block_interval: self.settings.block_interval.0,
            members: members.collect(),
        }
    }

    pub(crate) fn read_change(&self, assignment: &Assignment) -> Result<Change> {
        if let Some((group, count)) = self.nodes.resize(assignment)? {
            return match count == 0 && self.nodes.groups.len() == 1 {
                true => Err(assignment.error("at least one node must stay")),
                false => Ok(Change::Count { group, count }),
            };
        } else if let Some(change) = self.network.read_change(assignment, &self.nodes.roster)? {
            return Ok(Change::Network(change));
        } else if assignment.pattern.starts_with("transactions") && self.recorded.is_some() {
            return Err(assignment.error("the transactions come from a file"));
        }
        let change = match assignment.pattern {
            "protocol.bft.algorithm" => Change::Algorithm(assignment.parse()?),
            "protocol.bft.max-block-size" => Change::MaxBlockSize(assignment.parse()?),
            "protocol.bft.block-interval" => Change::BlockInterval(assignment.parse()?),
            "transactions.rate" => Change::Rate(assignment.parse()?),
            _ => Change::Size(assignment.parse()?),
        };
        match change {
            Change::Rate(rate) if rate.0 > MAX_RATE => {
                Err(assignment.error(format!("passes the limit of {MAX_RATE} a second")))
            }
            Change::MaxBlockSize(size) if size < self.settings.block_base_size => {
                Err(assignment.error("is below `block-base-size`"))
            }
            _ => Ok(change),
        }
    }

    pub(crate) fn check(&self, tree: &Value) -> Result<()> {
        let (settings, conditions, members) =
            (&self.settings, &self.conditions, self.first_config().members);
        let periods = [
            ("protocol.bft.round-timeout", Some(settings.round_timeout.0.secs())),
            ("protocol.bft.snapshots", settings.snapshots.map(|every| every.0.secs())),
            ("protocol.bft.switching.every", settings.switching.every.map(|every| every.mean())),
            ("conditions.network.every", conditions.network.map(|drift| drift.every.0.secs())),
            ("conditions.workload.every", conditions.workload.map(|drift| drift.every.0.secs())),
            (
                "conditions.crashes.mean-up",
                conditions.crashes.map(|crashes| crashes.mean_up.mean()),
            ),
        ];
        if let Some((path, _)) =
            periods.iter().find(|(_, secs)| secs.is_some_and(|secs| secs < LEAST_PERIOD.secs()))
        {
            return Err(tree.error_at(path, "must be at least 1ms"));
        }
        let weights = self.nodes.groups.iter().map(|group| group.settings.weight);
        let is_generated = |key: &&str| tree.get(&format!("transactions.{key}")).is_some();
        let timers = settings.tendermint;
        let (path, cause) = if !members.iter().any(|&node| self.is_honest(node)) {
            ("nodes", "at least one node must be honest from the start".to_owned())
        } else if weights.clone().any(|weight| Some(weight) != weights.clone().next()) {
            ("nodes", "every node has one vote, so their weights must be equal".into())
        } else if settings.fast_path_timeout >= Some(settings.round_timeout) {
            (
                "protocol.bft.fast-path-timeout",
                format!("must be below `round-timeout`, {}", settings.round_timeout),
            )
        } else if timers.propose.0 + timers.increment.0 == Span::ZERO {
            (
                "protocol.bft.tendermint.propose",
                "with no `increment` it must be above zero, or no round can succeed".into(),
            )
        } else if settings.max_block_size < settings.block_base_size {
            (
                "protocol.bft.max-block-size",
                format!("is below `block-base-size`, {}", settings.block_base_size),
            )
        } else if settings
            .r#unsafe
            .quorum
            .is_some_and(|quorum| quorum == 0 || quorum as usize > members.len())
        {
            ("protocol.bft.unsafe.quorum", format!("must be from 1 to the {} nodes", members.len()))
        } else if settings.cpu.cores.is_some_and(|cores| !(1..=MAX_CORES).contains(&cores)) {
            ("protocol.bft.cpu.cores", format!("must be from 1 to {MAX_CORES}"))
        } else if settings.switching.every.is_none()
            && tree.get("protocol.bft.switching.policy").is_some()
        {
            ("protocol.bft.switching.policy", "give `every`, the time between its choices".into())
        } else if self.load.rate.0.max(conditions.workload.map_or(0.0, |drift| drift.rate.reach()))
            > MAX_RATE
        {
            ("transactions.rate", format!("passes the limit of {MAX_RATE} a second"))
        } else if conditions.crashes.is_some_and(|crashes| crashes.nodes as usize > members.len()) {
            ("conditions.crashes.nodes", format!("there are only {} nodes", members.len()))
        } else if conditions.file_faults && conditions.file.is_none() {
            ("conditions.file-faults", "there is no `file`".into())
        } else if self.recorded.is_some()
            && (conditions.workload.is_some()
                || ["rate", "arrivals", "size", "base-size"].iter().any(is_generated))
        {
            (
                "transactions",
                "they come from a file, so their rate, arrivals and size cannot be set".into(),
            )
        } else {
            return Ok(());
        };
        Err(tree.error_at(path, cause))
    }
}

impl Model for BftModel {
    fn roster(&self) -> &Roster {
        &self.nodes.roster
    }

    fn settings(&self) -> Sections {
        let load = match self.recorded {
            Some(_) => json!({"pool": self.load.pool, "file": self.load.file}),
            None => json!(self.load),
        };
        Sections::from_iter([
            ("nodes".into(), self.nodes.resolved.clone()),
            ("network".into(), self.network.resolved.clone()),
            ("transactions".into(), load),
            ("protocol".into(), json!({"bft": self.settings})),
            ("conditions".into(), json!(self.conditions)),
        ])
    }

    fn notices(&self) -> Vec<String> {
        notices::all(self)
    }

    fn event_type(&self) -> TypeId {
        TypeId::of::<Event>()
    }

    fn start<'a>(&'a self, setup: RunSetup<'a>) -> Box<dyn Run + 'a> {
        Box::new(BftRun::new(self, setup))
    }
}
