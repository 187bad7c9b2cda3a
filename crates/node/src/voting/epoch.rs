//! Who votes for a stretch of the chain.

use chainsim_engine::NodeId;

use super::committee::Committee;

/// The members of one epoch.
pub struct Epoch {
    /// In order.
    pub members: Vec<NodeId>,
    /// Their stakes.
    pub committee: Committee,
    /// By node: those that it passes messages on to, and fetches blocks from.
    pub neighbours: Vec<Vec<NodeId>>,
}

impl Epoch {
    /// Whether a node is a member.
    pub fn has(&self, node: NodeId) -> bool {
        self.members.binary_search(&node).is_ok()
    }
}
