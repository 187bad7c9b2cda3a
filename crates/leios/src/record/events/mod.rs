//! What happens in a Leios run, for traces and observers.

mod event;
mod journal;
mod names;
mod writer;

pub use event::{Endorsement, Event, Loss, Reference};
pub(super) use journal::Journal;
pub use names::{Head, ItemName, PartName, Task, TxName};
