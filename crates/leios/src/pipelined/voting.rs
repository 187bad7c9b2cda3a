//! Voting on the EBs of a pipeline.

use chainsim_node::network::RelayContext;

use super::{Pipelined, has_tx};
use crate::node::{Cx, Node};
use crate::parameters::Variant;
use crate::seen::{Refusal, Seen};
use crate::store::{Eb, EbId, IbId, TxId};

/// A vote may check a reference to an EB this many stages older than the depth of references.
const STAGES_BEYOND_DEPTH: u64 = 4;

fn lacks_any(txs: &[TxId], cx: &Cx<'_, Pipelined>) -> bool {
    txs.iter().any(|&tx| !has_tx(tx, cx))
}

impl<'a> Node<'a, Pipelined> {
    /// Returns whether it makes a bundle.
    pub(super) fn vote(
        &mut self,
        slot: u64,
        stage: u64,
        weight: u64,
        cx: &mut Cx<'a, Pipelined>,
    ) -> bool {
        let held: Vec<EbId> =
            cx.shared().store.ebs_of(stage - 1).filter(|eb| cx.holds(eb.item())).collect();
        // In sim-rs the weight grows with the number of EBs.
        let factor = if cx.shared().parameters.sim_rs_quirks { held.len() as u64 } else { 1 };
        let (weight, mut votes) = (weight.saturating_mul(factor), Vec::new());
        for eb in held {
            match self.refusal(eb, cx) {
                Some(reason) => cx.observe(Seen::VoteRefused { slot, pipeline: stage, eb, reason }),
                None => votes.push((eb, weight)),
            }
        }
        let has_votes = !votes.is_empty();
        if has_votes {
            self.votes.cast(slot, stage, votes, cx);
        }
        has_votes
    }

    fn refusal(&self, eb: EbId, cx: &Cx<'a, Pipelined>) -> Option<Refusal> {
        let Eb { txs, ibs, ebs, .. } = &cx.shared().store[eb];
        let is_uncertified = |&eb: &EbId| self.votes.certified(eb, cx.shared()).is_none();
        (ibs.iter().find_map(|&ib| self.fault_of(ib, cx)))
            .or_else(|| lacks_any(txs, cx).then_some(Refusal::ExtraTx))
            .or_else(|| ebs.iter().any(is_uncertified).then_some(Refusal::UncertifiedEbReference))
    }

    fn fault_of(&self, ib: IbId, cx: &Cx<'a, Pipelined>) -> Option<Refusal> {
        if !cx.holds(ib.item()) {
            return Some(Refusal::MissingIb);
        }
        let has_references = cx.shared().parameters.variant == Variant::FullWithTxReferences;
        self.rules.headers.fault_of(ib).or_else(|| {
            (has_references && lacks_any(&cx.shared().store[ib].txs, cx))
                .then_some(Refusal::MissingTx)
        })
    }

    /// Drops the votes for EBs that can be neither endorsed nor referenced any more.
    pub(super) fn forget_old_votes(&mut self, slot: u64, cx: &Cx<'a, Pipelined>) {
        let (parameters, store) = (cx.shared().parameters, &cx.shared().store);
        let referable = (parameters.pipeline.depth + STAGES_BEYOND_DEPTH) * parameters.stage_slots;
        let horizon = referable.max(parameters.eb.max_age_slots);
        self.votes.forget(|eb| slot - store[eb].slot > horizon);
    }
}
