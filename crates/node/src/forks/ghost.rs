//! GHOST: at each fork, the child whose subtree has the most work.

use std::collections::HashMap;

use chainsim_engine::NodeId;
use chainsim_ledger::{BlockId, BlockTree, View};

/// A node remembers the lead at a fork only if the losing side has this many blocks.
const LONG_CONTEST: u32 = 16;

/// What one node keeps for GHOST.
#[derive(Clone, Default)]
pub struct Ghost {
    /// How many siblings it had before a block, unless it had none. That breaks ties.
    ranks: HashMap<BlockId, usize>,
    /// For forks on its chain: work by which its own side leads at least.
    leads: HashMap<BlockId, f64>,
}

/// A subtree, as far as it has been weighed.
struct Side {
    root: BlockId,
    work: f64,
    blocks: u32,
    unweighed: Vec<BlockId>,
}

impl Side {
    /// Weighs until the work is above `enough`, or all is weighed.
    fn weigh(&mut self, view: &View<'_>, enough: f64) {
        while let Some(block) = self.unweighed.pop_if(|_| self.work <= enough) {
            self.work += view.header(block).difficulty;
            self.blocks += 1;
            self.unweighed.extend(view.children(block));
        }
    }
}

impl Ghost {
    /// The node's tip after a block has arrived. Only the subtrees that hold the block have
    /// grown, so the walk can start where it parts from the old tip.
    pub(super) fn choose(
        &mut self,
        tree: &BlockTree,
        node: NodeId,
        tip: BlockId,
        arrived: BlockId,
    ) -> BlockId {
        let view = tree.view(Some(node));
        if tree.parent(arrived) == tip {
            return arrived;
        }
        let elders = view.children(tree.parent(arrived)).count() - 1;
        if elders > 0 {
            self.ranks.insert(arrived, elders);
        }
        let (fork, work) = (tree.common_ancestor(tip, arrived), tree.header(arrived).difficulty);
        // A lead that is nearly used up is weighed anew, so that rounding never decides.
        if let Some(lead) = self.leads.get_mut(&fork).filter(|lead| **lead > 1.5 * work) {
            *lead -= work;
            return tip;
        }
        let mut block = self.heaviest_child(&view, fork).unwrap_or(fork);
        if tree.descends(tip, block) {
            return tip;
        }
        self.leads.retain(|&other, _| tree.descends(fork, other));
        while let Some(child) = self.heaviest_child(&view, block) {
            block = child;
        }
        block
    }

    /// It weighs the heaviest side only until that is twice the next, so the cost is that of the
    /// sides that lose.
    fn heaviest_child(&mut self, view: &View<'_>, block: BlockId) -> Option<BlockId> {
        if view.children(block).nth(1).is_none() {
            return view.children(block).next();
        }
        let side = |root| Side { root, work: 0.0, blocks: 0, unweighed: vec![root] };
        let (mut sides, mut enough) = (Vec::from_iter(view.children(block).map(side)), 0.0);
        loop {
            sides.iter_mut().for_each(|side| side.weigh(view, enough));
            let rank = |side: &Side| self.ranks.get(&side.root).copied().unwrap_or(0);
            sides.sort_by(|one, other| {
                other.work.total_cmp(&one.work).then(rank(one).cmp(&rank(other)))
            });
            enough = 2.0 * sides[0].work;
            if sides[1..].iter().all(|side| side.unweighed.is_empty()) {
                break;
            }
        }
        let [first, second, ..] = &mut sides[..] else { unreachable!("there are two children") };
        first.weigh(view, 2.0 * second.work);
        match second.blocks >= LONG_CONTEST {
            true => self.leads.insert(block, first.work - second.work),
            false => self.leads.remove(&block),
        };
        Some(first.root)
    }

    /// Forgets the blocks that are settled.
    pub fn retain(&mut self, is_held: impl Fn(BlockId) -> bool) {
        self.ranks.retain(|&block, _| is_held(block));
        self.leads.retain(|&block, _| is_held(block));
    }
}

#[cfg(test)]
mod tests {
    use chainsim_engine::{Seed, Time};
    use chainsim_ledger::Header;

    use super::*;

    /// Blocks arrive in order, each with the index of its parent; 0 is genesis.
    fn tip_after(parents: &[usize]) -> usize {
        let (mut tree, mut ghost) = (BlockTree::new(Header::genesis(1.0), 1, 0), Ghost::default());
        let (mut blocks, mut tip) = (vec![tree.root()], tree.root());
        for &parent in parents {
            let block = tree
                .add(blocks[parent], tree.header(blocks[parent]).child(NodeId(0), Time::ZERO, 1.0));
            tree.learn(NodeId(0), block);
            tip = ghost.choose(&tree, NodeId(0), tip, block);
            blocks.push(block);
        }
        blocks.iter().position(|&block| block == tip).unwrap()
    }

    /// B (1) heads a bare chain of three. A (4) has three childless children.
    #[test]
    fn a_bushy_subtree_beats_a_longer_chain() {
        assert_eq!(tip_after(&[0, 1, 2, 0, 4, 4]), 3);
        assert_eq!(tip_after(&[0, 1, 2, 0, 4, 4, 4]), 5);
    }

    /// Weighs every subtree anew.
    fn plain_tip(parents: &[usize]) -> usize {
        let mut sizes = vec![1; parents.len() + 1];
        (1..=parents.len()).rev().for_each(|block| sizes[parents[block - 1]] += sizes[block]);
        let mut tip = 0;
        while let Some(child) =
            (1..=parents.len()).rev().filter(|b| parents[b - 1] == tip).max_by_key(|&b| sizes[b])
        {
            tip = child;
        }
        tip
    }

    #[test]
    fn long_races_between_branches_end_as_if_all_were_weighed_each_time() {
        for seed in 0..60 {
            let (rng, mut parents, mut tips) =
                (&mut Seed::new(seed, 0).stream("", 0), Vec::new(), [0; 3]);
            for block in 1..=200 {
                let side = rng.below(3) as usize;
                if rng.chance(0.02) {
                    tips[side] = rng.below(block as u64) as usize;
                }
                parents.push(tips[side]);
                tips[side] = if rng.chance(0.8) { block } else { tips[side] };
            }
            for blocks in (20..=200).step_by(9) {
                assert_eq!(tip_after(&parents[..blocks]), plain_tip(&parents[..blocks]), "{seed}");
            }
        }
    }

    #[test]
    fn a_tie_goes_back_to_the_child_seen_first() {
        assert_eq!(tip_after(&[0, 0, 2]), 3);
        assert_eq!(tip_after(&[0, 0, 2, 1]), 4);
    }
}
