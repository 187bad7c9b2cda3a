//! The results folder.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use chainsim_model::{
    Axis, Cell, Delays, Figures, Measurements, Roster, Scale, TableLayout, TableWriter,
};
use chainsim_settings::same_key;
use indexmap::IndexSet;

use super::ordered::Ordered;
use super::staging::{SUMMARY, Staging};
use super::{portable_scenario, scene_json, workbook};
use crate::fold::Row;
use crate::output::page::REPORT;
use crate::statistics::{Estimator, Scales};
use crate::summary::Runs;
use crate::{Error, Results, Study};

const MAX_NAME_LETTERS: usize = 60;
const WORKBOOK: &str = "results.xlsx";
/// What every family may write, besides its own tables.
const COMMON: [&str; 10] = [
    SUMMARY,
    "scenario.yaml",
    "runs.csv",
    "windows.csv",
    "nodes.csv",
    "series.csv",
    "delays.csv",
    "scene.json",
    REPORT,
    WORKBOOK,
];

pub(super) struct Folder {
    tables: Vec<Ordered<File>>,
    nodes: Ordered<File>,
    staging: Staging,
}

impl Folder {
    pub(super) fn create(path: &Path, study: &Study) -> Result<Self, Error> {
        let own = study.tables.iter().map(|table| table.file_name());
        let mut names = Vec::from_iter(COMMON.map(String::from).into_iter().chain(own));
        let mut files = study.model.files();
        for (name, _) in &mut files {
            *name = free_file_name(name, &names);
            names.push(name.clone());
        }
        let (scenario, inputs) = portable_scenario(study);
        let staging = Staging::open(path, names, inputs.iter(), study.overwrite)?;
        for (name, text) in files {
            fs::write(staging.path().join(name), text).map_err(Error::writing(path))?;
        }
        Self::open(staging, &scenario, study).map_err(Error::writing(path))
    }

    fn open(staging: Staging, scenario: &str, study: &Study) -> io::Result<Self> {
        fs::write(staging.path().join("scenario.yaml"), scenario)?;
        let mut tables = Vec::new();
        for table in study.tables {
            let mut file = File::create(staging.path().join(table.file_name()))?;
            file.write_all(header_line(table).as_bytes())?;
            tables.push(Ordered::new(file));
        }
        let nodes = Ordered::new(File::create(staging.path().join("nodes.csv"))?);
        Ok(Self { tables, nodes, staging })
    }

    pub(super) fn retract(&self, run: u32) {
        self.tables.iter().for_each(|table| table.retract(run));
    }

    pub(super) fn tables(&self, run: u32) -> Vec<TableWriter<'_>> {
        self.tables.iter().map(|table| TableWriter::new(table.writer(run), Some(run))).collect()
    }

    fn files(&self) -> impl Iterator<Item = &Ordered<File>> {
        self.tables.iter().chain([&self.nodes])
    }

    pub(super) fn has_failed(&self) -> bool {
        self.files().any(Ordered::has_failed)
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        self.files().try_for_each(Ordered::check).map_err(Error::writing(self.staging.folder()))
    }

    pub(super) fn end_run(&self, run: u32) {
        self.tables.iter().for_each(|table| table.end_run(run));
    }

    pub(super) fn add_nodes(&self, run: u32, roster: &Roster, measured: &Measurements) {
        let mut table = TableWriter::new(self.nodes.writer(0), None);
        if run == 0 {
            header(
                &mut table,
                ["run", "node"].into_iter().chain(measured.nodes.iter().map(|n| n.0)),
            );
        }
        for (index, name) in roster.names().iter().enumerate() {
            let values = measured.nodes.iter().map(|(_, values)| Cell::Number(values[index]));
            let keys = [Cell::Count(run.into()), Cell::Text(name)];
            table.row(&keys.into_iter().chain(values).collect::<Vec<_>>());
        }
    }

    /// Returns where the results are, if not in the folder itself.
    pub(super) fn finish(
        self,
        study: &Study,
        results: &Results,
        folded: &Runs,
    ) -> Result<Option<PathBuf>, Error> {
        let Self { tables, nodes, staging } = self;
        // Windows moves no folder that has an open file.
        drop((tables, nodes));
        Self::write(staging.path(), study, results, folded)
            .map_err(Error::writing(staging.folder()))?;
        staging.publish(!results.summary.interrupted)
    }

    fn write(draft: &Path, study: &Study, results: &Results, folded: &Runs) -> io::Result<()> {
        let staged = |name: &str| draft.join(name);
        let runs = results.runs.iter().map(|run| (run.run, run.stop.name(), &run.metrics));
        fs::write(staged("runs.csv"), figures_table("stop", runs))?;
        let windows = results.runs.iter().flat_map(|run| {
            let named = study.driver.plan.window_names().zip(&run.windows);
            named.map(|(name, figures)| (run.run, name, figures))
        });
        let windows: Vec<_> = windows.collect();
        if !windows.is_empty() {
            fs::write(staged("windows.csv"), figures_table("window", windows.into_iter()))?;
        }
        fs::write(staged("series.csv"), series_table(folded, &study.scales))?;
        for table in study.tables.iter().filter(|table| table.is_optional) {
            let file = staged(&table.file_name());
            if fs::metadata(&file)?.len() == header_line(table).len() as u64 {
                fs::remove_file(file)?;
            }
        }
        if folded.delays.values().any(|(_, percentiles)| percentiles[0].count > 0) {
            fs::write(staged("delays.csv"), delays_table(folded))?;
        }
        let (run, scene) = folded.scene.clone().unwrap_or_default();
        fs::write(
            staged("scene.json"),
            scene_json(run, &scene, study.model.environment().roster()).to_string(),
        )?;
        fs::write(staged(SUMMARY), results.summary.to_json())?;
        if study.saves_tables_only {
            return Ok(());
        }
        workbook::write(&staged(WORKBOOK), draft, study.tables, &results.summary)?;
        let page = crate::output::page::page_of(draft, &study.figures).map_err(io::Error::other)?;
        fs::write(staged(REPORT), page)
    }
}

/// A name for a CSV file that every system takes, though it holds a user's words.
fn free_file_name(wanted: &str, taken: &[String]) -> String {
    let safe = |letter: char| if letter.is_alphanumeric() || letter == '-' { letter } else { '_' };
    let stem = String::from_iter(wanted.chars().take(MAX_NAME_LETTERS).map(safe));
    let numbered = (2..).map(|number| format!("{stem}-{number}.csv"));
    let mut names = std::iter::once(format!("{stem}.csv")).chain(numbered);
    names.find(|name| !taken.iter().any(|other| same_key(other, name))).unwrap_or_default()
}

fn header_line(table: &TableLayout) -> String {
    if table.columns.is_empty() {
        String::new()
    } else {
        format!("run,{}\n", table.columns.join(","))
    }
}

fn header<'a>(table: &mut TableWriter<'_>, columns: impl IntoIterator<Item = &'a str>) {
    table.row(&columns.into_iter().map(Cell::Text).collect::<Vec<_>>());
}

/// A row for each run and label, and a column for each figure.
fn figures_table<'a>(
    label: &str,
    rows: impl Iterator<Item = (u32, &'a str, &'a Figures)> + Clone,
) -> Vec<u8> {
    let names: IndexSet<&str> = rows.clone().flat_map(|row| row.2.iter().map(|f| f.0)).collect();
    let mut bytes = Vec::new();
    let mut table = TableWriter::new(&mut bytes, None);
    header(&mut table, ["run", label].into_iter().chain(names.iter().copied()));
    for (run, label, figures) in rows {
        let values = names.iter().map(|name| Cell::Number(figures.get(name)));
        let keys = [Cell::Count(run.into()), Cell::Text(label)];
        table.row(&keys.into_iter().chain(values).collect::<Vec<_>>());
    }
    drop(table);
    bytes
}

fn series_table(folded: &Runs, scales: &Scales) -> Vec<u8> {
    let (mut bytes, mut estimator) = (Vec::new(), Estimator::default());
    let mut table = TableWriter::new(&mut bytes, None);
    header(
        &mut table,
        ["axis", "from", "to", "metric", "runs", "mean", "sd", "ci95_low", "ci95_high"],
    );
    for bin in 0..folded.fold.bins() as u64 {
        let (axis, from, to) = match folded.axis {
            Some(Axis::Time(width)) => ("time_s", (width * bin).secs(), (width * (bin + 1)).secs()),
            Some(Axis::Height(width)) => {
                ("height", (width * bin + 1) as f64, (width * (bin + 1)) as f64)
            }
            None => break,
        };
        let figures = folded.fold.figures(Row::Bin(bin as usize), scales, &mut estimator);
        for (name, runs, estimate) in figures.into_iter().filter(|figure| figure.1 > 0) {
            let [from, to] = [from, to].map(|end| Cell::Number(Some(end)));
            let estimate = estimate.cells(runs);
            table.row(&[&[Cell::Text(axis), from, to, Cell::Text(name)], &estimate[..]].concat());
        }
    }
    drop(table);
    bytes
}

fn delays_table(folded: &Runs) -> Vec<u8> {
    let (mut bytes, mut estimator) = (Vec::new(), Estimator::default());
    let mut table = TableWriter::new(&mut bytes, None);
    header(
        &mut table,
        ["delay", "deadline_s", "percent", "runs", "mean", "sd", "ci95_low", "ci95_high"],
    );
    for (name, (deadline, percentiles)) in &folded.delays {
        for (percent, moments) in
            Delays::PERCENTS.into_iter().zip(percentiles).filter(|row| row.1.count > 0)
        {
            let keys = [
                Cell::Text(name),
                Cell::Number(deadline.map(|span| span.secs())),
                Cell::Count(percent),
            ];
            let estimate = estimator.alone(moments, Scale::Amount).cells(moments.count);
            table.row(&[&keys[..], &estimate].concat());
        }
    }
    drop(table);
    bytes
}
