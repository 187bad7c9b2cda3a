//! Making a study's runs, for their figures or for their events.

use std::sync::{Arc, Mutex};

use chainsim_engine::Time;
use chainsim_model::{Event, Observer};

use crate::locking::lock;
use crate::{Error, Results, Study, execute};

impl Study {
    /// Makes all runs.
    pub fn run(&self) -> Result<Results, Error> {
        execute::all(self)
    }

    /// Makes one run, and returns its events of the given kinds, or of all kinds if none is given.
    pub fn events<E: Event>(&self, run: u32, kinds: &[&str]) -> Result<Vec<(Time, E)>, Error> {
        self.check_kinds::<E>(kinds)?;
        let wanted = E::KINDS.iter().filter(|kind| kinds.is_empty() || kinds.contains(kind));
        let events = Arc::new(Mutex::new(Vec::new()));
        let collector = Collector { kinds: wanted.copied().collect(), events: events.clone() };
        execute::one(self, run, Box::new(collector))?;
        Ok(std::mem::take(&mut lock(&events)))
    }
}

struct Collector<E> {
    kinds: Vec<&'static str>,
    events: Arc<Mutex<Vec<(Time, E)>>>,
}

impl<E: Event> Observer for Collector<E> {
    type Event = E;

    fn kinds(&self) -> &[&str] {
        &self.kinds
    }

    fn observe(&mut self, time: Time, event: &E) {
        lock(&self.events).push((time, event.clone()));
    }
}
