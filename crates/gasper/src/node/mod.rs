//! One beacon node with its validators. The director tells it the time of the slot.

mod attesting;
mod importing;
mod proposing;

use std::marker::PhantomData;
use std::sync::Arc;

use chainsim_node::engine::{Context, NodeId, Protocol, Time};
use chainsim_node::forks::Blocks;
use chainsim_node::ledger::{BlockId, TxId};
use chainsim_node::network::Parcel;
use chainsim_node::voting::{AnyNetwork, PooledVotes, Topics};

use crate::block::Batch;
use crate::clock::Slot;
use crate::ffg::Checkpoints;
use crate::fork_choice::Store;
use crate::latest_votes::LatestVotes;
use crate::message::Message;
use crate::record::Recorder;
use crate::seen::Seen;
use crate::vote_pool::VotePool;
use crate::world::World;
use attesting::Attester;
use importing::Inbox;
use proposing::Secrets;

pub(crate) struct Node<'a> {
    pub(crate) store: Store,
    pub(crate) head: BlockId,
    /// The recorder knows of these.
    reported: Checkpoints,
    votes: VotePool,
    /// It has the pooled votes that came until then.
    read_until: Time,
    /// The chain that its pool of transactions follows. An equivocator's second face has no pool,
    /// and reports only what it makes.
    pool_tip: Option<BlockId>,
    attester: Attester,
    inbox: Inbox,
    secrets: Secrets,
    run: PhantomData<&'a ()>,
}

/// A late proposer's time has come.
pub(crate) struct ProposeIn(Slot);

impl<'a> Protocol for Node<'a> {
    type Message = Message;
    type Timer = ProposeIn;
    type Network = AnyNetwork<Message>;
    type Shared = World<'a>;
    type Observation = Seen;
    type Observer = Recorder<'a>;

    fn on_message(&mut self, from: NodeId, message: Message, cx: &mut Context<Self>) {
        match message {
            Message::Block(block) => self.on_block(block, cx.network().last_hop(from), cx),
            Message::Sidecar(block) => self.on_sidecar(block, cx),
            Message::Vote(attestation) | Message::Aggregate(attestation) => {
                let (world, (vote, voters)) = (cx.shared(), &*attestation);
                if vote.slot >= world.clock.oldest_valid(self.store.slot) {
                    self.votes.add_voters(*vote, voters, world.validators.holders.len());
                }
            }
            Message::Tx(tx) => self.pool_tx(tx, cx),
            Message::Status => self.on_status(from, cx),
            Message::Head(block) => self.on_head(block, from, cx),
            Message::Request(request) => self.on_request(request, from, cx),
            Message::Chain(tip) => self.on_chain(tip, from, cx),
        }
    }

    fn on_timer(&mut self, ProposeIn(slot): ProposeIn, cx: &mut Context<Self>) {
        if slot == self.store.slot {
            self.update_head(cx);
            self.propose(cx);
        }
    }
}

impl<'a> Node<'a> {
    pub(crate) fn new(is_twin: bool, no_votes: Arc<LatestVotes>) -> Self {
        Self {
            store: Store::new(no_votes),
            head: BlockId::default(),
            reported: Checkpoints::default(),
            votes: VotePool::default(),
            read_until: Time::ZERO,
            pool_tip: (!is_twin).then(BlockId::default),
            attester: Attester::default(),
            inbox: Inbox::default(),
            secrets: Secrets::default(),
            run: PhantomData,
        }
    }

    fn is_twin(&self) -> bool {
        self.pool_tip.is_none()
    }

    /// Draws the topics that the node stays in.
    pub(crate) fn subscribe(&mut self, cx: &mut Context<Self>) {
        Attester::join_subnets(cx);
        Inbox::join_sidecar_topics(cx);
    }

    pub(crate) fn start_slot(&mut self, slot: Slot, cx: &mut Context<Self>) {
        self.tick(slot, cx);
        self.update_head(cx);
        self.inbox.expire(cx);
        self.fetch_missing(cx);
        self.start_proposing(cx);
    }

    /// The node is back from a crash, in that slot.
    pub(crate) fn recover(&mut self, slot: Slot, cx: &mut Context<Self>) {
        self.read_until = cx.now();
        self.tick(slot, cx);
        self.update_head(cx);
        self.ask_for_heads(cx);
    }

    fn tick(&mut self, slot: Slot, cx: &mut Context<Self>) {
        let (clock, last) = (cx.shared().clock, self.store.slot);
        self.store.on_tick(slot, cx.shared());
        if clock.epoch(slot) > clock.epoch(last) {
            self.votes.forget_before(clock.oldest_valid(slot));
        }
        self.attester.follow_duties(slot, cx);
    }

    fn report(&self, seen: Seen, cx: &mut Context<Self>) {
        if !self.is_twin() {
            cx.observe(seen);
        }
    }

    /// Gives the fork choice the votes that it can take now.
    fn count_votes(&mut self, cx: &mut Context<Self>) {
        let oldest = cx.shared().clock.oldest_valid(self.store.slot);
        cx.read_votes(std::mem::replace(&mut self.read_until, cx.now()), |vote, voters| {
            if vote.slot >= oldest {
                self.votes.add_set(vote, voters);
            }
        });
        let mut votes = std::mem::take(&mut self.votes);
        votes.count(|batch| self.count(batch, cx));
        self.votes = votes;
    }

    fn count(&mut self, batch: &mut Batch, cx: &mut Context<Self>) -> bool {
        let world = cx.shared();
        let can_count = self.store.can_count(&batch.vote, world);
        if can_count {
            if Arc::strong_count(&batch.voters) == 1 {
                world.counting.with(|known| known.share(&mut batch.voters));
            }
            self.store.on_attestation(batch, world);
            self.report(Seen::Counted(batch.clone()), cx);
        }
        can_count
    }

    fn update_head(&mut self, cx: &mut Context<Self>) {
        self.count_votes(cx);
        let (old, new) = (self.reported, self.store.checkpoints);
        if old != new {
            self.reported = new;
            self.report(Seen::CheckpointsChanged { old, new }, cx);
        }
        let (old, new) = (self.head, self.store.get_head(cx.shared()));
        if old != new {
            self.head = new;
            self.report(Seen::HeadChanged { old, new }, cx);
            cx.offer_pause();
        }
        self.move_pool(new, cx);
    }

    fn move_pool(&mut self, tip: BlockId, cx: &mut Context<Self>) {
        let (Some(own), store) = (&mut self.pool_tip, &cx.shared().store) else { return };
        let old = std::mem::replace(own, tip);
        if old != tip && store.pools.is_some() {
            let evicted = cx.switch_pool(&store.switch(old, tip));
            cx.observe(Seen::Evicted(evicted));
        }
    }

    fn pool_tx(&self, tx: TxId, cx: &mut Context<Self>) {
        if !self.is_twin() {
            let evicted = cx.pool_tx(tx);
            cx.observe(Seen::Evicted(evicted));
        }
    }

    /// A user has handed the node a transaction.
    pub(crate) fn submit(&mut self, tx: TxId, cx: &mut Context<Self>) {
        self.pool_tx(tx, cx);
        cx.send_parcel(None, Message::Tx(tx), Parcel::of(cx.shared().store.tx_bytes(tx)));
    }
}
