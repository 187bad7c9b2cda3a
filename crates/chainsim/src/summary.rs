//! The results of a study, and folding runs into them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use chainsim_engine::Span;
use chainsim_model::{Axis, Delays, Figures, Finding, Measurements, Scene, StopReason};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::Study;
use crate::statistics::{Estimate, Estimator, Moments, Scales};

/// The version of saved results and traces.
pub(crate) const FORMAT: u32 = 1;

/// Figures by name.
pub type Estimates = IndexMap<String, Estimate>;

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

/// A kind of finding, as the first run that had it put it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunFinding {
    /// The finding of that run.
    #[serde(flatten)]
    pub finding: Finding,
    /// That run's number, from 0.
    pub first_run: u32,
    /// How many runs had a finding of this kind.
    pub runs: u32,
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

/// Moments by name, in the order first seen.
#[derive(Clone, Default)]
pub(crate) struct FigureMoments(pub(crate) IndexMap<String, Moments>);

impl FigureMoments {
    fn add(&mut self, figures: &Figures) {
        for (name, value) in figures.iter() {
            match self.0.get_mut(name) {
                Some(moments) => moments.add(value),
                None => self.0.entry(name.to_owned()).or_default().add(value),
            }
        }
    }

    fn estimates(&self, scales: &Scales, estimator: &mut Estimator) -> Estimates {
        let estimate = |(name, moments): (&String, &Moments)| {
            (name.clone(), estimator.estimate(moments, scales.of(name), |other| self.0.get(other)))
        };
        self.0.iter().map(estimate).collect()
    }
}

/// Runs, folded in their order so that the sums never depend on threads.
#[derive(Default)]
pub(crate) struct Fold {
    pub(crate) runs: u32,
    stopped_by: BTreeMap<String, u32>,
    findings: Vec<RunFinding>,
    metrics: FigureMoments,
    windows: Vec<FigureMoments>,
    nodes: IndexMap<&'static str, Vec<Moments>>,
    pub(crate) axis: Option<Axis>,
    pub(crate) bins: Vec<FigureMoments>,
    /// Each delay's deadline and percentiles.
    pub(crate) delays: IndexMap<String, (Option<Span>, [Moments; Delays::PERCENTS.len()])>,
    /// The run that the report looks at closely.
    pub(crate) scene: Option<(u32, Scene)>,
}

impl Fold {
    pub(crate) fn add(&mut self, run: u32, stop: &StopReason, measured: &Measurements) {
        self.runs += 1;
        *self.stopped_by.entry(stop.name().to_owned()).or_default() += 1;
        for finding in &measured.findings {
            match self.findings.iter_mut().find(|known| known.finding.kind == finding.kind) {
                Some(known) => known.runs += 1,
                None => self.findings.push(RunFinding {
                    finding: finding.clone(),
                    first_run: run,
                    runs: 1,
                }),
            }
        }
        self.metrics.add(&measured.metrics);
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
        for (all, each) in
            [(&mut self.windows, &measured.windows), (&mut self.bins, &measured.bins)]
        {
            all.resize(all.len().max(each.len()), FigureMoments::default());
            all.iter_mut().zip(each).for_each(|(moments, figures)| moments.add(figures));
        }
        for (name, values) in &measured.nodes {
            let all =
                self.nodes.entry(name).or_insert_with(|| vec![Moments::default(); values.len()]);
            all.iter_mut().zip(values).for_each(|(moments, &value)| moments.add(value));
        }
    }

    pub(crate) fn summary(&self, study: &Study) -> Summary {
        let (plan, roster, scales) = (&study.driver.plan, study.model.roster(), &study.scales);
        let estimator = &mut Estimator::default();
        let windows = plan.window_names().zip(&self.windows);
        let windows =
            windows.map(|(name, w)| (name.to_owned(), w.estimates(scales, estimator))).collect();
        let columns: Vec<_> =
            self.nodes.iter().map(|(&name, all)| (name, scales.of(name), all)).collect();
        let node = |(index, name): (usize, &chainsim_model::Name)| {
            let figures = columns.iter().map(|&(figure, scale, all)| {
                let whole = |other: &str| self.metrics.0.get(other);
                (figure.to_owned(), estimator.estimate(&all[index], scale, whole))
            });
            (name.to_string(), figures.collect())
        };
        let nodes = roster.names().iter().enumerate().map(node).collect();
        Summary {
            format: FORMAT,
            protocol: study.protocol.to_owned(),
            seed: plan.seed,
            runs: self.runs,
            stopped_by: self.stopped_by.clone(),
            interrupted: self.runs < plan.runs
                || self.stopped_by.contains_key(StopReason::Interrupted.name()),
            findings: self.findings.clone(),
            metrics: self.metrics.estimates(scales, estimator),
            windows,
            nodes,
        }
    }
}
