//! What a node knows of the chain of ranking blocks.

mod latest_slot;
mod longest;

use std::collections::BTreeMap;

use chainsim_node::network::Peer;

use crate::bits::Bits;
use crate::lottery::Lottery;
use crate::node::{Birth, Cx, Rules};
use crate::store::{RbId, TxId};
use latest_slot::LatestSlot;

/// What each transaction needs comes last, and so lies next to the rules of the node.
#[repr(C)]
pub(crate) struct Praos {
    /// The EBs and IBs that the chain has endorsed, and that the node has yet to validate.
    unread: Bits<2>,
    /// Validated RBs that wait for an ancestor, each after its parent's id, with its sender.
    orphans: BTreeMap<(RbId, RbId), Peer>,
    pub(crate) lottery: Lottery,
    latest_slot: LatestSlot,
    /// The end of the node's chain.
    pub(crate) tip: Option<RbId>,
    /// The tip for which `spent` was last brought up to date. Only sim-rs's rule lets it lag.
    ledger_tip: Option<RbId>,
    /// The inputs that the node knows its chain to have spent.
    spent: Bits<1>,
}

impl Praos {
    pub(crate) fn new(birth: Birth<'_>) -> Self {
        Self {
            tip: None,
            ledger_tip: None,
            spent: Bits::default(),
            unread: Bits::default(),
            orphans: BTreeMap::new(),
            lottery: birth.lottery("rb-lottery"),
            latest_slot: LatestSlot::new(birth),
        }
    }

    /// Whether the tip's chain has spent an input. Under sim-rs's rule, `endorsed` lists the
    /// transactions that the node holds under an RB's endorsement; it is asked once for each RB,
    /// when first needed.
    #[inline(always)]
    pub(crate) fn has_spent<'a, R: Rules>(
        &mut self,
        input: TxId,
        cx: &Cx<'a, R>,
        endorsed: impl FnMut(RbId, &Cx<'a, R>) -> Vec<TxId>,
    ) -> bool {
        if self.ledger_tip != self.tip {
            self.catch_up(cx, endorsed);
        }
        self.spent.get(0, input.0)
    }
}
