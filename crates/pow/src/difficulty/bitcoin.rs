//! Bitcoin's retarget.

use chainsim_engine::Span;
use chainsim_ledger::Ancestry;
use chainsim_settings::Hashes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::compact::{BITCOIN_FLOOR, Compact};
use super::{DifficultyRule, RuleContext, check_window};

/// Bitcoin's retarget, by at most a factor of 4.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct BitcoinSettings {
    /// Blocks between retargets.
    every: u64,
    /// The least difficulty. By default Bitcoin's, if `initial-difficulty` is not below that.
    min_difficulty: Option<Hashes>,
}

impl Default for BitcoinSettings {
    fn default() -> Self {
        Self { every: 2016, min_difficulty: None }
    }
}

pub(super) struct Bitcoin {
    every: u64,
    wanted: Span,
    floor: Option<f64>,
}

/// Extra bits for the quotient, so that rounding it down loses none of the mantissa.
const SPARE_BITS: i64 = 32;

impl Bitcoin {
    pub(super) fn new(settings: BitcoinSettings, cx: &RuleContext) -> Result<Self, String> {
        check_window("every", settings.every, 2)?;
        let floor = cx.floor(settings.min_difficulty, BITCOIN_FLOOR)?;
        Ok(Self { every: settings.every, wanted: cx.block_interval * settings.every, floor })
    }
}

impl DifficultyRule for Bitcoin {
    fn period(&self) -> u64 {
        self.every
    }

    /// The span holds one interval fewer than it is compared with, as in Bitcoin.
    fn lookback(&self) -> u64 {
        self.every - 1
    }

    fn next(&self, chain: &Ancestry<'_>) -> f64 {
        let tip = chain.tip();
        let is_due = (tip.height + 1).is_multiple_of(self.every);
        let Some(first) = is_due.then(|| chain.back(self.lookback())).flatten() else {
            return tip.difficulty;
        };
        let wanted = u128::from(self.wanted.nanos());
        let span = u128::from((tip.timestamp - first.timestamp).nanos());
        let span = span.clamp(wanted.div_ceil(4), wanted * 4);
        let Some(floor) = self.floor else { return tip.difficulty * wanted as f64 / span as f64 };
        let (mantissa, shift) = Compact::of(tip.difficulty).parts();
        let target = (mantissa << SPARE_BITS) * span / wanted;
        Compact::rounding_down(target, shift - SPARE_BITS).difficulty().max(floor)
    }
}
