//! A point of a sweep, packed for a machine that shares no disk with this one.

use std::fs;
use std::sync::atomic::AtomicBool;

use chainsim_engine::Threads;
use sha2::{Digest, Sha256};

use super::VERSION;
use super::record::Record;
use crate::{Error, Registry, Scenario, Study, output};

const SCENARIO: &str = "scenario.yaml";

/// A resolved scenario with its input files.
#[doc(hidden)]
pub struct Parcel {
    /// The version of chainsim that packed it.
    pub version: String,
    /// Names and contents.
    pub files: Vec<(String, Vec<u8>)>,
}

impl Parcel {
    pub(super) fn of(study: &Study) -> Result<Self, Error> {
        let (scenario, inputs) = output::portable_scenario(study);
        // Without the number of runs, a folder can be given more of them later.
        let lines = scenario.split_inclusive('\n').filter(|line| !line.starts_with("runs:"));
        let mut files = vec![(SCENARIO.to_owned(), lines.collect::<String>().into_bytes())];
        for (original, copy) in inputs {
            let bytes = fs::read(&original).map_err(|cause| {
                Error::input(format!("cannot read {}: {cause}", original.display()))
            })?;
            files.push((copy.to_string_lossy().into_owned(), bytes));
        }
        Ok(Self { version: VERSION.to_owned(), files })
    }

    pub(super) fn digest(&self) -> String {
        let mut hash = Sha256::new();
        self.files.iter().for_each(|(_, bytes)| hash.update(Sha256::digest(bytes)));
        hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Makes runs of the point, as lines for [`SweepFolder::add`](super::SweepFolder::add).
    pub fn run(
        &self,
        point: usize,
        runs: &[u32],
        interrupt: &AtomicBool,
    ) -> Result<Vec<String>, Error> {
        if self.version != VERSION {
            let theirs = &self.version;
            return Err(Error::input(format!("a worker has chainsim {VERSION}, not {theirs}")));
        }
        let folder = tempfile::tempdir().map_err(Error::writing(&std::env::temp_dir()))?;
        for (name, bytes) in &self.files {
            let path = folder.path().join(name);
            let made = fs::create_dir_all(path.parent().unwrap_or(&path));
            made.and_then(|()| fs::write(&path, bytes)).map_err(Error::writing(&path))?;
        }
        let scenario = Scenario::load(folder.path().join(SCENARIO))?;
        let study = Study::with_registry(&scenario, &Registry::default())?;
        let records = runs
            .iter()
            .map_while(|&run| Record::make(&study, (point, run), (true, Threads::ONE), interrupt));
        Ok(records.map(|record| record.to_line()).collect())
    }
}
