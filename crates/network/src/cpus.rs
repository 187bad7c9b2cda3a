//! Processor cores, with one queue for each node.

use chainsim_engine::{NodeId, Span, Time};

use crate::Topology;

/// The cores of every node. Work takes a free core or waits its turn, and is never pre-empted,
/// so when it will start is known as soon as it is queued.
#[derive(Clone)]
pub struct Cpus {
    /// By node: when each core that has been used is free again, earliest last.
    busy_until: Vec<Vec<Time>>,
    cores: Vec<u32>,
    grain: Span,
}

impl Cpus {
    /// Idle cores. Work ends on the clock's `grain`.
    pub fn new(topology: &Topology, grain: Span) -> Self {
        let cores: Vec<u32> =
            topology.sites.iter().map(|site| site.cores.unwrap_or(u32::MAX)).collect();
        Self { busy_until: vec![Vec::new(); cores.len()], cores, grain }
    }

    /// Queues work, and returns when it starts and ends.
    #[inline]
    pub fn queue(&mut self, node: NodeId, now: Time, work: Span) -> (Time, Time) {
        let cores = self.cores[node.index()];
        if cores == u32::MAX {
            return (now, (now + work).round_up(self.grain));
        }
        let busy = &mut self.busy_until[node.index()];
        let is_full = busy.len() == cores as usize;
        let start = busy.pop_if(|free| is_full || *free <= now).map_or(now, |free| free.max(now));
        let end = (start + work).round_up(self.grain);
        let place = busy.iter().take_while(|&&free| free > end).count();
        busy.insert(place, end);
        (start, end)
    }
}
