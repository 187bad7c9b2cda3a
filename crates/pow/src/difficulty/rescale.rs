//! BEE's rule: after each period, scale the difficulty by the target over the mean interval.

use chainsim_node::engine::Span;
use chainsim_node::ledger::Ancestry;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DifficultyRule, RuleContext, check_window};

/// BEE's rescale, with no clamp.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct RescaleSettings {
    /// Blocks between retargets.
    every: u64,
}

impl Default for RescaleSettings {
    fn default() -> Self {
        Self { every: 2016 }
    }
}

pub(super) struct Rescale {
    every: u64,
    block_interval: Span,
}

impl Rescale {
    pub(super) fn new(settings: RescaleSettings, cx: &RuleContext) -> Result<Self, String> {
        check_window("every", settings.every, 1)?;
        Ok(Self { every: settings.every, block_interval: cx.block_interval })
    }
}

impl DifficultyRule for Rescale {
    fn period(&self) -> u64 {
        self.every
    }

    fn lookback(&self) -> u64 {
        self.every
    }

    fn next(&self, chain: &Ancestry<'_>) -> f64 {
        let tip = chain.tip();
        let first = tip.height.is_multiple_of(self.every).then(|| chain.back(self.every)).flatten();
        let Some(first) = first else { return tip.difficulty };
        let span = (tip.timestamp - first.timestamp).max(Span::NANOSECOND);
        tip.difficulty * self.block_interval.secs() * self.every as f64 / span.secs()
    }
}
