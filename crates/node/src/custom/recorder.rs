//! Turns what the nodes of a custom protocol report into figures and events.

use chainsim_engine::{NodeId, Observer, Time};
use chainsim_model::{
    Delays, Figure, Histogram, Measurements, Name, Periods, Replay, RunSetup, Step, Sum,
};
use serde::Serialize;

use super::{Custom, Fold, Measure, World};

pub(super) const COMMON_FIGURES: &[Figure] = chainsim_model::figures! {
    simulated_s: "Simulated time",
    main_blocks: "Blocks added to the chain",
    block_time_s: "Mean gap between them",
    confirmed_txs: "Transactions confirmed",
    throughput_tps: "Confirmed transactions per simulated second",
    latency_s: "Mean time from a transaction's creation to its confirmation",
};

/// What a node [shows](super::Recording::show), in a trace or to an [`Observer`](crate::Observer).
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

/// A custom protocol's `Observation`. The methods of [`Recording`](super::Recording) make it.
pub struct Seen(pub(super) Sighting);

pub(super) enum Sighting {
    Block,
    Confirmed(Time),
    Value(usize, f64),
    Item { from: Option<NodeId>, kind: &'static str, item: String },
}

#[derive(Clone, Copy, Default)]
struct Values {
    count: u64,
    total: f64,
    greatest: Option<f64>,
}

impl Values {
    fn add(&mut self, value: f64) {
        (self.count, self.total) = (self.count + 1, self.total + value);
        self.greatest = Some(self.greatest.map_or(value, |most| most.max(value)));
    }

    fn fold(&self, fold: Fold) -> Option<f64> {
        match fold {
            Fold::Total => Some(self.total),
            Fold::Mean => (self.count > 0).then(|| self.total / self.count as f64),
            Fold::Greatest => self.greatest,
        }
    }
}

#[derive(Default)]
struct Tally {
    gaps: Sum,
    latencies: Sum,
    /// By measure; it grows as needed.
    values: Vec<Values>,
}

/// A custom protocol's `Observer`.
pub struct Recorder {
    measures: &'static [Measure],
    periods: Periods<Tally>,
    /// By measure, then node.
    nodes: Vec<Vec<Values>>,
    last_block: Time,
    latencies: Histogram,
    replay: Replay,
    /// What was shown since the run last handed it out, if events are wanted.
    pub(super) shown: Option<Vec<Step>>,
}

impl<P: Custom> Observer<P> for Recorder {
    type Tally = ();

    fn observe(&mut self, now: Time, node: NodeId, Seen(sighting): Seen, _: &World<P::Settings>) {
        let height = self.height() + 1;
        match sighting {
            Sighting::Block => {
                let gap = now - std::mem::replace(&mut self.last_block, now);
                self.periods.reach(height, now);
                self.periods.record(now, height, |tally| tally.gaps.add(gap));
            }
            Sighting::Confirmed(created) => {
                self.latencies.add(now - created);
                self.periods.record(now, height, |tally| tally.latencies.add(now - created));
            }
            Sighting::Value(measure, value) => {
                self.nodes[measure][node.index()].add(value);
                self.periods.record(now, height, |tally| {
                    tally.values.resize(self.measures.len(), Values::default());
                    tally.values[measure].add(value);
                });
            }
            Sighting::Item { from, kind, item } => {
                let step = Step::new(now, node, from, kind, item);
                if self.replay.wants(now) {
                    self.replay.add(step.clone());
                }
                if let Some(shown) = &mut self.shown {
                    shown.push(step);
                }
            }
        }
    }
}

impl Recorder {
    pub(super) fn new(measures: &'static [Measure], nodes: usize, setup: &RunSetup<'_>) -> Self {
        Self {
            measures,
            periods: setup.periods(),
            nodes: vec![vec![Values::default(); nodes]; measures.len()],
            last_block: Time::ZERO,
            latencies: Histogram::default(),
            replay: Replay::new(setup.focus),
            shown: (setup.trace.is_some() || !setup.observers.is_empty()).then(Vec::new),
        }
    }

    pub(super) fn height(&self) -> u64 {
        self.periods.whole().gaps.count()
    }

    pub(super) fn confirmed(&self) -> u64 {
        self.periods.whole().latencies.count()
    }

    pub(super) fn finish(self, end: Time) -> Measurements {
        let mut measured = self.periods.finish(end, |tally, length, figures| {
            figures.count("main_blocks", tally.gaps.count());
            figures.put("block_time_s", tally.gaps.mean_secs());
            figures.count("confirmed_txs", tally.latencies.count());
            figures.put("throughput_tps", tally.latencies.count() as f64 / length.secs());
            figures.put("latency_s", tally.latencies.mean_secs());
            for (index, Measure { figure, fold }) in self.measures.iter().enumerate() {
                figures.put(
                    figure.name,
                    tally.values.get(index).copied().unwrap_or_default().fold(*fold),
                );
            }
        });
        let of_nodes = |(Measure { figure, fold }, nodes): (&Measure, &Vec<Values>)| {
            (figure.name, nodes.iter().map(|values| values.fold(*fold)).collect())
        };
        measured.nodes = self.measures.iter().zip(&self.nodes).map(of_nodes).collect();
        measured.delays.push(Delays::new("latency", &self.latencies, None));
        measured.scene.replay = self.replay;
        measured
    }
}
