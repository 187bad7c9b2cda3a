//! Streamlet, from Chan and Shi, "Streamlet: Textbook Streamlined Blockchains" (2020), section 3.
//!
//! The paper has nodes echo every message. Here they echo only what matters of that: a block's
//! notarization, which a proposal also carries for its parent.

use std::collections::{BTreeMap, HashSet};

use chainsim::custom::{BlockId, Chain, Custom, Measure, Recorder, Recording, Seen, Votes, World};
use chainsim::engine::{Context, NodeId, Protocol, Span, Time};
use chainsim::model::{Roster, Scale};
use chainsim::network::{AnyNetwork, Carried};
use chainsim::settings::{Bytes, Duration, Fraction};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A digest and a signature, or an aggregate of signatures.
const SIGNED_BYTES: u64 = 128;

/// Streamlet.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// The length of an epoch, 2Δ: time for a proposal and then the votes to reach all nodes.
    epoch: Duration,
    /// The most bytes of transactions in a block.
    max_block_size: Bytes,
    /// The share of the stake that notarizes a block, in place of more than two thirds.
    unsafe_quorum: Option<Fraction>,
}

impl Default for Settings {
    fn default() -> Self {
        let epoch = Duration(Span::from_millis(500));
        Self { epoch, max_block_size: Bytes(1e6), unsafe_quorum: None }
    }
}

#[derive(Clone, Copy)]
pub enum Message {
    Proposal(BlockId),
    Vote(BlockId),
    Notarization(BlockId),
}

impl Carried for Message {
    fn kind(&self) -> u8 {
        match self {
            Self::Proposal(_) => 0,
            Self::Vote(_) => 1,
            Self::Notarization(_) => 2,
        }
    }
}

pub enum Timer {
    Epoch,
    Validated(BlockId),
}

#[derive(Default)]
pub struct Streamlet {
    /// The tip of one of the longest notarized chains that the node has seen.
    longest: BlockId,
    notarized: HashSet<BlockId>,
    /// By epoch.
    votes: BTreeMap<u64, Votes<BlockId>>,
    /// The last epoch that it has entered, which a recovery must not enter again.
    entered: u64,
    /// The last epoch whose leader's proposal it has looked at.
    judged: u64,
}

type Cx = Context<Streamlet>;

/// Epochs count from 1, by a clock that all nodes share.
fn epoch(cx: &Cx) -> u64 {
    cx.now().nanos() / cx.shared().settings.epoch.0.nanos() + 1
}

fn quorum(World { settings, committee, .. }: &World<Settings>) -> u64 {
    let of_share = |Fraction(share)| (share * committee.total as f64).ceil() as u64;
    settings.unsafe_quorum.map_or(committee.quorum, of_share)
}

impl Streamlet {
    /// The leader extends one of the longest notarized chains that it has seen.
    fn propose(&mut self, cx: &mut Cx) {
        let (epoch, settings) = (epoch(cx), cx.shared().settings.clone());
        if std::mem::replace(&mut self.entered, epoch) == epoch {
            return;
        }
        cx.set_timer(Time::ZERO + settings.epoch.0 * epoch, Timer::Epoch);
        if cx.shared().draw_leader(epoch) == cx.node() {
            let id = cx.build(self.longest, epoch, settings.max_block_size.0 as u64);
            self.tell_all(Message::Proposal(id), cx.block(id).bytes + 2 * SIGNED_BYTES, cx);
        }
    }

    /// A node votes for the leader's first proposal of the current epoch, if that extends one of
    /// the longest notarized chains that it has seen.
    fn vote(&mut self, id: BlockId, cx: &mut Cx) {
        let block = cx.block(id);
        if block.round == epoch(cx) && block.height > cx.block(self.longest).height {
            self.tell_all(Message::Vote(id), SIGNED_BYTES, cx);
        }
    }

    /// Three adjacent notarized blocks of consecutive epochs finalize the second, with its chain.
    fn notarize(&mut self, id: BlockId, cx: &mut Cx) {
        let third = cx.block(id);
        if third.height == 0 || !self.notarized.insert(id) {
            return;
        }
        cx.broadcast(Message::Notarization(id), SIGNED_BYTES);
        cx.measure("notarized", 1.0);
        if third.height > cx.block(self.longest).height {
            self.longest = id;
        }
        let second = cx.block(third.parent);
        if third.round == second.round + 1 && second.round == cx.block(second.parent).round + 1 {
            cx.commit(third.parent);
            self.votes = self.votes.split_off(&second.round);
        }
    }

    fn tell_all(&mut self, message: Message, bytes: u64, cx: &mut Cx) {
        cx.broadcast(message, bytes);
        self.on_message(cx.node(), message, cx);
    }
}

impl Protocol for Streamlet {
    type Message = Message;
    type Timer = Timer;
    type Network = AnyNetwork<Message>;
    type Shared = World<Settings>;
    type Observation = Seen;
    type Observer = Recorder;

    fn on_message(&mut self, from: NodeId, message: Message, cx: &mut Cx) {
        match message {
            Message::Proposal(id) => {
                let block = cx.block(id);
                cx.show((from != cx.node()).then_some(from), "block", || block.name());
                self.notarize(block.parent, cx);
                if from == cx.shared().draw_leader(block.round) && self.judged < block.round {
                    self.judged = block.round;
                    cx.work([block.check_time], Timer::Validated(id));
                }
            }
            Message::Vote(id) => {
                let votes = self.votes.entry(cx.block(id).round).or_default();
                if votes.add(from, id, cx.shared().committee.stake(from)) >= quorum(cx.shared()) {
                    self.notarize(id, cx);
                }
            }
            Message::Notarization(id) => self.notarize(id, cx),
        }
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Cx) {
        match timer {
            Timer::Epoch => self.propose(cx),
            Timer::Validated(id) => self.vote(id, cx),
        }
    }
}

impl Custom for Streamlet {
    const NAME: &str = "streamlet";
    const MESSAGE_KINDS: &[&str] = &["proposal", "vote", "notarization"];
    const MEASURES: &[Measure] =
        &[Measure::total("notarized", "Blocks that nodes saw notarized").scaled(Scale::Count)];

    type Settings = Settings;

    fn check(settings: &Settings, _: &Roster) -> Result<(), String> {
        let is_too_short = settings.epoch.0 < Span::from_millis(1);
        if is_too_short { Err("`epoch` must be at least 1ms".into()) } else { Ok(()) }
    }

    fn new(_: NodeId, _: &World<Settings>) -> Self {
        Self::default()
    }

    fn start(&mut self, cx: &mut Cx) {
        self.propose(cx);
    }
}
