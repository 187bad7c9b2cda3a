//! Voting on endorser blocks.

use chainsim_node::engine::Time;

use super::{Linear, VOTE};
use crate::node::task::Task;
use crate::node::{Cx, Node};
use crate::seen::{Refusal, Seen};
use crate::shared::Shared;
use crate::store::{Bundle, BundleId, EbId, Kind};

/// By then an equivocation would have been heard of.
fn gate(eb: EbId, Shared { parameters, store, .. }: &Shared<'_>) -> Time {
    Time::from_secs(store[eb].slot) + parameters.header_diffusion * 3
}

/// Its own instant is in time.
fn deadline(eb: EbId, shared: &Shared<'_>) -> Time {
    gate(eb, shared) + shared.parameters.linear.vote_stage
}

impl<'a> Node<'a, Linear> {
    pub(super) fn vote_when_safe(&mut self, eb: EbId, cx: &mut Cx<'a, Linear>) {
        let gate = gate(eb, cx.shared());
        if cx.now() < gate {
            cx.set_timer(gate, Task::timer(eb.0, VOTE));
        } else {
            self.vote(eb, cx);
        }
    }

    pub(super) fn vote(&mut self, eb: EbId, cx: &mut Cx<'a, Linear>) {
        let (slot, weight) = (cx.shared().store[eb].slot, self.votes.draw_weight(cx));
        if weight > 0 {
            cx.observe(Seen::LotteryWon { kind: Kind::Vote, slot, pipeline: 0, index: 0 });
            let is_second = self.votes.cast_in(slot, &cx.shared().store).is_some();
            match self.refusal(eb, cx) {
                Some(reason) => cx.observe(Seen::VoteRefused { slot, pipeline: 0, eb, reason }),
                None if is_second && !cx.shared().parameters.sim_rs_quirks => {}
                None => return self.votes.cast(slot, 0, vec![(eb, weight)], cx),
            }
        }
        cx.observe(Seen::NotGenerated { kind: Kind::Vote, slot, eb: Some(eb) });
    }

    fn refusal(&self, eb: EbId, cx: &Cx<'a, Linear>) -> Option<Refusal> {
        let (parameters, store) = (cx.shared().parameters, &cx.shared().store);
        if self.rules.ebs.checked_at(eb) > deadline(eb, cx.shared()) {
            return Some(Refusal::LateEb);
        }
        let Some(tip) = self.praos.tip.filter(|&tip| store[tip].eb == Some(eb)) else {
            return Some(Refusal::WrongEb);
        };
        let header_deadline = Time::from_secs(store[eb].slot) + parameters.header_diffusion;
        (self.rules.headers.accepted_at(tip) >= header_deadline).then_some(Refusal::LateRbHeader)
    }

    /// Sends a vote that is made, unless that took it past the deadline.
    pub(super) fn finish_vote(&mut self, bundle: BundleId, cx: &mut Cx<'a, Linear>) {
        let Bundle { slot, ref votes, .. } = cx.shared().store[bundle];
        let eb = votes[0].0;
        if cx.now() <= deadline(eb, cx.shared()) || cx.shared().parameters.sim_rs_quirks {
            return self.votes.publish(bundle, cx);
        }
        cx.observe(Seen::VoteRefused { slot, pipeline: 0, eb, reason: Refusal::LateEb });
        cx.observe(Seen::NotGenerated { kind: Kind::Vote, slot, eb: Some(eb) });
    }

    /// Only the child of an EB's RB can endorse it, and a node's chain never gets shorter.
    pub(super) fn forget_old_votes(&mut self, cx: &Cx<'a, Linear>) {
        let store = &cx.shared().store;
        let height = store.height(self.praos.tip);
        self.votes.forget(|eb| {
            let mut rbs = store.rbs_of(store[eb].slot).map(|rb| &store[rb]);
            rbs.any(|rb| rb.eb == Some(eb) && rb.height < height)
        });
    }
}
