//! The networks that a custom protocol can choose.

use chainsim_engine::{Seed, Span, Transport};
use chainsim_model::Fault;
use chainsim_network::{Carried, Direct, Mesh, Network, NetworkChange, Overlay};

/// A network that a [`Custom`](super::Custom) protocol can run on: [`Direct`] or [`Mesh`].
pub trait Wiring<M>: Transport<M, Packet: Send> + Blueprint + Send {}

impl<M: Carried + Send> Wiring<M> for Direct {}
impl<M: Carried + Send> Wiring<M> for Mesh {}

/// It cannot be named from outside, so it can change.
pub trait Blueprint: Sized {
    const OVERLAY: Overlay;

    fn open(network: &Network, seed: Seed, plain: bool) -> Self;
    fn assign(&mut self, change: &NetworkChange);
    fn suffer(&mut self, fault: &Fault);
}

impl Blueprint for Direct {
    const OVERLAY: Overlay = Overlay::None;

    fn open(network: &Network, seed: Seed, plain: bool) -> Self {
        network.direct(seed, plain)
    }

    fn assign(&mut self, change: &NetworkChange) {
        self.change(change);
    }

    fn suffer(&mut self, fault: &Fault) {
        self.inject(fault);
    }
}

impl Blueprint for Mesh {
    const OVERLAY: Overlay = Overlay::Always;

    fn open(network: &Network, seed: Seed, plain: bool) -> Self {
        network.mesh(Span::NANOSECOND, seed, plain)
    }

    fn assign(&mut self, change: &NetworkChange) {
        self.change(change);
    }

    fn suffer(&mut self, fault: &Fault) {
        self.inject(fault);
    }
}
