//! Takes a run to its stop, and fires the timeline on the way.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use chainsim_engine::{Halt, Seed, Span, Time};
use chainsim_settings::{Result, Value};

use crate::drift::{Change, Drifts};
use crate::faults::{FaultSettings, Names};
use crate::{Fault, Finding, Goal, Marks, Outline, Plan, Position, Progress, Roster, Run};

const MAX_NODES_IN_FAULTS: usize = 20_000_000;
/// A chain that grows by this many blocks within a simulated second would hardly reach its time.
const MAX_BLOCKS_A_SECOND: u64 = 1_000_000;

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
    /// The chain stood still, and would never have reached its stop.
    Stalled,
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
            Self::Stalled => "stalled",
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
            Self::Stalled => "its nodes kept timing out, and nothing was committed",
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
    /// By entry of the timeline, in the first run.
    faults: Vec<Vec<Fault>>,
    /// Whether other runs may have other faults.
    varies: bool,
    /// Empty unless nodes are chosen for each run.
    roster: Roster,
    message_kinds: &'static [&'static str],
    has_proposer: bool,
}

/// The entries still to fire, by (nanoseconds or height, order in the file).
type Due = BinaryHeap<Reverse<(u64, usize)>>;

fn next(due: &Due) -> u64 {
    due.peek().map_or(u64::MAX, |entry| entry.0.0)
}

impl Driver {
    /// Checks the timeline's faults against the nodes and the family.
    pub fn new(plan: Plan, roster: &Roster, family: &Outline, tree: &Value) -> Result<Self> {
        plan.conditions.check(tree, roster, family)?;
        let (message_kinds, has_proposer) = (family.message_kinds, family.has_rounds);
        let names = Names { roster, seed: Seed::new(plan.seed, 0), message_kinds, has_proposer };
        let (mut faults, mut named, mut varies) = (Vec::new(), 0, false);
        for entry in &plan.timeline.entries {
            if entry.round.is_some() && !family.has_rounds {
                return Err(tree.error_at(
                    &format!("{}.at", entry.path),
                    format!("`{}` has no rounds", family.name),
                ));
            }
            let mut resolved = Vec::new();
            for fault in &entry.faults {
                let locate =
                    |cause| tree.error_at(&format!("{}.{}", entry.path, fault.key()), cause);
                let more = fault.resolve(names).map_err(locate)?;
                varies |= fault.varies(roster);
                named += more.iter().map(Fault::size).sum::<usize>();
                if named > MAX_NODES_IN_FAULTS {
                    return Err(locate(format!(
                        "the faults pass the limit of {MAX_NODES_IN_FAULTS} nodes in all; repeat entries with `every`"
                    )));
                }
                resolved.extend(more);
            }
            faults.push(resolved);
        }
        let is_needed = varies || plan.conditions.crashes.is_some();
        let roster = if is_needed { roster.clone() } else { Roster::default() };
        Ok(Self { plan, faults, varies, roster, message_kinds, has_proposer })
    }

    fn faults_in(&self, seed: Seed) -> Cow<'_, [Vec<Fault>]> {
        if !self.varies {
            return Cow::Borrowed(&self.faults);
        }
        let Self { ref roster, message_kinds, has_proposer, .. } = *self;
        let names = Names { roster, seed, message_kinds, has_proposer };
        // The names were checked. What is left to fail is a draw with no effect, such as one side.
        let resolve = |fault: &FaultSettings| fault.resolve(names).unwrap_or_default();
        let entries = self.plan.timeline.entries.iter();
        entries.map(|entry| entry.faults.iter().flat_map(resolve).collect()).collect()
    }

    /// Runs to the stop. `go_on` is asked often, and may end the run by answering false. It also
    /// returns the entries that fired.
    pub fn drive(
        &self,
        run: &mut dyn Run,
        seed: Seed,
        mut go_on: impl FnMut(Position) -> bool,
    ) -> (StopReason, Marks) {
        let mut journey = self.start(seed);
        loop {
            let position = run.position();
            let interrupted = || (!go_on(position)).then_some(StopReason::Interrupted);
            if let Some(stop) = journey
                .has_arrived(position)
                .or_else(interrupted)
                .or_else(|| journey.go(run, position, Time::NEVER, u64::MAX))
            {
                return (stop, journey.marks);
            }
        }
    }

    /// The timeline of a run that has not started.
    pub fn start(&self, seed: Seed) -> Journey<'_> {
        let entries = || self.plan.timeline.entries.iter().enumerate();
        let due = |by_time: bool| {
            let wanted = entries()
                .filter(|(_, entry)| entry.at.is_time() == by_time && entry.round.is_none());
            wanted.map(|(index, entry)| Reverse((entry.at.ticks(), index))).collect()
        };
        let by_round = entries()
            .filter(|(_, entry)| entry.round.is_some())
            .map(|(index, entry)| (index, entry.at.ticks()));
        Journey {
            driver: self,
            faults: self.faults_in(seed),
            drifts: Drifts::new(&self.plan.conditions, &self.roster, seed),
            by_time: due(true),
            by_height: due(false),
            by_round: by_round.collect(),
            futile_until: None,
            passed: None,
            milestone: (0, Time::ZERO),
            marks: Marks::default(),
        }
    }

    /// Takes the entries that are due by `now`.
    fn take_due(&self, due: &mut Due, now: u64) -> Vec<usize> {
        let mut indices = Vec::new();
        while next(due) <= now
            && let Some(Reverse((at, index))) = due.pop()
        {
            let entry = &self.plan.timeline.entries[index];
            let again = entry.every.and_then(|every| at.checked_add(every));
            due.extend(again.filter(|&at| at <= entry.until).map(|at| Reverse((at, index))));
            indices.push(index);
        }
        indices
    }
}

/// What is left of the timeline in one run.
pub struct Journey<'a> {
    driver: &'a Driver,
    faults: Cow<'a, [Vec<Fault>]>,
    drifts: Drifts<'a>,
    by_time: Due,
    by_height: Due,
    /// Entries, each with the least height at which it may fire.
    by_round: Vec<(usize, u64)>,
    futile_until: Option<Time>,
    /// The latest time up to which every event has run.
    passed: Option<Time>,
    /// A height, and when it was reached.
    milestone: (u64, Time),
    marks: Marks,
}

impl Journey<'_> {
    /// The count that the run has reached, if any.
    pub fn has_arrived(&self, position: Position) -> Option<StopReason> {
        let stop = self.driver.plan.stop;
        let blocks = stop
            .blocks
            .is_some_and(|blocks| position.height >= blocks)
            .then_some(StopReason::Blocks);
        blocks.or(stop
            .transactions
            .is_some_and(|count| position.transactions >= count)
            .then_some(StopReason::Transactions))
    }

    /// Whether [`go`](Self::go) has run every event up to a time.
    pub fn has_passed(&self, time: Time) -> bool {
        self.passed >= Some(time)
    }

    /// Takes a run from its `position` a little further: by at most that many events, and to no
    /// time after `until`. Returns why it has ended, if it has.
    pub fn go(
        &mut self,
        run: &mut dyn Run,
        position: Position,
        until: Time,
        events: u64,
    ) -> Option<StopReason> {
        let (driver, stop) = (self.driver, self.driver.plan.stop);
        if stop.blocks.is_none() && self.is_racing(position) {
            let cause =
                format!("its chain passed the limit of {MAX_BLOCKS_A_SECOND} blocks a second");
            return Some(StopReason::Overloaded(cause));
        }
        let stop_time = stop.time.map(|time| time.time());
        let after_stop = stop_time.map_or(Time::NEVER, |time| time + Span::NANOSECOND);
        let by_height = driver.take_due(&mut self.by_height, position.front);
        self.fire(&by_height, run);
        let by_round = self.take_rounds(position);
        self.fire(&by_round, run);
        let next_entry = Time::from_nanos(next(&self.by_time)).min(self.drifts.due());
        let goal = Goal {
            before: next_entry.min(after_stop).min(until + Span::NANOSECOND),
            height: next(&self.by_height).min(stop.blocks.unwrap_or(u64::MAX)),
            transactions: stop.transactions.unwrap_or(u64::MAX),
            events,
        };
        let halt = match run.advance(goal) {
            Progress::Overloaded(cause) => return Some(StopReason::Overloaded(cause)),
            Progress::Stalled => return Some(StopReason::Stalled),
            Progress::Halted(halt) => halt,
        };
        if halt == Halt::Paused || !run.is_idle() {
            self.futile_until = None;
        } else if self.futile_until.is_none() || run.position().time > position.time {
            self.futile_until = Some(self.last_new_firing());
        }
        if halt == Halt::Paused {
            None
        } else if until < next_entry.min(stop_time.unwrap_or(Time::NEVER)) {
            run.skip_to(until);
            self.passed = Some(until);
            None
        } else if next_entry < after_stop && self.futile_until.is_none_or(|last| next_entry <= last)
        {
            run.skip_to(next_entry);
            let by_time = driver.take_due(&mut self.by_time, next_entry.nanos());
            self.fire(&by_time, run);
            self.drift(next_entry, run);
            None
        } else if halt == Halt::Empty {
            Some(StopReason::EmptyQueue)
        } else {
            run.skip_to(stop_time.unwrap_or(Time::NEVER));
            Some(if stop_time.is_some() { StopReason::Time } else { StopReason::ClockLimit })
        }
    }

    /// Fires entries together: all changes of settings, then the faults.
    fn fire(&mut self, indices: &[usize], run: &mut dyn Run) {
        let entries = indices.iter().map(|&index| &self.driver.plan.timeline.entries[index]);
        for label in entries.clone().flat_map(|entry| &entry.label) {
            let Position { time, front, .. } = run.position();
            self.marks.add(time, front, || label.clone());
        }
        let assignments: Vec<_> = entries.flat_map(|entry| entry.assignments.clone()).collect();
        if !assignments.is_empty() {
            run.assign(&assignments);
        }
        for fault in indices.iter().flat_map(|&index| &self.faults[index]) {
            run.inject(self.drifts.temper(fault).as_ref().unwrap_or(fault));
        }
    }

    fn drift(&mut self, now: Time, run: &mut dyn Run) {
        while self.drifts.due() <= now {
            match self.drifts.pop() {
                Some(Change::Drift(drift)) => run.drift(drift),
                Some(Change::Outage { node, is_down }) => {
                    let (action, fault) = match is_down {
                        true => ("crash", Fault::Crash(vec![node])),
                        false => ("recover", Fault::Recover(vec![node])),
                    };
                    let name = self.driver.roster.name(node);
                    self.marks
                        .add_by_chance(now, run.position().front, || format!("{action} {name}"));
                    run.inject(&fault);
                }
                None => {}
            }
        }
    }

    fn is_racing(&mut self, Position { height, time, .. }: Position) -> bool {
        height > self.milestone.0 + MAX_BLOCKS_A_SECOND
            && time < std::mem::replace(&mut self.milestone, (height, time)).1 + Span::SECOND
    }

    /// An entry whose height is decided in an earlier round does not fire for that height.
    fn take_rounds(&mut self, position: Position) -> Vec<usize> {
        let (height, mut indices) = (position.front + 1, Vec::new());
        for (index, least) in &mut self.by_round {
            let entry = &self.driver.plan.timeline.entries[*index];
            let (first, every) = (entry.at.ticks(), entry.every.unwrap_or(u64::MAX));
            let is_due = (*least..=entry.until).contains(&height)
                && (first == 0 || (height - first).is_multiple_of(every));
            if is_due && position.round >= entry.round {
                *least = height.saturating_add(every);
                indices.push(*index);
            }
        }
        indices
    }

    /// When every waiting entry will have fired once more, and those that repeat twice. If the
    /// run is still idle then, repeating them will not wake it.
    fn last_new_firing(&self) -> Time {
        let entries = &self.driver.plan.timeline.entries;
        let last = self.by_time.iter().map(|entry| entry.0.0).max().unwrap_or(0);
        let period = self.by_time.iter().filter_map(|entry| entries[entry.0.1].every).max();
        Time::from_nanos(last.saturating_add(period.unwrap_or(0))).max(self.drifts.last_chance())
    }
}
