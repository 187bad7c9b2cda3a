//! What a model author meets: one trait and one context.

use crate::agenda::Agenda;
use crate::{Delivery, NodeId, Outbox, Rng, Span, Time, TimerId, Transport};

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
    fn expect(&self, _node: NodeId, _done: &Self::Timer, _cx: &Context<Self>) {}

    /// A message would have arrived now, but the network lost it or the node is offline. This is
    /// for book-keeping: the node must not act on it.
    fn on_lost(&mut self, _from: NodeId, _message: Self::Message, _cx: &mut Context<Self>) {}

    /// A timer or CPU work has ended while the node is offline. This too is for book-keeping.
    fn on_missed(&mut self, _timer: Self::Timer) {}
}

/// Hears what the nodes of a protocol report. It cannot change the run.
pub trait Observer<P: Protocol> {
    /// Called at once for each [`Context::observe`].
    fn observe(&mut self, now: Time, node: NodeId, seen: P::Observation, shared: &P::Shared);
}

impl<P: Protocol> Observer<P> for () {
    fn observe(&mut self, _: Time, _: NodeId, _: P::Observation, _: &P::Shared) {}
}

pub(crate) type Packet<P> =
    <<P as Protocol>::Network as Transport<<P as Protocol>::Message>>::Packet;

/// A node's access to time, timers, sending, CPU work and random draws.
pub struct Context<P: Protocol> {
    pub(crate) node: NodeId,
    pub(crate) agenda: Agenda<Packet<P>, P::Timer>,
    pub(crate) network: P::Network,
    pub(crate) shared: P::Shared,
    pub(crate) observer: P::Observer,
    pub(crate) streams: Vec<Rng>,
    pub(crate) paused: bool,
}

impl<P: Protocol> Context<P> {
    /// The simulated time.
    #[inline]
    pub fn now(&self) -> Time {
        self.agenda.now
    }

    /// The node that is running.
    #[inline]
    pub fn node(&self) -> NodeId {
        self.node
    }

    /// This node's random stream.
    #[inline]
    pub fn rng(&mut self) -> &mut Rng {
        &mut self.streams[self.node.index()]
    }

    /// The state of the whole run.
    #[inline]
    pub fn shared(&self) -> &P::Shared {
        &self.shared
    }

    /// The state of the whole run, to change.
    #[inline]
    pub fn shared_mut(&mut self) -> &mut P::Shared {
        &mut self.shared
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
        self.observer.observe(self.agenda.now, self.node, seen, &self.shared);
    }

    /// Makes [`Simulation::run_before`](crate::Simulation::run_before) return after this event.
    #[inline]
    pub fn pause(&mut self) {
        self.paused = true;
    }

    /// The network model.
    #[inline]
    pub fn network(&self) -> &P::Network {
        &self.network
    }

    /// The network model and the queue, for what a network offers beyond sending.
    #[inline]
    pub fn network_mut(&mut self) -> (&mut P::Network, &mut impl Outbox<Packet<P>>) {
        (&mut self.network, &mut self.agenda)
    }
}
