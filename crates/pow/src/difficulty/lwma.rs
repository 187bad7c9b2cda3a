//! LWMA-1: the mean target, scaled by a linearly weighted mean of recent intervals.

use chainsim_node::engine::Span;
use chainsim_node::ledger::Ancestry;
use chainsim_node::settings::Hashes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DifficultyRule, RuleContext, TimestampLimits, check_window};

/// LWMA-1. The first difficulty holds until the window is full.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct LwmaSettings {
    /// How many blocks are averaged.
    window: u64,
    /// The least difficulty. By default 1.
    min_difficulty: Option<Hashes>,
}

impl Default for LwmaSettings {
    fn default() -> Self {
        Self { window: 45, min_difficulty: None }
    }
}

pub(super) struct Lwma {
    window: u64,
    block_interval: Span,
    floor: f64,
}

impl Lwma {
    pub(super) fn new(settings: LwmaSettings, cx: &RuleContext) -> Result<Self, String> {
        check_window("window", settings.window, 1)?;
        let floor = cx.floor(settings.min_difficulty, 1.0)?.unwrap_or(0.0);
        Ok(Self { window: settings.window, block_interval: cx.block_interval, floor })
    }
}

impl DifficultyRule for Lwma {
    fn lookback(&self) -> u64 {
        self.window
    }

    /// Its author advises a twentieth of the window.
    fn timestamp_limits(&self) -> TimestampLimits {
        TimestampLimits {
            median_of: 11,
            ahead: Span::from_nanos((self.block_interval * self.window).nanos() / 20),
        }
    }

    fn next(&self, chain: &Ancestry<'_>) -> f64 {
        if chain.tip().height < self.window {
            return chain.tip().difficulty;
        }
        let blocks: Vec<_> = chain.iter().collect();
        let mut previous = blocks[self.window as usize].timestamp;
        let (mut weighted, mut targets) = (0.0, 0.0);
        for (block, weight) in blocks.iter().rev().skip(1).zip(1..) {
            let is_later = block.timestamp > previous;
            let time = if is_later { block.timestamp } else { previous + Span::SECOND };
            weighted += f64::from(weight) * (time - previous).min(self.block_interval * 6).secs();
            targets += 1.0 / block.difficulty;
            previous = time;
        }
        let window = self.window as f64;
        let wanted = self.block_interval.secs() * window * (window + 1.0) / 2.0;
        (window / targets * wanted / weighted).max(self.floor)
    }
}
