//! Ouroboros Praos and Leios, as sim-rs 2.0.1 models them, over shared links and CPUs.

#![forbid(unsafe_code)]
#![deny(clippy::disallowed_types)]

mod bits;
mod channels;
mod director;
mod family;
mod linear;
mod lottery;
mod model;
mod node;
mod parameters;
mod partitions;
mod pipelined;
mod record;
mod seen;
mod shared;
mod source;
mod store;

pub use family::Leios;
pub use record::events::{self, Event};
