//! Turns what the nodes of a custom protocol report into figures and events.

use chainsim_engine::{NodeId, Observer, Protocol, Time, Traffic};
use chainsim_model::{Figure, Figures, Name, RunSetup, Step};
use serde::Serialize;

use super::attendance::Attendance;
use super::dag_picture::{DagPicture, Verdict};
use super::measure::{Fold, Measure, Values};
use super::world::World;
use crate::voting::{Commits, HasCommits, Ledger, Sighting};

/// Those of a protocol that only counts its blocks and transactions.
pub(super) const COUNTED_FIGURES: &[Figure] = chainsim_model::figures! {
    simulated_s: "Simulated time",
    main_blocks: "Blocks added to the chain",
    block_time_s: "Mean gap between them",
    confirmed_txs: "Transactions confirmed",
    throughput_tps: "Confirmed transactions per simulated second",
    latency_s: "Mean time from a transaction's creation to its confirmation",
};

/// What a node shows, in a trace or to an observer.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields' names say it all")]
pub enum Event {
    /// A node made an item.
    #[non_exhaustive]
    Made { node: Name, kind: &'static str, item: String },
    /// A node got one from another.
    #[non_exhaustive]
    Received { node: Name, sender: Name, kind: &'static str, item: String },
}

impl chainsim_model::Event for Event {
    const KINDS: &'static [&'static str] = &["Made", "Received"];
}

/// A custom protocol's `Observation`. The methods of `Recording` and `Chain` make it.
pub struct Seen(pub(super) Report);

pub(super) enum Report {
    OfKit(Sighting),
    Block,
    Confirmed(Time),
    /// For a measure: the total of some values, and how many they are.
    Values(usize, f64, u64),
    DagBlock {
        round: u32,
        parents: Vec<NodeId>,
    },
    Verdict {
        round: u32,
        leader: NodeId,
        verdict: Verdict,
    },
    Item {
        from: Option<NodeId>,
        kind: &'static str,
        item: String,
    },
}

impl From<Sighting> for Seen {
    fn from(sighting: Sighting) -> Self {
        Self(Report::OfKit(sighting))
    }
}

/// A period's values, by measure; it grows as needed.
#[derive(Default)]
pub struct Measured(Vec<Values>);

impl Measured {
    pub(super) fn add_figures(&self, measures: &[Measure], figures: &mut Figures) {
        for (index, Measure { figure, fold, .. }) in measures.iter().enumerate() {
            figures.put(figure.name, self.0.get(index).copied().unwrap_or_default().fold(*fold));
        }
    }
}

/// A custom protocol's `Observer`.
pub struct Recorder {
    measures: &'static [Measure],
    pub(super) commits: Commits<Measured>,
    /// By measure, then node.
    nodes: Vec<Vec<Values>>,
    attendance: Attendance,
    pub(super) dag: Option<DagPicture>,
    /// What was shown since the run last handed it out, if events are wanted.
    pub(super) shown: Option<Vec<Step>>,
}

impl<S, P: Protocol<Shared = World<S>, Observation = Seen>> Observer<P> for Recorder {
    type Tally = ();

    fn traffic(traffic: Traffic) -> Option<Seen> {
        Some(Sighting::Traffic(traffic).into())
    }

    fn observe(&mut self, now: Time, node: NodeId, Seen(report): Seen, world: &World<S>) {
        match report {
            Report::OfKit(sighting) => {
                let progressed = self.commits.observe(now, node, &sighting, &world.ledger);
                if matches!(sighting, Sighting::Crashed) {
                    self.attendance.on_crash(node);
                } else if progressed.is_some_and(|own| own.was_there)
                    && world.ledger.is_honest(node)
                {
                    self.attendance.on_commit(node, now);
                }
            }
            Report::Block => self.commits.count_block(now),
            Report::Confirmed(created) => self.commits.count_tx(now, created),
            Report::Values(index, total, count) => {
                self.add_values((now, node), index, total, count)
            }
            Report::DagBlock { round, parents } => {
                if let Some(picture) = &mut self.dag {
                    picture.add_block(round, node, parents);
                }
            }
            Report::Verdict { round, leader, verdict } => {
                if let Some(picture) = self.dag.as_mut().filter(|_| world.ledger.is_honest(node)) {
                    picture.add_verdict(now, (round, leader), verdict);
                }
            }
            Report::Item { from, kind, item } => {
                let step = Step::new(now, node, from, kind, item);
                self.commits.show(&step);
                if let Some(shown) = &mut self.shown {
                    shown.push(step);
                }
            }
        }
    }
}

impl HasCommits for Recorder {
    type Own = Measured;

    fn commits(&self) -> &Commits<Measured> {
        &self.commits
    }

    fn commits_mut(&mut self) -> &mut Commits<Measured> {
        &mut self.commits
    }
}

impl Recorder {
    pub(super) fn new(
        measures: &'static [Measure],
        commits: Commits<Measured>,
        ledger: &Ledger,
        setup: &RunSetup<'_>,
    ) -> Self {
        Self {
            measures,
            commits,
            nodes: vec![vec![Values::default(); ledger.conduct.len()]; measures.len()],
            attendance: Attendance::new(ledger),
            dag: setup.focus.map(DagPicture::new),
            shown: (setup.trace.is_some() || !setup.observers.is_empty()).then(Vec::new),
        }
    }

    fn add_values(&mut self, (now, node): (Time, NodeId), index: usize, total: f64, count: u64) {
        self.nodes[index][node.index()].add(total, count);
        let Measure { fold, is_of_live_nodes, .. } = self.measures[index];
        if is_of_live_nodes && !self.attendance.is_live(node) {
            return;
        }
        self.commits.periods.record(now, self.commits.extent()[0] + 1, |tally| {
            tally.own.0.resize(self.measures.len(), Values::default());
            let values = &mut tally.own.0[index];
            match fold {
                Fold::Total if is_of_live_nodes => values.add_share(total, self.attendance.live),
                _ => values.add(total, count),
            }
        });
    }

    pub(super) fn node_figures(&self) -> impl Iterator<Item = (&'static str, Vec<Option<f64>>)> {
        self.measures.iter().zip(&self.nodes).map(|(Measure { figure, fold, .. }, nodes)| {
            (figure.name, nodes.iter().map(|values| values.fold(*fold)).collect())
        })
    }
}
