//! Two lanes that meet on a link for less than the clock's grain.
//!
//! A coarse clock has a node announce a vote and a transaction at the very same instant, so all its
//! links are shared for some microseconds. A message gets at least an equal part of the bandwidth.
//! If it arrives at the same instant with that part as with the whole, sharing cannot move it. While
//! that holds for all on a link, the link only counts them, and forgets them by the next instant.

use chainsim_engine::{Span, Time};

use super::link::{IN_DOUBT, Link};
use super::sharing::Sharing;
use super::{Booking, SHARED};

/// Set in `Link::lane` for a pair. The first lane and the second have three bits each below it.
const PAIR: u8 = 1 << 6;

impl Link {
    /// The lane that was busy first, and the one beside it.
    #[inline(always)]
    fn pair(&self) -> Option<[u8; 2]> {
        (self.lane != SHARED && self.lane & PAIR != 0)
            .then_some([self.lane >> 3 & 7, self.lane & 7])
    }

    #[inline(always)]
    fn backlog_beside(&self) -> Span {
        self.small_time() * self.beside.into()
    }

    /// The link with one more small message, unless that needs its `Sharing`, and the booking of
    /// that message. Another lane must be busy at `now`, an instant, and `next` is the one after.
    #[inline(always)]
    pub(super) fn paired(self, lane: u8, [now, next]: [Time; 2]) -> Option<(Self, Booking)> {
        let mut link = Self { free_at: self.free_at + self.small_time(), ..self };
        if link.free_at > next || self.flags & IN_DOUBT != 0 {
            return None;
        }
        match self.pair() {
            None => (link.lane, link.beside) = (PAIR | self.lane << 3 | lane, 1),
            Some([_, second]) if second == lane => link.beside = self.beside.checked_add(1)?,
            Some([first, _]) if first == lane => {}
            Some(_) => return None,
        }
        let backlog = match link.lane & 7 == lane {
            true => link.backlog_beside(),
            false => link.free_at - (now + link.backlog_beside()),
        };
        Some((
            link,
            Booking { earliest: now + backlog + self.latency(), backlog, has_ticket: false },
        ))
    }

    /// Hands a link that is busy at `now`, and not shared yet, to its idle `Sharing`.
    pub(super) fn hand_over(&self, sharing: &mut Sharing, now: Time, grain: Span) {
        let Some([first, second]) = self.pair() else {
            return sharing.begin(now, self.lane.into(), self.free_at);
        };
        let start = Time::from_nanos(self.free_at.round_up(grain).nanos() - grain.nanos());
        let first_ends = start + (self.free_at - (start + self.backlog_beside()));
        sharing.begin(start, first.into(), first_ends);
        sharing.queue(start, second.into(), self.backlog_beside());
        sharing.advance(now);
    }
}
