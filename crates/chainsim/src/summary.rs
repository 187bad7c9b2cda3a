//! The results of a study, and folding runs into them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use chainsim_engine::Span;
use chainsim_model::{Axis, Delays, Figures, Measurements, Scene, StopReason};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::Study;
use crate::fold::{Estimates, Fold, Row, RunFinding};
use crate::statistics::{Estimator, Moments};

/// The version of saved results and traces.
pub(crate) const FORMAT: u32 = 1;

/// What a study found. This is `summary.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The version of this format.
    pub format: u32,
    /// The protocol family.
    pub protocol: String,
    /// The scenario's seed.
    pub seed: u64,
    /// How many runs the figures cover.
    pub runs: u32,
    /// How many of those ended for each reason.
    pub stopped_by: BTreeMap<String, u32>,
    /// Whether the study was cut short. The figures then cover the runs that had finished or,
    /// if none had, those that were under way.
    pub interrupted: bool,
    /// What a reader must not miss.
    pub findings: Vec<RunFinding>,
    /// Figures of the whole run.
    pub metrics: Estimates,
    /// Figures of each window.
    pub windows: IndexMap<String, Estimates>,
    /// Figures of each node.
    pub nodes: IndexMap<String, Estimates>,
}

impl Summary {
    /// The text of `summary.json`.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a summary is plain data") + "\n"
    }
}

/// One run's figures.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RunResult {
    /// Its number, from 0.
    pub run: u32,
    /// Why it ended.
    pub stop: StopReason,
    /// Its figures as a whole.
    pub metrics: Figures,
    /// Its figures in each window.
    pub windows: Vec<Figures>,
}

/// Everything that a study returns.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Results {
    /// Means and intervals.
    pub summary: Summary,
    /// Each run, in order, interrupted ones too.
    pub runs: Vec<RunResult>,
    /// Where a trace was kept that was cut short, if it is a bare one or another was in its place.
    pub incomplete_trace: Option<PathBuf>,
    /// Where the results or the trace went instead, so as not to replace whole results with a part,
    /// or a file that appeared meanwhile.
    pub kept_apart: Vec<PathBuf>,
}

/// A study's runs: their fold, and what a summary and a report need beside.
#[derive(Default)]
pub(crate) struct Runs {
    pub(crate) runs: u32,
    stopped_by: BTreeMap<String, u32>,
    pub(crate) fold: Fold,
    pub(crate) axis: Option<Axis>,
    /// Each delay's deadline and percentiles.
    pub(crate) delays: IndexMap<String, (Option<Span>, [Moments; Delays::PERCENTS.len()])>,
    /// The run that the report looks at closely.
    pub(crate) scene: Option<(u32, Scene)>,
}

impl Runs {
    pub(crate) fn add(&mut self, run: u32, stop: &StopReason, measured: &Measurements) {
        self.runs += 1;
        *self.stopped_by.entry(stop.name().to_owned()).or_default() += 1;
        self.fold.add_findings(run, &measured.findings);
        self.fold.add_row(Row::Whole, measured.metrics.iter());
        for (index, figures) in measured.windows.iter().enumerate() {
            self.fold.add_row(Row::Window(index), figures.iter());
        }
        self.fold.add_bins(&measured.bins);
        for node in 0..measured.nodes.first().map_or(0, |(_, values)| values.len()) {
            self.fold.add_row(
                Row::Node(node),
                measured.nodes.iter().map(|(name, values)| (*name, values[node])),
            );
        }
        self.axis = measured.axis;
        for delays in &measured.delays {
            let (deadline, all) = self.delays.entry(delays.name.clone()).or_default();
            *deadline = delays.deadline;
            all.iter_mut()
                .zip(&delays.percentiles)
                .for_each(|(moments, &value)| moments.add(value));
        }
        if self.scene.as_ref().is_none_or(|(_, shown)| shown.concern < measured.scene.concern) {
            self.scene = Some((run, measured.scene.clone()));
        }
    }

    pub(crate) fn summary(&self, study: &Study) -> Summary {
        let (plan, estimator) = (&study.driver.plan, &mut Estimator::default());
        let mut estimates = |row| self.fold.estimates(row, &study.scales, estimator);
        let windows = plan.window_names().enumerate().filter(|_| self.runs > 0);
        let nodes = study.model.environment().roster().names().iter().enumerate();
        Summary {
            format: FORMAT,
            protocol: study.protocol.to_owned(),
            seed: plan.seed,
            runs: self.runs,
            stopped_by: self.stopped_by.clone(),
            interrupted: self.runs < plan.runs
                || self.stopped_by.contains_key(StopReason::Interrupted.name()),
            findings: self.fold.findings(&study.scales),
            metrics: estimates(Row::Whole),
            windows: windows
                .map(|(index, name)| (name.into(), estimates(Row::Window(index))))
                .collect(),
            nodes: nodes
                .map(|(index, name)| (name.to_string(), estimates(Row::Node(index))))
                .collect(),
        }
    }
}
