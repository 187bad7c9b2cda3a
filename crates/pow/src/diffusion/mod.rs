//! How blocks and transactions get from node to node.

mod direct;
mod gossip;

use chainsim_engine::{Context, NodeId, Simulation, Time, Transport};
use chainsim_ledger::{BlockId, TxId};
use chainsim_model::Fault;
use chainsim_network::{NetworkChange, Usage};

use crate::arrivals::Arrival;
use crate::miner::Miner;
pub(crate) use direct::Directly;
pub(crate) use gossip::{ByGossip, Hops};

/// The kinds of message, which are also the relay's channels and mini-protocols.
pub(crate) const KINDS: &[&str] = &["block", "transaction"];
pub(crate) const BLOCK: u8 = 0;
const TRANSACTION: u8 = 1;

/// What a message is about.
#[derive(Clone, Copy)]
pub(crate) enum Subject {
    Block(BlockId),
    Tx(TxId),
}

type Cx<'a, D> = Context<Miner<'a, D>>;

pub(crate) trait Diffusion: Sized + Send + 'static {
    type Message;
    type Network: Transport<Self::Message, Packet: Send> + Send;

    fn subject(message: &Self::Message) -> Subject;

    /// `announce`, `request` or `item`.
    fn step(message: &Self::Message) -> &'static str;

    fn receive<'a>(
        miner: &mut Miner<'a, Self>,
        from: NodeId,
        message: Self::Message,
        cx: &mut Cx<'a, Self>,
    );

    /// Acts on a block that has arrived.
    fn take<'a>(miner: &mut Miner<'a, Self>, arrival: Arrival, cx: &mut Cx<'a, Self>);

    fn lose(message: Self::Message, cx: &mut Cx<'_, Self>);

    /// Sends out the node's own new block.
    fn publish(block: BlockId, cx: &mut Cx<'_, Self>);

    /// Sends out a transaction that was made at the node.
    fn spread(tx: TxId, cx: &mut Cx<'_, Self>);

    /// Offers the node's chain on the links, given by sender and receiver, that have come back.
    fn share(tip: BlockId, is_back: impl Fn(NodeId, NodeId) -> bool, cx: &mut Cx<'_, Self>);

    /// Links up the nodes that have just joined, after any change of members. Returns whether all
    /// members can reach each other.
    fn link_up(sim: &mut Simulation<Miner<'_, Self>>, joined: &[NodeId]) -> bool;

    /// Has nodes that are back from a crash trade chains with the others.
    fn reunite(sim: &mut Simulation<Miner<'_, Self>>, nodes: &[NodeId]);

    /// The node has connected a block.
    #[inline(always)]
    fn keep(_block: BlockId, _cx: &mut Cx<'_, Self>) {}

    /// The node has taken another's block as its tip.
    #[inline(always)]
    fn pass_on(_tip: BlockId, _cx: &mut Cx<'_, Self>) {}

    fn inject(network: &mut Self::Network, fault: &Fault);

    fn change(network: &mut Self::Network, change: &NetworkChange);

    fn usage(parts: &[Self::Network], end: Time) -> Usage;

    /// No message will be about this again.
    fn retire(_network: &mut Self::Network, _subject: Subject) {}

    /// At most how many messages are held outside the event queue.
    fn stored_copies(_network: &Self::Network) -> usize {
        0
    }
}
