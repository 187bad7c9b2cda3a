//! Streamlet, from Chan and Shi, "Streamlet: Textbook Streamlined Blockchains" (2020), section 3.
//!
//! The paper has nodes echo every message. Here they echo only what matters of that: a block's
//! notarization, which a proposal also carries for its parent.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chainsim::custom::{
    Block, Chain, Custom, Digest, Draft, Measure, Recorder, Recording, Seen, Votes, World,
};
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

#[derive(Clone)]
pub enum Message {
    Proposal(Arc<Block>),
    Vote(Arc<Block>),
    Notarization(Arc<Block>),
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
    Validated(Arc<Block>),
}

pub struct Streamlet {
    /// The tip of one of the longest notarized chains that the node has seen.
    longest: Arc<Block>,
    finalized: Arc<Block>,
    /// By epoch, as are the votes.
    notarized: BTreeSet<(u32, Digest)>,
    votes: BTreeMap<u32, Votes<Digest>>,
    /// The last epoch that it has entered, which a recovery must not enter again.
    entered: u32,
    /// The last epoch whose leader's proposal it has looked at.
    judged: u32,
}

type Cx = Context<Streamlet>;

/// Epochs count from 1, by a clock that all nodes share.
fn epoch(cx: &Cx) -> u32 {
    (cx.now().nanos() / cx.shared().settings.epoch.0.nanos() + 1) as u32
}

fn quorum(world: &World<Settings>) -> u64 {
    let of_share = |Fraction(share)| (share * world.committee().total as f64).ceil() as u64;
    world.settings.unsafe_quorum.map_or(world.committee().quorum, of_share)
}

impl Streamlet {
    /// The leader extends one of the longest notarized chains that it has seen.
    fn propose(&mut self, cx: &mut Cx) {
        let (round, settings) = (epoch(cx), cx.shared().settings.clone());
        if std::mem::replace(&mut self.entered, round) == round {
            return;
        }
        cx.set_timer(Time::ZERO + settings.epoch.0 * round.into(), Timer::Epoch);
        if cx.shared().draw_leader(round) == cx.node() {
            let max_bytes = settings.max_block_size.0 as u64;
            let block = cx.build(&self.longest, Draft { round, max_bytes, ..Draft::default() });
            self.tell_all(block.bytes + 2 * SIGNED_BYTES, Message::Proposal(block), cx);
        }
    }

    /// A node votes for the leader's first proposal of the current epoch, if that extends one of
    /// the longest notarized chains that it has seen.
    fn vote(&mut self, block: Arc<Block>, cx: &mut Cx) {
        if block.round == epoch(cx) && block.height > self.longest.height {
            self.tell_all(SIGNED_BYTES, Message::Vote(block), cx);
        }
    }

    /// Three adjacent notarized blocks of consecutive epochs finalize the second, with its chain.
    fn notarize(&mut self, third: Arc<Block>, cx: &mut Cx) {
        if third.round <= self.finalized.round
            || !self.notarized.insert((third.round, third.digest))
        {
            return;
        }
        cx.broadcast(Message::Notarization(third.clone()), SIGNED_BYTES);
        cx.measure("notarized", 1.0);
        if let Some(second) = third.parent_from(&self.finalized)
            && let Some(first) = second.parent_from(&self.finalized)
            && [second.round, third.round] == [first.round + 1, first.round + 2]
        {
            cx.commit(&mut self.finalized, &second);
            self.votes = self.votes.split_off(&second.round);
            self.notarized = self.notarized.split_off(&(second.round, 0));
        }
        if third.height > self.longest.height {
            self.longest = third;
        }
    }

    fn tell_all(&mut self, bytes: u64, message: Message, cx: &mut Cx) {
        cx.broadcast(message.clone(), bytes);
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
            Message::Proposal(block) => {
                cx.show((from != cx.node()).then_some(from), "block", || block.name());
                if let Some(parent) = block.parent_from(&self.finalized) {
                    self.notarize(parent, cx);
                }
                if from == cx.shared().draw_leader(block.round) && self.judged < block.round {
                    self.judged = block.round;
                    cx.work([block.check_time], Timer::Validated(block));
                }
            }
            Message::Vote(block) => {
                let (votes, stake) = (
                    self.votes.entry(block.round).or_default(),
                    cx.shared().committee().stake(from),
                );
                if votes.add(from, block.digest, stake) >= quorum(cx.shared()) {
                    self.notarize(block, cx);
                }
            }
            Message::Notarization(block) => self.notarize(block, cx),
        }
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Cx) {
        match timer {
            Timer::Epoch => self.propose(cx),
            Timer::Validated(block) => self.vote(block, cx),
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

    fn new(_: NodeId, world: &World<Settings>) -> Self {
        let (notarized, votes, entered, judged) = Default::default();
        Self {
            longest: world.genesis(),
            finalized: world.genesis(),
            notarized,
            votes,
            entered,
            judged,
        }
    }

    fn start(&mut self, cx: &mut Cx) {
        self.propose(cx);
    }
}
