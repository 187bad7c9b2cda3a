//! The stretches of a run that have figures of their own.

use crate::moment::Moment;
use chainsim_engine::{Span, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) const MAX_BINS: usize = 100_000;

/// A stretch of the run whose figures are reported apart.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Window {
    /// Its first instant or its first height. By default, the start of the run.
    pub(crate) from: Option<Moment>,
    /// The instant at which it is over, or its last height. By default, the end of the run.
    pub(crate) to: Option<Moment>,
}

impl Window {
    pub(crate) fn is_backwards(&self) -> bool {
        match (self.from, self.to) {
            (Some(Moment::Time(from)), Some(Moment::Time(to))) => to <= from,
            (Some(Moment::Height(from)), Some(Moment::Height(to))) => to < from,
            (_, to) => to.is_some_and(|to| to.ticks() == 0),
        }
    }

    pub(crate) fn start(&self) -> Option<Moment> {
        self.from
    }

    #[inline]
    pub(crate) fn holds(&self, time: Time, height: u64) -> bool {
        let started = self.from.is_none_or(|from| match from {
            Moment::Time(from) => time >= from.time(),
            Moment::Height(first) => height >= first,
        });
        started
            && self.to.is_none_or(|to| match to {
                Moment::Time(to) => time < to.time(),
                Moment::Height(last) => height <= last,
            })
    }
}

/// The width of the bins of a series.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// Bins of this much time.
    Time(Span),
    /// Bins of this many heights, from height 1.
    Height(u64),
}
