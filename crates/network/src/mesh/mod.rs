//! A network with a topology: links whose bandwidth mini-protocols share, and CPUs.
//!
//! Links advance lazily. While one mini-protocol uses a link, sending is one addition. A message
//! is always scheduled for its earliest possible arrival; if the link was shared meanwhile, that
//! is found out then, and it is scheduled again.
//!
//! All state is kept by direction, and a direction is only ever written in the order of its
//! sender's sends and read at its receiver. So it can belong to the receiver's thread.

mod sharing;

use std::ops::Range;

use chainsim_engine::{Arrival, Delivery, NodeId, Outbox, Span, Stamp, Time, Transport};
use chainsim_model::Fault;

use crate::faults::LinkFaults;
use crate::{Cpus, Topology};
pub use sharing::LANES;
use sharing::{Mark, Sharing};

/// The size of an announcement or a request.
pub(crate) const SMALL_BYTES: u64 = 8;

/// A neighbour, as one node sees it: the direction of their link that leads to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Peer(u32);

impl Peer {
    /// No neighbour: the node itself is the source.
    pub const NONE: Self = Self(u32::MAX);
}

/// A message that can travel on a [`Mesh`].
pub trait Carried: Clone {
    /// Its mini-protocol, below [`LANES`].
    fn lane(&self) -> u8;
}

/// What one direction of a link has carried.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LinkUse {
    /// The sender.
    pub from: NodeId,
    /// The receiver.
    pub to: NodeId,
    /// All bytes queued, announcements and requests included.
    pub bytes: u64,
    /// Bytes a second; none for no limit.
    pub bandwidth: Option<f64>,
}

/// `Link::lane` while its `Sharing` is in charge.
const SHARED: u8 = u8::MAX;
/// Set in `Packet::timing` if the rest is the index of a ticket.
const TICKET: u32 = 1 << 31;

/// What every announcement touches, in half a cache line.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(crate) struct Link {
    /// When its one busy lane runs empty; never, while it is shared.
    free_at: Time,
    latency: Span,
    pub(crate) to: NodeId,
    back: Peer,
    /// The time to send `SMALL_BYTES`; all ones if that does not fit.
    small_nanos: u32,
    lane: u8,
    /// Whether sharing may have delayed a message that is under way.
    was_shared: bool,
}

struct LinkDetails {
    /// 0 for no limit.
    nanos_per_byte: f64,
    /// Wrapping, as it corrects the count of whole rounds of announcements.
    bytes: u64,
    sharing: Option<Box<Sharing>>,
}

/// A node's outgoing directions. Those to its consumers come first.
#[derive(Clone, Copy, Default)]
struct Outlets {
    start: u32,
    consumers_end: u32,
    end: u32,
    /// How often it has announced to all its consumers.
    rounds: u64,
}

/// What is needed to time a message on a shared or faulty link.
#[derive(Clone, Copy)]
struct Ticket {
    /// 0 if it left at once.
    mark: Mark,
    latency: Span,
    lost: bool,
}

/// A message under way.
pub struct Packet<M> {
    link: Peer,
    /// A ticket, or else by how many nanoseconds its arrival was rounded up to the grain.
    timing: u32,
    message: M,
}

/// A message that has been given its place on a link, but is not yet in the event queue.
#[derive(Clone, Copy)]
pub(crate) struct Booking {
    /// Its earliest possible arrival, before rounding.
    pub(crate) earliest: Time,
    /// How long its lane would need with the whole bandwidth.
    backlog: Span,
    /// If so, `Mesh::booked` is its ticket.
    has_ticket: bool,
}

/// The links and CPUs of one run.
pub struct Mesh {
    links: Vec<Link>,
    details: Vec<LinkDetails>,
    outlets: Vec<Outlets>,
    tickets: Vec<Ticket>,
    free_tickets: Vec<u32>,
    booked: Ticket,
    cpus: Cpus,
    faults: LinkFaults,
    grain: Span,
    /// Whether every message takes the general path.
    is_careful: bool,
    plain: bool,
    sender: Peer,
}

impl Mesh {
    /// Idle links and cores, for a clock whose `grain` is at most a second. If `plain`, no link
    /// is ever assumed to be unshared.
    pub fn new(topology: &Topology, grain: Span, plain: bool) -> Self {
        assert!(grain <= Span::SECOND, "the clock's grain is above a second");
        let (outlets, places) = lay_out(topology);
        let mut directions: Vec<_> = (topology.pairs.iter().zip(&places))
            .flat_map(|(pair, place)| {
                [0, 1].map(|end| (place[end], place[1 - end], pair.ends[1 - end], pair))
            })
            .collect();
        directions.sort_unstable_by_key(|direction| direction.0);
        let (links, details) = (directions.into_iter())
            .map(|(_, back, to, pair)| {
                let nanos_per_byte = pair.bandwidth.map_or(0.0, |bandwidth| 1e9 / bandwidth);
                let small = transmission(SMALL_BYTES, nanos_per_byte).nanos();
                let link = Link {
                    free_at: Time::ZERO,
                    latency: pair.latency,
                    to,
                    back: Peer(back),
                    small_nanos: u32::try_from(small).unwrap_or(u32::MAX),
                    lane: 0,
                    was_shared: false,
                };
                (link, LinkDetails { nanos_per_byte, bytes: 0, sharing: None })
            })
            .unzip();
        let mut mesh = Self {
            links,
            details,
            outlets,
            tickets: Vec::new(),
            free_tickets: Vec::new(),
            booked: Ticket { mark: 0, latency: Span::ZERO, lost: false },
            cpus: Cpus::new(topology, grain),
            faults: LinkFaults::default(),
            grain,
            is_careful: false,
            plain: false,
            sender: Peer::NONE,
        };
        mesh.plain = plain || mesh.links.iter().any(|link| link.small_nanos == u32::MAX);
        mesh.is_careful = mesh.plain;
        mesh
    }

    /// Applies a fault, if it is one of links.
    pub fn inject(&mut self, fault: &Fault) {
        self.faults.apply(fault);
        self.is_careful = self.plain || !self.faults.are_none();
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

    /// A peer's place among the node's [`consumers`](Self::consumers), if it is one.
    pub fn consumer_rank(&self, node: NodeId, peer: Peer) -> Option<usize> {
        let range = self.consumer_range(node);
        range.contains(&peer.0).then(|| (peer.0 - range.start) as usize)
    }

    /// What each direction has carried.
    pub fn usage(&self) -> Vec<LinkUse> {
        let of_node = |(from, outlets): (NodeId, &Outlets)| {
            let Outlets { start, consumers_end, end, rounds } = *outlets;
            (start..end).map(move |index| {
                let LinkDetails { nanos_per_byte, bytes, .. } = self.details[index as usize];
                let announced = if index < consumers_end { rounds * SMALL_BYTES } else { 0 };
                let bandwidth = (nanos_per_byte > 0.0).then(|| 1e9 / nanos_per_byte);
                LinkUse {
                    from,
                    to: self.node_of(Peer(index)),
                    bytes: bytes.wrapping_add(announced),
                    bandwidth,
                }
            })
        };
        NodeId::all(self.outlets.len()).zip(&self.outlets).flat_map(of_node).collect()
    }

    #[inline]
    fn consumer_range(&self, node: NodeId) -> Range<u32> {
        let outlets = &self.outlets[node.index()];
        outlets.start..outlets.consumers_end
    }

    /// Sends a message from a node to one of its peers.
    #[inline(always)]
    pub fn send_to<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        (from, peer): (NodeId, Peer),
        message: M,
        bytes: u64,
    ) {
        let details = &mut self.details[peer.0 as usize];
        details.bytes = details.bytes.wrapping_add(bytes);
        let duration = transmission(bytes, details.nanos_per_byte);
        let booking = self.book(peer, message.lane(), out.now(), duration, bytes);
        let key = out.reserve(from, 1);
        self.dispatch(out, peer, booking, key, message);
    }

    /// Books a small message to every consumer but one. `matters` may spare a copy its event;
    /// it still takes its place on the link, and its key.
    #[inline(always)]
    pub(crate) fn send_round<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        (from, except): (NodeId, Peer),
        message: M,
        mut matters: impl FnMut(NodeId, Booking) -> bool,
    ) {
        let (range, now, lane) = (self.consumer_range(from), out.now(), message.lane());
        let key = out.reserve(from, range.len() as u32);
        self.outlets[from.index()].rounds += 1;
        if range.contains(&except.0) {
            let bytes = &mut self.details[except.0 as usize].bytes;
            *bytes = bytes.wrapping_sub(SMALL_BYTES);
        }
        for peer in range.clone().map(Peer).filter(|&peer| peer != except) {
            let Link { to, small_nanos, .. } = self.links[peer.0 as usize];
            let booking =
                self.book(peer, lane, now, Span::from_nanos(small_nanos.into()), SMALL_BYTES);
            if matters(to, booking) {
                self.dispatch(out, peer, booking, key.plus(peer.0 - range.start), message.clone());
            }
        }
    }

    #[inline(always)]
    fn book(&mut self, peer: Peer, lane: u8, now: Time, duration: Span, bytes: u64) -> Booking {
        let link = &mut self.links[peer.0 as usize];
        if (link.free_at > now && link.lane != lane) || self.is_careful {
            return self.book_shared(peer, lane, now, bytes);
        }
        (link.free_at, link.lane) = (link.free_at.max(now) + duration, lane);
        Booking {
            earliest: link.free_at + link.latency,
            backlog: link.free_at - now,
            has_ticket: false,
        }
    }

    #[cold]
    fn book_shared(&mut self, peer: Peer, lane: u8, now: Time, bytes: u64) -> Booking {
        let from = self.node_of(self.links[peer.0 as usize].back);
        let (link, details) =
            (&mut self.links[peer.0 as usize], &mut self.details[peer.0 as usize]);
        let duration = transmission(bytes, details.nanos_per_byte);
        let latency = link.latency + self.faults.delay(from, link.to);
        self.booked = Ticket { mark: 0, latency, lost: self.faults.loses(from, link.to) };
        if duration == Span::ZERO {
            return Booking { earliest: now + latency, backlog: duration, has_ticket: true };
        }
        let sharing = details.sharing.get_or_insert_with(|| Box::new(Sharing::new()));
        sharing.remember_for(latency + self.grain);
        let is_busy = sharing.advance(now);
        if link.lane == SHARED && !is_busy && !self.is_careful {
            (link.free_at, link.lane) = (now + duration, lane);
            return Booking {
                earliest: link.free_at + latency,
                backlog: duration,
                has_ticket: false,
            };
        }
        if link.lane != SHARED && link.free_at > now {
            sharing.begin(now, link.lane.into(), link.free_at);
        }
        (link.free_at, link.lane, link.was_shared) = (Time::NEVER, SHARED, true);
        let (mark, backlog) = sharing.queue(now, lane.into(), duration);
        self.booked.mark = mark;
        Booking { earliest: sharing.departure(mark) + latency, backlog, has_ticket: true }
    }

    #[inline(always)]
    fn dispatch<M>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        link: Peer,
        booking: Booking,
        key: chainsim_engine::Key,
        message: M,
    ) {
        let time = booking.earliest.round_up(self.grain);
        let timing = match booking.has_ticket {
            true => self.issue(self.booked),
            false => (time - booking.earliest).nanos() as u32,
        };
        out.post(Stamp { time, key }, Packet { link, timing, message });
    }

    #[cold]
    fn issue(&mut self, ticket: Ticket) -> u32 {
        let index = self.free_tickets.pop().unwrap_or_else(|| {
            self.tickets.push(ticket);
            self.tickets.len() as u32 - 1
        });
        self.tickets[index as usize] = ticket;
        index | TICKET
    }

    /// Whether a message whose link was shared is lost, or else when to look at it again.
    #[cold]
    fn recheck(&mut self, peer: Peer, timing: &mut u32, now: Time) -> Result<bool, Time> {
        let link = &mut self.links[peer.0 as usize];
        let mut sharing = self.details[peer.0 as usize].sharing.as_deref_mut();
        if let Some(sharing) = &mut sharing {
            sharing.advance(now);
            link.was_shared = sharing.is_recent();
        }
        if *timing & TICKET == 0 {
            let departure =
                Time::from_nanos(now.nanos() - u64::from(*timing) - link.latency.nanos());
            let Some(mark) = sharing.and_then(|sharing| sharing.mark_of(departure)) else {
                return Ok(false);
            };
            let ticket = Ticket { mark, latency: link.latency, lost: false };
            *timing = self.issue(ticket);
        }
        let Ticket { mark, latency, lost } = self.tickets[(*timing & !TICKET) as usize];
        if let Some(sharing) = self.details[peer.0 as usize].sharing.as_ref().filter(|_| mark > 0) {
            let arrival = (sharing.departure(mark) + latency).round_up(self.grain);
            if arrival > now {
                return Err(arrival);
            }
        }
        self.free_tickets.push(*timing & !TICKET);
        Ok(lost)
    }
}

impl Booking {
    /// Its latest possible arrival, before rounding: a lane gets at least its equal part.
    #[inline(always)]
    pub(crate) fn latest(&self) -> Time {
        self.earliest + self.backlog * (LANES as u64 - 1) + Span::NANOSECOND
    }
}

impl<M: Carried> Transport<M> for Mesh {
    type Packet = Packet<M>;

    /// # Panics
    /// If the two nodes have no link.
    fn send(&mut self, out: &mut impl Outbox<Packet<M>>, delivery: Delivery<M>, bytes: u64) {
        let Delivery { from, to, message } = delivery;
        let Outlets { start, end, .. } = self.outlets[from.index()];
        let peer = (start..end).map(Peer).find(|&peer| self.node_of(peer) == to);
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
        let Link { to, back, was_shared, .. } = self.links[packet.link.0 as usize];
        let mut lost = false;
        if was_shared || packet.timing & TICKET != 0 {
            match self.recheck(packet.link, &mut packet.timing, stamp.time) {
                Ok(is_lost) => lost = is_lost,
                Err(time) => {
                    return Arrival { delivery: None, lost, again: Some(Stamp { time, ..stamp }) };
                }
            }
        }
        self.sender = back;
        let delivery = Delivery { from: stamp.key.origin(), to, message: packet.message.clone() };
        Arrival { delivery: Some(delivery), lost, again: None }
    }

    fn message<'a>(&'a self, packet: &'a Packet<M>) -> &'a M {
        &packet.message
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

/// Each node's outlets, and the index of each pair's two directions.
fn lay_out(topology: &Topology) -> (Vec<Outlets>, Vec<[u32; 2]>) {
    let mut outlets = vec![Outlets::default(); topology.sites.len()];
    let mut counts = vec![[0; 2]; outlets.len()];
    for (pair, end) in topology.pairs.iter().flat_map(|pair| [(pair, 0), (pair, 1)]) {
        counts[pair.ends[end].index()][usize::from(!pair.feeds[end])] += 1;
    }
    let mut start = 0;
    for (outlets, next) in outlets.iter_mut().zip(&mut counts) {
        let (consumers_end, end) = (start + next[0], start + next[0] + next[1]);
        (*outlets, *next) =
            (Outlets { start, consumers_end, end, rounds: 0 }, [start, consumers_end]);
        start = end;
    }
    let mut place = |pair: &crate::Pair, end: usize| {
        let next = &mut counts[pair.ends[end].index()][usize::from(!pair.feeds[end])];
        *next += 1;
        *next - 1
    };
    (outlets, topology.pairs.iter().map(|pair| [place(pair, 0), place(pair, 1)]).collect())
}

#[cfg(test)]
mod tests;
