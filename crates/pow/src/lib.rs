//! Proof of work, miner by miner.
//!
//! Each miner has its own view of the chain and one deadline, drawn from [`GdVp`], which
//! survives changes of difficulty and hash rate. [`Pow`] is the family; add a
//! [`DifficultyRule`] or a [`ForkChoice`] to it to make them available to scenarios.

mod chain;
mod difficulty;
mod events;
mod family;
mod figures;
mod fork_choice;
mod gdvp;
mod miner;
mod population;
mod race;
mod recorder;
mod response;
mod run;
mod settings;

pub use chainsim_ledger::{Ancestry, BlockId, Header, View};
pub use difficulty::{DifficultyRule, RuleContext};
pub use events::{BlockName, Cause, Event};
pub use family::Pow;
pub use fork_choice::ForkChoice;
pub use gdvp::{Gd, GdVp, InvalidDistribution};
