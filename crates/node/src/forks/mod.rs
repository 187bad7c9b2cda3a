//! The parts of a protocol whose chain forks.
//!
//! The run-wide state holds a [`BlockStore`], which a node adds to through [`Blocks`]. The node is
//! a [`Follower`], and a [`BlockChannel`] brings it the others' blocks. The observer holds the
//! [`PublicChain`] and the [`Finality`].

mod arrivals;
mod channel;
mod finality;
mod follower;
mod fork_choice;
mod ghost;
mod payments;
mod public;
mod reorgs;
mod settling;
mod spread;
mod store;

pub use channel::{BLOCK, BlockChannel, ByGossip, Directly, KINDS, Subject};
pub use finality::Finality;
pub use follower::{Follower, Inbox, Wait};
pub use fork_choice::{Choice, ForkChoice};
pub use ghost::Ghost;
pub use payments::Payments;
pub use public::PublicChain;
pub use reorgs::Reorgs;
pub use settling::{Unsettled, final_tip};
pub use spread::Spreads;
pub use store::{BlockFacts, BlockStore, Blocks, ForkingChain};
