//! Carries out a behaviour.
//!
//! An attacker connects its own block only when it publishes it, so that its fork choice sees
//! the public chain alone.

use chainsim_node::engine::Context;
use chainsim_node::forks::BlockChannel;

use super::Miner;
use crate::behaviour::{Move, Situation, Trials};
use crate::seen::Seen;

impl<C: BlockChannel> Miner<'_, C> {
    /// Asks the behaviour what to do, and does it.
    pub(super) fn follow_behaviour(&mut self, has_just_mined: bool, cx: &mut Context<Self>) {
        let (Some(attacker), tree) = (&mut self.attacker, &cx.shared().store.tree) else { return };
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
        if std::mem::replace(&mut attacker.tilt, trials.tilt) != trials.tilt {
            cx.observe(Seen::Tilts(trials.tilt));
            cx.pause();
        }
        match decision {
            Move::Wait => {}
            Move::Release(count) => {
                for block in Vec::from_iter(
                    attacker.withheld.drain(..count.min(situation.withheld) as usize),
                ) {
                    let tip = self.publish_late(block, cx);
                    self.attacker.iter_mut().for_each(|attacker| attacker.public_tip = tip);
                }
            }
            Move::Adopt => {
                attacker.withheld.clear();
                self.adopt(public_tip, cx);
            }
        }
        self.rest_or_mine(cx);
    }

    /// The director changes its hash rate, as that changes everyone's share.
    pub(super) fn rest_or_mine(&mut self, cx: &mut Context<Self>) {
        let (Some(attacker), store) = (&mut self.attacker, &cx.shared().store) else { return };
        let difficulty = store.facts[self.tip].outlook.difficulty_at(cx.now());
        let rests = !attacker
            .behaviour
            .mines(difficulty / store.tree.ancestry(self.tip).genesis().difficulty);
        if std::mem::replace(&mut attacker.is_resting, rests) != rests {
            cx.observe(Seen::Rests(rests));
            cx.pause();
        }
    }
}
