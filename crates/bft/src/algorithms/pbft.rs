//! PBFT (Castro and Liskov, 1999), one height at a time with a rotating proposer, and BigFoot
//! (Saltini, 2022), which adds a fast path to its round 0.

use std::rc::Rc;

use chainsim_node::{Asks, Votes};

use super::Alarm;
use super::rounds::Rounds;
use crate::Path;
use crate::block::{Block, Digest, NIL};
use crate::message::{Certificate, Kind, Message, Report};
use crate::node::Host;

#[derive(Default)]
struct Round {
    proposal: Option<Rc<Block>>,
    prepares: Votes<Digest>,
    commits: Votes<Digest>,
    has_sent_commit: bool,
    /// At its proposer: who has asked for it, and with what.
    askers: Votes<Digest>,
    reports: Vec<Report>,
}

#[derive(Default)]
pub(crate) struct Pbft {
    is_bigfoot: bool,
    /// Whether the node still waits for every vote of round 0.
    is_on_fast_path: bool,
    round: u32,
    /// While it is above `round`, the node does not vote.
    asking: u32,
    rounds: Rounds<Round>,
    asks: Asks,
    report: Report,
}

impl Pbft {
    pub(super) fn new(is_bigfoot: bool) -> Self {
        Self { is_bigfoot, is_on_fast_path: is_bigfoot, ..Self::default() }
    }

    pub(super) fn round(&self) -> u32 {
        self.round
    }

    fn votes_in(&self, round: u32) -> bool {
        round == self.round && self.asking == round
    }

    pub(super) fn resume(&mut self, host: &mut Host<'_, '_>) {
        if self.asking > self.round {
            return self.ask_for(self.asking, host);
        }
        if self.is_on_fast_path {
            host.set_alarm(
                Alarm::FastPath,
                0,
                host.settings().fast_path_timeout.unwrap_or_default().0,
            );
        }
        self.start_round(self.round, host);
    }

    fn start_round(&mut self, round: u32, host: &mut Host<'_, '_>) {
        (self.round, self.asking) = (round, round);
        self.is_on_fast_path &= round == 0;
        host.start_round(round);
        host.set_alarm(Alarm::Round, round, host.doubled_timeout(round));
        self.on_work(host);
    }

    /// The proposer of a later round needs a quorum of asks for it, and must honour them.
    pub(super) fn on_work(&mut self, host: &mut Host<'_, '_>) {
        let round = self.round;
        if !self.votes_in(round) || host.proposer(round) != host.me() {
            return;
        }
        let (is_bigfoot, state) = (self.is_bigfoot, self.rounds.at(round));
        if state.proposal.is_none() && (round == 0 || is_quorum(&state.reports, host)) {
            match required_block(&state.reports, is_bigfoot, host) {
                Some(block) => self.propose(block, host),
                None => host.build(round, &host.tip(), false),
            }
        }
    }

    pub(super) fn on_built(&mut self, block: Rc<Block>, host: &mut Host<'_, '_>) {
        if self.votes_in(block.round) && self.rounds.at(block.round).proposal.is_none() {
            self.propose(block, host);
        }
    }

    fn propose(&mut self, block: Rc<Block>, host: &mut Host<'_, '_>) {
        let reports = self.rounds.at(self.round).reports.clone();
        host.broadcast(Message::with_block(Kind::Proposal, self.round, &block, reports));
        self.accept(block, host);
    }

    fn accept(&mut self, block: Rc<Block>, host: &mut Host<'_, '_>) {
        if self.round == 0 && self.is_bigfoot {
            self.report.vote = Some(block.clone());
        }
        self.note_proposal(self.round, &block, host);
        self.on_prepares(self.round, host);
        self.on_commits(&block, host);
    }

    #[inline]
    pub(super) fn on_message(&mut self, message: &Message, host: &mut Host<'_, '_>) {
        let Message { round, author, digest, .. } = *message;
        match message.kind {
            Kind::Prepare => {
                let votes = self.rounds.at(round).prepares.add(author, digest, host.stake(author));
                if votes >= host.quorum() {
                    self.on_prepares(round, host);
                }
            }
            Kind::Commit => {
                let votes = self.rounds.at(round).commits.add(author, digest, host.stake(author));
                if host.completes_quorum(votes, author) {
                    self.proposal_of(digest).inspect(|block| self.on_commits(block, host));
                }
            }
            Kind::Proposal => self.on_proposal(message, host),
            Kind::RoundChange => self.on_round_change(message, host),
            _ => {}
        }
    }

    fn on_proposal(&mut self, message: &Message, host: &mut Host<'_, '_>) {
        let (round, reports) = (message.round, message.reports());
        let is_first =
            message.author == host.proposer(round) && self.rounds.at(round).proposal.is_none();
        let Some(block) = message.block().filter(|_| is_first) else { return };
        let is_justified = (round == 0 || is_quorum(reports, host))
            && required_block(reports, self.is_bigfoot, host)
                .is_none_or(|required| required.digest == block.digest);
        if !is_justified || !host.is_valid(block) {
            if self.votes_in(round) {
                self.ask_for(round + 1, host);
            }
        } else if round < self.asking {
            // Too late for a vote, but the others may still commit it.
            self.note_proposal(round, block, host);
            self.on_commits(block, host);
        } else {
            // Noted first, so that starting the round does not look for another.
            self.note_proposal(round, block, host);
            if round > self.round {
                self.start_round(round, host);
            }
            host.broadcast_vote(Kind::Prepare, round, block);
            self.rounds.at(round).prepares.add(host.me(), block.digest, host.stake(host.me()));
            self.accept(block.clone(), host);
        }
    }

    /// The proposal counts as its proposer's vote.
    fn note_proposal(&mut self, round: u32, block: &Rc<Block>, host: &Host<'_, '_>) {
        let (state, proposer) = (self.rounds.at(round), host.proposer(round));
        state.proposal = Some(block.clone());
        state.prepares.add(proposer, block.digest, host.stake(proposer));
    }

    pub(super) fn proposal_of(&self, digest: Digest) -> Option<&Rc<Block>> {
        self.rounds
            .iter()
            .find_map(|(_, state)| state.proposal.as_ref().filter(|block| block.digest == digest))
    }

    fn on_prepares(&mut self, round: u32, host: &mut Host<'_, '_>) {
        let may_commit = self.votes_in(round) && !self.is_on_fast_path;
        let state = self.rounds.at(round);
        let Some(block) = &state.proposal else { return };
        let votes = state.prepares.count(block.digest);
        if self.is_bigfoot && round == 0 && votes == host.total_stake() {
            host.decide(block, round, Path::Fast);
        } else if may_commit && !state.has_sent_commit && votes >= host.quorum() {
            let block = block.clone();
            state.has_sent_commit = true;
            state.commits.add(host.me(), block.digest, host.stake(host.me()));
            host.broadcast_vote(Kind::Commit, round, &block);
            self.report.certificate = Some(Certificate { round, block: block.clone() });
            self.on_commits(&block, host);
        }
    }

    /// A quorum of any one round commits.
    fn on_commits(&self, block: &Rc<Block>, host: &mut Host<'_, '_>) {
        if let Some((round, _)) =
            self.rounds.iter().find(|(_, state)| state.commits.count(block.digest) >= host.quorum())
        {
            host.decide(block, round, Path::of_round(round));
        }
    }

    pub(super) fn on_alarm(&mut self, alarm: Alarm, round: u32, host: &mut Host<'_, '_>) {
        match alarm {
            Alarm::FastPath => {
                self.is_on_fast_path = false;
                self.on_prepares(0, host);
            }
            Alarm::Round if self.votes_in(round) => {
                host.time_out();
                self.ask_for(round + 1, host);
            }
            Alarm::Resend if round == self.asking && round > self.round => {
                host.time_out();
                self.ask_for(round, host);
            }
            _ => {}
        }
    }

    fn ask_for(&mut self, round: u32, host: &mut Host<'_, '_>) {
        self.asking = round;
        host.set_alarm(Alarm::Resend, round, host.doubled_timeout(0));
        let report = Report { stake: host.stake(host.me()), ..self.report.clone() };
        let message = Message { author: host.me(), ..Message::round_change(round, report) };
        host.broadcast(message.clone());
        self.on_round_change(&message, host);
    }

    fn on_round_change(&mut self, message: &Message, host: &mut Host<'_, '_>) {
        let stake = host.stake(message.author);
        self.asks.note(message.author, message.round, stake);
        if host.proposer(message.round) == host.me() {
            let state = self.rounds.at(message.round);
            // Later ones are left out, so that a block that is being built stays justified.
            if state.askers.add(message.author, NIL, stake) > 0 && !is_quorum(&state.reports, host)
            {
                state.reports.extend_from_slice(message.reports());
            }
        }
        // One of f + 1 nodes is honest.
        let honest_round = self.asks.reached_by(host.faults() + 1);
        if honest_round > self.asking {
            self.ask_for(honest_round, host);
        } else if self.asking > self.round && self.asks.reached_by(host.quorum()) >= self.asking {
            self.start_round(self.asking, host);
        } else {
            self.on_work(host);
        }
    }
}

fn is_quorum(reports: &[Report], host: &Host<'_, '_>) -> bool {
    reports.iter().map(|report| report.stake).sum::<u64>() >= host.quorum()
}

/// The block that may have been committed, if there is one: that of the highest certificate or,
/// in BigFoot, one for which f + 1 nodes voted in round 0, as all did if it was committed fast.
fn required_block(reports: &[Report], is_bigfoot: bool, host: &Host<'_, '_>) -> Option<Rc<Block>> {
    let certificates = reports.iter().filter_map(|report| report.certificate.as_ref());
    let prepared =
        certificates.max_by_key(|certificate| certificate.round).map(|highest| &highest.block);
    let mut tally = Votes::default();
    let mut votes = (0..)
        .zip(reports)
        .filter_map(|(index, report)| Some((index, report.vote.as_ref()?, report.stake)));
    let mut popular = || {
        votes.find(|&(index, vote, stake)| {
            tally.add(chainsim_engine::NodeId(index), vote.digest, stake) > host.faults()
        })
    };
    let required = prepared.or_else(|| Some(popular().filter(|_| is_bigfoot)?.1));
    required.filter(|_| host.has_locks()).cloned()
}
