//! Giving one message its place on a link, and its event.

use chainsim_engine::{Key, NodeId, Outbox, Span, Stamp, Time};

use super::layout::Outlets;
use super::link::IN_DOUBT;
use super::{Booking, CERTAIN, LANES, Mesh, Packet, Peer, SMALL_BYTES, Sort, transmission};
use crate::Carried;

impl Mesh {
    /// Sends a message from a node to one of its peers.
    #[inline(always)]
    pub fn send_to<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        (from, peer): (NodeId, Peer),
        message: M,
        bytes: u64,
    ) {
        let sent = Stamp { time: out.now(), key: out.reserve(from, 1) };
        let owner = self.links[peer.0 as usize].owner;
        if owner == self.group {
            self.carry(out, sent, peer, message, bytes);
        } else if self.serial.is_some() {
            let arrival = self.book_sized(sent, peer, message.lane(), bytes).earliest;
            Self::cross(out, (owner, peer), sent.key, (Sort::Booked, arrival.nanos()), message);
        } else {
            Self::cross(out, (owner, peer), sent.key, (Sort::Sized, bytes), message);
        }
    }

    #[inline(always)]
    pub(super) fn carry<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        sent: Stamp,
        peer: Peer,
        message: M,
        bytes: u64,
    ) {
        let booking = self.book_sized(sent, peer, message.lane(), bytes);
        self.dispatch(out, peer, booking, sent.key, message);
    }

    #[inline(always)]
    fn book_sized(&mut self, sent: Stamp, peer: Peer, lane: u8, bytes: u64) -> Booking {
        let details = &mut self.details[peer.0 as usize];
        details.bytes = details.bytes.saturating_add(bytes);
        let duration = transmission(bytes, details.nanos_per_byte);
        self.book((sent.key, peer), lane, sent.time, duration, Some(bytes))
    }

    /// Sends a message of `SMALL_BYTES`.
    #[inline(always)]
    pub(crate) fn send_small<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        (from, peer): (NodeId, Peer),
        message: M,
    ) {
        let sent = Stamp { time: out.now(), key: out.reserve(from, 1) };
        match self.links[peer.0 as usize].owner {
            owner if owner == self.group => self.carry_small(out, sent, peer, message),
            owner => Self::cross(out, (owner, peer), sent.key, (Sort::Small, 0), message),
        }
    }

    #[inline(always)]
    pub(super) fn carry_small<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        sent: Stamp,
        peer: Peer,
        message: M,
    ) {
        let link = &mut self.links[peer.0 as usize];
        link.extra_smalls = link.extra_smalls.wrapping_add(1);
        let duration = link.small_time();
        let booking = self.book((sent.key, peer), message.lane(), sent.time, duration, None);
        self.dispatch(out, peer, booking, sent.key, message);
    }

    /// A small message has no `bytes`.
    #[inline(always)]
    pub(super) fn book(
        &mut self,
        (key, peer): (Key, Peer),
        lane: u8,
        now: Time,
        duration: Span,
        bytes: Option<u64>,
    ) -> Booking {
        if self.serial.is_some() {
            return self.book_otherwise((key, peer), lane, now, duration, bytes);
        }
        let Outlets { start, unbooked, .. } = &mut self.outlets[key.origin().index()];
        unbooked.settle(
            &mut self.links,
            *start as usize,
            1 << ((peer.0 - *start) % u64::BITS),
            now,
        );
        let link = &mut self.links[peer.0 as usize];
        if !self.always_tickets && link.try_queue(lane, now, duration) {
            return link.booking(now);
        }
        self.book_otherwise((key, peer), lane, now, duration, bytes)
    }

    #[inline(never)]
    fn book_otherwise(
        &mut self,
        (key, peer): (Key, Peer),
        lane: u8,
        now: Time,
        duration: Span,
        bytes: Option<u64>,
    ) -> Booking {
        if self.serial.is_some() {
            return self.book_serial((key, peer), lane, now, bytes.map(|_| duration));
        }
        let paired = bytes
            .is_none()
            .then(|| self.book_paired(peer, lane, [now, self.instant_after(now)], |_| true));
        paired.flatten().unwrap_or_else(|| {
            self.book_shared(peer, lane, now, bytes.unwrap_or(SMALL_BYTES), true)
        })
    }

    /// It is `now` itself if no lanes may pair then.
    #[inline(always)]
    pub(super) fn instant_after(&self, now: Time) -> Time {
        if self.always_tickets || now.round_up(self.grain) != now { now } else { now + self.grain }
    }

    /// Queues a small message beside another lane, if it is certain or if nobody `heeds` a copy
    /// that arrives when it may.
    #[inline(always)]
    pub(super) fn book_paired(
        &mut self,
        peer: Peer,
        lane: u8,
        instants: [Time; 2],
        heeds: impl Fn(Time) -> bool,
    ) -> Option<Booking> {
        let link = &mut self.links[peer.0 as usize];
        let (paired, booking) = link.paired(lane, instants).filter(|_| !self.always_tickets)?;
        let is_harmless =
            !heeds(booking.earliest) || booking.is_surely_by(booking.earliest.round_up(self.grain));
        is_harmless.then(|| *link = paired).and(Some(booking))
    }

    #[inline(always)]
    pub(super) fn dispatch<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        link: Peer,
        booking: Booking,
        key: Key,
        message: M,
    ) {
        let time = booking.earliest.round_up(self.grain);
        let is_certain = booking.is_surely_by(time);
        let timing = if booking.has_ticket && (self.always_tickets || !is_certain) {
            self.issue_booked(key, link, message.kind())
        } else {
            self.links[link.0 as usize].flags |= if is_certain { 0 } else { IN_DOUBT };
            if is_certain { CERTAIN } else { (time - booking.earliest).nanos() as u32 }
        };
        out.post(Stamp { time, key }, Packet { link, timing, message });
    }
}

impl Booking {
    /// Whether a time that is not before its earliest arrival is after its latest.
    #[inline(always)]
    fn is_surely_by(&self, time: Time) -> bool {
        self.backlog.nanos() < (time.nanos() - self.earliest.nanos()) / (LANES as u64 - 1)
    }

    /// Its latest possible arrival, before rounding: a lane gets at least its equal part.
    #[inline(always)]
    pub(crate) fn latest(&self) -> Time {
        self.earliest + self.backlog * (LANES as u64 - 1) + Span::NANOSECOND
    }
}
