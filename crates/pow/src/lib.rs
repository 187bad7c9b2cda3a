//! Chains that fork, miner by miner.
//!
//! Each miner has its own view of the chain and one deadline, drawn from [`GdVp`], which
//! survives changes of difficulty and hash rate. [`Pow`] is the family; add a
//! [`DifficultyRule`], a [`ForkChoice`], a [`LeaderRule`], a [`RewardRule`] or a [`Behaviour`]
//! to it to make them available to scenarios.

#![forbid(unsafe_code)]
#![deny(clippy::disallowed_types)]

mod behaviour;
mod body;
mod chain;
mod difficulty;
mod director;
mod events;
mod facts;
mod family;
mod gdvp;
mod importance;
mod leader;
mod miner;
mod model;
mod notices;
mod population;
mod race;
mod record;
mod seen;
mod settings;
mod sources;
mod ties;
mod uncles;

pub use behaviour::{Behaviour, Move, Situation, Trials};
pub use chainsim_node::forks::ForkChoice;
pub use chainsim_node::ledger::{
    Ancestry, BlockId, Header, Money, PaidBlock, PaidUncle, Payroll, RewardRule, View,
};
pub use difficulty::{DifficultyRule, RuleContext, TimestampLimits};
pub use events::{BlockName, Cause, Event};
pub use family::Pow;
pub use gdvp::{Gd, GdVp, InvalidDistribution};
pub use leader::LeaderRule;
