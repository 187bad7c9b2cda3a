//! Which block a node mines on.

use std::sync::Arc;

use chainsim_engine::NodeId;
use chainsim_ledger::{BlockId, BlockTree, View};

use super::ghost::Ghost;

/// Picks a node's tip each time that it gets a block.
pub trait ForkChoice: Send + Sync {
    /// How many blocks it needs before the last one that all nodes' tips descend from.
    /// [`View::root`] stays at least that far back.
    fn lookback(&self) -> u64 {
        0
    }

    /// The tip after `arrived`, whose ancestors the node has. Return `tip` to keep it.
    fn choose(&self, view: &View<'_>, tip: BlockId, arrived: BlockId) -> BlockId;
}

/// The built-in choices are matched, not called, as this runs for every block at every node.
#[derive(Clone)]
pub enum Choice {
    /// The highest block.
    Longest,
    /// The chain with the most work.
    MostWork,
    /// At each fork, the subtree with the most work.
    Ghost,
    /// A rule of the user's.
    Custom(Arc<dyn ForkChoice>),
}

impl Choice {
    /// See [`ForkChoice::lookback`].
    pub fn lookback(&self) -> u64 {
        match self {
            Self::Custom(custom) => custom.lookback(),
            _ => 0,
        }
    }

    /// A node's tip after it has connected a block. Ties keep the first seen.
    #[inline(always)]
    pub fn choose(
        &self,
        tree: &BlockTree,
        (node, ghost): (NodeId, &mut Ghost),
        [tip, arrived]: [BlockId; 2],
    ) -> BlockId {
        match self {
            Self::Ghost => ghost.choose(tree, node, tip, arrived),
            _ => self.compare(&tree.view(Some(node)), tip, arrived),
        }
    }

    /// The same, judged by the two chains alone.
    #[inline(always)]
    pub fn compare(&self, view: &View<'_>, tip: BlockId, arrived: BlockId) -> BlockId {
        let wins = match self {
            Self::Custom(custom) => return custom.choose(view, tip, arrived),
            // Checked first, as a tiny difficulty can vanish in a large sum of work.
            _ if view.parent(arrived) == Some(tip) => true,
            Self::Longest => view.header(arrived).height > view.header(tip).height,
            Self::MostWork | Self::Ghost => view.header(arrived).work > view.header(tip).work,
        };
        if wins { arrived } else { tip }
    }
}
