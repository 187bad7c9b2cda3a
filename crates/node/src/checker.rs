//! The safety checker. It knows no protocol, only what honest nodes commit.

use std::collections::{BTreeSet, VecDeque};

use chainsim_engine::{NodeId, Time};
use chainsim_model::{Finding, Roster};

use crate::load::{Spent, TxRef};

/// What the checker needs of a block.
#[derive(Clone, Copy)]
pub struct Commit<'a> {
    /// Its height.
    pub height: u64,
    /// What names it.
    pub digest: u64,
    /// Its transactions.
    pub txs: &'a [TxRef],
    /// Those of the chain that ends with it.
    pub spent: &'a Spent,
}

/// What users see of a digest.
pub fn block_name(digest: u64) -> String {
    // The letter keeps a spreadsheet from reading a number.
    format!("b{:012x}", digest >> 16)
}

struct Height {
    digest: u64,
    node: NodeId,
    is_violated: bool,
}

/// Compares the honest nodes' commits.
#[derive(Default)]
pub struct Checker {
    /// The first commit of each height, from `settled + 1` on.
    heights: VecDeque<Height>,
    settled: u64,
    /// The chain of first commits has every transaction below this, and those in the set.
    confirmed_below: u64,
    confirmed: BTreeSet<u64>,
    has_forked: bool,
    /// The first that it has found.
    pub first_violation: Option<Finding>,
}

impl Checker {
    /// Returns whether the commit is the first violation at its height.
    pub fn check(&mut self, node: NodeId, block: Commit<'_>, now: Time, roster: &Roster) -> bool {
        let (height, name) = (block.height, roster.name(node));
        let cause = match self.heights.get_mut((height - self.settled - 1) as usize) {
            Some(first) if first.digest == block.digest || first.is_violated => return false,
            Some(first) => {
                (first.is_violated, self.has_forked) = (true, true);
                format!(
                    "{} committed block {} and {name} block {}",
                    roster.name(first.node),
                    block_name(first.digest),
                    block_name(block.digest)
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
                format!(
                    "{name} committed block {}, which repeats transaction {tx}",
                    block_name(block.digest)
                )
            }
        };
        let text = format!("SAFETY VIOLATION at height {height}, at {:.3} s: {cause}.", now.secs());
        self.first_violation.get_or_insert(Finding::new("safety-violation", text));
        true
    }

    /// Returns a transaction that was confirmed before.
    fn confirm(&mut self, block: Commit<'_>) -> Option<u64> {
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
    pub fn forget_below(&mut self, height: u64) {
        let count = height.saturating_sub(self.settled).min(self.heights.len() as u64);
        self.heights.drain(..count as usize);
        self.settled += count;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_transaction_is_a_violation() {
        let (mut checker, mut roster) = (Checker::default(), Roster::default());
        let node = roster.add_node("a").unwrap();
        let mut commit = |height, indices: &[u64]| {
            let txs: Vec<_> =
                indices.iter().map(|&index| TxRef { index, sent: Time::ZERO }).collect();
            checker.check(
                node,
                Commit { height, digest: height, txs: &txs, spent: &Spent::default() },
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
