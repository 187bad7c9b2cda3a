//! What all miners of a run share: the rules, and one copy of each block.

use std::collections::HashSet;
use std::rc::Rc;

use chainsim_engine::{NodeId, Span, Time};
use chainsim_ledger::{BlockId, BlockMap, BlockTree, Header};

use crate::family::PowModel;
use crate::fork_choice::Choice;
use crate::gdvp::hazard;
use crate::race::{Odds, Outlook};
use crate::settings::MissingParent;
use crate::{DifficultyRule, ForkChoice};

/// A block's miner, and how many that miner had made before. Genesis has none.
pub(crate) type Origin = Option<(NodeId, u64)>;

/// The shares of the nodes for which the time to reach them is noted.
const SPREAD_PERCENT: [u32; 2] = [50, 90];

/// How far a block has spread.
#[derive(Default)]
pub(crate) struct Spread {
    holders: u32,
    needed: [u32; 2],
    /// By `SPREAD_PERCENT`.
    pub(crate) times: [Option<Span>; 2],
}

/// What the tree does not hold of a block.
#[derive(Default)]
pub(crate) struct Facts {
    pub(crate) origin: Origin,
    /// Kept here because the parent may be settled first.
    pub(crate) parent_origin: Origin,
    pub(crate) mined_at: Time,
    pub(crate) outlook: Outlook,
    pub(crate) spread: Spread,
    /// The parent, if a node on it takes this block without a choice or a new deadline.
    pub(crate) follows: Option<BlockId>,
}

pub(crate) struct Chain<'a> {
    pub(crate) tree: BlockTree,
    pub(crate) facts: BlockMap<Facts>,
    /// The tip of the best published chain.
    pub(crate) best: BlockId,
    pub(crate) choice: Choice,
    pub(crate) missing_parent: MissingParent,
    rule: &'a dyn DifficultyRule,
    /// Whether difficulty counts real hashes. If not, its scale is free, and a hash is tiny.
    counts_hashes: bool,
    children_always_win: bool,
    /// By node: blocks that wait for a parent that is still under way.
    pub(crate) held: Vec<Vec<BlockId>>,
    /// Blocks that will not reach a node unless it asks.
    pub(crate) lost: HashSet<(NodeId, BlockId)>,
    /// By node: whether it has joined and not left. A crashed node is still a member.
    pub(crate) is_member: Vec<bool>,
    needed: [u32; 2],
    /// The run pauses when the best chain is this high, or the tree holds this many blocks.
    pub(crate) pause_height: u64,
    pub(crate) pause_size: usize,
}

impl<'a> Chain<'a> {
    pub(crate) fn new(model: &'a PowModel, difficulty: f64, plain: bool) -> Self {
        let nodes = model.nodes.roster.len();
        let tree = BlockTree::new(Header::genesis(difficulty), nodes, model.rule.lookback());
        let genesis = tree.root();
        let mut chain = Self {
            tree,
            facts: BlockMap::new(Facts::default()),
            best: genesis,
            choice: model.choice.clone(),
            missing_parent: model.settings.missing_parent,
            rule: &*model.rule,
            counts_hashes: model.settings.initial_difficulty.is_some(),
            children_always_win: !plain && !matches!(model.choice, Choice::Custom(_)),
            held: vec![Vec::new(); nodes],
            lost: HashSet::new(),
            is_member: vec![false; nodes],
            needed: [0; 2],
            pause_height: u64::MAX,
            pause_size: usize::MAX,
        };
        chain.facts[genesis].outlook = chain.outlook(genesis, Odds::default());
        chain
    }

    /// Propagation is measured against the nodes that are online when a block is mined.
    pub(crate) fn set_audience(&mut self, online: u32) {
        self.needed = SPREAD_PERCENT.map(|percent| (online * percent).div_ceil(100));
    }

    /// Adds a block that `miner` finds now.
    #[inline]
    pub(crate) fn mine(
        &mut self,
        parent: BlockId,
        miner: NodeId,
        number: u64,
        now: Time,
    ) -> BlockId {
        let Facts { origin: parent_origin, ref outlook, .. } = self.facts[parent];
        let header = self.tree.header(parent).child(miner, now, outlook.difficulty_at(now));
        let block = self.tree.add(parent, header);
        let next = self.outlook(block, outlook.first);
        let is_routine = self.children_always_win && next.is_steadily(outlook);
        self.facts.push(Facts {
            origin: Some((miner, number)),
            parent_origin,
            mined_at: now,
            outlook: next,
            follows: is_routine.then_some(parent),
            spread: Spread { needed: self.needed, ..Spread::default() },
        });
        self.best = self.choice.choose(&self.tree.view(None), self.best, block);
        block
    }

    #[inline]
    pub(crate) fn wants_pause(&self) -> bool {
        self.tree.held() >= self.pause_size || self.height() >= self.pause_height
    }

    #[inline]
    pub(crate) fn height(&self) -> u64 {
        self.tree.header(self.best).height
    }

    /// Notes that a node now has a block and its ancestors.
    #[inline(always)]
    pub(crate) fn connect(&mut self, node: NodeId, block: BlockId, now: Time) {
        self.tree.learn(node, block);
        let Facts { spread, mined_at, .. } = &mut self.facts[block];
        spread.holders += 1;
        for (needed, time) in spread.needed.into_iter().zip(&mut spread.times) {
            if spread.holders == needed {
                *time = Some(now - *mined_at);
            }
        }
    }

    /// Gives up on a block reaching a node by itself, and so on those held for it.
    pub(crate) fn lose(&mut self, node: NodeId, block: BlockId) {
        let mut lost = vec![block];
        while let Some(block) = lost.pop() {
            self.lost.insert((node, block));
            lost.extend(self.take_held_children(node, block));
        }
    }

    pub(crate) fn take_held_children(&mut self, node: NodeId, parent: BlockId) -> Vec<BlockId> {
        let is_child = |block: &mut BlockId| self.tree.parent(*block) == parent;
        self.held[node.index()].extract_if(.., is_child).collect()
    }

    /// Drops the blocks made before `root`.
    pub(crate) fn settle(&mut self, root: BlockId) {
        self.tree.settle(root);
        self.facts.drop_before(root);
        self.lost.retain(|&(_, block)| self.facts.contains(block));
    }

    /// `known` saves a logarithm when the difficulty has not changed.
    #[inline]
    fn outlook(&self, block: BlockId, known: Odds) -> Outlook {
        let ancestry = self.tree.ancestry(block);
        let next = self.rule.next(&ancestry);
        let first = if next == known.difficulty { known } else { self.odds(next) };
        let later = self.rule.later(&ancestry);
        let step = |(after, difficulty)| (ancestry.tip().timestamp + after, self.odds(difficulty));
        let later = (!later.is_empty()).then(|| Rc::new(later.into_iter().map(step).collect()));
        Outlook { first, later }
    }

    fn odds(&self, difficulty: f64) -> Odds {
        assert!(!difficulty.is_nan(), "the difficulty rule gave a value that is not a number");
        let least = if self.counts_hashes { 1.0 } else { 1e-300 };
        let difficulty = difficulty.clamp(least, 1e300);
        let hazard = if self.counts_hashes { hazard(difficulty) } else { 1.0 / difficulty };
        Odds { difficulty, hazard }
    }
}
