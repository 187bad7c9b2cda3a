//! What chains are made of, for every protocol family.
//!
//! This crate is a part of `chainsim`. Only what that re-exports stays the same between releases.

mod backlog;
mod block_map;
mod fee_market;
mod filling;
mod money;
mod pools;
mod recorded;
mod rewards;
mod source;
mod submission;
mod tree;
mod workload;

pub use block_map::{BlockId, BlockMap};
pub use fee_market::{FeeMarket, FeeTally, PRICED_OUT, Receipt};
pub use filling::{Capacity, Offer, backlog_cause, evict, fill};
pub use money::Money;
pub use pools::{Fate, Pools, Transfer, TxId};
pub use recorded::Recorded;
pub use rewards::{Accounts, PaidBlock, PaidUncle, Payroll, RewardRule, RewardRules, Rewards};
pub use source::Source;
pub use submission::{LoadChange, Submission};
pub use tree::{Ancestry, BlockTree, Header, View};
pub use workload::{KEYS_OF_FEES, Pooling, Tx, TxModel, UsualLoad, Workload};
