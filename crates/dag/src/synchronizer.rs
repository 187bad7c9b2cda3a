//! Fetching the blocks that a node lacks.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use chainsim_node::engine::{NodeId, Time};

use crate::block::{Block, BlockRef};
use crate::dag::Dag;
use crate::settings::DagSettings;

/// Asks for some blocks, with their ancestors.
pub(crate) struct Request {
    pub(crate) wanted: Vec<BlockRef>,
    /// By seat: ancestors of this round and below are not wanted.
    pub(crate) floors: Vec<u32>,
}

impl Request {
    /// The blocks that a node can give, oldest first, and whether some lie below its horizon.
    pub(crate) fn answer(&self, dag: &Dag) -> (Vec<Arc<Block>>, bool) {
        let (mut blocks, mut is_collected) = (Vec::new(), false);
        dag.walk(&self.wanted, |round, seats| {
            for one in BlockRef::among(round, &seats.clone()) {
                let is_wanted = round > self.floors[one.seat as usize]
                    || self.wanted.binary_search(&one).is_ok();
                is_collected |= is_wanted && round <= dag.horizon;
                match dag.held(one).filter(|_| is_wanted) {
                    Some(block) => blocks.push(block.clone()),
                    None => seats.remove(one.seat as usize),
                }
            }
        });
        blocks.reverse();
        (blocks, is_collected)
    }
}

#[derive(Default)]
pub(crate) struct Synchronizer {
    /// Blocks or certificates that came incomplete: when to look at each again, and its sender.
    suspended: VecDeque<(Time, BlockRef, NodeId)>,
    /// What it has asked for, and when it will ask another node.
    retries: VecDeque<(Time, Vec<BlockRef>)>,
    asked: BTreeSet<BlockRef>,
    /// Until this time, the history up to this round is on its way, and is not asked for again.
    under_way: (Time, u32),
}

impl Synchronizer {
    pub(crate) fn suspend(&mut self, until: Time, block: BlockRef, sender: NodeId) {
        self.suspended.push_back((until, block, sender));
    }

    /// When it next has something to do.
    pub(crate) fn due(&self) -> Time {
        let times =
            [self.suspended.front().map(|one| one.0), self.retries.front().map(|one| one.0)];
        times.into_iter().flatten().min().unwrap_or(Time::NEVER)
    }

    /// Has it ask again at once for all that it lacks.
    pub(crate) fn hurry(&mut self) {
        self.retries.iter_mut().for_each(|retry| retry.0 = Time::ZERO);
        self.under_way = Default::default();
    }

    /// The requests that are due, each for a node or else for a random one.
    pub(crate) fn requests(
        &mut self,
        now: Time,
        dag: &Dag,
        settings: &DagSettings,
    ) -> Vec<(Option<NodeId>, Request)> {
        let mut by_peer = BTreeMap::<Option<NodeId>, Vec<BlockRef>>::new();
        while let Some((_, blocks)) = self.retries.pop_front_if(|retry| retry.0 <= now) {
            for block in blocks {
                match dag.lacks(block) {
                    true => by_peer.entry(None).or_default().push(block),
                    false => _ = self.asked.remove(&block),
                }
            }
        }
        while let Some((_, block, sender)) = self.suspended.pop_front_if(|one| one.0 <= now) {
            let absent = match dag.received(block) {
                Some(block) => Vec::from_iter(dag.absent_parents(block)),
                None => vec![block],
            };
            for block in absent.into_iter().filter(|&one| dag.lacks(one) && self.asked.insert(one))
            {
                by_peer.entry(Some(sender)).or_default().push(block);
            }
        }
        let timeout = now + settings.fetch_timeout.0;
        let request = |(peer, mut wanted): (_, Vec<BlockRef>)| {
            wanted.sort_unstable();
            if self.under_way.0 <= now {
                self.under_way = (timeout, 0);
            }
            let floor = self.under_way.1.max(dag.horizon);
            self.under_way.1 = floor.max(wanted[wanted.len() - 1].round - 1);
            self.retries.push_back((timeout, wanted.clone()));
            let floors = dag.highest.iter().map(|&highest| highest.max(floor)).collect();
            (peer, Request { wanted, floors })
        };
        by_peer.into_iter().map(request).collect()
    }
}
