//! A checked scenario, with the options for running it.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use chainsim_engine::Gauge;
use chainsim_model::{
    AnyObserver, Driver, Event, EventType, Figure, Input, Observer, Plan, TableLayout,
};
use chainsim_node::Model;
use chainsim_settings::{same_key, unknown};

use crate::output::table_choice::{self, TableChoice};
use crate::statistics::Scales;
use crate::{Error, Registry, Scenario};

type MakeObserver = Box<dyn Fn(u32) -> Box<dyn AnyObserver> + Send + Sync>;

/// A checked scenario, ready to run.
pub struct Study {
    own_notices: Vec<String>,
    pub(crate) protocol: &'static str,
    pub(crate) tables: &'static [TableLayout],
    pub(crate) table_choice: TableChoice,
    pub(crate) has_chosen_tables: bool,
    pub(crate) keeps_runs: bool,
    pub(crate) figures: Vec<Figure>,
    pub(crate) scales: Scales,
    pub(crate) digest: Option<&'static str>,
    pub(crate) model: Box<dyn Model>,
    pub(crate) driver: Driver,
    pub(crate) threads: Option<NonZero<usize>>,
    pub(crate) max_memory: Option<u64>,
    pub(crate) plain: bool,
    pub(crate) saves_tables_only: bool,
    /// Where to count the work of threads inside a run, and whether to use them at any cost.
    pub(crate) gauge: Option<(Arc<Gauge>, bool)>,
    pub(crate) first_run: u32,
    pub(crate) folder: Option<PathBuf>,
    pub(crate) trace: Option<(PathBuf, TraceFormat)>,
    pub(crate) trace_kinds: Option<Vec<&'static str>>,
    pub(crate) overwrite: bool,
    pub(crate) observers: Vec<MakeObserver>,
    pub(crate) interrupt: Arc<AtomicBool>,
    pub(crate) progress: Option<Box<dyn Fn(Status) + Send + Sync>>,
}

impl Study {
    /// Checks a scenario of a built-in family, and reads the files that it names.
    pub fn new(scenario: &Scenario) -> Result<Self, Error> {
        Self::with_registry(scenario, &Registry::default())
    }

    /// Checks a scenario of any family in the registry.
    pub fn with_registry(scenario: &Scenario, registry: &Registry) -> Result<Self, Error> {
        let mut tree = scenario.expand()?;
        Plan::check_format(&tree)?;
        let family = registry.choose(&tree)?;
        let mut outline = family.outline();
        tree.expect_keys(
            &[&Plan::SECTIONS[..], &outline.sections, &["protocol", "vars", "sweep"]].concat(),
        )?;
        family.fill_in(&mut tree)?;
        let (mut plan, assignments) = Plan::read(&mut tree, &outline.changeable)?;
        let model =
            family.prepare(Input { tree: &tree, plan: &plan, assignments: &assignments })?;
        model.adapt(&mut outline.figures);
        if tree.parse_at::<Option<u64>>("seed")?.is_none() {
            plan.seed = model.environment().default_seed.unwrap_or(plan.seed);
        }
        Ok(Self {
            own_notices: plan.about.notices(&outline, &plan, model.environment().roster()),
            protocol: outline.name,
            tables: outline.tables,
            table_choice: table_choice::usual(outline.tables),
            has_chosen_tables: false,
            keeps_runs: true,
            scales: Scales::new(&outline.figures),
            digest: outline.digest,
            driver: Driver::new(plan, model.environment().roster(), &outline, &tree)?,
            figures: outline.figures,
            model,
            threads: None,
            max_memory: None,
            plain: false,
            saves_tables_only: false,
            gauge: None,
            first_run: 0,
            folder: None,
            trace: None,
            trace_kinds: None,
            overwrite: false,
            observers: Vec::new(),
            interrupt: Arc::default(),
            progress: None,
        })
    }

    /// The name of its protocol family.
    pub fn protocol(&self) -> &'static str {
        self.protocol
    }

    /// What the user should know about how the scenario was read.
    pub fn notices(&self) -> Vec<String> {
        [
            self.model.environment().notices.clone(),
            self.driver.plan.notices(),
            self.own_notices.clone(),
        ]
        .concat()
    }

    /// How many threads to use. By default, one for each core. Runs go side by side, and threads
    /// that are left over go inside them. Results never depend on it.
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

    /// Makes just one run, with the random streams of run number `run`.
    pub fn only_run(mut self, run: u32) -> Self {
        (self.first_run, self.driver.plan.runs) = (run, 1);
        self
    }

    /// Saves the summary, the resolved scenario, the tables and the report in a folder.
    pub fn save_to(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    /// Chooses the detailed tables to save, and their runs: `all`, `none`, or a list such as
    /// `blocks,transactions:0..4`. By default it saves all of them, for the first run.
    pub fn tables(mut self, choice: &str) -> Result<Self, Error> {
        self.table_choice = table_choice::read(choice, self.tables, self.driver.plan.runs)?;
        self.has_chosen_tables = true;
        Ok(self)
    }

    /// Leaves [`Results::runs`](crate::Results::runs) empty, so that memory does not grow with the
    /// number of runs. A folder's `runs.csv` still has them.
    pub fn without_single_runs(mut self) -> Self {
        self.keeps_runs = false;
        self
    }

    /// Writes every event as JSON Lines, compressed if the name ends in `.gz`.
    pub fn trace_to(self, file: impl Into<PathBuf>) -> Self {
        self.trace_as(TraceFormat::Versioned, file)
    }

    /// Writes every event in a format of your choice, compressed if the name ends in `.gz`.
    pub fn trace_as(mut self, format: TraceFormat, file: impl Into<PathBuf>) -> Self {
        self.trace = Some((file.into(), format));
        self
    }

    /// Keeps only these kinds of event in the trace. The others are never made.
    pub fn trace_only(mut self, kinds: &[impl AsRef<str>]) -> Result<Self, Error> {
        let known = || self.model.event_type().kinds.iter().copied();
        let find = |name: &str| {
            let kind = known().find(|kind| same_key(kind, name));
            kind.ok_or_else(|| Error::input(unknown("kind of event", name, known())))
        };
        let kinds =
            kinds.iter().map(|name| find(name.as_ref().trim())).collect::<Result<_, _>>()?;
        self.trace_kinds = Some(kinds);
        Ok(self)
    }

    /// Whether earlier results may be replaced. By default that is an error.
    pub fn overwrite(mut self, overwrite: bool) -> Self {
        self.overwrite = overwrite;
        self
    }

    /// Takes no shortcut. It is slower and gives the same results, which is what tests check.
    #[doc(hidden)]
    pub fn plain(mut self) -> Self {
        self.plain = true;
        self
    }

    /// Saves no workbook and no report. They follow from the rest, and take most of a test's time.
    #[doc(hidden)]
    pub fn tables_only(mut self) -> Self {
        self.saves_tables_only = true;
        self
    }

    /// Counts the work of threads inside a run. If `is_eager`, they are used even where they do
    /// not pay or have no core. It is for tests and benchmarks.
    #[doc(hidden)]
    pub fn gauged(mut self, gauge: Arc<Gauge>, is_eager: bool) -> Self {
        self.gauge = Some((gauge, is_eager));
        self
    }

    /// Ends the study soon after `flag` is set, and keeps what there is.
    pub fn interrupt_on(mut self, flag: Arc<AtomicBool>) -> Self {
        self.interrupt = flag;
        self
    }

    /// Calls `report` about ten times a second.
    pub fn on_progress(mut self, report: impl Fn(Status) + Send + Sync + 'static) -> Self {
        self.progress = Some(Box::new(report));
        self
    }

    /// Gives each run an observer, which `make` makes from the run's number.
    pub fn observe<O: Observer>(
        mut self,
        make: impl Fn(u32) -> O + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        self.check_kinds::<O::Event>(make(0).kinds())?;
        self.observers.push(Box::new(move |run| Box::new(make(run))));
        Ok(self)
    }

    pub(crate) fn check_kinds<E: Event>(&self, kinds: &[&str]) -> Result<(), Error> {
        if self.model.event_type() != EventType::of::<E>() {
            return Err(Error::input(format!("these are not the events of `{}`", self.protocol)));
        }
        match kinds.iter().find(|kind| !E::KINDS.contains(kind)) {
            Some(kind) => {
                Err(Error::input(unknown("kind of event", kind, E::KINDS.iter().copied())))
            }
            None => Ok(()),
        }
    }
}

/// What a trace file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TraceFormat {
    /// JSON Lines: a header, then each run's events and the reason for its end.
    Versioned,
    /// The events of one run and nothing else, as sim-rs writes them: CBOR if the name says
    /// `.cbor`, else JSON Lines. As it cannot tell how it ended, one that is cut short is kept
    /// under another name.
    Bare {
        /// Whether the run is meant to last until it is interrupted.
        open_ended: bool,
    },
}

/// How far a study has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Status {
    /// Runs that have finished.
    pub runs_done: u32,
    /// Runs in all.
    pub runs: u32,
    /// The share of the work that is done, from 0 to 1.
    pub done: f64,
    /// Seconds simulated so far, over all runs.
    pub simulated_s: f64,
}
