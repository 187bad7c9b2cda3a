//! Stake lotteries.

use chainsim_node::engine::{NodeId, Rng, Seed};

/// A `vrf` has the bits of a uniform draw, all of which a reader of JSON keeps.
const VRF_RANGE: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// The fraction is reduced first, so that the unit of stake cannot change even its last bit.
pub(crate) fn stake_share(stake: u64, total_stake: u64) -> f64 {
    let (mut divisor, mut rest) = (total_stake, stake);
    while rest > 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    (stake / divisor) as f64 / (total_stake / divisor) as f64
}

/// One node's chances in one lottery. Each lottery has a stream of its own, so that variants
/// and loads can be compared on the same winners.
pub(crate) struct Lottery {
    stake_share: f64,
    stream: Rng,
}

impl Lottery {
    pub(crate) fn new(
        purpose: &str,
        seed: Seed,
        node: NodeId,
        stake: u64,
        total_stake: u64,
    ) -> Self {
        let stream = seed.stream(purpose, node.0.into());
        Self { stake_share: stake_share(stake, total_stake), stream }
    }

    /// One trial, and its draw (the `vrf`) if it wins.
    pub(crate) fn trial(&mut self, rate: f64) -> Option<u64> {
        let chance = self.stake_share * rate;
        let draw = (chance > 0.0).then(|| self.stream.unit()).filter(|&draw| draw < chance)?;
        Some((draw * VRF_RANGE) as u64)
    }

    /// The winning draws of a lottery in which all nodes together expect `rate` wins.
    pub(crate) fn wins(&mut self, rate: f64) -> impl Iterator<Item = u64> {
        let whole = if self.stake_share > 0.0 { rate as usize } else { 0 };
        std::iter::repeat_n(1.0, whole).chain([rate.fract()]).filter_map(|rate| self.trial(rate))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wins_follow_stake_even_when_the_total_fills_64_bits() {
        let mut lottery = Lottery::new("test", Seed::new(0, 0), NodeId(0), u64::MAX / 4, u64::MAX);
        let wins: usize = (0..10_000).map(|_| lottery.wins(2.5).count()).sum();
        // The variance is 10,000 (2 · 3/16 + 7/64), so this is four deviations.
        assert!(wins.abs_diff(6_250) < 280, "{wins}");
    }
}
