//! The run loop of one group of nodes. A run on one thread has a single group.

use std::mem::ManuallyDrop;

use crate::agenda::Event;
use crate::protocol::Packet;
use crate::queue::Entry;
use crate::{
    Context, Crossing, Delivery, Distance, NodeId, Privileged, Protocol, Stamp, Time, Transport,
    prefetch,
};

/// How many events ahead [`Distance::Near`] is. An event is far when it leaves the calendar.
const NEAR: usize = 8;

/// Aligned, so that no two threads write to one cache line.
#[repr(align(128))]
pub(crate) struct Group<P: Protocol> {
    pub(crate) nodes: Vec<P>,
    /// By id. Those of other groups' nodes mean nothing.
    pub(crate) seats: Vec<Seat>,
    pub(crate) cx: Context<P>,
}

#[derive(Clone, Copy)]
pub(crate) struct Seat {
    /// Among the group's nodes.
    pub(crate) place: u32,
    pub(crate) is_online: bool,
}

impl<P: Protocol> Group<P> {
    #[inline(always)]
    pub(crate) fn place(&self, node: NodeId) -> usize {
        if P::Network::IS_DIVISIBLE {
            self.seats[node.index()].place as usize
        } else {
            node.index()
        }
    }

    /// Runs events before `limit` until `left` is used up or a node interrupts. Returns whether
    /// it got to the limit. In a `turn`, it takes one entry, and that entry's copies before the stamp.
    #[inline(never)]
    pub(crate) fn run(&mut self, limit: Time, left: &mut u64, turn: Option<Stamp>) -> bool {
        let mut budget = *left;
        let turn = turn.filter(|_| P::Network::IS_DIVISIBLE);
        let end = turn.unwrap_or(Stamp::start_of(limit));
        self.cx.is_interrupted = false;
        while budget > 0 && !self.cx.is_interrupted {
            let Some(entry) = self.cx.agenda.queue.pop_before(limit) else {
                *left = budget;
                return true;
            };
            self.prefetch_next_events();
            let timer = match entry.event {
                Event::Packet(packet) => {
                    self.unpack(packet, entry.stamp, end, &mut budget);
                    None
                }
                Event::Work(done) => Some(done),
                Event::Timer(slot) => self.cx.agenda.expire(slot, entry.stamp.key),
            };
            if let Some(timer) = timer {
                budget -= 1;
                self.cx.reach(entry.stamp);
                self.ring(entry.stamp.key.origin(), timer);
            }
            if turn.is_some() {
                break;
            }
        }
        *left = budget;
        false
    }

    #[inline(always)]
    fn prefetch_next_events(&mut self) {
        if self.cx.agenda.queue.take_news() {
            self.prefetch_news();
        }
        let upcoming = self.cx.agenda.queue.upcoming();
        if let Some(entry) = upcoming.get(upcoming.len().wrapping_sub(NEAR)) {
            self.prefetch(entry, Distance::Near);
        }
    }

    #[inline(never)]
    fn prefetch_news(&self) {
        let upcoming = self.cx.agenda.queue.upcoming().iter().rev();
        for entry in upcoming.clone() {
            self.prefetch(entry, Distance::Far);
        }
        for entry in upcoming.take(NEAR - 1) {
            self.prefetch(entry, Distance::Near);
        }
    }

    #[inline(always)]
    fn prefetch(&self, entry: &Entry<Event<Packet<P>, P::Timer>>, distance: Distance) {
        let node = entry.stamp.key.origin();
        match &entry.event {
            Event::Packet(packet) => {
                let receiver = self.cx.network.prefetch(packet, distance);
                if let Some(receiver) = receiver.filter(|_| P::IS_READ_WHOLE) {
                    let start = self.nodes.as_ptr().wrapping_add(self.place(receiver)).cast::<u8>();
                    (0..size_of::<P>() + 63)
                        .step_by(64)
                        .for_each(|at| prefetch(start.wrapping_add(at)));
                }
                if distance == Distance::Near
                    && let Some(message) = self.cx.network.message(packet)
                {
                    P::prefetch_message(message, &self.cx);
                }
            }
            Event::Work(done) => {
                self.nodes[self.place(node)].prefetch(node, done, distance, &self.cx)
            }
            Event::Timer(_) => {}
        }
    }

    /// Opens a packet again and again, for as long as it would be the next event anyway.
    #[inline(always)]
    fn unpack(&mut self, mut packet: Packet<P>, mut stamp: Stamp, end: Stamp, left: &mut u64) {
        self.cx.reach(stamp);
        if let Some(message) = self.cx.network.whole_broadcast(&packet, stamp)
            && *left >= self.nodes.len() as u64
            && self.seats.iter().all(|seat| seat.is_online)
            && P::on_broadcast(&mut self.nodes, stamp.key.origin(), message, &mut self.cx)
        {
            *left -= self.nodes.len() as u64 - 1;
            return;
        }
        loop {
            // If unwinding could drop a message, each would be copied through memory.
            let arrival = ManuallyDrop::new(self.cx.network.open(&mut packet, stamp));
            self.cx.pass_on();
            let arrival = ManuallyDrop::into_inner(arrival);
            if let Some(Delivery { from, to, message }) = arrival.delivery {
                self.cx.node = to;
                let seat = self.seats.get(to.index()).copied();
                let place = if P::Network::IS_DIVISIBLE {
                    seat.map_or(usize::MAX, |seat| seat.place as usize)
                } else {
                    to.index()
                };
                match (seat, self.nodes.get_mut(place)) {
                    (Some(seat), Some(node)) if seat.is_online && !arrival.lost => {
                        node.on_message(from, message, &mut self.cx)
                    }
                    (_, Some(node)) => node.on_lost(from, message, &mut self.cx),
                    _ => {
                        std::mem::forget(message);
                        panic!("a message was sent to a node that does not exist");
                    }
                }
            }
            *left -= 1;
            let Some(again) = arrival.again else { return };
            stamp = again;
            let (is_over, queue) =
                (*left == 0 || self.cx.is_interrupted, &mut self.cx.agenda.queue);
            let is_late =
                if P::Network::IS_DIVISIBLE { stamp >= end } else { stamp.time >= end.time };
            if is_over || is_late || queue.has_before(stamp) {
                return queue.push(stamp, Event::Packet(packet));
            }
            self.cx.reach_later(stamp);
        }
    }

    #[inline(always)]
    fn ring(&mut self, node: NodeId, timer: P::Timer) {
        let place = self.place(node);
        if self.seats[node.index()].is_online {
            self.cx.node = node;
            self.nodes[place].on_timer(timer, &mut self.cx);
        } else {
            self.nodes[place].on_missed(timer);
        }
    }

    #[inline]
    pub(crate) fn act<R>(
        &mut self,
        node: NodeId,
        action: impl FnOnce(&mut P, &mut Context<P>) -> R,
    ) -> R {
        self.cx.node = node;
        let place = self.place(node);
        action(&mut self.nodes[place], &mut self.cx)
    }

    /// Takes what another group has sent, and leaves the list empty.
    pub(crate) fn take_in(&mut self, crossings: &mut Vec<Crossing<Packet<P>>>) {
        self.cx.network.take_in(&mut self.cx.agenda, crossings);
        crossings.clear();
    }
}
