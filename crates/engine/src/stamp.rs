//! What orders events. Any change here changes results.

use std::cmp::Ordering;

use crate::Time;

/// A node's index, from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    /// The id as an index into a list of nodes.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The first `count` ids.
    pub fn all(count: usize) -> impl DoubleEndedIterator<Item = NodeId> + Clone {
        (0..count as u32).map(NodeId)
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Message = 1,
    Work,
    Timer,
}

const COUNTER_BITS: u32 = 40;
const NODE_BITS: u32 = 22;
pub(crate) const MAX_NODES: usize = 1 << NODE_BITS;

/// Breaks ties between simultaneous events: kind, then origin, then the origin's counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(u64);

impl Key {
    #[inline]
    pub(crate) fn new(kind: Kind, origin: NodeId, counter: u64) -> Self {
        let owner = (kind as u64) << NODE_BITS | u64::from(origin.0);
        Self(owner << COUNTER_BITS | counter & ((1 << COUNTER_BITS) - 1))
    }

    /// The node that scheduled the event.
    #[inline]
    pub fn origin(self) -> NodeId {
        NodeId((self.0 >> COUNTER_BITS) as u32 & ((1 << NODE_BITS) - 1))
    }

    #[inline]
    pub(crate) fn bits(self) -> u64 {
        self.0
    }

    /// In two bits.
    #[inline]
    pub(crate) fn kind(self) -> u64 {
        self.0 >> (COUNTER_BITS + NODE_BITS)
    }

    /// The kind and the origin, in 24 bits.
    #[inline]
    pub(crate) fn owner(self) -> u64 {
        self.0 >> COUNTER_BITS
    }

    /// The key `steps` further on in a reserved range.
    #[inline]
    pub fn plus(self, steps: u32) -> Self {
        Self(self.0 + u64::from(steps))
    }
}

/// An event's place in the order of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// When it runs.
    pub time: Time,
    /// Its rank among the events at that time.
    pub key: Key,
}

impl Stamp {
    pub(crate) const FIRST: Self = Self::start_of(Time::ZERO);

    /// What comes before every event of an instant.
    #[inline]
    pub(crate) const fn start_of(time: Time) -> Self {
        Self { time, key: Key(0) }
    }

    /// One integer, so that comparisons do not branch.
    #[inline]
    pub(crate) fn rank(self) -> u128 {
        u128::from(self.time.nanos()) << 64 | u128::from(self.key.0)
    }
}

impl Ord for Stamp {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank().cmp(&other.rank())
    }
}

impl PartialOrd for Stamp {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
