//! The safety checker and the stall watch. They know no protocol, only what honest nodes commit.

use std::collections::{BTreeSet, VecDeque};

use chainsim_engine::{NodeId, Span, Time};
use chainsim_model::{Finding, Roster};

use crate::block::{self, Block, Digest};

struct Height {
    digest: Digest,
    node: NodeId,
    is_violated: bool,
}

#[derive(Default)]
pub(crate) struct Checker {
    /// The first commit of each height, from `settled + 1` on.
    heights: VecDeque<Height>,
    settled: u64,
    /// The chain of first commits has every transaction below this, and those in the set.
    confirmed_below: u64,
    confirmed: BTreeSet<u64>,
    has_forked: bool,
    pub(super) first_violation: Option<Finding>,
}

impl Checker {
    /// Returns whether the commit is the first violation at its height.
    pub(super) fn check(
        &mut self,
        node: NodeId,
        block: &Block,
        now: Time,
        roster: &Roster,
    ) -> bool {
        let (height, name) = (block.height, roster.name(node));
        let cause = match self.heights.get_mut((height - self.settled - 1) as usize) {
            Some(first) if first.digest == block.digest || first.is_violated => return false,
            Some(first) => {
                (first.is_violated, self.has_forked) = (true, true);
                format!(
                    "{} committed block {} and {name} block {}",
                    roster.name(first.node),
                    block::name(first.digest),
                    block.name()
                )
            }
            None => {
                let twice = self.confirm(block).filter(|_| !self.has_forked);
                self.heights.push_back(Height {
                    digest: block.digest,
                    node,
                    is_violated: twice.is_some(),
                });
                let Some(tx) = twice else { return false };
                format!("{name} committed block {}, which repeats transaction {tx}", block.name())
            }
        };
        let text = format!("SAFETY VIOLATION at height {height}, at {:.3} s: {cause}.", now.secs());
        self.first_violation.get_or_insert(Finding::new("safety-violation", text));
        true
    }

    /// Returns a transaction that was confirmed before.
    fn confirm(&mut self, block: &Block) -> Option<u64> {
        let mut twice = None;
        for index in block.txs.iter().map(|tx| tx.index) {
            if index == self.confirmed_below && self.confirmed.is_empty() {
                self.confirmed_below += 1;
            } else if index < self.confirmed_below || !self.confirmed.insert(index) {
                twice = Some(index);
            }
        }
        // What the chain has rejected will never fill its gap.
        self.confirmed_below = self.confirmed_below.max(block.spent.oldest_open());
        self.confirmed = self.confirmed.split_off(&self.confirmed_below);
        twice
    }

    /// Every node has committed that height.
    pub(crate) fn forget_below(&mut self, height: u64) {
        let count = height.saturating_sub(self.settled).min(self.heights.len() as u64);
        self.heights.drain(..count as usize);
        self.settled += count;
    }
}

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::load::TxRef;

    #[test]
    fn a_repeated_transaction_is_a_violation() {
        let (mut checker, mut roster) = (Checker::default(), Roster::default());
        let node = roster.add_node("a").unwrap();
        let mut commit = |height, indices: &[u64]| {
            let txs = indices.iter().map(|&index| TxRef { index, sent: Time::ZERO }).collect();
            checker.check(
                node,
                &Block { height, digest: height, txs, ..Block::default() },
                Time::ZERO,
                &roster,
            )
        };
        assert_eq!(
            [commit(1, &[0, 2]), commit(2, &[1, 3]), commit(3, &[4, 2]), commit(4, &[0])],
            [false, false, true, true]
        );
    }
}
