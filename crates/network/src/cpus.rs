//! Processor cores, with one queue for each node.

use chainsim_engine::{NodeId, Span, Time};

use crate::Topology;

/// The cores of every node. Work takes a free core or waits its turn, and is never pre-empted,
/// so when it will start is known as soon as it is queued.
#[derive(Clone)]
pub struct Cpus {
    nodes: Vec<Cores>,
    grain: Span,
}

#[derive(Clone)]
struct Cores {
    count: u32,
    /// When the last of its work ends. An idle node needs nothing else.
    all_free: Time,
    /// When each other core that may be busy is free again, earliest last.
    others_free: Vec<Time>,
    /// All that it was given.
    work: Span,
}

const UNLIMITED: u32 = u32::MAX;

impl Cpus {
    /// Idle cores. Work ends on the clock's `grain`.
    pub fn new(topology: &Topology, grain: Span) -> Self {
        let nodes = topology.sites.iter().map(|site| Cores::idle(site.cores.unwrap_or(UNLIMITED)));
        Self { nodes: nodes.collect(), grain }
    }

    /// Queues work, and returns when it starts and ends.
    #[inline(always)]
    pub fn queue(&mut self, node: NodeId, now: Time, work: Span) -> (Time, Time) {
        let cores = &mut self.nodes[node.index()];
        cores.work = cores.work + work;
        if cores.all_free > now && cores.count != UNLIMITED {
            return cores.queue_beside_others(now, work, self.grain);
        }
        cores.others_free.clear();
        cores.all_free = (now + work).round_up(self.grain);
        (now, cores.all_free)
    }

    pub(crate) fn take_over(&mut self, node: NodeId, from: &Self) {
        self.nodes[node.index()] = from.nodes[node.index()].clone();
    }

    /// The share of a node's cores that was busy until `end`, if they have a limit.
    pub(crate) fn utilisation(&self, node: NodeId, end: Time) -> Option<f64> {
        let Cores { count, all_free, ref others_free, work } = self.nodes[node.index()];
        let left = others_free.iter().chain([&all_free]).map(|&free| (free.max(end) - end).nanos());
        let done = left.fold(work.nanos(), u64::saturating_sub);
        Some(
            chainsim_model::ratio(done, end.nanos()).filter(|_| count != UNLIMITED)?
                / f64::from(count),
        )
    }
}

impl Cores {
    fn idle(count: u32) -> Self {
        Self { count, all_free: Time::ZERO, others_free: Vec::new(), work: Span::ZERO }
    }

    #[inline(never)]
    fn queue_beside_others(&mut self, now: Time, work: Span, grain: Span) -> (Time, Time) {
        if self.count == 1 {
            let start = self.all_free;
            self.all_free = (start + work).round_up(grain);
            return (start, self.all_free);
        }
        let others = &mut self.others_free;
        let is_full = others.len() + 1 == self.count as usize;
        let start = others.pop_if(|free| is_full || *free <= now).map_or(now, |free| free.max(now));
        let end = (start + work).round_up(grain);
        let earlier = end.min(self.all_free);
        self.all_free = end.max(self.all_free);
        others.insert(others.partition_point(|&free| free > earlier), earlier);
        (start, end)
    }
}

#[cfg(test)]
mod tests {
    use chainsim_engine::Seed;

    use super::*;

    #[test]
    fn work_takes_the_core_that_is_free_first() {
        let mut rng = Seed::new(0, 0).stream("cpus", 0);
        for count in 1..6 {
            let cores = Cores::idle(count);
            let mut cpus = Cpus { nodes: vec![cores], grain: Span::NANOSECOND };
            let (mut now, mut free) = (Time::ZERO, vec![Time::ZERO; count as usize]);
            for _ in 0..2000 {
                now += Span::from_nanos(rng.below(24 / u64::from(count)));
                let (work, core) =
                    (Span::from_nanos(rng.below(20)), free.iter_mut().min().unwrap());
                let start = now.max(*core);
                *core = start + work;
                assert_eq!(cpus.queue(NodeId(0), now, work), (start, *core));
            }
        }
    }
}
