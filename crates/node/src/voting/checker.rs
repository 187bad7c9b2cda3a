//! The safety checker. It knows no protocol, only what honest nodes commit.

use std::collections::{BTreeSet, VecDeque};

use chainsim_engine::{NodeId, Time};
use chainsim_model::{Finding, Roster};

use super::block::{Block, block_name};

struct Height {
    digest: u64,
    node: NodeId,
    is_violated: bool,
}

/// Compares the honest nodes' commits.
#[derive(Default)]
pub(super) struct Checker {
    /// The first commit of each height, from `settled + 1` on.
    heights: VecDeque<Height>,
    settled: u64,
    /// The digest of the highest.
    top: u64,
    /// The chain of first commits has every transaction below this, and those in the set.
    confirmed_below: u64,
    confirmed: BTreeSet<u64>,
    has_forked: bool,
    /// Whether the next new height repeats transactions of a DAG.
    pub(super) repeats_bundle: bool,
    /// The first that it has found.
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
        let place = (height - self.settled - 1) as usize;
        let cause = match self.heights.get_mut(place) {
            Some(first) if first.digest == block.digest || first.is_violated => return false,
            Some(first) => {
                (first.is_violated, self.has_forked) = (true, true);
                let (other, others) = (roster.name(first.node), block_name(first.digest));
                format!("{other} committed block {others} and {name} block {}", block.name())
            }
            None => {
                let twice = self.confirm(block).map(|tx| format!("transaction {tx}"));
                let twice = twice.or(self.repeats_bundle.then(|| "transactions".into()));
                let twice = twice.filter(|_| !self.has_forked);
                let is_astray = !self.has_forked && height > 1 && block.parent_digest != self.top;
                let (digest, is_violated) = (block.digest, twice.is_some() || is_astray);
                self.heights.push_back(Height { digest, node, is_violated });
                let top = block_name(std::mem::replace(&mut self.top, digest));
                self.has_forked |= is_astray;
                match twice {
                    _ if is_astray => format!(
                        "{name} committed block {}, which is no child of {top}",
                        block.name()
                    ),
                    Some(tx) => {
                        format!("{name} committed block {}, which repeats {tx}", block.name())
                    }
                    None => return false,
                }
            }
        };
        let text = format!("SAFETY VIOLATION at height {height}, at {:.3} s: {cause}.", now.secs());
        self.first_violation.get_or_insert(Finding::new("safety-violation", text));
        true
    }

    /// Returns a transaction that was confirmed before.
    fn confirm(&mut self, block: &Block) -> Option<u64> {
        let mut twice = None;
        for index in block.batch.txs.iter().map(|tx| tx.index) {
            if index == self.confirmed_below && self.confirmed.is_empty() {
                self.confirmed_below += 1;
            } else if index < self.confirmed_below || !self.confirmed.insert(index) {
                twice = Some(index);
            }
        }
        // What the chain has rejected will never fill its gap.
        self.confirmed_below = self.confirmed_below.max(block.batch.spent.oldest_open());
        self.confirmed = self.confirmed.split_off(&self.confirmed_below);
        twice
    }

    /// Every node has committed that height.
    pub(super) fn forget_below(&mut self, height: u64) {
        let count = height.saturating_sub(self.settled).min(self.heights.len() as u64);
        self.heights.drain(..count as usize);
        self.settled += count;
    }
}

#[cfg(test)]
mod tests {
    use super::super::load::{Batch, TxRef};
    use super::*;

    /// Commits blocks, each given by its parent's digest and its transactions. A digest is a height.
    fn violations(blocks: &[(u64, &[u64])]) -> Vec<bool> {
        let (mut checker, mut roster) = (Checker::default(), Roster::default());
        let node = roster.add_node("a").unwrap();
        let commit = |(&(parent_digest, indices), height): (&(u64, &[u64]), u64)| {
            let txs = indices.iter().map(|&index| TxRef { index, sent: Time::ZERO }).collect();
            let batch = Batch { txs, ..Batch::default() };
            let block = Block { height, digest: height, parent_digest, batch, ..Block::default() };
            checker.check(node, &block, Time::ZERO, &roster)
        };
        blocks.iter().zip(1..).map(commit).collect()
    }

    #[test]
    fn a_repeated_transaction_is_a_violation() {
        let found = violations(&[(0, &[0, 2]), (1, &[1, 3]), (2, &[4, 2]), (3, &[0])]);
        assert_eq!(found, [false, false, true, true]);
    }

    #[test]
    fn a_commit_on_another_branch_is_a_violation() {
        assert_eq!(violations(&[(0, &[]), (1, &[]), (77, &[])]), [false, false, true]);
    }
}
