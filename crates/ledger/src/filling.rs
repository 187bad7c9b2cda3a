//! Filling a block: by falling priority, each transaction that still fits.

use crate::Tx;

/// The room in a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity {
    /// Bytes.
    pub bytes: u64,
    /// Gas.
    pub gas: u64,
}

impl Capacity {
    /// Whether a transaction fits.
    #[inline]
    pub fn holds(&self, tx: &Tx) -> bool {
        tx.bytes <= self.bytes && tx.gas_limit <= self.gas
    }
}

/// A transaction's place in the queue for a block: by priority, then the older first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Offer {
    falling_priority: u64,
    pub(crate) index: u32,
}

impl Offer {
    /// For the transaction at `index`. An older one has a lower index.
    #[inline]
    pub fn new(tx: &Tx, index: u32) -> Self {
        // The bits of floats that are not negative rise with their values.
        Self { falling_priority: !tx.priority.abs().to_bits(), index }
    }
}

/// The indices of the transactions that a block takes, in order.
///
/// A block seldom takes much of a pool, so only a batch of the best is sorted at a time.
pub fn fill<'a>(
    mut offers: Vec<Offer>,
    mut room: Capacity,
    tx: impl Fn(u32) -> &'a Tx,
) -> Vec<u32> {
    let (mut taken, mut batch) = (Vec::new(), 1024);
    while !offers.is_empty() {
        batch = offers.len().min(2 * batch);
        offers.select_nth_unstable(batch - 1);
        offers[..batch].sort_unstable();
        for Offer { index, .. } in offers.drain(..batch) {
            if room.holds(tx(index)) {
                room = Capacity {
                    bytes: room.bytes - tx(index).bytes,
                    gas: room.gas - tx(index).gas_used,
                };
                taken.push(index);
            }
        }
        offers.retain(|offer| room.holds(tx(offer.index)));
    }
    taken
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(txs: &[Tx], room: Capacity) -> Vec<u32> {
        let offers = txs.iter().zip(0..).map(|(tx, index)| Offer::new(tx, index)).collect();
        fill(offers, room, |index| &txs[index as usize])
    }

    #[test]
    fn the_limit_must_fit_and_only_the_gas_used_is_taken() {
        let txs = [(60, 90, 9.0), (30, 50, 8.0), (30, 40, 7.0), (10, 10, 7.0), (1, 1, 1.0)].map(
            |(gas_used, gas_limit, priority)| Tx { gas_used, gas_limit, priority, ..Tx::default() },
        );
        assert_eq!(filled(&txs, Capacity { bytes: 0, gas: 100 }), [0, 2, 3]);
    }

    #[test]
    fn batches_equal_one_pass_in_order() {
        let mut rng = chainsim_engine::Seed::new(0, 0).stream("test", 0);
        for bytes in [0, 700, 100_000, 900_000, 9_000_000] {
            let draw =
                |_| Tx { bytes: rng.below(400), priority: rng.below(500) as f64, ..Tx::default() };
            let txs: Vec<Tx> = (0..9000).map(draw).collect();
            let (mut expected, mut room): (Vec<u32>, u64) = ((0..9000).collect(), bytes);
            expected.sort_by_key(|&index| -(txs[index as usize].priority as i64));
            expected.retain(|&index| {
                room.checked_sub(txs[index as usize].bytes).inspect(|&left| room = left).is_some()
            });
            assert_eq!(filled(&txs, Capacity { bytes, gas: 0 }), expected);
        }
    }
}
