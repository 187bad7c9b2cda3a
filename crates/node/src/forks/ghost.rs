//! GHOST: at each fork, the child whose subtree has the most work.

use std::collections::HashMap;

use chainsim_engine::NodeId;
use chainsim_ledger::{BlockId, BlockTree, View};

/// The order in which one node saw siblings, which breaks ties.
#[derive(Clone, Default)]
pub struct Ghost {
    /// How many siblings it had before a block, unless it had none.
    ranks: HashMap<BlockId, usize>,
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
        let mut block = tree.common_ancestor(tip, arrived);
        while let Some(child) = self.heaviest_child(&view, block) {
            block = child;
        }
        block
    }

    fn heaviest_child(&self, view: &View<'_>, block: BlockId) -> Option<BlockId> {
        if view.children(block).nth(1).is_none() {
            return view.children(block).next();
        }
        let weigh = |child| {
            (subtree_work(view, child), self.ranks.get(&child).copied().unwrap_or(0), child)
        };
        let heaviest = view
            .children(block)
            .map(weigh)
            .max_by(|one, other| one.0.total_cmp(&other.0).then(other.1.cmp(&one.1)));
        heaviest.map(|(.., child)| child)
    }

    /// Forgets the blocks that are settled.
    pub fn retain(&mut self, is_held: impl Fn(BlockId) -> bool) {
        self.ranks.retain(|&block, _| is_held(block));
    }
}

fn subtree_work(view: &View<'_>, root: BlockId) -> f64 {
    let (mut work, mut open) = (0.0, vec![root]);
    while let Some(block) = open.pop() {
        work += view.header(block).difficulty;
        open.extend(view.children(block));
    }
    work
}

#[cfg(test)]
mod tests {
    use chainsim_engine::Time;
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

    #[test]
    fn a_tie_goes_back_to_the_child_seen_first() {
        assert_eq!(tip_after(&[0, 0, 2]), 3);
        assert_eq!(tip_after(&[0, 0, 2, 1]), 4);
    }
}
