//! Compact blocks, as SimBlock models them.

use chainsim_engine::{NodeId, Rng, Seed};
use chainsim_settings::{Bytes, Fraction};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::quotas::assign;
use chainsim_model::Membership;

/// How much of a block an unsteady sender has to add: up to that per cent, each has that weight.
#[rustfmt::skip]
const MISSING_PERCENT: [(u8, usize); 19] = [
    (1, 546), (2, 66), (3, 39), (4, 27), (5, 21), (6, 17), (7, 14), (8, 12), (9, 11), (10, 10),
    (11, 9), (12, 8), (14, 7), (16, 6), (19, 5), (24, 4), (32, 3), (48, 2), (96, 1),
];

/// A short form of a block, from which a node may fail to rebuild it. The defaults are SimBlock's.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct CompactSettings {
    /// The share of the nodes that use them. Both ends of a link must.
    share: Fraction,
    /// The size of one.
    size: Bytes,
    /// The share of the nodes that are always on, and so know most transactions.
    steady_share: Fraction,
    /// The chance that such a node cannot rebuild a block.
    steady_failure: Fraction,
    /// The chance that another cannot.
    failure: Fraction,
}

impl Default for CompactSettings {
    fn default() -> Self {
        Self {
            share: Fraction(0.964),
            size: Bytes(18_000.0),
            steady_share: Fraction(0.024),
            steady_failure: Fraction(0.13),
            failure: Fraction(0.27),
        }
    }
}

impl CompactSettings {
    /// The keys that have no effect, each with the reason. No block is above `largest_block`.
    pub(crate) fn idle_keys(&self, largest_block: f64) -> Vec<(&'static str, &'static str)> {
        let (usual, Fraction(steady)) = (Self::default(), self.steady_share);
        let keys = [
            (
                self.size.0 >= largest_block,
                "network.compact-blocks",
                "no block is larger than their `size`",
            ),
            (
                self.share.0 == 0.0,
                "network.compact-blocks",
                "the `share` of the nodes that use them is 0",
            ),
            (
                steady == 0.0 && self.steady_failure.0 != usual.steady_failure.0,
                "network.compact-blocks.steady-failure",
                "no node is steady",
            ),
            (
                steady == 1.0 && self.failure.0 != usual.failure.0,
                "network.compact-blocks.failure",
                "every node is steady",
            ),
        ];
        keys.into_iter().filter_map(|(is_idle, key, why)| is_idle.then_some((key, why))).collect()
    }
}

struct Habits {
    uses_them: bool,
    is_steady: bool,
}

/// Who uses compact blocks in one run, and how that goes.
pub struct CompactBlocks {
    settings: CompactSettings,
    nodes: Vec<Habits>,
    /// One entry for each unit of weight.
    missing_percent: Vec<u8>,
}

impl CompactBlocks {
    pub(crate) fn new(settings: CompactSettings, members: &Membership, seed: Seed) -> Self {
        let chosen = |purpose, Fraction(share)| {
            assign(members, &[share, 1.0 - share], seed, purpose)
                .into_iter()
                .map(|class| class == 0)
        };
        let habits = chosen("compact nodes", settings.share)
            .zip(chosen("steady nodes", settings.steady_share));
        let weight = |percent: u8| {
            MISSING_PERCENT.iter().find(|step| percent <= step.0).map_or(0, |step| step.1)
        };
        Self {
            settings,
            nodes: habits.map(|(uses_them, is_steady)| Habits { uses_them, is_steady }).collect(),
            missing_percent: (1..=100)
                .flat_map(|percent| std::iter::repeat_n(percent, weight(percent)))
                .collect(),
        }
    }

    /// The size of the compact form of a block, if both nodes use it and it is the smaller.
    #[inline]
    pub fn size(&self, ends: [NodeId; 2], block_bytes: u64) -> Option<u64> {
        let size = self.settings.size.0 as u64;
        (size < block_bytes && ends.iter().all(|end| self.nodes[end.index()].uses_them))
            .then_some(size)
    }

    /// Draws whether a node rebuilds a block.
    #[inline]
    pub fn rebuilds(&self, node: NodeId, rng: &mut Rng) -> bool {
        let CompactSettings { steady_failure, failure, .. } = self.settings;
        let failure = if self.nodes[node.index()].is_steady { steady_failure } else { failure };
        !rng.chance(failure.0)
    }

    /// Draws how many bytes a sender adds after a failure.
    pub fn missing_bytes(&self, sender: NodeId, block_bytes: u64, rng: &mut Rng) -> u64 {
        let entry = match self.nodes[sender.index()].is_steady {
            true => 0,
            false => rng.below(self.missing_percent.len() as u64),
        };
        block_bytes / 100 * u64::from(self.missing_percent[entry as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_missing_part_has_simblocks_weights() {
        let percent =
            CompactBlocks::new(CompactSettings::default(), &Membership::default(), Seed::new(0, 0))
                .missing_percent;
        let mean = percent.iter().map(|&percent| f64::from(percent)).sum::<f64>() / 945.0;
        assert!(percent.len() == 945 && (mean - 8.72).abs() < 0.005, "{mean}");
    }
}
