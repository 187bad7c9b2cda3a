//! What a node knows of the chain of ranking blocks.

use chainsim_engine::NodeId;
use chainsim_network::{Item, Peer, RelayContext};

use crate::bits::Bits;
use crate::lottery::Lottery;
use crate::node::{Birth, Cx, Rules};
use crate::store::{RbId, Store, TxId};

pub(crate) struct Praos {
    /// The stored RB with the highest (slot, producer). Length and ancestry are never checked.
    pub(crate) tip: Option<RbId>,
    /// The tip for which `spent` was last brought up to date.
    ledger_tip: Option<RbId>,
    /// Inputs that a tip's chain has spent. They are never rolled back.
    spent: Bits<1>,
    in_ledger: Bits<1>,
    pub(crate) lottery: Lottery,
    /// By consumer: one more than the latest slot of which it is known to have an RB.
    peer_slots: Vec<u64>,
}

fn rank(rb: RbId, store: &Store) -> (u64, NodeId) {
    (store[rb].slot, store[rb].producer)
}

/// The other RBs of an RB's slot. They are stored side by side, as a slot's lottery is one step.
pub(crate) fn rivals(rb: RbId, store: &Store) -> impl Iterator<Item = RbId> {
    let slot = store[rb].slot;
    let first = store.rbs.partition_point(|other| other.slot < slot);
    let end = store.rbs.partition_point(|other| other.slot <= slot);
    (first as u32..end as u32).map(RbId).filter(move |&other| other != rb)
}

/// The parent of an RB, if a fault may have kept it from the node.
pub(crate) fn missed_parent<R: Rules>(rb: RbId, cx: &Cx<'_, R>) -> Option<RbId> {
    let parent = cx.shared().store[rb].parent.filter(|_| cx.shared().has_had_faults)?;
    let mut of_its_slot = rivals(parent, &cx.shared().store).chain([parent]);
    of_its_slot.all(|rb| !cx.holds(rb.item()) && !cx.awaits(rb.item())).then_some(parent)
}

impl Praos {
    pub(crate) fn new(birth: Birth<'_>) -> Self {
        Self {
            tip: None,
            ledger_tip: None,
            spent: Bits::default(),
            in_ledger: Bits::default(),
            lottery: birth.lottery("rb-lottery"),
            peer_slots: vec![0; birth.consumers],
        }
    }

    pub(crate) fn store<R: Rules>(&mut self, rb: RbId, cx: &mut Cx<'_, R>) {
        cx.hold(rb.item());
        self.tip = self.tip.into_iter().chain([rb]).max_by_key(|&rb| rank(rb, &cx.shared().store));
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
            self.peer_slots[rank] = self.peer_slots[rank].max(slot + 1);
        }
    }

    /// Announces an RB or its header to the consumers not known to have that slot or a later one.
    pub(crate) fn announce<R: Rules>(&mut self, item: Item, slot: u64, cx: &mut Cx<'_, R>) {
        for (peer, known) in cx.network().mesh.consumers(cx.node()).zip(&mut self.peer_slots) {
            if *known <= slot {
                *known = slot + 1;
                cx.announce_to(item, peer);
            }
        }
    }

    /// Whether the tip's chain has spent an input. `endorsed` lists the transactions that the
    /// node holds under an RB's endorsement; it is asked once for each RB, when first needed.
    #[inline(always)]
    pub(crate) fn has_spent<'a, R: Rules>(
        &mut self,
        input: TxId,
        cx: &Cx<'a, R>,
        endorsed: impl FnMut(RbId, &Cx<'a, R>) -> Vec<TxId>,
    ) -> bool {
        if self.ledger_tip != self.tip {
            self.catch_up(cx, endorsed);
        }
        self.spent.get(0, input.0)
    }

    #[cold]
    fn catch_up<'a, R: Rules>(
        &mut self,
        cx: &Cx<'a, R>,
        mut endorsed: impl FnMut(RbId, &Cx<'a, R>) -> Vec<TxId>,
    ) {
        let store = &cx.shared().store;
        self.ledger_tip = self.tip;
        let mut next = self.tip;
        while let Some(rb) =
            next.filter(|rb| cx.holds(rb.item()) && !self.in_ledger.put(0, rb.0, true))
        {
            for &tx in store[rb].txs.iter().chain(&endorsed(rb, cx)) {
                self.spent.put(0, store[tx].input.0, true);
            }
            next = store[rb].parent;
        }
    }
}
