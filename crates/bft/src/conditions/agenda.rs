//! The run's own events: those that belong to no node.

use std::collections::BTreeMap;

use chainsim_engine::{NodeId, Time};
use chainsim_model::Conditions;
use chainsim_settings::Bandwidth;

use crate::model::BftModel;

pub(crate) enum System {
    /// An outage of the conditions file starts or ends.
    Outage {
        node: NodeId,
        is_down: bool,
    },
    Bandwidth(NodeId, Bandwidth),
    Snapshot,
    Choose,
    /// A node is told of that version of the configuration.
    Tell(NodeId, u32),
}

/// Simultaneous events run in the order in which they were added.
#[derive(Default)]
pub(crate) struct Agenda {
    events: BTreeMap<(Time, u64), System>,
    added: u64,
}

impl Agenda {
    pub(crate) fn new(model: &BftModel, conditions: &Conditions) -> Self {
        let mut agenda = Self::default();
        for &(time, node, bandwidth) in &model.script.bandwidths {
            agenda.add(time, System::Bandwidth(node, bandwidth));
        }
        for &(time, node, length) in model.script.outages.iter().filter(|_| conditions.file_faults)
        {
            agenda.add(time, System::Outage { node, is_down: true });
            agenda.add(time + length, System::Outage { node, is_down: false });
        }
        model.settings.snapshots.inspect(|every| agenda.add(every.time(), System::Snapshot));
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
        self.events.values().any(|event| !matches!(event, System::Snapshot | System::Choose))
    }
}
