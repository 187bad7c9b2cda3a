//! What happens in a Gasper run, for traces and observers.

use chainsim_node::model::Name;
use serde::Serialize;

/// Like votes. Each voter stands for its seat of that slot.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields' names say it all")]
pub struct Votes {
    pub slot: u32,
    pub head: u32,
    pub voters: Vec<Name>,
}

/// One event. Blocks are numbered in the order of their making, and genesis is 0.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields' names say it all")]
pub enum Event {
    /// A node made a block, and imported it. Of two blocks of equal weight, the higher `hash` wins.
    #[non_exhaustive]
    BlockProposed { node: Name, block: u32, parent: u32, slot: u32, hash: u32, votes: Vec<Votes> },
    /// It sent the block, at once or later.
    #[non_exhaustive]
    BlockPublished { node: Name, block: u32 },
    /// Another node has the block, its ancestors and its blob data.
    #[non_exhaustive]
    BlockImported { node: Name, block: u32, sender: Name },
    /// One of a node's seats voted.
    #[non_exhaustive]
    VoteCast { node: Name, seat: u32, slot: u32, head: u32, source_epoch: u32, weight_eth: u64 },
    /// A node's fork choice took some votes. It may have had some of them before.
    #[non_exhaustive]
    VotesCounted { node: Name, votes: Votes },
    /// A node has a new head, and `dropped` blocks left its chain.
    #[non_exhaustive]
    HeadChanged { node: Name, head: u32, dropped: u64 },
    /// A node holds a later checkpoint justified, or finalised.
    #[non_exhaustive]
    CheckpointsChanged {
        node: Name,
        justified_epoch: u32,
        justified: u32,
        finalised_epoch: u32,
        finalised: u32,
    },
}

impl chainsim_node::model::Event for Event {
    const KINDS: &'static [&'static str] = &[
        "BlockProposed",
        "BlockPublished",
        "BlockImported",
        "VoteCast",
        "VotesCounted",
        "HeadChanged",
        "CheckpointsChanged",
    ];
}
