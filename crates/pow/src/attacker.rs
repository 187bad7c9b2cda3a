//! Carries out a [`Behaviour`]: a private branch beside the public one.
//!
//! An attacker connects its own block only when it publishes it, so that its fork choice sees
//! the public chain alone.

use std::collections::VecDeque;

use chainsim_engine::Context;
use chainsim_ledger::BlockId;

use crate::diffusion::Diffusion;
use crate::miner::Miner;
use crate::record::Seen;
use crate::{Behaviour, Move, Situation, Trials};

pub(crate) struct Attacker {
    pub(crate) behaviour: Box<dyn Behaviour>,
    /// The best published chain that it knows.
    pub(crate) public_tip: BlockId,
    pub(crate) withheld: VecDeque<BlockId>,
    is_resting: bool,
}

impl Attacker {
    pub(crate) fn new(behaviour: Box<dyn Behaviour>) -> Self {
        Self {
            behaviour,
            public_tip: BlockId::default(),
            withheld: VecDeque::new(),
            is_resting: false,
        }
    }
}

impl<D: Diffusion> Miner<'_, D> {
    /// Asks the behaviour what to do, and does it.
    pub(crate) fn scheme(&mut self, has_just_mined: bool, cx: &mut Context<Self>) {
        let (Some(attacker), tree) = (&mut self.attacker, &cx.shared().tree) else { return };
        let (own_tip, public_tip) = (self.tip, attacker.public_tip);
        let fork = tree.header(tree.common_ancestor(own_tip, public_tip)).height;
        let [own, public] = [own_tip, public_tip].map(|tip| tree.header(tip).height - fork);
        let situation =
            Situation { has_just_mined, own, public, withheld: attacker.withheld.len() as u64 };
        let mut trials = Trials::default();
        let decision = attacker.behaviour.decide(&situation, &mut trials);
        if let Some(name) = attacker.behaviour.trial_name() {
            if trials.is_branch_counted && own > 0 {
                cx.observe(Seen::Attempted { name, first: tree.ancestor(own_tip, own - 1) });
            }
            if trials.count > 0 {
                cx.observe(Seen::Tried { name, trials });
            }
        }
        match decision {
            Move::Wait => {}
            Move::Release(count) => {
                for _ in 0..count.min(situation.withheld) {
                    let block = attacker.withheld.pop_front().expect("it withholds that many");
                    attacker.public_tip = Self::publish_late(attacker.public_tip, block, cx);
                }
            }
            Move::Adopt => {
                attacker.withheld.clear();
                self.adopt(public_tip, cx);
            }
        }
        self.rest_or_mine(cx);
    }

    /// The run changes its hash rate, as that changes everyone's share.
    pub(crate) fn rest_or_mine(&mut self, cx: &mut Context<Self>) {
        let Some(attacker) = &mut self.attacker else { return };
        let (me, now, chain) = (cx.node(), cx.now(), cx.shared_mut());
        let difficulty = chain.facts[self.tip].outlook.difficulty_at(now);
        let rests = !attacker
            .behaviour
            .mines(difficulty / chain.tree.ancestry(self.tip).genesis().difficulty);
        if std::mem::replace(&mut attacker.is_resting, rests) != rests {
            chain.hops.push((me, rests));
            cx.pause();
        }
    }
}
