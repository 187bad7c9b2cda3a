//! One direction of a link, while several mini-protocols share it.
//!
//! Each mini-protocol has a *lane*, a FIFO queue, and the lanes that are not empty get equal
//! parts of the bandwidth. So they all get the same *service*, and a message leaves when the
//! service reaches a mark that is known when it is queued. No message is stored here.

use std::collections::VecDeque;

use chainsim_engine::{Span, Time};

/// The most mini-protocols that a link can carry.
pub const LANES: usize = 5;
/// Service in one nanosecond of the whole bandwidth. Any number of lanes divides it, so
/// nothing depends on how often the link is advanced.
const UNITS: u128 = 60;
/// Each lane's part of that, by the number of busy lanes.
const RATES: [u8; LANES + 1] = [0, 60, 30, 20, 15, 12];

/// An amount of service since the link was first shared. 0 is always in the past.
pub(super) type Mark = u128;

/// Room for history that an idle link may keep.
const KEPT_ROOM: usize = 32;

/// A stretch in which the same number of lanes is busy.
#[derive(Clone, Copy)]
struct Segment {
    start: Time,
    served: Mark,
    busy_lanes: u8,
}

/// A moment at which a second lane joined one that had the link to itself.
#[derive(Clone, Copy)]
struct Beginning {
    time: Time,
    served: Mark,
    /// When the messages queued before then would have left.
    unshared_until: Time,
}

impl Segment {
    #[inline]
    fn served_by(&self, time: Time) -> Mark {
        let rate = RATES[usize::from(self.busy_lanes)];
        self.served + u128::from((time - self.start).nanos()) * u128::from(rate)
    }

    /// The first whole nanosecond at which the service reaches a mark.
    #[inline]
    fn time_of(&self, mark: Mark) -> Time {
        let units = mark.saturating_sub(self.served) * u128::from(self.busy_lanes);
        // The 64-bit division is much the faster.
        let nanos = u64::try_from(units).map_or_else(
            |_| u64::try_from(units.div_ceil(UNITS)).unwrap_or(u64::MAX),
            |units| units.div_ceil(UNITS as u64),
        );
        self.start + Span::from_nanos(nanos)
    }
}

#[derive(Clone)]
pub(super) struct Sharing {
    /// The mark of the last message in each lane.
    ends: [Mark; LANES],
    current: Segment,
    /// When the next lane runs empty.
    next_turn: Time,
    /// Earlier segments, for at least as long as a message that left in them may be under way.
    past: VecDeque<Segment>,
    /// How long that is.
    memory: Span,
    /// The latest time at which one of those messages left, or would have left unshared.
    last_departure: Time,
    beginnings: VecDeque<Beginning>,
}

impl Sharing {
    pub(super) fn new() -> Self {
        Self {
            ends: [0; LANES],
            current: Segment { start: Time::ZERO, served: 1, busy_lanes: 0 },
            next_turn: Time::NEVER,
            past: VecDeque::new(),
            beginnings: VecDeque::new(),
            memory: Span::ZERO,
            last_departure: Time::ZERO,
        }
    }

    /// Says that a message may be asked about this long after it has left.
    #[inline]
    pub(super) fn remember_for(&mut self, span: Span) {
        self.memory = self.memory.max(span);
    }

    /// Takes over a link that one lane would have kept busy until `free_at`.
    pub(super) fn begin(&mut self, now: Time, lane: usize, free_at: Time) {
        let served = self.current.served;
        self.ends[lane] = served + u128::from((free_at - now).nanos()) * UNITS;
        self.turn(now, served);
        self.last_departure = self.last_departure.max(free_at);
        while self.beginnings.pop_front_if(|old| old.unshared_until + self.memory < now).is_some() {
        }
        self.beginnings.push_back(Beginning { time: now, served, unshared_until: free_at });
    }

    /// Brings the link up to `now`, and says whether it is still busy.
    #[inline(always)]
    pub(super) fn advance(&mut self, now: Time) -> bool {
        while self.next_turn <= now {
            self.turn(self.next_turn, self.current.served_by(self.next_turn));
        }
        if !self.is_recent(now) {
            self.past.clear();
            // Or each link would keep the room that its worst burst needed.
            if self.past.capacity() > KEPT_ROOM {
                self.past = VecDeque::new();
            }
        }
        self.current.busy_lanes > 0
    }

    /// Whether any message that sharing delayed may still be under way.
    #[inline]
    pub(super) fn is_recent(&self, now: Time) -> bool {
        self.current.busy_lanes > 0 || self.last_departure + self.memory >= now
    }

    /// Queues a message on a link that is up to date. Returns its mark, and how long its lane
    /// would need with the whole bandwidth.
    #[inline]
    pub(super) fn queue(&mut self, now: Time, lane: usize, duration: Span) -> (Mark, Span) {
        let served = self.current.served_by(now);
        let was_empty = self.ends[lane] <= served;
        self.ends[lane] = self.ends[lane].max(served) + u128::from(duration.nanos()) * UNITS;
        if was_empty {
            self.turn(now, served);
        } else {
            self.next_turn = self.segment_at(self.current.start, self.current.served).1;
        }
        let units = u64::try_from(self.ends[lane] - served);
        let backlog =
            units.map_or(Span::FOREVER, |units| Span::from_nanos(units / UNITS as u64 + 1));
        (self.ends[lane], backlog)
    }

    /// The mark of a message that was queued before sharing began and would have left at
    /// `departure`; none if it had left by then.
    pub(super) fn mark_of(&self, departure: Time) -> Option<Mark> {
        let mut beginnings = self.beginnings.iter();
        let first = beginnings.find(|b| b.time < departure && departure <= b.unshared_until)?;
        Some(first.served + u128::from((departure - first.time).nanos()) * UNITS)
    }

    /// When a message left or, if it has not, when it will if nothing more is queued. One that left
    /// before all that is remembered gets the start of the run.
    #[inline]
    pub(super) fn departure(&self, mark: Mark) -> Time {
        if mark <= self.current.served {
            let after = self.past.partition_point(|segment| segment.served < mark);
            return after.checked_sub(1).map_or(Time::ZERO, |last| self.past[last].time_of(mark));
        }
        let (mut segment, mut end) = (self.current, self.next_turn);
        while end < Time::NEVER && segment.served_by(end) < mark {
            (segment, end) = self.segment_at(end, segment.served_by(end));
        }
        segment.time_of(mark)
    }

    /// The segment that starts at a time, and when the first of its lanes runs empty.
    #[inline(always)]
    fn segment_at(&self, start: Time, served: Mark) -> (Segment, Time) {
        let busy = self.ends.into_iter().filter(|&end| end > served);
        let (busy_lanes, first_end) =
            busy.fold((0, Mark::MAX), |(count, first), end| (count + 1, first.min(end)));
        let segment = Segment { start, served, busy_lanes };
        (segment, if busy_lanes > 0 { segment.time_of(first_end) } else { Time::NEVER })
    }

    #[inline(always)]
    fn turn(&mut self, start: Time, served: Mark) {
        if self.current.busy_lanes > 0 {
            if self.past.len() == self.past.capacity() {
                self.forget(start);
            }
            self.past.push_back(self.current);
            self.last_departure = self.last_departure.max(start);
        }
        (self.current, self.next_turn) = self.segment_at(start, served);
    }

    /// Old segments are dropped only when their room is needed, as looking at them misses the cache.
    #[inline(never)]
    fn forget(&mut self, now: Time) {
        let over = self.past.partition_point(|segment| segment.start + self.memory < now);
        self.past.drain(..over.saturating_sub(1));
        self.past.reserve(self.past.len() / 2);
    }
}
