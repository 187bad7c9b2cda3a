//! How sim-rs diffuses ranking blocks and forgets endorser blocks, for `sim-rs-quirks`.

use chainsim_node::network::{Peer, RelayContext};

use super::{HAS_BODY, HAS_EB, Linear};
use crate::node::{Cx, Node};
use crate::store::{EbId, Rb, RbId, TxId};

/// The EBs that any RB has endorsed, on the node's chain or not.
#[derive(Default)]
pub(super) struct Endorsed {
    /// Those that are not validated here. While there are any, the node's RBs are empty.
    pub(super) owed: Vec<EbId>,
    /// The slot of the newest RB with an endorsement.
    newest_slot: u64,
}

impl Endorsed {
    /// Returns whether it was owed.
    pub(super) fn release(&mut self, eb: EbId) -> bool {
        self.owed.extract_if(.., |owed| *owed == eb).count() > 0
    }
}

/// Only what the node has received on its own counts, and only while it holds the EB.
pub(super) fn endorsed_txs(rb: RbId, cx: &Cx<'_, Linear>) -> Vec<TxId> {
    let store = &cx.shared().store;
    let eb = store[rb].endorsement.as_ref().map(|e| e.eb).filter(|eb| cx.holds(eb.item()));
    eb.iter().flat_map(|&eb| &store[eb].txs).copied().filter(|tx| cx.holds(tx.item())).collect()
}

impl<'a> Node<'a, Linear> {
    pub(super) fn note_endorsed(&mut self, eb: EbId, slot: u64) {
        let Linear { ebs, endorsed, .. } = &mut self.rules;
        endorsed.newest_slot = endorsed.newest_slot.max(slot);
        if !ebs.is_valid(eb) && !ebs.was_forgotten(eb) && !endorsed.owed.contains(&eb) {
            endorsed.owed.push(eb);
        }
    }

    /// Of the headers of one slot, only that with the lowest `vrf` is kept.
    pub(super) fn accept_header_by_slot(
        &mut self,
        rb: RbId,
        from: Peer,
        note: u8,
        cx: &mut Cx<'a, Linear>,
    ) {
        let store = &cx.shared().store;
        let Rb { slot, vrf, eb, .. } = store[rb];
        // A node's own RB takes no part in the battle.
        let accepted = (store.rivals(rb))
            .filter(|&other| store[other].producer != cx.node() && cx.holds(other.header()));
        let best = accepted.min_by_key(|&other| store[other].vrf);
        if cx.holds(rb.header()) || best.is_some_and(|best| store[best].vrf <= vrf) {
            return;
        }
        if let Some(loser) = best {
            self.displace(loser, cx);
        }
        self.rules.headers.hold(rb, cx);
        self.praos.peer_has(from, slot, cx);
        cx.announce(rb.header(), from);
        if note & HAS_BODY != 0 {
            // So the first body announcement to follow causes a second download.
            cx.request_forgetfully(rb.item(), 0, from);
        }
        if let Some(eb) = eb {
            if note & HAS_EB != 0 {
                self.rules.ebs.note_offer(eb, from, cx);
            }
            self.rules.ebs.request(eb, cx);
        }
    }

    fn displace(&mut self, loser: RbId, cx: &mut Cx<'a, Linear>) {
        if let Some(endorsement) =
            cx.shared().store[loser].endorsement.as_ref().filter(|_| cx.holds(loser.item()))
        {
            self.rules.endorsed.release(endorsement.eb);
        }
        cx.forget(loser.header());
        self.praos.discard(loser, cx);
    }

    pub(super) fn accept_body_by_slot(&mut self, rb: RbId, cx: &mut Cx<'a, Linear>) {
        let Rb { slot, ref endorsement, .. } = cx.shared().store[rb];
        if let Some(endorsement) = endorsement {
            self.note_endorsed(endorsement.eb, slot);
        }
        self.store_by_slot(rb, cx);
        self.praos.announce(rb.item(), slot, cx);
    }

    pub(super) fn store_by_slot(&mut self, rb: RbId, cx: &mut Cx<'a, Linear>) {
        self.rules.headers.hold(rb, cx);
        self.praos.store(rb, cx);
        let store = &cx.shared().store;
        let eb = store[rb].endorsement.as_ref().map(|e| e.eb).filter(|eb| cx.holds(eb.item()));
        let spent = [&store[rb].txs[..], eb.map_or(&[], |eb| &store[eb].txs)].concat();
        self.remove_txs(&spent, cx);
    }

    /// A peer that asks for such an EB too late owes it for ever.
    pub(super) fn forget_old_ebs(&mut self, cx: &mut Cx<'a, Linear>) {
        let Linear { ebs, endorsed, .. } = &mut self.rules;
        self.votes.forget(|eb| {
            let is_over = cx.shared().store[eb].slot < endorsed.newest_slot
                && !endorsed.owed.contains(&eb)
                && (ebs.is_valid(eb) || !cx.holds(eb.item()));
            if is_over {
                ebs.forget(eb, cx);
            }
            is_over
        });
    }
}
