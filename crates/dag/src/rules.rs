//! What the algorithms differ in: thresholds, waves and leaders.

use std::sync::Arc;

use chainsim_node::engine::{Dice, NodeId};
use chainsim_node::voting::Epoch;

use crate::block::Seat;
use crate::settings::{Algorithm, DagSettings, Election};

/// The blocks of a round that a node waits for, beyond a quorum.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Awaited {
    Nobody,
    Leaders,
    Everyone,
    /// Bullshark: the leader of an even round, and the votes for it in an odd one.
    LeaderAndVotes,
}

/// What the history of an anchor must hold for an undecided leader to be committed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Link {
    /// Certificates of this much stake.
    Certified(u64),
    /// Bullshark: the leader's block.
    Path,
}

/// Thresholds are stakes.
pub(crate) struct Rules {
    epoch: Arc<Epoch>,
    pub(crate) quorum: u64,
    /// The certificates that commit a leader directly.
    pub(crate) direct_commit: u64,
    /// Whether a single vote does too, which is unsafe.
    pub(crate) is_hasty: bool,
    /// The blames that skip one directly.
    pub(crate) direct_skip: u64,
    pub(crate) link: Link,
    pub(crate) awaited: Awaited,
    /// Whether a block counts only once a quorum has acknowledged it.
    pub(crate) is_certified: bool,
    pub(crate) wave_length: u32,
    /// The slots of a leader round.
    pub(crate) slots: usize,
    /// The multiples of this are the leader rounds.
    pub(crate) period: u32,
    pub(crate) coin: Option<Dice>,
    /// 1 if some nodes equivocate, and else 0.
    twin_bits: u32,
}

impl Rules {
    pub(crate) fn new(
        settings: &DagSettings,
        epoch: Arc<Epoch>,
        coin: Dice,
        has_twins: bool,
    ) -> Self {
        use Algorithm::*;
        let (algorithm, committee) = (settings.algorithm, &epoch.committee);
        let quorum = committee.quorum_over(if algorithm == BlueBottle { [4, 5] } else { [2, 3] });
        let (direct_commit, direct_skip, link) = match algorithm {
            Mysticeti | MahiMahi => (quorum, quorum, Link::Certified(1)),
            CordialMiners => (quorum, committee.total, Link::Certified(1)),
            BlueBottle => (quorum, quorum, Link::Certified(committee.over([2, 5]))),
            Bullshark => (committee.total.div_ceil(3), u64::MAX, Link::Path),
        };
        let coin = (settings.proposer == Some(Election::Coin)).then_some(coin);
        let wave_length = settings.wave_length.expect("the settings are resolved");
        Self {
            quorum,
            direct_commit,
            is_hasty: settings.r#unsafe.early_commit,
            direct_skip,
            link,
            awaited: match algorithm {
                MahiMahi => Awaited::Everyone,
                _ if coin.is_some() => Awaited::Nobody,
                Bullshark => Awaited::LeaderAndVotes,
                _ => Awaited::Leaders,
            },
            is_certified: algorithm == Bullshark,
            wave_length,
            slots: settings.leaders.unwrap_or(1).min(committee.voters) as usize,
            period: if algorithm.is_pipelined() { 1 } else { wave_length },
            coin,
            twin_bits: has_twins.into(),
            epoch,
        }
    }

    pub(crate) fn nodes(&self) -> &[NodeId] {
        &self.epoch.members
    }

    #[inline]
    pub(crate) fn stake(&self, node: NodeId) -> u64 {
        self.epoch.committee.stake(node)
    }

    /// How many rounds after a leader's its voting round is.
    #[inline]
    pub(crate) fn voting_offset(&self) -> u32 {
        (self.wave_length - 2).max(1)
    }

    /// The same for its decision round.
    #[inline]
    pub(crate) fn decision_offset(&self) -> u32 {
        self.wave_length - 1
    }

    /// The leader of each slot of a round; none unless that is a leader round.
    pub(crate) fn leaders(&self, round: u32) -> Vec<NodeId> {
        if round == 0 || !round.is_multiple_of(self.period) {
            return Vec::new();
        }
        let (turn, committee) = (u64::from(round / self.period - 1), &self.epoch.committee);
        committee.distinct(self.slots as u32, turn, |pick| match self.coin {
            Some(coin) => committee.drawn(coin.stream(turn, pick).bits(), 0),
            None => committee.in_turn(turn + pick),
        })
    }

    pub(crate) fn seat_count(&self) -> usize {
        self.nodes().len() << self.twin_bits
    }

    /// An author's seats: one, or also that of its twin.
    pub(crate) fn seats(&self, author: NodeId) -> std::ops::Range<Seat> {
        author.0 << self.twin_bits..(author.0 + 1) << self.twin_bits
    }

    #[inline]
    pub(crate) fn author(&self, seat: Seat) -> NodeId {
        NodeId(seat >> self.twin_bits)
    }

    /// The author's other seat, if it has two.
    #[inline]
    pub(crate) fn twin(&self, seat: Seat) -> Option<Seat> {
        (self.twin_bits > 0).then_some(seat ^ 1)
    }

    /// 0, or 1 for a twin.
    #[inline]
    pub(crate) fn face(&self, seat: Seat) -> usize {
        (seat & self.twin_bits) as usize
    }
}
