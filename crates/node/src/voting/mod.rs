//! The parts of a protocol in which a committee commits blocks.
//!
//! Its nodes run on [`AnyNetwork`], and act through [`Chain`]. The run-wide state holds a
//! [`Ledger`], the observer holds [`Commits`], and the director holds a [`Voting`].

mod any_network;
mod block;
mod bottleneck;
mod breaks;
mod camera;
mod catch_up;
mod chain;
mod checker;
mod commits;
mod committee;
mod conduct;
mod control;
mod epoch;
mod flood;
mod hearing;
mod ledger;
mod load;
mod market;
mod order;
mod own_pools;
mod sides;
mod sighting;
mod stall;
mod stretch;
mod tally;
mod topics;
mod votes;
mod wiring;

pub use any_network::{Address, AnyNetwork};
pub use block::{Block, Digest, Draft, NIL, block_name};
pub use breaks::Breaks;
pub use catch_up::{CatchUp, SyncMessage, SyncSettings, SyncStep, SyncTimer, Syncing};
pub use chain::{Chain, Voter};
pub use commits::{CommitRules, Commits, HasCommits, Progressed};
pub use committee::Committee;
pub use conduct::Conduct;
pub use control::{Directed, Voting};
pub use epoch::Epoch;
pub use hearing::LastHeard;
pub use ledger::{HasLedger, Ledger};
pub use order::{Ordering, Vertex};
pub use own_pools::{Bundle, Confirmation};
pub use sides::Sides;
pub use sighting::{Gist, Path, Sighting};
pub use stretch::{Proposers, Stretch};
pub use tally::{Tally, VOTING_FIGURES};
pub use topics::{HasVoteBoard, PooledVotes, Topics, VoteBoard};
pub use votes::{HighestRounds, Votes};
pub(crate) use wiring::Blueprint;
pub use wiring::Wiring;
