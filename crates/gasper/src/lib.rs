//! Gasper, Ethereum's proof of stake, by the rules of the Fulu fork.
//!
//! A node's validators form one *seat* for each slot of an epoch. A seat has a count, and one
//! balance, score and latest vote, so the work goes by nodes and not by validators.
//!
//! This crate is a part of `chainsim`. Only what that re-exports stays the same between releases.

#![forbid(unsafe_code)]
#![deny(clippy::disallowed_types)]

mod behaviour;
mod block;
mod clock;
mod director;
mod duties;
mod events;
mod exits;
mod family;
mod ffg;
mod figures;
mod fork_choice;
mod inclusion;
mod latest_votes;
mod message;
mod model;
mod node;
mod record;
mod seen;
mod settings;
mod state;
mod states;
mod vote_pool;
mod world;

pub use events::{Event, Votes};
pub use family::Gasper;
