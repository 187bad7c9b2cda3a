//! A point of a sweep, packed for a machine that shares no disk with this one.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use chainsim_engine::Threads;
use sha2::{Digest, Sha256};

use super::record::Record;
use crate::execute::Task;
use crate::memory::Budget;
use crate::registry::SOURCE;
use crate::{Error, Scenario, Study, output};

const SCENARIO: &str = "scenario.yaml";

/// A resolved scenario with its input files.
#[doc(hidden)]
pub struct Parcel {
    /// The build of chainsim that packed it.
    pub build: String,
    /// Names and contents.
    pub files: Vec<(String, Vec<u8>)>,
}

impl Parcel {
    pub(super) fn of(study: &Study) -> Result<Self, Error> {
        let (scenario, inputs) = output::portable_scenario(study);
        // Without these, a folder can be given more runs later, or another title.
        let mut is_kept = true;
        let lines = scenario.split_inclusive('\n').filter(|line| {
            if line.starts_with(char::is_alphabetic) {
                is_kept = !line.starts_with("runs:") && !line.starts_with("about:");
            }
            is_kept
        });
        let mut files = vec![(SCENARIO.to_owned(), lines.collect::<String>().into_bytes())];
        for (original, copy) in inputs {
            let bytes = fs::read(&original).map_err(|cause| {
                Error::input(format!("cannot read {}: {cause}", original.display()))
            })?;
            files.push((copy.to_string_lossy().into_owned(), bytes));
        }
        Ok(Self { build: SOURCE.into(), files })
    }

    pub(super) fn digest(&self) -> String {
        let mut hash = Sha256::new();
        self.files.iter().for_each(|(_, bytes)| hash.update(Sha256::digest(bytes)));
        hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Writes its files, and returns the scenario's path.
    pub(super) fn unpack(&self, folder: &Path) -> Result<PathBuf, Error> {
        for (name, bytes) in &self.files {
            output::replace_file(&folder.join(name), bytes)?;
        }
        Ok(folder.join(SCENARIO))
    }

    /// Makes runs of the point, as lines for [`SweepFolder::add`](super::SweepFolder::add).
    pub fn run(
        &self,
        point: usize,
        runs: &[u32],
        interrupt: &AtomicBool,
    ) -> Result<Vec<String>, Error> {
        if self.build != SOURCE {
            let theirs = &self.build;
            return Err(Error::input(format!(
                "a worker has the build {SOURCE} of chainsim, not {theirs}; install the same source on all"
            )));
        }
        let folder = tempfile::tempdir().map_err(Error::writing(&std::env::temp_dir()))?;
        let study = Study::new(&Scenario::load(self.unpack(folder.path())?)?)?;
        let budget = &Budget::default();
        let records = runs.iter().map_while(|&run| {
            Record::make(
                &study,
                (point, run),
                Task { number: 0, series: true, threads: Threads::ONE, interrupt, budget },
            )
        });
        Ok(records.map(|record| record.to_line()).collect())
    }
}
