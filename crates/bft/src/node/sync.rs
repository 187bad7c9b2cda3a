//! Catching up. The transfer of a block is one local event, and a node does not vote meanwhile.

use std::rc::Rc;
use std::vec;

use chainsim_engine::{NodeId, Span};

use super::replica::Phase;
use super::{Cx, Replica, Task};
use crate::Path;
use crate::block::Block;
use crate::message::{Kind, Message};
use crate::record::Seen;

pub(crate) enum Step {
    /// The first of the blocks that were asked of a peer has come.
    Transferred(NodeId, vec::IntoIter<Rc<Block>>),
    /// A peer has failed.
    Retry,
    Rejoin,
    /// A node that is about to be a member looks at the others.
    Poll,
}

/// After a failed sync a node lets some timeouts pass, and twice as many the next time. Or the one
/// peer that is ahead could keep it from voting for good.
#[derive(Default)]
pub(super) struct SyncBackoff {
    failures: u32,
    timeouts_to_pass: u64,
}

/// Whether a peer is up, speaks, and is in reach both ways.
pub(super) fn answers(peer: NodeId, me: NodeId, cx: &Cx<'_>) -> bool {
    let is_open = |(from, to)| !cx.network().blocks(from, to, Kind::Sync as u8);
    peer != me && cx.shared().speaks(peer) && [(me, peer), (peer, me)].into_iter().all(is_open)
}

/// The time that a request costs, if the peer fails it.
pub(super) fn failure(peer: NodeId, me: NodeId, cx: &mut Cx<'_>) -> Option<Span> {
    let world = cx.shared();
    let (delays, chance) = (world.model.settings.sync, world.peers[peer.index()].sync_failure);
    if !answers(peer, me, cx) {
        Some(delays.no_response.0)
    } else if chance > 0.0 && cx.rng().chance(chance) {
        Some(if cx.rng().chance(0.5) { delays.bad_data.0 } else { delays.no_response.0 })
    } else {
        None
    }
}

impl Replica {
    /// Of those that answer, the first that is furthest ahead. Asking for heights is free.
    fn furthest_ahead(&self, peers: &[NodeId], cx: &Cx<'_>) -> Option<NodeId> {
        let height = |peer: &NodeId| cx.shared().peers[peer.index()].tip.height;
        let ahead = peers.iter().rev().copied().filter(|peer| height(peer) > self.state.tip.height);
        ahead.filter(|&peer| answers(peer, self.state.me, cx)).max_by_key(height)
    }

    fn neighbour_ahead(&self, cx: &Cx<'_>) -> Option<NodeId> {
        self.furthest_ahead(cx.shared().neighbours(self.state.me), cx)
    }

    pub(crate) fn recover(&mut self, cx: &mut Cx<'_>) {
        match self.neighbour_ahead(cx).filter(|_| cx.shared().takes_part(self.state.me)) {
            Some(peer) => self.start_sync(peer, cx),
            None => self.rejoin(cx),
        }
        self.follow_up(cx);
    }

    pub(super) fn sync_if_behind(&mut self, cx: &mut Cx<'_>) {
        if self.sync_backoff.timeouts_to_pass > 0 {
            self.sync_backoff.timeouts_to_pass -= 1;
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
        let request = cx.shared().model.settings.sync.request_delay.0;
        if let Some(time) = failure(peer, self.state.me, cx) {
            self.host(cx).wait(time, Task::Sync(Step::Retry));
        } else if let Some(blocks) =
            cx.shared().peers[peer.index()].tip.chain_above(&self.state.tip)
        {
            self.transfer(peer, blocks.into_iter(), request, cx);
        } else {
            self.host(cx).wait(request, Task::Sync(Step::Rejoin));
        }
    }

    /// Waits for the first of the blocks, whose transfer starts after `delay`.
    fn transfer(
        &mut self,
        peer: NodeId,
        blocks: vec::IntoIter<Rc<Block>>,
        delay: Span,
        cx: &mut Cx<'_>,
    ) {
        let mut host = self.host(cx);
        let time = delay + host.fetch_time(peer, &blocks.as_slice()[0]);
        host.wait(time, Task::Sync(Step::Transferred(peer, blocks)));
    }

    pub(super) fn go_on_syncing(&mut self, step: Step, cx: &mut Cx<'_>) {
        let (me, delays) = (self.state.me, cx.shared().model.settings.sync);
        match step {
            Step::Transferred(peer, _) if !answers(peer, me, cx) => {
                self.host(cx).wait(delays.no_response.0, Task::Sync(Step::Retry))
            }
            Step::Transferred(peer, mut blocks) => {
                if let Some(block) = blocks.next() {
                    self.commit_chain(&block, Path::Sync, cx);
                }
                match self.furthest_ahead(&[peer], cx) {
                    _ if blocks.len() > 0 => self.transfer(peer, blocks, Span::ZERO, cx),
                    Some(peer) => self.request(peer, cx),
                    None => self.host(cx).wait(delays.request_delay.0, Task::Sync(Step::Rejoin)),
                }
            }
            Step::Retry => {
                self.sync_backoff.failures += 1;
                self.sync_backoff.timeouts_to_pass = 1 << self.sync_backoff.failures.min(32);
                let count = cx.shared().neighbours(me).len();
                let rank = cx.rng().below(count as u64) as usize;
                let neighbour = cx.shared().neighbours(me).get(rank).copied();
                // It gives up at the fourth failure, so that it votes again.
                match neighbour.filter(|_| !self.sync_backoff.failures.is_multiple_of(4)) {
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
