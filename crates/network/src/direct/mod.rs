//! The direct network: every node sends straight to every other.

mod dealing;
mod merged;
mod parts;
mod sending;
mod transport;
mod walk;

use chainsim_engine::{Delivery, NodeId, Outbox, Rng, Seed, Span, Stamp};
use chainsim_model::{Fault, Membership};
use chainsim_settings::{Distribution, Duration};

use crate::change::Change;
use crate::faults::LinkFaults;
use crate::latency::Latencies;
use crate::ports::Ports;
use crate::{Carried, Cpus, NetworkChange, Parcel};
use dealing::Dealer;
pub use merged::{MergedPacket, MergedWalks};
use parts::Part;
use sending::Sending;
pub use walk::Packet;
use walk::{Leg, Route, Walk};

/// A network in which every node has a link to every other. Unless it has bandwidths, a message
/// takes one latency, whatever its size and whatever else is sent.
///
/// A broadcast is one entry in the event queue, which walks its receivers in order of arrival.
#[derive(Clone)]
pub struct Direct {
    nodes: u32,
    /// It delivers to the nodes before this one: to all, unless it is one `part` of several.
    end: u32,
    part: Option<Box<Part>>,
    /// No latency that the timeline sets is shorter.
    least_change: Span,
    /// The receivers of broadcasts, while some nodes are absent.
    present: Option<Vec<NodeId>>,
    latencies: Latencies,
    ports: Option<Box<Ports>>,
    cpus: Option<Cpus>,
    /// Added to every message.
    overhead: Span,
    /// A kind of message that has a latency of its own.
    apart: Option<(u8, Distribution<Duration>)>,
    faults: LinkFaults,
    /// By sender.
    streams: Vec<Rng>,
    walks: Vec<Walk>,
    free_walks: Vec<u32>,
    dealer: Dealer<Leg>,
    traffic: Vec<Traffic>,
    plain: bool,
}

/// The bytes of one node. A copy that may be held up counts as received when it is in, and any
/// other when it is sent.
#[derive(Clone, Copy, Default)]
struct Traffic {
    sent: u64,
    received: u64,
    /// Sent to each other node, and counted nowhere else.
    sent_to_all: u64,
}

impl Direct {
    /// If `plain`, each copy of a broadcast is an entry of its own.
    pub(crate) fn new(
        members: &Membership,
        latencies: Latencies,
        [overhead, least_change]: [Span; 2],
        (ports, cpus): (Option<Ports>, Option<Cpus>),
        seed: Seed,
        plain: bool,
    ) -> Self {
        Self {
            nodes: members.nodes() as u32,
            end: members.nodes() as u32,
            part: None,
            least_change,
            present: None,
            latencies,
            ports: ports.map(Box::new),
            cpus,
            overhead,
            apart: None,
            faults: LinkFaults::new(seed),
            streams: members.streams(seed, "latency"),
            walks: Vec::new(),
            free_walks: Vec::new(),
            dealer: Dealer::new(),
            traffic: vec![Traffic::default(); members.nodes()],
            plain,
        }
    }

    /// Says which nodes have joined and not left, in order. A broadcast takes no time and no draw
    /// for the others.
    pub fn set_present(&mut self, nodes: impl Iterator<Item = NodeId>) {
        self.present =
            Some(nodes.collect::<Vec<_>>()).filter(|all| all.len() < self.nodes as usize);
    }

    /// Whether a message now takes the same time on every link, and none has a fault.
    pub fn is_uniform(&self) -> bool {
        self.latencies.constant().is_some() && self.faults.are_none() && !self.has_limits()
    }

    fn has_limits(&self) -> bool {
        self.ports.as_ref().is_some_and(|ports| ports.bandwidths.is_limited)
    }

    /// Gives one kind of message a latency of its own, on every link.
    pub fn with_latency_of(mut self, kind: u8, latency: Distribution<Duration>) -> Self {
        self.apart = Some((kind, latency));
        self
    }

    /// A copy that keeps today's [`link_delay`](Self::link_delay), and cannot send.
    pub(crate) fn idle_copy(&self) -> Self {
        Self {
            part: None,
            present: None,
            latencies: self.latencies.clone(),
            ports: self.ports.as_ref().map(|ports| Box::new(ports.idle_copy())),
            cpus: None,
            faults: self.faults.clone(),
            streams: Vec::new(),
            walks: Vec::new(),
            free_walks: Vec::new(),
            dealer: Dealer::new(),
            traffic: Vec::new(),
            ..*self
        }
    }

    pub(crate) fn ports(&self) -> Option<&Ports> {
        self.ports.as_deref()
    }

    /// Draws how long a message would take on an idle link.
    #[inline]
    pub(crate) fn link_delay(&self, from: NodeId, to: NodeId, bytes: u64, rng: &mut Rng) -> Span {
        let sending =
            self.ports().map_or(Span::ZERO, |ports| ports.time_alone(from, to, bytes, rng));
        sending + self.latencies.sample(from, to, rng) + self.overhead + self.faults.delay(from, to)
    }

    pub(crate) fn faults(&self) -> &LinkFaults {
        &self.faults
    }

    /// Sends a message to one node.
    #[inline]
    pub fn send_parcel<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        delivery: Delivery<M>,
        parcel: Parcel,
    ) {
        let sending = self.start(out, delivery.from, [1, 1], parcel);
        let leg = self.copy(out, sending, sending.key, delivery.to, delivery.message.kind());
        self.post_one(out, sending, leg, delivery.message);
    }

    /// Sends a message to every other node.
    #[inline(always)]
    pub fn broadcast_parcel<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        from: NodeId,
        message: M,
        parcel: Parcel,
    ) {
        let latency = match &self.apart {
            Some((own, latency)) if *own == message.kind() => {
                latency.as_constant().map(|time| time.0)
            }
            _ => self.latencies.constant(),
        };
        let is_even = self.faults.are_none() && !self.plain && self.present.is_none();
        let first = NodeId(u32::from(from.0 == 0));
        let Some(latency) = latency.filter(|_| is_even && first.0 < self.nodes) else {
            return self.broadcast_unevenly(out, from, message, parcel);
        };
        let delay = latency + self.overhead + parcel.lag;
        if self.ports.is_some() || parcel.work > Span::ZERO {
            return self.broadcast_limited(out, (from, first), message, parcel, delay);
        }
        self.post_to_all(out, (from, first), message, parcel.bytes, delay);
    }

    #[inline(always)]
    fn post_to_all<M: Clone>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        (from, first): (NodeId, NodeId),
        message: M,
        bytes: u64,
        delay: Span,
    ) {
        let (key, sent) =
            (out.reserve(from, self.nodes), &mut self.traffic[from.index()].sent_to_all);
        *sent = sent.saturating_add(bytes);
        let stamp =
            Stamp { time: (out.now() + delay).round_up(out.grain()), key: key.plus(first.0) };
        self.post(out, stamp, Packet { message, route: Route::From(first) });
    }

    #[inline(never)]
    fn broadcast_limited<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        (from, first): (NodeId, NodeId),
        message: M,
        parcel: Parcel,
        delay: Span,
    ) {
        if !self.ports().is_some_and(Ports::are_shared) {
            let time = self.ports().and_then(|ports| ports.uniform_time(parcel.bytes));
            return match time.filter(|_| parcel.work == Span::ZERO) {
                Some(time) => {
                    self.post_to_all(out, (from, first), message, parcel.bytes, time + delay)
                }
                None => self.broadcast_unevenly(out, from, message, parcel),
            };
        }
        let sending = self.start(out, from, [self.nodes, self.nodes - 1], parcel);
        let (index, left) =
            (self.open_walk(sending), sending.departure.map_or(out.now(), |(left, _)| left));
        self.walks[index as usize].next = Some(first);
        let stamp =
            Stamp { time: (left + delay).round_up(out.grain()), key: sending.key.plus(first.0) };
        self.post(out, stamp, Packet { message, route: Route::Staged(index) });
    }

    #[inline(never)]
    fn broadcast_unevenly<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        from: NodeId,
        message: M,
        parcel: Parcel,
    ) {
        let present = self.present.take();
        let count = present.as_ref().map_or(self.nodes as usize, Vec::len);
        let receivers = NodeId::all(count)
            .map(|place| present.as_ref().map_or(place, |nodes| nodes[place.index()]))
            .filter(|&to| to != from);
        let is_among = present.as_ref().is_none_or(|nodes| nodes.binary_search(&from).is_ok());
        let sending =
            self.start(out, from, [self.nodes, count as u32 - u32::from(is_among)], parcel);
        self.send_unevenly(out, sending, receivers, message);
        self.present = present;
    }

    /// Sends a message to some other nodes.
    pub fn multicast_parcel<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        from: NodeId,
        receivers: &[NodeId],
        message: M,
        parcel: Parcel,
    ) {
        let sending = self.start(out, from, [self.nodes, receivers.len() as u32], parcel);
        self.send_unevenly(out, sending, receivers.iter().copied(), message);
    }

    pub(crate) fn change(&mut self, NetworkChange(change): &NetworkChange) {
        match change {
            Change::Latency(latency) => self.latencies.usual = latency.clone(),
            Change::OwnLatency(nodes, latency) => {
                nodes.iter().for_each(|&node| self.latencies.set_own(node, *latency))
            }
            _ => self.ports.iter_mut().for_each(|ports| ports.change(change)),
        }
    }

    pub(crate) fn inject(&mut self, fault: &Fault) {
        self.faults.apply(fault);
    }

    /// At most how many copies of broadcasts are held in memory, each on its own.
    pub(crate) fn copies_in_walks(&self) -> usize {
        let open = self.walks.len() - self.free_walks.len();
        // Most staged walks hold few copies, or none.
        if self.has_limits() {
            open
        } else {
            open * self.part.as_ref().map_or(self.nodes as usize, |part| part.nodes())
        }
    }

    #[inline(always)]
    fn post<M: Clone>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        stamp: Stamp,
        packet: Packet<M>,
    ) {
        match self.part {
            None => out.post(stamp, packet),
            Some(_) => self.share_out(out, stamp, packet),
        }
    }

    fn free_walk(&mut self) -> u32 {
        self.free_walks.pop().unwrap_or_else(|| {
            self.walks.push(Walk::default());
            self.walks.len() as u32 - 1
        })
    }

    fn open_walk(&mut self, Sending { parcel, departure, .. }: Sending) -> u32 {
        let index = self.free_walk();
        let walk = &mut self.walks[index as usize];
        (walk.bytes, walk.work, walk.window) =
            (parcel.bytes, parcel.work, departure.map(|(_, window)| window));
        index
    }

    #[inline]
    fn post_one<M: Clone>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        sending: Sending,
        leg: Leg,
        message: M,
    ) {
        let mut route = Route::One { to: leg.to, lost: leg.lost };
        if sending.is_staged() {
            let index = self.open_walk(sending);
            self.walks[index as usize].legs.push(leg);
            route = Route::Staged(index);
        }
        self.post(out, leg.stamp, Packet { message, route });
    }

    #[inline(never)]
    fn send_unevenly<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        sending: Sending,
        receivers: impl Iterator<Item = NodeId>,
        message: M,
    ) {
        let index = self.open_walk(sending);
        let mut legs = std::mem::take(&mut self.walks[index as usize].legs);
        self.draw_copies(out, sending, receivers, message.kind(), &mut legs);
        if self.plain {
            legs.drain(..).for_each(|leg| self.post_one(out, sending, leg, message.clone()));
        }
        let time = |leg: &Leg| leg.stamp.time.nanos();
        self.dealer.sort_latest_first(&mut legs, time, |one, other| one.stamp.cmp(&other.stamp));
        let route = if sending.is_staged() { Route::Staged(index) } else { Route::Walk(index) };
        let first = legs.last().map(|leg| leg.stamp);
        self.walks[index as usize].legs = legs;
        match first {
            Some(stamp) => self.post(out, stamp, Packet { message, route }),
            None => self.free_walks.push(index),
        }
    }
}
