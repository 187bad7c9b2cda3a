//! The contract between the engine and a network model.

use crate::{Distance, Key, NodeId, Span, Stamp, Threads, Time};

/// Decides when messages of type `M` arrive, and when CPU work ends.
pub trait Transport<M> {
    /// What waits in the event queue. One packet may stand for many copies of a message.
    type Packet;

    /// Whether it may ever [`divide`](Self::divide).
    const IS_DIVISIBLE: bool = false;

    /// Divides the nodes into groups that are far apart, if that pays. This network then serves
    /// the first group, and sends to the others with [`Outbox::send_across`].
    fn divide(&mut self, _threads: &Threads) -> Option<Division<Self>>
    where
        Self: Sized,
    {
        None
    }

    /// Whether it can [`unite`](Self::unite).
    fn can_unite(&self) -> bool {
        false
    }

    /// Undoes a division: the first part takes over the others, and may change their packets.
    fn unite(&mut self, _others: Vec<Part<'_, Self, Self::Packet>>, _group_of: &[u8], _now: Time)
    where
        Self: Sized,
    {
    }

    /// Takes what another group has sent, in the order of sending, at most a lookahead ago.
    fn take_in(&mut self, _out: &mut impl Outbox<Self::Packet>, _sent: &[Crossing<Self::Packet>]) {}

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

    /// The message of a packet whose copies all arrive now, one at each node but the sender.
    #[inline(always)]
    fn whole_broadcast<'a>(&self, _packet: &'a Self::Packet, _stamp: Stamp) -> Option<&'a M> {
        None
    }

    /// Sends what a packet's arrival or a node's message causes, before any node acts again.
    #[inline(always)]
    fn pass_on(&mut self, _out: &mut impl Outbox<Self::Packet>) -> Option<Traffic> {
        None
    }

    /// The node that one of the simulation's stands for: itself, unless it is another's twin.
    #[inline(always)]
    fn identity(&self, node: NodeId) -> NodeId {
        node
    }

    /// A packet will soon be opened. This may [`prefetch`](crate::prefetch) what that needs, and
    /// return its receiver if that is known.
    #[inline(always)]
    fn prefetch(&self, _packet: &Self::Packet, _distance: Distance) -> Option<NodeId> {
        None
    }

    /// The message in a waiting packet, unless it is only the transport's own business.
    fn message<'a>(&'a self, packet: &'a Self::Packet) -> Option<&'a M>;

    /// If it keeps messages outside its packets: all that it may still deliver.
    fn stored_messages(&self) -> Option<Vec<&M>> {
        None
    }

    /// Who waits for the copies in a packet, and when each will arrive at the earliest.
    fn receivers(&self, _packet: &Self::Packet, _stamp: Stamp) -> Vec<(Stamp, NodeId)> {
        Vec::new()
    }

    /// The copies under way for which [`message`](Self::message) has none, as they share packets
    /// with those of other messages.
    fn merged_copies(&self) -> Vec<(Stamp, NodeId, &M)> {
        Vec::new()
    }

    /// When work that `node` starts now is done. By default work never queues.
    fn compute(&mut self, _node: NodeId, now: Time, work: Span) -> Time {
        now + work
    }
}

/// One group's part of a network, and the packets that wait there.
pub type Part<'a, N, Packet> = (N, Vec<&'a mut Packet>);

/// How a network has divided its nodes.
pub struct Division<N> {
    /// By node.
    pub group_of: Vec<u8>,
    /// The least time that a message between two groups takes. It is above zero.
    pub lookahead: Span,
    /// The networks of the groups after the first.
    pub others: Vec<N>,
}

impl<N> Division<N> {
    /// The same for a transport that each of those lies within.
    pub fn map<Outer>(self, wrap: impl FnMut(N) -> Outer) -> Division<Outer> {
        let Self { group_of, lookahead, others } = self;
        Division { group_of, lookahead, others: others.into_iter().map(wrap).collect() }
    }
}

/// Something that is sent to another group. Only the network knows what it means.
pub struct Crossing<Packet> {
    /// The time of sending, and the key.
    pub sent: Stamp,
    /// A number, such as its size.
    pub detail: u64,
    /// The rest.
    pub packet: Packet,
}

impl<Packet> Crossing<Packet> {
    /// The same with another packet.
    #[inline(always)]
    pub fn with<Other>(&self, packet: Other) -> Crossing<Other> {
        Crossing { sent: self.sent, detail: self.detail, packet }
    }
}

/// Copies of one message that a node has put on links, its own or another's.
#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    /// The message's kind.
    pub kind: u8,
    /// How many.
    pub copies: u32,
    /// The size of each.
    pub bytes: u64,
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

    /// Leaves something for another group to [take in](Transport::take_in).
    fn send_across(&mut self, group: u8, crossing: Crossing<Packet>);
}

/// An outbox for a transport that lies within another. The function wraps its packets.
pub struct Wrapping<'a, O, F>(pub &'a mut O, pub F);

impl<Inner, Outer, O: Outbox<Outer>, F: Fn(Inner) -> Outer> Outbox<Inner> for Wrapping<'_, O, F> {
    #[inline(always)]
    fn now(&self) -> Time {
        self.0.now()
    }

    #[inline(always)]
    fn grain(&self) -> Span {
        self.0.grain()
    }

    #[inline(always)]
    fn reserve(&mut self, origin: NodeId, count: u32) -> Key {
        self.0.reserve(origin, count)
    }

    #[inline(always)]
    fn post(&mut self, stamp: Stamp, packet: Inner) {
        self.0.post(stamp, self.1(packet));
    }

    fn send_across(&mut self, group: u8, Crossing { sent, detail, packet }: Crossing<Inner>) {
        self.0.send_across(group, Crossing { sent, detail, packet: self.1(packet) });
    }
}
