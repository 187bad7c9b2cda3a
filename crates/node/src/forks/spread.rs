//! How long blocks take to reach half of the nodes, and nine tenths.

use chainsim_engine::{Span, Time};
use chainsim_ledger::{BlockId, BlockMap};
use chainsim_model::Sum;

const PERCENTS: [u32; 2] = [50, 90];

/// How far a block has come since it was published.
#[derive(Default)]
pub(super) struct Spread {
    pub(super) holders: u32,
    needed: [u32; 2],
    since: Time,
    /// When honest nodes got it as their first block of its height.
    pub(super) rises: Sum,
    /// How many blocks of its chain are stale, once it is settled. Before that, those of a parent
    /// that is forgotten.
    pub(super) stale: u64,
    /// By `PERCENTS`.
    pub(super) times: [Option<Span>; 2],
}

impl Spread {
    #[inline(always)]
    fn reach(&mut self, nodes: u32, now: Time) {
        let first = self.holders + 1;
        self.holders += nodes;
        for (needed, time) in self.needed.into_iter().zip(&mut self.times) {
            if needed.wrapping_sub(first) < nodes {
                *time = Some(now - self.since);
            }
        }
    }
}

/// How far each block that is not settled has come.
pub struct Spreads {
    blocks: BlockMap<Spread>,
    needed: [u32; 2],
}

impl Default for Spreads {
    fn default() -> Self {
        Self { blocks: BlockMap::new(Spread::default()), needed: [0; 2] }
    }
}

impl Spreads {
    /// Propagation is measured against the nodes that are online when a block is published.
    pub fn set_audience(&mut self, online: u32) {
        self.needed = PERCENTS.map(|percent| (online * percent).div_ceil(100));
    }

    /// Of a block that is not settled.
    #[inline(always)]
    pub(super) fn of(&mut self, block: BlockId) -> &mut Spread {
        while !self.blocks.contains(block) {
            self.blocks.push(Spread::default());
        }
        &mut self.blocks[block]
    }

    /// A block is published.
    #[inline(always)]
    pub fn publish(&mut self, block: BlockId, now: Time) {
        let needed = self.needed;
        let spread = self.of(block);
        (spread.needed, spread.since) = (needed, now);
    }

    /// Some nodes have a block, and for some of those it is the first of its height.
    #[inline(always)]
    pub(super) fn connect(&mut self, block: BlockId, now: Time, [nodes, risers]: [u32; 2]) {
        let spread = &mut self.blocks[block];
        spread.rises.add_many(u128::from(now.nanos()) * u128::from(risers), risers.into());
        spread.reach(nodes, now);
    }

    /// How long a block took to reach half of the nodes, and nine tenths.
    pub fn times(&mut self, block: BlockId) -> [Option<Span>; 2] {
        self.of(block).times
    }

    /// One more node has a published block.
    #[inline(always)]
    pub fn reach(&mut self, block: BlockId, now: Time) {
        self.blocks[block].reach(1, now);
    }

    /// How many of a block's ancestors are stale. Its parent must be settled.
    pub(super) fn stale_below(&mut self, block: BlockId, parent: BlockId) -> u64 {
        self.of(block);
        self.blocks[if self.blocks.contains(parent) { parent } else { block }].stale
    }

    /// Forgets the blocks that were made before a new root.
    pub fn drop_before(&mut self, root: BlockId) {
        self.of(root);
        self.blocks.drop_before(root);
    }
}
