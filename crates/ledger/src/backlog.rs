//! The transactions that wait, in the order in which blocks take them. With it a block of an
//! overloaded chain costs what it holds, and not what is left behind.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use crate::{Capacity, Offer, Tx};

/// Transactions whose sizes, and whose gas limits, lie within a factor of two.
struct Class {
    /// None of them has less.
    least: Tx,
    offers: BTreeSet<Offer>,
}

/// It serves all nodes. A block that is nearly full passes over whole classes.
#[derive(Default)]
pub(crate) struct Backlog(BTreeMap<[u32; 2], Class>);

fn class_of(tx: &Tx) -> [u32; 2] {
    [tx.bytes, tx.gas_limit].map(u64::leading_zeros)
}

impl Backlog {
    pub(crate) fn insert(&mut self, tx: &Tx, index: u32) {
        let Class { least, offers } =
            self.0.entry(class_of(tx)).or_insert(Class { least: *tx, offers: BTreeSet::new() });
        least.bytes = least.bytes.min(tx.bytes);
        least.gas_limit = least.gas_limit.min(tx.gas_limit);
        offers.insert(Offer::new(tx, index));
    }

    pub(crate) fn remove(&mut self, tx: &Tx, index: u32) {
        if let Some(class) = self.0.get_mut(&class_of(tx)) {
            class.offers.remove(&Offer::new(tx, index));
        }
    }

    /// As [`fill`](crate::fill) does, from those that `pooled` knows.
    pub(crate) fn fill<'a>(
        &self,
        mut room: Capacity,
        pooled: impl Fn(u32) -> Option<&'a Tx>,
    ) -> Vec<u32> {
        let mut classes = Vec::from_iter(self.0.values().map(|class| (class, class.offers.iter())));
        let firsts =
            classes.iter_mut().zip(0..).filter_map(|((_, rest), at)| Some((rest.next()?, at)));
        let (mut heads, mut taken) = (BinaryHeap::from_iter(firsts.map(Reverse)), Vec::new());
        while let Some(Reverse((offer, at))) = heads.pop() {
            if pooled(offer.index).is_some_and(|tx| room.take(tx)) {
                taken.push(offer.index);
            }
            let (class, rest) = &mut classes[at];
            if room.holds(&class.least) {
                heads.extend(rest.next().map(|next| Reverse((next, at))));
            }
        }
        taken
    }
}

#[cfg(test)]
mod tests {
    use chainsim_engine::Seed;

    use super::*;

    #[test]
    fn it_takes_what_a_look_at_every_transaction_would() {
        for seed in 0..200 {
            let rng = &mut Seed::new(seed, 0).stream("", 0);
            let [bytes, gas, prices] = [0; 3].map(|_| 1 << rng.below(12));
            let txs = Vec::from_iter((0..300).map(|_| {
                let (bytes, gas_limit, priority) =
                    (rng.below(bytes), rng.below(gas), rng.below(prices) as f64);
                Tx { bytes, gas_limit, gas_used: gas_limit / 2, priority, ..Tx::default() }
            }));
            let (mut backlog, tx) = (Backlog::default(), |index: u32| &txs[index as usize]);
            (0..300).for_each(|index| backlog.insert(tx(index), index));
            (0..300).step_by(7).for_each(|index| backlog.remove(tx(index), index));
            let room = Capacity { bytes: rng.below(30 * bytes), gas: rng.below(30 * gas) };
            let left = (0..300).filter(|index| index % 7 > 0 && index % 5 > 0);
            let offers = left.map(|index| Offer::new(tx(index), index)).collect();
            let taken = backlog.fill(room, |index| (index % 5 > 0).then(|| tx(index)));
            assert_eq!(taken, crate::fill(offers, room, tx), "{seed}");
        }
    }
}
