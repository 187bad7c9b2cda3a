//! The progress bar, shown on a terminal only.

use std::io::IsTerminal;
use std::time::Duration;

use chainsim::Status;
use indicatif::{DecimalBytes, ProgressBar, ProgressState, ProgressStyle};

const STEPS: f64 = 10_000.0;

/// Whether a study has an end to count down to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Length {
    Known,
    UntilInterrupted,
}

pub(crate) fn bar(length: Length) -> Option<ProgressBar> {
    if !std::io::stderr().is_terminal() {
        return None;
    }
    let style = ProgressStyle::with_template(match length {
        Length::Known => "{bar:24} {percent:>3}% {msg}, {eta} left{memory}",
        Length::UntilInterrupted => "{msg}{memory}; Ctrl-C ends it",
    });
    let memory = |_: &ProgressState, text: &mut dyn std::fmt::Write| {
        if let Some(bytes) = chainsim::memory_in_use() {
            write!(text, ", {} in use", DecimalBytes(bytes)).ok();
        }
    };
    let style = style.expect("the template is valid").with_key("memory", memory);
    let bar = ProgressBar::new(STEPS as u64).with_style(style);
    // Memory grows between the reports of a sweep, too.
    bar.enable_steady_tick(Duration::from_millis(200));
    Some(bar)
}

pub(crate) fn reporter(bar: &ProgressBar) -> impl Fn(Status) + use<> {
    let shown = bar.clone();
    move |Status { runs_done, runs, done, simulated_s, .. }| {
        let speed = simulated_s / shown.elapsed().as_secs_f64();
        shown.set_position((done * STEPS) as u64);
        shown.set_message(format!(
            "{runs_done}/{runs} runs, {} simulated, {speed:.decimals$}× real time",
            span(simulated_s),
            decimals = if speed < 10.0 { 2 } else { 0 }
        ));
    }
}

fn span(secs: f64) -> String {
    let units = [("years", 31_556_952.0), ("days", 86_400.0), ("h", 3_600.0)];
    let (unit, size) = units.into_iter().find(|unit| secs >= 2.0 * unit.1).unwrap_or(("s", 1.0));
    format!("{:.1} {unit}", secs / size)
}
