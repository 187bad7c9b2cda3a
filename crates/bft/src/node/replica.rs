//! The chain, the epochs and the backlog: all that stays when the protocol is switched.

use std::rc::Rc;

use chainsim_engine::{NodeId, Span, Time};

use super::host::{Decision, State};
use super::sync::{self, SyncBackoff};
use super::{Cx, Host, Task};
use crate::Path;
use crate::algorithms::Consensus;
use crate::block::Block;
use crate::message::{Kind, Message};
use crate::record::Seen;
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// It waits the block interval after a commit.
    Resting,
    /// It waits for a transaction or a message, and no round timer runs.
    Idle,
    Running,
    Syncing,
    /// It is no member in its epoch.
    Outside,
}

pub(crate) struct Replica {
    pub(crate) state: State,
    pub(crate) consensus: Consensus,
    pub(crate) phase: Phase,
    /// Whether round 0 of this height has started.
    pub(super) has_started: bool,
    rest_until: Time,
    /// Messages that came too early, in order of arrival.
    pub(crate) backlog: Vec<Message>,
    /// Whether some of those may have become current.
    is_backlog_stale: bool,
    pub(super) sync_backoff: SyncBackoff,
    /// By node: until when its requests for a decided block get no further answer.
    answered_until: Vec<Time>,
}

impl Replica {
    pub(super) fn new(
        node: NodeId,
        face: Option<bool>,
        genesis: &Rc<Block>,
        world: &World<'_>,
    ) -> Self {
        let state = State::new(node, face, genesis, world);
        Self {
            consensus: Consensus::new(state.config.algorithm, genesis),
            phase: Phase::Resting,
            has_started: false,
            rest_until: Time::ZERO + state.config.block_interval,
            backlog: Vec::new(),
            is_backlog_stale: false,
            sync_backoff: SyncBackoff::default(),
            answered_until: Vec::new(),
            state,
        }
    }

    pub(super) fn host<'x, 'a>(&'x mut self, cx: &'x mut Cx<'a>) -> Host<'x, 'a> {
        Host { state: &mut self.state, cx }
    }

    #[inline(always)]
    fn consult<'a>(
        &mut self,
        cx: &mut Cx<'a>,
        action: impl FnOnce(&mut Consensus, &mut Host<'_, 'a>),
    ) {
        action(&mut self.consensus, &mut Host { state: &mut self.state, cx });
    }

    pub(crate) fn proposer(&mut self, cx: &mut Cx<'_>) -> NodeId {
        self.consensus.proposer(&Host { state: &mut self.state, cx })
    }

    /// Takes part from now on, with fresh timers: at the start, and after a commit, a crash or a
    /// sync.
    pub(crate) fn rejoin(&mut self, cx: &mut Cx<'_>) {
        self.state.void_timers();
        self.is_backlog_stale = true;
        if !self.state.config.has(self.state.me) {
            self.phase = Phase::Outside;
            self.wait_outside(cx);
        } else if self.has_started {
            self.run(cx);
        } else {
            self.phase = Phase::Resting;
            let until = self.rest_until.max(cx.now());
            self.host(cx).set_timer(until, Task::Rested);
        }
    }

    fn run(&mut self, cx: &mut Cx<'_>) {
        (self.phase, self.has_started) = (Phase::Running, true);
        self.consult(cx, Consensus::resume);
    }

    /// The load has changed, or a transaction may have arrived.
    pub(crate) fn look_for_work(&mut self, cx: &mut Cx<'_>) {
        self.state.looks_again_at = Time::NEVER;
        let tip = self.state.tip.clone();
        if self.phase == Phase::Running {
            self.consult(cx, Consensus::on_work);
        } else if self.phase == Phase::Idle && self.host(cx).has_work(&tip) {
            self.run(cx);
        }
        self.follow_up(cx);
    }

    /// Hears of a configuration. If it was `told`, it passes that on.
    pub(crate) fn learn_config(&mut self, version: u32, is_told: bool, cx: &mut Cx<'_>) {
        if version > self.state.known_config {
            (self.state.known_config, self.is_backlog_stale) = (version, true);
            if is_told {
                self.host(cx).broadcast(Message::new(Kind::Config, version, 0));
            }
            self.follow_up(cx);
        }
    }

    #[inline(always)]
    pub(super) fn receive(&mut self, message: &Message, cx: &mut Cx<'_>) {
        self.handle(message, cx);
        if self.state.has_news() || self.is_backlog_stale {
            self.follow_up(cx);
        }
    }

    #[inline(always)]
    fn handle(&mut self, message: &Message, cx: &mut Cx<'_>) {
        let is_current =
            message.height == self.state.tip.height + 1 && message.epoch == self.state.tip.config;
        if is_current
            && self.phase == Phase::Running
            && message.payload.is_none()
            && message.kind != Kind::Config
        {
            self.consult(cx, |consensus, host| consensus.on_message(message, host));
        } else if message.height > self.state.tip.height
            || message.wants_decision
            || message.payload.is_some()
            || message.kind == Kind::Config
        {
            self.handle_unusual(message, cx);
        }
    }

    #[inline(never)]
    fn handle_unusual(&mut self, message: &Message, cx: &mut Cx<'_>) {
        let message = message.clone();
        let (tip, is_chained) =
            (self.state.tip.clone(), matches!(self.consensus, Consensus::HotStuff(_)));
        let is_behind = message.height <= tip.height;
        if message.wants_decision && is_behind && self.may_answer(message.author, cx) {
            self.host(cx).send(
                message.author,
                Message::with_block(Kind::Decided, tip.round, &tip, Vec::new()),
            );
        }
        let wanted_config = message.block().map_or(0, |block| block.config);
        match message.kind {
            Kind::Config => self.learn_config(message.round, false, cx),
            Kind::Decided => self.on_decided(&message, cx),
            _ if message.epoch < tip.config || is_behind && !is_chained => {}
            _ if self.phase == Phase::Outside => self.keep_outside(message, cx),
            _ if message.epoch > tip.config || message.height > tip.height + 1 && !is_chained => {
                self.backlog.push(message)
            }
            _ if matches!(self.phase, Phase::Resting | Phase::Syncing) => {
                self.backlog.push(message)
            }
            Kind::Proposal if wanted_config > self.state.known_config => {
                self.host(cx).fetch_config(wanted_config, message.author);
                self.backlog.push(message);
            }
            _ => {
                if self.phase == Phase::Idle {
                    self.run(cx);
                }
                self.consult(cx, |consensus, host| consensus.on_message(&message, host));
            }
        }
    }

    /// A stuck node asks several times over, and each answer is a whole block.
    fn may_answer(&mut self, node: NodeId, cx: &Cx<'_>) -> bool {
        self.answered_until.resize(cx.shared().peers.len(), Time::ZERO);
        let (until, timeout) =
            (&mut self.answered_until[node.index()], cx.shared().model.settings.round_timeout.0);
        let may = *until <= cx.now();
        if may {
            *until = cx.now() + Span::from_nanos(timeout.nanos() / 2);
        }
        may
    }

    fn on_decided(&mut self, message: &Message, cx: &mut Cx<'_>) {
        let Some(block) = message.block().filter(|block| block.height > self.state.tip.height)
        else {
            return;
        };
        if self.phase == Phase::Syncing || !cx.shared().takes_part(self.state.me) {
        } else if block.parent_digest == self.state.tip.digest {
            let is_it =
                |early: &Message| early.kind == Kind::Proposal && early.digest == block.digest;
            if !message.is_bare
                || self.consensus.holds(block.digest)
                || self.backlog.iter().any(is_it)
            {
                self.commit_up_to(block, Path::Announced, cx);
            }
        } else if block.height > self.state.tip.height + 1 {
            self.start_sync(message.author, cx);
        }
    }

    pub(super) fn on_task(&mut self, generation: u32, task: Task, cx: &mut Cx<'_>) {
        match task {
            Task::Config(version) => self.learn_config(version, false, cx),
            _ if generation != self.state.generation => return,
            Task::Alarm(alarm, round) => {
                self.consult(cx, |consensus, host| consensus.on_alarm(alarm, round, host))
            }
            Task::Rested => {
                (self.phase, self.is_backlog_stale) = (Phase::Idle, true);
                self.look_for_work(cx);
            }
            Task::Work if cx.now() < self.state.looks_again_at => {}
            Task::Work => self.look_for_work(cx),
            Task::Built(block) => {
                self.state.building = self.state.building.filter(|&round| round != block.round);
                self.consult(cx, |consensus, host| consensus.on_built(block, host));
            }
            Task::Fetched(peer, _) if !sync::answers(peer, self.state.me, cx) => {}
            Task::Fetched(_, block) => self.commit_up_to(&block, Path::Sync, cx),
            Task::Sync(step) => self.go_on_syncing(step, cx),
        }
        self.follow_up(cx);
    }

    /// Does what the protocol has asked for, and replays the backlog until nothing changes.
    #[inline(never)]
    pub(crate) fn follow_up(&mut self, cx: &mut Cx<'_>) {
        self.apply_news(cx);
        while std::mem::take(&mut self.is_backlog_stale)
            && !matches!(self.phase, Phase::Resting | Phase::Syncing)
        {
            for message in std::mem::take(&mut self.backlog) {
                self.handle(&message, cx);
                self.apply_news(cx);
            }
        }
    }

    fn apply_news(&mut self, cx: &mut Cx<'_>) {
        let has_timed_out = std::mem::take(&mut self.state.has_timed_out);
        if let Some(Decision { block, round, path, announces }) = self.state.decision.take() {
            if announces {
                self.host(cx).announce(round, &block);
            }
            self.commit_up_to(&block, path, cx);
        } else if has_timed_out {
            self.sync_if_behind(cx);
        }
    }

    /// Commits a block and its ancestors, and goes on from there.
    fn commit_up_to(&mut self, block: &Rc<Block>, path: Path, cx: &mut Cx<'_>) {
        if self.commit_chain(block, path, cx) {
            self.rejoin(cx);
        }
    }

    /// Returns whether the protocol has to start afresh.
    pub(super) fn commit_chain(&mut self, last: &Rc<Block>, path: Path, cx: &mut Cx<'_>) -> bool {
        let mut starts_afresh = false;
        for block in last.chain_above(&self.state.tip).unwrap_or_default() {
            // What HotStuff built on a block that ends its epoch is discarded.
            if block.epoch != self.state.tip.config {
                break;
            }
            self.state.commit(&block, cx);
            cx.observe(Seen::Committed {
                block: block.clone(),
                path,
                is_twin: self.state.face == Some(true),
            });
            match &mut self.consensus {
                Consensus::HotStuff(state) if block.config == block.epoch => {
                    state.on_commit(&block)
                }
                _ => {
                    self.consensus = Consensus::new(self.state.config.algorithm, &block);
                    self.rest_until = cx.now() + self.state.config.block_interval;
                    (self.has_started, starts_afresh) = (false, true);
                }
            }
            self.sync_backoff = SyncBackoff::default();
        }
        starts_afresh
    }
}
