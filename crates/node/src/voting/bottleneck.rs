//! Whether the chain keeps up with its load and, if it does not, why.

use chainsim_engine::Time;
use chainsim_ledger::PRICED_OUT;
use chainsim_model::{Backlog, Finding, Load};

use super::block::Block;
use super::stall::Stall;
use super::tally::Tally;

/// The chain's totals at one commit.
#[derive(Clone, Copy, Default)]
struct Totals {
    time: Time,
    blocks: u64,
    txs: u64,
    failed_rounds: u64,
}

/// What a proposer's uplink has to carry. As proposers take turns, it can hold the chain back and
/// still be idle for most of the run.
pub(super) struct Fanout {
    pub(super) peers: usize,
    /// Bytes a second.
    pub(super) uplink: f64,
}

impl Fanout {
    fn cause<T>(&self, whole: &Tally<T>) -> Option<String> {
        let secs = whole.firsts.block_bytes()? * self.peers as f64 / self.uplink;
        (2.0 * secs >= whole.firsts.block_time()?).then(|| {
            format!(
                "a proposer's uplink takes {secs:.2} s to send a block to its {} peers",
                self.peers
            )
        })
    }
}

#[derive(Default)]
pub(super) struct Bottleneck {
    backlog: Backlog,
    latest: Totals,
    /// At the latest block that had room to spare.
    before_full: Totals,
    has_market: bool,
}

impl Bottleneck {
    /// Call it for the first commit of each height.
    pub(super) fn sample(&mut self, now: Time, block: &Block, failed_rounds: u64, load: Load) {
        self.backlog.sample(now, load);
        let blocks = self.latest.blocks + block.creations().count();
        self.latest = Totals { time: now, blocks, txs: block.chain_txs, failed_rounds };
        self.has_market = block.batch.receipt.is_some();
        if !block.batch.is_full {
            self.before_full = self.latest;
        }
    }

    /// `last_stall` is one that lasts until the end.
    pub(super) fn finding<T>(
        &self,
        end: Time,
        whole: &Tally<T>,
        [last_stall, longest_stall]: [Option<Stall>; 2],
        (saturation, fanout): (Option<String>, Option<Fanout>),
    ) -> Option<Finding> {
        // A chain that stands still would gain nothing from a longer run.
        let latency = if last_stall.is_some() { Some(0.0) } else { whole.all.latency() };
        self.backlog.finding(end, whole.common.load(), latency, || {
            let cause = match last_stall {
                Some(stall) => format!("the chain has stalled at height {}", stall.height),
                None if self.has_market => PRICED_OUT.into(),
                None => self.cause(whole, longest_stall),
            };
            let limit = fanout.and_then(|fanout| fanout.cause(whole)).or(saturation);
            limit.map_or(cause.clone(), |limit| format!("{limit}, and {cause}"))
        })
    }

    fn cause<T>(&self, whole: &Tally<T>, longest_stall: Option<Stall>) -> String {
        let (from, to) = (self.before_full, self.latest);
        let (blocks, secs) = ((to.blocks - from.blocks) as f64, (to.time - from.time).secs());
        if to.blocks == from.blocks {
            let gap = whole.firsts.block_time().unwrap_or(secs.max(to.time.secs()));
            return match whole.round_changes {
                0 => format!("rounds are slow, with a block every {gap:.2} s"),
                failed => format!("{failed} rounds failed, and a block came every {gap:.2} s"),
            };
        }
        let txs = (to.txs - from.txs) as f64;
        let gap = secs / blocks;
        let digits = if gap < 0.1 { 4 } else { 2 };
        let full = format!(
            "blocks are full: `max-block-size` holds {:.0} transactions, and a block every {gap:.digits$} s \
             makes {:.1} a second",
            txs / blocks,
            txs / secs
        );
        let stall = longest_stall.filter(|stall| stall.start >= from.time);
        match (stall, to.failed_rounds - from.failed_rounds) {
            (Some(stall), _) => format!("after a stall of {:.0} s {full}", stall.length.secs()),
            (None, 0) => full,
            (None, failed) => format!("{failed} rounds failed and {full}"),
        }
    }
}
