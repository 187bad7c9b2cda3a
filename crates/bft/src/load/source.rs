//! Makes transactions, in the order of their sending.

use chainsim_engine::{NodeId, Rng, Seed, Span, Time};
use chainsim_settings::{Bytes, Distribution};

use super::settings::Arrivals;
use super::{LoadSettings, Tx};

pub(crate) struct Source<'a> {
    settings: &'a LoadSettings,
    /// What is left of a recorded workload.
    recorded: Option<&'a [Tx]>,
    rate: f64,
    pub(crate) size: Distribution<Bytes>,
    pub(crate) creators: Vec<NodeId>,
    /// When the rate was set, and the load that has gone by from then until the next is sent.
    since: Time,
    load: f64,
    due: Time,
    rng: Rng,
}

impl<'a> Source<'a> {
    pub(crate) fn new(settings: &'a LoadSettings, recorded: Option<&'a [Tx]>, seed: Seed) -> Self {
        let (size, rng) = (settings.size, seed.stream("transactions", 0));
        let mut source = Self {
            settings,
            recorded,
            rate: 0.0,
            size,
            creators: Vec::new(),
            since: Time::ZERO,
            load: 0.0,
            due: Time::NEVER,
            rng,
        };
        source.set_rate(settings.rate.0, Time::ZERO);
        source
    }

    /// When the next is sent.
    pub(crate) fn due(&self) -> Time {
        match self.recorded {
            Some(recorded) => recorded.first().map_or(Time::NEVER, |tx| tx.sent),
            None => self.due,
        }
    }

    pub(crate) fn rate(&self) -> f64 {
        self.rate
    }

    /// Everything before `now` must have been made.
    pub(crate) fn set_rate(&mut self, rate: f64, now: Time) {
        let start = if matches!(self.settings.arrivals, Arrivals::Burst) {
            now.round_up(Span::SECOND)
        } else {
            now
        };
        // What is left of the gap carries over, or frequent changes would add to the load.
        self.load = (self.load - (start - self.since).secs() * self.rate).max(0.0);
        (self.rate, self.since) = (rate, start);
        if matches!(self.settings.arrivals, Arrivals::Poisson) {
            self.load = self.rng.exponential();
        }
        self.schedule();
    }

    fn schedule(&mut self) {
        let secs = self.load / self.rate;
        self.due = match self.settings.arrivals {
            _ if self.rate == 0.0 => Time::NEVER,
            // A quotient of decimals may fall a hair short of a whole number.
            Arrivals::Burst => self.since + Span::from_secs((secs + 1e-9) as u64),
            _ => self.since + Span::from_secs_f64(secs),
        };
    }

    pub(super) fn make(&mut self) -> Tx {
        if let Some(tx) = self.recorded.as_mut().and_then(|recorded| recorded.split_off_first()) {
            return *tx;
        }
        let creator = self.creators[self.rng.below(self.creators.len() as u64) as usize];
        let tx = Tx {
            sent: self.due,
            creator,
            bytes: (self.settings.base_size.0 + self.size.sample(&mut self.rng) + 0.5) as u64,
        };
        self.load += if matches!(self.settings.arrivals, Arrivals::Poisson) {
            self.rng.exponential()
        } else {
            1.0
        };
        self.schedule();
        tx
    }
}
