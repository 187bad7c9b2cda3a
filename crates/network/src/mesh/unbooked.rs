//! Rounds that are not written to their links.
//!
//! Most copies of a round go over idle links, cannot matter, and have left before anything else is
//! sent there. So the sender only counts them. A link gets its copies if something joins them.

use chainsim_engine::{Span, Time, set_bits};

use super::link::{IN_DOUBT, Link};

/// Of one node. Its sets have a bit for each of the node's first 64 consumers.
#[derive(Clone, Copy)]
pub(super) struct Unbooked {
    /// The links that may be busy with what they were given themselves.
    busy: u64,
    /// The links that were idle `at` that time, and then got `count` small messages in `lane`.
    owed: u64,
    at: Time,
    /// The longest that a small message takes on any of the links.
    pub(super) small_nanos: u32,
    count: u16,
    lane: u8,
}

impl Default for Unbooked {
    fn default() -> Self {
        Self { busy: u64::MAX, owed: 0, at: Time::ZERO, small_nanos: 0, count: 0, lane: 0 }
    }
}

impl Unbooked {
    #[inline(always)]
    fn is_sending(&self, now: Time) -> bool {
        (now - self.at).nanos() < u64::from(self.small_nanos) * u64::from(self.count)
    }

    /// Brings `some` of the node's `links` up to date, as they are about to get a message.
    #[inline(always)]
    pub(super) fn settle(&mut self, links: &mut [Link], start: usize, some: u64, now: Time) {
        if self.is_sending(now) && self.owed & some != 0 {
            self.write(&mut links[start..], some);
        }
        self.busy |= some;
    }

    #[inline(never)]
    fn write(&mut self, links: &mut [Link], some: u64) {
        for index in set_bits(self.owed & some) {
            let link = &mut links[index];
            link.free_at =
                self.at + Span::from_nanos(u64::from(link.small_nanos) * u64::from(self.count));
            (link.lane, link.flags) = (self.lane, link.flags & !IN_DOUBT);
        }
        self.busy |= self.owed & some;
        self.owed &= !some;
    }

    /// Counts a small message on as many of the `wanted` links as it can, and returns those. The
    /// others are up to date.
    #[inline(always)]
    pub(super) fn count(&mut self, links: &mut [Link], wanted: u64, lane: u8, now: Time) -> u64 {
        if !self.is_sending(now) {
            let busy = set_bits(self.busy & wanted)
                .map(|index| u64::from(links[index].free_at > now) << index);
            self.busy = busy.fold(self.busy & !wanted, |all, link| all | link);
            (self.owed, self.at, self.count, self.lane) = (wanted & !self.busy, now, 1, lane);
        } else if (self.at, self.lane) == (now, lane) && self.count < u16::MAX {
            self.write(links, !wanted);
            self.count += 1;
        } else {
            self.write(links, u64::MAX);
            self.count = 0;
        }
        self.owed
    }
}
