//! A transport that takes any shape of network, and lets any honest node misbehave.
//!
//! An equivocator is two nodes of the simulation, its *faces*. The second is a *twin*, whose id
//! lies after those of the scenario's nodes; all that it sends leaves by the first one's links.

mod transport;

use std::sync::Arc;

use chainsim_engine::{
    Arrival, Delivery, NodeId, Outbox, Rng, Seed, Span, Stamp, Time, Traffic, Transport, Wrapping,
};
use chainsim_network::{
    Carried, DirectPacket, FIRST_CHOSEN_TOPIC, Gossipsub, GossipsubPacket, Links, LinksPacket,
    MergedPacket, MergedWalks, Network, NetworkModel, Parcel,
};

use super::committee::Committee;
use super::conduct::Conduct;
use super::epoch::Epoch;
use super::flood::Flood;
use super::sides::Sides;

/// Whichever network the scenario describes. `broadcast` reaches all other nodes and `send` any
/// one, over as many hops as that takes; the receiver is told the message's author.
pub struct AnyNetwork<M> {
    pub(in crate::voting) links: Links,
    merged: MergedWalks<M>,
    /// If there is one, it carries every message, and `links` only tell how long an idle network takes.
    pub(in crate::voting) gossipsub: Option<Box<Gossipsub<Sealed<M>>>>,
    /// By topic from the first that nodes choose, and by node: how many of its duties need it.
    subscriptions: Vec<Vec<u16>>,
    /// The node that passed on the latest sealed message.
    last_hop: NodeId,
    /// How often the faults have changed.
    pub(in crate::voting) fault_changes: u64,
    pub(in crate::voting) peers: Peers,
    /// Whether the latest message or arrival has left anything in the next three.
    has_pending: bool,
    onward: Option<(NodeId, Vec<NodeId>, Arc<Envelope<M>>)>,
    local: Vec<(Time, Delivery<M>)>,
    traffic: Option<Traffic>,
    /// The hops of the flooded messages of kind 0 that were new to a node: their sum and number.
    pub(in crate::voting) hops: [u64; 2],
}

/// What every part of the network knows of the nodes.
#[derive(Clone)]
pub(in crate::voting) struct Peers {
    pub(in crate::voting) epochs: Vec<Arc<Epoch>>,
    /// By node, as are the next three.
    pub(in crate::voting) conduct: Arc<[Conduct]>,
    lags: Vec<Rng>,
    is_online: Vec<bool>,
    pub(in crate::voting) twins: Vec<Option<NodeId>>,
    /// By twin.
    pub(in crate::voting) equivocators: Vec<NodeId>,
    pub(in crate::voting) sides: Arc<Sides>,
    has_hops: bool,
    skips_copies: bool,
    /// Whether a check is an event of its own. If not, its time is added to the link's.
    checks_apart: bool,
}

/// Whom a message is for.
#[derive(Clone, Copy, Default)]
pub struct Address {
    /// One node, or else all members of the epoch.
    pub to: Option<NodeId>,
    /// The epoch whose members pass it on.
    pub epoch: u32,
}

struct Envelope<M> {
    message: M,
    author: NodeId,
    face: Option<bool>,
    epoch: u32,
    /// Only its subscribers get the message. With none, all do.
    topic: Option<u16>,
    parcel: Parcel,
    flood: Option<Flood>,
}

/// An envelope that all copies share.
pub struct Sealed<M>(Arc<Envelope<M>>);

impl<M> Clone for Sealed<M> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<M: Carried> Carried for Sealed<M> {
    fn lane(&self) -> u8 {
        self.0.message.lane()
    }

    fn kind(&self) -> u8 {
        self.0.message.kind()
    }
}

pub enum Packet<M> {
    /// It goes straight to honest nodes, which check it at no cost to others.
    Bare(DirectPacket<M>),
    /// The same, for the copies of many broadcasts.
    Merged(MergedPacket),
    Sealed(LinksPacket<Sealed<M>>),
    Gossipsub(GossipsubPacket),
    /// It is at its node already: checked, a copy for a twin, or a message to oneself.
    Local(Delivery<M>),
}

impl<M: Carried> AnyNetwork<M> {
    /// For a protocol whose members are fixed, and that needs no ledger. `conduct` is by node.
    pub fn open(network: &Network, conduct: Arc<[Conduct]>, seed: Seed, plain: bool) -> Self {
        let (members, nodes) = (network.members().founders.clone(), conduct.len());
        let sides = Sides::new(network.members(), &conduct, seed).into();
        let mut any = Self::new(network, (conduct, sides), seed, plain);
        let drawn = || network.draw_neighbours(&members, &mut seed.stream("neighbours", 0));
        let neighbours = any.links.neighbours().unwrap_or_else(drawn);
        let committee = Committee::new(&members, &vec![1; nodes], None);
        any.peers.epochs.push(Arc::new(Epoch { members, committee, neighbours }));
        any
    }

    pub(in crate::voting) fn new(
        network: &Network,
        (conduct, sides): (Arc<[Conduct]>, Arc<Sides>),
        seed: Seed,
        plain: bool,
    ) -> Self {
        let mut gossipsub = network.gossipsub(seed, plain).map(Box::new);
        let has_lags = conduct.iter().any(|own| matches!(own, Conduct::Slow(_)));
        let mut links = network.links(seed, plain, has_lags);
        let (mut twins, mut equivocators) = (vec![None; conduct.len()], Vec::new());
        for (node, own) in NodeId::all(conduct.len()).zip(&*conduct) {
            links.set_relaying(node, *own != Conduct::Silent);
            if let Some(gossipsub) = gossipsub.as_mut().filter(|_| *own == Conduct::Silent) {
                gossipsub.set_online(node, false);
            }
            if let Conduct::Equivocate { .. } = own {
                twins[node.index()] = Some(NodeId((conduct.len() + equivocators.len()) as u32));
                equivocators.push(node);
            }
        }
        let peers = Peers {
            epochs: Vec::new(),
            lags: network.members().streams(seed, "lags"),
            is_online: vec![true; conduct.len()],
            sides,
            has_hops: network.has_hops(),
            skips_copies: network.skips_copies(),
            checks_apart: network.limits_cores() || network.has_hops() || !network.is_direct(),
            conduct,
            twins,
            equivocators,
        };
        Self { gossipsub, ..Self::over(links, peers) }
    }

    fn over(links: Links, peers: Peers) -> Self {
        let (gossipsub, subscriptions, last_hop, onward, local, traffic) = Default::default();
        let (has_pending, fault_changes, hops) = (false, 0, [0; 2]);
        Self {
            links,
            merged: MergedWalks::default(),
            gossipsub,
            subscriptions,
            last_hop,
            fault_changes,
            peers,
            has_pending,
            onward,
            local,
            traffic,
            hops,
        }
    }

    /// Whether messages now wait for each other, at ports or on links of their own.
    pub fn has_queues(&self) -> bool {
        self.gossipsub.is_some() || self.links.has_queues()
    }

    /// The bytes a second of a node's uplink, if it has a limit.
    pub fn uplink(&self, node: NodeId) -> Option<f64> {
        self.links.uplink(node)
    }

    /// Whether a node is online, and not silent. To the others, those two look the same.
    pub(in crate::voting) fn speaks(&self, node: NodeId) -> bool {
        self.peers.is_online[node.index()] && self.peers.conduct[node.index()] != Conduct::Silent
    }

    /// Says that a node has joined.
    pub(in crate::voting) fn admit(&mut self, node: NodeId) {
        self.links.admit(node);
        self.gossipsub.iter_mut().for_each(|gossipsub| gossipsub.set_present(node, true));
        self.has_pending = true;
    }

    /// A node's seats in the simulation: its own, and its twin's.
    pub fn faces(&self, node: NodeId) -> impl Iterator<Item = NodeId> + use<M> {
        [node].into_iter().chain(self.peers.twins[node.index()])
    }

    /// Those that a node passes messages on to, and fetches blocks from, in the first epoch.
    pub fn neighbours(&self, node: NodeId) -> &[NodeId] {
        &self.peers.epochs[0].neighbours[node.index()]
    }

    /// While a message of that author is delivered: the node that has passed it on.
    pub fn last_hop(&self, author: NodeId) -> NodeId {
        if self.peers.has_hops { self.last_hop } else { author }
    }

    fn is_subscribed(&self, node: NodeId, topic: Option<u16>) -> bool {
        let chosen =
            topic.map(|topic| self.subscriptions.get(usize::from(topic - FIRST_CHOSEN_TOPIC)));
        chosen.is_none_or(|counts| counts.is_some_and(|counts| counts[node.index()] > 0))
    }

    /// A node stays in a topic until it has left as often as it has joined.
    pub(in crate::voting) fn subscribe(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        node: NodeId,
        topic: u16,
        joins: bool,
    ) {
        let (index, nodes) = (usize::from(topic - FIRST_CHOSEN_TOPIC), self.peers.twins.len());
        self.subscriptions.resize_with(self.subscriptions.len().max(index + 1), || vec![0; nodes]);
        let count = &mut self.subscriptions[index][node.index()];
        *count = if joins { *count + 1 } else { *count - 1 };
        let out = &mut Wrapping(out, Packet::Gossipsub);
        match (&mut self.gossipsub, *count) {
            (Some(gossipsub), 0) => gossipsub.unsubscribe(out, node, topic),
            (Some(gossipsub), _) => gossipsub.subscribe(out, node, topic),
            (None, _) => {}
        }
    }

    /// How a node's next copies travel; none if it is silent.
    #[inline]
    fn parcel(&mut self, from: NodeId, Parcel { bytes, work, .. }: Parcel) -> Option<Parcel> {
        let lag = self.peers.conduct[from.index()].lag(&mut self.peers.lags[from.index()])?;
        let check = if self.peers.checks_apart { Span::ZERO } else { work };
        Some(Parcel { lag: lag + check, ..Parcel::of(bytes) })
    }

    #[inline]
    fn count(&mut self, kind: u8, copies: usize, bytes: u64) {
        self.traffic = Some(Traffic { kind, copies: copies as u32, bytes });
        self.has_pending = true;
    }

    #[inline]
    pub(in crate::voting) fn post(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        (author, is_twin): (NodeId, bool),
        address: Address,
        message: M,
        parcel: Parcel,
    ) {
        let Peers { epochs, conduct, equivocators, checks_apart, .. } = &self.peers;
        let is_for_all = epochs[address.epoch as usize].members.len() == conduct.len();
        let is_bare = !checks_apart
            && equivocators.is_empty()
            && address.to.map_or(is_for_all, |to| to != author);
        if !is_bare {
            return self.post_sealed(out, (author, is_twin), (address, None), message, parcel);
        }
        let copies = if address.to.is_some() { 1 } else { conduct.len() - 1 };
        let Some(parcel) = self.parcel(author, parcel) else { return };
        self.count(message.kind(), copies, parcel.bytes);
        let Links::Direct(direct) = &mut self.links else { unreachable!("a mesh checks apart") };
        if address.to.is_none() && self.merged.suit(direct, parcel) {
            let out = &mut Wrapping(out, Packet::Merged);
            return self.merged.broadcast(direct, out, (author, message), parcel);
        }
        let out = &mut Wrapping(out, Packet::Bare);
        match address.to {
            Some(to) => direct.send_parcel(out, Delivery { from: author, to, message }, parcel),
            None => direct.broadcast_parcel(out, author, message, parcel),
        }
    }

    #[inline(never)]
    pub(in crate::voting) fn post_sealed(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        (author, is_twin): (NodeId, bool),
        (Address { to, epoch }, topic): (Address, Option<u16>),
        message: M,
        parcel: Parcel,
    ) {
        let Peers { epochs, twins, sides, has_hops, skips_copies, .. } = &self.peers;
        let (twin, members) = (twins[author.index()], &epochs[epoch as usize].members);
        self.has_pending = true;
        if to == Some(author) {
            let to = twin.filter(|_| is_twin).unwrap_or(author);
            return self.local.push((out.now(), Delivery { from: author, to, message }));
        }
        let face = twin.map(|_| is_twin);
        if self.gossipsub.is_some() {
            let envelope = Envelope {
                message,
                author,
                face,
                epoch,
                topic,
                parcel: Parcel::default(),
                flood: None,
            };
            return self.post_by_gossipsub(out, to, envelope, parcel);
        }
        let is_flooded = *has_hops && (to.is_none() || matches!(self.links, Links::Graph(_)));
        let flood = is_flooded.then(|| Flood::new(to, twins.len(), *skips_copies));
        let envelope = Envelope { message, author, face, epoch, topic, parcel, flood };
        let receivers = match &envelope.flood {
            Some(flood) => {
                let peers = &epochs[epoch as usize].neighbours[author.index()];
                flood.reach([author; 2], peers, &self.links).receivers
            }
            None if to.is_none()
                && topic.is_none()
                && face.is_none()
                && members.len() == twins.len() =>
            {
                let (copies, kind) = (members.len() - 1, envelope.message.kind());
                let Some(parcel) = self.parcel(author, parcel) else { return };
                let out = &mut Wrapping(out, Packet::Sealed);
                self.links.send_to_all(out, author, Sealed(Arc::new(envelope)), parcel);
                return self.count(kind, copies, parcel.bytes);
            }
            None => {
                let is_meant = |&node: &NodeId| {
                    node != author
                        && self.is_subscribed(node, topic)
                        && face.is_none_or(|face| sides.hears(node, Some(face), author, face))
                };
                let named = if to.is_some() { to.as_slice() } else { members };
                named.iter().copied().filter(is_meant).collect()
            }
        };
        self.onward = Some((author, receivers, Arc::new(envelope)));
    }

    /// Gossipsub does the receivers' checks itself, before it passes a message on.
    fn post_by_gossipsub(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        to: Option<NodeId>,
        envelope: Envelope<M>,
        Parcel { bytes, work, .. }: Parcel,
    ) {
        let (from, topic) =
            (envelope.author, envelope.topic.unwrap_or(envelope.message.kind().into()));
        let parcel = self.parcel(from, Parcel::of(bytes)).map(|parcel| Parcel { work, ..parcel });
        let Some((gossipsub, parcel)) = self.gossipsub.as_mut().zip(parcel) else { return };
        let (out, message) = (&mut Wrapping(out, Packet::Gossipsub), Sealed(Arc::new(envelope)));
        match to {
            Some(to) => gossipsub.send_parcel(out, Delivery { from, to, message }, parcel),
            None => gossipsub.publish(out, from, topic, message, parcel),
        }
    }

    /// Hands a message from one face of an equivocator to the other.
    pub(in crate::voting) fn post_to_twin(
        &mut self,
        now: Time,
        (author, is_twin): (NodeId, bool),
        message: M,
    ) {
        if let Some(twin) = self.peers.twins[author.index()] {
            let to = if is_twin { author } else { twin };
            self.local.push((now, Delivery { from: author, to, message }));
            self.has_pending = true;
        }
    }

    /// Passes a copy on before any check, and gives it to each face that it is meant for.
    fn receive(&mut self, copy: Delivery<Sealed<M>>, now: Time) -> Option<Delivery<M>> {
        let Delivery { from, to, message: Sealed(envelope) } = copy;
        let Envelope { ref message, author, face, epoch, topic, parcel, .. } = *envelope;
        self.has_pending = true;
        self.last_hop = self.gossipsub.as_ref().map_or(from, |gossipsub| gossipsub.last_hop());
        if let Some(flood) = &envelope.flood {
            let peers = &self.peers.epochs[epoch as usize].neighbours[to.index()];
            let hop = flood.reach([from, to], peers, &self.links);
            if !hop.receivers.is_empty() {
                self.onward = Some((to, hop.receivers, envelope.clone()));
            }
            if !hop.is_new {
                return None;
            } else if hop.count > 0 && message.kind() == 0 {
                self.hops = [self.hops[0] + u64::from(hop.count), self.hops[1] + 1];
            }
        }
        if !self.is_subscribed(to, topic) {
            return None;
        }
        let twin = self.peers.twins[to.index()];
        let hears = |own| face.is_none_or(|face| self.peers.sides.hears(to, own, author, face));
        let faces = [hears(twin.map(|_| false)).then_some(to), twin.filter(|_| hears(Some(true)))];
        let copy = |to| Delivery { from: author, to, message: message.clone() };
        if self.peers.checks_apart && parcel.work > Span::ZERO && faces != [None; 2] {
            let done = Transport::<Sealed<M>>::compute(&mut self.links, to, now, parcel.work);
            self.local.extend(faces.into_iter().flatten().map(|to| (done, copy(to))));
            return None;
        }
        self.local.extend(faces[1].map(|twin| (now, copy(twin))));
        faces[0].map(copy)
    }

    #[inline(never)]
    fn open_other(&mut self, packet: &mut Packet<M>, stamp: Stamp) -> Arrival<M> {
        let Arrival { delivery, lost, again } = match packet {
            Packet::Sealed(packet) => self.links.open(packet, stamp),
            Packet::Gossipsub(packet) => {
                self.has_pending = true;
                self.gossipsub.as_mut().expect("it has sent the packet").open(packet, stamp)
            }
            Packet::Local(delivery) => {
                return Arrival { delivery: Some(delivery.clone()), lost: false, again: None };
            }
            Packet::Bare(_) | Packet::Merged(_) => unreachable!("a mesh seals every message"),
        };
        let delivery = delivery.filter(|copy| !lost && self.peers.is_online[copy.to.index()]);
        Arrival { delivery: delivery.and_then(|copy| self.receive(copy, stamp.time)), lost, again }
    }

    #[inline(never)]
    fn send_pending(&mut self, out: &mut impl Outbox<Packet<M>>) -> Option<Traffic> {
        if let Some((from, receivers, envelope)) = self.onward.take()
            && !receivers.is_empty()
            && let Some(parcel) = self.parcel(from, envelope.parcel)
        {
            self.count(envelope.message.kind(), receivers.len(), parcel.bytes);
            let out = &mut Wrapping(out, Packet::Sealed);
            self.links.send_to(out, from, &receivers, Sealed(envelope), parcel);
        }
        for (time, delivery) in self.local.drain(..) {
            let stamp = Stamp { time, key: out.reserve(delivery.to, 1) };
            out.post(stamp, Packet::Local(delivery));
        }
        self.has_pending = false;
        match &mut self.gossipsub {
            Some(gossipsub) => gossipsub.pass_on(&mut Wrapping(out, Packet::Gossipsub)),
            None => self.traffic.take(),
        }
    }

    fn author(&self, sender: NodeId) -> (NodeId, bool) {
        (self.identity(sender), sender.index() >= self.peers.twins.len())
    }
}
