//! What became of each transaction of the load, as the final main chain has it.

use chainsim_node::engine::Time;
use chainsim_node::model::{Backlog, Figures, Load};

use super::Recorder;
use super::by_id::ById;
use super::figures::put_waits;
use super::statistics::Spread;
use super::tally::{Tally, Volume};
use crate::store::{Kind, Store, TxId};

/// Each transaction that was generated is confirmed, pending, dropped or rejected.
#[derive(Default)]
pub(super) struct Fates {
    pending: Volume,
    pending_ages: Spread,
    pub(super) backlog: Backlog,
}

impl Fates {
    pub(super) fn add_figures(&self, figures: &mut Figures) {
        figures.count("tx_pending_bytes", self.pending.bytes);
        put_waits(figures, "tx_pending_age", &self.pending_ages);
    }
}

impl Recorder<'_> {
    pub(super) fn fates(&mut self, end: Time, store: &Store) -> Fates {
        let (mut block_times, mut is_confirmed) = (Vec::new(), ById::<bool>::default());
        // By input: the height of the block that spends it, or 0.
        let mut spent_at = ById::<u32>::default();
        for (height, &rb) in (1..).zip(self.chain.rbs()) {
            block_times.push(self.births.of(Kind::Rb, rb.0, store));
            for &tx in &store[rb].added.txs {
                *is_confirmed.at(tx.0) = true;
                *spent_at.at(store[tx].input.0) = height;
            }
        }

        // By block: how many transactions were born, and how many settled, since the one before.
        let mut changes = vec![(0, 0); block_times.len() + 1];
        let mut fates = Fates::default();
        for (id, progress) in self.ledger.txs.iter() {
            if !progress.is_generated() || store.is_planted(TxId(id)) {
                continue;
            }
            let tx = &store[TxId(id)];
            let next_block = block_times.partition_point(|&made| made < tx.born);
            let (is_dropped, spent) =
                (self.is_dropped.get(id), spent_at.get(tx.input.0).checked_sub(1));
            changes[next_block].0 += 1;
            if is_dropped {
                changes[next_block].1 += 1;
            } else if let Some(block) = spent {
                changes[next_block.max(block as usize)].1 += 1;
            } else {
                fates.pending.add(tx.bytes.into());
                fates.pending_ages.add((end - tx.born).nanos());
            }
            self.tallies.periods.record(
                tx.born,
                next_block as u64 + 1,
                |Tally { common, .. }| {
                    common.generated += 1;
                    common.dropped += u64::from(is_dropped);
                    common.rejected +=
                        u64::from(!is_dropped && spent.is_some() && !is_confirmed.get(id));
                    common.pending += u64::from(!is_dropped && spent.is_none());
                },
            );
        }
        let mut load = Load::default();
        for (made, (born, settled)) in block_times.into_iter().zip(changes) {
            load.generated += born;
            load.pending = load.pending + born - settled;
            fates.backlog.sample(made, load);
        }
        fates
    }
}
