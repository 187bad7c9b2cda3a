//! What all nodes can read: the settings, the blocks, and what follows from those.

use chainsim_node::engine::{Dice, NodeId, Seed, Span};
use chainsim_node::forks::{BlockFacts, BlockStore, Choice, ForkingChain};
use chainsim_node::ledger::{BlockId, Header, Pools};
use chainsim_node::store::Memo;
use chainsim_node::voting::{HasVoteBoard, VoteBoard};

use crate::block::{Batch, Facts, Vote};
use crate::clock::{Clock, Epoch, Slot};
use crate::duties::Validators;
use crate::ffg::Checkpoint;
use crate::latest_votes::Counting;
use crate::model::GasperModel;
use crate::state::State;
use crate::states::{self, States};

pub(crate) struct World<'a> {
    pub(crate) model: &'a GasperModel,
    pub(crate) clock: Clock,
    pub(crate) validators: Validators,
    pub(crate) store: BlockStore<Facts>,
    pub(crate) board: VoteBoard<Vote>,
    pub(crate) states: Memo<States>,
    pub(crate) counting: Memo<Counting>,
    /// For proposers and for hashes.
    pub(crate) dice: Dice,
    /// Whether to take no shortcut.
    pub(crate) plain: bool,
}

impl<'a> World<'a> {
    pub(crate) fn new(model: &'a GasperModel, seed: Seed, plain: bool) -> Self {
        let (settings, roster, clock) = (&model.settings, model.roster(), model.clock());
        let has_subnets = settings.pooled_delay().is_none();
        let validators = Validators::new(settings.validators, roster, (clock, has_subnets), seed);
        let mut store =
            BlockStore::new(Header::genesis(0.0), roster.membership(), 0, Choice::Longest, seed);
        store.pools = model.workload().map(|workload| Pools::new(workload, roster.len()));
        let states = Memo::<States>::default();
        states.with(|all| *all = states::of_genesis(State::genesis(&validators)));
        Self {
            model,
            clock,
            board: VoteBoard::new(validators.holders.len()),
            validators,
            store,
            states,
            counting: Memo::default(),
            dice: seed.dice("proposers"),
            plain,
        }
    }

    #[inline]
    pub(crate) fn facts(&self, block: BlockId) -> &Facts {
        &self.store.facts[block]
    }

    #[inline]
    pub(crate) fn height(&self, block: BlockId) -> u64 {
        self.store.tree.header(block).height
    }

    /// A chain's last block at or before a slot; none if that is settled and dropped.
    #[inline]
    pub(crate) fn block_at(&self, tip: BlockId, slot: Slot) -> Option<BlockId> {
        let start = self.clock.start(slot);
        self.store.tree.last_where(tip, |header| header.timestamp <= start)
    }

    pub(crate) fn checkpoint(&self, tip: BlockId, epoch: Epoch) -> Checkpoint {
        let block = self.block_at(tip, self.clock.first_slot(epoch));
        Checkpoint { epoch, block: block.expect("the checkpoints in use are held") }
    }

    /// Whether a chain has that checkpoint.
    pub(crate) fn has_checkpoint(&self, tip: BlockId, checkpoint: Checkpoint) -> bool {
        self.block_at(tip, self.clock.first_slot(checkpoint.epoch)) == Some(checkpoint.block)
    }

    /// The votes of an epoch or later that a chain holds, with their flags.
    pub(crate) fn included_since(
        &self,
        tip: BlockId,
        epoch: Epoch,
    ) -> impl Iterator<Item = &(Batch, u8)> {
        let first = self.clock.first_slot(epoch);
        let blocks = self.store.tree.lineage(tip).map(|block| self.facts(block));
        let batches = blocks.take_while(move |facts| facts.slot > first).flat_map(|f| &f.batches);
        batches.filter(move |(batch, _)| batch.vote.slot >= first)
    }

    /// Who may build on a block in a slot.
    pub(crate) fn proposer(&self, parent: BlockId, slot: Slot) -> Option<NodeId> {
        if let listed @ [_, ..] = &self.model.proposers[..] {
            return Some(listed[slot as usize % listed.len()]);
        }
        let state = self.state(parent, self.clock.epoch(slot));
        let voter = state.draw(self.dice.stream(slot.into(), 0).bits())?;
        Some(self.validators.holders[voter].0)
    }
}

impl ForkingChain for World<'_> {
    type Facts = Facts;

    fn store(&self) -> &BlockStore<Facts> {
        &self.store
    }

    fn store_mut(&mut self) -> &mut BlockStore<Facts> {
        &mut self.store
    }

    fn bytes(&self, block: BlockId) -> u64 {
        let of_txs = self.facts(block).payload.as_ref().map_or(0, |payload| payload.bytes);
        (self.model.settings.block_size.0 as u64).saturating_add(of_txs)
    }

    fn check_time(&self, block: BlockId) -> Span {
        let each = self.model.workload().and_then(|workload| workload.check).unwrap_or_default();
        each.0 * self.facts(block).txs().len() as u64
    }
}

impl HasVoteBoard for World<'_> {
    type Vote = Vote;

    fn board(&self) -> &VoteBoard<Vote> {
        &self.board
    }

    fn board_mut(&mut self) -> &mut VoteBoard<Vote> {
        &mut self.board
    }
}
