//! Who has how many validators, and when and where each seat votes. All branches have the same
//! committees, as there is no RANDAO.

use std::cmp::Reverse;
use std::sync::Arc;

use chainsim_node::engine::{Dice, NodeId, Seed};
use chainsim_node::model::Roster;
use chainsim_node::store::Memo;

use crate::clock::{Clock, Epoch, Slot};

pub(crate) const SUBNETS: u16 = 64;
const COMMITTEE_SIZE: u32 = 128;
const AGGREGATORS: f64 = 16.0;
/// Nodes look one epoch ahead and two back, and one that syncs looks further.
const KEPT_EPOCHS: usize = 8;

/// A node with validators, by its place among those.
pub(crate) type Voter = usize;

/// What a voter does in one slot.
#[derive(Clone, Copy, Default)]
pub(crate) struct Duty {
    /// Among all seats.
    pub(crate) seat: u32,
    pub(crate) subnet: u8,
    pub(crate) aggregates: bool,
}

/// The duties of one slot, by voter.
pub(crate) type Duties = Arc<[Duty]>;

pub(crate) struct Validators {
    /// By voter: its node, and its validators at the start.
    pub(crate) holders: Vec<(NodeId, u32)>,
    /// By node.
    voters: Vec<Option<u32>>,
    clock: Clock,
    /// In each slot. Pooled votes have none.
    committees: u32,
    dice: Dice,
    /// The latest that were used come last.
    epochs: Memo<Vec<(Epoch, Vec<Duties>)>>,
}

/// Shares out `count` by the largest remainders, and by `luck` among equal ones.
fn deal(count: u32, stakes: &[u64], luck: impl Fn(usize) -> u64) -> Vec<u32> {
    let total: u128 = stakes.iter().map(|&stake| u128::from(stake)).sum::<u128>().max(1);
    let claim = |node: usize| u128::from(stakes[node]) * u128::from(count);
    let mut shares = Vec::from_iter((0..stakes.len()).map(|node| (claim(node) / total) as u32));
    let mut order = Vec::from_iter(0..stakes.len());
    order.sort_by_cached_key(|&node| (Reverse(claim(node) % total), luck(node)));
    let left = count - shares.iter().sum::<u32>();
    order.into_iter().take(left as usize).for_each(|node| shares[node] += 1);
    shares
}

impl Validators {
    pub(crate) fn new(
        count: u32,
        roster: &Roster,
        (clock, has_subnets): (Clock, bool),
        seed: Seed,
    ) -> Self {
        let ties = seed.dice("validators");
        let shares = deal(count, &roster.stakes(seed), |node| ties.stream(node as u64, 0).bits());
        let holders = Vec::from_iter(NodeId::all(roster.len()).zip(shares).filter(|one| one.1 > 0));
        let mut voters = vec![None; roster.len()];
        holders.iter().zip(0..).for_each(|(holder, voter)| voters[holder.0.index()] = Some(voter));
        let committees = (count / clock.slots_per_epoch / COMMITTEE_SIZE).clamp(1, SUBNETS.into());
        Self {
            holders,
            voters,
            clock,
            committees: if has_subnets { committees } else { 0 },
            dice: seed.dice("duties"),
            epochs: Memo::default(),
        }
    }

    pub(crate) fn voter(&self, node: NodeId) -> Option<Voter> {
        self.voters[node.index()].map(|voter| voter as Voter)
    }

    /// A node's validators at the start.
    pub(crate) fn count_of(&self, node: NodeId) -> u32 {
        self.voter(node).map_or(0, |voter| self.holders[voter].1)
    }

    /// A voter's seats lie in a row.
    pub(crate) fn seats_per_voter(&self) -> usize {
        self.clock.slots_per_epoch as usize
    }

    pub(crate) fn seats(&self) -> usize {
        self.holders.len() * self.seats_per_voter()
    }

    /// A seat's validators at the start.
    pub(crate) fn seat_size(&self, seat: u32) -> u32 {
        let slots = self.clock.slots_per_epoch;
        let count = self.holders[(seat / slots) as usize].1;
        count / slots + u32::from(seat % slots < count % slots)
    }

    pub(crate) fn duties(&self, slot: Slot) -> Duties {
        let epoch = self.clock.epoch(slot);
        self.epochs.with(|known| {
            match known.iter().rposition(|entry| entry.0 == epoch) {
                Some(place) => known[place..].rotate_left(1),
                None => known.push((epoch, self.shuffle(epoch))),
            }
            known.drain(..known.len().saturating_sub(KEPT_EPOCHS));
            known[known.len() - 1].1[(slot % self.clock.slots_per_epoch) as usize].clone()
        })
    }

    fn shuffle(&self, epoch: Epoch) -> Vec<Duties> {
        let (slots, rng) = (self.clock.slots_per_epoch, &mut self.dice.stream(epoch.into(), 0));
        let mut all = vec![vec![Duty::default(); self.holders.len()]; slots as usize];
        let mut order = Vec::from_iter(0..slots);
        for voter in 0..self.holders.len() {
            rng.shuffle(&mut order);
            for (duties, own) in all.iter_mut().zip(&order) {
                duties[voter].seat = voter as u32 * slots + own;
            }
        }
        for (duties, slot) in all.iter_mut().zip(0..).filter(|_| self.committees > 0) {
            self.form_committees(duties, epoch, slot);
        }
        all.into_iter().map(Duties::from).collect()
    }

    /// `slot` is counted within the epoch.
    fn form_committees(&self, duties: &mut [Duty], epoch: Epoch, slot: Slot) {
        let rng = &mut self.dice.stream(epoch.into(), u64::from(slot) + 1);
        let mut seated =
            Vec::from_iter(duties.iter_mut().filter(|own| self.seat_size(own.seat) > 0));
        rng.shuffle(&mut seated);
        let mut sizes = [0; SUBNETS as usize];
        for (duty, committee) in seated.iter_mut().zip((0..self.committees).cycle()) {
            duty.subnet = ((slot * self.committees + committee) % u32::from(SUBNETS)) as u8;
            sizes[usize::from(duty.subnet)] += self.seat_size(duty.seat);
        }
        for duty in seated {
            let each = (AGGREGATORS / f64::from(sizes[usize::from(duty.subnet)])).min(1.0);
            let none = libm::pow(1.0 - each, self.seat_size(duty.seat).into());
            duty.aggregates = !rng.chance(none);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn validators_go_to_the_largest_remainders() {
        assert_eq!(deal(10, &[6, 0, 3, 2], |_| 0), [5, 0, 3, 2]);
        assert_eq!(deal(4, &[1, 1, 1], |node| [9, 2, 5][node]), [1, 2, 1]);
    }
}
