//! The one relay: announce → request → item, for any kind of item, over a [`Mesh`].
//!
//! A protocol implements [`Relayer`], passes its messages to [`Relayer::relay`], and acts
//! through [`RelayContext`].

mod recovery;
mod table;

use chainsim_engine::{
    Arrival, Context, Crossing, Delivery, Distance, Division, NodeId, Outbox, Part, Privileged,
    Protocol, Span, Stamp, Threads, Time, Transport, prefetch,
};

use crate::mesh::{Packet, Round, SMALL_BYTES};
use crate::{Carried, Mesh, Parcel, Peer};
use recovery::Losses;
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

/// What a node sends in answer to a request.
#[derive(Clone, Copy, Debug)]
pub struct Reply {
    /// The item's size.
    pub bytes: u64,
    /// A few bits that travel with it.
    pub note: u8,
}

/// An item that has arrived.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Receipt {
    /// The item.
    pub item: Item,
    /// The sender's [`Reply::note`].
    pub note: u8,
    /// The sender.
    pub from: Peer,
    /// Whether the node had neither made nor received it before.
    pub is_first: bool,
}

/// A protocol whose items move by announce → request → item.
pub trait Relayer {
    /// The node: usually the relayer itself.
    type Node: Protocol<Message = Wire, Network = Relay>;

    /// Whether to request an announced item now. It is asked only if the channel's strategy
    /// would request it.
    #[inline(always)]
    fn wants(&mut self, _item: Item, _from: Peer, _cx: &mut Context<Self::Node>) -> bool {
        true
    }

    /// A peer has asked for an item that the node holds. Other requests get no answer. The `note`
    /// is 0 in a first request.
    fn serve(&mut self, item: Item, note: u8, to: Peer, cx: &mut Context<Self::Node>) -> Reply;

    /// The CPU time that its receiver needs before it gets an item. With any, the mesh must take
    /// parcels.
    #[inline(always)]
    fn check_time(_item: Item, _note: u8, _cx: &Context<Self::Node>) -> Span {
        Span::ZERO
    }

    /// An item has arrived. The node holds it only once it says so.
    fn receive(&mut self, receipt: Receipt, cx: &mut Context<Self::Node>);

    /// A request to a peer, or its answer, was lost. The item will be announced again.
    fn give_up(&mut self, _item: Item, _asked: Peer, _cx: &mut Context<Self::Node>) {}

    /// Whether a request for an item that the peer lacks counts as lost, and so is given up.
    fn times_out(_item: Item, _note: u8) -> bool {
        false
    }

    /// Takes the next step of an exchange. Call it from [`Protocol::on_message`].
    #[inline(always)]
    fn relay(&mut self, wire: Wire, cx: &mut Context<Self::Node>) {
        let (item, me, now, from) = (wire.item(), cx.node(), cx.now(), cx.network().mesh.sender());
        match wire.step {
            Step::Announce => {
                let (channel, table) = &cx.network().channels[usize::from(item.channel)];
                let standing = table.get(item.id, me);
                let is_open = !standing.is_held() && (channel.asks_all || !standing.is_requested());
                if is_open && self.wants(item, from, cx) {
                    cx.request(item, from);
                }
            }
            Step::Request if cx.holds(item) => {
                let Reply { bytes, note } = self.serve(item, wire.note, from, cx);
                let (work, wire) =
                    (Self::check_time(item, note, cx), Wire { step: Step::Item, note, ..wire });
                let (relay, out) = cx.network_mut();
                match work {
                    Span::ZERO => relay.mesh.send_to(out, (me, from), wire, bytes),
                    _ => relay.mesh.send_parcel(
                        out,
                        (me, from),
                        wire,
                        Parcel { work, ..Parcel::of(bytes) },
                    ),
                }
            }
            Step::Request if Self::times_out(item, wire.note) => {
                cx.network_mut().0.note_lost(me, wire);
            }
            Step::Request => {}
            Step::Item => {
                let is_first = cx.network_mut().0.table(item).meet(item.id, me, now);
                self.receive(Receipt { item, note: wire.note, from, is_first }, cx);
            }
        }
    }
}

/// What a [`Relayer`]'s node can do.
pub trait RelayContext {
    /// Whether the node holds an item.
    fn holds(&self, item: Item) -> bool;

    /// From now on the node serves an item, and does not ask for it. Returns whether that is new.
    fn hold(&mut self, item: Item) -> bool;

    /// The node no longer serves an item, and would ask for it again.
    fn forget(&mut self, item: Item);

    /// Announces an item that the node holds to all its consumers but one, or [`Peer::NONE`].
    fn announce(&mut self, item: Item, except: Peer);

    /// Announces an item to one peer.
    fn announce_to(&mut self, item: Item, peer: Peer);

    /// Sends an item to a peer that has not asked for it.
    fn push(&mut self, item: Item, reply: Reply, peer: Peer);
    /// Asks a peer for an item.
    fn request(&mut self, item: Item, peer: Peer);

    /// Asks a peer for an item, with a few bits for it to read, and does not note having asked.
    fn request_forgetfully(&mut self, item: Item, note: u8, peer: Peer);

    /// Asks a peer for a part of an item that the node holds, in a request of any size.
    fn request_part(&mut self, item: Item, note: u8, bytes: u64, peer: Peer);

    /// An item that the node does not hold has come within another, so it will not ask for it.
    /// Returns whether it had neither made nor received it before.
    fn receive_within(&mut self, item: Item) -> bool;

    /// Whether the node has asked for an item that it does not hold yet.
    fn awaits(&self, item: Item) -> bool;

    /// Lets [`Relay::announce_lost`] time a lost message out. Call it from `Protocol::on_lost`.
    fn time_out_later(&mut self, lost: Wire);
}

impl<P: Protocol<Message = Wire, Network = Relay>> RelayContext for Context<P> {
    #[inline(always)]
    fn holds(&self, item: Item) -> bool {
        self.network().holds(self.node(), item)
    }

    #[inline(always)]
    fn hold(&mut self, item: Item) -> bool {
        let (me, now) = (self.node(), self.now());
        self.network_mut().0.table(item).hold(item.id, me, now)
    }

    fn forget(&mut self, item: Item) {
        let (me, now) = (self.node(), self.now());
        let (channel, table) = &mut self.network_mut().0.channels[usize::from(item.channel)];
        assert!(channel.spare == Spare::Nobody, "this channel promised that nothing is forgotten");
        table.forget(item.id, me, now);
    }

    fn announce(&mut self, item: Item, except: Peer) {
        let me = self.node();
        let (relay, out) = self.network_mut();
        let wire = relay.wire(item, Step::Announce, 0);
        let (channel, table) = &mut relay.channels[usize::from(item.channel)];
        if channel.announcement_bytes != SMALL_BYTES {
            return announce_in_turn(self, item, except);
        }
        table.overhead_bytes += SMALL_BYTES * relay.mesh.consumers_but(me, except);
        let round = relay.mesh.start_round(out, (me, except), wire);
        relay.carry_round(out, round, wire);
    }

    fn announce_to(&mut self, item: Item, peer: Peer) {
        send_small(self, item, Step::Announce, 0, peer);
    }

    #[inline(always)]
    fn request(&mut self, item: Item, peer: Peer) {
        let (me, now) = (self.node(), self.now());
        self.network_mut().0.table(item).request(item.id, me, now);
        send_small(self, item, Step::Request, 0, peer);
    }

    fn push(&mut self, item: Item, Reply { bytes, note }: Reply, peer: Peer) {
        let me = self.node();
        let (relay, out) = self.network_mut();
        let wire = relay.wire(item, Step::Item, note);
        relay.mesh.send_to(out, (me, peer), wire, bytes);
    }

    fn request_forgetfully(&mut self, item: Item, note: u8, peer: Peer) {
        send_small(self, item, Step::Request, note, peer);
    }

    fn request_part(&mut self, item: Item, note: u8, bytes: u64, peer: Peer) {
        let me = self.node();
        let (relay, out) = self.network_mut();
        let wire = relay.wire(item, Step::Request, note);
        relay.mesh.send_to(out, (me, peer), wire, bytes);
    }

    fn receive_within(&mut self, item: Item) -> bool {
        let (me, now) = (self.node(), self.now());
        let table = self.network_mut().0.table(item);
        table.request(item.id, me, now);
        table.meet(item.id, me, now)
    }

    fn time_out_later(&mut self, lost: Wire) {
        let me = self.node();
        self.network_mut().0.note_lost(me, lost);
    }

    fn awaits(&self, item: Item) -> bool {
        self.network().channels[usize::from(item.channel)]
            .1
            .get(item.id, self.node())
            .is_requested()
    }
}

#[inline(always)]
fn send_small<P: Protocol<Message = Wire, Network = Relay>>(
    cx: &mut Context<P>,
    item: Item,
    step: Step,
    note: u8,
    peer: Peer,
) {
    let me = cx.node();
    let (relay, out) = cx.network_mut();
    let wire = relay.wire(item, step, note);
    let (channel, table) = &mut relay.channels[usize::from(item.channel)];
    let bytes =
        if step == Step::Request { channel.request_bytes } else { channel.announcement_bytes };
    table.overhead_bytes += bytes;
    if bytes == SMALL_BYTES {
        relay.mesh.send_small(out, (me, peer), wire);
    } else {
        std::hint::cold_path();
        relay.mesh.send_to(out, (me, peer), wire, bytes);
    }
}

/// Only announcements of the usual size can go as one round.
#[cold]
#[inline(never)]
fn announce_in_turn<P: Protocol<Message = Wire, Network = Relay>>(
    cx: &mut Context<P>,
    item: Item,
    except: Peer,
) {
    for peer in cx.network().mesh.consumers(cx.node()).filter(|&peer| peer != except) {
        cx.announce_to(item, peer);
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
                self.carry_round(out, round, *self.mesh.message(&crossing.packet));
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
    fn prefetch(&self, packet: &Self::Packet, distance: Distance) {
        if let Some(to) = self.mesh.prefetch_answer(packet, distance) {
            let Wire { id, channel, .. } = *self.mesh.message(packet);
            self.channels[usize::from(channel)].1.prefetch(id, [to]);
        }
    }

    fn message<'a>(&'a self, packet: &'a Self::Packet) -> &'a Wire {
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
