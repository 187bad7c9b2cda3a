//! The two models of TCP. A direction that follows one always takes the general path.

mod congestion;
mod dip;
mod envelope;

use chainsim_engine::{Seed, Span};

use super::layout::Direction;
use crate::Topology;
use crate::topology::Tcp;
use congestion::Stream;
use envelope::Envelope;

const SEGMENT_BYTES: u64 = 1_460;
/// Ten segments, as in RFC 6928.
const INITIAL_WINDOW: u64 = 10 * SEGMENT_BYTES;
/// Bytes a second of a stream whose link has no limit.
const STREAM_BANDWIDTH: f64 = 1_024_000.0;

/// One direction of a link.
#[derive(Clone)]
pub(super) enum Connection {
    Stream(Box<Stream>),
    Envelope(Box<Envelope>),
}

impl Connection {
    pub(super) fn open(topology: &Topology, direction: &Direction, seed: Seed) -> Option<Self> {
        let Direction { pair, to, .. } = *direction;
        if topology.tcp == Tcp::CongestionControl {
            let bandwidth = pair.bandwidth.unwrap_or(STREAM_BANDWIDTH);
            return Some(Self::Stream(Stream::new(pair.latency, bandwidth).into()));
        }
        let settings = topology.envelope_of(pair)?;
        let from = pair.ends[usize::from(pair.ends[0] == to)];
        let rng = seed.stream("tcp losses", u64::from(from.0) << 32 | u64::from(to.0));
        Some(Self::Envelope(Envelope::new(&settings, pair.latency, pair.bandwidth?, rng).into()))
    }

    pub(super) fn nanos_per_byte(&self) -> f64 {
        match self {
            Self::Stream(stream) => stream.nanos_per_byte,
            Self::Envelope(envelope) => envelope.nanos_per_byte,
        }
    }
}

/// The retransmission timeout, which is also the silence after which a connection starts afresh.
fn timeout(latency: Span) -> Span {
    Span::SECOND.max(latency * 2)
}

/// The bytes that a link carries in one round trip.
fn round_trip_bytes(latency: Span, bandwidth: f64) -> f64 {
    2.0 * latency.secs() * bandwidth
}

#[cfg(test)]
mod tests;
