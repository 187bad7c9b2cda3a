//! What Simplex and Minimmit have in common, as in Commonware's specifications of both.
//!
//! Each view has a leader, and ends with a *notarisation* of its block or with a *nullification*.
//! A [`Variant`] says how many votes make those, and when a block is final.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chainsim_node::engine::{NodeId, Span, Time};
use chainsim_node::voting::{Block, Digest, LastHeard, Path, Votes};

use super::certificates::Certificates;
use crate::host::{Alarm, Host};
use crate::message::{Kind, Message, Proof};

/// One node's vote in a view.
#[derive(Clone, Copy)]
pub(crate) struct Vote<'a> {
    pub(super) kind: Kind,
    pub(super) author: NodeId,
    pub(super) view: u32,
    /// None for NULLIFY.
    pub(super) block: Option<&'a Arc<Block>>,
}

/// The rules of one of the two protocols, and what they keep for each view.
pub(crate) trait Variant: Default {
    /// Whether finality has votes of its own. Those make a certificate, and a node that has voted
    /// for a block may then still give up on it by a timer.
    const HAS_FINALIZE: bool;

    /// The stake that makes a notarisation or a nullification.
    fn certificate_stake(host: &impl Host) -> u64;

    /// The node holds a new notarisation, and has not yet moved on for it.
    fn on_notarisation(views: &mut Views<Self>, block: &Arc<Block>, host: &mut impl Host);

    /// A vote has been counted. For NOTARIZE, `tally` is the stake that its block now has.
    fn on_vote(views: &mut Views<Self>, vote: Vote<'_>, tally: u64, host: &mut impl Host);
}

#[derive(Default)]
pub(super) struct View<V> {
    /// The leader's first.
    proposal: Option<Arc<Block>>,
    notarizes: Votes<Digest>,
    nullifies: Votes<()>,
    /// The block for which this node has sent NOTARIZE.
    pub(super) voted: Option<Arc<Block>>,
    pub(super) has_nullified: bool,
    pub(super) variant: V,
}

pub(crate) struct Views<V> {
    /// The last block of the epoch before.
    root: Arc<Block>,
    pub(super) current: u32,
    views: BTreeMap<u32, View<V>>,
    certificates: Certificates,
    /// The certificate that started the current view.
    entered_by: Option<Proof>,
    /// The block for which this node last sent FINALIZE.
    pub(super) last_finalize: Option<Arc<Block>>,
    /// Whether a leader has waited the block interval in the current view.
    may_lead: bool,
    /// Whether the current view's timers run, and its timer for resending.
    is_timing: bool,
    is_resending: bool,
    /// Whether it has asked for certificates since the view began, or since it last resent.
    has_asked: bool,
    failures_since_commit: u32,
    /// Since when it has entered views without a commit, and not asked whether it is behind.
    fruitless_since: Option<Time>,
    heard: LastHeard,
    /// The uncommitted blocks that reached it, with their heights.
    received: BTreeSet<(u64, Digest)>,
}

impl<V: Variant> Views<V> {
    pub(super) fn new(root: &Arc<Block>) -> Box<Self> {
        Box::new(Self {
            root: root.clone(),
            current: 0,
            views: BTreeMap::new(),
            certificates: Certificates::new(root),
            entered_by: None,
            last_finalize: None,
            may_lead: true,
            is_timing: false,
            is_resending: false,
            has_asked: false,
            failures_since_commit: 0,
            fruitless_since: None,
            heard: LastHeard::default(),
            received: BTreeSet::new(),
        })
    }

    pub(super) fn view(&mut self, view: u32) -> &mut View<V> {
        self.views.entry(view).or_default()
    }

    pub(super) fn leader(&self, view: u32, host: &impl Host) -> NodeId {
        host.proposer_after(&self.root, view)
    }

    pub(super) fn receive(&mut self, block: &Block) {
        self.received.insert((block.height, block.digest));
    }

    pub(super) fn has_received(&self, block: &Block) -> bool {
        self.received.contains(&(block.height, block.digest))
    }

    pub(super) fn has_news_in(&self, message: &Message) -> bool {
        message.proofs().iter().any(|proof| self.certificates.is_new(proof))
    }

    pub(super) fn resume(&mut self, host: &mut impl Host) {
        self.heard.listen(host.now());
        self.enter(self.current, Span::ZERO, host);
    }

    fn move_to(&mut self, view: u32, may_lead: bool) {
        self.current = view;
        self.may_lead = may_lead;
        self.is_timing = false;
        self.is_resending = false;
        self.has_asked = false;
    }

    fn enter(&mut self, view: u32, interval: Span, host: &mut impl Host) {
        self.move_to(view, interval == Span::ZERO);
        host.start_round(view, self.failures_since_commit);
        // Views may go on among nodes that have missed the end of their epoch.
        if *self.fruitless_since.get_or_insert(host.now()) + host.doubled_timeout(0) < host.now() {
            self.fruitless_since = None;
            host.time_out();
        }
        if !self.may_lead && self.leader(view, host) == host.me() {
            host.set_alarm(Alarm::Lead, view, interval);
        }
        self.on_work(host);
        self.try_vote(host);
    }

    /// Time runs, and blocks are made, only while some transaction is not committed.
    pub(super) fn on_work(&mut self, host: &mut impl Host) {
        let (view, timers) = (self.current, host.settings().simplex);
        if !host.has_work() {
            return;
        }
        if !std::mem::replace(&mut self.is_resending, true) {
            host.set_alarm(Alarm::Resend, view, host.block_interval() + host.doubled_timeout(0));
        }
        if !std::mem::replace(&mut self.is_timing, true) {
            host.set_alarm(Alarm::Propose, view, host.block_interval() + timers.leader_timeout.0);
            if V::HAS_FINALIZE {
                let advance = host.block_interval() + timers.advance_timeout.0;
                host.set_alarm(Alarm::Round, view, advance);
            }
            if self.is_silent(self.leader(view, host), host) && self.view(view).voted.is_none() {
                return self.nullify(host);
            }
        }
        self.try_propose(host);
    }

    /// Whether, for `skip-after`, the node has heard from a quorum but not from the leader.
    fn is_silent(&self, leader: NodeId, host: &impl Host) -> bool {
        let span = host.settings().simplex.skip_after.0;
        let is_heard = |node| node == host.me() || self.heard.silent_at(node, span) > host.now();
        let heard = || host.committee().stake_of(is_heard);
        !is_heard(leader) && heard() >= host.quorum()
    }

    /// The leader extends the highest notarised block, past nullified views only.
    fn try_propose(&mut self, host: &mut impl Host) {
        let view = self.current;
        let has_spoken = self.view(view).voted.is_some() || self.view(view).has_nullified;
        if !self.may_lead || has_spoken || self.leader(view, host) != host.me() || !host.has_work()
        {
            return;
        }
        let forgets = !host.has_locks() && matches!(self.entered_by, Some(Proof::Nullification(_)));
        let parent =
            if forgets { Some(host.tip()) } else { self.certificates.parents(view).next() };
        match parent.cloned() {
            Some(parent) => host.build(view, Some(&parent)),
            None => self.ask_for_certificates(None, host),
        }
    }

    /// The proposal is also the leader's NOTARIZE.
    pub(super) fn on_built(&mut self, block: Arc<Block>, host: &mut impl Host) {
        let (is_current, view) = (block.round == self.current, self.view(self.current));
        if is_current && view.voted.is_none() && !view.has_nullified {
            view.voted = Some(block.clone()).filter(|block| !block.is_invalid);
            host.broadcast(Message::with_block(Kind::Proposal, block.round, &block, Vec::new()));
            self.on_proposal(&block, host);
        }
    }

    fn ask_for_certificates(&mut self, peer: Option<NodeId>, host: &mut impl Host) {
        if !std::mem::replace(&mut self.has_asked, true) {
            let request = Message::new(Kind::Certificate, self.current, 0);
            host.post(peer, Message { is_bare: true, ..request });
        }
    }

    pub(super) fn on_message(&mut self, message: &Message, host: &mut impl Host) {
        let Message { kind, author, round: view, .. } = *message;
        self.heard.note(author, host.now());
        match (kind, message.block()) {
            (Kind::Proposal, Some(block)) if author == self.leader(view, host) => {
                self.on_proposal(block, host)
            }
            (Kind::Notarize | Kind::Nullify | Kind::Finalize, block) => {
                self.count(Vote { kind, author, view, block }, host)
            }
            (Kind::Certificate, _) if message.is_bare => {
                host.post(Some(author), Message::certificates(self.certificates.below(view)))
            }
            (Kind::Certificate, _) => {
                message.proofs().iter().for_each(|proof| self.on_certificate(proof, host))
            }
            _ => {}
        }
    }

    fn on_proposal(&mut self, block: &Arc<Block>, host: &mut impl Host) {
        let (author, view) = (block.proposer, block.round);
        if view >= self.certificates.first_open {
            self.view(view).proposal.get_or_insert_with(|| block.clone());
        }
        if !block.is_invalid && block.height > host.tip().height {
            self.receive(block);
            self.count(Vote { kind: Kind::Notarize, author, view, block: Some(block) }, host);
            self.try_commit(host);
        }
        self.try_vote(host);
    }

    /// A node votes once a view, for a proposal whose parent it can justify, and never after its
    /// own NULLIFY.
    fn try_vote(&mut self, host: &mut impl Host) {
        let current = self.current;
        let view = self.view(current);
        let has_spoken = view.voted.is_some() || view.has_nullified;
        let Some(block) = view.proposal.clone().filter(|_| !has_spoken) else { return };
        let is_parent = |parent: &Arc<Block>| parent.digest == block.parent_digest;
        if block.is_invalid {
            self.nullify(host);
        } else if !host.has_locks() || self.certificates.parents(current).any(is_parent) {
            self.notarize(&block, host);
        } else {
            self.ask_for_certificates(Some(block.proposer), host);
        }
    }

    pub(super) fn notarize(&mut self, block: &Arc<Block>, host: &mut impl Host) {
        self.view(block.round).voted = Some(block.clone());
        self.cast(Kind::Notarize, block.round, Some(block), host);
    }

    pub(super) fn nullify(&mut self, host: &mut impl Host) {
        if !std::mem::replace(&mut self.view(self.current).has_nullified, true) {
            self.cast(Kind::Nullify, self.current, None, host);
        }
    }

    /// A node's own vote counts at once.
    pub(super) fn cast(
        &mut self,
        kind: Kind,
        view: u32,
        block: Option<&Arc<Block>>,
        host: &mut impl Host,
    ) {
        host.broadcast(vote_message(kind, view, block));
        self.count(Vote { kind, author: host.me(), view, block }, host);
    }

    fn count(&mut self, vote: Vote<'_>, host: &mut impl Host) {
        let (Vote { kind, author, view, block }, stake) = (vote, host.stake(vote.author));
        if view < self.certificates.first_open {
            return;
        }
        let tally = match (kind, block) {
            (Kind::Notarize, Some(block)) => {
                self.view(view).notarizes.add(author, block.digest, stake)
            }
            (Kind::Nullify, _) => self.view(view).nullifies.add(author, (), stake),
            _ => 0,
        };
        if host.completes(V::certificate_stake(host), tally, author) {
            let proof = block.cloned().map_or(Proof::Nullification(view), Proof::Notarisation);
            self.on_certificate(&proof, host);
        }
        if view >= self.certificates.first_open {
            V::on_vote(self, vote, tally, host);
        }
    }

    /// A certificate, formed or received, of this view or a later one starts the view after that.
    pub(super) fn on_certificate(&mut self, proof: &Proof, host: &mut impl Host) {
        if !self.certificates.is_new(proof) {
            return;
        }
        self.keep(proof);
        let is_certificate = V::HAS_FINALIZE || !matches!(proof, Proof::Finalisation(_));
        if is_certificate && host.settings().simplex.forward_certificates {
            host.broadcast(Message::certificates(vec![proof.clone()]));
        }
        match proof {
            Proof::Notarisation(block) => {
                V::on_notarisation(self, block, host);
                if host.settings().r#unsafe.early_commit {
                    self.on_certificate(&Proof::Finalisation(block.clone()), host);
                }
            }
            &Proof::Nullification(view) if view >= self.current => {
                self.failures_since_commit += 1;
                host.leave_nullified(view);
            }
            Proof::Nullification(_) => {}
            Proof::Finalisation(_) => self.try_commit(host),
        }
        if proof.view() >= self.current {
            self.entered_by = Some(proof.clone());
            self.enter(proof.view() + 1, host.block_interval(), host);
        } else {
            self.try_vote(host);
            self.try_propose(host);
        }
    }

    fn keep(&mut self, proof: &Proof) {
        self.certificates.add(proof);
        if let Proof::Finalisation(block) = proof {
            self.views = self.views.split_off(&(block.round + 1));
        }
    }

    /// A final block commits with its ancestors, once the node holds them all.
    fn try_commit(&mut self, host: &mut impl Host) {
        let last = &self.certificates.finalised;
        if let Some(mut missed) = last.chain_above(host.tip()) {
            missed.retain(|block| !self.has_received(block));
            let path = Path::of_round(self.failures_since_commit);
            host.decide_chain(last, missed, last.proposer, path);
        }
    }

    /// However the node came to commit it, a block is final.
    pub(super) fn on_commit(&mut self, block: &Arc<Block>) {
        let proof = Proof::Finalisation(block.clone());
        if self.certificates.is_new(&proof) {
            self.keep(&proof);
        }
        if block.round >= self.current {
            self.entered_by = Some(proof);
            self.move_to(block.round + 1, true);
        }
        self.failures_since_commit = 0;
        self.fruitless_since = None;
        self.received = self.received.split_off(&(block.height + 1, 0));
    }

    pub(super) fn on_alarm(&mut self, alarm: Alarm, view: u32, host: &mut impl Host) {
        let timers = host.settings().simplex;
        match alarm {
            _ if view != self.current && self.is_timing => {}
            // A fetched block may have moved the node on, and started no timer.
            _ if view != self.current => self.on_work(host),
            Alarm::Lead => {
                self.may_lead = true;
                self.try_propose(host);
            }
            Alarm::Propose if self.view(view).voted.is_some() => {}
            Alarm::Propose => self.on_timeout(timers.leader_timeout.0, host),
            Alarm::Round => self.on_timeout(timers.advance_timeout.0, host),
            _ => self.resend(host),
        }
    }

    /// The timers start again if the work that started them is done.
    fn on_timeout(&mut self, timeout: Span, host: &mut impl Host) {
        if host.has_work() && host.has_waited_for_work(timeout) {
            self.nullify(host);
        } else if std::mem::take(&mut self.is_timing) {
            self.on_work(host);
        }
    }

    /// The papers assume that every message arrives in the end.
    fn resend(&mut self, host: &mut impl Host) {
        let current = self.current;
        self.is_resending = host.has_work();
        if !self.is_resending {
            return;
        }
        host.set_alarm(Alarm::Resend, current, host.doubled_timeout(0));
        host.time_out();
        if let Some(proof) = self.entered_by.clone() {
            host.broadcast(Message::certificates(vec![proof]));
        }
        if let Some(block) = &self.last_finalize {
            host.broadcast(vote_message(Kind::Finalize, block.round, Some(block)));
        }
        if let Some(block) = &self.view(current).voted {
            host.broadcast(vote_message(Kind::Notarize, current, Some(block)));
        }
        if self.view(current).has_nullified {
            host.broadcast(vote_message(Kind::Nullify, current, None));
        }
        self.has_asked = false;
        self.try_commit(host);
    }
}

fn vote_message(kind: Kind, view: u32, block: Option<&Arc<Block>>) -> Message {
    match block {
        Some(block) => Message::with_block(kind, view, block, Vec::new()),
        None => Message::new(kind, view, 0),
    }
}
