//! CPU work, and what a node does when it ends.

use chainsim_node::engine::{Span, Time};
use chainsim_node::network::Peer;

use crate::node::{Cx, Rules};
use crate::seen::{Seen, TaskKind};
use crate::store::IbId;

/// Work on one item.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Task {
    pub(crate) id: u32,
    /// Who sent the item.
    pub(crate) from: Peer,
    /// The note that came with it.
    pub(crate) note: u8,
    /// None for a timer, which the variant's rules set and which is no work.
    pub(crate) kind: Option<TaskKind>,
}

impl Task {
    /// Work on something that the node has made, or need not answer a peer about.
    pub(crate) fn own(kind: TaskKind, id: u32) -> Self {
        Self { id, from: Peer::NONE, note: 0, kind: Some(kind) }
    }

    pub(crate) fn timer(id: u32, note: u8) -> Self {
        Self { id, from: Peer::NONE, note, kind: None }
    }

    /// Queues the task, at the costs that the variant gives it.
    pub(crate) fn queue<R: Rules>(self, cx: &mut Cx<R>) {
        self.queue_parts(&R::parts(self, cx.shared()), cx);
    }

    /// Returns when it will be done.
    #[inline(always)]
    pub(crate) fn queue_parts<R: Rules>(self, parts: &[Span], cx: &mut Cx<R>) -> Time {
        let task = self.kind.expect("a timer is not queued as work");
        let is_on_ib = matches!(task, TaskKind::GenIb | TaskKind::ValIbHeader | TaskKind::ValIb);
        parts.iter().for_each(|&part| cx.observe(Seen::TaskPart(part)));
        cx.observe(Seen::TaskQueued { task, ib: is_on_ib.then_some(IbId(self.id)) });
        cx.work(parts.iter().copied(), self)
    }
}
