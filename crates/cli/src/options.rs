//! The options that several commands share.

use chainsim::settings::Bytes;
use chainsim::{Error, Registry, Scenario, Study};
use clap::Args;
use std::num::NonZero;
use std::path::PathBuf;

#[derive(Args)]
pub(crate) struct ScenarioArguments {
    /// A YAML or JSON file, or the name of a preset
    scenario: PathBuf,
    /// Override a setting, as in network.latency=2s
    #[arg(long, value_name = "PATH=VALUE", value_parser = path_and_value)]
    set: Vec<(String, String)>,
    #[command(flatten)]
    repeats: Repeats,
}

#[derive(Args)]
pub(crate) struct Repeats {
    /// The random seed [default: the `seed` key, or 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many independent runs to make [default: the scenario's, or 1]
    #[arg(long, value_name = "N")]
    runs: Option<NonZero<u32>>,
}

#[derive(Args)]
pub(crate) struct Resources {
    /// How many threads to use; results do not depend on it [default: one for each core]
    #[arg(long, value_name = "N")]
    pub(crate) threads: Option<NonZero<usize>>,
    /// End a run as overloaded before the process holds this much, as in 8GB [default: 90 % of the machine's or the container's]
    #[arg(long, value_name = "SIZE", value_parser = memory)]
    pub(crate) max_memory: Option<u64>,
}

#[derive(Args)]
pub(crate) struct RunOptions {
    #[command(flatten)]
    pub(crate) resources: Resources,
    /// Save the summary, the resolved scenario, CSV tables and report.html in this folder
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// The detailed tables to save, and their runs: all, none, or as in blocks,transactions:0..4 [default: all:0]
    #[arg(long, value_name = "LIST", requires = "out")]
    pub(crate) tables: Option<String>,
    /// Print the summary as JSON
    #[arg(long)]
    pub(crate) json: bool,
    /// Replace earlier results and traces
    #[arg(long)]
    pub(crate) force: bool,
    /// For benchmarks: use --threads whatever the cores, and tell how the work divided
    #[arg(long, hide = true, requires = "threads")]
    pub(crate) gauge: bool,
}

pub(crate) fn path_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (path, value) = text.split_once('=').ok_or("expected PATH=VALUE, such as stop.time=7d")?;
    Ok((path.trim().to_owned(), value.to_owned()))
}

impl ScenarioArguments {
    /// That of the preset, or of the file without its folder and ending.
    pub(crate) fn name(&self) -> std::path::Display<'_> {
        std::path::Path::new(self.scenario.file_stem().unwrap_or_default()).display()
    }

    pub(crate) fn load(&self) -> Result<Scenario, Error> {
        let mut scenario = Scenario::load(&self.scenario)?;
        self.set.iter().try_for_each(|(path, value)| scenario.set(path, value))?;
        self.repeats.apply(scenario)
    }

    pub(crate) fn check(&self, registry: &Registry) -> Result<Study, Error> {
        check(&self.load()?, registry)
    }
}

impl Repeats {
    pub(crate) fn are_several(&self) -> bool {
        self.runs.is_some_and(|runs| runs.get() > 1)
    }

    fn apply(&self, mut scenario: Scenario) -> Result<Scenario, Error> {
        if let Some(seed) = self.seed {
            scenario.set("seed", &seed.to_string())?;
        }
        if let Some(runs) = self.runs {
            scenario.set("runs", &runs.to_string())?;
        }
        Ok(scenario)
    }

    pub(crate) fn check(&self, scenario: Scenario, registry: &Registry) -> Result<Study, Error> {
        check(&self.apply(scenario)?, registry)
    }
}

/// Schedulers and containers write `8G` for 8 GiB.
fn memory(text: &str) -> Result<u64, String> {
    let is_short = text.ends_with(['M', 'G', 'T', 'm', 'g', 't']);
    let Bytes(bytes) = if is_short { format!("{text}iB").parse() } else { text.parse() }?;
    if bytes < 1e7 {
        Err("expected at least 10 MB, with a unit, such as 8GB".into())
    } else {
        Ok(bytes as u64)
    }
}

fn check(scenario: &Scenario, registry: &Registry) -> Result<Study, Error> {
    let study = Study::with_registry(scenario, registry)?;
    study.notices().iter().for_each(|notice| crate::tell(notice));
    Ok(study)
}
