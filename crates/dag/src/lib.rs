//! DAG consensus: Mysticeti, Cordial Miners, Mahi-Mahi, BlueBottle and Bullshark.
//!
//! A `validator` keeps its `dag` of `block`s. Its `proposer` adds to that, its `committer` decides
//! the leaders, its `linearizer` orders their history, and its `synchronizer` fetches what it lacks.

#![forbid(unsafe_code)]
#![deny(clippy::disallowed_types)]

mod block;
mod committer;
mod dag;
mod family;
mod figures;
mod linearizer;
mod message;
mod proposer;
mod rules;
mod settings;
mod synchronizer;
#[cfg(test)]
mod tests;
mod validator;

/// The family.
pub type Dag = chainsim_node::custom::CustomFamily<validator::Validator>;
