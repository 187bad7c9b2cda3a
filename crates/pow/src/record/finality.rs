//! When blocks become final, and which final ones are dropped.

use chainsim_engine::Time;
use chainsim_ledger::BlockId;
use chainsim_model::Made;

use super::Recorder;
use super::spread::Spread;
use crate::chain::{Chain, Facts};

impl Recorder<'_> {
    /// Counts what a settled block has made final, and returns how the block spread.
    #[inline(always)]
    pub(super) fn settle_finality(
        &mut self,
        chain: &Chain<'_>,
        (block, height, facts): (BlockId, u64, &Facts),
        is_main: bool,
    ) -> &Spread {
        let stale =
            if is_main { 0 } else { self.spreads.stale_below(block, chain.tree.parent(block)) + 1 };
        if is_main {
            let created = |pools: &chainsim_ledger::Pools| {
                facts.txs().iter().map(|&tx| u128::from(pools.get(tx).created.nanos())).sum()
            };
            let (txs, created_nanos) = (facts.txs().len() as u64, chain.pools().map_or(0, created));
            self.confirmations.extend(Made { height, time: facts.mined_at, txs, created_nanos });
        }
        let spread = self.spreads.of(block);
        spread.stale = stale;
        if let Some(made) = self.confirmations.made_final(height, stale) {
            self.periods
                .record(made.time, made.height, |tally| tally.common.add_final(made, spread.rises));
        }
        spread
    }

    /// An honest node was on the chain of `own`, and that of `other` holds.
    #[inline(never)]
    pub(crate) fn count_violations(
        &mut self,
        now: Time,
        own: BlockId,
        other: BlockId,
        chain: &Chain<'_>,
    ) {
        let (tree, height) = (&chain.tree, |block| chain.tree.header(block).height);
        let dropped = height(own) - height(tree.common_ancestor(own, other));
        let shallow = dropped - self.confirmations.final_among(dropped);
        for block in tree.lineage(own).take(dropped as usize).skip(shallow as usize) {
            if self.violated.insert(block) {
                self.periods.record(now, height(other), |tally| tally.common.violations += 1);
            }
        }
    }

    /// Forgets the blocks before the root. Those that stay keep what they need of their parents.
    pub(crate) fn drop_before(&mut self, root: BlockId, chain: &Chain<'_>) {
        for block in chain
            .tree
            .blocks()
            .skip(1)
            .filter(|&block| !chain.facts.contains(chain.tree.parent(block)))
        {
            self.spreads.of(block).stale =
                self.spreads.stale_below(block, chain.tree.parent(block));
        }
        self.spreads.drop_before(root);
        self.violated.retain(|&block| chain.facts.contains(block));
    }
}
