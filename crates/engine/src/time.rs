//! Instants and spans, in whole nanoseconds.

use std::ops::{Add, AddAssign, Mul, Sub};

const NANOS_PER_SEC: u64 = 1_000_000_000;

/// An instant, counted from the start of the run. The clock reaches 584 years.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(u64);

/// A length of time. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span(u64);

impl Time {
    /// The start of the run.
    pub const ZERO: Self = Self(0);
    /// Beyond the clock's reach. An event at this time never runs.
    pub const NEVER: Self = Self(u64::MAX);

    /// The instant that many nanoseconds into the run.
    #[inline]
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    /// The instant that many seconds into the run.
    #[inline]
    pub const fn from_secs(secs: u64) -> Self {
        Self(secs.saturating_mul(NANOS_PER_SEC))
    }

    /// Nanoseconds since the start.
    #[inline]
    pub const fn nanos(self) -> u64 {
        self.0
    }

    /// Seconds since the start.
    #[inline]
    pub fn secs(self) -> f64 {
        Span(self.0).secs()
    }

    /// The first multiple of `grain` that is not earlier.
    #[inline]
    pub fn round_up(self, grain: Span) -> Self {
        if grain.0 <= 1 {
            return self;
        }
        let past = self.0 % grain.0;
        Self(self.0.saturating_add(if past == 0 { 0 } else { grain.0 - past }))
    }
}

impl Span {
    /// No time at all.
    pub const ZERO: Self = Self(0);
    /// The shortest span.
    pub const NANOSECOND: Self = Self(1);
    /// One second.
    pub const SECOND: Self = Self(NANOS_PER_SEC);
    /// Longer than any run.
    pub const FOREVER: Self = Self(u64::MAX);

    /// That many nanoseconds.
    #[inline]
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    /// That many milliseconds.
    #[inline]
    pub const fn from_millis(millis: u64) -> Self {
        Self(millis.saturating_mul(1_000_000))
    }

    /// That many seconds.
    #[inline]
    pub const fn from_secs(secs: u64) -> Self {
        Self(secs.saturating_mul(NANOS_PER_SEC))
    }

    /// The nearest span to that many seconds. A negative number gives zero.
    #[inline]
    pub fn from_secs_f64(secs: f64) -> Self {
        Self((secs * 1e9 + 0.5) as u64)
    }

    /// The length in nanoseconds.
    #[inline]
    pub const fn nanos(self) -> u64 {
        self.0
    }

    /// The length in seconds.
    #[inline]
    pub fn secs(self) -> f64 {
        self.0 as f64 / 1e9
    }
}

impl Add<Span> for Time {
    type Output = Time;
    #[inline]
    fn add(self, span: Span) -> Time {
        Time(self.0.saturating_add(span.0))
    }
}

impl AddAssign<Span> for Time {
    #[inline]
    fn add_assign(&mut self, span: Span) {
        *self = *self + span;
    }
}

/// Zero if `earlier` is in fact later.
impl Sub for Time {
    type Output = Span;
    #[inline]
    fn sub(self, earlier: Time) -> Span {
        Span(self.0.saturating_sub(earlier.0))
    }
}

impl Add for Span {
    type Output = Span;
    #[inline]
    fn add(self, other: Span) -> Span {
        Span(self.0.saturating_add(other.0))
    }
}

impl Mul<u64> for Span {
    type Output = Span;
    #[inline]
    fn mul(self, factor: u64) -> Span {
        Span(self.0.saturating_mul(factor))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deadline_beyond_the_clock_means_never() {
        assert_eq!(Time::from_secs(1) + Span::from_secs_f64(1e11), Time::NEVER);
        assert_eq!(Time::ZERO + Span::from_secs_f64(f64::INFINITY), Time::NEVER);
        assert_eq!(Time::from_nanos(u64::MAX - 1).round_up(Span::SECOND), Time::NEVER);
    }

    #[test]
    fn rounding_goes_up_to_the_grain() {
        let grain = Span::from_nanos(100);
        assert_eq!(Time::from_nanos(100).round_up(grain).nanos(), 100);
        assert_eq!(Time::from_nanos(101).round_up(grain).nanos(), 200);
    }

    #[test]
    fn a_negative_draw_counts_as_zero() {
        assert_eq!(Span::from_secs_f64(-3.0), Span::ZERO);
    }
}
