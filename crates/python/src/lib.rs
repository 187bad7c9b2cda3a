//! The native half of the Python package. Results cross over as JSON.

mod interrupt;
mod stepper;
mod study;
mod sweep;

use std::ffi::OsString;
use std::path::PathBuf;

use chainsim::engine::Seed;
use chainsim::pow::GdVp;
use chainsim::{Error, Registry, Report};
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(chainsim, InputError, PyValueError, "A scenario or an option is wrong.");

fn raise(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Input(_) => InputError::new_err(message),
        Error::Write { .. } => PyOSError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

#[pyfunction]
fn main(py: Python<'_>, words: Vec<OsString>) -> u8 {
    py.detach(|| chainsim_cli::main_with(words, &Registry::default()))
}

#[pyfunction]
fn report(py: Python<'_>, folders: Vec<PathBuf>) -> PyResult<String> {
    py.detach(|| Ok(Report::open(folders, &Registry::default())?.to_html())).map_err(raise)
}

/// The number of the first trial that succeeds. Each of `stretches` is a number of trials and
/// their difficulty; all later trials have `difficulty`.
#[pyclass(frozen, name = "GdVp", module = "chainsim")]
struct Distribution(GdVp);

#[pymethods]
impl Distribution {
    #[new]
    #[pyo3(signature = (difficulty, stretches = Vec::new()))]
    fn new(difficulty: f64, stretches: Vec<(f64, f64)>) -> PyResult<Self> {
        GdVp::new(&stretches, difficulty).map(Self).map_err(|e| InputError::new_err(e.to_string()))
    }

    fn mass(&self, trial: f64) -> f64 {
        self.0.mass(trial)
    }

    fn cumulative(&self, trials: f64) -> f64 {
        self.0.cumulative(trials)
    }

    fn inverse(&self, probability: f64) -> f64 {
        self.0.inverse(probability)
    }

    #[pyo3(signature = (count, seed = 0))]
    fn sample(&self, count: usize, seed: u64) -> Vec<f64> {
        let mut rng = Seed::new(seed, 0).stream("gd-vp", 0);
        (0..count).map(|_| self.0.sample(&mut rng)).collect()
    }
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("InputError", module.py().get_type::<InputError>())?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Distribution>()?;
    module.add_class::<study::Scenario>()?;
    module.add_class::<stepper::Stepper>()?;
    module.add_class::<sweep::Sweep>()?;
    module.add_function(wrap_pyfunction!(sweep::run_parcel, module)?)?;
    module.add_function(wrap_pyfunction!(report, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
