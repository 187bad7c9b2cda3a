//! A shared link whose bandwidth dips when it is cold and after a loss.
//!
//! Its lanes are those of any link, on a clock that counts work and so runs slow in a dip.

use std::collections::VecDeque;

use chainsim_engine::{Rng, Span, Time};

use super::dip::{Dip, Release};
use super::{INITIAL_WINDOW, SEGMENT_BYTES, round_trip_bytes, timeout};
use crate::TcpEnvelope;
use crate::mesh::sharing::{Mark, Sharing};
use crate::mesh::transmission;
use crate::topology::ReleaseShape;

/// History is kept this much longer, which covers all rounding between time and work.
const MARGIN: Span = Span::from_millis(2);

#[derive(Clone)]
pub(in crate::mesh) struct Envelope {
    pub(super) nanos_per_byte: f64,
    idle_threshold: Span,
    after_idling: Release,
    loss_per_segment: f64,
    segment_bytes: u64,
    stall: Span,
    after_loss: Release,
    rng: Rng,
    last_send: Option<Time>,
    sharing: Sharing,
    dip: Dip,
    /// Earlier dips, for as long as a message that left in them may be under way.
    past: VecDeque<Dip>,
    /// How long that is.
    memory: Span,
}

impl Envelope {
    pub(super) fn new(settings: &TcpEnvelope, latency: Span, bandwidth: f64, rng: Rng) -> Self {
        let millis = |key: Option<u64>, usual| key.map_or(usual, Span::from_millis);
        let latencies = |count: f64| Span::from_secs_f64(count * latency.secs());
        let full_window = round_trip_bytes(latency, bandwidth);
        let growth = (full_window / INITIAL_WINDOW as f64).max(1.0);
        let after_idling = Release {
            depth: settings.cold_bw_depth.map_or(1.0 / growth, |depth| depth.0),
            length: millis(settings.cold_release_ms, latencies(2.0 * libm::log2(growth))),
            shape: settings.cold_release_shape.unwrap_or(ReleaseShape::Geometric),
        };
        let recovery = latencies(full_window / (2 * SEGMENT_BYTES) as f64);
        let after_loss = Release {
            depth: settings.loss_bw_depth.map_or(0.5, |depth| depth.0),
            length: millis(settings.loss_release_ms, recovery),
            shape: settings.loss_release_shape.unwrap_or(ReleaseShape::Linear),
        };
        Self {
            nanos_per_byte: 1e9 / bandwidth,
            idle_threshold: millis(settings.idle_reset_threshold_ms, timeout(latency)),
            after_idling,
            loss_per_segment: settings.loss_prob_per_segment.map_or(0.0, |chance| chance.0),
            segment_bytes: settings.mss_bytes.unwrap_or(SEGMENT_BYTES),
            stall: millis(settings.rto_ms, timeout(latency)),
            after_loss,
            rng,
            last_send: None,
            sharing: Sharing::new(),
            dip: Dip::NONE,
            past: VecDeque::new(),
            memory: Span::ZERO,
        }
    }

    /// Says that messages take this latency, and that their arrivals are rounded up to a grain.
    pub(in crate::mesh) fn remember_for(&mut self, latency: Span, grain: Span) {
        let stall = if self.loss_per_segment > 0.0 { self.stall } else { Span::ZERO };
        self.memory = self.memory.max(latency.max(stall) + grain + MARGIN);
        // Work never passes faster than time.
        self.sharing.remember_for(self.memory);
    }

    /// Queues a message, and returns its mark.
    pub(in crate::mesh) fn send(&mut self, now: Time, lane: u8, bytes: u64) -> Mark {
        let last_send = self.last_send.replace(now);
        if now >= self.dip.end() && last_send.is_none_or(|last| now - last > self.idle_threshold) {
            self.begin_dip(now, Span::ZERO, self.after_idling);
        }
        if self.loses_a_segment(bytes) {
            self.begin_dip(now, self.stall, self.after_loss);
        }
        let work = self.advance(now);
        self.sharing.queue(work, lane.into(), transmission(bytes, self.nanos_per_byte)).0
    }

    /// When a message arrives or, if it has not left, the earliest that it can. All that was
    /// sent up to `now` must be queued.
    pub(in crate::mesh) fn arrival(&mut self, now: Time, mark: Mark, latency: Span) -> Time {
        let now = now.max(self.last_send.unwrap_or(now));
        let (work, departure) = (self.advance(now), self.sharing.departure(mark));
        let dip = match self.dip.worked < departure {
            true => &self.dip,
            false => &self.past[self.past.partition_point(|dip| dip.worked < departure) - 1],
        };
        let forecast = (dip.time_of(departure) + latency).max(dip.stall_end());
        if departure <= work || self.loss_per_segment == 0.0 {
            return forecast;
        }
        // A new loss can hasten it, as it puts off or cuts short the present dip. But it would
        // wait for that stall, and never gets more than the whole bandwidth.
        forecast.min(now + self.stall.max(departure - work + latency))
    }

    fn loses_a_segment(&mut self, bytes: u64) -> bool {
        let segments = bytes.div_ceil(self.segment_bytes) as f64;
        self.loss_per_segment > 0.0
            && self.rng.chance(1.0 - libm::pow(1.0 - self.loss_per_segment, segments))
    }

    fn begin_dip(&mut self, now: Time, stall: Span, release: Release) {
        let next = self.dip.followed_by(now, stall, release);
        self.past.push_back(std::mem::replace(&mut self.dip, next));
    }

    /// Brings the link up to `now`, and returns its work until then.
    fn advance(&mut self, now: Time) -> Time {
        while !self.past.is_empty()
            && self.past.get(1).unwrap_or(&self.dip).start + self.memory < now
        {
            self.past.pop_front();
        }
        if self.past.is_empty() {
            self.past.shrink_to_fit();
        }
        let work = self.dip.work_by(now);
        self.sharing.advance(work);
        work
    }

    #[cfg(test)]
    pub(super) fn dips_kept(&self) -> usize {
        self.past.len()
    }
}
