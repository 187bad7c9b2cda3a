//! The one relay: announce → request → item, for any kind of item, over a [`Mesh`].
//!
//! A protocol implements [`Relayer`], passes its messages to [`Relayer::relay`], and acts
//! through [`RelayContext`].

mod context;
mod recovery;
mod relayer;
mod table;

use chainsim_engine::{
    Arrival, Crossing, Delivery, Distance, Division, NodeId, Outbox, Part, Span, Stamp, Threads,
    Time, Transport, prefetch,
};

use crate::mesh::{Packet, Round, SMALL_BYTES};
use crate::{Carried, Mesh};
pub use context::RelayContext;
use recovery::Losses;
pub use relayer::{Receipt, Relayer, Reply};
use table::Table;

/// How one kind of item is relayed.
#[derive(Clone, Copy, Debug)]
pub struct Channel {
    /// Its mini-protocol.
    pub lane: u8,
    /// Whether a node asks every announcer until it holds the item, or only the first.
    pub asks_all: bool,
    /// Which announcements cannot matter.
    pub spare: Spare,
    /// The size of an announcement.
    pub announcement_bytes: u64,
    /// The size of a request.
    pub request_bytes: u64,
}

impl Channel {
    /// A channel whose nodes ask only the first announcer, in messages of 8 bytes.
    pub fn new(lane: u8, spare: Spare) -> Self {
        Self {
            lane,
            asks_all: false,
            spare,
            announcement_bytes: SMALL_BYTES,
            request_bytes: SMALL_BYTES,
        }
    }
}

/// The announcements that a protocol promises can change nothing. They cost no event, but their
/// bytes still occupy their links. Each promise includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spare {
    /// None: nodes may forget items.
    Nobody,
    /// Those to nodes that hold the item: no node forgets one.
    Holders,
    /// Those to nodes that have asked for it: no message is lost.
    Askers,
    /// Those that cannot be the first to arrive: nodes want every item, and no link is slowed.
    AllButFirst,
}

/// An item: its channel's index, and its id there. Ids should be dense.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item {
    /// Its channel.
    pub channel: u8,
    /// Its id.
    pub id: u32,
}

/// What the relay sends.
#[derive(Clone, Copy, Debug)]
pub struct Wire {
    id: u32,
    channel: u8,
    lane: u8,
    note: u8,
    step: Step,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Announce,
    Request,
    Item,
}

impl Wire {
    /// The item that it is about.
    #[inline(always)]
    pub fn item(&self) -> Item {
        Item { channel: self.channel, id: self.id }
    }

    /// `announce`, `request` or `item`.
    pub fn step(&self) -> &'static str {
        ["announce", "request", "item"][self.step as usize]
    }
}

impl Carried for Wire {
    #[inline(always)]
    fn lane(&self) -> u8 {
        self.lane
    }
}

/// A mesh, and where each item stands at each node.
pub struct Relay {
    /// The links and CPUs.
    pub mesh: Mesh,
    channels: Vec<(Channel, Table)>,
    losses: Losses,
    grain: Span,
}

impl Relay {
    /// A relay with no items yet.
    pub fn new(mesh: Mesh, channels: impl IntoIterator<Item = Channel>) -> Self {
        let open = |mut channel: Channel| {
            if mesh.is_plain() {
                channel.spare = Spare::Nobody;
            } else if channel.asks_all {
                channel.spare = channel.spare.min(Spare::Holders);
            }
            (channel, Table::new(mesh.nodes(), mesh.nodes()))
        };
        let channels = channels.into_iter().map(open).collect();
        Self { channels, losses: Losses::default(), grain: mesh.grain(), mesh }
    }

    /// Whether a node holds an item, and so serves it.
    #[inline(always)]
    pub fn holds(&self, node: NodeId, item: Item) -> bool {
        self.channels[usize::from(item.channel)].1.get(item.id, node).is_held()
    }

    /// The bytes of the announcements and requests that were queued on a channel, lost ones too.
    pub fn overhead_bytes(&self, channel: u8) -> u64 {
        self.channels[usize::from(channel)].1.overhead_bytes
    }

    /// Prefetches what a node needs to announce an item.
    #[inline(always)]
    pub fn prefetch_round(&self, node: NodeId, item: Item, distance: Distance) {
        match distance {
            Distance::Far => self.mesh.prefetch_round(node),
            Distance::Near => {
                let table = &self.channels[usize::from(item.channel)].1;
                if table.is_large() {
                    table.prefetch_counts(item.id);
                    table.prefetch(item.id, [node]);
                    table.prefetch(item.id, self.mesh.peers(node));
                }
            }
        }
    }

    /// Frees an item's memory. No message about it may be under way, and none may be sent.
    pub fn retire(&mut self, item: Item) {
        self.table(item).retire(item.id);
    }

    /// Queues the announcements of a round that can matter.
    #[inline(always)]
    fn carry_round(&mut self, out: &mut impl Outbox<Packet<Wire>>, round: Round, wire: Wire) {
        let (mesh, (channel, table)) =
            (&mut self.mesh, &mut self.channels[usize::from(wire.channel)]);
        match channel.spare {
            Spare::AllButFirst => {
                mesh.carry_round(out, round, wire, table.race(wire.id, round.sent.time, self.grain))
            }
            spare => mesh.carry_round(out, round, wire, table.unsettled(wire.id, spare)),
        }
    }

    #[inline(always)]
    fn table(&mut self, item: Item) -> &mut Table {
        &mut self.channels[usize::from(item.channel)].1
    }

    #[inline(always)]
    fn wire(&self, Item { channel, id }: Item, step: Step, note: u8) -> Wire {
        Wire { id, channel, lane: self.channels[usize::from(channel)].0.lane, note, step }
    }
}

impl Transport<Wire> for Relay {
    type Packet = Packet<Wire>;
    const IS_DIVISIBLE: bool = true;

    fn divide(&mut self, threads: &Threads) -> Option<Division<Self>> {
        let Division { group_of, lookahead, others } = self.mesh.split(threads)?;
        let channels = |group| {
            let own = group_of.iter().filter(|&&other| other == group).count();
            self.channels
                .iter()
                .map(|(channel, _)| (*channel, Table::new(group_of.len(), own)))
                .collect()
        };
        let part = |(mesh, group)| Self {
            mesh,
            channels: channels(group),
            losses: Losses::default(),
            grain: self.grain,
        };
        let others = others.into_iter().zip(1..).map(part).collect();
        self.channels = channels(0);
        Some(Division { group_of, lookahead, others })
    }

    fn can_unite(&self) -> bool {
        true
    }

    fn unite(&mut self, mut others: Vec<Part<'_, Self, Self::Packet>>, group_of: &[u8], now: Time) {
        for (index, (_, table)) in self.channels.iter_mut().enumerate() {
            let later = others.iter().map(|(part, _)| &part.channels[index].1);
            *table = Table::of_parts(
                &Vec::from_iter(std::iter::once(&*table).chain(later)),
                group_of,
                now,
            );
        }
        others.iter_mut().for_each(|(part, _)| self.losses.take_over(&mut part.losses));
        self.mesh.join(
            others.into_iter().map(|(part, packets)| (part.mesh, packets)).collect(),
            group_of,
            now,
        );
    }

    fn take_in(&mut self, out: &mut impl Outbox<Self::Packet>, sent: &[Crossing<Self::Packet>]) {
        const AHEAD: usize = 6;
        for (index, crossing) in sent.iter().enumerate() {
            sent.get(index + 3 * AHEAD).inspect(|later| prefetch(*later));
            sent.get(index + AHEAD).inspect(|later| self.mesh.prefetch_crossing(later));
            if let Some(round) = self.mesh.take_one(out, crossing.with(&crossing.packet)) {
                self.carry_round(out, round, crossing.packet.message);
            }
        }
    }

    fn send(&mut self, out: &mut impl Outbox<Self::Packet>, delivery: Delivery<Wire>, bytes: u64) {
        self.mesh.send(out, delivery, bytes);
    }

    fn broadcast(
        &mut self,
        out: &mut impl Outbox<Self::Packet>,
        from: NodeId,
        wire: Wire,
        bytes: u64,
    ) {
        self.mesh.broadcast(out, from, wire, bytes);
    }

    #[inline(always)]
    fn open(&mut self, packet: &mut Self::Packet, stamp: Stamp) -> Arrival<Wire> {
        self.mesh.open(packet, stamp)
    }

    #[inline(always)]
    fn prefetch(&self, packet: &Self::Packet, distance: Distance) -> Option<NodeId> {
        let to = self.mesh.prefetch_answer(packet, distance)?;
        let Wire { id, channel, step, .. } = packet.message;
        self.channels[usize::from(channel)].1.prefetch(id, [to]);
        self.mesh.prefetch_serial_answer(packet, step == Step::Item);
        Some(to)
    }

    fn message<'a>(&'a self, packet: &'a Self::Packet) -> Option<&'a Wire> {
        self.mesh.message(packet)
    }

    fn receivers(&self, packet: &Self::Packet, stamp: Stamp) -> Vec<(Stamp, NodeId)> {
        self.mesh.receivers(packet, stamp)
    }

    #[inline(always)]
    fn compute(&mut self, node: NodeId, now: Time, work: Span) -> Time {
        Transport::<Wire>::compute(&mut self.mesh, node, now, work)
    }
}
