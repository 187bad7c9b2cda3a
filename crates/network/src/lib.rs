//! Network models: when a message arrives, and whether it does.

mod cpus;
mod direct;
mod faults;
mod latency;
mod matrix;
mod mesh;
mod relay;
mod settings;
mod topology;

pub use cpus::Cpus;
pub use direct::Direct;
pub use mesh::{Carried, LANES, LinkUse, Mesh, Peer};
pub use relay::{Channel, Item, Receipt, Relay, RelayContext, Relayer, Reply, Spare, Wire};
pub use settings::{Network, NetworkChange};
pub use topology::{Pair, Site, TcpEnvelope, Topology};
