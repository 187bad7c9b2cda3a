//! Makes a study's runs side by side, and gathers them in order.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use chainsim_engine::{Seed, Threads, Time};
use chainsim_model::{
    AnyObserver, Figures, Focus, Measurements, Position, RunSetup, Scene, StopReason, Trace,
    Trouble,
};

use crate::locking::lock;
use crate::memory::{Budget, Shortage, Watch};
use crate::output::Outputs;
use crate::study::Status;
use crate::summary::Runs;
use crate::{Error, Results, RunResult, Study};

const PROGRESS_EVERY: Duration = Duration::from_millis(100);
const MAX_THREADS: usize = 1024;

pub(crate) struct Outcome {
    pub(crate) stop: StopReason,
    pub(crate) end: Position,
    pub(crate) measured: Measurements,
    /// The limit of memory that ended it, if that did.
    pub(crate) memory_limit: Option<u64>,
}

#[derive(Default)]
struct Gathered {
    /// Runs that ended before an earlier one did.
    waiting: BTreeMap<u32, Outcome>,
    runs: Vec<RunResult>,
    /// How many are gathered.
    count: u32,
    /// One of each kind.
    stops: Vec<StopReason>,
    finished: Runs,
    interrupted: Runs,
    simulated_s: f64,
    /// Of the runs not yet gathered.
    positions: BTreeMap<u32, Position>,
}

struct Execution<'a> {
    study: &'a Study,
    outputs: Outputs,
    series: bool,
    threads: Threads,
    /// Whether each run's trace has a thread of its own.
    traces_apart: bool,
    focus: Option<Focus>,
    /// Whether a run ends once its focus has passed.
    ends_early: bool,
    /// Whether it makes all runs of its study.
    is_among_runs: bool,
    interrupt: &'a AtomicBool,
    has_failed: AtomicBool,
    last_report: Mutex<Instant>,
    gathered: Mutex<Gathered>,
}

pub(crate) fn all(study: &Study) -> Result<Results, Error> {
    let execution = Execution {
        threads: threads_inside(study, study.threads, study.driver.plan.runs as usize),
        is_among_runs: true,
        traces_apart: study.trace.is_some() && study.threads.map_or_else(cores, usize::from) > 1,
        ..Execution::new(study, Outputs::create(study)?)
    };
    let budget = Budget::new(study.max_memory);
    side_by_side(study.threads, study.driver.plan.runs as usize, |run| {
        execution.make(run as u32, &budget)
    })?;
    let gathered = std::mem::take(&mut *lock(&execution.gathered));
    let mut folded =
        if gathered.finished.runs > 0 { gathered.finished } else { gathered.interrupted };
    if let Some((run, scene)) =
        folded.scene.as_mut().filter(|_| study.folder.is_some() && !execution.must_end())
    {
        turn_replay_to_trouble(study, *run, scene)?;
    }
    let summary = folded.summary(study);
    let mut results =
        Results { summary, runs: gathered.runs, incomplete_trace: None, kept_apart: Vec::new() };
    execution.outputs.finish(study, &mut results, &folded, &gathered.stops)?;
    Ok(results)
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// What each of so many runs may use. More threads than cores would only wait for each other.
pub(crate) fn threads_inside(
    study: &Study,
    threads: Option<NonZero<usize>>,
    runs: usize,
) -> Threads {
    let threads = match (threads.map(usize::from), &study.gauge) {
        (Some(1), _) => 1,
        (Some(asked), Some(_)) => asked,
        (asked, _) => asked.unwrap_or(usize::MAX).min(cores()),
    };
    // A whole trace keeps a core of its own busy.
    let has_whole_trace = study.trace.is_some() && study.trace_kinds.is_none();
    let taken = usize::from(has_whole_trace && study.gauge.is_none());
    let each = Threads::up_to((threads / runs.max(1)).saturating_sub(taken).max(1));
    study
        .gauge
        .iter()
        .fold(each, |each, (gauge, is_eager)| each.gauged(gauge.clone()).eager(*is_eager))
}

/// Does tasks in order on several threads, until one fails or says not to go on.
pub(crate) fn side_by_side(
    threads: Option<NonZero<usize>>,
    tasks: usize,
    work: impl Fn(usize) -> Result<bool, Error> + Sync,
) -> Result<(), Error> {
    let (next, failure) = (AtomicUsize::new(0), Mutex::new(None));
    let take_tasks = || {
        while let task = next.fetch_add(1, Relaxed)
            && task < tasks
        {
            let outcome = work(task);
            if !matches!(outcome, Ok(true)) {
                next.store(tasks, Relaxed);
            }
            if let Err(error) = outcome {
                lock(&failure).get_or_insert(error);
            }
        }
    };
    let threads = if tasks < 2 { 1 } else { threads.map_or_else(cores, usize::from) };
    std::thread::scope(|scope| {
        for _ in 1..threads.min(tasks).min(MAX_THREADS) {
            // With fewer threads than asked for, the results are the same.
            std::thread::Builder::new().spawn_scoped(scope, take_tasks).ok();
        }
        take_tasks();
    });
    lock(&failure).take().map_or(Ok(()), Err)
}

/// What one of several runs that write no files is given.
pub(crate) struct Task<'a> {
    /// Its place in the order in which they start.
    pub(crate) number: usize,
    pub(crate) series: bool,
    pub(crate) threads: Threads,
    pub(crate) interrupt: &'a AtomicBool,
    pub(crate) budget: &'a Budget,
}

/// Makes one run, and writes no files.
pub(crate) fn measure(study: &Study, run: u32, task: Task<'_>) -> Result<Outcome, Error> {
    let Task { number, series, threads, interrupt, budget } = task;
    let execution =
        Execution { series, threads, interrupt, ..Execution::new(study, Outputs::default()) };
    budget.run(number, |watch| execution.simulate(run, &mut [], watch))
}

/// Makes one run for the sake of its scene. If it `ends_early`, only what the focus names is whole.
pub(crate) fn scene(
    study: &Study,
    run: u32,
    focus: Focus,
    ends_early: bool,
) -> Result<Scene, Error> {
    let threads = threads_inside(study, study.threads, 1);
    let execution = Execution {
        focus: Some(focus),
        ends_early,
        threads,
        ..Execution::new(study, Outputs::default())
    };
    Ok(execution.alone(run, &mut [])?.measured.scene)
}

/// Makes a run again if its replay misses what happened: a stall, a breach of safety, or else the
/// first fault.
pub(crate) fn turn_replay_to_trouble(
    study: &Study,
    run: u32,
    shown: &mut Scene,
) -> Result<(), Error> {
    let mut planned =
        shown.timeline.iter().filter(|mark| !mark.is_by_chance && mark.time > Time::ZERO);
    let first = planned.find(|mark| shown.faults.iter().any(|fault| fault.0 == mark.time));
    let of_fault =
        first.map(|mark| Trouble { what: "the first fault", stretch: [mark.time, Time::NEVER] });
    shown.trouble = shown.trouble.or(of_fault);
    if let Some(Trouble { stretch: stretch @ [from, to], .. }) = shown.trouble
        && !shown.replay.shows(stretch)
    {
        let mut focus = Focus::default();
        // What follows shows how the nodes get going again.
        (focus.from, focus.to) = (from, to + (to - from));
        shown.replay = scene(study, run, focus, true)?.replay;
    }
    Ok(())
}

/// Makes one run for the sake of an observer.
pub(crate) fn one(study: &Study, run: u32, observer: Box<dyn AnyObserver>) -> Result<(), Error> {
    Execution::new(study, Outputs::default()).alone(run, &mut [observer]).map(drop)
}

impl<'a> Execution<'a> {
    fn new(study: &'a Study, outputs: Outputs) -> Self {
        let (has_failed, gathered) = Default::default();
        let (series, interrupt) = (study.folder.is_some(), &*study.interrupt);
        let mut focus = Focus::default();
        focus.from = study.driver.plan.first_fault().unwrap_or_default();
        Self {
            study,
            outputs,
            series,
            focus: series.then_some(focus),
            ends_early: false,
            is_among_runs: false,
            threads: Threads::ONE,
            traces_apart: false,
            interrupt,
            has_failed,
            last_report: Instant::now().into(),
            gathered,
        }
    }

    fn must_end(&self) -> bool {
        self.interrupt.load(Relaxed) || self.has_failed.load(Relaxed) || self.outputs.have_failed()
    }

    /// Says whether to go on. A run that has a number is made, so that the gathered have no gap.
    fn make(&self, run: u32, budget: &Budget) -> Result<bool, Error> {
        let outcome = budget.run(run as usize, |watch| {
            let mut observers: Vec<_> = self.study.observers.iter().map(|make| make(run)).collect();
            let outcome = self.simulate(run, &mut observers, watch);
            if watch.shortage == Some(Shortage::GivesWay) {
                self.outputs.retract(run);
            }
            outcome
        });
        let outcome = outcome.inspect_err(|_| self.has_failed.store(true, Relaxed))?;
        self.outputs.end_run(run, &outcome.stop, outcome.end.time);
        self.gather(run, outcome);
        Ok(!self.must_end())
    }

    fn alone(&self, run: u32, observers: &mut [Box<dyn AnyObserver>]) -> Result<Outcome, Error> {
        Budget::new(self.study.max_memory).run(0, |watch| self.simulate(run, observers, watch))
    }

    fn simulate(
        &self,
        run: u32,
        observers: &mut [Box<dyn AnyObserver>],
        watch: &mut Watch<'_>,
    ) -> Result<Outcome, Error> {
        let simulate = || {
            let mut outcome = std::thread::scope(|scope| match self.outputs.trace(run) {
                Some(trace) if self.traces_apart => {
                    self.drive(run, Some(trace.on_own_thread(scope)), observers, watch)
                }
                trace => self.drive(run, trace, observers, watch),
            });
            for observer in observers {
                add_users_figures(&mut **observer, &mut outcome.measured.metrics)?;
            }
            Ok(outcome)
        };
        catch_unwind(AssertUnwindSafe(simulate)).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<&str>().copied();
            let text = text.or(panic.downcast_ref::<String>().map(String::as_str));
            let run = self.study.first_run + run;
            Err(Error::Run { run, message: text.unwrap_or("it panicked").to_owned() })
        })
    }

    fn drive<'run>(
        &'run self,
        run: u32,
        trace: Option<Trace<'run>>,
        observers: &'run mut [Box<dyn AnyObserver>],
        watch: &mut Watch<'_>,
    ) -> Outcome {
        let Study { model, driver, .. } = self.study;
        let seed = Seed::new(driver.plan.seed, u64::from(self.study.first_run) + u64::from(run));
        // A later run is seldom the one that is shown, and is then made again for its replay.
        let focus = self.focus.map(|mut focus| {
            if run > 0 && self.is_among_runs {
                (focus.from, focus.to) = (Time::NEVER, Time::ZERO);
            }
            focus
        });
        let mut simulation = model.start(RunSetup {
            seed,
            plan: &driver.plan,
            series: self.series,
            focus,
            threads: self.threads.clone(),
            plain: self.study.plain,
            has_faults: driver.plan.has_later_faults(),
            tables: self.outputs.tables(run).into_iter(),
            trace: trace.map(|trace| trace.keeping(self.study.trace_kinds.clone())),
            observers,
        });
        let mut last_report = Instant::now();
        let (stop, timeline) = driver.drive(&mut *simulation, seed, |position| {
            self.report(run, position, &mut last_report);
            let has_passed = |focus: Focus| {
                position.time > focus.to
                    && focus.height.is_none_or(|height| position.height > height)
            };
            !(self.must_end()
                || self.ends_early && self.focus.is_some_and(has_passed)
                || watch.is_short())
        });
        let (stop, memory_limit) = match watch.shortage {
            Some(Shortage::Full(limit)) => {
                let gigabytes = (limit as f64 / 1e7).round() / 100.0;
                let cause = format!(
                    "it neared the limit of {gigabytes} GB of memory, which `--max-memory` sets"
                );
                (StopReason::Overloaded(cause), Some(limit))
            }
            _ => (stop, None),
        };
        let end = simulation.position();
        let mut measured = simulation.finish();
        measured.findings.extend(stop.finding(end));
        measured.scene.timeline = timeline;
        Outcome { stop, end, measured, memory_limit }
    }

    fn gather(&self, run: u32, outcome: Outcome) {
        self.report(run, outcome.end, &mut lock(&self.last_report));
        let gathered = &mut *lock(&self.gathered);
        gathered.waiting.insert(run, outcome);
        while let Some(entry) = gathered.waiting.first_entry()
            && *entry.key() == gathered.count
        {
            let (run, Outcome { stop, end, measured, .. }) = entry.remove_entry();
            let is_whole = stop != StopReason::Interrupted;
            let folded = if is_whole { &mut gathered.finished } else { &mut gathered.interrupted };
            folded.add(run, &stop, &measured);
            self.outputs.add_figures(run, &stop, &measured, self.study);
            gathered.count += 1;
            if gathered.stops.iter().all(|seen| seen.name() != stop.name()) {
                gathered.stops.push(stop.clone());
            }
            gathered.positions.remove(&run);
            gathered.simulated_s += end.time.secs();
            let Measurements { metrics, windows, .. } = measured;
            gathered.runs.extend(self.study.keeps_runs.then_some(RunResult {
                run,
                stop,
                metrics,
                windows,
            }));
        }
    }

    fn report(&self, run: u32, position: Position, last_report: &mut Instant) {
        let Some(progress) = &self.study.progress else { return };
        if last_report.elapsed() < PROGRESS_EVERY {
            return;
        }
        *last_report = Instant::now();
        let plan = &self.study.driver.plan;
        let mut gathered = lock(&self.gathered);
        gathered.positions.insert(run, position);
        let (runs_done, under_way) = (gathered.count, gathered.positions.values());
        let done: f64 = under_way.clone().map(|&position| plan.stop.share_done(position)).sum();
        progress(Status {
            runs_done,
            runs: plan.runs,
            done: (f64::from(runs_done) + done) / f64::from(plan.runs),
            simulated_s: gathered.simulated_s + under_way.map(|p| p.time.secs()).sum::<f64>(),
        });
    }
}

fn add_users_figures(observer: &mut dyn AnyObserver, metrics: &mut Figures) -> Result<(), Error> {
    let mut added = Figures::default();
    observer.add_figures(&mut added);
    for (name, value) in added.iter() {
        if metrics.iter().any(|(known, _)| known == name) {
            return Err(Error::input(format!("there is already a figure called `{name}`")));
        }
        metrics.put(name.to_owned(), value);
    }
    Ok(())
}
