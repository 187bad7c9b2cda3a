//! The direct network: every node sends straight to every other.

use std::cmp::Reverse;

use chainsim_engine::{Arrival, Delivery, Key, NodeId, Outbox, Rng, Seed, Stamp, Time, Transport};
use chainsim_model::Fault;
use chainsim_settings::{Distribution, Duration};

use crate::faults::LinkFaults;
use crate::latency::Latencies;
use crate::{Carried, Network, NetworkChange};

/// A network in which a message takes one latency, whatever its size and whatever else is sent.
///
/// A broadcast is one entry in the event queue, which walks its receivers in order of arrival.
pub struct Direct {
    nodes: u32,
    latencies: Latencies,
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

impl Direct {
    /// The network of one run. If `plain`, each copy of a broadcast is an entry of its own.
    pub fn new(network: &Network, seed: Seed, plain: bool) -> Self {
        Self {
            nodes: network.nodes as u32,
            latencies: network.latencies.clone(),
            apart: None,
            faults: LinkFaults::new(seed),
            streams: seed.streams("latency", network.nodes),
            walks: Vec::new(),
            free_walks: Vec::new(),
            plain,
        }
    }

    /// Gives one kind of message a latency of its own, on every link.
    pub fn with_latency_of(mut self, kind: u8, latency: Distribution<Duration>) -> Self {
        self.apart = Some((kind, latency));
        self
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
    fn copy<P>(&mut self, out: &impl Outbox<P>, key: Key, to: NodeId, kind: u8) -> Leg {
        let from = key.origin();
        let rng = &mut self.streams[from.index()];
        let latency = match &self.apart {
            Some((own, latency)) if *own == kind => latency.sample_span(rng),
            _ => self.latencies.sample(from, to, rng),
        };
        let time: Time = out.now() + latency + self.faults.delay(from, to);
        let stamp = Stamp { time: time.round_up(out.grain()), key };
        Leg { stamp, to, lost: self.faults.loses(key, to, kind) }
    }

    /// The first receiver from `start` on.
    #[inline]
    fn receiver(&self, sender: NodeId, start: u32) -> Option<NodeId> {
        let next = start + u32::from(start == sender.0);
        (next < self.nodes).then_some(NodeId(next))
    }

    #[inline(never)]
    fn broadcast_unevenly<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        key: Key,
        message: M,
    ) {
        let from = key.origin();
        let index = self.free_walks.pop().unwrap_or_else(|| {
            self.walks.push(Vec::new());
            self.walks.len() as u32 - 1
        });
        let mut walk = std::mem::take(&mut self.walks[index as usize]);
        let receivers = NodeId::all(self.nodes as usize).filter(|&to| to != from);
        walk.extend(receivers.map(|to| self.copy(out, key.plus(to.0), to, message.kind())));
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

    fn send(&mut self, out: &mut impl Outbox<Packet<M>>, delivery: Delivery<M>, _bytes: u64) {
        let key = out.reserve(delivery.from, 1);
        let Leg { stamp, to, lost } = self.copy(out, key, delivery.to, delivery.message.kind());
        out.post(stamp, Packet { message: delivery.message, route: Route::One { to, lost } });
    }

    #[inline]
    fn broadcast(&mut self, out: &mut impl Outbox<Packet<M>>, from: NodeId, message: M, _: u64) {
        let key = out.reserve(from, self.nodes);
        let constant = match &self.apart {
            Some((own, latency)) if *own == message.kind() => {
                latency.as_constant().map(|time| time.0)
            }
            _ => self.latencies.constant(),
        };
        match (constant, self.receiver(from, 0)) {
            (Some(latency), Some(first)) if self.faults.are_none() && !self.plain => {
                let time = (out.now() + latency).round_up(out.grain());
                let stamp = Stamp { time, key: key.plus(first.0) };
                out.post(stamp, Packet { message, route: Route::From(first) });
            }
            _ => self.broadcast_unevenly(out, key, message),
        }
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

    fn message<'a>(&'a self, packet: &'a Packet<M>) -> &'a M {
        &packet.message
    }
}
