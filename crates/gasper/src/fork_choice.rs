//! LMD-GHOST with proposer boost. The methods have the names of the consensus specification.
//!
//! A node keeps only the leaves of its tree, and weighs only where they part. So a chain that has
//! not been final for weeks costs no more than a short one.

use std::cell::LazyCell;
use std::sync::Arc;

use chainsim_node::engine::{Span, Time};
use chainsim_node::ledger::BlockId;
use chainsim_node::settings::Fraction;

use crate::block::{Batch, Vote};
use crate::clock::{Epoch, Slot};
use crate::ffg::{Checkpoint, Checkpoints};
use crate::latest_votes::LatestVotes;
use crate::state::GWEI_PER_ETH;
use crate::world::World;

/// In percent of the stake that votes in one slot.
const REORG_HEAD_WEIGHT_THRESHOLD: u64 = 20;
const REORG_PARENT_WEIGHT_THRESHOLD: u64 = 160;
const REORG_MAX_EPOCHS_SINCE_FINALIZATION: Epoch = 2;
/// A proposer passes over a block only within this part of its slot.
const REORG_CUTOFF_PARTS: u64 = 6;
/// With more leaves, it pays to ask whether the lower ones can still win.
const FEW_LEAVES: usize = 4;

/// What one node knows.
pub(crate) struct Store {
    pub(crate) slot: Slot,
    pub(crate) checkpoints: Checkpoints,
    pub(crate) unrealised: Checkpoints,
    /// By rising height. Each has the finalised checkpoint.
    leaves: Vec<BlockId>,
    boosted: Option<BlockId>,
    /// The blocks of this slot and the last that came before the votes were due.
    timely: Vec<(Slot, BlockId)>,
    latest: Arc<LatestVotes>,
}

/// Blocks, each with the gwei that it has by itself.
struct Scores<'a> {
    world: &'a World<'a>,
    votes: Arc<[(BlockId, u64)]>,
    boost: Option<(BlockId, u64)>,
}

impl Scores<'_> {
    fn sum(&self, counts: impl Fn(BlockId) -> bool) -> u64 {
        let votes = self.votes.iter().map(|&(block, eth)| (block, eth * GWEI_PER_ETH));
        votes.chain(self.boost).filter(|&(block, _)| counts(block)).map(|one| one.1).sum()
    }

    fn get_weight(&self, root: BlockId) -> u64 {
        // No block is older than its ancestors.
        self.sum(|block| {
            block.number() >= root.number() && self.world.store.tree.descends(block, root)
        })
    }

    /// The leaf whose side is heavier where the two part.
    fn better(&self, one: BlockId, other: BlockId) -> BlockId {
        let tree = &self.world.store.tree;
        let height = self.world.height(tree.common_ancestor(one, other)) + 1;
        let rank = |leaf| {
            let child = tree.at_height(leaf, height).expect("a leaf is not below its fork");
            (self.get_weight(child), self.world.facts(child).hash, child.number())
        };
        if rank(one) > rank(other) { one } else { other }
    }

    /// Whether a leaf beats every other of at most that height, as its blocks above the height
    /// outweigh all that is off its chain.
    fn beats_all_up_to(&self, leaf: BlockId, height: u64) -> bool {
        let tree = &self.world.store.tree;
        height < self.world.height(leaf)
            && tree.at_height(leaf, height + 1).is_some_and(|above| {
                self.get_weight(above) > self.sum(|block| !tree.descends(leaf, block))
            })
    }
}

impl Store {
    pub(crate) fn new(latest: Arc<LatestVotes>) -> Self {
        Self {
            slot: 0,
            checkpoints: Checkpoints::default(),
            unrealised: Checkpoints::default(),
            leaves: vec![BlockId::default()],
            boosted: None,
            timely: Vec::new(),
            latest,
        }
    }

    /// Whether the node has imported a block that can still be on its chain.
    pub(crate) fn knows(&self, block: BlockId, world: &World<'_>) -> bool {
        let tree = &world.store.tree;
        tree.holds(block) && {
            let leaves = self.leaves.iter().rev().copied();
            let mut higher = leaves.take_while(|&leaf| world.height(leaf) >= world.height(block));
            higher.any(|leaf| tree.descends(leaf, block))
        }
    }

    /// Whether a block is new to the node, and builds on its finalised checkpoint.
    pub(crate) fn wants(&self, block: BlockId, world: &World<'_>) -> bool {
        world.has_checkpoint(block, self.checkpoints.finalised) && !self.knows(block, world)
    }

    pub(crate) fn on_tick(&mut self, slot: Slot, world: &World<'_>) {
        let last = std::mem::replace(&mut self.slot, slot);
        if slot > last {
            self.boosted = None;
            self.timely.retain(|timely| timely.0 + 1 >= slot);
        }
        if world.clock.epoch(slot) > world.clock.epoch(last) {
            self.update_checkpoints(self.unrealised, world);
        }
    }

    fn update_checkpoints(&mut self, others: Checkpoints, world: &World<'_>) {
        let before = self.checkpoints.finalised;
        self.checkpoints.update(others);
        let finalised = self.checkpoints.finalised;
        if finalised != before {
            self.leaves.retain(|&leaf| world.has_checkpoint(leaf, finalised));
            if self.leaves.is_empty() {
                self.leaves.push(finalised.block);
            }
        }
    }

    /// Takes a block that the node wants, and whose parent it knows.
    pub(crate) fn on_block(&mut self, block: BlockId, now: Time, world: &World<'_>) {
        let (facts, clock) = (world.facts(block), world.clock);
        if facts.slot == self.slot
            && now < clock.start(self.slot) + world.model.settings.attest_at()
        {
            self.timely.push((self.slot, block));
            if self.boosted.is_none() && self.has_shuffling_of_head(block, world) {
                self.boosted = Some(block);
            }
        }
        let (parent, height) = (world.store.tree.parent(block), world.height(block));
        if let Some(place) = self.leaves.iter().rposition(|&leaf| leaf == parent) {
            self.leaves.remove(place);
        }
        self.leaves
            .insert(self.leaves.partition_point(|&leaf| world.height(leaf) <= height), block);
        self.update_checkpoints(facts.checkpoints, world);
        self.unrealised.update(facts.unrealised);
        if clock.epoch(facts.slot) < clock.epoch(self.slot) {
            self.update_checkpoints(facts.unrealised, world);
        }
    }

    /// A block gets no boost if its branch parted from the head's before the last epoch.
    fn has_shuffling_of_head(&self, block: BlockId, world: &World<'_>) -> bool {
        let slot = world.clock.oldest_valid(self.slot).saturating_sub(1);
        world.block_at(block, slot) == world.block_at(self.get_head(world), slot)
    }

    /// A vote counts once its slot is over and its block is known. One for a block from before the
    /// finalised one never does.
    pub(crate) fn can_count(&self, vote: &Vote, world: &World<'_>) -> bool {
        vote.slot < self.slot
            && self.knows(vote.head, world)
            && world.height(vote.head) >= world.height(self.checkpoints.finalised.block)
    }

    pub(crate) fn on_attestation(&mut self, batch: &Batch, world: &World<'_>) {
        self.latest = self.latest.with(batch, world);
    }

    /// In gwei: the stake that votes in one slot.
    fn committee_weight(&self, world: &World<'_>) -> u64 {
        let Checkpoint { epoch, block } = self.checkpoints.justified;
        world.state(block, epoch).total() * GWEI_PER_ETH / u64::from(world.clock.slots_per_epoch)
    }

    fn scores<'a>(&self, boosted: Option<BlockId>, world: &'a World<'a>) -> Scores<'a> {
        let share: Fraction = world.model.settings.proposer_boost;
        let boost = boosted.map(|block| (block, share.of(self.committee_weight(world))));
        Scores { world, votes: self.latest.weights(self.checkpoints.justified, world), boost }
    }

    fn is_viable(&self, leaf: BlockId, world: &World<'_>) -> bool {
        let (facts, epoch) = (world.facts(leaf), world.clock.epoch(self.slot));
        let is_past = world.clock.epoch(facts.slot) < epoch;
        let source = if is_past { facts.unrealised } else { facts.checkpoints }.justified.epoch;
        let justified = self.checkpoints.justified;
        (justified.epoch == 0 || source == justified.epoch || source + 2 >= epoch)
            && world.store.tree.descends(leaf, justified.block)
    }

    pub(crate) fn get_head(&self, world: &World<'_>) -> BlockId {
        let (scores, mut best) = (LazyCell::new(|| self.scores(self.boosted, world)), None);
        for (seen, &leaf) in self.leaves.iter().rev().enumerate() {
            let is_beaten = |best| scores.beats_all_up_to(best, world.height(leaf));
            if seen >= FEW_LEAVES && !world.plain && best.is_some_and(is_beaten) {
                break;
            } else if self.is_viable(leaf, world) {
                best = Some(best.map_or(leaf, |best| scores.better(best, leaf)));
            }
        }
        best.unwrap_or(self.checkpoints.justified.block)
    }

    /// What a proposer builds on: the head, or its parent if the head is late and weak.
    pub(crate) fn get_proposer_head(&self, head: BlockId, now: Time, world: &World<'_>) -> BlockId {
        let (tree, clock, finalised) = (&world.store.tree, world.clock, self.checkpoints.finalised);
        let (own, parent) = (world.facts(head), tree.parent(head));
        if own.slot + 1 != self.slot || head == finalised.block {
            return head;
        }
        let is_twin = |leaf: BlockId| {
            let [one, other] = [leaf, head].map(|block| tree.header(block));
            leaf != head && (one.timestamp, one.miner) == (other.timestamp, other.miner)
        };
        let is_proposer_equivocation = self.leaves.iter().copied().any(is_twin);
        let cutoff = Span::from_nanos(clock.slot_time.nanos() / REORG_CUTOFF_PARTS);
        let may_be_passed_over = !self.timely.contains(&(own.slot, head))
            && !clock.starts_epoch(self.slot)
            && own.unrealised.justified == world.facts(parent).unrealised.justified
            && clock.epoch(self.slot) <= finalised.epoch + REORG_MAX_EPOCHS_SINCE_FINALIZATION
            && now <= clock.start(self.slot) + cutoff
            && world.facts(parent).slot + 1 == own.slot;
        if !is_proposer_equivocation && !may_be_passed_over {
            return head;
        }
        let (scores, committee) = (self.scores(None, world), self.committee_weight(world));
        let threshold = |percent| (u128::from(committee) * u128::from(percent) / 100) as u64;
        let state = world.state(self.checkpoints.justified.block, self.checkpoints.justified.epoch);
        let equivocating =
            self.latest.equivocating_weight(&world.validators.duties(own.slot), &state);
        let is_head_weak = scores.get_weight(head) + equivocating * GWEI_PER_ETH
            < threshold(REORG_HEAD_WEIGHT_THRESHOLD);
        let is_parent_strong = scores.get_weight(parent) > threshold(REORG_PARENT_WEIGHT_THRESHOLD);
        if is_head_weak && (is_proposer_equivocation || is_parent_strong) { parent } else { head }
    }
}
