//! A node's votes, its subnets and its aggregates.

use std::collections::VecDeque;
use std::sync::Arc;

use chainsim_node::engine::Context;
use chainsim_node::network::Parcel;
use chainsim_node::voting::{PooledVotes, Topics};

use super::Node;
use crate::block::Vote;
use crate::clock::{Epoch, Slot};
use crate::duties::{SUBNETS, Voter};
use crate::message::{AGGREGATE_BYTES, Message, VOTE_BYTES, VOTE_KIND, subnet_topic};
use crate::seen::Seen;

#[derive(Default)]
pub(super) struct Attester {
    /// The first slot in which it may still vote.
    next_slot: Slot,
    last_vote: Option<Vote>,
    /// The latest slot whose block it has imported within that slot.
    pub(super) has_block_of: Option<Slot>,
    /// By the node's own seat: the latest epoch that it has named as a source.
    sources: Vec<Epoch>,
    /// The subnets that it is in as an aggregator, each with the slot of that duty.
    joined: VecDeque<(Slot, u8)>,
    /// The first slot whose duty it has not looked at.
    unplanned: Slot,
}

impl Attester {
    /// Every node listens to two subnets.
    pub(super) fn join_subnets(cx: &mut Context<Node<'_>>) {
        if cx.shared().model.settings.pooled_delay().is_none() {
            let first = cx.rng().below(SUBNETS.into());
            let second = (first + 1 + cx.rng().below(u64::from(SUBNETS) - 1)) % u64::from(SUBNETS);
            [first, second].into_iter().for_each(|subnet| cx.subscribe(subnet_topic(subnet as u8)));
        }
    }

    /// An aggregator joins its subnet an epoch ahead, and leaves it after its slot.
    pub(super) fn follow_duties(&mut self, now: Slot, cx: &mut Context<Node<'_>>) {
        let world = cx.shared();
        let has_subnets = world.model.settings.pooled_delay().is_none();
        let Some(voter) = world.validators.voter(cx.node()).filter(|_| has_subnets) else { return };
        let horizon = now + world.clock.slots_per_epoch + 1;
        for slot in std::mem::replace(&mut self.unplanned, horizon).max(now)..horizon {
            let duty = cx.shared().validators.duties(slot)[voter];
            if duty.aggregates {
                self.joined.push_back((slot, duty.subnet));
                cx.subscribe(subnet_topic(duty.subnet));
            }
        }
        while let Some((_, subnet)) = self.joined.pop_front_if(|duty| duty.0 < now) {
            cx.unsubscribe(subnet_topic(subnet));
        }
    }

    /// Slashing protection: a vote whose source is older than an earlier one's would surround that.
    fn may_sign(&mut self, own_seat: usize, source: Epoch) -> bool {
        self.sources.resize(self.sources.len().max(own_seat + 1), 0);
        let latest = &mut self.sources[own_seat];
        *latest = source.max(*latest);
        *latest == source
    }
}

impl Node<'_> {
    /// Votes, unless it has in this slot.
    pub(crate) fn attest(&mut self, cx: &mut Context<Self>) {
        let slot = self.store.slot;
        let Some(voter) = cx.shared().validators.voter(cx.node()) else { return };
        if slot < self.attester.next_slot || self.is_syncing(cx.now()) {
            return;
        }
        self.attester.next_slot = slot + 1;
        self.update_head(cx);
        let world = cx.shared();
        let (head, epoch) = (self.favourite(world), world.clock.epoch(slot));
        let (state, seat) = (world.state(head, epoch), world.validators.duties(slot)[voter].seat);
        let source = state.justification.current.justified;
        let own_seat = seat as usize % world.validators.seats_per_voter();
        let validators = state.seats[seat as usize];
        if validators.count == 0 || !self.attester.may_sign(own_seat, source.epoch) {
            return;
        }
        let vote = Vote { slot, head, target: world.checkpoint(head, epoch).block, source };
        self.votes.add_voters(vote, &[voter as u32], world.validators.holders.len());
        cx.observe(Seen::Voted { vote, seat, weight: validators.weight() });
        if !self.secrets.keep(vote, validators.count) {
            self.attester.last_vote = Some(vote);
            Self::send_vote(vote, (voter, validators.count), cx);
        }
    }

    pub(super) fn send_vote(vote: Vote, (voter, validators): (Voter, u32), cx: &mut Context<Self>) {
        let world = cx.shared();
        if let Some(delay) = world.model.settings.pooled_delay() {
            // No node can use it before its slot is over, and so a slot's votes come as one set.
            let time = (cx.now() + delay).max(world.clock.start(vote.slot + 1));
            return cx.post_vote(vote, voter, VOTE_KIND, time);
        }
        let topic = subnet_topic(world.validators.duties(vote.slot)[voter].subnet);
        let message = Message::Vote(Arc::new((vote, vec![voter as u32])));
        cx.publish(topic, message, Parcel::of(VOTE_BYTES * u64::from(validators)));
    }

    /// The time to aggregate has come.
    pub(crate) fn aggregate(&mut self, cx: &mut Context<Self>) {
        if let Some(vote) = self.attester.last_vote.filter(|vote| vote.slot == self.store.slot) {
            self.send_aggregate(vote, cx);
        }
    }

    /// An aggregator sends all the votes of its committee that equal its own.
    pub(super) fn send_aggregate(&self, vote: Vote, cx: &mut Context<Self>) {
        let validators = &cx.shared().validators;
        let duties = validators.duties(vote.slot);
        let own = validators.voter(cx.node()).map(|voter| duties[voter]);
        if let Some(own) = own.filter(|own| own.aggregates) {
            let members = self.votes.voters(&vote).filter(|&one| duties[one].subnet == own.subnet);
            let message = Message::Aggregate(Arc::new((vote, members.map(|v| v as u32).collect())));
            cx.send_parcel(None, message, Parcel::of(AGGREGATE_BYTES));
        }
    }
}
