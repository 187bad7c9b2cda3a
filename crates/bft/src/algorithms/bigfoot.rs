//! BigFoot (Saltini, 2022): PBFT, whose round 0 commits at once if every node prepares its block.

use std::sync::Arc;

use chainsim_node::engine::NodeId;
use chainsim_node::voting::{Block, Votes};

use super::pbft::FastPath;
use crate::host::{Alarm, Host};
use crate::message::Report;

#[derive(Default)]
pub(crate) struct BigFoot {
    /// Whether the node has stopped waiting for every PREPARE of round 0.
    has_timed_out: bool,
}

impl FastPath for BigFoot {
    fn resume(&self, host: &mut impl Host) {
        if self.is_open() {
            let timeout = host.settings().fast_path_timeout.unwrap_or_default().0;
            host.set_alarm(Alarm::FastPath, 0, timeout);
        }
    }

    fn is_open(&self) -> bool {
        !self.has_timed_out
    }

    fn close(&mut self) {
        self.has_timed_out = true;
    }

    fn commits(prepares: u64, host: &impl Host) -> bool {
        prepares == host.committee().total
    }

    fn report_vote(report: &mut Report, block: &Arc<Block>) {
        report.vote = Some(block.clone());
    }

    /// All nodes voted for such a block, so f + 1 of any quorum say that they did.
    fn maybe_committed<'r>(reports: &'r [Report], host: &impl Host) -> Option<&'r Arc<Block>> {
        let mut votes = Votes::default();
        NodeId::all(reports.len()).zip(reports).find_map(|(author, report)| {
            let block = report.vote.as_ref()?;
            (votes.add(author, block.digest, report.stake) > host.faults()).then_some(block)
        })
    }
}
