//! Means, deviations and percentiles, from sums of integers.

use chainsim_engine::Span;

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

/// Each doubling has 64 buckets, so a bucket's middle is within 0.8 % of its values.
const BUCKET_BITS: u32 = 6;

/// Delays, with their exact mean. Only the buckets from the shortest to the longest take memory.
#[derive(Clone, Debug, Default)]
pub(super) struct Histogram {
    nanos: u128,
    first_bucket: usize,
    counts: Vec<u64>,
}

impl Histogram {
    #[inline(always)]
    pub(super) fn add(&mut self, delay: Span) {
        let nanos = delay.nanos();
        self.nanos += u128::from(nanos);
        let shift = (nanos | 1 << BUCKET_BITS).ilog2() - BUCKET_BITS;
        let bucket = ((shift as usize) << BUCKET_BITS) + (nanos >> shift) as usize;
        match self.counts.get_mut(bucket.wrapping_sub(self.first_bucket)) {
            Some(count) => *count += 1,
            None => *self.widen_to(bucket) += 1,
        }
    }

    #[cold]
    fn widen_to(&mut self, bucket: usize) -> &mut u64 {
        if self.counts.is_empty() {
            self.first_bucket = bucket;
        } else if bucket < self.first_bucket {
            self.counts.splice(..0, std::iter::repeat_n(0, self.first_bucket - bucket));
            self.first_bucket = bucket;
        }
        let index = bucket - self.first_bucket;
        self.counts.resize(self.counts.len().max(index + 1), 0);
        &mut self.counts[index]
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.nanos += other.nanos;
        for (index, count) in other.counts.iter().enumerate() {
            *self.widen_to(other.first_bucket + index) += count;
        }
    }

    fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    pub(super) fn mean_secs(&self) -> Option<f64> {
        let count = self.count();
        (count > 0).then(|| self.nanos as f64 / count as f64 / 1e9)
    }

    /// The least delay that `percent` of the delays do not exceed.
    pub(super) fn percentile_secs(&self, percent: u64) -> Option<f64> {
        let rank = (self.count() * percent).div_ceil(100);
        let mut passed = 0;
        let index = self.counts.iter().position(|count| {
            passed += count;
            passed >= rank
        })?;
        let bucket = self.first_bucket + index;
        let shift = (bucket >> BUCKET_BITS).saturating_sub(1);
        let least = ((bucket - (shift << BUCKET_BITS)) as u64) << shift;
        Some(Span::from_nanos(least + (1 << shift) / 2).secs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_close_at_every_scale() {
        for unit in [1, 37, 1_000_003, u64::MAX / 100] {
            let (mut odd, mut even) = (Histogram::default(), Histogram::default());
            for step in (1..=100).rev() {
                let half = if step % 2 == 1 { &mut odd } else { &mut even };
                half.add(Span::from_nanos(step * unit));
            }
            even.merge(&odd);
            for percent in [1, 50, 90, 99, 100] {
                let exact = Span::from_nanos(percent * unit).secs();
                assert!((even.percentile_secs(percent).unwrap() / exact - 1.0).abs() < 0.008);
            }
        }
        assert_eq!(Histogram::default().percentile_secs(50), None);
    }

    #[test]
    fn deviations_survive_the_largest_stakes() {
        assert_eq!(Spread::from_iter([2, 4, 4, 4, 5, 5, 7, 9]).sd(), Some(2.0));
        assert_eq!(Spread::from_iter([u64::MAX - 7; 5]).sd(), Some(0.0));
        assert_eq!(Spread::from_iter([0, u64::MAX, 0, u64::MAX]).sd(), Some(u64::MAX as f64 / 2.0));
    }
}
