//! Diffusing and validating endorser blocks.

use std::collections::BTreeSet;

use chainsim_node::engine::Time;
use chainsim_node::network::{Peer, RelayContext};

use super::Linear;
use super::diffusion::request_from;
use crate::node::task::Task;
use crate::node::{Cx, Node};
use crate::parameters::{Propagation, Variant};
use crate::seen::TaskKind;
use crate::store::{EbId, TxId};

/// Where one EB stands at a node. The relay knows whether it is requested or held.
#[derive(Clone, Default)]
struct Standing {
    /// Those who announced it before the node wanted it.
    announcers: Vec<Peer>,
    /// What counts against the deadline: the end of its validation or, with `sim-rs-quirks`, of
    /// its header's.
    checked_at: Time,
    missing_txs: u32,
    is_wanted: bool,
    is_valid: bool,
    was_forgotten: bool,
}

#[derive(Default)]
pub(super) struct Endorsers {
    missing: BTreeSet<(TxId, EbId)>,
    /// By EB.
    standings: Vec<Standing>,
    /// No EB from this id on was forgotten.
    forgotten_below: u32,
}

impl Endorsers {
    fn of(&mut self, eb: EbId) -> &mut Standing {
        self.standings.resize(self.standings.len().max(eb.0 as usize + 1), Standing::default());
        &mut self.standings[eb.0 as usize]
    }

    #[inline(always)]
    pub(super) fn lack_nothing(&self) -> bool {
        self.missing.is_empty()
    }

    pub(super) fn waits_for(&self, eb: EbId, tx: TxId) -> bool {
        self.missing.contains(&(tx, eb))
    }

    pub(super) fn is_valid(&self, eb: EbId) -> bool {
        self.standings.get(eb.0 as usize).is_some_and(|standing| standing.is_valid)
    }

    pub(super) fn was_forgotten(&self, eb: EbId) -> bool {
        eb.0 < self.forgotten_below && self.standings[eb.0 as usize].was_forgotten
    }

    /// For an EB that the node has validated.
    pub(super) fn checked_at(&self, eb: EbId) -> Time {
        self.standings[eb.0 as usize].checked_at
    }

    #[inline(never)]
    pub(super) fn wants(&mut self, eb: EbId, from: Peer) -> bool {
        let standing = self.of(eb);
        if !standing.is_wanted && !standing.was_forgotten {
            standing.announcers.push(from);
        }
        standing.is_wanted
    }

    /// A header's sender has the EB, and counts as its last announcer.
    pub(super) fn note_offer(&mut self, eb: EbId, from: Peer, cx: &Cx<'_, Linear>) {
        let standing = self.of(eb);
        if !cx.holds(eb.item()) && !standing.was_forgotten {
            standing.announcers.push(from);
        }
    }

    /// Asks those who have offered the EB, or else the next to offer it.
    pub(super) fn request(&mut self, eb: EbId, cx: &mut Cx<'_, Linear>) {
        let standing = self.of(eb);
        let announcers = std::mem::take(&mut standing.announcers);
        if !cx.holds(eb.item()) && !standing.was_forgotten {
            standing.is_wanted = true;
            request_from(eb.item(), announcers, cx);
        }
    }

    /// The node stops serving the EB, and never asks for it again.
    pub(super) fn forget(&mut self, eb: EbId, cx: &mut Cx<'_, Linear>) {
        cx.forget(eb.item());
        self.forgotten_below = self.forgotten_below.max(eb.0 + 1);
        let checked_at = self.of(eb).checked_at;
        *self.of(eb) = Standing { was_forgotten: true, checked_at, ..Standing::default() };
    }

    /// Holds an EB that needs no validation.
    pub(super) fn take_as_valid(&mut self, eb: EbId, cx: &mut Cx<'_, Linear>) {
        cx.hold(eb.item());
        let standing = self.of(eb);
        standing.checked_at = cx.now();
        standing.is_valid = true;
    }
}

impl<'a> Node<'a, Linear> {
    pub(super) fn see_eb(&mut self, eb: EbId, from: Peer, cx: &mut Cx<'a, Linear>) {
        if !cx.hold(eb.item()) {
            return;
        }
        let (parameters, store) = (cx.shared().parameters, &cx.shared().store);
        let referenced = match parameters.variant {
            Variant::Linear => &[][..],
            _ if parameters.tx.are_simulated => &store[eb].txs,
            // A filler is never sent, and counts as held by all.
            _ => &store[eb].txs[..store[eb].planted],
        };
        let Linear { mempool, ebs, .. } = &mut self.rules;
        let unpooled = referenced.iter().copied().filter(|&tx| !mempool.contains(tx));
        let (held, missing): (Vec<TxId>, Vec<TxId>) = unpooled.partition(|&tx| cx.holds(tx.item()));
        let standing = ebs.of(eb);
        standing.checked_at = cx.now();
        standing.missing_txs = missing.len() as u32;
        ebs.missing.extend(missing.iter().map(|&tx| (tx, eb)));
        if parameters.linear.propagation == Propagation::EbReceived {
            cx.announce(eb.item(), from);
        }
        if missing.is_empty() {
            Self::complete_eb(eb, from, cx);
        } else if !parameters.sim_rs_quirks {
            self.request_txs(eb, from, cx);
        }
        held.into_iter().for_each(|tx| cx.announce(tx.item(), Peer::NONE));
    }

    /// Returns whether any EB was waiting for the transaction.
    pub(super) fn supply_to_ebs(&mut self, tx: TxId, cx: &mut Cx<'a, Linear>) -> bool {
        let ebs = &mut self.rules.ebs;
        let waiting: Vec<_> =
            ebs.missing.extract_if((tx, EbId(0))..=(tx, EbId(u32::MAX)), |_| true).collect();
        for &(_, eb) in &waiting {
            ebs.of(eb).missing_txs -= 1;
            if ebs.of(eb).missing_txs == 0 {
                Self::complete_eb(eb, Peer::NONE, cx);
            }
        }
        !waiting.is_empty()
    }

    fn complete_eb(eb: EbId, from: Peer, cx: &mut Cx<'a, Linear>) {
        if cx.shared().parameters.linear.propagation == Propagation::TxsReceived {
            cx.announce(eb.item(), from);
        }
        Task::own(TaskKind::ValEb, eb.0).queue(cx);
    }

    pub(super) fn accept_eb(&mut self, eb: EbId, cx: &mut Cx<'a, Linear>) {
        if !cx.shared().parameters.sim_rs_quirks {
            self.rules.ebs.of(eb).checked_at = cx.now();
            self.read_eb(eb, cx);
        } else if self.rules.endorsed.release(eb) {
            self.remove_eb_txs(eb, cx);
        }
        self.rules.ebs.of(eb).is_valid = true;
        if cx.shared().parameters.linear.propagation == Propagation::FullyValid {
            cx.announce(eb.item(), Peer::NONE);
        }
        self.vote_when_safe(eb, cx);
    }

    pub(super) fn remove_eb_txs(&mut self, eb: EbId, cx: &mut Cx<'a, Linear>) {
        self.remove_txs(&cx.shared().store[eb].txs.clone(), cx);
    }
}
