//! PBFT (Castro and Liskov, 1999), one height at a time with a rotating proposer.
//!
//! A round is the paper's view, and a proposal its PRE-PREPARE. Sections are those of the paper.

use std::rc::Rc;

use chainsim_node::{Asks, Votes};

use super::Alarm;
use super::rounds::Rounds;
use crate::Path;
use crate::block::{Block, Digest, NIL};
use crate::message::{Certificate, Kind, Message, Report};
use crate::node::Host;

/// A way to commit round 0 without the COMMIT phase. PBFT itself has none, which is `()`.
pub(crate) trait FastPath: Default {
    /// Starts its timer, if the node still waits for it.
    fn resume(&self, _host: &mut Host<'_, '_>) {}

    /// Whether the node still waits for it, and so sends no COMMIT.
    fn is_open(&self) -> bool {
        false
    }

    /// The node waits no longer.
    fn close(&mut self) {}

    /// Whether this stake of PREPAREs in round 0 commits their block.
    fn commits(_prepares: u64, _host: &Host<'_, '_>) -> bool {
        false
    }

    /// Adds to a node's VIEW-CHANGEs what they must say of its vote in round 0.
    fn report_vote(_report: &mut Report, _block: &Rc<Block>) {}

    /// The block that these VIEW-CHANGEs show may have been committed this way.
    fn maybe_committed<'r>(_reports: &'r [Report], _host: &Host<'_, '_>) -> Option<&'r Rc<Block>> {
        None
    }
}

impl FastPath for () {}

#[derive(Default)]
struct Round {
    proposal: Option<Rc<Block>>,
    prepares: Votes<Digest>,
    commits: Votes<Digest>,
    has_sent_commit: bool,
    /// At the round's proposer: the authors of the VIEW-CHANGEs for it, and what those hold.
    view_changes: Votes<Digest>,
    reports: Vec<Report>,
}

#[derive(Default)]
pub(crate) struct Pbft<F> {
    fast_path: F,
    round: u32,
    /// The round that this node has asked to move to. Until that round starts, it casts no vote.
    asking: u32,
    rounds: Rounds<Round>,
    asks: Asks,
    /// What its VIEW-CHANGEs hold.
    report: Report,
}

impl<F: FastPath> Pbft<F> {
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
        self.fast_path.resume(host);
        self.start_round(self.round, host);
    }

    fn start_round(&mut self, round: u32, host: &mut Host<'_, '_>) {
        (self.round, self.asking) = (round, round);
        if round > 0 {
            self.fast_path.close();
        }
        host.start_round(round);
        host.set_alarm(Alarm::Round, round, host.doubled_timeout(round));
        self.on_work(host);
    }

    /// §4.4: the proposer of a later round needs a quorum of VIEW-CHANGEs for it, and must honour them.
    pub(super) fn on_work(&mut self, host: &mut Host<'_, '_>) {
        let round = self.round;
        if !self.votes_in(round) || host.proposer(round) != host.me() {
            return;
        }
        let state = self.rounds.at(round);
        if state.proposal.is_none() && (round == 0 || is_quorum(&state.reports, host)) {
            match required_block::<F>(&state.reports, host) {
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
        if self.round == 0 {
            F::report_vote(&mut self.report, &block);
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

    /// §4.2: a backup accepts the first PRE-PREPARE of a view, and sends PREPARE. In a later view
    /// it checks that as a NEW-VIEW (§4.4).
    fn on_proposal(&mut self, message: &Message, host: &mut Host<'_, '_>) {
        let (round, reports) = (message.round, message.reports());
        let is_first =
            message.author == host.proposer(round) && self.rounds.at(round).proposal.is_none();
        let Some(block) = message.block().filter(|_| is_first) else { return };
        let is_justified = (round == 0 || is_quorum(reports, host))
            && required_block::<F>(reports, host)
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

    /// §4.2: a node is *prepared* once a quorum has prepared the proposal, and then sends COMMIT.
    fn on_prepares(&mut self, round: u32, host: &mut Host<'_, '_>) {
        let may_commit = self.votes_in(round) && !self.fast_path.is_open();
        let state = self.rounds.at(round);
        let Some(block) = &state.proposal else { return };
        let votes = state.prepares.count(block.digest);
        if round == 0 && F::commits(votes, host) {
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

    /// §4.2: a quorum of COMMITs of any one round commits.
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
                self.fast_path.close();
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

    /// §4.4: a node stops voting in its view, and sends VIEW-CHANGE with what it has prepared.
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
            if state.view_changes.add(message.author, NIL, stake) > 0
                && !is_quorum(&state.reports, host)
            {
                state.reports.extend_from_slice(message.reports());
            }
        }
        // §4.5.2: a node joins f + 1 others that ask for a later view, as one of them is honest.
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

/// The block that may have been committed, if there is one. That of the highest certificate comes
/// first.
fn required_block<F: FastPath>(reports: &[Report], host: &Host<'_, '_>) -> Option<Rc<Block>> {
    let certificates = reports.iter().filter_map(|report| report.certificate.as_ref());
    let prepared =
        certificates.max_by_key(|certificate| certificate.round).map(|highest| &highest.block);
    prepared.or_else(|| F::maybe_committed(reports, host)).filter(|_| host.has_locks()).cloned()
}
