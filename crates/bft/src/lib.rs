//! Vote-based consensus, message by message: PBFT, BigFoot, Tendermint, chained HotStuff, Simplex
//! and Minimmit.
//!
//! [`Bft`] is the family. Add a [`Policy`] to it to let scenarios switch protocols by your rule.

#![forbid(unsafe_code)]
#![deny(clippy::disallowed_types)]

mod algorithms;
mod config;
mod context;
mod director;
mod events;
mod family;
mod host;
mod message;
mod model;
mod notices;
mod operator;
mod record;
mod replica;
mod settings;
mod snapshot;
mod switching;
mod world;

pub use chainsim_node::voting::Path;
pub use config::{Algorithm, Reconfiguration};
pub use events::Event;
pub use family::Bft;
pub use snapshot::{BlockSnapshot, NodeSnapshot, Snapshot};
pub use switching::Policy;
