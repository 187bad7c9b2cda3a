//! Who votes, how much weight certifies, and what a vote costs.

use chainsim_model::Roster;
use chainsim_network::Site;

use super::keys::{Keys, Selection};
use super::numbers::Millis;
use super::{Committee, Cost, Size, Variant, VoteParameters};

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

    pub(super) fn votes(
        &self,
        variant: Variant,
        sites: &[Site],
        roster: &Roster,
    ) -> VoteParameters {
        let (committee, total_weight) = match self.committee_selection_algorithm {
            Selection::WfaLs => {
                (Committee::Lottery { seats: self.seats() }, self.seats().round() as u64)
            }
            Selection::Everyone => (Committee::Fixed(vec![1; sites.len()]), sites.len() as u64),
            Selection::TopStakeFraction => {
                let (total, mut weights) = (roster.total_stake(), vec![0; sites.len()]);
                for node in
                    roster.largest_holders(self.committee_stake_fraction_threshold.of(total))
                {
                    weights[node.index()] = sites[node.index()].stake;
                }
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
            quorum: self.quorum_weight_fraction.of_rounded_up(total_weight),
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
