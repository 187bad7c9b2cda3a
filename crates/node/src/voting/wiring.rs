//! The networks that voters can run on.

use chainsim_engine::{Seed, Span, Transport};
use chainsim_network::{Carried, Direct, Mesh, Network, NetworkModel, Overlay};

use super::any_network::AnyNetwork;
use super::ledger::Ledger;

/// A network that a custom protocol can run on: `AnyNetwork`, `Direct` or `Mesh`.
pub trait Wiring<M>: Transport<M, Packet: Send> + NetworkModel + Blueprint<M> + Send {}

impl<M: Carried + Send + Sync> Wiring<M> for AnyNetwork<M> {}
impl<M: Carried + Send> Wiring<M> for Direct {}
impl<M: Carried + Send> Wiring<M> for Mesh {}

/// It cannot be named from outside, so it can change.
pub trait Blueprint<M>: Sized {
    const OVERLAY: Overlay;
    /// Whether it comes with transactions and attackers.
    const HAS_LEDGER: bool = false;

    fn lay_out(network: &Network, ledger: &Ledger, seed: Seed, plain: bool) -> Self;

    fn as_any(&self) -> Option<&AnyNetwork<M>> {
        None
    }

    fn as_any_mut(&mut self) -> Option<&mut AnyNetwork<M>> {
        None
    }
}

impl<M: Carried> Blueprint<M> for AnyNetwork<M> {
    const OVERLAY: Overlay = Overlay::Flood;
    const HAS_LEDGER: bool = true;

    fn lay_out(network: &Network, ledger: &Ledger, seed: Seed, plain: bool) -> Self {
        Self::new(network, (ledger.conduct.clone(), ledger.sides.clone()), seed, plain)
    }

    fn as_any(&self) -> Option<&Self> {
        Some(self)
    }

    fn as_any_mut(&mut self) -> Option<&mut Self> {
        Some(self)
    }
}

impl<M> Blueprint<M> for Direct {
    const OVERLAY: Overlay = Overlay::None;

    fn lay_out(network: &Network, _: &Ledger, seed: Seed, plain: bool) -> Self {
        network.direct(seed, plain)
    }
}

impl<M> Blueprint<M> for Mesh {
    const OVERLAY: Overlay = Overlay::Always;

    fn lay_out(network: &Network, _: &Ledger, seed: Seed, plain: bool) -> Self {
        network.mesh(Span::NANOSECOND, seed, plain)
    }
}
