//! Admitting, removing and forgetting transactions.

use std::collections::{HashMap, VecDeque};

use chainsim_node::engine::Span;
use chainsim_node::network::{Peer, RelayContext};

use super::Linear;
use super::mempool::Admission;
use super::quirks::endorsed_txs;
use crate::node::{Cx, Node};
use crate::seen::{Backlog, Seen};
use crate::store::TxId;

/// When a node first heard of each transaction that it knows, for `linear-tx-max-age-slots`.
pub(super) struct Ages {
    max_slots: u64,
    heard: HashMap<TxId, u64>,
    in_order: VecDeque<(u64, TxId)>,
    /// Too old, but still in the mempool or a backlog when last looked at.
    overdue: Vec<TxId>,
    has_removed: bool,
}

impl Ages {
    pub(super) fn new(max_slots: u64) -> Self {
        Self {
            max_slots,
            heard: HashMap::new(),
            in_order: VecDeque::new(),
            overdue: Vec::new(),
            has_removed: false,
        }
    }

    #[inline(never)]
    fn hear(&mut self, tx: TxId, slot: u64) {
        self.heard.entry(tx).or_insert_with(|| {
            self.in_order.push_back((slot, tx));
            slot
        });
    }
}

impl<'a> Node<'a, Linear> {
    #[inline(always)]
    pub(super) fn admit(&mut self, tx: TxId, from: Peer, cx: &mut Cx<'a, Linear>) {
        let backlog = if from == Peer::NONE { Backlog::Local } else { Backlog::Peer };
        if backlog == Backlog::Local && self.rules.mempool.is_full(backlog) {
            return cx.observe(Seen::TxDropped { tx, backlog });
        }
        if !cx.hold(tx.item()) {
            return;
        }
        self.note_heard(tx, cx);
        let admission = match self.praos.has_spent(cx.shared().store[tx].input, cx, endorsed_txs) {
            true => Admission::Conflicts,
            false => self.rules.mempool.offer(tx, backlog, &cx.shared().store),
        };
        if admission == Admission::Admitted && self.rules.ebs.lack_nothing() {
            return cx.announce(tx.item(), from);
        }
        self.follow_up(tx, from, backlog, admission, cx);
    }

    #[inline(never)]
    fn follow_up(
        &mut self,
        tx: TxId,
        from: Peer,
        backlog: Backlog,
        admission: Admission,
        cx: &mut Cx<'a, Linear>,
    ) {
        let is_awaited = self.supply_to_ebs(tx, cx);
        match admission {
            Admission::Backlogged(Some(len)) => cx.observe(Seen::BacklogRecord { backlog, len }),
            Admission::BacklogFull => cx.observe(Seen::TxDropped { tx, backlog }),
            _ => {}
        }
        if is_awaited || admission == Admission::Admitted {
            cx.announce(tx.item(), from);
        } else if admission == Admission::BacklogFull {
            self.forget_tx(tx, cx);
        }
    }

    /// Removes the inputs of `spent`, and announces what moves in from the backlogs.
    pub(super) fn remove_txs(&mut self, spent: &[TxId], cx: &mut Cx<'a, Linear>) {
        for tx in self.rules.mempool.remove(spent, &cx.shared().store) {
            cx.announce(tx.item(), Peer::NONE);
        }
        self.rules.ages.iter_mut().for_each(|ages| ages.has_removed = true);
    }

    /// Puts the transactions of dropped blocks back. The node has them from those blocks, even if
    /// it never got them on their own or has forgotten them.
    pub(super) fn return_txs(&mut self, txs: &[TxId], cx: &mut Cx<'a, Linear>) {
        for tx in self.rules.mempool.put_back(txs, &cx.shared().store) {
            if cx.hold(tx.item()) {
                self.note_heard(tx, cx);
                self.supply_to_ebs(tx, cx);
            }
            cx.announce(tx.item(), Peer::NONE);
        }
    }

    /// From the mempool, up to the first transaction that does not fit.
    pub(super) fn sample_txs(&mut self, room: u64, cx: &Cx<'a, Linear>) -> Vec<TxId> {
        let store = &cx.shared().store;
        match cx.shared().parameters.mempool.samples_at_random {
            true => store.fitting(self.sampled(self.rules.mempool.txs().collect(), cx), room),
            false => store.fitting(self.rules.mempool.txs(), room),
        }
    }

    #[inline(always)]
    pub(super) fn note_heard(&mut self, tx: TxId, cx: &Cx<'a, Linear>) {
        // The parameters are in the cache, and the node may not be.
        if cx.shared().parameters.linear.tx_max_age_slots.is_some()
            && let Some(ages) = &mut self.rules.ages
        {
            ages.hear(tx, cx.now().nanos() / Span::SECOND.nanos());
        }
    }

    fn forget_tx(&mut self, tx: TxId, cx: &mut Cx<'a, Linear>) {
        cx.forget(tx.item());
        self.rules.ages.iter_mut().for_each(|ages| _ = ages.heard.remove(&tx));
    }

    pub(super) fn forget_old_txs(&mut self, slot: u64, cx: &mut Cx<'a, Linear>) {
        let Linear { ages: Some(ages), mempool, .. } = &mut self.rules else { return };
        let mut due = if std::mem::take(&mut ages.has_removed) {
            std::mem::take(&mut ages.overdue)
        } else {
            Vec::new()
        };
        while let Some((heard, tx)) =
            ages.in_order.pop_front_if(|(heard, _)| slot - *heard > ages.max_slots)
        {
            due.extend((ages.heard.get(&tx) == Some(&heard)).then_some(tx));
        }
        ages.overdue.extend(
            due.extract_if(.., |&mut tx| mempool.contains(tx) || mempool.is_backlogged(tx)),
        );
        due.into_iter().for_each(|tx| self.forget_tx(tx, cx));
    }
}
