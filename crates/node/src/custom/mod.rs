//! Runs a protocol that gives only its node and its settings.

mod any_network;
mod chain;
mod commits;
mod contract;
mod family;
mod ledger;
mod measure;
mod model;
mod recorder;
mod recording;
mod run;
mod wiring;
mod world;

pub use any_network::AnyNetwork;
pub use chain::Chain;
pub use chainsim_ledger::BlockId;
pub use contract::Custom;
pub use family::CustomFamily;
pub use ledger::Block;
pub use measure::Measure;
pub use recorder::{Event, Recorder, Seen};
pub use recording::Recording;
pub use wiring::Wiring;
pub use world::World;
