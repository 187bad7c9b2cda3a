//! Every node's pool of transactions. Each transaction is stored once, and a node has two bits
//! for it: whether it is in its pool, and whether it is in its chain.

use std::collections::{BTreeSet, BinaryHeap, VecDeque};

use chainsim_engine::{NodeId, Time, set_bits};
use chainsim_model::{CommonTally, Periods, Sum};

use crate::backlog::Backlog;
use crate::{Capacity, FeeMarket, Offer, Receipt, Tx, Workload, fill};

const POOLED: usize = 0;
const CHAINED: usize = 1;
/// From this size on, a pool with no cap is too long to search for each block.
const LONG_POOL: u64 = 4096;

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

impl Fate {
    /// Counts a transaction in the period in which it was made, and its latency in that of its
    /// block. `parts` finds the common tally and the sum of latencies in a period's.
    #[inline]
    pub fn record<T: Default>(
        self,
        &Transfer { created, height, .. }: &Transfer,
        periods: &mut Periods<T>,
        parts: fn(&mut T) -> (&mut CommonTally, &mut Sum),
    ) {
        periods.record(created, height, |tally| {
            let tally = parts(tally).0;
            tally.generated += 1;
            tally.pending += u64::from(self == Self::Pending);
            tally.dropped += u64::from(self == Self::Dropped);
            tally.rejected += u64::from(self == Self::Rejected);
        });
        if let Self::Confirmed(height, time) = self {
            periods.record(time, height, |tally| parts(tally).1.add(time - created));
            periods.record_coarsely(time, height, |tally| {
                parts(tally).0.latencies.add(time - created)
            });
        }
    }
}

struct Entry {
    transfer: Transfer,
    /// Its fate, unless it is still pending. A transaction that nobody has dropped has none.
    verdict: Option<Fate>,
}

/// 64 transactions in a row, which are retired together.
struct Page {
    entries: Vec<Entry>,
    /// By node.
    bits: Vec<[u64; 2]>,
}

impl Page {
    /// As things stand.
    fn fates(&self) -> impl Iterator<Item = Fate> {
        let held = self.bits.iter().fold(0, |held, bits| held | bits[POOLED] | bits[CHAINED]);
        self.entries.iter().zip(0..).map(move |(entry, bit)| match entry.verdict {
            Some(confirmed @ Fate::Confirmed(..)) => confirmed,
            _ if held >> bit & 1 == 1 => Fate::Pending,
            verdict => verdict.expect("a transaction has vanished"),
        })
    }

    fn hand_over(&self, number: u32, take: &mut impl FnMut(TxId, &Transfer, Fate)) {
        for ((fate, entry), id) in self.fates().zip(&self.entries).zip(number * 64..) {
            take(TxId(id), &entry.transfer, fate);
        }
    }
}

#[derive(Clone, Default)]
struct Pool {
    count: u64,
    /// It has nothing on earlier pages, unless it is empty.
    first_page: u32,
    /// These two are kept only if pools are capped. The heap may list what has left the pool.
    bytes: u64,
    worst: BinaryHeap<Offer>,
}

/// The transactions whose fate is still open, and who has them.
pub struct Pools {
    /// From the number `first_page` on. One old transaction that waits keeps only its own page.
    pages: VecDeque<Option<Box<Page>>>,
    first_page: u32,
    /// The numbers of those that are there, in order.
    open_pages: Vec<u32>,
    next: u32,
    pools: Vec<Pool>,
    /// Those that are not confirmed, once any pool has been long.
    backlog: Option<Backlog>,
    /// The most transactions and bytes in a pool.
    caps: Option<(u64, u64)>,
    /// How many transactions never entered a pool.
    refused: u64,
    /// Whether transactions must be retired in the order of their making.
    pub keeps_order: bool,
}

impl Pools {
    /// Empty pools.
    pub fn new(workload: &Workload, nodes: usize) -> Self {
        let (count, bytes) =
            (workload.max_pool_txs, workload.max_pool_size.map(|size| size.0 as u64));
        let caps = count.or(bytes).map(|_| (count.unwrap_or(u64::MAX), bytes.unwrap_or(u64::MAX)));
        Self {
            pages: VecDeque::new(),
            first_page: 0,
            open_pages: Vec::new(),
            next: 0,
            pools: vec![Pool::default(); nodes],
            backlog: None,
            caps,
            refused: 0,
            keeps_order: false,
        }
    }

    /// How many transactions are held in memory.
    pub fn held(&self) -> usize {
        self.open_pages.len() * 64 - (self.next.next_multiple_of(64) - self.next) as usize
    }

    /// The id of the next transaction.
    pub fn next_id(&self) -> TxId {
        TxId(self.next)
    }

    #[inline]
    fn page(&self, number: u32) -> Option<&Page> {
        self.pages.get(number.wrapping_sub(self.first_page) as usize)?.as_deref()
    }

    #[inline]
    fn page_of(&mut self, id: TxId) -> &mut Page {
        self.pages[(id.0 / 64 - self.first_page) as usize].as_mut().expect("it is not retired")
    }

    fn entry(&mut self, id: TxId) -> &mut Entry {
        &mut self.page_of(id).entries[id.0 as usize % 64]
    }

    /// Adds a transaction that no node has yet. With a `verdict`, none ever will.
    pub fn add(&mut self, transfer: Transfer, verdict: Option<Fate>) -> TxId {
        let id = self.next_id();
        if id.0.is_multiple_of(64) {
            let page =
                Page { entries: Vec::with_capacity(64), bits: vec![[0; 2]; self.pools.len()] };
            self.pages.push_back(Some(page.into()));
            self.open_pages.push(id.0 / 64);
        }
        self.refused += u64::from(verdict.is_some());
        if let Some(backlog) = self.backlog.as_mut().filter(|_| verdict.is_none()) {
            backlog.insert(&transfer.tx, id.0);
        }
        self.page_of(id).entries.push(Entry { transfer, verdict });
        self.next += 1;
        id
    }

    /// Whether a transaction is not yet retired.
    #[inline]
    pub fn contains(&self, id: TxId) -> bool {
        self.page(id.0 / 64).is_some()
    }

    /// A transaction that is not yet retired.
    #[inline]
    pub fn get(&self, id: TxId) -> &Transfer {
        &self.page(id.0 / 64).expect("it is not retired").entries[id.0 as usize % 64].transfer
    }

    #[inline]
    fn has(&self, node: NodeId, id: TxId, place: usize) -> bool {
        self.page(id.0 / 64)
            .is_some_and(|page| page.bits[node.index()][place] >> (id.0 % 64) & 1 == 1)
    }

    /// Returns whether the bit has changed.
    #[inline]
    fn put(&mut self, node: NodeId, id: TxId, place: usize, is_there: bool) -> bool {
        let word = &mut self.page_of(id).bits[node.index()][place];
        let changes = (*word >> (id.0 % 64) & 1 == 1) != is_there;
        *word ^= u64::from(changes) << (id.0 % 64);
        changes
    }

    /// Puts a transaction in a node's pool, unless its chain has it. Returns how many that evicts.
    #[inline]
    pub fn offer(&mut self, node: NodeId, id: TxId) -> u64 {
        if self.has(node, id, CHAINED) || !self.put(node, id, POOLED, true) {
            return 0;
        }
        let pool = &mut self.pools[node.index()];
        if pool.count == 0 || id.0 / 64 < pool.first_page {
            pool.first_page = id.0 / 64;
        }
        pool.count += 1;
        if pool.count == LONG_POOL && self.caps.is_none() && self.backlog.is_none() {
            self.order_backlog();
        }
        self.caps.map_or(0, |caps| self.make_room(node, id, caps))
    }

    #[cold]
    fn order_backlog(&mut self) {
        let mut backlog = Backlog::default();
        for (number, page) in self.pages_from(0) {
            for (entry, id) in page.entries.iter().zip(number * 64..) {
                if !matches!(entry.verdict, Some(Fate::Confirmed(..) | Fate::Rejected)) {
                    backlog.insert(&entry.transfer.tx, id);
                }
            }
        }
        self.backlog = Some(backlog);
    }

    fn make_room(&mut self, node: NodeId, id: TxId, (max_count, max_bytes): (u64, u64)) -> u64 {
        let tx = self.get(id).tx;
        let pool = &mut self.pools[node.index()];
        pool.bytes = pool.bytes.wrapping_add(tx.bytes);
        pool.worst.push(Offer::new(&tx, id.0));
        if pool.worst.len() as u64 > 2 * pool.count + 1024 {
            self.pools[node.index()].worst = self.offers(node).into();
        }
        let mut evicted = 0;
        while let pool = &mut self.pools[node.index()]
            && (pool.count > max_count || pool.bytes > max_bytes)
            && let Some(Offer { index, .. }) = pool.worst.pop()
        {
            if self.contains(TxId(index)) && self.unpool(node, TxId(index)) {
                self.note_dropped(TxId(index));
                evicted += 1;
            }
        }
        evicted
    }

    #[inline]
    fn unpool(&mut self, node: NodeId, id: TxId) -> bool {
        let was_pooled = self.put(node, id, POOLED, false);
        self.pools[node.index()].count -= u64::from(was_pooled);
        if was_pooled && self.caps.is_some() {
            let bytes = self.get(id).tx.bytes;
            let pool = &mut self.pools[node.index()];
            pool.bytes = pool.bytes.wrapping_sub(bytes);
        }
        was_pooled
    }

    fn note_dropped(&mut self, id: TxId) {
        self.entry(id).verdict.get_or_insert(Fate::Dropped);
    }

    fn pages_from(&self, first: u32) -> impl Iterator<Item = (u32, &Page)> {
        let later = &self.open_pages[self.open_pages.partition_point(|&number| number < first)..];
        later.iter().filter_map(|&number| Some((number, self.page(number)?)))
    }

    /// From a page on: the ids whose bits are set in what `pick` makes of a node's two words.
    fn ids(
        &self,
        node: NodeId,
        first_page: u32,
        pick: fn([u64; 2]) -> u64,
    ) -> impl Iterator<Item = TxId> {
        self.pages_from(first_page).flat_map(move |(number, page)| {
            set_bits(pick(page.bits[node.index()])).map(move |bit| TxId(number * 64 + bit as u32))
        })
    }

    fn waiting_at(&self, node: NodeId) -> impl Iterator<Item = TxId> {
        let Pool { count, first_page, .. } = self.pools[node.index()];
        self.ids(node, first_page, |words| words[POOLED]).take(count as usize)
    }

    fn offers(&self, node: NodeId) -> Vec<Offer> {
        self.waiting_at(node).map(|id| Offer::new(&self.get(id).tx, id.0)).collect()
    }

    /// How many transactions a node's pool holds.
    pub fn pooled(&self, node: NodeId) -> u64 {
        self.pools[node.index()].count
    }

    /// How many transactions a chain that holds `confirmed` leaves waiting. None if pools are
    /// capped, as it is not known until later which were dropped.
    pub fn waiting(&self, confirmed: u64) -> Option<u64> {
        self.caps.is_none().then(|| u64::from(self.next) - self.refused - confirmed)
    }

    /// What a node would put in a block. In a fee market, that depends on the parent's receipt, and
    /// the block gets one too. With no node, the block is empty.
    pub fn choose(
        &self,
        node: Option<NodeId>,
        room: Capacity,
        (market, parent): (Option<&FeeMarket>, Option<&Receipt>),
    ) -> (Vec<TxId>, Option<Receipt>) {
        let pooled = node.into_iter().flat_map(|node| self.waiting_at(node));
        let tx = |index| &self.get(TxId(index)).tx;
        let (taken, receipt) = match market {
            Some(market) => {
                let (taken, receipt) = market.fill(parent, room.bytes, pooled.map(|id| id.0), tx);
                (taken, Some(receipt))
            }
            None => (node.map_or(Vec::new(), |node| self.fill(node, room)), None),
        };
        (taken.into_iter().map(TxId).collect(), receipt)
    }

    fn fill(&self, node: NodeId, room: Capacity) -> Vec<u32> {
        let tx = |index| &self.get(TxId(index)).tx;
        match self.backlog.as_ref().filter(|_| self.pooled(node) >= LONG_POOL) {
            Some(backlog) => {
                backlog.fill(room, |index| self.has(node, TxId(index), POOLED).then(|| tx(index)))
            }
            None => fill(self.offers(node), room, tx),
        }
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
        let oldest = self.waiting_at(node).next();
        if let Some(oldest) = oldest {
            self.pools[node.index()].first_page = oldest.0 / 64;
        }
        lost.map(|&id| self.offer(node, id)).sum()
    }

    /// A node starts afresh, with an empty pool and the confirmed transactions as its chain.
    pub fn reset(&mut self, node: NodeId) {
        let had: Vec<TxId> = self.ids(node, 0, |[pooled, chained]| pooled | chained).collect();
        had.into_iter().for_each(|id| self.note_dropped(id));
        for page in self.pages.iter_mut().flatten() {
            let is_confirmed =
                |entry: &Entry| u64::from(matches!(entry.verdict, Some(Fate::Confirmed(..))));
            let chained =
                page.entries.iter().rev().fold(0, |bits, entry| bits << 1 | is_confirmed(entry));
            page.bits[node.index()] = [0, chained];
        }
        self.pools[node.index()] = Pool::default();
    }

    /// Notes that the transactions of a block are on the main chain for good.
    pub fn confirm(
        &mut self,
        txs: &[TxId],
        (height, time): (u64, Time),
        receipt: Option<&Receipt>,
    ) {
        for &id in txs {
            let Entry { transfer: Transfer { tx, .. }, verdict } = self.entry(id);
            tx.fee = receipt.map_or(tx.fee, |receipt| receipt.fee_of(tx));
            let before = verdict.replace(Fate::Confirmed(height, time));
            assert!(
                !matches!(before, Some(Fate::Confirmed(..))),
                "a transaction is on the main chain twice"
            );
            let tx = *tx;
            self.backlog.iter_mut().for_each(|backlog| backlog.remove(&tx, id.0));
        }
    }

    /// Hands over and forgets the transactions whose fate is final. Those `in_use` may still arrive
    /// somewhere, or are in a block that is not settled.
    pub fn retire(
        &mut self,
        in_use: impl Iterator<Item = TxId>,
        mut take: impl FnMut(TxId, &Transfer, Fate),
    ) {
        let in_use = BTreeSet::from_iter(in_use.chain([self.next_id()]).map(|id| id.0 / 64));
        // Without a cap a backlog may fill any number of pages, and is not searched.
        let (is_in_order, mut has_kept) = (self.keeps_order || self.caps.is_none(), false);
        self.open_pages.retain(|&number| {
            if has_kept && is_in_order {
                return true;
            }
            let is_final = |page: &mut Box<Page>| {
                !in_use.contains(&number) && page.fates().all(|fate| fate != Fate::Pending)
            };
            let retired = self.pages[(number - self.first_page) as usize].take_if(is_final);
            retired.iter().for_each(|page| page.hand_over(number, &mut take));
            has_kept |= retired.is_none();
            retired.is_none()
        });
        while self.pages.pop_front_if(|page| page.is_none()).is_some() {
            self.first_page += 1;
        }
    }

    /// Hands over all that are left, when the run has ended.
    pub fn finish(self, mut take: impl FnMut(TxId, &Transfer, Fate)) {
        self.pages_from(0).for_each(|(number, page)| page.hand_over(number, &mut take));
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
        assert_eq!(pools.choose(Some(node), ROOM, (None, None)).0, [high, middle]);
        pools.switch(node, [].iter(), [high, middle].iter());
        assert_eq!([high, last].map(|id| pools.offer(node, id)), [0, 0]);
        assert_eq!(pools.choose(Some(node), ROOM, (None, None)).0, [last]);
        assert_eq!(pools.switch(node, [high, middle].iter(), [high].iter()), 0);
        assert_eq!(pools.choose(Some(node), ROOM, (None, None)).0, [last, middle]);
        pools.confirm(&[high], (1, Time::ZERO), None);
        let mut fates = Vec::new();
        pools.finish(|_, _, fate| fates.push(fate));
        assert_eq!(
            fates,
            [Fate::Dropped, Fate::Confirmed(1, Time::ZERO), Fate::Pending, Fate::Pending]
        );
    }
}
