//! How many threads a run may use.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The threads that one run may use.
#[derive(Clone, Debug)]
pub struct Threads {
    most: usize,
    is_eager: bool,
    pub(crate) gauge: Option<Arc<Gauge>>,
}

impl Threads {
    /// No more than the caller's.
    pub const ONE: Self = Self::up_to(1);

    /// As many as pay, up to `most`.
    pub const fn up_to(most: usize) -> Self {
        Self { most, is_eager: false, gauge: None }
    }

    /// Uses them whether or not they pay, as tests must.
    pub fn eager(self, is_eager: bool) -> Self {
        Self { is_eager, ..self }
    }

    /// Counts the work that they do.
    pub fn gauged(self, gauge: Arc<Gauge>) -> Self {
        Self { gauge: Some(gauge), ..self }
    }

    /// The most threads.
    pub fn most(&self) -> usize {
        self.most
    }

    /// Whether to go on without them. While their work is gauged, only the gauge decides.
    pub(crate) fn give_up(&self, are_cores_crowded: bool) -> bool {
        self.gauge.as_ref().map_or(are_cores_crowded, |gauge| {
            (1..=gauge.windows.load(Relaxed)).contains(&gauge.most_windows.load(Relaxed))
        })
    }

    /// Whether to use them even where they do not pay.
    pub fn is_eager(&self) -> bool {
        self.is_eager
    }
}

/// How well runs divided. It is for tests and benchmarks, and is no result.
#[derive(Debug, Default)]
#[allow(missing_docs, reason = "the fields' names say it all")]
pub struct Gauge {
    pub groups: AtomicU64,
    pub lookahead_nanos: AtomicU64,
    pub windows: AtomicU64,
    /// The events in those windows, and the sum of each window's busiest group.
    pub events: AtomicU64,
    pub longest: AtomicU64,
    /// If it is set, a run goes on with one thread once so many windows are counted.
    pub most_windows: AtomicU64,
}
