//! How more than f colluding equivocators break HotStuff.
//!
//! Two faces are not enough there: a commit takes three views, and the first honest leader would
//! bring both sides together. So each face hurries its side past the other side's leaders,
//! and one face keeps the proof of its branch back until the other branch is committed.

use std::sync::Arc;

use chainsim_node::engine::{NodeId, Span};
use chainsim_node::voting::{Epoch, Sides};

use super::hotstuff::HotStuff;
use crate::host::Host;
use crate::message::{Kind, Message};

/// What one face of such a colluder adds to an honest replica.
pub(crate) struct Colluder {
    face: bool,
    sides: Arc<Sides>,
    /// The view of the replica's last vote that it has acted on.
    seen_vote: Option<u32>,
    skips: u32,
}

impl Colluder {
    /// None unless the node is a face of more than f equivocators that collude.
    pub(super) fn new(
        (node, face): (NodeId, Option<bool>),
        epoch: &Epoch,
        sides: &Arc<Sides>,
    ) -> Option<Self> {
        let face = face.filter(|_| sides.of(node).is_none())?;
        let colluders = epoch.members.iter().filter(|&&node| sides.of(node).is_none());
        let stake: u64 = colluders.map(|&node| epoch.committee.stake(node)).sum();
        (stake > epoch.committee.faults).then(|| Self {
            face,
            sides: sides.clone(),
            seen_vote: None,
            skips: 0,
        })
    }

    fn is_on_other_side(&self, node: NodeId) -> bool {
        self.sides.of(node) == Some(!self.face)
    }

    /// Whether the replica must not see a message.
    pub(super) fn hides(&self, message: &Message) -> bool {
        message.kind == Kind::RoundChange && self.is_on_other_side(message.author)
    }

    /// After a new vote, it skips the views that the other side leads. Every other time it goes on
    /// to one that a colluder leads, as an honest leader would show how far this branch has come.
    pub(super) fn steer(&mut self, replica: &mut HotStuff, host: &mut impl Host) {
        let vote = replica.last_vote.as_ref().map(|block| block.round);
        let Some(view) = vote.filter(|_| vote != self.seen_vote).map(|view| view + 1) else {
            return;
        };
        self.seen_vote = vote;
        let suits = |&view: &u32| match replica.leader(view, host) {
            leader if self.skips.is_multiple_of(2) => self.sides.of(leader).is_none(),
            leader => !self.is_on_other_side(leader),
        };
        if self.is_on_other_side(replica.leader(view, host))
            && let Some(later) = (view..view + host.committee().voters).find(suits)
        {
            self.skips += 1;
            if !self.face {
                // Until the other face has had its three views, but not until this side times out.
                let half_timeout = Span::from_nanos(host.doubled_timeout(0).nanos() / 2);
                host.delay_proposals(host.block_interval() * 2 + half_timeout);
            }
            replica.send_new_view(later, host);
        }
    }
}
