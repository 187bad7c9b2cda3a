//! What all miners of a run share: the rules, and one copy of each block.

use std::collections::HashSet;
use std::sync::Arc;

use chainsim_engine::{NodeId, Seed, Time};
use chainsim_ledger::{BlockId, BlockMap, BlockTree, Header, TxModel};
use chainsim_network::{CompactBlocks, Peer};

use crate::arrivals::Arrivals;
use crate::body::{Body, BodySource};
use crate::fork_choice::Choice;
use crate::gdvp::hazard;
use crate::ghost::Ghost;
use crate::model::PowModel;
use crate::race::{Odds, Outlook};
use crate::ties::TieBreaker;

/// A block's miner, and how many that miner had made before. Genesis has none.
pub(crate) type Origin = Option<(NodeId, u64)>;

/// What the tree does not hold of a block.
#[derive(Default)]
pub(crate) struct Facts {
    pub(crate) origin: Origin,
    /// Kept here because the parent may be settled first.
    pub(crate) parent_origin: Origin,
    /// After any consensus delay.
    pub(crate) mined_at: Time,
    pub(crate) outlook: Outlook,
    /// The parent, if an honest node on it takes this block with no choice, no new deadline and
    /// no change to its pool.
    pub(crate) follows: Option<BlockId>,
    pub(crate) body: Option<Box<Body>>,
}

pub(crate) struct Chain<'a> {
    pub(crate) model: &'a PowModel,
    pub(crate) tree: BlockTree,
    pub(crate) facts: BlockMap<Facts>,
    /// One more node, which gets each block as it is published.
    public: NodeId,
    /// Its tip.
    pub(crate) best: BlockId,
    pub(crate) choice: Choice,
    ghost: Ghost,
    tie_breaker: Option<TieBreaker<'a>>,
    pub(crate) arrivals: Arrivals,
    /// Whether blocks of different senders may be under way in step, so that all must be deferred.
    pub(crate) defers_all: bool,
    /// If the rule ever changes: for each block, the one after which its child's rule holds.
    anchors: Option<BlockMap<Header>>,
    /// Whether difficulty counts real hashes. If not, its scale is free, and a hash is tiny.
    counts_hashes: bool,
    has_routine: bool,
    pub(crate) has_attackers: bool,
    /// Whether every timestamp is the true time.
    has_true_times: bool,
    pub(crate) body_source: Option<Box<BodySource<'a>>>,
    /// A block's size without its transactions.
    pub(crate) fixed_bytes: u64,
    pub(crate) compact: Option<CompactBlocks>,
    /// By node: blocks that wait for a parent that is still under way.
    pub(crate) held: Vec<Vec<BlockId>>,
    /// Blocks that will not reach a node unless it asks.
    pub(crate) lost: HashSet<(NodeId, BlockId)>,
    /// By node: whether it has joined and not left. A crashed node is still a member.
    pub(crate) is_member: Vec<bool>,
    /// Under gossip, by node: the peers that linked to it when they joined. Empty until one has.
    pub(crate) late_peers: Vec<Vec<Peer>>,
    /// Miners that want to rest, or to mine again.
    pub(crate) hops: Vec<(NodeId, bool)>,
    /// The run pauses when the best chain has this height or this many transactions, or when the
    /// tree holds this many blocks.
    pub(crate) pause_height: u64,
    pub(crate) pause_txs: u64,
    pub(crate) pause_size: usize,
}

impl<'a> Chain<'a> {
    pub(crate) fn new(model: &'a PowModel, difficulty: f64, seed: Seed, plain: bool) -> Self {
        let nodes = model.nodes.roster.len();
        let lookback = model.schedule.rules().map(|rule| rule.lookback()).fold(0, u64::max);
        let tree = BlockTree::new(Header::genesis(difficulty), nodes + 1, lookback);
        let has_attackers = model.has_attackers();
        let genesis = tree.root();
        let is_simple =
            !matches!(model.choice, Choice::Custom(_)) && model.workload(TxModel::Full).is_none();
        let mut chain = Self {
            model,
            tree,
            facts: BlockMap::new(Facts::default()),
            public: NodeId(nodes as u32),
            best: genesis,
            choice: model.choice.clone(),
            ghost: Ghost::default(),
            tie_breaker: TieBreaker::new(model, seed),
            arrivals: Arrivals::new(seed),
            defers_all: false,
            anchors: model
                .schedule
                .has_changes()
                .then(|| BlockMap::new(Header::genesis(difficulty))),
            counts_hashes: model.settings.initial_difficulty.is_some(),
            has_routine: is_simple && !plain,
            has_attackers,
            has_true_times: !has_attackers
                && !model.schedule.rules().any(|rule| rule.has_whole_seconds()),
            body_source: BodySource::new(model, seed),
            fixed_bytes: model.settings.block_size.map_or(0, |size| size.0 as u64),
            compact: None,
            held: vec![Vec::new(); nodes],
            lost: HashSet::new(),
            is_member: vec![false; nodes],
            late_peers: Vec::new(),
            hops: Vec::new(),
            pause_height: u64::MAX,
            pause_txs: u64::MAX,
            pause_size: usize::MAX,
        };
        chain.facts[genesis].outlook = chain.outlook(genesis, Odds::default());
        chain
    }

    /// Adds a block that a miner finds now, while its clock shows `claimed`. Nobody has it yet.
    #[inline(always)]
    pub(crate) fn mine(
        &mut self,
        parent: BlockId,
        origin: (NodeId, u64),
        now: Time,
        claimed: Time,
    ) -> BlockId {
        let body = if self.body_source.is_some() { self.make_body(origin.0, parent) } else { None };
        let timestamp =
            if self.has_true_times { now } else { self.valid_timestamp(parent, now, claimed) };
        let Facts { origin: parent_origin, ref outlook, .. } = self.facts[parent];
        let mut header =
            self.tree.header(parent).child(origin.0, timestamp, outlook.difficulty_at(timestamp));
        header.cites_uncles = body.as_ref().is_some_and(|body| !body.uncles.is_empty());
        let block = self.tree.add(parent, header);
        if let Some(anchors) = &mut self.anchors {
            let is_anchor = self.model.schedule.changes_after(header.height);
            anchors.push(if is_anchor { header } else { anchors[parent] });
        }
        let next = self.outlook(block, outlook.first);
        let follows = (self.has_routine && next.is_steadily(outlook)).then_some(parent);
        self.facts.push(Facts {
            origin: Some(origin),
            parent_origin,
            mined_at: now,
            outlook: next,
            follows,
            body,
        })
    }

    /// From now on, no block is taken before all that arrive with it are in.
    pub(crate) fn defer_all(&mut self) {
        if !std::mem::replace(&mut self.defers_all, true) {
            self.has_routine = false;
            self.tree.blocks().for_each(|block| self.facts[block].follows = None);
        }
    }

    #[inline(always)]
    pub(crate) fn publish(&mut self, block: BlockId) {
        self.tree.learn(self.public, block);
        self.best = self.rule_choice(self.public, self.best, block);
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = NodeId> {
        NodeId::all(self.is_member.len()).filter(|node| self.is_member[node.index()])
    }

    pub(crate) fn is_published(&self, block: BlockId) -> bool {
        self.tree.knows(self.public, block)
    }

    #[inline]
    pub(crate) fn wants_pause(&self) -> bool {
        self.tree.held() >= self.pause_size
            || self.height() >= self.pause_height
            || self.body_source.is_some() && self.facts[self.best].chain_txs() >= self.pause_txs
    }

    #[inline]
    pub(crate) fn height(&self) -> u64 {
        self.tree.header(self.best).height
    }

    /// A joiner gets a published block, and sees it as the public does.
    pub(crate) fn hand_down(&mut self, node: NodeId, block: BlockId) {
        self.tree.learn(node, block);
        if matches!(self.choice, Choice::Ghost) {
            self.ghost.copy_rank(self.public, node, block);
        }
    }

    /// A node's tip after it has connected a block.
    #[inline]
    pub(crate) fn choose(&mut self, node: NodeId, tip: BlockId, arrived: BlockId) -> BlockId {
        let chosen = match self.rule_choice(node, tip, arrived) {
            kept if kept == tip && self.tie_breaker.is_some() => self.break_tie(node, tip, arrived),
            chosen => chosen,
        };
        if chosen != arrived {
            self.pass_over(node, arrived, chosen);
        }
        chosen
    }

    #[inline(always)]
    fn rule_choice(&mut self, node: NodeId, tip: BlockId, arrived: BlockId) -> BlockId {
        match &self.choice {
            Choice::Ghost => self.ghost.choose(&self.tree, node, tip, arrived),
            choice => choice.choose(&self.tree.view(Some(node)), tip, arrived),
        }
    }

    /// Whether one published tip is better than another, judged by the two chains alone.
    pub(crate) fn beats(&self, one: BlockId, other: BlockId) -> bool {
        let choice =
            if matches!(self.choice, Choice::Ghost) { &Choice::MostWork } else { &self.choice };
        choice.choose(&self.tree.view(Some(self.public)), other, one) != other
    }

    #[inline(never)]
    fn break_tie(&mut self, node: NodeId, tip: BlockId, arrived: BlockId) -> BlockId {
        let is_tie = self.choice.choose(&self.tree.view(Some(node)), arrived, tip) == arrived;
        let breaker = self.tie_breaker.as_mut().filter(|_| is_tie);
        breaker.map_or(tip, |breaker| breaker.choose(&self.tree, node, tip, arrived))
    }

    /// Gives up on a block reaching a node by itself, and so on those held for it.
    pub(crate) fn lose(&mut self, node: NodeId, block: BlockId) {
        let mut lost = vec![block];
        while let Some(block) = lost.pop() {
            self.lost.insert((node, block));
            lost.extend(self.take_held_children(node, block));
        }
    }

    #[inline]
    pub(crate) fn take_held_children(&mut self, node: NodeId, parent: BlockId) -> Vec<BlockId> {
        let is_child = |block: &mut BlockId| self.tree.parent(*block) == parent;
        self.held[node.index()].extract_if(.., is_child).collect()
    }

    /// How many blocks the rules need before the last one that all tips descend from.
    pub(crate) fn lookback(&self) -> u64 {
        let uncles = self.model.settings.uncles().map_or(0, |_| crate::uncles::MAX_AGE);
        let rules = self.model.schedule.rules().filter(|_| !self.has_true_times);
        let medians = rules.map(|rule| rule.timestamp_limits().median_of);
        medians.fold(self.choice.lookback().max(uncles), u64::max)
    }

    /// Drops the blocks made before `root`.
    pub(crate) fn settle(&mut self, root: BlockId) {
        self.tree.settle(root);
        self.facts.drop_before(root);
        self.anchors.iter_mut().for_each(|anchors| anchors.drop_before(root));
        self.lost.retain(|&(_, block)| self.facts.contains(block));
        self.ghost.retain(|block| self.facts.contains(block));
    }

    /// `known` saves a logarithm when the difficulty has not changed.
    #[inline]
    fn outlook(&self, block: BlockId, known: Odds) -> Outlook {
        let mut ancestry = self.tree.ancestry(block);
        let rule = self.model.schedule.after(ancestry.tip().height);
        if let Some(anchors) = &self.anchors {
            ancestry = ancestry.under_rule(&anchors[block], rule.lookback());
        }
        let next = rule.next(&ancestry);
        let first = if next == known.difficulty { known } else { self.odds(next) };
        let later = rule.later(&ancestry);
        let step = |(after, difficulty)| (ancestry.tip().timestamp + after, self.odds(difficulty));
        let later = (!later.is_empty()).then(|| Arc::new(later.into_iter().map(step).collect()));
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
