//! One direction of a link, while one mini-protocol has it to itself.

use chainsim_engine::{NodeId, Span, Time};

use super::layout::Direction;
use super::sharing::Sharing;
use super::tcp::Connection;
use super::{Booking, Peer, SHARED, SMALL_BYTES, transmission};

/// A flag: sharing may have delayed a message that is under way.
pub(super) const WAS_SHARED: u8 = 1;
/// A flag: a message whose arrival sharing could move may not have left yet.
pub(super) const IN_DOUBT: u8 = 2;

/// All that a message on an unshared link touches, in half a cache line.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Link {
    /// When its one busy lane, or its pair of lanes, runs empty; never, while it is shared.
    pub(super) free_at: Time,
    pub(super) latency_nanos: u32,
    /// The time to send `SMALL_BYTES`.
    pub(super) small_nanos: u32,
    pub(super) to: NodeId,
    pub(super) back: Peer,
    /// Small messages, beyond one for each round of its sender.
    pub(super) extra_smalls: i32,
    pub(super) lane: u8,
    /// How many small messages wait in the second lane of a pair.
    pub(super) beside: u8,
    pub(super) flags: u8,
    /// The group whose part of the mesh keeps its state.
    pub(super) owner: u8,
}

#[derive(Clone)]
#[repr(align(32))]
pub(super) struct LinkDetails {
    pub(super) latency: Span,
    /// 0 for no limit.
    pub(super) nanos_per_byte: f64,
    /// Of the messages that are not small.
    pub(super) bytes: u64,
    pub(super) sharing: Option<Box<Sharing>>,
}

impl Link {
    pub(super) fn new(
        direction: Direction<'_>,
        connection: Option<&Connection>,
    ) -> (Self, LinkDetails) {
        let Direction { pair, to, back } = direction;
        let own_speed = pair.bandwidth.map_or(0.0, |bandwidth| 1e9 / bandwidth);
        let nanos_per_byte = connection.map_or(own_speed, Connection::nanos_per_byte);
        let (mut link, details) = Self::idle(to, back, pair.latency, nanos_per_byte);
        if connection.is_some() {
            (link.free_at, link.lane) = (Time::NEVER, SHARED);
        }
        (link, details)
    }

    fn idle(to: NodeId, back: Peer, latency: Span, nanos_per_byte: f64) -> (Self, LinkDetails) {
        let narrow = |span: Span| span.nanos().min(u32::MAX.into()) as u32;
        let mut link = Self {
            free_at: Time::ZERO,
            latency_nanos: narrow(latency),
            small_nanos: narrow(transmission(SMALL_BYTES, nanos_per_byte)),
            to,
            back,
            extra_smalls: 0,
            lane: 0,
            beside: 0,
            flags: 0,
            owner: 0,
        };
        if link.is_unusual() {
            (link.free_at, link.lane) = (Time::NEVER, SHARED);
        }
        (link, LinkDetails { latency, nanos_per_byte, bytes: 0, sharing: None })
    }

    /// Whether its own numbers cannot describe it, so that it always counts as shared.
    pub(super) fn is_unusual(&self) -> bool {
        self.latency_nanos.max(self.small_nanos) == u32::MAX
    }

    #[inline(always)]
    pub(super) fn latency(&self) -> Span {
        Span::from_nanos(self.latency_nanos.into())
    }

    #[inline(always)]
    pub(super) fn small_time(&self) -> Span {
        Span::from_nanos(self.small_nanos.into())
    }

    /// Queues a message, unless another lane is busy.
    #[inline(always)]
    pub(super) fn try_queue(&mut self, lane: u8, now: Time, duration: Span) -> bool {
        // Links are nearly always in the lane that they were last in.
        if self.lane != lane {
            std::hint::cold_path();
            if self.free_at > now {
                return false;
            }
            self.lane = lane;
            self.flags &= !IN_DOUBT;
        }
        self.free_at = self.free_at.max(now) + duration;
        true
    }

    /// Of the message that `try_queue` has just taken.
    #[inline(always)]
    pub(super) fn booking(&self, now: Time) -> Booking {
        let (earliest, backlog) = (self.free_at + self.latency(), self.free_at - now);
        Booking { earliest, backlog, has_ticket: false }
    }
}
