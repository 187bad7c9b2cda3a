//! What voters report.

use std::sync::Arc;

use chainsim_engine::{NodeId, Traffic};
use serde::Serialize;

use super::block::{Block, Digest};
use super::own_pools::Confirmation;

/// How a node came to commit a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Path {
    /// By a fast path, such as BigFoot's.
    Fast,
    /// By all phases of round 0 or, in a chained protocol, with no timeout since the last commit.
    Slow,
    /// By the votes of a later round.
    RoundChange,
    /// By another node's word and proof.
    Announced,
    /// By fetching it.
    Sync,
}

impl Path {
    /// That of votes after so many rounds have failed.
    pub fn of_round(round: u32) -> Self {
        if round == 0 { Self::Slow } else { Self::RoundChange }
    }

    /// Its name in results.
    pub fn name(self) -> &'static str {
        ["fast", "slow", "round-change", "announced", "sync"][self as usize]
    }
}

/// What a trace says of a message.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "the fields' names say it all")]
pub struct Gist {
    pub kind: &'static str,
    pub author: NodeId,
    pub height: u64,
    pub round: u32,
    pub digest: Digest,
}

/// One observation by a voter.
#[allow(missing_docs, reason = "the fields' names say it all")]
pub enum Sighting {
    /// It has sent a message of its own, to one node or to all. Only a watcher needs this.
    Sent { gist: Gist, to: Option<NodeId>, bytes: u64 },
    /// It has received and checked one. Only a watcher needs this.
    Received(Gist),
    /// The network reports it.
    Traffic(Traffic),
    /// `attempt` counts the rounds that have failed since the last commit.
    /// `is_change` is false where failed rounds are reported as `Nullified`.
    RoundStarted { height: u64, round: u32, attempt: u32, is_change: bool },
    /// It leaves a view that has failed, in a protocol that goes on before it commits.
    Nullified { epoch: u32, view: u32 },
    /// A DAG's next block confirms these transactions for the first time. The kit reports it.
    Confirmed(Confirmation),
    /// It has fetched that many blocks of a DAG.
    Fetched(u64),
    /// It has waited in vain.
    TimedOut,
    /// [`Chain::commit`](super::Chain::commit) reports it.
    Committed { block: Arc<Block>, path: Path, is_twin: bool },
    /// It has stopped voting, to fetch blocks from a peer.
    SyncStarted(NodeId),
    /// It takes part again.
    Rejoined,
    /// The kit reports it.
    Crashed,
    /// The kit reports it.
    Recovered,
}
