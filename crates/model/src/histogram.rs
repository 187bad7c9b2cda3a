//! Distributions of delays, in little memory.

use chainsim_engine::Span;

/// Delays, with their exact mean. Only the buckets from the shortest to the longest take memory.
/// Each doubling has 2^`BUCKET_BITS` of them; with 6, a bucket's middle is within 0.8 % of its values.
#[derive(Clone, Debug, Default)]
pub struct Histogram<const BUCKET_BITS: u32 = 6> {
    nanos: u128,
    first_bucket: usize,
    counts: Vec<u64>,
}

impl<const BUCKET_BITS: u32> Histogram<BUCKET_BITS> {
    /// Counts one delay.
    #[inline(always)]
    pub fn add(&mut self, delay: Span) {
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

    /// Counts those of another too.
    pub fn merge(&mut self, other: &Self) {
        self.nanos += other.nanos;
        for (index, count) in other.counts.iter().enumerate() {
            *self.widen_to(other.first_bucket + index) += count;
        }
    }

    fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// Their mean, in seconds.
    pub fn mean_secs(&self) -> Option<f64> {
        let count = self.count();
        (count > 0).then(|| self.nanos as f64 / count as f64 / 1e9)
    }

    /// The least delay that `percent` of the delays do not exceed.
    pub fn percentile_secs(&self, percent: u64) -> Option<f64> {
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

/// How one kind of delay was distributed in a run. It becomes rows of `delays.csv`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Delays {
    /// What was waited for.
    pub name: String,
    /// The most that the protocol allows, if it sets a limit.
    pub deadline: Option<Span>,
    /// Seconds, at each of [`Self::PERCENTS`].
    pub percentiles: Vec<Option<f64>>,
}

impl Delays {
    /// The percentiles that are kept.
    pub const PERCENTS: [u64; 25] = [
        1, 2, 5, 10, 15, 20, 25, 30, 35, 40, 45, 50, 55, 60, 65, 70, 75, 80, 85, 90, 93, 95, 98,
        99, 100,
    ];

    /// The percentiles of a histogram.
    pub fn new(name: impl Into<String>, delays: &Histogram, deadline: Option<Span>) -> Self {
        let percentiles = Self::PERCENTS.map(|percent| delays.percentile_secs(percent)).into();
        Self { name: name.into(), deadline, percentiles }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_close_at_every_scale() {
        for unit in [1, 37, 1_000_003, u64::MAX / 100] {
            let (mut odd, mut even) = (Histogram::<6>::default(), Histogram::default());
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
        assert_eq!(Histogram::<6>::default().percentile_secs(50), None);
    }
}
