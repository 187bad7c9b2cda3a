//! Lays a topology out as arrays, so that a node's outgoing directions lie side by side.

use chainsim_engine::NodeId;

use super::Peer;
use super::unbooked::Unbooked;
use crate::Pair;

/// A node's outgoing directions. Those to its consumers come first.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Outlets {
    pub(super) start: u32,
    pub(super) consumers_end: u32,
    pub(super) end: u32,
    /// How often it has announced to all its consumers.
    pub(super) rounds: u64,
    /// A bit for each group that has a consumer of it; none in a whole mesh.
    pub(super) groups: u64,
    pub(super) unbooked: Unbooked,
}

/// One direction of a pair.
#[derive(Clone, Copy)]
pub(super) struct Direction<'a> {
    pub(super) pair: &'a Pair,
    pub(super) to: NodeId,
    pub(super) back: Peer,
}

/// Each node's outlets, and all directions in their order.
pub(super) fn lay_out(nodes: usize, pairs: &[Pair]) -> (Vec<Outlets>, Vec<Direction<'_>>) {
    let mut outlets = vec![Outlets::default(); nodes];
    // For each node, of its consumers and its other peers: first a count, then the next place.
    let mut next = vec![[0; 2]; outlets.len()];
    let slot = |pair: &Pair, end: usize| (pair.ends[end].index(), usize::from(!pair.feeds[end]));
    for (node, sort) in pairs.iter().flat_map(|pair| [slot(pair, 0), slot(pair, 1)]) {
        next[node][sort] += 1;
    }
    let mut start = 0;
    for (outlets, next) in outlets.iter_mut().zip(&mut next) {
        let (consumers_end, end) = (start + next[0], start + next[0] + next[1]);
        *outlets = Outlets { start, consumers_end, end, ..Outlets::default() };
        (*next, start) = ([start, consumers_end], end);
    }
    let mut directions = vec![None; start as usize];
    for pair in pairs {
        let places = [0, 1].map(|end| {
            let (node, sort) = slot(pair, end);
            next[node][sort] += 1;
            next[node][sort] - 1
        });
        for (end, other) in [(0, 1), (1, 0)] {
            let direction = Direction { pair, to: pair.ends[other], back: Peer(places[other]) };
            directions[places[end] as usize] = Some(direction);
        }
    }
    (outlets, directions.into_iter().flatten().collect())
}
