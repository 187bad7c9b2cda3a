//! Every node sends straight to every other.

use chainsim_engine::{NodeId, Seed, Simulation, Time};
use chainsim_ledger::{BlockId, TxId, TxModel};
use chainsim_model::Fault;
use chainsim_network::{Carried, Direct, NetworkChange, Parcel, Peer, Usage};

use super::{BLOCK, Cx, Diffusion, Subject, TRANSACTION};
use crate::arrivals::Arrival;
use crate::miner::Miner;
use crate::model::PowModel;
use crate::record::Seen;
use crate::settings::MissingParent;

pub(crate) struct Directly;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Message {
    /// Here is my new block.
    Publish(BlockId),
    /// Here is a block with all its ancestors.
    Share(BlockId),
    /// Send me this block's ancestors: one of them was lost.
    Ask(BlockId),
    /// I am back. Here is my chain; send me yours.
    Greet(BlockId),
    Tx(TxId),
}

impl Carried for Message {
    #[inline(always)]
    fn lane(&self) -> u8 {
        if matches!(self, Self::Tx(_)) { TRANSACTION } else { BLOCK }
    }
}

impl Directly {
    pub(crate) fn open(model: &PowModel, seed: Seed, plain: bool) -> Direct {
        let direct = model.network.direct(seed, plain);
        match model.workload(TxModel::Full).and_then(|workload| workload.delay) {
            Some(delay) => direct.with_latency_of(TRANSACTION, delay),
            None => direct,
        }
    }

    #[inline(never)]
    fn receive_other<'a>(
        miner: &mut Miner<'a, Self>,
        from: NodeId,
        message: Message,
        cx: &mut Cx<'a, Self>,
    ) {
        let block = match message {
            Message::Tx(tx) => return Miner::pool(tx, cx),
            Message::Ask(block) => {
                return cx.send(from, Message::Share(block), cx.shared().bytes(block));
            }
            Message::Greet(block) => {
                cx.send(
                    from,
                    Message::Share(miner.public_tip()),
                    cx.shared().bytes(miner.public_tip()),
                );
                block
            }
            Message::Publish(block) | Message::Share(block) => block,
        };
        let has_ancestors = message != Message::Publish(block);
        let arrival = Arrival { block, from, peer: Peer::NONE, has_ancestors };
        // Chains are shared by many nodes at once, and an attacker may answer a block.
        if !has_ancestors && miner.attacker.is_none() && !cx.shared().defers_all {
            Self::take(miner, arrival, cx);
        } else if !cx.shared().tree.knows(cx.node(), block) {
            Miner::defer(arrival, cx);
        }
    }
}

impl Diffusion for Directly {
    type Message = Message;
    type Network = Direct;

    fn step(message: &Message) -> &'static str {
        if matches!(message, Message::Ask(_)) { "request" } else { "item" }
    }

    fn subject(message: &Message) -> Subject {
        match *message {
            Message::Tx(tx) => Subject::Tx(tx),
            Message::Publish(block)
            | Message::Share(block)
            | Message::Ask(block)
            | Message::Greet(block) => Subject::Block(block),
        }
    }

    #[inline(always)]
    fn receive<'a>(
        miner: &mut Miner<'a, Self>,
        from: NodeId,
        message: Message,
        cx: &mut Cx<'a, Self>,
    ) {
        if !matches!(message, Message::Publish(block) if miner.accept_routinely(block, from, cx)) {
            Self::receive_other(miner, from, message, cx);
        }
    }

    fn take<'a>(miner: &mut Miner<'a, Self>, arrival: Arrival, cx: &mut Cx<'a, Self>) {
        let (me, Arrival { block, from, has_ancestors, .. }) = (cx.node(), arrival);
        if cx.shared().tree.knows(me, block) {
            return;
        }
        cx.observe(Seen::Received { block, from });
        let chain = cx.shared_mut();
        let parent = chain.tree.parent(block);
        let may_wait = !has_ancestors && chain.model.settings.missing_parent == MissingParent::Hold;
        if !may_wait || chain.tree.knows(me, parent) {
            miner.accept(block, cx);
        } else if chain.lost.contains(&(me, parent)) {
            chain.lose(me, block);
            cx.send(from, Message::Ask(block), 0);
        } else {
            chain.held[me.index()].push(block);
        }
    }

    fn lose(message: Message, cx: &mut Cx<'_, Self>) {
        let (to, chain) = (cx.node(), cx.shared_mut());
        if let Message::Publish(block) = message
            && chain.is_member[to.index()]
            && !chain.tree.knows(to, block)
        {
            chain.lose(to, block);
        }
    }

    #[inline(always)]
    fn publish(block: BlockId, cx: &mut Cx<'_, Self>) {
        let chain = cx.shared();
        let parcel = Parcel { work: chain.check_time(block), ..Parcel::of(chain.bytes(block)) };
        let (me, (network, out)) = (cx.node(), cx.network_mut());
        network.broadcast_parcel(out, me, Message::Publish(block), parcel);
    }

    fn spread(tx: TxId, cx: &mut Cx<'_, Self>) {
        cx.broadcast(
            Message::Tx(tx),
            cx.shared().pools().map_or(0, |pools| pools.get(tx).tx.bytes),
        );
    }

    fn share(tip: BlockId, is_back: impl Fn(NodeId, NodeId) -> bool, cx: &mut Cx<'_, Self>) {
        let (me, bytes) = (cx.node(), cx.shared().bytes(tip));
        let receivers: Vec<_> =
            cx.shared().members().filter(|&to| to != me && is_back(me, to)).collect();
        // A broadcast takes far less memory, and at one constant latency it overtakes nothing.
        if !receivers.is_empty() && cx.network().is_uniform() {
            cx.broadcast(Message::Share(tip), bytes);
        } else {
            receivers.into_iter().for_each(|to| cx.send(to, Message::Share(tip), bytes));
        }
    }

    fn link_up(sim: &mut Simulation<Miner<'_, Self>>, _: &[NodeId]) -> bool {
        let members: Vec<_> = sim.shared().members().collect();
        sim.networks_mut().for_each(|network| network.set_present(members.iter().copied()));
        true
    }

    fn reunite(sim: &mut Simulation<Miner<'_, Self>>, nodes: &[NodeId]) {
        for &node in nodes {
            sim.act(node, |miner, cx| cx.broadcast(Message::Greet(miner.public_tip()), 0));
        }
    }

    fn inject(network: &mut Direct, fault: &Fault) {
        network.inject(fault);
    }

    fn change(network: &mut Direct, change: &NetworkChange) {
        network.change(change);
    }

    fn usage(parts: &[Direct], end: Time) -> Usage {
        parts[0].usage(end)
    }

    fn stored_copies(network: &Direct) -> usize {
        network.stored_copies()
    }
}
