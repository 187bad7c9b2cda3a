//! A checked scenario, and what makes one impossible.

use std::sync::Arc;

use chainsim_node::Environment;
use chainsim_node::engine::Span;
use chainsim_node::model::{Assignment, LEAST_PERIOD, Roster};
use chainsim_node::network::MAX_CORES;
use chainsim_node::settings::{Bytes, Duration, Result, Value};
use chainsim_node::voting::Conduct;

use crate::config::{Algorithm, Config};
use crate::settings::BftSettings;
use crate::switching::MakePolicy;

/// An assignment of the timeline that changes the configuration.
pub(crate) enum Change {
    Count { group: usize, count: u32 },
    Algorithm(Algorithm),
    MaxBlockSize(Bytes),
    BlockInterval(Duration),
}

pub(crate) struct BftModel {
    pub(crate) settings: BftSettings,
    pub(crate) environment: Environment,
    pub(crate) roster: Arc<Roster>,
    /// By node.
    pub(crate) conduct: Arc<[Conduct]>,
    pub(crate) policy: MakePolicy,
    /// By assignment of the timeline.
    pub(crate) changes: Vec<Option<Change>>,
    /// Whether the timeline waits for any round.
    pub(crate) watches_rounds: bool,
}

impl BftModel {
    /// Whether the scenario starts with an algorithm, or may switch to it.
    pub(crate) fn may_run(&self, algorithm: Algorithm) -> bool {
        let is_set =
            |change: &Change| matches!(change, Change::Algorithm(set) if *set == algorithm);
        algorithm == self.settings.algorithm
            || self.changes.iter().flatten().any(is_set)
            || self.settings.switching.may_choose(algorithm)
    }

    /// The bytes of transactions that a block holds.
    pub(crate) fn room(&self, config: &Config) -> u64 {
        config.max_block_bytes.saturating_sub(self.settings.block_base_size.0 as u64)
    }

    pub(crate) fn first_config(&self) -> Config {
        Config {
            algorithm: self.settings.algorithm,
            max_block_bytes: self.settings.max_block_size.0 as u64,
            block_interval: self.settings.block_interval.0,
            members: self.environment.members().founders.clone(),
        }
    }

    pub(crate) fn read_change(&self, assignment: &Assignment) -> Result<Option<Change>> {
        if let Some((group, count)) = self.environment.nodes.resize(assignment)? {
            return match count == 0 && self.environment.nodes.groups.len() == 1 {
                true => Err(assignment.error("at least one node must stay")),
                false => Ok(Some(Change::Count { group, count })),
            };
        }
        Ok(Some(match assignment.pattern {
            "protocol.bft.algorithm" => Change::Algorithm(assignment.parse()?),
            "protocol.bft.block-interval" => Change::BlockInterval(assignment.parse()?),
            "protocol.bft.max-block-size" => match assignment.parse()? {
                size if size < self.settings.block_base_size => {
                    return Err(assignment.error("is below `block-base-size`"));
                }
                size => Change::MaxBlockSize(size),
            },
            _ => return Ok(None),
        }))
    }

    pub(crate) fn check(&self, tree: &Value) -> Result<()> {
        let (settings, members) = (&self.settings, &self.environment.members().founders);
        let simplex = settings.simplex;
        let periods = [
            ("protocol.bft.round-timeout", Some(settings.round_timeout.0.secs())),
            ("protocol.bft.simplex.leader-timeout", Some(simplex.leader_timeout.0.secs())),
            ("protocol.bft.simplex.advance-timeout", Some(simplex.advance_timeout.0.secs())),
            ("protocol.bft.simplex.skip-after", Some(simplex.skip_after.0.secs())),
            ("protocol.bft.snapshots", settings.snapshots.map(|every| every.0.secs())),
            ("protocol.bft.switching.every", settings.switching.every.map(|every| every.mean())),
        ];
        if let Some((path, _)) =
            periods.iter().find(|(_, secs)| secs.is_some_and(|secs| secs < LEAST_PERIOD.secs()))
        {
            return Err(tree.error_at(path, "must be at least 1ms"));
        }
        let stakes = self
            .environment
            .nodes
            .groups
            .iter()
            .map(|group| f64::from(group.count) * group.settings.stake().mean());
        let timers = settings.tendermint;
        let (path, cause) = if !members
            .iter()
            .any(|node| self.conduct[node.index()] == Conduct::Honest)
        {
            ("nodes", "at least one node must be honest from the start".to_owned())
        } else if !stakes.sum::<f64>().is_normal() {
            ("nodes", "the stake of the first nodes must add up to a number above zero".into())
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
        } else {
            return Ok(());
        };
        Err(tree.error_at(path, cause))
    }
}
