//! One run, gone through by hand.

use chainsim_engine::{NodeId, Seed, Time};
use chainsim_model::{
    Fault, Figures, Journey, PendingMessage, Position, Roster, Run, RunSetup, StopReason,
};
use serde_json::Value as Json;

use crate::{Error, Study};

/// A run that goes on only when asked. Looking at it changes nothing, and its timeline still fires.
pub struct Stepper<'a> {
    study: &'a Study,
    run: Box<dyn Run + 'a>,
    journey: Journey<'a>,
    stop: Option<StopReason>,
}

impl<'a> Stepper<'a> {
    pub(crate) fn new(study: &'a Study, run: u32) -> Self {
        let plan = &study.driver.plan;
        let seed = Seed::new(plan.seed, run.into());
        let setup = RunSetup {
            seed,
            plan,
            series: false,
            focus: None,
            threads: chainsim_engine::Threads::ONE,
            plain: study.plain,
            has_faults: true,
            tables: Default::default(),
            trace: None,
            observers: &mut [],
        };
        let journey = study.driver.start(setup.seed);
        Self { study, run: study.model.start(setup), journey, stop: None }
    }

    /// The time, the height and the confirmed transactions.
    pub fn position(&self) -> Position {
        self.run.position()
    }

    /// Why the run has ended, if it has.
    pub fn stop(&self) -> Option<&StopReason> {
        self.stop.as_ref()
    }

    fn go(&mut self, until: Time, events: u64) {
        if self.stop.is_none() {
            let position = self.run.position();
            self.stop = self.journey.go(&mut *self.run, position, until, events);
            self.stop = self.stop.take().or_else(|| self.journey.has_arrived(self.run.position()));
        }
    }

    /// Runs the next event, or fires the next entry of the timeline.
    pub fn step(&mut self) {
        self.go(Time::NEVER, 1);
    }

    /// Runs every event up to a time, those at that instant too, or until the run ends or the
    /// study is interrupted.
    pub fn run_until(&mut self, time: Time) {
        // The clock may stand at that time while events of that instant still wait.
        while self.stop.is_none()
            && !self.journey.has_passed(time)
            && !self.study.interrupt.load(std::sync::atomic::Ordering::Relaxed)
        {
            self.go(time.max(self.position().time), u64::MAX);
        }
    }

    /// The nodes' names.
    pub fn roster(&self) -> &'a Roster {
        self.study.model.environment().roster()
    }

    fn select(&self, name: &str) -> Result<Vec<NodeId>, Error> {
        Ok(self.roster().select(name).map_err(Error::input)?.collect())
    }

    /// What there is to see of a node: whether it is `online`, and what its family adds.
    pub fn node(&self, name: &str) -> Result<Json, Error> {
        Ok(self.run.describe(self.roster().one(name).map_err(Error::input)?))
    }

    /// The messages under way, in order of arrival. Announcements that cannot matter are left out.
    pub fn pending_messages(&self) -> Vec<PendingMessage> {
        self.run.pending_messages()
    }

    /// Takes a node, or a group, offline now.
    pub fn crash(&mut self, name: &str) -> Result<(), Error> {
        self.run.inject(&Fault::Crash(self.select(name)?));
        Ok(())
    }

    /// Brings it back.
    pub fn recover(&mut self, name: &str) -> Result<(), Error> {
        self.run.inject(&Fault::Recover(self.select(name)?));
        Ok(())
    }

    /// Ends the run where it stands, and returns its figures.
    pub fn finish(self) -> Figures {
        self.run.finish().metrics
    }
}

impl Study {
    /// Starts one run, to go through by hand. It writes no files.
    pub fn step(&self, run: u32) -> Stepper<'_> {
        Stepper::new(self, run)
    }
}
