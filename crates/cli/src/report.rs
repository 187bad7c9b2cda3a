//! `chainsim report`.

use std::path::PathBuf;

use chainsim::engine::Time;
use chainsim::settings::Duration;
use chainsim::{Error, Registry, Report};
use clap::Args;

#[derive(Args)]
pub(crate) struct ReportArguments {
    /// A results folder, or several to compare
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// The file to write [default: DIR/report.html or, for several, comparison.html]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replay this stretch of the run, as in 3min..200s
    #[arg(long, value_name = "FROM..TO", value_parser = window)]
    replay: Option<(Time, Time)>,
    /// Chart the messages of this height [default: the one that broke safety or stalled]
    #[arg(long, value_name = "N")]
    height: Option<u64>,
    /// Look closely at this run, counted from 0 [default: the first that went worst]
    #[arg(long, value_name = "N")]
    run: Option<u32>,
}

fn window(text: &str) -> Result<(Time, Time), String> {
    let (from, to) = text.split_once("..").ok_or("expected FROM..TO, such as 3min..200s")?;
    let time = |text: &str| text.parse().map(Duration::time);
    let (from, to) = (time(from)?, time(to)?);
    if from < to { Ok((from, to)) } else { Err("it must end after it starts".into()) }
}

impl ReportArguments {
    pub(crate) fn execute(self, registry: &Registry) -> Result<(), Error> {
        let mut report = Report::open(&self.folders, registry)?;
        if self.replay.is_some() || self.height.is_some() || self.run.is_some() {
            report = report.look_at(self.run, self.replay, self.height)?;
        }
        let file = self.out.unwrap_or_else(|| match &self.folders[..] {
            [folder] => folder.join("report.html"),
            _ => "comparison.html".into(),
        });
        report.save(&file)?;
        crate::print(&format!("The report is {}.\n", file.display()))
    }
}
