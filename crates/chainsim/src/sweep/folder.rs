//! Making the runs that a sweep's folder lacks.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use super::journal::{JOURNALS, Journal, SavedRuns};
use super::manifest::{MANIFEST, Manifest};
use super::record::Record;
use super::tables::{self, FILES, SweepPoint};
use super::{Parcel, Precision, Sweep, replay};
use crate::execute::side_by_side;
use crate::fold::Fold;
use crate::locking::lock;
use crate::memory::Budget;
use crate::output::Claim;
use crate::statistics::Estimator;
use crate::{Error, Status};

/// With fewer, an interval is too often narrow by chance.
const LEAST_RUNS_TO_JUDGE: u32 = 10;
const MAX_RUNS: u64 = 10_000_000;

/// A sweep and its folder, which no other sweep can write to meanwhile.
pub struct SweepFolder {
    sweep: Sweep,
    manifest: Manifest,
    journal: Journal,
    claim: Claim,
    notices: Vec<String>,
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
        let (manifest, claim) = (Manifest::of(&sweep)?, Claim::take(folder, sweep.part.is_some())?);
        if claim.holds("summary.json") || !claim.holds(MANIFEST) && claim.holds(JOURNALS) {
            let problem = "holds results that are not a sweep's; choose another folder";
            return Err(Error::input(format!("{} {problem}", folder.display())));
        }
        claim.refuse_strangers(&FILES)?;
        if !claim.holds(MANIFEST) {
            manifest.write(folder)?;
        }
        let mut notices = Vec::new();
        if let Some(found) = manifest.other_build_in(folder)? {
            notices.extend(take_over(&sweep, &claim, &found)?);
            manifest.write(folder)?;
        }
        let journal = Journal::open(&claim, sweep.part, || sweep.memory_limit())?;
        let (failures, imprecise) = Default::default();
        Ok(Self { sweep, manifest, journal, claim, notices, wanted, failures, imprecise })
    }

    /// What the user should know about the runs that were found.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// Copies in the runs that another folder of the same sweep holds.
    pub fn merge(&mut self, other: impl AsRef<Path>) -> Result<(), Error> {
        let other = other.as_ref();
        let found = self.manifest.other_build_in(other)?;
        let mut saved = SavedRuns::find(other, || self.sweep.memory_limit())?;
        if let Some(found) = found {
            if let Some(difference) = replay::first_difference(&self.sweep, &mut saved)? {
                return Err(refuse_to_mix(other, &found, &difference));
            }
            self.notices.push(agreement(other, &found));
        }
        self.journal.merge(saved)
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
            let budget = Budget::new(sweep.max_memory);
            let shared =
                Mutex::new((&mut self.journal, &mut self.failures, &mut made, &mut simulated_s));
            side_by_side(sweep.threads, missing.len(), |task| {
                let Some(record) = sweep.make(&missing, task, &budget) else { return Ok(false) };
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
                self.journal.saved.has(key.0, key.1) || self.failures.contains_key(key)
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
        let mut fold = Fold::default();
        for run in 0..self.wanted[point] {
            if let Some(record) = self.journal.saved.read(point, run)? {
                record.figure(row, &precision.metric)?;
                record.add_to(&mut fold);
            }
        }
        let found =
            fold.estimate(row, &precision.metric, study.scales.of(&precision.metric), estimator);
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

    /// Notes a run that another machine could not make.
    #[doc(hidden)]
    pub fn fail(&mut self, point: usize, run: u32, message: String) {
        self.failures.insert((point, run), message);
    }

    fn finish(&mut self) -> Result<SweepResults, Error> {
        let interrupted = !self.missing()?.is_empty();
        let (grid, mut points) = (&self.sweep.grid, Vec::new());
        if self.sweep.part.is_none() {
            points = tables::write(
                &self.sweep,
                &self.claim,
                &mut self.journal.saved,
                &self.wanted,
                interrupted,
            )?;
        }
        let failure = |(&(point, run), message): (&(usize, u32), &String)| {
            let folder = self.claim.folder.join(format!("failed-point-{point}"));
            let path = Parcel::of(&grid.points[point].study)?.unpack(&folder)?;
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

fn agreement(folder: &Path, found: &Manifest) -> String {
    format!(
        "note: another build of chainsim ({}) made the runs in {}; this one repeated a tenth of them exactly, and goes on from them",
        found.version,
        folder.display()
    )
}

fn refuse_to_mix(folder: &Path, found: &Manifest, difference: &str) -> Error {
    Error::input(format!(
        "{0} holds runs of another build of chainsim ({1}) or of another scenario, and they are not \
         mixed with this one's: {difference}. They stay as they are, and `chainsim report {0}` shows \
         them; give this sweep another folder",
        folder.display(),
        found.version
    ))
}

/// Lets this build go on from another's runs, if it repeats them. If not, it sees that they open.
fn take_over(sweep: &Sweep, claim: &Claim, found: &Manifest) -> Result<Option<String>, Error> {
    let folder = &claim.folder;
    if sweep.part.is_some() {
        return Err(Error::input(format!(
            "another build of chainsim ({}) writes to {}; give this part a folder of its own, and --merge them",
            found.version,
            folder.display()
        )));
    }
    let mut saved = SavedRuns::find(folder, || 0)?;
    let Some(difference) = replay::first_difference(sweep, &mut saved)? else {
        return Ok((!saved.is_empty()).then(|| agreement(folder, found)));
    };
    if !claim.holds("summary.csv") {
        let count = |point| saved.runs_of(point).next_back().map_or(0, |(_, run)| run + 1);
        let counts: Vec<u32> = (0..sweep.grid.points.len()).map(count).collect();
        tables::write(sweep, claim, &mut saved, &counts, true)?;
    }
    Err(refuse_to_mix(folder, found, &difference))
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
