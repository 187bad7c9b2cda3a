//! Building and committing blocks.

use chainsim_engine::Context;
use chainsim_ledger::BlockId;
use chainsim_network::Carried;

use super::any_network::AnyNetwork;
use super::contract::Custom;
use super::ledger::Block;
use super::recorder::Sighting;
use super::recording::count;

const HAS_LEDGER: &str = "`AnyNetwork` comes with a ledger";

/// What a node on [`AnyNetwork`] can do with blocks.
pub trait Chain {
    /// Builds a block for a round. It takes the oldest transactions that have reached this node
    /// and that the parent's chain lacks, up to `max_bytes`.
    fn build(&mut self, parent: BlockId, round: u64, max_bytes: u64) -> BlockId;

    /// A block that the node has built, or has been told of.
    fn block(&self, block: BlockId) -> Block;

    /// The node holds a block final, with its ancestors. Every node calls it: the honest nodes'
    /// commits give the common figures, and the safety checker compares them.
    fn commit(&mut self, block: BlockId);
}

impl<M: Carried + Send, P: Custom<Message = M, Network = AnyNetwork<M>>> Chain for Context<P> {
    fn build(&mut self, parent: BlockId, round: u64, max_bytes: u64) -> BlockId {
        let (proposer, created, digest) = (self.node(), self.now(), self.rng().bits());
        let begun = Block { parent, round, proposer, created, digest, ..Block::default() };
        self.shared().ledger().expect(HAS_LEDGER).build(begun, max_bytes, &self.network().links)
    }

    fn block(&self, block: BlockId) -> Block {
        self.shared().ledger().expect(HAS_LEDGER).blocks[block].0
    }

    fn commit(&mut self, block: BlockId) {
        count(self, Sighting::Committed(block));
    }
}
