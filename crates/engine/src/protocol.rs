//! What a model author meets: one trait and one context.

use std::sync::Arc;

use crate::agenda::Agenda;
use crate::gate::{Access, Gate};
use crate::{
    Delivery, Distance, Key, NodeId, Outbox, Rng, Span, Stamp, Time, TimerId, Traffic, Transport,
};

/// A node's state machine. It has no clock, thread or file of its own.
pub trait Protocol: Sized {
    /// What nodes send each other.
    type Message;
    /// What a node reminds itself of: a timer, or finished CPU work.
    type Timer;
    /// The network model.
    type Network: Transport<Self::Message>;
    /// State of the whole run, such as settings and the store of blocks.
    type Shared;
    /// What nodes report.
    type Observation;
    /// Who hears those reports.
    type Observer: Observer<Self>;

    /// Whether most messages read most of a node, so that it is worth prefetching whole.
    const IS_READ_WHOLE: bool = false;

    /// A message has arrived.
    fn on_message(&mut self, from: NodeId, message: Self::Message, cx: &mut Context<Self>);

    /// A shortcut for a message that reaches all other nodes at one instant, while all are online.
    /// It may do for all just what [`on_message`](Self::on_message) would do for each, if that
    /// schedules nothing. It returns whether it has.
    #[inline(always)]
    fn on_broadcast(
        _nodes: &mut [Self],
        _from: NodeId,
        _message: &Self::Message,
        _cx: &mut Context<Self>,
    ) -> bool {
        false
    }

    /// A timer has expired, or CPU work is done.
    fn on_timer(&mut self, timer: Self::Timer, cx: &mut Context<Self>);

    /// Work will soon be done. This may [`prefetch`](crate::prefetch) what that needs; `cx` is
    /// not yet this node's.
    #[inline(always)]
    fn prefetch(
        &self,
        _node: NodeId,
        _done: &Self::Timer,
        _distance: Distance,
        _cx: &Context<Self>,
    ) {
    }

    /// The same for a message that will soon arrive at some node.
    #[inline(always)]
    fn prefetch_message(_message: &Self::Message, _cx: &Context<Self>) {}

    /// A message would have arrived now, but the network lost it or the node is offline. This is
    /// for book-keeping: the node must not act on it.
    fn on_lost(&mut self, _from: NodeId, _message: Self::Message, _cx: &mut Context<Self>) {}

    /// A timer or CPU work has ended while the node is offline. This too is for book-keeping.
    fn on_missed(&mut self, _timer: Self::Timer) {}
}

/// Hears what the nodes of a protocol report. It cannot change the run.
pub trait Observer<P: Protocol> {
    /// Sums that each thread can keep for itself, as their order does not matter. `()` will do.
    type Tally: Default + Send;

    /// Called for each [`Context::observe`], in the order of the run, unless a tally took it.
    fn observe(&mut self, now: Time, node: NodeId, seen: P::Observation, shared: &P::Shared);

    /// What to observe when a transport reports copies that it has put on links.
    #[inline(always)]
    fn traffic(_traffic: Traffic) -> Option<P::Observation> {
        None
    }

    /// Whether the run must return to its runner, asked at each [`Context::offer_pause`].
    #[inline(always)]
    fn wants_pause(&self, _shared: &P::Shared) -> bool {
        false
    }

    /// An empty tally, for a stretch that runs on several threads.
    fn start_tally(&self, _now: Time) -> Self::Tally {
        Self::Tally::default()
    }

    /// Says whether the tally has taken an observation, which is faster than putting it in order.
    #[inline(always)]
    fn tally(
        _tally: &mut Self::Tally,
        _now: Time,
        _node: NodeId,
        _seen: &P::Observation,
        _shared: &P::Shared,
    ) -> bool {
        false
    }

    /// Adds a tally, once its stretch is over.
    fn add_tally(&mut self, _now: Time, _tally: Self::Tally) {}
}

impl<P: Protocol> Observer<P> for () {
    type Tally = ();

    fn observe(&mut self, _: Time, _: NodeId, _: P::Observation, _: &P::Shared) {}
}

pub(crate) type Packet<P> =
    <<P as Protocol>::Network as Transport<<P as Protocol>::Message>>::Packet;

/// An observation that waits to be put in order.
pub(crate) type Log<P> = (Stamp, NodeId, <P as Protocol>::Observation);

/// A node's access to time, timers, sending, CPU work and random draws.
pub struct Context<P: Protocol> {
    pub(crate) node: NodeId,
    pub(crate) agenda: Agenda<Packet<P>, P::Timer>,
    pub(crate) network: P::Network,
    pub(crate) shared: Access<P::Shared>,
    pub(crate) streams: Vec<Rng>,
    /// Whether the run loop must return after this event.
    pub(crate) is_interrupted: bool,
    /// While groups run apart none has it, and observations go to the tally or the log.
    pub(crate) observer: Option<P::Observer>,
    pub(crate) tally: <P::Observer as Observer<P>>::Tally,
    pub(crate) log: Vec<Log<P>>,
    /// While groups run apart: where they meet, and which this is.
    pub(crate) gate: Option<(Arc<Gate<P::Shared>>, usize)>,
    /// Whether a node has asked for a pause while the groups run apart.
    pub(crate) ends_stretch: bool,
    /// The key of the event that is running, and the greatest stamp before that event.
    pub(crate) key: Key,
    pub(crate) greatest: Stamp,
}

impl<P: Protocol> Context<P> {
    pub(crate) fn new(
        agenda: Agenda<Packet<P>, P::Timer>,
        network: P::Network,
        streams: Vec<Rng>,
        whole: Option<(P::Shared, P::Observer)>,
    ) -> Self {
        let (shared, observer) = whole.unzip();
        Self {
            node: NodeId(0),
            agenda,
            network,
            shared: shared.map_or(Access::None, Access::Own),
            streams,
            is_interrupted: false,
            observer,
            tally: Default::default(),
            log: Vec::new(),
            gate: None,
            ends_stretch: false,
            key: Key::default(),
            greatest: Stamp::FIRST,
        }
    }

    /// Moves the clock to an event from the queue.
    #[inline(always)]
    pub(crate) fn reach(&mut self, stamp: Stamp) {
        if P::Network::IS_DIVISIBLE && self.gate.is_some() {
            self.greatest = self.place_in_run();
        }
        self.reach_later(stamp);
    }

    /// Moves the clock to an event whose stamp is above the last one's.
    #[inline(always)]
    pub(crate) fn reach_later(&mut self, stamp: Stamp) {
        self.agenda.now = stamp.time;
        if P::Network::IS_DIVISIBLE {
            self.key = stamp.key;
        }
    }

    /// The greatest stamp so far. An event may cause one with a lower key at the same instant,
    /// and that then runs before any other group's next event.
    #[inline(always)]
    fn place_in_run(&self) -> Stamp {
        self.greatest.max(Stamp { time: self.agenda.now, key: self.key })
    }

    /// The simulated time.
    #[inline]
    pub fn now(&self) -> Time {
        self.agenda.now
    }

    /// The node that is running.
    #[inline]
    pub fn node(&self) -> NodeId {
        self.network.identity(self.node)
    }

    /// This node's random stream.
    #[inline]
    pub fn rng(&mut self) -> &mut Rng {
        &mut self.streams[self.node.index()]
    }

    /// The state of the whole run.
    #[inline]
    pub fn shared(&self) -> &P::Shared {
        self.assume_whole();
        self.shared.get()
    }

    /// Spares each access a check where the network cannot divide. That saves a tenth of the
    /// instructions of a small proof-of-work run.
    #[inline(always)]
    #[allow(unsafe_code)]
    fn assume_whole(&self) {
        if !P::Network::IS_DIVISIBLE {
            let is_whole = matches!(self.shared, Access::Own(_)) && self.observer.is_some();
            // SAFETY: the first context is made with both. They only leave it for another group, or
            // when the simulation is consumed, and `with_threads` makes no group for such a network.
            unsafe { std::hint::assert_unchecked(is_whole) }
        }
    }

    #[cold]
    fn borrow_shared(&mut self) {
        let (gate, group) = self.gate.as_ref().expect("groups that run apart have a gate");
        let place = self.place_in_run();
        gate.borrow(&mut self.shared, place, *group);
        self.is_interrupted = true;
    }

    /// Sends a message of `bytes` to one node.
    #[inline]
    pub fn send(&mut self, to: NodeId, message: P::Message, bytes: u64) {
        self.network.send(&mut self.agenda, Delivery { from: self.node, to, message }, bytes);
        self.pass_on();
    }

    /// Sends a message of `bytes` to every node that this one sends to.
    #[inline]
    pub fn broadcast(&mut self, message: P::Message, bytes: u64) {
        self.network.broadcast(&mut self.agenda, self.node, message, bytes);
        self.pass_on();
    }

    /// Sets a timer. It is lost if the node is offline when it expires.
    ///
    /// # Panics
    /// If `time` is in the past.
    #[inline]
    pub fn set_timer(&mut self, time: Time, timer: P::Timer) -> TimerId {
        self.agenda.set_timer(self.node, time, timer)
    }

    /// Cancels a timer. Nothing happens if it has expired or is already cancelled.
    pub fn cancel(&mut self, timer: TimerId) {
        self.agenda.cancel(timer);
    }

    /// Queues CPU work in parts, which may run side by side, and returns when the last will
    /// end. [`Protocol::on_timer`] then gets `done`.
    #[inline(always)]
    pub fn work(&mut self, parts: impl IntoIterator<Item = Span>, done: P::Timer) -> Time {
        let now = self.now();
        let mut end = now;
        for part in parts {
            end = end.max(self.network.compute(self.node, now, part));
        }
        self.agenda.finish_work(self.node, end, done);
        end
    }

    /// Reports something to the observer.
    #[inline(always)]
    pub fn observe(&mut self, seen: P::Observation) {
        self.assume_whole();
        let (now, node) = (self.agenda.now, self.node());
        match (&mut self.observer, &self.shared) {
            (Some(observer), Access::Own(shared)) => observer.observe(now, node, seen, shared),
            (_, shared) => {
                if !P::Observer::tally(&mut self.tally, now, node, &seen, shared.get()) {
                    self.log.push((self.place_in_run(), node, seen));
                }
            }
        }
    }

    /// Hands control back to the runner after this event or, on several threads, after this
    /// window. A pause changes no result.
    #[inline]
    pub fn pause(&mut self) {
        self.is_interrupted = true;
        self.ends_stretch = P::Network::IS_DIVISIBLE;
    }

    /// Pauses if the observer wants that. On several threads it is not asked.
    #[inline(always)]
    pub fn offer_pause(&mut self) {
        self.assume_whole();
        if self.observer.as_ref().is_some_and(|observer| observer.wants_pause(self.shared())) {
            self.pause();
        }
    }

    /// The network model.
    #[inline]
    pub fn network(&self) -> &P::Network {
        &self.network
    }
}

/// What the kit builds its channels and services from. The kit does not export this trait, so a
/// protocol cannot change what belongs to the whole run.
pub trait Privileged<P: Protocol> {
    /// The state of the whole run, to change. On several threads this waits for the others.
    fn shared_mut(&mut self) -> &mut P::Shared;

    /// The network model and the queue, for what a network offers beyond sending.
    fn network_mut(&mut self) -> (&mut P::Network, &mut impl Outbox<Packet<P>>);

    /// Has the network send what it has been given, and report its traffic.
    fn pass_on(&mut self);

    /// Whether other groups of nodes are running now, on other threads.
    fn is_apart(&self) -> bool;

    /// Whether the node that is running is another's twin.
    fn is_twin(&self) -> bool;
}

impl<P: Protocol> Privileged<P> for Context<P> {
    #[inline]
    fn shared_mut(&mut self) -> &mut P::Shared {
        self.assume_whole();
        if !matches!(self.shared, Access::Own(_)) {
            self.borrow_shared();
        }
        self.shared.own()
    }

    #[inline]
    fn network_mut(&mut self) -> (&mut P::Network, &mut impl Outbox<Packet<P>>) {
        (&mut self.network, &mut self.agenda)
    }

    #[inline(always)]
    fn pass_on(&mut self) {
        if let Some(seen) = self.network.pass_on(&mut self.agenda).and_then(P::Observer::traffic) {
            self.observe(seen);
        }
    }

    #[inline(always)]
    fn is_apart(&self) -> bool {
        P::Network::IS_DIVISIBLE && self.gate.is_some()
    }

    #[inline]
    fn is_twin(&self) -> bool {
        self.node() != self.node
    }
}
