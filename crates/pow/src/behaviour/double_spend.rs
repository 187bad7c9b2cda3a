//! Double spending, attempt after attempt.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Behaviour, Move, Situation, Trials};

/// Mines one block in secret, pays, and races to outgrow the chain that holds the payment.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct DoubleSpend {
    /// The blocks that the seller waits for, counting the one with the payment.
    confirmations: u64,
    /// It gives up when it needs this many more blocks to overtake.
    give_up: u64,
}

impl Default for DoubleSpend {
    fn default() -> Self {
        Self { confirmations: 6, give_up: 50 }
    }
}

impl DoubleSpend {
    pub(super) fn checked(self) -> Result<Self, String> {
        if self.give_up == 0 { Err("`give-up` must be above zero".into()) } else { Ok(self) }
    }
}

impl Behaviour for DoubleSpend {
    fn decide(&mut self, situation: &Situation, attempts: &mut Trials) -> Move {
        let Situation { own, public, withheld, .. } = *situation;
        if withheld == 0 {
            Move::Adopt
        } else if own > public && public >= self.confirmations {
            attempts.add_branch();
            Move::RELEASE_ALL
        } else if (public + 1).saturating_sub(own) >= self.give_up {
            attempts.add_branch();
            Move::Adopt
        } else {
            Move::Wait
        }
    }

    fn trial_name(&self) -> Option<&'static str> {
        Some("double_spend")
    }
}
