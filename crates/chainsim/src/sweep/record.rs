//! What is kept of one run, and finding a figure in it.

use std::borrow::Borrow;
use std::collections::HashMap;

use chainsim_model::{Axis, Figures, Finding, StopReason};
use chainsim_settings::unknown;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::execute::{self, Outcome, Task};
use crate::fold::{Fold, Row};
use crate::{Error, Study};

/// Figures in columns, with a row for each window, node or bin.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Table {
    pub(super) names: Vec<String>,
    pub(super) rows: Vec<Vec<Option<f64>>>,
}

impl Table {
    fn of(rows: &[impl Borrow<Figures>]) -> Self {
        let mut names = IndexSet::new();
        let mut table = Self::default();
        for figures in rows {
            let mut row = vec![None; names.len()];
            for (place, (name, value)) in figures.borrow().iter().enumerate() {
                let is_in_place = names.get_index(place) == Some(&name);
                let column = if is_in_place { place } else { names.insert_full(name).0 };
                row.resize(names.len(), None);
                row[column] = value;
            }
            table.rows.push(row);
        }
        table.names = names.into_iter().map(str::to_owned).collect();
        table
    }

    pub(super) fn row(&self, row: usize) -> impl Iterator<Item = (&str, Option<f64>)> {
        let values = self.rows.get(row).into_iter().flatten().copied();
        self.names.iter().map(String::as_str).zip(values)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(super) point: usize,
    pub(super) run: u32,
    /// Why it has no figures.
    pub(crate) failure: Option<String>,
    /// The limit of memory that ended it, if that did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) memory_limit: Option<u64>,
    pub(super) stop: String,
    pub(crate) simulated_s: f64,
    pub(super) findings: Vec<Finding>,
    pub(super) whole: Table,
    pub(super) windows: Table,
    pub(super) nodes: Table,
    /// What the bins are counted in, and their width.
    pub(super) axis: Option<(String, f64)>,
    pub(super) bins: Table,
}

impl Record {
    /// Makes a run. None if it was interrupted.
    pub(crate) fn make(study: &Study, (point, run): (usize, u32), task: Task<'_>) -> Option<Self> {
        let Outcome { stop, end, measured, memory_limit } = match execute::measure(study, run, task)
        {
            Ok(outcome) => outcome,
            Err(error) => {
                let message = if let Error::Run { message, .. } = error {
                    message
                } else {
                    error.to_string()
                };
                return Some(Self { point, run, failure: Some(message), ..Self::default() });
            }
        };
        let node = |node: usize| {
            let values = measured.nodes.iter().map(|(_, values)| values[node]);
            values.map(|value| value.filter(|value| value.is_finite())).collect()
        };
        (stop != StopReason::Interrupted).then(|| Self {
            point,
            run,
            failure: None,
            memory_limit,
            stop: stop.name().to_owned(),
            simulated_s: end.time.secs(),
            findings: measured.findings.clone(),
            whole: Table::of(std::slice::from_ref(&measured.metrics)),
            windows: Table::of(&measured.windows),
            nodes: Table {
                names: measured.nodes.iter().map(|(name, _)| (*name).to_owned()).collect(),
                rows: (0..study.model.environment().roster().names().len()).map(node).collect(),
            },
            axis: measured.axis.map(|axis| match axis {
                Axis::Time(width) => ("time_s".to_owned(), width.secs()),
                Axis::Height(width) => ("height".to_owned(), width as f64),
            }),
            bins: Table::of(&measured.bins),
        })
    }

    /// What is not the same in a run that was made again. That may have more figures.
    pub(super) fn difference_from(&self, new: &Self) -> Option<String> {
        if self.stop != new.stop {
            return Some(format!("stopped by `{}`, and now by `{}`", self.stop, new.stop));
        }
        let shown = |value: Option<f64>| value.map_or("none".into(), |value| value.to_string());
        self.tables().into_iter().zip(new.tables()).find_map(|(old, new)| {
            (0..old.rows.len().max(new.rows.len())).find_map(|row| {
                let found: HashMap<_, _> = new.row(row).collect();
                old.row(row).find_map(|(name, was)| {
                    let is = found.get(name).copied().flatten().filter(|value| value.is_finite());
                    (was != is).then(|| {
                        format!("had {} for {name}, and now has {}", shown(was), shown(is))
                    })
                })
            })
        })
    }

    /// In the order of [`Row::place`].
    fn tables(&self) -> [&Table; 4] {
        [&self.whole, &self.windows, &self.nodes, &self.bins]
    }

    pub(super) fn add_to(&self, fold: &mut Fold) {
        fold.add_findings(self.run, &self.findings);
        let rows: [fn(usize) -> Row; 4] = [|_| Row::Whole, Row::Window, Row::Node, Row::Bin];
        for (table, row) in self.tables().into_iter().zip(rows) {
            (0..table.rows.len()).for_each(|index| fold.add_row(row(index), table.row(index)));
        }
    }

    pub(super) fn to_line(&self) -> String {
        serde_json::to_string(self).expect("a record is plain data") + "\n"
    }

    pub(crate) fn figure(&self, row: Row, metric: &str) -> Result<Option<f64>, Error> {
        let (sort, row) = row.place();
        let table = self.tables()[sort];
        let is_in = |table: &Table| table.names.iter().any(|name| name == metric);
        if is_in(table) {
            Ok(table.row(row).find(|figure| figure.0 == metric).and_then(|figure| figure.1))
        } else if is_in(&self.nodes) {
            Err(Error::input(format!(
                "`{metric}` is a figure of each node; choose one with --node"
            )))
        } else {
            Err(Error::input(unknown("figure", metric, table.names.iter().map(String::as_str))))
        }
    }
}

/// Which part of a run a figure is taken from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// The whole run and the whole network.
    #[default]
    Whole,
    /// The window of this name.
    Window(String),
    /// The node of this name.
    Node(String),
}

impl Scope {
    /// The flags that name it.
    pub(crate) fn arguments(&self) -> Vec<String> {
        match self {
            Self::Whole => Vec::new(),
            Self::Node(name) => vec!["--node".into(), name.clone()],
            Self::Window(name) => vec!["--window".into(), name.clone()],
        }
    }

    pub(crate) fn row(&self, study: &Study) -> Result<Row, Error> {
        let windows = || study.driver.plan.window_names();
        match self {
            Self::Whole => Ok(Row::Whole),
            Self::Window(name) => (windows().position(|known| known == name).map(Row::Window))
                .ok_or_else(|| Error::input(unknown("window", name, windows()))),
            Self::Node(name) => Ok(Row::Node(
                study.model.environment().roster().one(name).map_err(Error::input)?.index(),
            )),
        }
    }
}
