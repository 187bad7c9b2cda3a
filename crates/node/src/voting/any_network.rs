//! A transport that takes any shape of network, and lets any honest node misbehave.
//!
//! An equivocator is two nodes of the simulation, its *faces*. The second is a *twin*, whose id
//! lies after those of the scenario's nodes; all that it sends leaves by the first one's links.

use std::sync::Arc;

use chainsim_engine::{
    Arrival, Crossing, Delivery, Division, NodeId, Outbox, Rng, Seed, Span, Stamp, Threads, Time,
    Traffic, Transport, Wrapping,
};
use chainsim_model::Fault;
use chainsim_network::{
    Carried, DirectPacket, Links, LinksPacket, Network, NetworkChange, NetworkModel, Parcel, Usage,
};

use super::conduct::Conduct;
use super::epoch::Epoch;
use super::flood::Flood;
use super::ledger::Ledger;
use super::sides::Sides;

/// Whichever network the scenario describes. `broadcast` reaches all other nodes and `send` any
/// one, over as many hops as that takes; the receiver is told the message's author.
pub struct AnyNetwork<M> {
    pub(super) links: Links,
    pub(super) peers: Peers,
    /// Whether the latest message or arrival has left anything in the next three.
    has_pending: bool,
    onward: Option<(NodeId, Vec<NodeId>, Arc<Envelope<M>>)>,
    local: Vec<(Time, Delivery<M>)>,
    traffic: Option<Traffic>,
    /// The hops of the flooded messages of kind 0 that were new to a node: their sum and number.
    pub(super) hops: [u64; 2],
}

/// What every part of the network knows of the nodes.
#[derive(Clone)]
pub(super) struct Peers {
    pub(super) epochs: Vec<Arc<Epoch>>,
    /// By node, as are the next three.
    conduct: Arc<[Conduct]>,
    lags: Vec<Rng>,
    is_online: Vec<bool>,
    pub(super) twins: Vec<Option<NodeId>>,
    /// By twin.
    pub(super) equivocators: Vec<NodeId>,
    sides: Arc<Sides>,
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
    Sealed(LinksPacket<Sealed<M>>),
    /// It is at its node already: checked, a copy for a twin, or a message to oneself.
    Local(Delivery<M>),
}

impl<M: Carried> AnyNetwork<M> {
    pub(super) fn new(network: &Network, ledger: &Ledger, seed: Seed, plain: bool) -> Self {
        let conduct = ledger.conduct.clone();
        let has_lags = conduct.iter().any(|own| matches!(own, Conduct::Slow(_)));
        let mut links = network.links(seed, plain, has_lags);
        let (mut twins, mut equivocators) = (vec![None; conduct.len()], Vec::new());
        for (node, own) in NodeId::all(conduct.len()).zip(&*conduct) {
            links.set_relaying(node, *own != Conduct::Silent);
            if let Conduct::Equivocate { .. } = own {
                twins[node.index()] = Some(NodeId((conduct.len() + equivocators.len()) as u32));
                equivocators.push(node);
            }
        }
        let peers = Peers {
            epochs: Vec::new(),
            lags: network.members().streams(seed, "lags"),
            is_online: vec![true; conduct.len()],
            sides: ledger.sides.clone(),
            has_hops: network.has_hops(),
            skips_copies: network.skips_copies(),
            checks_apart: network.limits_cores() || network.has_hops() || !network.is_direct(),
            conduct,
            twins,
            equivocators,
        };
        Self::over(links, peers)
    }

    fn over(links: Links, peers: Peers) -> Self {
        let (onward, local, traffic) = Default::default();
        Self { links, peers, has_pending: false, onward, local, traffic, hops: [0; 2] }
    }

    /// Whether messages now wait for each other, at ports or on links of their own.
    pub fn has_queues(&self) -> bool {
        self.links.has_queues()
    }

    /// The bytes a second of a node's uplink, if it has a limit.
    pub fn uplink(&self, node: NodeId) -> Option<f64> {
        self.links.uplink(node)
    }

    /// Whether a node is online, and not silent. To the others, those two look the same.
    pub(super) fn speaks(&self, node: NodeId) -> bool {
        self.peers.is_online[node.index()] && self.peers.conduct[node.index()] != Conduct::Silent
    }

    pub(super) fn set_online(&mut self, node: NodeId, is_online: bool) {
        self.peers.is_online[node.index()] = is_online;
        self.links.set_relaying(node, self.speaks(node));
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
    pub(super) fn post(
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
            return self.post_sealed(out, (author, is_twin), address, message, parcel);
        }
        let copies = if address.to.is_some() { 1 } else { conduct.len() - 1 };
        let Some(parcel) = self.parcel(author, parcel) else { return };
        self.count(message.kind(), copies, parcel.bytes);
        let (Links::Direct(direct), out) = (&mut self.links, &mut Wrapping(out, Packet::Bare))
        else {
            unreachable!("a mesh checks apart")
        };
        match address.to {
            Some(to) => direct.send_parcel(out, Delivery { from: author, to, message }, parcel),
            None => direct.broadcast_parcel(out, author, message, parcel),
        }
    }

    #[inline(never)]
    fn post_sealed(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        (author, is_twin): (NodeId, bool),
        Address { to, epoch }: Address,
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
        let is_flooded = *has_hops && (to.is_none() || matches!(self.links, Links::Graph(_)));
        let flood = is_flooded.then(|| Flood::new(to, twins.len(), *skips_copies));
        let envelope = Envelope { message, author, face, epoch, parcel, flood };
        let receivers = match &envelope.flood {
            Some(flood) => {
                let peers = &epochs[epoch as usize].neighbours[author.index()];
                flood.reach([author; 2], peers, &self.links).receivers
            }
            None if to.is_none() && face.is_none() && members.len() == twins.len() => {
                let (copies, kind) = (members.len() - 1, envelope.message.kind());
                let Some(parcel) = self.parcel(author, parcel) else { return };
                let out = &mut Wrapping(out, Packet::Sealed);
                self.links.send_to_all(out, author, Sealed(Arc::new(envelope)), parcel);
                return self.count(kind, copies, parcel.bytes);
            }
            None => {
                let is_meant = |&node: &NodeId| {
                    node != author
                        && face.is_none_or(|face| sides.hears(node, Some(face), author, face))
                };
                let named = if to.is_some() { to.as_slice() } else { members };
                named.iter().copied().filter(is_meant).collect()
            }
        };
        self.onward = Some((author, receivers, Arc::new(envelope)));
    }

    /// Hands a message from one face of an equivocator to the other.
    pub(super) fn post_to_twin(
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
        let Envelope { ref message, author, face, epoch, parcel, .. } = *envelope;
        self.has_pending = true;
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
            Packet::Local(delivery) => {
                return Arrival { delivery: Some(delivery.clone()), lost: false, again: None };
            }
            Packet::Bare(_) => unreachable!("a mesh seals every message"),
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
        self.traffic.take()
    }

    fn author(&self, sender: NodeId) -> (NodeId, bool) {
        (self.identity(sender), sender.index() >= self.peers.twins.len())
    }
}

impl<M: Carried> Transport<M> for AnyNetwork<M> {
    type Packet = Packet<M>;

    const IS_DIVISIBLE: bool = true;

    fn divide(&mut self, threads: &Threads) -> Option<Division<Self>> {
        if self.peers.skips_copies {
            return None;
        }
        let division = self.links.split(threads)?;
        let mut division = division.map(|links| Self::over(links, self.peers.clone()));
        for node in &self.peers.equivocators {
            division.group_of.push(division.group_of[node.index()]);
        }
        Some(division)
    }

    fn take_in(&mut self, out: &mut impl Outbox<Packet<M>>, sent: &[Crossing<Packet<M>>]) {
        for crossing in sent {
            match (&mut self.links, &crossing.packet) {
                (Links::Direct(direct), Packet::Bare(packet)) => {
                    direct.take_one(&mut Wrapping(out, Packet::Bare), crossing.with(packet));
                }
                (links, Packet::Sealed(packet)) => {
                    links.take_one(&mut Wrapping(out, Packet::Sealed), crossing.with(packet));
                }
                _ => unreachable!("only links lead to another group"),
            }
        }
    }

    fn send(&mut self, out: &mut impl Outbox<Packet<M>>, delivery: Delivery<M>, bytes: u64) {
        let address = Address { to: Some(delivery.to), epoch: 0 };
        self.post(out, self.author(delivery.from), address, delivery.message, Parcel::of(bytes));
    }

    fn broadcast(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        from: NodeId,
        message: M,
        bytes: u64,
    ) {
        self.post(out, self.author(from), Address::default(), message, Parcel::of(bytes));
    }

    #[inline(always)]
    fn open(&mut self, packet: &mut Packet<M>, stamp: Stamp) -> Arrival<M> {
        match (&mut self.links, packet) {
            (Links::Direct(direct), Packet::Bare(packet)) => direct.open(packet, stamp),
            (_, packet) => self.open_other(packet, stamp),
        }
    }

    #[inline(always)]
    fn pass_on(&mut self, out: &mut impl Outbox<Packet<M>>) -> Option<Traffic> {
        if self.has_pending { self.send_pending(out) } else { None }
    }

    #[inline]
    fn identity(&self, node: NodeId) -> NodeId {
        let twin = node.index().checked_sub(self.peers.twins.len());
        twin.map_or(node, |twin| self.peers.equivocators[twin])
    }

    fn message<'a>(&'a self, packet: &'a Packet<M>) -> &'a M {
        match (&self.links, packet) {
            (Links::Direct(direct), Packet::Bare(packet)) => direct.message(packet),
            (links, Packet::Sealed(packet)) => &links.message(packet).0.message,
            (_, Packet::Local(delivery)) => &delivery.message,
            (_, Packet::Bare(_)) => unreachable!("a mesh seals every message"),
        }
    }

    fn receivers(&self, packet: &Packet<M>, stamp: Stamp) -> Vec<(Stamp, NodeId)> {
        match (&self.links, packet) {
            (Links::Direct(direct), Packet::Bare(packet)) => direct.receivers(packet, stamp),
            (links, Packet::Sealed(packet)) => links.receivers(packet, stamp),
            _ => Vec::new(),
        }
    }

    fn compute(&mut self, node: NodeId, now: Time, work: Span) -> Time {
        let node = self.identity(node);
        Transport::<Sealed<M>>::compute(&mut self.links, node, now, work)
    }
}

impl<M> NetworkModel for AnyNetwork<M> {
    fn apply_change(&mut self, change: &NetworkChange) {
        self.links.apply_change(change);
    }

    fn apply_fault(&mut self, fault: &Fault) {
        self.links.apply_fault(fault);
    }

    fn stored_copies(&self) -> usize {
        self.links.stored_copies()
    }

    fn usage(parts: &[&Self], end: Time) -> Usage {
        Links::usage(&Vec::from_iter(parts.iter().map(|part| &part.links)), end)
    }
}
