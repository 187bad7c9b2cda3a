//! Random streams. The samplers use `libm`, so that results are the same on every platform.

mod ziggurat;

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng as _, SeedableRng};

use crate::Key;

/// The root of one run's random streams.
///
/// A stream is derived by hashing (seed, run, purpose, index). So neighbouring seeds are
/// unrelated, and drawing more for one purpose leaves all others as they were.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seed(u64);

impl Seed {
    /// The seed of one run of a study.
    pub fn new(seed: u64, run: u64) -> Self {
        Self(absorb(absorb(0, seed), run))
    }

    /// The stream for a purpose and, usually, a node.
    pub fn stream(self, purpose: &str, index: u64) -> Rng {
        let named = purpose.bytes().fold(self.0, |state, byte| absorb(state, byte.into()));
        Rng(Xoshiro256PlusPlus::seed_from_u64(absorb(named, index)))
    }

    /// Draws for a purpose that go by a message's key, so that skipping one moves no other.
    pub fn dice(self, purpose: &str) -> Dice {
        Dice(self.stream(purpose, 0).bits())
    }

    /// One stream for each of `count` nodes.
    pub fn streams(self, purpose: &str, count: usize) -> Vec<Rng> {
        (0..count as u64).map(|index| self.stream(purpose, index)).collect()
    }
}

/// One random number for each message.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dice(u64);

impl Dice {
    /// A stream for a pair of numbers.
    #[inline]
    pub fn stream(self, one: u64, other: u64) -> Rng {
        Rng(Xoshiro256PlusPlus::seed_from_u64(absorb(absorb(self.0, one), other)))
    }

    /// Uniform in [0, 1).
    #[inline]
    pub fn unit(self, key: Key) -> f64 {
        unit(self.bits(key))
    }

    /// Exponential with mean 1.
    #[inline]
    pub fn exponential(self, key: Key) -> f64 {
        let bits = self.bits(key);
        ziggurat::exponential_from(bits, || self.stream(key.bits(), bits))
    }

    #[inline]
    fn bits(self, key: Key) -> u64 {
        absorb(absorb(self.0, key.bits()), self.0)
    }
}

#[inline]
pub(crate) fn unit(bits: u64) -> f64 {
    (bits >> 11) as f64 * (1.0 / (1u64 << 53) as f64)
}

/// SplitMix64's finaliser, over the state and one more word.
#[inline]
fn absorb(state: u64, word: u64) -> u64 {
    let mut mixed = (state ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
    mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

/// One stream of random numbers.
#[derive(Clone, Debug)]
pub struct Rng(Xoshiro256PlusPlus);

impl Rng {
    /// 64 random bits.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// Uniform in [0, 1), from 53 bits.
    #[inline]
    pub fn unit(&mut self) -> f64 {
        unit(self.bits())
    }

    /// True with the given probability.
    #[inline]
    pub fn chance(&mut self, probability: f64) -> bool {
        self.unit() < probability
    }

    /// Uniform in [0, `bound`), without bias (Lemire's method). A bound of 0 gives 0.
    #[inline]
    pub fn below(&mut self, bound: u64) -> u64 {
        loop {
            let product = u128::from(self.bits()) * u128::from(bound);
            let low = product as u64;
            if low >= bound || low >= bound.wrapping_neg() % bound {
                return (product >> 64) as u64;
            }
        }
    }

    /// Exponential with mean 1.
    #[inline]
    pub fn exponential(&mut self) -> f64 {
        ziggurat::exponential(self)
    }

    /// Normal with mean 0 and deviation 1.
    #[inline]
    pub fn normal(&mut self) -> f64 {
        ziggurat::normal(self)
    }

    /// Puts the items in a uniformly random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last as u64 + 1) as usize);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn neighbouring_seeds_runs_and_nodes_share_no_stream() {
        let mut firsts = HashSet::new();
        for (seed, run) in (0..16).flat_map(|seed| (0..16).map(move |run| (seed, run))) {
            for purpose in ["a", "b", "ab"] {
                for mut stream in Seed::new(seed, run).streams(purpose, 16) {
                    assert!(firsts.insert(stream.bits()));
                }
            }
        }
    }

    #[test]
    fn samplers_have_the_right_moments() {
        const DRAWS: usize = 200_000;
        let check = |draw: fn(&mut Rng) -> f64, mean: f64, variance: f64| {
            let mut rng = Seed::new(0, 0).stream("test", 0);
            let draws: Vec<f64> = (0..DRAWS).map(|_| draw(&mut rng)).collect();
            let found = draws.iter().sum::<f64>() / DRAWS as f64;
            let spread = draws.iter().map(|x| (x - found).powi(2)).sum::<f64>() / DRAWS as f64;
            assert!((found - mean).abs() < 4.0 * (variance / DRAWS as f64).sqrt(), "{found}");
            assert!((spread / variance - 1.0).abs() < 0.03, "{spread}");
        };
        check(Rng::unit, 0.5, 1.0 / 12.0);
        check(Rng::exponential, 1.0, 1.0);
        check(Rng::normal, 0.0, 1.0);
        check(|rng| rng.below(6) as f64, 2.5, 35.0 / 12.0);
    }
}
