//! A grid of scenarios, run into a folder from which it can be resumed.

mod folder;
mod grid;
mod journal;
mod manifest;
mod parcel;
pub(crate) mod record;
mod replay;
mod sheet;
mod tables;
pub(crate) mod values;

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::execute::{Task, threads_inside};
use crate::memory::Budget;
use crate::{Error, Registry, Scenario, Status};
pub use folder::{SweepFolder, SweepResults};
use grid::Grid;
pub use parcel::Parcel;
use record::Record;
pub use record::Scope;
pub(crate) use tables::FILES;
pub use tables::SweepPoint;

/// How narrow one figure's interval must be at every point.
#[derive(Clone)]
struct Precision {
    scope: Scope,
    metric: String,
    /// Half the interval's width.
    margin: f64,
    is_relative: bool,
    max_runs: u32,
}

/// A grid of checked scenarios. Run number n has the same random streams at every point.
pub struct Sweep {
    grid: Grid,
    /// The command that repeats it, without its folder.
    command: Option<Vec<String>>,
    build: String,
    part: Option<(u32, u32)>,
    max_memory: Option<u64>,
    precision: Option<Precision>,
    threads: Option<NonZero<usize>>,
    interrupt: Arc<AtomicBool>,
    progress: Option<Box<dyn Fn(Status) + Send + Sync>>,
}

impl Sweep {
    /// Checks every point. The axes are those of the scenario's `sweep` section, and `varied`:
    /// paths with their values, such as `1s,2s` or `10..40:5`.
    pub fn new(
        scenario: &Scenario,
        varied: &[(String, String)],
        registry: &Registry,
    ) -> Result<Self, Error> {
        let grid = Grid::new(scenario, varied, registry)?;
        let (part, precision, threads, interrupt, progress) = Default::default();
        let vary =
            varied.iter().flat_map(|(path, values)| ["--vary".into(), format!("{path}={values}")]);
        let command =
            scenario.command("sweep").map(|words| words.into_iter().chain(vary).collect());
        Ok(Self {
            grid,
            command,
            build: registry.build(),
            part,
            max_memory: None,
            precision,
            threads,
            interrupt,
            progress,
        })
    }

    /// What the user should know about how the scenarios were read.
    pub fn notices(&self) -> Vec<String> {
        let notices = self.grid.points.iter().flat_map(|point| point.study.notices());
        notices.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// Makes only part `index` of `count`, counted from 1, and writes no tables.
    pub fn part(mut self, index: u32, count: u32) -> Result<Self, Error> {
        if index == 0 || index > count {
            return Err(Error::input(format!(
                "there is no part {index}/{count}; they count from 1"
            )));
        }
        self.part = Some((index, count));
        Ok(self)
    }

    /// Adds runs to each point until a figure's interval reaches no further than `margin` from
    /// its mean. The margin is a number, or a share of the mean such as `2%`.
    pub fn until(
        mut self,
        scope: Scope,
        metric: &str,
        margin: &str,
        max_runs: u32,
    ) -> Result<Self, Error> {
        let until = [
            "--until".into(),
            format!("{metric}={margin}"),
            "--max-runs".into(),
            max_runs.to_string(),
        ];
        if let Some(words) = &mut self.command {
            words.extend(until.into_iter().chain(scope.arguments()));
        }
        let percent = margin.trim().strip_suffix('%');
        let number = percent.unwrap_or(margin).trim().parse().ok().filter(|&n: &f64| n > 0.0);
        let problem = || format!("the margin `{margin}` must be above 0, such as 0.01 or 2%");
        let margin = number.ok_or_else(|| Error::input(problem()))?;
        self.grid.points.iter().try_for_each(|point| scope.row(&point.study).map(drop))?;
        let is_relative = percent.is_some();
        let margin = if is_relative { margin / 100.0 } else { margin };
        self.precision =
            Some(Precision { scope, metric: metric.into(), margin, is_relative, max_runs });
        Ok(self)
    }

    /// How many threads to use. By default, one for each core. Results never depend on it.
    pub fn threads(mut self, threads: NonZero<usize>) -> Self {
        self.threads = Some(threads);
        self
    }

    /// The most bytes that the process may hold. A run that nears it alone ends as `overloaded`.
    /// By default, nine tenths of the machine's or the container's memory.
    pub fn max_memory(mut self, bytes: u64) -> Self {
        self.max_memory = Some(bytes);
        self
    }

    /// Ends the sweep soon after `flag` is set. Finished runs are kept.
    pub fn interrupt_on(mut self, flag: Arc<AtomicBool>) -> Self {
        self.interrupt = flag;
        self
    }

    /// Calls `report` after each run.
    pub fn on_progress(mut self, report: impl Fn(Status) + Send + Sync + 'static) -> Self {
        self.progress = Some(Box::new(report));
        self
    }

    /// Takes a folder, and finds the runs of this sweep that it already holds.
    pub fn open(self, folder: impl AsRef<Path>) -> Result<SweepFolder, Error> {
        if self.part.is_some() && self.precision.is_some() {
            let fix = "run the parts first, and give --until when merging them";
            return Err(Error::input(format!("a part cannot judge a point's interval; {fix}")));
        }
        SweepFolder::open(self, folder.as_ref())
    }

    fn memory_limit(&self) -> u64 {
        Budget::new(self.max_memory).limit()
    }

    /// Makes one of some runs that go side by side. None if it was interrupted.
    fn make(&self, runs: &[(usize, u32)], number: usize, budget: &Budget) -> Option<Record> {
        let study = &self.grid.points[runs[number].0].study;
        let threads = threads_inside(study, self.threads, runs.len());
        Record::make(
            study,
            runs[number],
            Task { number, series: true, threads, interrupt: &self.interrupt, budget },
        )
    }
}
