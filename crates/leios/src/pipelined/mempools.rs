//! The two mempools of the pipelined variants, ordered by id.

use crate::bits::Bits;
use crate::parameters::Parameters;
use crate::store::{Store, Tx, TxId};

const PRAOS: usize = 0;
/// Always a part of the Praos mempool, so no two of its transactions conflict.
const LEIOS: usize = 1;
const PRAOS_INPUT: usize = 2;
const BARRED_INPUT: usize = 3;

#[derive(Default)]
pub(super) struct Mempools {
    bits: Bits<4>,
    /// Of the Praos mempool.
    pub(super) bytes: u64,
}

/// The shard of a block that is made in a slot.
pub(super) fn shard_of(slot: u64, vrf: u64, Parameters { pipeline, tx, .. }: &Parameters) -> u32 {
    let group = slot / pipeline.shard_period_slots % pipeline.shard_groups;
    let width = u64::from(tx.shards) / pipeline.shard_groups;
    (group * width + vrf % width) as u32
}

impl Mempools {
    /// Returns false if the Praos mempool spends its input already.
    #[inline(always)]
    pub(super) fn admit(&mut self, tx: TxId, store: &Store) -> bool {
        let input = store[tx].input.0;
        let is_new = !self.bits.put(PRAOS_INPUT, input, true);
        if is_new {
            self.bytes += u64::from(store[tx].bytes);
            self.bits.put(PRAOS, tx.0, true);
            self.bits.put(LEIOS, tx.0, !self.bits.get(BARRED_INPUT, input));
        }
        is_new
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, tx: TxId) {
        self.bits.prefetch(tx.0);
    }

    pub(super) fn praos(&self) -> Vec<TxId> {
        self.bits.ids(PRAOS).map(TxId).collect()
    }

    /// The transactions of the Leios mempool that may enter a block of a shard.
    pub(super) fn leios(&self, shard: u32, shards: u32, store: &Store) -> Vec<TxId> {
        let may_enter = |tx: &TxId| {
            let Tx { shard: first, extra_shards, .. } = store[*tx];
            shard.checked_sub(first).unwrap_or_else(|| shards - first + shard) <= extra_shards
        };
        self.bits.ids(LEIOS).map(TxId).filter(may_enter).collect()
    }

    pub(super) fn leave_both(&mut self, tx: TxId, store: &Store) {
        if self.bits.put(PRAOS, tx.0, false) {
            self.bytes -= u64::from(store[tx].bytes);
            self.bits.put(LEIOS, tx.0, false);
            self.bits.put(PRAOS_INPUT, store[tx].input.0, false);
        }
    }

    pub(super) fn leave_leios(&mut self, txs: &[TxId]) {
        txs.iter().for_each(|tx| _ = self.bits.put(LEIOS, tx.0, false));
    }

    /// Another node's IB, or EB of transactions, has been validated.
    pub(super) fn prune(&mut self, txs: &[TxId], parameters: &Parameters, store: &Store) {
        self.leave_leios(txs);
        if parameters.mempool.prunes_aggressively {
            for &tx in txs {
                self.bits.put(BARRED_INPUT, store[tx].input.0, true);
                store.spenders(tx).for_each(|rival| _ = self.bits.put(LEIOS, rival.0, false));
            }
        }
    }
}
