//! Every node's pool of transactions. Each transaction is stored once, and a node has two bits
//! for it: whether it is in its pool, and whether it is in its chain.

use std::collections::{BinaryHeap, VecDeque};

use chainsim_engine::{NodeId, Time};

use crate::{Capacity, Offer, Tx, Workload, fill};

const POOLED: usize = 0;
const CHAINED: usize = 1;

/// A transaction's number in its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TxId(pub u32);

/// A transaction that is followed from its making.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    /// Its size and price.
    pub tx: Tx,
    /// When it was made.
    pub created: Time,
    /// The height that was being sought then.
    pub height: u64,
    /// Where it was made.
    pub sender: NodeId,
    /// Who gets its value.
    pub recipient: NodeId,
    /// In coins.
    pub value: f64,
}

/// What became of a transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It is on the main chain, in the block of that height and time.
    Confirmed(u64, Time),
    /// Some node has it in its pool, or on a branch that is not the main chain.
    Pending,
    /// Every node that had it has evicted it, or left.
    Dropped,
    /// No block could hold it.
    Rejected,
}

struct Entry {
    transfer: Transfer,
    /// Its fate, unless it is still pending. A transaction that nobody has dropped has none.
    verdict: Option<Fate>,
}

#[derive(Clone, Default)]
struct Pool {
    bits: Vec<[u64; 2]>,
    /// These three are kept only if pools are capped. The heap may list what has left the pool.
    count: u64,
    bytes: u64,
    worst: BinaryHeap<Offer>,
}

/// The transactions whose fate is still open, and who has them.
pub struct Pools {
    /// The id of the first entry, a multiple of 64.
    first: u32,
    entries: VecDeque<Entry>,
    pools: Vec<Pool>,
    /// The most transactions and bytes in a pool.
    caps: Option<(u64, u64)>,
    /// How many transactions never entered a pool.
    refused: u64,
}

impl Pools {
    /// Empty pools.
    pub fn new(workload: &Workload, nodes: usize) -> Self {
        let (count, bytes) =
            (workload.max_pool_txs, workload.max_pool_size.map(|size| size.0 as u64));
        let caps = count.or(bytes).map(|_| (count.unwrap_or(u64::MAX), bytes.unwrap_or(u64::MAX)));
        Self {
            first: 0,
            entries: VecDeque::new(),
            pools: vec![Pool::default(); nodes],
            caps,
            refused: 0,
        }
    }

    /// How many transactions are held in memory.
    pub fn held(&self) -> usize {
        self.entries.len()
    }

    /// The id of the next transaction.
    pub fn next_id(&self) -> TxId {
        TxId(self.first + self.entries.len() as u32)
    }

    /// Adds a transaction that no node has yet. With a `verdict`, none ever will.
    pub fn add(&mut self, transfer: Transfer, verdict: Option<Fate>) -> TxId {
        if self.entries.len().is_multiple_of(64) {
            self.pools.iter_mut().for_each(|pool| pool.bits.push([0; 2]));
        }
        self.refused += u64::from(verdict.is_some());
        self.entries.push_back(Entry { transfer, verdict });
        TxId(self.next_id().0 - 1)
    }

    /// Whether a transaction is not yet retired.
    pub fn contains(&self, id: TxId) -> bool {
        id.0 >= self.first
    }

    /// A transaction that is not yet retired.
    #[inline]
    pub fn get(&self, id: TxId) -> &Transfer {
        &self.entries[(id.0 - self.first) as usize].transfer
    }

    #[inline]
    fn has(&self, node: NodeId, id: TxId, place: usize) -> bool {
        self.pools[node.index()].bits[(id.0 - self.first) as usize / 64][place] >> (id.0 % 64) & 1
            == 1
    }

    /// Returns whether the bit has changed.
    #[inline]
    fn put(&mut self, node: NodeId, id: TxId, place: usize, is_there: bool) -> bool {
        let changes = self.has(node, id, place) != is_there;
        self.pools[node.index()].bits[(id.0 - self.first) as usize / 64][place] ^=
            u64::from(changes) << (id.0 % 64);
        changes
    }

    /// Puts a transaction in a node's pool, unless its chain has it. Returns how many that evicts.
    #[inline]
    pub fn offer(&mut self, node: NodeId, id: TxId) -> u64 {
        let is_new = !self.has(node, id, CHAINED) && self.put(node, id, POOLED, true);
        self.caps.filter(|_| is_new).map_or(0, |caps| self.make_room(node, id, caps))
    }

    fn make_room(&mut self, node: NodeId, id: TxId, (max_count, max_bytes): (u64, u64)) -> u64 {
        let tx = self.get(id).tx;
        let pool = &mut self.pools[node.index()];
        (pool.count, pool.bytes) = (pool.count + 1, pool.bytes.wrapping_add(tx.bytes));
        pool.worst.push(Offer::new(&tx, id.0));
        if pool.worst.len() as u64 > 2 * pool.count + 1024 {
            self.pools[node.index()].worst = self.offers(node).into();
        }
        let mut evicted = 0;
        while let pool = &mut self.pools[node.index()]
            && (pool.count > max_count || pool.bytes > max_bytes)
            && let Some(Offer { index, .. }) = pool.worst.pop()
        {
            if index >= self.first && self.unpool(node, TxId(index)) {
                self.note_dropped(TxId(index));
                evicted += 1;
            }
        }
        evicted
    }

    #[inline]
    fn unpool(&mut self, node: NodeId, id: TxId) -> bool {
        let was_pooled = self.put(node, id, POOLED, false);
        if was_pooled && self.caps.is_some() {
            let bytes = self.get(id).tx.bytes;
            let pool = &mut self.pools[node.index()];
            (pool.count, pool.bytes) = (pool.count - 1, pool.bytes.wrapping_sub(bytes));
        }
        was_pooled
    }

    fn note_dropped(&mut self, id: TxId) {
        self.entries[(id.0 - self.first) as usize].verdict.get_or_insert(Fate::Dropped);
    }

    /// The ids whose bits are set in what `pick` makes of a node's two words.
    fn ids(&self, node: NodeId, pick: fn([u64; 2]) -> u64) -> impl Iterator<Item = TxId> {
        let words = self.pools[node.index()].bits.iter().zip((self.first..).step_by(64));
        words.flat_map(move |(&words, first)| {
            let rests =
                std::iter::successors(Some(pick(words)), |word| Some(word & word.wrapping_sub(1)));
            rests.take_while(|&word| word != 0).map(move |word| TxId(first + word.trailing_zeros()))
        })
    }

    fn offers(&self, node: NodeId) -> Vec<Offer> {
        self.ids(node, |words| words[POOLED]).map(|id| Offer::new(&self.get(id).tx, id.0)).collect()
    }

    /// How many transactions a node's pool holds.
    pub fn pooled(&self, node: NodeId) -> u64 {
        self.pools[node.index()]
            .bits
            .iter()
            .map(|words| u64::from(words[POOLED].count_ones()))
            .sum()
    }

    /// How many transactions a chain that holds `confirmed` leaves waiting. None if pools are
    /// capped, as it is not known until later which were dropped.
    pub fn waiting(&self, confirmed: u64) -> Option<u64> {
        self.caps.is_none().then(|| u64::from(self.next_id().0) - self.refused - confirmed)
    }

    /// What a node would put in a block.
    pub fn choose(&self, node: NodeId, room: Capacity) -> Vec<TxId> {
        fill(self.offers(node), room, |index| &self.get(TxId(index)).tx)
            .into_iter()
            .map(TxId)
            .collect()
    }

    /// A node's chain loses some transactions and gains others. Those that it only loses return
    /// to its pool. Returns how many that evicts.
    pub fn switch<'a>(
        &mut self,
        node: NodeId,
        lost: impl Iterator<Item = &'a TxId> + Clone,
        gained: impl Iterator<Item = &'a TxId>,
    ) -> u64 {
        lost.clone().for_each(|&id| _ = self.put(node, id, CHAINED, false));
        for &id in gained {
            assert!(self.put(node, id, CHAINED, true), "a chain holds a transaction twice");
            self.unpool(node, id);
        }
        lost.map(|&id| self.offer(node, id)).sum()
    }

    /// A node starts afresh, with an empty pool and the confirmed transactions as its chain.
    pub fn reset(&mut self, node: NodeId) {
        let had: Vec<TxId> = self.ids(node, |[pooled, chained]| pooled | chained).collect();
        had.into_iter().for_each(|id| self.note_dropped(id));
        let mut bits = vec![[0; 2]; self.entries.len().div_ceil(64)];
        for (offset, entry) in self.entries.iter().enumerate() {
            bits[offset / 64][CHAINED] |=
                u64::from(matches!(entry.verdict, Some(Fate::Confirmed(..)))) << (offset % 64);
        }
        self.pools[node.index()] = Pool { bits, ..Pool::default() };
    }

    /// Notes that a transaction is on the main chain for good.
    pub fn confirm(&mut self, id: TxId, height: u64, time: Time) {
        let before = self.entries[(id.0 - self.first) as usize]
            .verdict
            .replace(Fate::Confirmed(height, time));
        assert!(
            !matches!(before, Some(Fate::Confirmed(..))),
            "a transaction is on the main chain twice"
        );
    }

    /// The fates of up to 64 transactions, as things stand.
    fn fates(&self, word: usize) -> impl Iterator<Item = Fate> {
        let held = self
            .pools
            .iter()
            .fold(0, |held, pool| held | pool.bits[word][POOLED] | pool.bits[word][CHAINED]);
        self.entries.range(word * 64..).take(64).zip(0..).map(move |(entry, bit)| {
            match entry.verdict {
                Some(confirmed @ Fate::Confirmed(..)) => confirmed,
                _ if held >> bit & 1 == 1 => Fate::Pending,
                verdict => verdict.expect("a transaction has vanished"),
            }
        })
    }

    /// Hands over and forgets the oldest transactions, as far as their fate is final. Those from
    /// `in_use` on may still arrive somewhere, or be in a block that is not settled.
    pub fn retire(&mut self, in_use: TxId, take: impl FnMut(TxId, &Transfer, Fate)) {
        let is_final = |&word: &usize| self.fates(word).all(|fate| fate != Fate::Pending);
        let words = (0..(in_use.0 - self.first) as usize / 64).take_while(is_final).count();
        self.hand_over(words, take);
        self.entries.drain(..words * 64);
        self.pools.iter_mut().for_each(|pool| drop(pool.bits.drain(..words)));
        self.first += words as u32 * 64;
    }

    /// Hands over all that are left, when the run has ended.
    pub fn finish(self, take: impl FnMut(TxId, &Transfer, Fate)) {
        self.hand_over(self.entries.len().div_ceil(64), take);
    }

    fn hand_over(&self, words: usize, mut take: impl FnMut(TxId, &Transfer, Fate)) {
        for (fate, id) in (0..words).flat_map(|word| self.fates(word)).zip(self.first..) {
            take(TxId(id), self.get(TxId(id)), fate);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROOM: Capacity = Capacity { bytes: u64::MAX, gas: 0 };

    #[test]
    fn a_full_pool_evicts_the_cheapest_and_a_reorganisation_returns_the_rest() {
        let mut workload = Workload::default();
        workload.max_pool_txs = Some(2);
        let mut pools = Pools::new(&workload, 1);
        let node = NodeId(0);
        let [low, high, middle, last] = [1.0, 3.0, 2.0, 2.5].map(|priority| {
            let tx = Tx { priority, ..Tx::default() };
            pools.add(
                Transfer {
                    tx,
                    created: Time::ZERO,
                    height: 1,
                    sender: node,
                    recipient: node,
                    value: 0.0,
                },
                None,
            )
        });
        assert_eq!([low, high, middle].map(|id| pools.offer(node, id)), [0, 0, 1]);
        assert_eq!(pools.choose(node, ROOM), [high, middle]);
        pools.switch(node, [].iter(), [high, middle].iter());
        assert_eq!([high, last].map(|id| pools.offer(node, id)), [0, 0]);
        assert_eq!(pools.choose(node, ROOM), [last]);
        assert_eq!(pools.switch(node, [high, middle].iter(), [high].iter()), 0);
        assert_eq!(pools.choose(node, ROOM), [last, middle]);
        pools.confirm(high, 1, Time::ZERO);
        let mut fates = Vec::new();
        pools.finish(|_, _, fate| fates.push(fate));
        assert_eq!(
            fates,
            [Fate::Dropped, Fate::Confirmed(1, Time::ZERO), Fate::Pending, Fate::Pending]
        );
    }
}
