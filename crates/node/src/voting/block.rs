//! Blocks. Each is stored once, and shared by the messages and nodes that hold it.

use std::any::Any;
use std::sync::{Arc, Weak};

use chainsim_engine::{NodeId, Span, Time};
use chainsim_model::Sum;

use super::load::Batch;

/// Names a block. It is drawn by the block's proposer.
pub type Digest = u64;

/// What a vote for no block names.
pub const NIL: Digest = 0;

/// What users see of a digest.
pub fn block_name(digest: Digest) -> String {
    // The letter keeps a spreadsheet from reading a number.
    format!("b{:012x}", digest >> 16)
}

/// What a proposer decides about its block.
#[derive(Clone, Copy, Default)]
pub struct Draft {
    /// The round or view that it is for.
    pub round: u32,
    /// The most bytes of transactions.
    pub max_bytes: u64,
    /// Its size without them.
    pub base_bytes: u64,
    /// The epoch that it is built in.
    pub epoch: u32,
    /// The epoch of its children. A later one than `epoch` ends that.
    pub next_epoch: u32,
    /// The committee's turn in the first round after it.
    pub next_turn: u64,
}

/// A block. The fields of its [`Draft`] are as that describes them.
#[derive(Default)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the others' names say it all")]
pub struct Block {
    pub digest: Digest,
    /// Genesis has 0.
    pub height: u64,
    pub parent_digest: Digest,
    pub round: u32,
    pub epoch: u32,
    pub next_epoch: u32,
    pub next_turn: u64,
    pub proposer: NodeId,
    pub created: Time,
    /// Whether its proposer builds invalid blocks.
    pub is_invalid: bool,
    pub bytes: u64,
    /// How many transactions it holds.
    pub txs: u64,
    /// The same for the chain that ends with it.
    pub chain_txs: u64,
    /// The CPU time to validate them, by `transactions.check`.
    pub check_time: Span,
    /// The ledger keeps it for as long as any node's chain ends below this block.
    pub(super) parent: Weak<Block>,
    pub(super) batch: Batch,
    /// If it stands for the blocks of a DAG that one leader orders.
    pub(super) ordered: Option<Box<Ordered>>,
}

/// The blocks of a DAG that make one block of the chain.
pub(super) struct Ordered {
    /// The times of their making.
    pub(super) created: Sum,
    pub(super) oldest: Time,
    pub(super) attachment: Box<dyn Any + Send + Sync>,
}

impl Block {
    /// An empty child of a block, for testing a protocol's rules without a run.
    pub fn sample(parent: &Arc<Self>, digest: Digest, round: u32) -> Self {
        let (height, parent_digest, parent) =
            (parent.height + 1, parent.digest, Arc::downgrade(parent));
        Self { digest, height, parent_digest, round, parent, ..Self::default() }
    }

    /// What a trace or a finding calls it.
    pub fn name(&self) -> String {
        block_name(self.digest)
    }

    /// What a DAG has attached to the blocks that a leader orders.
    pub fn attachment<T: Any>(&self) -> Option<&T> {
        self.ordered.as_ref()?.attachment.downcast_ref()
    }

    /// The times at which it was made or, in a DAG, the blocks that it stands for.
    pub(super) fn creations(&self) -> Sum {
        let mut own = Sum::default();
        own.add(self.created - Time::ZERO);
        self.ordered.as_ref().map_or(own, |ordered| ordered.created)
    }

    /// The earliest of those.
    pub(super) fn first_creation(&self) -> Time {
        self.ordered.as_ref().map_or(self.created, |ordered| ordered.oldest)
    }

    /// Its parent, unless that lies below `tip`, the last block that the node has committed.
    pub fn parent_from(&self, tip: &Block) -> Option<Arc<Block>> {
        self.parent.upgrade().filter(|_| self.height > tip.height)
    }

    /// The blocks of its chain that are higher than `tip`, oldest first.
    pub fn higher_than(self: &Arc<Self>, tip: &Block) -> Vec<Arc<Block>> {
        let lineage = std::iter::successors(Some(self.clone()), |block| {
            (block.height > tip.height + 1).then(|| block.parent.upgrade()).flatten()
        });
        let mut chain: Vec<_> = lineage.take_while(|block| block.height > tip.height).collect();
        chain.reverse();
        chain
    }

    /// The same, if there are any and they descend from `tip`.
    pub fn chain_above(self: &Arc<Self>, tip: &Block) -> Option<Vec<Arc<Block>>> {
        let chain = self.higher_than(tip);
        (chain.first()?.parent_digest == tip.digest).then_some(chain)
    }
}
