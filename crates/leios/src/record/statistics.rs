//! Means and deviations, from sums of integers.

/// The mean and population deviation of whole numbers.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Spread {
    count: u64,
    sum: u128,
    /// Squares are taken around the first value, so that equal values deviate by exactly zero.
    first: u64,
    squares: u128,
    /// How often `squares` has wrapped, as it does with weights that are stakes.
    carries: u64,
}

impl Spread {
    pub(super) fn add(&mut self, value: u64) {
        if self.count == 0 {
            self.first = value;
        }
        self.count += 1;
        self.sum += u128::from(value);
        let (squares, wrapped) =
            self.squares.overflowing_add(u128::from(value.abs_diff(self.first)).pow(2));
        self.squares = squares;
        self.carries += u64::from(wrapped);
    }

    pub(super) fn count(&self) -> u64 {
        self.count
    }

    pub(super) fn total(&self) -> f64 {
        self.sum as f64
    }

    pub(super) fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum as f64 / self.count as f64)
    }

    pub(super) fn sd(&self) -> Option<f64> {
        let count = (self.count > 0).then_some(self.count as f64)?;
        let shift =
            self.sum.abs_diff(u128::from(self.first) * u128::from(self.count)) as f64 / count;
        let squares = self.carries as f64 * u128::MAX as f64 + self.squares as f64;
        Some((squares / count - shift * shift).max(0.0).sqrt())
    }
}

impl FromIterator<u64> for Spread {
    fn from_iter<I: IntoIterator<Item = u64>>(values: I) -> Self {
        let mut spread = Self::default();
        values.into_iter().for_each(|value| spread.add(value));
        spread
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deviations_survive_the_largest_stakes() {
        assert_eq!(Spread::from_iter([2, 4, 4, 4, 5, 5, 7, 9]).sd(), Some(2.0));
        assert_eq!(Spread::from_iter([u64::MAX - 7; 5]).sd(), Some(0.0));
        assert_eq!(Spread::from_iter([0, u64::MAX, 0, u64::MAX]).sd(), Some(u64::MAX as f64 / 2.0));
    }
}
