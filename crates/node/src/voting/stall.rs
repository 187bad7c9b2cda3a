//! Stalls of the chain.

use chainsim_engine::{Span, Time};
use chainsim_model::Finding;

/// A stretch in which transactions waited, and nothing was committed.
#[derive(Clone, Copy)]
pub(super) struct Stall {
    pub(super) start: Time,
    pub(super) length: Span,
    /// The height that was being decided.
    pub(super) height: u64,
}

impl Stall {
    pub(super) fn finding(&self, end: Time, count: u64) -> Finding {
        let (Self { start, length, height }, start_s) = (*self, self.start.secs());
        let lasted = if start + length == end { "until the run ended, " } else { "" };
        let others =
            if count > 1 { format!(", the longest of {count} stalls") } else { String::new() };
        Finding::new(
            "stall",
            format!(
                "The chain stalled at height {height} from {start_s:.3} s, {lasted}for {:.3} s{others}.",
                length.secs()
            ),
        )
    }
}
