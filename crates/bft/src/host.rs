//! What an algorithm can know and do. It has no other way to the run.

use std::sync::Arc;

use chainsim_node::engine::{NodeId, Span, Time};
use chainsim_node::voting::{Block, Committee, Path};

use crate::message::{Kind, Message};
use crate::settings::{BftSettings, Proposer};

/// An algorithm's timer. It comes with the round that it was set for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Alarm {
    Round,
    Resend,
    FastPath,
    Propose,
    Prevote,
    Precommit,
    /// The leader of a chained algorithm has waited the block interval.
    Lead,
}

/// The node that an algorithm runs on.
pub(crate) trait Host {
    fn me(&self) -> NodeId;

    fn now(&self) -> Time;

    fn settings(&self) -> &BftSettings;

    /// That of the node's epoch.
    fn committee(&self) -> &Committee;

    fn block_interval(&self) -> Span;

    /// The last block that the node has committed.
    fn tip(&self) -> &Arc<Block>;

    /// To one node, or else to all members.
    fn post(&mut self, to: Option<NodeId>, message: Message);

    /// A vote of PBFT or BigFoot.
    fn broadcast_vote(&mut self, kind: Kind, round: u32, block: &Block);

    /// For an attacker: from now on its proposals leave that much later.
    fn delay_proposals(&mut self, delay: Span);

    fn set_alarm(&mut self, alarm: Alarm, round: u32, after: Span);

    /// `attempt` counts the rounds that have failed since the last commit.
    fn start_round(&mut self, round: u32, attempt: u32);

    /// The node leaves a view by a nullification.
    fn leave_nullified(&mut self, view: u32);

    /// A timer has run out. The node then asks whether it is behind.
    fn time_out(&mut self);

    /// Whether it could build on its tip. If not, the algorithm hears when it may.
    fn has_work(&mut self) -> bool;

    /// Whether work that is not committed has waited for that long.
    fn has_waited_for_work(&mut self, span: Span) -> bool;

    /// Starts to build a block on the tip if there is work, or in any case on a `parent` that is
    /// not committed. The algorithm gets the block when it is done.
    fn build(&mut self, round: u32, parent: Option<&Arc<Block>>);

    /// Commits the block of this height. The round's proposer announces it.
    fn decide(&mut self, block: &Arc<Block>, round: u32, path: Path);

    /// Commits a block and its ancestors. Those that it has `missed` it first fetches, from the
    /// leader whose proposal has decided them or, if that is the node itself, from a neighbour.
    fn decide_chain(
        &mut self,
        last: &Arc<Block>,
        missed: Vec<Arc<Block>>,
        leader: NodeId,
        path: Path,
    );

    fn broadcast(&mut self, message: Message) {
        self.post(None, message);
    }

    #[inline(always)]
    fn stake(&self, node: NodeId) -> u64 {
        self.committee().stake(node)
    }

    /// f, as stake.
    fn faults(&self) -> u64 {
        self.committee().faults
    }

    /// 2f + 1, as stake.
    #[inline(always)]
    fn quorum(&self) -> u64 {
        self.committee().quorum
    }

    /// Whether it is an author's vote that has taken a tally to a threshold, which it may jump past.
    #[inline(always)]
    fn completes(&self, threshold: u64, tally: u64, author: NodeId) -> bool {
        tally >= threshold && tally - self.stake(author) < threshold
    }

    #[inline(always)]
    fn completes_quorum(&self, tally: u64, author: NodeId) -> bool {
        self.completes(self.quorum(), tally, author)
    }

    /// About how many turns in a row may fall to faulty nodes.
    fn faulty_turns(&self) -> u32 {
        (self.committee().voters - 1) / 3
    }

    fn has_locks(&self) -> bool {
        !self.settings().r#unsafe.no_locks
    }

    /// The round timeout after that many failures. Past its cap it still doubles once in f + 1
    /// rounds, one of which had an honest proposer, so that it outgrows any delay in the end.
    fn doubled_timeout(&self, failures: u32) -> Span {
        let cap =
            self.settings().max_doublings.saturating_add(failures / (self.faulty_turns() + 1));
        self.settings().round_timeout.0 * 1u64.checked_shl(failures.min(cap)).unwrap_or(u64::MAX)
    }

    fn proposer(&self, round: u32) -> NodeId {
        self.proposer_after(self.tip(), round)
    }

    fn proposer_after(&self, parent: &Block, round: u32) -> NodeId {
        match self.settings().proposer {
            Proposer::Hash => self.committee().drawn(parent.digest, round.into()),
            _ => self.committee().in_turn(parent.next_turn + u64::from(round)),
        }
    }

    /// Whether a proposer stays until a round fails.
    fn has_stable_proposer(&self) -> bool {
        self.settings().proposer == Proposer::Stable
    }

    fn is_valid(&self, block: &Block) -> bool {
        !block.is_invalid && block.parent_digest == self.tip().digest
    }
}
