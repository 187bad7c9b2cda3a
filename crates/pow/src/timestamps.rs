//! The timestamp that a block gets.

use chainsim_engine::{Span, Time};
use chainsim_ledger::BlockId;

use crate::TimestampLimits;
use crate::chain::Chain;
use crate::model::PowModel;

impl PowModel {
    /// The limits for the child of a block at a height.
    pub(crate) fn timestamp_limits(&self, height: u64) -> TimestampLimits {
        let limits = self.schedule.after(height).timestamp_limits();
        let ahead = self.settings.future_limit.map_or(limits.ahead, |limit| limit.0);
        TimestampLimits { ahead, ..limits }
    }
}

impl Chain<'_> {
    /// For a block that is found `now`, while its miner's clock shows `claimed`. Where the limits
    /// clash, the lower one holds.
    #[inline(never)]
    pub(crate) fn valid_timestamp(&self, parent: BlockId, now: Time, claimed: Time) -> Time {
        let height = self.tree.header(parent).height;
        let has_whole_seconds = self.model.schedule.after(height).has_whole_seconds();
        if !has_whole_seconds && !self.has_attackers {
            return now;
        }
        let limits = self.model.timestamp_limits(height);
        let ancestors = self.tree.lineage(parent).take(limits.median_of.max(1) as usize);
        let mut times: Vec<Time> =
            ancestors.map(|block| self.tree.header(block).timestamp).collect();
        times.sort_unstable();
        let (wanted, median) = (claimed.min(now + limits.ahead), times[times.len() / 2]);
        if has_whole_seconds {
            let nanos = wanted.max(median + Span::SECOND).nanos();
            return Time::from_nanos(nanos - nanos % Span::SECOND.nanos());
        }
        // A chain with fast blocks needs a finer step than the second of real timestamps.
        let tenth = Span::from_nanos(self.model.settings.block_interval.0.nanos() / 10);
        wanted.max(median + Span::SECOND.min(tenth))
    }
}
