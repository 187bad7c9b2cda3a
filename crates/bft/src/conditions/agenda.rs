//! The run's own events: those that belong to no node.

use std::collections::BTreeMap;

use chainsim_engine::{NodeId, Rng, Seed, Span, Time};
use chainsim_settings::{Bandwidth, Distribution, Duration};

use crate::model::BftModel;

pub(crate) enum System {
    /// A node that crashes at random goes down, or comes back.
    Flip {
        rank: usize,
        is_down: bool,
    },
    /// An outage of the conditions file starts or ends.
    Outage {
        node: NodeId,
        is_down: bool,
    },
    Bandwidth(NodeId, Bandwidth),
    DriftNetwork,
    DriftWorkload,
    Snapshot,
    Choose,
    /// A node is told of that version of the configuration.
    Tell(NodeId, u32),
}

struct Flipper {
    node: NodeId,
    /// Seconds up, and down.
    means: [f64; 2],
    rng: Rng,
}

/// Simultaneous events run in the order in which they were added.
#[derive(Default)]
pub(crate) struct Agenda {
    events: BTreeMap<(Time, u64), System>,
    added: u64,
    flippers: Vec<Flipper>,
}

impl Agenda {
    pub(crate) fn new(model: &BftModel, seed: Seed) -> Self {
        let (mut agenda, conditions) = (Self::default(), &model.conditions);
        for &(time, node, bandwidth) in &model.script.bandwidths {
            agenda.add(time, System::Bandwidth(node, bandwidth));
        }
        for &(time, node, length) in model.script.outages.iter().filter(|_| conditions.file_faults)
        {
            agenda.add(time, System::Outage { node, is_down: true });
            agenda.add(time + length, System::Outage { node, is_down: false });
        }
        conditions.network.inspect(|_| agenda.add(Time::ZERO, System::DriftNetwork));
        conditions.workload.inspect(|_| agenda.add(Time::ZERO, System::DriftWorkload));
        model.settings.snapshots.inspect(|every| agenda.add(every.time(), System::Snapshot));
        if let Some(crashes) = conditions.crashes {
            let mut nodes = model.first_config().members;
            seed.stream("crashing nodes", 0).shuffle(&mut nodes);
            for node in nodes.into_iter().take(crashes.nodes as usize) {
                let mut rng = seed.stream("crashes", model.identities[node.index()]);
                // Drawn means are whole seconds.
                let mut mean = |law: Distribution<Duration>| {
                    law.as_constant()
                        .map_or_else(|| law.sample(&mut rng).round().max(1.0), |mean| mean.0.secs())
                };
                agenda.flippers.push(Flipper {
                    node,
                    means: [mean(crashes.mean_up), mean(crashes.mean_down)],
                    rng,
                });
                agenda.flip(agenda.flippers.len() - 1, false, Time::ZERO);
            }
        }
        agenda
    }

    pub(crate) fn add(&mut self, time: Time, event: System) {
        self.added += 1;
        self.events.insert((time, self.added), event);
    }

    pub(crate) fn due(&self) -> Time {
        self.events.first_key_value().map_or(Time::NEVER, |(&(time, _), _)| time)
    }

    pub(crate) fn pop(&mut self) -> Option<System> {
        self.events.pop_first().map(|(_, event)| event)
    }

    /// Whether any event may get a chain going that stands still.
    pub(crate) fn may_wake(&self) -> bool {
        self.events
            .values()
            .any(|event| !matches!(event, System::Snapshot | System::Choose | System::DriftNetwork))
    }

    /// Schedules a node's next change, and returns the node.
    pub(crate) fn flip(&mut self, rank: usize, is_down: bool, now: Time) -> NodeId {
        let Flipper { node, means, rng } = &mut self.flippers[rank];
        let (node, length) =
            (*node, Span::from_secs_f64(means[usize::from(is_down)] * rng.exponential()));
        self.add(now + length, System::Flip { rank, is_down: !is_down });
        node
    }
}
