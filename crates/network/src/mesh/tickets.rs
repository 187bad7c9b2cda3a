//! The general path: links that are shared, faulty, unusual or TCP. Their messages get tickets.

use chainsim_engine::{Key, Span, Time};

use super::link::WAS_SHARED;
use super::sharing::{Mark, Sharing};
use super::tcp::Connection;
use super::{Booking, Mesh, Peer, SHARED, TICKET, transmission};

/// What is needed to time a message on a shared or faulty link.
#[derive(Clone, Copy, Default)]
pub(super) struct Ticket {
    /// 0 if its arrival was known when it was sent.
    mark: Mark,
    pub(super) latency: Span,
    lost: bool,
}

impl Mesh {
    /// Unless the message `matters`, its booking may be too early.
    #[inline(never)]
    pub(super) fn book_shared(
        &mut self,
        peer: Peer,
        lane: u8,
        now: Time,
        bytes: u64,
        matters: bool,
    ) -> Booking {
        let booking = self.book_link(peer, lane, now, bytes, matters);
        if self.limits.is_none() {
            return booking;
        }
        let earliest = self.book_uplink(peer, lane, [now, booking.earliest], bytes);
        Booking { earliest, backlog: Span::FOREVER, ..booking }
    }

    #[inline(always)]
    fn book_link(&mut self, peer: Peer, lane: u8, now: Time, bytes: u64, matters: bool) -> Booking {
        let latency = match self.faults.are_none() {
            true => self.details[peer.0 as usize].latency,
            false => self.latency(peer),
        };
        self.booked = Ticket { mark: 0, latency, lost: false };
        if let Some(Some(connection)) = self.connections.get_mut(peer.0 as usize) {
            let earliest = match connection {
                Connection::Stream(stream) => stream.send(now, bytes) + latency,
                Connection::Envelope(envelope) => {
                    envelope.remember_for(latency, self.grain);
                    self.booked.mark = envelope.send(now, lane, bytes);
                    envelope.arrival(now, self.booked.mark, latency)
                }
            };
            return Booking { earliest, backlog: Span::FOREVER, has_ticket: true };
        }
        let (link, details) =
            (&mut self.links[peer.0 as usize], &mut self.details[peer.0 as usize]);
        let duration = transmission(bytes, details.nanos_per_byte);
        if duration == Span::ZERO {
            return Booking { earliest: now + latency, backlog: duration, has_ticket: true };
        }
        let sharing = details.sharing.get_or_insert_with(|| Box::new(Sharing::new()));
        sharing.remember_for(latency + self.grain);
        let is_busy = sharing.advance(now);
        if link.lane == SHARED && !is_busy && !self.always_tickets && !link.is_unusual() {
            (link.free_at, link.lane) = (now + duration, lane);
            return Booking {
                earliest: link.free_at + latency,
                backlog: duration,
                has_ticket: false,
            };
        }
        if link.lane != SHARED && link.free_at > now {
            link.hand_over(sharing, now, self.grain);
        }
        (link.free_at, link.lane, link.flags) = (Time::NEVER, SHARED, WAS_SHARED);
        let (mark, backlog) = sharing.queue(now, lane.into(), duration);
        self.booked.mark = mark;
        let departure = if matters { sharing.departure(mark) } else { now };
        Booking { earliest: departure + latency, backlog, has_ticket: true }
    }

    #[cold]
    pub(super) fn issue_booked(&mut self, key: Key, peer: Peer, kind: u8) -> u32 {
        let lost = self.faults.loses(key, self.node_of(peer), kind);
        let timing = self.issue(Ticket { lost, ..self.booked });
        self.limits.iter_mut().for_each(|limits| limits.issue(timing & !TICKET));
        timing
    }

    fn issue(&mut self, ticket: Ticket) -> u32 {
        let index = self.free_tickets.pop().unwrap_or_else(|| {
            self.tickets.push(ticket);
            self.tickets.len() as u32 - 1
        });
        self.tickets[index as usize] = ticket;
        index | TICKET
    }

    /// Whether a message whose link was shared is lost, or else when to look at it again, and its
    /// new `timing`.
    #[cold]
    pub(super) fn recheck(
        &mut self,
        peer: Peer,
        mut timing: u32,
        now: Time,
    ) -> Result<bool, (Time, u32)> {
        if self.limits.as_ref().is_some_and(|limits| limits.has_crossed(timing & !TICKET)) {
            return self.close(peer, timing, now);
        }
        let known = self.known_until(peer, now);
        let link = &mut self.links[peer.0 as usize];
        let mut sharing = self.details[peer.0 as usize].sharing.as_deref_mut();
        if let Some(sharing) = &mut sharing {
            sharing.advance(known);
            link.flags =
                link.flags & !WAS_SHARED | if sharing.is_recent(known) { WAS_SHARED } else { 0 };
        }
        if timing & TICKET == 0 {
            let departure =
                Time::from_nanos(now.nanos() - u64::from(timing) - link.latency().nanos());
            let Some(mark) = sharing.and_then(|sharing| sharing.mark_of(departure)) else {
                return Ok(false);
            };
            let ticket = Ticket { mark, latency: link.latency(), lost: false };
            timing = self.issue(ticket);
        }
        let Ticket { mark, latency, .. } = self.tickets[(timing & !TICKET) as usize];
        let sharing = self.details[peer.0 as usize].sharing.as_ref();
        let arrival = match (sharing, self.connections.get_mut(peer.0 as usize)) {
            (Some(sharing), _) if mark > 0 => sharing.departure(mark) + latency,
            (_, Some(Some(Connection::Envelope(envelope)))) => {
                envelope.arrival(known, mark, latency)
            }
            _ => Time::ZERO,
        };
        if arrival.round_up(self.grain) > now {
            return Err((arrival.round_up(self.grain), timing));
        }
        self.close(peer, timing, now)
    }

    /// The same for a message that its link has carried.
    #[inline(always)]
    fn close(&mut self, peer: Peer, timing: u32, now: Time) -> Result<bool, (Time, u32)> {
        let Ticket { latency, lost, .. } = self.tickets[(timing & !TICKET) as usize];
        if self.limits.is_some()
            && let Some(later) = self.pass_limits(peer, timing & !TICKET, (latency, lost), now)
        {
            return Err((later, timing));
        }
        self.free_tickets.push(timing & !TICKET);
        Ok(lost)
    }
}
