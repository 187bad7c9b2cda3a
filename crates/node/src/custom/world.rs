//! What all nodes of a run can read.

use std::sync::{Arc, Mutex, MutexGuard};

use chainsim_engine::{Dice, NodeId};
use chainsim_model::Roster;

use super::ledger::Ledger;
use crate::committee::Committee;

/// What all nodes can read.
#[non_exhaustive]
pub struct World<S> {
    /// The protocol's settings.
    pub settings: Arc<S>,
    /// The names and groups of the nodes.
    pub roster: Arc<Roster>,
    /// Their stakes.
    pub committee: Committee,
    pub(super) leaders: Dice,
    /// On `AnyNetwork`.
    pub(super) ledger: Option<Mutex<Ledger>>,
    /// Whether a stop or the timeline waits for a count of blocks or transactions.
    pub(super) is_counting: bool,
    /// Whether anyone wants what nodes show.
    pub(super) is_watched: bool,
}

impl<S> World<S> {
    /// The node that a public lottery by stake gives a round. It differs from run to run.
    pub fn draw_leader(&self, round: u64) -> NodeId {
        self.committee.drawn(self.leaders.stream(round, 0).bits(), 0)
    }

    pub(super) fn ledger(&self) -> Option<MutexGuard<'_, Ledger>> {
        Some(self.ledger.as_ref()?.lock().expect("no node has panicked"))
    }
}
