//! What the tree does not hold of a block.

use std::sync::Arc;

use chainsim_node::engine::{NodeId, Time};
use chainsim_node::forks::BlockFacts;
use chainsim_node::ledger::{BlockId, Header, Money, Receipt, Tx, TxId};
use chainsim_node::model::Load;

use crate::race::Outlook;

/// A block's miner, and how many that miner had made before. Genesis has none.
pub(crate) type Origin = Option<(NodeId, u64)>;

#[derive(Default)]
pub(crate) struct Facts {
    pub(crate) origin: Origin,
    /// Kept here because the parent may be settled first.
    pub(crate) parent_origin: Origin,
    /// After any consensus delay.
    pub(crate) mined_at: Time,
    pub(crate) outlook: Outlook,
    /// The parent, if an honest node on it takes this block with no choice, no new deadline and
    /// no change to its pool.
    pub(crate) follows: Option<BlockId>,
    /// If the rule ever changes: the block after which that of its child holds.
    pub(crate) anchor: Option<Arc<Header>>,
    pub(crate) body: Option<Box<Body>>,
}

impl BlockFacts for Facts {
    fn txs(&self) -> &[TxId] {
        self.body.as_ref().map_or(&[], |body| &body.txs)
    }

    fn made_at(&self) -> Time {
        self.mined_at
    }
}

impl Facts {
    pub(crate) fn uncles(&self) -> &[Uncle] {
        self.body.as_ref().map_or(&[], |body| &body.uncles)
    }

    pub(crate) fn receipt(&self) -> Option<&Receipt> {
        self.body.as_ref()?.receipt.as_ref()
    }

    pub(crate) fn chain_txs(&self) -> u64 {
        self.body.as_ref().map_or(0, |body| body.chain_txs)
    }
}

#[derive(Default)]
pub(crate) struct Body {
    /// Only full transactions are listed.
    pub(crate) txs: Vec<TxId>,
    pub(crate) tx_count: u64,
    /// Of the chain that ends here.
    pub(crate) chain_txs: u64,
    /// Light transactions that no block could hold.
    pub(crate) rejected: u64,
    /// Those that its maker had, and found no room for.
    pub(crate) left_out: u64,
    /// Of full transactions, if this block is confirmed.
    pub(crate) load: Load,
    pub(crate) bytes: u64,
    pub(crate) gas: u64,
    /// What its maker gets. In a fee market that is only the tips.
    pub(crate) fees: Money,
    pub(crate) receipt: Option<Receipt>,
    pub(crate) uncles: Vec<Uncle>,
}

impl Body {
    pub(crate) fn add(&mut self, tx: &Tx) {
        self.tx_count += 1;
        self.bytes += tx.bytes;
        self.gas += tx.gas_used;
        self.fees += Money::from_coins(tx.fee);
    }
}

/// All that is needed of a stale block, which may be dropped from memory before it is cited.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Uncle {
    pub(crate) origin: Origin,
    pub(crate) parent: Origin,
    pub(crate) height: u64,
}
