//! Ouroboros Praos and Leios, as sim-rs 2.0.1 models them, over shared links and CPUs.

mod parameters;
mod record;
mod seen;
mod store;
