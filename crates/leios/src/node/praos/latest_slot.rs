//! The fork choice of sim-rs, for `sim-rs-quirks`: the tip is the held RB with the highest slot
//! and producer. Length and ancestry are never checked, and nothing is rolled back.

use chainsim_node::engine::NodeId;
use chainsim_node::network::{Item, Peer, RelayContext};

use super::Praos;
use crate::bits::Bits;
use crate::node::{Birth, Cx, Rules};
use crate::store::{RbId, Store, TxId};

pub(super) struct LatestSlot {
    /// The RBs whose inputs are marked as spent.
    in_ledger: Bits<1>,
    /// By consumer: one more than the latest slot of which it is known to have an RB.
    peer_slots: Vec<u64>,
}

impl LatestSlot {
    pub(super) fn new(birth: Birth<'_>) -> Self {
        Self { in_ledger: Bits::default(), peer_slots: vec![0; birth.consumers] }
    }
}

fn rank(rb: RbId, store: &Store) -> (u64, NodeId) {
    (store[rb].slot, store[rb].producer)
}

impl Praos {
    pub(crate) fn store<R: Rules>(&mut self, rb: RbId, cx: &mut Cx<'_, R>) {
        cx.hold(rb.item());
        self.tip = self.tip.into_iter().chain([rb]).max_by_key(|&rb| rank(rb, &cx.shared().store));
        self.tip.inspect(|&tip| cx.observe(crate::seen::Seen::Adopted(tip)));
    }

    /// Drops an RB that has lost its slot to another.
    pub(crate) fn discard<R: Rules>(&mut self, rb: RbId, cx: &mut Cx<'_, R>) {
        cx.forget(rb.item());
        if self.tip == Some(rb) {
            let store = &cx.shared().store;
            let held = (0..store.rbs.len() as u32).map(RbId).filter(|rb| cx.holds(rb.item()));
            self.tip = held.max_by_key(|&rb| rank(rb, store));
        }
    }

    /// Notes that a peer has an RB of a slot.
    pub(crate) fn peer_has<R: Rules>(&mut self, peer: Peer, slot: u64, cx: &Cx<'_, R>) {
        if let Some(rank) = cx.network().mesh.consumer_rank(cx.node(), peer) {
            let known = &mut self.latest_slot.peer_slots[rank];
            *known = (slot + 1).max(*known);
        }
    }

    /// Announces an RB or its header to the consumers not known to have that slot or a later one.
    pub(crate) fn announce<R: Rules>(&mut self, item: Item, slot: u64, cx: &mut Cx<'_, R>) {
        let consumers = cx.network().mesh.consumers(cx.node());
        for (peer, known) in consumers.zip(&mut self.latest_slot.peer_slots) {
            if *known <= slot {
                *known = slot + 1;
                cx.announce_to(item, peer);
            }
        }
    }

    #[cold]
    pub(super) fn catch_up<'a, R: Rules>(
        &mut self,
        cx: &Cx<'a, R>,
        mut endorsed: impl FnMut(RbId, &Cx<'a, R>) -> Vec<TxId>,
    ) {
        let (store, in_ledger) = (&cx.shared().store, &mut self.latest_slot.in_ledger);
        self.ledger_tip = self.tip;
        let mut next = self.tip;
        while let Some(rb) = next.filter(|rb| cx.holds(rb.item()) && !in_ledger.put(0, rb.0, true))
        {
            for &tx in store[rb].txs.iter().chain(&endorsed(rb, cx)) {
                self.spent.put(0, store[tx].input.0, true);
            }
            next = store[rb].parent;
        }
    }
}
