//! Catching up. A transfer is one local event, and a node does not vote meanwhile.

use std::rc::Rc;

use chainsim_engine::NodeId;

use super::replica::Phase;
use super::{Cx, Replica, Task};
use crate::Path;
use crate::block::Block;
use crate::message::{Kind, Message};
use crate::record::Seen;
use crate::settings::Conduct;

pub(crate) enum Step {
    /// A peer's chain has come, up to that block.
    Transferred(NodeId, Rc<Block>),
    /// A peer has failed.
    Retry,
    Rejoin,
    /// A node that is about to be a member looks at the others.
    Poll,
}

/// After a failed sync a node lets some timeouts pass, and twice as many the next time. Or the one
/// peer that is ahead could keep it from voting for good.
#[derive(Default)]
pub(super) struct Patience {
    failures: u32,
    timeouts_to_pass: u64,
}

fn can_reach(me: NodeId, peer: NodeId, cx: &Cx<'_>) -> bool {
    [(me, peer), (peer, me)]
        .into_iter()
        .all(|(from, to)| !cx.network().blocks(from, to, Kind::Sync as u8))
}

impl Replica {
    /// Of those in reach, the first that is furthest ahead. Looking at heights is free.
    fn furthest_ahead(&self, peers: &[NodeId], cx: &Cx<'_>) -> Option<NodeId> {
        let height = |peer: &NodeId| cx.shared().peers[peer.index()].tip.height;
        let ahead = peers.iter().rev().copied().filter(|peer| height(peer) > self.state.tip.height);
        ahead
            .filter(|&peer| peer != self.state.me && can_reach(self.state.me, peer, cx))
            .max_by_key(height)
    }

    fn neighbour_ahead(&self, cx: &Cx<'_>) -> Option<NodeId> {
        self.furthest_ahead(&cx.shared().peers[self.state.me.index()].neighbours, cx)
    }

    pub(crate) fn recover(&mut self, cx: &mut Cx<'_>) {
        match self.neighbour_ahead(cx).filter(|_| cx.shared().takes_part(self.state.me)) {
            Some(peer) => self.start_sync(peer, cx),
            None => self.rejoin(cx),
        }
        self.follow_up(cx);
    }

    pub(super) fn sync_if_behind(&mut self, cx: &mut Cx<'_>) {
        if self.patience.timeouts_to_pass > 0 {
            self.patience.timeouts_to_pass -= 1;
        } else if let Some(peer) = self.neighbour_ahead(cx) {
            self.start_sync(peer, cx);
        }
    }

    pub(super) fn start_sync(&mut self, peer: NodeId, cx: &mut Cx<'_>) {
        self.phase = Phase::Syncing;
        self.state.void_timers();
        cx.observe(Seen::SyncStarted(peer));
        self.request(peer, cx);
    }

    fn request(&mut self, peer: NodeId, cx: &mut Cx<'_>) {
        let (world, me) = (cx.shared(), self.state.me);
        let (delays, other) = (world.model.settings.sync, &world.peers[peer.index()]);
        let is_mute = other.outages != 0
            || world.model.conduct[peer.index()] == Conduct::Silent
            || !can_reach(me, peer, cx);
        let (target, failure) = (other.tip.clone(), other.sync_failure);
        let missing = target.chain_above(&self.state.tip);
        let (time, step) = match missing {
            _ if is_mute => (delays.no_response.0, Step::Retry),
            _ if failure > 0.0 && cx.rng().chance(failure) => (
                if cx.rng().chance(0.5) { delays.bad_data.0 } else { delays.no_response.0 },
                Step::Retry,
            ),
            Some(blocks) => {
                (self.host(cx).fetch_time(peer, blocks.iter()), Step::Transferred(peer, target))
            }
            None => (delays.request_delay.0, Step::Rejoin),
        };
        self.host(cx).wait(time, Task::Sync(step));
    }

    pub(super) fn go_on_syncing(&mut self, step: Step, cx: &mut Cx<'_>) {
        let (me, delays) = (self.state.me, cx.shared().model.settings.sync);
        match step {
            Step::Transferred(peer, target) => {
                self.commit_chain(&target, Path::Sync, cx);
                match self.furthest_ahead(&[peer], cx) {
                    Some(peer) => self.request(peer, cx),
                    None => self.host(cx).wait(delays.request_delay.0, Task::Sync(Step::Rejoin)),
                }
            }
            Step::Retry => {
                self.patience.failures += 1;
                self.patience.timeouts_to_pass = 1 << self.patience.failures.min(32);
                let count = cx.shared().peers[me.index()].neighbours.len();
                let rank = cx.rng().below(count as u64) as usize;
                let neighbour = cx.shared().peers[me.index()].neighbours.get(rank).copied();
                // It gives up at the fourth failure, so that it votes again.
                match neighbour.filter(|_| !self.patience.failures.is_multiple_of(4)) {
                    Some(peer) => self.request(peer, cx),
                    None => self.go_on_syncing(Step::Rejoin, cx),
                }
            }
            Step::Rejoin => {
                cx.observe(Seen::Rejoined);
                self.rejoin(cx);
            }
            Step::Poll => match self
                .furthest_ahead(&cx.shared().latest_config().members, cx)
                .or_else(|| self.neighbour_ahead(cx))
            {
                Some(peer) => self.start_sync(peer, cx),
                None => {
                    cx.shared_mut().timeouts += 1;
                    self.wait_outside(cx);
                }
            },
        }
    }

    /// Nothing announces HotStuff's blocks, so a joiner has to look.
    pub(super) fn wait_outside(&mut self, cx: &mut Cx<'_>) {
        if cx.shared().takes_part(self.state.me) {
            let timeout = cx.shared().model.settings.round_timeout.0;
            self.host(cx).wait(timeout, Task::Sync(Step::Poll));
        }
    }

    /// A message of an epoch that has the node as a member calls it in.
    pub(super) fn keep_outside(&mut self, message: Message, cx: &mut Cx<'_>) {
        if cx.shared().configs[message.epoch as usize].has(self.state.me) {
            if let Some(peer) = self.furthest_ahead(&[message.author], cx) {
                self.start_sync(peer, cx);
            }
            self.backlog.push(message);
        }
    }
}
