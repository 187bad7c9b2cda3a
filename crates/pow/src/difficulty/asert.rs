//! ASERT (aserti3-2d): the target doubles for each half-life that the chain is behind schedule.

use chainsim_node::engine::Span;
use chainsim_node::ledger::Ancestry;
use chainsim_node::settings::{Duration, Hashes};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::compact::{BITCOIN_FLOOR, Compact};
use super::{DifficultyRule, RuleContext};

/// ASERT, anchored at genesis or at the block after which the timeline sets it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct AsertSettings {
    /// The difficulty halves for each such time that the chain is behind schedule.
    half_life: Duration,
    /// The least difficulty. By default Bitcoin's, if `initial-difficulty` is not below that.
    min_difficulty: Option<Hashes>,
}

impl Default for AsertSettings {
    fn default() -> Self {
        Self { half_life: Duration::from_secs(172_800), min_difficulty: None }
    }
}

pub(super) struct Asert {
    block_interval: Span,
    half_life: Span,
    floor: Option<f64>,
}

impl Asert {
    pub(super) fn new(settings: AsertSettings, cx: &RuleContext) -> Result<Self, String> {
        if settings.half_life.0 == Span::ZERO {
            return Err("`half-life` must be above zero".into());
        }
        let floor = cx.floor(settings.min_difficulty, BITCOIN_FLOOR)?;
        Ok(Self { block_interval: cx.block_interval, half_life: settings.half_life.0, floor })
    }

    /// The difficulty when the chain is that many nanoseconds behind schedule.
    pub(super) fn difficulty(&self, anchor: f64, behind: i128) -> f64 {
        let half_life = i128::from(self.half_life.nanos());
        let Some(floor) = self.floor else {
            return anchor * libm::exp2(-(behind as f64) / half_life as f64);
        };
        // Beyond these many doublings the target is at a limit anyway.
        let exponent = (behind.saturating_mul(65_536) / half_life).clamp(-1 << 32, 1 << 32);
        let (doublings, f) = ((exponent >> 16) as i64, (exponent & 65_535) as u128);
        let cubic = 195_766_423_245_049 * f + 971_821_376 * f * f + 5_127 * f * f * f;
        let factor = 65_536 + ((cubic + (1 << 47)) >> 48);
        let (mantissa, shift) = Compact::of(anchor).parts();
        Compact::rounding_down(mantissa * factor, shift + doublings - 16).difficulty().max(floor)
    }
}

impl DifficultyRule for Asert {
    fn lookback(&self) -> u64 {
        0
    }

    /// The anchor's parent counts as made one interval before it.
    fn next(&self, chain: &Ancestry<'_>) -> f64 {
        let (tip, anchor) = (chain.tip(), chain.anchor());
        let scheduled =
            i128::from(self.block_interval.nanos()) * i128::from(tip.height - anchor.height);
        let taken = i128::from(tip.timestamp.nanos()) - i128::from(anchor.timestamp.nanos());
        self.difficulty(anchor.difficulty, taken - scheduled)
    }
}
