//! What a network needs to know of a message.

use chainsim_engine::Span;

/// What makes a message take longer than its link's latency.
#[derive(Clone, Copy, Debug, Default)]
pub struct Parcel {
    /// Its size.
    pub bytes: u64,
    /// A time to add.
    pub lag: Span,
    /// What its receiver's CPU must do before the node gets it.
    pub work: Span,
}

impl Parcel {
    /// With just a size.
    #[inline(always)]
    pub fn of(bytes: u64) -> Self {
        Self { bytes, ..Self::default() }
    }
}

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
