//! Selfish mining, after Eyal and Sirer, and the three changes to it of Nayak, Kumar, Miller and Shi.

use chainsim_node::settings::Fraction;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::withholding::{Action, Fork, Player, State, TRIAL_NAME};
use super::{Behaviour, Move, Situation, Trials};

/// Withholds its blocks, and publishes just enough to waste the others' work.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Selfish {
    /// The share of the other miners that take its block in a tie. By default the network decides.
    gamma: Option<Fraction>,
}

/// Mines selfishly, and takes more risk in up to three ways.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Stubborn {
    /// With a lead of one left, it only matches the public branch.
    pub(super) lead: bool,
    /// It keeps back the block that it finds during a tie.
    pub(super) equal_fork: bool,
    /// It stays on its own branch while that is at most this many blocks behind.
    pub(super) trail: u32,
    /// As for `selfish`.
    pub(super) gamma: Option<Fraction>,
    #[serde(skip)]
    pub(super) player: Player,
}

impl From<Selfish> for Stubborn {
    fn from(Selfish { gamma }: Selfish) -> Self {
        Self { gamma, ..Self::default() }
    }
}

impl Stubborn {
    pub(super) fn action(
        &self,
        State { own, public, fork }: State,
        has_just_mined: bool,
    ) -> Action {
        let leads_by_one = own == public + 1;
        match has_just_mined {
            true if self.equal_fork && fork == Fork::Active => Action::Wait,
            true if leads_by_one && public > 0 => Action::Override,
            true => Action::Wait,
            false if own == 0 || public > own.saturating_add(self.trail as usize) => Action::Adopt,
            false if own < public => Action::Wait,
            false if leads_by_one && !self.lead => Action::Override,
            false => Action::Match,
        }
    }
}

impl Behaviour for Stubborn {
    fn decide(&mut self, situation: &Situation, ties: &mut Trials) -> Move {
        let mut player = std::mem::take(&mut self.player);
        let chosen = player.play(situation, ties, |state, mined| self.action(state, mined));
        self.player = player;
        chosen
    }

    fn tie_share(&self) -> Option<f64> {
        self.gamma.map(|gamma| gamma.0)
    }

    fn trial_name(&self) -> Option<&'static str> {
        Some(TRIAL_NAME)
    }
}
