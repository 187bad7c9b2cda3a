//! Topics, and votes that cost no bytes, for a node on [`AnyNetwork`] that needs no ledger.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use chainsim_engine::{Context, NodeId, Privileged, Protocol, Span, Time, Transport};
use chainsim_network::{Carried, Parcel};
use fixedbitset::FixedBitSet;

use super::any_network::{Address, AnyNetwork};
use super::conduct::Conduct;

/// What such a node can send. `M` is its message, and a topic is a number from
/// [`FIRST_CHOSEN_TOPIC`](chainsim_network::FIRST_CHOSEN_TOPIC) on.
pub trait Topics<M> {
    /// Sends a message to one node, or else to all.
    fn send_parcel(&mut self, to: Option<NodeId>, message: M, parcel: Parcel);

    /// Sends a message to the subscribers of a topic.
    fn publish(&mut self, topic: u16, message: M, parcel: Parcel);

    /// The node stays in a topic until it has unsubscribed as often.
    fn subscribe(&mut self, topic: u16);

    /// Undoes one subscription.
    fn unsubscribe(&mut self, topic: u16);
}

impl<M: Carried, P: Protocol<Message = M, Network = AnyNetwork<M>>> Topics<M> for Context<P> {
    fn send_parcel(&mut self, to: Option<NodeId>, message: M, parcel: Parcel) {
        let (author, (network, out)) = ((self.node(), self.is_twin()), self.network_mut());
        network.post(out, author, Address { to, epoch: 0 }, message, parcel);
        self.pass_on();
    }

    fn publish(&mut self, topic: u16, message: M, parcel: Parcel) {
        let (author, (network, out)) = ((self.node(), self.is_twin()), self.network_mut());
        network.post_sealed(out, author, (Address::default(), Some(topic)), message, parcel);
        self.pass_on();
    }

    fn subscribe(&mut self, topic: u16) {
        let (me, (network, out)) = (self.node(), self.network_mut());
        network.subscribe(out, me, topic, true);
    }

    fn unsubscribe(&mut self, topic: u16) {
        let (me, (network, out)) = (self.node(), self.network_mut());
        network.subscribe(out, me, topic, false);
    }
}

/// Like votes that reach the same nodes at the same time.
struct Posting<V> {
    vote: V,
    voters: Arc<FixedBitSet>,
    /// By seat of the simulation; none for all.
    audience: Option<Arc<FixedBitSet>>,
}

/// An idealisation: a vote costs no bytes and no events. It reaches every node at a given time,
/// unless a fault parts the two when it is sent. Nodes that hear the same votes share one set.
pub struct VoteBoard<V> {
    postings: BTreeMap<Time, Vec<Posting<V>>>,
    voters: usize,
    /// By sender, since the faults last changed.
    audiences: BTreeMap<(NodeId, bool), Option<Arc<FixedBitSet>>>,
    distinct_audiences: Vec<Arc<FixedBitSet>>,
    fault_changes: u64,
}

/// Run-wide state with a [`VoteBoard`].
pub trait HasVoteBoard {
    /// What a vote says.
    type Vote: Copy + PartialEq;

    /// That board.
    fn board(&self) -> &VoteBoard<Self::Vote>;

    /// The same, for the kit to change.
    fn board_mut(&mut self) -> &mut VoteBoard<Self::Vote>;
}

impl<V> VoteBoard<V> {
    /// For voters that are numbered below this.
    pub fn new(voters: usize) -> Self {
        let (postings, audiences, distinct_audiences, fault_changes) = Default::default();
        Self { postings, voters, audiences, distinct_audiences, fault_changes }
    }

    /// No node will read what came before a time.
    pub fn forget_before(&mut self, time: Time) {
        self.postings = self.postings.split_off(&time);
    }
}

/// What a node can do with the board. `V` is a vote.
pub trait PooledVotes<V> {
    /// Posts a vote under the node's number as a voter. It reaches the others at `time`, unless the
    /// faults lose all messages of that kind.
    fn post_vote(&mut self, vote: V, voter: usize, kind: u8, time: Time);

    /// Hands over the votes that have reached the node after a time, each with its voters.
    fn read_votes(&self, after: Time, take: impl FnMut(V, &Arc<FixedBitSet>));
}

/// The seats that hear one face of a node; none if all do.
fn audience<M: Carried>(
    network: &AnyNetwork<M>,
    (me, is_twin): (NodeId, bool),
    kind: u8,
) -> Option<FixedBitSet> {
    let (peers, faults) = (&network.peers, network.links.faults());
    let face = peers.twins[me.index()].map(|_| is_twin);
    if face.is_none() && faults.are_none() {
        return None;
    }
    let hears = |&seat: &NodeId| {
        let node = network.identity(seat);
        let own_face = peers.twins[node.index()].map(|twin| twin == seat);
        match node == me {
            true => own_face == face,
            false => {
                !faults.blocks(me, node, kind)
                    && face.is_none_or(|face| peers.sides.hears(node, own_face, me, face))
            }
        }
    };
    Some(
        NodeId::all(peers.twins.len() + peers.equivocators.len())
            .filter(hears)
            .map(NodeId::index)
            .collect(),
    )
}

impl<M: Carried, S: HasVoteBoard, P> PooledVotes<S::Vote> for Context<P>
where
    P: Protocol<Message = M, Network = AnyNetwork<M>, Shared = S>,
{
    fn post_vote(&mut self, vote: S::Vote, voter: usize, kind: u8, time: Time) {
        let (sender, changes) = ((self.node(), self.is_twin()), self.network().fault_changes);
        if self.network().peers.conduct[sender.0.index()] == Conduct::Silent {
            return;
        }
        let known = self.shared().board();
        let is_known = known.fault_changes == changes && known.audiences.contains_key(&sender);
        let new = (!is_known).then(|| audience(self.network(), sender, kind));
        // A node may already have read all that there was of this instant.
        let (time, board) =
            (time.max(self.now() + Span::NANOSECOND), self.shared_mut().board_mut());
        if std::mem::replace(&mut board.fault_changes, changes) != changes {
            board.audiences.clear();
            board.distinct_audiences.clear();
        }
        if let Some(new) = new {
            let shared = new.map(|new| {
                let known = board.distinct_audiences.iter().find(|known| ***known == new).cloned();
                known.unwrap_or_else(|| board.distinct_audiences.push_mut(new.into()).clone())
            });
            board.audiences.insert(sender, shared);
        }
        let (audience, postings) =
            (&board.audiences[&sender], board.postings.entry(time).or_default());
        let place =
            postings.iter().position(|known| known.vote == vote && known.audience == *audience);
        let posting = match place {
            Some(place) => &mut postings[place],
            None => {
                let voters = FixedBitSet::with_capacity(board.voters).into();
                postings.push_mut(Posting { vote, voters, audience: audience.clone() })
            }
        };
        Arc::make_mut(&mut posting.voters).insert(voter);
    }

    fn read_votes(&self, after: Time, mut take: impl FnMut(S::Vote, &Arc<FixedBitSet>)) {
        let me = self.node();
        let seat = self.network().peers.twins[me.index()].filter(|_| self.is_twin()).unwrap_or(me);
        let arrived = self
            .shared()
            .board()
            .postings
            .range((Bound::Excluded(after), Bound::Included(self.now())));
        for Posting { vote, voters, audience } in arrived.flat_map(|(_, postings)| postings) {
            if audience.as_ref().is_none_or(|seats| seats.contains(seat.index())) {
                take(*vote, voters);
            }
        }
    }
}
