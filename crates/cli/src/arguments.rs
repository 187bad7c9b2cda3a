//! The commands and their flags.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::conditions::ConditionsArguments;
use crate::leios::LeiosArguments;
use crate::options::{RunOptions, ScenarioArguments};
use crate::report::ReportArguments;
use crate::studies::{SweepArguments, ThresholdArguments};
use crate::topology::TopologyArguments;

/// A fast, deterministic blockchain simulator. Try `chainsim run bitcoin`.
#[derive(Parser)]
#[command(name = "chainsim", version)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a scenario, and print its figures with 95 % intervals
    #[command(
        after_help = "Examples:\n  chainsim run bitcoin --set network.latency=10s --out results\n  chainsim run mine.yaml --runs 100 --json"
    )]
    Run {
        #[command(flatten)]
        scenario: ScenarioArguments,
        #[command(flatten)]
        options: RunOptions,
        /// Write every event to this file as JSON Lines, compressed if it ends in .gz
        #[arg(long, value_name = "FILE")]
        trace: Option<PathBuf>,
        /// Keep only these kinds of event in the trace, as in Committed,Crashed
        #[arg(long, value_name = "KINDS", value_delimiter = ',', requires = "trace")]
        events: Option<Vec<String>>,
        /// Make only the run with this number, counted from 0
        #[arg(long, value_name = "N", conflicts_with_all = ["runs", "out"])]
        only_run: Option<u32>,
    },
    /// Run a scenario at every combination of some settings, into tables with 95 % intervals
    #[command(
        after_help = "Examples:\n  chainsim sweep bitcoin --vary network.latency=1s,5s,20s --out curve"
    )]
    Sweep(SweepArguments),
    /// Find the value of a setting at which a figure crosses a level or another figure
    #[command(
        after_help = "Examples:\n  chainsim threshold bitcoin --vary network.latency=1s..60s --metric stale_rate --crosses 0.02"
    )]
    Threshold(ThresholdArguments),
    /// Run Ouroboros Leios from the topology and parameter files of sim-rs, with sim-cli's flags
    #[command(
        after_help = "Examples:\n  chainsim leios 100 -s 60\n  chainsim leios topology.yaml trace.jsonl.gz -p parameters.yaml -s 300"
    )]
    Leios(LeiosArguments),
    /// Draw saved results as one HTML page, or compare several
    #[command(
        after_help = "Examples:\n  chainsim report results --replay 10min..2h\n  chainsim report before after"
    )]
    Report(ReportArguments),
    /// Generate a topology, and write it in the format that sim-rs also reads
    Topology(TopologyArguments),
    /// Generate bandwidths, crashes and transactions, as a scenario file of SymBChainSim
    Conditions(ConditionsArguments),
    /// Validate a scenario, and print it with its defaults filled in
    #[command(after_help = "Examples:\n  chainsim check mine.yaml")]
    Check {
        #[command(flatten)]
        scenario: ScenarioArguments,
    },
    /// List the presets, or print one to start from
    #[command(after_help = "Examples:\n  chainsim presets bitcoin > mine.yaml")]
    Presets {
        /// The preset to print
        name: Option<String>,
    },
    /// Print the JSON Schema of a scenario, for editors
    Schema,
    /// Print a script that completes commands and flags in a shell
    #[command(
        after_help = "Examples:\n  chainsim completions bash > ~/.local/share/bash-completion/completions/chainsim"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}
