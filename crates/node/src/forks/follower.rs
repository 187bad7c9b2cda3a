//! What a channel needs of a node.

use chainsim_engine::{Context, NodeId, Protocol, Rng};
use chainsim_ledger::{BlockId, BlockTree, TxId};
use chainsim_network::Peer;

use super::store::ForkingChain;

/// A node that follows a chain that forks.
pub trait Follower: Protocol<Shared: ForkingChain, Timer: From<Wait>> {
    /// What the channel keeps for it.
    fn inbox(&self) -> &Inbox;

    /// The same, to change.
    fn inbox_mut(&mut self) -> &mut Inbox;

    /// The block that it builds on.
    fn tip(&self) -> BlockId;

    /// The best published chain that it knows.
    fn public_tip(&self) -> BlockId;

    /// Whether it may withhold blocks, and answer another's at once.
    fn is_attacker(&self) -> bool;

    /// Takes a block that only extends its chain, if this is one, and reports its receipt.
    fn accept_routinely(&mut self, block: BlockId, from: NodeId, cx: &mut Context<Self>) -> bool;

    /// Reports the receipt of any other block.
    fn report_receipt(block: BlockId, from: NodeId, cx: &mut Context<Self>);

    /// Takes a block that it lacks, with any ancestors that it lacks.
    fn accept(&mut self, block: BlockId, cx: &mut Context<Self>);

    /// Takes a transaction.
    fn accept_tx(tx: TxId, cx: &mut Context<Self>);
}

/// A timer of the channel.
#[derive(Clone, Copy)]
pub struct Wait(pub(super) Reason);

#[derive(Clone, Copy)]
pub(super) enum Reason {
    /// Every message of this instant is in.
    Arrivals,
    /// The parent of a block is overdue. The second time, the node gives the block up.
    Parent { block: BlockId, from: NodeId, has_asked: bool },
    /// A request has timed out, and this peer has announced the item meanwhile.
    Request { channel: u8, id: u32, peer: Peer },
}

/// What a channel keeps for one node.
#[derive(Default)]
pub struct Inbox {
    /// The blocks that wait for a parent.
    pub(super) held: Vec<BlockId>,
    /// The links that the latest blocks crossed to come here, by their number.
    latest_hops: [u8; 8],
    /// Those of all blocks: their sum, and their number.
    pub hops: [u64; 2],
    pub(super) compact_rng: Option<Rng>,
}

impl Inbox {
    /// With compact blocks, it needs a random stream.
    pub fn new(compact_rng: Option<Rng>) -> Self {
        Self { compact_rng, ..Self::default() }
    }

    /// Whether no block waits for a parent.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    /// Drops the blocks that wait.
    pub fn clear(&mut self) {
        self.held.clear();
    }

    /// Takes those that have waited for a block.
    pub fn take_children(
        &mut self,
        parent: BlockId,
        tree: &BlockTree,
    ) -> impl Iterator<Item = BlockId> {
        self.held.extract_if(.., move |block| tree.parent(*block) == parent)
    }

    /// Ends a wait without its block. Call it for a timer that finds the node offline.
    pub fn give_up(&mut self, Wait(reason): Wait) {
        if let Reason::Parent { block, .. } = reason {
            self.held.retain(|&held| held != block);
        }
    }

    #[inline(always)]
    pub(super) fn hops_of(&mut self, block: BlockId) -> &mut u8 {
        &mut self.latest_hops[block.number() as usize % self.latest_hops.len()]
    }
}
