//! GD-VP in time: one miner's search for its next block.
//!
//! A miner draws an exponential budget once, and every hash uses λ(D) of it. When the
//! difficulty or the hash rate changes, what is left of the budget gives the new deadline.

use std::sync::Arc;

use chainsim_node::engine::{Span, Time};

use crate::gdvp::spent;

/// A time that many seconds later, or earlier if they are negative. It saturates.
pub(crate) fn shifted(time: Time, secs: f64) -> Time {
    let nanos = time.nanos().saturating_sub(Span::from_secs_f64(-secs).nanos());
    Time::from_nanos(nanos) + Span::from_secs_f64(secs)
}

/// A difficulty, with the budget that one hash uses at it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Odds {
    pub(crate) difficulty: f64,
    pub(crate) hazard: f64,
}

/// The difficulty of a block's child, which may change while it is sought.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outlook {
    pub(crate) first: Odds,
    /// From each of these times on, other odds hold.
    pub(crate) later: Option<Arc<Vec<(Time, Odds)>>>,
}

impl Outlook {
    #[inline]
    pub(crate) fn is_steadily(&self, other: &Outlook) -> bool {
        self.first.difficulty == other.first.difficulty
            && self.later.is_none()
            && other.later.is_none()
    }

    /// With every step that many seconds later.
    pub(crate) fn shifted(&self, secs: f64) -> Self {
        let shift = |steps: &Arc<Vec<(Time, Odds)>>| {
            Arc::new(steps.iter().map(|&(time, odds)| (shifted(time, secs), odds)).collect())
        };
        Self { first: self.first, later: self.later.as_ref().map(shift) }
    }

    /// The odds at `time`, and the changes after it.
    #[inline]
    fn from(&self, time: Time) -> (Odds, &[(Time, Odds)]) {
        let Some(later) = &self.later else { return (self.first, &[]) };
        let (past, coming) = later.split_at(later.partition_point(|step| step.0 <= time));
        (past.last().map_or(self.first, |step| step.1), coming)
    }

    #[inline]
    pub(crate) fn difficulty_at(&self, time: Time) -> f64 {
        self.from(time).0.difficulty
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Race {
    /// What was left at `since`.
    budget: f64,
    since: Time,
    pub(crate) hash_rate: f64,
    /// Importance sampling multiplies the rate by this.
    pub(crate) tilt: f64,
    pub(crate) outlook: Outlook,
}

impl Default for Race {
    fn default() -> Self {
        Self {
            budget: 0.0,
            since: Time::ZERO,
            hash_rate: 0.0,
            tilt: 1.0,
            outlook: Outlook::default(),
        }
    }
}

impl Race {
    #[inline]
    pub(crate) fn restart(&mut self, now: Time, budget: f64) {
        (self.budget, self.since) = (budget, now);
    }

    /// Charges the hashes done until `now`. Call it before changing the rate or the outlook.
    pub(crate) fn spend(&mut self, now: Time) {
        let (mut odds, coming) = self.outlook.from(self.since);
        let passed = coming.iter().copied().take_while(|step| step.0 < now);
        for (until, next) in passed.chain([(now, odds)]) {
            let hashes = self.hash_rate * self.tilt * (until - self.since).secs();
            self.budget = (self.budget - spent(hashes, odds.hazard)).max(0.0);
            (self.since, odds) = (until, next);
        }
    }

    /// Seconds from the last charge until the budget runs out; none without hash power.
    #[inline]
    fn wait(&self) -> Option<f64> {
        let rate = self.hash_rate * self.tilt;
        if rate <= 0.0 {
            return None;
        }
        let (mut odds, coming) = self.outlook.from(self.since);
        let (mut budget, mut start) = (self.budget, self.since);
        for &(until, next) in coming {
            let cost = spent(rate * (until - start).secs(), odds.hazard);
            if cost >= budget {
                break;
            }
            (budget, start, odds) = (budget - cost, until, next);
        }
        let hashes = if odds.hazard.is_finite() { budget / odds.hazard } else { 1.0 };
        Some(if coming.is_empty() {
            hashes / rate
        } else {
            (start - self.since).secs() + hashes / rate
        })
    }

    #[inline]
    pub(crate) fn deadline(&self) -> Option<Time> {
        self.wait().map(|wait| self.since + Span::from_secs_f64(wait))
    }
}

#[cfg(test)]
mod tests {
    use chainsim_node::engine::{Rng, Seed};

    use super::*;
    use crate::gdvp::hazard;

    fn odds(difficulty: f64) -> Odds {
        Odds { difficulty, hazard: hazard(difficulty) }
    }

    /// Segments are (seconds, difficulty, hash rate), and the last has no end.
    /// `redraw` is offered the budget at each change.
    fn deadline(
        budget: f64,
        segments: &[(u64, f64, f64)],
        mut redraw: impl FnMut(&mut f64),
    ) -> f64 {
        let (mut race, mut now) = (Race { budget, ..Race::default() }, Time::ZERO);
        for (index, &(secs, difficulty, hash_rate)) in segments.iter().enumerate() {
            race.spend(now);
            redraw(&mut race.budget);
            (race.hash_rate, race.outlook.first) = (hash_rate, odds(difficulty));
            match race.wait() {
                Some(wait) if wait < secs as f64 || index + 1 == segments.len() => {
                    return now.secs() + wait;
                }
                _ => now += Span::from_secs(secs),
            }
        }
        unreachable!()
    }

    /// Computed from the formula at 60 digits.
    #[test]
    fn deadlines_match_the_reference_vectors() {
        let check = |u: f64, segments: &[(u64, f64, f64)], expected: f64| {
            let found = deadline(-libm::log1p(-u), segments, |_| {});
            assert!((found / expected - 1.0).abs() < 1e-12, "{found} is not {expected}");
        };
        check(0.5, &[(0, 1e23, 1e20)], 693.147180559945);
        check(0.9, &[(600, 1e23, 1e20), (0, 2e23, 1e20)], 4005.17018598809);
        check(0.9, &[(600, 1e23, 1e20), (300, 1e23, 4e20), (0, 5e22, 4e20)], 962.823136624256);
        check(0.75, &[(3, 10.0, 1.0), (0, 4.0, 1.0)], 6.72012341619165);
    }

    #[test]
    fn a_pause_keeps_the_budget_and_the_first_hash_wins_at_difficulty_one() {
        let paused = deadline(1.0, &[(1, 1e9, 1e8), (50, 1e9, 0.0), (0, 1e9, 1e8)], |_| {});
        assert!((paused - 60.0).abs() < 1e-6, "{paused}");
        assert_eq!(deadline(3.0, &[(0, 1.0, 4.0)], |_| {}), 0.25);
    }

    #[test]
    fn steps_known_in_advance_equal_changes_as_they_come() {
        let later = vec![(Time::from_secs(3), odds(4.0)), (Time::from_secs(5), odds(50.0))];
        let outlook = Outlook { first: odds(10.0), later: Some(Arc::new(later)) };
        let mut race = Race { tilt: 1.0, budget: 2.0, since: Time::ZERO, hash_rate: 1.0, outlook };
        let expected = deadline(2.0, &[(3, 10.0, 1.0), (2, 4.0, 1.0), (0, 50.0, 1.0)], |_| {});
        for now in [0, 3, 4, 20] {
            race.spend(Time::from_secs(now));
            assert!((race.deadline().unwrap().secs() - expected).abs() < 1e-8);
        }
    }

    /// Two-sample Kolmogorov-Smirnov tests at the 0.1 % level.
    #[test]
    fn it_agrees_with_single_hashes_and_with_drawing_afresh() {
        const DRAWS: usize = 40_000;
        const SEGMENTS: [(u64, f64, f64); 3] = [(4, 12.0, 1.0), (3, 5.0, 1.0), (0, 30.0, 1.0)];
        let sample = |purpose, draw: &dyn Fn(&mut Rng) -> f64| -> Vec<f64> {
            let mut rng = Seed::new(0, 0).stream(purpose, 0);
            (0..DRAWS).map(|_| draw(&mut rng)).collect()
        };
        let kept = sample("kept", &|rng| deadline(rng.exponential(), &SEGMENTS, |_| {}));
        let afresh = sample("afresh", &|rng| deadline(0.0, &SEGMENTS, |b| *b = rng.exponential()));
        let hashed = sample("hashed", &|rng| {
            let difficulty = |trial| {
                if trial <= 4 {
                    12.0
                } else if trial <= 7 {
                    5.0
                } else {
                    30.0
                }
            };
            (1..).find(|&trial| rng.chance(1.0 / difficulty(trial))).unwrap() as f64
        });
        let share = |draws: &[f64], by: f64| draws.iter().filter(|&&x| x <= by).count() as f64;
        for trials in (1..150).map(f64::from) {
            for other in [&afresh, &hashed] {
                let gap = (share(&kept, trials) - share(other, trials)).abs() / DRAWS as f64;
                assert!(gap < 1.95 * (2.0 / DRAWS as f64).sqrt(), "{gap} at {trials}");
            }
        }
    }
}
