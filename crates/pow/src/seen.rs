//! What miners report to the recorder.

use chainsim_node::engine::{NodeId, Time};
use chainsim_node::ledger::{BlockId, TxId};

use crate::behaviour::Trials;
use crate::events::Cause;
use crate::importance::Tilt;

/// What a miner reports.
pub(crate) enum Seen {
    Mined(BlockId),
    /// Some time after it was mined.
    Published(BlockId),
    /// It is published, at once or later.
    Spreading(BlockId),
    /// The node has the block and its ancestors.
    Connected(BlockId),
    /// So have all nodes but its miner. This is for runs that nobody watches.
    ConnectedEverywhere {
        block: BlockId,
        miner: NodeId,
    },
    Received {
        block: BlockId,
        from: NodeId,
    },
    TipChanged {
        old: BlockId,
        new: BlockId,
    },
    /// An honest node has dropped blocks for a new tip.
    Reorganised {
        old: BlockId,
        tip: BlockId,
        dropped: u64,
    },
    /// The pairs are a difficulty and a deadline.
    DeadlineMoved {
        cause: Cause,
        tip: BlockId,
        old: (f64, Option<Time>),
        new: (f64, Option<Time>),
    },
    HashPower {
        old: f64,
        new: f64,
    },
    Joined(f64),
    Left,
    /// It wants to stop mining, or to mine again.
    Rests(bool),
    /// It wants importance sampling to tilt the race in another way.
    Tilts(Tilt),
    TxCreated(TxId),
    Evicted(u64),
    Tried {
        name: &'static str,
        trials: Trials,
    },
    /// A trial that succeeds if this block ends up on the main chain.
    Attempted {
        name: &'static str,
        first: BlockId,
    },
}
