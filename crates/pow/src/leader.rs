//! Who makes the next block, where hashing does not decide.

use std::sync::Arc;

use chainsim_node::engine::{NodeId, Rng};
use chainsim_node::settings::Catalog;

use crate::RuleContext;
use crate::settings::NoSettings;

/// Elects the makers of blocks, once every block interval.
pub trait LeaderRule: Send + Sync {
    /// The leaders of a slot, which count from 0. `stakes` has an entry for each node, which is 0
    /// while it has not joined. Each leader builds on its own tip, unless it is offline.
    fn elect(&self, slot: u64, stakes: &[f64], rng: &mut Rng) -> Vec<NodeId>;
}

fn holders(stakes: &[f64]) -> impl DoubleEndedIterator<Item = NodeId> + Clone {
    NodeId::all(stakes.len()).filter(|node| stakes[node.index()] > 0.0)
}

struct ByStake;

impl LeaderRule for ByStake {
    fn elect(&self, _: u64, stakes: &[f64], rng: &mut Rng) -> Vec<NodeId> {
        let mut ticket = rng.unit() * stakes.iter().sum::<f64>();
        let winner = holders(stakes).find(|node| {
            ticket -= stakes[node.index()];
            ticket < 0.0
        });
        // Rounding may leave a crumb of the ticket.
        winner.or_else(|| holders(stakes).next_back()).into_iter().collect()
    }
}

/// How leaders are found for slots.
#[derive(Clone)]
pub(crate) enum Election {
    Rule(Arc<dyn LeaderRule>),
    /// In turn, as often as their stake says.
    Rotation,
}

/// The hash race has none.
pub(crate) type LeaderRules = Catalog<Option<Election>, RuleContext>;

pub(crate) fn built_in() -> LeaderRules {
    let mut rules = LeaderRules::default();
    rules.add("hash-race", |NoSettings {}, _| Ok(None));
    rules.add("stake", |NoSettings {}, _| Ok(Some(Election::Rule(Arc::new(ByStake)))));
    rules.add("rotation", |NoSettings {}, _| Ok(Some(Election::Rotation)));
    rules
}
