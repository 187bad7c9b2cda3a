//! Turns what the nodes of a custom protocol report into figures and events.

use chainsim_engine::{NodeId, Observer, Protocol, Time};
use chainsim_ledger::BlockId;
use chainsim_model::{Delays, Figure, Measurements, Name, Replay, RunSetup, Step};
use serde::Serialize;

use super::commits::Commits;
use super::measure::{Measure, Values};
use super::world::World;
use crate::conduct::Conduct;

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

/// A custom protocol's `Observation`. The methods of `Recording` make it.
pub struct Seen(pub(super) Sighting);

pub(super) enum Sighting {
    Block,
    Confirmed(Time),
    Committed(BlockId),
    Value(usize, f64),
    Item { from: Option<NodeId>, kind: &'static str, item: String },
}

/// A custom protocol's `Observer`.
pub struct Recorder {
    measures: &'static [Measure],
    pub(super) commits: Commits,
    /// By measure, then node.
    nodes: Vec<Vec<Values>>,
    replay: Replay,
    /// What was shown since the run last handed it out, if events are wanted.
    pub(super) shown: Option<Vec<Step>>,
}

impl<S, P: Protocol<Shared = World<S>, Observation = Seen>> Observer<P> for Recorder {
    type Tally = ();

    fn observe(&mut self, now: Time, node: NodeId, Seen(sighting): Seen, world: &World<S>) {
        match sighting {
            Sighting::Block => self.commits.add_block(now),
            Sighting::Confirmed(created) => self.commits.confirm(now, created),
            Sighting::Committed(block) => {
                let ledger = &mut world.ledger().expect("blocks come from a ledger");
                self.commits.commit((now, node), block, ledger, &world.roster);
            }
            Sighting::Value(measure, value) => {
                self.nodes[measure][node.index()].add(value);
                self.commits.periods.record(now, self.commits.height() + 1, |tally| {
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
    pub(super) fn new(
        measures: &'static [Measure],
        conduct: &[Conduct],
        setup: &RunSetup<'_>,
    ) -> Self {
        Self {
            measures,
            commits: Commits::new(
                setup.periods(),
                conduct.iter().map(|own| *own == Conduct::Honest),
            ),
            nodes: vec![vec![Values::default(); conduct.len()]; measures.len()],
            replay: Replay::new(setup.focus),
            shown: (setup.trace.is_some() || !setup.observers.is_empty()).then(Vec::new),
        }
    }

    pub(super) fn finish(&mut self, end: Time, has_ledger: bool) -> Measurements {
        let mut measured = self.commits.periods.finish(end, |tally, length, figures| {
            figures.count("main_blocks", tally.gaps.count());
            figures.put("block_time_s", tally.gaps.mean_secs());
            figures.count("confirmed_txs", tally.confirmed);
            figures.put("throughput_tps", tally.confirmed as f64 / length.secs());
            figures.put("latency_s", tally.latencies.mean_secs());
            if has_ledger {
                tally.common.add_figures(length, true, figures);
            }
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
        measured.delays.push(Delays::new("latency", &self.commits.latencies, None));
        measured.scene.replay = std::mem::take(&mut self.replay);
        measured
    }
}
