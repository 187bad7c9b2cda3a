//! Transactions that wait only at the node where they were made, as in a DAG.

use std::collections::{BTreeMap, VecDeque};

use chainsim_engine::{NodeId, Rng, Span, Time};
use chainsim_ledger::{Receipt, Submission};

use super::market::{Market, Outcome};

pub(super) struct Tx {
    pub(super) sent: Time,
    pub(super) bytes: u64,
    /// The node whose pool it is in, or goes back to.
    owner: NodeId,
    /// In a fee market.
    price: Option<Box<chainsim_ledger::Tx>>,
}

/// The transactions of one block of a DAG.
#[derive(Clone, Copy, Default)]
pub struct Bundle {
    /// 0 if it is empty.
    pub(super) id: u64,
    /// How many they are.
    pub txs: u64,
    /// Their size.
    pub bytes: u64,
    /// The CPU time to validate them, by `transactions.check`.
    pub check_time: Span,
    /// The sum of the times at which they were sent, in nanoseconds.
    pub(super) sent_sum: u128,
    /// Whether one that waited did not fit.
    pub(super) is_full: bool,
}

/// What the first honest commit of a height has confirmed.
pub struct Confirmation {
    pub(super) txs: Vec<Tx>,
    /// Whether it also holds some that were confirmed before, or that an author has taken back.
    pub(super) repeats: bool,
}

/// Each transaction is in one queue or in one bundle, until it is confirmed.
pub(super) struct OwnPools {
    /// By node, oldest first.
    queues: Vec<VecDeque<Tx>>,
    bundles: BTreeMap<u64, Vec<Tx>>,
    last_id: u64,
    /// The nodes that users can reach, in order.
    pub(super) reachable: Vec<NodeId>,
    redirects: Rng,
}

impl OwnPools {
    pub(super) fn new(nodes: usize, redirects: Rng) -> Self {
        let queues = (0..nodes).map(|_| VecDeque::new()).collect();
        Self { queues, bundles: BTreeMap::new(), last_id: 0, reachable: Vec::new(), redirects }
    }

    /// A transaction from a file may name a node that is down.
    pub(super) fn add(
        &mut self,
        tx: Submission,
        price: Option<chainsim_ledger::Tx>,
        is_recorded: bool,
    ) {
        let node = match is_recorded && self.reachable.binary_search(&tx.creator).is_err() {
            true => self.reachable[self.redirects.below(self.reachable.len() as u64) as usize],
            false => tx.creator,
        };
        let tx = Tx { sent: tx.sent, bytes: tx.bytes, owner: node, price: price.map(Box::new) };
        self.queues[node.index()].push_back(tx);
    }

    /// A node's oldest transactions, up to the first that does not fit.
    pub(super) fn take(&mut self, node: NodeId, room: u64, check: Span) -> Bundle {
        let (queue, mut bytes) = (&mut self.queues[node.index()], 0u64);
        let fit = queue.iter().take_while(|tx| {
            bytes = bytes.saturating_add(tx.bytes);
            bytes <= room
        });
        let txs = queue.drain(..fit.count()).collect();
        let is_full = !queue.is_empty();
        self.bundle(txs, is_full, check)
    }

    /// The same by the tip that each would pay after the node's last commit. Also returns when those
    /// were sent that the pool evicts.
    pub(super) fn take_by_price(
        &mut self,
        node: NodeId,
        market: &Market,
        room: (Option<&Receipt>, u64),
        check: Span,
    ) -> (Bundle, Vec<Time>) {
        let queue = &mut self.queues[node.index()];
        let prices = Vec::from_iter(queue.iter().filter_map(|tx| tx.price.as_deref()));
        let (outcomes, receipt) = market.clear(&prices, |_| true, room);
        let (mut txs, mut evicted) = (Vec::new(), Vec::new());
        for (tx, outcome) in std::mem::take(queue).into_iter().zip(outcomes) {
            match outcome {
                Outcome::Waits => queue.push_back(tx),
                Outcome::Taken => txs.push(tx),
                Outcome::Evicted => evicted.push(tx.sent),
            }
        }
        (self.bundle(txs, receipt.left_out > 0, check), evicted)
    }

    fn bundle(&mut self, txs: Vec<Tx>, is_full: bool, check: Span) -> Bundle {
        let mut bundle = Bundle { is_full, ..Bundle::default() };
        if !txs.is_empty() {
            self.last_id += 1;
            bundle.id = self.last_id;
            bundle.txs = txs.len() as u64;
            bundle.bytes = txs.iter().map(|tx| tx.bytes).sum();
            bundle.sent_sum = txs.iter().map(|tx| u128::from(tx.sent.nanos())).sum();
            bundle.check_time = check * bundle.txs;
            self.bundles.insert(bundle.id, txs);
        }
        bundle
    }

    pub(super) fn take_back(&mut self, bundle: &Bundle) {
        if let Some(txs) = self.bundles.remove(&bundle.id) {
            self.requeue(txs);
        }
    }

    /// They have one owner, and are in order.
    fn requeue(&mut self, mut txs: Vec<Tx>) {
        let Some(&Tx { owner, sent: newest, .. }) = txs.last() else { return };
        let queue = &mut self.queues[owner.index()];
        txs.extend(queue.drain(..queue.partition_point(|tx| tx.sent < newest)));
        txs.sort_by_key(|tx| tx.sent);
        txs.into_iter().rev().for_each(|tx| queue.push_front(tx));
    }

    /// In a fee market, one commit is one block. Returns the places of those that it takes among the
    /// transactions of some bundles, in order, and the sum of their times of sending.
    pub(super) fn execute(
        &self,
        bundles: &[u64],
        market: &Market,
        parent: Option<&Receipt>,
    ) -> (Vec<u32>, u128, Receipt) {
        let all = bundles.iter().filter_map(|id| self.bundles.get(id)).flatten();
        let txs = Vec::from_iter(all.filter_map(|tx| Some((tx.sent, tx.price.as_deref()?))));
        let price = |place: u32| txs[place as usize].1;
        let (mut taken, receipt) = market.rules.fill(parent, u64::MAX, 0..txs.len() as u32, price);
        taken.sort_unstable();
        let sent_sum = taken.iter().map(|&place| u128::from(txs[place as usize].0.nanos())).sum();
        (taken, sent_sum, receipt)
    }

    /// If only some places are `taken`, the other transactions go back to their pools.
    pub(super) fn confirm(&mut self, bundles: &[u64], taken: Option<&[u32]>) -> Confirmation {
        let (mut confirmation, mut places) =
            (Confirmation { txs: Vec::new(), repeats: false }, 0..);
        for id in bundles {
            let Some(mut txs) = self.bundles.remove(id) else {
                confirmation.repeats = true;
                continue;
            };
            if let Some(taken) = taken {
                let is_left =
                    |_: &mut Tx| places.next().is_some_and(|at| taken.binary_search(&at).is_err());
                self.requeue(txs.extract_if(.., is_left).collect());
            }
            confirmation.txs.extend(txs);
        }
        confirmation
    }

    /// When those were sent that are not confirmed.
    pub(super) fn unconfirmed(&self) -> impl Iterator<Item = Time> {
        self.queues.iter().flatten().chain(self.bundles.values().flatten()).map(|tx| tx.sent)
    }
}

#[cfg(test)]
mod tests {
    use chainsim_engine::Seed;

    use super::*;

    #[test]
    fn lost_bundles_go_back_oldest_first_and_none_is_confirmed_twice() {
        let (mut pools, node) = (OwnPools::new(1, Seed::new(0, 0).stream("test", 0)), NodeId(0));
        for secs in 1..=5 {
            pools.add(
                Submission { sent: Time::from_secs(secs), creator: node, bytes: 10 },
                None,
                false,
            );
        }
        let lost = [(); 2].map(|()| pools.take(node, 25, Span::ZERO));
        assert!(lost.iter().all(|bundle| bundle.txs == 2 && bundle.is_full));
        lost.iter().for_each(|bundle| pools.take_back(bundle));
        let again = pools.take(node, 30, Span::ZERO);
        let confirmed = pools.confirm(&[again.id], None);
        assert_eq!(Vec::from_iter(confirmed.txs.iter().map(|tx| tx.sent.secs())), [1.0, 2.0, 3.0]);
        assert_eq!(pools.unconfirmed().count(), 2);
        assert!(!confirmed.repeats && pools.confirm(&[again.id], None).repeats);
        assert!(pools.confirm(&[lost[0].id], None).repeats);
    }
}
