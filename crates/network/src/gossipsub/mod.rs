//! libp2p's gossipsub, version 1.2: meshes, gossip and IDONTWANT, on links with queues.
//!
//! `meshes` keeps who sends whole messages to whom, `spreading` holds the rules for messages, and
//! `sending` decides when copies leave and arrive.

mod meshes;
mod messages;
mod sending;
mod settings;
mod spreading;

use std::collections::VecDeque;
use std::sync::Arc;

use chainsim_engine::{
    Arrival, Delivery, Dice, NodeId, Outbox, Rng, Seed, Span, Stamp, Time, Traffic, Transport,
};
use chainsim_model::{Fault, Membership};

use crate::ports::Ports;
use crate::usage::GossipCounts;
use crate::{Carried, Cpus, LinkFaults, Mesh, NetworkChange, NetworkModel, Parcel, Paths, Usage};
pub use meshes::FIRST_CHOSEN_TOPIC;
use meshes::{Fanout, Subscription, Topic};
use messages::{MessageId, Messages};
use sending::Link;
pub(crate) use settings::GossipsubSettings;

/// A network on which `broadcast` publishes, on the topic of the message's kind. `send` is direct.
pub struct Gossipsub<M> {
    settings: GossipsubSettings,
    nodes: Vec<Node>,
    topics: Vec<Topic>,
    messages: Messages<M>,
    ports: Ports,
    cpus: Cpus,
    faults: LinkFaults,
    /// How long a message takes between nodes that the graph does not link.
    paths: Paths,
    /// Whether the graph is all that there is. Every node then joins every topic.
    is_fixed: bool,
    members: Membership,
    seed: Seed,
    dice: Dice,
    /// What the latest packet has left to do, as opening one cannot send.
    task: Option<Task>,
    /// The nodes whose links may have broken, or come back.
    changed: Vec<NodeId>,
    traffic: Option<Traffic>,
    /// The peer that sent the latest message that was delivered.
    last_hop: NodeId,
    counts: GossipCounts,
    /// The copies in all queues.
    waiting: usize,
    plain: bool,
}

struct Node {
    is_present: bool,
    is_online: bool,
    links: Vec<Link>,
    /// Those of them with copies that wait.
    busy_links: Vec<u32>,
    /// When the copies that are leaving will have left its uplink, and when its control messages will.
    round_end: Time,
    control_end: Time,
    /// When it will next look at its queues.
    next_round: Time,
    /// The bytes of control messages that its downlink has not yet been charged for.
    control_bytes: u64,
    subscriptions: Vec<Subscription>,
    fanouts: Vec<Fanout>,
    /// The messages that it serves, each with its topic and the number of its first heartbeat.
    cache: VecDeque<(u64, u16, MessageId)>,
    /// IDONTWANTs for messages that it has not yet passed on.
    unwanted: Vec<(MessageId, NodeId)>,
    phase: Span,
    is_beating: bool,
    rng: Rng,
    /// Sent, and received.
    bytes: [u64; 2],
}

impl Node {
    #[inline]
    fn is_up(&self) -> bool {
        self.is_present && self.is_online
    }
}

/// What waits in the event queue.
#[derive(Clone)]
pub struct Packet(Event);

/// One copy of a message.
#[derive(Clone, Copy)]
struct Transfer {
    from: NodeId,
    to: NodeId,
    id: MessageId,
    /// Whether an IWANT has asked for it.
    is_answer: bool,
}

#[derive(Clone)]
enum Event {
    /// Its bytes have reached the downlink, over that long.
    Reaching(Transfer, Span),
    /// Its last byte is in.
    Arrived(Transfer),
    Validated(Transfer),
    Task(Task),
}

#[derive(Clone)]
enum Task {
    /// A slow node sends its own message at last.
    Start(Transfer),
    /// A first copy is in, and will be valid at that time.
    Receive(Transfer, Time),
    Forward(Transfer),
    IHave {
        from: NodeId,
        to: NodeId,
        ids: Arc<Vec<MessageId>>,
    },
    /// These two go to the node that may send the copy.
    IWant(Transfer),
    IDontWant(Transfer),
    Round(NodeId),
    Heartbeat(NodeId),
    /// Some of the node's links may have been broken for too long.
    Timeout(NodeId),
}

/// What a gossipsub network is built from.
pub(crate) struct Parts {
    pub(crate) graph: Mesh,
    pub(crate) is_fixed: bool,
    pub(crate) paths: Paths,
    pub(crate) ports: Ports,
    pub(crate) cpus: Cpus,
}

impl<M: Carried> Gossipsub<M> {
    /// If `plain`, every IHAVE is an event.
    pub(crate) fn new(
        settings: GossipsubSettings,
        Parts { graph, is_fixed, paths, ports, cpus }: Parts,
        members: &Membership,
        seed: Seed,
        plain: bool,
    ) -> Self {
        let node = |(node, mut rng): (NodeId, Rng)| Node {
            is_present: !members.is_joiner(node),
            is_online: true,
            links: Vec::from_iter(graph.outlets(node).map(|out| {
                let peer = graph.node_of(out);
                let is_open = !members.is_joiner(node) && !members.is_joiner(peer);
                Link::to_peer(peer, graph.latency(out), graph.own_nanos_per_byte(out), is_open)
            })),
            busy_links: Vec::new(),
            round_end: Time::ZERO,
            control_end: Time::ZERO,
            next_round: Time::NEVER,
            control_bytes: 0,
            subscriptions: Vec::new(),
            fanouts: Vec::new(),
            cache: VecDeque::new(),
            unwanted: Vec::new(),
            phase: Span::from_nanos(rng.below(settings.heartbeat.0.nanos())),
            is_beating: false,
            rng,
            bytes: [0; 2],
        };
        let streams = members.streams(seed, "gossipsub");
        Self {
            settings,
            nodes: NodeId::all(members.nodes()).zip(streams).map(node).collect(),
            topics: Vec::new(),
            messages: Messages::new(),
            ports,
            cpus,
            faults: LinkFaults::new(seed),
            paths,
            is_fixed,
            members: members.clone(),
            seed,
            dice: seed.dice("further links"),
            task: None,
            changed: Vec::new(),
            traffic: None,
            last_hop: NodeId(0),
            counts: GossipCounts::default(),
            waiting: 0,
            plain,
        }
    }

    /// Says whether a node has joined, and not left.
    pub fn set_present(&mut self, node: NodeId, is_present: bool) {
        if std::mem::replace(&mut self.nodes[node.index()].is_present, is_present) != is_present {
            self.changed.push(node);
        }
    }

    /// The peer from which the message came that is being delivered.
    pub fn last_hop(&self) -> NodeId {
        self.last_hop
    }

    #[inline]
    fn post(&self, out: &mut impl Outbox<Packet>, origin: NodeId, time: Time, event: Event) {
        let key = out.reserve(origin, 1);
        out.post(Stamp { time, key }, Packet(event));
    }
}

impl<M: Carried> Transport<M> for Gossipsub<M> {
    type Packet = Packet;

    fn send(&mut self, out: &mut impl Outbox<Packet>, delivery: Delivery<M>, bytes: u64) {
        self.send_parcel(out, delivery, Parcel::of(bytes));
    }

    fn broadcast(&mut self, out: &mut impl Outbox<Packet>, from: NodeId, message: M, bytes: u64) {
        self.publish(out, from, message.kind().into(), message, Parcel::of(bytes));
    }

    #[inline]
    fn open(&mut self, Packet(event): &mut Packet, stamp: Stamp) -> Arrival<M> {
        let (mut delivery, mut again) = (None, None);
        match *event {
            Event::Reaching(copy, window) => match self.take_in(copy, window, stamp.time) {
                time if time > stamp.time => {
                    *event = Event::Arrived(copy);
                    again = Some(Stamp { time, ..stamp });
                }
                _ => delivery = self.on_arrival(copy, stamp.time),
            },
            Event::Arrived(copy) => delivery = self.on_arrival(copy, stamp.time),
            Event::Validated(copy) => {
                delivery = self.deliver(copy);
                self.task = Some(Task::Forward(copy));
            }
            Event::Task(ref task) => self.task = Some(task.clone()),
        }
        Arrival { delivery, lost: false, again }
    }

    #[inline]
    fn pass_on(&mut self, out: &mut impl Outbox<Packet>) -> Option<Traffic> {
        if !self.changed.is_empty() {
            self.review_links(out);
        }
        match self.task.take() {
            None => {}
            Some(Task::Start(copy)) => self.start(out, copy),
            Some(Task::Receive(copy, valid_at)) => self.on_first_copy(out, copy, valid_at),
            Some(Task::Forward(copy)) => self.forward(out, copy),
            Some(Task::IHave { from, to, ids }) => self.on_ihave(out, [from, to], &ids),
            Some(Task::IWant(copy)) => self.on_iwant(out, copy),
            Some(Task::IDontWant(copy)) => self.on_idontwant(copy),
            Some(Task::Round(node)) => self.on_round_due(out, node),
            Some(Task::Heartbeat(node)) => self.on_heartbeat(out, node),
            Some(Task::Timeout(node)) => self.close_broken_links(out, node),
        }
        self.traffic.take()
    }

    fn message<'a>(&'a self, Packet(event): &'a Packet) -> Option<&'a M> {
        Some(&self.messages.find(event.copy()?.id)?.payload)
    }

    fn stored_messages(&self) -> Option<Vec<&M>> {
        Some(self.messages.iter().map(|message| &message.payload).collect())
    }

    fn receivers(&self, Packet(event): &Packet, stamp: Stamp) -> Vec<(Stamp, NodeId)> {
        Vec::from_iter(event.copy().map(|copy| (stamp, copy.to)))
    }

    fn compute(&mut self, node: NodeId, now: Time, work: Span) -> Time {
        self.cpus.queue(node, now, work).1
    }
}

impl Event {
    fn copy(&self) -> Option<Transfer> {
        match *self {
            Self::Reaching(copy, _) | Self::Arrived(copy) | Self::Validated(copy) => Some(copy),
            Self::Task(_) => None,
        }
    }
}

impl<M: Carried> NetworkModel for Gossipsub<M> {
    fn apply_change(&mut self, change: &NetworkChange) {
        self.ports.change(&change.0);
    }

    fn apply_fault(&mut self, fault: &Fault) {
        self.faults.apply(fault);
        self.changed.extend(NodeId::all(self.nodes.len()));
    }

    fn set_online(&mut self, node: NodeId, is_online: bool) {
        self.nodes[node.index()].is_online = is_online;
        self.changed.push(node);
    }

    fn stored_copies(&self) -> usize {
        self.waiting
    }

    fn usage(parts: &[&Self], end: Time) -> Usage {
        let Self { nodes, ports, cpus, counts, .. } = parts[0];
        let mut usage = Usage::new(nodes.iter().map(|node| node.bytes).collect(), end);
        usage.add_ports(ports);
        usage.leave_out_unreceived(ports);
        usage.add_cpus(cpus);
        let live = nodes.iter().filter(|node| node.is_up()).flat_map(|node| &node.subscriptions);
        let settled = live.filter(|own| parts[0].topics[usize::from(own.topic)].is_settled);
        let degrees =
            settled.fold([0; 2], |[sum, count], own| [sum + own.mesh.len() as u64, count + 1]);
        usage.gossip = Some(GossipCounts { degrees, ..*counts });
        usage
    }
}
