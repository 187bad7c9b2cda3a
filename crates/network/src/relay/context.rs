//! What a node can do with items: hold, announce, request and push them.

use chainsim_engine::{Context, Privileged, Protocol};

use super::{Item, Relay, Reply, Spare, Step, Wire};
use crate::Peer;
use crate::mesh::SMALL_BYTES;

/// What a [`Relayer`](super::Relayer)'s node can do.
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
