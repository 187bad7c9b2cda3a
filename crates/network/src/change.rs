//! A change to latencies or bandwidths. It holds for messages sent from then on.

use crate::bandwidths::{Law, Side};
use crate::latency::Latency;
use chainsim_engine::NodeId;
use chainsim_settings::{Bandwidth, Distribution, Duration};

/// A change to latencies or bandwidths.
pub struct NetworkChange(pub(crate) Change);

pub(crate) enum Change {
    Latency(Latency),
    OwnLatency(Vec<NodeId>, Option<Distribution<Duration>>),
    /// Of some nodes, or of all that have none of their own.
    Bandwidth(Option<Vec<NodeId>>, Side, Option<Law>),
    /// All of the latter draw anew, even if the law stays the same.
    Redraw(Law),
}

impl NetworkChange {
    /// Every node without a bandwidth of its own draws one.
    pub fn redraw(law: Distribution<Bandwidth>) -> Self {
        Self(Change::Redraw(law))
    }

    /// One node gets a bandwidth of its own.
    pub fn bandwidth(node: NodeId, bandwidth: Bandwidth) -> Self {
        Self(Change::Bandwidth(
            Some(vec![node]),
            Side::Both,
            Some(Distribution::constant(bandwidth)),
        ))
    }
}
