//! The voters of one epoch, and their stakes.

use std::cell::RefCell;

use chainsim_engine::NodeId;
use chainsim_model::Turns;

pub(crate) struct Committee {
    /// By node; 0 for one that is no member.
    stakes: Vec<u64>,
    pub(crate) total: u64,
    /// More than two thirds of the stake, so any two quorums share an honest node.
    pub(crate) quorum: u64,
    /// The most stake that may be faulty.
    pub(crate) faults: u64,
    /// How many hold stake.
    pub(crate) voters: u32,
    pub(crate) turns: RefCell<Turns>,
}

impl Committee {
    /// If none of the members has stake, they count alike. An `unsafe_quorum` is in votes of the
    /// mean stake.
    pub(crate) fn new(members: &[NodeId], all_stakes: &[u64], unsafe_quorum: Option<u32>) -> Self {
        let have_none = members.iter().all(|node| all_stakes[node.index()] == 0);
        let mut stakes = vec![0; all_stakes.len()];
        members
            .iter()
            .for_each(|node| stakes[node.index()] = all_stakes[node.index()].max(have_none.into()));
        let (total, voters) =
            (stakes.iter().sum(), stakes.iter().filter(|&&stake| stake > 0).count() as u32);
        let quorum = (u128::from(total) * 2 / 3) as u64 + 1;
        let of_votes =
            |votes| (u128::from(total) * u128::from(votes)).div_ceil(voters.into()) as u64;
        Self {
            quorum: unsafe_quorum.map_or(quorum, of_votes),
            faults: total - quorum,
            turns: Turns::new(members.iter().map(|&node| (node, stakes[node.index()]))).into(),
            stakes,
            total,
            voters,
        }
    }

    #[inline(always)]
    pub(crate) fn stake(&self, node: NodeId) -> u64 {
        self.stakes[node.index()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn oracle_2_quorums() {
        for (nodes, faults, quorum) in
            [(4, 1, 3), (5, 1, 4), (6, 1, 5), (7, 2, 5), (16, 5, 11), (64, 21, 43)]
        {
            for unit in [1, 10, 1 << 50] {
                let all =
                    Committee::new(&Vec::from_iter(NodeId::all(nodes)), &vec![unit; nodes], None);
                assert_eq!((all.faults / unit, all.quorum.div_ceil(unit)), (faults, quorum));
            }
        }
    }
}
