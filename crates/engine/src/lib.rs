//! The deterministic discrete-event engine of chainsim. It knows no blockchain.
//!
//! A model implements [`Protocol`] for its node type, and acts through a [`Context`].
//! A [`Transport`] decides when messages arrive, and a [`Simulation`] runs the whole.
//!
//! # Order of simultaneous events
//!
//! Events run in the order of their [`Stamp`], which is fixed when they are scheduled:
//!
//! 1. time;
//! 2. kind: messages, then finished CPU work, then timers;
//! 3. the node that scheduled the event;
//! 4. that node's own counter. The copies of a broadcast count in the order of their receivers.
//!
//! Whatever acts from outside at time `t`, through [`Simulation::act`] after
//! [`Simulation::run_before`], precedes all events at `t`.
//!
//! This crate is a part of `chainsim`. Only what that re-exports stays the same between releases.

mod agenda;
mod apart;
mod bits;
mod gate;
mod group;
mod patience;
mod prefetch;
mod protocol;
mod queue;
mod radix;
mod random;
mod simulation;
mod stamp;
mod threads;
mod time;
mod transport;
mod unite;

pub use agenda::TimerId;
pub use apart::ExternalEvent;
pub use bits::set_bits;
pub use prefetch::{Distance, prefetch};
pub use protocol::{Context, Observer, Privileged, Protocol};
pub use random::{Dice, Rng, Seed};
pub use simulation::{Halt, Simulation};
pub use stamp::{Key, NodeId, Stamp};
pub use threads::{Gauge, Threads};
pub use time::{Span, Time};
pub use transport::{
    Arrival, Crossing, Delivery, Division, Outbox, Part, Traffic, Transport, Wrapping,
};
