//! What a node does at the start of each slot and stage.

use chainsim_node::engine::Rng;

use super::Pipelined;
use crate::lottery::Lottery;
use crate::node::{Birth, Cx, Node};
use crate::seen::Seen;
use crate::store::Kind;

/// An IB's pipeline lies this far beyond its stage. So it is the first that has any.
pub(super) const FIRST_PIPELINE: u64 = 4;

/// Stracciatella's EBs start in stage 0, and votes come two stages after their EBs.
const FIRST_VOTES_WITHOUT_IBS: u64 = 2;

pub(super) struct Schedule {
    ib_lottery: Lottery,
    eb_lottery: Lottery,
    voting_slots: Rng,
    /// The slot in which it votes in this stage, and its weight.
    next_vote: (u64, u64),
}

/// The outcome of one slot's lotteries. A block's win is its `vrf`.
pub(super) struct Wins {
    vote_weight: u64,
    eb: Option<u64>,
    ibs: Vec<u64>,
    rb: Option<u64>,
}

impl Schedule {
    pub(super) fn new(birth: Birth<'_>) -> Self {
        Self {
            ib_lottery: birth.lottery("ib-lottery"),
            eb_lottery: birth.lottery("eb-lottery"),
            voting_slots: birth.seed.stream("voting-slot", birth.node.0.into()),
            next_vote: (0, 0),
        }
    }
}

impl<'a> Node<'a, Pipelined> {
    pub(super) fn draw_lotteries(&mut self, slot: u64, cx: &Cx<'a, Pipelined>) -> Wins {
        let (parameters, schedule) = (cx.shared().parameters, &mut self.rules.schedule);
        let has_ibs = parameters.variant.has_ibs();
        let rb = self.praos.lottery.trial(parameters.rb.rate);
        let mut wins = Wins { vote_weight: 0, eb: None, ibs: Vec::new(), rb };
        if has_ibs {
            wins.ibs.extend(schedule.ib_lottery.wins(parameters.ib.rate));
        }
        if slot.is_multiple_of(parameters.stage_slots) {
            let stage = slot / parameters.stage_slots;
            if !has_ibs || stage >= FIRST_PIPELINE {
                wins.vote_weight = self.votes.draw_weight(cx);
            }
            if !has_ibs || stage + 1 >= FIRST_PIPELINE {
                wins.eb = schedule.eb_lottery.wins(parameters.pipeline.eb_rate).next();
            }
            let delay = schedule.voting_slots.below(parameters.pipeline.voting_slots);
            schedule.next_vote = (slot + delay, wins.vote_weight);
        }
        wins
    }

    pub(super) fn act_on(&mut self, wins: Wins, slot: u64, cx: &mut Cx<'a, Pipelined>) {
        let parameters = cx.shared().parameters;
        let stage = slot / parameters.stage_slots;
        let made_none = |kind| Seen::NotGenerated { kind, slot, eb: None };
        if wins.vote_weight > 0 {
            cx.observe(Seen::LotteryWon { kind: Kind::Vote, slot, pipeline: stage, index: 0 });
        }
        if slot.is_multiple_of(parameters.stage_slots) {
            self.forget_old_votes(slot, cx);
            match wins.eb {
                Some(vrf) => self.make_eb(slot, stage + 1, vrf, cx),
                None => cx.observe(made_none(Kind::Eb)),
            }
        }
        let first_votes = match parameters.variant.has_ibs() || parameters.sim_rs_quirks {
            true => FIRST_PIPELINE,
            false => FIRST_VOTES_WITHOUT_IBS,
        };
        let (voting_slot, weight) = self.rules.schedule.next_vote;
        if slot == voting_slot
            && !(weight > 0 && stage >= first_votes && self.vote(slot, stage, weight, cx))
        {
            cx.observe(made_none(Kind::Vote));
        }
        if wins.ibs.is_empty() && parameters.variant.has_ibs() {
            cx.observe(made_none(Kind::Ib));
        }
        self.make_ibs(slot, stage + FIRST_PIPELINE, &wins.ibs, cx);
        if let Some(vrf) = wins.rb {
            self.make_rb(slot, vrf, cx);
        }
    }
}
