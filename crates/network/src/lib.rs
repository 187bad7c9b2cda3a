//! Network models: when a message arrives, and whether it does.
//!
//! This crate is a part of `chainsim`. Only what that re-exports stays the same between releases.

mod carried;
mod cpus;
mod direct;
mod faults;
mod gossip;
mod latency;
mod latency_table;
mod matrix;
mod membership;
mod mesh;
mod relay;
mod settings;
mod topology;
mod wan;

pub use carried::Carried;
pub use cpus::Cpus;
pub use direct::{Direct, Parcel};
pub use faults::LinkFaults;
pub use gossip::{CompactBlocks, Gossip, GossipRun};
pub use membership::Membership;
pub use mesh::{LANES, LinkUse, Mesh, Peer};
pub use relay::{Channel, Item, Receipt, Relay, RelayContext, Relayer, Reply, Spare, Wire};
pub use settings::{Network, NetworkChange};
pub use topology::{Pair, Site, TcpEnvelope, Topology};
pub use wan::{Wan, WanChange, WanRun};
