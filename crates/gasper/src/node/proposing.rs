//! A node's own blocks: on time, late, or in secret.

use chainsim_node::engine::Context;
use chainsim_node::forks::{Blocks, ForkingChain};
use chainsim_node::ledger::BlockId;
use chainsim_node::network::Parcel;
use chainsim_node::voting::Topics;

use super::{Node, ProposeIn};
use crate::behaviour::{EX_ANTE_REORG, SILENT, lateness};
use crate::block::{Facts, Vote};
use crate::clock::Slot;
use crate::message::{Message, Sidecars};
use crate::seen::Seen;
use crate::world::World;

/// What an ex-ante attacker has not published.
#[derive(Default)]
pub(super) struct Secrets {
    blocks: Vec<BlockId>,
    /// Each with its number of validators.
    votes: Vec<(Vote, u32)>,
    /// Its own tip, and the last slot in which it prefers that to the head.
    tip: Option<(BlockId, Slot)>,
}

impl Secrets {
    /// Keeps a vote back while blocks are. Returns whether it has.
    pub(super) fn keep(&mut self, vote: Vote, validators: u32) -> bool {
        let is_secret = !self.blocks.is_empty();
        self.votes.extend(is_secret.then_some((vote, validators)));
        is_secret
    }
}

impl Node<'_> {
    /// The block that the node builds on, and votes for.
    pub(super) fn favourite(&self, world: &World<'_>) -> BlockId {
        let holds = |&(tip, until): &(BlockId, Slot)| {
            self.store.slot <= until && self.store.knows(tip, world)
        };
        self.secrets.tip.filter(holds).map_or(self.head, |(tip, _)| tip)
    }

    /// Blocks that it has not published.
    pub(crate) fn withheld(&self) -> &[BlockId] {
        &self.secrets.blocks
    }

    fn is_proposer(&self, cx: &Context<Self>) -> bool {
        let (world, slot) = (cx.shared(), self.store.slot);
        slot > 0
            && !self.is_syncing(cx.now())
            && world.proposer(self.favourite(world), slot) == Some(cx.node())
    }

    /// A slot has begun.
    pub(super) fn start_proposing(&mut self, cx: &mut Context<Self>) {
        let (model, slot) = (cx.shared().model, self.store.slot);
        if !self.is_proposer(cx) {
            self.reveal(cx);
        } else if let Some(by) = lateness(&model.behaviours[cx.node().index()]) {
            let time = cx.now() + by.sample_span(cx.rng());
            cx.set_timer(time, ProposeIn(slot));
        } else {
            self.propose(cx);
        }
    }

    pub(super) fn propose(&mut self, cx: &mut Context<Self>) {
        let (world, me, slot, now) = (cx.shared(), cx.node(), self.store.slot, cx.now());
        let (behaviour, mut parent) = (world.model.behaviours[me.index()], self.favourite(world));
        // A late proposer may meet a block of its slot, from a branch with another draw.
        if behaviour == SILENT || world.facts(parent).slot >= slot {
            return;
        } else if world.model.settings.honest_reorgs && self.secrets.blocks.is_empty() {
            parent = self.store.get_proposer_head(parent, now, world);
        }
        if !world.has_checkpoint(parent, self.store.checkpoints.finalised) {
            return;
        }
        self.move_pool(parent, cx);
        let world = cx.shared();
        let face = 2 * u64::from(me.0) + u64::from(self.is_twin());
        let facts = Facts {
            made_at: now,
            hash: world.dice.stream(slot.into(), 1 + face).bits() as u32,
            payload: world.draft_payload(parent, self.pool_tip.map(|_| me)),
            ..world.draft_block((parent, slot), self.votes.batches())
        };
        let header = world.store.tree.header(parent).child(me, world.clock.start(slot), 0.0);
        let block = cx.add_block(parent, header, |_, _| facts);
        cx.observe(Seen::Proposed(block));
        if behaviour == EX_ANTE_REORG {
            self.secrets.blocks.push(block);
            self.secrets.tip = Some((block, slot + 1));
        } else {
            Self::publish(block, cx);
        }
        self.import(block, None, cx);
        self.after_imports(cx);
    }

    fn publish(block: BlockId, cx: &mut Context<Self>) {
        let world = cx.shared();
        let sidecars = Sidecars::of(&world.model.settings);
        let parcel = Parcel { work: world.check_time(block), ..Parcel::of(world.bytes(block)) };
        cx.observe(Seen::Published(block));
        cx.send_parcel(None, Message::Block(block), parcel);
        for topic in sidecars.topics() {
            cx.publish(topic, Message::Sidecar(block), Parcel::of(sidecars.bytes));
        }
    }

    fn reveal(&mut self, cx: &mut Context<Self>) {
        for block in std::mem::take(&mut self.secrets.blocks) {
            if self.store.knows(block, cx.shared()) {
                Self::publish(block, cx);
            }
        }
        let Some(voter) = cx.shared().validators.voter(cx.node()) else { return };
        for (vote, validators) in std::mem::take(&mut self.secrets.votes) {
            Self::send_vote(vote, (voter, validators), cx);
            self.send_aggregate(vote, cx);
        }
    }
}
