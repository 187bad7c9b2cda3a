//! Means and intervals over runs.

use std::collections::HashMap;

use chainsim_model::{Cell, Figure, Scale};
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

const NORMAL: f64 = 1.959_963_985;
/// The mean of a Poisson count that is zero with a chance of 2.5 %: −ln 0.025.
const UNSEEN: f64 = 3.688_879_454;

/// A figure over several runs. Runs in which it has no value are left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The mean; none if no run had a value.
    pub mean: Option<f64>,
    /// The sample standard deviation; none with fewer than two values.
    pub sd: Option<f64>,
    /// The 95 % confidence interval of the mean, within what the figure can be.
    pub ci95: Option<[f64; 2]>,
}

impl Estimate {
    /// The columns `runs`, `mean`, `sd`, `ci95_low` and `ci95_high`.
    pub(crate) fn cells(self, runs: u32) -> [Cell<'static>; 5] {
        let [low, high] = self.ci95.map_or([None; 2], |ends| ends.map(Some));
        let [mean, sd, low, high] = [self.mean, self.sd, low, high].map(Cell::Number);
        [Cell::Count(runs.into()), mean, sd, low, high]
    }
}

/// Welford's running moments.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moments {
    pub(crate) count: u32,
    mean: f64,
    squares: f64,
}

impl Moments {
    pub(crate) fn add(&mut self, value: Option<f64>) {
        let Some(value) = value else { return };
        self.count += 1;
        let deviation = value - self.mean;
        self.mean += deviation / f64::from(self.count);
        self.squares += deviation * (value - self.mean);
    }

    pub(crate) fn total(&self) -> f64 {
        self.mean * f64::from(self.count)
    }
}

/// The scale of each figure of a family.
pub(crate) struct Scales(HashMap<&'static str, Scale>);

impl Scales {
    pub(crate) fn new(figures: &[Figure]) -> Self {
        Self(figures.iter().map(|figure| (figure.name, figure.scale())).collect())
    }

    /// Nothing is known of an observer's figure, unless its name starts with `had_`.
    pub(crate) fn of(&self, name: &str) -> Scale {
        match self.0.get(name) {
            _ if name.starts_with("had_") => Scale::YesOrNo,
            Some(&scale) => scale,
            None => Scale::Signed,
        }
    }
}

/// Turns moments into estimates. It keeps Student's quantiles, as each costs a search.
#[derive(Default)]
pub(crate) struct Estimator(HashMap<u32, f64>);

impl Estimator {
    /// Student's interval, cut to the scale. An event that was never seen has no spread to go
    /// by, so its interval comes from how much was tried: `others` finds the figure that counts
    /// the trials.
    pub(crate) fn estimate<'a>(
        &mut self,
        moments: &Moments,
        scale: Scale,
        others: impl FnOnce(&str) -> Option<&'a Moments>,
    ) -> Estimate {
        let &Moments { count, mean, squares } = moments;
        if count < 2 {
            return Estimate { mean: (count > 0).then_some(mean), sd: None, ci95: None };
        }
        let runs = f64::from(count);
        let sd = (squares / (runs - 1.0)).sqrt();
        let [least, most] = scale.bounds();
        let exposure = || scale.exposure().and_then(others).map(Moments::total);
        let (never, always) = (sd == 0.0 && mean == 0.0, sd == 0.0 && mean == 1.0);
        let [low, high] = match scale {
            Scale::YesOrNo if (least..=most).contains(&mean) => wilson(mean, runs),
            Scale::WeightedChance if never => {
                return Estimate { mean: Some(mean), sd: Some(sd), ci95: None };
            }
            Scale::Count | Scale::Evidence { .. } if never => [0.0, UNSEEN / runs],
            Scale::Rate if never => {
                [0.0, exposure().filter(|&secs| secs > 0.0).map_or(0.0, |secs| UNSEEN / secs)]
            }
            Scale::Chance { trials } if never || always && trials.is_some() => {
                wilson(mean, exposure().unwrap_or(runs).max(runs))
            }
            _ => {
                let t = self.0.entry(count).or_insert_with(|| student_975(runs - 1.0));
                let margin = *t * sd / runs.sqrt();
                [mean - margin, mean + margin]
            }
        };
        let ci95 = [low.max(least).min(mean), high.min(most).max(mean)];
        Estimate { mean: Some(mean), sd: Some(sd), ci95: Some(ci95) }
    }

    /// The estimate of a number that stands alone, such as a difference.
    pub(crate) fn alone(&mut self, moments: &Moments, scale: Scale) -> Estimate {
        self.estimate(moments, scale, |_| None)
    }
}

fn wilson(share: f64, count: f64) -> [f64; 2] {
    let pull = NORMAL * NORMAL / count;
    let margin = (pull * share * (1.0 - share) + pull * pull / 4.0).sqrt();
    [-margin, margin].map(|margin| ((share + pull / 2.0 + margin) / (1.0 + pull)).clamp(0.0, 1.0))
}

fn student_975(freedom: f64) -> f64 {
    // The library loses accuracy on large samples, where Fisher's expansion is exact enough.
    let quantile = match StudentsT::new(0.0, 1.0, freedom) {
        Ok(law) if freedom < 2000.0 => law.inverse_cdf(0.975),
        _ => NORMAL + (NORMAL.powi(3) + NORMAL) / (4.0 * freedom),
    };
    // Rounded, so that the last bits of a platform's maths do not show.
    (quantile * 1e6).round() / 1e6
}

#[cfg(test)]
mod tests {
    use super::*;

    fn estimate(values: impl IntoIterator<Item = Option<f64>>) -> Estimate {
        let mut moments = Moments::default();
        values.into_iter().for_each(|value| moments.add(value));
        Estimator::default().alone(&moments, Scale::Signed)
    }

    #[test]
    fn intervals_follow_students_table_and_skip_missing_values() {
        let found = estimate([Some(1.0), None, Some(2.0), Some(3.0)]);
        assert_eq!((found.mean, found.sd), (Some(2.0), Some(1.0)));
        assert!((found.ci95.unwrap()[1] - 2.0 - 4.302653 / 3f64.sqrt()).abs() < 1e-9);
        assert_eq!(estimate([Some(5.0)]), Estimate { mean: Some(5.0), sd: None, ci95: None });
        assert_eq!(estimate([None]), Estimate::default());
    }

    #[test]
    fn a_yes_or_no_figure_gets_wilsons_interval() {
        for (yes, expected) in [(0, [0.0, 0.0370]), (20, [0.1334, 0.2888]), (100, [0.9630, 1.0])] {
            let mut moments = Moments::default();
            (0..100).for_each(|run| moments.add(Some(f64::from(u8::from(run < yes)))));
            let found = Estimator::default().alone(&moments, Scales::new(&[]).of("had_stall"));
            let found = found.ci95.unwrap();
            assert!((0..2).all(|end| (found[end] - expected[end]).abs() < 1e-4), "{found:?}");
        }
    }

    #[test]
    fn an_interval_stays_within_its_scale_and_allows_for_what_was_never_seen() {
        let moments = |values: &[f64]| {
            let mut moments = Moments::default();
            values.iter().for_each(|&value| moments.add(Some(value)));
            moments
        };
        let trials = moments(&[40.0, 60.0]);
        for (values, scale, expected) in [
            (&[0.0, 0.2], Scale::Signed, [-1.1706, 1.3706]),
            (&[0.0, 0.2], Scale::Amount, [0.0, 1.3706]),
            (&[0.0, 0.2], Scale::among("trials"), [0.0, 1.0]),
            (&[0.0, 0.0], Scale::among("trials"), [0.0, 0.0370]),
            (&[1.0, 1.0], Scale::among("trials"), [0.9630, 1.0]),
            (&[0.0, 0.0], Scale::Chance { trials: None }, [0.0, 0.6576]),
            (&[0.0, 0.0], Scale::Count, [0.0, 1.8444]),
            (&[0.0, 0.0], Scale::Rate, [0.0, 0.0369]),
            (&[0.0, 0.0], Scale::Fraction, [0.0, 0.0]),
        ] {
            let found = Estimator::default().estimate(&moments(values), scale, |_| Some(&trials));
            let found = found.ci95.unwrap();
            assert!((0..2).all(|end| (found[end] - expected[end]).abs() < 1e-4), "{found:?}");
        }
    }

    #[test]
    fn very_many_runs_give_the_normal_interval() {
        let found = estimate((0..4_000_000).map(|n| Some(f64::from(n % 2 * 2 - 1))));
        assert!((found.ci95.unwrap()[1] * 2000.0 - 1.959964).abs() < 1e-4, "{found:?}");
        assert!((student_975(1999.0) - student_975(2000.0)).abs() < 3e-6);
    }
}
