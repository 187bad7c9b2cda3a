//! AppendableBlock, as BlockSim models it: a ledger with no mining. Devices send transactions to
//! their gateways. The gateway that holds the token appends those that wait, and sends them on.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use chainsim::custom::{Custom, Measure, Recorder, Recording, Seen, World};
use chainsim::engine::{Context, NodeId, Protocol, Span, Time};
use chainsim::model::Roster;
use chainsim::network::{Carried, Direct};
use chainsim::settings::{Distribution, Duration};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// How many each device sends: one at a random moment of each second.
    transactions: u64,
    /// The most transactions in one list.
    list_size: usize,
    /// The time for a gateway to insert one.
    insertion: Distribution<Duration>,
    /// How long a gateway keeps the token after it has sent a list.
    hold: Distribution<Duration>,
    /// The pause before the token goes to the next gateway.
    pause: Distribution<Duration>,
    /// A token that has not come back by then is made anew.
    token_timeout: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        let nanos = |nanos| Duration(Span::from_nanos(nanos));
        Self {
            transactions: 10,
            list_size: 100,
            insertion: Distribution::exponential(nanos(10_400)),
            hold: Distribution::exponential(nanos(8_650_000)),
            pause: Distribution::uniform(nanos(100_000), nanos(500_000)),
            token_timeout: Duration(Span::from_millis(500)),
        }
    }
}

pub struct List {
    name: String,
    created: Vec<Time>,
    /// The gateways that have yet to insert it. This is for measuring; no node acts on it.
    missing: AtomicUsize,
}

#[derive(Clone)]
pub enum Message {
    Transaction(Time),
    List(Arc<List>),
    /// With the number of its grant.
    Token(u64),
}

impl Carried for Message {
    fn kind(&self) -> u8 {
        match self {
            Self::Transaction(_) => 0,
            Self::List(_) => 1,
            Self::Token(_) => 2,
        }
    }
}

pub enum Timer {
    /// A device sends its transaction of that second.
    Send(u64),
    Inserted(Arc<List>),
    /// A gateway returns the token.
    Release(NodeId, u64),
    /// The arbiter grants the token, unless it has done so since that grant.
    Grant(u64),
}

pub enum Node {
    Device { gateway: NodeId, next_second: u64 },
    Gateway { peers: Vec<NodeId>, waiting: VecDeque<Time> },
    Arbiter { gateways: Vec<NodeId>, grants: u64 },
}

fn group(roster: &Roster, name: &str) -> Result<Vec<NodeId>, String> {
    Ok(roster.select(name)?.collect())
}

impl Custom for Node {
    const NAME: &str = "appendable-block";
    const MEASURES: &[Measure] = &[
        Measure::greatest("longest_list", "The most transactions in one list"),
        Measure::total("appended_txs", "Transactions that gateways put in their lists"),
    ];
    const MESSAGE_KINDS: &[&str] = &["transaction", "list", "token"];

    type Settings = Settings;

    fn check(settings: &Settings, roster: &Roster) -> Result<(), String> {
        if group(roster, "gateways")?.is_empty() || group(roster, "arbiter")?.len() != 1 {
            Err("it needs some `gateways` and one `arbiter`; all other nodes are devices".into())
        } else if settings.list_size == 0 || settings.token_timeout.0 == Span::ZERO {
            Err("`list-size` and `token-timeout` must be above zero".into())
        } else {
            Ok(())
        }
    }

    fn new(me: NodeId, world: &World<Settings>) -> Self {
        let [gateways, arbiter] =
            ["gateways", "arbiter"].map(|name| group(&world.roster, name).unwrap_or_default());
        if arbiter.contains(&me) {
            Self::Arbiter { gateways, grants: 0 }
        } else if gateways.contains(&me) {
            let peers = gateways.into_iter().filter(|&other| other != me).collect();
            Self::Gateway { peers, waiting: VecDeque::new() }
        } else {
            Self::Device { gateway: gateways[me.index() % gateways.len()], next_second: 0 }
        }
    }

    fn start(&mut self, cx: &mut Context<Self>) {
        match self {
            Self::Device { next_second, .. } => {
                *next_second = (*next_second).max(cx.now().secs().ceil() as u64);
                plan_transaction(*next_second, cx);
            }
            Self::Gateway { .. } => {}
            Self::Arbiter { grants, .. } => _ = cx.set_timer(cx.now(), Timer::Grant(*grants)),
        }
    }
}

impl Protocol for Node {
    type Message = Message;
    type Timer = Timer;
    type Network = Direct;
    type Shared = World<Settings>;
    type Observation = Seen;
    type Observer = Recorder;

    fn on_message(&mut self, from: NodeId, message: Message, cx: &mut Context<Self>) {
        let settings = cx.shared().settings.clone();
        match (self, message) {
            (Self::Gateway { waiting, .. }, Message::Transaction(created)) => {
                cx.show(Some(from), "transaction", || format!("of {:.6} s", created.secs()));
                waiting.push_back(created);
            }
            (Self::Gateway { waiting, .. }, Message::Token(grant)) if waiting.is_empty() => {
                cx.send(from, Message::Token(grant), 0);
            }
            (Self::Gateway { peers, waiting }, Message::Token(grant)) => {
                let created = waiting.drain(..waiting.len().min(settings.list_size)).collect();
                append(
                    List { name: grant.to_string(), created, missing: (peers.len() + 1).into() },
                    peers,
                    cx,
                );
                let until = cx.now() + settings.hold.sample_span(cx.rng());
                cx.set_timer(until, Timer::Release(from, grant));
            }
            (Self::Gateway { .. }, Message::List(list)) => insert(list, Some(from), cx),
            (Self::Arbiter { .. }, Message::Token(grant)) => {
                let next = cx.now() + settings.pause.sample_span(cx.rng());
                cx.set_timer(next, Timer::Grant(grant));
            }
            _ => {}
        }
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        let now = cx.now();
        match (self, timer) {
            (Self::Device { gateway, next_second }, Timer::Send(second))
                if second == *next_second =>
            {
                cx.show(None, "transaction", || format!("of {:.6} s", now.secs()));
                cx.send(*gateway, Message::Transaction(now), 0);
                *next_second += 1;
                plan_transaction(*next_second, cx);
            }
            (Self::Arbiter { gateways, grants }, Timer::Grant(last)) if last == *grants => {
                *grants += 1;
                let chosen = gateways[cx.rng().below(gateways.len() as u64) as usize];
                cx.send(chosen, Message::Token(*grants), 0);
                cx.set_timer(now + cx.shared().settings.token_timeout.0, Timer::Grant(*grants));
            }
            (_, Timer::Release(arbiter, grant)) => cx.send(arbiter, Message::Token(grant), 0),
            (_, Timer::Inserted(list)) if list.missing.fetch_sub(1, Relaxed) == 1 => {
                list.created.iter().for_each(|&created| cx.confirm(created));
                cx.add_block();
            }
            _ => {}
        }
    }
}

fn plan_transaction(second: u64, cx: &mut Context<Node>) {
    if second < cx.shared().settings.transactions {
        let moment = Time::from_secs(second) + Span::from_secs_f64(cx.rng().unit());
        cx.set_timer(moment, Timer::Send(second));
    }
}

fn append(list: List, peers: &[NodeId], cx: &mut Context<Node>) {
    cx.measure("longest_list", list.created.len() as f64);
    cx.measure("appended_txs", list.created.len() as f64);
    let list = Arc::new(list);
    insert(list.clone(), None, cx);
    peers.iter().for_each(|&peer| cx.send(peer, Message::List(list.clone()), 0));
}

fn insert(list: Arc<List>, from: Option<NodeId>, cx: &mut Context<Node>) {
    cx.show(from, "list", || list.name.clone());
    let (insertion, now) = (cx.shared().settings.insertion, cx.now());
    let done = list.created.iter().fold(now, |time, _| time + insertion.sample_span(cx.rng()));
    cx.set_timer(done, Timer::Inserted(list));
}
