//! A miner sends its block to all others at once, and the network takes it there.

use chainsim_engine::{Context, NodeId, Outbox, Privileged, Seed, Simulation, Transport};
use chainsim_ledger::{BlockId, TxId, TxModel};
use chainsim_model::Membership;
use chainsim_network::{Carried, Direct, Gossipsub, NetworkModel, Parcel, Peer};

use super::contract::{BLOCK, BlockChannel, Subject, TRANSACTION, defer, take_deferred};
use crate::environment::Environment;
use crate::forks::arrivals::Arrival;
use crate::forks::follower::{Follower, Reason, Wait};
use crate::forks::store::ForkingChain;

/// After so many timeouts a node drops a block whose ancestors it has asked for in vain.
const TIMEOUTS_UNTIL_GIVING_UP: u64 = 100;

/// The channel of the direct network, and of gossipsub.
pub struct Directly<N = Direct>(std::marker::PhantomData<N>);

/// A network that takes a message to all nodes by itself.
pub trait Broadcaster: Transport<Message, Packet: Send> + NetworkModel + Send + 'static {
    fn publish(
        &mut self,
        out: &mut impl Outbox<Self::Packet>,
        from: NodeId,
        message: Message,
        parcel: Parcel,
    );

    /// Whether a message takes the same time to every node.
    fn is_uniform(&self) -> bool;

    /// By node: whether it has joined and not left.
    fn set_members(&mut self, is_member: &[bool]);
}

impl Broadcaster for Direct {
    #[inline(always)]
    fn publish(
        &mut self,
        out: &mut impl Outbox<Self::Packet>,
        from: NodeId,
        message: Message,
        parcel: Parcel,
    ) {
        self.broadcast_parcel(out, from, message, parcel);
    }

    fn is_uniform(&self) -> bool {
        Direct::is_uniform(self)
    }

    fn set_members(&mut self, is_member: &[bool]) {
        self.set_present(NodeId::all(is_member.len()).filter(|node| is_member[node.index()]));
    }
}

impl Broadcaster for Gossipsub<Message> {
    fn publish(
        &mut self,
        out: &mut impl Outbox<Self::Packet>,
        from: NodeId,
        message: Message,
        parcel: Parcel,
    ) {
        Gossipsub::publish(self, out, from, message.kind().into(), message, parcel);
    }

    fn is_uniform(&self) -> bool {
        false
    }

    fn set_members(&mut self, is_member: &[bool]) {
        NodeId::all(is_member.len())
            .zip(is_member)
            .for_each(|(node, &is)| self.set_present(node, is));
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Message {
    /// Here is my new block.
    Publish(BlockId),
    /// Here is a block with all its ancestors.
    Share(BlockId),
    /// Send me this block's ancestors: one of them is overdue.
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
    /// The network of one run. If `plain`, it takes no shortcut.
    pub fn open(environment: &Environment, seed: Seed, plain: bool) -> Direct {
        let direct = environment.network.direct(seed, plain);
        let full = environment.workload.as_ref().filter(|workload| workload.model == TxModel::Full);
        match full.and_then(|workload| workload.delay) {
            Some(delay) => direct.with_latency_of(TRANSACTION, delay),
            None => direct,
        }
    }
}

impl<N: Broadcaster> Directly<N> {
    #[inline(never)]
    fn receive_other<P: Follower<Message = Message, Network = N>>(
        node: &mut P,
        from: NodeId,
        message: Message,
        cx: &mut Context<P>,
    ) {
        let block = match message {
            Message::Tx(tx) => return P::accept_tx(tx, cx),
            Message::Ask(block) => {
                return cx.send(from, Message::Share(block), cx.shared().bytes(block));
            }
            Message::Greet(block) => {
                let tip = node.public_tip();
                cx.send(from, Message::Share(tip), cx.shared().bytes(tip));
                block
            }
            Message::Publish(block) | Message::Share(block) => block,
        };
        let has_ancestors = message != Message::Publish(block);
        let (arrival, store) =
            (Arrival { block, from, peer: Peer::NONE, has_ancestors }, cx.shared().store());
        // Chains are shared by many nodes at once, and an attacker may answer a block.
        if !has_ancestors && !node.is_attacker() && !store.defers_all {
            Self::take(node, arrival, cx);
        } else if !store.tree.knows(cx.node(), block) {
            defer(arrival, cx);
        }
    }
}

impl<N: Broadcaster> BlockChannel for Directly<N> {
    type Message = Message;
    type Network = N;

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
    fn published(message: &Message) -> Option<BlockId> {
        if let Message::Publish(block) = *message { Some(block) } else { None }
    }

    #[inline(always)]
    fn receive<P: Follower<Message = Message, Network = N>>(
        node: &mut P,
        from: NodeId,
        message: Message,
        cx: &mut Context<P>,
    ) {
        if !matches!(message, Message::Publish(block) if node.accept_routinely(block, from, cx)) {
            Self::receive_other(node, from, message, cx);
        }
    }

    fn take<P: Follower<Message = Message, Network = N>>(
        node: &mut P,
        arrival: Arrival,
        cx: &mut Context<P>,
    ) {
        let (me, Arrival { block, from, has_ancestors, .. }) = (cx.node(), arrival);
        if cx.shared().store().tree.knows(me, block) {
            return;
        }
        P::report_receipt(block, from, cx);
        let store = cx.shared().store();
        if has_ancestors || store.pulls_parents || store.tree.knows(me, store.tree.parent(block)) {
            return node.accept(block, cx);
        }
        node.inbox_mut().held.push(block);
        let wait = Wait(Reason::Parent { block, from, has_asked: false });
        cx.set_timer(cx.now() + store.request_timeout, wait.into());
    }

    #[inline(never)]
    fn on_wait<P: Follower<Message = Message, Network = N>>(
        node: &mut P,
        wait: Wait,
        cx: &mut Context<P>,
    ) {
        match wait.0 {
            Reason::Arrivals => take_deferred::<Self, P>(node, cx),
            Reason::Parent { block, from, has_asked: false }
                if node.inbox().held.contains(&block) =>
            {
                cx.send(from, Message::Ask(block), 0);
                let end = cx.now() + cx.shared().store().request_timeout * TIMEOUTS_UNTIL_GIVING_UP;
                cx.set_timer(end, Wait(Reason::Parent { block, from, has_asked: true }).into());
            }
            _ => node.inbox_mut().give_up(wait),
        }
    }

    #[inline(always)]
    fn publish<P: Follower<Message = Message, Network = N>>(block: BlockId, cx: &mut Context<P>) {
        let chain = cx.shared();
        let parcel = Parcel { work: chain.check_time(block), ..Parcel::of(chain.bytes(block)) };
        let (me, (network, out)) = (cx.node(), cx.network_mut());
        network.publish(out, me, Message::Publish(block), parcel);
        cx.pass_on();
    }

    fn spread<P: Follower<Message = Message, Network = N>>(tx: TxId, cx: &mut Context<P>) {
        cx.broadcast(Message::Tx(tx), cx.shared().store().tx_bytes(tx));
    }

    fn share<P: Follower<Message = Message, Network = N>>(
        tip: BlockId,
        is_back: impl Fn(NodeId, NodeId) -> bool,
        cx: &mut Context<P>,
    ) {
        let (me, bytes) = (cx.node(), cx.shared().bytes(tip));
        let members = cx.shared().store().members();
        let receivers: Vec<_> = members.filter(|&to| to != me && is_back(me, to)).collect();
        // A broadcast takes far less memory, and at one constant latency it overtakes nothing.
        if !receivers.is_empty() && cx.network().is_uniform() {
            cx.broadcast(Message::Share(tip), bytes);
        } else {
            receivers.into_iter().for_each(|to| cx.send(to, Message::Share(tip), bytes));
        }
    }

    fn link_up<P: Follower<Message = Message, Network = N>>(
        sim: &mut Simulation<P>,
        _: &[NodeId],
        _: &Membership,
    ) -> bool {
        let is_member = sim.shared().store().is_member.clone();
        sim.networks_mut().for_each(|network| network.set_members(&is_member));
        true
    }

    fn reunite<P: Follower<Message = Message, Network = N>>(
        sim: &mut Simulation<P>,
        nodes: &[NodeId],
        _: &Membership,
    ) {
        for &node in nodes {
            sim.act(node, |node, cx| cx.broadcast(Message::Greet(node.public_tip()), 0));
        }
    }
}
