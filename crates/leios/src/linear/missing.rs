//! Fetching the transactions that an EB references and a node lacks, in the EB mini-protocol.

use chainsim_node::network::{Peer, RelayContext};
use chainsim_node::store::Storing;

use super::Linear;
use crate::channels::{ENVELOPE_BYTES, TXS_OF_EB};
use crate::node::task::Task;
use crate::node::{Cx, Node};
use crate::seen::{Seen, TaskKind};
use crate::store::{EbId, Kind, TxId};

/// A request has a bitmap for each group of positions in which it wants any.
const GROUP: usize = 64;
const GROUP_BYTES: u64 = 10;

impl<'a> Node<'a, Linear> {
    /// Asks a peer for what the EB still waits for, if anything.
    pub(super) fn request_txs(&mut self, eb: EbId, peer: Peer, cx: &mut Cx<'a, Linear>) {
        let (mut txs, mut bytes) = (Vec::new(), ENVELOPE_BYTES);
        for group in cx.shared().store[eb].txs.chunks(GROUP) {
            let before = txs.len();
            txs.extend(group.iter().filter(|&&tx| self.rules.ebs.waits_for(eb, tx)));
            bytes += GROUP_BYTES * u64::from(txs.len() > before);
        }
        if txs.is_empty() {
            return self.rules.answered.push(eb);
        }
        cx.enclose(eb, Some(txs));
        cx.request_part(eb.item(), TXS_OF_EB, bytes, peer);
    }

    /// A request for an EB or its transactions has timed out. The relay finds another holder of
    /// an EB; for transactions, the node tries its producers in turn.
    pub(super) fn request_txs_again(&mut self, eb: EbId, asked: Peer, cx: &mut Cx<'a, Linear>) {
        if cx.shared().tx_requests.get(cx.node(), eb).is_some() {
            let mut producers = cx.network().mesh.producers(cx.node());
            let next = producers.clone().find(|&peer| peer > asked).or_else(|| producers.next());
            drop(producers);
            self.request_txs(eb, next.unwrap_or(asked), cx);
        }
    }

    pub(super) fn receive_txs(&mut self, eb: EbId, from: Peer, cx: &mut Cx<'a, Linear>) {
        let asked = cx.shared().tx_requests.get(cx.node(), eb).into_iter().flatten().copied();
        let lacking: Vec<TxId> = asked.filter(|&tx| self.rules.ebs.waits_for(eb, tx)).collect();
        let sender = cx.network().mesh.node_of(from);
        for tx in lacking {
            let is_first = cx.receive_within(tx.item());
            cx.observe(Seen::Received { kind: Kind::Tx, id: tx.0, from: sender, is_first });
            Task { from, ..Task::own(TaskKind::ValTx, tx.0) }.queue(cx);
        }
        self.rules.answered.push(eb);
    }

    /// This waits for the start of a slot, when a change to shared state holds up no thread.
    pub(super) fn forget_answered_requests(&mut self, cx: &mut Cx<'a, Linear>) {
        for eb in self.rules.answered.drain(..) {
            cx.enclose::<_, Vec<TxId>>(eb, None);
        }
    }
}
