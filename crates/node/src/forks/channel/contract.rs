//! What a protocol can ask of any channel.

use chainsim_engine::{Context, NodeId, Privileged, Simulation, Transport};
use chainsim_ledger::{BlockId, TxId};
use chainsim_model::Membership;
use chainsim_network::NetworkModel;

use crate::forks::arrivals::Arrival;
use crate::forks::follower::{Follower, Reason, Wait};
use crate::forks::store::ForkingChain;

/// The kinds of message, which are also the relay's channels and mini-protocols.
pub const KINDS: &[&str] = &["block", "transaction"];
/// The first of them.
pub const BLOCK: u8 = 0;
pub(super) const TRANSACTION: u8 = 1;

/// What a message is about.
#[derive(Clone, Copy)]
pub enum Subject {
    /// A block.
    Block(BlockId),
    /// A transaction.
    Tx(TxId),
}

/// One way for blocks and transactions to travel. `P` is a node that uses it.
pub trait BlockChannel: Sized + Send + 'static {
    /// What it sends.
    type Message;
    /// What it sends on.
    type Network: Transport<Self::Message, Packet: Send> + NetworkModel + Send;

    /// What a message is about.
    fn subject(message: &Self::Message) -> Subject;

    /// `announce`, `request` or `item`.
    fn step(message: &Self::Message) -> &'static str;

    /// The block in a message, if its miner has just sent it to all nodes.
    #[inline(always)]
    fn published(_message: &Self::Message) -> Option<BlockId> {
        None
    }

    /// Call it from `Protocol::on_message`.
    fn receive<P: Follower<Message = Self::Message, Network = Self::Network>>(
        node: &mut P,
        from: NodeId,
        message: Self::Message,
        cx: &mut Context<P>,
    );

    /// Call it from `Protocol::on_lost`.
    fn lose<P: Follower<Message = Self::Message, Network = Self::Network>>(
        _message: Self::Message,
        _cx: &mut Context<P>,
    ) {
    }

    /// Acts on a block that has arrived.
    fn take<P: Follower<Message = Self::Message, Network = Self::Network>>(
        node: &mut P,
        arrival: Arrival,
        cx: &mut Context<P>,
    );

    /// Call it when the channel's timer expires.
    fn on_wait<P: Follower<Message = Self::Message, Network = Self::Network>>(
        node: &mut P,
        wait: Wait,
        cx: &mut Context<P>,
    );

    /// Sends out the node's own new block.
    fn publish<P: Follower<Message = Self::Message, Network = Self::Network>>(
        block: BlockId,
        cx: &mut Context<P>,
    );

    /// Sends out a transaction that was made at the node.
    fn spread<P: Follower<Message = Self::Message, Network = Self::Network>>(
        tx: TxId,
        cx: &mut Context<P>,
    );

    /// The node has connected a block.
    #[inline(always)]
    fn keep<P: Follower<Message = Self::Message, Network = Self::Network>>(
        _block: BlockId,
        _cx: &mut Context<P>,
    ) {
    }

    /// The node has taken another's block as its tip.
    #[inline(always)]
    fn pass_on<P: Follower<Message = Self::Message, Network = Self::Network>>(
        _tip: BlockId,
        _cx: &mut Context<P>,
    ) {
    }

    /// The node offers its chain on the links, given by sender and receiver, that have come back.
    fn share<P: Follower<Message = Self::Message, Network = Self::Network>>(
        tip: BlockId,
        is_back: impl Fn(NodeId, NodeId) -> bool,
        cx: &mut Context<P>,
    );

    /// Links up the nodes that have just joined, after any change of members. Returns whether all
    /// members can reach each other.
    fn link_up<P: Follower<Message = Self::Message, Network = Self::Network>>(
        sim: &mut Simulation<P>,
        joined: &[NodeId],
        members: &Membership,
    ) -> bool;

    /// Has nodes that are back from a crash trade chains with the others.
    fn reunite<P: Follower<Message = Self::Message, Network = Self::Network>>(
        sim: &mut Simulation<P>,
        nodes: &[NodeId],
        members: &Membership,
    );

    /// No message will be about this again.
    fn retire(_network: &mut Self::Network, _subject: Subject) {}

    /// Has every node take the blocks that wait for the end of this instant. Call it before any
    /// node goes offline.
    fn hand_over<P: Follower<Message = Self::Message, Network = Self::Network>>(
        sim: &mut Simulation<P>,
    ) {
        let now = sim.now();
        for (to, arrival) in sim.parts_mut().0.store_mut().arrivals.take(now) {
            sim.act(to, |node, cx| Self::take(node, arrival, cx));
        }
    }

    /// Whether a node has paused the run for that.
    fn must_hand_over<P: Follower<Message = Self::Message, Network = Self::Network>>(
        sim: &Simulation<P>,
    ) -> bool {
        sim.shared().store().arrivals.are_due
    }
}

/// Puts a block off until the other messages of this instant are in, as timers come last.
pub(super) fn defer<P: Follower>(arrival: Arrival, cx: &mut Context<P>) {
    let me = cx.node();
    if cx.shared_mut().store_mut().arrivals.add(me, arrival) {
        cx.set_timer(cx.now(), Wait(Reason::Arrivals).into());
    }
}

/// Takes the blocks that were put off if all are the node's own. Only the director can reach others.
#[inline(never)]
pub(super) fn take_deferred<
    C: BlockChannel,
    P: Follower<Message = C::Message, Network = C::Network>,
>(
    node: &mut P,
    cx: &mut Context<P>,
) {
    let (me, now, arrivals) = (cx.node(), cx.now(), &mut cx.shared_mut().store_mut().arrivals);
    if !arrivals.are_all_for(me) {
        arrivals.are_due = true;
        return cx.pause();
    }
    for (_, arrival) in arrivals.take(now) {
        C::take(node, arrival, cx);
    }
}
