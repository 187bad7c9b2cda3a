//! What nodes report to the recorder.

use chainsim_node::engine::NodeId;
use chainsim_node::ledger::BlockId;

use crate::block::{Batch, Vote};
use crate::ffg::Checkpoints;

pub(crate) enum Seen {
    Proposed(BlockId),
    /// At once or later.
    Published(BlockId),
    /// Another's block.
    Imported {
        block: BlockId,
        from: NodeId,
    },
    /// `weight` is in ETH.
    Voted {
        vote: Vote,
        seat: u32,
        weight: u64,
    },
    /// The fork choice has taken these votes.
    Counted(Batch),
    HeadChanged {
        old: BlockId,
        new: BlockId,
    },
    CheckpointsChanged {
        old: Checkpoints,
        new: Checkpoints,
    },
    Evicted(u64),
}
