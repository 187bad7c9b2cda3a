//! The mempool of the linear variants: in order of admission, with a cap and two backlogs.

use super::tx_queue::TxQueue;
use crate::bits::Bits;
use crate::parameters::MempoolParameters;
use crate::seen::Backlog;
use crate::store::{Store, TxId};

const POOLED_INPUT: usize = 0;
const POOLED: usize = 1;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Admission {
    Admitted,
    /// The pool has another transaction with its input.
    Conflicts,
    /// With the backlog's length, if it was never so long.
    Backlogged(Option<usize>),
    BacklogFull,
}

struct Waiting {
    txs: TxQueue,
    limit: usize,
    record: usize,
}

/// What each admission needs comes first.
#[repr(C)]
pub(super) struct Mempool {
    order: TxQueue,
    bytes: u64,
    max_bytes: u64,
    flags: Bits<2>,
    backlogged: Bits<1>,
    /// Whether a backlog has had a transaction that was not the first to spend its input.
    has_deferred_rivals: bool,
    /// By `Backlog`.
    backlogs: [Waiting; 2],
}

impl Mempool {
    pub(super) fn new(parameters: &MempoolParameters) -> Self {
        let waiting = |limit: Option<usize>| Waiting {
            txs: TxQueue::default(),
            limit: limit.unwrap_or(usize::MAX),
            record: 0,
        };
        Self {
            order: TxQueue::default(),
            bytes: 0,
            max_bytes: parameters.max_bytes.unwrap_or(u64::MAX),
            flags: Bits::default(),
            backlogged: Bits::default(),
            has_deferred_rivals: false,
            backlogs: [parameters.max_local_backlog, parameters.max_peer_backlog].map(waiting),
        }
    }

    pub(super) fn txs(&self) -> impl Iterator<Item = TxId> {
        self.order.iter()
    }

    #[inline]
    pub(super) fn contains(&self, tx: TxId) -> bool {
        self.flags.get(POOLED, tx.0)
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, tx: TxId) {
        self.flags.prefetch(tx.0);
        self.order.prefetch_back();
    }

    pub(super) fn is_backlogged(&self, tx: TxId) -> bool {
        self.backlogged.get(0, tx.0)
    }

    pub(super) fn is_full(&self, backlog: Backlog) -> bool {
        let Waiting { txs, limit, .. } = &self.backlogs[backlog as usize];
        txs.len() >= *limit
    }

    #[inline(always)]
    pub(super) fn offer(&mut self, tx: TxId, backlog: Backlog, store: &Store) -> Admission {
        if !self.fits(tx, store) && self.order.len() > 0 {
            self.has_deferred_rivals |= store[tx].input != tx;
            self.defer(tx, backlog)
        } else if self.admit(tx, store) {
            Admission::Admitted
        } else {
            Admission::Conflicts
        }
    }

    #[inline(always)]
    fn fits(&self, tx: TxId, store: &Store) -> bool {
        self.bytes + u64::from(store[tx].bytes) <= self.max_bytes
    }

    #[inline(always)]
    fn admit(&mut self, tx: TxId, store: &Store) -> bool {
        let is_new = self.count_in(tx, store);
        if is_new {
            self.order.push_back(tx);
        }
        is_new
    }

    /// Returns whether it has no rival in the pool, and so must be given its place in the order.
    #[inline(always)]
    fn count_in(&mut self, tx: TxId, store: &Store) -> bool {
        let is_new = !self.flags.put(POOLED_INPUT, store[tx].input.0, true);
        if is_new {
            self.flags.put(POOLED, tx.0, true);
            self.bytes += u64::from(store[tx].bytes);
        }
        is_new
    }

    #[inline(never)]
    fn defer(&mut self, tx: TxId, backlog: Backlog) -> Admission {
        if self.is_full(backlog) {
            return Admission::BacklogFull;
        }
        self.backlogged.put(0, tx.0, true);
        let Waiting { txs, record, .. } = &mut self.backlogs[backlog as usize];
        txs.push_back(tx);
        Admission::Backlogged((txs.len() > *record).then(|| {
            *record = txs.len();
            *record
        }))
    }

    /// Removes whatever spends an input of `spent`, then moves the backlogs in. Returns the
    /// transactions that were admitted.
    pub(super) fn remove(&mut self, spent: &[TxId], store: &Store) -> Vec<TxId> {
        let inputs = || spent.iter().map(|&tx| store[tx].input);
        let doomed = inputs().filter(|input| self.flags.put(POOLED_INPUT, input.0, false)).count();
        self.order.remove(doomed, |tx| {
            let is_doomed = !self.flags.get(POOLED_INPUT, store[tx].input.0);
            if is_doomed {
                self.flags.put(POOLED, tx.0, false);
                self.bytes -= u64::from(store[tx].bytes);
            }
            is_doomed
        });
        if !spent.is_empty() && self.backlogs.iter().any(|waiting| waiting.txs.len() > 0) {
            self.remove_waiting(inputs().collect(), store);
        }
        self.promote(store)
    }

    fn remove_waiting(&mut self, mut doomed: Vec<TxId>, store: &Store) {
        // An input goes by the id of its first spender, so only the others must be looked for.
        if self.has_deferred_rivals {
            doomed.sort_unstable();
            let waiting = self.backlogs.iter().flat_map(|waiting| waiting.txs.iter());
            doomed = waiting.filter(|&tx| doomed.binary_search(&store[tx].input).is_ok()).collect();
        }
        let mut left = doomed.iter().filter(|tx| self.backlogged.put(0, tx.0, false)).count();
        for waiting in &mut self.backlogs {
            left -= waiting.txs.remove(left, |tx| !self.backlogged.get(0, tx.0));
        }
    }

    /// Puts transactions in front, and returns those that were not there. They had room once, so
    /// they may take the pool over its cap until the next blocks drain it.
    pub(super) fn put_back(&mut self, txs: &[TxId], store: &Store) -> Vec<TxId> {
        let is_new = |&tx: &TxId| !self.is_backlogged(tx) && self.count_in(tx, store);
        let returned: Vec<TxId> = txs.iter().copied().filter(is_new).collect();
        self.order.put_in_front(&returned);
        returned
    }

    fn promote(&mut self, store: &Store) -> Vec<TxId> {
        let mut admitted = Vec::new();
        for backlog in 0..self.backlogs.len() {
            while let Some(tx) = { self.backlogs[backlog].txs.iter().next() }
                && (self.fits(tx, store) || self.flags.get(POOLED_INPUT, store[tx].input.0))
            {
                self.backlogs[backlog].txs.pop_front();
                self.backlogged.put(0, tx.0, false);
                admitted.extend(self.admit(tx, store).then_some(tx));
            }
        }
        admitted
    }
}

#[cfg(test)]
mod tests {
    use chainsim_node::engine::Time;

    use super::*;
    use crate::store::Tx;

    #[test]
    fn backlogs_move_in_local_first_and_drop_conflicts() {
        let mut store = Store::default();
        let txs = [0, 1, 1, 3, 3, 5, 6].map(|input| {
            let (input, born) = (TxId(input), Time::ZERO);
            store.txs.push(Tx {
                bytes: 5,
                input,
                number: 0,
                input_number: 0,
                born,
                shard: 0,
                extra_shards: 0,
                is_planted: false,
            });
            TxId(store.txs.len() as u32 - 1)
        });
        let limits = MempoolParameters {
            samples_at_random: false,
            prunes_aggressively: false,
            max_bytes: Some(10),
            max_bytes_for_users: None,
            max_local_backlog: None,
            max_peer_backlog: Some(3),
        };
        let mut pool = Mempool::new(&limits);
        let mut offer = |index: usize, backlog| pool.offer(txs[index], backlog, &store);
        assert_eq!(
            [offer(1, Backlog::Peer), offer(2, Backlog::Peer)],
            [Admission::Admitted, Admission::Conflicts]
        );
        assert_eq!(offer(0, Backlog::Peer), Admission::Admitted);
        for (index, len) in [(2, 1), (3, 2), (5, 3)] {
            assert_eq!(offer(index, Backlog::Peer), Admission::Backlogged(Some(len)));
        }
        assert_eq!(offer(6, Backlog::Peer), Admission::BacklogFull);
        assert_eq!(offer(4, Backlog::Local), Admission::Backlogged(Some(1)));
        assert_eq!(pool.remove(&[txs[2]], &store), [txs[4]]);
        assert_eq!(pool.txs().collect::<Vec<_>>(), [txs[0], txs[4]]);
        assert_eq!([2, 3, 5].map(|index| pool.is_backlogged(txs[index])), [false, false, true]);
    }
}
