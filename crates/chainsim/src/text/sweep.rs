//! A sweep as readable text.

use super::{align, with_margin};
use crate::{SweepPoint, SweepResults};

const POINTS_SHOWN: usize = 40;
const FIGURES_SHOWN: usize = 5;

impl SweepResults {
    /// The findings, and a table of the first few figures that differ between points.
    pub fn describe(&self) -> String {
        let Some(first) = self.points.first() else { return String::new() };
        let shown = &self.points[..self.points.len().min(POINTS_SHOWN)];
        let mean = |point: &SweepPoint, name: &str| point.metrics.get(name)?.mean;
        let differs = |name: &&str| shown.iter().any(|p| mean(p, name) != mean(first, name));
        let names = first.metrics.keys().map(String::as_str).filter(differs);
        let names: Vec<&str> = names.take(FIGURES_SHOWN).collect();
        let row = |point: &SweepPoint| {
            let figures = names.iter().map(|&name| point.metrics.get(name).copied());
            let figures = figures.map(|estimate| with_margin(&estimate.unwrap_or_default()));
            let labels = point.labels.iter().map(|label| label.replace(char::is_control, " "));
            labels.chain([point.runs.to_string()]).chain(figures).collect()
        };
        let titles = self.axes.iter().map(String::as_str).chain(["runs"]).chain(names.clone());
        let mut text = format!("{} points.\n", self.points.len());
        let mut kinds = std::collections::HashSet::new();
        for point in &self.points {
            for finding in point.findings.iter().filter(|finding| kinds.insert(&finding.kind)) {
                let place = point.labels.join(", ");
                text += &format!("! First at {place} (see findings.csv): {}\n", finding.text);
            }
        }
        text += &align(&titles.collect::<Vec<_>>(), shown.iter().map(row).collect());
        match self.points.len() - shown.len() {
            0 => text,
            more => format!("{text}and {more} more points\n"),
        }
    }
}
