//! How blocks spread, when they become final, and which final ones are dropped.

use std::collections::HashMap;

use chainsim_engine::{NodeId, Span, Time};
use chainsim_ledger::{BlockId, BlockTree, Pools};
use chainsim_model::{Confirmations, Made, Sum};

use super::spread::Spreads;
use super::store::{BlockFacts, BlockStore};

/// What an observer keeps of the blocks that are not settled.
pub struct Finality {
    /// How deep a block is final, and which nodes count.
    pub confirmations: Confirmations,
    spreads: Spreads,
    /// The final blocks that a node has dropped. Each names an ancestor above which all are dropped
    /// too, so that nodes that swing between two long branches do not count them over and over.
    violated: HashMap<BlockId, BlockId>,
}

impl Finality {
    /// With genesis alone.
    pub fn new(confirmations: Confirmations) -> Self {
        Self { confirmations, spreads: Spreads::default(), violated: HashMap::new() }
    }

    /// Propagation is measured against the nodes that are online when a block is published.
    pub fn set_audience(&mut self, online: u32) {
        self.spreads.set_audience(online);
    }

    /// A block is published.
    #[inline(always)]
    pub fn publish(&mut self, block: BlockId, now: Time) {
        self.spreads.publish(block, now);
    }

    /// One more node has a published block and its ancestors.
    #[inline(always)]
    pub fn connect(&mut self, now: Time, node: NodeId, block: BlockId, tree: &BlockTree) {
        let rises = self.confirmations.rises(node, tree.header(block).height);
        self.spreads.connect(block, now, [1, rises.into()]);
    }

    /// The same for all nodes but one.
    #[inline(always)]
    pub fn connect_all_but(&mut self, now: Time, except: NodeId, block: BlockId, tree: &BlockTree) {
        let counts = self.confirmations.rise_all_but(except, tree.header(block).height);
        self.spreads.connect(block, now, counts);
    }

    /// How many nodes have a block.
    pub fn holders(&mut self, block: BlockId) -> u32 {
        self.spreads.of(block).holders
    }

    /// Takes a block whose fate is known; blocks come in the order of their making. It has `count`
    /// count the main block that this one has made final, with when nodes got it. Returns how long
    /// the block took to reach half of the nodes, and nine tenths.
    #[inline(always)]
    pub fn settle<F: BlockFacts>(
        &mut self,
        store: &BlockStore<F>,
        (block, height, facts): (BlockId, u64, &F),
        is_main: bool,
        count: impl FnOnce(&Made, Sum),
    ) -> [Option<Span>; 2] {
        let stale =
            if is_main { 0 } else { self.spreads.stale_below(block, store.tree.parent(block)) + 1 };
        if is_main {
            let created = |pools: &Pools| {
                facts.txs().iter().map(|&tx| u128::from(pools.get(tx).created.nanos())).sum()
            };
            let (txs, created_nanos) =
                (facts.txs().len() as u64, store.pools.as_ref().map_or(0, created));
            self.confirmations.extend(Made { height, time: facts.made_at(), txs, created_nanos });
        }
        let spread = self.spreads.of(block);
        spread.stale = stale;
        if let Some(made) = self.confirmations.made_final(height, stale) {
            count(made, spread.rises);
        }
        spread.times
    }

    /// An honest node was on the chain of `own`, and that of `other` holds. Returns how many blocks
    /// that were final to it nobody had dropped before.
    #[inline(never)]
    pub fn violations(&mut self, own: BlockId, other: BlockId, tree: &BlockTree) -> u64 {
        let fork = tree.header(tree.common_ancestor(own, other)).height;
        let finals = self.confirmations.final_among(tree.header(own).height - fork);
        let (mut next, mut passed, mut count) = (tree.at_height(own, fork + finals), Vec::new(), 0);
        while let Some(block) =
            next.filter(|&block| tree.holds(block) && tree.header(block).height > fork)
        {
            let below = self.violated.get(&block).copied();
            count += u64::from(below.is_none());
            next = below.or(Some(tree.parent(block)));
            passed.push(block);
        }
        self.violated.extend(
            next.into_iter().flat_map(|below| passed.iter().map(move |&block| (block, below))),
        );
        count
    }

    /// Forgets the blocks that the store has dropped. Those that stay keep what they need of their parents.
    pub fn follow<F>(&mut self, BlockStore { tree, facts, .. }: &BlockStore<F>) {
        for block in tree.blocks().skip(1).filter(|&block| !facts.contains(tree.parent(block))) {
            self.spreads.of(block).stale = self.spreads.stale_below(block, tree.parent(block));
        }
        self.spreads.drop_before(tree.root());
        self.violated.retain(|&block, _| facts.contains(block));
    }
}
