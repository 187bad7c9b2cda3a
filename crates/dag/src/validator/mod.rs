//! One node: it takes in blocks, and lets its parts act on them.

mod committing;
mod fetching;
mod proposing;

use std::sync::Arc;

use chainsim_node::custom::{Recorder, Recording, Seen, World};
use chainsim_node::engine::{Context, NodeId, Protocol, Time};
use chainsim_node::network::Parcel;
use chainsim_node::voting::{
    self, Address, AnyNetwork, CatchUp, Chain, Conduct, HasLedger, Ordering, SyncTimer, Votes,
};

use crate::block::{Block, BlockRef};
use crate::committer::Committer;
use crate::dag::{Dag, Progress};
use crate::message::Message;
use crate::proposer::Proposer;
use crate::rules::Rules;
use crate::settings::{CommitOn, DagSettings};
use crate::synchronizer::Synchronizer;

type Cx = Context<Validator>;

pub(crate) enum Timer {
    Alarm(Alarm),
    /// Its own block is ready to be sent.
    Built(BlockRef),
    Sync(Box<SyncTimer>),
}

/// Each has one time at most. A timer that expires before that time is void.
#[derive(Clone, Copy)]
pub(crate) enum Alarm {
    Propose,
    Fetch,
    Resend,
}

impl From<SyncTimer> for Timer {
    fn from(timer: SyncTimer) -> Self {
        Self::Sync(timer.into())
    }
}

/// A node of a DAG.
pub(crate) struct Validator {
    settings: Arc<DagSettings>,
    rules: Rules,
    conduct: Conduct,
    pub(crate) dag: Dag,
    pub(crate) proposer: Proposer,
    committer: Committer,
    synchronizer: Synchronizer,
    /// Its last commit.
    pub(crate) tip: Arc<voting::Block>,
    catch_up: CatchUp,
    is_fetching_commits: bool,
    /// Whether its last block has been sent, and the ACKs for that.
    is_published: bool,
    acks: Votes<()>,
    resend_at: Time,
    /// By `Alarm`.
    alarms: [Time; 3],
}

impl Protocol for Validator {
    type Message = Message;
    type Timer = Timer;
    type Network = AnyNetwork<Message>;
    type Shared = World<DagSettings>;
    type Observation = Seen;
    type Observer = Recorder;

    #[inline]
    fn on_message(&mut self, from: NodeId, message: Message, cx: &mut Cx) {
        if matches!(&message, Message::Block(block) if block.is_invalid) {
            return;
        }
        self.proposer.heard.note(from, cx.now());
        match message {
            Message::Block(block) => return self.on_block(from, block, cx),
            Message::Ack(block) => self.on_ack(from, block, cx),
            Message::Certificate(block) => {
                self.dag.certify(block);
                if self.dag.lacks(block) {
                    self.suspend(block, from, cx);
                }
            }
            Message::Fetch(request) => self.serve(from, &request, cx),
            Message::Fetched(blocks) => self.on_fetched(from, &blocks, cx),
            Message::Sync(message) => {
                let step = self.catch_up.on_message((from, &message), &self.tip, cx);
                self.sync(step, cx);
            }
        }
        self.take_in(cx);
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Cx) {
        match timer {
            Timer::Alarm(alarm) if cx.now() < self.alarms[alarm as usize] => return,
            Timer::Alarm(alarm) => {
                self.alarms[alarm as usize] = Time::NEVER;
                match alarm {
                    Alarm::Propose => self.try_propose(cx),
                    Alarm::Fetch => self.fetch(cx),
                    Alarm::Resend => self.resend(cx),
                }
            }
            Timer::Built(block) => self.publish(block, cx),
            Timer::Sync(timer) => {
                let step = self.catch_up.on_timer(*timer, &self.tip, |_| false, cx);
                self.sync(step, cx);
            }
        }
        self.take_in(cx);
    }
}

/// Sends a message to one node or to all. Its parcel is given without what every message costs.
fn transmit(to: Option<NodeId>, message: Message, parcel: Parcel, cx: &mut Cx) {
    let bytes = parcel.bytes.saturating_add(cx.shared().settings.message_base_size.0 as u64);
    cx.post(Address { to, epoch: 0 }, message, Parcel { bytes, ..parcel });
}

fn send(to: Option<NodeId>, message: Message, cx: &mut Cx) {
    let parcel = message.parcel(&cx.shared().settings);
    transmit(to, message, parcel, cx);
}

/// Puts a block in the trace and the replay.
#[inline]
fn show(from: Option<NodeId>, block: &Block, rules: &Rules, cx: &mut Cx) {
    if cx.shared().is_watched() {
        let (author, round) = (cx.shared().roster.name(block.vertex.author), block.reference.round);
        let twin = ["", ", twin"][rules.face(block.reference.seat)];
        let item = format!("round {round} of {author}{twin}");
        cx.show(from, "block", || item);
    }
}

impl Validator {
    pub(crate) fn at_genesis(node: NodeId, world: &World<DagSettings>) -> Self {
        let conduct = &world.ledger().conduct;
        let has_twins = conduct.iter().any(|own| matches!(own, Conduct::Equivocate { .. }));
        let rules = Rules::new(&world.settings, world.epoch(), world.coin(), has_twins);
        Self {
            settings: world.settings.clone(),
            conduct: conduct[node.index()],
            dag: Dag::new(rules.seat_count()),
            proposer: Proposer::new(rules.seats(node).start),
            committer: Committer::new(),
            synchronizer: Synchronizer::default(),
            tip: world.genesis(),
            catch_up: CatchUp::of_dag(),
            is_fetching_commits: false,
            is_published: true,
            acks: Votes::default(),
            resend_at: Time::NEVER,
            alarms: [Time::NEVER; 3],
            rules,
        }
    }

    /// At the start, and after a crash. All survives a crash but the timers.
    pub(crate) fn resume(&mut self, cx: &mut Cx) {
        self.proposer.seat |= u32::from(cx.is_second_face());
        self.proposer.heard.listen(cx.now());
        self.alarms = [Time::NEVER; 3];
        self.catch_up.reset();
        self.is_fetching_commits = false;
        if let Some(last) = &self.proposer.last {
            self.publish(last.reference, cx);
            self.plan_resend(cx);
        }
        self.fetch(cx);
        self.take_in(cx);
        self.plan_block(cx);
    }

    /// Brings an alarm forward to a time, unless it is due sooner.
    fn set_alarm(&mut self, alarm: Alarm, time: Time, cx: &mut Cx) {
        let time = time.max(cx.now());
        if time < self.alarms[alarm as usize] {
            self.alarms[alarm as usize] = time;
            cx.set_timer(time, Timer::Alarm(alarm));
        }
    }

    #[inline]
    fn on_block(&mut self, from: NodeId, block: Arc<Block>, cx: &mut Cx) {
        let reference = block.reference;
        show(Some(from), &block, &self.rules, cx);
        if self.dag.receive(block, !self.rules.is_certified) {
            self.take_in(cx);
            if !self.dag.is_complete(reference) {
                self.suspend(reference, from, cx);
            }
        } else if self.rules.is_certified && self.dag.is_complete(reference) {
            self.acknowledge(reference, cx);
        }
    }

    /// Bullshark: a node that holds a block's parents answers with an ACK, but not for both twins.
    fn acknowledge(&mut self, block: BlockRef, cx: &mut Cx) {
        let author = self.rules.author(block.seat);
        if author != cx.node() && self.dag.vouch_for(block, &self.rules) {
            send(Some(author), Message::Ack(block), cx);
        }
    }

    /// Acts on each block that has got what it lacked, and then on what those decide.
    #[inline]
    fn take_in(&mut self, cx: &mut Cx) {
        let (clock, mut may_propose) = (self.dag.quorum_round, false);
        loop {
            let before = self.dag.quorum_round;
            while let Some(progress) = self.dag.next(&self.rules) {
                match progress {
                    Progress::Complete(block) => self.acknowledge(block, cx),
                    Progress::Held(block) => may_propose |= self.on_held(block, cx),
                }
            }
            self.committer.has_news |= self.dag.quorum_round > before && self.rules.coin.is_some();
            if !self.committer.has_news || self.settings.commit_on == CommitOn::Proposal {
                break;
            }
            self.try_commit(cx);
        }
        if may_propose || self.dag.quorum_round > clock {
            self.plan_block(cx);
        }
    }

    /// Returns whether the node's next block may have waited for this one.
    #[inline]
    fn on_held(&mut self, reference: BlockRef, cx: &mut Cx) -> bool {
        let block = self.dag.received(reference).expect("it is held");
        let twin = self.rules.twin(reference.seat);
        let twin = twin.and_then(|seat| self.dag.held(BlockRef { seat, ..reference }));
        self.committer.count(block, twin.map(|twin| &**twin), &self.rules);
        if twin.is_some() {
            cx.measure("equivocations", 1.0);
        }
        self.proposer.on_held(reference, &self.rules)
    }
}
