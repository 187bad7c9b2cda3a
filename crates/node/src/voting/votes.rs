//! Counting votes, and the rounds that nodes ask for.

use std::collections::BTreeMap;

use chainsim_engine::NodeId;

/// The votes of one kind in one round: one for each author, weighed by stake, and counted by the
/// `Digest` that they name.
#[derive(Default)]
pub struct Votes<Digest> {
    authors: Vec<u64>,
    /// Most rounds have votes for one digest alone, and this is found with no further load.
    first: Option<(Digest, u64)>,
    others: Vec<(Digest, u64)>,
    total: u64,
}

impl<Digest: Copy + PartialEq> Votes<Digest> {
    /// Returns the stake that the digest now has, or 0 if the author has voted before.
    #[inline]
    pub fn add(&mut self, author: NodeId, digest: Digest, stake: u64) -> u64 {
        let (word, bit) = (author.index() / 64, 1 << (author.0 % 64));
        if self.authors.len() <= word {
            self.authors.resize(word + 1, 0);
        }
        if self.authors[word] & bit != 0 {
            return 0;
        }
        self.authors[word] |= bit;
        self.total += stake;
        let first = std::iter::once(self.first.get_or_insert((digest, 0)));
        match first.chain(&mut self.others).find(|count| count.0 == digest) {
            Some((_, count)) => {
                *count += stake;
                *count
            }
            None => {
                self.others.push((digest, stake));
                stake
            }
        }
    }

    /// The stake that has voted for a digest.
    #[inline]
    pub fn count(&self, digest: Digest) -> u64 {
        let mut counts = self.first.iter().chain(&self.others);
        counts.find(|count| count.0 == digest).map_or(0, |count| count.1)
    }

    /// The stake that has voted, whatever for.
    pub fn total(&self) -> u64 {
        self.total
    }
}

/// The highest round that each node has asked for, or reached.
#[derive(Default)]
pub struct HighestRounds {
    by_author: Vec<u32>,
    stake_by_round: BTreeMap<u32, u64>,
}

impl HighestRounds {
    /// Notes that an author with that stake has asked for a round.
    pub fn note(&mut self, author: NodeId, round: u32, stake: u64) {
        if self.by_author.len() <= author.index() {
            self.by_author.resize(author.index() + 1, 0);
        }
        let before = self.by_author[author.index()];
        if round > before {
            self.by_author[author.index()] = round;
            *self.stake_by_round.entry(round).or_default() += stake;
            self.stake_by_round.entry(before).and_modify(|all| *all -= stake);
            self.stake_by_round.retain(|_, all| *all > 0);
        }
    }

    /// The highest round that this much stake has at least reached.
    pub fn reached_by(&self, wanted: u64) -> u32 {
        let mut counted = 0;
        let is_enough = |(_, stake): &(&u32, &u64)| {
            counted += **stake;
            counted >= wanted
        };
        self.stake_by_round.iter().rev().find(is_enough).map_or(0, |(&round, _)| round)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_author_has_one_vote() {
        let mut votes = Votes::default();
        let counts = [(0, 7), (70, 7), (0, 7), (0, 8), (1, 8)]
            .map(|(author, digest)| votes.add(NodeId(author), digest, 1));
        assert_eq!(
            (counts, votes.count(7), votes.count(9), votes.total()),
            ([1, 2, 0, 0, 1], 2, 0, 3)
        );
    }

    #[test]
    fn only_a_nodes_highest_ask_counts() {
        let mut asks = HighestRounds::default();
        for (author, round) in [(0, 1), (1, 5), (0, 3), (1, 2), (2, 3)] {
            asks.note(NodeId(author), round, 1);
        }
        assert_eq!([1, 2, 3, 4].map(|nodes| asks.reached_by(nodes)), [5, 3, 3, 0]);
    }
}
