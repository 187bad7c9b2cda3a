//! Ranking blocks, which travel whole and may endorse any recent EB.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use chainsim_node::network::{Peer, RelayContext};

use super::Pipelined;
use super::endorser::{distinct_txs, has_all_ibs, tie_break};
use super::quirks::{CLEARED, SPENT};
use crate::node::{Cx, Node};
use crate::parameters::Variant;
use crate::seen::Seen;
use crate::store::{EbId, Endorsement, Kind, RbId, TxId};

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
            let txs = match parameters.sim_rs_quirks {
                true => self.rules.walked.txs_under(eb, CLEARED, cx),
                false => self.newly_endorsed(eb, cx),
            };
            self.clear(&txs, cx);
        }
        let txs = if parameters.rb.carries_txs { self.take_rb_txs(cx) } else { Vec::new() };
        self.queue_rb((slot, vrf), txs, None, endorsement, cx);
    }

    /// The transactions of the held EBs and IBs that an endorsement would add to the node's chain.
    fn newly_endorsed(&self, root: EbId, cx: &mut Cx<'a, Pipelined>) -> Vec<TxId> {
        let added = cx.shared().store.added_by(Some(root), &[], self.praos.tip);
        let store = &cx.shared().store;
        let ebs = added.ebs.iter().filter(|eb| cx.holds(eb.item())).map(|&eb| &store[eb].txs);
        let ibs = added.ibs.iter().filter(|ib| cx.holds(ib.item())).map(|&ib| &store[ib].txs);
        ebs.chain(ibs).flatten().copied().collect()
    }

    /// The RBs from a slot on whose endorsements count: those of the node's chain or, with
    /// `sim-rs-quirks`, all that it holds.
    fn rbs_since(&self, slot: u64, cx: &Cx<'a, Pipelined>) -> Vec<RbId> {
        let store = &cx.shared().store;
        if cx.shared().parameters.sim_rs_quirks {
            let recent = store.rbs.partition_point(|rb| rb.slot < slot)..store.rbs.len();
            return recent.map(|id| RbId(id as u32)).filter(|rb| cx.holds(rb.item())).collect();
        }
        let chain = std::iter::successors(self.praos.tip, |&rb| store[rb].parent);
        chain.take_while(|&rb| store[rb].slot >= slot).collect()
    }

    fn endorse(&self, slot: u64, cx: &Cx<'a, Pipelined>) -> Option<Endorsement> {
        let (parameters, store) = (cx.shared().parameters, &cx.shared().store);
        let oldest = slot.saturating_sub(parameters.eb.max_age_slots);
        let endorsed_slots: BTreeSet<u64> = (self.rbs_since(oldest, cx).into_iter())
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
            (by_age, distinct_txs(eb, cx), weight, tie_break(eb, cx))
        };
        let (eb, _) =
            self.votes.certificates(cx.shared()).filter(is_candidate).max_by_key(merit)?;
        self.votes.endorsement(eb, cx.shared())
    }

    fn take_rb_txs(&mut self, cx: &mut Cx<'a, Pipelined>) -> Vec<TxId> {
        let parameters = cx.shared().parameters;
        if !parameters.tx.are_simulated {
            return vec![self.invent_tx(parameters.rb.filler_bytes, false, cx)];
        }
        let pooled = self.rules.mempools.praos();
        let pooled = if parameters.variant.has_ibs() { pooled } else { self.sampled(pooled, cx) };
        let txs = cx.shared().store.fitting(pooled, parameters.rb.max_tx_bytes);
        self.clear(&txs, cx);
        txs
    }

    /// Takes transactions and their conflicts out of both mempools. With IBs, sim-rs leaves the
    /// conflicts.
    pub(super) fn clear(&mut self, txs: &[TxId], cx: &Cx<'a, Pipelined>) {
        let (parameters, store) = (cx.shared().parameters, &cx.shared().store);
        let mempools = &mut self.rules.mempools;
        match parameters.sim_rs_quirks && parameters.variant.has_ibs() {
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
        match cx.shared().parameters.sim_rs_quirks {
            true => self.accept_rb_by_slot(rb, from, cx),
            false => self.receive_rb(rb, from, cx),
        }
    }
}
