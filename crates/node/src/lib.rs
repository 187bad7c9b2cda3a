//! The kit for writing a protocol. The built-in families depend on no other part of chainsim.
//!
//! - [`custom`] is the short way: a node and its settings.
//! - A [`Family`] reads the [`Environment`], and gives a [`Runner`] its nodes and a [`Director`].
//! - [`voting`] has the parts for a committee that commits blocks, and [`forks`] those for a chain
//!   that forks. Other items go in a [`store`].
//!
//! A node can read the state of the whole run:
//!
//! ```
//! use chainsim_node::engine::*;
//! fn height<P: Protocol<Shared = u64>>(cx: &mut Context<P>) -> u64 { *cx.shared() }
//! ```
//!
//! It can change that only through the kit's services:
//!
//! ```compile_fail,E0599
//! use chainsim_node::engine::*;
//! fn cheat<P: Protocol<Shared = u64>>(cx: &mut Context<P>) { *cx.shared_mut() += 1 }
//! ```

pub mod custom;
mod environment;
mod family;
pub mod forks;
mod runner;
mod script;
pub mod store;
pub mod voting;

pub use environment::{Environment, LoadRules};
pub use family::{Family, Model, common_schema, outline};
pub use runner::{Director, Runner};
pub use script::generate_conditions;
pub use {
    chainsim_ledger as ledger, chainsim_model as model, chainsim_network as network,
    chainsim_settings as settings,
};

/// The engine, without what the kit builds its services from.
pub mod engine {
    pub use chainsim_engine::{
        Context, Dice, Distance, ExternalEvent, Halt, NodeId, Observer, Protocol, Rng, Seed,
        Simulation, Span, Threads, Time, TimerId, Traffic, prefetch, set_bits,
    };
}
