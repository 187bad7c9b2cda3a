//! The run loop.

use crate::agenda::{Agenda, Event};
use crate::protocol::Packet;
use crate::stamp::MAX_NODES;
use crate::{Context, Delivery, NodeId, Protocol, Seed, Span, Stamp, Time, Transport};

/// Why [`Simulation::run_before`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// Every event before the limit has run, and later ones wait.
    Limit,
    /// No event is left.
    Empty,
    /// A node asked for a pause, or the allowed number of events has run.
    Paused,
}

/// One run: the nodes, their network and the clock.
pub struct Simulation<P: Protocol> {
    nodes: Vec<P>,
    online: Vec<bool>,
    cx: Context<P>,
}

impl<P: Protocol> Simulation<P> {
    /// A run at time zero, with all nodes online and nothing scheduled. Start the nodes with
    /// [`act`](Self::act).
    pub fn new(
        nodes: Vec<P>,
        network: P::Network,
        shared: P::Shared,
        observer: P::Observer,
        seed: Seed,
    ) -> Self {
        assert!(nodes.len() <= MAX_NODES, "the engine takes at most {MAX_NODES} nodes");
        let cx = Context {
            node: NodeId(0),
            agenda: Agenda::new(nodes.len()),
            network,
            shared,
            observer,
            streams: seed.streams("protocol", nodes.len()),
            paused: false,
        };
        Self { online: vec![true; nodes.len()], nodes, cx }
    }

    /// Rounds the time of every event up to a multiple of `grain`.
    pub fn with_grain(mut self, grain: Span) -> Self {
        self.cx.agenda.grain = grain;
        self
    }

    /// Runs the events before `limit`, but at most `allowed` of them. The clock is left at the
    /// last one.
    pub fn run_before(&mut self, limit: Time, allowed: u64) -> Halt {
        let mut left = allowed;
        self.cx.paused = left == 0;
        while !self.cx.paused {
            let Some(entry) = self.cx.agenda.queue.pop_before(limit) else {
                return if self.pending_events() == 0 { Halt::Empty } else { Halt::Limit };
            };
            if self.cx.agenda.queue.news().is_some() {
                self.expect_news();
            }
            let timer = match entry.event {
                Event::Packet(packet) => {
                    self.unpack(packet, entry.stamp, limit, &mut left);
                    continue;
                }
                Event::Work(done) => Some(done),
                Event::Timer(slot) => self.cx.agenda.expire(slot, entry.stamp.key),
            };
            if let Some(timer) = timer {
                self.cx.agenda.now = entry.stamp.time;
                self.ring(entry.stamp.key.origin(), timer);
                self.count_event(&mut left);
            }
        }
        Halt::Paused
    }

    #[inline(always)]
    fn expect_news(&mut self) {
        for entry in self.cx.agenda.queue.news().unwrap_or_default().iter().rev() {
            let node = entry.stamp.key.origin();
            match &entry.event {
                Event::Packet(packet) => self.cx.network.expect(packet),
                Event::Work(done) => self.nodes[node.index()].expect(node, done, &self.cx),
                Event::Timer(_) => {}
            }
        }
        self.cx.agenda.queue.forget_news();
    }

    #[inline(always)]
    fn count_event(&mut self, left: &mut u64) {
        *left -= 1;
        if *left == 0 {
            self.cx.paused = true;
        }
    }

    /// Opens a packet again and again, for as long as it would be the next event anyway.
    #[inline(always)]
    fn unpack(&mut self, mut packet: Packet<P>, mut stamp: Stamp, limit: Time, left: &mut u64) {
        loop {
            self.cx.agenda.now = stamp.time;
            let arrival = self.cx.network.open(&mut packet, stamp);
            if let Some(Delivery { from, to, message }) = arrival.delivery {
                self.cx.node = to;
                if !arrival.lost && self.online[to.index()] {
                    self.nodes[to.index()].on_message(from, message, &mut self.cx);
                } else {
                    self.nodes[to.index()].on_lost(from, message, &mut self.cx);
                }
            }
            self.count_event(left);
            let Some(again) = arrival.again else { return };
            stamp = again;
            let queue = &mut self.cx.agenda.queue;
            if self.cx.paused || stamp.time >= limit || queue.has_before(stamp) {
                return queue.push(stamp, Event::Packet(packet));
            }
        }
    }

    #[inline(always)]
    fn ring(&mut self, node: NodeId, timer: P::Timer) {
        if self.online[node.index()] {
            self.cx.node = node;
            self.nodes[node.index()].on_timer(timer, &mut self.cx);
        } else {
            self.nodes[node.index()].on_missed(timer);
        }
    }

    /// Moves the clock forward. Every event before `time` must have run.
    pub fn skip_to(&mut self, time: Time) {
        self.cx.agenda.now = self.cx.agenda.now.max(time);
    }

    /// Acts on a node from outside the protocol, at the present time.
    #[inline]
    pub fn act<R>(&mut self, node: NodeId, action: impl FnOnce(&mut P, &mut Context<P>) -> R) -> R {
        self.cx.node = node;
        action(&mut self.nodes[node.index()], &mut self.cx)
    }

    /// Takes a node offline, or back. Messages and timers that find it offline are lost.
    pub fn set_online(&mut self, node: NodeId, online: bool) {
        self.online[node.index()] = online;
    }

    /// Whether a node gets its messages and timers.
    pub fn is_online(&self, node: NodeId) -> bool {
        self.online[node.index()]
    }

    /// The simulated time.
    pub fn now(&self) -> Time {
        self.cx.now()
    }

    /// The nodes, by id.
    pub fn nodes(&self) -> &[P] {
        &self.nodes
    }

    /// The network model.
    pub fn network(&self) -> &P::Network {
        &self.cx.network
    }

    /// The network model, to change.
    pub fn network_mut(&mut self) -> &mut P::Network {
        &mut self.cx.network
    }

    /// The state of the whole run.
    pub fn shared(&self) -> &P::Shared {
        &self.cx.shared
    }

    /// The observer.
    pub fn observer(&self) -> &P::Observer {
        &self.cx.observer
    }

    /// The state of the whole run and the observer, to change.
    pub fn parts_mut(&mut self) -> (&mut P::Shared, &mut P::Observer) {
        (&mut self.cx.shared, &mut self.cx.observer)
    }

    /// Ends the run.
    pub fn into_parts(self) -> (Vec<P>, P::Network, P::Shared, P::Observer) {
        (self.nodes, self.cx.network, self.cx.shared, self.cx.observer)
    }

    /// How many events wait. A broadcast counts once.
    pub fn pending_events(&self) -> usize {
        self.cx.agenda.live_events()
    }

    /// Whether no event will ever run: there is none, or all lie beyond the clock's reach.
    pub fn is_idle(&self) -> bool {
        let agenda = &self.cx.agenda;
        !agenda.queue.iter().any(|entry| entry.stamp.time < Time::NEVER && agenda.is_live(entry))
    }

    /// Each copy of a message that is under way, with its receiver, in order of arrival.
    pub fn pending_copies(&self) -> Vec<(Stamp, NodeId, &P::Message)> {
        let (network, mut copies) = (&self.cx.network, Vec::new());
        for entry in self.cx.agenda.queue.iter() {
            if let Event::Packet(packet) = &entry.event {
                let receivers = network.receivers(packet, entry.stamp).into_iter();
                copies.extend(receivers.map(|(stamp, to)| (stamp, to, network.message(packet))));
            }
        }
        copies.sort_by_key(|copy| copy.0);
        copies
    }

    /// The messages under way, in no order. A broadcast appears once.
    pub fn pending_messages(&self) -> impl Iterator<Item = (Stamp, &P::Message)> {
        self.cx.agenda.queue.iter().filter_map(|entry| match &entry.event {
            Event::Packet(packet) => Some((entry.stamp, self.cx.network.message(packet))),
            _ => None,
        })
    }
}
