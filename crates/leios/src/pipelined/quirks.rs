//! How sim-rs takes ranking blocks into the pipelined variants, for `sim-rs-quirks`.

use chainsim_node::network::{Peer, RelayContext};

use super::{Pipelined, has_tx};
use crate::bits::Bits;
use crate::node::{Cx, Node};
use crate::store::{EbId, Rb, RbId, TxId};

/// The EBs whose transactions have left the mempools; those whose inputs count as spent.
pub(super) const CLEARED: usize = 0;
pub(super) const SPENT: usize = 1;

/// References reach back to the first EB, so each is followed once for each purpose.
#[derive(Default)]
pub(super) struct Walked(Bits<2>);

impl Walked {
    /// The transactions of the held EBs and IBs that an endorsement newly reaches.
    pub(super) fn txs_under(
        &mut self,
        root: EbId,
        purpose: usize,
        cx: &Cx<'_, Pipelined>,
    ) -> Vec<TxId> {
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
    pub(super) fn accept_rb_by_slot(&mut self, rb: RbId, from: Peer, cx: &mut Cx<'a, Pipelined>) {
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
    }

    /// Returns whether the RB is new here, and has the lowest `vrf` of its slot.
    fn settle_battle(&mut self, rb: RbId, cx: &mut Cx<'a, Pipelined>) -> bool {
        let store = &cx.shared().store;
        let Some(rival) = store.rivals(rb).find(|rival| cx.holds(rival.item())) else {
            return !cx.holds(rb.item());
        };
        let wins = store[rb].vrf < store[rival].vrf;
        let loser = if wins { rival } else { rb };
        self.rules.beaten.put(0, loser.0, true);
        self.praos.discard(loser, cx);
        wins
    }
}
