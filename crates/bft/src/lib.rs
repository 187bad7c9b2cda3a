//! Vote-based consensus, message by message: PBFT, BigFoot, Tendermint and chained HotStuff.
//!
//! [`Bft`] is the family. Add a [`Policy`] to it to let scenarios switch protocols by your rule.

mod algorithms;
mod block;
mod conditions;
mod config;
mod events;
mod family;
mod message;
mod model;
mod node;
mod notices;
mod record;
mod run;
mod settings;
mod switching;
mod world;

#[doc(hidden)]
pub use conditions::generate_conditions;
pub use config::{Algorithm, Reconfiguration};
pub use events::{Event, Path};
pub use family::Bft;
pub use record::{BlockSnapshot, NodeSnapshot, Snapshot};
pub use switching::Policy;
