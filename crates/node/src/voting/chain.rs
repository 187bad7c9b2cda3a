//! What a voter can do with blocks and transactions.

use std::sync::Arc;

use chainsim_engine::{Context, Privileged, Protocol, Span, Time};
use chainsim_network::{Carried, Parcel};

use super::any_network::{Address, AnyNetwork};
use super::block::{Block, Draft};
use super::conduct::Conduct;
use super::ledger::HasLedger;
use super::sighting::{Path, Sighting};

/// A node on [`AnyNetwork`], whose run has a ledger.
pub trait Voter:
    Protocol<
        Message: Carried,
        Network = AnyNetwork<<Self as Protocol>::Message>,
        Shared: HasLedger,
        Observation: From<Sighting>,
    >
{
}

impl<M: Carried, P> Voter for P where
    P: Protocol<
            Message = M,
            Network = AnyNetwork<M>,
            Shared: HasLedger,
            Observation: From<Sighting>,
        >
{
}

/// What a node on [`AnyNetwork`] can do beyond its context. `M` is its message.
pub trait Chain<M> {
    /// Builds a block. It takes the oldest transactions that have reached this node and that the
    /// parent's chain lacks.
    fn build(&mut self, parent: &Arc<Block>, draft: Draft) -> Arc<Block>;

    /// The node holds a block final, with its ancestors above `tip`, its last commit. That then
    /// becomes the block. The honest nodes' commits give the common figures, and the safety
    /// checker compares them.
    fn commit(&mut self, tip: &mut Arc<Block>, block: &Arc<Block>);

    /// The same for the child of the node's last commit.
    fn commit_next(&mut self, block: &Arc<Block>, path: Path);

    /// When the node first has a transaction of at most `max_bytes` that a block's chain lacks.
    /// If that is in the future, it may only be the time to look again.
    fn first_work(&mut self, parent: &Block, max_bytes: u64) -> Time;

    /// Whether a transaction that a block's chain lacks was sent at least that long ago.
    fn has_waited(&mut self, tip: &Block, span: Span) -> bool;

    /// Sends a message whose receiver needs the parcel's `work` to check it.
    fn post(&mut self, address: Address, message: M, parcel: Parcel);
}

/// Makes the transactions that are sent before a time. Too many of them end the run.
#[inline]
pub(super) fn generate_before<P: Voter>(time: Time, cx: &mut Context<P>) {
    if cx.shared().ledger().load.source.due() < time {
        let load = &mut cx.shared_mut().ledger_mut().load;
        load.generate_before(time);
        if load.is_overloaded() {
            cx.pause();
        }
    }
}

/// For the first honest commit of a height in a DAG.
fn confirm_bundles<P: Voter>(block: &Block, cx: &mut Context<P>) {
    let ledger = cx.shared_mut().ledger_mut();
    let later = ledger.unconfirmed.split_off(&(block.height + 1, 0));
    let candidates = std::mem::replace(&mut ledger.unconfirmed, later);
    let bundles = &candidates[&(block.height, block.digest)];
    let confirmation = ledger.load.confirm_bundles(block.height, bundles);
    cx.observe(Sighting::Confirmed(confirmation).into());
}

/// Sends a block to the share of the members that follow its author.
#[cold]
fn withhold<P: Voter>(
    share: f64,
    epoch: u32,
    (message, parcel): (P::Message, Parcel),
    cx: &mut Context<P>,
) {
    let (me, mut others) = (cx.node(), cx.shared().ledger().epochs[epoch as usize].members.clone());
    others.retain(|&node| node != me);
    let before = others.partition_point(|&node| node < me);
    others.rotate_left(before);
    others.truncate((share * others.len() as f64).round() as usize);
    for to in others {
        cx.post(Address { to: Some(to), epoch }, message.clone(), parcel);
    }
}

impl<P: Voter> Chain<P::Message> for Context<P> {
    fn build(&mut self, parent: &Arc<Block>, draft: Draft) -> Arc<Block> {
        let (proposer, now, digest) = (self.node(), self.now(), self.rng().bits() | 1);
        generate_before(now + Span::NANOSECOND, self);
        let (ledger, links) = (self.shared().ledger(), &self.network().links);
        let batch = ledger.load.take(&parent.batch, draft.max_bytes, proposer, now, links);
        let txs = batch.txs.len() as u64;
        let block = Arc::new(Block {
            digest,
            height: parent.height + 1,
            parent_digest: parent.digest,
            round: draft.round,
            epoch: draft.epoch,
            next_epoch: draft.next_epoch,
            next_turn: draft.next_turn,
            proposer,
            created: now,
            is_invalid: ledger.conduct[proposer.index()] == Conduct::InvalidBlocks,
            bytes: draft.base_bytes + batch.bytes,
            txs,
            chain_txs: parent.chain_txs + txs,
            check_time: ledger.check * txs,
            parent: Arc::downgrade(parent),
            batch,
            ordered: None,
        });
        let ledger = self.shared_mut().ledger_mut();
        ledger.blocks.push_back(block.clone());
        ledger.built = [ledger.built[0].max(block.height), ledger.built[1].max(block.chain_txs)];
        // Its commits must be taken one at a time.
        if ledger.is_at_goal(ledger.built) {
            self.pause();
        }
        block
    }

    fn commit(&mut self, tip: &mut Arc<Block>, block: &Arc<Block>) {
        for next in block.higher_than(tip) {
            self.commit_next(&next, Path::Slow);
            *tip = next;
        }
    }

    fn commit_next(&mut self, block: &Arc<Block>, path: Path) {
        let (me, is_twin) = (self.node(), self.is_twin());
        generate_before(self.now(), self);
        let ledger = self.shared().ledger();
        if block.ordered.is_some() {
            if ledger.is_honest(me) && block.height > ledger.load.confirmed_height {
                confirm_bundles(block, self);
            }
        } else if ledger.load.has_caps() || ledger.tips.is_some() {
            let ledger = self.shared_mut().ledger_mut();
            ledger.load.confirm(block.height, &block.batch.spent);
            if let Some(tips) = ledger.tips.as_mut().filter(|_| !is_twin) {
                tips[me.index()] = block.clone();
            }
        }
        self.observe(Sighting::Committed { block: block.clone(), path, is_twin }.into());
        if self.shared().ledger().is_at_goal([block.height, block.chain_txs]) {
            self.pause();
        }
    }

    fn first_work(&mut self, parent: &Block, max_bytes: u64) -> Time {
        let (me, now) = (self.node(), self.now());
        generate_before(now + Span::NANOSECOND, self);
        let (load, links) = (&self.shared().ledger().load, &self.network().links);
        load.first_work(&parent.batch.spent, max_bytes, me, now, links)
    }

    fn has_waited(&mut self, tip: &Block, span: Span) -> bool {
        generate_before(self.now() + Span::NANOSECOND, self);
        self.shared().ledger().load.has_waited(&tip.batch.spent, span, self.now())
    }

    #[inline]
    fn post(&mut self, address: Address, message: P::Message, parcel: Parcel) {
        if message.kind() == 0
            && address.to.is_none()
            && let Conduct::Withhold(to) = self.shared().ledger().conduct[self.node().index()]
        {
            return withhold(to.0, address.epoch, (message, parcel), self);
        }
        let (author, (network, out)) = ((self.node(), self.is_twin()), self.network_mut());
        network.post(out, author, address, message, parcel);
        self.pass_on();
    }
}
