//! How the engine drives the direct network.

use chainsim_engine::{Arrival, Delivery, NodeId, Outbox, Span, Stamp, Time, Transport, prefetch};

use super::Direct;
use super::walk::{Packet, Route, Walk};
use crate::{Carried, Parcel};

impl Direct {
    /// The first receiver from `start` on.
    #[inline]
    fn receiver(&self, sender: NodeId, start: u32) -> Option<NodeId> {
        let next = start + u32::from(start == sender.0);
        (next < self.end).then_some(NodeId(next))
    }

    fn receivers_from(&self, first: NodeId, stamp: Stamp) -> impl Iterator<Item = (Stamp, NodeId)> {
        let rest = (first.0..self.end).filter(move |&to| to != stamp.key.origin().0);
        rest.map(move |to| (Stamp { key: stamp.key.plus(to - first.0), ..stamp }, NodeId(to)))
    }
}

impl<M: Carried> Transport<M> for Direct {
    type Packet = Packet<M>;

    fn send(&mut self, out: &mut impl Outbox<Packet<M>>, delivery: Delivery<M>, bytes: u64) {
        self.send_parcel(out, delivery, Parcel::of(bytes));
    }

    #[inline]
    fn broadcast(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        from: NodeId,
        message: M,
        bytes: u64,
    ) {
        self.broadcast_parcel(out, from, message, Parcel::of(bytes));
    }

    #[inline(always)]
    fn open(&mut self, packet: &mut Packet<M>, stamp: Stamp) -> Arrival<M> {
        let from = stamp.key.origin();
        let (to, lost, again) = match packet.route {
            Route::From(to) => {
                let again = self.receiver(from, to.0 + 1).map(|next| {
                    packet.route = Route::From(next);
                    Stamp { key: stamp.key.plus(next.0 - to.0), ..stamp }
                });
                (to, false, again)
            }
            Route::One { to, lost } => (to, lost, None),
            Route::Walk(index) => {
                let legs = &mut self.walks[index as usize].legs;
                let copy = legs.pop().expect("a walk in the queue has a copy left");
                // Too many walks take turns for the processor to foresee their next copies.
                prefetch(legs.as_ptr().wrapping_add(legs.len()).wrapping_sub(4));
                if legs.is_empty() {
                    self.free_walks.push(index);
                }
                (copy.to, copy.lost, legs.last().map(|next| next.stamp))
            }
            Route::Staged(index) => match self.open_staged(index, stamp) {
                (Some(copy), again) => (copy.to, copy.lost, again),
                (None, again) => return Arrival { delivery: None, lost: false, again },
            },
        };
        let delivery = Some(Delivery { from, to, message: packet.message.clone() });
        Arrival { delivery, lost, again }
    }

    #[inline(always)]
    fn whole_broadcast<'a>(&self, packet: &'a Packet<M>, stamp: Stamp) -> Option<&'a M> {
        let first = NodeId(u32::from(stamp.key.origin().0 == 0));
        let is_whole = matches!(packet.route, Route::From(to) if to == first);
        (is_whole && self.part.is_none()).then_some(&packet.message)
    }

    fn receivers(&self, packet: &Packet<M>, stamp: Stamp) -> Vec<(Stamp, NodeId)> {
        match packet.route {
            Route::One { to, .. } => vec![(stamp, to)],
            Route::From(first) => self.receivers_from(first, stamp).collect(),
            Route::Walk(index) | Route::Staged(index) => {
                let Walk { legs, next, .. } = &self.walks[index as usize];
                let in_step = next.iter().flat_map(|&first| self.receivers_from(first, stamp));
                in_step.chain(legs.iter().map(|leg| (leg.stamp, leg.to))).collect()
            }
        }
    }

    fn message<'a>(&'a self, packet: &'a Packet<M>) -> Option<&'a M> {
        Some(&packet.message)
    }

    #[inline]
    fn compute(&mut self, node: NodeId, now: Time, work: Span) -> Time {
        self.cpus.as_mut().map_or(now + work, |cpus| cpus.queue(node, now, work).1)
    }
}
