//! Finding the value of a setting at which a figure crosses a level, or another figure.

use std::collections::HashMap;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use chainsim_model::Scale;
use chainsim_settings::in_base_unit;
use serde::Serialize;
use serde_json::json;

use crate::execute::{Task, side_by_side, threads_inside};
use crate::fold::{Fold, Row};
use crate::locking::lock;
use crate::memory::Budget;
use crate::output::page::REPORT;
use crate::output::{Claim, THRESHOLD, refuse_to_overwrite};
use crate::statistics::Estimator;
use crate::sweep::record::Record;
use crate::sweep::values::{Range, rounded};
use crate::{Error, Estimate, Registry, Scenario, Scope, Status, Study, sweep};

/// The figure less its target, under a name that no figure has.
const DIFFERENCE: &str = "";
const SCAN_STEPS: u32 = 8;
const HALVINGS: u32 = 9;
/// For the crossing, and for each end of its interval.
const NARROWINGS: u32 = 3 * HALVINGS;
/// For a scenario of one run, which has no interval.
const DEFAULT_RUNS: u32 = 20;

/// A search for a crossing. Every value is tried with the same random streams.
pub struct Threshold {
    scenario: Scenario,
    path: String,
    range: Range,
    scope: Scope,
    metric: String,
    target: String,
    threads: Option<NonZero<usize>>,
    max_memory: Option<u64>,
    interrupt: Arc<AtomicBool>,
    progress: Option<Box<dyn Fn(Status) + Send + Sync>>,
    folder: Option<PathBuf>,
    overwrite: bool,
}

/// What a search found. Values are in the unit of its range.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Crossing {
    /// The version of this format.
    pub format: u32,
    /// Where the mean first crosses; none if it does not do so beyond the noise.
    pub value: Option<f64>,
    /// The nearest values at which the figure is on either side with 95 % confidence.
    pub ci95: Option<[f64; 2]>,
    /// The same in plain words.
    pub text: String,
    /// Every value tried, in order, with the figure less its target.
    pub tried: Vec<(f64, Estimate)>,
}

struct Search<'a> {
    threshold: &'a Threshold,
    registry: &'a Registry,
    takes_fractions: bool,
    tried: HashMap<u64, Estimate>,
    runs: u32,
    /// The most that are still to be tried.
    values_left: u32,
    /// Runs, and their simulated seconds.
    made: Mutex<(u32, f64)>,
}

/// 1 or -1 if a difference is beyond the noise, and else 0.
fn side(difference: Estimate) -> i8 {
    difference.ci95.map_or(0, |[low, high]| i8::from(low > 0.0) - i8::from(high < 0.0))
}

/// A level such as `5%` or `500ms` as a number in the figure's own unit. A name stays as it is.
fn plain_level(target: &str, metric: &str) -> Result<String, Error> {
    let units = [("%", ""), ("s", "_s"), ("B", "_bytes"), ("1/s", "_tps"), ("H/s", "_hs")];
    match in_base_unit(&[target]) {
        None | Some(("", _)) => Ok(target.to_owned()),
        Some((unit, level)) if units.iter().any(|own| own.0 == unit && metric.ends_with(own.1)) => {
            Ok(rounded(level[0] / if unit == "%" { 100.0 } else { 1.0 }, 14).to_string())
        }
        Some(_) => Err(Error::input(format!("`{target}` is not in a unit of `{metric}`"))),
    }
}

impl Threshold {
    /// Varies `path` over a range such as `1s..20s`. `target` is a number, which may have a unit, or
    /// a figure's name.
    pub fn new(
        scenario: &Scenario,
        (path, range): (&str, &str),
        scope: Scope,
        metric: &str,
        target: &str,
    ) -> Result<Self, Error> {
        let expected = || Err(format!("expected a range such as 1s..20s, not `{range}`"));
        Ok(Self {
            scenario: scenario.clone(),
            path: path.to_owned(),
            range: Range::parse(range).unwrap_or_else(expected).map_err(Error::input)?,
            scope,
            metric: metric.to_owned(),
            target: plain_level(target.trim(), metric)?,
            threads: None,
            max_memory: None,
            interrupt: Arc::default(),
            progress: None,
            folder: None,
            overwrite: false,
        })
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

    /// Calls `report` after each run. A search may end before the runs that it foresees.
    pub fn on_progress(mut self, report: impl Fn(Status) + Send + Sync + 'static) -> Self {
        self.progress = Some(Box::new(report));
        self
    }

    /// Ends the search with [`Error::Interrupted`] soon after `flag` is set.
    pub fn interrupt_on(mut self, flag: Arc<AtomicBool>) -> Self {
        self.interrupt = flag;
        self
    }

    /// Saves the result and its report in a folder. If that is a sweep's, its curves show it.
    pub fn save_to(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    /// Whether an earlier result may be replaced. By default that is an error.
    pub fn overwrite(mut self, overwrite: bool) -> Self {
        self.overwrite = overwrite;
        self
    }

    /// Scans the range, and narrows the first crossing by halving.
    pub fn find(&self, registry: &Registry) -> Result<Crossing, Error> {
        let Some(folder) = &self.folder else { return self.search(registry) };
        let first = self.study_at(self.range.from, registry)?;
        let claim = Claim::take(folder, false)?;
        if claim.holds("summary.json") {
            return Err(Error::input(format!(
                "{} holds the results of a run; choose another folder",
                folder.display()
            )));
        }
        claim.refuse_strangers(&[THRESHOLD, REPORT])?;
        let taken =
            if claim.holds("sweep.json") || claim.holds(THRESHOLD) { THRESHOLD } else { REPORT };
        if claim.holds(taken) && !self.overwrite {
            return Err(refuse_to_overwrite(&folder.join(taken)));
        }
        let found = self.search(registry)?;
        self.save(&found, &claim, &first)?;
        Ok(found)
    }

    fn save(&self, found: &Crossing, claim: &Claim, first: &Study) -> Result<(), Error> {
        let Self { path, range, scope, metric, target, .. } = self;
        let vary = format!("{path}={}..{}", range.text_at(range.from), range.text_at(range.to));
        let flags = ["--vary", &vary, "--metric", metric, "--crosses", target].map(String::from);
        let command = self
            .scenario
            .command("threshold")
            .map(|words| [words, flags.into(), scope.arguments()].concat());
        let mut saved = json!(found);
        for (key, text) in
            [("path", path), ("unit", &range.unit), ("metric", metric), ("target", target)]
        {
            saved[key] = json!(text);
        }
        match scope {
            Scope::Whole => {}
            Scope::Node(name) => saved["node"] = json!(name),
            Scope::Window(name) => saved["window"] = json!(name),
        }
        saved["about"] = crate::output::page::about(&[first], command, false);
        claim.replace(
            &mut [(THRESHOLD, std::io::Cursor::new(format!("{saved:#}\n")))],
            &[&sweep::FILES[..], &[THRESHOLD]].concat(),
        )?;
        crate::output::page::add_to(&claim.folder, first)
    }

    fn search(&self, registry: &Registry) -> Result<Crossing, Error> {
        let Range { from, to, .. } = self.range;
        self.study_at(from, registry)?;
        self.study_at(to, registry)?;
        let takes_fractions =
            !self.range.has_whole_ends() || self.study_at(from + 0.5, registry).is_ok();
        let mut search = Search {
            threshold: self,
            registry,
            takes_fractions,
            tried: HashMap::new(),
            runs: 0,
            values_left: SCAN_STEPS + 1 + NARROWINGS,
            made: Mutex::default(),
        };
        let (mut last_sure, mut bracket) = (None, None);
        for step in 0..=SCAN_STEPS {
            let value =
                search.nearest(from + (to - from) * f64::from(step) / f64::from(SCAN_STEPS));
            match (last_sure, side(search.difference(value)?)) {
                (_, 0) => {}
                (Some((left, before)), now) if now != before => {
                    bracket = Some(([left, value], before));
                    break;
                }
                (_, now) => last_sure = Some((value, now)),
            }
        }
        let Some((ends, before)) = bracket else { return Ok(search.no_crossing()) };
        search.values_left = NARROWINGS;
        let is_before = |found: Estimate| found.mean.is_some_and(|m| m * f64::from(before) > 0.0);
        let [below, above] = search.narrow(ends, is_before)?;
        let low = search.narrow([ends[0], above], |found| side(found) == before)?[0];
        let high = search.narrow([below, ends[1]], |found| side(found) != -before)?[1];
        let value = if takes_fractions { search.nearest(below.midpoint(above)) } else { above };
        let Self { metric, target, path, .. } = self;
        let way = if before < 0 { "rises above" } else { "falls below" };
        let [at, least, most] =
            [value, low, high].map(|value| self.range.text_at(rounded(value, 5)));
        let interval =
            format!("95 % interval {least} to {most}; {} runs at each value", search.runs);
        let text = format!("{metric} {way} {target} at {path}={at} ({interval}).");
        Ok(search.crossing(Some((value, [low, high])), text))
    }

    fn study_at(&self, value: f64, registry: &Registry) -> Result<Study, Error> {
        let (mut scenario, text) = (self.scenario.clone(), self.range.text_at(value));
        let label = format!("--vary {}={text}", self.path);
        scenario.set_value(&self.path, scenario.parse_value(&text, label)?)?;
        Study::with_registry(&scenario, registry)
    }
}

impl Search<'_> {
    fn nearest(&self, value: f64) -> f64 {
        if self.takes_fractions { rounded(value, 8) } else { value.round() }
    }

    fn difference(&mut self, value: f64) -> Result<Estimate, Error> {
        self.values_left = self.values_left.saturating_sub(1);
        if let Some(&known) = self.tried.get(&value.to_bits()) {
            return Ok(known);
        }
        let Threshold { scope, metric, target, threads, interrupt, .. } = self.threshold;
        let study = self.threshold.study_at(value, self.registry)?;
        let row = scope.row(&study)?;
        let level = target.parse::<f64>().ok();
        self.runs = Some(study.driver.plan.runs).filter(|&runs| runs > 1).unwrap_or(DEFAULT_RUNS);
        let inside = threads_inside(&study, *threads, self.runs as usize);
        let scale = if level.is_some() { study.scales.of(metric) } else { Scale::Signed };
        let budget = Budget::new(self.threshold.max_memory);
        let values = Mutex::new(vec![(None, None); self.runs as usize]);
        side_by_side(*threads, self.runs as usize, |run| {
            let task = Task {
                number: run,
                series: false,
                threads: inside.clone(),
                interrupt,
                budget: &budget,
            };
            let record = Record::make(&study, (0, run as u32), task).ok_or(Error::Interrupted)?;
            self.report(record.simulated_s);
            if let Some(failure) = &record.failure {
                let message = format!("{failure} (at {}={value})", self.threshold.path);
                return Err(Error::Run { run: run as u32, message });
            }
            let other = if level.is_some() { Some(0.0) } else { record.figure(row, target)? };
            let difference = record.figure(row, metric)?.zip(other).map(|(a, b)| a - b);
            let trials =
                scale.exposure().and_then(|name| record.figure(row.of_trials(), name).ok()?);
            lock(&values)[run] = (difference, trials);
            Ok(true)
        })?;
        let mut fold = Fold::default();
        for &(difference, trials) in lock(&values).iter() {
            fold.add_row(
                Row::Whole,
                [(DIFFERENCE, difference)]
                    .into_iter()
                    .chain(scale.exposure().map(|name| (name, trials))),
            );
        }
        let found = fold.estimate(Row::Whole, DIFFERENCE, scale, &mut Estimator::default());
        let less = |value: f64| value - level.unwrap_or(0.0);
        let found =
            Estimate { mean: found.mean.map(less), ci95: found.ci95.map(|c| c.map(less)), ..found };
        self.tried.insert(value.to_bits(), found);
        Ok(found)
    }

    fn report(&self, run_s: f64) {
        let Some(report) = &self.threshold.progress else { return };
        let (runs_done, simulated_s) = &mut *lock(&self.made);
        (*runs_done, *simulated_s) = (*runs_done + 1, *simulated_s + run_s);
        let runs = (self.tried.len() as u32 + 1 + self.values_left).saturating_mul(self.runs);
        let done = f64::from(*runs_done) / f64::from(runs);
        report(Status { runs_done: *runs_done, runs, done, simulated_s: *simulated_s });
    }

    /// Moves two values together, keeping one for which `is_left` holds and one for which not.
    fn narrow(
        &mut self,
        mut ends: [f64; 2],
        is_left: impl Fn(Estimate) -> bool,
    ) -> Result<[f64; 2], Error> {
        for _ in 0..HALVINGS {
            let middle = self.nearest(ends[0].midpoint(ends[1]));
            ends[usize::from(!is_left(self.difference(middle)?))] = middle;
        }
        Ok(ends)
    }

    fn no_crossing(&self) -> Crossing {
        let Threshold { metric, target, path, range, .. } = self.threshold;
        let all = |wanted: i8| self.tried.values().all(|&found| side(found) == wanted);
        let reason = if all(1) || all(-1) {
            format!("{metric} stays {} {target}", if all(1) { "above" } else { "below" })
        } else if self.tried.values().all(|found| found.mean.is_none()) {
            format!("{metric} has no value there")
        } else {
            format!(
                "{metric} is not on both sides of {target} beyond the noise of {} runs",
                self.runs
            )
        };
        let [from, to] = [range.from, range.to].map(|value| range.text_at(value));
        self.crossing(None, format!("No crossing for {path} from {from} to {to}: {reason}."))
    }

    fn crossing(&self, found: Option<(f64, [f64; 2])>, text: String) -> Crossing {
        let mut tried: Vec<_> =
            self.tried.iter().map(|(&at, &d)| (f64::from_bits(at), d)).collect();
        tried.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (value, ci95) = found.unzip();
        Crossing { format: crate::summary::FORMAT, value, ci95, text, tried }
    }
}
