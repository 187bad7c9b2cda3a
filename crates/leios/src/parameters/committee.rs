//! Who votes, how much weight certifies, and what a vote costs.

use std::cmp::Reverse;

use chainsim_network::Site;
use chainsim_settings::Fraction;

use super::keys::{Keys, Selection};
use super::numbers::Millis;
use super::{Committee, Cost, Size, Variant, VoteParameters};

/// Shares are taken to 15 decimals and applied in integers. In floats 0.07 × 100 is above 7,
/// and a stake near 2^64 loses its last digits.
const PARTS: u128 = 1_000_000_000_000_000;

fn parts_in(Fraction(share): Fraction) -> u128 {
    let nearest = (share * PARTS as f64).round();
    nearest as u128 - u128::from(nearest / PARTS as f64 > share)
}

fn quorum_of(share: Fraction, total: u64) -> u64 {
    (parts_in(share) * u128::from(total)).div_ceil(PARTS) as u64
}

/// A share whose quorum is exactly `quorum`, which is at most `total`.
pub(super) fn share_for(quorum: u64, total: u64) -> Fraction {
    Fraction((u128::from(quorum) * PARTS / u128::from(total.max(1))) as f64 / PARTS as f64)
}

impl Keys {
    /// The expected size of the committee under `wfa-ls`.
    pub(super) fn seats(&self) -> f64 {
        self.persistent_vote_generation_probability.0
            + self.non_persistent_vote_generation_probability.0
    }

    /// The cost or size of an average vote.
    fn blend(&self, persistent: f64, other: f64) -> f64 {
        if self.committee_selection_algorithm != Selection::WfaLs || self.seats() == 0.0 {
            return persistent;
        }
        let others = self.non_persistent_vote_generation_probability.0;
        persistent + (other - persistent) * (others / self.seats())
    }

    pub(super) fn votes(&self, variant: Variant, sites: &[Site]) -> VoteParameters {
        let (committee, total_weight) = match self.committee_selection_algorithm {
            Selection::WfaLs => {
                (Committee::Lottery { seats: self.seats() }, self.seats().round() as u64)
            }
            Selection::Everyone => (Committee::Fixed(vec![1; sites.len()]), sites.len() as u64),
            Selection::TopStakeFraction => {
                let total = sites.iter().map(|site| site.stake).sum();
                let weights = top_stakes(sites, self.committee_stake_fraction_threshold, total);
                (Committee::Fixed(weights), total)
            }
        };
        let time = |persistent: Millis, other: Millis| {
            Millis(self.blend(persistent.0, other.0).max(0.0)).span()
        };
        let vote_bytes = self.blend(
            self.persistent_vote_bundle_size_bytes_per_eb.into(),
            self.non_persistent_vote_bundle_size_bytes_per_eb.into(),
        );
        VoteParameters {
            committee,
            quorum: quorum_of(self.quorum_weight_fraction, total_weight),
            bundle_bytes: Size {
                constant: self.vote_bundle_size_bytes_constant.into(),
                each: vote_bytes.round() as u64,
            },
            generation: Cost {
                constant: time(
                    self.persistent_vote_generation_cpu_time_ms,
                    self.non_persistent_vote_generation_cpu_time_ms,
                ),
                each: match variant.has_ibs() {
                    true => self.vote_generation_cpu_time_ms_per_ib.span(),
                    false => self.vote_generation_cpu_time_ms_per_tx.span(),
                },
            },
            validation: time(
                self.persistent_vote_validation_cpu_time_ms,
                self.non_persistent_vote_validation_cpu_time_ms,
            ),
        }
    }
}

/// Each node's stake if it is among the largest pools that together reach `share`, else zero.
fn top_stakes(sites: &[Site], share: Fraction, total: u64) -> Vec<u64> {
    let mut missing = (parts_in(share) * u128::from(total) / PARTS) as u64;
    let mut largest_first: Vec<usize> = (0..sites.len()).collect();
    largest_first.sort_by_key(|&node| Reverse(sites[node].stake));
    let mut weights = vec![0; sites.len()];
    for node in largest_first {
        if missing == 0 {
            break;
        }
        weights[node] = sites[node].stake;
        missing = missing.saturating_sub(weights[node]);
    }
    weights
}
