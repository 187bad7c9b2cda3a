//! One FIFO stream behind a congestion window. Nothing that is sent later can delay a message,
//! so its departure is known when it is queued.

use std::collections::VecDeque;

use chainsim_engine::{Span, Time};

use super::{INITIAL_WINDOW, round_trip_bytes, timeout};
use crate::mesh::transmission;

#[derive(Clone)]
pub(in crate::mesh) struct Stream {
    latency: Span,
    pub(super) nanos_per_byte: f64,
    full_window: u64,
    window: u64,
    /// The part of the window that bursts have taken.
    used: u64,
    /// The part of that whose acknowledgements have arrived, and wait to be collected.
    acknowledged: u64,
    /// The other acknowledgements: when each arrives, and for how many bytes.
    awaited: VecDeque<(Time, u64)>,
    /// When the last byte leaves.
    free_at: Time,
}

impl Stream {
    pub(super) fn new(latency: Span, bandwidth: f64) -> Self {
        Self {
            latency,
            nanos_per_byte: 1e9 / bandwidth,
            full_window: INITIAL_WINDOW.max(round_trip_bytes(latency, bandwidth).ceil() as u64),
            window: INITIAL_WINDOW,
            used: 0,
            acknowledged: 0,
            awaited: VecDeque::new(),
            free_at: Time::ZERO,
        }
    }

    /// Queues a message, and returns when its last byte leaves.
    pub(in crate::mesh) fn send(&mut self, now: Time, bytes: u64) -> Time {
        if now - self.free_at >= timeout(self.latency) {
            (self.window, self.used, self.acknowledged) = (INITIAL_WINDOW, 0, 0);
            self.awaited.clear();
        }
        self.free_at = self.free_at.max(now);
        let mut left = bytes;
        // The window doubles in each round trip, so this ends soon whatever the size.
        while self.window < self.full_window {
            self.take_in_acknowledgements();
            if self.used == self.window {
                self.collect();
                continue;
            }
            let burst = left.min(self.window - self.used);
            self.awaited.push_back((self.free_at + self.latency * 2, burst));
            self.free_at += transmission(burst, self.nanos_per_byte);
            (self.used, left) = (self.used + burst, left - burst);
            if left == 0 {
                return self.free_at;
            }
        }
        // A full window takes a round trip to send, so it never has to wait.
        self.awaited = VecDeque::new();
        self.free_at += transmission(left, self.nanos_per_byte);
        self.free_at
    }

    fn take_in_acknowledgements(&mut self) {
        while let Some((_, bytes)) = self.awaited.pop_front_if(|(time, _)| *time <= self.free_at) {
            self.acknowledged += bytes;
        }
    }

    /// Frees and widens the window by what is acknowledged or, if nothing is, waits.
    fn collect(&mut self) {
        if self.acknowledged == 0 {
            self.free_at = self.awaited[0].0;
        }
        let bytes = std::mem::take(&mut self.acknowledged);
        self.used -= bytes;
        self.window = self.full_window.min(self.window.saturating_add(bytes));
    }
}
