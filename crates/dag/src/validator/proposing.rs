//! A node's own blocks, from their making to their certificate.

use std::sync::Arc;

use chainsim_node::custom::Recording;
use chainsim_node::engine::{NodeId, Span};
use chainsim_node::voting::{Conduct, Ordering, Sighting, Vertex, Votes};

use super::{Alarm, Cx, Timer, Validator, send, show};
use crate::block::{Block, BlockRef};
use crate::committer;
use crate::message::Message;
use crate::proposer::Due;
use crate::settings::CommitOn;

impl Validator {
    fn due(&mut self, cx: &Cx) -> Option<Due> {
        self.proposer.due(cx.now(), (&self.dag, &mut self.committer), (&self.rules, &self.settings))
    }

    /// Timers expire after the messages of their instant, so the node takes in all of those first.
    pub(super) fn plan_block(&mut self, cx: &mut Cx) {
        if let Some(due) = self.due(cx) {
            self.set_alarm(Alarm::Propose, due.time, cx);
        }
    }

    pub(super) fn try_propose(&mut self, cx: &mut Cx) {
        let Some(Due { time, is_timeout }) = self.due(cx) else { return };
        if time > cx.now() {
            return self.set_alarm(Alarm::Propose, time, cx);
        }
        let block = Arc::new(self.make_block(cx));
        self.report_block(&block, is_timeout, cx);
        let (reference, cpu) = (block.reference, self.settings.cpu);
        let work = cpu.block_build.0 + block.vertex.bundle.check_time;
        let leads = || self.rules.leaders(reference.round).contains(&cx.node());
        if matches!(self.conduct, Conduct::SlowLeader(_)) && self.rules.coin.is_none() && leads() {
            let time = cx.now() + work + self.conduct.leader_delay(cx.rng());
            cx.set_timer(time, Timer::Built(reference));
        } else {
            cx.work([work], Timer::Built(reference));
        }
        self.proposer.last = Some(block.clone());
        self.is_published = false;
        self.acks = Votes::default();
        self.dag.receive(block, false);
        if self.settings.commit_on == CommitOn::Proposal && self.committer.has_news {
            self.try_commit(cx);
        }
    }

    fn make_block(&mut self, cx: &mut Cx) -> Block {
        let reference = BlockRef { round: self.dag.quorum_round + 1, seat: self.proposer.seat };
        let parents = self.proposer.choose_parents(&self.dag, &self.rules);
        let parent_count = match reference.round {
            1 => self.rules.nodes().len(),
            _ => parents.previous.count_ones(..) + parents.older.len(),
        };
        let bundle = cx.take_bundle(&self.tip, self.settings.room(parent_count));
        Block {
            reference,
            vertex: Vertex {
                id: reference.id(),
                round: reference.round,
                author: cx.node(),
                created: cx.now(),
                bytes: self.settings.header_bytes(parent_count).saturating_add(bundle.bytes),
                check_time: self.settings.cpu.block_check.0 + bundle.check_time,
                bundle,
            },
            is_invalid: self.conduct == Conduct::InvalidBlocks,
            support: committer::support(reference.round, &parents, &self.dag, &self.rules),
            parent_count: parent_count as u32,
            parents,
        }
    }

    fn report_block(&self, block: &Block, is_timeout: bool, cx: &mut Cx) {
        let (round, last) = (block.reference.round, self.proposer.last.as_ref());
        let rounds = round - last.map_or(0, |last| last.reference.round);
        cx.measure("rounds", rounds.into());
        if let Some(last) = last {
            cx.measure_many("round_time_s", (cx.now() - last.vertex.created).secs(), rounds.into());
        }
        if is_timeout {
            cx.measure("round_timeouts", 1.0);
        }
        let height = self.tip.height + 1;
        cx.observe(Sighting::RoundStarted { height, round, attempt: 0, is_change: false }.into());
        let authors = block.parents.previous.ones().map(|seat| self.rules.author(seat as u32));
        cx.show_block(round, || authors.collect());
        show(None, block, &self.rules, cx);
    }

    pub(super) fn publish(&mut self, reference: BlockRef, cx: &mut Cx) {
        let is_new = |last: &Arc<Block>| last.reference == reference && !self.is_published;
        let Some(block) = self.proposer.last.clone().filter(is_new) else { return };
        self.is_published = true;
        cx.tell_twin(Message::Block(block.clone()));
        send(None, Message::Block(block), cx);
        self.plan_resend(cx);
        match self.rules.is_certified {
            true => self.on_ack(cx.node(), reference, cx),
            false => self.dag.certify(reference),
        }
    }

    /// Bullshark: a quorum of ACKs, its author's included, is a block's certificate.
    pub(super) fn on_ack(&mut self, from: NodeId, block: BlockRef, cx: &mut Cx) {
        if self.proposer.last.as_ref().is_some_and(|last| last.reference == block) {
            let had_quorum = self.acks.total() >= self.rules.quorum;
            if self.acks.add(from, (), self.rules.stake(from)) >= self.rules.quorum && !had_quorum {
                send(None, Message::Certificate(block), cx);
                self.dag.certify(block);
            }
        }
    }

    /// The wait starts once the copies can have left, and a round of such blocks can be checked.
    /// Otherwise resends would choke a full uplink or CPU.
    pub(super) fn plan_resend(&mut self, cx: &mut Cx) {
        let Some(last) = &self.proposer.last else { return };
        let sending =
            cx.network().uplink(cx.node()).map_or(0.0, |rate| last.vertex.bytes as f64 / rate);
        let round =
            (sending + last.vertex.check_time.secs()) * (self.rules.nodes().len() - 1) as f64;
        self.resend_at = cx.now() + Span::from_secs_f64(round) + self.settings.fetch_timeout.0;
        self.set_alarm(Alarm::Resend, self.resend_at, cx);
    }

    /// A node that cannot advance sends its last block again.
    pub(super) fn resend(&mut self, cx: &mut Cx) {
        if cx.now() < self.resend_at {
            return self.set_alarm(Alarm::Resend, self.resend_at, cx);
        }
        let is_stuck = self.is_published && !self.proposer.can_advance(&self.dag);
        if let Some(block) = self.proposer.last.clone().filter(|_| is_stuck) {
            // Under `commit-on: proposal`, only a higher horizon frees it from a block that is lost.
            self.try_commit(cx);
            let reference = block.reference;
            send(None, Message::Block(block), cx);
            if self.acks.total() >= self.rules.quorum {
                send(None, Message::Certificate(reference), cx);
            }
        }
        self.plan_resend(cx);
    }
}
