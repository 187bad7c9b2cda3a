//! Runs a protocol that gives only its node and its settings.

mod attendance;
mod contract;
mod dag_picture;
mod director;
mod family;
mod measure;
mod recorder;
mod recording;
mod world;

pub use contract::Custom;
pub use dag_picture::Verdict;
pub use family::CustomFamily;
pub use measure::Measure;
pub use recorder::{Event, Recorder, Seen};
pub use recording::Recording;
pub use world::World;
