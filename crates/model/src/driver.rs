//! Takes a run to its stop, and fires the timeline on the way.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use chainsim_engine::{Halt, Span, Time};
use chainsim_settings::{Result, Value};

use crate::{Fault, Finding, Goal, Plan, Position, Progress, Roster, Run};

/// Why a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// It reached `stop.time`.
    Time,
    /// It reached `stop.blocks`.
    Blocks,
    /// It reached `stop.transactions`.
    Transactions,
    /// Nothing was left to happen.
    EmptyQueue,
    /// Its next event lay beyond the clock's 584 years.
    ClockLimit,
    /// It outgrew a limit, which the text names.
    Overloaded(String),
    /// The user ended it.
    Interrupted,
}

impl StopReason {
    /// Its name in results.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Time => "time",
            Self::Blocks => "blocks",
            Self::Transactions => "transactions",
            Self::EmptyQueue => "empty-queue",
            Self::ClockLimit => "clock-limit",
            Self::Overloaded(_) => "overloaded",
            Self::Interrupted => "interrupted",
        }
    }

    /// What to tell the user, if the run ended before its stop.
    pub fn finding(&self, end: Position) -> Option<Finding> {
        let cause = match self {
            Self::Time | Self::Blocks | Self::Transactions => return None,
            Self::EmptyQueue => "the event queue was empty, so nothing more could happen",
            Self::ClockLimit => "its next event lay beyond the clock's limit of 584 years",
            Self::Overloaded(cause) => cause,
            Self::Interrupted => "it was interrupted",
        };
        let (secs, height) = (end.time.secs(), end.height);
        let text =
            format!("The run ended before its stop, at {secs:.3} s and height {height}: {cause}.");
        Some(Finding::new(self.name(), text))
    }
}

/// A plan, with the names in its faults resolved.
pub struct Driver {
    /// The plan.
    pub plan: Plan,
    /// By entry of the timeline.
    faults: Vec<Vec<Fault>>,
}

/// The entries still to fire, by (nanoseconds or height, order in the file).
type Due = BinaryHeap<Reverse<(u64, usize)>>;

fn next(due: &Due) -> u64 {
    due.peek().map_or(u64::MAX, |entry| entry.0.0)
}

impl Driver {
    /// Checks the timeline's faults against the nodes and the kinds of message.
    pub fn new(plan: Plan, roster: &Roster, kinds: &[&str], tree: &Value) -> Result<Self> {
        let mut faults = Vec::new();
        for entry in &plan.timeline.entries {
            let mut resolved = Vec::new();
            for fault in &entry.faults {
                let locate =
                    |cause| tree.error_at(&format!("{}.{}", entry.path, fault.key()), cause);
                resolved.extend(fault.resolve(roster, kinds).map_err(locate)?);
            }
            faults.push(resolved);
        }
        Ok(Self { plan, faults })
    }

    /// Runs to the stop. `go_on` is asked often, and may end the run by answering false.
    pub fn drive(&self, run: &mut dyn Run, mut go_on: impl FnMut(Position) -> bool) -> StopReason {
        let stop = self.plan.stop;
        let stop_time = stop.time.map(|time| time.time());
        let after_stop = stop_time.map_or(Time::NEVER, |time| time + Span::NANOSECOND);
        let (mut by_time, mut by_height) = (self.due(true), self.due(false));
        let mut futile_until = None;
        loop {
            let position = run.position();
            if stop.blocks.is_some_and(|blocks| position.height >= blocks) {
                return StopReason::Blocks;
            }
            if stop.transactions.is_some_and(|count| position.transactions >= count) {
                return StopReason::Transactions;
            }
            if !go_on(position) {
                return StopReason::Interrupted;
            }
            self.fire(&mut by_height, position.height, run);
            let next_entry = Time::from_nanos(next(&by_time));
            let goal = Goal {
                before: next_entry.min(after_stop),
                height: next(&by_height).min(stop.blocks.unwrap_or(u64::MAX)),
                transactions: stop.transactions.unwrap_or(u64::MAX),
            };
            let halt = match run.advance(goal) {
                Progress::Overloaded(cause) => return StopReason::Overloaded(cause),
                Progress::Halted(halt) => halt,
            };
            if halt == Halt::Paused || !run.is_idle() {
                futile_until = None;
            } else if futile_until.is_none() || run.position().time > position.time {
                futile_until = Some(self.last_new_firing(&by_time));
            }
            if halt == Halt::Paused {
                continue;
            }
            if next_entry < after_stop && futile_until.is_none_or(|last| next_entry <= last) {
                run.skip_to(next_entry);
                self.fire(&mut by_time, next_entry.nanos(), run);
                continue;
            }
            if halt == Halt::Empty {
                return StopReason::EmptyQueue;
            }
            run.skip_to(stop_time.unwrap_or(Time::NEVER));
            return if stop_time.is_some() { StopReason::Time } else { StopReason::ClockLimit };
        }
    }

    /// When every waiting entry will have fired once more, and those that repeat twice. If the
    /// run is still idle then, repeating them will not wake it.
    fn last_new_firing(&self, by_time: &Due) -> Time {
        let entries = &self.plan.timeline.entries;
        let last = by_time.iter().map(|entry| entry.0.0).max().unwrap_or(0);
        let period = by_time.iter().filter_map(|entry| entries[entry.0.1].every).max();
        Time::from_nanos(last.saturating_add(period.unwrap_or(0)))
    }

    fn due(&self, by_time: bool) -> Due {
        let entries = self.plan.timeline.entries.iter().enumerate();
        let wanted = entries.filter(|(_, entry)| entry.at.is_time() == by_time);
        wanted.map(|(index, entry)| Reverse((entry.at.ticks(), index))).collect()
    }

    /// Fires what is due by `now`: all changes of settings together, then the faults.
    fn fire(&self, due: &mut Due, now: u64, run: &mut dyn Run) {
        let (mut assignments, mut faults) = (Vec::new(), Vec::new());
        while next(due) <= now
            && let Some(Reverse((at, index))) = due.pop()
        {
            let entry = &self.plan.timeline.entries[index];
            assignments.extend(entry.assignments.clone());
            faults.extend(&self.faults[index]);
            let again = entry.every.and_then(|every| at.checked_add(every));
            due.extend(again.filter(|&at| at <= entry.until).map(|at| Reverse((at, index))));
        }
        if !assignments.is_empty() {
            run.assign(&assignments);
        }
        faults.into_iter().for_each(|fault| run.inject(fault));
    }
}
