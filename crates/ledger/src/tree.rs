//! The tree of blocks. Each block is stored once, and each node has a bit for it.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use chainsim_engine::{NodeId, Time};

use crate::{BlockId, BlockMap};

/// What rules may know of a block.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Header {
    /// 0 for genesis.
    pub height: u64,
    /// The time that the block claims.
    pub timestamp: Time,
    /// The expected number of hashes that it took.
    pub difficulty: f64,
    /// The sum of the difficulties from genesis to here.
    pub work: f64,
    /// Who made it; nobody made genesis.
    pub miner: Option<NodeId>,
    /// Whether it cites any uncle.
    pub cites_uncles: bool,
}

impl Header {
    /// The header of genesis.
    pub fn genesis(difficulty: f64) -> Self {
        Self { difficulty, ..Self::default() }
    }

    /// The header of a child of this block.
    #[inline]
    pub fn child(&self, miner: NodeId, timestamp: Time, difficulty: f64) -> Self {
        let (height, work) = (self.height + 1, self.work + difficulty);
        Self { height, timestamp, difficulty, work, miner: Some(miner), cites_uncles: false }
    }
}

struct Link {
    header: Header,
    parent: BlockId,
    /// The ancestor whose height is this one's without its lowest set bit. It may be dropped.
    skip: BlockId,
    youngest_child: Option<BlockId>,
    elder_sibling: Option<BlockId>,
}

/// The blocks from the last settled one, the *root*, onward.
pub struct BlockTree {
    links: BlockMap<Link>,
    /// For each block, a bit for each node that has it and all its ancestors.
    known: Vec<AtomicU64>,
    words_per_block: usize,
    genesis: Header,
    /// The root's ancestors, oldest first, as far back as rules look.
    history: VecDeque<Header>,
    lookback: usize,
}

impl BlockTree {
    /// A tree of genesis alone, which all nodes have. An [`Ancestry`] reaches back `lookback`.
    pub fn new(genesis: Header, nodes: usize, lookback: u64) -> Self {
        let link = Link {
            header: genesis,
            parent: BlockId::default(),
            skip: BlockId::default(),
            youngest_child: None,
            elder_sibling: None,
        };
        let words_per_block = nodes.div_ceil(64);
        Self {
            links: BlockMap::new(link),
            known: (0..words_per_block).map(|_| u64::MAX.into()).collect(),
            words_per_block,
            genesis,
            history: VecDeque::new(),
            lookback: lookback as usize,
        }
    }

    /// The last settled block.
    #[inline]
    pub fn root(&self) -> BlockId {
        self.links.id_at(0)
    }

    /// How many blocks are held.
    #[inline]
    pub fn held(&self) -> usize {
        self.links.len()
    }

    /// Whether a block is not dropped.
    #[inline]
    pub fn holds(&self, block: BlockId) -> bool {
        self.links.contains(block)
    }

    /// Adds a block that no node has yet.
    #[inline(always)]
    pub fn add(&mut self, parent: BlockId, header: Header) -> BlockId {
        let block = self.links.id_at(self.links.len());
        let elder_sibling = self.links[parent].youngest_child.replace(block);
        // One word is usual, and a call to fill memory would cost more than the rest.
        self.known.push(AtomicU64::default());
        self.known.extend((1..self.words_per_block).map(|_| AtomicU64::default()));
        let (mut skip, wanted) = (parent, header.height & header.height.wrapping_sub(1));
        // Genesis is its own ancestor, and need not be at height 0.
        while self.holds(skip) && self.header(skip).height > wanted && self.links[skip].skip != skip
        {
            skip = self.links[skip].skip;
        }
        self.links.push(Link { header, parent, skip, youngest_child: None, elder_sibling })
    }

    /// A block's header.
    #[inline]
    pub fn header(&self, block: BlockId) -> &Header {
        &self.links[block].header
    }

    /// The parent of a block other than the root.
    #[inline]
    pub fn parent(&self, block: BlockId) -> BlockId {
        self.links[block].parent
    }

    #[inline]
    fn bit(&self, node: NodeId, block: BlockId) -> (usize, u64) {
        (self.links.offset(block) * self.words_per_block + node.index() / 64, 1 << (node.0 % 64))
    }

    /// Whether a node has a block and all its ancestors.
    #[inline]
    pub fn knows(&self, node: NodeId, block: BlockId) -> bool {
        let (word, mask) = self.bit(node, block);
        self.known[word].load(Relaxed) & mask != 0
    }

    /// Notes that a node has a block and all its ancestors.
    #[inline]
    pub fn learn(&mut self, node: NodeId, block: BlockId) {
        let (word, mask) = self.bit(node, block);
        *self.known[word].get_mut() |= mask;
    }

    /// The same for all nodes.
    #[inline]
    pub fn learn_everywhere(&mut self, block: BlockId) {
        let (first, _) = self.bit(NodeId(0), block);
        self.known[first..][..self.words_per_block]
            .iter()
            .for_each(|word| word.store(u64::MAX, Relaxed));
    }

    /// The same for one node, while other threads do so for others.
    #[inline]
    pub fn learn_beside_others(&self, node: NodeId, block: BlockId) {
        let (word, mask) = self.bit(node, block);
        self.known[word].fetch_or(mask, Relaxed);
    }

    /// All blocks that are held, in the order of their making.
    pub fn blocks(&self) -> impl Iterator<Item = BlockId> + use<> {
        let root = self.root();
        (0..self.links.len()).map(move |offset| root.plus(offset))
    }

    /// A block, its parent, and so on to the root.
    #[inline]
    pub fn lineage(&self, block: BlockId) -> impl Iterator<Item = BlockId> + Clone {
        std::iter::successors(Some(block), |&block| self.view(None).parent(block))
    }

    /// The latest block of a chain that passes a test which all its ancestors pass too; none if that
    /// is dropped. It takes a time that grows with the logarithm of the distance.
    #[inline]
    pub fn last_where(
        &self,
        mut block: BlockId,
        passes: impl Fn(&Header) -> bool,
    ) -> Option<BlockId> {
        while self.holds(block) && !passes(self.header(block)) {
            let Link { parent, skip, .. } = self.links[block];
            block = if self.holds(skip) && !passes(self.header(skip)) { skip } else { parent };
        }
        self.holds(block).then_some(block)
    }

    /// A chain's block at a height, or its tip if that is lower; none if that is dropped.
    #[inline]
    pub fn at_height(&self, mut block: BlockId, height: u64) -> Option<BlockId> {
        while self.holds(block) && self.header(block).height > height {
            let Link { header: Header { height: own, .. }, parent, skip, .. } = self.links[block];
            block = if own & (own - 1) >= height { skip } else { parent };
        }
        self.holds(block).then_some(block)
    }

    /// Whether a block is another, or descends from it, and both are held.
    #[inline]
    pub fn descends(&self, block: BlockId, ancestor: BlockId) -> bool {
        self.holds(ancestor)
            && self.at_height(block, self.header(ancestor).height) == Some(ancestor)
    }

    /// The latest block that both are, or descend from. Both must descend from the root.
    #[inline]
    pub fn common_ancestor(&self, one: BlockId, other: BlockId) -> BlockId {
        let height = self.header(one).height.min(self.header(other).height);
        let level = |block| self.at_height(block, height).expect("it descends from the root");
        let (mut one, mut other) = (level(one), level(other));
        while one != other {
            let (first, second) = (&self.links[one], &self.links[other]);
            let skips =
                first.skip != second.skip && self.holds(first.skip) && self.holds(second.skip);
            (one, other) =
                if skips { (first.skip, second.skip) } else { (first.parent, second.parent) };
        }
        one
    }

    /// The ancestor `steps` back, or the root if that is nearer.
    pub fn ancestor(&self, block: BlockId, steps: u64) -> BlockId {
        let height =
            self.header(block).height.saturating_sub(steps).max(self.header(self.root()).height);
        self.at_height(block, height).expect("it descends from the root")
    }

    /// For each block after the root, in the order of their making, whether it is on the chain
    /// that ends in `tip`.
    pub fn fates(&self, tip: BlockId) -> impl Iterator<Item = (BlockId, bool)> + use<> {
        let mut is_main = vec![false; self.links.len()];
        let mut block = tip;
        while block != self.root() {
            is_main[self.links.offset(block)] = true;
            block = self.parent(block);
        }
        self.blocks().zip(is_main).skip(1)
    }

    /// Makes a block the root, and drops all that were made before it. Whatever may still be
    /// used must descend from it.
    pub fn settle(&mut self, root: BlockId) {
        if self.lookback > 0 {
            let ancestors = self.ancestry(root).unsettled().skip(1).take(self.lookback);
            let ancestors: Vec<Header> = ancestors.copied().collect();
            self.history.extend(ancestors.into_iter().rev());
            self.history.drain(..self.history.len().saturating_sub(self.lookback));
        }
        self.known.drain(..self.links.offset(root) * self.words_per_block);
        self.links.drop_before(root);
    }

    /// The chain that ends in a block.
    #[inline]
    pub fn ancestry(&self, tip: BlockId) -> Ancestry<'_> {
        Ancestry { tree: self, tip, anchor: &self.genesis, lookback: self.lookback }
    }

    /// The tree as one node knows it, or, for `None`, the whole of it.
    #[inline]
    pub fn view(&self, node: Option<NodeId>) -> View<'_> {
        View { tree: self, node }
    }
}

/// One chain, seen from its tip. It reaches back as far as the rule that gets it declared.
#[derive(Clone, Copy)]
pub struct Ancestry<'a> {
    tree: &'a BlockTree,
    tip: BlockId,
    anchor: &'a Header,
    lookback: usize,
}

impl<'a> Ancestry<'a> {
    /// As a rule sees it that took over after `anchor`, and looks back no further than the tree.
    pub fn under_rule(self, anchor: &'a Header, lookback: u64) -> Self {
        Self { anchor, lookback: lookback as usize, ..self }
    }

    /// The block of this chain after which the rule holds. That is genesis, unless the timeline
    /// has changed the rule.
    pub fn anchor(&self) -> &'a Header {
        self.anchor
    }

    /// The last block.
    #[inline]
    pub fn tip(&self) -> &'a Header {
        self.tree.header(self.tip)
    }

    /// The first block, however far back it is.
    pub fn genesis(&self) -> &'a Header {
        &self.tree.genesis
    }

    /// The tip, its parent, and so on, for the declared lookback or to genesis.
    pub fn iter(&self) -> impl Iterator<Item = &'a Header> + use<'a> {
        let all = self.unsettled().chain(self.tree.history.iter().rev());
        all.take(self.lookback.saturating_add(1))
    }

    /// The block `steps` before the tip, unless that is before genesis or past the lookback.
    pub fn back(&self, steps: u64) -> Option<&'a Header> {
        self.iter().nth(steps as usize)
    }

    fn unsettled(&self) -> impl Iterator<Item = &'a Header> + use<'a> {
        let tree = self.tree;
        tree.lineage(self.tip).map(move |block| tree.header(block))
    }
}

/// The blocks that one node has, from the last settled block onward.
#[derive(Clone, Copy)]
pub struct View<'a> {
    tree: &'a BlockTree,
    node: Option<NodeId>,
}

impl<'a> View<'a> {
    /// The last settled block. Every other descends from it.
    pub fn root(&self) -> BlockId {
        self.tree.root()
    }

    /// A block's header.
    #[inline]
    pub fn header(&self, block: BlockId) -> &'a Header {
        self.tree.header(block)
    }

    /// A block's parent; none for the root.
    #[inline]
    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        (block != self.root()).then(|| self.tree.parent(block))
    }

    /// The children of a block that the node has, youngest first.
    pub fn children(&self, block: BlockId) -> impl Iterator<Item = BlockId> + use<'a> {
        let Self { tree, node } = *self;
        std::iter::successors(tree.links[block].youngest_child, |&b| tree.links[b].elder_sibling)
            .filter(move |&child| node.is_none_or(|node| tree.knows(node, child)))
    }

    /// The latest block that both are, or descend from.
    pub fn common_ancestor(&self, one: BlockId, other: BlockId) -> BlockId {
        self.tree.common_ancestor(one, other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grow(tree: &mut BlockTree, parent: BlockId, blocks: u64) -> BlockId {
        (0..blocks).fold(parent, |parent, _| {
            tree.add(parent, tree.header(parent).child(NodeId(0), Time::ZERO, 1.0))
        })
    }

    #[test]
    fn settling_keeps_exactly_the_declared_history() {
        let mut tree = BlockTree::new(Header::genesis(1.0), 1, 5);
        let mut tip = tree.root();
        for blocks in [2, 1, 9, 3] {
            grow(&mut tree, tip, 1);
            tip = grow(&mut tree, tip, blocks);
            let heights = |tree: &BlockTree| tree.ancestry(tip).iter().map(|h| h.height).collect();
            let before: Vec<u64> = heights(&tree);
            tree.settle(tip);
            assert_eq!((heights(&tree), tree.held()), (before, 1));
        }
        assert_eq!(tree.ancestry(tip).back(5).map(|header| header.height), Some(10));
        assert_eq!(tree.ancestry(tip).back(6), None);
    }

    #[test]
    fn a_fork_has_a_common_ancestor_and_two_fates() {
        let mut tree = BlockTree::new(Header::genesis(1.0), 70, 0);
        let fork = grow(&mut tree, BlockId::default(), 1);
        let (loser, winner) = (grow(&mut tree, fork, 1), grow(&mut tree, fork, 2));
        assert_eq!(tree.common_ancestor(loser, winner), fork);
        let fates: Vec<bool> = tree.fates(winner).map(|(_, is_main)| is_main).collect();
        assert_eq!(fates, [true, false, true, true]);
        tree.learn(NodeId(69), loser);
        assert_eq!(tree.view(Some(NodeId(69))).children(fork).collect::<Vec<_>>(), [loser]);
        assert_eq!(tree.view(Some(NodeId(5))).children(fork).count(), 0);
    }
}
