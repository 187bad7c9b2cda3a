//! How bundles of votes spread.

use chainsim_node::network::Topology;

use super::Variant;
use super::keys::{Keys, TransportName};

const FANOUT: &str = "vote-push-fanout";

/// Bundles go to consumers unasked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Push {
    /// Whether a copy is validated although an earlier one awaits validation.
    pub(crate) dedupes_late: bool,
    pub(crate) echoes: bool,
    pub(crate) fanout: Option<usize>,
    pub(crate) protects: bool,
}

impl Keys {
    pub(super) fn push(&self) -> Option<Push> {
        (self.vote_transport != TransportName::AnnounceThenRequest).then(|| Push {
            dedupes_late: self.vote_transport == TransportName::PushLateDedupe,
            echoes: self.vote_transport_echo_to_source,
            fanout: self.vote_push_fanout.map(|fanout| fanout as usize),
            protects: self.vote_push_fanout_protects_producers,
        })
    }

    /// The first key of the transport that cannot be, and why.
    pub(super) fn transport_fault(&self, variant: Variant) -> Option<(&'static str, String)> {
        let of_linear = [
            ("vote-transport", self.push().is_some()),
            ("vote-transport-echo-to-source", self.vote_transport_echo_to_source),
            (FANOUT, self.vote_push_fanout.is_some()),
        ];
        if self.vote_transport == TransportName::PushNoDedupe {
            let cause = "`push-no-dedupe` forwards every copy, and so never ends on a cycle; \
                         sim-rs has removed it, and `push-late-dedupe` is the nearest";
            return Some(("vote-transport", cause.into()));
        } else if let Some((key, _)) =
            of_linear.into_iter().find(|key| key.1 && !variant.is_linear())
        {
            return Some((key, "only the linear variants can push votes".into()));
        }
        (self.vote_push_fanout.is_some() && self.push().is_none())
            .then(|| (FANOUT, "needs `vote-transport: push` or `push-late-dedupe`".into()))
    }

    /// Whether the topology's marks can limit a fanout, if they are to.
    pub(super) fn check_protection(
        &self,
        Topology { roster, sites, pairs, .. }: &Topology,
    ) -> Result<(), String> {
        let Some(Push { fanout: Some(fanout @ 1..), protects: true, .. }) = self.push() else {
            return Ok(());
        };
        let counts = || sites.iter().map(|site| site.protected_consumers.len());
        let links = pairs.iter().flat_map(|pair| pair.feeds).filter(|&feeds| feeds).count();
        let crowded = roster.names().iter().zip(counts()).find(|&(_, count)| count > fanout);
        Err(match (counts().sum::<usize>(), crowded) {
            (0, _) => "no link of the topology has `always-forward-votes`".into(),
            (all, _) if all == links => {
                "every link of the topology has `always-forward-votes`".into()
            }
            (_, Some((name, count))) => format!(
                "`{name}` has {count} protected consumers, more than the fanout of {fanout}"
            ),
            _ => return Ok(()),
        })
    }
}
