//! The tree of ranking blocks: which chain is the better, and what each block adds to its own.

use std::cmp::Reverse;

use crate::bits::Bits;
use crate::store::{EbId, IbId, Rb, RbId, Store, TxId};

/// What an RB holds or endorses that none of its ancestors does.
#[derive(Clone, Debug, Default)]
pub(crate) struct Added {
    pub(crate) ebs: Vec<EbId>,
    pub(crate) ibs: Vec<IbId>,
    /// The transactions that it confirms: each is the first on its chain to spend its input.
    pub(crate) txs: Vec<TxId>,
}

/// The way from one tip to another. Both lists start at the fork.
pub(crate) struct Switch {
    pub(crate) dropped: Vec<RbId>,
    pub(crate) adopted: Vec<RbId>,
}

impl Switch {
    pub(crate) fn between(mut old: Option<RbId>, mut new: Option<RbId>, store: &Store) -> Self {
        let (mut dropped, mut adopted) = (Vec::new(), Vec::new());
        while old != new {
            let (end, branch) = match store.height(old) > store.height(new) {
                true => (&mut old, &mut dropped),
                false => (&mut new, &mut adopted),
            };
            branch.extend(*end);
            *end = end.and_then(|rb| store[rb].parent);
        }
        dropped.reverse();
        adopted.reverse();
        Self { dropped, adopted }
    }
}

const EBS: usize = 0;
const IBS: usize = 1;
const INPUTS: usize = 2;

/// All that the chain of one RB contains. It lets [`Added`] be worked out once for all nodes.
#[derive(Default)]
pub(crate) struct Contents {
    tip: Option<RbId>,
    members: Bits<3>,
}

impl Contents {
    fn move_to(&mut self, tip: Option<RbId>, store: &Store) {
        let Switch { dropped, adopted } = Switch::between(self.tip, tip, store);
        dropped.into_iter().for_each(|rb| self.mark(&store[rb].added, false, store));
        adopted.into_iter().for_each(|rb| self.mark(&store[rb].added, true, store));
        self.tip = tip;
    }

    fn mark(&mut self, Added { ebs, ibs, txs }: &Added, is_in: bool, store: &Store) {
        ebs.iter().for_each(|eb| _ = self.members.put(EBS, eb.0, is_in));
        ibs.iter().for_each(|ib| _ = self.members.put(IBS, ib.0, is_in));
        txs.iter().for_each(|&tx| _ = self.members.put(INPUTS, store[tx].input.0, is_in));
    }

    fn add_endorsed(&mut self, root: EbId, added: &mut Added, store: &Store) {
        added.ebs = store.ebs_under(root, |eb| !self.members.put(EBS, eb.0, true));
        // Referenced EBs are older, and so spend first.
        for eb in added.ebs.iter().rev().map(|&eb| &store[eb]) {
            for &ib in &eb.ibs {
                if !self.members.put(IBS, ib.0, true) {
                    added.ibs.push(ib);
                    added.txs.extend(self.spend(&store[ib].txs, store));
                }
            }
            added.txs.extend(self.spend(&eb.txs, store));
        }
    }

    fn spend(&mut self, txs: &[TxId], store: &Store) -> impl Iterator<Item = TxId> {
        txs.iter().copied().filter(|&tx| !self.members.put(INPUTS, store[tx].input.0, true))
    }
}

impl Store {
    /// The length of the chain that ends in a tip.
    pub(crate) fn height(&self, tip: Option<RbId>) -> u64 {
        tip.map_or(0, |rb| self[rb].height)
    }

    /// Whether an RB's chain beats a tip's: it is longer, or as long with a lower `vrf` at its end.
    pub(crate) fn prefers(&self, rb: RbId, tip: Option<RbId>) -> bool {
        let merit = |rb: RbId| (self[rb].height, Reverse(self[rb].vrf));
        Some(merit(rb)) > tip.map(merit)
    }

    /// The RBs of a slot. They are stored side by side, as a slot's lottery is one step.
    pub(crate) fn rbs_of(&self, slot: u64) -> impl Iterator<Item = RbId> + use<> {
        let before = |slot| self.rbs.partition_point(|rb| rb.slot < slot) as u32;
        (before(slot)..before(slot + 1)).map(RbId)
    }

    /// The other RBs of an RB's slot.
    pub(crate) fn rivals(&self, rb: RbId) -> impl Iterator<Item = RbId> + use<> {
        self.rbs_of(self[rb].slot).filter(move |&other| other != rb)
    }

    /// What the endorsement of an EB and some transactions would add to a chain.
    pub(crate) fn added_by(&self, eb: Option<EbId>, txs: &[TxId], tip: Option<RbId>) -> Added {
        self.contents.with(|contents| {
            let mut added = Added::default();
            contents.move_to(tip, self);
            if let Some(eb) = eb {
                contents.add_endorsed(eb, &mut added, self);
            }
            added.txs.extend(contents.spend(txs, self));
            added.txs.shrink_to_fit();
            contents.mark(&added, false, self);
            added
        })
    }

    /// A new RB, with its `height` and what it has `added`.
    pub(crate) fn chained(&self, rb: Rb) -> Rb {
        let added = self.added_by(rb.endorsement.as_ref().map(|new| new.eb), &rb.txs, rb.parent);
        Rb { height: self.height(rb.parent) + 1, added, ..rb }
    }
}
