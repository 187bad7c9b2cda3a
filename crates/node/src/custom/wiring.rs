//! The networks that a custom protocol can choose.

use std::sync::Arc;

use chainsim_engine::{NodeId, Seed, Span, Transport};
use chainsim_model::Fault;
use chainsim_network::{Carried, Direct, Links, Mesh, Network, NetworkChange, Overlay};

use super::any_network::AnyNetwork;
use crate::conduct::Conduct;

/// A network that a custom protocol can run on: `AnyNetwork`, `Direct` or `Mesh`.
pub trait Wiring<M>: Transport<M, Packet: Send> + Blueprint + Send {}

impl<M: Carried + Send> Wiring<M> for AnyNetwork<M> {}
impl<M: Carried + Send> Wiring<M> for Direct {}
impl<M: Carried + Send> Wiring<M> for Mesh {}

/// It cannot be named from outside, so it can change.
pub trait Blueprint: Sized {
    const OVERLAY: Overlay;
    /// Whether it comes with transactions and attackers.
    const HAS_LEDGER: bool = false;

    fn lay_out(network: &Arc<Network>, conduct: &[Conduct], seed: Seed, plain: bool) -> Self;
    fn apply_change(&mut self, change: &NetworkChange);
    fn apply_fault(&mut self, fault: &Fault);

    /// With a ledger: its links, and the mean hops of a message.
    fn links(&self) -> Option<(&Links, Option<f64>)> {
        None
    }

    /// By twin: the node whose second face it is.
    fn equivocators(&self) -> &[NodeId] {
        &[]
    }
}

impl<M: Carried> Blueprint for AnyNetwork<M> {
    const OVERLAY: Overlay = Overlay::Flood;
    const HAS_LEDGER: bool = true;

    fn lay_out(network: &Arc<Network>, conduct: &[Conduct], seed: Seed, plain: bool) -> Self {
        Self::new(network, conduct, seed, plain)
    }

    fn apply_change(&mut self, change: &NetworkChange) {
        self.links.change(change);
    }

    fn apply_fault(&mut self, fault: &Fault) {
        self.inject(fault);
    }

    fn links(&self) -> Option<(&Links, Option<f64>)> {
        Some((&self.links, chainsim_model::ratio(self.hops[0], self.hops[1])))
    }

    fn equivocators(&self) -> &[NodeId] {
        &self.equivocators
    }
}

impl Blueprint for Direct {
    const OVERLAY: Overlay = Overlay::None;

    fn lay_out(network: &Arc<Network>, _: &[Conduct], seed: Seed, plain: bool) -> Self {
        network.direct(seed, plain)
    }

    fn apply_change(&mut self, change: &NetworkChange) {
        self.change(change);
    }

    fn apply_fault(&mut self, fault: &Fault) {
        self.inject(fault);
    }
}

impl Blueprint for Mesh {
    const OVERLAY: Overlay = Overlay::Always;

    fn lay_out(network: &Arc<Network>, _: &[Conduct], seed: Seed, plain: bool) -> Self {
        network.mesh(Span::NANOSECOND, seed, plain)
    }

    fn apply_change(&mut self, change: &NetworkChange) {
        self.change(change);
    }

    fn apply_fault(&mut self, fault: &Fault) {
        self.inject(fault);
    }
}
