//! The kit for writing a protocol.
//!
//! [`custom`] runs a protocol that gives only its node and its settings. The other items are the
//! parts beneath it, which the built-in vote-based protocols use too.

mod checker;
mod committee;
mod conduct;
pub mod custom;
mod flood;
mod load;
mod sides;
mod votes;

pub use checker::{Checker, Commit, block_name};
pub use committee::Committee;
pub use conduct::Conduct;
pub use flood::{Flood, Hop};
pub use load::{Batch, Load, MAX_WAITING_TXS, Spent, TxRef};
pub use sides::Sides;
pub use votes::{Asks, Votes};
