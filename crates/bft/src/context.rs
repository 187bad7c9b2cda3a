//! The [`Host`] of a real run: sizes and costs of messages, timers, and building blocks.

use std::marker::PhantomData;
use std::sync::Arc;

use chainsim_node::engine::{Context, NodeId, Span, Time};
use chainsim_node::network::Parcel;
use chainsim_node::voting::{
    Address, Block, CatchUp, Chain, Committee, Conduct, Draft, Epoch, Path, Sighting, SyncTimer,
    Syncing, Voter,
};

use crate::config::{Algorithm, Config};
use crate::host::{Alarm, Host};
use crate::message::{Kind, Message};
use crate::settings::BftSettings;
use crate::world::World;

const DIGEST_BYTES: u64 = 40;

pub(crate) enum Timer {
    /// It is void unless the replica is still in that generation.
    Task {
        generation: u32,
        task: Task,
    },
    Sync(SyncTimer),
}

impl From<SyncTimer> for Timer {
    fn from(timer: SyncTimer) -> Self {
        Self::Sync(timer)
    }
}

pub(crate) enum Task {
    Alarm(Alarm, u32),
    Rested,
    /// A transaction may have arrived.
    Work,
    Built(Arc<Block>),
    /// A proposal that was held back is due.
    Release(Box<Message>),
    /// The node has checked certificates that were new to it.
    Checked(Box<Message>),
    /// A node that is about to be a member asks the others how far they are.
    Poll,
}

/// The node of this family.
pub(crate) trait BftNode<'a>:
    Syncing<Message = Message, Timer = Timer, Shared = World<'a>, Observation = Sighting>
{
}

impl<'a, P: Syncing<Message = Message, Timer = Timer, Shared = World<'a>, Observation = Sighting>>
    BftNode<'a> for P
{
}

pub(crate) struct Decision {
    pub(crate) block: Arc<Block>,
    pub(crate) round: u32,
    pub(crate) path: Path,
    pub(crate) announces: bool,
}

/// The part of a replica that its algorithm acts on.
pub(crate) struct State {
    pub(crate) me: NodeId,
    pub(crate) tip: Arc<Block>,
    /// Those that hold after the tip.
    pub(crate) config: Arc<Config>,
    pub(crate) epoch: Arc<Epoch>,
    /// The latest version of the configuration that the node has heard of.
    pub(crate) known_config: u32,
    /// Timers of earlier generations are void.
    pub(crate) generation: u32,
    /// The round for which it is building a block.
    pub(crate) building: Option<u32>,
    pub(crate) looks_again_at: Time,
    pub(crate) catch_up: CatchUp,
    proposal_delay: Span,
    /// These two are acted on once the algorithm has returned.
    pub(crate) decision: Option<Decision>,
    pub(crate) has_timed_out: bool,
}

impl State {
    pub(crate) fn new(me: NodeId, World { model, ledger, configs, .. }: &World<'_>) -> Self {
        Self {
            me,
            tip: ledger.genesis.clone(),
            config: configs[0].clone(),
            epoch: ledger.epochs[0].clone(),
            known_config: 0,
            generation: 0,
            building: None,
            looks_again_at: Time::NEVER,
            catch_up: CatchUp::new(model.settings.sync, model.settings.cpu.block_check.0),
            proposal_delay: Span::ZERO,
            decision: None,
            has_timed_out: false,
        }
    }

    pub(crate) fn void_timers(&mut self) {
        self.generation = self.generation.wrapping_add(1);
        self.building = None;
        self.looks_again_at = Time::NEVER;
    }

    pub(crate) fn commit<'a, P: BftNode<'a>>(
        &mut self,
        block: &Arc<Block>,
        path: Path,
        cx: &mut Context<P>,
    ) {
        cx.commit_next(block, path);
        self.tip = block.clone();
        self.catch_up.on_commit();
        if block.next_epoch != block.epoch {
            self.config = cx.shared().configs[block.next_epoch as usize].clone();
            self.epoch = cx.shared().ledger.epochs[block.next_epoch as usize].clone();
            self.known_config = self.known_config.max(block.next_epoch);
            self.proposal_delay = Span::ZERO;
        }
    }
}

/// Sends a message whose parcel is given without what every message costs.
pub(crate) fn transmit<'a, P>(
    to: Option<NodeId>,
    message: Message,
    parcel: Parcel,
    cx: &mut Context<P>,
) where
    P: Voter<Message = Message, Shared = World<'a>, Observation = Sighting>,
{
    let World { model, ledger, is_watched, .. } = cx.shared();
    let bytes = parcel.bytes.saturating_add(model.settings.message_base_size.0 as u64);
    // Most certificates are stale when they arrive, so their receiver decides whether to check them.
    let is_checked = message.kind != Kind::Certificate;
    let work = parcel.work + model.settings.cpu.message_check.0 * is_checked.into();
    if *is_watched && ledger.conduct[message.author.index()] != Conduct::Silent {
        cx.observe(Sighting::Sent { gist: message.gist(), to, bytes });
    }
    cx.post(Address { to, epoch: message.epoch }, message, Parcel { bytes, work, ..parcel });
}

pub(crate) struct RunHost<'x, 'a, P: Voter> {
    state: &'x mut State,
    cx: &'x mut Context<P>,
    run: PhantomData<&'a ()>,
}

impl<'x, 'a, P: BftNode<'a>> RunHost<'x, 'a, P> {
    #[inline(always)]
    pub(crate) fn new(state: &'x mut State, cx: &'x mut Context<P>) -> Self {
        Self { state, cx, run: PhantomData }
    }

    pub(crate) fn set_timer(&mut self, time: Time, task: Task) {
        self.cx.set_timer(time, Timer::Task { generation: self.state.generation, task });
    }

    fn room(&self) -> u64 {
        self.cx.shared().model.room(&self.state.config)
    }

    /// Announces a decided block to the members, and to those that it makes members. Where messages
    /// queue, the block is not sent to the members a second time.
    pub(crate) fn announce(&mut self, round: u32, block: &Arc<Block>) {
        let message = Message::with_block(Kind::Decided, round, block, Vec::new());
        self.broadcast(Message { is_bare: self.cx.network().has_queues(), ..message.clone() });
        if block.next_epoch != block.epoch {
            let next = self.cx.shared().ledger.epochs[block.next_epoch as usize].clone();
            for &node in &next.members {
                if !self.state.epoch.has(node) {
                    self.post(Some(node), message.clone());
                }
            }
        }
    }

    /// The size of what a message holds, and the time to check that.
    fn parcel(&self, message: &Message) -> Parcel {
        let settings = self.settings();
        match (message.kind, message.block()) {
            (Kind::Proposal | Kind::Decided, Some(block)) if !message.is_bare => Parcel {
                work: settings.cpu.block_check.0 + block.check_time,
                ..Parcel::of(block.bytes)
            },
            (Kind::RoundChange, _) if self.state.config.algorithm != Algorithm::HotStuff => {
                let blocks = message.reports().iter().filter_map(|report| {
                    report
                        .certificate
                        .as_ref()
                        .map(|prepared| &prepared.block)
                        .or(report.vote.as_ref())
                });
                Parcel::of(blocks.map(|block| block.bytes).sum())
            }
            (Kind::Certificate, _) => {
                Parcel::of(DIGEST_BYTES * message.proofs().len().max(1) as u64)
            }
            (Kind::Config, _) if !message.is_bare => {
                Parcel::of(settings.switching.spread.map_or(0, |spread| spread.size.0 as u64))
            }
            _ => Parcel::of(DIGEST_BYTES),
        }
    }

    fn send(&mut self, to: Option<NodeId>, message: Message, parcel: Parcel) {
        let State { me: author, tip, proposal_delay, .. } = &*self.state;
        if self.stake(*author) == 0 && !matches!(message.kind, Kind::Decided | Kind::Config) {
            return;
        }
        let message =
            Message { author: *author, epoch: tip.next_epoch, height: tip.height + 1, ..message };
        let mut delay = Span::ZERO;
        if message.kind == Kind::Proposal {
            let conduct = self.cx.shared().ledger.conduct[author.index()];
            delay = *proposal_delay + conduct.leader_delay(self.cx.rng());
        }
        if delay > Span::ZERO {
            self.set_timer(self.cx.now() + delay, Task::Release(Box::new(message)));
        } else {
            transmit(to, message, parcel, self.cx);
        }
    }

    pub(crate) fn release(&mut self, proposal: Message) {
        let parcel = self.parcel(&proposal);
        transmit(None, proposal, parcel, self.cx);
    }
}

impl<'a, P: BftNode<'a>> Host for RunHost<'_, 'a, P> {
    fn me(&self) -> NodeId {
        self.state.me
    }

    fn now(&self) -> Time {
        self.cx.now()
    }

    fn settings(&self) -> &BftSettings {
        &self.cx.shared().model.settings
    }

    #[inline(always)]
    fn committee(&self) -> &Committee {
        &self.state.epoch.committee
    }

    fn block_interval(&self) -> Span {
        self.state.config.block_interval
    }

    fn tip(&self) -> &Arc<Block> {
        &self.state.tip
    }

    fn post(&mut self, to: Option<NodeId>, message: Message) {
        let parcel = self.parcel(&message);
        self.send(to, message, parcel);
    }

    fn broadcast_vote(&mut self, kind: Kind, round: u32, block: &Block) {
        let bytes = if self.settings().votes_carry_block { block.bytes } else { DIGEST_BYTES };
        self.send(None, Message::new(kind, round, block.digest), Parcel::of(bytes));
    }

    fn delay_proposals(&mut self, delay: Span) {
        self.state.proposal_delay = delay;
    }

    fn set_alarm(&mut self, alarm: Alarm, round: u32, after: Span) {
        self.set_timer(self.cx.now() + after, Task::Alarm(alarm, round));
    }

    fn start_round(&mut self, round: u32, attempt: u32) {
        self.cx.observe(Sighting::RoundStarted {
            height: self.state.tip.height + 1,
            round,
            attempt,
            is_change: attempt > 0 && !self.state.config.algorithm.nullifies(),
        });
        if self.cx.shared().model.watches_rounds {
            self.cx.pause();
        }
    }

    fn leave_nullified(&mut self, view: u32) {
        self.cx.observe(Sighting::Nullified { epoch: self.state.tip.next_epoch, view });
        self.cx.offer_pause();
    }

    fn time_out(&mut self) {
        self.state.has_timed_out = true;
        self.cx.observe(Sighting::TimedOut);
        self.cx.offer_pause();
    }

    fn has_work(&mut self) -> bool {
        let room = self.room();
        let first = self.cx.first_work(&self.state.tip, room);
        let has_work = first <= self.cx.now() || self.settings().empty_blocks;
        if !has_work && first < self.state.looks_again_at {
            self.state.looks_again_at = first;
            self.set_timer(first, Task::Work);
        }
        has_work
    }

    fn has_waited_for_work(&mut self, span: Span) -> bool {
        self.settings().empty_blocks || self.cx.has_waited(&self.state.tip, span)
    }

    fn build(&mut self, round: u32, parent: Option<&Arc<Block>>) {
        if self.state.building == Some(round) || parent.is_none() && !self.has_work() {
            return;
        }
        let (settings, epoch) = (&self.cx.shared().model.settings, self.state.tip.next_epoch);
        // A chained algorithm counts its views from the start of its epoch.
        let views_before = parent.filter(|parent| parent.height > 0 && parent.epoch == epoch);
        let turns = match self.has_stable_proposer() && !self.state.config.algorithm.nullifies() {
            true if parent.is_some() => 0,
            true => round,
            false => round + 1 - views_before.map_or(0, |parent| parent.round + 1),
        };
        let parent = parent.unwrap_or(&self.state.tip);
        let draft = Draft {
            round,
            max_bytes: self.room(),
            base_bytes: settings.block_base_size.0 as u64,
            epoch,
            next_epoch: self.state.known_config.max(parent.next_epoch),
            next_turn: parent.next_turn + u64::from(turns),
        };
        let block = self.cx.build(parent, draft);
        let time = settings.cpu.block_build.0
            + settings.cpu.block_build_per_tx.0 * block.txs
            + block.check_time;
        self.state.building = Some(round);
        self.cx.work(
            [time],
            Timer::Task { generation: self.state.generation, task: Task::Built(block) },
        );
    }

    fn decide(&mut self, block: &Arc<Block>, round: u32, path: Path) {
        let announces = self.proposer(round) == self.state.me;
        self.state.decision.get_or_insert_with(|| Decision {
            block: block.clone(),
            round,
            path,
            announces,
        });
    }

    fn decide_chain(
        &mut self,
        last: &Arc<Block>,
        missed: Vec<Arc<Block>>,
        leader: NodeId,
        path: Path,
    ) {
        let State { me, tip, catch_up, decision, .. } = self.state;
        if missed.is_empty() {
            *decision =
                Some(Decision { block: last.clone(), round: last.round, path, announces: false });
        } else if let Some(peer) =
            if leader == *me { CatchUp::any_neighbour(tip, self.cx) } else { Some(leader) }
        {
            // After a failure, the next proposal or timeout brings another try.
            catch_up.fetch_aside(peer, (missed, last), tip, self.cx);
        }
    }
}
