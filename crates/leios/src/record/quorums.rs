//! How soon the pools hold a quorum of votes for an EB.

use chainsim_node::engine::{NodeId, Time};

use super::Recorder;
use crate::store::{EbId, Store};

/// The shares of the stake that the figures ask about, in per cent.
pub(super) const PERCENTS: [u64; 2] = [50, 95];

impl Recorder<'_> {
    #[inline(never)]
    pub(super) fn add_certificate(&mut self, now: Time, pool: NodeId, eb: EbId, store: &Store) {
        let stake = self.certified_stake.at(eb.0);
        let before = *stake;
        *stake += self.topology.sites[pool.index()].stake;
        let (after, wait) = (*stake, now - Time::from_secs(store[eb].slot));
        for (index, percent) in PERCENTS.into_iter().enumerate() {
            let needed = (u128::from(self.topology.roster.total_stake()) * u128::from(percent))
                .div_ceil(100);
            if u128::from(before) < needed && needed <= u128::from(after) {
                self.tallies.record(now, |tally| tally.quorum_waits[index].add(wait));
            }
        }
    }
}
