//! Diffusing endorser blocks, and voting on them.

use std::collections::BTreeSet;

use chainsim_engine::Time;
use chainsim_network::{Peer, RelayContext};

use super::{Linear, VOTE};
use crate::node::{Cx, Node};
use crate::parameters::{Propagation, Variant};
use crate::seen::{Refusal, Seen, TaskKind};
use crate::store::{EbId, Kind, TxId};
use crate::task::Task;

/// Where one EB stands at a node. The relay knows whether it is requested or held.
#[derive(Clone, Default)]
struct Standing {
    /// Those who announced it before an accepted header named it.
    announcers: Vec<Peer>,
    seen: Time,
    missing_txs: u32,
    is_named: bool,
    is_valid: bool,
    was_forgotten: bool,
}

#[derive(Default)]
pub(super) struct Endorsers {
    missing: BTreeSet<(TxId, EbId)>,
    /// By EB.
    standings: Vec<Standing>,
    /// Endorsed, but not validated here. While there are any, the node's RBs are empty.
    owed: Vec<EbId>,
    /// The slot of the newest RB with an endorsement.
    endorsed_in: u64,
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

    pub(super) fn owes_any(&self) -> bool {
        !self.owed.is_empty()
    }

    /// Returns whether it was owed.
    pub(super) fn release_debt(&mut self, eb: EbId) -> bool {
        self.owed.extract_if(.., |owed| *owed == eb).count() > 0
    }

    /// Returns whether the node has validated it.
    pub(super) fn note_endorsed(&mut self, eb: EbId, slot: u64) -> bool {
        self.endorsed_in = self.endorsed_in.max(slot);
        let Standing { is_valid, was_forgotten, .. } = *self.of(eb);
        if !is_valid && !was_forgotten && !self.owed.contains(&eb) {
            self.owed.push(eb);
        }
        is_valid
    }

    #[inline(never)]
    pub(super) fn wants(&mut self, eb: EbId, from: Peer) -> bool {
        let standing = self.of(eb);
        if !standing.is_named && !standing.was_forgotten {
            standing.announcers.push(from);
        }
        standing.is_named
    }

    /// An accepted header names the EB. Its sender, if it has the EB, counts as the last announcer.
    pub(super) fn request_named(
        &mut self,
        eb: EbId,
        sender: Option<Peer>,
        cx: &mut Cx<'_, Linear>,
    ) {
        let standing = self.of(eb);
        let announcers = std::mem::take(&mut standing.announcers);
        if !cx.holds(eb.item()) && !standing.was_forgotten {
            standing.is_named = true;
            let asked = if cx.shared().parameters.request_from_all { usize::MAX } else { 1 };
            announcers
                .into_iter()
                .chain(sender)
                .take(asked)
                .for_each(|peer| cx.request(eb.item(), peer));
        }
    }

    /// Holds an EB that needs no validation.
    pub(super) fn take_as_valid(&mut self, eb: EbId, cx: &mut Cx<'_, Linear>) {
        cx.hold(eb.item());
        let standing = self.of(eb);
        (standing.seen, standing.is_valid) = (cx.now(), true);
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
        (standing.seen, standing.missing_txs) = (cx.now(), missing.len() as u32);
        ebs.missing.extend(missing.iter().map(|&tx| (tx, eb)));
        if parameters.linear.propagation == Propagation::EbReceived {
            cx.announce(eb.item(), from);
        }
        if missing.is_empty() {
            Self::complete_eb(eb, from, cx);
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
        if self.rules.ebs.release_debt(eb) {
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

    /// Waits until an equivocation would have been heard of.
    pub(super) fn vote_when_safe(&mut self, eb: EbId, cx: &mut Cx<'a, Linear>) {
        let safe = Time::from_secs(cx.shared().store[eb].slot)
            + cx.shared().parameters.header_diffusion * 3;
        if cx.now() < safe {
            cx.set_timer(safe, Task::timer(eb.0, VOTE));
        } else {
            self.vote(eb, cx);
        }
    }

    pub(super) fn vote(&mut self, eb: EbId, cx: &mut Cx<'a, Linear>) {
        let (slot, weight) = (cx.shared().store[eb].slot, self.votes.draw_weight(cx));
        if weight > 0 {
            cx.observe(Seen::LotteryWon { kind: Kind::Vote, slot, pipeline: 0, index: 0 });
            match self.refusal(eb, cx) {
                Some(reason) => cx.observe(Seen::VoteRefused { slot, pipeline: 0, eb, reason }),
                None => return self.votes.cast(slot, 0, vec![(eb, weight)], cx),
            }
        }
        cx.observe(Seen::NotGenerated { kind: Kind::Vote, slot, eb: Some(eb) });
    }

    fn refusal(&mut self, eb: EbId, cx: &Cx<'a, Linear>) -> Option<Refusal> {
        let (parameters, store) = (cx.shared().parameters, &cx.shared().store);
        let (start, diffusion) = (Time::from_secs(store[eb].slot), parameters.header_diffusion);
        if self.rules.ebs.of(eb).seen > start + diffusion * 3 + parameters.linear.vote_stage {
            return Some(Refusal::LateEb);
        }
        let Some(tip) = self.praos.tip.filter(|&tip| store[tip].eb == Some(eb)) else {
            return Some(Refusal::WrongEb);
        };
        (self.rules.accepted[tip.0 as usize] >= start + diffusion).then_some(Refusal::LateRbHeader)
    }

    /// As in sim-rs, a peer that asks for such an EB too late owes it for ever.
    pub(super) fn forget_old_ebs(&mut self, cx: &mut Cx<'a, Linear>) {
        let ebs = &mut self.rules.ebs;
        self.votes.forget(|eb| {
            let is_over = cx.shared().store[eb].slot < ebs.endorsed_in
                && !ebs.owed.contains(&eb)
                && (ebs.of(eb).is_valid || !cx.holds(eb.item()));
            if is_over && !cx.shared().has_had_faults {
                cx.forget(eb.item());
                *ebs.of(eb) =
                    Standing { was_forgotten: true, seen: ebs.of(eb).seen, ..Standing::default() };
            }
            is_over
        });
    }
}
