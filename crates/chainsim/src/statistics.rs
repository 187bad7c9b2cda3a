//! Means and intervals over runs.

use std::collections::HashMap;

use chainsim_model::Cell;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

const NORMAL: f64 = 1.959_963_985;

/// A figure over several runs. Runs in which it has no value are left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The mean; none if no run had a value.
    pub mean: Option<f64>,
    /// The sample standard deviation; none with fewer than two values.
    pub sd: Option<f64>,
    /// The 95 % confidence interval of the mean, by Student's t; Wilson's for a yes-or-no figure.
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

/// Student's 97.5 % quantiles by number of values, as each costs a search.
#[derive(Default)]
pub(crate) struct Quantiles(HashMap<u32, f64>);

impl Moments {
    pub(crate) fn add(&mut self, value: Option<f64>) {
        let Some(value) = value else { return };
        self.count += 1;
        let deviation = value - self.mean;
        self.mean += deviation / f64::from(self.count);
        self.squares += deviation * (value - self.mean);
    }

    /// A figure whose name starts with `had_` is 1 for yes and 0 for no.
    pub(crate) fn estimate_of(&self, name: &str, quantiles: &mut Quantiles) -> Estimate {
        let estimate = self.estimate(quantiles);
        if name.starts_with("had_") && self.count > 1 && (0.0..=1.0).contains(&self.mean) {
            Estimate { ci95: Some(wilson(self.mean, self.count.into())), ..estimate }
        } else {
            estimate
        }
    }

    pub(crate) fn estimate(&self, quantiles: &mut Quantiles) -> Estimate {
        let count = f64::from(self.count);
        let sd = (self.count > 1).then(|| (self.squares / (count - 1.0)).sqrt());
        let ci95 = sd.map(|sd| {
            let t = quantiles.0.entry(self.count).or_insert_with(|| student_975(count - 1.0));
            let margin = *t * sd / count.sqrt();
            [self.mean - margin, self.mean + margin]
        });
        Estimate { mean: (self.count > 0).then_some(self.mean), sd, ci95 }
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
        moments.estimate(&mut Quantiles::default())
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
            let found = moments.estimate_of("had_stall", &mut Quantiles::default()).ci95.unwrap();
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
