//! The best of all published blocks. It is for the observer and the director; no node has it.

use chainsim_ledger::BlockId;

use super::ghost::Ghost;
use super::store::{BlockFacts, BlockStore};

/// The view of a node that gets each block as it is published.
#[derive(Clone, Default)]
pub struct PublicChain {
    /// Its tip.
    pub best: BlockId,
    /// The order in which it saw siblings.
    pub ghost: Ghost,
}

impl PublicChain {
    /// Takes a block that was [made public](super::Blocks::make_public), as were its ancestors.
    #[inline(always)]
    pub fn publish<F: BlockFacts>(&mut self, block: BlockId, store: &BlockStore<F>) {
        self.best =
            store.choice.choose(&store.tree, (store.public(), &mut self.ghost), [self.best, block]);
    }

    /// Whether a block is published.
    pub fn has<F: BlockFacts>(&self, block: BlockId, store: &BlockStore<F>) -> bool {
        store.tree.knows(store.public(), block)
    }

    /// The height of its tip.
    #[inline]
    pub fn height<F>(&self, store: &BlockStore<F>) -> u64 {
        store.tree.header(self.best).height
    }
}
