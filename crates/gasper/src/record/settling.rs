//! Counts the blocks, votes and transactions whose fate is known.

use chainsim_node::engine::Time;
use chainsim_node::forks::{BlockFacts, ForkingChain};
use chainsim_node::ledger::{BlockId, Fate, Transfer};
use chainsim_node::model::{Cell, TableLayout};

use super::Recorder;
use crate::behaviour::HONEST;
use crate::clock::Slot;
use crate::world::World;

pub(crate) const TABLES: &[TableLayout] = &[TableLayout::new(
    "blocks",
    &["block", "slot", "height", "time_s", "producer", "parent", "main", "txs", "bytes"],
    &["producer"],
)];

impl Recorder<'_> {
    /// Counts the blocks after the root, up to `last`, by whether they lead to `tip`.
    pub(crate) fn settle(&mut self, world: &mut World<'_>, tip: BlockId, last: Option<BlockId>) {
        self.settle_votes(world, tip, last.map_or(Slot::MAX, |last| world.facts(last).slot));
        let is_due =
            |(block, _): &(BlockId, bool)| last.is_none_or(|last| block.number() <= last.number());
        for (block, is_main) in world.store.tree.fates(tip).take_while(is_due) {
            self.settle_block(world, block, is_main);
            let (height, store) = (world.height(block), &mut world.store);
            if is_main && let Some(pools) = &mut store.pools {
                let facts = &store.facts[block];
                pools.confirm(facts.txs(), (height, facts.made_at), facts.receipt());
            }
        }
    }

    fn settle_votes(&mut self, world: &World<'_>, tip: BlockId, before: Slot) {
        while let Some((slot, head, weight)) = self.cast.pop_front_if(|cast| cast.0 < before) {
            let main = world.block_at(tip, slot).expect("the votes of dropped blocks are settled");
            self.periods.record(world.clock.start(slot), world.height(main), |tally| {
                tally.head_votes[0] += if head == main { weight } else { 0 };
                tally.head_votes[1] += weight;
            });
        }
    }

    fn settle_block(&mut self, world: &World<'_>, block: BlockId, is_main: bool) {
        let (header, facts) = (world.store.tree.header(block), world.facts(block));
        let (time, height, maker) =
            (facts.made_at, header.height, header.miner.unwrap_or_default());
        if let Some(table) = &mut self.table {
            table.row(&[
                Cell::Count(block.number().into()),
                Cell::Count(facts.slot.into()),
                Cell::Count(height),
                Cell::Number(Some(time.secs())),
                Cell::Text(self.model.roster().name(maker)),
                Cell::Count(world.store.tree.parent(block).number().into()),
                Cell::Flag(is_main),
                Cell::Count(facts.txs().len() as u64),
                Cell::Count(world.bytes(block)),
            ]);
        }
        self.nodes[maker.index()].blocks[usize::from(is_main)] += 1;
        self.periods.record(time, height, |tally| tally.total_blocks += 1);
        if !is_main {
            return;
        }
        let (since, times): (Time, _) =
            (std::mem::replace(&mut self.settled_at, time), self.spreads.times(block));
        if let Some(payload) = &facts.payload {
            self.backlog.sample(time, payload.load);
            self.full_blocks += u64::from(payload.is_full);
        }
        self.periods.reach(height, time);
        self.periods.record(header.timestamp, height, |tally| tally.filled_slots += 1);
        self.periods.record(time, height, |tally| {
            tally.gaps.add(time - since);
            tally.attacker_blocks += u64::from(self.model.behaviours[maker.index()] != HONEST);
            tally.confirmed_txs += facts.txs().len() as u64;
            facts.receipt().into_iter().for_each(|receipt| tally.market.add(receipt));
            for (sum, taken) in tally.propagation.iter_mut().zip(times) {
                taken.into_iter().for_each(|taken| sum.add(taken));
            }
        });
    }

    pub(crate) fn settle_tx(&mut self, transfer: &Transfer, fate: Fate) {
        fate.record(transfer, &mut self.periods, |tally| (&mut tally.common, &mut tally.latency));
    }
}
