//! Transactions, and the pools that they wait in.
//!
//! No node has a pool of its own. A block knows which transactions its chain has spent, and when
//! a transaction reaches a node is worked out when it matters. So they cost no events.

use std::cell::RefCell;
use std::collections::VecDeque;

use chainsim_engine::{Dice, NodeId, Seed, Span, Time};
use chainsim_ledger::{Pooling, Source, Submission as Tx, Workload};
use chainsim_model::{CommonTally, Membership, Periods};
use chainsim_network::{Links, Paths};

/// The most transactions that may wait.
pub const MAX_WAITING_TXS: usize = 50_000_000;
const TXS_PER_LOOK: usize = 100_000;

/// Why a transaction never waited.
#[derive(Clone, Copy, PartialEq)]
enum Refusal {
    /// No block can hold it.
    TooLarge,
    /// The pools were at their cap.
    PoolFull,
}

/// A transaction in a block.
#[derive(Clone, Copy)]
pub struct TxRef {
    /// Its place in the order of sending.
    pub index: u64,
    /// When its user sent it.
    pub sent: Time,
}

/// The transactions that a chain has taken or rejected: all below `next` but for `holes`.
#[derive(Clone, Default)]
pub struct Spent {
    next: u64,
    /// Sorted. They had not reached a proposer when later ones had.
    holes: Vec<u64>,
    /// How many were sent before blocks became too small for them.
    pub rejected: u64,
}

impl Spent {
    /// The first that it has neither taken nor rejected.
    pub fn oldest_open(&self) -> u64 {
        self.holes.first().copied().unwrap_or(self.next)
    }
}

/// What a proposer takes from its pool.
#[derive(Default)]
pub struct Batch {
    /// Oldest first.
    pub txs: Vec<TxRef>,
    /// Their size.
    pub bytes: u64,
    /// The sum of the times at which they entered that pool, in nanoseconds.
    pub entered_sum: u128,
    /// Of the chain that they extend, with them.
    pub spent: Spent,
    /// When those were sent that no block can hold any more.
    pub rejected: Vec<Time>,
    /// Whether one that had arrived did not fit.
    pub is_full: bool,
}

/// The transactions that no chain has settled.
pub struct Load {
    /// What makes them.
    pub source: Source,
    /// A larger transaction is rejected when it is sent.
    pub room: u64,
    /// How many never waited.
    pub refused: u64,
    /// Those that the recorder has not counted yet, with when they were sent.
    unrecorded_refusals: RefCell<Vec<(Time, Refusal)>>,
    /// The most transactions and bytes that may wait, and those that do.
    caps: Option<[u64; 2]>,
    pooled: [u64; 2],
    confirmed_height: u64,
    pooling: Pooling,
    members: Membership,
    /// The links as they were before each change, and the first transaction that was sent after it.
    earlier_links: VecDeque<(u64, Paths)>,
    /// The index of the first that is held.
    first: u64,
    txs: VecDeque<Tx>,
    dice: Dice,
}

impl Load {
    /// With none made yet.
    pub fn new(workload: &Workload, members: &Membership, seed: Seed) -> Self {
        let caps = [workload.max_pool_txs, workload.max_pool_size.map(|size| size.0 as u64)];
        Self {
            source: Source::new(workload, seed),
            room: u64::MAX,
            refused: 0,
            unrecorded_refusals: RefCell::default(),
            caps: (caps != [None; 2]).then(|| caps.map(|cap| cap.unwrap_or(u64::MAX))),
            pooled: [0; 2],
            confirmed_height: 0,
            pooling: workload.pool,
            members: members.clone(),
            earlier_links: VecDeque::new(),
            first: 0,
            txs: VecDeque::new(),
            dice: seed.dice("transaction delays"),
        }
    }

    /// How many have ever waited.
    pub fn generated(&self) -> u64 {
        self.first + self.txs.len() as u64
    }

    /// Whether more are held than the limit. No more are made then, and the run has to end.
    pub fn is_overloaded(&self) -> bool {
        self.txs.len() + self.unrecorded_refusals.borrow().len() > MAX_WAITING_TXS
    }

    /// When the run must next look at that, and at its memory.
    pub fn next_look(&self, now: Time) -> Time {
        let room = MAX_WAITING_TXS.saturating_sub(self.txs.len()).min(TXS_PER_LOOK) as f64;
        now.max(self.source.due()) + Span::from_secs_f64((room + 1e3) / self.source.rate())
    }

    /// Makes the transactions that are sent before a time.
    pub fn generate_before(&mut self, time: Time) {
        let refusals = self.unrecorded_refusals.get_mut();
        while self.source.due() < time && self.txs.len() + refusals.len() <= MAX_WAITING_TXS {
            let tx = self.source.make();
            let pooled = [self.pooled[0] + 1, self.pooled[1].saturating_add(tx.bytes)];
            let is_full = self.caps.is_some_and(|caps| pooled[0] > caps[0] || pooled[1] > caps[1]);
            if tx.bytes > self.room || is_full {
                self.refused += 1;
                refusals.push((
                    tx.sent,
                    if tx.bytes > self.room { Refusal::TooLarge } else { Refusal::PoolFull },
                ));
            } else {
                self.pooled = pooled;
                self.txs.push_back(tx);
            }
        }
    }

    /// A block's first commit frees its room in the pools.
    #[inline]
    pub fn confirm(&mut self, height: u64, spent: &Spent) {
        if self.caps.is_some() && height > self.confirmed_height {
            let add = |[count, bytes]: [u64; 2], (_, tx): (u64, &Tx)| [count + 1, bytes + tx.bytes];
            (self.pooled, self.confirmed_height) = (self.open(spent).fold([0; 2], add), height);
        }
    }

    /// Keeps links that are about to change, so that no time of arrival moves.
    pub fn keep_links(&mut self, links: &Links, now: Time) {
        self.generate_before(now);
        if self.generated() > self.earlier_links.back().map_or(self.first, |links| links.0) {
            self.earlier_links.push_back((self.generated(), links.paths()));
        }
    }

    /// Forgets those before an index.
    pub fn forget_before(&mut self, index: u64) {
        let count = index.saturating_sub(self.first);
        self.txs.drain(..count as usize);
        self.first += count;
        while self.earlier_links.pop_front_if(|links| links.0 <= index).is_some() {}
    }

    /// The transactions that a chain has not spent, oldest first.
    pub fn open<'s>(&'s self, spent: &'s Spent) -> impl Iterator<Item = (u64, &'s Tx)> {
        let indices =
            spent.holes.iter().copied().chain(spent.next.max(self.first)..self.generated());
        indices.filter_map(|index| {
            Some((index, self.txs.get(index.checked_sub(self.first)? as usize)?))
        })
    }

    /// When a transaction enters a node's pool.
    pub fn entry(&self, index: u64, tx: &Tx, node: NodeId, network: &Links) -> Time {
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
    pub fn first_work(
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
    pub fn take(
        &self,
        spent: &Spent,
        room: u64,
        node: NodeId,
        now: Time,
        network: &Links,
    ) -> Batch {
        let mut batch = Batch { spent: Spent { holes: Vec::new(), ..*spent }, ..Batch::default() };
        let mut stop = self.generated();
        for (index, tx) in self.open(spent) {
            let entered = self.entry(index, tx, node, network);
            if tx.bytes > room {
                batch.spent.rejected += 1;
                batch.rejected.push(tx.sent);
            } else if entered > now {
                batch.spent.holes.push(index);
            } else if tx.bytes > room - batch.bytes {
                stop = index;
                batch.is_full = true;
                break;
            } else {
                batch.txs.push(TxRef { index, sent: tx.sent });
                batch.bytes += tx.bytes;
                batch.entered_sum += u128::from(entered.nanos());
            }
        }
        batch.spent.holes.extend(spent.holes.iter().filter(|&&hole| hole >= stop));
        batch.spent.next = spent.next.max(stop);
        batch
    }

    /// The count and the bytes of a node's pool.
    pub fn pool(&self, spent: &Spent, node: NodeId, now: Time, network: &Links) -> (u64, u64) {
        let arrived =
            self.open(spent).filter(|(index, tx)| self.entry(*index, tx, node, network) <= now);
        arrived.fold((0, 0), |(count, bytes), (_, tx)| (count + 1, bytes.saturating_add(tx.bytes)))
    }

    /// Counts the transactions that have been refused since the last call, and those that a block
    /// has `rejected`. Each belongs to the period in which it was sent.
    pub fn count_refusals<T: Default>(
        &self,
        rejected: &[Time],
        (periods, height): (&mut Periods<T>, u64),
        common: impl Fn(&mut T) -> &mut CommonTally,
    ) {
        let rejected = rejected.iter().map(|&sent| (sent, Refusal::TooLarge));
        for (sent, refusal) in self.unrecorded_refusals.take().into_iter().chain(rejected) {
            periods.record(sent, height, |tally| {
                let CommonTally { generated, rejected, dropped, .. } = common(tally);
                *generated += 1;
                *if refusal == Refusal::TooLarge { rejected } else { dropped } += 1;
            });
        }
    }

    /// The same at the end of a run, with those that a chain has not spent.
    pub fn count_the_rest<T: Default>(
        &self,
        spent: &Spent,
        (periods, height): (&mut Periods<T>, u64),
        common: impl Fn(&mut T) -> &mut CommonTally,
    ) {
        for (_, tx) in self.open(spent) {
            periods.record(tx.sent, height, |tally| {
                common(tally).generated += 1;
                common(tally).pending += 1;
            });
        }
        self.count_refusals(&[], (periods, height), common);
    }

    /// Whether the oldest transaction that a chain lacks was sent at least that long ago.
    pub fn has_waited(&self, spent: &Spent, span: Span, now: Time) -> bool {
        self.open(spent).next().is_some_and(|(_, tx)| now - tx.sent >= span)
    }
}
