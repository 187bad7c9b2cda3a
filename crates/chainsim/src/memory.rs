//! Ends a run before memory does, and lets runs take turns if they do not fit side by side.

use std::collections::BTreeSet;
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::locking::lock;

const LOOK_EVERY: Duration = Duration::from_millis(20);
const SHARE_OF_MACHINE: f64 = 0.9;
/// A run ends at this share of the limit, as working out its figures takes room too.
const SHARE_OF_LIMIT: f64 = 0.8;

static SYSTEM: LazyLock<Option<Mutex<System>>> =
    LazyLock::new(|| System::new().ok().map(Mutex::new));

fn of_process<T>(read: impl FnOnce(&Process) -> Option<T>) -> Option<T> {
    let (mut system, pid) = (lock(SYSTEM.as_ref()?), sysinfo::get_current_pid().ok()?);
    let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory);
    read(system.process(pid)?)
}

/// The bytes of memory that this process holds.
pub fn memory_in_use() -> Option<u64> {
    of_process(|process| Some(process.memory()))
}

/// Most of the machine's memory, or of the container's.
fn usual_limit() -> u64 {
    static LIMIT: LazyLock<u64> = LazyLock::new(|| {
        let container = of_process(|process| Some(process.cgroup_limits()?.total_memory));
        let machine = SYSTEM.as_ref().map(|system| {
            let mut system = lock(system);
            system.refresh_memory();
            system.total_memory()
        });
        let total = container.into_iter().chain(machine).filter(|&bytes| bytes > 0).min();
        total.map_or(u64::MAX, |bytes| (bytes as f64 * SHARE_OF_MACHINE) as u64)
    });
    *LIMIT
}

/// What `ulimit -v` allows.
fn address_space() -> u64 {
    #[cfg(unix)]
    let limit = rustix::process::getrlimit(rustix::process::Resource::As).current;
    #[cfg(not(unix))]
    let limit = None;
    limit.unwrap_or(u64::MAX)
}

/// The memory that some runs share. They are numbered in the order in which they start.
#[derive(Default)]
pub(crate) struct Budget {
    asked: Option<u64>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Those that run, or wait to.
    tasks: BTreeSet<usize>,
    running: usize,
    /// Those that have given way, and are still taking back what they wrote.
    yielding: usize,
    /// The one that needs all the memory.
    sole: Option<usize>,
}

/// Why a run must end.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shortage {
    /// An earlier run needs the room. This one starts again later, so its results stay the same.
    GivesWay,
    /// It is alone, and has come near this limit.
    Full(u64),
}

/// One attempt at a run.
pub(crate) struct Watch<'a> {
    budget: &'a Budget,
    task: usize,
    last_look: Instant,
    least_pressure: f64,
    pub(crate) shortage: Option<Shortage>,
}

impl Budget {
    pub(crate) fn new(asked: Option<u64>) -> Self {
        Self { asked, ..Self::default() }
    }

    pub(crate) fn limit(&self) -> u64 {
        self.asked.unwrap_or_else(usual_limit).min(address_space())
    }

    /// 1 where a run must end.
    fn pressure(&self) -> f64 {
        let usage = of_process(|process| Some([process.memory(), process.virtual_memory()]));
        let [held, mapped] = usage.unwrap_or_default().map(|bytes| bytes as f64);
        // A list that doubles maps as much again as it holds.
        (held / self.limit() as f64).max((mapped + held) / address_space() as f64) / SHARE_OF_LIMIT
    }

    fn wait_while(&self, is_blocked: impl FnMut(&mut State) -> bool) -> MutexGuard<'_, State> {
        self.changed
            .wait_while(lock(&self.state), is_blocked)
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes a run, and makes it again if it gave way. It returns only while no other run is
    /// giving way, so none of those can have become the earliest.
    pub(crate) fn run<T>(&self, task: usize, mut attempt: impl FnMut(&mut Watch<'_>) -> T) -> T {
        lock(&self.state).tasks.insert(task);
        let mut has_given_way = false;
        loop {
            let is_behind = |state: &State| has_given_way && state.tasks.first() != Some(&task);
            self.wait_while(|state| state.sole.is_some() || is_behind(state)).running += 1;
            let last_look = Instant::now();
            let mut watch = Watch {
                budget: self,
                task,
                last_look,
                least_pressure: f64::INFINITY,
                shortage: None,
            };
            let made = attempt(&mut watch);
            has_given_way = watch.shortage == Some(Shortage::GivesWay);
            let mut state = self.wait_while(|state| !has_given_way && state.yielding > 0);
            state.running -= 1;
            state.yielding -= usize::from(has_given_way);
            state.sole.take_if(|sole| *sole == task);
            self.changed.notify_all();
            if !has_given_way {
                state.tasks.remove(&task);
                return made;
            }
        }
    }
}

impl Watch<'_> {
    /// Whether the run must end now. Ask often.
    pub(crate) fn is_short(&mut self) -> bool {
        if self.last_look.elapsed() >= LOOK_EVERY {
            self.shortage = self.look();
            self.last_look = Instant::now();
        }
        self.shortage.is_some()
    }

    fn look(&mut self) -> Option<Shortage> {
        let (budget, pressure) = (self.budget, self.budget.pressure());
        self.least_pressure = self.least_pressure.min(pressure);
        let mut state = lock(&budget.state);
        if pressure < 1.0 && state.sole.is_none_or(|sole| sole == self.task) {
            None
        } else if state.tasks.first() != Some(&self.task) {
            state.yielding += 1;
            Some(Shortage::GivesWay)
        } else if state.running > 1 {
            state.sole = Some(self.task);
            drop(state);
            drop(budget.wait_while(|state| state.running > 1));
            self.least_pressure = f64::INFINITY;
            None
        } else {
            // The allocator may still hold what earlier runs freed, and this one reuses that first.
            let has_grown = pressure > self.least_pressure + 0.02 || pressure > 1.1;
            has_grown.then(|| Shortage::Full(budget.limit()))
        }
    }
}
