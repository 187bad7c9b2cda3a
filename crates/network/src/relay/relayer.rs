//! What a protocol decides in an exchange, and the steps of that exchange.

use chainsim_engine::{Context, Privileged, Protocol, Span};

use super::{Item, Relay, RelayContext, Step, Wire};
use crate::{Parcel, Peer};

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
