//! Rules that map a chain to the difficulty of its next block.

mod asert;
mod bitcoin;
mod compact;
mod digishield;
mod ethereum;
mod lwma;
mod rescale;
mod schedule;
mod sma;

use std::sync::Arc;

use chainsim_node::engine::Span;
use chainsim_node::ledger::Ancestry;
use chainsim_node::settings::{Catalog, Hashes};

use crate::settings::NoSettings;
pub(crate) use schedule::{PATH, Schedule};

/// Decides the difficulty, in expected hashes, of the next block of a chain.
///
/// Difficulty belongs to a branch: a rule sees one chain, and must depend on nothing else.
pub trait DifficultyRule: Send + Sync {
    /// How many blocks before the tip it reads. Older ones are dropped from memory.
    fn lookback(&self) -> u64;

    /// The difficulty of the tip's child.
    fn next(&self, chain: &Ancestry<'_>) -> f64;

    /// For a rule that reads the child's own timestamp: from each span after the tip's
    /// timestamp, the difficulty that then holds. The spans must rise.
    fn later(&self, _chain: &Ancestry<'_>) -> Vec<(Span, f64)> {
        Vec::new()
    }

    /// For how many blocks a difficulty holds. A run is only worth several threads if that is long.
    fn period(&self) -> u64 {
        1
    }

    /// Whether every block has the difficulty of the first, so that it is asked only once.
    fn is_constant(&self) -> bool {
        false
    }

    /// The mean interval that it steers toward, if that is not the scenario's block interval.
    fn target(&self) -> Option<Span> {
        None
    }

    /// Whether timestamps are whole seconds. Honest miners then keep to the limits too.
    fn has_whole_seconds(&self) -> bool {
        false
    }

    /// Which timestamps are valid. By default, as in Bitcoin.
    fn timestamp_limits(&self) -> TimestampLimits {
        TimestampLimits { median_of: 11, ahead: Span::from_secs(7_200) }
    }
}

/// The bounds on a block's timestamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimestampLimits {
    /// It must be later than the median of this many ancestors.
    pub median_of: u64,
    /// It may be at most this far ahead of the true time.
    pub ahead: Span,
}

/// What a rule may know of the scenario.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RuleContext {
    /// The target time between blocks.
    pub block_interval: Span,
    /// The first difficulty, if the scenario gives one. If not, hash power may be mere shares,
    /// and a rule should behave alike at any scale: no rounding, and no least difficulty.
    pub initial_difficulty: Option<f64>,
}

impl RuleContext {
    /// The least difficulty, or none if the scale is free. A chain's `usual` floor holds only if
    /// the run starts at or above it.
    fn floor(&self, given: Option<Hashes>, usual: f64) -> Result<Option<f64>, String> {
        match (self.initial_difficulty, given) {
            (None, None) => Ok(None),
            (Some(initial), None) => Ok(Some(if initial >= usual { usual } else { 1.0 })),
            (Some(initial), Some(Hashes(floor))) if (1.0..=initial).contains(&floor) => {
                Ok(Some(floor))
            }
            _ => Err("`min-difficulty` must be from 1 up to an `initial-difficulty`".into()),
        }
    }
}

pub(crate) type Rules = Catalog<Arc<dyn DifficultyRule>, RuleContext>;

/// The most blocks that a built-in rule may look back.
const MAX_WINDOW: u64 = 10_000_000;

fn check_window(key: &str, blocks: u64, least: u64) -> Result<(), String> {
    let fits = (least..=MAX_WINDOW).contains(&blocks);
    if fits { Ok(()) } else { Err(format!("`{key}` must be from {least} to {MAX_WINDOW} blocks")) }
}

struct Fixed;

impl DifficultyRule for Fixed {
    fn period(&self) -> u64 {
        u64::MAX
    }

    fn is_constant(&self) -> bool {
        true
    }

    fn lookback(&self) -> u64 {
        0
    }

    fn next(&self, chain: &Ancestry<'_>) -> f64 {
        chain.tip().difficulty
    }
}

pub(crate) fn built_in() -> Rules {
    let mut rules = Rules::default();
    rules.add("fixed", |NoSettings {}, _| Ok(Arc::new(Fixed)));
    rules.add("rescale", |settings, cx| Ok(Arc::new(rescale::Rescale::new(settings, cx)?)));
    rules.add("bitcoin", |settings, cx| Ok(Arc::new(bitcoin::Bitcoin::new(settings, cx)?)));
    rules.add("litecoin", |settings, cx| Ok(Arc::new(bitcoin::Bitcoin::litecoin(settings, cx)?)));
    rules
        .add("digishield", |settings, cx| Ok(Arc::new(digishield::DigiShield::new(settings, cx)?)));
    for (name, fork) in [("homestead", ethereum::HOMESTEAD), ("byzantium", ethereum::BYZANTIUM)] {
        rules.add(name, move |settings, cx| {
            Ok(Arc::new(ethereum::Ethereum::new(fork, settings, cx)?))
        });
    }
    rules.add("asert", |settings, cx| Ok(Arc::new(asert::Asert::new(settings, cx)?)));
    rules.add("lwma", |settings, cx| Ok(Arc::new(lwma::Lwma::new(settings, cx)?)));
    rules.add("sma", |settings, cx| Ok(Arc::new(sma::Sma::new(settings, cx)?)));
    rules
}

#[cfg(test)]
mod tests;
