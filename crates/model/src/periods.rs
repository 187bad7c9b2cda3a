//! One tally for the whole run, one for each window and one for each bin.

use std::sync::Arc;

use chainsim_engine::{Span, Time};

use crate::moment::Moment;
use crate::window::{Axis, MAX_BINS, Window};
use crate::{Figures, Finding, Measurements, Plan};

/// A window's tally, with its bounds as times once they are known.
struct Part<T> {
    window: Window,
    start: Option<Time>,
    end: Option<Time>,
    tally: T,
}

/// Tallies of type `T` for every period that figures are reported for.
///
/// A period that is given in heights runs from the making of the block before its first to the
/// making of its last.
pub struct Periods<T> {
    whole: T,
    windows: Vec<Part<T>>,
    axis: Option<Axis>,
    /// None for one in which nothing happened.
    bins: Vec<Option<Box<T>>>,
    /// When each full bin of heights ended.
    bin_ends: Vec<Time>,
    stop: Time,
}

impl<T: Default> Periods<T> {
    pub(crate) fn new(plan: &Plan, series: bool) -> Self {
        let as_time = |moment| match moment {
            Moment::Time(time) => Some(time.time()),
            Moment::Height(_) => None,
        };
        let part = |&(_, window): &(String, Window)| Part {
            window,
            start: match window.from {
                None | Some(Moment::Height(0 | 1)) => Some(Time::ZERO),
                Some(from) => as_time(from),
            },
            end: window.to.and_then(as_time),
            tally: T::default(),
        };
        let axis = series.then_some(match plan.bin {
            Moment::Time(width) => Axis::Time(width.0),
            Moment::Height(width) => Axis::Height(width),
        });
        let windows = plan.windows.iter().map(part).collect();
        let stop = plan.stop.time.map_or(Time::NEVER, |time| time.time());
        Self { whole: T::default(), windows, axis, bins: Vec::new(), bin_ends: Vec::new(), stop }
    }

    /// The tally of the whole run.
    pub fn whole(&self) -> &T {
        &self.whole
    }

    /// The same, for what belongs to no other period.
    pub fn whole_mut(&mut self) -> &mut T {
        &mut self.whole
    }

    /// Updates every tally whose period holds something at this time and height.
    #[inline]
    pub fn record(&mut self, time: Time, height: u64, mut update: impl FnMut(&mut T)) {
        update(&mut self.whole);
        if !self.windows.is_empty() || self.axis.is_some() {
            self.record_in_parts(time, height, &mut update);
        }
    }

    /// The same without the bins, for what would take too much room in each.
    #[inline]
    pub fn record_coarsely(&mut self, time: Time, height: u64, mut update: impl FnMut(&mut T)) {
        update(&mut self.whole);
        if !self.windows.is_empty() {
            self.record_in_windows(time, height, &mut update);
        }
    }

    /// What happens at the very instant of the stop belongs to the period that ends there.
    fn before_stop(&self, time: Time) -> Time {
        time.min(Time::from_nanos(self.stop.nanos() - 1))
    }

    #[inline(never)]
    fn record_in_windows(&mut self, time: Time, height: u64, update: &mut impl FnMut(&mut T)) {
        let time = self.before_stop(time);
        for part in self.windows.iter_mut().filter(|part| part.window.holds(time, height)) {
            update(&mut part.tally);
        }
    }

    #[inline(never)]
    fn record_in_parts(&mut self, time: Time, height: u64, update: &mut impl FnMut(&mut T)) {
        self.record_in_windows(time, height, update);
        let time = self.before_stop(time);
        let bin = match self.axis {
            Some(Axis::Time(width)) => (time.nanos() / width.nanos()) as usize,
            Some(Axis::Height(width)) => (height.saturating_sub(1) / width) as usize,
            None => return,
        };
        if bin < MAX_BINS {
            self.bins.resize_with(self.bins.len().max(bin + 1), || None);
            update(self.bins[bin].get_or_insert_default());
        }
    }

    /// The first instant after `time` at which a period given in time starts or ends. Until then,
    /// what happens at one height can be summed apart and recorded once.
    pub fn next_boundary(&self, time: Time) -> Time {
        let next_bin = match self.axis {
            Some(Axis::Time(width)) => Some((time + Span::NANOSECOND).round_up(width)),
            _ => None,
        };
        let bounds = self.windows.iter().flat_map(|part| [part.start, part.end]).chain([next_bin]);
        bounds.flatten().filter(|&bound| bound > time).min().unwrap_or(Time::NEVER)
    }

    /// Notes when the main chain's block at a height was made. Call it for each, in order.
    #[inline]
    pub fn reach(&mut self, height: u64, time: Time) {
        for part in &mut self.windows {
            if part.window.from == Some(Moment::Height(height + 1)) {
                part.start = Some(time);
            }
            if part.window.to == Some(Moment::Height(height)) {
                part.end = Some(time);
            }
        }
        if let Some(Axis::Height(width)) = self.axis
            && height.is_multiple_of(width)
            && self.bin_ends.len() < MAX_BINS
        {
            self.bin_ends.push(time);
        }
    }

    /// Turns each tally, with the length of its period, into figures. `simulated_s` comes first.
    pub fn finish(&self, end: Time, add: impl Fn(&T, Span, &mut Figures)) -> Measurements {
        let figures = |tally: &T, start: Time, until: Option<Time>| {
            let length = until.unwrap_or(end).min(end) - start;
            let mut figures = Figures::default();
            figures.put("simulated_s", length.secs());
            add(tally, length, &mut figures);
            figures
        };
        let window = |part: &Part<T>| match part.start {
            Some(start) if start < end => figures(&part.tally, start, part.end),
            _ => figures(&part.tally, end, None).without_values(),
        };
        let bin_start = |bin: usize| match self.axis? {
            Axis::Time(width) => Some(Time::ZERO + width * bin as u64),
            Axis::Height(_) if bin == 0 => Some(Time::ZERO),
            Axis::Height(_) => self.bin_ends.get(bin - 1).copied(),
        };
        let reached = |bin| bin_start(bin).filter(|&start| start < end || bin < self.bins.len());
        // Empty bins of one length share their figures.
        let mut empty: Option<(Span, Arc<Figures>)> = None;
        let bin = |bin: usize| {
            let (start, until) = (reached(bin)?, bin_start(bin + 1));
            if let Some(Some(tally)) = self.bins.get(bin) {
                return Some(Arc::new(figures(tally, start, until)));
            }
            let length = until.unwrap_or(end).min(end) - start;
            empty.take_if(|known| known.0 != length);
            Some(
                empty
                    .get_or_insert_with(|| (length, figures(&T::default(), start, until).into()))
                    .1
                    .clone(),
            )
        };
        let cut_short = reached(MAX_BINS).map(|_| {
            let text = format!("The series ends after {MAX_BINS} bins; widen `series.every`.");
            Finding::new("series-cut", text)
        });
        Measurements {
            metrics: figures(&self.whole, Time::ZERO, None),
            windows: self.windows.iter().map(window).collect(),
            axis: self.axis,
            bins: (0..MAX_BINS).map_while(bin).collect(),
            findings: cut_short.into_iter().collect(),
            ..Measurements::default()
        }
    }
}
