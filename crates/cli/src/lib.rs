//! The command line of chainsim, as a library: give [`main`] a registry with your own protocol
//! or rule, and it gets every command.

mod arguments;
mod conditions;
mod leios;
mod options;
mod progress;
mod report;
mod saving;
mod signals;
mod sim_rs_log;
mod studies;
mod topology;

use std::ffi::OsString;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::process::ExitCode;
use std::sync::Arc;

use chainsim::{Error, PRESETS, Preset, Registry, Study, Summary};
use clap::{CommandFactory, Parser};

use crate::arguments::{Arguments, Command};
use crate::progress::Length;
use options::RunOptions;

const DONE: u8 = 0;
const FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Runs the command that the process was started with.
pub fn main(registry: &Registry) -> ExitCode {
    main_with(std::env::args_os(), registry).into()
}

/// Runs a command line, whose first word is the program's name, and returns its exit status.
pub fn main_with(words: impl IntoIterator<Item = OsString>, registry: &Registry) -> u8 {
    execute(Arguments::parse_from(words).command, registry).unwrap_or_else(|error| {
        tell(&format!("error: {error}"));
        match error {
            Error::Input(_) => BAD_INPUT,
            Error::Interrupted => INTERRUPTED,
            _ => FAILED,
        }
    })
}

fn execute(command: Command, registry: &Registry) -> Result<u8, Error> {
    match command {
        Command::Run { scenario, options, trace, events, only_run } => {
            let mut study = scenario.check(registry)?;
            if let Some(trace) = trace {
                study = study.trace_to(trace);
            }
            if let Some(kinds) = events {
                study = study.trace_only(&kinds)?;
            }
            if let Some(run) = only_run {
                study = study.only_run(run);
            }
            return run(study, &options, Length::Known, |_| String::new());
        }
        Command::Leios(arguments) => {
            let (study, variant) = arguments.check(registry)?;
            let log = |summary: &Summary| arguments.log(summary, &variant);
            return run(study, &arguments.options, arguments.length(), log);
        }
        Command::Sweep(arguments) => return arguments.execute(registry),
        Command::Threshold(arguments) => arguments.execute(registry)?,
        Command::Report(arguments) => arguments.execute(registry)?,
        Command::Topology(arguments) => arguments.execute()?,
        Command::Conditions(arguments) => arguments.execute()?,
        Command::Check { scenario } => print(&scenario.check(registry)?.resolved())?,
        Command::Presets { name: Some(name) } => print(Preset::find(&name)?.text)?,
        Command::Presets { name: None } => {
            let width = PRESETS.iter().map(|preset| preset.name.len()).max().unwrap_or(0);
            let line = |preset: &Preset| format!("{:width$}  {}\n", preset.name, preset.about());
            print(&PRESETS.iter().map(line).collect::<String>())?;
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "chainsim", &mut script);
            print_with(|out| out.write_all(&script))?;
        }
        Command::Schema => print(&(registry.schema() + "\n"))?,
    }
    Ok(DONE)
}

/// The `postscript` follows the table.
fn run(
    mut study: Study,
    options: &RunOptions,
    length: Length,
    postscript: impl Fn(&Summary) -> String,
) -> Result<u8, Error> {
    if let Some(threads) = options.resources.threads {
        study = study.threads(threads);
    }
    if let Some(bytes) = options.resources.max_memory {
        study = study.max_memory(bytes);
    }
    if let Some(folder) = &options.out {
        study = study.save_to(folder);
    }
    if let Some(tables) = &options.tables {
        study = study.tables(tables)?;
    }
    study = study.overwrite(options.force).interrupt_on(signals::interrupt_flag());
    let gauge = Arc::<chainsim_engine::Gauge>::default();
    if options.gauge {
        study = study.gauged(gauge.clone(), false);
    }
    let bar = progress::bar(length);
    if let Some(bar) = &bar {
        study = study.on_progress(progress::reporter(bar));
    }
    let study = study.without_single_runs();
    let results = study.run();
    bar.inspect(|bar| bar.finish_and_clear());
    let results = results?;
    if options.gauge {
        tell(&format!("{gauge:?}"));
    }
    if let Some(path) = &results.incomplete_trace {
        tell(&format!(
            "warning: the run was cut short; its incomplete trace is {}",
            path.display()
        ));
    }
    for path in &results.kept_apart {
        tell(&format!(
            "warning: what was there before stays, and the new results are in {}",
            path.display()
        ));
    }
    let summary = &results.summary;
    print(&if options.json {
        summary.to_json()
    } else {
        study.describe(summary) + &postscript(summary)
    })?;
    let apart = results.kept_apart.iter().find(|path| path.is_dir());
    apart.or(options.out.as_ref()).inspect(|folder| point_to_report(folder));
    Ok(match (summary.interrupted, results.kept_apart.is_empty()) {
        (true, _) => INTERRUPTED,
        (false, true) => DONE,
        (false, false) => FAILED,
    })
}

/// On a terminal only, so that what scripts read stays the same with and without a folder.
fn point_to_report(folder: &std::path::Path) {
    if io::IsTerminal::is_terminal(&io::stderr()) {
        tell(&format!("\nThe report is {}.", folder.join("report.html").display()));
    }
}

fn print(text: &str) -> Result<(), Error> {
    print_with(|out| out.write_all(text.as_bytes()))
}

/// A reader that has seen enough, such as `head`, is no error.
fn print_with(
    write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>,
) -> Result<(), Error> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::Write { path: "standard output".into(), cause })
        }
        _ => Ok(()),
    }
}

fn tell(line: &str) {
    writeln!(io::stderr(), "{line}").ok();
}
