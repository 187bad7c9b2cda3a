//! What a node of a DAG can do with transactions and commits.
//!
//! The blocks that one leader orders make one [`Block`] of the chain. So a DAG has the figures, the
//! safety checker and the catching up of any other voter.

use std::any::Any;
use std::sync::Arc;

use chainsim_engine::{Context, NodeId, Privileged, Span, Time};
use chainsim_model::Sum;

use super::block::{Block, Ordered};
use super::chain::{Voter, generate_before};
use super::ledger::{HasLedger, Ledger};
use super::load::Batch;
use super::own_pools::Bundle;

/// One block of a DAG, as the kit sees it.
#[derive(Clone, Copy)]
pub struct Vertex {
    /// No other block of the run has the same.
    pub id: u64,
    /// Its round.
    pub round: u32,
    /// Who made it.
    pub author: NodeId,
    /// When.
    pub created: Time,
    /// Its whole size.
    pub bytes: u64,
    /// The CPU time to check all of it.
    pub check_time: Span,
    /// Its transactions.
    pub bundle: Bundle,
}

/// What a node of a DAG can do beyond its context. `M` is its message.
pub trait Ordering<M> {
    /// Takes the oldest transactions that were made at this node, up to that many bytes. In a fee
    /// market it takes the best, at the base fee after `tip`, its last commit.
    fn take_bundle(&mut self, tip: &Block, max_bytes: u64) -> Bundle;

    /// Takes back those of a block of its own that can never be ordered.
    fn take_back(&mut self, bundle: &Bundle);

    /// The child of `tip` in which a leader orders its history. `linearise` gives those blocks, and
    /// what to attach to them. It must depend on the tip and the leader alone, as it is called for
    /// only one of the nodes that have both in common. Commit the result as any other block.
    fn order<T: Any + Send + Sync>(
        &mut self,
        tip: &Arc<Block>,
        leader: &Vertex,
        linearise: impl FnOnce() -> (Vec<Vertex>, T),
    ) -> Arc<Block>;

    /// Whether this is the second face of an equivocator.
    fn is_second_face(&self) -> bool;

    /// Gives a message to this node's other face, if it has one. Honest blocks soon cite both twins,
    /// so a face that lacked the other's would fall behind.
    fn tell_twin(&mut self, message: M);
}

impl<P: Voter> Ordering<P::Message> for Context<P> {
    fn take_bundle(&mut self, tip: &Block, max_bytes: u64) -> Bundle {
        let me = self.node();
        generate_before(self.now() + Span::NANOSECOND, self);
        let ledger = self.shared_mut().ledger_mut();
        ledger.load.take_bundle(me, (tip.batch.receipt.as_ref(), max_bytes), ledger.check)
    }

    fn take_back(&mut self, bundle: &Bundle) {
        self.shared_mut().ledger_mut().load.own_pools().take_back(bundle);
    }

    fn order<T: Any + Send + Sync>(
        &mut self,
        tip: &Arc<Block>,
        leader: &Vertex,
        linearise: impl FnOnce() -> (Vec<Vertex>, T),
    ) -> Arc<Block> {
        let (ledger, key) = (self.shared().ledger(), (tip.height + 1, tip.digest, leader.id));
        if let Some(known) = ledger.orders.get(&key) {
            return known.clone();
        }
        let (vertices, attachment) = linearise();
        let mut block = block_of(&vertices, Box::new(attachment), leader, tip, ledger);
        let (ledger, name) = (self.shared_mut().ledger_mut(), (block.height, block.digest));
        let bundles =
            Vec::from_iter(vertices.iter().map(|vertex| vertex.bundle.id).filter(|&id| id > 0));
        let mut taken = None;
        if let Some((own, market)) = ledger.load.own.as_ref().zip(ledger.load.market.as_ref()) {
            let execute = || own.execute(&bundles, market, tip.batch.receipt.as_ref());
            let (places, sent_sum, receipt) = ledger.executions.entry(name).or_insert_with(execute);
            block.txs = places.len() as u64;
            block.chain_txs = tip.chain_txs + block.txs;
            block.batch = Batch {
                sent_sum: *sent_sum,
                entered_sum: *sent_sum,
                receipt: Some(*receipt),
                ..block.batch
            };
            taken = Some(places.clone());
        }
        if block.height > ledger.load.confirmed_height {
            ledger.unconfirmed.insert(name, (bundles, taken));
        }
        let block = Arc::new(block);
        if !ledger.is_plain {
            ledger.orders.insert(key, block.clone());
        }
        ledger.blocks.push_back(block.clone());
        block
    }

    fn is_second_face(&self) -> bool {
        self.is_twin()
    }

    fn tell_twin(&mut self, message: P::Message) {
        let (now, author) = (self.now(), (self.node(), self.is_twin()));
        self.network_mut().0.post_to_twin(now, author, message);
        self.pass_on();
    }
}

/// Its digest covers the whole order so far, and that is what the safety checker compares.
fn block_of(
    vertices: &[Vertex],
    attachment: Box<dyn Any + Send + Sync>,
    leader: &Vertex,
    tip: &Arc<Block>,
    ledger: &Ledger,
) -> Block {
    let mut ordered = Ordered { created: Sum::default(), oldest: leader.created, attachment };
    let mut block = Block {
        digest: tip.digest,
        height: tip.height + 1,
        parent_digest: tip.digest,
        round: leader.round,
        proposer: leader.author,
        created: leader.created,
        parent: Arc::downgrade(tip),
        ..Block::default()
    };
    let mut batch = Batch::default();
    for Vertex { id, created, bytes, check_time, bundle, .. } in vertices {
        block.digest = ledger.digests.stream(block.digest, *id).bits() | 1;
        block.bytes = block.bytes.saturating_add(*bytes);
        block.txs += bundle.txs;
        block.check_time = block.check_time + *check_time;
        batch.sent_sum += bundle.sent_sum;
        batch.is_full |= bundle.is_full;
        ordered.created.add(*created - Time::ZERO);
        ordered.oldest = ordered.oldest.min(*created);
    }
    batch.entered_sum = batch.sent_sum;
    Block { chain_txs: tip.chain_txs + block.txs, batch, ordered: Some(ordered.into()), ..block }
}
