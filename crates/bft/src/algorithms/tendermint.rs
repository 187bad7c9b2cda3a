//! Tendermint: Algorithm 1 of Buchman, Kwon and Milosevic (2018), whose lines are cited.
//!
//! The paper assumes that every message arrives in the end. In its place, a node that is stuck
//! sends its messages again, and a proposal holds the prevotes of its valid round.

use std::sync::Arc;

use chainsim_node::settings::Duration;
use chainsim_node::voting::{Block, Digest, HighestRounds, NIL, Path, Votes};

use super::rounds::Rounds;
use crate::host::{Alarm, Host};
use crate::message::{Certificate, Kind, Message, Report};

#[derive(Default)]
struct Round {
    proposal: Option<Message>,
    prevotes: Votes<Digest>,
    precommits: Votes<Digest>,
    /// The node's own, which also say what step it is in.
    prevote: Option<Digest>,
    precommit: Option<Digest>,
}

#[derive(Default)]
pub(crate) struct Tendermint {
    round: u32,
    rounds: Rounds<Round>,
    reached: HighestRounds,
    locked: Option<Certificate>,
    valid: Option<Certificate>,
    /// Whether this round's prevote timer, and its precommit timer, have been started.
    is_timing: [bool; 2],
}

impl Tendermint {
    pub(super) fn round(&self) -> u32 {
        self.round
    }

    pub(super) fn holds(&self, digest: Digest) -> bool {
        self.rounds
            .iter()
            .flat_map(|(_, state)| &state.proposal)
            .any(|proposal| proposal.digest == digest)
    }

    pub(super) fn resume(&mut self, host: &mut impl Host) {
        self.start_round(self.round, host);
    }

    /// Lines 11 to 21.
    fn start_round(&mut self, round: u32, host: &mut impl Host) {
        self.round = round;
        self.is_timing = [false; 2];
        host.start_round(round, round);
        self.set_timer(Alarm::Propose, host.settings().tendermint.propose, host);
        host.set_alarm(Alarm::Resend, round, host.doubled_timeout(0));
        self.on_work(host);
        self.follow_rules(host);
    }

    fn set_timer(&self, alarm: Alarm, base: Duration, host: &mut impl Host) {
        host.set_alarm(
            alarm,
            self.round,
            base.0 + host.settings().tendermint.increment.0 * self.round.into(),
        );
    }

    fn may_propose(&mut self, round: u32, host: &impl Host) -> bool {
        let state = self.rounds.at(round);
        round == self.round
            && host.proposer(round) == host.me()
            && state.proposal.is_none()
            && state.prevote.is_none()
    }

    pub(super) fn on_work(&mut self, host: &mut impl Host) {
        if self.may_propose(self.round, host) {
            match self.valid.clone().filter(|_| host.has_locks()) {
                Some(valid) => self.propose(&valid.block.clone(), Some(valid), host),
                None => host.build(self.round, None),
            }
        }
    }

    pub(super) fn on_built(&mut self, block: Arc<Block>, host: &mut impl Host) {
        if self.may_propose(block.round, host) {
            self.propose(&block, None, host);
        }
    }

    fn propose(
        &mut self,
        block: &Arc<Block>,
        certificate: Option<Certificate>,
        host: &mut impl Host,
    ) {
        let message = Message::with_block(
            Kind::Proposal,
            self.round,
            block,
            vec![Report { certificate, ..Report::default() }],
        );
        host.broadcast(message.clone());
        self.rounds.at(self.round).proposal = Some(message);
        self.follow_rules(host);
    }

    #[inline]
    pub(super) fn on_message(&mut self, message: &Message, host: &mut impl Host) {
        let Message { round, author, digest, .. } = *message;
        let state = self.rounds.at(round);
        let may_matter = match message.kind {
            Kind::Prevote => {
                state.prevotes.add(author, digest, host.stake(author)) > 0
                    && state.prevotes.total() >= host.quorum()
            }
            Kind::Precommit => {
                state.precommits.add(author, digest, host.stake(author)) > 0
                    && state.precommits.total() >= host.quorum()
            }
            Kind::Proposal if author == host.proposer(round) && state.proposal.is_none() => {
                state.proposal = Some(message.clone());
                true
            }
            _ => false,
        };
        if may_matter && round != self.round {
            self.try_commit(round, host);
        } else if may_matter {
            self.follow_rules(host);
        }
        // Line 55, for the highest round that f + 1 nodes have at least reached.
        if round > self.round {
            self.reached.note(author, round, host.stake(author));
            let honest_round = self.reached.reached_by(host.faults() + 1);
            if honest_round > self.round {
                self.start_round(honest_round, host);
            }
        }
    }

    fn follow_rules(&mut self, host: &mut impl Host) {
        let (round, quorum, timers) = (self.round, host.quorum(), host.settings().tendermint);
        let state = self.rounds.at(round);
        let proposal = state.proposal.as_ref().and_then(|proposal| {
            Some((
                proposal.block()?.clone(),
                proposal.reports().first()?.certificate.as_ref().map(|valid| valid.round),
            ))
        });
        // Lines 22 to 33.
        if let (None, Some((block, valid_round))) = (state.prevote, &proposal) {
            let allows = |lock: &Certificate| {
                Some(lock.round) <= *valid_round || lock.block.digest == block.digest
            };
            let is_free = !host.has_locks() || self.locked.as_ref().is_none_or(allows);
            self.vote(
                Kind::Prevote,
                if is_free && host.is_valid(block) { block.digest } else { NIL },
                host,
            );
        }
        let state = self.rounds.at(round);
        let is_prevote_step = state.prevote.is_some() && state.precommit.is_none();
        let polka = proposal.filter(|(block, _)| {
            state.prevote.is_some()
                && state.prevotes.count(block.digest) >= quorum
                && host.is_valid(block)
        });
        if let Some((block, _)) = polka {
            // Lines 36 to 43.
            let digest = block.digest;
            self.valid = Some(Certificate { round, block });
            if is_prevote_step {
                self.locked.clone_from(&self.valid);
                self.vote(Kind::Precommit, digest, host);
            }
        } else if is_prevote_step && state.prevotes.count(NIL) >= quorum {
            // Line 44.
            self.vote(Kind::Precommit, NIL, host);
        } else if is_prevote_step
            && state.prevotes.total() >= quorum
            && !std::mem::replace(&mut self.is_timing[0], true)
        {
            // Line 34.
            self.set_timer(Alarm::Prevote, timers.prevote, host);
        }
        // Line 47.
        if !self.try_commit(round, host)
            && self.rounds.at(round).precommits.total() >= quorum
            && !std::mem::replace(&mut self.is_timing[1], true)
        {
            self.set_timer(Alarm::Precommit, timers.precommit, host);
        }
    }

    /// Line 49.
    fn try_commit(&mut self, round: u32, host: &mut impl Host) -> bool {
        let state = self.rounds.at(round);
        let block = state.proposal.as_ref().and_then(Message::block);
        let decided = block.filter(|block| {
            state.precommits.count(block.digest) >= host.quorum() && host.is_valid(block)
        });
        let Some(block) = decided else { return false };
        host.decide(block, round, Path::of_round(round));
        true
    }

    fn vote(&mut self, kind: Kind, digest: Digest, host: &mut impl Host) {
        let state = self.rounds.at(self.round);
        let (own, all) = match kind {
            Kind::Prevote => (&mut state.prevote, &mut state.prevotes),
            _ => (&mut state.precommit, &mut state.precommits),
        };
        *own = Some(digest);
        all.add(host.me(), digest, host.stake(host.me()));
        host.broadcast(Message {
            wants_decision: digest == NIL,
            ..Message::new(kind, self.round, digest)
        });
    }

    /// Lines 57 to 67.
    pub(super) fn on_alarm(&mut self, alarm: Alarm, round: u32, host: &mut impl Host) {
        let state = self.rounds.at(round);
        match alarm {
            _ if round != self.round => return,
            Alarm::Propose if state.prevote.is_none() => self.vote(Kind::Prevote, NIL, host),
            Alarm::Prevote if state.precommit.is_none() => self.vote(Kind::Precommit, NIL, host),
            Alarm::Precommit => self.start_round(round + 1, host),
            Alarm::Resend => self.resend(host),
            _ => return,
        }
        host.time_out();
        self.follow_rules(host);
    }

    /// Others may still need this node's votes to leave the round before. Where it left that
    /// without any, they are nil.
    fn resend(&mut self, host: &mut impl Host) {
        host.set_alarm(Alarm::Resend, self.round, host.doubled_timeout(0));
        for round in self.round.saturating_sub(1)..=self.round {
            let (state, missing) = (self.rounds.at(round), (round < self.round).then_some(NIL));
            if let Some(proposal) =
                state.proposal.as_ref().filter(|_| host.proposer(round) == host.me())
            {
                host.broadcast(proposal.clone());
            }
            for (kind, vote) in [(Kind::Prevote, state.prevote), (Kind::Precommit, state.precommit)]
            {
                if let Some(digest) = vote.or(missing) {
                    host.broadcast(Message {
                        wants_decision: true,
                        ..Message::new(kind, round, digest)
                    });
                }
            }
        }
    }
}
