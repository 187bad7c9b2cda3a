//! What happens in a run, for traces and observers.

use chainsim_model::Name;
use serde::Serialize;

use crate::Algorithm;

/// How a node came to commit a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Path {
    /// By BigFoot's fast path.
    Fast,
    /// By all phases of round 0 or, in HotStuff, with no timeout since the last commit.
    Slow,
    /// By the votes of a later round.
    RoundChange,
    /// By another node's word and proof.
    Announced,
    /// By fetching it.
    Sync,
}

impl Path {
    pub(crate) fn of_round(round: u32) -> Self {
        if round == 0 { Self::Slow } else { Self::RoundChange }
    }

    pub(crate) fn name(self) -> &'static str {
        ["fast", "slow", "round-change", "announced", "sync"][self as usize]
    }
}

/// One event. In HotStuff a round is a view.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields' names say it all")]
pub enum Event {
    /// A node sent a message of its own, to one node or to all.
    #[non_exhaustive]
    Sent {
        node: Name,
        to: Option<Name>,
        kind: &'static str,
        height: u64,
        round: u32,
        block: Option<String>,
        bytes: u64,
    },
    /// A node has received and checked a message.
    #[non_exhaustive]
    Received {
        node: Name,
        author: Name,
        kind: &'static str,
        height: u64,
        round: u32,
        block: Option<String>,
    },
    /// A node started a round.
    #[non_exhaustive]
    RoundStarted { node: Name, height: u64, round: u32 },
    /// A node committed a block.
    #[non_exhaustive]
    Committed { node: Name, height: u64, block: String, txs: u64, path: Path },
    /// A node's chain entered an epoch.
    #[non_exhaustive]
    Switched { node: Name, height: u64, epoch: u32, algorithm: Algorithm, members: u32 },
    /// A node stopped voting, to fetch blocks from a peer.
    #[non_exhaustive]
    SyncStarted { node: Name, peer: Name },
    /// It takes part again.
    #[non_exhaustive]
    Rejoined { node: Name },
    /// A node went offline.
    #[non_exhaustive]
    Crashed { node: Name },
    /// It came back.
    #[non_exhaustive]
    Recovered { node: Name },
}

impl chainsim_model::Event for Event {
    const KINDS: &'static [&'static str] = &[
        "Sent",
        "Received",
        "RoundStarted",
        "Committed",
        "Switched",
        "SyncStarted",
        "Rejoined",
        "Crashed",
        "Recovered",
    ];
}
