//! Which honest nodes are up, and have caught up.

use chainsim_engine::{NodeId, Time};

use crate::voting::Ledger;

#[derive(Clone, Copy, PartialEq)]
enum Presence {
    Live,
    Away,
    /// At this time it committed a block that was made after its return. What it does in that same
    /// instant may still be catching up.
    Back(Time),
}

pub(super) struct Attendance {
    /// By node.
    presence: Vec<Presence>,
    /// How many are live.
    pub(super) live: u64,
}

impl Attendance {
    pub(super) fn new(ledger: &Ledger) -> Self {
        let at_first = |node| if ledger.is_honest(node) { Presence::Live } else { Presence::Away };
        let presence = Vec::from_iter(NodeId::all(ledger.conduct.len()).map(at_first));
        Self {
            live: presence.iter().filter(|&&own| own == Presence::Live).count() as u64,
            presence,
        }
    }

    pub(super) fn is_live(&self, node: NodeId) -> bool {
        self.presence[node.index()] == Presence::Live
    }

    pub(super) fn on_crash(&mut self, node: NodeId) {
        self.live -= u64::from(self.is_live(node));
        self.presence[node.index()] = Presence::Away;
    }

    /// An honest node has committed a block that was made while it was there.
    pub(super) fn on_commit(&mut self, node: NodeId, now: Time) {
        let presence = &mut self.presence[node.index()];
        match *presence {
            Presence::Away => *presence = Presence::Back(now),
            Presence::Back(since) if since < now => {
                *presence = Presence::Live;
                self.live += 1;
            }
            _ => {}
        }
    }
}
