//! When copies leave and arrive.
//!
//! Each direction of a link is one queue. A node's uplink works in *rounds*: it takes the first copy
//! of every queue, and those share it equally. Control messages pass the copies that wait.

use std::collections::VecDeque;

use chainsim_engine::{NodeId, Outbox, Span, Time, Traffic};

use super::messages::MessageId;
use super::{Event, Gossipsub, Packet, Task, Transfer};
use crate::Carried;

const CONTROL_BYTES: u64 = 40;
const ID_BYTES: u64 = 20;
/// Only the faults for all kinds of message lose this one.
const CONTROL_KIND: u8 = 63;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    /// It joins two peers. A fault may have broken it too lately for them to know.
    Open,
    /// It has been broken for too long, or one end has not joined.
    Closed,
    /// It serves direct messages to a node that is no peer, and is then free for another.
    Temporary,
}

/// One direction.
pub(super) struct Link {
    pub(super) peer: NodeId,
    pub(super) standing: Standing,
    pub(super) broken_since: Time,
    latency: Span,
    nanos_per_byte: f64,
    /// When the copy that has begun will have left.
    busy_until: Time,
    /// Each with whether an IWANT asked for it.
    waiting: VecDeque<(MessageId, bool)>,
}

impl Link {
    pub(super) fn to_peer(peer: NodeId, latency: Span, nanos_per_byte: f64, is_open: bool) -> Self {
        Self {
            peer,
            standing: if is_open { Standing::Open } else { Standing::Closed },
            broken_since: Time::NEVER,
            latency,
            nanos_per_byte,
            busy_until: Time::ZERO,
            waiting: VecDeque::new(),
        }
    }
}

impl<M: Carried> Gossipsub<M> {
    /// The place of a node's link to another, if it has one.
    #[inline]
    pub(super) fn find_link(&self, from: NodeId, to: NodeId) -> Option<u32> {
        self.nodes[from.index()].links.iter().position(|link| link.peer == to).map(|at| at as u32)
    }

    /// The same, where a temporary one is made if need be. It is as fast as the node's first link.
    pub(super) fn link(&mut self, from: NodeId, to: NodeId, now: Time) -> u32 {
        self.find_link(from, to).unwrap_or_else(|| {
            let [one, other] = [from, to].map(|node| self.members.label(node));
            let rng = &mut self.dice.stream(one.min(other), one.max(other));
            let (latency, links) =
                (self.paths.delay(from, to, 0, rng), &mut self.nodes[from.index()].links);
            let pace = links.first().map_or(0.0, |link| link.nanos_per_byte);
            let new =
                Link { standing: Standing::Temporary, ..Link::to_peer(to, latency, pace, true) };
            let is_free = |link: &Link| {
                link.standing == Standing::Temporary
                    && link.waiting.is_empty()
                    && link.busy_until <= now
            };
            let place = links.iter().position(is_free).unwrap_or(links.len());
            links.splice(place..links.len().min(place + 1), [new]);
            place as u32
        })
    }

    /// Queues a copy. Call [`start_round`](Self::start_round) after the last.
    #[inline]
    pub(super) fn enqueue(&mut self, from: NodeId, place: u32, id: MessageId, is_answer: bool) {
        let node = &mut self.nodes[from.index()];
        let waiting = &mut node.links[place as usize].waiting;
        if waiting.is_empty() {
            node.busy_links.push(place);
        }
        waiting.push_back((id, is_answer));
        self.waiting += 1;
        let message = self.messages.get(id);
        message.references += 1;
        let (kind, bytes) = (message.kind, message.bytes);
        self.traffic.get_or_insert(Traffic { kind, copies: 0, bytes }).copies += 1;
    }

    /// Takes back a copy that has not begun.
    pub(super) fn withdraw(&mut self, Transfer { from, to, id, .. }: Transfer) {
        let node = &mut self.nodes[from.index()];
        let is_to_peer = |&place: &u32| node.links[place as usize].peer == to;
        let Some(at) = node.busy_links.iter().position(is_to_peer) else { return };
        let waiting = &mut node.links[node.busy_links[at] as usize].waiting;
        if let Some(place) = waiting.iter().rposition(|copy| copy.0 == id) {
            waiting.remove(place);
            if waiting.is_empty() {
                node.busy_links.remove(at);
            }
            self.waiting -= 1;
            self.messages.release(id);
        }
    }

    pub(super) fn on_round_due(&mut self, out: &mut impl Outbox<Packet>, from: NodeId) {
        let node = &mut self.nodes[from.index()];
        if node.next_round <= out.now() {
            node.next_round = Time::NEVER;
            self.start_round(out, from);
        }
    }

    /// Sends what can leave now, and plans the next round.
    pub(super) fn start_round(&mut self, out: &mut impl Outbox<Packet>, from: NodeId) {
        let now = out.now();
        loop {
            let node = &mut self.nodes[from.index()];
            let free =
                node.busy_links.iter().map(|&place| node.links[place as usize].busy_until).min();
            let Some(time) = free.map(|free| free.max(node.round_end)) else { return };
            if time <= now {
                self.send_round(out, from);
                continue;
            } else if time < node.next_round {
                node.next_round = time;
                self.post(out, from, time, Event::Task(Task::Round(from)));
            }
            return;
        }
    }

    fn send_round(&mut self, out: &mut impl Outbox<Packet>, from: NodeId) {
        let (now, node) = (out.now(), &mut self.nodes[from.index()]);
        let mut copies = Vec::with_capacity(node.busy_links.len());
        node.busy_links.retain(|&place| {
            let link = &mut node.links[place as usize];
            if let Some((id, is_answer)) = link.waiting.pop_front_if(|_| link.busy_until <= now) {
                let copy = Transfer { from, to: link.peer, id, is_answer };
                copies.push((self.messages.get(id).bytes, place, copy));
            }
            !link.waiting.is_empty()
        });
        self.waiting -= copies.len();
        if !node.is_up() {
            return copies.iter().for_each(|(.., copy)| self.messages.release(copy.id));
        }
        copies.sort_by_key(|copy| copy.0);
        let total = copies.iter().fold(0u64, |sum, copy| sum.saturating_add(copy.0));
        let (end, span) = self.ports.send(from, total, 1, now);
        let start = Time::from_nanos(end.nanos() - span.nanos()).max(now);
        node.round_end = end;
        node.bytes[0] = node.bytes[0].saturating_add(total);
        let mut sent_before = 0.0;
        for (left_over, &(bytes, place, copy)) in (1..=copies.len()).rev().zip(&copies) {
            // When it has left, each larger one has sent as much as it has.
            let share = (sent_before + bytes as f64 * left_over as f64) / total.max(1) as f64;
            sent_before += bytes as f64;
            let node = &mut self.nodes[from.index()];
            let link = &mut node.links[place as usize];
            let on_link = link.nanos_per_byte * bytes as f64;
            let window = Span::from_nanos((span.nanos() as f64 * share).max(on_link) as u64);
            link.busy_until = start + window;
            let time = link.busy_until + link.latency + self.faults.delay(from, copy.to);
            match self.faults.draws_loss(
                from,
                copy.to,
                self.messages.get(copy.id).kind,
                &mut node.rng,
            ) {
                true => self.messages.release(copy.id),
                false => {
                    self.ports.note_window(window);
                    self.post(out, from, time, Event::Reaching(copy, window));
                }
            }
        }
    }

    /// Sends a control message with that many ids. Returns when it arrives, unless it is lost.
    #[inline]
    pub(super) fn send_control(
        &mut self,
        from: NodeId,
        place: u32,
        ids: usize,
        now: Time,
    ) -> Option<Time> {
        let (node, bytes) = (&mut self.nodes[from.index()], CONTROL_BYTES + ID_BYTES * ids as u64);
        node.control_end = node.control_end.max(now) + self.ports.send(from, bytes, 1, now).1;
        node.bytes[0] = node.bytes[0].saturating_add(bytes);
        let Link { peer, busy_until, latency, .. } = node.links[place as usize];
        let time = node.control_end.max(busy_until) + latency + self.faults.delay(from, peer);
        if self.faults.draws_loss(from, peer, CONTROL_KIND, &mut node.rng) {
            return None;
        }
        let receiver = &mut self.nodes[peer.index()];
        receiver.control_bytes += if receiver.is_up() { bytes } else { 0 };
        Some(time)
    }

    /// When a copy is through its receiver's downlink. Control messages wait for none, so it carries
    /// their bytes with the next copy.
    #[inline]
    pub(super) fn take_in(&mut self, copy: Transfer, window: Span, now: Time) -> Time {
        let node = &mut self.nodes[copy.to.index()];
        if !node.is_up() {
            return now;
        }
        let bytes = self
            .messages
            .get(copy.id)
            .bytes
            .saturating_add(std::mem::take(&mut node.control_bytes));
        node.bytes[1] = node.bytes[1].saturating_add(bytes);
        self.ports.receive(copy.to, bytes, window, now)
    }
}
