//! Transactions, and the pools that they wait in.
//!
//! No node has a pool of its own. A block knows which transactions its chain has spent, and when
//! a transaction reaches a node is worked out when it matters. So they cost no events.

mod recorded;
mod settings;
mod source;

use std::cell::RefCell;
use std::collections::VecDeque;

use chainsim_engine::{Dice, NodeId, Seed, Span, Time};
use chainsim_network::Direct;

pub(crate) use recorded::{Recorded, read_workload};
pub(crate) use settings::{LoadSettings, Pooling};
pub(crate) use source::Source;

/// The most transactions that may wait.
pub(crate) const MAX_WAITING_TXS: usize = 50_000_000;
const TXS_PER_LOOK: usize = 100_000;

#[derive(Clone, Copy)]
pub(crate) struct Tx {
    pub(crate) sent: Time,
    pub(crate) creator: NodeId,
    pub(crate) bytes: u64,
}

/// A transaction in a block.
#[derive(Clone, Copy)]
pub(crate) struct TxRef {
    /// Its place in the order of sending.
    pub(crate) index: u64,
    pub(crate) sent: Time,
}

/// The transactions that a chain has taken or rejected: all below `next` but for `holes`.
#[derive(Clone, Default)]
pub(crate) struct Spent {
    next: u64,
    /// Sorted. They had not reached a proposer when later ones had.
    holes: Vec<u64>,
    /// How many were sent before blocks became too small for them.
    pub(crate) rejected: u64,
}

impl Spent {
    pub(crate) fn oldest_open(&self) -> u64 {
        self.holes.first().copied().unwrap_or(self.next)
    }
}

/// What a proposer takes from its pool.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) txs: Vec<TxRef>,
    pub(crate) bytes: u64,
    pub(crate) entered_sum: u128,
    pub(crate) spent: Spent,
    /// When those were sent that no block can hold any more.
    pub(crate) rejected: Vec<Time>,
    /// Whether one that had arrived did not fit.
    pub(crate) is_full: bool,
}

pub(crate) struct Load<'a> {
    pub(crate) source: Source<'a>,
    /// A larger transaction is rejected when it is sent, and counted.
    pub(crate) room: u64,
    pub(crate) rejected: u64,
    /// When those were sent that the recorder has not counted yet.
    pub(crate) unrecorded_rejections: RefCell<Vec<Time>>,
    pooling: Pooling,
    identities: &'a [u64],
    /// The links as they were before each change, and the first transaction that was sent after it.
    earlier_links: VecDeque<(u64, Direct)>,
    /// The index of the first that is held.
    first: u64,
    txs: VecDeque<Tx>,
    dice: Dice,
}

impl<'a> Load<'a> {
    pub(crate) fn new(
        source: Source<'a>,
        pooling: Pooling,
        identities: &'a [u64],
        seed: Seed,
    ) -> Self {
        Self {
            source,
            room: u64::MAX,
            rejected: 0,
            unrecorded_rejections: RefCell::default(),
            pooling,
            identities,
            earlier_links: VecDeque::new(),
            first: 0,
            txs: VecDeque::new(),
            dice: seed.dice("transaction delays"),
        }
    }

    pub(crate) fn generated(&self) -> u64 {
        self.first + self.txs.len() as u64
    }

    /// Whether more are held than the limit. No more are made then, and the run has to end.
    pub(crate) fn is_overloaded(&self) -> bool {
        self.txs.len() + self.unrecorded_rejections.borrow().len() > MAX_WAITING_TXS
    }

    /// When the run must next look at that, and at its memory.
    pub(crate) fn next_look(&self, now: Time) -> Time {
        let room = MAX_WAITING_TXS.saturating_sub(self.txs.len()).min(TXS_PER_LOOK) as f64;
        now.max(self.source.due()) + Span::from_secs_f64((room + 1e3) / self.source.rate())
    }

    /// Makes the transactions that are sent before a time.
    pub(crate) fn generate_before(&mut self, time: Time) {
        let rejections = self.unrecorded_rejections.get_mut();
        while self.source.due() < time && self.txs.len() + rejections.len() <= MAX_WAITING_TXS {
            let tx = self.source.make();
            if tx.bytes > self.room {
                self.rejected += 1;
                rejections.push(tx.sent);
            } else {
                self.txs.push_back(tx);
            }
        }
    }

    /// Whether any that is held was sent since the links last changed.
    pub(crate) fn has_used_links(&self) -> bool {
        self.generated() > self.earlier_links.back().map_or(self.first, |links| links.0)
    }

    /// Keeps links that are about to change, so that no time of arrival moves.
    pub(crate) fn keep_links(&mut self, links: Direct) {
        self.earlier_links.push_back((self.generated(), links));
    }

    /// Forgets those before an index.
    pub(crate) fn forget_before(&mut self, index: u64) {
        let count = index.saturating_sub(self.first);
        self.txs.drain(..count as usize);
        self.first += count;
        while self.earlier_links.pop_front_if(|links| links.0 <= index).is_some() {}
    }

    /// The transactions that a chain has not spent, oldest first.
    pub(crate) fn open<'s>(&'s self, spent: &'s Spent) -> impl Iterator<Item = (u64, &'s Tx)> {
        let indices =
            spent.holes.iter().copied().chain(spent.next.max(self.first)..self.generated());
        indices.filter_map(|index| {
            Some((index, self.txs.get(index.checked_sub(self.first)? as usize)?))
        })
    }

    /// When a transaction enters a node's pool.
    pub(crate) fn entry(&self, index: u64, tx: &Tx, node: NodeId, network: &Direct) -> Time {
        let to = match self.pooling {
            Pooling::Local if node == tx.creator => return tx.sent,
            Pooling::Local => node,
            Pooling::Shared => tx.creator,
        };
        let later = self.earlier_links.partition_point(|links| links.0 <= index);
        let links = self.earlier_links.get(later).map_or(network, |links| &links.1);
        let rng = &mut self.dice.stream(index, self.identities[to.index()]);
        tx.sent + links.link_delay(tx.creator, to, tx.bytes, rng)
    }

    /// When a node's pool first holds something that fits in `room`. If that is after `now`, it
    /// may only be the time to look again.
    pub(crate) fn first_work(
        &self,
        spent: &Spent,
        room: u64,
        node: NodeId,
        now: Time,
        network: &Direct,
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
    pub(crate) fn take(
        &self,
        spent: &Spent,
        room: u64,
        node: NodeId,
        now: Time,
        network: &Direct,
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
    pub(crate) fn pool(
        &self,
        spent: &Spent,
        node: NodeId,
        now: Time,
        network: &Direct,
    ) -> (u64, u64) {
        let arrived =
            self.open(spent).filter(|(index, tx)| self.entry(*index, tx, node, network) <= now);
        arrived.fold((0, 0), |(count, bytes), (_, tx)| (count + 1, bytes.saturating_add(tx.bytes)))
    }

    /// Whether the oldest transaction that a chain lacks was sent at least that long ago.
    pub(crate) fn has_waited(&self, spent: &Spent, span: Span, now: Time) -> bool {
        self.open(spent).next().is_some_and(|(_, tx)| now - tx.sent >= span)
    }
}
