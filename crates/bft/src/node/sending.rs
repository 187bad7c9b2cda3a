//! Sending: sizes, broadcast and gossip, and nodes that are silent or slow.

use std::rc::Rc;

use chainsim_engine::{NodeId, Span};
use chainsim_network::{Links, Parcel};
use chainsim_node::Flood;

use super::{Cx, Host};
use crate::block::Block;
use crate::message::{Kind, Message};
use crate::record::Seen;

const DIGEST_BYTES: u64 = 40;

pub(super) fn check_time(message: &Message, cx: &Cx<'_>) -> Span {
    let costs = &cx.shared().model.settings.cpu;
    match message.kind {
        Kind::Proposal | Kind::Decided if !message.is_bare => {
            costs.message_check.0
                + message.block().map_or(Span::ZERO, |block| cx.shared().model.check_time(block))
        }
        _ => costs.message_check.0,
    }
}

/// How a node's message travels; none if it is silent.
fn parcel(message: &Message, bytes: u64, cx: &mut Cx<'_>) -> Option<Parcel> {
    let check = if cx.shared().checks_apart { Span::ZERO } else { check_time(message, cx) };
    let model = cx.shared().model;
    let lag = model.conduct[cx.node().index()].lag(cx.rng())?;
    Some(Parcel { lag: check + lag, ..Parcel::of(bytes) })
}

/// A node passes a message on at its first receipt, before any check. Returns whether it is new to
/// the node, and for it.
pub(super) fn forward_if_new(message: &Message, sender: NodeId, cx: &mut Cx<'_>) -> bool {
    let (me, Some(flood)) = (cx.node(), &message.flood) else { return true };
    let world = cx.shared();
    let peers = &world.graphs[message.epoch as usize][me.index()];
    let hop = flood.reach([sender, me], peers, cx.network());
    if message.kind == Kind::Proposal && hop.count > 0 {
        cx.observe(Seen::Hops(hop.count));
    }
    pass_on(message, &hop.receivers, flood.bytes, cx);
    hop.is_new
}

fn pass_on(message: &Message, receivers: &[NodeId], bytes: u64, cx: &mut Cx<'_>) {
    let Some(parcel) = parcel(message, bytes, cx).filter(|_| !receivers.is_empty()) else { return };
    let (me, (network, out)) = (cx.node(), cx.network_mut());
    network.send_to(out, me, receivers, message.clone(), parcel);
    cx.observe(Seen::Copies { kind: message.kind, copies: receivers.len() as u64, bytes });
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

    /// Announces a decided block to the members, and to those that it makes members. Where messages
    /// queue, the block is not sent to the members a second time.
    pub(super) fn announce(&mut self, round: u32, block: &Rc<Block>) {
        let message = Message::with_block(Kind::Decided, round, block, Vec::new());
        self.broadcast(Message { is_bare: self.cx.network().has_queues(), ..message.clone() });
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

    /// To one node: straight, or by the quickest way through a mesh.
    pub(crate) fn send(&mut self, to: NodeId, message: Message) {
        let bytes = self.payload_bytes(&message);
        self.post(Some(to), message, bytes, Span::ZERO);
    }

    fn payload_bytes(&self, message: &Message) -> u64 {
        let is_chained = self.state.config.algorithm == crate::Algorithm::HotStuff;
        match message.kind {
            Kind::Proposal | Kind::Decided if !message.is_bare => {
                message.block().map_or(0, |block| block.bytes)
            }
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
        if self.stake(from) == 0 && !matches!(message.kind, Kind::Decided | Kind::Config) {
            return;
        }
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
        let is_routed = || matches!(self.cx.network(), Links::Graph(_));
        if model.network.has_hops() && (to.is_none() || is_routed()) {
            message.flood = Some(Rc::new(Flood::new(to, bytes, &model.network)));
            forward_if_new(&message, from, self.cx);
            return;
        }
        let (parcel, kind) = (Parcel { lag: parcel.lag + lag, ..parcel }, message.kind);
        let members = &self.state.config.members;
        let copies = if to.is_none() && face.is_none() && members.len() == model.conduct.len() {
            let (network, out) = self.cx.network_mut();
            network.send_to_all(out, from, message, parcel);
            members.len() - 1
        } else {
            let sides = &self.cx.shared().sides;
            let hears = |&node: &NodeId| {
                node != from && face.is_none_or(|face| sides.hears(node, Some(face), from, face))
            };
            let named = if to.is_some() { to.as_slice() } else { members };
            let receivers: Vec<_> = named.iter().copied().filter(hears).collect();
            let (network, out) = self.cx.network_mut();
            network.send_to(out, from, &receivers, message, parcel);
            receivers.len()
        };
        self.cx.observe(Seen::Copies { kind, copies: copies as u64, bytes });
    }
}
