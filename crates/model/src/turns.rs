//! Turns in proportion to stake.

use chainsim_engine::NodeId;

/// After this many turns the order starts again, even if it is not yet exactly in proportion.
const MAX_PERIOD: u64 = 1 << 22;

/// Tendermint's order of proposers. In each turn every node's priority grows by its stake, and the
/// highest leads and pays the total. Equal stakes give a round robin.
#[derive(Default)]
pub struct Turns {
    /// Each with its stake and its priority.
    holders: Vec<(NodeId, u64, i128)>,
    total: u64,
    period: u64,
    /// As far as it was needed.
    order: Vec<NodeId>,
}

fn gcd(one: u64, other: u64) -> u64 {
    if other == 0 { one } else { gcd(other, one % other) }
}

impl Turns {
    /// Among the nodes that have stake.
    pub fn new(stakes: impl Iterator<Item = (NodeId, u64)>) -> Self {
        let holders: Vec<_> =
            stakes.filter(|holder| holder.1 > 0).map(|(node, stake)| (node, stake, 0)).collect();
        let stakes = holders.iter().map(|holder| holder.1);
        let (total, unit): (u64, _) = (stakes.clone().sum(), stakes.fold(0, gcd));
        let period = total.checked_div(unit).unwrap_or(0);
        let are_equal = period == holders.len() as u64;
        let order =
            if are_equal { holders.iter().map(|holder| holder.0).collect() } else { Vec::new() };
        Self { holders, total, period: period.min(MAX_PERIOD), order }
    }

    /// Whose turn that is, counted from 0, if anyone has stake.
    #[inline]
    pub fn at(&mut self, turn: u64) -> Option<NodeId> {
        let place = turn.checked_rem(self.period)? as usize;
        while self.order.len() <= place {
            self.holders.iter_mut().for_each(|holder| holder.2 += i128::from(holder.1));
            let leader = self.holders.iter_mut().rev().max_by_key(|holder| holder.2)?;
            leader.2 -= i128::from(self.total);
            self.order.push(leader.0);
        }
        Some(self.order[place])
    }

    /// The same for turns that follow a random number: the first is drawn by stake, and the later
    /// ones go round the holders.
    pub fn after_draw(&self, draw: u64, turn: u64) -> Option<NodeId> {
        let count = self.holders.len() as u64;
        let first = match self.period == count {
            true => draw.checked_rem(count)?,
            false => {
                let mut ticket = ((u128::from(draw << 1) * u128::from(self.total)) >> 64) as u64;
                let misses =
                    |holder: &(_, u64, _)| ticket.checked_sub(holder.1).map(|rest| ticket = rest);
                self.holders.iter().map_while(misses).count() as u64
            }
        };
        Some(self.holders[((first + turn) % count) as usize].0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(stakes: &[u64], turns: u64) -> Vec<u32> {
        let mut all = Turns::new(NodeId::all(stakes.len()).zip(stakes.iter().copied()));
        (0..turns).map(|turn| all.at(turn).unwrap().0).collect()
    }

    #[test]
    fn turns_are_spread_in_proportion_whatever_the_unit() {
        assert_eq!(order(&[7, 0, 7, 7], 5), [0, 2, 3, 0, 2]);
        assert_eq!(order(&[5, 1, 1], 8), [0, 0, 1, 0, 2, 0, 0, 0]);
        assert_eq!(order(&[5000, 1000, 1000], 30), order(&[5, 1, 1], 30));
        assert_eq!(Turns::default().at(0), None);
    }

    #[test]
    fn a_draw_goes_by_stake() {
        let turns = Turns::new(NodeId::all(2).zip([3, 1]));
        let firsts = (0..8).map(|eighth| turns.after_draw(eighth << 60, 0).unwrap().0);
        assert_eq!(Vec::from_iter(firsts), [0, 0, 0, 0, 0, 0, 1, 1]);
    }
}
