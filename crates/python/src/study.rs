//! A scenario, and what can be asked of it in one call.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use chainsim::model::Event;
use chainsim::settings::Bytes;
use chainsim::{Error, Figures, Registry, Scope, Study, Threshold, bft, leios, pow};
use pyo3::prelude::*;
use serde_json::{Value as Json, json};

use crate::interrupt::interruptibly;
use crate::{InputError, raise};

/// With the most memory that its runs may take.
#[pyclass(frozen)]
pub(crate) struct Scenario(pub(crate) chainsim::Scenario, pub(crate) Option<u64>);

pub(crate) fn scope(node: Option<String>, window: Option<String>) -> PyResult<Scope> {
    if node.is_some() && window.is_some() {
        return Err(InputError::new_err("give a node or a window, not both"));
    }
    Ok(node.map(Scope::Node).or(window.map(Scope::Window)).unwrap_or_default())
}

pub(crate) fn figures(figures: &Figures) -> Json {
    figures.iter().collect()
}

fn events<E: Event>(study: &Study, run: u32, kinds: &[String]) -> Result<String, Error> {
    let kinds: Vec<&str> = kinds.iter().map(String::as_str).collect();
    let events = study.events::<E>(run, &kinds)?;
    let timed: Vec<_> = events.iter().map(|(time, event)| (time.secs(), event)).collect();
    Ok(serde_json::to_string(&timed).expect("events are plain data"))
}

#[pymethods]
impl Scenario {
    #[new]
    fn new(
        source: String,
        is_text: bool,
        overrides: Vec<(String, String)>,
        max_memory: Option<String>,
    ) -> PyResult<Self> {
        let scenario = if is_text {
            chainsim::Scenario::from_text(&source, "scenario")
        } else {
            chainsim::Scenario::load(source)
        };
        let mut scenario = scenario.map_err(raise)?;
        overrides.iter().try_for_each(|(path, value)| scenario.set(path, value)).map_err(raise)?;
        let bytes = max_memory
            .map(|text| text.parse::<Bytes>())
            .transpose()
            .map_err(InputError::new_err)?;
        Ok(Self(scenario, bytes.map(|bytes| bytes.0 as u64)))
    }

    fn run(
        &self,
        py: Python<'_>,
        threads: Option<NonZero<usize>>,
        out: Option<PathBuf>,
        force: bool,
        tables: Option<String>,
    ) -> PyResult<String> {
        let flag = Arc::<AtomicBool>::default();
        interruptibly(py, &flag, || {
            let mut study = Study::new(&self.0)?.overwrite(force).interrupt_on(flag.clone());
            if let Some(threads) = threads {
                study = study.threads(threads);
            }
            if let Some(bytes) = self.1 {
                study = study.max_memory(bytes);
            }
            if let Some(out) = out {
                study = study.save_to(out);
            }
            if let Some(tables) = &tables {
                study = study.tables(tables)?;
            }
            let results = study.run()?;
            let runs: Vec<_> = results.runs.iter().map(|run| figures(&run.metrics)).collect();
            let (text, mut notices) = (study.describe(&results.summary), study.notices());
            notices.extend(
                results
                    .kept_apart
                    .iter()
                    .map(|path| format!("the new results are in {}", path.display())),
            );
            Ok(json!([results.summary, runs, text, notices]).to_string())
        })
    }

    fn events(&self, py: Python<'_>, run: u32, kinds: Vec<String>) -> PyResult<String> {
        let flag = Arc::<AtomicBool>::default();
        interruptibly(py, &flag, || {
            let study = Study::new(&self.0)?.interrupt_on(flag.clone());
            match study.protocol() {
                "bft" => events::<bft::Event>(&study, run, &kinds),
                "dag" => events::<chainsim::custom::Event>(&study, run, &kinds),
                "gasper" => events::<chainsim::gasper::Event>(&study, run, &kinds),
                "leios" => events::<leios::Event>(&study, run, &kinds),
                _ => events::<pow::Event>(&study, run, &kinds),
            }
        })
    }

    fn threshold(
        &self,
        py: Python<'_>,
        vary: (String, String),
        figures: (String, String),
        place: (Option<String>, Option<String>),
        threads: Option<NonZero<usize>>,
        out: (PathBuf, bool),
    ) -> PyResult<String> {
        let (flag, scope) = (Arc::<AtomicBool>::default(), scope(place.0, place.1)?);
        interruptibly(py, &flag, || {
            let mut search =
                Threshold::new(&self.0, (&vary.0, &vary.1), scope, &figures.0, &figures.1)?
                    .save_to(out.0)
                    .overwrite(out.1);
            if let Some(threads) = threads {
                search = search.threads(threads);
            }
            if let Some(bytes) = self.1 {
                search = search.max_memory(bytes);
            }
            Ok(json!(search.interrupt_on(flag.clone()).find(&Registry::default())?).to_string())
        })
    }
}
