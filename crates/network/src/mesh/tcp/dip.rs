//! One dip in a link's bandwidth, as a map between real time and *work*: the time that the same
//! bytes would take at the whole bandwidth.

use chainsim_engine::{Span, Time};
use libm::{exp, expm1, log, log1p};

use crate::topology::ReleaseShape;

/// Losses in a row multiply their depths, but a link never stops.
const LEAST_SCALE: f64 = 1e-6;

/// The way from a share of the bandwidth back to all of it.
#[derive(Clone, Copy)]
pub(super) struct Release {
    pub(super) depth: f64,
    pub(super) length: Span,
    pub(super) shape: ReleaseShape,
}

/// Times are nanoseconds into the release, up to its length.
impl Release {
    /// How fast a linear scale grows, or the logarithm of a geometric one.
    fn slope(&self) -> f64 {
        let rise = match self.shape {
            ReleaseShape::Geometric => -log(self.depth),
            ReleaseShape::Linear => 1.0 - self.depth,
            ReleaseShape::Step => 0.0,
        };
        rise / nanos(self.length).max(1.0)
    }

    fn is_geometric(&self) -> bool {
        self.shape == ReleaseShape::Geometric && self.depth < 1.0
    }

    fn scale_at(&self, time: f64) -> f64 {
        match self.is_geometric() {
            true => self.depth * exp(self.slope() * time),
            false => self.depth + self.slope() * time,
        }
    }

    /// The integral of the scale.
    fn work_by(&self, time: f64) -> f64 {
        let (depth, slope) = (self.depth, self.slope());
        match self.is_geometric() {
            true => depth * expm1(slope * time) / slope,
            false => (depth + slope * time / 2.0) * time,
        }
    }

    /// The inverse of `work_by`.
    fn time_of(&self, work: f64) -> f64 {
        let (depth, slope) = (self.depth, self.slope());
        match self.is_geometric() {
            true => log1p(work * slope / depth) / slope,
            false => 2.0 * work / (depth + (depth * depth + 2.0 * slope * work).sqrt()),
        }
    }
}

/// The scale stays where it was during a stall, then drops, is released, and is 1 ever after.
#[derive(Clone, Copy)]
pub(super) struct Dip {
    pub(super) start: Time,
    /// The link's work until the start.
    pub(super) worked: Time,
    stall: Span,
    stall_scale: f64,
    release: Release,
    /// The work from its start to its end.
    whole_work: Span,
}

impl Dip {
    /// What a link has before its first dip.
    pub(super) const NONE: Self = Self {
        start: Time::ZERO,
        worked: Time::ZERO,
        stall: Span::ZERO,
        stall_scale: 1.0,
        release: Release { depth: 1.0, length: Span::ZERO, shape: ReleaseShape::Step },
        whole_work: Span::ZERO,
    };

    /// The dip that takes over at `now`. Its depth is relative to the scale then.
    pub(super) fn followed_by(&self, now: Time, stall: Span, release: Release) -> Self {
        let stall_scale = self.scale_at(now);
        let release = Release { depth: (stall_scale * release.depth).max(LEAST_SCALE), ..release };
        let whole_work = span(stall_scale * nanos(stall) + release.work_by(nanos(release.length)));
        Self { start: now, worked: self.work_by(now), stall, stall_scale, release, whole_work }
    }

    pub(super) fn stall_end(&self) -> Time {
        self.start + self.stall
    }

    pub(super) fn end(&self) -> Time {
        self.stall_end() + self.release.length
    }

    fn scale_at(&self, time: Time) -> f64 {
        if time >= self.end() {
            1.0
        } else if time < self.stall_end() {
            self.stall_scale
        } else {
            self.release.scale_at(nanos(time - self.stall_end())).min(1.0)
        }
    }

    /// The link's work until a time, if no other dip follows.
    pub(super) fn work_by(&self, time: Time) -> Time {
        if time >= self.end() {
            return self.worked + self.whole_work + (time - self.end());
        }
        let stalled = self.stall_scale * nanos(self.stall.min(time - self.start));
        self.worked + span(stalled + self.release.work_by(nanos(time - self.stall_end())))
    }

    /// The inverse of `work_by`.
    pub(super) fn time_of(&self, work: Time) -> Time {
        let by_end = self.worked + self.whole_work;
        if work > by_end {
            return self.end() + (work - by_end);
        }
        let (work, stalled) = (nanos(work - self.worked), self.stall_scale * nanos(self.stall));
        let time = match work <= stalled {
            true => self.start + span(work / self.stall_scale),
            false => self.stall_end() + span(self.release.time_of(work - stalled)),
        };
        time.min(self.end())
    }
}

fn nanos(span: Span) -> f64 {
    span.nanos() as f64
}

fn span(nanos: f64) -> Span {
    Span::from_nanos((nanos + 0.5) as u64)
}
