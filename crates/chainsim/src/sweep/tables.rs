//! The tables of a sweep, folded from its saved runs in their order.

use chainsim_model::{Cell, Finding, Scale, TableWriter};
use indexmap::{IndexMap, IndexSet};

use super::Sweep;
use super::grid::Grid;
use super::journal::SavedRuns;
use super::record::{Record, Table};
use crate::output::Claim;
use crate::report::{self, REPORT};
use crate::statistics::{Estimator, Moments};
use crate::{Error, Estimate, Estimates};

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
pub(super) const OWN_COLUMNS: [&str; 15] = [
    "run",
    "window",
    "node",
    "metric",
    "runs",
    "mean",
    "sd",
    "ci95_low",
    "ci95_high",
    "axis",
    "from",
    "to",
    "kind",
    "first_run",
    "text",
];

/// The moments of each cell of a [`Table`].
#[derive(Default)]
struct Folded {
    names: IndexSet<String>,
    rows: Vec<Vec<Moments>>,
}

impl Folded {
    fn add(&mut self, table: &Table) {
        let columns = table.names.iter().map(|name| {
            self.names.get_index_of(name).unwrap_or_else(|| self.names.insert_full(name.clone()).0)
        });
        let columns: Vec<usize> = columns.collect();
        self.rows.resize(self.rows.len().max(table.rows.len()), Vec::new());
        for (moments, values) in self.rows.iter_mut().zip(&table.rows) {
            moments.resize(self.names.len(), Moments::default());
            columns.iter().zip(values).for_each(|(&column, &value)| moments[column].add(value));
        }
    }

    fn row(&self, row: usize) -> impl Iterator<Item = (&str, &Moments)> {
        self.names.iter().map(String::as_str).zip(self.rows.get(row).into_iter().flatten())
    }

    fn cell(&self, row: usize, name: &str) -> Option<&Moments> {
        self.rows.get(row)?.get(self.names.get_index_of(name)?)
    }
}

/// One point's runs.
#[derive(Default)]
struct PointFold {
    whole: Folded,
    windows: Folded,
    nodes: Folded,
    bins: Folded,
    axis: Option<(String, f64)>,
    findings: IndexMap<String, (Finding, u32, u32)>,
}

impl PointFold {
    fn add(&mut self, record: &Record) {
        self.whole.add(&record.whole);
        self.windows.add(&record.windows);
        self.nodes.add(&record.nodes);
        self.bins.add(&record.bins);
        self.axis.clone_from(&record.axis);
        for finding in &record.findings {
            let known = self.findings.entry(finding.kind.to_string());
            known.or_insert_with(|| (finding.clone(), record.run, 0)).2 += 1;
        }
    }
}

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
        let (mut fold, first) = (PointFold::default(), self.runs.len());
        for run in 0..wanted {
            if let Some(record) = saved.read(point, run)? {
                fold.add(&record);
                self.add_run(record);
            }
        }
        self.add_summary(point, &fold);
        self.add_series(point, &fold);
        self.add_differences(point, first);
        let labels = &self.grid.points[point].labels;
        let findings = fold.findings.values().map(|(finding, first_run, runs)| {
            let [runs, first_run] = [runs, first_run].map(|&count| Cell::Count(count.into()));
            vec![Cell::Text(&finding.kind), runs, first_run, Cell::Text(&finding.text)]
        });
        self.findings.rows(labels, findings);
        let estimate = |(name, moments): (&str, &Moments)| {
            let scale = self.grid.points[point].study.scales.of(name);
            (
                name.to_owned(),
                self.estimator.estimate(moments, scale, |other| fold.whole.cell(0, other)),
            )
        };
        Ok(SweepPoint {
            labels: labels.clone(),
            metrics: fold.whole.row(0).map(estimate).collect(),
            runs: (self.runs.len() - first) as u32,
            findings: fold.findings.into_values().map(|found| found.0).collect(),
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

    fn add_summary(&mut self, point: usize, fold: &PointFold) {
        let point = &self.grid.points[point];
        let windows = point.study.driver.plan.window_names().enumerate();
        let windows = windows.map(|(row, name)| (name, "", &fold.windows, row));
        let nodes = point.study.model.roster().names().iter().enumerate();
        let nodes = nodes.map(|(row, name)| ("", &**name, &fold.nodes, row));
        let parts = std::iter::once(("", "", &fold.whole, 0)).chain(windows).chain(nodes);
        let figures = parts.flat_map(|part| part.2.row(part.3).map(move |figure| (part, figure)));
        let rows = figures.map(|((window, node, table, row), (metric, moments))| {
            // A node's trials are those of the whole run.
            let (table, row) = if node.is_empty() { (table, row) } else { (&fold.whole, 0) };
            let scale = point.study.scales.of(metric);
            let found = self.estimator.estimate(moments, scale, |other| table.cell(row, other));
            cells(vec![Cell::Text(window), Cell::Text(node)], metric, moments.count, found)
        });
        self.summary.rows(&point.labels, rows);
    }

    fn add_series(&mut self, point: usize, fold: &PointFold) {
        let Some((axis, width)) = &fold.axis else { return };
        let first = if axis == "height" { 1.0 } else { 0.0 };
        let figures = (0..fold.bins.rows.len()).flat_map(|b| fold.bins.row(b).map(move |f| (b, f)));
        let rows = figures.filter(|(_, f)| f.1.count > 0).map(|(bin, (metric, moments))| {
            let edge = |bin: usize| super::values::rounded(width * bin as f64, 15);
            let [from, to] = [edge(bin) + first, edge(bin + 1)].map(|at| Cell::Number(Some(at)));
            let scale = self.grid.points[point].study.scales.of(metric);
            let found = self.estimator.estimate(moments, scale, |other| fold.bins.cell(bin, other));
            cells(vec![Cell::Text(axis), from, to], metric, moments.count, found)
        });
        self.series.rows(&self.grid.points[point].labels, rows);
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
    let about = format!("{:#}\n", report::about(first, sweep.command.clone(), interrupted));
    let sheets =
        [tables.runs_sheet(), tables.series, tables.differences, tables.findings, tables.summary];
    let contents = sheets.into_iter().map(|sheet| sheet.0).chain([about.into_bytes()]);
    let files: Vec<_> = FILES.into_iter().zip(contents).collect();
    claim.replace(&files, &[&FILES[..], &[crate::threshold::FILE]].concat())?;
    report::add_to(&claim.folder, first)?;
    Ok(points)
}
