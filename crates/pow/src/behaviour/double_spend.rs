//! Double spending, attempt after attempt.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Attack, Behaviour, Move, Role, Situation, Trials};
use crate::importance::Tilt;

pub(crate) const TRIAL_NAME: &str = "double_spend";
/// After it has published under `importance`, the miner counts no attempt until the others have
/// added this many blocks on its branch. In truth a success is rare, and meets no later attempt.
const BLOCKS_TO_SETTLE: u32 = 2;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum Sampling {
    /// Each attempt has its true chance.
    Plain,
    /// Success is made common, and each attempt is weighed by how much. It reaches tiny chances.
    Importance,
}

/// Mines one block in secret, pays, and races to outgrow the chain that holds the payment.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct DoubleSpend {
    /// The blocks that the seller waits for, counting the one with the payment.
    confirmations: u64,
    /// It gives up when it needs this many more blocks to overtake.
    give_up: u64,
    /// How the attempts are sampled.
    sampling: Sampling,
    /// The blocks that it still waits for after a publication.
    #[serde(skip)]
    unsettled: u32,
}

impl Default for DoubleSpend {
    fn default() -> Self {
        Self { confirmations: 6, give_up: 50, sampling: Sampling::Plain, unsettled: 0 }
    }
}

impl DoubleSpend {
    pub(super) fn attack(self) -> Result<Attack, String> {
        let role = if self.sampling == Sampling::Importance { Role::Tilted } else { Role::Plain };
        if self.give_up == 0 {
            Err("`give-up` must be above zero".into())
        } else {
            Ok(Attack::of(self, role))
        }
    }

    fn next_move(&self, &Situation { own, public, withheld, .. }: &Situation) -> Move {
        if own > public && public >= self.confirmations && withheld > 0 {
            Move::RELEASE_ALL
        } else if withheld == 0 || (public + 1).saturating_sub(own) >= self.give_up {
            Move::Adopt
        } else {
            Move::Wait
        }
    }

    /// The attempts that matter are level with the public branch when that has its confirmations.
    fn tilt(&self, &Situation { own, public, .. }: &Situation) -> Tilt {
        match own > public.max(self.confirmations) {
            true => Tilt::None,
            false if public < self.confirmations => Tilt::Even,
            false => Tilt::Swapped,
        }
    }
}

impl Behaviour for DoubleSpend {
    fn decide(&mut self, situation: &Situation, attempts: &mut Trials) -> Move {
        let (mut chosen, is_weighed) =
            (self.next_move(situation), self.sampling == Sampling::Importance);
        if self.unsettled > 0 {
            let is_disputed = situation.own > situation.withheld;
            self.unsettled -= u32::from(!situation.has_just_mined && !is_disputed);
            chosen = if self.unsettled == 0 { Move::Adopt } else { chosen };
        } else if chosen != Move::Wait && situation.withheld > 0 {
            attempts.add_branch();
        } else if chosen == Move::Wait && is_weighed {
            attempts.tilt = self.tilt(situation);
        }
        if is_weighed && chosen == Move::RELEASE_ALL {
            self.unsettled = BLOCKS_TO_SETTLE;
        }
        chosen
    }

    fn trial_name(&self) -> Option<&'static str> {
        Some(TRIAL_NAME)
    }
}
