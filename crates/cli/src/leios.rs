//! `chainsim leios`: the arguments of sim-cli, as a scenario.

use std::path::{Path, PathBuf};

use chainsim::{Error, Registry, Scenario, Study, Summary, TraceFormat};
use chainsim_settings::{Place, Value};
use clap::{Args, value_parser};
use serde_json::json;

use crate::options::{Repeats, RunOptions};
use crate::progress::Length;
use crate::{print, sim_rs_log, tell};

/// About 500 years, which the clock can still count. It also stands for no end.
const MAX_SLOTS: u64 = 16_000_000_000;

#[derive(Args)]
pub(crate) struct LeiosArguments {
    /// A topology file, or the number of nodes of a generated one
    #[arg(default_value = "100")]
    topology: PathBuf,
    /// Write the trace here: JSON Lines, or CBOR if it ends in .cbor; add .gz to compress
    output: Option<PathBuf>,
    /// A parameter file; later ones go on top of earlier ones
    #[arg(short, long, value_name = "FILE")]
    parameters: Vec<PathBuf>,
    /// How many one-second slots to run [default: until Ctrl-C]
    #[arg(short, long, value_parser = value_parser!(u64).range(1..=MAX_SLOTS))]
    slots: Option<u64>,
    /// Add to the trace the end of each slot, and what a node did not make in it
    #[arg(short, long)]
    conformance_events: bool,
    /// Replace the trace by a cumulative snapshot every 250 ms, for the visualiser
    #[arg(short, long)]
    aggregate_events: bool,
    /// Keep only these kinds of event in the trace, as in RBGenerated,EBGenerated
    #[arg(
        long,
        value_name = "KINDS",
        value_delimiter = ',',
        requires = "output",
        conflicts_with = "aggregate_events"
    )]
    events: Option<Vec<String>>,
    /// Accepted for sim-cli's sake; it has no effect
    #[arg(long, value_name = "INDEX")]
    trace_node: Vec<usize>,
    /// Accepted for sim-cli's sake; it has no effect
    #[arg(long)]
    memory_stats: bool,
    #[command(flatten)]
    repeats: Repeats,
    #[command(flatten)]
    pub(crate) options: RunOptions,
}

impl LeiosArguments {
    pub(crate) fn length(&self) -> Length {
        if self.slots.is_some() { Length::Known } else { Length::UntilInterrupted }
    }

    /// Returns the study and its `leios-variant`.
    pub(crate) fn check(&self, registry: &Registry) -> Result<(Study, String), Error> {
        if self.slots.is_none() && self.repeats.are_several() {
            let cause = "needs --slots, as without it the first run lasts until Ctrl-C";
            return Err(Place::text("--runs").error(cause).into());
        }
        let mut study = self.repeats.check(self.scenario()?, registry)?;
        let variant = self.name_variant(&study)?;
        self.notices().for_each(|notice| tell(&format!("note: {notice}")));
        let format = TraceFormat::Bare { open_ended: self.slots.is_none() };
        if let Some(output) = &self.output {
            study = study.trace_as(format, output);
        }
        if let Some(kinds) = &self.events {
            study = study.trace_only(kinds)?;
        }
        Ok((study, variant))
    }

    /// What sim-cli would log at the end of the run, if there is just one.
    pub(crate) fn log(&self, summary: &Summary, variant: &str) -> String {
        if summary.runs == 1 {
            format!("\n{}", sim_rs_log::lines(summary, variant))
        } else {
            String::new()
        }
    }

    /// Without a parameter file the variant is sim-cli's default, which few would guess.
    fn name_variant(&self, study: &Study) -> Result<String, Error> {
        let resolved = Value::from_yaml(&study.resolved(), &Place::text("the resolved scenario"))?;
        let variant = resolved.get("protocol.leios.leios-variant").and_then(Value::text);
        let variant = variant.expect("every key is resolved");
        let line = format!("leios-variant: {variant}");
        // Standard output may be JSON, or the trace.
        if self.options.json
            || self.output.as_ref().is_some_and(|path| path.exists() && !path.is_file())
        {
            tell(&line);
        } else {
            print(&format!("{line}\n"))?;
        }
        Ok(variant.to_owned())
    }

    fn scenario(&self) -> Result<Scenario, Error> {
        let files: Vec<_> = self.parameters.iter().map(|file| as_setting(file)).collect();
        let mut leios = json!({"parameter-files": files});
        let flags = [
            ("conformance-events", self.conformance_events),
            ("aggregate-events", self.aggregate_events),
        ];
        // A flag that is not given leaves the parameter files' choice alone.
        for (key, _) in flags.into_iter().filter(|(_, is_given)| *is_given) {
            leios[key] = true.into();
        }
        let scenario = json!({
            "stop": {"time": self.slots.unwrap_or(MAX_SLOTS)},
            "nodes": as_setting(&self.topology),
            "protocol": {"leios": leios},
        });
        let tree = Value::from_yaml(&scenario.to_string(), &Place::text("the command line"))?;
        Scenario::from_tree(tree.without_positions())
    }

    fn notices(&self) -> impl Iterator<Item = &'static str> {
        let shapes_trace = self.conformance_events || self.aggregate_events;
        let notices = [
            (
                !self.trace_node.is_empty(),
                "--trace-node has no effect; give OUTPUT, and search the trace for the node's name",
            ),
            (
                self.memory_stats,
                "--memory-stats has no effect; for peak memory, run under `/usr/bin/time -v`",
            ),
            (shapes_trace && self.output.is_none(), "-c and -a have no effect without OUTPUT"),
            (self.slots.is_none(), "there is no --slots, so this runs until Ctrl-C"),
        ];
        notices.into_iter().filter_map(|(applies, notice)| applies.then_some(notice))
    }
}

/// A path as a scenario would hold it, where a leading `$` would name a variable.
fn as_setting(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.starts_with('$') { format!("./{text}") } else { text.into_owned() }
}
