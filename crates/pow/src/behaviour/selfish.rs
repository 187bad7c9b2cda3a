//! Selfish mining, after Eyal and Sirer.

use chainsim_node::settings::Fraction;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Behaviour, Move, Situation, Trials};

/// Withholds its blocks, and publishes just enough to waste the others' work.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Selfish {
    /// The share of the other miners that take its block in a tie. By default the network decides.
    gamma: Option<Fraction>,
    #[serde(skip)]
    is_tied: bool,
}

impl Behaviour for Selfish {
    fn decide(&mut self, situation: &Situation, ties: &mut Trials) -> Move {
        let Situation { has_just_mined, own, public, withheld } = *situation;
        let was_tied = std::mem::replace(&mut self.is_tied, !has_just_mined && own == public);
        if has_just_mined {
            return if was_tied { Move::RELEASE_ALL } else { Move::Wait };
        }
        if was_tied {
            ties.add(own == 0);
        }
        match own.checked_sub(public) {
            None => Move::Adopt,
            Some(0 | 1) => Move::RELEASE_ALL,
            Some(lead) => Move::Release(withheld.saturating_sub(lead)),
        }
    }

    fn tie_share(&self) -> Option<f64> {
        self.gamma.map(|gamma| gamma.0)
    }

    fn trial_name(&self) -> Option<&'static str> {
        Some("tie_win")
    }
}
