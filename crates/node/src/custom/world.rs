//! What all nodes of a run can read.

use std::sync::Arc;

use chainsim_engine::{Dice, NodeId};
use chainsim_model::Roster;

use crate::voting::{Block, Committee, Epoch, HasLedger, Ledger};

/// What all nodes can read.
#[non_exhaustive]
pub struct World<S> {
    /// The protocol's settings.
    pub settings: Arc<S>,
    /// The names and groups of the nodes.
    pub roster: Arc<Roster>,
    pub(super) leaders: Dice,
    pub(super) ledger: Ledger,
    /// Whether a stop or the timeline waits for a count of blocks or transactions.
    pub(super) is_counting: bool,
    pub(super) is_watched: bool,
}

impl<S> World<S> {
    /// The nodes' stakes, and their quorum.
    pub fn committee(&self) -> &Committee {
        &self.ledger.epochs[0].committee
    }

    /// Whether anyone wants what nodes show.
    #[inline]
    pub fn is_watched(&self) -> bool {
        self.is_watched
    }

    /// The first block.
    pub fn genesis(&self) -> Arc<Block> {
        self.ledger.genesis.clone()
    }

    /// The same as `committee`, with the members, to keep.
    pub fn epoch(&self) -> Arc<Epoch> {
        self.ledger.epochs[0].clone()
    }

    /// Random draws that all nodes have in common. They differ from run to run.
    pub fn coin(&self) -> Dice {
        self.leaders
    }

    /// The node that a public lottery by stake gives a round. It differs from run to run.
    pub fn draw_leader(&self, round: u32) -> NodeId {
        self.committee().drawn(self.leaders.stream(round.into(), 0).bits(), 0)
    }
}

impl<S> HasLedger for World<S> {
    fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    fn ledger_mut(&mut self) -> &mut Ledger {
        &mut self.ledger
    }
}
