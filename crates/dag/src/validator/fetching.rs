//! Asking for blocks and serving them. A node that is below its peers' horizon fetches commits.

use std::sync::Arc;

use chainsim_node::engine::NodeId;
use chainsim_node::network::Parcel;
use chainsim_node::voting::{CatchUp, Path, Sighting, SyncMessage, SyncStep, Syncing};

use super::{Alarm, Cx, Validator, send, show, transmit};
use crate::block::{Block, BlockRef};
use crate::message::{KINDS, Message};
use crate::synchronizer::Request;

impl Syncing for Validator {
    const SYNC_KIND: u8 = KINDS.len() as u8 - 1;

    fn send_sync(to: NodeId, message: SyncMessage, parcel: Parcel, cx: &mut Cx) {
        transmit(Some(to), Message::Sync(message.into()), parcel, cx);
    }
}

impl Validator {
    /// A block lacks a parent, or a certificate its block.
    pub(super) fn suspend(&mut self, block: BlockRef, sender: NodeId, cx: &mut Cx) {
        let until = cx.now() + self.settings.fetch_delay.0;
        self.synchronizer.suspend(until, block, sender);
        self.set_alarm(Alarm::Fetch, until, cx);
    }

    pub(super) fn fetch(&mut self, cx: &mut Cx) {
        if self.is_fetching_commits {
            return;
        }
        for (peer, request) in self.synchronizer.requests(cx.now(), &self.dag, &self.settings) {
            let nodes = self.rules.nodes().len() as u64;
            let mut any_other = || (u64::from(cx.node().0) + 1 + cx.rng().below(nodes - 1)) % nodes;
            let peer = peer.unwrap_or_else(|| NodeId(any_other() as u32));
            send(Some(peer), Message::Fetch(request.into()), cx);
        }
        self.set_alarm(Alarm::Fetch, self.synchronizer.due(), cx);
    }

    pub(super) fn serve(&mut self, peer: NodeId, request: &Request, cx: &mut Cx) {
        let (blocks, is_collected) = request.answer(&self.dag);
        if is_collected {
            CatchUp::offer(peer, &self.tip, cx);
        } else if !blocks.is_empty() && self.conduct.serves_blocks() {
            send(Some(peer), Message::Fetched(blocks.into()), cx);
        }
    }

    pub(super) fn on_fetched(&mut self, from: NodeId, blocks: &[Arc<Block>], cx: &mut Cx) {
        let mut new = 0;
        for block in blocks.iter().filter(|block| !block.is_invalid) {
            show(Some(from), block, &self.rules, cx);
            new += u64::from(self.dag.receive(block.clone(), true));
            self.take_in(cx);
            if !self.dag.is_complete(block.reference) {
                self.suspend(block.reference, from, cx);
            }
        }
        cx.observe(Sighting::Fetched(new).into());
    }

    /// Does what catching up with the commits asks for.
    pub(super) fn sync(&mut self, mut step: Option<SyncStep>, cx: &mut Cx) {
        while let Some(next) = step.take() {
            match next {
                SyncStep::Stop(_) => self.is_fetching_commits = true,
                SyncStep::Commit(last) => {
                    for commit in last.chain_above(&self.tip).unwrap_or_default() {
                        self.commit(commit, Path::Sync, cx);
                    }
                    self.committer.has_news = true;
                    step = self.catch_up.go_on(&self.tip, cx);
                }
                SyncStep::Resume => {
                    self.is_fetching_commits = false;
                    self.synchronizer.hurry();
                    self.fetch(cx);
                }
                SyncStep::Hold(_) => {}
            }
        }
    }
}
