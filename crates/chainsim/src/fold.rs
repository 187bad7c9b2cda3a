//! The one fold of runs, for a study, a sweep and a threshold. Runs are added in their order, so
//! that the sums never depend on threads.

use std::collections::HashMap;
use std::sync::Arc;

use chainsim_model::{Figures, Finding, Scale};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use crate::statistics::{Estimate, Estimator, Moments, Scales};

/// Figures by name.
pub type Estimates = IndexMap<String, Estimate>;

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

/// A part of a run that has figures.
#[derive(Clone, Copy)]
pub(crate) enum Row {
    Whole,
    Window(usize),
    Node(usize),
    Bin(usize),
}

impl Row {
    /// Its sort, and its place among those of that sort.
    pub(crate) fn place(self) -> (usize, usize) {
        match self {
            Self::Whole => (0, 0),
            Self::Window(index) => (1, index),
            Self::Node(index) => (2, index),
            Self::Bin(index) => (3, index),
        }
    }

    /// Where to look for the trials behind a share. Those of a node are the whole run's.
    pub(crate) fn of_trials(self) -> Self {
        if matches!(self, Self::Node(_)) { Self::Whole } else { self }
    }
}

/// The rows of one sort, whose figures are in the order first seen.
#[derive(Default)]
struct Rows {
    names: IndexSet<String>,
    rows: Vec<Arc<Vec<Moments>>>,
}

#[derive(Default)]
pub(crate) struct Fold {
    sorts: [Rows; 4],
    findings: Vec<RunFinding>,
}

impl Fold {
    pub(crate) fn add_row<'a>(
        &mut self,
        row: Row,
        figures: impl IntoIterator<Item = (&'a str, Option<f64>)>,
    ) {
        let (sort, index) = row.place();
        let Rows { names, rows } = &mut self.sorts[sort];
        rows.resize_with(rows.len().max(index + 1), Arc::default);
        let row = Arc::make_mut(&mut rows[index]);
        for (place, (name, value)) in figures.into_iter().enumerate() {
            let column = match names.get_index(place) {
                Some(known) if known == name => place,
                _ => names.get_index_of(name).unwrap_or_else(|| names.insert_full(name.into()).0),
            };
            row.resize(names.len(), Moments::default());
            row[column].add(value);
        }
    }

    /// Bins that have shared their figures in every run share a row, as empty ones do.
    pub(crate) fn add_bins(&mut self, bins: &[Arc<Figures>]) {
        let (sort, none) = (Row::Bin(0).place().0, Arc::default());
        let rows = &mut self.sorts[sort].rows;
        rows.resize(rows.len().max(bins.len()), none);
        // By the row and the figures that were added: that row, to keep its address, and the result.
        let mut sums = HashMap::new();
        for (index, figures) in bins.iter().enumerate() {
            if Arc::strong_count(figures) == 1 {
                self.add_row(Row::Bin(index), figures.iter());
                continue;
            }
            let before = self.sorts[sort].rows[index].clone();
            let (_, sum) =
                sums.entry((Arc::as_ptr(&before), Arc::as_ptr(figures))).or_insert_with(|| {
                    self.add_row(Row::Bin(index), figures.iter());
                    (before, self.sorts[sort].rows[index].clone())
                });
            self.sorts[sort].rows[index] = sum.clone();
        }
    }

    pub(crate) fn add_findings(&mut self, run: u32, findings: &[Finding]) {
        for finding in findings {
            match self.findings.iter_mut().find(|known| known.finding.kind == finding.kind) {
                Some(known) => known.runs += 1,
                None => self.findings.push(RunFinding {
                    finding: finding.clone(),
                    first_run: run,
                    runs: 1,
                }),
            }
        }
    }

    /// Those of the runs, and those of their sum.
    pub(crate) fn findings(&self, scales: &Scales) -> Vec<RunFinding> {
        let doubt = |name: &String| {
            let Scale::Evidence { least } = scales.of(name) else { return None };
            let found = self.cell(Row::Whole, name).filter(|found| found.total() < least.into())?;
            let text = format!(
                "`{name}` is {:.0} over all runs. With under {least}, the estimate and its interval \
                 cannot be trusted; run for longer.",
                found.total()
            );
            Some(RunFinding {
                finding: Finding::new("few-hits", text),
                first_run: 0,
                runs: found.count,
            })
        };
        self.findings.iter().cloned().chain(self.sorts[0].names.iter().filter_map(doubt)).collect()
    }

    pub(crate) fn bins(&self) -> usize {
        self.sorts[Row::Bin(0).place().0].rows.len()
    }

    fn cell(&self, row: Row, name: &str) -> Option<&Moments> {
        let (sort, index) = row.place();
        self.sorts[sort].rows.get(index)?.get(self.sorts[sort].names.get_index_of(name)?)
    }

    pub(crate) fn estimate(
        &self,
        row: Row,
        name: &str,
        scale: Scale,
        estimator: &mut Estimator,
    ) -> Estimate {
        let moments = self.cell(row, name).copied().unwrap_or_default();
        estimator.estimate(&moments, scale, |other| self.cell(row.of_trials(), other))
    }

    /// Each figure of a row, with how many runs gave it a value.
    pub(crate) fn figures(
        &self,
        row: Row,
        scales: &Scales,
        estimator: &mut Estimator,
    ) -> Vec<(&str, u32, Estimate)> {
        let (sort, index) = row.place();
        let Rows { names, rows } = &self.sorts[sort];
        let cells = names.iter().zip(rows.get(index).into_iter().flat_map(|row| row.iter()));
        cells
            .map(|(name, moments)| {
                let trials = |other: &str| self.cell(row.of_trials(), other);
                (name.as_str(), moments.count, estimator.estimate(moments, scales.of(name), trials))
            })
            .collect()
    }

    pub(crate) fn estimates(
        &self,
        row: Row,
        scales: &Scales,
        estimator: &mut Estimator,
    ) -> Estimates {
        let figures = self.figures(row, scales, estimator).into_iter();
        figures.map(|(name, _, estimate)| (name.to_owned(), estimate)).collect()
    }
}
