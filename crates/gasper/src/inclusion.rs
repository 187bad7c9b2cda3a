//! What a proposer puts in its block, and what that justifies.

use std::cmp::Reverse;
use std::sync::Arc;

use chainsim_node::engine::NodeId;
use chainsim_node::ledger::BlockId;
use chainsim_node::model::Load;
use fixedbitset::FixedBitSet;

use crate::block::{Batch, Facts, Payload, TIMELY_HEAD, TIMELY_SOURCE, TIMELY_TARGET, Vote};
use crate::clock::Slot;
use crate::state::{Seat, State};
use crate::world::World;

const MAX_BATCHES: usize = 8;

/// A block in the making.
struct Draft<'a> {
    world: &'a World<'a>,
    parent: BlockId,
    slot: Slot,
    state: &'a State,
    /// The votes that its chain holds, with their flags, by slot.
    included: Vec<(&'a Batch, u8)>,
}

impl Draft<'_> {
    /// What a vote would earn. It is 0 for one that is not valid.
    fn flags(&self, vote: &Vote) -> u8 {
        let (&Self { world, parent, slot, state, .. }, clock) = (self, self.world.clock);
        let (epoch, held) = (clock.epoch(vote.slot), state.justification);
        let source = if epoch == state.epoch { held.current.justified } else { held.previous };
        if vote.slot >= slot || vote.slot < clock.oldest_valid(slot) || vote.source != source {
            return 0;
        }
        let delay = slot - vote.slot;
        let has_target = vote.target == world.checkpoint(parent, epoch).block;
        let has_head = has_target && delay == 1 && vote.head == parent;
        (u8::from(delay <= clock.slots_per_epoch.isqrt()) * TIMELY_SOURCE)
            | (u8::from(has_target) * TIMELY_TARGET)
            | (u8::from(has_head) * TIMELY_HEAD)
    }

    fn included_in(&self, slot: Slot) -> impl Iterator<Item = &(&Batch, u8)> + Clone {
        let first = self.included.partition_point(|(batch, _)| batch.vote.slot < slot);
        self.included[first..].iter().take_while(move |(batch, _)| batch.vote.slot == slot)
    }

    /// Whether the chain holds these very votes, which can then earn no more.
    fn holds(&self, Batch { vote, voters }: &Batch) -> bool {
        let is_same = |other: &Batch| other.vote == *vote && Arc::ptr_eq(&other.voters, voters);
        self.included_in(vote.slot).any(|(other, _)| is_same(other))
    }

    /// The ETH of those voters that lack any of some flags.
    fn weight_lacking(&self, Batch { vote, voters }: &Batch, flags: u8) -> u64 {
        let mut lacking = FixedBitSet::with_capacity(voters.len());
        for flag in
            [TIMELY_SOURCE, TIMELY_TARGET, TIMELY_HEAD].into_iter().filter(|f| f & flags != 0)
        {
            let mut rest = FixedBitSet::clone(voters);
            let earlier = self.included_in(vote.slot).filter(|(_, earned)| earned & flag != 0);
            earlier.for_each(|(other, _)| rest.difference_with(&other.voters));
            lacking.union_with(&rest);
        }
        let duties = self.world.validators.duties(vote.slot);
        let is_earlier = self.world.clock.epoch(vote.slot) < self.state.epoch;
        let weight = if is_earlier { Seat::earlier_weight } else { Seat::weight };
        lacking.ones().map(|voter| weight(&self.state.seats[duties[voter].seat as usize])).sum()
    }
}

impl World<'_> {
    /// A block of a slot with the best of some votes: the most new weight first, then the oldest.
    pub(crate) fn draft_block<'a>(
        &'a self,
        (parent, slot): (BlockId, Slot),
        known: impl Iterator<Item = &'a Batch>,
    ) -> Facts {
        let epoch = self.clock.epoch(slot);
        let state = &*self.state(parent, epoch);
        let included = self.included_since(parent, epoch.saturating_sub(1));
        let mut included = Vec::from_iter(included.map(|(batch, flags)| (batch, *flags)));
        included.sort_by_key(|(batch, _)| batch.vote.slot);
        let mut draft = Draft { world: self, parent, slot, state, included };

        let offer = |batch: &'a Batch| {
            let flags = draft.flags(&batch.vote);
            Some((draft.weight_lacking(batch, flags), batch, flags)).filter(|offer| offer.0 > 0)
        };
        let new = known.filter(|batch| self.plain || !draft.holds(batch));
        let mut offers = Vec::from_iter(new.filter_map(offer));
        offers.sort_by_key(|&(weight, Batch { vote, .. }, _)| {
            (Reverse(weight), vote.slot, vote.head.number())
        });
        offers.truncate(MAX_BATCHES);

        let mut target_weights = match self.clock.epoch(self.facts(parent).slot) == epoch {
            true => self.facts(parent).target_weights,
            false => [state.earlier_target_weight, 0],
        };
        for &(_, batch, flags) in &offers {
            let of_epoch = usize::from(self.clock.epoch(batch.vote.slot) == epoch);
            target_weights[of_epoch] += draft.weight_lacking(batch, flags & TIMELY_TARGET);
            let place = draft.included.partition_point(|one| one.0.vote.slot <= batch.vote.slot);
            draft.included.insert(place, (batch, flags));
        }
        let (held, weights) = (state.justification, (target_weights, state.total()));
        Facts {
            slot,
            batches: offers.into_iter().map(|(_, batch, flags)| (batch.clone(), flags)).collect(),
            target_weights,
            checkpoints: held.current,
            unrealised: held.weigh(epoch, weights, |epoch| self.checkpoint(parent, epoch)).current,
            ..Facts::default()
        }
    }

    /// The transactions for a child of `parent`, from the pool of a node that is on that block.
    pub(crate) fn draft_payload(
        &self,
        parent: BlockId,
        node: Option<NodeId>,
    ) -> Option<Box<Payload>> {
        let (pools, market) = (self.store.pools.as_ref()?, self.model.environment.fee_market());
        let (room, parent) = (self.model.capacity(), self.facts(parent));
        let (txs, receipt) = pools.choose(node, room, (market.as_ref(), parent.receipt()));
        let chain_txs = parent.chain_txs() + txs.len() as u64;
        let left_out = node.map_or(0, |node| pools.pooled(node)) - txs.len() as u64;
        let pending = pools.waiting(chain_txs).unwrap_or(left_out);
        Some(Box::new(Payload {
            bytes: txs.iter().fold(0, |sum, &tx| sum.saturating_add(pools.get(tx).tx.bytes)),
            created_nanos: txs.iter().map(|&tx| u128::from(pools.get(tx).created.nanos())).sum(),
            chain_txs,
            is_full: left_out > 0,
            load: Load { generated: pools.next_id().0.into(), pending },
            txs,
            receipt,
        }))
    }
}
