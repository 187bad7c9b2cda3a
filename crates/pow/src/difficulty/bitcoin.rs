//! Bitcoin's retarget, and Litecoin's form of it.

use chainsim_node::engine::Span;
use chainsim_node::ledger::Ancestry;
use chainsim_node::settings::Hashes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::compact::{BITCOIN_FLOOR, retarget};
use super::{DifficultyRule, RuleContext, check_window};

/// A retarget by at most a factor of 4.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct BitcoinSettings {
    /// Blocks between retargets.
    every: u64,
    /// The least difficulty. By default 1, but under `bitcoin` Bitcoin's if `initial-difficulty` is
    /// not below that.
    min_difficulty: Option<Hashes>,
}

impl Default for BitcoinSettings {
    fn default() -> Self {
        Self { every: 2016, min_difficulty: None }
    }
}

pub(super) struct Bitcoin {
    every: u64,
    /// How many intervals the span holds.
    intervals: u64,
    wanted: Span,
    floor: Option<f64>,
}

impl Bitcoin {
    /// The span holds one interval fewer than it is compared with.
    pub(super) fn new(settings: BitcoinSettings, cx: &RuleContext) -> Result<Self, String> {
        let floor = cx.floor(settings.min_difficulty, BITCOIN_FLOOR)?;
        let rule = Self::litecoin(settings, cx)?;
        Ok(Self { intervals: rule.every - 1, floor, ..rule })
    }

    /// The span holds the whole period, so that no interval lies between two spans.
    pub(super) fn litecoin(settings: BitcoinSettings, cx: &RuleContext) -> Result<Self, String> {
        let BitcoinSettings { every, min_difficulty } = settings;
        check_window("every", every, 2)?;
        let floor = cx.floor(min_difficulty, 1.0)?;
        Ok(Self { every, intervals: every, wanted: cx.block_interval * every, floor })
    }
}

impl DifficultyRule for Bitcoin {
    fn period(&self) -> u64 {
        self.every
    }

    fn lookback(&self) -> u64 {
        self.intervals
    }

    fn next(&self, chain: &Ancestry<'_>) -> f64 {
        let tip = chain.tip();
        let is_due = (tip.height + 1).is_multiple_of(self.every);
        // The first span can only start at genesis.
        let Some(first) = is_due.then(|| chain.back(self.intervals.min(tip.height))).flatten()
        else {
            return tip.difficulty;
        };
        let wanted = u128::from(self.wanted.nanos());
        let span = u128::from((tip.timestamp - first.timestamp).nanos());
        retarget(tip.difficulty, span.clamp(wanted.div_ceil(4), wanted * 4), wanted, self.floor)
    }
}
