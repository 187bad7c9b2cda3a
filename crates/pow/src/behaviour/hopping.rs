//! Miners that come and go with the difficulty.

use chainsim_node::settings::Amount;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Behaviour;

/// Mines only while blocks are cheap. Difficulties are multiples of the run's first.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Hopping {
    /// It stops when the difficulty is above this.
    leave_above: Amount,
    /// It starts again when the difficulty is below this.
    return_below: Amount,
    #[serde(skip)]
    is_away: bool,
}

impl Default for Hopping {
    fn default() -> Self {
        Self { leave_above: Amount(0.9), return_below: Amount(0.8), is_away: false }
    }
}

impl Hopping {
    pub(super) fn checked(self) -> Result<Self, String> {
        match self.return_below > self.leave_above {
            true => Err(format!(
                "`return-below` is {}, and must not be above `leave-above`, {}",
                self.return_below, self.leave_above
            )),
            false => Ok(self),
        }
    }
}

impl Behaviour for Hopping {
    fn mines(&mut self, relative_difficulty: f64) -> bool {
        self.is_away = match self.is_away {
            true => relative_difficulty >= self.return_below.0,
            false => relative_difficulty > self.leave_above.0,
        };
        !self.is_away
    }
}
