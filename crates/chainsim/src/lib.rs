//! A fast, deterministic blockchain simulator: scenarios in, figures with error bars out.
//!
//! ```
//! use chainsim::{Scenario, Study};
//!
//! let mut scenario = Scenario::load("bitcoin")?;
//! scenario.set("network.latency", "10s")?;
//! scenario.set("stop", "{blocks: 2000}")?;
//! let summary = Study::new(&scenario)?.run()?.summary;
//! let [low, high] = summary.metrics["stale_rate"].ci95.unwrap();
//! assert!(0.005 < low && high < 0.02);
//! # Ok::<(), chainsim::Error>(())
//! ```
//!
//! - [`Study::events`] gives one run's typed events, and an [`Observer`] adds figures.
//! - [`Study::step`] goes through a run by hand.
//! - A [`Sweep`] runs a grid of settings, and a [`Threshold`] finds where a figure crosses a level.
//! - A [`Report`] draws saved results, and compares them.
//! - [`pow::Pow`] takes difficulty rules and fork choices of your own.
//! - [`custom`] makes your own protocol a kind of scenario.
//!
//! What these pages show keeps working in every later release. Hidden items do not, nor do the
//! `chainsim-*` crates behind this one, apart from `chainsim-cli`.

mod error;
mod execute;
mod fold;
mod locking;
mod memory;
mod output;
mod presets;
mod registry;
mod report;
mod running;
mod scenario;
mod statistics;
mod stepper;
mod study;
mod summary;
mod sweep;
mod text;
mod threshold;

pub use chainsim_model::{Figures, Finding, Observer, PendingMessage, StopReason};
#[doc(hidden)]
pub use chainsim_node::generate_conditions;
pub use error::Error;
pub use fold::{Estimates, RunFinding};
#[doc(hidden)]
pub use memory::memory_in_use;
#[doc(hidden)]
pub use output::write_file;
pub use presets::{PRESETS, Preset};
pub use registry::Registry;
pub use report::Report;
pub use scenario::Scenario;
pub use statistics::Estimate;
pub use stepper::Stepper;
pub use study::Status;
pub use study::Study;
pub use study::TraceFormat;
pub use summary::{Results, RunResult, Summary};
pub use sweep::{Parcel, Scope, Sweep, SweepFolder, SweepPoint, SweepResults};
pub use threshold::{Crossing, Threshold};
pub use {
    chainsim_bft as bft, chainsim_gasper as gasper, chainsim_leios as leios, chainsim_pow as pow,
};

/// A protocol of your own.
///
/// Implement [`Protocol`](engine::Protocol) for your node, and then [`Custom`](custom::Custom).
/// [`Registry::with_protocol`] gives it scenarios, faults, sweeps, figures, a trace and the report.
/// The manual's tutorial builds one.
pub mod custom {
    pub use chainsim_node::custom::{
        Custom, Event, Measure, Recorder, Recording, Seen, Verdict, World,
    };
    pub use chainsim_node::voting::{
        Block, Breaks, Bundle, Chain, Committee, Conduct, Digest, Draft, Ordering, Vertex, Votes,
        Wiring,
    };
}

/// Time, random draws, and what a node of [your own protocol](custom) acts through.
pub mod engine {
    pub use chainsim_engine::{Context, NodeId, Protocol, Rng, Seed, Span, Time, TimerId};
}

/// What all families share.
pub mod model {
    pub use chainsim_model::{Event, Name, Position, Roster, Scale};
}

/// The networks that [your own protocol](custom) can run on.
pub mod network {
    pub use chainsim_network::{Carried, Direct, Mesh};
    pub use chainsim_node::voting::AnyNetwork;
}

/// Types for settings of your own, which read units and distributions.
pub mod settings {
    pub use chainsim_settings::{
        Amount, Bandwidth, Bytes, Distribution, Duration, Error, Fraction, HashRate, Hashes,
        InputFile, Quantity, Rate, TimeLimit,
    };
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct ManualExamples;
