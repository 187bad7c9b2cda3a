//! PBFT (Castro and Liskov, 1999), one height at a time with a rotating primary.
//!
//! Sections are those of the paper. Other modules call a view a round, and a PRE-PREPARE a proposal.

use std::sync::Arc;

use chainsim_node::voting::{Block, Digest, HighestRounds, NIL, Path, Votes};

use super::rounds::Rounds;
use crate::host::{Alarm, Host};
use crate::message::{Certificate, Kind, Message, Report};

/// A way to commit view 0 without the COMMIT phase. PBFT itself has none, which is `()`.
pub(crate) trait FastPath: Default {
    /// Starts its timer, if the node still waits for it.
    fn resume(&self, _host: &mut impl Host) {}

    /// Whether the node still waits for it, and so sends no COMMIT.
    fn is_open(&self) -> bool {
        false
    }

    /// The node waits no longer.
    fn close(&mut self) {}

    /// Whether this stake of PREPAREs in view 0 commits their block.
    fn commits(_prepares: u64, _host: &impl Host) -> bool {
        false
    }

    /// Adds to a node's VIEW-CHANGEs what they must say of its vote in view 0.
    fn report_vote(_report: &mut Report, _block: &Arc<Block>) {}

    /// The block that these VIEW-CHANGEs show may have been committed this way.
    fn maybe_committed<'r>(_reports: &'r [Report], _host: &impl Host) -> Option<&'r Arc<Block>> {
        None
    }
}

impl FastPath for () {}

#[derive(Default)]
struct View {
    pre_prepare: Option<Arc<Block>>,
    prepares: Votes<Digest>,
    commits: Votes<Digest>,
    has_sent_commit: bool,
    /// At the view's primary: the authors of the VIEW-CHANGEs for it, and what those hold.
    view_changes: Votes<Digest>,
    reports: Vec<Report>,
}

#[derive(Default)]
pub(crate) struct Pbft<F> {
    fast_path: F,
    view: u32,
    /// The view that this node has asked to move to. Until that view starts, it casts no vote.
    next_view: u32,
    views: Rounds<View>,
    wanted_views: HighestRounds,
    /// What its VIEW-CHANGEs hold.
    report: Report,
}

impl<F: FastPath> Pbft<F> {
    pub(super) fn round(&self) -> u32 {
        self.view
    }

    fn votes_in(&self, view: u32) -> bool {
        view == self.view && self.next_view == view
    }

    pub(super) fn resume(&mut self, host: &mut impl Host) {
        if self.next_view > self.view {
            return self.send_view_change(self.next_view, host);
        }
        self.fast_path.resume(host);
        self.start_view(self.view, host);
    }

    fn start_view(&mut self, view: u32, host: &mut impl Host) {
        self.view = view;
        self.next_view = view;
        if view > 0 {
            self.fast_path.close();
        }
        host.start_round(view, view);
        host.set_alarm(Alarm::Round, view, host.doubled_timeout(view));
        self.on_work(host);
    }

    /// §4.4: the primary of a later view needs a quorum of VIEW-CHANGEs for it, and must honour them.
    pub(super) fn on_work(&mut self, host: &mut impl Host) {
        let view = self.view;
        if !self.votes_in(view) || host.proposer(view) != host.me() {
            return;
        }
        let state = self.views.at(view);
        if state.pre_prepare.is_none() && (view == 0 || is_quorum(&state.reports, host)) {
            match required_block::<F>(&state.reports, host) {
                Some(block) => self.send_pre_prepare(block, host),
                None => host.build(view, None),
            }
        }
    }

    pub(super) fn on_built(&mut self, block: Arc<Block>, host: &mut impl Host) {
        if self.votes_in(block.round) && self.views.at(block.round).pre_prepare.is_none() {
            self.send_pre_prepare(block, host);
        }
    }

    fn send_pre_prepare(&mut self, block: Arc<Block>, host: &mut impl Host) {
        let reports = self.views.at(self.view).reports.clone();
        host.broadcast(Message::with_block(Kind::Proposal, self.view, &block, reports));
        self.accept(block, host);
    }

    fn accept(&mut self, block: Arc<Block>, host: &mut impl Host) {
        if self.view == 0 {
            F::report_vote(&mut self.report, &block);
        }
        self.log_pre_prepare(self.view, &block, host);
        self.on_prepares(self.view, host);
        self.on_commits(&block, host);
    }

    #[inline]
    pub(super) fn on_message(&mut self, message: &Message, host: &mut impl Host) {
        let Message { round: view, author, digest, .. } = *message;
        match message.kind {
            Kind::Prepare => {
                let votes = self.views.at(view).prepares.add(author, digest, host.stake(author));
                if votes >= host.quorum() {
                    self.on_prepares(view, host);
                }
            }
            Kind::Commit => {
                let votes = self.views.at(view).commits.add(author, digest, host.stake(author));
                if host.completes_quorum(votes, author)
                    && let Some(block) = self.proposal_of(digest)
                {
                    self.on_commits(block, host);
                }
            }
            Kind::Proposal => self.on_pre_prepare(message, host),
            Kind::RoundChange => self.on_view_change(message, host),
            _ => {}
        }
    }

    /// §4.2: a backup accepts the first PRE-PREPARE of a view, and sends PREPARE. In a later view
    /// it checks that as a NEW-VIEW (§4.4).
    fn on_pre_prepare(&mut self, message: &Message, host: &mut impl Host) {
        let (view, reports) = (message.round, message.reports());
        let is_first =
            message.author == host.proposer(view) && self.views.at(view).pre_prepare.is_none();
        let Some(block) = message.block().filter(|_| is_first) else { return };
        let is_justified = (view == 0 || is_quorum(reports, host))
            && required_block::<F>(reports, host)
                .is_none_or(|required| required.digest == block.digest);
        if !is_justified || !host.is_valid(block) {
            if self.votes_in(view) {
                self.send_view_change(view + 1, host);
            }
        } else if view < self.next_view {
            // Too late for a vote, but the others may still commit it.
            self.log_pre_prepare(view, block, host);
            self.on_commits(block, host);
        } else {
            // Noted first, so that starting the view does not look for another.
            self.log_pre_prepare(view, block, host);
            if view > self.view {
                self.start_view(view, host);
            }
            host.broadcast_vote(Kind::Prepare, view, block);
            self.views.at(view).prepares.add(host.me(), block.digest, host.stake(host.me()));
            self.accept(block.clone(), host);
        }
    }

    /// The proposal counts as its primary's vote.
    fn log_pre_prepare(&mut self, view: u32, block: &Arc<Block>, host: &impl Host) {
        let (state, primary) = (self.views.at(view), host.proposer(view));
        state.pre_prepare = Some(block.clone());
        state.prepares.add(primary, block.digest, host.stake(primary));
    }

    pub(super) fn proposal_of(&self, digest: Digest) -> Option<&Arc<Block>> {
        self.views.iter().find_map(|(_, state)| {
            state.pre_prepare.as_ref().filter(|block| block.digest == digest)
        })
    }

    /// §4.2: a node is *prepared* once a quorum has prepared the proposal, and then sends COMMIT.
    fn on_prepares(&mut self, view: u32, host: &mut impl Host) {
        let may_commit = self.votes_in(view) && !self.fast_path.is_open();
        let state = self.views.at(view);
        let Some(block) = &state.pre_prepare else { return };
        let votes = state.prepares.count(block.digest);
        if view == 0 && F::commits(votes, host) {
            host.decide(block, view, Path::Fast);
        } else if may_commit && !state.has_sent_commit && votes >= host.quorum() {
            let block = block.clone();
            state.has_sent_commit = true;
            state.commits.add(host.me(), block.digest, host.stake(host.me()));
            host.broadcast_vote(Kind::Commit, view, &block);
            self.report.certificate = Some(Certificate { round: view, block: block.clone() });
            self.on_commits(&block, host);
        }
    }

    /// §4.2: a quorum of COMMITs of any one view commits.
    fn on_commits(&self, block: &Arc<Block>, host: &mut impl Host) {
        if let Some((view, _)) =
            self.views.iter().find(|(_, state)| state.commits.count(block.digest) >= host.quorum())
        {
            host.decide(block, view, Path::of_round(view));
        }
    }

    pub(super) fn on_alarm(&mut self, alarm: Alarm, view: u32, host: &mut impl Host) {
        match alarm {
            Alarm::FastPath => {
                self.fast_path.close();
                self.on_prepares(0, host);
            }
            Alarm::Round if self.votes_in(view) => {
                host.time_out();
                self.send_view_change(view + 1, host);
            }
            Alarm::Resend if view == self.next_view && view > self.view => {
                host.time_out();
                self.send_view_change(view, host);
            }
            _ => {}
        }
    }

    /// §4.4: a node stops voting in its view, and sends VIEW-CHANGE with what it has prepared.
    fn send_view_change(&mut self, view: u32, host: &mut impl Host) {
        self.next_view = view;
        host.set_alarm(Alarm::Resend, view, host.doubled_timeout(0));
        let report = Report { stake: host.stake(host.me()), ..self.report.clone() };
        let message = Message { author: host.me(), ..Message::round_change(view, report) };
        host.broadcast(message.clone());
        self.on_view_change(&message, host);
    }

    fn on_view_change(&mut self, message: &Message, host: &mut impl Host) {
        let stake = host.stake(message.author);
        self.wanted_views.note(message.author, message.round, stake);
        if host.proposer(message.round) == host.me() {
            let state = self.views.at(message.round);
            // Later ones are left out, so that a block that is being built stays justified.
            if state.view_changes.add(message.author, NIL, stake) > 0
                && !is_quorum(&state.reports, host)
            {
                state.reports.extend_from_slice(message.reports());
            }
        }
        // §4.5.2: a node joins f + 1 others that ask for a later view, as one of them is honest.
        let honest_view = self.wanted_views.reached_by(host.faults() + 1);
        if honest_view > self.next_view {
            self.send_view_change(honest_view, host);
        } else if self.next_view > self.view
            && self.wanted_views.reached_by(host.quorum()) >= self.next_view
        {
            self.start_view(self.next_view, host);
        } else {
            self.on_work(host);
        }
    }
}

fn is_quorum(reports: &[Report], host: &impl Host) -> bool {
    reports.iter().map(|report| report.stake).sum::<u64>() >= host.quorum()
}

/// The block that may have been committed, if there is one. That of the highest certificate comes
/// first.
fn required_block<F: FastPath>(reports: &[Report], host: &impl Host) -> Option<Arc<Block>> {
    let certificates = reports.iter().filter_map(|report| report.certificate.as_ref());
    let prepared =
        certificates.max_by_key(|certificate| certificate.round).map(|highest| &highest.block);
    prepared.or_else(|| F::maybe_committed(reports, host)).filter(|_| host.has_locks()).cloned()
}
