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

use chainsim_node::Family;
use chainsim_node::custom::CustomFamily;

/// The family. It is boxed here so that its generic code is compiled, and optimised, with this crate.
#[inline(never)]
pub fn family() -> Box<dyn Family> {
    Box::new(CustomFamily::<validator::Validator>::default())
}
