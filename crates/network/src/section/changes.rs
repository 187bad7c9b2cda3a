//! What the timeline changes in the network. A change holds for messages sent from then on.

use chainsim_engine::Span;
use chainsim_model::{Assignment, Roster};
use chainsim_settings::{Distribution, Result};

use super::Network;
use super::settings::check_bandwidth;
use crate::bandwidths::Side;
use crate::change::{Change, NetworkChange};
use crate::latency::Latency;

impl Network {
    /// The paths of the section that may change during a run.
    pub const CHANGEABLE: [&str; 8] = [
        "network.latency",
        "network.bandwidth",
        "network.uplink",
        "network.downlink",
        "network.nodes.*.latency",
        "network.nodes.*.bandwidth",
        "network.nodes.*.uplink",
        "network.nodes.*.downlink",
    ];

    /// What an assignment of the timeline does to it, if anything.
    pub fn change(&self, assignment: usize) -> Option<&NetworkChange> {
        self.changes[assignment].as_ref()
    }

    /// No latency that the timeline sets is shorter.
    pub(super) fn least_change(&self) -> Span {
        let least = |change: &NetworkChange| match &change.0 {
            Change::Latency(latency) => Some(latency.least()),
            Change::OwnLatency(_, law) => law.as_ref().map(Distribution::least),
            Change::Bandwidth(..) | Change::Redraw(_) => None,
        };
        self.changes.iter().flatten().filter_map(least).fold(Span::FOREVER, Span::min)
    }

    pub(super) fn read_change(
        &self,
        assignment: &Assignment,
        roster: &Roster,
    ) -> Result<Option<NetworkChange>> {
        let pattern = assignment.pattern;
        if !Self::CHANGEABLE.contains(&pattern) {
            return Ok(None);
        }
        let named = || roster.select(&assignment.name).map_err(|cause| assignment.error(cause));
        let nodes = pattern.contains('*').then(named).transpose()?.map(Vec::from_iter);
        let change = match (Side::ALL.into_iter().find(|side| pattern.ends_with(side.key())), nodes)
        {
            (None, _) if !self.is_direct() => {
                return Err(assignment.error("under gossip, slow links down with `delay`"));
            }
            (Some(Side::Both), None) if self.settings.is_mesh() => {
                let fix = "the links of a mesh keep their bandwidth; set `uplink` or `downlink`";
                return Err(assignment.error(fix));
            }
            (Some(side), nodes) => {
                let law = assignment.parse()?;
                check_bandwidth(law).map_err(|cause| assignment.error(cause))?;
                Change::Bandwidth(nodes, side, law)
            }
            (None, Some(nodes)) => Change::OwnLatency(nodes, assignment.parse()?),
            (None, None) => {
                let read = Latency::read(&assignment.value, roster);
                Change::Latency(read.map_err(|error| error.under(pattern))?.0)
            }
        };
        Ok(Some(NetworkChange(change)))
    }
}
