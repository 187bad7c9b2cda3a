//! The direct network: every node sends straight to every other.

use std::cmp::Reverse;

use chainsim_engine::{
    Arrival, Delivery, Key, NodeId, Outbox, Rng, Seed, Span, Stamp, Time, Transport,
};
use chainsim_model::Fault;
use chainsim_settings::{Bandwidth, Distribution, Duration};

use crate::faults::LinkFaults;
use crate::latency::Latencies;
use crate::wan::Bandwidths;
use crate::{Carried, Membership, Network, NetworkChange};

/// A network in which every node has a link to every other. Unless it has bandwidths, a message
/// takes one latency, whatever its size and whatever else is sent.
///
/// A broadcast is one entry in the event queue, which walks its receivers in order of arrival.
pub struct Direct {
    nodes: u32,
    /// The receivers of broadcasts, while some nodes are absent.
    present: Option<Vec<NodeId>>,
    pub(crate) latencies: Latencies,
    bandwidths: Option<Box<Bandwidths>>,
    /// Added to every message.
    overhead: Span,
    /// A kind of message that has a latency of its own.
    apart: Option<(u8, Distribution<Duration>)>,
    faults: LinkFaults,
    /// By sender.
    streams: Vec<Rng>,
    /// The copies of broadcasts still to arrive, latest first.
    walks: Vec<Vec<Leg>>,
    free_walks: Vec<u32>,
    plain: bool,
}

/// What makes a message take longer than its link's latency.
#[derive(Clone, Copy, Debug)]
pub struct Parcel {
    /// Its size.
    pub bytes: u64,
    /// A time to add, such as that of checking it.
    pub lag: Span,
}

/// One copy of a message.
#[derive(Clone, Copy)]
struct Leg {
    stamp: Stamp,
    to: NodeId,
    lost: bool,
}

/// A message under way.
pub struct Packet<M> {
    message: M,
    route: Route,
}

enum Route {
    One {
        to: NodeId,
        lost: bool,
    },
    /// To this node and every later one but the sender, all at the same time.
    From(NodeId),
    Walk(u32),
}

#[doc(hidden)]
impl Direct {
    /// The network of one run. If `plain`, each copy of a broadcast is an entry of its own.
    pub fn new(network: &Network, seed: Seed, plain: bool) -> Self {
        Self {
            nodes: network.nodes as u32,
            present: None,
            latencies: network.latencies.clone(),
            bandwidths: None,
            overhead: Span::ZERO,
            apart: None,
            faults: LinkFaults::new(seed),
            streams: seed.streams("latency", network.nodes),
            walks: Vec::new(),
            free_walks: Vec::new(),
            plain,
        }
    }

    /// Makes each node's draws the same however many nodes may join later.
    pub fn with_membership(self, membership: &Membership, seed: Seed) -> Self {
        Self { streams: membership.streams(seed, "latency"), ..self }
    }

    /// Says which nodes have joined and not left, in order. A broadcast takes no time and no draw
    /// for the others.
    pub fn set_present(&mut self, nodes: impl Iterator<Item = NodeId>) {
        self.present =
            Some(nodes.collect::<Vec<_>>()).filter(|all| all.len() < self.nodes as usize);
    }

    /// Whether every link now has the same constant latency, and no fault.
    pub fn is_uniform(&self) -> bool {
        self.latencies.constant().is_some() && self.faults.are_none()
    }

    /// Gives one kind of message a latency of its own, on every link.
    pub fn with_latency_of(mut self, kind: u8, latency: Distribution<Duration>) -> Self {
        self.apart = Some((kind, latency));
        self
    }

    pub(crate) fn with_bandwidths(self, bandwidths: Bandwidths, overhead: Span) -> Self {
        Self { bandwidths: Some(Box::new(bandwidths)), overhead, ..self }
    }

    /// Derives each node's stream from its number in `identities`, in place of its id.
    pub(crate) fn with_identities(self, seed: Seed, identities: &[u64]) -> Self {
        let streams = identities.iter().map(|&identity| seed.stream("latency", identity)).collect();
        Self { streams, ..self }
    }

    /// A copy that keeps today's [`link_delay`](Self::link_delay), and cannot send.
    pub fn idle_copy(&self) -> Self {
        Self {
            present: None,
            latencies: self.latencies.clone(),
            bandwidths: self.bandwidths.as_ref().map(|all| Box::new(all.idle_copy())),
            faults: self.faults.clone(),
            streams: Vec::new(),
            walks: Vec::new(),
            free_walks: Vec::new(),
            ..*self
        }
    }

    /// Draws the bandwidths anew, of all nodes that have no law of their own.
    pub fn redraw_bandwidths(&mut self, law: Distribution<Bandwidth>) {
        self.bandwidths.iter_mut().for_each(|bandwidths| bandwidths.set_usual(Some(law), true));
    }

    /// Sets the law of the bandwidth of some nodes, or of all that have none of their own.
    pub fn set_bandwidth(
        &mut self,
        nodes: Option<&[NodeId]>,
        law: Option<Distribution<Bandwidth>>,
    ) {
        self.bandwidths.iter_mut().for_each(|bandwidths| bandwidths.set(nodes, law));
    }

    /// A node's bytes a second, if it has a limit.
    pub fn bandwidth(&self, node: NodeId) -> Option<f64> {
        self.bandwidths.as_ref()?.of(node)
    }

    /// Draws how long a message would take on an idle link.
    #[inline]
    pub fn link_delay(&self, from: NodeId, to: NodeId, bytes: u64, rng: &mut Rng) -> Span {
        let sending =
            self.bandwidths.as_ref().map_or(Span::ZERO, |all| all.time(from, to, bytes, rng));
        sending + self.latencies.sample(from, to, rng) + self.overhead + self.faults.delay(from, to)
    }

    /// Whether a fault loses every message of a kind between two nodes.
    pub fn blocks(&self, from: NodeId, to: NodeId, kind: u8) -> bool {
        self.faults.blocks(from, to, kind)
    }

    /// Sends a message to one node.
    pub fn send_parcel<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        delivery: Delivery<M>,
        parcel: Parcel,
    ) {
        let key = out.reserve(delivery.from, 1);
        let Leg { stamp, to, lost } =
            self.copy(out, key, delivery.to, delivery.message.kind(), parcel);
        out.post(stamp, Packet { message: delivery.message, route: Route::One { to, lost } });
    }

    /// Sends a message to every other node.
    #[inline]
    pub fn broadcast_parcel<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        from: NodeId,
        message: M,
        parcel: Parcel,
    ) {
        let key = out.reserve(from, self.nodes);
        let latency = match &self.apart {
            Some((own, latency)) if *own == message.kind() => {
                latency.as_constant().map(|time| time.0)
            }
            _ => self.latencies.constant(),
        };
        let sending = self
            .bandwidths
            .as_ref()
            .map_or(Some(Span::ZERO), |all| Some(all.uniform_time(parcel.bytes)? + self.overhead));
        match (latency, sending, self.receiver(from, 0)) {
            (Some(latency), Some(sending), Some(first))
                if self.faults.are_none() && !self.plain && self.present.is_none() =>
            {
                let time = (out.now() + sending + latency + parcel.lag).round_up(out.grain());
                let stamp = Stamp { time, key: key.plus(first.0) };
                out.post(stamp, Packet { message, route: Route::From(first) });
            }
            _ => {
                let present = self.present.take();
                let count = present.as_ref().map_or(self.nodes as usize, Vec::len);
                let receivers = NodeId::all(count)
                    .map(|place| present.as_ref().map_or(place, |nodes| nodes[place.index()]))
                    .filter(|&to| to != from);
                self.send_unevenly(out, key, receivers, message, parcel);
                self.present = present;
            }
        }
    }

    /// Sends a message to some other nodes, given in the order of their ids.
    pub fn multicast_parcel<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        from: NodeId,
        receivers: &[NodeId],
        message: M,
        parcel: Parcel,
    ) {
        let key = out.reserve(from, self.nodes);
        self.send_unevenly(out, key, receivers.iter().copied(), message, parcel);
    }

    /// Makes a change of settings.
    pub fn change(&mut self, change: &NetworkChange) {
        change.apply(&mut self.latencies);
    }

    /// Applies a fault, if it is one of links.
    pub fn inject(&mut self, fault: &Fault) {
        self.faults.apply(fault);
    }

    /// At most how many copies of broadcasts are held in memory, each on its own.
    pub fn stored_copies(&self) -> usize {
        (self.walks.len() - self.free_walks.len()) * self.nodes as usize
    }

    #[inline]
    fn copy<P>(
        &mut self,
        out: &impl Outbox<P>,
        key: Key,
        to: NodeId,
        kind: u8,
        parcel: Parcel,
    ) -> Leg {
        let from = key.origin();
        let rng = &mut self.streams[from.index()];
        let latency = match &self.apart {
            Some((own, latency)) if *own == kind => latency.sample_span(rng),
            _ => self.latencies.sample(from, to, rng),
        };
        let left: Time = self.bandwidths.as_mut().map_or(out.now(), |all| {
            all.send(from, to, parcel.bytes, out.now(), rng) + self.overhead
        });
        let time = left + latency + parcel.lag + self.faults.delay(from, to);
        let stamp = Stamp { time: time.round_up(out.grain()), key };
        Leg { stamp, to, lost: self.faults.draws_loss(from, to, kind, rng) }
    }

    /// The first receiver from `start` on.
    #[inline]
    fn receiver(&self, sender: NodeId, start: u32) -> Option<NodeId> {
        let next = start + u32::from(start == sender.0);
        (next < self.nodes).then_some(NodeId(next))
    }

    #[inline(never)]
    fn send_unevenly<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        key: Key,
        receivers: impl Iterator<Item = NodeId>,
        message: M,
        parcel: Parcel,
    ) {
        let index = self.free_walks.pop().unwrap_or_else(|| {
            self.walks.push(Vec::new());
            self.walks.len() as u32 - 1
        });
        let mut walk = std::mem::take(&mut self.walks[index as usize]);
        walk.extend(receivers.map(|to| self.copy(out, key.plus(to.0), to, message.kind(), parcel)));
        if self.plain {
            for Leg { stamp, to, lost } in walk.drain(..) {
                out.post(
                    stamp,
                    Packet { message: message.clone(), route: Route::One { to, lost } },
                );
            }
        }
        walk.sort_unstable_by_key(|copy| Reverse(copy.stamp));
        match walk.last() {
            Some(first) => out.post(first.stamp, Packet { message, route: Route::Walk(index) }),
            None => self.free_walks.push(index),
        }
        self.walks[index as usize] = walk;
    }
}

impl<M: Carried> Transport<M> for Direct {
    type Packet = Packet<M>;

    fn send(&mut self, out: &mut impl Outbox<Packet<M>>, delivery: Delivery<M>, bytes: u64) {
        self.send_parcel(out, delivery, Parcel { bytes, lag: Span::ZERO });
    }

    #[inline]
    fn broadcast(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        from: NodeId,
        message: M,
        bytes: u64,
    ) {
        self.broadcast_parcel(out, from, message, Parcel { bytes, lag: Span::ZERO });
    }

    #[inline(always)]
    fn open(&mut self, packet: &mut Packet<M>, stamp: Stamp) -> Arrival<M> {
        let from = stamp.key.origin();
        let (to, lost, again) = match packet.route {
            Route::One { to, lost } => (to, lost, None),
            Route::From(to) => {
                let again = self.receiver(from, to.0 + 1).map(|next| {
                    packet.route = Route::From(next);
                    Stamp { key: stamp.key.plus(next.0 - to.0), ..stamp }
                });
                (to, false, again)
            }
            Route::Walk(index) => {
                let walk = &mut self.walks[index as usize];
                let copy = walk.pop().expect("a walk in the queue has a copy left");
                if walk.is_empty() {
                    self.free_walks.push(index);
                }
                (copy.to, copy.lost, walk.last().map(|next| next.stamp))
            }
        };
        let delivery = Some(Delivery { from, to, message: packet.message.clone() });
        Arrival { delivery, lost, again }
    }

    fn receivers(&self, packet: &Packet<M>, stamp: Stamp) -> Vec<(Stamp, NodeId)> {
        match packet.route {
            Route::One { to, .. } => vec![(stamp, to)],
            Route::From(first) => {
                let rest = (first.0..self.nodes).filter(|&to| to != stamp.key.origin().0);
                rest.map(|to| (Stamp { key: stamp.key.plus(to - first.0), ..stamp }, NodeId(to)))
                    .collect()
            }
            Route::Walk(index) => {
                self.walks[index as usize].iter().map(|leg| (leg.stamp, leg.to)).collect()
            }
        }
    }

    fn message<'a>(&'a self, packet: &'a Packet<M>) -> &'a M {
        &packet.message
    }
}
