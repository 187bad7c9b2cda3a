//! Diffusing ranking blocks: first the header, then the body.

use chainsim_node::engine::Time;
use chainsim_node::network::{Item, Peer, RelayContext};

use super::{HAS_BODY, HAS_EB, Linear};
use crate::bits::Bits;
use crate::node::{Cx, Node};
use crate::store::RbId;

/// What a node knows of RB headers.
#[derive(Default)]
pub(super) struct Headers {
    /// By RB: when its header was accepted.
    accepted: Vec<Time>,
    /// The end of the best chain of which the node has heard.
    best: Option<RbId>,
    announced: Bits<1>,
    /// Who has offered a body whose header is not accepted yet.
    early_offers: Vec<(RbId, Peer)>,
}

impl Headers {
    pub(super) fn accepted_at(&self, rb: RbId) -> Time {
        self.accepted[rb.0 as usize]
    }

    /// Returns whether the header is new.
    pub(super) fn hold(&mut self, rb: RbId, cx: &mut Cx<'_, Linear>) -> bool {
        let is_new = cx.hold(rb.header());
        if is_new {
            self.accepted.resize(self.accepted.len().max(rb.0 as usize + 1), Time::NEVER);
            self.accepted[rb.0 as usize] = cx.now();
        }
        is_new
    }

    /// Returns whether the header ends a better chain than any before it.
    pub(super) fn compare(&mut self, rb: RbId, cx: &Cx<'_, Linear>) -> bool {
        let is_best = cx.shared().store.prefers(rb, self.best);
        if is_best {
            self.best = Some(rb);
        }
        is_best
    }

    fn announce_once(&mut self, rb: RbId, except: Peer, cx: &mut Cx<'_, Linear>) {
        if !self.announced.put(0, rb.0, true) {
            cx.announce(rb.header(), except);
        }
    }

    /// A peer has a body. It is fetched only after its header.
    #[inline(never)]
    pub(super) fn wants_body(&mut self, rb: RbId, from: Peer, cx: &mut Cx<'_, Linear>) -> bool {
        let has_header = cx.holds(rb.header());
        if !has_header && !cx.shared().parameters.sim_rs_quirks {
            self.early_offers.push((rb, from));
            if !cx.awaits(rb.header()) {
                cx.request(rb.header(), from);
            }
        }
        has_header
    }
}

impl<'a> Node<'a, Linear> {
    /// The best header so far is passed on at once, and its EB fetched. Any other waits until the
    /// node adopts its block.
    pub(super) fn accept_header(
        &mut self,
        rb: RbId,
        from: Peer,
        note: u8,
        cx: &mut Cx<'a, Linear>,
    ) {
        let Linear { headers, ebs, .. } = &mut self.rules;
        if !headers.hold(rb, cx) {
            return;
        }
        let is_best = headers.compare(rb, cx);
        if is_best {
            headers.announce_once(rb, from, cx);
        }
        let sender = (note & HAS_BODY != 0).then_some(from);
        let offers = headers.early_offers.extract_if(.., |&mut (offered, _)| offered == rb);
        let others: Vec<Peer> =
            offers.map(|(_, peer)| peer).filter(|&p| Some(p) != sender).collect();
        request_from(rb.item(), sender.into_iter().chain(others), cx);
        if let Some(eb) = cx.shared().store[rb].eb {
            if note & HAS_EB != 0 {
                ebs.note_offer(eb, from, cx);
            }
            if is_best {
                ebs.request(eb, cx);
            }
        }
    }

    /// Offers a block that has joined the node's chain, and fetches the EBs that it needs with it.
    pub(super) fn offer_rb(&mut self, rb: RbId, from: Peer, cx: &mut Cx<'a, Linear>) {
        self.rules.headers.announce_once(rb, from, cx);
        // The header of a node's own block says that it has the body.
        if from != Peer::NONE {
            cx.announce(rb.item(), from);
        }
        let block = &cx.shared().store[rb];
        let endorsed = block.endorsement.as_ref().map(|endorsement| endorsement.eb);
        let named = block.eb.filter(|_| self.praos.tip == Some(rb));
        endorsed.into_iter().chain(named).for_each(|eb| self.rules.ebs.request(eb, cx));
    }
}

/// Asks the first of the peers, or all of them if that is the strategy.
pub(super) fn request_from(
    item: Item,
    peers: impl IntoIterator<Item = Peer>,
    cx: &mut Cx<'_, Linear>,
) {
    let asked = if cx.shared().parameters.request_from_all { usize::MAX } else { 1 };
    peers.into_iter().take(asked).for_each(|peer| cx.request(item, peer));
}
