//! Producing and diffusing ranking blocks.

use chainsim_engine::Time;
use chainsim_network::{Peer, RelayContext};

use super::attacks::planted;
use super::{HAS_BODY, HAS_EB, Linear};
use crate::node::{Cx, Node};
use crate::parameters::Variant;
use crate::praos::{missed_parent, rivals};
use crate::seen::{Seen, TaskKind};
use crate::store::{Eb, EbId, Endorsement, Kind, Rb, RbId, TxId};
use crate::task::Task;

impl<'a> Node<'a, Linear> {
    pub(super) fn try_to_produce(&mut self, slot: u64, cx: &mut Cx<'a, Linear>) {
        let parameters = cx.shared().parameters;
        let Some(vrf) = self.praos.lottery.trial(parameters.rb.rate) else { return };
        let endorsement = self.endorse_tips_eb(slot, cx);
        let is_in_debt = self.rules.ebs.owes_any();
        let txs = match !is_in_debt && endorsement.is_none() && parameters.rb.carries_txs {
            true => self.take_rb_txs(cx),
            false => Vec::new(),
        };
        let eb = if is_in_debt { None } else { self.make_eb(slot, cx) };
        let (producer, parent, store) = (cx.node(), self.praos.tip, &mut cx.shared_mut().store);
        let tx_bytes = store.bytes_of(&txs);
        // As in sim-rs, the certificate is left out of the size.
        let bytes = parameters.rb.header_bytes + tx_bytes;
        let rb = store.add_rb(|_| Rb {
            slot,
            producer,
            vrf,
            parent,
            txs,
            tx_bytes,
            bytes,
            eb,
            endorsement,
        });
        cx.observe(Seen::LotteryWon { kind: Kind::Rb, slot, pipeline: 0, index: 0 });
        Task::own(TaskKind::GenRb, rb.0).queue(cx);
    }

    fn endorse_tips_eb(&mut self, slot: u64, cx: &mut Cx<'a, Linear>) -> Option<Endorsement> {
        let (parameters, tip) = (cx.shared().parameters, &cx.shared().store[self.praos.tip?]);
        let wait = parameters.header_diffusion * 3
            + parameters.linear.vote_stage
            + parameters.linear.diffuse_stage;
        let eb = tip.eb.filter(|_| Time::from_secs(slot) >= Time::from_secs(tip.slot) + wait)?;
        let endorsement = self.votes.endorsement(eb, cx.shared())?;
        if self.rules.ebs.note_endorsed(eb, slot) {
            self.remove_eb_txs(eb, cx);
        }
        Some(endorsement)
    }

    fn take_rb_txs(&mut self, cx: &mut Cx<'a, Linear>) -> Vec<TxId> {
        let parameters = cx.shared().parameters;
        if !parameters.tx.are_simulated {
            return vec![self.invent_tx(parameters.rb.filler_bytes, cx)];
        }
        let txs = self.sample_txs(parameters.rb.max_tx_bytes, cx);
        self.remove_txs(&txs, cx);
        txs
    }

    /// The transactions are copied, and stay in the mempool. An empty EB is not made.
    fn make_eb(&mut self, slot: u64, cx: &mut Cx<'a, Linear>) -> Option<EbId> {
        let parameters = cx.shared().parameters;
        let mut txs = self.plant_txs(slot, cx);
        let (planted, taken) = (txs.len(), cx.shared().store.bytes_of(&txs));
        if parameters.tx.are_simulated {
            txs.extend(self.sample_txs(parameters.eb.max_tx_bytes.saturating_sub(taken), cx));
        } else if parameters.eb.filler_bytes > taken {
            txs.push(self.invent_tx(parameters.eb.filler_bytes - taken, cx));
        }
        let (producer, store) = (cx.node(), &mut cx.shared_mut().store);
        let tx_bytes = store.bytes_of(&txs);
        let bytes = match parameters.variant {
            Variant::Linear => parameters.eb.bytes.constant + tx_bytes,
            _ => parameters.eb.bytes.of(txs.len() as u64),
        };
        let (ibs, ebs) = (Vec::new(), Vec::new());
        (!txs.is_empty()).then(|| {
            store.add_eb(|_| Eb {
                slot,
                pipeline: 0,
                producer,
                shard: 0,
                txs,
                tx_bytes,
                planted,
                ibs,
                ebs,
                bytes,
            })
        })
    }

    pub(super) fn publish(&mut self, rb: RbId, cx: &mut Cx<'a, Linear>) {
        let Rb { slot, eb, .. } = cx.shared().store[rb];
        cx.observe(Seen::Generated { kind: Kind::Rb, id: rb.0 });
        cx.pause();
        self.store_rb(rb, cx);
        self.praos.announce(rb.header(), slot, cx);
        if let Some(eb) = eb {
            cx.observe(Seen::Generated { kind: Kind::Eb, id: eb.0 });
            self.rules.ebs.take_as_valid(eb, cx);
            planted(eb, &cx.shared().store).into_iter().for_each(|tx| _ = cx.hold(tx.item()));
            if self.withholds_ebs() {
                cx.shared_mut().withheld.push(eb);
                Self::withhold(eb, cx);
            } else {
                Self::announce_own_eb(eb, cx);
            }
            self.vote(eb, cx);
        }
    }

    pub(super) fn announce_own_eb(eb: EbId, cx: &mut Cx<'a, Linear>) {
        let txs = planted(eb, &cx.shared().store);
        for item in std::iter::once(eb.item()).chain(txs.into_iter().map(TxId::item)) {
            if cx.holds(item) {
                cx.announce(item, Peer::NONE);
            }
        }
    }

    pub(super) fn accept_header(
        &mut self,
        rb: RbId,
        from: Peer,
        note: u8,
        cx: &mut Cx<'a, Linear>,
    ) {
        let store = &cx.shared().store;
        let Rb { slot, vrf, eb, .. } = store[rb];
        // A node's own RB takes no part in the battle.
        let accepted = rivals(rb, store)
            .filter(|&other| store[other].producer != cx.node() && cx.holds(other.header()));
        let best = accepted.min_by_key(|&other| store[other].vrf);
        if cx.holds(rb.header()) || best.is_some_and(|best| store[best].vrf <= vrf) {
            return;
        }
        if let Some(loser) = best {
            self.displace(loser, cx);
        }
        self.hold_header(rb, cx);
        self.praos.peer_has(from, slot, cx);
        cx.announce(rb.header(), from);
        if note & HAS_BODY != 0 {
            // As in sim-rs, so the first body announcement to follow causes a second download.
            cx.request_forgetfully(rb.item(), 0, from);
        }
        if let Some(eb) = eb {
            self.rules.ebs.request_named(eb, (note & HAS_EB != 0).then_some(from), cx);
        }
    }

    fn displace(&mut self, loser: RbId, cx: &mut Cx<'a, Linear>) {
        if let Some(endorsement) =
            cx.shared().store[loser].endorsement.as_ref().filter(|_| cx.holds(loser.item()))
        {
            self.rules.ebs.release_debt(endorsement.eb);
        }
        cx.forget(loser.header());
        self.praos.discard(loser, cx);
    }

    pub(super) fn accept_body(&mut self, rb: RbId, from: Peer, cx: &mut Cx<'a, Linear>) {
        let Rb { slot, ref endorsement, .. } = cx.shared().store[rb];
        if let Some(endorsement) = endorsement {
            self.rules.ebs.note_endorsed(endorsement.eb, slot);
        }
        self.store_rb(rb, cx);
        self.praos.announce(rb.item(), slot, cx);
        if let Some(parent) = missed_parent(rb, cx) {
            let next = if cx.holds(parent.header()) { parent.item() } else { parent.header() };
            cx.request_forgetfully(next, 0, from);
        }
    }

    fn store_rb(&mut self, rb: RbId, cx: &mut Cx<'a, Linear>) {
        self.hold_header(rb, cx);
        self.praos.store(rb, cx);
        let store = &cx.shared().store;
        let eb = store[rb].endorsement.as_ref().map(|e| e.eb).filter(|eb| cx.holds(eb.item()));
        let spent = [&store[rb].txs[..], eb.map_or(&[], |eb| &store[eb].txs)].concat();
        self.remove_txs(&spent, cx);
    }

    fn hold_header(&mut self, rb: RbId, cx: &mut Cx<'a, Linear>) {
        if cx.hold(rb.header()) {
            let accepted = &mut self.rules.accepted;
            accepted.resize(accepted.len().max(rb.0 as usize + 1), Time::NEVER);
            accepted[rb.0 as usize] = cx.now();
        }
    }
}
