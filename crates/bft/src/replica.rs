//! One node: its chain, its epochs and its backlog, all of which stay when the algorithm is switched.

use std::marker::PhantomData;
use std::sync::Arc;

use chainsim_node::engine::{Context, NodeId, Protocol, Span, Time};
use chainsim_node::network::Parcel;
use chainsim_node::voting::{AnyNetwork, Block, Path, Sighting, SyncMessage, SyncStep, Syncing};

use crate::algorithms::Consensus;
use crate::context::{Decision, RunHost, State, Task, Timer, transmit};
use crate::host::Host;
use crate::message::{Kind, Message};
use crate::record::Recorder;
use crate::world::World;

pub(crate) type Cx<'a> = Context<Replica<'a>>;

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

pub(crate) struct Replica<'a> {
    pub(crate) state: State,
    pub(crate) consensus: Consensus,
    pub(crate) phase: Phase,
    /// The height and the epoch that it is deciding. Most messages need nothing else of the tip.
    current: (u64, u32),
    /// Which face of an equivocator it is.
    face: Option<bool>,
    is_watched: bool,
    /// Whether round 0 of this height has started.
    has_started: bool,
    rest_until: Time,
    /// Messages that came too early, in order of arrival.
    pub(crate) backlog: Vec<Message>,
    /// Whether some of those may have become current.
    is_backlog_stale: bool,
    /// By node: until when it gets no further answer or question from this one.
    quiet_until: Vec<Time>,
    run: PhantomData<&'a ()>,
}

impl<'a> Protocol for Replica<'a> {
    type Message = Message;
    type Timer = Timer;
    type Network = AnyNetwork<Message>;
    type Shared = World<'a>;
    type Observation = Sighting;
    type Observer = Recorder<'a>;

    #[inline(always)]
    fn on_message(&mut self, _: NodeId, message: Message, cx: &mut Cx<'a>) {
        if self.is_watched {
            Self::report(&message, cx);
        }
        self.handle(&message, cx);
        if self.state.decision.is_some() || self.state.has_timed_out || self.is_backlog_stale {
            self.follow_up(cx);
        }
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Cx<'a>) {
        match timer {
            Timer::Task { generation, task } if generation == self.state.generation => {
                self.on_task(task, cx)
            }
            Timer::Task { .. } => return,
            Timer::Sync(timer) => {
                let holds = |block: &Block| self.consensus.has_uncommitted(block);
                let step = self.state.catch_up.on_timer(timer, &self.state.tip, holds, cx);
                self.sync(step, cx);
            }
        }
        self.follow_up(cx);
    }
}

impl<'a> Syncing for Replica<'a> {
    const SYNC_KIND: u8 = Kind::Sync as u8;

    fn send_sync(to: NodeId, message: SyncMessage, parcel: Parcel, cx: &mut Cx<'a>) {
        transmit(Some(to), Message::sync(cx.node(), message), parcel, cx);
    }
}

impl<'a> Replica<'a> {
    pub(crate) fn new(node: NodeId, face: Option<bool>, world: &World<'a>) -> Self {
        let state = State::new(node, world);
        Self {
            consensus: Consensus::new(
                state.config.algorithm,
                &state.tip,
                (node, face),
                &world.ledger,
            ),
            phase: Phase::Resting,
            current: (1, 0),
            face,
            is_watched: world.is_watched,
            has_started: false,
            rest_until: Time::ZERO + state.config.block_interval,
            backlog: Vec::new(),
            is_backlog_stale: false,
            quiet_until: Vec::new(),
            state,
            run: PhantomData,
        }
    }

    #[inline(never)]
    fn report(message: &Message, cx: &mut Cx<'a>) {
        cx.observe(Sighting::Received(message.gist()));
    }

    fn host<'x>(&'x mut self, cx: &'x mut Cx<'a>) -> RunHost<'x, 'a, Self> {
        RunHost::new(&mut self.state, cx)
    }

    #[inline(always)]
    fn consult<R>(
        &mut self,
        cx: &mut Cx<'a>,
        action: impl FnOnce(&mut Consensus, &mut RunHost<'_, 'a, Self>) -> R,
    ) -> R {
        action(&mut self.consensus, &mut RunHost::new(&mut self.state, cx))
    }

    pub(crate) fn proposer(&mut self, cx: &mut Cx<'a>) -> NodeId {
        self.consult(cx, |consensus, host| consensus.proposer(host))
    }

    fn takes_part(&self, cx: &Cx<'a>) -> bool {
        cx.shared().ledger.takes_part(self.state.me, &self.state.tip)
    }

    /// Takes part from now on, with fresh timers: at the start, and after a commit, a crash or a
    /// sync.
    pub(crate) fn rejoin(&mut self, cx: &mut Cx<'a>) {
        self.state.void_timers();
        self.is_backlog_stale = true;
        if !self.state.epoch.has(self.state.me) {
            self.phase = Phase::Outside;
            self.poll_later(cx);
        } else if self.has_started {
            self.run(cx);
        } else {
            self.phase = Phase::Resting;
            let until = self.rest_until.max(cx.now());
            self.host(cx).set_timer(until, Task::Rested);
        }
    }

    /// The node is back from a crash.
    pub(crate) fn recover(&mut self, cx: &mut Cx<'a>) {
        self.state.catch_up.reset();
        let step =
            self.takes_part(cx).then(|| self.state.catch_up.ask_neighbours(&self.state.tip, cx));
        match step.flatten() {
            None => self.rejoin(cx),
            step => self.sync(step, cx),
        }
        self.follow_up(cx);
    }

    fn run(&mut self, cx: &mut Cx<'a>) {
        self.phase = Phase::Running;
        self.has_started = true;
        self.consult(cx, |consensus, host| consensus.resume(host));
    }

    /// The load has changed, or a transaction may have arrived.
    pub(crate) fn look_for_work(&mut self, cx: &mut Cx<'a>) {
        self.state.looks_again_at = Time::NEVER;
        if self.phase == Phase::Running {
            self.consult(cx, |consensus, host| consensus.on_work(host));
        } else if self.phase == Phase::Idle && self.host(cx).has_work() {
            self.run(cx);
        }
        self.follow_up(cx);
    }

    /// Hears of a configuration. If it was `told`, it passes that on.
    pub(crate) fn learn_config(&mut self, version: u32, is_told: bool, cx: &mut Cx<'a>) {
        if version > self.state.known_config {
            self.state.known_config = version;
            self.is_backlog_stale = true;
            if is_told {
                self.host(cx).broadcast(Message::new(Kind::Config, version, 0));
            }
            self.follow_up(cx);
        }
    }

    #[inline(always)]
    fn handle(&mut self, message: &Message, cx: &mut Cx<'a>) {
        let is_plain = message.payload.is_none() && message.kind != Kind::Config;
        if is_plain
            && (message.height, message.epoch) == self.current
            && self.phase == Phase::Running
        {
            self.consult(cx, |consensus, host| consensus.on_message(message, host));
        } else if !is_plain
            || message.height >= self.current.0
            || message.wants_decision
            || self.consensus.is_chained()
        {
            self.handle_unusual(message, cx);
        }
    }

    #[inline(never)]
    fn handle_unusual(&mut self, message: &Message, cx: &mut Cx<'a>) {
        let (author, (height, epoch)) = (message.author, self.current);
        let (is_behind, is_chained) = (message.height < height, self.consensus.is_chained());
        if message.wants_decision && is_behind && self.may_disturb(author, cx) {
            let tip = &self.state.tip;
            let answer = Message::with_block(Kind::Decided, tip.round, tip, Vec::new());
            self.host(cx).post(Some(author), answer);
        }
        let wanted_config = message.block().map_or(0, |block| block.next_epoch);
        match message.kind {
            Kind::Sync => {
                let sync = message.payload.as_ref().and_then(|payload| payload.sync.as_ref());
                let step = sync.and_then(|sync| {
                    self.state.catch_up.on_message((author, sync), &self.state.tip, cx)
                });
                self.sync(step, cx);
            }
            Kind::Config if message.is_bare => {
                self.host(cx).post(Some(author), Message::new(Kind::Config, message.round, 0))
            }
            Kind::Config => self.learn_config(message.round, false, cx),
            Kind::Decided => self.on_decided(message, cx),
            _ if message.epoch < epoch || is_behind && !is_chained => {}
            _ if self.phase == Phase::Outside => self.keep_outside(message, cx),
            _ if message.epoch > epoch
                || message.height > height && !is_chained
                || matches!(self.phase, Phase::Resting | Phase::Syncing) =>
            {
                self.backlog.push(message.clone())
            }
            Kind::Proposal if wanted_config > self.state.known_config => {
                let request =
                    Message { is_bare: true, ..Message::new(Kind::Config, wanted_config, 0) };
                self.host(cx).post(Some(author), request);
                self.backlog.push(message.clone());
            }
            _ => {
                if self.phase == Phase::Idle {
                    self.run(cx);
                }
                let check = cx.shared().model.settings.cpu.message_check.0;
                if check > Span::ZERO && self.consensus.has_news_in(message) {
                    let task = Task::Checked(Box::new(message.clone()));
                    cx.work([check], Timer::Task { generation: self.state.generation, task });
                } else {
                    self.consult(cx, |consensus, host| consensus.on_message(message, host));
                }
            }
        }
    }

    /// A stuck node asks several times over, and each answer is a whole block.
    fn may_disturb(&mut self, node: NodeId, cx: &Cx<'a>) -> bool {
        let World { model, ledger, .. } = cx.shared();
        self.quiet_until.resize(ledger.conduct.len(), Time::ZERO);
        let until = &mut self.quiet_until[node.index()];
        let may = *until <= cx.now();
        if may {
            *until = cx.now() + Span::from_nanos(model.settings.round_timeout.0.nanos() / 2);
        }
        may
    }

    fn on_decided(&mut self, message: &Message, cx: &mut Cx<'a>) {
        let Some(block) = message.block().filter(|block| block.height >= self.current.0) else {
            return;
        };
        if self.phase == Phase::Syncing || !self.takes_part(cx) {
        } else if block.parent_digest == self.state.tip.digest {
            let is_it =
                |early: &Message| early.kind == Kind::Proposal && early.digest == block.digest;
            if !message.is_bare
                || self.consensus.holds(block.digest)
                || self.backlog.iter().any(is_it)
            {
                self.commit_up_to(block, Path::Announced, cx);
            }
        } else {
            let step = self.state.catch_up.start(message.author, block, &self.state.tip, cx);
            self.sync(step, cx);
        }
    }

    /// A message of an epoch that has the node as a member calls it in.
    fn keep_outside(&mut self, message: &Message, cx: &mut Cx<'a>) {
        if cx.shared().ledger.epochs[message.epoch as usize].has(self.state.me) {
            self.backlog.push(message.clone());
            if self.may_disturb(message.author, cx) {
                let step = self.state.catch_up.ask(&[message.author], &self.state.tip, cx);
                self.sync(step, cx);
            }
        }
    }

    /// Nothing announces the blocks of a chained algorithm, so a joiner has to ask.
    fn poll_later(&mut self, cx: &mut Cx<'a>) {
        if self.takes_part(cx) {
            let time = cx.now() + cx.shared().model.settings.round_timeout.0;
            self.host(cx).set_timer(time, Task::Poll);
        }
    }

    fn on_task(&mut self, task: Task, cx: &mut Cx<'a>) {
        match task {
            Task::Alarm(alarm, round) => {
                self.consult(cx, |consensus, host| consensus.on_alarm(alarm, round, host))
            }
            Task::Rested => {
                self.phase = Phase::Idle;
                self.is_backlog_stale = true;
                self.look_for_work(cx);
            }
            Task::Work if cx.now() < self.state.looks_again_at => {}
            Task::Work => self.look_for_work(cx),
            Task::Built(block) => {
                self.state.building = self.state.building.filter(|&round| round != block.round);
                self.consult(cx, |consensus, host| consensus.on_built(block, host));
            }
            Task::Release(proposal) => self.host(cx).release(*proposal),
            Task::Checked(message) => {
                self.consult(cx, |consensus, host| consensus.on_message(&message, host))
            }
            Task::Poll => {
                let mut peers = cx.shared().ledger.latest_epoch().members.clone();
                peers.retain(|&peer| peer != self.state.me);
                cx.observe(Sighting::TimedOut);
                cx.offer_pause();
                self.poll_later(cx);
                let step = self.state.catch_up.ask(&peers, &self.state.tip, cx);
                self.sync(step, cx);
            }
        }
    }

    /// Does what catching up asks for.
    fn sync(&mut self, mut step: Option<SyncStep>, cx: &mut Cx<'a>) {
        while let Some(next) = step.take() {
            match next {
                SyncStep::Stop(peer) => {
                    self.phase = Phase::Syncing;
                    self.state.void_timers();
                    cx.observe(Sighting::SyncStarted(peer));
                }
                SyncStep::Commit(block) => {
                    self.commit_up_to(&block, Path::Sync, cx);
                    step = self.state.catch_up.go_on(&self.state.tip, cx);
                }
                SyncStep::Hold(blocks) => self.consensus.keep_uncommitted(&blocks),
                SyncStep::Resume => {
                    cx.observe(Sighting::Rejoined);
                    self.rejoin(cx);
                }
            }
        }
    }

    /// Does what the algorithm has asked for, and replays the backlog until nothing changes.
    #[inline(never)]
    fn follow_up(&mut self, cx: &mut Cx<'a>) {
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

    fn apply_news(&mut self, cx: &mut Cx<'a>) {
        let has_timed_out = std::mem::take(&mut self.state.has_timed_out);
        if let Some(Decision { block, round, path, announces }) = self.state.decision.take() {
            if announces {
                self.host(cx).announce(round, &block);
            }
            self.commit_up_to(&block, path, cx);
        } else if has_timed_out {
            let step = self.state.catch_up.on_timeout(&self.state.tip, cx);
            self.sync(step, cx);
        }
    }

    /// Commits a block and its ancestors and, unless the node is syncing, goes on from there.
    fn commit_up_to(&mut self, last: &Arc<Block>, path: Path, cx: &mut Cx<'a>) {
        let mut starts_afresh = false;
        for block in last.chain_above(&self.state.tip).unwrap_or_default() {
            // What a chained algorithm built on a block that ends its epoch is discarded.
            if block.epoch != self.current.1 {
                break;
            }
            self.state.commit(&block, path, cx);
            self.current = (block.height + 1, block.next_epoch);
            if block.next_epoch != block.epoch || !self.consensus.goes_on_after(&block) {
                let seat = (self.state.me, self.face);
                self.consensus =
                    Consensus::new(self.state.config.algorithm, &block, seat, &cx.shared().ledger);
                self.rest_until = cx.now() + self.state.config.block_interval;
                self.has_started = false;
                starts_afresh = true;
            }
        }
        if starts_afresh && self.phase != Phase::Syncing {
            self.rejoin(cx);
        }
    }
}
