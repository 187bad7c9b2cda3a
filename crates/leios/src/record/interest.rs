//! Which observations a trace, a snapshot or an observer has a use for.

use super::labels::KINDS;
use crate::seen::Seen;

/// Nothing, by default.
#[derive(Clone, Copy, Default)]
pub(super) struct Interest {
    /// By kind of item.
    pub(super) sent: [bool; KINDS],
    pub(super) received: [bool; KINDS],
    pub(super) tasks: bool,
    /// The rest, which are too rare to tell apart.
    pub(super) others: bool,
}

impl Interest {
    pub(super) const ALL: Self =
        Self { sent: [true; KINDS], received: [true; KINDS], tasks: true, others: true };

    #[inline(always)]
    pub(super) fn covers(&self, seen: Seen) -> bool {
        match seen {
            Seen::Sent { kind, .. } => self.sent[kind as usize],
            Seen::Received { kind, .. } => self.received[kind as usize],
            Seen::TaskPart(_) | Seen::TaskQueued { .. } | Seen::TaskDone { .. } => self.tasks,
            Seen::Adopted(_) | Seen::VoteAccepted | Seen::Certified(_) | Seen::EbValidated(_) => {
                false
            }
            _ => self.others,
        }
    }
}
