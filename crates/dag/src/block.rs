//! Blocks. Each is stored once, and shared by the messages and nodes that hold it.

use chainsim_node::voting::Vertex;
use fixedbitset::FixedBitSet;

/// A block's place in its round. It is its author's number; where some equivocate, twice that, and
/// one more for a twin.
pub(crate) type Seat = u32;

/// Names a block. References sort by round, then author, then twin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct BlockRef {
    pub(crate) round: u32,
    pub(crate) seat: Seat,
}

impl BlockRef {
    pub(crate) fn id(self) -> u64 {
        u64::from(self.round) << 32 | u64::from(self.seat)
    }

    /// Those of some seats of a round.
    pub(crate) fn among(round: u32, seats: &FixedBitSet) -> impl Iterator<Item = Self> {
        seats.ones().map(move |seat| Self { round, seat: seat as Seat })
    }
}

#[derive(Default)]
pub(crate) struct Parents {
    /// Its author's last block, which is also among the others.
    pub(crate) own: Option<BlockRef>,
    /// Those of the round before. Genesis is left out.
    pub(crate) previous: FixedBitSet,
    pub(crate) older: Vec<BlockRef>,
}

pub(crate) struct Block {
    pub(crate) reference: BlockRef,
    pub(crate) vertex: Vertex,
    pub(crate) is_invalid: bool,
    pub(crate) parents: Parents,
    pub(crate) parent_count: u32,
    pub(crate) support: Support,
}

/// What a block says of the leaders before it. That follows from its parents, so its author works
/// it out for all nodes.
#[derive(Default)]
pub(crate) struct Support {
    /// For each round from the one before back to the one that it votes on, and each slot there:
    /// the leader's block that it supports. Supporting none is a blame.
    pub(crate) votes: Vec<Option<Seat>>,
    /// For each slot whose decision round this is: the block that it certifies.
    pub(crate) certificates: Vec<Option<Seat>>,
}

impl Parents {
    /// Those of a block of that round, in their order.
    pub(crate) fn in_order(&self, round: u32) -> impl Iterator<Item = BlockRef> {
        let previous = BlockRef::among(round - 1, &self.previous);
        self.own.into_iter().chain(previous).chain(self.older.iter().copied())
    }
}
