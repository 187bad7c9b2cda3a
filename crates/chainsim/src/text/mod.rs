//! The summary as readable text.

mod digest;
mod sweep;

use crate::{Estimate, Estimates, RunFinding, Study, Summary};
use unicode_width::UnicodeWidthStr;

const NODES_SHOWN: usize = 12;
const NODE_FIGURES_SHOWN: usize = 6;

pub(crate) fn render(summary: &Summary, digest: Option<&str>) -> String {
    let mut text = heading(summary);
    text += &match digest {
        Some(digest) => digest::fill(digest, "", &summary.metrics),
        None => figures("figure", &summary.metrics),
    };
    for (name, window) in &summary.windows {
        text += &match digest {
            _ if window.values().all(|estimate| estimate.mean.is_none()) => {
                format!("\nwindow {name}: no run reached it\n")
            }
            Some(digest) => digest::fill(digest, &format!(", in window {name}"), window),
            None => figures(&format!("window {name}"), window),
        };
    }
    text + &nodes(summary)
}

/// What was run, and the findings.
fn heading(summary: &Summary) -> String {
    let Summary { protocol, runs, seed, stopped_by, .. } = summary;
    let stop = |(reason, count): (&String, &u32)| match stopped_by.len() {
        1 => reason.clone(),
        _ => format!("{reason} ({count})"),
    };
    let stops = stopped_by.iter().map(stop).collect::<Vec<_>>().join(", ");
    let (plural, hint) = if *runs == 1 { ("", " Add --runs for intervals.") } else { ("s", "") };
    let mut text =
        format!("{protocol}: {runs} run{plural}, seed {seed}, stopped by {stops}.{hint}\n");
    if summary.interrupted {
        text += "! Interrupted: these figures cover only part of the study.\n";
    }
    for RunFinding { finding, first_run, runs: count, .. } in &summary.findings {
        text += &match runs {
            1 => format!("! {}\n", finding.text),
            _ => {
                format!("! In {count} of {runs} runs, first in run {first_run}: {}\n", finding.text)
            }
        };
    }
    text
}

fn figures(title: &str, estimates: &Estimates) -> String {
    let has_intervals = estimates.values().any(|estimate| estimate.ci95.is_some());
    let titles =
        if has_intervals { &[title, "mean", "95 % interval"][..] } else { &[title, "value"] };
    let row = |(name, estimate): (&String, &Estimate)| {
        let digits = digits(estimate);
        let interval = estimate.ci95.filter(|[low, high]| low < high);
        let interval = interval
            .map(|[low, high]| format!("{} to {}", number(low, digits), number(high, digits)));
        Some([name.clone(), number(estimate.mean?, digits)].into_iter().chain(interval).collect())
    };
    align(titles, estimates.iter().filter_map(row).collect())
}

fn nodes(summary: &Summary) -> String {
    let Some(first) = summary.nodes.values().next().filter(|first| !first.is_empty()) else {
        return String::new();
    };
    let names = first.keys().take(NODE_FIGURES_SHOWN).map(String::as_str);
    let titles: Vec<&str> = std::iter::once("node").chain(names).collect();
    let row = |(name, figures): (&String, &Estimates)| {
        let cells = figures.values().take(NODE_FIGURES_SHOWN).map(with_margin);
        std::iter::once(name.replace(char::is_control, " ")).chain(cells).collect()
    };
    let mut shown: Vec<_> = summary.nodes.iter().collect();
    if shown.len() > NODES_SHOWN {
        let weight = |figures: &Estimates| figures[0].mean.unwrap_or(0.0);
        shown.sort_by(|one, other| weight(other.1).total_cmp(&weight(one.1)));
    }
    let text = align(&titles, shown.into_iter().take(NODES_SHOWN).map(row).collect());
    match summary.nodes.len().saturating_sub(NODES_SHOWN) {
        0 => text,
        more => format!("{text}and {more} more nodes; --json and --out have them all\n"),
    }
}

fn with_margin(estimate: &Estimate) -> String {
    match (estimate.mean, estimate.ci95) {
        (Some(mean), Some([low, high])) if low < high => {
            format!("{} ±{}", number(mean, 4), number((high - mean).max(mean - low), 2))
        }
        (mean, _) => mean.map_or_else(|| "-".to_owned(), |mean| number(mean, 4)),
    }
}

/// Enough digits to tell the ends of the interval apart.
fn digits(estimate: &Estimate) -> i32 {
    let needed = estimate.ci95.map(|[low, high]| (high.abs() / (high - low)).log10().ceil() + 2.0);
    needed.filter(|digits| digits.is_finite()).map_or(6, |digits| digits.clamp(3.0, 9.0) as i32)
}

/// A number to that many significant digits, but with all digits before the point.
fn number(value: f64, digits: i32) -> String {
    let magnitude = value.abs().log10().floor() as i32;
    if value == 0.0 || !value.is_finite() {
        format!("{value}")
    } else if !(-6..12).contains(&magnitude) {
        format!("{value:.*e}", digits as usize - 1)
    } else {
        let text = format!("{value:.*}", (digits - 1 - magnitude).max(0) as usize);
        if text.contains('.') {
            text.trim_end_matches('0').trim_end_matches('.').into()
        } else {
            text
        }
    }
}

fn align(titles: &[&str], mut rows: Vec<Vec<String>>) -> String {
    rows.insert(0, titles.iter().map(|title| title.to_string()).collect());
    let width = |column| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.width()).max()
    };
    let widths: Vec<usize> = (0..titles.len()).filter_map(width).collect();
    let mut text = String::from("\n");
    for row in &rows {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, &width)| format!("{cell}{}", " ".repeat(width - cell.width() + 3)));
        text += cells.collect::<String>().trim_end();
        text.push('\n');
    }
    text
}

impl Study {
    /// A summary of this study as readable text.
    pub fn describe(&self, summary: &Summary) -> String {
        render(summary, self.digest)
    }
}
