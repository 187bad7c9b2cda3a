//! Ethereum's uncles: stale blocks that a later block cites.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::facts::{Facts, Uncle};

/// The greatest age under either rule.
pub(crate) const MAX_AGE: u64 = 7;

/// Which stale blocks may be cited.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum UncleRule {
    /// Ethereum's: up to 6 heights back, with a parent on the citing chain.
    Strict,
    /// BlockSim's: up to 7 heights back, with any parent.
    Lax,
}

/// Blocks cite stale ones, and both earn for it.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct UncleSettings {
    /// Which may be cited.
    pub(crate) rule: UncleRule,
    /// The most that one block cites.
    pub(crate) per_block: u32,
}

impl Default for UncleSettings {
    fn default() -> Self {
        Self { rule: UncleRule::Strict, per_block: 2 }
    }
}

/// The blocks that a node passed over or dropped, first learnt first.
pub(crate) struct Candidates {
    settings: UncleSettings,
    known: Vec<Uncle>,
}

impl Candidates {
    pub(crate) fn new(settings: UncleSettings) -> Self {
        Self { settings, known: Vec::new() }
    }

    pub(crate) fn remember(&mut self, uncle: Uncle, tip_height: u64) {
        let known = &mut self.known;
        known.retain(|known| known.height + MAX_AGE > tip_height);
        if !known.contains(&uncle) {
            known.push(uncle);
        }
    }

    /// Those that a block at `height` cites. `ancestors` starts at its parent, and reaches
    /// `MAX_AGE` back or to genesis.
    pub(crate) fn cite(&self, height: u64, ancestors: &[&Facts]) -> Vec<Uncle> {
        let is_valid = |uncle: &&Uncle| {
            let age = height.saturating_sub(uncle.height) as usize;
            let fits = match self.settings.rule {
                UncleRule::Strict => {
                    (1..=6).contains(&age) && ancestors[age].origin == uncle.parent
                }
                UncleRule::Lax => (1..=7).contains(&age),
            };
            let has =
                |block: &&Facts| block.origin == uncle.origin || block.uncles().contains(uncle);
            fits && !ancestors.iter().any(has)
        };
        self.known.iter().filter(is_valid).take(self.settings.per_block as usize).copied().collect()
    }
}
