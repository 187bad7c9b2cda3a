//! Checks what honest nodes finalise, and what all seats sign.

use std::collections::HashSet;

use chainsim_node::engine::{NodeId, Time};
use chainsim_node::ledger::BlockId;
use chainsim_node::model::{Finding, Trouble};

use crate::block::Vote;
use crate::clock::Epoch;
use crate::world::World;

/// Compares the honest nodes' final blocks.
#[derive(Default)]
pub(super) struct FinalChain {
    /// The tip of the chain that was finalised first, and a node that holds it final.
    tip: (BlockId, NodeId),
    /// The final blocks that are off that chain.
    violated: HashSet<BlockId>,
    pub(super) first_violation: Option<Finding>,
    pub(super) trouble: Option<Trouble>,
}

impl FinalChain {
    /// A node has come to hold a block final, after its parent. Returns whether that is a new
    /// violation.
    pub(super) fn check(
        &mut self,
        (node, block): (NodeId, BlockId),
        now: Time,
        world: &World<'_>,
    ) -> bool {
        let (tree, (tip, other)) = (&world.store.tree, self.tip);
        if tree.parent(block) == tip {
            self.tip = (block, node);
        }
        let is_new = !tree.descends(self.tip.0, block) && self.violated.insert(block);
        if is_new && self.first_violation.is_none() {
            let [one, other] = [node, other].map(|node| world.model.roster().name(node));
            let (slot, secs) = (world.facts(block).slot, now.secs());
            let text = format!(
                "Safety was violated at {secs:.3} s: {one} finalised a block of slot {slot} that is \
                 not on the chain that {other} has finalised."
            );
            self.first_violation = Some(Finding::new("safety-violation", text));
            let stretch = [world.facts(block).made_at, now];
            self.trouble = Some(Trouble { what: "the first block that broke safety", stretch });
        }
        is_new
    }
}

/// What one seat has signed. Its votes come in the order of their slots.
#[derive(Clone, Copy, Default)]
pub(super) struct Signed {
    /// The epoch and the head of the last.
    last: Option<(Epoch, BlockId)>,
    /// The latest source of those of earlier epochs, and of all.
    sources: [Epoch; 2],
    pub(super) is_slashable: bool,
}

impl Signed {
    pub(super) fn add(&mut self, vote: &Vote, epoch: Epoch) {
        match self.last.replace((epoch, vote.head)) {
            Some((last, head)) if last == epoch => self.is_slashable |= head != vote.head,
            _ => self.sources[0] = self.sources[1],
        }
        self.is_slashable |= vote.source.epoch < self.sources[0];
        self.sources[1] = self.sources[1].max(vote.source.epoch);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ffg::Checkpoint;

    /// Each vote is a source, a target and a head.
    fn is_slashable(votes: &[[u32; 3]]) -> bool {
        let mut signed = Signed::default();
        for &[source, target, head] in votes {
            let (head, block) = (BlockId::of_number(head), BlockId::default());
            let source = Checkpoint { epoch: source, block };
            signed.add(&Vote { slot: 0, head, target: block, source }, target);
        }
        signed.is_slashable
    }

    #[test]
    fn only_a_double_vote_or_a_surrounding_one_is_slashable() {
        assert!(!is_slashable(&[[1, 2, 7], [1, 2, 7], [1, 3, 8], [3, 5, 9]]));
        assert!(is_slashable(&[[1, 2, 7], [1, 2, 8]]));
        assert!(is_slashable(&[[2, 3, 7], [2, 4, 8], [1, 5, 9]]));
    }
}
