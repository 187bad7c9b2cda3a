//! SimBlock's links: each message draws its latency, and a node sends one block at a time.

use std::f64::consts::LOG2_E;

use chainsim_engine::{Dice, Key, Outbox, Seed, Span, Stamp, Time, set_bits};
use chainsim_settings::Duration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::round::sift;
use super::{Audience, Booking, CERTAIN, Mesh, Packet, Peer, Reach, Round};
use crate::Carried;

/// The mini-protocol whose transfers wait for each other.
const QUEUED_LANE: u8 = 0;

/// A node starts to send a block when its last has arrived. The defaults are SimBlock's.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct SerialSettings {
    /// A message's latency is Pareto about its link's, and at most this much shorter.
    jitter: Duration,
    /// Added to each announcement and request.
    message_overhead: Duration,
    /// Added to each transfer.
    transfer_overhead: Duration,
    /// Latencies are rounded to this, and the time to send is rounded down to it.
    resolution: Duration,
}

impl Default for SerialSettings {
    fn default() -> Self {
        let millis = |millis| Duration(Span::from_millis(millis));
        Self {
            jitter: millis(5),
            message_overhead: millis(10),
            transfer_overhead: millis(2),
            resolution: millis(1),
        }
    }
}

impl SerialSettings {
    /// The `draw` is exponential with mean 1.
    #[inline]
    fn latency(&self, mean: Span, draw: f64) -> Span {
        let (mean, jitter) = (mean.nanos() as f64, self.jitter.0.nanos() as f64);
        let drawn = match jitter < mean {
            true => (mean - jitter) * libm::exp2(draw * (LOG2_E * jitter / mean)),
            false => mean,
        };
        self.round_down((drawn + self.resolution.0.nanos() as f64 / 2.0) as u64)
    }

    #[inline]
    fn round_down(&self, nanos: u64) -> Span {
        Span::from_nanos(nanos - nanos % self.resolution.0.nanos().max(1))
    }
}

#[derive(Clone)]
pub(super) struct Serial {
    settings: SerialSettings,
    dice: Dice,
    /// By sender: when its last block arrives.
    pub(super) busy_until: Vec<Time>,
}

impl Serial {
    /// How much less than its link's latency a message can take.
    pub(super) fn most_saved(&self) -> Span {
        self.settings.jitter.0 + self.settings.resolution.0
    }
}

impl Mesh {
    /// From now on links are serial, not shared.
    pub(crate) fn make_serial(&mut self, settings: SerialSettings, seed: Seed) {
        let busy_until = vec![Time::ZERO; self.nodes()];
        self.serial = Some(Box::new(Serial { settings, dice: seed.dice("latency"), busy_until }));
        self.always_tickets = true;
    }

    /// A small message has no time to `send`.
    #[inline(always)]
    pub(super) fn book_serial(
        &mut self,
        (key, peer): (Key, Peer),
        lane: u8,
        now: Time,
        send: Option<Span>,
    ) -> Booking {
        let Reach { to, latency_nanos } = self.reaches[peer.0 as usize];
        let mean = match latency_nanos {
            u32::MAX => self.details[peer.0 as usize].latency,
            nanos => Span::from_nanos(nanos.into()),
        };
        let has_ticket = !self.faults.are_none() || self.limits.is_some();
        let Serial { settings, dice, busy_until } =
            self.serial.as_deref_mut().expect("the links are serial");
        let latency =
            settings.latency(mean, dice.exponential(key)) + self.faults.delay(key.origin(), to);
        let transfer = send
            .map(|send| latency + settings.round_down(send.nanos()) + settings.transfer_overhead.0);
        let earliest = match transfer {
            None => now + latency + settings.message_overhead.0,
            Some(transfer) if lane == QUEUED_LANE => {
                let busy_until = &mut busy_until[key.origin().index()];
                *busy_until = now.max(*busy_until) + transfer;
                *busy_until
            }
            Some(transfer) => now + transfer,
        };
        Booking { earliest, backlog: Span::ZERO, has_ticket }
    }

    /// A copy that could not matter even at its least latency needs no draw.
    #[inline(never)]
    pub(super) fn carry_serial_round<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        Round { sent: Stamp { time: now, key: first_key }, except }: Round,
        message: M,
        mut audience: impl Audience,
    ) {
        let serial = self.serial.as_ref().expect("the links are serial");
        let (start, most_saved) =
            (now + serial.settings.message_overhead.0, serial.most_saved().nanos());
        // A link's latency after this is the soonest that its copy can arrive.
        let base = start.nanos().checked_sub(most_saved).map(Time::from_nanos);
        let range = self.consumer_range(first_key.origin());
        for first in range.clone().step_by(u64::BITS as usize) {
            let reaches = &self.reaches[first as usize..range.end.min(first + u64::BITS) as usize];
            let mut left =
                u64::MAX >> (u64::BITS as usize - reaches.len()) & self.owned_from(first);
            let place = except.0.wrapping_sub(first);
            if place < u64::BITS && left >> place & 1 == 1 {
                let link = &mut self.links[except.0 as usize];
                link.extra_smalls = link.extra_smalls.wrapping_sub(1);
                left &= !(1 << place);
            }
            if let Some(base) = base {
                left &= sift(reaches, audience.may_heed(base));
            }
            for peer in set_bits(left).map(|index| Peer(first + index as u32)) {
                let (key, to) =
                    (first_key.plus(peer.0 - range.start), self.reaches[peer.0 as usize].to);
                let booking = self.book_serial((key, peer), message.lane(), now, None);
                if audience.heeds(to, booking.earliest) {
                    audience.await_copy(to, booking);
                    self.dispatch_serial(out, peer, booking, key, message.clone());
                }
            }
        }
    }

    /// No other message can move an arrival, so its link need not be told.
    #[inline(always)]
    fn dispatch_serial<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        link: Peer,
        booking: Booking,
        key: Key,
        message: M,
    ) {
        if booking.has_ticket {
            return self.dispatch(out, link, booking, key, message);
        }
        let time = booking.earliest.round_up(self.grain);
        out.post(Stamp { time, key }, Packet { link, timing: CERTAIN, message });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn latency_is_pareto_with_the_links_mean() {
        let (settings, mean) = (SerialSettings::default(), Span::from_millis(32));
        let at =
            |rank: f64| (settings.latency(mean, -libm::log(1.0 - rank)).nanos() / 1_000_000) as f64;
        // The median of a Pareto law is its scale times 2^(1 / shape): 27 × 2^(1 / 6.4).
        assert_eq!([at(0.0), at(0.5)], [27.0, 30.0]);
        let average = (0..100_000).map(|step| at((f64::from(step) + 0.5) / 1e5)).sum::<f64>() / 1e5;
        assert!((average - 32.0).abs() < 0.02, "{average}");
        assert_eq!(settings.latency(Span::from_millis(4), 0.9), Span::from_millis(4));
    }
}
