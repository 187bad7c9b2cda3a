//! Transactions that wait only at the node where they were made, as in a DAG.

use std::collections::{BTreeMap, VecDeque};

use chainsim_engine::{NodeId, Rng, Span, Time};
use chainsim_ledger::Submission as Tx;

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
        let queues = vec![VecDeque::new(); nodes];
        Self { queues, bundles: BTreeMap::new(), last_id: 0, reachable: Vec::new(), redirects }
    }

    /// A transaction from a file may name a node that is down.
    pub(super) fn add(&mut self, tx: Tx, is_recorded: bool) {
        let node = match is_recorded && self.reachable.binary_search(&tx.creator).is_err() {
            true => self.reachable[self.redirects.below(self.reachable.len() as u64) as usize],
            false => tx.creator,
        };
        self.queues[node.index()].push_back(tx);
    }

    /// A node's oldest transactions, up to the first that does not fit.
    pub(super) fn take(&mut self, node: NodeId, room: u64, check: Span) -> Bundle {
        let (queue, mut bundle) = (&mut self.queues[node.index()], Bundle::default());
        for tx in queue.iter() {
            if tx.bytes > room - bundle.bytes {
                bundle.is_full = true;
                break;
            }
            bundle.txs += 1;
            bundle.bytes += tx.bytes;
            bundle.sent_sum += u128::from(tx.sent.nanos());
        }
        if bundle.txs > 0 {
            self.last_id += 1;
            bundle.id = self.last_id;
            bundle.check_time = check * bundle.txs;
            self.bundles.insert(bundle.id, queue.drain(..bundle.txs as usize).collect());
        }
        bundle
    }

    pub(super) fn take_back(&mut self, node: NodeId, bundle: &Bundle) {
        let Some(mut txs) = self.bundles.remove(&bundle.id) else { return };
        let (queue, newest) = (&mut self.queues[node.index()], txs[txs.len() - 1].sent);
        txs.extend(queue.drain(..queue.partition_point(|tx| tx.sent < newest)));
        txs.sort_by_key(|tx| tx.sent);
        txs.into_iter().rev().for_each(|tx| queue.push_front(tx));
    }

    pub(super) fn confirm(&mut self, bundles: &[u64]) -> Confirmation {
        let mut confirmation = Confirmation { txs: Vec::new(), repeats: false };
        for id in bundles {
            match self.bundles.remove(id) {
                Some(txs) => confirmation.txs.extend(txs),
                None => confirmation.repeats = true,
            }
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
            pools.add(Tx { sent: Time::from_secs(secs), creator: node, bytes: 10 }, false);
        }
        let lost = [(); 2].map(|()| pools.take(node, 25, Span::ZERO));
        assert!(lost.iter().all(|bundle| bundle.txs == 2 && bundle.is_full));
        lost.iter().for_each(|bundle| pools.take_back(node, bundle));
        let again = pools.take(node, 30, Span::ZERO);
        let confirmed = pools.confirm(&[again.id]);
        assert_eq!(Vec::from_iter(confirmed.txs.iter().map(|tx| tx.sent.secs())), [1.0, 2.0, 3.0]);
        assert_eq!(pools.unconfirmed().count(), 2);
        assert!(!confirmed.repeats && pools.confirm(&[again.id]).repeats);
        assert!(pools.confirm(&[lost[0].id]).repeats);
    }
}
