//! The gap between transactions, from its distribution or from a load in bytes a second.

use chainsim_node::model::Assignment;
use chainsim_node::settings::{Bandwidth, Result};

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

/// The two keys that decide how often transactions come.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Load {
    /// `tx-load`.
    pub(super) rate: Option<Bandwidth>,
    /// `tx-generation-distribution`.
    pub(super) unscaled_gap: Law,
    pub(super) mean_bytes: f64,
}

/// What the timeline does to a [`Load`].
#[derive(Clone, Copy, Debug)]
pub(crate) enum LoadChange {
    Rate(Option<Bandwidth>),
    Gap(Law),
}

impl Load {
    /// The law of the gaps in milliseconds, scaled to carry the rate; none for no load at all.
    pub(crate) fn gap_ms(&self) -> Option<Law> {
        let wanted_ms = match self.rate {
            None => return Some(self.unscaled_gap),
            Some(Bandwidth(0.0)) => return None,
            Some(Bandwidth(bytes_a_second)) => 1000.0 * self.mean_bytes / bytes_a_second,
        };
        Some(match self.unscaled_gap {
            Law::Constant(_) => Law::Constant(wanted_ms),
            gap => gap.scaled(wanted_ms / gap.mean_ms()),
        })
    }

    pub(super) fn check(&self) -> std::result::Result<(), &'static str> {
        if let Some(Bandwidth(rate)) = self.rate
            && rate > 0.0
            && !(self.mean_bytes / rate / self.unscaled_gap.mean_ms()).is_normal()
        {
            return Err("needs transactions whose mean size and mean gap are above zero");
        }
        // A mean that rests on rare, huge gaps would not keep the clock moving.
        match self.gap_ms().is_none_or(|gap| gap.mean_up_to(HOUR_MS) >= SHORTEST_MEAN_GAP_MS) {
            true => Ok(()),
            false => {
                Err("the mean gap between transactions is under a microsecond, which is the limit")
            }
        }
    }

    /// Applies the changes of one entry. A new distribution holds unscaled, unless the entry also
    /// gives a rate.
    pub(crate) fn apply(&mut self, changes: impl Iterator<Item = LoadChange> + Clone) {
        for change in changes.clone() {
            if let LoadChange::Gap(gap) = change
                && gap != self.unscaled_gap
            {
                self.unscaled_gap = gap;
                self.rate = None;
            }
        }
        for change in changes {
            if let LoadChange::Rate(rate) = change {
                self.rate = rate;
            }
        }
    }
}

impl Law {
    /// The mean of a gap.
    pub(crate) fn mean_ms(self) -> f64 {
        self.mean_up_to(FOREVER_MS)
    }
}

impl TxParameters {
    /// Reads and checks what the timeline sets.
    pub(crate) fn load_changes(&self, assignments: &[Assignment]) -> Result<Vec<LoadChange>> {
        let changes: Vec<_> =
            assignments.iter().map(|change| self.load_change(change)).collect::<Result<_>>()?;
        let rates = changes.iter().filter_map(|change| match change {
            LoadChange::Rate(rate) => *rate,
            LoadChange::Gap(_) => None,
        });
        let highest = rates.max_by(|one, other| one.0.total_cmp(&other.0));
        for (&change, assignment) in changes.iter().zip(assignments) {
            let check = |load: Load| load.check().map_err(|cause| assignment.error(cause));
            match change {
                LoadChange::Rate(rate) => check(Load { rate, ..self.load })?,
                // Any rate of the timeline may come to scale it.
                LoadChange::Gap(unscaled_gap) => [None, highest]
                    .into_iter()
                    .try_for_each(|rate| check(Load { rate, unscaled_gap, ..self.load }))?,
            }
        }
        Ok(changes)
    }

    fn load_change(&self, assignment: &Assignment) -> Result<LoadChange> {
        if !self.are_simulated {
            return Err(assignment.error("has no effect, as `simulate-transactions` is false"));
        }
        if assignment.pattern.ends_with(LOAD) {
            return assignment.parse().map(LoadChange::Rate);
        }
        let mut written = to_tree(&Keys::default().tx_generation_distribution);
        written.merge(to_tree(&self.written_gap));
        written.merge(assignment.value.clone());
        let gap = written.parse::<LawKeys>().and_then(|keys| keys.law(&written));
        gap.map(LoadChange::Gap).map_err(|error| error.under(&assignment.path()))
    }
}
