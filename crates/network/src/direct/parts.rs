//! The direct network in parts, each for a range of nodes.
//!
//! The sender's part draws every copy's arrival. It hands each other part that one's copies, as
//! one entry.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use chainsim_engine::{Crossing, Division, NodeId, Outbox, Span, Stamp, Threads, Time};

use super::walk::{Packet, Route, Walk};
use super::{Direct, Traffic};
use crate::Usage;

/// With fewer nodes in a part, a window has too little work to be worth the meeting at its end.
const FEW_NODES: usize = 128;
const SHORT_LOOKAHEAD: Span = Span::from_millis(1);
const MAX_PARTS: usize = 64;

#[derive(Clone)]
pub(super) struct Part {
    index: usize,
    /// Each part's first node, and then the number of nodes.
    starts: Vec<u32>,
    /// By sending part, then by receiving part: the walks of the crossings under way, in order.
    mail: Arc<[Mutex<VecDeque<Walk>>]>,
}

impl Part {
    pub(super) fn nodes(&self) -> usize {
        (self.starts[self.index + 1] - self.starts[self.index]) as usize
    }

    fn of(&self, node: NodeId) -> usize {
        self.starts.partition_point(|&start| start <= node.0) - 1
    }

    fn mailbox(&self, from: usize, to: usize) -> MutexGuard<'_, VecDeque<Walk>> {
        self.mail[from * (self.starts.len() - 1) + to].lock().expect("no part has panicked")
    }

    /// Where a part takes up a broadcast that reaches all nodes at once, from `first` on.
    fn in_step(&self, part: usize, first: NodeId, stamp: Stamp) -> Option<(Stamp, NodeId)> {
        let next = self.starts[part] + u32::from(self.starts[part] == stamp.key.origin().0);
        let stamp = || Stamp { key: stamp.key.plus(next - first.0), ..stamp };
        (next < self.starts[part + 1]).then(|| (stamp(), NodeId(next)))
    }
}

impl Direct {
    /// No message between any two nodes is quicker than the lookahead.
    pub(crate) fn split(&mut self, threads: &Threads) -> Option<Division<Self>> {
        let least_nodes = if threads.is_eager() { 1 } else { FEW_NODES };
        let count = threads.most().min(MAX_PARTS).min(self.nodes as usize / least_nodes);
        if count < 2 || self.ports().is_some_and(|ports| !ports.bandwidths.are_steady()) {
            return None;
        }
        let lookahead = self.latencies.least().min(self.least_change) + self.overhead;
        if lookahead < if threads.is_eager() { Span::NANOSECOND } else { SHORT_LOOKAHEAD } {
            return None;
        }
        let starts = (0..=count).map(|part| (self.nodes as usize * part / count) as u32).collect();
        let mail = (0..count * count).map(|_| Mutex::default()).collect();
        let first = Part { index: 0, starts, mail };
        let group_of = NodeId::all(self.nodes as usize).map(|node| first.of(node) as u8).collect();
        let part = |index| Self {
            end: first.starts[index + 1],
            part: Some(Box::new(Part { index, ..first.clone() })),
            ..self.clone()
        };
        let others = (1..count).map(part).collect();
        *self = part(0);
        Some(Division { group_of, lookahead, others })
    }

    /// Gives each part its copies of a message.
    #[inline(never)]
    pub(super) fn share_out<M: Clone>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        stamp: Stamp,
        Packet { message, route }: Packet<M>,
    ) {
        let part = self.part.take().expect("the network is in parts");
        let whole = route.walk().map(|index| {
            self.free_walks.push(index);
            std::mem::take(&mut self.walks[index as usize])
        });
        for (to, range) in part.starts.windows(2).enumerate() {
            let is_here = |node: NodeId| (range[0]..range[1]).contains(&node.0);
            let share = match (route, &whole) {
                (Route::One { to, .. }, _) => is_here(to).then_some((stamp, route, None)),
                (Route::From(first), _) => (part.in_step(to, first, stamp))
                    .map(|(stamp, next)| (stamp, Route::From(next), None)),
                (_, whole) => whole.as_ref().and_then(|whole| {
                    let in_step = whole.next.and_then(|first| part.in_step(to, first, stamp));
                    let legs =
                        Vec::from_iter(whole.legs.iter().filter(|leg| is_here(leg.to)).copied());
                    let stamp = in_step.map(|step| step.0).or(legs.last().map(|leg| leg.stamp))?;
                    Some((
                        stamp,
                        route,
                        Some(Walk { legs, next: in_step.map(|step| step.1), ..*whole }),
                    ))
                }),
            };
            let Some((sent, route, walk)) = share else { continue };
            let packet = Packet { message: message.clone(), route };
            if to == part.index {
                self.queue(out, sent, packet, walk);
            } else {
                part.mailbox(part.index, to).extend(walk);
                out.send_across(to as u8, Crossing { sent, detail: part.index as u64, packet });
            }
        }
        self.part = Some(part);
    }

    /// Queues what another part has sent.
    pub fn take_one<M: Clone>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        Crossing { sent, detail, packet }: Crossing<&Packet<M>>,
    ) {
        let part = self.part.as_ref().expect("the network is in parts");
        let walk =
            packet.route.walk().and_then(|_| part.mailbox(detail as usize, part.index).pop_front());
        self.queue(out, sent, Packet { message: packet.message.clone(), ..*packet }, walk);
    }

    fn queue<M>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        stamp: Stamp,
        mut packet: Packet<M>,
        walk: Option<Walk>,
    ) {
        if let (Some(walk), Route::Walk(index) | Route::Staged(index)) = (walk, &mut packet.route) {
            if let Some((window, ports)) = walk.window.zip(self.ports.as_mut()) {
                ports.note_window(window);
            }
            *index = self.free_walk();
            self.walks[*index as usize] = walk;
        }
        out.post(stamp, packet);
    }

    /// What the nodes have used until the end of a run, from all parts of a network.
    pub(crate) fn usage_of(parts: &[&Self], end: Time) -> Usage {
        let total = |node: usize, bytes: fn(&Traffic) -> u64| {
            parts.iter().map(|part| bytes(&part.traffic[node])).fold(0, u64::saturating_add)
        };
        let nodes = 0..parts[0].nodes as usize;
        let to_all = |node| total(node, |traffic| traffic.sent_to_all);
        let by_all = nodes.clone().map(to_all).fold(0, u64::saturating_add);
        let bytes = |node| {
            let copies = to_all(node).saturating_mul(nodes.end as u64 - 1);
            [
                total(node, |traffic| traffic.sent).saturating_add(copies),
                total(node, |traffic| traffic.received).saturating_add(by_all - to_all(node)),
            ]
        };
        let mut usage = Usage::new(nodes.clone().map(bytes).collect(), end);
        parts.iter().filter_map(|part| part.ports()).for_each(|ports| usage.add_ports(ports));
        parts.iter().flat_map(|part| &part.cpus).for_each(|cpus| usage.add_cpus(cpus));
        usage
    }
}
