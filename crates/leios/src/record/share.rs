//! What each thread counts by itself: nearly all that a delivery causes.

use std::ops::Range;

use chainsim_node::engine::{NodeId, Time};

use super::Recorder;
use super::nodes::NodeTally;
use super::tally::Flow;
use crate::seen::Seen;
use crate::store::{Kind, Store, TxId};

/// It takes nothing by default, as is right when there is a trace.
#[derive(Default)]
pub(crate) struct Share {
    is_open: bool,
    flow: Flow,
    nodes: Vec<NodeTally>,
    /// The transactions that the replay may want.
    filmed: Range<u32>,
    /// Only the recorder can tell whether a node was down when an older transaction was made.
    latest_recovery: Time,
}

/// Counts an item that was sent, or a task that is done.
#[inline(always)]
pub(super) fn count_effort(seen: Seen, flow: &mut Flow, node: &mut NodeTally) {
    if let Seen::Sent { kind, bytes, .. } = seen {
        let traffic = &mut flow.traffic[kind as usize];
        traffic.sent += 1;
        traffic.sent_bytes += bytes;
        node.sent_bytes[kind as usize] += bytes;
    } else if let Seen::TaskDone { task, cpu } = seen {
        flow.cpu[task as usize] = flow.cpu[task as usize] + cpu;
        node.add_cpu(task as usize, cpu);
    }
}

impl Share {
    #[inline(always)]
    pub(crate) fn take(&mut self, now: Time, node: NodeId, seen: Seen, store: &Store) -> bool {
        match seen {
            _ if !self.is_open => return false,
            Seen::Sent { .. } | Seen::TaskDone { .. } => {
                count_effort(seen, &mut self.flow, &mut self.nodes[node.index()])
            }
            Seen::Received { kind: Kind::Tx, id, is_first, .. } if !self.filmed.contains(&id) => {
                let born = store[TxId(id)].born;
                if born < self.latest_recovery {
                    return false;
                }
                self.flow.traffic[Kind::Tx as usize].receive(is_first.then(|| now - born));
            }
            Seen::TaskPart(_) | Seen::TaskQueued { .. } => {}
            _ => return false,
        }
        true
    }
}

impl Recorder<'_> {
    /// The first instant after `now` that belongs to another period. No share may span it.
    pub(crate) fn next_boundary(&self, now: Time) -> Time {
        self.tallies.periods.next_boundary(now)
    }

    pub(crate) fn start_share(&self, now: Time) -> Share {
        let (is_open, filmed) = (!self.is_watched, self.camera.txs_from(now));
        Share {
            is_open,
            flow: Flow::default(),
            nodes: vec![NodeTally::default(); self.nodes.len()],
            filmed,
            latest_recovery: self.latest_recovery,
        }
    }

    pub(crate) fn add_share(&mut self, now: Time, share: Share) {
        if !share.flow.is_empty() {
            self.tallies.flow(now).merge(&share.flow);
            self.nodes.iter_mut().zip(&share.nodes).for_each(|(all, more)| all.add_effort(more));
        }
    }
}
