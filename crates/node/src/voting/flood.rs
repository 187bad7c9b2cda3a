//! A message that goes from peer to peer.

use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use chainsim_engine::NodeId;
use chainsim_network::Links;

/// How far a message has come. All its copies share this.
pub(super) struct Flood {
    /// By node: 0 if it has not come there, or else one more than its hops. Empty if it has a `goal`.
    reached: Vec<AtomicU16>,
    /// The one node that it is for, to which it takes the quickest way.
    goal: Option<NodeId>,
    skips_copies: bool,
}

/// What a node does with a copy.
#[derive(Default)]
pub(super) struct Hop {
    /// Whether the message is for the node, and new to it.
    pub(super) is_new: bool,
    /// The links that it has crossed, if it is that and for all.
    pub(super) count: u16,
    /// Whom the node passes it on to.
    pub(super) receivers: Vec<NodeId>,
}

impl Flood {
    /// For one node, or else for all.
    pub(super) fn new(goal: Option<NodeId>, nodes: usize, skips_copies: bool) -> Self {
        let nodes = if goal.is_none() { nodes } else { 0 };
        let reached = (0..nodes).map(|_| AtomicU16::new(0)).collect();
        Self { reached, goal, skips_copies }
    }

    /// A copy has come from a sender to a node with these peers. Its author is its own sender.
    pub(super) fn reach(
        &self,
        [sender, node]: [NodeId; 2],
        peers: &[NodeId],
        links: &Links,
    ) -> Hop {
        let reached = |node: NodeId| self.reached[node.index()].load(Relaxed);
        match self.goal {
            Some(goal) if goal == node => Hop { is_new: true, ..Hop::default() },
            Some(goal) => {
                Hop { receivers: Vec::from_iter(links.next_hop(node, goal)), ..Hop::default() }
            }
            None if reached(node) > 0 => Hop::default(),
            None => {
                let (count, is_two_way) = (reached(sender), matches!(links, Links::Graph(_)));
                self.reached[node.index()].store(count + 1, Relaxed);
                let lacks = |&to: &NodeId| {
                    !(self.skips_copies && reached(to) > 0 || is_two_way && to == sender)
                };
                Hop {
                    is_new: true,
                    count,
                    receivers: peers.iter().copied().filter(lacks).collect(),
                }
            }
        }
    }
}
