//! Coins in fixed point, so that sums are exact whatever their order.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Neg, Sub};

const UNITS_PER_COIN: f64 = 1e12;

/// An amount of coins, to twelve decimals. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Money(i128);

impl Money {
    /// Nothing.
    pub const ZERO: Self = Self(0);

    /// The nearest amount to that many coins.
    #[inline]
    pub fn from_coins(coins: f64) -> Self {
        let units = coins * UNITS_PER_COIN + 0.5f64.copysign(coins);
        // The narrow conversion is one instruction.
        Self(if units.abs() < 1e18 { (units as i64).into() } else { units as i128 })
    }

    /// The amount in coins.
    pub fn coins(self) -> f64 {
        self.0 as f64 / UNITS_PER_COIN
    }

    /// `parts / whole` of it, rounded toward zero.
    pub fn part(self, parts: u64, whole: u64) -> Self {
        Self(self.0.saturating_mul(parts.into()) / i128::from(whole))
    }

    /// It times a factor, to the nearest unit.
    pub fn scaled(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor).round() as i128)
    }

    pub(crate) fn halved(self, times: u64) -> Self {
        Self(self.0 >> times.min(127))
    }
}

impl Add for Money {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Money {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Neg for Money {
    type Output = Self;
    fn neg(self) -> Self {
        Self(self.0.saturating_neg())
    }
}

impl Sub for Money {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Sum for Money {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}
