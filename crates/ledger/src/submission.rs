//! What users send, and how that changes.

use chainsim_engine::{NodeId, Time};
use chainsim_settings::{Amount, Bytes, Distribution};

/// A transaction, as a user hands it to a node.
#[derive(Clone, Copy, Debug)]
pub struct Submission {
    /// When.
    pub sent: Time,
    /// To which node.
    pub creator: NodeId,
    /// Its size.
    pub bytes: u64,
}

/// A change that the timeline makes to the load.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LoadChange {
    /// Transactions a second.
    Rate(f64),
    /// Their sizes.
    Size(Distribution<Bytes>),
    /// The most that senders will pay in a fee market.
    MaxFee(Distribution<Amount>),
    /// Their tips.
    Tip(Distribution<Amount>),
}
