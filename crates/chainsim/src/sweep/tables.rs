//! The tables of a sweep, folded from its saved runs in their order.

use chainsim_model::{Cell, Finding, Scale, TableWriter};
use indexmap::IndexSet;

use super::Sweep;
use super::grid::Grid;
use super::journal::SavedRuns;
use super::record::Record;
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

/// A CSV file whose rows start with a point's labels.
struct Sheet(Vec<u8>);

impl Sheet {
    fn new(grid: &Grid, columns: &[&str]) -> Self {
        let mut sheet = Self(Vec::new());
        sheet.rows(&grid.axes, [columns.iter().map(|name| Cell::Text(name)).collect()]);
        sheet
    }

    fn rows<'a>(&mut self, labels: &'a [String], rows: impl IntoIterator<Item = Vec<Cell<'a>>>) {
        let mut table = TableWriter::new(&mut self.0, None);
        // As text, a negative number would be guarded like a formula.
        let cell = |label: &'a String| match label.parse() {
            Ok(number) if number < 0.0 => Cell::Number(Some(number)),
            _ => Cell::Text(label),
        };
        for row in rows {
            table.row(&labels.iter().map(cell).chain(row).collect::<Vec<_>>());
        }
    }
}

fn cells<'a>(keys: Vec<Cell<'a>>, metric: &'a str, runs: u32, found: Estimate) -> Vec<Cell<'a>> {
    keys.into_iter().chain([Cell::Text(metric)]).chain(found.cells(runs)).collect()
}

/// A run's figures, each with the number of its column.
type RunFigures = Vec<(usize, Option<f64>)>;

struct Tables<'a> {
    grid: &'a Grid,
    estimator: Estimator,
    summary: Sheet,
    series: Sheet,
    differences: Sheet,
    findings: Sheet,
    /// Windows and metrics; [`RunFigures`] refer to these by number.
    columns: IndexSet<(String, String)>,
    runs: Vec<(usize, u32, String, RunFigures)>,
    /// The first point's figures, by run and column.
    baseline: std::collections::HashMap<(u32, usize), f64>,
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
    fn new(grid: &'a Grid) -> Self {
        let sheet = |keys: &[&str]| Sheet::new(grid, &[keys, &ESTIMATE].concat());
        Self {
            grid,
            estimator: Estimator::default(),
            summary: sheet(&["window", "node"]),
            series: sheet(&["axis", "from", "to"]),
            differences: sheet(&["window"]),
            findings: Sheet::new(grid, &["kind", "runs", "first_run", "text"]),
            columns: IndexSet::new(),
            runs: Vec::new(),
            baseline: Default::default(),
        }
    }

    fn add_point(
        &mut self,
        point: usize,
        wanted: u32,
        saved: &mut SavedRuns,
    ) -> Result<SweepPoint, Error> {
        let (mut fold, first) = (Fold::default(), self.runs.len());
        let mut axis = None;
        for run in 0..wanted {
            if let Some(record) = saved.read(point, run)? {
                record.add_to(&mut fold);
                axis.clone_from(&record.axis);
                self.add_run(record);
            }
        }
        self.add_summary(point, &fold);
        self.add_series(point, &fold, axis);
        self.add_differences(point, first);
        let labels = &self.grid.points[point].labels;
        let found = fold.findings(&self.grid.points[point].study.scales);
        let findings = found.iter().map(|RunFinding { finding, first_run, runs }| {
            let [runs, first_run] = [runs, first_run].map(|&count| Cell::Count(count.into()));
            vec![Cell::Text(&finding.kind), runs, first_run, Cell::Text(&finding.text)]
        });
        self.findings.rows(labels, findings);
        Ok(SweepPoint {
            labels: labels.clone(),
            metrics: fold.estimates(
                Row::Whole,
                &self.grid.points[point].study.scales,
                &mut self.estimator,
            ),
            runs: (self.runs.len() - first) as u32,
            findings: found.into_iter().map(|found| found.finding).collect(),
        })
    }

    fn add_run(&mut self, record: Record) {
        let windows = self.grid.points[record.point].study.driver.plan.window_names().enumerate();
        let windows = windows.map(|(row, name)| (name, record.windows.row(row)));
        let mut figures = Vec::new();
        for (window, row) in std::iter::once(("", record.whole.row(0))).chain(windows) {
            for (metric, value) in row {
                figures.push((self.columns.insert_full((window.into(), metric.into())).0, value));
            }
        }
        self.runs.push((record.point, record.run, record.stop, figures));
    }

    fn add_summary(&mut self, point: usize, fold: &Fold) {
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
            self.summary.rows(&point.labels, rows);
        }
    }

    fn add_series(&mut self, point: usize, fold: &Fold, axis: Option<(String, f64)>) {
        let (point, Some((axis, width))) = (&self.grid.points[point], axis) else { return };
        let first = if axis == "height" { 1.0 } else { 0.0 };
        for bin in 0..fold.bins() {
            let edge = |bin: usize| super::values::rounded(width * bin as f64, 15);
            let [from, to] = [edge(bin) + first, edge(bin + 1)].map(|at| Cell::Number(Some(at)));
            let figures = fold.figures(Row::Bin(bin), &point.study.scales, &mut self.estimator);
            let rows =
                figures.into_iter().filter(|figure| figure.1 > 0).map(|(metric, runs, found)| {
                    cells(vec![Cell::Text(&axis), from, to], metric, runs, found)
                });
            self.series.rows(&point.labels, rows);
        }
    }

    /// Run by run against the first point, so that the noise that they share cancels.
    fn add_differences(&mut self, point: usize, first: usize) {
        let mut differences = vec![Moments::default(); self.columns.len()];
        for (_, run, _, figures) in &self.runs[first..] {
            for &(column, value) in figures {
                if point == 0 {
                    self.baseline.extend(value.map(|value| ((*run, column), value)));
                } else {
                    let pair = value.zip(self.baseline.get(&(*run, column)));
                    differences[column].add(pair.map(|(value, baseline)| value - baseline));
                }
            }
        }
        let paired = self.columns.iter().zip(&differences).filter(|(_, moments)| moments.count > 0);
        let rows = paired.map(|((window, metric), moments)| {
            let found = self.estimator.alone(moments, Scale::Signed);
            cells(vec![Cell::Text(window)], metric, moments.count, found)
        });
        self.differences.rows(&self.grid.points[point].labels, rows);
    }

    fn runs_sheet(&self) -> Sheet {
        let names = self.columns.iter().map(|(window, metric)| match &**window {
            "" => metric.clone(),
            _ => format!("{window}.{metric}"),
        });
        let names: Vec<String> = names.collect();
        let header = ["run", "stopped_by"].into_iter().chain(names.iter().map(String::as_str));
        let mut sheet = Sheet::new(self.grid, &header.collect::<Vec<_>>());
        for runs in self.runs.chunk_by(|one, next| one.0 == next.0) {
            let rows = runs.iter().map(|(_, run, stop, figures)| {
                let mut row = vec![Cell::Count((*run).into()), Cell::Text(stop)];
                row.extend(names.iter().map(|_| Cell::Number(None)));
                figures.iter().for_each(|&(column, value)| row[2 + column] = Cell::Number(value));
                row
            });
            sheet.rows(&self.grid.points[runs[0].0].labels, rows);
        }
        sheet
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
    let (mut tables, first) = (Tables::new(&sweep.grid), &sweep.grid.points[0].study);
    let points =
        wanted.iter().enumerate().map(|(point, &runs)| tables.add_point(point, runs, saved));
    let points = points.collect::<Result<_, _>>()?;
    let studies = Vec::from_iter(sweep.grid.points.iter().map(|point| &point.study));
    let about =
        format!("{:#}\n", crate::output::page::about(&studies, sweep.command.clone(), interrupted));
    let sheets =
        [tables.runs_sheet(), tables.series, tables.differences, tables.findings, tables.summary];
    let contents = sheets.into_iter().map(|sheet| sheet.0).chain([about.into_bytes()]);
    let files: Vec<_> = FILES.into_iter().zip(contents).collect();
    claim.replace(&files, &[&FILES[..], &[crate::output::THRESHOLD]].concat())?;
    crate::output::page::add_to(&claim.folder, first)?;
    Ok(points)
}
