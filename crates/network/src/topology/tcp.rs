//! Which model of TCP the links of a topology follow.

use chainsim_settings::Fraction;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Pair, Topology};

const EXCLUSIVE: &str = "`tcp-congestion-control` and `tcp-envelope` cannot be combined";

/// The model of all links.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Tcp {
    #[default]
    None,
    CongestionControl,
    Envelope(Box<TcpEnvelope>),
}

/// Dips in a link's bandwidth, after silence and after a loss. A key that is left out follows
/// from the link: W is 2 × bandwidth × latency.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct TcpEnvelope {
    /// A longer gap between sends makes the link cold. By default max(1 s, 2 × latency).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) idle_reset_threshold_ms: Option<u64>,
    /// The share of its bandwidth that a cold link has. By default 14,600 B / W.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cold_bw_depth: Option<Fraction>,
    /// How long it takes to warm up. By default 2 × latency × log2(W / 14,600 B).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cold_release_ms: Option<u64>,
    /// How it warms up. By default `geometric`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cold_release_shape: Option<ReleaseShape>,
    /// The chance that a segment is lost. By default 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) loss_prob_per_segment: Option<Fraction>,
    /// The size of a segment. By default 1,460.
    #[serde(default, deserialize_with = "segment_size", skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub(crate) mss_bytes: Option<u64>,
    /// How long a loss holds arrivals. By default max(1 s, 2 × latency).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rto_ms: Option<u64>,
    /// What a loss then multiplies the bandwidth by. By default 0.5.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) loss_bw_depth: Option<Fraction>,
    /// How long it takes to recover. By default latency × W / 2,920 B.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) loss_release_ms: Option<u64>,
    /// How it recovers. By default `linear`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) loss_release_shape: Option<ReleaseShape>,
    /// It has no effect, as in sim-rs.
    #[serde(skip_serializing_if = "Option::is_none")]
    initial_cwnd_segments: Option<u32>,
}

/// How bandwidth returns after a dip.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ReleaseShape {
    /// By equal factors in equal times.
    Geometric,
    /// By equal amounts in equal times.
    Linear,
    /// All at once, at the end.
    Step,
}

fn segment_size<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    match Option::deserialize(from)? {
        Some(0) => Err(serde::de::Error::custom("a segment holds at least one byte")),
        size => Ok(size),
    }
}

impl TcpEnvelope {
    /// With the keys that it leaves out taken from `usual`.
    fn over(&self, usual: &Self) -> Self {
        Self {
            idle_reset_threshold_ms: self.idle_reset_threshold_ms.or(usual.idle_reset_threshold_ms),
            cold_bw_depth: self.cold_bw_depth.or(usual.cold_bw_depth),
            cold_release_ms: self.cold_release_ms.or(usual.cold_release_ms),
            cold_release_shape: self.cold_release_shape.or(usual.cold_release_shape),
            loss_prob_per_segment: self.loss_prob_per_segment.or(usual.loss_prob_per_segment),
            mss_bytes: self.mss_bytes.or(usual.mss_bytes),
            rto_ms: self.rto_ms.or(usual.rto_ms),
            loss_bw_depth: self.loss_bw_depth.or(usual.loss_bw_depth),
            loss_release_ms: self.loss_release_ms.or(usual.loss_release_ms),
            loss_release_shape: self.loss_release_shape.or(usual.loss_release_shape),
            initial_cwnd_segments: self.initial_cwnd_segments.or(usual.initial_cwnd_segments),
        }
    }
}

impl Pair {
    pub(super) fn can_have_envelope(&self) -> bool {
        self.bandwidth.is_some() && self.latency.nanos() > 0
    }
}

impl Topology {
    /// Makes each direction of every link one stream with a congestion window.
    ///
    /// # Errors
    /// If the topology, or one of its links, has an envelope.
    pub fn use_congestion_control(&mut self) -> Result<(), String> {
        if let Some(pair) = self.pairs.iter().find(|pair| pair.envelope.is_some()) {
            let [low, high] = pair.ends.map(|end| self.roster.name(end));
            return Err(format!("{EXCLUSIVE}, and the link of `{low}` and `{high}` has its own"));
        }
        if matches!(self.tcp, Tcp::Envelope(_)) {
            return Err(EXCLUSIVE.into());
        }
        self.tcp = Tcp::CongestionControl;
        Ok(())
    }

    /// Gives an envelope to every link that has a bandwidth and a latency. A link's own keys win.
    ///
    /// # Errors
    /// If the topology has congestion control, or another envelope.
    pub fn use_envelope(&mut self, envelope: TcpEnvelope) -> Result<(), String> {
        match self.tcp {
            Tcp::None => self.tcp = Tcp::Envelope(envelope.into()),
            Tcp::CongestionControl => return Err(EXCLUSIVE.into()),
            Tcp::Envelope(_) => return Err("`network` already has a `tcp-envelope`".into()),
        }
        Ok(())
    }

    pub(crate) fn envelope_of(&self, pair: &Pair) -> Option<TcpEnvelope> {
        let envelope = match (&pair.envelope, &self.tcp) {
            (Some(own), Tcp::Envelope(usual)) => own.over(usual),
            (Some(only), _) | (None, Tcp::Envelope(only)) => (**only).clone(),
            (None, _) => return None,
        };
        pair.can_have_envelope().then_some(envelope)
    }
}
