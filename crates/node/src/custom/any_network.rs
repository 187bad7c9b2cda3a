//! A transport that takes any shape of network, and lets any honest node misbehave.
//!
//! An equivocator is two nodes of the simulation, its *faces*. The second is a *twin*, whose id
//! lies after those of the scenario's nodes; all that it sends leaves by the first one's links.

use std::sync::Arc;

use chainsim_engine::{
    Arrival, Crossing, Delivery, Key, NodeId, Outbox, Rng, Seed, Span, Stamp, Time, Transport,
};
use chainsim_model::Fault;
use chainsim_network::{Carried, Links, LinksPacket, Network, Parcel};

use crate::conduct::Conduct;
use crate::flood::Flood;
use crate::sides::Sides;

/// Whichever network the scenario describes. `broadcast` reaches all other nodes and `send` any
/// one, over as many hops as that takes; the receiver is told the message's author.
pub struct AnyNetwork<M> {
    pub(super) links: Links,
    network: Arc<Network>,
    /// By node, as are the next four: those that it passes messages on to.
    peers: Vec<Vec<NodeId>>,
    conduct: Vec<Conduct>,
    lags: Vec<Rng>,
    is_online: Vec<bool>,
    twins: Vec<Option<NodeId>>,
    /// By twin.
    pub(super) equivocators: Vec<NodeId>,
    sides: Sides,
    /// What the packet that was just opened causes.
    onward: Option<(NodeId, Vec<NodeId>, Envelope<M>)>,
    for_twin: Option<Delivery<M>>,
    /// The hops of the copies that were new to a node: their sum, and their number.
    pub(super) hops: [u64; 2],
}

#[derive(Clone)]
pub struct Envelope<M> {
    message: M,
    author: NodeId,
    face: Option<bool>,
    flood: Option<Arc<Flood>>,
}

impl<M: Carried> Carried for Envelope<M> {
    fn lane(&self) -> u8 {
        self.message.lane()
    }

    fn kind(&self) -> u8 {
        self.message.kind()
    }
}

pub enum Packet<M> {
    OnLinks(LinksPacket<Envelope<M>>),
    /// It is at its node already: a copy for a twin, or a message to oneself.
    Local(Delivery<M>),
}

/// An outbox that takes the packets of the links.
struct Wrapping<'a, O>(&'a mut O);

impl<M, O: Outbox<Packet<M>>> Outbox<LinksPacket<Envelope<M>>> for Wrapping<'_, O> {
    fn now(&self) -> Time {
        self.0.now()
    }

    fn grain(&self) -> Span {
        self.0.grain()
    }

    fn reserve(&mut self, origin: NodeId, count: u32) -> Key {
        self.0.reserve(origin, count)
    }

    fn post(&mut self, stamp: Stamp, packet: LinksPacket<Envelope<M>>) {
        self.0.post(stamp, Packet::OnLinks(packet));
    }

    fn send_across(&mut self, _: u8, _: Crossing<LinksPacket<Envelope<M>>>) {
        unreachable!("links are never divided");
    }
}

impl<M: Carried> AnyNetwork<M> {
    pub(super) fn new(
        network: &Arc<Network>,
        conduct: &[Conduct],
        seed: Seed,
        plain: bool,
    ) -> Self {
        let (mut links, members) = (network.links(seed, plain), network.members());
        let (mut twins, mut equivocators) = (vec![None; conduct.len()], Vec::new());
        for (node, own) in NodeId::all(conduct.len()).zip(conduct) {
            links.set_relaying(node, *own != Conduct::Silent);
            if let Conduct::Equivocate { .. } = own {
                twins[node.index()] = Some(NodeId((conduct.len() + equivocators.len()) as u32));
                equivocators.push(node);
            }
        }
        let drawn =
            || network.draw_neighbours(&members.founders, &mut seed.stream("neighbours", 0));
        Self {
            peers: links.neighbours().unwrap_or_else(drawn),
            links,
            network: network.clone(),
            conduct: conduct.into(),
            lags: members.streams(seed, "lags"),
            is_online: vec![true; conduct.len()],
            twins,
            equivocators,
            sides: Sides::new(members, conduct, seed),
            onward: None,
            for_twin: None,
            hops: [0; 2],
        }
    }

    pub(super) fn inject(&mut self, fault: &Fault) {
        let (Fault::Crash(nodes) | Fault::Recover(nodes)) = fault else {
            return self.links.inject(fault);
        };
        let is_online = matches!(fault, Fault::Recover(_));
        for &node in nodes {
            self.is_online[node.index()] = is_online;
            self.links
                .set_relaying(node, is_online && self.conduct[node.index()] != Conduct::Silent);
        }
    }

    fn parcel(&mut self, from: NodeId, bytes: u64) -> Option<Parcel> {
        let lag = self.conduct[from.index()].lag(&mut self.lags[from.index()])?;
        Some(Parcel { lag, ..Parcel::of(bytes) })
    }

    /// To one node, or else to all.
    fn post(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        (sender, to): (NodeId, Option<NodeId>),
        message: M,
        bytes: u64,
    ) {
        let author = self.identity(sender);
        let face = self.twins[author.index()].map(|twin| twin == sender);
        let mut envelope = Envelope { message, author, face, flood: None };
        let is_on_graph = matches!(self.links, Links::Graph(_));
        if to == Some(author) {
            let stamp = Stamp { time: out.now(), key: out.reserve(author, 1) };
            let delivery = Delivery { from: author, to: sender, message: envelope.message };
            return out.post(stamp, Packet::Local(delivery));
        } else if self.network.has_hops() && (to.is_none() || is_on_graph) {
            let flood = Flood::new(to, bytes, &self.network);
            let hop = flood.reach([author; 2], &self.peers[author.index()], &self.links);
            envelope.flood = Some(Arc::new(flood));
            self.onward = Some((author, hop.receivers, envelope));
            return self.pass_on(out);
        }
        let Some(parcel) = self.parcel(author, bytes) else { return };
        if to.is_none() && face.is_none() {
            return self.links.send_to_all(&mut Wrapping(out), author, envelope, parcel);
        }
        let is_meant = |&node: &NodeId| {
            node != author
                && face.is_none_or(|face| self.sides.hears(node, Some(face), author, face))
        };
        let receivers: Vec<_> = match to {
            Some(to) => Some(to).into_iter().filter(is_meant).collect(),
            None => NodeId::all(self.conduct.len()).filter(is_meant).collect(),
        };
        if !receivers.is_empty() {
            self.links.send_to(&mut Wrapping(out), author, &receivers, envelope, parcel);
        }
    }

    /// Passes a copy on, and gives it to each face that it is meant for.
    fn receive(
        &mut self,
        Delivery { from, to, message }: Delivery<Envelope<M>>,
    ) -> Option<Delivery<M>> {
        let mut hops = 1;
        if let Some(flood) = &message.flood {
            let hop = flood.reach([from, to], &self.peers[to.index()], &self.links);
            self.onward = Some((to, hop.receivers, message.clone()));
            hops = hop.is_new.then_some(hop.count)?;
        }
        self.hops = [self.hops[0] + u64::from(hops), self.hops[1] + u64::from(hops > 0)];
        let (Envelope { message, author, face, .. }, twin) = (message, self.twins[to.index()]);
        let hears = |own| face.is_none_or(|face| self.sides.hears(to, own, author, face));
        self.for_twin = (twin.filter(|_| hears(Some(true)))).map(|to| Delivery {
            from: author,
            to,
            message: message.clone(),
        });
        hears(twin.map(|_| false)).then_some(Delivery { from: author, to, message })
    }
}

impl<M: Carried> Transport<M> for AnyNetwork<M> {
    type Packet = Packet<M>;

    fn send(&mut self, out: &mut impl Outbox<Packet<M>>, delivery: Delivery<M>, bytes: u64) {
        self.post(out, (delivery.from, Some(delivery.to)), delivery.message, bytes);
    }

    fn broadcast(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        from: NodeId,
        message: M,
        bytes: u64,
    ) {
        self.post(out, (from, None), message, bytes);
    }

    fn open(&mut self, packet: &mut Packet<M>, stamp: Stamp) -> Arrival<M> {
        let Arrival { delivery, lost, again } = match packet {
            Packet::OnLinks(packet) => self.links.open(packet, stamp),
            Packet::Local(delivery) => {
                return Arrival { delivery: Some(delivery.clone()), lost: false, again: None };
            }
        };
        let delivery = delivery.filter(|copy| !lost && self.is_online[copy.to.index()]);
        Arrival { delivery: delivery.and_then(|copy| self.receive(copy)), lost, again }
    }

    fn pass_on(&mut self, out: &mut impl Outbox<Packet<M>>) {
        if let Some(delivery) = self.for_twin.take() {
            let stamp = Stamp { time: out.now(), key: out.reserve(delivery.to, 1) };
            out.post(stamp, Packet::Local(delivery));
        }
        if let Some((from, receivers, envelope)) = self.onward.take()
            && !receivers.is_empty()
            && let Some(bytes) = envelope.flood.as_ref().map(|flood| flood.bytes)
            && let Some(parcel) = self.parcel(from, bytes)
        {
            self.links.send_to(&mut Wrapping(out), from, &receivers, envelope, parcel);
        }
    }

    fn identity(&self, node: NodeId) -> NodeId {
        node.index().checked_sub(self.conduct.len()).map_or(node, |twin| self.equivocators[twin])
    }

    fn message<'a>(&'a self, packet: &'a Packet<M>) -> &'a M {
        match packet {
            Packet::OnLinks(packet) => &self.links.message(packet).message,
            Packet::Local(delivery) => &delivery.message,
        }
    }

    fn compute(&mut self, node: NodeId, now: Time, work: Span) -> Time {
        let node = self.identity(node);
        Transport::<Envelope<M>>::compute(&mut self.links, node, now, work)
    }
}
