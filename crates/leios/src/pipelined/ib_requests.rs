//! Requests for IB bodies. Only a few may be open with one peer, and the rest wait their turn.

use std::collections::BinaryHeap;

use chainsim_node::network::{Peer, RelayContext};

use super::Pipelined;
use super::input::Headers;
use crate::node::{Cx, Node};
use crate::parameters::IbOrder;
use crate::store::IbId;

#[derive(Default)]
pub(super) struct IbRequests {
    open: Vec<(Peer, IbId)>,
    /// By peer: the IBs that it has offered, by priority.
    waiting: Vec<(Peer, BinaryHeap<(u64, IbId)>)>,
    offers: u64,
}

impl IbRequests {
    fn is_wanted(&self, ib: IbId, peer: Peer, headers: &Headers, cx: &Cx<'_, Pipelined>) -> bool {
        headers.lacks_body(ib, cx)
            && match cx.shared().parameters.request_from_all {
                true => !self.open.contains(&(peer, ib)),
                false => !cx.awaits(ib.item()),
            }
    }

    fn send(&mut self, ib: IbId, peer: Peer, cx: &mut Cx<'_, Pipelined>) {
        self.open.push((peer, ib));
        cx.request(ib.item(), peer);
    }

    fn wait(&mut self, ib: IbId, peer: Peer, cx: &Cx<'_, Pipelined>) {
        self.offers += 1;
        let generated = cx
            .shared()
            .ib_times
            .get(cx.shared().store[ib].producer, ib)
            .map_or(u64::MAX, |time| time.nanos());
        let priority = match cx.shared().parameters.ib.order {
            IbOrder::FreshestFirst => generated,
            IbOrder::OldestFirst => u64::MAX - generated,
            IbOrder::PeerOrder if cx.shared().parameters.sim_rs_quirks => self.offers,
            IbOrder::PeerOrder => u64::MAX - self.offers,
        };
        match self.waiting.iter_mut().find(|(other, _)| *other == peer) {
            Some((_, queue)) => queue.push((priority, ib)),
            None => self.waiting.push((peer, BinaryHeap::from([(priority, ib)]))),
        }
    }
}

impl<'a> Node<'a, Pipelined> {
    /// A peer has said that it has a body.
    #[inline(never)]
    pub(super) fn request_ib_or_wait(&mut self, ib: IbId, peer: Peer, cx: &mut Cx<'a, Pipelined>) {
        let Pipelined { requests, headers, .. } = &mut self.rules;
        if requests.is_wanted(ib, peer, headers, cx) {
            let open = requests.open.iter().filter(|(other, _)| *other == peer).count();
            match open < cx.shared().parameters.ib.max_open_requests {
                true => requests.send(ib, peer, cx),
                false => requests.wait(ib, peer, cx),
            }
        }
    }

    /// Frees a request's place, whatever came of it, and gives it to the next IB still wanted.
    pub(super) fn close_ib_request(&mut self, ib: IbId, peer: Peer, cx: &mut Cx<'a, Pipelined>) {
        let Pipelined { requests, headers, .. } = &mut self.rules;
        requests.open.retain(|&open| open != (peer, ib));
        let Some(index) = requests.waiting.iter().position(|(other, _)| *other == peer) else {
            return;
        };
        while let Some((_, next)) = requests.waiting[index].1.pop() {
            if requests.is_wanted(next, peer, headers, cx) {
                return requests.send(next, peer, cx);
            }
        }
    }
}
