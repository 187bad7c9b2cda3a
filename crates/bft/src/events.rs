//! What happens in a run, for traces and observers.

use chainsim_node::model::Name;
use chainsim_node::voting::Path;
use serde::Serialize;

use crate::config::Algorithm;

/// One event. In HotStuff, Simplex and Minimmit a round is a view.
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

impl chainsim_node::model::Event for Event {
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
