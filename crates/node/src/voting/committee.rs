//! The voters of one epoch, and their stakes.

use std::sync::{Mutex, MutexGuard};

use chainsim_engine::NodeId;
use chainsim_model::Turns;

use super::votes::Votes;

/// Those who vote, and with what stake.
pub struct Committee {
    /// By node; 0 for one that is no member.
    stakes: Vec<u64>,
    /// The stake of all members.
    pub total: u64,
    /// More than two thirds of it, so any two quorums share an honest node.
    pub quorum: u64,
    /// The most stake that may be faulty.
    pub faults: u64,
    /// How many hold stake.
    pub voters: u32,
    is_unsafe: bool,
    turns: Mutex<Turns>,
}

/// How many turns for each voter [`Committee::distinct`] looks at.
const TURNS_PER_VOTER: usize = 64;

#[inline]
fn over(total: u64, [part, whole]: [u8; 2]) -> u64 {
    let (part, whole) = (u64::from(part), u64::from(whole));
    total / whole * part + total % whole * part / whole + 1
}

impl Committee {
    /// If none of the members has stake, they count alike. An `unsafe_quorum` is in votes of the
    /// mean stake.
    pub fn new(members: &[NodeId], all_stakes: &[u64], unsafe_quorum: Option<u32>) -> Self {
        let have_none = members.iter().all(|node| all_stakes[node.index()] == 0);
        let mut stakes = vec![0; all_stakes.len()];
        members
            .iter()
            .for_each(|node| stakes[node.index()] = all_stakes[node.index()].max(have_none.into()));
        let (total, voters) =
            (stakes.iter().sum(), stakes.iter().filter(|&&stake| stake > 0).count() as u32);
        let quorum = over(total, [2, 3]);
        let of_votes =
            |votes| (u128::from(total) * u128::from(votes)).div_ceil(voters.into()) as u64;
        Self {
            quorum: unsafe_quorum.map_or(quorum, of_votes),
            faults: total - quorum,
            is_unsafe: unsafe_quorum.is_some(),
            turns: Turns::new(members.iter().map(|&node| (node, stakes[node.index()]))).into(),
            stakes,
            total,
            voters,
        }
    }

    /// A node's stake, which is 0 unless it is a member.
    #[inline(always)]
    pub fn stake(&self, node: NodeId) -> u64 {
        self.stakes[node.index()]
    }

    /// The stake of the members that pass a test.
    pub fn stake_of(&self, passes: impl Fn(NodeId) -> bool) -> u64 {
        let all = NodeId::all(self.stakes.len());
        all.filter(|&node| passes(node)).map(|node| self.stake(node)).sum()
    }

    /// The least stake that is more than a fraction of all, such as `[2, 5]`.
    #[inline]
    pub fn over(&self, fraction: [u8; 2]) -> u64 {
        over(self.total, fraction)
    }

    /// The quorum of a protocol that needs another fraction than two thirds.
    #[inline]
    pub fn quorum_over(&self, fraction: [u8; 2]) -> u64 {
        if self.is_unsafe { self.quorum } else { self.over(fraction) }
    }

    /// The first `count` distinct members that `pick` gives for 0, 1 and so on. If a few hold
    /// nearly all stake, that might take millions of picks, so the rest then go round from `start`.
    pub fn distinct(&self, count: u32, start: u64, pick: impl Fn(u64) -> NodeId) -> Vec<NodeId> {
        let picks = (0..).map(pick).take(TURNS_PER_VOTER * self.voters as usize);
        let rest = (start..).map(|steps| self.drawn(0, steps));
        let mut found = Votes::<()>::default();
        let new = picks.chain(rest).filter(|&node| found.add(node, (), 1) > 0);
        new.take(count.min(self.voters) as usize).collect()
    }

    /// Whether no member is a quorum by itself.
    pub fn needs_several(&self) -> bool {
        self.stakes.iter().all(|&stake| stake < self.quorum)
    }

    /// Whose turn that is, counted from 0, if members take turns in proportion to their stake.
    pub fn in_turn(&self, turn: u64) -> NodeId {
        self.turns().at(turn).expect("a committee has stake")
    }

    /// The member that random `bits` draw by stake, or the one that many `steps` after it.
    pub fn drawn(&self, bits: u64, steps: u64) -> NodeId {
        self.turns().after_draw(bits >> 1, steps).expect("a committee has stake")
    }

    fn turns(&self) -> MutexGuard<'_, Turns> {
        self.turns.lock().expect("no node has panicked")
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
