//! Ranking blocks, which travel whole and may endorse any recent EB.

use std::cmp::Reverse;

use chainsim_network::{Peer, RelayContext};

use super::endorser::{distinct_txs, has_all_ibs};
use super::{Pipelined, has_tx};
use crate::bits::Bits;
use crate::node::{Cx, Node};
use crate::parameters::Variant;
use crate::praos::{missed_parent, rivals};
use crate::seen::{Seen, TaskKind};
use crate::store::{EbId, Endorsement, Kind, Rb, RbId, TxId};
use crate::task::Task;

/// The EBs whose transactions have left the mempools; those whose inputs count as spent.
const CLEARED: usize = 0;
const SPENT: usize = 1;

/// References reach back to the first EB, so each is followed once for each purpose.
#[derive(Default)]
pub(super) struct Walked(Bits<2>);

impl Walked {
    /// The transactions of the held EBs and IBs that an endorsement newly reaches.
    fn txs_under(&mut self, root: EbId, purpose: usize, cx: &Cx<'_, Pipelined>) -> Vec<TxId> {
        let store = &cx.shared().store;
        let enter = |eb: EbId| cx.holds(eb.item()) && !self.0.put(purpose, eb.0, true);
        let mut txs = Vec::new();
        for eb in store.ebs_under(root, enter) {
            let ibs = store[eb].ibs.iter().filter(|ib| cx.holds(ib.item()));
            txs.extend(ibs.flat_map(|&ib| &store[ib].txs));
            txs.extend(store[eb].txs.iter().filter(|&&tx| has_tx(tx, cx)));
        }
        txs
    }
}

impl<'a> Node<'a, Pipelined> {
    /// Whether the tip's chain has spent the transaction's input.
    #[inline(always)]
    pub(super) fn is_spent(&mut self, tx: TxId, cx: &Cx<'a, Pipelined>) -> bool {
        self.praos.has_spent(cx.shared().store[tx].input, cx, |rb, cx| {
            let endorsement = cx.shared().store[rb].endorsement.as_ref();
            endorsement.map_or_else(Vec::new, |e| self.rules.walked.txs_under(e.eb, SPENT, cx))
        })
    }

    pub(super) fn make_rb(&mut self, slot: u64, vrf: u64, cx: &mut Cx<'a, Pipelined>) {
        let parameters = cx.shared().parameters;
        let endorsement = self.endorse(slot, cx);
        if let Some(Endorsement { eb, .. }) = endorsement {
            let txs = self.rules.walked.txs_under(eb, CLEARED, cx);
            self.clear(&txs, cx);
        }
        let txs = if parameters.rb.carries_txs { self.take_rb_txs(cx) } else { Vec::new() };
        let (producer, parent, store) = (cx.node(), self.praos.tip, &mut cx.shared_mut().store);
        let tx_bytes = store.bytes_of(&txs);
        let certificate_bytes = endorsement.as_ref().map_or(0, |endorsement| endorsement.bytes);
        let bytes = parameters.rb.header_bytes + tx_bytes + certificate_bytes;
        let rb = store.add_rb(|_| Rb {
            slot,
            producer,
            vrf,
            parent,
            txs,
            tx_bytes,
            bytes,
            eb: None,
            endorsement,
        });
        cx.observe(Seen::LotteryWon { kind: Kind::Rb, slot, pipeline: 0, index: 0 });
        Task::own(TaskKind::GenRb, rb.0).queue(cx);
    }

    fn endorse(&self, slot: u64, cx: &Cx<'a, Pipelined>) -> Option<Endorsement> {
        let (parameters, store) = (cx.shared().parameters, &cx.shared().store);
        let oldest = slot.saturating_sub(parameters.eb.max_age_slots);
        let recent =
            store.rbs.partition_point(|rb| rb.slot < oldest) as u32..store.rbs.len() as u32;
        let endorsed_slots: Vec<u64> = (recent.map(RbId).filter(|rb| cx.holds(rb.item())))
            .filter_map(|rb| Some(store[store[rb].endorsement.as_ref()?.eb].slot))
            .collect();
        let is_candidate = |&(eb, _): &(EbId, u64)| {
            store[eb].slot >= oldest
                && !endorsed_slots.contains(&store[eb].slot)
                && (!parameters.variant.has_ibs() || has_all_ibs(eb, cx))
        };
        let merit = |&(eb, weight): &(EbId, u64)| {
            let age = slot - store[eb].slot;
            let by_age = if parameters.variant == Variant::Short {
                (age, Reverse(0))
            } else {
                (0, Reverse(age))
            };
            (by_age, distinct_txs(eb, cx), weight, store[eb].producer)
        };
        let (eb, _) =
            self.votes.certificates(cx.shared()).filter(is_candidate).max_by_key(merit)?;
        self.votes.endorsement(eb, cx.shared())
    }

    fn take_rb_txs(&mut self, cx: &mut Cx<'a, Pipelined>) -> Vec<TxId> {
        let parameters = cx.shared().parameters;
        if !parameters.tx.are_simulated {
            return vec![self.invent_tx(parameters.rb.filler_bytes, cx)];
        }
        let pooled = self.rules.mempools.praos();
        let pooled = if parameters.variant.has_ibs() { pooled } else { self.sampled(pooled, cx) };
        let txs = cx.shared().store.fitting(pooled, parameters.rb.max_tx_bytes);
        self.clear(&txs, cx);
        txs
    }

    /// Takes transactions out of both mempools. Stracciatella takes their conflicts too.
    fn clear(&mut self, txs: &[TxId], cx: &Cx<'a, Pipelined>) {
        let (mempools, store) = (&mut self.rules.mempools, &cx.shared().store);
        match cx.shared().parameters.variant.has_ibs() {
            true => txs.iter().for_each(|&tx| mempools.leave_both(tx, store)),
            false => txs
                .iter()
                .flat_map(|&tx| store.spenders(tx))
                .for_each(|tx| mempools.leave_both(tx, store)),
        }
    }

    pub(super) fn publish_rb(&mut self, rb: RbId, cx: &mut Cx<'a, Pipelined>) {
        cx.observe(Seen::Generated { kind: Kind::Rb, id: rb.0 });
        cx.pause();
        self.accept_rb(rb, Peer::NONE, cx);
    }

    pub(super) fn accept_rb(&mut self, rb: RbId, from: Peer, cx: &mut Cx<'a, Pipelined>) {
        if !self.settle_battle(rb, cx) {
            return;
        }
        let store = &cx.shared().store;
        let Rb { slot, ref txs, ref endorsement, .. } = store[rb];
        self.clear(txs, cx);
        match endorsement.as_ref().map(|endorsement| endorsement.eb) {
            Some(eb) if cx.shared().parameters.variant.has_ibs() => {
                let txs = self.rules.walked.txs_under(eb, CLEARED, cx);
                self.clear(&txs, cx);
            }
            Some(eb) if cx.holds(eb.item()) => self.clear(&store[eb].txs, cx),
            _ => {}
        }
        self.praos.peer_has(from, slot, cx);
        self.praos.store(rb, cx);
        self.praos.announce(rb.item(), slot, cx);
        if let Some(parent) = missed_parent(rb, cx).filter(|_| from != Peer::NONE) {
            cx.request_forgetfully(parent.item(), 0, from);
        }
    }

    /// Returns whether the RB is new here, and has the lowest `vrf` of its slot.
    fn settle_battle(&mut self, rb: RbId, cx: &mut Cx<'a, Pipelined>) -> bool {
        let store = &cx.shared().store;
        let Some(rival) = rivals(rb, store).find(|rival| cx.holds(rival.item())) else {
            return !cx.holds(rb.item());
        };
        let wins = store[rb].vrf < store[rival].vrf;
        let loser = if wins { rival } else { rb };
        self.rules.beaten.put(0, loser.0, true);
        self.praos.discard(loser, cx);
        wins
    }
}
