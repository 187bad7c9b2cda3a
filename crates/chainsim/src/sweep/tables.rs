//! The tables of a sweep, folded from its saved runs in their order.

use std::fs::File;
use std::io::{self, Write};
use std::iter::Peekable;
use std::path::Path;

use chainsim_model::{Cell, Finding, Scale};
use indexmap::IndexSet;

use super::Sweep;
use super::grid::Grid;
use super::journal::SavedRuns;
use super::record::Record;
use super::sheet::{RunRow, RunRows, Sheet};
use crate::fold::{Fold, Row};
use crate::output::Claim;
use crate::output::page::REPORT;
use crate::statistics::{Estimator, Moments};
use crate::{Error, Estimate, Estimates, RunFinding};

/// All that follows from the journal, in the order of its writing.
pub(crate) const FILES: [&str; 7] = [
    "runs.csv",
    "series.csv",
    "differences.csv",
    "findings.csv",
    "summary.csv",
    "about.json",
    REPORT,
];
const ESTIMATE: [&str; 6] = ["metric", "runs", "mean", "sd", "ci95_low", "ci95_high"];

fn cells<'a>(keys: Vec<Cell<'a>>, metric: &'a str, runs: u32, found: Estimate) -> Vec<Cell<'a>> {
    keys.into_iter().chain([Cell::Text(metric)]).chain(found.cells(runs)).collect()
}

struct Tables<'a> {
    grid: &'a Grid,
    folder: &'a Path,
    estimator: Estimator,
    summary: Sheet,
    series: Sheet,
    differences: Sheet,
    findings: Sheet,
    /// Windows and metrics.
    columns: IndexSet<(String, String)>,
    /// The first point's runs, and all others.
    runs: [RunRows; 2],
}

/// What one point of a sweep found. The folder has the rest.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SweepPoint {
    /// Its value on each axis.
    pub labels: Vec<String>,
    /// How many runs the figures cover.
    pub runs: u32,
    /// Figures of the whole run.
    pub metrics: Estimates,
    /// The first finding of each kind.
    pub findings: Vec<Finding>,
}

impl<'a> Tables<'a> {
    fn new(grid: &'a Grid, folder: &'a Path) -> io::Result<Self> {
        let sheet = |keys: &[&str]| Sheet::new(folder, &grid.axes, &[keys, &ESTIMATE].concat());
        Ok(Self {
            grid,
            folder,
            estimator: Estimator::default(),
            summary: sheet(&["window", "node"])?,
            series: sheet(&["axis", "from", "to"])?,
            differences: sheet(&["window"])?,
            findings: Sheet::new(folder, &grid.axes, &["kind", "runs", "first_run", "text"])?,
            columns: IndexSet::new(),
            runs: [RunRows::new(folder)?, RunRows::new(folder)?],
        })
    }

    fn add_point(
        &mut self,
        point: usize,
        wanted: u32,
        saved: &mut SavedRuns,
    ) -> Result<SweepPoint, Error> {
        let (mut fold, mut axis, mut runs) = (Fold::default(), None, 0);
        let (folder, [first, others]) = (self.folder, &mut self.runs);
        let (own, baseline) = if point == 0 { (first, None) } else { (others, Some(first)) };
        let baseline = baseline.map(RunRows::read).transpose().map_err(Error::writing(folder))?;
        let mut differences = Differences::new(baseline.into_iter().flatten());
        for run in 0..wanted {
            if let Some(record) = saved.read(point, run)? {
                record.add_to(&mut fold);
                axis.clone_from(&record.axis);
                let row = row_of(record, self.grid, &mut self.columns);
                own.add(&row)
                    .and_then(|()| differences.add(&row))
                    .map_err(Error::writing(folder))?;
                runs += 1;
            }
        }
        let differences = differences.into_columns();
        self.add_summary(point, &fold)
            .and_then(|()| self.add_series(point, &fold, axis))
            .and_then(|()| self.add_differences(point, &differences))
            .map_err(Error::writing(folder))?;
        let labels = &self.grid.points[point].labels;
        let found = fold.findings(&self.grid.points[point].study.scales);
        let findings = found.iter().map(|RunFinding { finding, first_run, runs }| {
            let [runs, first_run] = [runs, first_run].map(|&count| Cell::Count(count.into()));
            vec![Cell::Text(&finding.kind), runs, first_run, Cell::Text(&finding.text)]
        });
        self.findings.rows(labels, findings).map_err(Error::writing(folder))?;
        Ok(SweepPoint {
            labels: labels.clone(),
            metrics: fold.estimates(
                Row::Whole,
                &self.grid.points[point].study.scales,
                &mut self.estimator,
            ),
            runs,
            findings: found.into_iter().map(|found| found.finding).collect(),
        })
    }

    fn add_summary(&mut self, point: usize, fold: &Fold) -> io::Result<()> {
        let point = &self.grid.points[point];
        let windows = point.study.driver.plan.window_names().enumerate();
        let windows = windows.map(|(index, name)| (name, "", Row::Window(index)));
        let nodes = point.study.model.environment().roster().names().iter().enumerate();
        let nodes = nodes.map(|(index, name)| ("", &**name, Row::Node(index)));
        for (window, node, row) in [("", "", Row::Whole)].into_iter().chain(windows).chain(nodes) {
            let figures = fold.figures(row, &point.study.scales, &mut self.estimator).into_iter();
            let rows = figures.map(|(metric, runs, found)| {
                cells(vec![Cell::Text(window), Cell::Text(node)], metric, runs, found)
            });
            self.summary.rows(&point.labels, rows)?;
        }
        Ok(())
    }

    fn add_series(
        &mut self,
        point: usize,
        fold: &Fold,
        axis: Option<(String, f64)>,
    ) -> io::Result<()> {
        let (point, Some((axis, width))) = (&self.grid.points[point], axis) else { return Ok(()) };
        let first = if axis == "height" { 1.0 } else { 0.0 };
        for bin in 0..fold.bins() {
            let edge = |bin: usize| super::values::rounded(width * bin as f64, 15);
            let [from, to] = [edge(bin) + first, edge(bin + 1)].map(|at| Cell::Number(Some(at)));
            let figures = fold.figures(Row::Bin(bin), &point.study.scales, &mut self.estimator);
            let rows =
                figures.into_iter().filter(|figure| figure.1 > 0).map(|(metric, runs, found)| {
                    cells(vec![Cell::Text(&axis), from, to], metric, runs, found)
                });
            self.series.rows(&point.labels, rows)?;
        }
        Ok(())
    }

    fn add_differences(&mut self, point: usize, differences: &[Moments]) -> io::Result<()> {
        let paired = self.columns.iter().zip(differences).filter(|(_, moments)| moments.count > 0);
        let rows = paired.map(|((window, metric), moments)| {
            let found = self.estimator.alone(moments, Scale::Signed);
            cells(vec![Cell::Text(window)], metric, moments.count, found)
        });
        self.differences.rows(&self.grid.points[point].labels, rows)
    }

    fn runs_sheet(&mut self) -> io::Result<Sheet> {
        let names = self.columns.iter().map(|(window, metric)| match &**window {
            "" => metric.clone(),
            _ => format!("{window}.{metric}"),
        });
        let names: Vec<String> = names.collect();
        let header = ["run", "stopped_by"].into_iter().chain(names.iter().map(String::as_str));
        let mut sheet = Sheet::new(self.folder, &self.grid.axes, &header.collect::<Vec<_>>())?;
        let [first, others] = &mut self.runs;
        for row in first.read()?.chain(others.read()?) {
            let RunRow { point, run, stop, mut figures } = row?;
            figures.resize(names.len(), None);
            let keys = [Cell::Count(run.into()), Cell::Text(&stop)];
            let cells = keys.into_iter().chain(figures.into_iter().map(Cell::Number));
            sheet.rows(&self.grid.points[point].labels, [cells.collect()])?;
        }
        Ok(sheet)
    }

    /// In the order of [`FILES`].
    fn into_files(mut self, about: &str) -> io::Result<Vec<File>> {
        let mut about_file = tempfile::tempfile_in(self.folder)?;
        about_file.write_all(about.as_bytes())?;
        let sheets =
            [self.runs_sheet()?, self.series, self.differences, self.findings, self.summary];
        sheets.into_iter().map(Sheet::into_file).chain([Ok(about_file)]).collect()
    }
}

fn row_of(record: Record, grid: &Grid, columns: &mut IndexSet<(String, String)>) -> RunRow {
    let windows = grid.points[record.point].study.driver.plan.window_names().enumerate();
    let windows = windows.map(|(row, name)| (name, record.windows.row(row)));
    let mut figures = Vec::new();
    for (window, row) in std::iter::once(("", record.whole.row(0))).chain(windows) {
        for (metric, value) in row {
            let column = columns.insert_full((window.into(), metric.into())).0;
            figures.resize(columns.len(), None);
            figures[column] = value;
        }
    }
    RunRow { point: record.point, run: record.run, stop: record.stop, figures }
}

/// A point against the first, run by run, so that the noise that they share cancels.
struct Differences<Rows: Iterator> {
    baseline: Peekable<Rows>,
    columns: Vec<Moments>,
}

impl<Rows: Iterator<Item = io::Result<RunRow>>> Differences<Rows> {
    fn new(baseline: Rows) -> Self {
        Self { baseline: baseline.peekable(), columns: Vec::new() }
    }

    /// Runs come in their order, and either point may lack some.
    fn add(&mut self, row: &RunRow) -> io::Result<()> {
        let is_due =
            |other: &io::Result<RunRow>| !other.as_ref().is_ok_and(|other| other.run > row.run);
        while let Some(other) = self.baseline.next_if(is_due).transpose()? {
            if other.run == row.run {
                self.columns.resize(self.columns.len().max(row.figures.len()), Moments::default());
                for ((sum, own), first) in
                    self.columns.iter_mut().zip(&row.figures).zip(other.figures)
                {
                    sum.add(own.zip(first).map(|(own, first)| own - first));
                }
            }
        }
        Ok(())
    }

    fn into_columns(self) -> Vec<Moments> {
        self.columns
    }
}

/// Writes the tables of each point's first `wanted` runs, and the report.
pub(super) fn write(
    sweep: &Sweep,
    claim: &Claim,
    saved: &mut SavedRuns,
    wanted: &[u32],
    interrupted: bool,
) -> Result<Vec<SweepPoint>, Error> {
    let (folder, first) = (&claim.folder, &sweep.grid.points[0].study);
    let mut tables = Tables::new(&sweep.grid, folder).map_err(Error::writing(folder))?;
    let points =
        wanted.iter().enumerate().map(|(point, &runs)| tables.add_point(point, runs, saved));
    let points = points.collect::<Result<_, _>>()?;
    let studies = Vec::from_iter(sweep.grid.points.iter().map(|point| &point.study));
    let about =
        format!("{:#}\n", crate::output::page::about(&studies, sweep.command.clone(), interrupted));
    let contents = tables.into_files(&about).map_err(Error::writing(folder))?;
    let mut files: Vec<_> = FILES.into_iter().zip(contents).collect();
    claim.replace(&mut files, &[&FILES[..], &[crate::output::THRESHOLD]].concat())?;
    crate::output::page::add_to(&claim.folder, first)?;
    Ok(points)
}
