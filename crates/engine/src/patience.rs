//! How a thread waits for the others, and whether the threads have a core each.
//!
//! A window is often shorter than it takes to wake a thread, so a waiting thread only offers its
//! core. If the offers are often taken up, other processes want the cores, and threads do harm.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// A waiting thread spins this often, then offers its core for this long, and then sleeps.
const SPINS: u32 = 200;
const LONGEST_OFFER: Duration = Duration::from_millis(2);
/// An offer that lasts longer was taken up.
const TAKEN: Duration = Duration::from_micros(300);
/// Less time on threads proves nothing, and what lies much further back counts for less.
const SHORTEST_TRIAL: Duration = Duration::from_millis(150);
const MEMORY: Duration = Duration::from_secs(10);
/// The cores are crowded if more than one part in so many of that time went to others.
const CROWDED: u64 = 6;

/// It lasts for a run, and changes no result.
#[derive(Default)]
pub(crate) struct Patience {
    nanos_on_threads: AtomicU64,
    nanos_lost: AtomicU64,
}

impl Patience {
    /// Returns when it is no longer quiet, or when the thread should sleep.
    pub(crate) fn wait(&self, is_quiet: impl Fn() -> bool) {
        for _ in (0..SPINS).take_while(|_| is_quiet()) {
            std::hint::spin_loop();
        }
        let start = Instant::now();
        let mut offered = start;
        while is_quiet() && offered - start < LONGEST_OFFER && !self.is_crowded() {
            std::thread::yield_now();
            let back = Instant::now();
            if back - offered > TAKEN {
                self.nanos_lost.fetch_add((back - offered).as_nanos() as u64, Relaxed);
            }
            offered = back;
        }
    }

    /// Call it between stretches, with how long the last one took.
    pub(crate) fn add_stretch(&self, length: Duration) {
        let before = self.nanos_on_threads.fetch_add(length.as_nanos() as u64, Relaxed);
        if Duration::from_nanos(before) > MEMORY {
            for nanos in [&self.nanos_on_threads, &self.nanos_lost] {
                nanos.store(nanos.load(Relaxed) / 2, Relaxed);
            }
        }
    }

    pub(crate) fn is_crowded(&self) -> bool {
        let all = self.nanos_on_threads.load(Relaxed);
        Duration::from_nanos(all) > SHORTEST_TRIAL && self.nanos_lost.load(Relaxed) * CROWDED > all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cores_are_crowded_while_a_sixth_of_the_time_is_lost() {
        let patience = Patience::default();
        patience.nanos_lost.store(50_000_000, Relaxed);
        let after = |millis| {
            patience.add_stretch(Duration::from_millis(millis));
            patience.is_crowded()
        };
        assert_eq!([100, 100, 200].map(after), [false, true, false]);
    }
}
