//! The files of a study: its results folder and its trace.

mod claim;
mod figure_table;
mod file;
mod folder;
mod inventory;
mod locks;
mod ordered;
pub(crate) mod page;
mod paths;
mod scenario;
mod scene;
mod staging;
pub(crate) mod table_choice;
mod trace;
mod workbook;

use chainsim_engine::Time;
use chainsim_model::{Measurements, StopReason, TableWriter, Trace};

use crate::summary::Runs;
use crate::{Error, Results, Study};
pub(crate) use claim::Claim;
pub use file::write_file;
pub(crate) use file::{refuse_to_overwrite, replace_file};
use folder::Folder;
pub(crate) use locks::Lock;
pub(crate) use paths::without_folders;
pub(crate) use scenario::{portable_scenario, scenario_yaml};
pub(crate) use scene::scene_json;
use trace::TraceFile;

/// The result of a search, which may lie in a sweep's folder.
pub(crate) const THRESHOLD: &str = "threshold.json";

/// Everything is written under a temporary name, and gets its own only when it is whole.
#[derive(Default)]
pub(crate) struct Outputs {
    folder: Option<Folder>,
    trace: Option<TraceFile>,
}

impl Outputs {
    pub(crate) fn create(study: &Study) -> Result<Self, Error> {
        let trace = study.trace.as_ref();
        Ok(Self {
            folder: study.folder.as_ref().map(|path| Folder::create(path, study)).transpose()?,
            trace: trace
                .map(|(path, format)| TraceFile::create(path, *format, study))
                .transpose()?,
        })
    }

    pub(crate) fn tables(&self, run: u32) -> Vec<Option<TableWriter<'_>>> {
        self.folder.as_ref().map_or_else(Vec::new, |folder| folder.tables(run))
    }

    pub(crate) fn trace(&self, run: u32) -> Option<Trace<'_>> {
        self.trace.as_ref().map(|trace| trace.writer(run))
    }

    pub(crate) fn have_failed(&self) -> bool {
        self.folder.as_ref().is_some_and(Folder::has_failed)
            || self.trace.as_ref().is_some_and(TraceFile::has_failed)
    }

    /// Call it once the run's writers are dropped.
    pub(crate) fn end_run(&self, run: u32, stop: &StopReason, end: Time) {
        self.folder.iter().for_each(|folder| folder.end_run(run));
        self.trace.iter().for_each(|trace| trace.end_run(run, stop, end));
    }

    /// Takes back what a run wrote while an earlier one was still under way.
    pub(crate) fn retract(&self, run: u32) {
        self.folder.iter().for_each(|folder| folder.retract(run));
        self.trace.iter().for_each(|trace| trace.retract(run));
    }

    /// Call it in the order of the runs.
    pub(crate) fn add_figures(
        &self,
        run: u32,
        stop: &StopReason,
        measured: &Measurements,
        study: &Study,
    ) {
        self.folder.iter().for_each(|folder| folder.add_figures(run, stop, measured, study));
    }

    pub(crate) fn finish(
        self,
        study: &Study,
        results: &mut Results,
        folded: &Runs,
        stops: &[StopReason],
    ) -> Result<(), Error> {
        // A failed file has cut the runs short, so neither output may then be kept.
        self.folder.iter().try_for_each(Folder::check)?;
        self.trace.map_or(Ok(()), |trace| trace.finish(study.overwrite, stops, results))?;
        let apart = self.folder.map_or(Ok(None), |folder| folder.finish(study, results, folded))?;
        results.kept_apart.extend(apart);
        Ok(())
    }
}
