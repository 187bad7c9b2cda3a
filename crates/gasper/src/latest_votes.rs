//! The latest vote of each seat, as one node knows them.
//!
//! Ten thousand nodes cannot each have a table of all seats. A table never changes, and has a
//! digest of what it holds, so nodes that count the same votes share the table and the work. Where
//! they differ in a few votes, they still share most of its chunks.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use chainsim_node::engine::set_bits;
use chainsim_node::ledger::BlockId;
use fixedbitset::{Block as Word, FixedBitSet};

use crate::block::Batch;
use crate::clock::Slot;
use crate::duties::{Duties, Voter};
use crate::ffg::Checkpoint;
use crate::state::State;
use crate::world::World;

const VOTERS_PER_CHUNK: usize = Word::BITS as usize;
/// A node that syncs counts many slots at once, and what it has worked out is then forgotten.
const MAX_KEPT_STEPS: usize = 1 << 13;

#[derive(Clone, Copy, Default, PartialEq)]
struct Latest {
    /// One more than the vote's epoch, or 0 if there is none.
    rank: u32,
    head: BlockId,
}

impl Latest {
    /// It outranks every vote.
    fn equivocated() -> Self {
        Self { rank: u32::MAX, head: BlockId::default() }
    }

    fn digest(self, seat: usize) -> u64 {
        let mut hasher = DefaultHasher::new();
        (seat, self.rank, self.head).hash(&mut hasher);
        hasher.finish()
    }
}

/// The seats of some voters in a row.
#[derive(Clone)]
struct Chunk {
    digest: u64,
    first_seat: usize,
    seats: Vec<Latest>,
}

pub(crate) struct LatestVotes {
    digest: u64,
    chunks: Vec<Arc<Chunk>>,
}

/// Blocks, each with the ETH whose latest vote names it.
pub(crate) type Weights = Arc<[(BlockId, u64)]>;

/// A digest, a vote's slot and head, and its voters: the word of a chunk, or the address of a set.
type Step = (u64, Slot, BlockId, usize);

/// What was worked out in this slot.
#[derive(Default)]
pub(crate) struct Counting {
    /// Each keeps its set, so that no other gets that address.
    tables: HashMap<Step, (Arc<LatestVotes>, Arc<FixedBitSet>)>,
    chunks: HashMap<Step, Arc<Chunk>>,
    /// By the digest of a table or of a chunk.
    weights: HashMap<(u64, Checkpoint), Weights>,
    sets: HashSet<Arc<FixedBitSet>>,
}

impl Counting {
    pub(crate) fn forget(&mut self) {
        self.tables.clear();
        self.chunks.clear();
        self.weights.clear();
        self.sets.clear();
    }

    /// Swaps a set for an equal one that other nodes have.
    pub(crate) fn share(&mut self, voters: &mut Arc<FixedBitSet>) {
        match self.sets.get(voters) {
            Some(known) => *voters = known.clone(),
            None => _ = self.sets.insert(voters.clone()),
        }
    }
}

fn merge(weights: impl Iterator<Item = (BlockId, u64)>) -> Weights {
    let mut all = Vec::from_iter(weights);
    all.sort_unstable_by_key(|(block, _)| block.number());
    let runs = all.chunk_by(|one, other| one.0 == other.0);
    runs.map(|run| (run[0].0, run.iter().map(|one| one.1).sum())).collect()
}

impl Chunk {
    /// A vote replaces the seat's last if its epoch is later.
    fn with(self: &Arc<Self>, vote: Latest, seats: impl Iterator<Item = usize>) -> Arc<Self> {
        let mut next = self.clone();
        for seat in seats {
            let old = next.seats[seat - self.first_seat];
            if old.rank > vote.rank || old == vote {
                continue;
            }
            let new = if old.rank == vote.rank { Latest::equivocated() } else { vote };
            let own = Arc::make_mut(&mut next);
            own.seats[seat - self.first_seat] = new;
            own.digest ^= old.digest(seat) ^ new.digest(seat);
        }
        next
    }

    fn weights(&self, state: &State) -> Weights {
        let seats = self.seats.iter().zip(&state.seats[self.first_seat..]);
        let voted = seats.filter(|(vote, _)| vote.rank > 0 && **vote != Latest::equivocated());
        merge(voted.map(|(vote, seat)| (vote.head, seat.weight())))
    }
}

impl LatestVotes {
    fn of(chunks: Vec<Arc<Chunk>>) -> Arc<Self> {
        Arc::new(Self { digest: chunks.iter().fold(0, |all, one| all ^ one.digest), chunks })
    }

    pub(crate) fn empty(world: &World<'_>) -> Arc<Self> {
        let (seats, size) =
            (world.validators.seats(), VOTERS_PER_CHUNK * world.validators.seats_per_voter());
        let chunk = |first_seat: usize| {
            let seats = vec![Latest::default(); size.min(seats - first_seat)];
            Arc::new(Chunk { digest: Latest::default().digest(!first_seat), first_seat, seats })
        };
        Self::of((0..seats).step_by(size).map(chunk).collect())
    }

    /// With some more votes. To count one again changes nothing.
    pub(crate) fn with(&self, Batch { vote, voters }: &Batch, world: &World<'_>) -> Arc<Self> {
        world.counting.with(|known| {
            if world.plain || known.chunks.len() > MAX_KEPT_STEPS {
                known.forget();
            }
            let step = |digest, voters| (digest, vote.slot, vote.head, voters);
            let table = known.tables.entry(step(self.digest, Arc::as_ptr(voters).addr()));
            let count = || {
                let duties = world.validators.duties(vote.slot);
                let latest = Latest { rank: world.clock.epoch(vote.slot) + 1, head: vote.head };
                let mut chunks = self.chunks.clone();
                let parts =
                    chunks.iter_mut().zip(voters.as_slice()).zip(duties.chunks(VOTERS_PER_CHUNK));
                for ((chunk, &word), duties) in parts.filter(|((_, word), _)| **word != 0) {
                    let seats = set_bits(word as u64).map(|bit| duties[bit].seat as usize);
                    let next = known.chunks.entry(step(chunk.digest, word));
                    *chunk = next.or_insert_with(|| chunk.with(latest, seats)).clone();
                }
                (Self::of(chunks), voters.clone())
            };
            table.or_insert_with(count).0.clone()
        })
    }

    /// At the balances of a checkpoint's state.
    pub(crate) fn weights(&self, at: Checkpoint, world: &World<'_>) -> Weights {
        world.counting.with(|known| {
            if world.plain {
                known.forget();
            } else if let Some(weights) = known.weights.get(&(self.digest, at)) {
                return weights.clone();
            }
            let state = world.state(at.block, at.epoch);
            let of_chunk = |chunk: &Arc<Chunk>| {
                known
                    .weights
                    .entry((chunk.digest, at))
                    .or_insert_with(|| chunk.weights(&state))
                    .clone()
            };
            let parts = Vec::from_iter(self.chunks.iter().map(of_chunk));
            let weights = merge(parts.iter().flat_map(|part| part.iter().copied()));
            known.weights.insert((self.digest, at), weights.clone());
            weights
        })
    }

    /// The ETH of the seats of one slot that have equivocated.
    pub(crate) fn equivocating_weight(&self, duties: &Duties, state: &State) -> u64 {
        let weight = |voter: Voter| {
            let (chunk, seat) =
                (&self.chunks[voter / VOTERS_PER_CHUNK], duties[voter].seat as usize);
            let has_equivocated = chunk.seats[seat - chunk.first_seat] == Latest::equivocated();
            u64::from(has_equivocated) * state.seats[seat].weight()
        };
        (0..duties.len()).map(weight).sum()
    }
}
