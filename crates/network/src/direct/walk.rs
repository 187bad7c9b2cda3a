//! The copies of one message, which share an entry of the event queue.

use std::cmp::Reverse;

use chainsim_engine::{NodeId, Span, Stamp};

use super::Direct;

/// A message under way.
pub struct Packet<M> {
    pub(super) message: M,
    pub(super) route: Route,
}

#[derive(Clone, Copy)]
pub(super) enum Route {
    One {
        to: NodeId,
        lost: bool,
    },
    /// To this node and every later one but the sender, all at the same time.
    From(NodeId),
    Walk(u32),
    /// A walk whose copies a downlink or a CPU may hold up.
    Staged(u32),
}

impl Route {
    pub(super) fn walk(self) -> Option<u32> {
        match self {
            Self::Walk(index) | Self::Staged(index) => Some(index),
            Self::One { .. } | Self::From(_) => None,
        }
    }
}

/// The copies of a message that are still to arrive.
#[derive(Clone, Default)]
pub(super) struct Walk {
    /// Latest first, once there is no `next`.
    pub(super) legs: Vec<Leg>,
    /// Before those: this node and every later one but the sender, all at the same time.
    pub(super) next: Option<NodeId>,
    pub(super) bytes: u64,
    /// How long they took to leave; none if ports were not shared.
    pub(super) window: Option<Span>,
    pub(super) work: Span,
}

/// One copy of a message.
#[derive(Clone, Copy)]
pub(super) struct Leg {
    pub(super) stamp: Stamp,
    pub(super) to: NodeId,
    pub(super) lost: bool,
    pub(super) stage: Stage,
}

impl Leg {
    #[inline(always)]
    pub(super) fn new(stamp: Stamp, to: NodeId) -> Self {
        Self { stamp, to, lost: false, stage: Stage::Downlink }
    }
}

/// What a copy comes to next.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Downlink,
    Cpu,
    Node,
}

impl Direct {
    /// Takes a walk's next copy through its stages. Returns it if it is through, and when the walk
    /// goes on.
    #[inline(never)]
    pub(super) fn open_staged(&mut self, index: u32, stamp: Stamp) -> (Option<Leg>, Option<Stamp>) {
        let (now, nodes, walk) = (stamp.time, self.end, &mut self.walks[index as usize]);
        let in_step = walk.next.map(|to| Leg::new(stamp, to));
        let mut leg =
            in_step.or_else(|| walk.legs.pop()).expect("a walk in the queue has a copy left");
        let (to, mut until) = (leg.to, now);
        if let Some((window, ports)) = walk.window.zip(self.ports.as_mut()).filter(|_| !leg.lost) {
            if leg.stage == Stage::Downlink {
                (until, leg.stage) = (ports.receive(to, walk.bytes, window, now), Stage::Cpu);
            }
            if until == now && leg.stage == Stage::Cpu {
                let received = &mut self.traffic[to.index()].received;
                *received = received.saturating_add(walk.bytes);
            }
        }
        if until == now && leg.stage != Stage::Node && !leg.lost && walk.work > Span::ZERO {
            until =
                self.cpus.as_mut().map_or(now + walk.work, |cpus| cpus.queue(to, now, walk.work).1);
            leg.stage = Stage::Node;
        }
        if until > now {
            leg.stamp.time = until;
            let place = match in_step {
                Some(_) => walk.legs.len(),
                None => walk.legs.partition_point(|other| other.stamp > leg.stamp),
            };
            walk.legs.insert(place, leg);
        }
        let through = (until == now).then_some(leg);
        if in_step.is_some() {
            let next = to.0 + 1 + u32::from(to.0 + 1 == stamp.key.origin().0);
            walk.next = (next < nodes).then_some(NodeId(next));
            if next < nodes {
                return (through, Some(Stamp { key: stamp.key.plus(next - to.0), ..stamp }));
            }
            walk.legs.sort_unstable_by_key(|copy| Reverse(copy.stamp));
        }
        self.free_walks.extend(walk.legs.is_empty().then_some(index));
        (through, walk.legs.last().map(|next| next.stamp))
    }
}
