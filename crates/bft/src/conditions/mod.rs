//! SymBChainSim's scenario files, and the run's own events.

mod agenda;
mod file;
mod generator;

pub(crate) use agenda::{Agenda, System};
pub(crate) use file::{Script, read_set_up};
pub use generator::generate_conditions;
