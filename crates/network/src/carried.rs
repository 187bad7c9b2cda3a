//! What a network needs to know of a message.

/// A message that a network can carry.
pub trait Carried: Clone {
    /// Its mini-protocol on a shared link, below [`LANES`](crate::LANES).
    #[inline(always)]
    fn lane(&self) -> u8 {
        0
    }

    /// Its place among its family's kinds of message, by which the timeline can drop it.
    #[inline(always)]
    fn kind(&self) -> u8 {
        self.lane()
    }
}
