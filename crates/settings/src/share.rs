//! Exact shares of whole numbers.

use crate::Fraction;

/// Shares are taken to 15 decimals and applied in integers. In floats 0.07 × 100 is above 7,
/// and a stake near 2^64 loses its last digits.
const PARTS: u128 = 1_000_000_000_000_000;

impl Fraction {
    /// This share of `total`, rounded down.
    pub fn of(self, total: u64) -> u64 {
        (self.parts() * u128::from(total) / PARTS) as u64
    }

    /// This share of `total`, rounded up.
    pub fn of_rounded_up(self, total: u64) -> u64 {
        (self.parts() * u128::from(total)).div_ceil(PARTS) as u64
    }

    /// A share of `total` that rounds up to exactly `part`, which is at most `total`.
    pub fn giving(part: u64, total: u64) -> Self {
        Self((u128::from(part) * PARTS / u128::from(total.max(1))) as f64 / PARTS as f64)
    }

    fn parts(self) -> u128 {
        let nearest = (self.0 * PARTS as f64).round();
        nearest as u128 - u128::from(nearest / PARTS as f64 > self.0)
    }
}
