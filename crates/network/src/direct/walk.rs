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

/// What a copy comes to next.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Downlink,
    Cpu,
    Node,
}

/// Up to this many copies are sorted faster by comparing them.
const FEW_LEGS: usize = 48;

/// Drawn latencies spread the copies over a range of times. So they are dealt into as many slices
/// of that range, and each slice has few left to sort.
pub(super) fn sort_latest_first(legs: &mut [Leg], (ends, dealt): &mut (Vec<u32>, Vec<Leg>)) {
    let sort = |legs: &mut [Leg]| legs.sort_unstable_by_key(|copy| Reverse(copy.stamp));
    if legs.len() <= FEW_LEGS {
        return sort(legs);
    }
    let times = legs.iter().map(|leg| leg.stamp.time.nanos());
    let (first, last) =
        times.fold((u64::MAX, 0), |(low, high), time| (low.min(time), high.max(time)));
    let shift = ((last - first) / legs.len() as u64).max(1).ilog2();
    let slice = |leg: &Leg| ((last - leg.stamp.time.nanos()) >> shift) as usize;
    ends.clear();
    ends.resize(((last - first) >> shift) as usize + 1, 0);
    legs.iter().for_each(|leg| ends[slice(leg)] += 1);
    if ends.iter().any(|&count| count as usize > FEW_LEGS) {
        return sort(legs);
    }
    ends.iter_mut().fold(0, |sum, count| sum + std::mem::replace(count, sum));
    legs.clone_into(dealt);
    for leg in dealt.iter() {
        let end = &mut ends[slice(leg)];
        legs[*end as usize] = *leg;
        *end += 1;
    }
    for mut place in 1..legs.len() {
        while place > 0 && legs[place - 1].stamp < legs[place].stamp {
            legs.swap(place - 1, place);
            place -= 1;
        }
    }
}

impl Direct {
    /// Takes a walk's next copy through its stages. Returns it if it is through, and when the walk
    /// goes on.
    #[inline(never)]
    pub(super) fn open_staged(&mut self, index: u32, stamp: Stamp) -> (Option<Leg>, Option<Stamp>) {
        let (now, nodes, walk) = (stamp.time, self.end, &mut self.walks[index as usize]);
        let in_step = walk.next.map(|to| Leg { stamp, to, lost: false, stage: Stage::Downlink });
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

#[cfg(test)]
mod tests {
    use chainsim_engine::{Key, Seed, Time};

    use super::*;

    #[test]
    fn copies_are_sorted_however_their_times_are_spread() {
        let (rng, scratch) = (&mut Seed::new(0, 0).stream("", 0), &mut Default::default());
        for range in [1, 7, 300, 1 << 20, u64::MAX] {
            let leg = |to| {
                let (time, key) = (Time::from_nanos(rng.below(range)), Key::default().plus(to));
                Leg { stamp: Stamp { time, key }, to: NodeId(to), lost: false, stage: Stage::Node }
            };
            let mut legs = Vec::from_iter((0..200).map(leg));
            sort_latest_first(&mut legs, scratch);
            assert!(legs.is_sorted_by(|one, next| one.stamp > next.stamp), "{range}");
        }
    }
}
