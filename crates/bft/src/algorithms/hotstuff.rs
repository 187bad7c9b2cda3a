//! Chained HotStuff (Yin, Malkhi, Reiter, Gueta and Abraham, 2019).
//!
//! A block's parent is the block that its quorum certificate (QC) certifies, so a QC is written
//! here as that block. A NEW-VIEW also holds its author's last vote: without that, a commit
//! would need four live leaders in a row.

use std::collections::BTreeMap;
use std::rc::Rc;

use chainsim_engine::{NodeId, Span};
use chainsim_node::{Asks, Votes};

use super::{Alarm, collusion};
use crate::Path;
use crate::block::{Block, Digest};
use crate::message::{Certificate, Kind, Message, Report};
use crate::node::Host;

/// The failed views after which split votes no longer cost the next leader its view.
const FAILURES_UNTIL_RETRY: u32 = 2;

/// A stable leader has this many views, and a failure skips what is left of them.
const TERM: u32 = 1 << 16;
/// From this view on leaders rotate, so that the numbers do not run out.
const LAST_TERM: u32 = 1 << 31;

fn next_leaders_view(view: u32, host: &Host<'_, '_>) -> u32 {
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
    root: Rc<Block>,
    view: u32,
    /// The node votes only from this view on. While it is above `view`, the node asks for it.
    asking: u32,
    /// The view in which it may lead now, if it has not yet.
    ready: Option<u32>,
    /// It has led in all that it will below this.
    next_to_lead: u32,
    is_timing: bool,
    /// Only a colluder ever skips a view.
    skips: u32,
    backoff: Backoff,
    highest_qc: Rc<Block>,
    locked: Rc<Block>,
    last_vote: Option<Rc<Block>>,
    votes: BTreeMap<u32, Votes<Digest>>,
    asks: Asks,
    /// The uncommitted proposals that reached it, with their heights.
    received: Vec<(u64, Digest)>,
}

impl HotStuff {
    pub(super) fn new(root: &Rc<Block>) -> Self {
        Self {
            root: root.clone(),
            view: 0,
            asking: 0,
            ready: Some(0),
            next_to_lead: 0,
            is_timing: false,
            skips: 0,
            backoff: Backoff::default(),
            highest_qc: root.clone(),
            locked: root.clone(),
            last_vote: None,
            votes: BTreeMap::new(),
            asks: Asks::default(),
            received: Vec::new(),
        }
    }

    pub(super) fn round(&self) -> u32 {
        self.view
    }

    pub(super) fn leader(&self, view: u32, host: &Host<'_, '_>) -> NodeId {
        let has_terms = host.has_stable_proposer() && view < LAST_TERM;
        host.proposer_after(&self.root, if has_terms { view / TERM } else { view })
    }

    /// The view that follows a block's.
    fn view_after(&self, block: &Block) -> u32 {
        if block.height > self.root.height { block.round + 1 } else { 0 }
    }

    pub(super) fn resume(&mut self, host: &mut Host<'_, '_>) {
        if self.asking > self.view {
            return self.ask_for(self.asking, host);
        }
        if self.view_after(&self.highest_qc) == self.view {
            self.ready = Some(self.view);
        }
        self.enter(self.view, host);
    }

    fn enter(&mut self, view: u32, host: &mut Host<'_, '_>) {
        (self.view, self.asking, self.is_timing) = (view, view, false);
        host.start_view(view, self.backoff.since_commit);
        self.on_work(host);
    }

    /// Time runs, and blocks are made, only while some transaction is not committed.
    pub(super) fn on_work(&mut self, host: &mut Host<'_, '_>) {
        let proven = self.view_after(&self.highest_qc);
        if proven > self.asking {
            return self.enter(proven, host);
        } else if self.asking > self.view || !host.has_work(&host.tip()) {
            return;
        }
        if !std::mem::replace(&mut self.is_timing, true) {
            host.set_alarm(
                Alarm::Round,
                self.view,
                host.block_interval()
                    + host.doubled_timeout(self.backoff.doublings(host.faulty_turns())),
            );
        }
        if self.ready == Some(self.view)
            && self.next_to_lead <= self.view
            && self.leader(self.view, host) == host.me()
        {
            let forgets = !host.has_locks() && self.view_after(&self.highest_qc) < self.view;
            host.build(
                self.view,
                &if forgets { host.tip() } else { self.highest_qc.clone() },
                true,
            );
        }
    }

    pub(super) fn on_built(&mut self, block: Rc<Block>, host: &mut Host<'_, '_>) {
        if block.round == self.asking && self.next_to_lead <= block.round {
            self.next_to_lead = block.round + 1;
            let lag = if self.skips > 0 { collusion::secrecy(host) } else { Span::ZERO };
            host.broadcast_late(
                Message::with_block(Kind::Proposal, block.round, &block, Vec::new()),
                lag,
            );
            self.on_proposal(&block, host);
        }
    }

    pub(super) fn on_message(&mut self, message: &Message, host: &mut Host<'_, '_>) {
        match (message.kind, message.block()) {
            (Kind::Proposal, Some(block)) if message.author == self.leader(block.round, host) => {
                self.on_proposal(block, host)
            }
            (Kind::Vote, Some(block)) => self.on_vote(message.author, block, host),
            (Kind::RoundChange, _) if !collusion::shuns(message.author, host) => {
                self.on_new_view(message, host)
            }
            _ => {}
        }
    }

    fn on_proposal(&mut self, block: &Rc<Block>, host: &mut Host<'_, '_>) {
        let qc = block.parent.upgrade().filter(|_| block.height > host.tip().height);
        let (view, Some(qc)) = (block.round, qc) else { return };
        if block.is_invalid {
            if view == self.view && self.asking == view {
                self.ask_for(next_leaders_view(view, host), host);
            }
            return;
        }
        self.received.push((block.height, block.digest));
        let is_safe =
            qc.digest == self.locked.digest || self.view_after(&qc) > self.view_after(&self.locked);
        self.follow_chain(&qc, block.proposer, host);
        self.backoff.late_proposals +=
            u32::from(view < self.asking && view >= self.view_after(&self.highest_qc));
        if view >= self.asking && (is_safe || !host.has_locks()) {
            self.last_vote = Some(block.clone());
            self.backoff.in_a_row = 0;
            self.enter(view + 1, host);
            match self.leader(view + 1, host) {
                leader if leader == host.me() => self.on_vote(leader, block, host),
                leader => {
                    host.send(leader, Message::with_block(Kind::Vote, view, block, Vec::new()))
                }
            }
            if let Some(later) = collusion::view_to_skip_to(
                view + 1,
                self.skips,
                |view| self.leader(view, host),
                host,
            ) {
                self.skips += 1;
                self.ask_for(later, host);
            }
        }
    }

    /// A proposal's QC certifies `b2`, whose QC certifies `b1`, whose QC certifies `b0`.
    fn follow_chain(&mut self, b2: &Rc<Block>, leader: NodeId, host: &mut Host<'_, '_>) {
        self.raise_qc(b2);
        let Some(b1) = b2.parent.upgrade() else { return };
        self.raise_lock(&b1);
        let Some(b0) = b1.parent.upgrade().filter(|b0| b0.height > self.root.height) else {
            return;
        };
        if b0.round + 1 == b1.round
            && b1.round + 1 == b2.round
            && let Some(chain) = b0.chain_above(&host.tip())
        {
            let path = Path::of_round(self.backoff.since_commit);
            let is_missed =
                |block: &Rc<Block>| !self.received.contains(&(block.height, block.digest));
            host.decide_chain(&b0, chain.iter().filter(|block| is_missed(block)), leader, path);
        }
    }

    fn raise_lock(&mut self, block: &Rc<Block>) {
        if self.view_after(block) > self.view_after(&self.locked) {
            self.locked = block.clone();
        }
    }

    fn raise_qc(&mut self, qc: &Rc<Block>) {
        if self.view_after(qc) > self.view_after(&self.highest_qc) {
            self.highest_qc = qc.clone();
            self.votes.retain(|&view, _| view > qc.round);
        }
    }

    /// However the node came to commit it, a block is certified.
    pub(crate) fn on_commit(&mut self, block: &Rc<Block>) {
        self.raise_qc(block);
        self.raise_lock(block);
        self.backoff = Backoff::default();
        self.received.retain(|&(height, _)| height > block.height);
    }

    fn on_vote(&mut self, author: NodeId, block: &Rc<Block>, host: &mut Host<'_, '_>) {
        let next = block.round + 1;
        if next > self.view_after(&self.highest_qc)
            && let tally = self.votes.entry(block.round).or_default().add(
                author,
                block.digest,
                host.stake(author),
            )
            && host.completes_quorum(tally, author)
        {
            self.raise_qc(block);
            if next >= self.asking && self.leader(next, host) == host.me() {
                host.set_alarm(Alarm::Lead, next, host.block_interval());
            }
        }
    }

    pub(super) fn on_alarm(&mut self, alarm: Alarm, view: u32, host: &mut Host<'_, '_>) {
        match alarm {
            Alarm::Lead if view >= self.asking => {
                self.ready = Some(view);
                if view > self.view { self.enter(view, host) } else { self.on_work(host) }
            }
            Alarm::Round if view == self.view && view == self.asking => {
                self.is_timing = false;
                if host.has_work(&host.tip()) && host.has_waited_for_work(host.doubled_timeout(0)) {
                    host.time_out();
                    self.ask_for(self.view_after_timeout(host), host);
                } else {
                    self.on_work(host);
                }
            }
            Alarm::Resend if view == self.asking && view > self.view => {
                host.time_out();
                self.ask_for(view, host);
            }
            _ => {}
        }
    }

    /// A node that has voted is in the next view, and a timeout blames that view's leader. But a
    /// leader that splits the votes would then cost its successor's view too, every time. So once
    /// that has happened, the successor gets its view by NEW-VIEWs.
    fn view_after_timeout(&self, host: &Host<'_, '_>) -> u32 {
        let came_by_voting = self.view > 0 && self.ready != Some(self.view);
        let Backoff { since_commit, has_split_votes, .. } = self.backoff;
        let retries = came_by_voting && has_split_votes && since_commit >= FAILURES_UNTIL_RETRY;
        if retries && !host.has_stable_proposer() {
            self.view
        } else {
            next_leaders_view(self.view, host)
        }
    }

    fn ask_for(&mut self, view: u32, host: &mut Host<'_, '_>) {
        (self.view, self.asking) = (self.view.min(view - 1), view);
        host.set_alarm(Alarm::Resend, view, host.doubled_timeout(0));
        let certificate =
            Some(Certificate { round: self.highest_qc.round, block: self.highest_qc.clone() });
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

    fn on_new_view(&mut self, message: &Message, host: &mut Host<'_, '_>) {
        for Report { certificate, vote, .. } in message.reports() {
            certificate.iter().for_each(|certificate| self.raise_qc(&certificate.block));
            vote.iter().for_each(|block| self.on_vote(message.author, block, host));
        }
        self.asks.note(message.author, message.round, host.stake(message.author));
        let honest_view = self.asks.reached_by(host.faults() + 1);
        if honest_view > self.asking {
            self.ask_for(honest_view, host);
        } else if self.asking > self.view && self.asks.reached_by(host.quorum()) >= self.asking {
            let proven = self.view_after(&self.highest_qc);
            self.backoff.has_split_votes |=
                self.last_vote.as_ref().is_some_and(|block| block.round >= proven);
            self.backoff.since_commit += 1;
            self.backoff.in_a_row += 1;
            self.ready = Some(self.asking);
            self.enter(self.asking, host);
        } else {
            self.on_work(host);
        }
    }
}
