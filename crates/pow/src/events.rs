//! What happens in a proof-of-work run, for traces and observers.

use std::fmt;

use chainsim_node::model::Name;
use serde::{Serialize, Serializer};

/// A block's name: `genesis`, or its miner's name and that miner's count, as in `a/17`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BlockName(pub(crate) Option<(Name, u64)>);

impl fmt::Display for BlockName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some((miner, number)) => write!(f, "{miner}/{number}"),
            None => f.write_str("genesis"),
        }
    }
}

impl Serialize for BlockName {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

/// Why a deadline moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// The miner's chain grew, and its next block has another difficulty.
    Retarget,
    /// The miner switched to a branch whose next block has another difficulty.
    Reorganisation,
    /// The miner's hash rate changed.
    HashPower,
}

/// One event. Difficulties are expected hashes per block, and times are in seconds.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields' names say it all")]
pub enum Event {
    /// A miner found a block. It publishes it at once, unless it has a behaviour or there is a
    /// consensus delay.
    #[non_exhaustive]
    BlockMined { block: BlockName, parent: BlockName, miner: Name, height: u64, difficulty: f64 },
    /// In those two cases, the miner published it.
    #[non_exhaustive]
    BlockPublished { block: BlockName, miner: Name },
    /// A full transaction was made.
    #[non_exhaustive]
    TxCreated { tx: u32, sender: Name, recipient: Name, value: f64, bytes: u64, fee: f64 },
    /// A block that a node lacked reached it, perhaps before its parent.
    #[non_exhaustive]
    BlockReceived { block: BlockName, sender: Name, node: Name },
    /// A node took another's block as its tip, and `dropped` blocks left its chain.
    #[non_exhaustive]
    TipChanged { node: Name, tip: BlockName, height: u64, dropped: u64 },
    /// A miner kept its draw, and its deadline moved. With no hash power it has none.
    #[non_exhaustive]
    DeadlineMoved {
        miner: Name,
        cause: Cause,
        old_difficulty: f64,
        new_difficulty: f64,
        old_deadline_s: Option<f64>,
        new_deadline_s: Option<f64>,
    },
    /// A miner's hashes a second changed.
    #[non_exhaustive]
    HashPowerChanged { miner: Name, old_hash_power: f64, new_hash_power: f64 },
    /// A miner joined, at the start or later.
    #[non_exhaustive]
    MinerJoined { miner: Name, hash_power: f64 },
    /// A miner left.
    #[non_exhaustive]
    MinerLeft { miner: Name },
}

impl chainsim_node::model::Event for Event {
    const KINDS: &'static [&'static str] = &[
        "BlockMined",
        "BlockPublished",
        "TxCreated",
        "BlockReceived",
        "TipChanged",
        "DeadlineMoved",
        "HashPowerChanged",
        "MinerJoined",
        "MinerLeft",
    ];
}
