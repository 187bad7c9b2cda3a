//! What a model author meets: one trait and one context.

use std::sync::Arc;

use crate::agenda::Agenda;
use crate::gate::{Access, Gate};
use crate::{Delivery, Key, NodeId, Outbox, Rng, Span, Stamp, Time, TimerId, Transport};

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

    /// A message has arrived.
    fn on_message(&mut self, from: NodeId, message: Self::Message, cx: &mut Context<Self>);

    /// A timer has expired, or CPU work is done.
    fn on_timer(&mut self, timer: Self::Timer, cx: &mut Context<Self>);

    /// Work will soon be done. This may [`prefetch`](crate::prefetch) what that needs; `cx` is
    /// not yet this node's.
    #[inline(always)]
    #[doc(hidden)]
    fn prefetch(&self, _node: NodeId, _done: &Self::Timer, _cx: &Context<Self>) {}

    /// A message would have arrived now, but the network lost it or the node is offline. This is
    /// for book-keeping: the node must not act on it.
    fn on_lost(&mut self, _from: NodeId, _message: Self::Message, _cx: &mut Context<Self>) {}

    /// A timer or CPU work has ended while the node is offline. This too is for book-keeping.
    fn on_missed(&mut self, _timer: Self::Timer) {}
}

/// Hears what the nodes of a protocol report. It cannot change the run.
pub trait Observer<P: Protocol> {
    /// Sums that each thread can keep for itself, as their order does not matter. `()` will do.
    type Tally: Default;

    /// Called for each [`Context::observe`], in the order of the run, unless a tally took it.
    fn observe(&mut self, now: Time, node: NodeId, seen: P::Observation, shared: &P::Shared);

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

pub(crate) const NO_PAUSE: &str = "a node asked for a pause while its run was on several threads";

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
    /// The greatest stamp so far. An event may cause one with a lower key at the same instant,
    /// and that then runs before any other group's next event.
    pub(crate) latest: Stamp,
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
            latest: Stamp { time: Time::ZERO, key: Key::default() },
        }
    }

    /// Moves the clock to an event.
    #[inline(always)]
    pub(crate) fn reach(&mut self, stamp: Stamp) {
        self.agenda.now = stamp.time;
        if P::Network::IS_DIVISIBLE {
            let is_later = stamp.time != self.latest.time;
            self.latest = Stamp {
                key: if is_later { stamp.key } else { stamp.key.max(self.latest.key) },
                ..stamp
            };
        }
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

    /// The state of the whole run, to change. On several threads this waits for the others.
    #[inline]
    #[doc(hidden)]
    pub fn shared_mut(&mut self) -> &mut P::Shared {
        self.assume_whole();
        if !matches!(self.shared, Access::Own(_)) {
            self.borrow_shared();
        }
        self.shared.own()
    }

    #[cold]
    fn borrow_shared(&mut self) {
        let (gate, group) = self.gate.as_ref().expect("groups that run apart have a gate");
        gate.borrow(&mut self.shared, self.latest, *group);
        self.is_interrupted = true;
    }

    /// Whether other groups of nodes are running now, on other threads.
    #[inline(always)]
    #[doc(hidden)]
    pub fn is_apart(&self) -> bool {
        P::Network::IS_DIVISIBLE && self.gate.is_some()
    }

    /// Sends a message of `bytes` to one node.
    #[inline]
    pub fn send(&mut self, to: NodeId, message: P::Message, bytes: u64) {
        self.network.send(&mut self.agenda, Delivery { from: self.node, to, message }, bytes);
    }

    /// Sends a message of `bytes` to every node that this one sends to.
    #[inline]
    pub fn broadcast(&mut self, message: P::Message, bytes: u64) {
        self.network.broadcast(&mut self.agenda, self.node, message, bytes);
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
    #[inline]
    pub fn work(&mut self, parts: impl IntoIterator<Item = Span>, done: P::Timer) -> Time {
        let now = self.now();
        let ends = parts.into_iter().map(|part| self.network.compute(self.node, now, part));
        let end = ends.fold(now, Time::max);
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
                    self.log.push((self.latest, node, seen));
                }
            }
        }
    }

    /// Makes [`Simulation::run_before`](crate::Simulation::run_before) return after this event.
    #[inline]
    #[doc(hidden)]
    pub fn pause(&mut self) {
        assert!(self.gate.is_none(), "{NO_PAUSE}");
        self.is_interrupted = true;
    }

    /// The network model.
    #[inline]
    pub fn network(&self) -> &P::Network {
        &self.network
    }

    /// The network model and the queue, for what a network offers beyond sending.
    #[inline]
    #[doc(hidden)]
    pub fn network_mut(&mut self) -> (&mut P::Network, &mut impl Outbox<Packet<P>>) {
        (&mut self.network, &mut self.agenda)
    }
}
