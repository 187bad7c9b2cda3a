//! Importance sampling of double spends.
//!
//! During an attempt the attacker finds blocks as if its share were larger, and the others as if
//! theirs were smaller. The total rate stays, so only who finds each block changes the odds, and the
//! attempt's weight is the product of those changes, whatever the network does.

use chainsim_node::engine::NodeId;
use chainsim_node::model::Figures;

/// The share that the attacker seems to have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tilt {
    /// Its own.
    #[default]
    None,
    /// A half.
    Even,
    /// That of the others.
    Swapped,
}

pub(crate) struct Importance {
    pub(crate) attacker: NodeId,
    /// What the attacker has asked for, and whether the miners do not know that yet.
    pub(crate) wanted: Tilt,
    pub(crate) is_due: bool,
    /// By how much the rates are multiplied: the others', and the attacker's.
    pub(crate) factors: [f64; 2],
    /// Of the attempt so far.
    log_weight: f64,
}

impl Importance {
    pub(crate) fn new(attacker: NodeId) -> Self {
        Self { attacker, wanted: Tilt::None, is_due: false, factors: [1.0; 2], log_weight: 0.0 }
    }

    /// Takes on the wanted tilt, for an attacker whose true share is `q`.
    pub(crate) fn apply(&mut self, q: f64) {
        let seeming = match self.wanted {
            _ if !(q > 0.0 && q < 0.5) => None,
            Tilt::None => None,
            Tilt::Even => Some(0.5),
            Tilt::Swapped => Some(1.0 - q),
        };
        self.factors = seeming.map_or([1.0; 2], |share| [(1.0 - share) / (1.0 - q), share / q]);
        self.is_due = false;
    }

    /// A block is found, be it stale or never seen.
    pub(crate) fn add_block(&mut self, miner: NodeId) {
        self.log_weight -= libm::log(self.factors[usize::from(miner == self.attacker)]);
    }

    /// An attempt has ended. Returns the logarithm of its weight.
    pub(crate) fn end_attempt(&mut self) -> f64 {
        std::mem::take(&mut self.log_weight)
    }
}

/// The weights of the attempts that have succeeded.
#[derive(Clone, Copy, Default)]
pub(crate) struct Scores {
    /// The logarithm of the largest. The sums are relative to that, so that no square underflows.
    scale: f64,
    sum: f64,
    squares: f64,
}

impl Scores {
    pub(crate) fn add(&mut self, log_weight: f64) {
        if self.sum == 0.0 {
            self.scale = log_weight;
        } else if log_weight > self.scale {
            let shrink = libm::exp(std::mem::replace(&mut self.scale, log_weight) - log_weight);
            self.sum *= shrink;
            self.squares *= shrink * shrink;
        }
        let score = libm::exp(log_weight - self.scale);
        self.sum += score;
        self.squares += score * score;
    }

    /// The mean score is divided by all attempts, and never by the sum of the weights.
    pub(crate) fn add_figures(&self, attempts: u64, figures: &mut Figures) {
        let count = attempts as f64;
        let hits = if self.sum > 0.0 { self.sum * self.sum / self.squares } else { 0.0 };
        figures.put("double_spend_rate", self.sum * libm::exp(self.scale) / count);
        figures.count("double_spend_trials", attempts);
        figures.put("double_spend_effective_hits", hits);
        let error = ((count / hits - 1.0).max(0.0) / (count - 1.0)).sqrt();
        figures.put("double_spend_error", (hits > 0.0).then_some(error));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_give_their_mean_and_its_error_however_small_they_are() {
        let (mut scores, mut figures) = (Scores::default(), Figures::default());
        [1e-200, 3e-200].into_iter().for_each(|score| scores.add(libm::log(score)));
        scores.add_figures(4, &mut figures);
        let is_near = |name, value: f64| (figures.get(name).unwrap() / value - 1.0).abs() < 1e-9;
        assert!(
            is_near("double_spend_rate", 1e-200) && is_near("double_spend_effective_hits", 1.6)
        );
        // The scores 0, 0, 1 and 3 have a variance of 2.
        assert!(is_near("double_spend_error", 0.5f64.sqrt()));
    }
}
