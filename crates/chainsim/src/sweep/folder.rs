//! Making the runs that a sweep's folder lacks.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use super::journal::{Journal, Manifest};
use super::record::{Record, Sample};
use super::tables::{SweepPoint, Tables};
use super::{Parcel, Precision, Sweep, VERSION};
use crate::execute::{side_by_side, threads_inside};
use crate::output::{lock, replace_file};
use crate::statistics::Estimator;
use crate::summary::FORMAT;
use crate::{Error, Status, report};

/// With fewer, an interval is too often narrow by chance.
const LEAST_RUNS_TO_JUDGE: u32 = 10;
const MAX_RUNS: u64 = 10_000_000;

/// A sweep and its folder, which no other sweep can write to meanwhile.
pub struct SweepFolder {
    sweep: Sweep,
    journal: Journal,
    /// How many runs each point should have.
    wanted: Vec<u32>,
    failures: BTreeMap<(usize, u32), String>,
    /// Points that have the most runs allowed, and still too wide an interval.
    imprecise: Vec<usize>,
}

/// How a sweep ended.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SweepResults {
    /// The names of the axes.
    pub axes: Vec<String>,
    /// Every point; none for a part.
    pub points: Vec<SweepPoint>,
    /// Each run that failed, with the command that replays it.
    pub failures: Vec<String>,
    /// The points whose interval stayed wider than was asked for.
    pub imprecise: Vec<String>,
    /// Whether runs are still missing.
    pub interrupted: bool,
}

impl SweepFolder {
    pub(super) fn open(sweep: Sweep, folder: &Path) -> Result<Self, Error> {
        let points = &sweep.grid.points;
        let least = sweep.precision.as_ref().map_or(1, |p| p.max_runs.min(LEAST_RUNS_TO_JUDGE));
        let wanted: Vec<u32> = points.iter().map(|p| p.study.driver.plan.runs.max(least)).collect();
        if wanted.iter().map(|&runs| u64::from(runs)).sum::<u64>() > MAX_RUNS {
            return Err(Error::input(format!("a sweep has at most {MAX_RUNS} runs")));
        }
        let digests = points.iter().map(|p| Ok((p.labels.clone(), Parcel::of(&p.study)?.digest())));
        let manifest = Manifest {
            format: FORMAT,
            version: VERSION.to_owned(),
            axes: sweep.grid.axes.clone(),
            points: digests.collect::<Result<_, Error>>()?,
        };
        let journal = Journal::open(folder, manifest, sweep.part)?;
        Ok(Self { sweep, journal, wanted, failures: BTreeMap::new(), imprecise: Vec::new() })
    }

    /// Copies in the runs that another folder of the same sweep holds.
    pub fn merge(&mut self, other: impl AsRef<Path>) -> Result<(), Error> {
        self.journal.merge(other.as_ref())
    }

    /// Makes the missing runs, and writes the tables and the report.
    pub fn run(&mut self) -> Result<SweepResults, Error> {
        let (mut made, mut simulated_s) = (0, 0.0);
        loop {
            let missing = self.missing()?;
            if missing.is_empty() || self.sweep.interrupt.load(Relaxed) {
                return self.finish();
            }
            let (sweep, runs) = (&self.sweep, made + missing.len() as u32);
            let shared =
                Mutex::new((&mut self.journal, &mut self.failures, &mut made, &mut simulated_s));
            side_by_side(sweep.threads, missing.len(), |task| {
                let study = &sweep.grid.points[missing[task].0].study;
                let threads = threads_inside(study, sweep.threads, missing.len());
                let Some(record) =
                    Record::make(study, missing[task], (true, threads), &sweep.interrupt)
                else {
                    return Ok(false);
                };
                let line = record.to_line();
                let (journal, failures, made, simulated_s) = &mut *lock(&shared);
                keep(&record, &line, journal, failures)?;
                **made += 1;
                **simulated_s += record.simulated_s;
                if let Some(report) = &sweep.progress {
                    let done = f64::from(**made) / f64::from(runs);
                    report(Status { runs_done: **made, runs, done, simulated_s: **simulated_s });
                }
                Ok(true)
            })?;
        }
    }

    /// The points and runs to make next. Every point gets its early runs first.
    #[doc(hidden)]
    pub fn missing(&mut self) -> Result<Vec<(usize, u32)>, Error> {
        let (index, count) = self.sweep.part.unwrap_or((1, 1));
        loop {
            let all = self.wanted.iter().enumerate();
            let all = all.flat_map(|(point, &runs)| (0..runs).map(move |run| (point, run)));
            let own = all.skip(index as usize - 1).step_by(count as usize);
            let is_made = |key: &(usize, u32)| {
                self.journal.has(key.0, key.1) || self.failures.contains_key(key)
            };
            let mut missing: Vec<_> = own.filter(|key| !is_made(key)).collect();
            missing.sort_by_key(|&(_, run)| run);
            if !missing.is_empty() || !self.want_more()? {
                return Ok(missing);
            }
        }
    }

    /// Gives half as many runs again to each point whose interval is too wide. It goes by the runs
    /// wanted, not by those saved, so a resumed sweep ends where an unbroken one does.
    fn want_more(&mut self) -> Result<bool, Error> {
        let Some(precision) = self.sweep.precision.clone() else { return Ok(false) };
        let (before, mut estimator) = (self.wanted.clone(), Estimator::default());
        self.imprecise.clear();
        for (point, &runs) in before.iter().enumerate() {
            if self.is_precise(point, &precision, &mut estimator)? {
                continue;
            }
            let has_failed = self.failures.keys().any(|key| key.0 == point);
            if runs >= precision.max_runs || has_failed {
                self.imprecise.push(point);
            } else {
                self.wanted[point] = runs.saturating_add(runs.div_ceil(2)).min(precision.max_runs);
            }
        }
        Ok(self.wanted != before)
    }

    fn is_precise(
        &mut self,
        point: usize,
        precision: &Precision,
        estimator: &mut Estimator,
    ) -> Result<bool, Error> {
        let study = &self.sweep.grid.points[point].study;
        let row = precision.scope.row(study)?;
        let mut sample = Sample::new(study.scales.of(&precision.metric), row);
        for run in 0..self.wanted[point] {
            if let Some(record) = self.journal.read(point, run)? {
                sample.add(record.figure(row, &precision.metric)?, sample.exposure_in(&record));
            }
        }
        let found = sample.estimate(estimator);
        Ok(found.mean.zip(found.ci95).is_some_and(|(mean, [low, high])| {
            let scale = if precision.is_relative { mean.abs() } else { 1.0 };
            (mean - low).max(high - mean) <= precision.margin * scale
        }))
    }

    /// A point, packed for another machine.
    #[doc(hidden)]
    pub fn parcel(&self, point: usize) -> Result<Parcel, Error> {
        Parcel::of(&self.sweep.grid.points[point].study)
    }

    /// Saves a run that [`Parcel::run`] made.
    #[doc(hidden)]
    pub fn add(&mut self, line: &str) -> Result<(), Error> {
        let record = serde_json::from_str(line).map_err(Error::input)?;
        keep(&record, line, &mut self.journal, &mut self.failures)
    }

    fn finish(&mut self) -> Result<SweepResults, Error> {
        let interrupted = !self.missing()?.is_empty();
        let (grid, mut points) = (&self.sweep.grid, Vec::new());
        if self.sweep.part.is_none() {
            let mut tables = Tables::new(grid);
            for (point, &wanted) in self.wanted.iter().enumerate() {
                points.push(tables.add_point(point, wanted, &mut self.journal)?);
            }
            let (folder, first) = (&self.journal.folder, &grid.points[0].study);
            tables.write(folder)?;
            let about = report::about(first, self.sweep.command.clone(), interrupted);
            replace_file(&folder.join("about.json"), format!("{about:#}\n"))?;
            report::add_to(folder, first)?;
        }
        let failure = |(&(point, run), message): (&(usize, u32), &String)| {
            let path = self.journal.folder.join(format!("failed-point-{point}.yaml"));
            fs::write(&path, grid.points[point].study.resolved()).map_err(Error::writing(&path))?;
            let path = path.to_string_lossy();
            let replay = format!("chainsim run {} --only-run {run}", shell_words::quote(&path));
            Ok(format!(
                "at {}, run {run} failed: {message}; replay it with: {replay}",
                grid.name_of(point)
            ))
        };
        Ok(SweepResults {
            axes: grid.axes.clone(),
            points,
            failures: self.failures.iter().map(failure).collect::<Result<_, Error>>()?,
            imprecise: self.imprecise.iter().map(|&point| grid.name_of(point)).collect(),
            interrupted,
        })
    }
}

/// A failure is not saved, so the same command tries that run again.
fn keep(
    record: &Record,
    line: &str,
    journal: &mut Journal,
    failures: &mut BTreeMap<(usize, u32), String>,
) -> Result<(), Error> {
    let Some(message) = &record.failure else { return journal.save(record, line) };
    failures.insert((record.point, record.run), message.clone());
    Ok(())
}
