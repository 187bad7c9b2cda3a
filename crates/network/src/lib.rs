//! Network models: when a message arrives, and whether it does.

mod cpus;
mod direct;
mod faults;
mod latency;
mod matrix;
mod settings;
mod topology;

pub use cpus::Cpus;
pub use direct::Direct;
pub use settings::{Network, NetworkChange};
pub use topology::{Pair, Site, Topology};
