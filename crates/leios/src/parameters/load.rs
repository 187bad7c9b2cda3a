//! The gap between transactions, from its distribution or from a load in bytes a second.

use chainsim_model::Assignment;
use chainsim_settings::{Bandwidth, Result};

use super::keys::Keys;
use super::law::LawKeys;
use super::layers::to_tree;
use super::{Law, TxParameters};

pub(super) const LOAD: &str = "tx-load";
pub(super) const GAP: &str = "tx-generation-distribution";

const SHORTEST_MEAN_GAP_MS: f64 = 0.001;
const HOUR_MS: f64 = 3.6e6;
/// Beyond the clock's reach.
const FOREVER_MS: f64 = 1e14;

/// The law of the gaps in milliseconds: `gap` itself, or scaled to carry `load`.
pub(super) fn gap_for(
    load: Option<Bandwidth>,
    gap: Law,
    mean_bytes: f64,
) -> std::result::Result<Option<Law>, String> {
    let gap = match load {
        None => gap,
        Some(Bandwidth(0.0)) => return Ok(None),
        Some(Bandwidth(bytes_a_second)) => {
            let wanted_ms = 1000.0 * mean_bytes / bytes_a_second;
            let factor = wanted_ms / gap.mean_up_to(FOREVER_MS);
            if !factor.is_normal() {
                return Err("needs transactions whose mean size and mean gap are above zero".into());
            }
            if let Law::Constant(_) = gap { Law::Constant(wanted_ms) } else { gap.scaled(factor) }
        }
    };
    // A mean that rests on rare, huge gaps would not keep the clock moving.
    if gap.mean_up_to(HOUR_MS) >= SHORTEST_MEAN_GAP_MS {
        Ok(Some(gap))
    } else {
        Err("the mean gap between transactions is under a microsecond, which is the limit".into())
    }
}

impl TxParameters {
    /// The new [`Self::gap_ms`] once the timeline sets `tx-load`, which scales the scenario's
    /// distribution, or `tx-generation-distribution`, which then holds unscaled.
    pub(crate) fn changed_gap(&self, assignment: &Assignment) -> Result<Option<Law>> {
        if !self.are_simulated {
            return Err(assignment.error("has no effect, as `simulate-transactions` is false"));
        }
        let mut written = to_tree(&Keys::default().tx_generation_distribution);
        written.merge(to_tree(&self.written_gap));
        let mut load = None;
        if assignment.pattern.ends_with(LOAD) {
            load = assignment.parse()?;
        } else {
            written.merge(assignment.value.clone());
        }
        let gap = written.parse::<LawKeys>().and_then(|keys| keys.law(&written));
        let gap = gap.map_err(|error| error.under(&assignment.path()))?;
        gap_for(load, gap, self.bytes.whole_mean_up_to(self.max_bytes))
            .map_err(|cause| assignment.error(cause))
    }
}
