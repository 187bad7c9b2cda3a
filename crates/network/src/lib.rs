//! Network models: when a message arrives, and whether it does.
//!
//! This crate is a part of `chainsim`. Only what that re-exports stays the same between releases.

mod bandwidths;
mod carried;
mod change;
mod compact;
mod connectivity;
mod control;
mod cpus;
mod direct;
mod faults;
mod gossipsub;
mod latency;
mod latency_table;
mod links;
mod matrix;
mod mesh;
mod ports;
mod quotas;
mod relay;
mod routes;
mod section;
mod topology;
mod usage;

pub use carried::{Carried, Parcel};
pub use change::NetworkChange;
pub use compact::CompactBlocks;
pub use control::NetworkModel;
pub use cpus::Cpus;
pub use direct::{Direct, MergedPacket, MergedWalks, Packet as DirectPacket};
pub use faults::LinkFaults;
pub use gossipsub::{FIRST_CHOSEN_TOPIC, Gossipsub, Packet as GossipsubPacket};
pub use links::{Links, Packet as LinksPacket, Paths};
pub use mesh::{LANES, Mesh, Peer};
pub use relay::{Channel, Item, Receipt, Relay, RelayContext, Relayer, Reply, Spare, Wire};
pub use section::{Customs, MAX_CORES, Network, Overlay};
pub use topology::{Pair, Site, TcpEnvelope, Topology};
pub use usage::{Busiest, LinkUse, Usage};
