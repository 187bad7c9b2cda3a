//! Dogecoin's DigiShield: each block moves the target an eighth of the way to the last interval.

use chainsim_node::engine::Span;
use chainsim_node::ledger::{Ancestry, Header};
use chainsim_node::settings::Hashes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::compact::retarget;
use super::{DifficultyRule, RuleContext};

/// Dogecoin's DigiShield, which is not Zcash's rule of that name.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct DigiShieldSettings {
    /// The least difficulty. By default 1.
    min_difficulty: Option<Hashes>,
}

pub(super) struct DigiShield {
    wanted_secs: i64,
    floor: Option<f64>,
}

impl DigiShield {
    pub(super) fn new(settings: DigiShieldSettings, cx: &RuleContext) -> Result<Self, String> {
        let secs = cx.block_interval.nanos() / Span::SECOND.nanos();
        if secs < 10 || Span::from_secs(secs) != cx.block_interval {
            return Err("it divides whole seconds, so `block-interval` must be a whole number of them, and at least 10s".into());
        }
        Ok(Self { wanted_secs: secs as i64, floor: cx.floor(settings.min_difficulty, 1.0)? })
    }
}

impl DifficultyRule for DigiShield {
    fn lookback(&self) -> u64 {
        1
    }

    /// Every division rounds toward zero, which makes blocks about 6 % slower than the target.
    fn next(&self, chain: &Ancestry<'_>) -> f64 {
        let (tip, wanted) = (chain.tip(), self.wanted_secs);
        let Some(parent) = chain.back(1) else { return tip.difficulty };
        let secs = |block: &Header| (block.timestamp.nanos() / Span::SECOND.nanos()) as i64;
        let damped = wanted + (secs(tip) - secs(parent) - wanted) / 8;
        let span = damped.clamp(wanted - wanted / 4, wanted + wanted / 2);
        retarget(tip.difficulty, span as u128, wanted as u128, self.floor)
    }
}
