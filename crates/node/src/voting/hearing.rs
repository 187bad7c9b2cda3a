//! Whom a node has lately heard from, so that it does not wait for the dead.

use chainsim_engine::{NodeId, Span, Time};

/// When a node last heard from each other.
#[derive(Default)]
pub struct LastHeard {
    /// By node; it grows as needed.
    times: Vec<Time>,
    /// Silence before this is no sign of anything, as the node itself was away.
    listening_since: Time,
}

impl LastHeard {
    /// The node starts to listen, or does so again.
    pub fn listen(&mut self, now: Time) {
        self.listening_since = now;
    }

    /// A message has come.
    #[inline]
    pub fn note(&mut self, from: NodeId, now: Time) {
        if self.times.len() <= from.index() {
            self.times.resize(from.index() + 1, Time::ZERO);
        }
        self.times[from.index()] = now;
    }

    /// When a peer will have been silent for a span, unless it speaks before.
    pub fn silent_at(&self, peer: NodeId, span: Span) -> Time {
        self.times.get(peer.index()).copied().unwrap_or_default().max(self.listening_since) + span
    }
}
