//! Sending: sizes, broadcast and gossip, and nodes that are silent or slow.

use std::cell::Cell;
use std::rc::Rc;

use chainsim_engine::{Delivery, NodeId, Span};
use chainsim_network::Parcel;

use super::{Cx, Host};
use crate::block::Block;
use crate::message::{Flood, Kind, Message};
use crate::record::Seen;
use crate::settings::Conduct;

const DIGEST_BYTES: u64 = 40;

pub(super) fn check_time(message: &Message, cx: &Cx<'_>) -> Span {
    let costs = &cx.shared().model.settings.cpu;
    match message.kind {
        Kind::Proposal | Kind::Decided => costs.message_check.0 + costs.block_check.0,
        _ => costs.message_check.0,
    }
}

/// How a node's message travels; none if it is silent.
fn parcel(message: &Message, bytes: u64, cx: &mut Cx<'_>) -> Option<Parcel> {
    let check = if cx.shared().checks_apart { Span::ZERO } else { check_time(message, cx) };
    match cx.shared().model.conduct[cx.node().index()] {
        Conduct::Silent => None,
        Conduct::Slow(by) => Some(Parcel { bytes, lag: check + by.sample_span(cx.rng()) }),
        _ => Some(Parcel { bytes, lag: check }),
    }
}

/// A node forwards a gossiped message at its first receipt, before any check. Returns whether the
/// message is new to it.
pub(super) fn forward_if_new(message: &Message, cx: &mut Cx<'_>) -> bool {
    let (from, Some(flood)) = (cx.node(), &message.flood) else { return true };
    if flood.reached[from.index()].replace(true) {
        return false;
    }
    let Some(parcel) = parcel(message, flood.bytes, cx) else { return true };
    let (skips, mut copies) = (cx.shared().model.network.skips_copies(), 0);
    let graph = cx.shared().graphs[message.epoch as usize].clone();
    for &to in &graph[from.index()] {
        if !(skips && flood.reached[to.index()].get()) {
            let (network, out) = cx.network_mut();
            network.send_parcel(out, Delivery { from, to, message: message.clone() }, parcel);
            copies += 1;
        }
    }
    cx.observe(Seen::Copies { kind: message.kind, copies, bytes: flood.bytes });
    true
}

impl Host<'_, '_> {
    pub(crate) fn broadcast(&mut self, message: Message) {
        self.broadcast_late(message, Span::ZERO);
    }

    /// Under gossip it is not late.
    pub(crate) fn broadcast_late(&mut self, message: Message, lag: Span) {
        let bytes = self.payload_bytes(&message);
        self.post(None, message, bytes, lag);
    }

    /// Announces a decided block to the members, and to those that it makes members.
    pub(super) fn announce(&mut self, round: u32, block: &Rc<Block>) {
        let message = Message::with_block(Kind::Decided, round, block, Vec::new());
        self.broadcast(message.clone());
        if block.config != block.epoch {
            let next = self.cx.shared().configs[block.config as usize].clone();
            for &node in &next.members {
                if !self.state.config.has(node) {
                    self.send(node, message.clone());
                }
            }
        }
    }

    /// A vote of PBFT or BigFoot.
    pub(crate) fn broadcast_vote(&mut self, kind: Kind, round: u32, block: &Block) {
        let bytes = if self.settings().votes_carry_block { block.bytes } else { DIGEST_BYTES };
        self.post(None, Message::new(kind, round, block.digest), bytes, Span::ZERO);
    }

    /// Straight to one node, even under gossip.
    pub(crate) fn send(&mut self, to: NodeId, message: Message) {
        let bytes = self.payload_bytes(&message);
        self.post(Some(to), message, bytes, Span::ZERO);
    }

    fn payload_bytes(&self, message: &Message) -> u64 {
        let is_chained = self.state.config.algorithm == crate::Algorithm::HotStuff;
        match message.kind {
            Kind::Proposal | Kind::Decided => message.block().map_or(0, |block| block.bytes),
            Kind::RoundChange if !is_chained => {
                let blocks = message.reports().iter().filter_map(|report| {
                    report
                        .certificate
                        .as_ref()
                        .map(|certificate| &certificate.block)
                        .or(report.vote.as_ref())
                });
                blocks.map(|block| block.bytes).sum()
            }
            Kind::Config => {
                self.settings().switching.spread.map_or(0, |spread| spread.size.0 as u64)
            }
            _ => DIGEST_BYTES,
        }
    }

    fn post(&mut self, to: Option<NodeId>, message: Message, payload_bytes: u64, lag: Span) {
        let (from, face, tip, model) =
            (self.state.me, self.state.face, &self.state.tip, self.cx.shared().model);
        let mut message = Message {
            author: from,
            face,
            epoch: tip.config,
            height: tip.height + 1,
            flood: None,
            ..message
        };
        let bytes = payload_bytes.saturating_add(model.settings.message_base_size.0 as u64);
        let Some(parcel) = parcel(&message, bytes, self.cx) else { return };
        self.cx.observe(Seen::sent(&message, to, bytes));
        if to.is_none() && model.network.gossips() {
            message.flood = Some(Rc::new(Flood {
                reached: vec![Cell::new(false); model.conduct.len()],
                bytes,
            }));
            forward_if_new(&message, self.cx);
            return;
        }
        let (parcel, kind) = (Parcel { lag: parcel.lag + lag, ..parcel }, message.kind);
        let members = &self.state.config.members;
        let copies = if to.is_none() && face.is_none() && members.len() == model.conduct.len() {
            let (network, out) = self.cx.network_mut();
            network.broadcast_parcel(out, from, message, parcel);
            members.len() - 1
        } else {
            let sides = &self.cx.shared().sides;
            let hears = |&node: &NodeId| {
                node != from && face.is_none_or(|face| sides.hears(node, Some(face), from, face))
            };
            let named = if to.is_some() { to.as_slice() } else { members };
            let receivers: Vec<_> = named.iter().copied().filter(hears).collect();
            let (network, out) = self.cx.network_mut();
            match receivers[..] {
                [to] => network.send_parcel(out, Delivery { from, to, message }, parcel),
                _ => network.multicast_parcel(out, from, &receivers, message, parcel),
            }
            receivers.len()
        };
        self.cx.observe(Seen::Copies { kind, copies: copies as u64, bytes });
    }
}
