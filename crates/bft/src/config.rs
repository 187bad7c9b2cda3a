//! What can be switched while the chain runs.

use chainsim_node::engine::{NodeId, Span};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Algorithm {
    /// PBFT, one height at a time, with a rotating proposer.
    Pbft,
    /// PBFT with a fast path of two message delays.
    BigFoot,
    /// Tendermint.
    Tendermint,
    /// Chained HotStuff.
    HotStuff,
    /// Simplex, which goes on to the next view before a block is final.
    Simplex,
    /// Minimmit, which needs one round of votes, and tolerates under a fifth of the stake.
    Minimmit,
}

impl Algorithm {
    pub(crate) const ALL: [Self; 6] = [
        Self::Pbft,
        Self::BigFoot,
        Self::Tendermint,
        Self::HotStuff,
        Self::Simplex,
        Self::Minimmit,
    ];

    /// Whether its views fail by nullifications.
    pub(crate) fn nullifies(self) -> bool {
        matches!(self, Self::Simplex | Self::Minimmit)
    }

    /// Its name in scenarios.
    pub fn name(self) -> &'static str {
        ["pbft", "bigfoot", "tendermint", "hotstuff", "simplex", "minimmit"][self as usize]
    }
}

/// Changes to the configuration. What is unset stays.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Reconfiguration {
    /// The protocol.
    pub algorithm: Option<Algorithm>,
    /// The most bytes in a block.
    pub max_block_bytes: Option<u64>,
    /// The wait after each commit.
    pub block_interval: Option<Span>,
    /// The nodes that vote. An empty list changes nothing.
    pub members: Option<Vec<NodeId>>,
}

/// The rules of one epoch.
#[derive(Clone, PartialEq)]
pub(crate) struct Config {
    pub(crate) algorithm: Algorithm,
    pub(crate) max_block_bytes: u64,
    pub(crate) block_interval: Span,
    /// Sorted, and not empty.
    pub(crate) members: Vec<NodeId>,
}

impl Config {
    pub(crate) fn changed(&self, change: Reconfiguration) -> Self {
        let mut members = change
            .members
            .filter(|members| !members.is_empty())
            .unwrap_or_else(|| self.members.clone());
        members.sort_unstable();
        members.dedup();
        Self {
            algorithm: change.algorithm.unwrap_or(self.algorithm),
            max_block_bytes: change.max_block_bytes.unwrap_or(self.max_block_bytes),
            block_interval: change.block_interval.unwrap_or(self.block_interval),
            members,
        }
    }
}
