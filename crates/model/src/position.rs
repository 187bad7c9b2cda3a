//! How far a run has come.

use chainsim_engine::Time;

/// How far a run has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// The simulated time.
    pub time: Time,
    /// The height of the main chain.
    pub height: u64,
    /// Confirmed transactions.
    pub transactions: u64,
    /// The greatest height that has been reached, where some nodes lag behind.
    pub front: u64,
    /// The latest round that has started at the height after that.
    pub round: Option<u32>,
}

impl Position {
    /// For a chain with one height, and no rounds.
    pub fn new(time: Time, height: u64, transactions: u64) -> Self {
        Self { time, height, transactions, front: height, round: None }
    }

    /// With the height and the round of the nodes that lead.
    pub fn led_by(self, front: u64, round: Option<u32>) -> Self {
        Self { front, round, ..self }
    }
}
