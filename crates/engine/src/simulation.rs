//! One run, as seen from outside its nodes.

use std::mem::{swap, take};
use std::sync::Arc;

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::agenda::{Agenda, Event};
use crate::group::{Group, Seat};
use crate::patience::Patience;
use crate::stamp::MAX_NODES;
use crate::{Context, Division, NodeId, Protocol, Seed, Span, Stamp, Threads, Time, Transport};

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
    pub(crate) groups: Vec<Group<P>>,
    /// The group that has the shared state, the observer and the true time.
    holder: usize,
    /// By node; empty if there is one group.
    pub(crate) group_of: Vec<u8>,
    pub(crate) lookahead: Span,
    pub(crate) threads: Threads,
    pub(crate) patience: Arc<Patience>,
    /// A thread for each group but the first.
    pub(crate) pool: Option<ThreadPool>,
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
        let streams = seed.streams("protocol", nodes.len());
        let cx = Context::new(Agenda::new(nodes.len()), network, streams, Some((shared, observer)));
        let seats = (0..nodes.len() as u32).map(|place| Seat { place, is_online: true }).collect();
        Self {
            groups: vec![Group { nodes, seats, cx }],
            holder: 0,
            group_of: Vec::new(),
            lookahead: Span::FOREVER,
            threads: Threads::ONE,
            patience: Arc::default(),
            pool: None,
        }
    }

    /// Rounds the time of every event up to a multiple of `grain`.
    pub fn with_grain(mut self, grain: Span) -> Self {
        for Group { cx, .. } in &mut self.groups {
            cx.agenda.grain = grain;
            cx.agenda.queue.set_grain(grain);
        }
        self
    }

    /// Divides the nodes into groups for [`run_apart`](Self::run_apart), if the network can and
    /// that is likely to pay. Results stay the same.
    ///
    /// # Panics
    /// If anything is scheduled yet.
    pub fn with_threads(mut self, threads: Threads) -> Self {
        assert!(self.pending_events() == 0 && !self.is_divided(), "threads come before all events");
        let first = &mut self.groups[0];
        // `Context::assume_whole` rests on this check.
        let division = P::Network::IS_DIVISIBLE.then(|| first.cx.network.divide(&threads));
        let Some(Division { group_of, lookahead, others }) = division.flatten() else {
            return self;
        };
        let (nodes, mut seats) = (take(&mut first.nodes), take(&mut first.seats));
        let (grain, streams) = (first.cx.agenda.grain, first.cx.streams.clone());
        // Without its threads, a divided run still works in turns.
        let pool = ThreadPoolBuilder::new().num_threads(others.len()).build().ok();
        for network in others {
            let mut cx = Context::new(Agenda::new(nodes.len()), network, streams.clone(), None);
            cx.agenda.group = self.groups.len() as u8;
            self.groups.push(Group { nodes: Vec::new(), seats: Vec::new(), cx });
        }
        for ((node, seat), &group) in nodes.into_iter().zip(&mut seats).zip(&group_of) {
            let nodes = &mut self.groups[usize::from(group)].nodes;
            seat.place = nodes.len() as u32;
            nodes.push(node);
        }
        let count = self.groups.len();
        for group in &mut self.groups {
            group.seats.clone_from(&seats);
            group.cx.agenda.crossings.resize_with(count, Vec::new);
        }
        Self { group_of, lookahead, threads, pool, ..self }.with_grain(grain)
    }

    /// Whether the nodes are in several groups.
    #[inline]
    pub fn is_divided(&self) -> bool {
        P::Network::IS_DIVISIBLE && self.groups.len() > 1
    }

    /// The least time that a message between two groups takes.
    pub fn lookahead(&self) -> Span {
        self.lookahead
    }

    #[inline]
    pub(crate) fn group_of(&self, node: NodeId) -> usize {
        if self.is_divided() { self.group_of[node.index()].into() } else { 0 }
    }

    #[inline]
    fn cx(&self) -> &Context<P> {
        &self.groups[self.holder].cx
    }

    /// Gives a group the shared state, the observer and the time.
    pub(crate) fn hold(&mut self, group: usize) {
        if let Ok([old, new]) = self.groups.get_disjoint_mut([self.holder, group]) {
            swap(&mut old.cx.shared, &mut new.cx.shared);
            swap(&mut old.cx.observer, &mut new.cx.observer);
            new.cx.agenda.now = old.cx.agenda.now;
            self.holder = group;
        }
    }

    /// Hands what the holder has sent to the other groups.
    fn send_across(&mut self) {
        for group in 0..self.groups.len() {
            if !self.cx().agenda.crossings[group].is_empty() {
                let mut sent = take(&mut self.groups[self.holder].cx.agenda.crossings[group]);
                self.groups[group].take_in(&mut sent);
                self.groups[self.holder].cx.agenda.crossings[group] = sent;
            }
        }
    }

    /// Runs the events before `limit` on this thread, but at most `allowed` of them. The clock is
    /// left at the last one.
    pub fn run_before(&mut self, limit: Time, allowed: u64) -> Halt {
        self.run_within(limit, &mut { allowed })
    }

    pub(crate) fn run_within(&mut self, limit: Time, left: &mut u64) -> Halt {
        let has_arrived = match self.is_divided() {
            true => self.run_in_turns(limit, left),
            false => self.groups[0].run(limit, left, None),
        };
        self.halt(has_arrived)
    }

    pub(crate) fn halt(&self, has_arrived: bool) -> Halt {
        match has_arrived {
            true if self.pending_events() == 0 => Halt::Empty,
            true => Halt::Limit,
            false => Halt::Paused,
        }
    }

    /// Takes each event from the group that has the earliest.
    fn run_in_turns(&mut self, limit: Time, left: &mut u64) -> bool {
        while *left > 0 {
            let (mut first, mut end) = (None, Stamp::start_of(limit));
            for (index, group) in self.groups.iter_mut().enumerate() {
                let Some(stamp) = group.cx.agenda.queue.first_before(limit) else { continue };
                let (earliest, _) = first.unwrap_or((end, 0));
                end = end.min(stamp.max(earliest));
                if stamp < earliest {
                    first = Some((stamp, index));
                }
            }
            let Some((stamp, group)) = first else { return true };
            // What the group sends across in its turn may be due a lookahead later.
            let end = end.min(Stamp::start_of(stamp.time + self.lookahead));
            self.hold(group);
            self.groups[group].run(limit, left, Some(end));
            self.send_across();
            if self.cx().is_interrupted {
                break;
            }
        }
        false
    }

    /// Moves the clock forward. Every event before `time` must have run.
    pub fn skip_to(&mut self, time: Time) {
        let now = &mut self.groups[self.holder].cx.agenda.now;
        *now = time.max(*now);
    }

    /// Acts on a node from outside the protocol, at the present time.
    #[inline]
    pub fn act<R>(&mut self, node: NodeId, action: impl FnOnce(&mut P, &mut Context<P>) -> R) -> R {
        let group = self.group_of(node);
        if self.is_divided() {
            self.hold(group);
        }
        let outcome = self.groups[group].act(node, action);
        if self.is_divided() {
            self.send_across();
        }
        outcome
    }

    /// Takes a node offline, or back. Messages and timers that find it offline are lost.
    pub fn set_online(&mut self, node: NodeId, online: bool) {
        let group = self.group_of(node);
        self.groups[group].seats[node.index()].is_online = online;
    }

    /// Whether a node gets its messages and timers.
    #[inline]
    pub fn is_online(&self, node: NodeId) -> bool {
        self.groups[self.group_of(node)].seats[node.index()].is_online
    }

    /// The simulated time.
    #[inline]
    pub fn now(&self) -> Time {
        self.cx().now()
    }

    /// How many nodes there are.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.groups[0].seats.len()
    }

    /// A node.
    #[inline]
    pub fn node(&self, node: NodeId) -> &P {
        let group = &self.groups[self.group_of(node)];
        &group.nodes[group.place(node)]
    }

    /// The nodes, by id.
    pub fn nodes(&self) -> impl Iterator<Item = &P> + Clone {
        NodeId::all(self.node_count()).map(|node| self.node(node))
    }

    /// The network model. If the nodes are divided, this is the first group's part of it.
    pub fn network(&self) -> &P::Network {
        &self.groups[0].cx.network
    }

    /// The part of the network model that serves a node.
    pub fn network_of(&self, node: NodeId) -> &P::Network {
        &self.groups[self.group_of(node)].cx.network
    }

    /// Each group's part of the network model.
    pub fn networks(&self) -> impl Iterator<Item = &P::Network> {
        self.groups.iter().map(|group| &group.cx.network)
    }

    /// Each group's part of the network model, to change. A change must be made to all.
    pub fn networks_mut(&mut self) -> impl Iterator<Item = &mut P::Network> {
        self.groups.iter_mut().map(|group| &mut group.cx.network)
    }

    /// The state of the whole run.
    #[inline]
    pub fn shared(&self) -> &P::Shared {
        self.cx().shared()
    }

    /// The observer.
    #[inline]
    pub fn observer(&self) -> &P::Observer {
        self.cx().observer.as_ref().expect("the holder has the observer")
    }

    /// The state of the whole run and the observer, to change.
    #[inline]
    pub fn parts_mut(&mut self) -> (&mut P::Shared, &mut P::Observer) {
        let cx = &mut self.groups[self.holder].cx;
        (cx.shared.own(), cx.observer.as_mut().expect("the holder has the observer"))
    }

    /// The shared state to change, with the first part of the network.
    pub fn shared_and_network(&mut self) -> (&mut P::Shared, &P::Network) {
        self.hold(0);
        let cx = &mut self.groups[0].cx;
        (cx.shared.own(), &cx.network)
    }

    /// Ends the run, and gives the shared state and the observer.
    pub fn into_parts(mut self) -> (P::Shared, P::Observer) {
        let cx = &mut self.groups[self.holder].cx;
        (cx.shared.take(), cx.observer.take().expect("the holder has it"))
    }

    /// How many events wait. A broadcast counts once.
    pub fn pending_events(&self) -> usize {
        self.groups.iter().map(|group| group.cx.agenda.live_events()).sum()
    }

    /// Whether no event will ever run: there is none, or all lie beyond the clock's reach.
    pub fn is_idle(&self) -> bool {
        self.groups.iter().map(|group| &group.cx.agenda).all(|agenda| {
            !agenda
                .queue
                .iter()
                .any(|entry| entry.stamp.time < Time::NEVER && agenda.is_live(entry))
        })
    }

    fn packets(&self) -> impl Iterator<Item = (&P::Network, Stamp, &crate::protocol::Packet<P>)> {
        self.groups.iter().flat_map(|Group { cx, .. }| {
            cx.agenda.queue.iter().filter_map(|entry| match &entry.event {
                Event::Packet(packet) => Some((&cx.network, entry.stamp, packet)),
                _ => None,
            })
        })
    }

    /// Each copy of a message that is under way, with its receiver, in order of arrival.
    pub fn pending_copies(&self) -> Vec<(Stamp, NodeId, &P::Message)> {
        let mut copies = Vec::from_iter(self.networks().flat_map(Transport::merged_copies));
        for (network, stamp, packet) in self.packets() {
            let receivers = network.receivers(packet, stamp).into_iter();
            copies.extend(
                receivers.filter_map(|(stamp, to)| Some((stamp, to, network.message(packet)?))),
            );
        }
        copies.sort_by_key(|copy| copy.0);
        copies
    }

    /// The messages under way, in no order. One may appear several times.
    pub fn pending_messages(&self) -> impl Iterator<Item = &P::Message> {
        let stored = self.network().stored_messages();
        let packets = stored.is_none().then(|| self.packets()).into_iter().flatten();
        packets
            .filter_map(|(network, _, packet)| network.message(packet))
            .chain(stored.into_iter().flatten())
            .chain(self.networks().flat_map(Transport::merged_copies).map(|copy| copy.2))
    }
}
