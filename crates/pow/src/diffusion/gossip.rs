//! Blocks and transactions hop from peer to peer, by announce → request → item.

use chainsim_engine::{NodeId, Simulation, Span, Time};
use chainsim_ledger::{BlockId, TxId};
use chainsim_model::Fault;
use chainsim_network::{
    Channel, Item, Mesh, NetworkChange, Peer, Receipt, Relay, RelayContext, Relayer, Reply, Spare,
    Usage, Wire,
};

use super::{BLOCK, Cx, Diffusion, Subject, TRANSACTION};
use crate::arrivals::Arrival;
use crate::miner::Miner;
use crate::record::Seen;
use crate::settings::MissingParent;

/// The notes of requests and answers. An answer has the hops so far above these two bits.
const WHOLE: u8 = 0;
const COMPACT: u8 = 1;
const MISSING_PART: u8 = 2;

const FORM_BITS: u8 = 2;
const FORM: u8 = (1 << FORM_BITS) - 1;
const MAX_HOPS: u8 = u8::MAX >> FORM_BITS;

/// The links that blocks crossed to reach one node.
#[derive(Default)]
pub(crate) struct Hops {
    /// Of the latest blocks, by their number.
    latest: [u8; 8],
    pub(crate) sum: u64,
    pub(crate) blocks: u64,
}

impl Hops {
    #[inline(always)]
    fn of(&mut self, block: BlockId) -> &mut u8 {
        &mut self.latest[block.number() as usize % self.latest.len()]
    }
}

pub(crate) struct ByGossip;

impl ByGossip {
    /// `is_reliable` says that every message arrives, and on time.
    pub(crate) fn open(mesh: Mesh, is_reliable: bool) -> Relay {
        let spare = if is_reliable { Spare::AllButFirst } else { Spare::Holders };
        Relay::new(mesh, [BLOCK, TRANSACTION].map(|lane| Channel { lane, asks_all: false, spare }))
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
fn announce(item: Item, except: Peer, cx: &mut Cx<'_, ByGossip>) {
    cx.announce(item, except);
    if !cx.shared().late_peers.is_empty() {
        announce_to_late_peers(item, except, cx);
    }
}

#[inline(never)]
fn announce_to_late_peers(item: Item, except: Peer, cx: &mut Cx<'_, ByGossip>) {
    let peers = cx.shared().late_peers[cx.node().index()].clone();
    peers.into_iter().filter(|&peer| peer != except).for_each(|peer| cx.announce_to(item, peer));
}

impl<'a> Relayer for Miner<'a, ByGossip> {
    #[inline]
    fn serve(&mut self, item: Item, note: u8, to: Peer, cx: &mut Cx<'a, ByGossip>) -> Reply {
        let ends = [cx.node(), cx.network().mesh.node_of(to)];
        let chain = cx.shared();
        let (bytes, hops) = match subject_of(item) {
            Subject::Block(block) => {
                let is_own = chain.facts[block].origin.is_some_and(|origin| origin.0 == ends[0]);
                (chain.bytes(block), if is_own { 0 } else { *self.hops.of(block) })
            }
            Subject::Tx(tx) => {
                return Reply {
                    bytes: chain.pools().map_or(0, |pools| pools.get(tx).tx.bytes),
                    note: WHOLE,
                };
            }
        };
        let shorter = chain.compact.as_ref().zip(self.compact_rng.as_mut()).and_then(
            |(compact, compact_rng)| match note {
                MISSING_PART => {
                    Some(Reply { bytes: compact.missing_bytes(ends[0], bytes, compact_rng), note })
                }
                _ => Some(Reply { bytes: compact.size(ends, bytes)?, note: COMPACT }),
            },
        );
        let Reply { bytes, note } = shorter.unwrap_or(Reply { bytes, note: WHOLE });
        Reply { bytes, note: note | (hops + 1).min(MAX_HOPS) << FORM_BITS }
    }

    #[inline(always)]
    fn check_time(item: Item, note: u8, cx: &Cx<'a, ByGossip>) -> Span {
        match subject_of(item) {
            Subject::Block(block) if note & FORM != MISSING_PART => cx.shared().check_time(block),
            _ => Span::ZERO,
        }
    }

    #[inline]
    fn receive(&mut self, Receipt { item, note, from, .. }: Receipt, cx: &mut Cx<'a, ByGossip>) {
        let me = cx.node();
        if note & FORM == COMPACT
            && cx
                .shared()
                .compact
                .as_ref()
                .zip(self.compact_rng.as_mut())
                .is_some_and(|(compact, compact_rng)| !compact.rebuilds(me, compact_rng))
        {
            return cx.request_forgetfully(item, MISSING_PART, from);
        }
        if !cx.hold(item) {
            return;
        }
        match subject_of(item) {
            Subject::Block(block) => {
                *self.hops.of(block) = note >> FORM_BITS;
                self.hops.sum += u64::from(note >> FORM_BITS);
                self.hops.blocks += 1;
                self.receive_block(block, from, cx);
            }
            Subject::Tx(tx) => {
                Self::pool(tx, cx);
                announce(item, from, cx);
            }
        }
    }
}

impl<'a> Miner<'a, ByGossip> {
    #[inline]
    fn receive_block(&mut self, block: BlockId, peer: Peer, cx: &mut Cx<'a, ByGossip>) {
        let from = cx.network().mesh.node_of(peer);
        if !self.accept_routinely(block, from, cx) {
            let arrival = Arrival { block, from, peer, has_ancestors: false };
            match cx.shared().defers_all {
                true => Self::defer(arrival, cx),
                false => ByGossip::take(self, arrival, cx),
            }
        }
    }
}

impl Diffusion for ByGossip {
    type Message = Wire;
    type Network = Relay;

    fn step(wire: &Wire) -> &'static str {
        wire.step()
    }

    fn subject(wire: &Wire) -> Subject {
        subject_of(wire.item())
    }

    #[inline(always)]
    fn receive<'a>(miner: &mut Miner<'a, Self>, _: NodeId, wire: Wire, cx: &mut Cx<'a, Self>) {
        miner.relay(wire, cx);
    }

    fn take<'a>(miner: &mut Miner<'a, Self>, arrival: Arrival, cx: &mut Cx<'a, Self>) {
        let (me, Arrival { block, from, peer, .. }) = (cx.node(), arrival);
        cx.observe(Seen::Received { block, from });
        let chain = cx.shared_mut();
        if chain.tree.knows(me, chain.tree.parent(block))
            || chain.model.settings.missing_parent == MissingParent::Pull
        {
            return miner.accept(block, cx);
        }
        chain.held[me.index()].push(block);
        // Only tips are announced, so an ancestor may never come unasked.
        let missing =
            cx.shared().tree.lineage(block).map(item).find(|&ancestor| !cx.holds(ancestor));
        if let Some(missing) = missing.filter(|&missing| !cx.awaits(missing)) {
            cx.request(missing, peer);
        }
    }

    fn lose(wire: Wire, cx: &mut Cx<'_, Self>) {
        let (to, now) = (cx.node(), cx.now());
        cx.network_mut().0.withdraw_lost(to, wire, now);
    }

    fn publish(block: BlockId, cx: &mut Cx<'_, Self>) {
        announce(item(block), Peer::NONE, cx);
    }

    fn spread(tx: TxId, cx: &mut Cx<'_, Self>) {
        let item = Item { channel: TRANSACTION, id: tx.0 };
        cx.hold(item);
        announce(item, Peer::NONE, cx);
    }

    /// A block needs both directions of a link, as it must be asked for.
    fn share(tip: BlockId, is_back: impl Fn(NodeId, NodeId) -> bool, cx: &mut Cx<'_, Self>) {
        let (me, mesh) = (cx.node(), &cx.network().mesh);
        let late = cx.shared().late_peers.get(me.index()).into_iter().flatten().copied();
        let is_due =
            |&peer: &Peer| is_back(me, mesh.node_of(peer)) || is_back(mesh.node_of(peer), me);
        let peers: Vec<_> = mesh.consumers(me).chain(late).filter(is_due).collect();
        for peer in peers {
            cx.shared_mut().defer_all();
            cx.announce_to(item(tip), peer);
        }
    }

    fn link_up(sim: &mut Simulation<Miner<'_, Self>>, joined: &[NodeId]) -> bool {
        let (nodes, membership) = (sim.node_count(), sim.shared().model.members());
        for &node in joined.iter().filter(|&&node| membership.is_joiner(node)) {
            let mesh = &sim.network().mesh;
            let links: Vec<_> =
                mesh.consumers(node).map(|peer| (mesh.node_of(peer), mesh.back(peer))).collect();
            let late_peers = &mut sim.parts_mut().0.late_peers;
            late_peers.resize(nodes, Vec::new());
            for (peer, back) in links {
                if !late_peers[peer.index()].contains(&back) {
                    late_peers[peer.index()].push(back);
                }
            }
        }
        sim.network().mesh.is_connected(&sim.shared().is_member)
    }

    fn reunite(sim: &mut Simulation<Miner<'_, Self>>, nodes: &[NodeId]) {
        for &node in nodes {
            sim.parts_mut().0.defer_all();
            sim.act(node, |miner, cx| Self::publish(miner.public_tip(), cx));
            let (mesh, is_joiner) =
                (&sim.network().mesh, sim.shared().model.members().is_joiner(node));
            let opened = mesh.consumers(node).filter(|_| is_joiner);
            let peers: Vec<_> = mesh
                .producers(node)
                .chain(opened)
                .map(|peer| (mesh.node_of(peer), mesh.back(peer)))
                .collect();
            for (peer, back) in peers {
                if sim.is_online(peer) {
                    sim.act(peer, |miner, cx| cx.announce_to(item(miner.public_tip()), back));
                }
            }
        }
    }

    #[inline]
    fn keep(block: BlockId, cx: &mut Cx<'_, Self>) {
        cx.hold(item(block));
    }

    #[inline]
    fn pass_on(tip: BlockId, cx: &mut Cx<'_, Self>) {
        Self::publish(tip, cx);
    }

    fn inject(relay: &mut Relay, fault: &Fault) {
        relay.mesh.inject(fault);
    }

    fn change(relay: &mut Relay, change: &NetworkChange) {
        relay.mesh.change(change);
    }

    fn usage(parts: &[Relay], end: Time) -> Usage {
        Mesh::usage(parts.iter().map(|relay| &relay.mesh), end)
    }

    fn retire(relay: &mut Relay, subject: Subject) {
        relay.retire(match subject {
            Subject::Block(block) => item(block),
            Subject::Tx(tx) => Item { channel: TRANSACTION, id: tx.0 },
        });
    }
}
