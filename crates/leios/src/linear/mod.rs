//! Linear Leios: each ranking block may name one endorser block, and the next may endorse it.

mod attacks;
mod diffusion;
mod endorser;
mod mempool;
mod missing;
mod quirks;
mod ranking;
mod transactions;
mod tx_queue;
mod voting;

use chainsim_node::engine::{Simulation, Span};
use chainsim_node::network::{Item, Peer, Receipt, RelayContext};

use crate::channels::{Cargo, TXS_OF_EB};
use crate::node::task::Task;
use crate::node::{Birth, Cx, Node, Rules, validate};
use crate::seen::TaskKind;
use crate::shared::Shared;
use crate::store::{BundleId, EbId, RbId, TxId};
use attacks::Attacker;
use diffusion::Headers;
use endorser::Endorsers;
use mempool::Mempool;
use quirks::Endorsed;
use transactions::Ages;

/// The notes of a header: its sender has the body; it has the EB.
const HAS_BODY: u8 = 1;
const HAS_EB: u8 = 2;

/// The notes of a timer on an EB: it is safe to vote; an attacker lets it out.
const VOTE: u8 = 0;
const RELEASE: u8 = 1;

/// What each transaction needs comes first.
#[repr(C)]
pub(crate) struct Linear {
    ebs: Endorsers,
    mempool: Mempool,
    ages: Option<Box<Ages>>,
    headers: Headers,
    /// The EBs whose transactions the node has asked for, and asks for no longer.
    answered: Vec<EbId>,
    endorsed: Endorsed,
    attacker: Option<Box<Attacker>>,
}

impl Rules for Linear {
    fn new(birth @ Birth { parameters, .. }: Birth<'_>) -> Self {
        Self {
            mempool: Mempool::new(&parameters.mempool),
            ebs: Endorsers::default(),
            ages: parameters.linear.tx_max_age_slots.map(|slots| Box::new(Ages::new(slots))),
            headers: Headers::default(),
            answered: Vec::new(),
            endorsed: Endorsed::default(),
            attacker: Attacker::new(birth),
        }
    }

    fn block_parts(task: Task, Shared { parameters, store, .. }: &Shared<'_>) -> Vec<Span> {
        let (rb, eb) = (&parameters.rb, &parameters.eb);
        let eb_validation = |id: EbId| eb.body_validation.of(store[id].tx_bytes);
        match task.kind {
            Some(TaskKind::GenRb) => {
                let block = &store[RbId(task.id)];
                let own = rb.generation
                    + rb.validation.of(block.tx_bytes)
                    + block.certificate_cost(rb.certificate_generation);
                std::iter::once(own)
                    .chain(block.eb.map(|id| eb.generation + eb_validation(id)))
                    .collect()
            }
            Some(TaskKind::ValRbHeader) => vec![rb.header_validation],
            Some(TaskKind::ValRb) => {
                let block = &store[RbId(task.id)];
                vec![
                    rb.validation.of(block.tx_bytes)
                        + block.certificate_cost(rb.certificate_validation),
                ]
            }
            Some(TaskKind::ValEbHeader) => vec![eb.header_validation],
            _ => vec![eb_validation(EbId(task.id))],
        }
    }

    fn start_slot<'a>(node: &mut Node<'a, Self>, slot: u64, cx: &mut Cx<'a, Self>) {
        node.try_to_produce(slot, cx);
        node.forget_old_txs(slot, cx);
        node.forget_answered_requests(cx);
        match cx.shared().parameters.sim_rs_quirks {
            true => node.forget_old_ebs(cx),
            false => node.forget_old_votes(cx),
        }
    }

    fn miss_slot<'a>(node: &mut Node<'a, Self>, _: u64, cx: &Cx<'a, Self>) {
        node.praos.lottery.trial(cx.shared().parameters.rb.rate);
    }

    fn collude(sim: &mut Simulation<Node<'_, Self>>) {
        attacks::share_withheld_ebs(sim);
    }

    #[inline(always)]
    fn take_tx<'a>(node: &mut Node<'a, Self>, tx: TxId, from: Peer, cx: &mut Cx<'a, Self>) {
        node.admit(tx, from, cx);
    }

    #[inline(always)]
    fn prefetch_tx(&self, tx: TxId) {
        self.mempool.prefetch(tx);
    }

    fn has_validated<'a>(node: &Node<'a, Self>, eb: EbId, _: &Cx<'a, Self>) -> bool {
        node.rules.ebs.is_valid(eb)
    }

    fn remove_spent<'a>(node: &mut Node<'a, Self>, txs: &[TxId], cx: &mut Cx<'a, Self>) {
        node.remove_txs(txs, cx);
    }

    fn return_txs<'a>(node: &mut Node<'a, Self>, txs: &[TxId], cx: &mut Cx<'a, Self>) {
        node.return_txs(txs, cx);
    }

    fn offer_rb<'a>(node: &mut Node<'a, Self>, rb: RbId, from: Peer, cx: &mut Cx<'a, Self>) {
        node.offer_rb(rb, from, cx);
    }

    fn has_forgotten(&self, eb: EbId) -> bool {
        self.ebs.was_forgotten(eb)
    }

    fn finish_vote<'a>(node: &mut Node<'a, Self>, bundle: BundleId, cx: &mut Cx<'a, Self>) {
        node.finish_vote(bundle, cx);
    }

    #[inline(always)]
    fn wants<'a>(node: &mut Node<'a, Self>, item: Item, from: Peer, cx: &mut Cx<'a, Self>) -> bool {
        match Cargo::of(item) {
            Cargo::Tx => node.note_heard(TxId(item.id), cx),
            Cargo::Rb => return node.rules.headers.wants_body(RbId(item.id), from, cx),
            Cargo::Eb => return node.rules.ebs.wants(EbId(item.id), from),
            _ => {}
        }
        true
    }

    fn header_note<'a>(node: &Node<'a, Self>, header: Item, cx: &Cx<'a, Self>) -> u8 {
        let rb = RbId(header.id);
        let has_eb =
            cx.shared().store[rb].eb.is_some_and(|eb| cx.holds(eb.item())) && !node.withholds_ebs();
        u8::from(cx.holds(rb.item())) * HAS_BODY + u8::from(has_eb) * HAS_EB
    }

    fn give_up<'a>(node: &mut Node<'a, Self>, item: Item, asked: Peer, cx: &mut Cx<'a, Self>) {
        if Cargo::of(item) == Cargo::Eb {
            node.request_txs_again(EbId(item.id), asked, cx);
        }
    }

    fn receive<'a>(node: &mut Node<'a, Self>, receipt: Receipt, cx: &mut Cx<'a, Self>) {
        let kind = match Cargo::of(receipt.item) {
            Cargo::RbHeader => TaskKind::ValRbHeader,
            Cargo::Rb => TaskKind::ValRb,
            _ if receipt.note == TXS_OF_EB => {
                return node.receive_txs(EbId(receipt.item.id), receipt.from, cx);
            }
            _ => TaskKind::ValEbHeader,
        };
        validate(kind, receipt, cx);
    }

    fn finish<'a>(node: &mut Node<'a, Self>, task: Task, cx: &mut Cx<'a, Self>) {
        let (rb, has_quirks) = (RbId(task.id), cx.shared().parameters.sim_rs_quirks);
        match task.kind {
            Some(TaskKind::GenRb) => node.publish(rb, cx),
            Some(TaskKind::ValRbHeader) if has_quirks => {
                node.accept_header_by_slot(rb, task.from, task.note, cx)
            }
            Some(TaskKind::ValRbHeader) => node.accept_header(rb, task.from, task.note, cx),
            Some(TaskKind::ValRb) if has_quirks => node.accept_body_by_slot(rb, cx),
            Some(TaskKind::ValRb) => node.receive_rb(rb, task.from, cx),
            Some(TaskKind::ValEbHeader) => node.see_eb(EbId(task.id), task.from, cx),
            Some(_) => node.accept_eb(EbId(task.id), cx),
            None if task.note == RELEASE => Node::announce_own_eb(EbId(task.id), cx),
            None => node.vote(EbId(task.id), cx),
        }
    }
}
