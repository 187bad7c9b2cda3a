//! The geometric distribution (GD), and its form with a varying probability (GD-VP).
//!
//! Counts of trials are `f64`, as they overflow `u64`. Everything goes through `log1p` and
//! `expm1`, because `1 - 1/D` is exactly 1 from `D` = 2^54.

use std::fmt;

use chainsim_node::engine::Rng;

/// Why a distribution cannot be made.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum InvalidDistribution {
    /// A difficulty is below 1, or not finite.
    Difficulty(f64),
    /// A stretch's number of trials is negative, not whole or not finite.
    Trials(f64),
}

impl fmt::Display for InvalidDistribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Difficulty(d) => write!(f, "a difficulty must be finite and at least 1, not {d}"),
            Self::Trials(n) => write!(f, "a stretch needs a whole number of trials, not {n}"),
        }
    }
}

impl std::error::Error for InvalidDistribution {}

/// λ(D) = −ln(1 − 1/D): how much of an exponential budget one trial uses.
#[inline]
pub(crate) fn hazard(difficulty: f64) -> f64 {
    -libm::log1p(-1.0 / difficulty)
}

/// The budget that some trials use. None use none, even where the hazard is infinite.
#[inline]
pub(crate) fn spent(trials: f64, hazard: f64) -> f64 {
    if trials > 0.0 { trials * hazard } else { 0.0 }
}

/// The number of trials up to and including the first success, when each succeeds with
/// probability `1 / difficulty`.
///
/// ```
/// let bitcoin = chainsim_pow::Gd::new(4.7e23)?;
/// assert!((bitcoin.cumulative(4.7e23) - 0.632_120_558_828).abs() < 1e-12);
/// # Ok::<(), chainsim_pow::InvalidDistribution>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Gd(GdVp);

impl Gd {
    /// The distribution whose mean is `difficulty`. At 1, the first trial wins.
    pub fn new(difficulty: f64) -> Result<Self, InvalidDistribution> {
        GdVp::new(&[], difficulty).map(Self)
    }

    /// See [`GdVp::mass`].
    pub fn mass(&self, trial: f64) -> f64 {
        self.0.mass(trial)
    }

    /// See [`GdVp::cumulative`].
    pub fn cumulative(&self, trials: f64) -> f64 {
        self.0.cumulative(trials)
    }

    /// See [`GdVp::inverse`].
    pub fn inverse(&self, probability: f64) -> f64 {
        self.0.inverse(probability)
    }

    /// See [`GdVp::sample`].
    pub fn sample(&self, rng: &mut Rng) -> f64 {
        self.0.sample(rng)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Stretch {
    trials_before: f64,
    spent_before: f64,
    difficulty: f64,
    hazard: f64,
}

/// The number of trials up to and including the first success, when the difficulty changes
/// from one stretch of trials to the next.
#[derive(Clone, Debug, PartialEq)]
pub struct GdVp(Vec<Stretch>);

impl GdVp {
    /// `stretches` are pairs of a number of trials and their difficulty. All trials after them
    /// have `last_difficulty`.
    pub fn new(
        stretches: &[(f64, f64)],
        last_difficulty: f64,
    ) -> Result<Self, InvalidDistribution> {
        let (mut trials_before, mut spent_before) = (0.0, 0.0);
        let mut all = Vec::new();
        for &(trials, difficulty) in stretches.iter().chain(&[(0.0, last_difficulty)]) {
            if !(difficulty.is_finite() && difficulty >= 1.0) {
                return Err(InvalidDistribution::Difficulty(difficulty));
            }
            if !(trials >= 0.0 && trials.fract() == 0.0) {
                return Err(InvalidDistribution::Trials(trials));
            }
            let hazard = hazard(difficulty);
            all.push(Stretch { trials_before, spent_before, difficulty, hazard });
            trials_before += trials;
            spent_before += spent(trials, hazard);
        }
        Ok(Self(all))
    }

    /// The last stretch that `starts_before` something, or else the first.
    fn stretch(&self, starts_before: impl Fn(&Stretch) -> bool) -> &Stretch {
        &self.0[self.0.partition_point(starts_before).max(1) - 1]
    }

    /// The probability that the first success is this trial, counted from 1.
    pub fn mass(&self, trial: f64) -> f64 {
        if trial < 1.0 || trial.fract() != 0.0 {
            return 0.0;
        }
        let stretch = self.stretch(|stretch| stretch.trials_before < trial);
        let failures = spent(trial - stretch.trials_before - 1.0, stretch.hazard);
        libm::exp(-(stretch.spent_before + failures)) / stretch.difficulty
    }

    /// The probability of a success within this many trials.
    pub fn cumulative(&self, trials: f64) -> f64 {
        let trials = trials.floor();
        let stretch = self.stretch(|stretch| stretch.trials_before < trials);
        let within = spent(trials - stretch.trials_before, stretch.hazard);
        0.0 - libm::expm1(-(stretch.spent_before + within))
    }

    /// The fewest trials, at least 1, whose [`cumulative`](Self::cumulative) reaches
    /// `probability`. It is NaN outside [0, 1].
    pub fn inverse(&self, probability: f64) -> f64 {
        if !(0.0..=1.0).contains(&probability) {
            return f64::NAN;
        }
        let budget = -libm::log1p(-probability);
        let stretch = self.stretch(|stretch| stretch.spent_before < budget);
        let within = ((budget - stretch.spent_before) / stretch.hazard).ceil().max(1.0);
        let trials = stretch.trials_before + within;
        // The logarithms may round across a whole number.
        if trials > 1.0 && self.cumulative(trials - 1.0) >= probability {
            trials - 1.0
        } else if self.cumulative(trials) < probability {
            trials + 1.0
        } else {
            trials
        }
    }

    /// One draw.
    pub fn sample(&self, rng: &mut Rng) -> f64 {
        self.inverse(rng.unit())
    }
}
