//! Who votes, how much weight certifies, and what a vote costs.

use chainsim_node::engine::NodeId;
use chainsim_node::model::Roster;
use chainsim_node::network::Site;

use super::keys::{Keys, Selection};
use super::numbers::Millis;
use super::{Committee, Size, Variant, VoteParameters};

impl Keys {
    /// The expected size of the committee under `wfa-ls`.
    fn seats(&self) -> f64 {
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

    /// The largest pools, as far as they have a seat.
    fn members(&self, roster: &Roster) -> Vec<NodeId> {
        let stake = roster.total_stake();
        if self.committee_selection_algorithm == Selection::TopStakeFraction {
            return roster
                .largest_holders(self.committee_stake_fraction_threshold.of_rounded_up(stake));
        }
        roster.largest_holders(stake).into_iter().take(self.committee_seat_count as usize).collect()
    }

    /// A warning, if the seated pools hold too little stake.
    pub(super) fn seats_notice(&self, vote: &VoteParameters) -> Option<String> {
        let Committee::Fixed(weights) = &vote.committee else { return None };
        (weights.iter().sum::<u64>() < vote.quorum).then(|| {
            let (seats, quorum) = (self.committee_seat_count, self.quorum_weight_fraction);
            format!(
                "warning: the {seats} pools of `committee-seat-count` hold less than \
                 `quorum-weight-fraction`, {quorum}, of the stake, so no EB can be certified"
            )
        })
    }

    /// The committee, and the weight of which the quorum is a part.
    fn committee(&self, sites: &[Site], roster: &Roster) -> (Committee, u64) {
        match self.committee_selection_algorithm {
            Selection::WfaLs => {
                (Committee::Lottery { seats: self.seats() }, self.seats().round() as u64)
            }
            Selection::Everyone => (Committee::Fixed(vec![1; sites.len()]), sites.len() as u64),
            Selection::TopStakeFraction | Selection::TopStakeSeats => {
                let (stake, mut weights) = (roster.total_stake(), vec![0; sites.len()]);
                let members = self.members(roster);
                // A threshold counts members, where a fraction weighs their stake.
                let is_counted = self.vote_threshold.is_some();
                for node in &members {
                    weights[node.index()] = if is_counted { 1 } else { sites[node.index()].stake };
                }
                (Committee::Fixed(weights), if is_counted { members.len() as u64 } else { stake })
            }
        }
    }

    /// The error says why `vote-threshold` is out of reach.
    pub(super) fn votes(
        &self,
        variant: Variant,
        sites: &[Site],
        roster: &Roster,
    ) -> Result<VoteParameters, String> {
        let (committee, total) = self.committee(sites, roster);
        let quorum =
            self.vote_threshold.unwrap_or_else(|| self.quorum_weight_fraction.of_rounded_up(total));
        if quorum > total {
            let unit = match self.committee_selection_algorithm {
                Selection::WfaLs => "seats",
                Selection::Everyone => "nodes",
                Selection::TopStakeFraction | Selection::TopStakeSeats => "members",
            };
            return Err(format!("{quorum} is more than the committee's {total} {unit}"));
        }
        let time =
            |persistent: Millis, other: Millis| Millis(self.blend(persistent.0, other.0).max(0.0));
        let vote_bytes = self.blend(
            self.persistent_vote_bundle_size_bytes_per_eb.into(),
            self.non_persistent_vote_bundle_size_bytes_per_eb.into(),
        );
        Ok(VoteParameters {
            committee,
            quorum,
            bundle_bytes: Size {
                constant: self.vote_bundle_size_bytes_constant.into(),
                each: vote_bytes.round() as u64,
            },
            generation: self.cost(
                time(
                    self.persistent_vote_generation_cpu_time_ms,
                    self.non_persistent_vote_generation_cpu_time_ms,
                ),
                match variant.has_ibs() {
                    true => self.vote_generation_cpu_time_ms_per_ib,
                    false => self.vote_generation_cpu_time_ms_per_tx,
                },
            ),
            validation: time(
                self.persistent_vote_validation_cpu_time_ms,
                self.non_persistent_vote_validation_cpu_time_ms,
            )
            .span(),
            push: self.push(),
            announcement_bytes: self.vote_announcement_size_bytes.into(),
            request_bytes: self.vote_request_size_bytes.into(),
        })
    }
}
