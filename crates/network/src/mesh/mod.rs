//! A network with a topology: links whose bandwidth mini-protocols share, and CPUs.
//!
//! Links advance lazily. While one mini-protocol uses a link, sending is one addition. A message
//! is always scheduled for its earliest possible arrival; if the link was shared meanwhile, that
//! is found out then, and it is scheduled again.

mod groups;
mod layout;
mod limits;
mod link;
mod pair;
mod parts;
mod round;
mod sending;
mod serial;
mod sharing;
mod tcp;
mod tickets;
mod unbooked;

use std::hint::select_unpredictable;
use std::ops::Range;

use chainsim_engine::{
    Arrival, Crossing, Delivery, Distance, Division, NodeId, Outbox, Seed, Span, Stamp, Threads,
    Time, Transport, prefetch,
};
use chainsim_model::Fault;

use crate::bandwidths::Side;
use crate::faults::LinkFaults;
use crate::ports::Ports;
use crate::{Carried, Cpus, NetworkChange, Pair, Topology};
use layout::{Direction, Outlets};
use limits::Limits;
use link::{Link, LinkDetails, WAS_SHARED};
pub(crate) use parts::Round;
use parts::Sort;
pub(crate) use round::{Audience, Reach};
use serial::Serial;
pub(crate) use serial::SerialSettings;
pub use sharing::LANES;
use tcp::Connection;
use tickets::Ticket;

/// The size of an announcement or a request.
pub(crate) const SMALL_BYTES: u64 = 8;

/// A neighbour, as one node sees it: the direction of their link that leads to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Peer(u32);

impl Peer {
    /// No neighbour: the node itself is the source.
    pub const NONE: Self = Self(u32::MAX);
}

/// `Link::lane` while its `Sharing` is in charge.
const SHARED: u8 = u8::MAX;
/// Set in `Packet::timing` if the rest is the index of a ticket.
const TICKET: u32 = 1 << 31;
/// The `Packet::timing` of a message that no sharing can move to another instant.
const CERTAIN: u32 = 1 << 30;

/// A message under way.
pub struct Packet<M> {
    link: Peer,
    /// A ticket, `CERTAIN`, or else by how many nanoseconds its arrival was rounded up to the grain.
    timing: u32,
    pub(crate) message: M,
}

/// A message that has been given its place on a link, but is not yet in the event queue.
#[derive(Clone, Copy)]
pub(crate) struct Booking {
    /// Its earliest possible arrival, before rounding.
    pub(crate) earliest: Time,
    /// How long its lane would need with the whole bandwidth; for ever, if TCP may hold it up.
    backlog: Span,
    /// If so, `Mesh::booked` is its ticket.
    has_ticket: bool,
}

/// The links and CPUs of one run.
#[derive(Clone)]
pub struct Mesh {
    links: Vec<Link>,
    details: Vec<LinkDetails>,
    /// What a round reads of each link, packed close.
    reaches: Vec<Reach>,
    /// By direction; empty if none follows a model of TCP.
    connections: Vec<Option<Connection>>,
    serial: Option<Box<Serial>>,
    limits: Option<Box<Limits>>,
    outlets: Vec<Outlets>,
    tickets: Vec<Ticket>,
    free_tickets: Vec<u32>,
    booked: Ticket,
    cpus: Cpus,
    faults: LinkFaults,
    grain: Span,
    /// Whether every message takes the general path.
    always_tickets: bool,
    plain: bool,
    sender: Peer,
    /// The group that this part serves, and a bit for each direction that it owns. A whole mesh
    /// has no bits.
    group: u8,
    owned: Vec<u64>,
}

impl Mesh {
    /// The nodes that a node can send to, and that its broadcasts reach.
    pub fn peers(&self, node: NodeId) -> impl ExactSizeIterator<Item = NodeId> {
        let range = self.consumer_range(node);
        self.reaches[range.start as usize..range.end as usize].iter().map(|reach| reach.to)
    }

    /// Idle links and cores, for a clock whose `grain` is at most a second. If `plain`, no link
    /// is ever assumed to be unshared. The seed decides which TCP segments are lost.
    pub fn new(topology: &Topology, grain: Span, seed: Seed, plain: bool) -> Self {
        Self::shaped((topology, &topology.pairs), |_, _, _| {}, grain, seed, plain)
    }

    /// With other `pairs`, each of which `shape` may change for a sender and a receiver.
    pub(crate) fn shaped(
        (topology, pairs): (&Topology, &[Pair]),
        shape: impl Fn(NodeId, NodeId, &mut Pair),
        grain: Span,
        seed: Seed,
        plain: bool,
    ) -> Self {
        assert!(grain <= Span::SECOND, "the clock's grain is above a second");
        let (mut outlets, directions) = layout::lay_out(topology.sites.len(), pairs);
        let (mut connections, count) = (Vec::new(), directions.len());
        let link = |(index, direction): (usize, Direction<'_>)| {
            let (mut pair, to) = (direction.pair.clone(), direction.to);
            shape(pair.ends[usize::from(pair.ends[0] == to)], to, &mut pair);
            let direction = Direction { pair: &pair, ..direction };
            if let Some(connection) = Connection::open(topology, &direction, seed) {
                connections.resize(count, None);
                connections[index] = Some(connection);
            }
            Link::new(direction, connections.get(index).and_then(Option::as_ref))
        };
        let (links, details): (Vec<Link>, _) = directions.into_iter().enumerate().map(link).unzip();
        for Outlets { start, consumers_end, unbooked, .. } in &mut outlets {
            let consumers = &links[*start as usize..*consumers_end as usize];
            unbooked.small_nanos = consumers.iter().map(|link| link.small_nanos).max().unwrap_or(0);
        }
        Self {
            reaches: links
                .iter()
                .map(|link| Reach { to: link.to, latency_nanos: link.latency_nanos })
                .collect(),
            links,
            details,
            connections,
            serial: None,
            limits: None,
            outlets,
            tickets: Vec::new(),
            free_tickets: Vec::new(),
            booked: Ticket::default(),
            cpus: Cpus::new(topology, grain),
            faults: LinkFaults::new(seed),
            grain,
            always_tickets: plain,
            plain,
            sender: Peer::NONE,
            group: 0,
            owned: Vec::new(),
        }
    }

    pub(crate) fn inject(&mut self, fault: &Fault) {
        self.faults.apply(fault);
        self.note_faults();
    }

    /// Cuts the links from some nodes to others, in place of those that it last cut. The timeline
    /// cannot heal them. The lists must be sorted.
    pub fn impose_cuts(&mut self, cuts: &[[&[NodeId]; 2]]) {
        self.faults.impose(cuts);
        self.note_faults();
    }

    fn note_faults(&mut self) {
        self.always_tickets =
            self.plain || self.serial.is_some() || self.limits.is_some() || !self.faults.are_none();
    }

    /// Makes a change of the nodes' bandwidths.
    pub(crate) fn change(&mut self, NetworkChange(change): &NetworkChange) {
        self.limits.iter_mut().for_each(|limits| limits.ports.change(change));
    }

    /// Whether the nodes that are present can all reach each other.
    pub fn is_connected(&self, is_present: &[bool]) -> bool {
        let is_there = |node: &NodeId| is_present[node.index()];
        let present = NodeId::all(is_present.len()).filter(is_there);
        let absent = is_present.len() - present.clone().count();
        let links = present
            .flat_map(|node| self.peers(node).filter(is_there).map(move |peer| [node.0, peer.0]));
        crate::connectivity::count_parts(is_present.len(), links) <= absent + 1
    }

    /// Every link of a node, whichever end announces on it.
    pub(crate) fn outlets(&self, node: NodeId) -> impl Iterator<Item = Peer> + Clone + use<> {
        let Outlets { start, end, .. } = self.outlets[node.index()];
        (start..end).map(Peer)
    }

    /// The nanoseconds that a byte takes to a peer, on a path that is idle.
    pub(crate) fn nanos_per_byte(&self, peer: Peer) -> f64 {
        let ends = [(self.node_of(self.back(peer)), Side::Up), (self.node_of(peer), Side::Down)];
        let of_ends = self
            .ports()
            .into_iter()
            .flat_map(|ports| ends.map(|(node, side)| 1e9 / ports.bandwidths.of(node, side)));
        of_ends.fold(self.own_nanos_per_byte(peer), f64::max)
    }

    /// The same for the link alone.
    pub(crate) fn own_nanos_per_byte(&self, peer: Peer) -> f64 {
        self.details[peer.0 as usize].nanos_per_byte
    }

    pub(crate) fn ports(&self) -> Option<&Ports> {
        self.limits.as_ref().map(|limits| &limits.ports)
    }

    pub(crate) fn faults(&self) -> &LinkFaults {
        &self.faults
    }

    pub(crate) fn nodes(&self) -> usize {
        self.outlets.len()
    }

    pub(crate) fn grain(&self) -> Span {
        self.grain
    }

    pub(crate) fn is_plain(&self) -> bool {
        self.plain
    }

    /// The peer whose message is being handled.
    #[inline]
    pub fn sender(&self) -> Peer {
        self.sender
    }

    /// The node that a peer is.
    #[inline]
    pub fn node_of(&self, peer: Peer) -> NodeId {
        self.links[peer.0 as usize].to
    }

    /// The peers that a node announces to.
    #[inline]
    pub fn consumers(&self, node: NodeId) -> impl ExactSizeIterator<Item = Peer> + Clone + use<> {
        self.consumer_range(node).map(Peer)
    }

    /// How many consumers a node has besides one peer.
    #[inline(always)]
    pub(crate) fn consumers_but(&self, node: NodeId, peer: Peer) -> u64 {
        let range = self.consumer_range(node);
        u64::from(range.end - range.start - u32::from(range.contains(&peer.0)))
    }

    /// The peers that announce to a node, each as that node sees it.
    pub fn producers(&self, node: NodeId) -> impl Iterator<Item = Peer> + Clone {
        let feeds =
            |&peer: &Peer| self.consumer_rank(self.node_of(peer), self.back(peer)).is_some();
        self.outlets(node).filter(feeds)
    }

    /// The opposite direction of the same link.
    #[inline]
    pub fn back(&self, peer: Peer) -> Peer {
        self.links[peer.0 as usize].back
    }

    /// The one-way latency to a peer, with any delay that a fault now adds.
    pub(crate) fn latency(&self, peer: Peer) -> Span {
        let delay = self.faults.delay(self.node_of(self.back(peer)), self.node_of(peer));
        self.details[peer.0 as usize].latency + delay
    }

    /// Whether a message sent to a peer now would be lost to a partition or a cut.
    pub(crate) fn loses(&self, peer: Peer) -> bool {
        self.faults.severs(self.node_of(self.back(peer)), self.node_of(peer))
    }

    /// Every direction that [`loses`](Self::loses) what is sent now.
    pub(crate) fn severed(&self) -> Vec<Peer> {
        let count = if self.has_faults() { self.links.len() as u32 } else { 0 };
        (0..count).map(Peer).filter(|&peer| self.loses(peer)).collect()
    }

    /// Whether any fault of links is in force.
    pub(crate) fn has_faults(&self) -> bool {
        !self.faults.are_none()
    }

    /// A peer's place among the node's [`consumers`](Self::consumers), if it is one.
    pub fn consumer_rank(&self, node: NodeId, peer: Peer) -> Option<usize> {
        let range = self.consumer_range(node);
        range.contains(&peer.0).then(|| (peer.0 - range.start) as usize)
    }

    #[inline]
    fn consumer_range(&self, node: NodeId) -> Range<u32> {
        let outlets = &self.outlets[node.index()];
        outlets.start..outlets.consumers_end
    }

    /// Prefetches what a node's round reads first, for a usual number of consumers.
    #[inline(always)]
    pub(crate) fn prefetch_round(&self, node: NodeId) {
        let first = self.reaches.as_ptr().wrapping_add(self.outlets[node.index()].start as usize);
        for line in 0..5 {
            prefetch(first.cast::<[u8; 64]>().wrapping_add(line));
        }
    }

    /// Prefetches what a packet's receiver needs to answer it. From near, it returns the receiver.
    #[inline(always)]
    pub(crate) fn prefetch_answer<M>(
        &self,
        packet: &Packet<M>,
        distance: Distance,
    ) -> Option<NodeId> {
        if distance == Distance::Far {
            prefetch(self.links.as_ptr().wrapping_add(packet.link.0 as usize));
            if packet.timing & TICKET != 0 {
                prefetch(self.tickets.as_ptr().wrapping_add((packet.timing & !TICKET) as usize));
            }
            return None;
        }
        let Link { to, back, .. } = self.links[packet.link.0 as usize];
        prefetch(self.links.as_ptr().wrapping_add(back.0 as usize));
        prefetch(self.details.as_ptr().wrapping_add(back.0 as usize));
        Some(to)
    }

    /// The same for serial links, whose receiver answers at once. `is_item` says that a round may follow.
    #[inline(always)]
    pub(crate) fn prefetch_serial_answer<M>(&self, packet: &Packet<M>, is_item: bool) {
        let Some(serial) = &self.serial else { return };
        let Link { to, back, .. } = self.links[packet.link.0 as usize];
        let reach = self.reaches.as_ptr().wrapping_add(back.0 as usize);
        prefetch(reach);
        // The node's other links lie around this one. Branches here would often be mispredicted.
        let stride = select_unpredictable(is_item, 7, 0);
        [-2, -1, 1, 2]
            .into_iter()
            .for_each(|lines| prefetch(reach.wrapping_offset(lines * stride)));
        let outlets = self.outlets.as_ptr().wrapping_add(to.index());
        let busy_until = serial.busy_until.as_ptr().wrapping_add(to.index());
        prefetch(select_unpredictable(is_item, outlets.cast(), busy_until));
    }
}

impl<M: Carried> Transport<M> for Mesh {
    type Packet = Packet<M>;
    const IS_DIVISIBLE: bool = true;

    fn divide(&mut self, threads: &Threads) -> Option<Division<Self>> {
        self.split(threads)
    }

    /// Only a relay sends rounds.
    fn take_in(&mut self, out: &mut impl Outbox<Packet<M>>, sent: &[Crossing<Packet<M>>]) {
        sent.iter().for_each(|crossing| _ = self.take_one(out, crossing.with(&crossing.packet)));
    }

    /// # Panics
    /// If the two nodes have no link.
    fn send(&mut self, out: &mut impl Outbox<Packet<M>>, delivery: Delivery<M>, bytes: u64) {
        let Delivery { from, to, message } = delivery;
        let peer = self.outlets(from).find(|&peer| self.node_of(peer) == to);
        self.send_to(out, (from, peer.expect("a node can only send to its peers")), message, bytes);
    }

    fn broadcast(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        from: NodeId,
        message: M,
        bytes: u64,
    ) {
        self.consumers(from)
            .for_each(|peer| self.send_to(out, (from, peer), message.clone(), bytes));
    }

    #[inline(always)]
    fn open(&mut self, packet: &mut Packet<M>, stamp: Stamp) -> Arrival<M> {
        let Link { to, back, flags, .. } = self.links[packet.link.0 as usize];
        let mut lost = false;
        if (flags & WAS_SHARED != 0) & (packet.timing != CERTAIN) | (packet.timing & TICKET != 0) {
            match self.recheck(packet.link, packet.timing, stamp.time) {
                Ok(is_lost) => lost = is_lost,
                Err((time, timing)) => {
                    packet.timing = timing;
                    return Arrival { delivery: None, lost, again: Some(Stamp { time, ..stamp }) };
                }
            }
        }
        self.sender = back;
        let delivery = Delivery { from: stamp.key.origin(), to, message: packet.message.clone() };
        Arrival { delivery: Some(delivery), lost, again: None }
    }

    fn message<'a>(&'a self, packet: &'a Packet<M>) -> Option<&'a M> {
        Some(&packet.message)
    }

    fn receivers(&self, packet: &Packet<M>, stamp: Stamp) -> Vec<(Stamp, NodeId)> {
        vec![(stamp, self.node_of(packet.link))]
    }

    #[inline]
    fn compute(&mut self, node: NodeId, now: Time, work: Span) -> Time {
        self.cpus.queue(node, now, work).1
    }
}

/// To the nearest nanosecond, but never nothing on a link that has a bandwidth.
#[inline(always)]
fn transmission(bytes: u64, nanos_per_byte: f64) -> Span {
    let nanos = (bytes as f64 * nanos_per_byte + 0.5) as u64;
    Span::from_nanos(nanos.max(u64::from(nanos_per_byte > 0.0)))
}

#[cfg(test)]
mod tests;
