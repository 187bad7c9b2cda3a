//! Producing ranking blocks.

use chainsim_node::engine::Time;
use chainsim_node::network::{Peer, RelayContext};
use chainsim_node::store::Storing;

use super::Linear;
use super::attacks::planted;
use crate::node::{Cx, Node};
use crate::parameters::Variant;
use crate::seen::Seen;
use crate::store::{Eb, EbId, Endorsement, Kind, Rb, RbId, TxId};

impl<'a> Node<'a, Linear> {
    pub(super) fn try_to_produce(&mut self, slot: u64, cx: &mut Cx<'a, Linear>) {
        let parameters = cx.shared().parameters;
        let Some(vrf) = self.praos.lottery.trial(parameters.rb.rate) else { return };
        let endorsement = self.endorse_tips_eb(slot, cx);
        // A node that has not validated all that its chain endorses cannot tell what is unspent.
        let is_in_debt = match parameters.sim_rs_quirks {
            true => !self.rules.endorsed.owed.is_empty(),
            false => {
                self.praos.awaits_any_eb()
                    || endorsement.as_ref().is_some_and(|new| !self.rules.ebs.is_valid(new.eb))
            }
        };
        let txs = match !is_in_debt && endorsement.is_none() && parameters.rb.carries_txs {
            true => self.take_rb_txs(cx),
            false => Vec::new(),
        };
        let eb = if is_in_debt || parameters.variant == Variant::Praos {
            None
        } else {
            self.make_eb(slot, cx)
        };
        self.queue_rb((slot, vrf), txs, eb, endorsement, cx);
    }

    fn endorse_tips_eb(&mut self, slot: u64, cx: &mut Cx<'a, Linear>) -> Option<Endorsement> {
        let (parameters, tip) = (cx.shared().parameters, &cx.shared().store[self.praos.tip?]);
        let wait = parameters.header_diffusion * 3
            + parameters.linear.vote_stage
            + parameters.linear.diffuse_stage;
        let eb = tip.eb.filter(|_| Time::from_secs(slot) >= Time::from_secs(tip.slot) + wait)?;
        let endorsement = self.votes.endorsement(eb, cx.shared())?;
        if parameters.sim_rs_quirks {
            self.note_endorsed(eb, slot);
        }
        if self.rules.ebs.is_valid(eb) {
            self.remove_eb_txs(eb, cx);
        }
        Some(endorsement)
    }

    fn take_rb_txs(&mut self, cx: &mut Cx<'a, Linear>) -> Vec<TxId> {
        let parameters = cx.shared().parameters;
        if !parameters.tx.are_simulated {
            return vec![self.invent_tx(parameters.rb.filler_bytes, false, cx)];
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
            txs.push(self.invent_tx(parameters.eb.filler_bytes - taken, false, cx));
        }
        let (producer, store) = (cx.node(), &cx.shared().store);
        let tx_bytes = store.bytes_of(&txs);
        let bytes = match parameters.variant {
            Variant::Linear => parameters.eb.bytes.constant + tx_bytes,
            _ => parameters.eb.bytes.of(txs.len() as u64),
        };
        let (ibs, ebs) = (Vec::new(), Vec::new());
        (!txs.is_empty()).then(|| {
            EbId(cx.add(|_| Eb {
                slot,
                pipeline: 0,
                producer,
                vrf: 0,
                shard: 0,
                txs,
                tx_bytes,
                planted,
                ibs,
                ebs,
                bytes,
            }))
        })
    }

    pub(super) fn publish(&mut self, rb: RbId, cx: &mut Cx<'a, Linear>) {
        let Rb { slot, eb, .. } = cx.shared().store[rb];
        cx.observe(Seen::Generated { kind: Kind::Rb, id: rb.0 });
        cx.pause();
        let has_quirks = cx.shared().parameters.sim_rs_quirks;
        if has_quirks {
            self.store_by_slot(rb, cx);
            self.praos.announce(rb.header(), slot, cx);
        } else {
            self.rules.headers.hold(rb, cx);
            self.rules.headers.compare(rb, cx);
            self.receive_rb(rb, Peer::NONE, cx);
        }
        if let Some(eb) = eb {
            cx.observe(Seen::Generated { kind: Kind::Eb, id: eb.0 });
            self.rules.ebs.take_as_valid(eb, cx);
            planted(eb, &cx.shared().store).into_iter().for_each(|tx| _ = cx.hold(tx.item()));
            if self.withholds_ebs() {
                self.rules.attacker.iter_mut().for_each(|attacker| attacker.unshared.push(eb));
                Self::withhold(eb, cx);
            } else {
                Self::announce_own_eb(eb, cx);
            }
            if has_quirks { self.vote(eb, cx) } else { self.vote_when_safe(eb, cx) }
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
}
