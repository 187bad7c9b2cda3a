//! When the copies of a message leave, and when each arrives.

use chainsim_engine::{Key, NodeId, Outbox, Span, Stamp, Time};

use super::Direct;
use super::walk::Leg;
use crate::Parcel;

/// What all copies of a message have in common.
#[derive(Clone, Copy)]
pub(super) struct Sending {
    pub(super) key: Key,
    pub(super) parcel: Parcel,
    /// When they have left, and how long that took, if they share the uplink.
    pub(super) departure: Option<(Time, Span)>,
}

impl Sending {
    #[inline]
    pub(super) fn is_staged(&self) -> bool {
        self.departure.is_some() || self.parcel.work > Span::ZERO
    }
}

impl Direct {
    /// Takes some `keys`, and queues that many `copies` at the uplink.
    #[inline]
    pub(super) fn start<P>(
        &mut self,
        out: &mut impl Outbox<P>,
        from: NodeId,
        [keys, copies]: [u32; 2],
        parcel: Parcel,
    ) -> Sending {
        let sent = &mut self.traffic[from.index()].sent;
        *sent = sent.saturating_add(parcel.bytes.saturating_mul(copies.into()));
        let shared = self.ports.as_mut().filter(|ports| ports.are_shared());
        let departure =
            shared.map(|ports| ports.send(from, parcel.bytes, copies.into(), out.now()));
        Sending { key: out.reserve(from, keys), parcel, departure }
    }

    #[inline(always)]
    pub(super) fn copy<P>(
        &mut self,
        out: &impl Outbox<P>,
        sending: Sending,
        key: Key,
        to: NodeId,
        kind: u8,
    ) -> Leg {
        let (from, Parcel { bytes, lag, .. }) = (key.origin(), sending.parcel);
        let rng = &mut self.streams[from.index()];
        let latency = match &self.apart {
            Some((own, latency)) if *own == kind => latency.sample_span(rng),
            _ => self.latencies.sample(from, to, rng),
        };
        let left = match (sending.departure, &mut self.ports) {
            (Some((left, _)), _) => left,
            (None, Some(ports)) => ports.send_apart([from, to], bytes, out.now(), rng),
            (None, None) => out.now(),
        };
        let time = left + self.overhead + latency + lag + self.faults.delay(from, to);
        let lost = self.faults.draws_loss(from, to, kind, rng);
        if !lost && sending.departure.is_none() {
            let received = &mut self.traffic[to.index()].received;
            *received = received.saturating_add(bytes);
        }
        Leg { lost, ..Leg::new(Stamp { time: time.round_up(out.grain()), key }, to) }
    }

    /// Adds a [`copy`](Self::copy) for each receiver.
    #[inline(always)]
    pub(super) fn draw_copies<P>(
        &mut self,
        out: &impl Outbox<P>,
        sending: Sending,
        receivers: impl Iterator<Item = NodeId>,
        kind: u8,
        legs: &mut Vec<Leg>,
    ) {
        let (key, Parcel { bytes, lag, .. }) = (sending.key, sending.parcel);
        let is_usual = self.faults.are_none() && !self.plain && self.apart.is_none();
        let left = match (sending.departure, self.ports()) {
            (Some((left, _)), _) => Some(left),
            (None, Some(ports)) => ports.uniform_time(bytes).map(|time| out.now() + time),
            (None, None) => Some(out.now()),
        };
        let Some((latency, left)) = self.latencies.common_law().zip(left).filter(|_| is_usual)
        else {
            return legs
                .extend(receivers.map(|to| self.copy(out, sending, key.plus(to.0), to, kind)));
        };
        // All copies leave together, and only their latencies differ.
        let (start, grain) = (left + self.overhead + lag, out.grain());
        let (rng, bytes) = (
            &mut self.streams[key.origin().index()],
            if sending.departure.is_none() { bytes } else { 0 },
        );
        latency.sample_spans(receivers, rng, |to, latency| {
            let received = &mut self.traffic[to.index()].received;
            *received = received.saturating_add(bytes);
            let time = (start + latency).round_up(grain);
            legs.push(Leg::new(Stamp { time, key: key.plus(to.0) }, to));
        });
    }
}
