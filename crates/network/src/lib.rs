//! Network models: when a message arrives, and whether it does.

mod direct;
mod faults;
mod latency;
mod matrix;
mod settings;

pub use direct::Direct;
pub use settings::{Network, NetworkChange};
