//! Blocks. Each is stored once, and shared by the messages and nodes that hold it.

use std::rc::{Rc, Weak};

use chainsim_engine::{NodeId, Time};
pub(crate) use chainsim_node::block_name as name;
use chainsim_node::{Spent, TxRef};

/// Names a block. It is drawn by its proposer.
pub(crate) type Digest = u64;

/// What a nil vote names.
pub(crate) const NIL: Digest = 0;

#[derive(Default)]
pub(crate) struct Block {
    pub(crate) digest: Digest,
    pub(crate) height: u64,
    pub(crate) parent_digest: Digest,
    /// It is kept for as long as any node's chain ends below this block.
    pub(crate) parent: Weak<Block>,
    /// The slot of the next height's round 0.
    pub(crate) next_slot: u64,
    /// The epoch and the round, or view, in which it was built.
    pub(crate) epoch: u32,
    pub(crate) round: u32,
    /// The latest configuration that its proposer knew. A newer one than `epoch` ends that.
    pub(crate) config: u32,
    pub(crate) proposer: NodeId,
    pub(crate) created: Time,
    pub(crate) is_invalid: bool,
    pub(crate) bytes: u64,
    pub(crate) txs: Vec<TxRef>,
    /// When the transactions were sent that its proposer found too large for any block.
    pub(crate) rejected: Vec<Time>,
    /// Whether its proposer left transactions out for lack of room.
    pub(crate) is_full: bool,
    /// In nanoseconds, over its transactions: when they were sent, and entered its proposer's pool.
    pub(crate) sent_sum: u128,
    pub(crate) entered_sum: u128,
    /// The transactions of the chain that ends here.
    pub(crate) spent: Spent,
    pub(crate) chain_txs: u64,
}

impl Block {
    pub(crate) fn name(&self) -> String {
        name(self.digest)
    }

    /// Its chain from just above `tip` up to itself, if it descends from that.
    pub(crate) fn chain_above(self: &Rc<Self>, tip: &Block) -> Option<Vec<Rc<Block>>> {
        let lineage = std::iter::successors(Some(self.clone()), |block| block.parent.upgrade());
        let mut chain: Vec<_> = lineage.take_while(|block| block.height > tip.height).collect();
        chain.reverse();
        (chain.first()?.parent_digest == tip.digest).then_some(chain)
    }
}
