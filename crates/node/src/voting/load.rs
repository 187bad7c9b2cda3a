//! Transactions, and the pools that they wait in.
//!
//! Outside a DAG, no node has a pool of its own. A block knows which transactions its chain has spent, and when
//! a transaction reaches a node is worked out when it matters. So they cost no events.

use std::collections::VecDeque;

use chainsim_engine::{Dice, NodeId, Seed, Span, Time};
use chainsim_ledger::{Pooling, Receipt, Source, Submission as Tx, Workload};
use chainsim_model::Membership;
use chainsim_network::{Links, Paths};

use super::market::{Market, Outcome};
use super::own_pools::{Bundle, Confirmation, OwnPools};

/// The most transactions that may wait.
pub(super) const MAX_WAITING_TXS: usize = 50_000_000;
const TXS_PER_LOOK: usize = 100_000;
const STRIDE: u64 = 256;

/// Why a transaction never waited.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Refusal {
    /// No block can hold it.
    TooLarge,
    /// The pools were at their cap.
    PoolFull,
    /// In a fee market, it did wait, until better ones took its place.
    Evicted,
}

/// A transaction in a block.
#[derive(Clone, Copy)]
pub(super) struct TxRef {
    /// Its place in the order of sending.
    pub(super) index: u64,
    /// When its user sent it.
    pub(super) sent: Time,
}

/// The transactions that a chain has taken or rejected: all below `next` but for `holes`.
#[derive(Clone, Default)]
pub(super) struct Spent {
    next: u64,
    /// Sorted. They had not reached a proposer when later ones had.
    holes: Vec<u64>,
    /// How many were sent before blocks became too small for them, or were evicted.
    pub(super) rejected: u64,
}

impl Spent {
    /// The first that it has neither taken nor rejected.
    pub(super) fn oldest_open(&self) -> u64 {
        self.holes.first().copied().unwrap_or(self.next)
    }
}

/// What a proposer takes from its pool.
#[derive(Default)]
pub(super) struct Batch {
    /// Oldest first.
    pub(super) txs: Vec<TxRef>,
    /// Their size.
    pub(super) bytes: u64,
    /// The sum of the times at which they entered that pool, in nanoseconds.
    pub(super) entered_sum: u128,
    /// The same for when they were sent.
    pub(super) sent_sum: u128,
    /// Of the chain that they extend, with them.
    pub(super) spent: Spent,
    /// When those were sent that no block can hold any more, and those that it evicts.
    pub(super) rejected: Vec<(Time, Refusal)>,
    /// In a fee market.
    pub(super) receipt: Option<Receipt>,
    /// Whether one that had arrived did not fit.
    pub(super) is_full: bool,
}

impl Batch {
    fn add(&mut self, index: u64, tx: &Tx, entered: Time) {
        self.txs.push(TxRef { index, sent: tx.sent });
        self.bytes += tx.bytes;
        self.sent_sum += u128::from(tx.sent.nanos());
        self.entered_sum += u128::from(entered.nanos());
    }

    fn reject(&mut self, tx: &Tx, refusal: Refusal) {
        self.spent.rejected += 1;
        self.rejected.push((tx.sent, refusal));
    }
}

/// The transactions that no chain has settled.
pub(super) struct Load {
    /// What makes them.
    pub(super) source: Source,
    /// A larger transaction is rejected when it is sent.
    pub(super) room: u64,
    /// How many never waited.
    pub(super) refused: u64,
    /// The last of those, with when they were sent. The others have been counted.
    refusals: VecDeque<(Time, Refusal)>,
    /// The most transactions and bytes that may wait, and those that do.
    caps: Option<[u64; 2]>,
    pooled: [u64; 2],
    pub(super) confirmed_height: u64,
    /// In a DAG. They then hold every transaction, and `txs` none.
    pub(super) own: Option<OwnPools>,
    pub(super) market: Option<Market>,
    is_recorded: bool,
    pooling: Pooling,
    members: Membership,
    /// The links as they were before each change, and the first transaction that was sent after it.
    earlier_links: VecDeque<(u64, Paths)>,
    /// The index of the first that is held.
    first: u64,
    txs: VecDeque<Tx>,
    /// The bytes of all that were ever held, and of those before each multiple of `STRIDE`.
    bytes: u64,
    bytes_by_stride: Vec<u64>,
    dice: Dice,
}

impl Load {
    /// With none made yet.
    pub(super) fn new(workload: &Workload, members: &Membership, seed: Seed) -> Self {
        let caps = [workload.max_pool_txs, workload.max_pool_size.map(|size| size.0 as u64)];
        let caps = (caps != [None; 2]).then(|| caps.map(|cap| cap.unwrap_or(u64::MAX)));
        let market = workload.fee_market().zip(caps).map(|(rules, caps)| Market {
            rules,
            caps,
            rng: seed.stream("payments", 0),
            prices: VecDeque::new(),
        });
        Self {
            source: Source::new(workload, seed),
            room: u64::MAX,
            refused: 0,
            refusals: VecDeque::new(),
            caps: caps.filter(|_| market.is_none()),
            market,
            pooled: [0; 2],
            confirmed_height: 0,
            own: None,
            is_recorded: workload.recorded.is_some(),
            pooling: workload.pool,
            members: members.clone(),
            earlier_links: VecDeque::new(),
            first: 0,
            txs: VecDeque::new(),
            bytes: 0,
            bytes_by_stride: vec![0],
            dice: seed.dice("transaction delays"),
        }
    }

    /// How many have ever waited.
    pub(super) fn generated(&self) -> u64 {
        self.first + self.txs.len() as u64
    }

    /// How many take memory.
    fn held(&self) -> usize {
        if self.own.is_some() { self.pooled[0] as usize } else { self.txs.len() }
    }

    pub(super) fn own_pools(&mut self) -> &mut OwnPools {
        self.own.as_mut().expect("only a DAG has bundles")
    }

    /// Whether more are held than the limit. No more are made then, and the run has to end.
    pub(super) fn is_overloaded(&self) -> bool {
        self.held() + self.refusals.len() > MAX_WAITING_TXS
    }

    /// When the run must next look at that, and at its memory.
    pub(super) fn next_look(&self, now: Time) -> Time {
        let room = MAX_WAITING_TXS.saturating_sub(self.held()).min(TXS_PER_LOOK) as f64;
        now.max(self.source.due()) + Span::from_secs_f64((room + 1e3) / self.source.rate())
    }

    /// Makes the transactions that are sent before a time.
    pub(super) fn generate_before(&mut self, time: Time) {
        while self.source.due() < time && !self.is_overloaded() {
            let tx = self.source.make();
            let pooled = [self.pooled[0] + 1, self.pooled[1].saturating_add(tx.bytes)];
            let is_full = self.caps.is_some_and(|caps| pooled[0] > caps[0] || pooled[1] > caps[1]);
            let price =
                self.market.as_mut().map(|market| self.source.price(tx.bytes, &mut market.rng));
            let gas_limit = self.market.as_ref().map_or(0, |market| market.rules.gas_limit());
            let is_too_large =
                tx.bytes > self.room || price.is_some_and(|price| price.gas_limit > gas_limit);
            if is_too_large || is_full {
                self.refused += 1;
                self.refusals.push_back((
                    tx.sent,
                    if is_too_large { Refusal::TooLarge } else { Refusal::PoolFull },
                ));
            } else {
                self.pooled = pooled;
                match &mut self.own {
                    Some(own) => {
                        own.add(tx, price, self.is_recorded);
                        self.first += 1;
                    }
                    None => {
                        self.bytes = self.bytes.wrapping_add(tx.bytes);
                        self.txs.push_back(tx);
                        if self.generated().is_multiple_of(STRIDE) {
                            self.bytes_by_stride.push(self.bytes);
                        }
                        self.market.iter_mut().for_each(|market| market.prices.extend(price));
                    }
                }
            }
        }
    }

    /// Whether the pools have a limit.
    #[inline]
    pub(super) fn has_caps(&self) -> bool {
        self.caps.is_some()
    }

    /// How many of those that have ever waited were sent before a time.
    pub(super) fn generated_before(&self, time: Time) -> u64 {
        match self.txs.back() {
            Some(last) if last.sent >= time => {
                self.first + self.txs.partition_point(|tx| tx.sent < time) as u64
            }
            _ => self.generated(),
        }
    }

    /// A block's first commit frees its room in the pools.
    pub(super) fn confirm(&mut self, height: u64, spent: &Spent) {
        if self.caps.is_some() && height > self.confirmed_height {
            let add = |[count, bytes]: [u64; 2], (_, tx): (u64, &Tx)| [count + 1, bytes + tx.bytes];
            (self.pooled, self.confirmed_height) = (self.open(spent).fold([0; 2], add), height);
        }
    }

    /// The same for the bundles that a DAG has ordered.
    pub(super) fn confirm_bundles(
        &mut self,
        height: u64,
        (bundles, taken): &(Vec<u64>, Option<Vec<u32>>),
    ) -> Confirmation {
        let confirmation = self.own_pools().confirm(bundles, taken.as_deref());
        self.confirmed_height = height;
        for tx in &confirmation.txs {
            self.pooled = [self.pooled[0] - 1, self.pooled[1].saturating_sub(tx.bytes)];
        }
        confirmation
    }

    /// What a node of a DAG puts in a block, while its last commit has that receipt.
    pub(super) fn take_bundle(
        &mut self,
        node: NodeId,
        room: (Option<&Receipt>, u64),
        check: Span,
    ) -> Bundle {
        let own = self.own.as_mut().expect("only a DAG has bundles");
        let Some(market) = &self.market else { return own.take(node, room.1, check) };
        let (bundle, evicted) = own.take_by_price(node, market, room, check);
        for sent in evicted {
            // It is counted as refused from now on.
            self.first -= 1;
            self.pooled[0] -= 1;
            self.refused += 1;
            self.refusals.push_back((sent, Refusal::Evicted));
        }
        bundle
    }

    /// When those were sent that the chain of first commits has not spent.
    pub(super) fn unconfirmed<'s>(&'s self, spent: &'s Spent) -> impl Iterator<Item = Time> {
        let in_own_pools = self.own.iter().flat_map(OwnPools::unconfirmed);
        self.open(spent).map(|(_, tx)| tx.sent).chain(in_own_pools)
    }

    /// Keeps links that are about to change, so that no time of arrival moves.
    pub(super) fn keep_links(&mut self, links: &Links, now: Time) {
        self.generate_before(now);
        if self.generated() > self.earlier_links.back().map_or(self.first, |links| links.0) {
            self.earlier_links.push_back((self.generated(), links.paths()));
        }
    }

    /// Forgets those before an index, and the refusals that have been `counted`.
    pub(super) fn forget_before(&mut self, index: u64, counted: u64) {
        self.refusals.drain(..self.refusals.len() - (self.refused - counted) as usize);
        let count = index.saturating_sub(self.first);
        self.txs.drain(..count as usize);
        self.market.iter_mut().for_each(|market| drop(market.prices.drain(..count as usize)));
        self.first += count;
        while self.earlier_links.pop_front_if(|links| links.0 <= index).is_some() {}
    }

    /// The transactions that a chain has not spent, oldest first.
    pub(super) fn open<'s>(&'s self, spent: &'s Spent) -> impl Iterator<Item = (u64, &'s Tx)> {
        let indices =
            spent.holes.iter().copied().chain(spent.next.max(self.first)..self.generated());
        indices.filter_map(|index| {
            Some((index, self.txs.get(index.checked_sub(self.first)? as usize)?))
        })
    }

    /// When a transaction enters a node's pool.
    pub(super) fn entry(&self, index: u64, tx: &Tx, node: NodeId, network: &Links) -> Time {
        let to = match self.pooling {
            Pooling::Local if node == tx.creator => return tx.sent,
            Pooling::Local => node,
            Pooling::Shared => tx.creator,
        };
        let later = self.earlier_links.partition_point(|links| links.0 <= index);
        let rng = &mut self.dice.stream(index, self.members.label(to));
        tx.sent
            + match self.earlier_links.get(later) {
                Some((_, earlier)) => earlier.delay(tx.creator, to, tx.bytes, rng),
                None => network.delay(tx.creator, to, tx.bytes, rng),
            }
    }

    /// When a node's pool first holds something that fits in `room`. If that is after `now`, it
    /// may only be the time to look again.
    pub(super) fn first_work(
        &self,
        spent: &Spent,
        room: u64,
        node: NodeId,
        now: Time,
        network: &Links,
    ) -> Time {
        let mut first = self.source.due();
        for (index, tx) in self.open(spent).filter(|(_, tx)| tx.bytes <= room) {
            first = first.min(self.entry(index, tx, node, network));
            if first <= now {
                break;
            }
        }
        first
    }

    /// The arrived transactions, oldest first, up to the first that does not fit.
    pub(super) fn take(
        &self,
        parent @ Batch { spent, .. }: &Batch,
        room: u64,
        node: NodeId,
        now: Time,
        network: &Links,
    ) -> Batch {
        if let Some(market) = &self.market {
            return self.take_by_price(
                market,
                parent,
                room,
                |index, tx| self.entry(index, tx, node, network),
                now,
            );
        }
        let mut batch = Batch { spent: Spent { holes: Vec::new(), ..*spent }, ..Batch::default() };
        let mut stop = self.generated();
        for (index, tx) in self.open(spent) {
            let entered = self.entry(index, tx, node, network);
            if tx.bytes > room {
                batch.reject(tx, Refusal::TooLarge);
            } else if entered > now {
                batch.spent.holes.push(index);
            } else if tx.bytes > room - batch.bytes {
                stop = index;
                batch.is_full = true;
                break;
            } else {
                batch.add(index, tx, entered);
            }
        }
        batch.spent.holes.extend(spent.holes.iter().filter(|&&hole| hole >= stop));
        batch.spent.next = spent.next.max(stop);
        batch
    }

    /// The same in a fee market, by the tip that each pays.
    fn take_by_price(
        &self,
        market: &Market,
        parent: &Batch,
        room: u64,
        entry: impl Fn(u64, &Tx) -> Time,
        now: Time,
    ) -> Batch {
        let spent = Spent { next: self.generated(), holes: Vec::new(), ..parent.spent };
        let open = Vec::from_iter(self.open(&parent.spent));
        let prices = Vec::from_iter(
            open.iter().map(|(index, _)| &market.prices[(index - self.first) as usize]),
        );
        let has_arrived = |place: usize| entry(open[place].0, open[place].1) <= now;
        let (outcomes, receipt) =
            market.clear(&prices, has_arrived, (parent.receipt.as_ref(), room));
        let mut batch = Batch {
            spent,
            is_full: receipt.left_out > 0,
            receipt: Some(receipt),
            ..Batch::default()
        };
        for ((index, tx), outcome) in open.iter().copied().zip(outcomes) {
            match outcome {
                Outcome::Taken => batch.add(index, tx, entry(index, tx)),
                _ if tx.bytes > room => batch.reject(tx, Refusal::TooLarge),
                Outcome::Evicted => batch.reject(tx, Refusal::Evicted),
                Outcome::Waits => batch.spent.holes.push(index),
            }
        }
        batch
    }

    /// The count and the bytes of a node's pool. All that are open below the index `arrived` have
    /// reached the node, and this moves that on, so that a backlog is not searched again.
    pub(super) fn pool(
        &self,
        spent: &Spent,
        (node, arrived): (NodeId, &mut u64),
        now: Time,
        network: &Links,
    ) -> (u64, u64) {
        let tx = |index: u64| self.txs.get(index.checked_sub(self.first)? as usize);
        let pooled = |index| tx(index).filter(|tx| self.entry(index, tx, node, network) <= now);
        let start = spent.next.max(self.first);
        *arrived = (start.max(*arrived)..).find(|&index| pooled(index).is_none()).unwrap_or(start);
        let [low, high] = [start.div_ceil(STRIDE), *arrived / STRIDE];
        let [low, high] = if low < high { [low * STRIDE, high * STRIDE] } else { [start; 2] };
        let before =
            |index| self.bytes_by_stride.get((index / STRIDE) as usize).map_or(0, |&sum| sum);
        let others = spent.holes.iter().copied().chain(start..low).chain(high..self.generated());
        let add = |(count, bytes): (u64, u64), tx: &Tx| (count + 1, bytes.saturating_add(tx.bytes));
        others.filter_map(pooled).fold((high - low, before(high).wrapping_sub(before(low))), add)
    }

    /// The refusals after those that have been `counted`, with when they were sent.
    pub(super) fn refusals_after(&self, counted: u64) -> impl Iterator<Item = (Time, Refusal)> {
        self.refusals.range(self.refusals.len() - (self.refused - counted) as usize..).copied()
    }

    /// Whether the oldest transaction that a chain lacks was sent at least that long ago.
    pub(super) fn has_waited(&self, spent: &Spent, span: Span, now: Time) -> bool {
        self.open(spent).next().is_some_and(|(_, tx)| tx.sent + span <= now)
    }
}
