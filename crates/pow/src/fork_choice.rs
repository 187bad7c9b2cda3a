//! Which block a node mines on.

use std::sync::Arc;

use chainsim_ledger::{BlockId, View};
use chainsim_settings::Catalog;

use crate::RuleContext;
use crate::settings::NoSettings;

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
pub(crate) enum Choice {
    Longest,
    MostWork,
    /// The chain keeps what it needs, and chooses by it.
    Ghost,
    Custom(Arc<dyn ForkChoice>),
}

impl Choice {
    pub(crate) fn lookback(&self) -> u64 {
        match self {
            Self::Custom(custom) => custom.lookback(),
            _ => 0,
        }
    }

    /// Ties keep the first seen.
    #[inline(always)]
    pub(crate) fn choose(&self, view: &View<'_>, tip: BlockId, arrived: BlockId) -> BlockId {
        let wins = match self {
            Self::Custom(custom) => return custom.choose(view, tip, arrived),
            // Checked first, as a tiny difficulty can vanish in a large sum of work.
            _ if view.parent(arrived) == Some(tip) => true,
            Self::Longest => view.header(arrived).height > view.header(tip).height,
            Self::Ghost => unreachable!("GHOST needs the order of arrival"),
            Self::MostWork => view.header(arrived).work > view.header(tip).work,
        };
        if wins { arrived } else { tip }
    }
}

pub(crate) type Choices = Catalog<Choice, RuleContext>;

pub(crate) fn built_in() -> Choices {
    let mut choices = Choices::default();
    choices.add("longest", |NoSettings {}, _| Ok(Choice::Longest));
    choices.add("most-work", |NoSettings {}, _| Ok(Choice::MostWork));
    choices.add("ghost", |NoSettings {}, _| Ok(Choice::Ghost));
    choices
}
