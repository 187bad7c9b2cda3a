//! Chained HotStuff: Algorithm 3 (Yin, Malkhi, Reiter, Gueta and Abraham, 2019).
//!
//! A block's parent is the block that its quorum certificate (QC) certifies, so a QC is written
//! here as that block. A NEW-VIEW also holds its author's last vote: without that, a commit
//! would need four live leaders in a row.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chainsim_node::engine::NodeId;
use chainsim_node::voting::{Block, Digest, HighestRounds, Path, Votes};

use crate::host::{Alarm, Host};
use crate::message::{Certificate, Kind, Message, Report};

/// The failed views after which split votes no longer cost the next leader its view.
const FAILURES_UNTIL_RETRY: u32 = 2;

/// A stable leader has this many views, and a failure skips what is left of them.
const TERM: u32 = 1 << 16;
/// From this view on leaders rotate, so that the numbers do not run out.
const LAST_TERM: u32 = 1 << 31;

fn next_leaders_view(view: u32, host: &impl Host) -> u32 {
    if host.has_stable_proposer() && view < LAST_TERM { (view / TERM + 1) * TERM } else { view + 1 }
}

/// The views that have failed, from which the length of the next follows.
#[derive(Default)]
struct Backoff {
    since_commit: u32,
    /// Since the node last voted.
    in_a_row: u32,
    /// Proposals since the last commit that came too late for the node's vote.
    late_proposals: u32,
    /// Whether a block that the node voted for since the last commit has got no QC.
    has_split_votes: bool,
}

impl Backoff {
    /// Dead leaders lengthen a view only while they follow each other. Late proposals, or more
    /// failures than there can be faulty leaders, show that the timeout is too short.
    fn doublings(&self, faults: u32) -> u32 {
        self.in_a_row.max(self.late_proposals).max(self.since_commit.saturating_sub(faults))
    }
}

pub(crate) struct HotStuff {
    /// The last block of the epoch before.
    root: Arc<Block>,
    cur_view: u32,
    /// The view that this node has asked to move to. Until that view starts, it casts no vote.
    next_view: u32,
    /// The view in which it may lead now, if it has not yet.
    ready: Option<u32>,
    /// It has led in all that it will below this.
    next_to_lead: u32,
    is_timing: bool,
    backoff: Backoff,
    generic_qc: Arc<Block>,
    locked_qc: Arc<Block>,
    pub(super) last_vote: Option<Arc<Block>>,
    votes: BTreeMap<u32, Votes<Digest>>,
    new_views: HighestRounds,
    /// The uncommitted blocks that reached it, with their heights.
    received: BTreeSet<(u64, Digest)>,
}

impl HotStuff {
    pub(super) fn new(root: &Arc<Block>) -> Self {
        Self {
            root: root.clone(),
            cur_view: 0,
            next_view: 0,
            ready: Some(0),
            next_to_lead: 0,
            is_timing: false,
            backoff: Backoff::default(),
            generic_qc: root.clone(),
            locked_qc: root.clone(),
            last_vote: None,
            votes: BTreeMap::new(),
            new_views: HighestRounds::default(),
            received: BTreeSet::new(),
        }
    }

    pub(super) fn round(&self) -> u32 {
        self.cur_view
    }

    pub(super) fn receive(&mut self, block: &Block) {
        self.received.insert((block.height, block.digest));
    }

    pub(super) fn has_received(&self, block: &Block) -> bool {
        self.received.contains(&(block.height, block.digest))
    }

    pub(super) fn leader(&self, view: u32, host: &impl Host) -> NodeId {
        let has_terms = host.has_stable_proposer() && view < LAST_TERM;
        host.proposer_after(&self.root, if has_terms { view / TERM } else { view })
    }

    /// The view that follows a block's.
    fn view_after(&self, block: &Block) -> u32 {
        if block.height > self.root.height { block.round + 1 } else { 0 }
    }

    pub(super) fn resume(&mut self, host: &mut impl Host) {
        if self.next_view > self.cur_view {
            return self.send_new_view(self.next_view, host);
        }
        if self.view_after(&self.generic_qc) == self.cur_view {
            self.ready = Some(self.cur_view);
        }
        self.enter(self.cur_view, host);
    }

    fn enter(&mut self, view: u32, host: &mut impl Host) {
        self.cur_view = view;
        self.next_view = view;
        self.is_timing = false;
        host.start_round(view, self.backoff.since_commit);
        self.on_work(host);
    }

    /// "As a leader": extend the highest QC. Time runs, and blocks are made, only while some transaction is not committed.
    pub(super) fn on_work(&mut self, host: &mut impl Host) {
        let proven = self.view_after(&self.generic_qc);
        if proven > self.next_view {
            return self.enter(proven, host);
        } else if self.next_view > self.cur_view || !host.has_work() {
            return;
        }
        if !std::mem::replace(&mut self.is_timing, true) {
            host.set_alarm(
                Alarm::Round,
                self.cur_view,
                host.block_interval()
                    + host.doubled_timeout(self.backoff.doublings(host.faulty_turns())),
            );
        }
        if self.ready == Some(self.cur_view)
            && self.next_to_lead <= self.cur_view
            && self.leader(self.cur_view, host) == host.me()
        {
            let forgets = !host.has_locks() && self.view_after(&self.generic_qc) < self.cur_view;
            let parent = if forgets { host.tip() } else { &self.generic_qc }.clone();
            host.build(self.cur_view, Some(&parent));
        }
    }

    pub(super) fn on_built(&mut self, block: Arc<Block>, host: &mut impl Host) {
        if block.round == self.next_view && self.next_to_lead <= block.round {
            self.next_to_lead = block.round + 1;
            host.broadcast(Message::with_block(Kind::Proposal, block.round, &block, Vec::new()));
            self.on_proposal(&block, host);
        }
    }

    pub(super) fn on_message(&mut self, message: &Message, host: &mut impl Host) {
        match (message.kind, message.block()) {
            (Kind::Proposal, Some(block)) if message.author == self.leader(block.round, host) => {
                self.on_proposal(block, host)
            }
            (Kind::Vote, Some(block)) => self.on_vote(message.author, block, host),
            (Kind::RoundChange, _) => self.on_new_view(message, host),
            _ => {}
        }
    }

    /// "As a replica": vote for a safe node, and move the chain's phases on.
    fn on_proposal(&mut self, block: &Arc<Block>, host: &mut impl Host) {
        let qc = block.parent_from(host.tip());
        let (view, Some(qc)) = (block.round, qc) else { return };
        if block.is_invalid {
            if view == self.cur_view && self.next_view == view {
                self.send_new_view(next_leaders_view(view, host), host);
            }
            return;
        }
        self.receive(block);
        let is_safe = self.safe_node(&qc);
        self.update(&qc, block.proposer, host);
        self.backoff.late_proposals +=
            u32::from(view < self.next_view && view >= self.view_after(&self.generic_qc));
        if view >= self.next_view && (is_safe || !host.has_locks()) {
            self.last_vote = Some(block.clone());
            self.backoff.in_a_row = 0;
            self.enter(view + 1, host);
            match self.leader(view + 1, host) {
                leader if leader == host.me() => self.on_vote(leader, block, host),
                leader => host
                    .post(Some(leader), Message::with_block(Kind::Vote, view, block, Vec::new())),
            }
        }
    }

    /// safeNode of Algorithm 1: the safety rule, or else the liveness rule.
    fn safe_node(&self, qc: &Block) -> bool {
        qc.digest == self.locked_qc.digest || self.view_after(qc) > self.view_after(&self.locked_qc)
    }

    /// A proposal's QC certifies `b2`, whose QC certifies `b1`, whose QC certifies `b0`. They are
    /// in the PRE-COMMIT, the COMMIT and the DECIDE phase.
    fn update(&mut self, b2: &Arc<Block>, leader: NodeId, host: &mut impl Host) {
        self.raise_qc(b2);
        let Some(b1) = b2.parent_from(host.tip()) else { return };
        self.raise_lock(&b1);
        let Some(b0) = b1.parent_from(host.tip()).filter(|b0| b0.height > self.root.height) else {
            return;
        };
        if b0.round + 1 == b1.round
            && b1.round + 1 == b2.round
            && let Some(chain) = b0.chain_above(host.tip())
        {
            let path = Path::of_round(self.backoff.since_commit);
            let is_missed = |block: &Arc<Block>| !self.has_received(block);
            host.decide_chain(&b0, chain.into_iter().filter(is_missed).collect(), leader, path);
        }
    }

    fn raise_lock(&mut self, block: &Arc<Block>) {
        if self.view_after(block) > self.view_after(&self.locked_qc) {
            self.locked_qc = block.clone();
        }
    }

    fn raise_qc(&mut self, qc: &Arc<Block>) {
        if self.view_after(qc) > self.view_after(&self.generic_qc) {
            self.generic_qc = qc.clone();
            self.votes.retain(|&view, _| view > qc.round);
        }
    }

    /// However the node came to commit it, a block is certified.
    pub(super) fn on_commit(&mut self, block: &Arc<Block>) {
        self.raise_qc(block);
        self.raise_lock(block);
        self.backoff = Backoff::default();
        self.received.retain(|&(height, _)| height > block.height);
    }

    /// "As the next leader": a quorum of votes is the next QC.
    fn on_vote(&mut self, author: NodeId, block: &Arc<Block>, host: &mut impl Host) {
        let next = block.round + 1;
        if next > self.view_after(&self.generic_qc)
            && let tally = self.votes.entry(block.round).or_default().add(
                author,
                block.digest,
                host.stake(author),
            )
            && host.completes_quorum(tally, author)
        {
            self.raise_qc(block);
            if next >= self.next_view && self.leader(next, host) == host.me() {
                host.set_alarm(Alarm::Lead, next, host.block_interval());
            }
        }
    }

    pub(super) fn on_alarm(&mut self, alarm: Alarm, view: u32, host: &mut impl Host) {
        match alarm {
            Alarm::Lead if view >= self.next_view => {
                self.ready = Some(view);
                if view > self.cur_view { self.enter(view, host) } else { self.on_work(host) }
            }
            Alarm::Round if view == self.cur_view && view == self.next_view => {
                self.is_timing = false;
                if host.has_work() && host.has_waited_for_work(host.doubled_timeout(0)) {
                    host.time_out();
                    self.send_new_view(self.view_after_timeout(host), host);
                } else {
                    self.on_work(host);
                }
            }
            Alarm::Resend if view == self.next_view && view > self.cur_view => {
                host.time_out();
                self.send_new_view(view, host);
            }
            _ => {}
        }
    }

    /// A node that has voted is in the next view, and a timeout blames that view's leader. But a
    /// leader that splits the votes would then cost its successor's view too, every time. So once
    /// that has happened, the successor gets its view by NEW-VIEWs.
    fn view_after_timeout(&self, host: &impl Host) -> u32 {
        let came_by_voting = self.cur_view > 0 && self.ready != Some(self.cur_view);
        let Backoff { since_commit, has_split_votes, .. } = self.backoff;
        let retries = came_by_voting && has_split_votes && since_commit >= FAILURES_UNTIL_RETRY;
        if retries && !host.has_stable_proposer() {
            self.cur_view
        } else {
            next_leaders_view(self.cur_view, host)
        }
    }

    /// NEW-VIEW goes to all and not just to the leader, so that views stay in step.
    pub(super) fn send_new_view(&mut self, view: u32, host: &mut impl Host) {
        self.cur_view = self.cur_view.min(view - 1);
        self.next_view = view;
        host.set_alarm(Alarm::Resend, view, host.doubled_timeout(0));
        let certificate =
            Some(Certificate { round: self.generic_qc.round, block: self.generic_qc.clone() });
        let message = Message {
            author: host.me(),
            ..Message::round_change(
                view,
                Report { certificate, vote: self.last_vote.clone(), stake: 0 },
            )
        };
        host.broadcast(message.clone());
        self.on_new_view(&message, host);
    }

    fn on_new_view(&mut self, message: &Message, host: &mut impl Host) {
        for Report { certificate, vote, .. } in message.reports() {
            certificate.iter().for_each(|certificate| self.raise_qc(&certificate.block));
            vote.iter().for_each(|block| self.on_vote(message.author, block, host));
        }
        if self.view_after(&self.generic_qc) > self.next_view {
            // Such QCs keep its timer from expiring, so a node that gets no proposals would never
            // learn that it is behind.
            self.update(&self.generic_qc.clone(), message.author, host);
        }
        self.new_views.note(message.author, message.round, host.stake(message.author));
        let honest_view = self.new_views.reached_by(host.faults() + 1);
        if honest_view > self.next_view {
            self.send_new_view(honest_view, host);
        } else if self.next_view > self.cur_view
            && self.new_views.reached_by(host.quorum()) >= self.next_view
        {
            let proven = self.view_after(&self.generic_qc);
            self.backoff.has_split_votes |=
                self.last_vote.as_ref().is_some_and(|block| block.round >= proven);
            self.backoff.since_commit += 1;
            self.backoff.in_a_row += 1;
            self.ready = Some(self.next_view);
            self.enter(self.next_view, host);
        } else {
            self.on_work(host);
        }
    }
}
