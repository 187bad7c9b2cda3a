//! A simple moving average: the work of the last blocks, divided by the time that they took.

use chainsim_node::ledger::Ancestry;
use chainsim_node::settings::{Amount, Hashes};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DifficultyRule, RuleContext, check_window};

/// A simple moving average. The first difficulty holds until the window is full.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct SmaSettings {
    /// How many blocks are averaged.
    window: u64,
    /// Their time counts as at most this many times longer or shorter than it should be.
    clamp: Amount,
    /// The least difficulty. By default 1.
    min_difficulty: Option<Hashes>,
}

impl Default for SmaSettings {
    fn default() -> Self {
        Self { window: 144, clamp: Amount(2.0), min_difficulty: None }
    }
}

pub(super) struct Sma {
    window: u64,
    clamp: f64,
    interval_secs: f64,
    floor: f64,
}

impl Sma {
    pub(super) fn new(settings: SmaSettings, cx: &RuleContext) -> Result<Self, String> {
        let SmaSettings { window, clamp: Amount(clamp), min_difficulty } = settings;
        check_window("window", window, 1)?;
        if clamp < 1.0 {
            return Err("`clamp` must be at least 1".into());
        }
        let floor = cx.floor(min_difficulty, 1.0)?.unwrap_or(0.0);
        Ok(Self { window, clamp, interval_secs: cx.block_interval.secs(), floor })
    }
}

impl DifficultyRule for Sma {
    fn lookback(&self) -> u64 {
        self.window
    }

    fn next(&self, chain: &Ancestry<'_>) -> f64 {
        let (tip, mut blocks) = (chain.tip(), chain.iter());
        if tip.height < self.window {
            return tip.difficulty;
        }
        // A difference of the chain's summed work would lose a difficulty that has fallen far.
        let work: f64 =
            blocks.by_ref().take(self.window as usize).map(|block| block.difficulty).sum();
        let first = blocks.next().expect("the lookback holds the window");
        let wanted = self.interval_secs * self.window as f64;
        let span = (tip.timestamp - first.timestamp)
            .secs()
            .clamp(wanted / self.clamp, wanted * self.clamp);
        (self.interval_secs * work / span).max(self.floor)
    }
}
