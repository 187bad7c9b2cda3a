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

/// An amount of service since the link was first shared. 0 is always in the past.
pub(super) type Mark = u128;

/// A stretch in which the same number of lanes is busy.
#[derive(Clone, Copy)]
struct Segment {
    start: Time,
    served: Mark,
    busy_lanes: u8,
    /// Where sharing began: when the messages queued before then would have left.
    unshared_until: Time,
}

impl Segment {
    fn served_by(&self, time: Time) -> Mark {
        let rate = (UNITS as u8).checked_div(self.busy_lanes).unwrap_or(0);
        self.served + u128::from((time - self.start).nanos()) * u128::from(rate)
    }

    /// The first whole nanosecond at which the service reaches a mark.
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

pub(super) struct Sharing {
    /// The mark of the last message in each lane.
    ends: [Mark; LANES],
    current: Segment,
    /// Earlier segments, for as long as a message that left in them may be under way.
    past: VecDeque<Segment>,
    /// How long that is.
    memory: Span,
}

impl Sharing {
    pub(super) fn new() -> Self {
        let current =
            Segment { start: Time::ZERO, served: 1, busy_lanes: 0, unshared_until: Time::ZERO };
        Self { ends: [0; LANES], current, past: VecDeque::new(), memory: Span::ZERO }
    }

    /// Says that a message may be asked about this long after it has left.
    pub(super) fn remember_for(&mut self, span: Span) {
        self.memory = self.memory.max(span);
    }

    /// Takes over a link that one lane would have kept busy until `free_at`.
    pub(super) fn begin(&mut self, now: Time, lane: usize, free_at: Time) {
        self.ends[lane] = self.current.served + u128::from((free_at - now).nanos()) * UNITS;
        self.turn(self.segment_at(now, self.current.served));
        self.current.unshared_until = free_at;
    }

    /// Brings the link up to `now`, and says whether it is still busy.
    pub(super) fn advance(&mut self, now: Time) -> bool {
        while let Some(next) = self.after(&self.current).filter(|next| next.start <= now) {
            self.turn(next);
        }
        while let Some(oldest) = self.past.front() {
            let end = self.past.get(1).unwrap_or(&self.current).start;
            if end.max(oldest.unshared_until) + self.memory >= now {
                break;
            }
            self.past.pop_front();
        }
        if self.past.is_empty() {
            // Or each link would keep the room that its worst burst needed.
            self.past.shrink_to(4);
        }
        self.current.busy_lanes > 0
    }

    /// Whether any message that sharing delayed may still be under way.
    pub(super) fn is_recent(&self) -> bool {
        self.current.busy_lanes > 0 || !self.past.is_empty()
    }

    /// Queues a message on a link that is up to date. Returns its mark, and how long its lane
    /// would need with the whole bandwidth.
    pub(super) fn queue(&mut self, now: Time, lane: usize, duration: Span) -> (Mark, Span) {
        let served = self.current.served_by(now);
        let was_empty = self.ends[lane] <= served;
        self.ends[lane] = self.ends[lane].max(served) + u128::from(duration.nanos()) * UNITS;
        if was_empty {
            self.turn(self.segment_at(now, served));
        }
        let backlog = u64::try_from((self.ends[lane] - served) / UNITS + 1).unwrap_or(u64::MAX);
        (self.ends[lane], Span::from_nanos(backlog))
    }

    /// The mark of a message that was queued before sharing began and would have left at
    /// `departure`; none if it had left by then.
    pub(super) fn mark_of(&self, departure: Time) -> Option<Mark> {
        let mut segments = self.past.iter().chain([&self.current]);
        let first = segments.find(|s| s.start < departure && departure <= s.unshared_until)?;
        Some(first.served + u128::from((departure - first.start).nanos()) * UNITS)
    }

    /// When a message left or, if it has not, when it will if nothing more is queued.
    pub(super) fn departure(&self, mark: Mark) -> Time {
        if mark <= self.current.served {
            let after = self.past.partition_point(|segment| segment.served < mark);
            return self.past[after - 1].time_of(mark);
        }
        let mut segment = self.current;
        while let Some(next) = self.after(&segment).filter(|next| next.served < mark) {
            if next.start == Time::NEVER {
                break;
            }
            segment = next;
        }
        segment.time_of(mark)
    }

    /// The segment that starts when the next lane runs empty.
    fn after(&self, segment: &Segment) -> Option<Segment> {
        let first_end = self.ends.into_iter().filter(|&end| end > segment.served).min()?;
        let start = segment.time_of(first_end);
        Some(self.segment_at(start, segment.served_by(start)))
    }

    fn segment_at(&self, start: Time, served: Mark) -> Segment {
        let busy_lanes = self.ends.iter().filter(|&&end| end > served).count() as u8;
        Segment { start, served, busy_lanes, unshared_until: Time::ZERO }
    }

    fn turn(&mut self, next: Segment) {
        let ended = std::mem::replace(&mut self.current, next);
        if ended.busy_lanes > 0 {
            self.past.push_back(ended);
        }
    }
}
