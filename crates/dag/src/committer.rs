//! The decision rules, under the names of the Mysticeti paper (Babel and others, 2025).
//!
//! Cordial Miners, Mahi-Mahi and BlueBottle are these rules with other [`Rules`]. So is Bullshark:
//! its walk back from a committed leader is the indirect rule, with a path in place of a certificate.

use std::collections::VecDeque;

use chainsim_node::custom::Verdict;
use chainsim_node::engine::NodeId;

use crate::block::{Block, BlockRef, Parents, Seat, Support};
use crate::dag::Dag;
use crate::rules::{Link, Rules};

/// What a new block of a round votes for and certifies.
pub(crate) fn support(round: u32, parents: &Parents, dag: &Dag, rules: &Rules) -> Support {
    let mut votes = Vec::with_capacity(rules.slots * rules.voting_offset() as usize);
    for depth in 1..=rules.voting_offset() {
        let leaders = rules.leaders(round.saturating_sub(depth)).into_iter().enumerate();
        votes.extend(leaders.map(|slot| supported_block(round, parents, depth, slot, dag, rules)));
        votes.resize(rules.slots * depth as usize, None);
    }
    // In a wave of two rounds, a vote is itself a certificate.
    let certificates = match rules.wave_length {
        2 => votes.clone(),
        _ => {
            (0..rules.slots).map(|rank| certified_block(round, parents, rank, dag, rules)).collect()
        }
    };
    Support { votes, certificates }
}

/// SupportedBlock: the leader's first block that a depth-first walk of the parents meets. The
/// leader's round lies `depth` below this one.
fn supported_block(
    round: u32,
    parents: &Parents,
    depth: u32,
    (rank, leader): (usize, NodeId),
    dag: &Dag,
    rules: &Rules,
) -> Option<Seat> {
    if depth == 1 {
        return rules.seats(leader).find(|&seat| parents.previous.contains(seat as usize));
    }
    parents.in_order(round).find_map(|parent| match parent.round.checked_sub(round - depth)? {
        0 => (rules.author(parent.seat) == leader).then_some(parent.seat),
        above => dag.held(parent)?.support.votes[(above as usize - 1) * rules.slots + rank],
    })
}

/// IsVote: the block that one of the voting round votes for in a slot.
#[inline]
fn vote_of(block: &Block, rank: usize, rules: &Rules) -> Option<Seat> {
    block.support.votes[(rules.voting_offset() as usize - 1) * rules.slots + rank]
}

/// IsCert: the block for which the parents include a quorum of votes.
fn certified_block(
    round: u32,
    parents: &Parents,
    rank: usize,
    dag: &Dag,
    rules: &Rules,
) -> Option<Seat> {
    let voters = BlockRef::among(round - 1, &parents.previous).filter_map(|one| dag.held(one));
    let votes =
        voters.filter_map(|voter| Some((voter.vertex.author, vote_of(voter, rank, rules)?)));
    reaching(rules.quorum, votes, rules)
}

/// The block of a slot that authors of that much stake support; of twins, the lower. The supporters
/// come in order, and each counts once for a block.
fn reaching(
    threshold: u64,
    supporters: impl Iterator<Item = (NodeId, Seat)>,
    rules: &Rules,
) -> Option<Seat> {
    let mut tallies = [(0, None, 0); 2];
    for (author, seat) in supporters {
        let (stake, last, block) = &mut tallies[rules.face(seat)];
        if last.replace(author) != Some(author) {
            *stake += rules.stake(author);
            *block = seat;
        }
    }
    tallies.into_iter().find(|tally| tally.0 >= threshold).map(|tally| tally.2)
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Decision {
    Commit(Seat),
    Skip,
}

/// One leader of one round. Its tallies are the stakes of held blocks.
struct Slot {
    leader: NodeId,
    blames: u64,
    /// For its block, and for that block's twin.
    certificates: [u64; 2],
    indirect: Option<Decision>,
}

/// A slot that is decided, as are all before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Decided {
    pub(crate) round: u32,
    pub(crate) rank: usize,
    pub(crate) leader: NodeId,
    /// The seat of its block, unless it is skipped.
    pub(crate) committed: Option<Seat>,
    pub(crate) verdict: Verdict,
}

pub(crate) struct Committer {
    /// The slots of each round from `round` on, as far as held blocks bear on them.
    rounds: VecDeque<Vec<Slot>>,
    /// The first slot that is not output.
    round: u32,
    rank: usize,
    /// No slot of a later round has the certificates for a direct commit.
    highest_commit: u32,
    /// Whether [`try_decide`](Self::try_decide) may find anything new.
    pub(crate) has_news: bool,
}

impl Committer {
    pub(crate) fn new() -> Self {
        Self { rounds: VecDeque::new(), round: 1, rank: 0, highest_commit: 0, has_news: false }
    }

    /// None for a round that is output.
    #[inline]
    fn slots(&mut self, round: u32, rules: &Rules) -> &mut [Slot] {
        let Some(index) = round.checked_sub(self.round) else { return &mut [] };
        while self.rounds.len() <= index as usize {
            let leaders = rules.leaders(self.round + self.rounds.len() as u32).into_iter();
            let slot = |leader| Slot { leader, blames: 0, certificates: [0; 2], indirect: None };
            self.rounds.push_back(leaders.map(slot).collect());
        }
        &mut self.rounds[index as usize]
    }

    /// Adds a block that is now held to the tallies. Where its `twin` has said the same, its author
    /// has been counted.
    #[inline]
    pub(crate) fn count(&mut self, block: &Block, twin: Option<&Block>, rules: &Rules) {
        let (round, stake) = (block.reference.round, rules.stake(block.vertex.author));
        let add = |tally: &mut u64, threshold: u64| {
            *tally += stake;
            *tally >= threshold && *tally - stake < threshold
        };
        let (mut has_news, mut commits) = (false, false);
        let voted_on = self.slots(round.saturating_sub(rules.voting_offset()), rules);
        for (rank, slot) in voted_on.iter_mut().enumerate() {
            let blames = |block: &Block| vote_of(block, rank, rules).is_none();
            if blames(block) && !twin.is_some_and(blames) {
                has_news |= add(&mut slot.blames, rules.direct_skip);
            } else if let Some(seat) = vote_of(block, rank, rules).filter(|_| rules.is_hasty) {
                slot.certificates[rules.face(seat)] = rules.direct_commit;
                has_news = true;
            }
        }
        if rules.is_hasty && rules.is_certified {
            self.highest_commit = self.highest_commit.max(round);
            // One vote is nearly always safe where every block is certified.
            for slot in self
                .slots(round, rules)
                .iter_mut()
                .filter(|slot| slot.leader == block.vertex.author)
            {
                slot.certificates[rules.face(block.reference.seat)] = rules.direct_commit;
                has_news = true;
            }
        }
        let decided_round = round.saturating_sub(rules.decision_offset());
        for (rank, slot) in self.slots(decided_round, rules).iter_mut().enumerate() {
            let certified = |block: &Block| block.support.certificates[rank];
            if let Some(seat) =
                certified(block).filter(|&seat| twin.and_then(certified) != Some(seat))
            {
                commits |= add(&mut slot.certificates[rules.face(seat)], rules.direct_commit);
            }
        }
        if commits {
            self.highest_commit = self.highest_commit.max(decided_round);
        }
        self.has_news |= has_news || commits;
    }

    /// For Bullshark: whether the leader of a round has enough votes, or a quorum without a vote.
    pub(crate) fn has_votes_for(&mut self, round: u32, rules: &Rules) -> bool {
        self.slots(round, rules).iter().all(|slot| {
            slot.blames >= rules.quorum
                || slot.certificates.iter().any(|&votes| votes >= rules.direct_commit)
        })
    }

    /// TryDecide: from the highest slot down, and then the output, up to the first undecided slot.
    pub(crate) fn try_decide(&mut self, dag: &Dag, rules: &Rules) -> Vec<Decided> {
        self.has_news = false;
        self.decide_by_anchors(dag, rules);
        let mut output = Vec::new();
        while let Some(slots) = self.rounds.front() {
            let Some(slot) = slots.get(self.rank) else {
                self.pass_over(self.round + 1, 0);
                continue;
            };
            let direct = try_direct_decide(self.round, slot, dag, rules);
            let Some(decision) = direct.or(slot.indirect) else { break };
            let committed = if let Decision::Commit(seat) = decision { Some(seat) } else { None };
            let verdict = Verdict { is_commit: committed.is_some(), is_direct: direct.is_some() };
            let Self { round, rank, .. } = *self;
            output.push(Decided { round, rank, leader: slot.leader, committed, verdict });
            self.rank += 1;
        }
        output
    }

    /// A slot's anchor is the first of its next wave, or later, that is not skipped.
    fn decide_by_anchors(&mut self, dag: &Dag, rules: &Rules) {
        // From the highest round down: the first slot of that round or later that is not skipped,
        // if it is committed.
        let mut anchors: Vec<Option<BlockRef>> = Vec::new();
        for round in (self.round..=self.highest_commit).rev() {
            let above = anchors.len().checked_sub(rules.wave_length as usize);
            let anchor = above.and_then(|index| anchors[index]);
            let mut first = anchors.last().copied().flatten();
            for (rank, slot) in self.slots(round, rules).iter_mut().enumerate().rev() {
                let decision =
                    try_direct_decide(round, slot, dag, rules).or(slot.indirect).or_else(|| {
                        slot.indirect =
                            Some(try_indirect_decide((round, rank), slot, anchor?, dag, rules));
                        slot.indirect
                    });
                match decision {
                    Some(Decision::Commit(seat)) => first = Some(BlockRef { round, seat }),
                    Some(Decision::Skip) => {}
                    None => first = None,
                }
            }
            anchors.push(first);
        }
    }

    /// Makes a slot the next to be output, unless an earlier call has passed it.
    pub(crate) fn pass_over(&mut self, round: u32, rank: usize) {
        if (round, rank) > (self.round, self.rank) {
            self.rounds.drain(..self.rounds.len().min((round - self.round) as usize));
            self.round = round;
            self.rank = rank;
        }
    }
}

/// TryDirectDecide: enough certificates commit a block, and enough blames skip the slot. A coin
/// tells the leader only to a node that holds a quorum of the decision round.
fn try_direct_decide(round: u32, slot: &Slot, dag: &Dag, rules: &Rules) -> Option<Decision> {
    if rules.coin.is_some() && dag.quorum_round < round + rules.decision_offset() {
        return None;
    }
    let is_supported = |&seat: &Seat| slot.certificates[rules.face(seat)] >= rules.direct_commit;
    let commit = rules.seats(slot.leader).find(is_supported).map(Decision::Commit);
    commit.or((slot.blames >= rules.direct_skip).then_some(Decision::Skip))
}

/// TryIndirectDecide: commit if the history of the committed anchor links to the leader's block,
/// and skip if not.
fn try_indirect_decide(
    (round, rank): (u32, usize),
    slot: &Slot,
    anchor: BlockRef,
    dag: &Dag,
    rules: &Rules,
) -> Decision {
    let wanted = if rules.link == Link::Path { round } else { round + rules.decision_offset() };
    let mut linked = None;
    dag.walk(&[anchor], |reached, seats| {
        if reached == wanted {
            linked = match rules.link {
                Link::Path => rules.seats(slot.leader).find(|&seat| seats[seat as usize]),
                Link::Certified(threshold) => {
                    let blocks = BlockRef::among(reached, seats).filter_map(|one| dag.held(one));
                    let certificates = blocks.filter_map(|one| {
                        Some((one.vertex.author, one.support.certificates[rank]?))
                    });
                    reaching(threshold, certificates, rules)
                }
            };
        }
        if reached <= wanted {
            seats.clear();
        }
    });
    linked.map_or(Decision::Skip, Decision::Commit)
}
