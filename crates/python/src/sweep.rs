//! A sweep's folder, whose runs are made here or handed to an executor.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use chainsim::{Parcel, Registry, SweepFolder};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::interrupt::interruptibly;
use crate::raise;
use crate::study::{Scenario, scope};

/// A build, and files.
type Packed = (String, Vec<(String, Vec<u8>)>);
/// A figure, a margin, the most runs, a node and a window.
type Until = (String, String, u32, Option<String>, Option<String>);

#[pyclass]
pub(crate) struct Sweep {
    folder: Option<SweepFolder>,
    flag: Arc<AtomicBool>,
    #[pyo3(get)]
    notices: Vec<String>,
}

impl Sweep {
    fn folder(&mut self) -> PyResult<&mut SweepFolder> {
        self.folder.as_mut().ok_or_else(|| PyRuntimeError::new_err("the sweep is closed"))
    }
}

#[pymethods]
impl Sweep {
    #[new]
    fn new(
        py: Python<'_>,
        scenario: &Scenario,
        varied: Vec<(String, String)>,
        out: PathBuf,
        threads: Option<NonZero<usize>>,
        until: Option<Until>,
    ) -> PyResult<Self> {
        let flag = Arc::<AtomicBool>::default();
        let sweep = py.detach(|| chainsim::Sweep::new(&scenario.0, &varied, &Registry::default()));
        let mut sweep = sweep.map_err(raise)?.interrupt_on(flag.clone());
        if let Some(threads) = threads {
            sweep = sweep.threads(threads);
        }
        if let Some((metric, margin, max_runs, node, window)) = until {
            sweep = sweep.until(scope(node, window)?, &metric, &margin, max_runs).map_err(raise)?;
        }
        if let Some(bytes) = scenario.1 {
            sweep = sweep.max_memory(bytes);
        }
        let mut notices = sweep.notices();
        let folder = interruptibly(py, &flag, || sweep.open(out))?;
        notices.extend_from_slice(folder.notices());
        Ok(Self { folder: Some(folder), flag, notices })
    }

    fn missing(&mut self) -> PyResult<Vec<(usize, u32)>> {
        self.folder()?.missing().map_err(raise)
    }

    fn parcel(&mut self, point: usize) -> PyResult<Packed> {
        self.folder()?.parcel(point).map(|parcel| (parcel.build, parcel.files)).map_err(raise)
    }

    fn add(&mut self, line: &str) -> PyResult<()> {
        self.folder()?.add(line).map_err(raise)
    }

    fn fail(&mut self, point: usize, run: u32, message: String) -> PyResult<()> {
        self.folder().map(|folder| folder.fail(point, run, message))
    }

    /// The description, the failures and the imprecise points.
    fn run(&mut self, py: Python<'_>) -> PyResult<(String, Vec<String>, Vec<String>)> {
        let (flag, folder) = (self.flag.clone(), self.folder()?);
        let results = interruptibly(py, &flag, || folder.run())?;
        Ok((results.describe(), results.failures, results.imprecise))
    }

    fn close(&mut self) {
        self.folder = None;
    }
}

#[pyfunction]
pub(crate) fn run_parcel(
    py: Python<'_>,
    parcel: Packed,
    point: usize,
    runs: Vec<u32>,
) -> PyResult<Vec<String>> {
    let (flag, (build, files)) = (AtomicBool::default(), parcel);
    interruptibly(py, &flag, || Parcel { build, files }.run(point, &runs, &flag))
}
