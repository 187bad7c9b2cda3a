//! When the cuts of `partition-scenarios` start and end.

use chainsim_node::engine::{NodeId, Time};

use crate::parameters::Partition;

pub(crate) struct Partitions<'a> {
    all: &'a [Partition],
    /// Each change that is still to come, the next one last: its time, whether it is a start, and
    /// its partition.
    changes: Vec<(Time, bool, usize)>,
    open: Vec<usize>,
}

impl<'a> Partitions<'a> {
    pub(crate) fn new(all: &'a [Partition]) -> Self {
        // One that is shorter than the clock's grain may span no instant.
        let lasting = all.iter().enumerate().filter(|(_, of)| of.start < of.stop);
        let mut changes: Vec<_> = lasting
            .flat_map(|(index, of)| [(of.start, true, index), (of.stop, false, index)])
            .collect();
        changes.sort_unstable_by(|one, other| other.cmp(one));
        Self { all, changes, open: Vec::new() }
    }

    pub(crate) fn due(&self) -> Time {
        self.changes.last().map_or(Time::NEVER, |change| change.0)
    }

    /// Makes the next change if it is due, and returns its partition and whether that starts.
    pub(crate) fn change(&mut self, now: Time) -> Option<(usize, bool)> {
        let (_, starts, index) = self.changes.pop_if(|change| change.0 <= now)?;
        self.open.retain(|&other| other != index);
        self.open.extend(starts.then_some(index));
        Some((index, starts))
    }

    /// The senders and receivers of each cut that is in force.
    pub(crate) fn cuts(&self) -> Vec<[&'a [NodeId]; 2]> {
        let cuts = self.open.iter().flat_map(|&index| &self.all[index].cuts);
        cuts.map(|[from, to]| [&from[..], &to[..]]).collect()
    }
}
