//! Votes and blocks.

use std::sync::Arc;

use chainsim_node::engine::Time;
use chainsim_node::forks::BlockFacts;
use chainsim_node::ledger::{BlockId, Receipt, TxId};
use chainsim_node::model::Load;
use fixedbitset::FixedBitSet;

use crate::clock::Slot;
use crate::ffg::{Checkpoint, Checkpoints};

/// What a vote earns in the block that holds it.
pub(crate) const TIMELY_SOURCE: u8 = 1;
pub(crate) const TIMELY_TARGET: u8 = 2;
pub(crate) const TIMELY_HEAD: u8 = 4;

/// What an attestation says. The slot and the head decide the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Vote {
    pub(crate) slot: Slot,
    pub(crate) head: BlockId,
    /// The checkpoint of the slot's epoch.
    pub(crate) target: BlockId,
    pub(crate) source: Checkpoint,
}

/// Like votes.
#[derive(Clone)]
pub(crate) struct Batch {
    pub(crate) vote: Vote,
    /// Each voter stands for its seat of the vote's slot.
    pub(crate) voters: Arc<FixedBitSet>,
}

/// What the tree does not hold of a block. Its header's timestamp is the start of its slot.
#[derive(Default)]
pub(crate) struct Facts {
    pub(crate) slot: Slot,
    pub(crate) made_at: Time,
    /// It breaks ties.
    pub(crate) hash: u32,
    /// Each with its flags.
    pub(crate) batches: Vec<(Batch, u8)>,
    /// The ETH with the right target on its chain, in the epoch before and in its own.
    pub(crate) target_weights: [u64; 2],
    pub(crate) checkpoints: Checkpoints,
    /// What those would become if its epoch ended here.
    pub(crate) unrealised: Checkpoints,
    pub(crate) payload: Option<Box<Payload>>,
}

/// The transactions of a block.
pub(crate) struct Payload {
    pub(crate) txs: Vec<TxId>,
    pub(crate) bytes: u64,
    /// The sum of their times of creation.
    pub(crate) created_nanos: u128,
    /// Of the chain that ends here.
    pub(crate) chain_txs: u64,
    /// Whether its proposer had more.
    pub(crate) is_full: bool,
    /// What is left if this block is confirmed.
    pub(crate) load: Load,
    pub(crate) receipt: Option<Receipt>,
}

impl Facts {
    pub(crate) fn receipt(&self) -> Option<&Receipt> {
        self.payload.as_ref()?.receipt.as_ref()
    }

    pub(crate) fn chain_txs(&self) -> u64 {
        self.payload.as_ref().map_or(0, |payload| payload.chain_txs)
    }
}

impl BlockFacts for Facts {
    fn txs(&self) -> &[TxId] {
        self.payload.as_ref().map_or(&[], |payload| &payload.txs)
    }

    fn made_at(&self) -> Time {
        self.made_at
    }
}
