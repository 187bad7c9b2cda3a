//! GHOST: at each fork, the child whose subtree has the most work.

use std::collections::HashMap;

use chainsim_engine::NodeId;
use chainsim_ledger::{BlockId, BlockTree, View};

/// A node keeps the weights at a fork only if the losing side has this many blocks.
const LONG_CONTEST: u32 = 16;
const MAX_CONTESTS: usize = 4;

/// What one node keeps for GHOST.
#[derive(Clone, Default)]
pub struct Ghost {
    /// How many siblings it had before a block, unless it had none. That breaks ties.
    ranks: HashMap<BlockId, usize>,
    /// The latest long forks, each with its subtrees, weighed whole.
    contests: Vec<(BlockId, Vec<Side>)>,
    /// Its last choice. The node may have extended that since, unseen.
    tip: BlockId,
}

/// A subtree, as far as it has been weighed.
#[derive(Clone)]
struct Side {
    root: BlockId,
    work: f64,
    blocks: u32,
    unweighed: Vec<BlockId>,
    /// GHOST's choice within it, where that is known.
    tip: Option<BlockId>,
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

/// Which side holds a block. Most blocks are at a tip, and need no walk to a far root.
fn side_of(sides: &[Side], block: BlockId, tree: &BlockTree) -> Option<usize> {
    let is_near = |tip| tip == block || tip == tree.parent(block);
    let at_tip = sides.iter().position(|side| side.tip.is_some_and(is_near));
    at_tip.or_else(|| sides.iter().position(|side| tree.descends(block, side.root)))
}

impl Ghost {
    /// The node's tip after a block has arrived.
    pub(super) fn choose(
        &mut self,
        tree: &BlockTree,
        node: NodeId,
        tip: BlockId,
        arrived: BlockId,
    ) -> BlockId {
        let (view, parent) = (tree.view(Some(node)), tree.parent(arrived));
        if parent == tip && self.contests.is_empty() {
            return arrived;
        }
        let elders = view.children(parent).count() - 1;
        if elders > 0 {
            self.ranks.insert(arrived, elders);
        }
        let is_in_step = !self.contests.is_empty() && tree.descends(tip, self.tip);
        self.contests.retain(|&(fork, _)| is_in_step && fork != parent);
        if !self.contests.is_empty() {
            self.weigh_news(tree, &view, tip, arrived);
        }
        self.tip = self.follow(tree, &view, tip, arrived);
        self.tip
    }

    /// Brings the contests up to date: with what has extended the last tip, and with the block.
    fn weigh_news(&mut self, tree: &BlockTree, view: &View<'_>, tip: BlockId, arrived: BlockId) {
        let (last, mut stale) = (self.tip, Vec::new());
        for (_, sides) in &mut self.contests {
            let [own, grown] = [last, arrived].map(|block| side_of(sides, block, tree));
            if let Some(side) = own.map(|at| &mut sides[at]) {
                let unseen = tree.lineage(tip).take_while(|&block| block != last);
                unseen.for_each(|block| side.work += tree.header(block).difficulty);
                side.tip = Some(tip);
            }
            if let Some(side) = grown.map(|at| &mut sides[at]) {
                side.work += tree.header(arrived).difficulty;
                stale.extend(side.tip.take().map(|tip| (side.root, tip)));
            }
        }
        // An outer side's choice may rest on an inner one's.
        stale.sort_by_key(|&(root, _)| std::cmp::Reverse(tree.header(root).height));
        for (root, before) in stale {
            let tip = self.follow(tree, view, before, arrived);
            self.note_tip(root, tip);
        }
    }

    fn note_tip(&mut self, root: BlockId, tip: BlockId) {
        let sides = self.contests.iter_mut().flat_map(|contest| &mut contest.1);
        sides.filter(|side| side.root == root).for_each(|side| side.tip = Some(tip));
    }

    /// Only the subtrees that hold the block have grown, so the walk can start where it parts from
    /// the old tip.
    fn follow(
        &mut self,
        tree: &BlockTree,
        view: &View<'_>,
        tip: BlockId,
        arrived: BlockId,
    ) -> BlockId {
        if tree.parent(arrived) == tip {
            return arrived;
        }
        let ends_in = |sides: &[Side], block| sides.iter().any(|side| side.tip == Some(block));
        let contest =
            self.contests.iter().find(|(_, sides)| ends_in(sides, tip) && ends_in(sides, arrived));
        let mut block = contest.map_or_else(|| tree.common_ancestor(tip, arrived), |found| found.0);
        let mut next = self.heaviest_child(view, block);
        if next.is_some_and(|(child, known)| known == Some(tip) || tree.descends(tip, child)) {
            return tip;
        }
        while let Some((child, known_tip)) = next {
            block = known_tip.unwrap_or(child);
            next = self.heaviest_child(view, block);
        }
        block
    }

    /// With the choice within it, if that is known. It weighs the heaviest side only until that is
    /// twice the next, so the cost is that of the sides that lose.
    fn heaviest_child(
        &mut self,
        view: &View<'_>,
        block: BlockId,
    ) -> Option<(BlockId, Option<BlockId>)> {
        if view.children(block).nth(1).is_none() {
            return Some((view.children(block).next()?, None));
        }
        let rank = |side: &Side| self.ranks.get(&side.root).copied().unwrap_or(0);
        let heavier_first = |one: &Side, other: &Side| {
            other.work.total_cmp(&one.work).then(rank(one).cmp(&rank(other)))
        };
        if let Some((_, sides)) = self.contests.iter().find(|contest| contest.0 == block) {
            let best = sides.iter().min_by(|one, other| heavier_first(one, other))?;
            return Some((best.root, best.tip));
        }
        let side = |root| Side { root, work: 0.0, blocks: 0, unweighed: vec![root], tip: None };
        let (mut sides, mut enough) = (Vec::from_iter(view.children(block).map(side)), 0.0);
        loop {
            sides.iter_mut().for_each(|side| side.weigh(view, enough));
            sides.sort_by(heavier_first);
            enough = 2.0 * sides[0].work;
            if sides[1..].iter().all(|side| side.unweighed.is_empty()) {
                break;
            }
        }
        let heaviest = sides[0].root;
        if sides[1].blocks >= LONG_CONTEST {
            sides[0].weigh(view, f64::INFINITY);
            self.contests.drain(..self.contests.len().saturating_sub(MAX_CONTESTS - 1));
            self.contests.push((block, sides));
        }
        Some((heaviest, None))
    }

    /// Forgets the blocks that are settled.
    pub fn retain(&mut self, is_held: impl Fn(BlockId) -> bool) {
        self.ranks.retain(|&block, _| is_held(block));
        self.contests.retain(|contest| is_held(contest.0));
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
            // A node takes a child of its tip without asking.
            let is_routine = tree.parent(block) == tip && !block.number().is_multiple_of(3);
            tip = if is_routine { block } else { ghost.choose(&tree, NodeId(0), tip, block) };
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
