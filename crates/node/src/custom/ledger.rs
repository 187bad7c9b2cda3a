//! The blocks of a run, each stored once, and the transactions that wait for them.

use chainsim_engine::{NodeId, Seed, Span, Time};
use chainsim_ledger::{BlockId, BlockMap, Workload};
use chainsim_model::Membership;
use chainsim_network::Links;

use crate::checker::block_name;
use crate::load::{Batch, Load};

/// What a node knows of a block whose id it has. Genesis is `BlockId::default()`.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Block {
    /// That of genesis is itself.
    pub parent: BlockId,
    /// Genesis has 0.
    pub height: u64,
    /// The round, view or epoch that it was built for. Genesis has 0.
    pub round: u64,
    /// Who built it.
    pub proposer: NodeId,
    /// When.
    pub created: Time,
    /// How many transactions it holds.
    pub txs: u64,
    /// Their size.
    pub bytes: u64,
    /// The CPU time to validate them, by `transactions.check`.
    pub check_time: Span,
    pub(super) digest: u64,
    /// The sum of the times at which they were sent, in nanoseconds.
    pub(super) sent_sum: u128,
}

impl Block {
    /// What a trace or a finding calls it.
    pub fn name(&self) -> String {
        block_name(self.digest)
    }
}

pub(super) struct Ledger {
    pub(super) load: Load,
    /// A batch gives up its transactions at its first commit.
    pub(super) blocks: BlockMap<(Block, Batch)>,
    check: Span,
}

impl Ledger {
    pub(super) fn new(workload: &Workload, members: &Membership, seed: Seed) -> Self {
        Self {
            load: Load::new(workload, members, seed),
            blocks: BlockMap::new(Default::default()),
            check: workload.check.unwrap_or_default().0,
        }
    }

    /// Completes a block that has its parent, round, proposer, time and digest.
    pub(super) fn build(&mut self, begun: Block, room: u64, links: &Links) -> BlockId {
        let (parent, Batch { spent, .. }) = &self.blocks[begun.parent];
        self.load.generate_before(begun.created + Span::NANOSECOND);
        let batch = self.load.take(spent, room, begun.proposer, begun.created, links);
        let txs = batch.txs.len() as u64;
        let block = Block {
            height: parent.height + 1,
            txs,
            bytes: batch.bytes,
            check_time: self.check * txs,
            sent_sum: batch.txs.iter().map(|tx| u128::from(tx.sent.nanos())).sum(),
            ..begun
        };
        self.blocks.push((block, batch))
    }

    /// The blocks of the chain of `tip` that the chain of `other` lacks, oldest first.
    pub(super) fn beyond(&self, mut tip: BlockId, mut other: BlockId) -> Vec<BlockId> {
        let mut blocks = Vec::new();
        while tip != other {
            let (own, others) = (&self.blocks[tip].0, &self.blocks[other].0);
            if own.height >= others.height {
                blocks.push(std::mem::replace(&mut tip, own.parent));
            } else {
                other = others.parent;
            }
        }
        blocks.reverse();
        blocks
    }
}
