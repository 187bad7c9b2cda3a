//! Filling a block: by falling priority, each transaction that still fits.

use crate::{FeeMarket, PRICED_OUT, Tx};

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

    /// Gives a transaction its room, if it fits.
    #[inline]
    pub fn take(&mut self, tx: &Tx) -> bool {
        let fits = self.holds(tx);
        if fits {
            *self = Self { bytes: self.bytes - tx.bytes, gas: self.gas - tx.gas_used };
        }
        fits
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
        Self::at(tx.priority.abs().to_bits(), index)
    }

    #[inline]
    pub(crate) fn at(priority: u64, index: u32) -> Self {
        Self { falling_priority: !priority, index }
    }
}

/// Why transactions wait in a chain that forks, as a clause that can follow "because". It takes
/// how many main blocks were full, how many there are, and what is saturated.
pub fn backlog_cause(
    market: Option<FeeMarket>,
    [full, blocks]: [u64; 2],
    saturation: Option<String>,
) -> String {
    let cause = match full {
        _ if market.is_some() => PRICED_OUT.into(),
        0 => "too few blocks join the main chain, or the transactions do not reach their makers"
            .into(),
        _ => format!("blocks have too little room ({full} of the {blocks} main blocks were full)"),
    };
    saturation.map_or(cause.clone(), |limit| format!("{limit}, and {cause}"))
}

/// The indices of the transactions that a pool with these caps, of count and of bytes, gives up.
pub fn evict<'a>(
    waiting: impl Iterator<Item = u32>,
    [max_count, max_bytes]: [u64; 2],
    tx: impl Fn(u32) -> &'a Tx,
) -> Vec<u32> {
    let mut offers = Vec::from_iter(waiting.map(|index| Offer::new(tx(index), index)));
    let total = offers.iter().fold(0u64, |sum, offer| sum.saturating_add(tx(offer.index).bytes));
    if offers.len() as u64 <= max_count && total <= max_bytes {
        return Vec::new();
    }
    offers.sort_unstable();
    let mut bytes = 0u64;
    let kept = (1..=max_count).zip(&offers).take_while(|(_, offer)| {
        bytes = bytes.saturating_add(tx(offer.index).bytes);
        bytes <= max_bytes
    });
    offers[kept.count()..].iter().map(|offer| offer.index).collect()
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
        let best = offers.drain(..batch).map(|offer| offer.index);
        taken.extend(best.filter(|&index| room.take(tx(index))));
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
