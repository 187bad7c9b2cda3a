//! The fork choice of Praos: the longest chain, with roll-back.
//!
//! A node holds an RB only once it holds all its ancestors, so whoever offers a block can serve
//! its whole chain.

use chainsim_node::network::{Peer, RelayContext};

use super::Praos;
use crate::node::{Cx, Node, Rules};
use crate::store::chain::Switch;
use crate::store::{EbId, IbId, RbId, Store, TxId};

const UNREAD_EB: usize = 0;
const UNREAD_IB: usize = 1;

impl Praos {
    /// Whether the chain has endorsed an EB that the node has yet to validate.
    pub(crate) fn awaits_any_eb(&self) -> bool {
        self.unread.ids(UNREAD_EB).next().is_some()
    }

    fn spend(&mut self, txs: &[TxId], store: &Store) {
        txs.iter().for_each(|&tx| _ = self.spent.put(0, store[tx].input.0, true));
    }

    /// Frees the inputs that a block was the first to spend, and returns the transactions of those
    /// that the node knew of.
    fn roll_back(&mut self, rb: RbId, store: &Store) -> impl Iterator<Item = TxId> {
        let added = &store[rb].added;
        added.ebs.iter().for_each(|eb| _ = self.unread.put(UNREAD_EB, eb.0, false));
        added.ibs.iter().for_each(|ib| _ = self.unread.put(UNREAD_IB, ib.0, false));
        added.txs.iter().copied().filter(|&tx| self.spent.put(0, store[tx].input.0, false))
    }
}

impl<'a, R: Rules> Node<'a, R> {
    /// Takes an RB that the node has validated or, from no peer, made.
    pub(crate) fn receive_rb(&mut self, rb: RbId, from: Peer, cx: &mut Cx<'a, R>) {
        if cx.holds(rb.item()) {
            return;
        }
        if let Some(parent) = cx.shared().store[rb].parent.filter(|rb| !cx.holds(rb.item())) {
            self.praos.orphans.insert((parent, rb), from);
            if !cx.awaits(parent.item()) && R::wants(self, parent.item(), from, cx) {
                cx.request(parent.item(), from);
            }
            return;
        }
        let (best, sender) = self.hold_with_descendants(rb, from, cx);
        if cx.shared().store.prefers(best, self.praos.tip) {
            self.switch_to(best, sender, cx);
        } else if from == Peer::NONE {
            self.abandon_rb(rb, cx);
        }
    }

    /// Returns the best of them, with its sender.
    fn hold_with_descendants(&mut self, rb: RbId, from: Peer, cx: &mut Cx<'a, R>) -> (RbId, Peer) {
        let (mut best, mut pending) = ((rb, from), vec![(rb, from)]);
        while let Some((rb, from)) = pending.pop() {
            cx.hold(rb.item());
            if cx.shared().store.prefers(rb, Some(best.0)) {
                best = (rb, from);
            }
            let children = (rb, RbId(0))..=(rb, RbId(u32::MAX));
            let children = self.praos.orphans.extract_if(children, |_, _| true);
            pending.extend(children.map(|((_, child), from)| (child, from)));
        }
        best
    }

    fn switch_to(&mut self, tip: RbId, from: Peer, cx: &mut Cx<'a, R>) {
        cx.observe(crate::seen::Seen::Adopted(tip));
        let store = &cx.shared().store;
        let Switch { dropped, adopted } = Switch::between(self.praos.tip, Some(tip), store);
        self.praos.tip = Some(tip);
        self.praos.ledger_tip = Some(tip);
        let mut freed = Vec::new();
        dropped.into_iter().for_each(|rb| freed.extend(self.praos.roll_back(rb, store)));
        let mut spent = Vec::new();
        adopted.iter().for_each(|&rb| self.read_rb(rb, &mut spent, cx));
        self.praos.spend(&spent, store);
        // The returning transactions are older than any in a backlog, so they get the room first.
        self.return_unspent(freed, cx);
        adopted.into_iter().for_each(|rb| R::offer_rb(self, rb, from, cx));
        R::remove_spent(self, &spent, cx);
    }

    /// Lists the transactions under an adopted RB, and notes the blocks that it cannot read yet.
    fn read_rb(&mut self, rb: RbId, txs: &mut Vec<TxId>, cx: &Cx<'a, R>) {
        let store = &cx.shared().store;
        txs.extend(&store[rb].txs);
        for &eb in &store[rb].added.ebs {
            match R::has_validated(self, eb, cx) {
                true => txs.extend(&store[eb].txs),
                false => _ = self.praos.unread.put(UNREAD_EB, eb.0, true),
            }
        }
        for &ib in &store[rb].added.ibs {
            match cx.holds(ib.item()) {
                true => txs.extend(&store[ib].txs),
                false => _ = self.praos.unread.put(UNREAD_IB, ib.0, true),
            }
        }
    }

    /// The node has validated an EB, which its chain may have endorsed already.
    pub(crate) fn read_eb(&mut self, eb: EbId, cx: &mut Cx<'a, R>) {
        if self.praos.unread.put(UNREAD_EB, eb.0, false) {
            self.spend_late(&cx.shared().store[eb].txs.clone(), cx);
        }
    }

    /// The node has validated an IB, which its chain may have endorsed already.
    pub(crate) fn read_ib(&mut self, ib: IbId, cx: &mut Cx<'a, R>) {
        if self.praos.unread.put(UNREAD_IB, ib.0, false) {
            self.spend_late(&cx.shared().store[ib].txs.clone(), cx);
        }
    }

    fn spend_late(&mut self, txs: &[TxId], cx: &mut Cx<'a, R>) {
        self.praos.spend(txs, &cx.shared().store);
        R::remove_spent(self, txs, cx);
    }

    /// An RB of the node's own will not join its chain: a better one came first, or a crash cut
    /// its making short. What the node took from its mempool for it goes back.
    pub(crate) fn abandon_rb(&mut self, rb: RbId, cx: &mut Cx<'a, R>) {
        let added = cx.shared().store[rb].added.txs.iter().copied();
        self.return_unspent(added.filter(|tx| cx.holds(tx.item())).collect(), cx);
    }

    fn return_unspent(&mut self, mut txs: Vec<TxId>, cx: &mut Cx<'a, R>) {
        let (parameters, store) = (cx.shared().parameters, &cx.shared().store);
        txs.retain(|&tx| !self.praos.spent.get(0, store[tx].input.0));
        // A filler lives and dies with its block.
        if parameters.tx.are_simulated && !txs.is_empty() {
            R::return_txs(self, &txs, cx);
        }
    }
}
