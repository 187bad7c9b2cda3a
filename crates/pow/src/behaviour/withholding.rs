//! The states and actions of a miner that withholds blocks, after Sapirshtein, Sompolinsky and Zohar.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Move, Situation, Trials};

pub(super) const TRIAL_NAME: &str = "tie_win";

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(super) enum Fork {
    /// A published tie stands.
    Active,
    /// The miner has found the last block.
    Irrelevant,
    /// Another has.
    Relevant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(super) enum Action {
    /// Publish one block more than the public branch has.
    Override,
    /// Give up the own branch.
    Adopt,
    /// Publish as many blocks as the public branch has.
    Match,
    Wait,
}

/// The blocks on the two branches since they parted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct State {
    pub(super) own: usize,
    pub(super) public: usize,
    pub(super) fork: Fork,
}

impl State {
    /// Those that come up without delay, in order, up to that many blocks on a branch.
    pub(super) fn all(longest: usize) -> impl DoubleEndedIterator<Item = Self> {
        let forks = |own, public| {
            [Fork::Active, Fork::Irrelevant, Fork::Relevant].map(|fork| Self { own, public, fork })
        };
        let all = (0..=longest)
            .flat_map(move |own| (0..=longest).flat_map(move |public| forks(own, public)));
        all.filter(|state| state.is_possible())
    }

    pub(super) fn is_possible(self) -> bool {
        match self.fork {
            Fork::Active => self.own > self.public && self.public > 0,
            Fork::Irrelevant => self.own > 0,
            Fork::Relevant => self.public > 0,
        }
    }

    pub(super) fn allows(self, action: Action) -> bool {
        match action {
            Action::Override => self.own > self.public,
            Action::Match => {
                self.fork == Fork::Relevant && self.own >= self.public && self.public > 0
            }
            Action::Adopt | Action::Wait => true,
        }
    }

    /// What an honest miner does.
    pub(super) fn honest_action(self) -> Action {
        if self.own > self.public { Action::Override } else { Action::Adopt }
    }
}

/// Turns a strategy's actions into moves, and counts its ties.
#[derive(Clone, Default)]
pub(super) struct Player {
    /// The length of its branch, while a published tie stands.
    tied_with: Option<u64>,
}

impl Player {
    pub(super) fn play(
        &mut self,
        &Situation { has_just_mined, own, public, withheld }: &Situation,
        ties: &mut Trials,
        strategy: impl FnOnce(State, bool) -> Action,
    ) -> Move {
        // The branches part later than before if the new block is on the miner's own.
        if let Some(before) = self.tied_with.filter(|_| !has_just_mined) {
            ties.add(own < before);
        }
        let published = own.saturating_sub(withheld);
        let fork = match has_just_mined {
            _ if public > 0 && published == public => Fork::Active,
            true => Fork::Irrelevant,
            false => Fork::Relevant,
        };
        let action =
            strategy(State { own: own as usize, public: public as usize, fork }, has_just_mined);
        let is_tied =
            action == Action::Match && public > 0 || action == Action::Wait && fork == Fork::Active;
        self.tied_with = is_tied.then_some(own);
        match action {
            Action::Override => Move::Release((public + 1).saturating_sub(published)),
            Action::Match => Move::Release(public.saturating_sub(published)),
            Action::Adopt => Move::Adopt,
            Action::Wait => Move::Wait,
        }
    }
}
