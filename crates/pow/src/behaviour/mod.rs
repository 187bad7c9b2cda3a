//! Miners who depart from the protocol.

mod decision_process;
mod double_spend;
mod hopping;
mod optimal;
mod policy;
mod stubborn;
mod timestamps;
mod withholding;

use std::sync::Arc;

use chainsim_node::settings::Catalog;

use crate::RuleContext;
use crate::importance::Tilt;
use crate::settings::NoSettings;
pub(crate) use double_spend::TRIAL_NAME as DOUBLE_SPEND;
use optimal::{Optimal, Plan};
use stubborn::{Selfish, Stubborn};

/// How one miner acts in one run. Every default is honest.
pub trait Behaviour: Send + Sync {
    /// Called when the miner has found a block, and when the best public chain that it knows has
    /// changed. It mines on its own branch until it adopts that chain.
    fn decide(&mut self, situation: &Situation, _trials: &mut Trials) -> Move {
        if situation.has_just_mined { Move::RELEASE_ALL } else { Move::Adopt }
    }

    /// Whether it mines while its next block is this many times as hard as the run's first.
    fn mines(&mut self, _relative_difficulty: f64) -> bool {
        true
    }

    /// Seconds that it adds to the timestamp of a block at a height. The result is brought within
    /// the difficulty rule's [`TimestampLimits`](crate::TimestampLimits).
    fn clock_error(&self, _height: u64) -> f64 {
        0.0
    }

    /// The chance that another node prefers this miner's block in a tie. With none, the block
    /// that arrives first wins.
    fn tie_share(&self) -> Option<f64> {
        None
    }

    /// What it counts in [`Trials`]. `NAME_rate` and `NAME_trials` become figures.
    fn trial_name(&self) -> Option<&'static str> {
        None
    }
}

/// What a miner knows of its own branch and the public one.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Situation {
    /// Whether it has just found a block, which it still withholds.
    pub has_just_mined: bool,
    /// Blocks on its own branch, since the two parted.
    pub own: u64,
    /// Blocks on the public branch, since then.
    pub public: u64,
    /// How many of its own it has not published.
    pub withheld: u64,
}

/// What a miner does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Move {
    /// Nothing.
    Wait,
    /// Publishes up to this many withheld blocks, oldest first.
    Release(u64),
    /// Gives up its branch, and mines on the public one.
    Adopt,
}

impl Move {
    /// Publishes every withheld block.
    pub const RELEASE_ALL: Self = Self::Release(u64::MAX);
}

/// Attempts that have ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Trials {
    pub(crate) count: u64,
    pub(crate) successes: u64,
    pub(crate) is_branch_counted: bool,
    /// What a built-in behaviour asks of importance sampling until its next decision.
    pub(crate) tilt: Tilt,
}

impl Trials {
    /// Counts one.
    pub fn add(&mut self, is_success: bool) {
        self.count += 1;
        self.successes += u64::from(is_success);
    }

    /// Counts the miner's own branch as an attempt, which succeeds if its first block ends up on
    /// the honest nodes' chain. A branch counts once, however often this is called.
    pub fn add_branch(&mut self) {
        self.is_branch_counted = true;
    }
}

/// What a run must know of a built-in behaviour.
#[derive(Clone)]
pub(crate) enum Role {
    Plain,
    /// It has no meaning unless difficulty decides who makes blocks.
    NeedsHashRace,
    /// Its attempts are sampled by importance.
    Tilted,
    Plays(Arc<Plan>),
}

/// Makes a behaviour afresh for each miner and run.
#[derive(Clone)]
pub(crate) struct Attack {
    pub(crate) make: Arc<dyn Fn() -> Box<dyn Behaviour> + Send + Sync>,
    pub(crate) role: Role,
}

impl Attack {
    pub(crate) fn of(behaviour: impl Behaviour + Clone + 'static, role: Role) -> Self {
        Self { make: Arc::new(move || Box::new(behaviour.clone())), role }
    }

    pub(crate) fn needs_hash_race(&self) -> bool {
        matches!(self.role, Role::NeedsHashRace)
    }

    pub(crate) fn plan(&self) -> Option<&Plan> {
        if let Role::Plays(plan) = &self.role { Some(plan) } else { None }
    }
}

/// What a scenario can choose.
pub(crate) enum Chosen {
    Honest,
    Attack(Attack),
    /// It needs the miner's share first.
    Optimal(Optimal),
}

pub(crate) type Behaviours = Catalog<Chosen, RuleContext>;

pub(crate) fn plain(behaviour: impl Behaviour + Clone + 'static) -> Chosen {
    Chosen::Attack(Attack::of(behaviour, Role::Plain))
}

pub(crate) fn built_in() -> Behaviours {
    let mut behaviours = Behaviours::default();
    behaviours.add("honest", |NoSettings {}, _| Ok(Chosen::Honest));
    behaviours.add("selfish", |selfish: Selfish, _| Ok(plain(Stubborn::from(selfish))));
    behaviours.add("stubborn", |stubborn: Stubborn, _| Ok(plain(stubborn)));
    behaviours.add("optimal", |optimal: Optimal, _| Ok(Chosen::Optimal(optimal)));
    behaviours.add("double-spend", |spender: double_spend::DoubleSpend, _| {
        Ok(Chosen::Attack(spender.attack()?))
    });
    behaviours.add("hopping", |hopper: hopping::Hopping, _| {
        Ok(Chosen::Attack(Attack::of(hopper.checked()?, Role::NeedsHashRace)))
    });
    behaviours.add("forged-timestamps", |forgery: timestamps::Forgery, _| {
        Ok(Chosen::Attack(Attack::of(forgery.checked()?, Role::NeedsHashRace)))
    });
    behaviours
}
