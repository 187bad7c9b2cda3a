//! Blocks and transactions hop from peer to peer, by announce → request → item.

use chainsim_engine::{Context, NodeId, Privileged, Simulation, Span};
use chainsim_ledger::{BlockId, TxId};
use chainsim_model::Membership;
use chainsim_network::{
    Channel, Item, Mesh, Peer, Receipt, Relay, RelayContext, Relayer, Reply, Spare, Wire,
};

use super::contract::{BLOCK, BlockChannel, Subject, TRANSACTION, defer, take_deferred};
use crate::forks::arrivals::Arrival;
use crate::forks::follower::{Follower, Reason, Wait};
use crate::forks::store::ForkingChain;

/// The notes of requests and answers. An answer has the hops so far above these two bits.
const WHOLE: u8 = 0;
const COMPACT: u8 = 1;
const MISSING_PART: u8 = 2;

const FORM_BITS: u8 = 2;
const FORM: u8 = (1 << FORM_BITS) - 1;
const MAX_HOPS: u8 = u8::MAX >> FORM_BITS;

/// The channel of a mesh.
pub struct ByGossip;

impl ByGossip {
    /// The network of one run. `is_reliable` says that every message arrives, and on time.
    pub fn open(mesh: Mesh, is_reliable: bool) -> Relay {
        let spare = if is_reliable { Spare::AllButFirst } else { Spare::Holders };
        Relay::new(mesh, [BLOCK, TRANSACTION].map(|lane| Channel::new(lane, spare)))
    }
}

#[inline(always)]
fn item(block: BlockId) -> Item {
    Item { channel: BLOCK, id: block.number() }
}

#[inline(always)]
fn subject_of(item: Item) -> Subject {
    match item.channel {
        BLOCK => Subject::Block(BlockId::of_number(item.id)),
        _ => Subject::Tx(TxId(item.id)),
    }
}

/// Announces an item to all peers but one.
#[inline(always)]
fn announce<P: Follower<Message = Wire, Network = Relay>>(
    item: Item,
    except: Peer,
    cx: &mut Context<P>,
) {
    cx.announce(item, except);
    if !cx.shared().store().late_peers.is_empty() {
        announce_to_late_peers(item, except, cx);
    }
}

#[inline(never)]
fn announce_to_late_peers<P: Follower<Message = Wire, Network = Relay>>(
    item: Item,
    except: Peer,
    cx: &mut Context<P>,
) {
    let peers = cx.shared().store().late_peers[cx.node().index()].clone();
    peers.into_iter().filter(|&peer| peer != except).for_each(|peer| cx.announce_to(item, peer));
}

/// Whether the node still waits for the answer to a request, which will not come. It then turns to
/// this peer at the timeout. Requests that are answered need no timer, so they have none.
#[inline(never)]
fn waits_in_vain<P: Follower<Message = Wire, Network = Relay>>(
    item: Item,
    peer: Peer,
    cx: &mut Context<P>,
) -> bool {
    let timeout = cx.shared().store().timeouts.get(&(cx.node(), item)).copied();
    let Some(timeout) = timeout.filter(|&timeout| timeout > cx.now()) else { return false };
    cx.set_timer(
        timeout,
        Wait(Reason::Request { channel: item.channel, id: item.id, peer }).into(),
    );
    true
}

/// A node, as the relay sees it.
struct Gossiping<'n, P>(&'n mut P);

impl<P: Follower<Message = Wire, Network = Relay>> Relayer for Gossiping<'_, P> {
    type Node = P;

    #[inline(always)]
    fn wants(&mut self, item: Item, from: Peer, cx: &mut Context<P>) -> bool {
        cx.shared().store().timeouts.is_empty() || !waits_in_vain(item, from, cx)
    }

    #[inline]
    fn serve(&mut self, item: Item, note: u8, to: Peer, cx: &mut Context<P>) -> Reply {
        let ends = [cx.node(), cx.network().mesh.node_of(to)];
        let (store, inbox) = (cx.shared().store(), self.0.inbox_mut());
        let (bytes, hops) = match subject_of(item) {
            Subject::Block(block) => {
                let is_own = store.tree.header(block).miner == Some(ends[0]);
                (cx.shared().bytes(block), if is_own { 0 } else { *inbox.hops_of(block) })
            }
            Subject::Tx(tx) => return Reply { bytes: store.tx_bytes(tx), note: WHOLE },
        };
        let shorter =
            store.compact.as_ref().zip(inbox.compact_rng.as_mut()).and_then(|(compact, rng)| {
                match note {
                    MISSING_PART => {
                        Some(Reply { bytes: compact.missing_bytes(ends[0], bytes, rng), note })
                    }
                    _ => Some(Reply { bytes: compact.size(ends, bytes)?, note: COMPACT }),
                }
            });
        let Reply { bytes, note } = shorter.unwrap_or(Reply { bytes, note: WHOLE });
        Reply { bytes, note: note | (hops + 1).min(MAX_HOPS) << FORM_BITS }
    }

    #[inline(always)]
    fn check_time(item: Item, note: u8, cx: &Context<P>) -> Span {
        match subject_of(item) {
            Subject::Block(block) if note & FORM != MISSING_PART => cx.shared().check_time(block),
            _ => Span::ZERO,
        }
    }

    #[inline]
    fn receive(&mut self, Receipt { item, note, from: peer, .. }: Receipt, cx: &mut Context<P>) {
        let (me, inbox) = (cx.node(), self.0.inbox_mut());
        if note & FORM == COMPACT
            && let Some((compact, rng)) =
                cx.shared().store().compact.as_ref().zip(inbox.compact_rng.as_mut())
            && !compact.rebuilds(me, rng)
        {
            return cx.request_forgetfully(item, MISSING_PART, peer);
        } else if !cx.hold(item) {
            return;
        }
        let block = match subject_of(item) {
            Subject::Block(block) => block,
            Subject::Tx(tx) => {
                P::accept_tx(tx, cx);
                return announce(item, peer, cx);
            }
        };
        *inbox.hops_of(block) = note >> FORM_BITS;
        inbox.hops = [inbox.hops[0] + u64::from(note >> FORM_BITS), inbox.hops[1] + 1];
        let from = cx.network().mesh.node_of(peer);
        if !self.0.accept_routinely(block, from, cx) {
            let arrival = Arrival { block, from, peer, has_ancestors: false };
            match cx.shared().store().defers_all {
                true => defer(arrival, cx),
                false => ByGossip::take(self.0, arrival, cx),
            }
        }
    }
}

impl BlockChannel for ByGossip {
    type Message = Wire;
    type Network = Relay;

    fn step(wire: &Wire) -> &'static str {
        wire.step()
    }

    fn subject(wire: &Wire) -> Subject {
        subject_of(wire.item())
    }

    #[inline(always)]
    fn receive<P: Follower<Message = Wire, Network = Relay>>(
        node: &mut P,
        _: NodeId,
        wire: Wire,
        cx: &mut Context<P>,
    ) {
        Gossiping(node).relay(wire, cx);
    }

    fn take<P: Follower<Message = Wire, Network = Relay>>(
        node: &mut P,
        arrival: Arrival,
        cx: &mut Context<P>,
    ) {
        let (me, Arrival { block, from, peer, .. }) = (cx.node(), arrival);
        P::report_receipt(block, from, cx);
        let store = cx.shared().store();
        if store.tree.knows(me, store.tree.parent(block)) || store.pulls_parents {
            return node.accept(block, cx);
        }
        node.inbox_mut().held.push(block);
        // Only tips are announced, so an ancestor may never come unasked.
        let missing = store.tree.lineage(block).map(item).find(|&ancestor| !cx.holds(ancestor));
        if let Some(missing) = missing.filter(|&missing| !cx.awaits(missing))
            && !waits_in_vain(missing, peer, cx)
        {
            cx.request(missing, peer);
        }
    }

    fn lose<P: Follower<Message = Wire, Network = Relay>>(wire: Wire, cx: &mut Context<P>) {
        let (to, now) = (cx.node(), cx.now());
        let asker = cx.network_mut().0.withdraw_lost(to, wire, now);
        if let Some(asker) = asker {
            let store = cx.shared_mut().store_mut();
            store.timeouts.insert((asker, wire.item()), now + store.request_timeout);
        }
    }

    #[inline(never)]
    fn on_wait<P: Follower<Message = Wire, Network = Relay>>(
        node: &mut P,
        Wait(reason): Wait,
        cx: &mut Context<P>,
    ) {
        let Reason::Request { channel, id, peer } = reason else {
            return take_deferred::<Self, P>(node, cx);
        };
        let (item, store) = (Item { channel, id }, cx.shared().store());
        let is_open = match subject_of(item) {
            Subject::Block(block) => store.facts.contains(block),
            Subject::Tx(tx) => store.pools.as_ref().is_some_and(|pools| pools.contains(tx)),
        };
        if is_open && !cx.holds(item) && !cx.awaits(item) && !waits_in_vain(item, peer, cx) {
            cx.request(item, peer);
        }
    }

    fn publish<P: Follower<Message = Wire, Network = Relay>>(block: BlockId, cx: &mut Context<P>) {
        announce(item(block), Peer::NONE, cx);
    }

    fn spread<P: Follower<Message = Wire, Network = Relay>>(tx: TxId, cx: &mut Context<P>) {
        let item = Item { channel: TRANSACTION, id: tx.0 };
        cx.hold(item);
        announce(item, Peer::NONE, cx);
    }

    /// A block needs both directions of a link, as it must be asked for.
    fn share<P: Follower<Message = Wire, Network = Relay>>(
        tip: BlockId,
        is_back: impl Fn(NodeId, NodeId) -> bool,
        cx: &mut Context<P>,
    ) {
        let (me, mesh) = (cx.node(), &cx.network().mesh);
        let late = cx.shared().store().late_peers.get(me.index()).into_iter().flatten().copied();
        let is_due =
            |&peer: &Peer| is_back(me, mesh.node_of(peer)) || is_back(mesh.node_of(peer), me);
        let peers: Vec<_> = mesh.consumers(me).chain(late).filter(is_due).collect();
        for peer in peers {
            cx.shared_mut().store_mut().defers_all = true;
            cx.announce_to(item(tip), peer);
        }
    }

    fn link_up<P: Follower<Message = Wire, Network = Relay>>(
        sim: &mut Simulation<P>,
        joined: &[NodeId],
        members: &Membership,
    ) -> bool {
        for &node in joined.iter().filter(|&&node| members.is_joiner(node)) {
            let mesh = &sim.network().mesh;
            let links: Vec<_> =
                mesh.consumers(node).map(|peer| (mesh.node_of(peer), mesh.back(peer))).collect();
            let late_peers = &mut sim.parts_mut().0.store_mut().late_peers;
            late_peers.resize(members.nodes(), Vec::new());
            for (peer, back) in links {
                if !late_peers[peer.index()].contains(&back) {
                    late_peers[peer.index()].push(back);
                }
            }
        }
        sim.network().mesh.is_connected(&sim.shared().store().is_member)
    }

    fn reunite<P: Follower<Message = Wire, Network = Relay>>(
        sim: &mut Simulation<P>,
        nodes: &[NodeId],
        members: &Membership,
    ) {
        for &node in nodes {
            sim.parts_mut().0.store_mut().defers_all = true;
            sim.act(node, |node, cx| Self::publish(node.public_tip(), cx));
            let mesh = &sim.network().mesh;
            let opened = mesh.consumers(node).filter(|_| members.is_joiner(node));
            let peers = mesh
                .producers(node)
                .chain(opened)
                .map(|peer| (mesh.node_of(peer), mesh.back(peer)));
            for (peer, back) in Vec::from_iter(peers) {
                if sim.is_online(peer) {
                    sim.act(peer, |node, cx| cx.announce_to(item(node.public_tip()), back));
                }
            }
        }
    }

    #[inline]
    fn keep<P: Follower<Message = Wire, Network = Relay>>(block: BlockId, cx: &mut Context<P>) {
        cx.hold(item(block));
    }

    #[inline]
    fn pass_on<P: Follower<Message = Wire, Network = Relay>>(tip: BlockId, cx: &mut Context<P>) {
        Self::publish(tip, cx);
    }

    fn retire(relay: &mut Relay, subject: Subject) {
        relay.retire(match subject {
            Subject::Block(block) => item(block),
            Subject::Tx(tx) => Item { channel: TRANSACTION, id: tx.0 },
        });
    }
}
