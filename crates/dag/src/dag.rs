//! The blocks that one node has, from its garbage horizon up.
//!
//! A node *holds* a block once it has its certificate, where the algorithm needs one, and every
//! parent. A parent that is ordered, or lies at or below the horizon, is not waited for.

use std::collections::VecDeque;
use std::sync::Arc;

use chainsim_node::engine::{NodeId, set_bits};
use fixedbitset::FixedBitSet;

use crate::block::{Block, BlockRef, Seat};
use crate::rules::Rules;

/// Each list and set goes by seat.
pub(crate) struct Round {
    blocks: Vec<Option<Arc<Block>>>,
    certified: FixedBitSet,
    /// Those that were received, and lack no parent.
    complete: FixedBitSet,
    pub(crate) held: FixedBitSet,
    pub(crate) ordered: FixedBitSet,
    /// Held twins that came second, and are not cited.
    pub(crate) second_twins: FixedBitSet,
    /// Those that the node has acknowledged.
    vouched: FixedBitSet,
    /// Of the authors of held blocks.
    stake: u64,
    /// Later blocks, each with a seat of this round that it lacks.
    waiting: Vec<(Seat, BlockRef)>,
}

impl Round {
    fn new(seats: usize) -> Self {
        let [certified, complete, held, ordered, second_twins, vouched] =
            [(); 6].map(|()| FixedBitSet::with_capacity(seats));
        let (blocks, waiting) = (vec![None; seats], Vec::new());
        Self {
            blocks,
            certified,
            complete,
            held,
            ordered,
            second_twins,
            vouched,
            stake: 0,
            waiting,
        }
    }

    /// Makes it as new, but keeps its memory.
    fn clear(&mut self) {
        let Self {
            blocks,
            certified,
            complete,
            held,
            ordered,
            second_twins,
            vouched,
            stake,
            waiting,
        } = self;
        blocks.fill(None);
        for set in [certified, complete, held, ordered, second_twins, vouched] {
            set.clear();
        }
        *stake = 0;
        waiting.clear();
    }

    /// The seats among some that are neither held nor ordered.
    fn absent<'a>(&'a self, seats: &'a FixedBitSet) -> impl Iterator<Item = Seat> {
        let words = seats.as_slice().iter().zip(self.held.as_slice()).zip(self.ordered.as_slice());
        words.enumerate().flat_map(|(index, ((wanted, held), ordered))| {
            let start = index * usize::BITS as usize;
            set_bits((wanted & !(held | ordered)) as u64).map(move |bit| (start + bit) as Seat)
        })
    }
}

/// What a block has come to.
pub(crate) enum Progress {
    /// It lacks no parent, and only its certificate.
    Complete(BlockRef),
    Held(BlockRef),
}

pub(crate) struct Dag {
    pub(crate) horizon: u32,
    /// From the round above the horizon on. A node that is far behind has none of most.
    rounds: VecDeque<Option<Box<Round>>>,
    spare: Option<Box<Round>>,
    seats: usize,
    /// The highest round of which it holds a quorum: the papers' threshold clock.
    pub(crate) quorum_round: u32,
    /// By seat: the highest round of which it holds, or has ordered, the block.
    pub(crate) highest: Vec<u32>,
    /// Blocks that may have got what they lacked.
    to_check: Vec<BlockRef>,
}

impl Dag {
    pub(crate) fn new(seats: usize) -> Self {
        let (rounds, spare, to_check) = Default::default();
        Self {
            horizon: 0,
            rounds,
            spare,
            seats,
            quorum_round: 0,
            highest: vec![0; seats],
            to_check,
        }
    }

    #[inline]
    pub(crate) fn round(&self, round: u32) -> Option<&Round> {
        self.rounds.get(round.checked_sub(self.horizon + 1)? as usize)?.as_deref()
    }

    /// None at or below the horizon.
    #[inline]
    fn round_mut(&mut self, round: u32) -> Option<&mut Round> {
        let index = round.checked_sub(self.horizon + 1)? as usize;
        if index >= self.rounds.len() {
            self.rounds.resize_with(index + 1, || None);
        }
        let new = || self.spare.take().unwrap_or_else(|| Round::new(self.seats).into());
        Some(self.rounds[index].get_or_insert_with(new))
    }

    /// A block that it has received, whether or not it holds it.
    #[inline]
    pub(crate) fn received(&self, block: BlockRef) -> Option<&Arc<Block>> {
        self.round(block.round)?.blocks[block.seat as usize].as_ref()
    }

    #[inline]
    pub(crate) fn held(&self, block: BlockRef) -> Option<&Arc<Block>> {
        let (round, seat) = (self.round(block.round)?, block.seat as usize);
        round.blocks[seat].as_ref().filter(|_| round.held[seat])
    }

    pub(crate) fn is_complete(&self, block: BlockRef) -> bool {
        self.round(block.round).is_some_and(|round| round.complete[block.seat as usize])
    }

    pub(crate) fn holds_any_of(&self, author: NodeId, round: u32, rules: &Rules) -> bool {
        rules.seats(author).any(|seat| self.held(BlockRef { round, seat }).is_some())
    }

    /// Whether no child has to wait for a block.
    pub(crate) fn has(&self, block: BlockRef) -> bool {
        let seat = block.seat as usize;
        block.round <= self.horizon
            || self.round(block.round).is_some_and(|round| round.held[seat] || round.ordered[seat])
    }

    /// Whether it needs a block, or that block's certificate, from another node.
    pub(crate) fn lacks(&self, block: BlockRef) -> bool {
        let seat = block.seat as usize;
        let is_here = |round: &Round| round.blocks[seat].is_some() && round.certified[seat];
        !self.has(block) && !self.round(block.round).is_some_and(is_here)
    }

    /// The parents that a block has to wait for.
    pub(crate) fn absent_parents<'a>(&'a self, block: &'a Block) -> impl Iterator<Item = BlockRef> {
        let (round, parents) = (block.reference.round - 1, &block.parents);
        let known = self.round(round);
        let some = known.into_iter().flat_map(|known| known.absent(&parents.previous));
        let all = (known.is_none() && round > self.horizon).then_some(&parents.previous);
        let all = all.into_iter().flat_map(move |all| BlockRef::among(round, all));
        let older = parents.older.iter().copied().filter(|&parent| !self.has(parent));
        some.map(move |seat| BlockRef { round, seat }).chain(all).chain(older)
    }

    /// The first of those. Nearly always there is none, which takes a few words to see.
    #[inline]
    fn first_absent_parent(&self, block: &Block) -> Option<BlockRef> {
        let (previous, parents) = (self.round(block.reference.round - 1), &block.parents);
        let holds_previous = previous.is_some_and(|round| {
            let mut words = parents.previous.as_slice().iter().zip(round.held.as_slice());
            words.all(|(cited, held)| cited & !held == 0)
        });
        match holds_previous {
            true => parents.older.iter().copied().find(|&parent| !self.has(parent)),
            false => self.absent_parents(block).next(),
        }
    }

    /// Takes a valid block. Call [`next`](Self::next) afterwards. Returns whether it is new.
    #[inline]
    pub(crate) fn receive(&mut self, block: Arc<Block>, is_certified: bool) -> bool {
        let (reference, seat) = (block.reference, block.reference.seat as usize);
        let Some(round) = self.round_mut(reference.round) else { return false };
        let is_new = round.blocks[seat].replace(block).is_none();
        let is_newly_certified = is_certified && !round.certified.put(seat);
        if is_new || is_newly_certified && round.complete[seat] {
            self.to_check.push(reference);
        }
        is_new
    }

    /// Takes a block's certificate, which may come before the block.
    pub(crate) fn certify(&mut self, block: BlockRef) {
        let Some(round) = self.round_mut(block.round) else { return };
        if !round.certified.put(block.seat as usize) && round.complete[block.seat as usize] {
            self.to_check.push(block);
        }
    }

    /// Returns whether the node may acknowledge a block, which it then never does for its twin.
    pub(crate) fn vouch_for(&mut self, block: BlockRef, rules: &Rules) -> bool {
        self.round_mut(block.round).is_some_and(|round| {
            let may = !rules.twin(block.seat).is_some_and(|twin| round.vouched[twin as usize]);
            round.vouched.set(block.seat as usize, may);
            may
        })
    }

    /// The next block that has got further.
    #[inline]
    pub(crate) fn next(&mut self, rules: &Rules) -> Option<Progress> {
        while let Some(reference) = self.to_check.pop() {
            let Some(block) = self.received(reference) else { continue };
            let (absent, seat) = (self.first_absent_parent(block), reference.seat as usize);
            if let Some(parent) = absent {
                self.round_mut(parent.round)?.waiting.push((parent.seat, reference));
                continue;
            }
            let round = self.round_mut(reference.round)?;
            round.complete.insert(seat);
            if !round.certified[seat] {
                return Some(Progress::Complete(reference));
            } else if !round.held.put(seat) {
                self.count(reference, rules);
                return Some(Progress::Held(reference));
            }
        }
        None
    }

    /// A block is now held. Its author counts once.
    #[inline]
    fn count(&mut self, BlockRef { round: number, seat }: BlockRef, rules: &Rules) {
        let highest = &mut self.highest[seat as usize];
        *highest = number.max(*highest);
        let round = self.round_mut(number).expect("it lies above the horizon");
        match rules.twin(seat).is_some_and(|twin| round.held[twin as usize]) {
            true => round.second_twins.insert(seat as usize),
            false => round.stake += rules.stake(rules.author(seat)),
        }
        let (has_quorum, is_awaited) = (round.stake >= rules.quorum, !round.waiting.is_empty());
        if has_quorum {
            self.quorum_round = self.quorum_round.max(number);
        }
        if is_awaited {
            self.wake(number, |awaited| awaited == seat);
        }
    }

    fn wake(&mut self, round: u32, has_come: impl Fn(Seat) -> bool) {
        if let Some(round) = &mut self.rounds[(round - self.horizon - 1) as usize] {
            let woken = round.waiting.extract_if(.., |(seat, _)| has_come(*seat));
            self.to_check.extend(woken.map(|(_, child)| child));
        }
    }

    /// Notes that a commit has ordered some blocks of a round. A fetched commit brings blocks that
    /// the node never held.
    pub(crate) fn order(&mut self, number: u32, seats: &FixedBitSet) {
        let Some(round) = self.round_mut(number) else { return };
        round.ordered.union_with(seats);
        if !seats.is_subset(&round.held) {
            seats.ones().for_each(|seat| self.highest[seat] = self.highest[seat].max(number));
            self.wake(number, |seat| seats[seat as usize]);
        }
    }

    /// Raises the horizon. Returns how many held blocks were never ordered, and all that were not
    /// ordered of one seat.
    pub(crate) fn collect_garbage(&mut self, horizon: u32, own: Seat) -> (usize, Vec<Arc<Block>>) {
        let (mut orphaned, mut lost) = (0, Vec::new());
        let count = (horizon.saturating_sub(self.horizon) as usize).min(self.rounds.len());
        for mut round in self.rounds.drain(..count).flatten() {
            orphaned += round.held.difference_count(&round.ordered);
            lost.extend(round.blocks[own as usize].take().filter(|_| !round.ordered[own as usize]));
            self.to_check.extend(round.waiting.iter().map(|(_, child)| *child));
            round.clear();
            self.spare = Some(round);
        }
        self.horizon = self.horizon.max(horizon);
        (orphaned, lost)
    }

    /// Goes through the history of some blocks, from their round down. `visit` gets each round's
    /// seats that are reached, and removes those that the walk must not follow.
    pub(crate) fn walk(&self, tops: &[BlockRef], mut visit: impl FnMut(u32, &mut FixedBitSet)) {
        let mut later = std::collections::BinaryHeap::from(tops.to_vec());
        let [mut seats, mut parents] = [(); 2].map(|()| FixedBitSet::with_capacity(self.seats));
        let mut round = 0;
        loop {
            if seats.is_clear() {
                let Some(next) = later.peek() else { return };
                round = next.round;
            }
            while later.peek().is_some_and(|next| next.round == round) {
                seats.extend(later.pop().map(|next| next.seat as usize));
            }
            visit(round, &mut seats);
            for block in BlockRef::among(round, &seats).filter_map(|one| self.received(one)) {
                parents.union_with(&block.parents.previous);
                later.extend(&block.parents.older);
            }
            std::mem::swap(&mut seats, &mut parents);
            parents.clear();
            round -= 1;
        }
    }
}
