//! The contract between the engine and a network model.

use crate::{Key, NodeId, Span, Stamp, Time};

/// Decides when messages of type `M` arrive, and when CPU work ends.
pub trait Transport<M> {
    /// What waits in the event queue. One packet may stand for many copies of a message.
    type Packet;

    /// Sends a message of `bytes` to one node.
    fn send(&mut self, out: &mut impl Outbox<Self::Packet>, delivery: Delivery<M>, bytes: u64);

    /// Sends a message of `bytes` to every node that `from` sends to.
    fn broadcast(
        &mut self,
        out: &mut impl Outbox<Self::Packet>,
        from: NodeId,
        message: M,
        bytes: u64,
    );

    /// Opens a packet whose time has come.
    fn open(&mut self, packet: &mut Self::Packet, stamp: Stamp) -> Arrival<M>;

    /// A packet will soon be opened. This may [`prefetch`](crate::prefetch) what that needs.
    #[inline(always)]
    fn expect(&self, _packet: &Self::Packet) {}

    /// The message in a waiting packet.
    fn message<'a>(&'a self, packet: &'a Self::Packet) -> &'a M;

    /// Who waits for the copies in a packet, and when each will arrive at the earliest.
    fn receivers(&self, _packet: &Self::Packet, _stamp: Stamp) -> Vec<(Stamp, NodeId)> {
        Vec::new()
    }

    /// When work that `node` starts now is done. By default work never queues.
    fn compute(&mut self, _node: NodeId, now: Time, work: Span) -> Time {
        now + work
    }
}

/// A message between two nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delivery<M> {
    /// The sender.
    pub from: NodeId,
    /// The receiver.
    pub to: NodeId,
    /// What is sent.
    pub message: M,
}

/// What a packet yields when it is opened.
pub struct Arrival<M> {
    /// The message that arrives now, if any.
    pub delivery: Option<Delivery<M>>,
    /// Whether the network lost that message, so that its receiver must not see it.
    pub lost: bool,
    /// When to open the packet again, if it is not finished. The time is on the clock's grain.
    pub again: Option<Stamp>,
}

/// A transport's access to the clock and the event queue.
pub trait Outbox<Packet> {
    /// The simulated time.
    fn now(&self) -> Time;

    /// The clock's grain. Every event's time is a multiple of it.
    fn grain(&self) -> Span;

    /// Takes the next `count` message keys of a node, and returns the first.
    fn reserve(&mut self, origin: NodeId, count: u32) -> Key;

    /// Queues a packet. Its time must be on the clock's grain, and not in the past.
    fn post(&mut self, stamp: Stamp, packet: Packet);
}
