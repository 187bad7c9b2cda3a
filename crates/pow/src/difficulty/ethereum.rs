//! Ethereum's rules (EIP-2 and EIP-100), with the difficulty bomb.
//!
//! A block's difficulty depends on its own timestamp, so it falls in steps while it is sought.

use chainsim_node::engine::Span;
use chainsim_node::ledger::Ancestry;
use chainsim_node::settings::Hashes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DifficultyRule, RuleContext, TimestampLimits};

const FLOOR: f64 = 131_072.0;
const LEAST_ADJUSTMENT: i64 = -99;

#[derive(Clone, Copy)]
pub(super) struct Fork {
    step: Span,
    /// The adjustment in the first step, if the parent cites uncles.
    with_uncles: i64,
}

pub(super) const HOMESTEAD: Fork = Fork { step: Span::from_secs(10), with_uncles: 1 };
pub(super) const BYZANTIUM: Fork = Fork { step: Span::from_secs(9), with_uncles: 2 };

/// Ethereum's rule. It steers toward its own interval, whatever `block-interval` is.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct EthereumSettings {
    /// The difficulty bomb, in hashes. It is off by default.
    bomb: Option<Bomb>,
    /// The least difficulty. By default 131072, if `initial-difficulty` is not below that.
    min_difficulty: Option<Hashes>,
    /// Whether a timestamp is a whole second above its parent's, as in Ethereum, or the exact time.
    whole_seconds: bool,
}

impl Default for EthereumSettings {
    fn default() -> Self {
        Self { bomb: None, min_difficulty: None, whole_seconds: true }
    }
}

/// A term that doubles every 100,000 blocks.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Bomb {
    /// Blocks by which it is put off: 3000000 in Byzantium, 5000000 in Constantinople.
    delay: u64,
    /// The block number of the run's genesis.
    first_block: u64,
}

impl Bomb {
    fn at(self, height: u64) -> f64 {
        let period = self.first_block.saturating_add(height).saturating_sub(self.delay) / 100_000;
        if period < 2 { 0.0 } else { libm::exp2(period as f64 - 2.0) }
    }
}

pub(super) struct Ethereum {
    fork: Fork,
    bomb: Option<Bomb>,
    floor: Option<f64>,
    has_whole_seconds: bool,
}

impl Ethereum {
    pub(super) fn new(
        fork: Fork,
        settings: EthereumSettings,
        cx: &RuleContext,
    ) -> Result<Self, String> {
        let EthereumSettings { bomb, min_difficulty, whole_seconds } = settings;
        let floor = cx.floor(min_difficulty, FLOOR)?;
        Ok(Self { fork, bomb, floor, has_whole_seconds: whole_seconds })
    }

    fn first_adjustment(&self, chain: &Ancestry<'_>) -> i64 {
        if chain.tip().cites_uncles { self.fork.with_uncles } else { 1 }
    }

    fn adjusted(&self, chain: &Ancestry<'_>, adjustment: i64) -> f64 {
        let parent = chain.tip();
        let unit = parent.difficulty / 2048.0;
        // Below Ethereum's own floor, rounding down would freeze the difficulty.
        let unit = if self.floor.is_some_and(|floor| floor >= FLOOR) { unit.floor() } else { unit };
        let bomb = self.bomb.map_or(0.0, |bomb| bomb.at(parent.height + 1));
        (parent.difficulty + unit * adjustment as f64 + bomb).max(self.floor.unwrap_or(0.0))
    }
}

impl DifficultyRule for Ethereum {
    fn lookback(&self) -> u64 {
        0
    }

    fn next(&self, chain: &Ancestry<'_>) -> f64 {
        self.adjusted(chain, self.first_adjustment(chain))
    }

    fn later(&self, chain: &Ancestry<'_>) -> Vec<(Span, f64)> {
        let adjustments = (LEAST_ADJUSTMENT..self.first_adjustment(chain)).rev();
        let step = |(adjustment, steps)| (self.fork.step * steps, self.adjusted(chain, adjustment));
        adjustments.zip(1..).map(step).collect()
    }

    fn timestamp_limits(&self) -> TimestampLimits {
        TimestampLimits { median_of: 1, ahead: Span::from_secs(15) }
    }

    fn has_whole_seconds(&self) -> bool {
        self.has_whole_seconds
    }

    /// A parent's timestamp is rounded down by half a second on average, which to first order acts
    /// like steps that are a quarter of a second shorter.
    fn target(&self) -> Option<Span> {
        let step = self.fork.step.secs() - if self.has_whole_seconds { 0.25 } else { 0.0 };
        Some(Span::from_secs_f64(step / std::f64::consts::LN_2))
    }
}
