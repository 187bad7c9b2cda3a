//! `chainsim sweep` and `chainsim threshold`.

use std::path::PathBuf;

use chainsim::{Error, Registry, Scope, Sweep, SweepResults, Threshold};
use clap::Args;

use crate::options::{Resources, ScenarioArguments, path_and_value};
use crate::progress::{self, Length};
use crate::signals::interrupt_flag;
use crate::{DONE, FAILED, INTERRUPTED, point_to_report, print, tell};

#[derive(Args)]
struct ScopeArguments {
    /// Take the figure from this node
    #[arg(long, value_name = "NAME", conflicts_with = "window")]
    node: Option<String>,
    /// Take the figure from this window
    #[arg(long, value_name = "NAME")]
    window: Option<String>,
}

impl ScopeArguments {
    fn scope(self) -> Scope {
        self.node.map(Scope::Node).or(self.window.map(Scope::Window)).unwrap_or_default()
    }
}

#[derive(Args)]
pub(crate) struct SweepArguments {
    #[command(flatten)]
    scenario: ScenarioArguments,
    /// A setting and its values: a list (1s,2s,5s), a range (10..40:5) or one that multiplies (1..1000:x10)
    #[arg(long, value_name = "PATH=VALUES", value_parser = path_and_value)]
    vary: Vec<(String, String)>,
    /// The folder for the results; the same command resumes it [default: SCENARIO-results]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    resources: Resources,
    /// Add runs until a figure is known to within a margin, as in stale_rate=0.001 or stale_rate=2%
    #[arg(long, value_name = "FIGURE=MARGIN", value_parser = path_and_value)]
    until: Option<(String, String)>,
    /// The most runs that --until gives a point
    #[arg(long, value_name = "N", default_value_t = 10_000, requires = "until")]
    max_runs: u32,
    #[command(flatten)]
    scope: ScopeArguments,
    /// Make only this share of the runs, as in 2/8; the command without --part then writes the tables
    #[arg(long, value_name = "I/N", value_parser = part)]
    part: Option<(u32, u32)>,
    /// First take in the runs of these folders, which parts of the same sweep wrote
    #[arg(long, value_name = "DIR", num_args = 1..)]
    merge: Vec<PathBuf>,
}

fn part(text: &str) -> Result<(u32, u32), &'static str> {
    let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
    numbers.ok_or("expected I/N, such as 2/8")
}

impl SweepArguments {
    pub(crate) fn execute(self, registry: &Registry) -> Result<u8, Error> {
        let mut sweep = Sweep::new(&self.scenario.load()?, &self.vary, registry)?;
        sweep.notices().iter().for_each(|notice| tell(notice));
        if let Some(threads) = self.resources.threads {
            sweep = sweep.threads(threads);
        }
        if let Some(bytes) = self.resources.max_memory {
            sweep = sweep.max_memory(bytes);
        }
        if let Some((index, count)) = self.part {
            sweep = sweep.part(index, count)?;
        }
        match (&self.until, self.scope.scope()) {
            (Some((metric, margin)), scope) => {
                sweep = sweep.until(scope, metric, margin, self.max_runs)?;
            }
            (None, Scope::Whole) => {}
            (None, _) => {
                let problem = "--node and --window say which figure --until watches; give it too";
                return Err(chainsim::settings::Error::new(problem).into());
            }
        }
        let bar = progress::bar(Length::Known);
        if let Some(bar) = &bar {
            sweep = sweep.on_progress(progress::reporter(bar));
        }
        let out = self.out.unwrap_or_else(|| format!("{}-results", self.scenario.name()).into());
        let results = sweep.interrupt_on(interrupt_flag()).open(&out).and_then(|mut folder| {
            self.merge.iter().try_for_each(|other| folder.merge(other))?;
            folder.notices().iter().for_each(|notice| tell(notice));
            folder.run()
        });
        bar.inspect(|bar| bar.finish_and_clear());
        let results = results?;
        let folder = out.display();
        print(&match self.part {
            Some((index, count)) => format!("The runs of part {index}/{count} are in {folder}.\n"),
            None => format!("{}\nEvery figure is in {folder}/summary.csv.\n", results.describe()),
        })?;
        if self.part.is_none() {
            point_to_report(&out);
        }
        Ok(conclude(&results))
    }
}

fn conclude(results: &SweepResults) -> u8 {
    for point in &results.imprecise {
        tell(&format!("warning: at {point}, the interval is still wider than --until asks"));
    }
    results.failures.iter().for_each(|failure| tell(&format!("error: {failure}")));
    if results.interrupted {
        tell("The sweep was interrupted; the same command resumes it.");
        INTERRUPTED
    } else if results.failures.is_empty() {
        DONE
    } else {
        FAILED
    }
}

#[derive(Args)]
pub(crate) struct ThresholdArguments {
    #[command(flatten)]
    scenario: ScenarioArguments,
    /// The setting and the range to search, as in network.latency=1s..60s
    #[arg(long, value_name = "PATH=FROM..TO", value_parser = path_and_value)]
    vary: (String, String),
    /// The figure to watch
    #[arg(long, value_name = "FIGURE")]
    metric: String,
    /// The level, such as 0.02, 5% or 500ms, or the other figure, that it should cross
    #[arg(long, value_name = "LEVEL|FIGURE", allow_negative_numbers = true)]
    crosses: String,
    #[command(flatten)]
    scope: ScopeArguments,
    #[command(flatten)]
    resources: Resources,
    /// Print the result, and every value tried, as JSON
    #[arg(long)]
    json: bool,
    /// Save the result and report.html in this folder, which may be a sweep's
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace an earlier result
    #[arg(long, requires = "out")]
    force: bool,
}

impl ThresholdArguments {
    pub(crate) fn execute(self, registry: &Registry) -> Result<(), Error> {
        let (scenario, (path, range)) = (self.scenario.load()?, &self.vary);
        let mut search = Threshold::new(
            &scenario,
            (path, range),
            self.scope.scope(),
            &self.metric,
            &self.crosses,
        )?;
        if let Some(threads) = self.resources.threads {
            search = search.threads(threads);
        }
        if let Some(bytes) = self.resources.max_memory {
            search = search.max_memory(bytes);
        }
        if let Some(folder) = &self.out {
            search = search.save_to(folder).overwrite(self.force);
        }
        let bar = progress::bar(Length::Known);
        if let Some(bar) = &bar {
            search = search.on_progress(progress::reporter(bar));
        }
        let found = search.interrupt_on(interrupt_flag()).find(registry);
        bar.inspect(|bar| bar.finish_and_clear());
        let found = found?;
        self.out.iter().for_each(|folder| point_to_report(folder));
        print(
            &(if self.json { format!("{:#}", serde_json::json!(found)) } else { found.text }
                + "\n"),
        )
    }
}
