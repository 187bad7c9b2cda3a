//! The results folder.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use chainsim_model::{
    Axis, Cell, Delays, Measurements, Roster, Scale, StopReason, TableLayout, TableWriter,
};
use chainsim_settings::same_key;

use super::figure_table::FigureTable;
use super::ordered::Ordered;
use super::staging::{SUMMARY, Staging};
use super::table_choice::TableChoice;
use super::{portable_scenario, scene_json, workbook};
use crate::fold::Row;
use crate::locking::lock;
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
    chosen: TableChoice,
    nodes: Ordered<File>,
    /// Of the whole runs, and of their windows.
    figures: Mutex<[FigureTable; 2]>,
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
        let figures = [
            FigureTable::new("stop", staging.path())?,
            FigureTable::new("window", staging.path())?,
        ]
        .into();
        Ok(Self { tables, chosen: study.table_choice.clone(), nodes, figures, staging })
    }

    pub(super) fn retract(&self, run: u32) {
        self.tables.iter().for_each(|table| table.retract(run));
    }

    pub(super) fn tables(&self, run: u32) -> Vec<Option<TableWriter<'_>>> {
        let tables = self.tables.iter().zip(&self.chosen);
        let wanted = tables.map(|(table, runs)| runs.as_ref()?.contains(&run).then_some(table));
        wanted.map(|table| Some(TableWriter::new(table?.writer(run), Some(run)))).collect()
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

    pub(super) fn add_figures(
        &self,
        run: u32,
        stop: &StopReason,
        measured: &Measurements,
        study: &Study,
    ) {
        let [runs, windows] = &mut *lock(&self.figures);
        runs.add(run, stop.name(), &measured.metrics);
        for (name, figures) in study.driver.plan.window_names().zip(&measured.windows) {
            windows.add(run, name, figures);
        }
        self.add_nodes(run, study.model.environment().roster(), measured);
    }

    fn add_nodes(&self, run: u32, roster: &Roster, measured: &Measurements) {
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
        let Self { tables, nodes, figures, staging, .. } = self;
        let figures = figures.into_inner().unwrap_or_else(PoisonError::into_inner);
        // Windows moves no folder that has an open file.
        drop((tables, nodes));
        Self::write(staging.path(), study, (results, folded), figures)
            .map_err(Error::writing(staging.folder()))?;
        staging.publish(!results.summary.interrupted)
    }

    fn write(
        draft: &Path,
        study: &Study,
        (results, folded): (&Results, &Runs),
        [runs, windows]: [FigureTable; 2],
    ) -> io::Result<()> {
        let staged = |name: &str| draft.join(name);
        runs.save(&staged("runs.csv"))?;
        if !windows.is_empty() {
            windows.save(&staged("windows.csv"))?;
        }
        write_series(&staged("series.csv"), folded, &study.scales)?;
        let may_go =
            |(table, runs): &(&TableLayout, &Option<_>)| table.is_optional || runs.is_none();
        for (table, _) in study.tables.iter().zip(&study.table_choice).filter(may_go) {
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
        workbook::write(&staged(WORKBOOK), draft, study, &results.summary)?;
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

fn write_series(file: &Path, folded: &Runs, scales: &Scales) -> io::Result<()> {
    let (file, mut estimator) = (Ordered::new(File::create(file)?), Estimator::default());
    let mut table = TableWriter::new(file.writer(0), None);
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
    file.check()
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
