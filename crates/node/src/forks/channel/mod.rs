//! How blocks and transactions get from node to node.

mod contract;
mod direct;
mod gossip;

pub use contract::{BLOCK, BlockChannel, KINDS, Subject};
pub use direct::Directly;
pub use gossip::ByGossip;
