//! What each thread counts by itself: nearly all that a delivery causes.

use std::ops::Range;

use chainsim_node::engine::{NodeId, Time};

use super::Recorder;
use super::interest::Interest;
use super::labels::TASKS;
use super::nodes::Efforts;
use super::tally::Flow;
use crate::seen::{Seen, TaskKind};
use crate::store::{Kind, Store, TxId};

#[derive(Default)]
pub(crate) struct Share {
    /// It leaves these observations to the recorder.
    interest: Interest,
    flow: Flow,
    efforts: Efforts,
    /// The transactions that the replay may want.
    filmed: Range<u32>,
    /// Only the recorder can tell whether a node was down when an older transaction was made.
    latest_recovery: Time,
}

/// Counts an item that was sent, a task that is done, or a vote that is accepted.
#[inline(always)]
pub(super) fn count_effort(node: NodeId, seen: Seen, flow: &mut Flow, efforts: &mut Efforts) {
    if let Seen::Sent { kind, bytes, .. } = seen {
        let traffic = &mut flow.traffic[kind as usize];
        traffic.sent += 1;
        traffic.sent_bytes += bytes;
        efforts.at(node, kind).sent_bytes += bytes;
    } else if let Seen::TaskDone { task, cpu } = seen {
        flow.cpu[task as usize] = flow.cpu[task as usize] + cpu;
        flow.vote_validations += u64::from(task == TaskKind::ValVote);
        let effort = efforts.at(node, TASKS[task as usize].item);
        effort.cpu = effort.cpu + cpu;
    } else if let Seen::VoteAccepted = seen {
        flow.accepted_votes += 1;
    }
}

impl Share {
    #[inline(always)]
    pub(crate) fn take(&mut self, now: Time, node: NodeId, seen: Seen, store: &Store) -> bool {
        match seen {
            _ if self.interest.covers(seen) => return false,
            Seen::Sent { .. } | Seen::TaskDone { .. } | Seen::VoteAccepted => {
                count_effort(node, seen, &mut self.flow, &mut self.efforts)
            }
            Seen::Received { kind: Kind::Vote, is_first: false, .. } => {
                self.flow.traffic[Kind::Vote as usize].receive(None);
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
        Share {
            interest: self.interest,
            flow: Flow::default(),
            efforts: Efforts::new(self.nodes.len()),
            filmed: self.camera.txs_from(now),
            latest_recovery: self.latest_recovery,
        }
    }

    pub(crate) fn add_share(&mut self, now: Time, share: Share) {
        if !share.flow.is_empty() {
            self.tallies.flow(now).merge(&share.flow);
            self.efforts.merge(&share.efforts);
        }
    }
}
