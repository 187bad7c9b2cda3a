//! How a node gets the others' blocks: with their blob data, after their parents, and by asking.

use chainsim_node::engine::{Context, NodeId, Span, Time};
use chainsim_node::forks::ForkingChain;
use chainsim_node::ledger::BlockId;
use chainsim_node::network::Parcel;
use chainsim_node::voting::Topics;

use super::Node;
use crate::message::{Message, Request, SYNC_BYTES, Sidecars};
use crate::seen::Seen;
use crate::world::World;

/// A block that the node has heard of, and cannot import yet.
struct Waiting {
    block: BlockId,
    since: Time,
    has_body: bool,
    sidecars: u16,
    /// A peer that has sent it, or named it as its head.
    holder: Option<NodeId>,
}

#[derive(Default)]
pub(super) struct Inbox {
    waiting: Vec<Waiting>,
    /// The node has one request open at a time, until then.
    asked_until: Time,
    /// How long it has waited for the last answer in vain. It doubles, up to an epoch.
    patience: Span,
    /// After a crash: it skips its duties until then, unless it catches up before.
    syncing_until: Time,
    /// Requests for blocks that it lacks itself. It answers if they come within a slot or two.
    owed: Vec<(Request, NodeId, Time)>,
}

fn needed_sidecars(node: NodeId, world: &World<'_>) -> u16 {
    Sidecars::of(&world.model.settings).needed(world.validators.count_of(node))
}

impl Inbox {
    pub(super) fn join_sidecar_topics(cx: &mut Context<Node<'_>>) {
        let needed = usize::from(needed_sidecars(cx.node(), cx.shared()));
        let mut topics = Vec::from_iter(Sidecars::of(&cx.shared().model.settings).topics());
        cx.rng().shuffle(&mut topics);
        topics.into_iter().take(needed).for_each(|topic| cx.subscribe(topic));
    }

    fn entry(&mut self, block: BlockId, now: Time) -> &mut Waiting {
        match self.waiting.iter().rposition(|one| one.block == block) {
            Some(place) => &mut self.waiting[place],
            None => {
                let new = Waiting { block, since: now, has_body: false, sidecars: 0, holder: None };
                self.waiting.push_mut(new)
            }
        }
    }

    pub(super) fn expire(&mut self, cx: &Context<Node<'_>>) {
        let (clock, now) = (cx.shared().clock, cx.now());
        self.waiting.retain(|one| now < one.since + clock.slot_time * clock.slots_per_epoch.into());
        self.owed.retain(|owed| now < owed.2 + clock.slot_time);
    }
}

impl Node<'_> {
    pub(super) fn is_syncing(&self, now: Time) -> bool {
        now < self.inbox.syncing_until
    }

    pub(super) fn on_block(&mut self, block: BlockId, from: NodeId, cx: &mut Context<Self>) {
        if self.store.wants(block, cx.shared()) {
            let entry = self.inbox.entry(block, cx.now());
            entry.has_body = true;
            entry.holder = Some(from);
            self.import_waiting(false, cx);
        }
    }

    pub(super) fn on_sidecar(&mut self, block: BlockId, cx: &mut Context<Self>) {
        if self.store.wants(block, cx.shared()) {
            let entry = self.inbox.entry(block, cx.now());
            entry.sidecars += 1;
            if entry.sidecars == needed_sidecars(cx.node(), cx.shared()) {
                self.import_waiting(false, cx);
            }
        }
    }

    /// Imports each block whose parent and blob data are there.
    fn import_waiting(&mut self, mut has_imported: bool, cx: &mut Context<Self>) {
        let needed = needed_sidecars(cx.node(), cx.shared());
        loop {
            let (world, store, waiting) = (cx.shared(), &self.store, &mut self.inbox.waiting);
            waiting.retain(|one| store.wants(one.block, world));
            let is_ready = |one: &Waiting| {
                one.has_body
                    && one.sidecars >= needed
                    && store.knows(world.store.tree.parent(one.block), world)
            };
            let Some(place) = waiting.iter().position(is_ready) else { break };
            let Waiting { block, holder, .. } = waiting.remove(place);
            self.import(block, holder, cx);
            has_imported = true;
        }
        if has_imported {
            self.after_imports(cx);
        }
        self.fetch_missing(cx);
    }

    /// Takes a block that the node wants, and whose parent it has. Its own is from nobody.
    pub(super) fn import(&mut self, block: BlockId, from: Option<NodeId>, cx: &mut Context<Self>) {
        let (oldest, slot) = (cx.shared().clock.oldest_valid(self.store.slot), self.store.slot);
        if cx.shared().facts(block).slot == slot {
            // The boost depends on the head before the block.
            self.count_votes(cx);
            self.attester.has_block_of = Some(slot);
        }
        self.store.on_block(block, cx.now(), cx.shared());
        from.into_iter().for_each(|from| self.report(Seen::Imported { block, from }, cx));
        for place in 0..cx.shared().facts(block).batches.len() {
            let batch = &cx.shared().facts(block).batches[place].0;
            match batch.vote.slot >= oldest {
                true => self.votes.add_set(batch.vote, &batch.voters),
                false => _ = self.count(&mut batch.clone(), cx),
            }
        }
    }

    pub(super) fn after_imports(&mut self, cx: &mut Context<Self>) {
        self.update_head(cx);
        let has_block = self.attester.has_block_of == Some(self.store.slot);
        if has_block && cx.shared().model.settings.attest_early {
            self.attest(cx);
        }
        for (request, from, since) in std::mem::take(&mut self.inbox.owed) {
            if !self.answer(request, from, cx) {
                self.inbox.owed.push((request, from, since));
            }
        }
    }

    /// Asks for the ancestors of the latest block that lacks some.
    pub(super) fn fetch_missing(&mut self, cx: &mut Context<Self>) {
        let (world, now) = (cx.shared(), cx.now());
        let missing = |one: &Waiting| {
            let holder = one.holder.filter(|_| self.store.wants(one.block, world))?;
            let wanted = if one.has_body { world.store.tree.parent(one.block) } else { one.block };
            (!self.store.knows(wanted, world)).then_some((wanted, holder))
        };
        let mut latest_first =
            self.inbox.waiting.iter().rev().filter(|_| now >= self.inbox.asked_until);
        let Some((wanted, holder)) = latest_first.find_map(missing) else { return };
        let (slot, inbox) = (world.clock.slot_time, &mut self.inbox);
        inbox.patience =
            (inbox.patience * 2).clamp(slot, slot * world.clock.slots_per_epoch.into());
        inbox.asked_until = now + inbox.patience;
        cx.send(holder, Message::Request(Request { wanted, head: self.head }), SYNC_BYTES);
    }

    pub(super) fn on_request(&mut self, request: Request, from: NodeId, cx: &mut Context<Self>) {
        if !self.answer(request, from, cx) {
            self.inbox.owed.push((request, from, cx.now()));
        }
    }

    /// Returns whether the node has the block, and shows it.
    fn answer(
        &self,
        Request { wanted, head }: Request,
        to: NodeId,
        cx: &mut Context<Self>,
    ) -> bool {
        let (world, tree) = (cx.shared(), &cx.shared().store.tree);
        if !self.store.knows(wanted, world) || self.withheld().contains(&wanted) {
            return false;
        }
        let blob_bytes =
            Sidecars::of(&world.model.settings).bytes * u64::from(needed_sidecars(to, world));
        let fork = tree.common_ancestor(wanted, head);
        let mut parcel = Parcel::of(SYNC_BYTES);
        for block in tree.lineage(wanted).take_while(|&block| block != fork) {
            parcel.bytes =
                parcel.bytes.saturating_add(world.bytes(block)).saturating_add(blob_bytes);
            parcel.work = parcel.work + world.check_time(block);
        }
        cx.send_parcel(Some(to), Message::Chain(wanted), parcel);
        true
    }

    pub(super) fn on_chain(&mut self, tip: BlockId, from: NodeId, cx: &mut Context<Self>) {
        let Inbox { asked_until, patience, syncing_until, .. } = &mut self.inbox;
        (*asked_until, *patience, *syncing_until) = Default::default();
        let world = cx.shared();
        let is_missing = |&block: &BlockId| self.store.wants(block, world);
        let missing = match world.store.tree.holds(tip) {
            true => Vec::from_iter(world.store.tree.lineage(tip).take_while(is_missing)),
            false => Vec::new(),
        };
        for &block in missing.iter().rev() {
            if self.store.wants(block, cx.shared()) {
                self.import(block, Some(from), cx);
            }
        }
        self.import_waiting(!missing.is_empty(), cx);
    }

    /// The node skips its duties until it has caught up, or for a slot if no peer answers.
    pub(super) fn ask_for_heads(&mut self, cx: &mut Context<Self>) {
        self.inbox =
            Inbox { syncing_until: cx.now() + cx.shared().clock.slot_time, ..Inbox::default() };
        for peer in cx.network().neighbours(cx.node()).to_vec() {
            cx.send(peer, Message::Status, SYNC_BYTES);
        }
    }

    pub(super) fn on_status(&mut self, from: NodeId, cx: &mut Context<Self>) {
        if !self.is_syncing(cx.now()) && self.withheld().is_empty() {
            cx.send(from, Message::Head(self.head), SYNC_BYTES);
        }
    }

    pub(super) fn on_head(&mut self, block: BlockId, from: NodeId, cx: &mut Context<Self>) {
        let (clock, now) = (cx.shared().clock, cx.now());
        if self.store.wants(block, cx.shared()) {
            self.inbox.entry(block, now).holder = Some(from);
            self.inbox.syncing_until = now + clock.slot_time * clock.slots_per_epoch.into();
            self.fetch_missing(cx);
        } else if self.inbox.asked_until <= now {
            self.inbox.syncing_until = Time::ZERO;
        }
    }

    /// The heads of the nodes that it owes an answer.
    pub(crate) fn owed_heads(&self) -> impl Iterator<Item = BlockId> {
        self.inbox.owed.iter().map(|(request, ..)| request.head)
    }
}
