//! Finality in a chain that forks: a block is final once it lies deep enough.

use std::num::NonZero;

use chainsim_engine::NodeId;

use crate::Made;

/// At least this far below the main chain's tip, a rival block is still looked at.
const RIVAL_DEPTH: u64 = 64;

/// The depth at which a block is final, unless the scenario gives one.
pub const USUAL_CONFIRMATIONS: NonZero<u32> = NonZero::new(6).expect("it is not zero");

/// Finds the block that another makes final.
pub struct Confirmations {
    /// The block itself is the first.
    needed: u64,
    /// By node: the greatest height that it has had, or that does not count for it.
    tops: Vec<u64>,
    /// The latest of the main chain, each at its height's low bits.
    recent: Vec<Made>,
    low_bits: u64,
}

impl Confirmations {
    /// For nodes that all start from genesis.
    pub fn new(needed: NonZero<u32>, nodes: usize) -> Self {
        let needed = u64::from(needed.get());
        let low_bits = (needed + RIVAL_DEPTH).next_power_of_two() - 1;
        Self { needed, tops: vec![0; nodes], recent: Vec::new(), low_bits }
    }

    /// Whether a node has a block of this height for the first time, and so one more is final.
    #[inline(always)]
    pub fn rises(&mut self, node: NodeId, height: u64) -> bool {
        let top = &mut self.tops[node.index()];
        let rises = height > *top;
        if rises {
            *top = height;
        }
        rises
    }

    /// The same for all nodes but one. Returns how many those are, and how many of them rise.
    #[inline(always)]
    pub fn rise_all_but(&mut self, except: NodeId, height: u64) -> [u32; 2] {
        let (own, mut risers) = (std::mem::replace(&mut self.tops[except.index()], height), 0);
        for top in &mut self.tops {
            risers += u32::from(height > *top);
            *top = height.max(*top);
        }
        self.tops[except.index()] = own;
        [self.tops.len() as u32 - 1, risers]
    }

    /// Leaves out a node's blocks up to a height: all of an attacker's, or those of an outage.
    pub fn pass_over(&mut self, node: NodeId, height: u64) {
        self.rises(node, height);
    }

    /// How many of the last blocks of a branch that a node has followed were final to it.
    pub fn final_among(&self, blocks: u64) -> u64 {
        blocks.saturating_sub(self.needed - 1)
    }

    /// Takes the next block of the main chain.
    #[inline]
    pub fn extend(&mut self, block: Made) {
        let place = (block.height & self.low_bits) as usize;
        match self.recent.get_mut(place) {
            Some(old) => *old = block,
            None => self.recent.resize(place + 1, block),
        }
    }

    /// The main block that one at `height` makes final, if its last `stale` are off the main chain.
    #[inline]
    pub fn made_final(&self, height: u64, stale: u64) -> Option<&Made> {
        let wanted = (height + 1).checked_sub(self.needed).filter(|_| stale < self.needed)?;
        self.recent.get((wanted & self.low_bits) as usize).filter(|made| made.height == wanted)
    }
}
