//! What a runner does to any transport, from outside the nodes.

use chainsim_engine::{NodeId, Time};
use chainsim_model::Fault;

use crate::{Direct, Mesh, NetworkChange, Relay, Usage};

/// A transport that the timeline can change. A change must be made to each of its parts.
pub trait NetworkModel {
    /// Makes a change of settings.
    fn apply_change(&mut self, change: &NetworkChange);

    /// Applies a fault, if it is one of links.
    fn apply_fault(&mut self, fault: &Fault);

    /// A node has crashed, or is back. Only a transport that acts for its nodes needs to know.
    fn set_online(&mut self, _node: NodeId, _is_online: bool) {}

    /// At most how many messages are held outside the event queue.
    fn stored_copies(&self) -> usize {
        0
    }

    /// What the nodes have used until the end of a run.
    fn usage(parts: &[&Self], end: Time) -> Usage;
}

impl NetworkModel for Direct {
    fn apply_change(&mut self, change: &NetworkChange) {
        self.change(change);
    }

    fn apply_fault(&mut self, fault: &Fault) {
        self.inject(fault);
    }

    fn stored_copies(&self) -> usize {
        self.copies_in_walks()
    }

    fn usage(parts: &[&Self], end: Time) -> Usage {
        Self::usage_of(parts, end)
    }
}

impl NetworkModel for Mesh {
    fn apply_change(&mut self, change: &NetworkChange) {
        self.change(change);
    }

    fn apply_fault(&mut self, fault: &Fault) {
        self.inject(fault);
    }

    fn usage(parts: &[&Self], end: Time) -> Usage {
        Self::usage_of(parts, end)
    }
}

impl NetworkModel for Relay {
    fn apply_change(&mut self, change: &NetworkChange) {
        self.mesh.change(change);
    }

    fn apply_fault(&mut self, fault: &Fault) {
        self.mesh.inject(fault);
    }

    fn usage(parts: &[&Self], end: Time) -> Usage {
        Mesh::usage_of(&Vec::from_iter(parts.iter().map(|relay| &relay.mesh)), end)
    }
}
