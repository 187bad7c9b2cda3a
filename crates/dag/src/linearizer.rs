//! What a committed leader orders.

use std::sync::Arc;

use chainsim_node::voting::Vertex;
use fixedbitset::FixedBitSet;

use crate::block::{Block, BlockRef};
use crate::dag::Dag;

/// The blocks that one leader has ordered. Every node with the same commits shares it.
pub(crate) struct SubDag {
    pub(crate) leader: Arc<Block>,
    /// Its slot in its round.
    pub(crate) rank: usize,
    /// The seats of each round, lowest round first.
    pub(crate) rounds: Vec<(u32, FixedBitSet)>,
    pub(crate) blocks: u64,
    /// Of all those blocks together.
    pub(crate) parents: u64,
}

/// LinearizeSubDag: all of the leader's history that is above the horizon and not yet ordered, by
/// round, then author.
pub(crate) fn linearize(leader: &Arc<Block>, rank: usize, dag: &Dag) -> (Vec<Vertex>, SubDag) {
    let mut rounds = Vec::new();
    dag.walk(&[leader.reference], |number, seats| {
        match dag.round(number) {
            Some(round) => seats.difference_with(&round.ordered),
            None => seats.clear(),
        }
        if !seats.is_clear() {
            rounds.push((number, seats.clone()));
        }
    });
    rounds.reverse();
    let references = rounds.iter().flat_map(|(round, seats)| BlockRef::among(*round, seats));
    let blocks = references.map(|one| dag.held(one).expect("a node holds its blocks' history"));
    let (vertices, parents): (Vec<_>, Vec<_>) =
        blocks.map(|block| (block.vertex, u64::from(block.parent_count))).unzip();
    let (blocks, parents) = (vertices.len() as u64, parents.iter().sum());
    (vertices, SubDag { leader: leader.clone(), rank, rounds, blocks, parents })
}
