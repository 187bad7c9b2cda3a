//! The pipelined variants: Short and Full Leios, whose EBs list input blocks, and Stracciatella,
//! whose EBs list transactions.
//!
//! Stage k starts at slot kL. Its IBs belong to pipeline k + 4 and its EBs to pipeline k + 1.
//! Its votes are labelled k, and go to the EBs of pipeline k − 1.

mod endorser;
mod ib_requests;
mod input;
mod mempools;
mod quirks;
mod ranking;
mod schedule;
mod voting;

use chainsim_node::engine::Span;
use chainsim_node::network::{Item, Peer, Receipt, RelayContext};

use crate::bits::Bits;
use crate::channels::Cargo;
use crate::node::task::Task;
use crate::node::{Birth, Cx, Node, Rules, validate};
use crate::seen::{Backlog, Seen, TaskKind};
use crate::shared::Shared;
use crate::store::{EbId, IbId, RbId, TxId};
use ib_requests::IbRequests;
use input::Headers;
use mempools::Mempools;
use quirks::Walked;
use schedule::Schedule;

pub(crate) struct Pipelined {
    mempools: Mempools,
    schedule: Schedule,
    headers: Headers,
    requests: IbRequests,
    walked: Walked,
    /// With `sim-rs-quirks`, the RBs that have lost their slot here.
    beaten: Bits<1>,
}

/// Whether a node has a transaction. A filler is never sent, and counts as held by all.
fn has_tx(tx: TxId, cx: &Cx<'_, Pipelined>) -> bool {
    !cx.shared().parameters.tx.are_simulated || cx.holds(tx.item())
}

impl Rules for Pipelined {
    fn new(birth: Birth<'_>) -> Self {
        Self {
            mempools: Mempools::default(),
            schedule: Schedule::new(birth),
            headers: Headers::default(),
            requests: IbRequests::default(),
            walked: Walked::default(),
            beaten: Bits::default(),
        }
    }

    fn block_parts(task: Task, Shared { parameters, store, .. }: &Shared<'_>) -> Vec<Span> {
        let (rb, ib, eb) = (&parameters.rb, &parameters.ib, &parameters.eb);
        let has_ibs = parameters.variant.has_ibs();
        vec![match task.kind {
            Some(TaskKind::GenRb) if !has_ibs && parameters.sim_rs_quirks => rb.generation,
            Some(TaskKind::GenRb) => {
                rb.generation + store[RbId(task.id)].certificate_cost(rb.certificate_generation)
            }
            Some(TaskKind::ValRb) => {
                let block = &store[RbId(task.id)];
                let header = if has_ibs { rb.header_validation } else { Span::ZERO };
                header
                    + rb.validation.of(block.tx_bytes)
                    + block.certificate_cost(rb.certificate_validation)
            }
            Some(TaskKind::GenIb) => ib.generation,
            Some(TaskKind::ValIbHeader) => ib.header_validation,
            Some(TaskKind::ValIb) => ib.validation.of(store[IbId(task.id)].tx_bytes),
            Some(TaskKind::GenEb) => eb.generation,
            _ if has_ibs => eb.validation,
            _ => eb.body_validation.of(store[EbId(task.id)].tx_bytes),
        }]
    }

    fn start_slot<'a>(node: &mut Node<'a, Self>, slot: u64, cx: &mut Cx<'a, Self>) {
        let wins = node.draw_lotteries(slot, cx);
        node.act_on(wins, slot, cx);
    }

    fn miss_slot<'a>(node: &mut Node<'a, Self>, slot: u64, cx: &Cx<'a, Self>) {
        node.draw_lotteries(slot, cx);
    }

    #[inline(always)]
    fn take_tx<'a>(node: &mut Node<'a, Self>, tx: TxId, from: Peer, cx: &mut Cx<'a, Self>) {
        // A peer's is always passed on, as the votes for a block that lists it depend on that.
        if from == Peer::NONE
            && let Some(cap) = cx.shared().parameters.mempool.max_bytes_for_users
            && node.rules.mempools.bytes + u64::from(cx.shared().store[tx].bytes) > cap
        {
            return cx.observe(Seen::TxDropped { tx, backlog: Backlog::Local });
        }
        if cx.hold(tx.item())
            && !node.is_spent(tx, cx)
            && node.rules.mempools.admit(tx, &cx.shared().store)
        {
            cx.announce(tx.item(), from);
        }
    }

    #[inline(always)]
    fn prefetch_tx(&self, tx: TxId) {
        self.mempools.prefetch(tx);
    }

    fn has_validated<'a>(_: &Node<'a, Self>, eb: EbId, cx: &Cx<'a, Self>) -> bool {
        cx.holds(eb.item())
    }

    fn remove_spent<'a>(node: &mut Node<'a, Self>, txs: &[TxId], cx: &mut Cx<'a, Self>) {
        node.clear(txs, cx);
    }

    /// One that the node never got on its own will come from those that return it too.
    fn return_txs<'a>(node: &mut Node<'a, Self>, txs: &[TxId], cx: &mut Cx<'a, Self>) {
        for &tx in txs {
            if cx.holds(tx.item()) && node.rules.mempools.admit(tx, &cx.shared().store) {
                cx.announce(tx.item(), Peer::NONE);
            }
        }
    }

    fn offer_rb<'a>(_: &mut Node<'a, Self>, rb: RbId, from: Peer, cx: &mut Cx<'a, Self>) {
        cx.announce(rb.item(), from);
    }

    #[inline(always)]
    fn wants<'a>(node: &mut Node<'a, Self>, item: Item, from: Peer, cx: &mut Cx<'a, Self>) -> bool {
        match Cargo::of(item) {
            Cargo::Rb => !node.rules.beaten.get(0, item.id),
            Cargo::Ib => {
                node.request_ib_or_wait(IbId(item.id), from, cx);
                false
            }
            _ => true,
        }
    }

    fn header_note<'a>(_: &Node<'a, Self>, header: Item, cx: &Cx<'a, Self>) -> u8 {
        cx.holds(IbId(header.id).item()).into()
    }

    fn give_up<'a>(node: &mut Node<'a, Self>, item: Item, asked: Peer, cx: &mut Cx<'a, Self>) {
        if Cargo::of(item) == Cargo::Ib {
            node.close_ib_request(IbId(item.id), asked, cx);
        }
    }

    fn receive<'a>(node: &mut Node<'a, Self>, receipt: Receipt, cx: &mut Cx<'a, Self>) {
        match Cargo::of(receipt.item) {
            Cargo::Rb => validate(TaskKind::ValRb, receipt, cx),
            Cargo::IbHeader => node.receive_ib_header(receipt, cx),
            Cargo::Ib => node.receive_ib(receipt, cx),
            _ => validate(TaskKind::ValEb, receipt, cx),
        }
    }

    fn finish<'a>(node: &mut Node<'a, Self>, task: Task, cx: &mut Cx<'a, Self>) {
        let Task { id, from, note, .. } = task;
        match task.kind {
            Some(TaskKind::GenRb) => node.publish_rb(RbId(id), cx),
            Some(TaskKind::ValRb) => node.accept_rb(RbId(id), from, cx),
            Some(TaskKind::GenIb) => node.publish_ib(IbId(id), cx),
            Some(TaskKind::ValIbHeader) => node.accept_ib_header(IbId(id), from, note != 0, cx),
            Some(TaskKind::ValIb) => node.accept_ib(IbId(id), from, cx),
            Some(TaskKind::GenEb) => Node::publish_eb(EbId(id), cx),
            _ => node.accept_eb(EbId(id), from, cx),
        }
    }
}
