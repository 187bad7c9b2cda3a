//! How a voter that is behind gets the blocks that it lacks.
//!
//! It asks its neighbours whether they are ahead, and fetches from the first that is, in batches.
//! It learns of a failure by a timeout. The closed form, an idealisation, sends nothing.

use std::collections::VecDeque;
use std::sync::Arc;

use chainsim_engine::{Context, NodeId, Span};
use chainsim_network::Parcel;
use chainsim_settings::Duration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::block::Block;
use super::chain::Voter;
use super::ledger::{HasLedger, Ledger};

/// A batch ends with the block that takes it to either.
const BATCH: (usize, u64) = (64, 1_000_000);
/// A DAG commits tens of times a second, and must be fetched faster than it grows.
const BATCH_OF_DAG: (usize, u64) = (4096, 16_000_000);
/// A node then votes again, so that a bad peer cannot keep it from that.
const FAILURES_UNTIL_GIVING_UP: u32 = 4;

/// How a node that is behind catches up.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SyncSettings {
    /// The time that a peer needs to serve a request for blocks.
    request_delay: Duration,
    /// The wait for a peer that does not answer.
    no_response: Duration,
    /// The time lost to a peer that sends bad data.
    bad_data: Duration,
    /// SymBChainSim's idealisation: a node sees its neighbours' chains, and blocks come in no message.
    closed_form: bool,
}

impl Default for SyncSettings {
    fn default() -> Self {
        let [request_delay, no_response, bad_data] =
            [100, 5000, 10_000].map(|millis| Duration(Span::from_millis(millis)));
        Self { request_delay, no_response, bad_data, closed_form: false }
    }
}

impl SyncSettings {
    /// Has a new ledger keep what these settings need.
    pub fn prepare(&self, ledger: &mut Ledger) {
        ledger.tips = self.closed_form.then(|| vec![ledger.genesis.clone(); ledger.conduct.len()]);
    }
}

/// What nodes send each other to catch up.
#[derive(Clone)]
pub struct SyncMessage(Content);

#[derive(Clone)]
enum Content {
    /// Are you beyond this height?
    Ask(u64),
    /// I have committed this block.
    Offer(Arc<Block>),
    Fetch(Batch),
    /// A batch, with the last commit of the peer that sends it.
    Blocks(Batch, Arc<Block>),
    /// Those of the blocks that a peer holds, if it has not committed the batch either.
    Uncommitted(u32, Vec<Arc<Block>>),
    /// The answer to that request, from a peer that lacks the blocks or sends bad ones.
    Failure {
        request: u32,
        is_bad: bool,
    },
}

/// The blocks of one request.
#[derive(Clone)]
struct Batch {
    request: u32,
    /// The node can commit up to this one once it has them.
    last: Arc<Block>,
    /// Their size, and the time to check them.
    parcel: Parcel,
    /// The blocks, if the node knows them to be decided and so can take any of them.
    decided: Vec<Arc<Block>>,
}

/// What a node that catches up reminds itself of.
pub struct SyncTimer(Alarm);

enum Alarm {
    Serve(NodeId, Batch),
    /// These four are about a request, and void after any other.
    Failed(u32),
    TimedOut(u32),
    Transferred(Batch),
    Ended(u32),
}

/// What the node has to do.
pub enum SyncStep {
    /// Stop voting, as it fetches from that peer.
    Stop(NodeId),
    /// Commit up to this block, and then call [`CatchUp::go_on`].
    Commit(Arc<Block>),
    /// Keep these decided blocks, which may not be all that it lacks.
    Hold(Vec<Arc<Block>>),
    /// Vote again.
    Resume,
}

/// A voter that catches up.
pub trait Syncing: Voter<Timer: From<SyncTimer>> {
    /// The kind of its messages, by which the timeline can drop them.
    const SYNC_KIND: u8;

    /// Sends a message of its own that holds this one, and the parcel's bytes.
    fn send_sync(to: NodeId, message: SyncMessage, parcel: Parcel, cx: &mut Context<Self>);
}

struct Transfer {
    peer: NodeId,
    missing: VecDeque<Arc<Block>>,
    /// What it can commit once it has those.
    target: Arc<Block>,
    /// Whether the node goes on voting.
    is_aside: bool,
    /// How far the peer had come at its last answer, and whether the node has followed it once.
    peers_tip: Option<Arc<Block>>,
    has_followed: bool,
    /// Another peer that has offered as much, and is asked next.
    standby: Option<NodeId>,
}

/// One node's part in catching up. Each method gets the node's last commit.
pub struct CatchUp {
    settings: SyncSettings,
    /// The CPU time for a block, beside its transactions.
    block_check: Span,
    /// The most blocks and bytes of a request.
    batch: (usize, u64),
    transfer: Option<Box<Transfer>>,
    request: u32,
    failures: u32,
    /// Those in which no answer came.
    timeouts: u32,
    /// Whether a fetch on the side has failed since the last commit.
    has_failed_aside: bool,
    /// After a failure the node lets some timeouts pass, and twice as many the next time.
    timeouts_to_pass: u64,
}

impl CatchUp {
    /// For a node that is not behind.
    pub fn new(settings: SyncSettings, block_check: Span) -> Self {
        Self {
            settings,
            block_check,
            batch: BATCH,
            transfer: None,
            request: 0,
            failures: 0,
            timeouts: 0,
            has_failed_aside: false,
            timeouts_to_pass: 0,
        }
    }

    /// For the commits of a DAG, which include the time to check them.
    pub fn of_dag() -> Self {
        let settings = SyncSettings { request_delay: Duration::default(), ..Default::default() };
        Self { batch: BATCH_OF_DAG, ..Self::new(settings, Span::ZERO) }
    }

    /// Tells a peer that is behind what this node has committed.
    pub fn offer<P: Syncing>(peer: NodeId, tip: &Arc<Block>, cx: &mut Context<P>) {
        if cx.shared().ledger().conduct[cx.node().index()].serves_blocks() {
            P::send_sync(peer, SyncMessage(Content::Offer(tip.clone())), Parcel::default(), cx);
        }
    }

    /// The node has committed a block.
    #[inline]
    pub fn on_commit(&mut self) {
        (self.failures, self.timeouts) = (0, 0);
        self.has_failed_aside = false;
        self.timeouts_to_pass = 0;
    }

    /// Gives up any transfer, as after a crash.
    pub fn reset(&mut self) {
        self.transfer = None;
        self.request = self.request.wrapping_add(1);
    }

    /// Asks its neighbours after a timeout, unless it has lately failed to catch up.
    pub fn on_timeout<P: Syncing>(&mut self, tip: &Block, cx: &mut Context<P>) -> Option<SyncStep> {
        if self.timeouts_to_pass > 0 {
            self.timeouts_to_pass -= 1;
            return None;
        }
        self.ask_neighbours(tip, cx)
    }

    /// Asks its neighbours whether they are ahead.
    pub fn ask_neighbours<P: Syncing>(
        &mut self,
        tip: &Block,
        cx: &mut Context<P>,
    ) -> Option<SyncStep> {
        let peers = cx.shared().ledger().neighbours(cx.node(), tip).to_vec();
        self.ask(&peers, tip, cx)
    }

    /// Asks some peers whether they are ahead.
    pub fn ask<P: Syncing>(
        &mut self,
        peers: &[NodeId],
        tip: &Block,
        cx: &mut Context<P>,
    ) -> Option<SyncStep> {
        let Some(tips) = &cx.shared().ledger().tips else {
            for &peer in peers {
                P::send_sync(peer, SyncMessage(Content::Ask(tip.height)), Parcel::default(), cx);
            }
            return None;
        };
        let ahead = peers.iter().rev().filter(|peer| tips[peer.index()].height > tip.height);
        let peer = *ahead
            .filter(|&&peer| answers(peer, cx))
            .max_by_key(|peer| tips[peer.index()].height)?;
        self.start(peer, &tips[peer.index()].clone(), tip, cx)
    }

    /// Fetches up to a block that a peer has committed, unless it has stopped voting for another.
    pub fn start<P: Syncing>(
        &mut self,
        peer: NodeId,
        target: &Arc<Block>,
        tip: &Block,
        cx: &mut Context<P>,
    ) -> Option<SyncStep> {
        if let Some(transfer) = self.transfer.as_mut().filter(|transfer| !transfer.is_aside) {
            if peer != transfer.peer && target.height >= transfer.target.height {
                transfer.standby = Some(peer);
            }
            return None;
        }
        self.begin(peer, target.chain_above(tip)?, target, false);
        self.request_from(peer, tip, cx);
        Some(SyncStep::Stop(peer))
    }

    /// Fetches the `missing` blocks of a chain that is decided up to `target`, and goes on voting.
    pub fn fetch_aside<P: Syncing>(
        &mut self,
        peer: NodeId,
        (missing, target): (Vec<Arc<Block>>, &Arc<Block>),
        tip: &Block,
        cx: &mut Context<P>,
    ) {
        if self.transfer.is_none() {
            // The peer may be a leader that stays, and never serves this node.
            let other = self.has_failed_aside.then(|| Self::any_neighbour(tip, cx));
            let peer = other.flatten().unwrap_or(peer);
            self.begin(peer, missing, target, true);
            self.request_from(peer, tip, cx);
        }
    }

    fn begin(
        &mut self,
        peer: NodeId,
        missing: Vec<Arc<Block>>,
        target: &Arc<Block>,
        is_aside: bool,
    ) {
        let (missing, target) = (missing.into(), target.clone());
        let transfer = Transfer {
            peer,
            missing,
            target,
            is_aside,
            peers_tip: None,
            has_followed: false,
            standby: None,
        };
        self.transfer = Some(Box::new(transfer));
    }

    fn wait<P: Syncing>(span: Span, alarm: Alarm, cx: &mut Context<P>) {
        cx.set_timer(cx.now() + span, SyncTimer(alarm).into());
    }

    /// Voids the timers of earlier requests.
    fn next_request(&mut self) -> u32 {
        self.request = self.request.wrapping_add(1);
        self.request
    }

    fn request_from<P: Syncing>(&mut self, peer: NodeId, tip: &Block, cx: &mut Context<P>) {
        let (request, settings) = (self.next_request(), self.settings);
        let Some(transfer) = &mut self.transfer else { return };
        transfer.peer = peer;
        let Some(peers_tip) =
            cx.shared().ledger().tips.as_ref().map(|tips| tips[peer.index()].clone())
        else {
            return self.fetch_batch(Span::ZERO, cx);
        };
        let failure = if answers(peer, cx) { draw_failure(peer, cx) } else { Some(false) };
        if let Some(is_bad) = failure {
            let lost = if is_bad { settings.bad_data } else { settings.no_response };
            return Self::wait(lost.0, Alarm::Failed(request), cx);
        } else if !transfer.is_aside {
            transfer.missing = peers_tip.chain_above(tip).unwrap_or_default().into();
            transfer.target = peers_tip;
        }
        match transfer.missing.is_empty() {
            true => Self::wait(settings.request_delay.0, Alarm::Ended(request), cx),
            false => self.fetch_batch(settings.request_delay.0, cx),
        }
    }

    fn with_block(&self, parcel: Parcel, block: &Block) -> Parcel {
        let work = parcel.work + self.block_check + block.check_time;
        Parcel { bytes: parcel.bytes.saturating_add(block.bytes), work, ..parcel }
    }

    /// In the closed form a batch is one block, whose transfer starts after `delay`.
    fn fetch_batch<P: Syncing>(&mut self, delay: Span, cx: &mut Context<P>) {
        let (request, settings) = (self.next_request(), self.settings);
        let Some(Transfer { peer, missing, target, is_aside, .. }) = self.transfer.as_deref()
        else {
            return;
        };
        let (mut parcel, mut count) = (Parcel::default(), 0);
        for block in missing.iter().take(if settings.closed_form { 1 } else { self.batch.0 }) {
            if parcel.bytes < self.batch.1 {
                parcel = self.with_block(parcel, block);
                count += 1;
            }
        }
        let last = if count == missing.len() { target } else { &missing[count - 1] };
        let decided = missing.iter().take(if *is_aside { count } else { 0 }).cloned().collect();
        let batch = Batch { request, last: last.clone(), parcel, decided };
        let served = parcel.work + settings.request_delay.0;
        if settings.closed_form {
            let mut rng = cx.rng().clone();
            let link = cx.network().links.delay(*peer, cx.node(), parcel.bytes, &mut rng);
            *cx.rng() = rng;
            Self::wait(delay + link + served, Alarm::Transferred(batch), cx);
        } else {
            // A slow link looks like a failure, so the wait grows.
            let patience =
                settings.no_response.0 * (1 << self.timeouts.min(FAILURES_UNTIL_GIVING_UP));
            Self::wait(served + patience, Alarm::TimedOut(request), cx);
            P::send_sync(*peer, SyncMessage(Content::Fetch(batch)), Parcel::default(), cx);
        }
    }

    /// Call it after each [`SyncStep::Commit`].
    pub fn go_on<P: Syncing>(&mut self, tip: &Block, cx: &mut Context<P>) -> Option<SyncStep> {
        let transfer = self.transfer.as_mut()?;
        let (peer, before) = (transfer.peer, transfer.missing.len());
        while transfer.missing.pop_front_if(|block| block.height <= tip.height).is_some() {}
        let is_ahead = |block: &Arc<Block>| block.height > tip.height;
        let tips = cx.shared().ledger().tips.as_ref();
        if transfer.missing.len() == before && before > 0 {
            // The blocks do not fit its chain.
            return self.end();
        } else if !transfer.missing.is_empty() {
            self.fetch_batch(Span::ZERO, cx);
        } else if transfer.is_aside {
            return self.end();
        } else if tips.is_some_and(|tips| is_ahead(&tips[peer.index()])) && answers(peer, cx) {
            self.request_from(peer, tip, cx);
        } else if tips.is_some() {
            Self::wait(self.settings.request_delay.0, Alarm::Ended(self.next_request()), cx);
        } else if let Some(target) = transfer.peers_tip.take().filter(|_| !transfer.has_followed)
            && let Some(missing) = target.chain_above(tip)
        {
            // It follows once. What the peer commits after that, the node has heard for itself.
            transfer.has_followed = true;
            transfer.missing = missing.into();
            transfer.target = target;
            self.fetch_batch(Span::ZERO, cx);
        } else {
            return self.end();
        }
        None
    }

    fn end(&mut self) -> Option<SyncStep> {
        self.next_request();
        (!self.transfer.take()?.is_aside).then_some(SyncStep::Resume)
    }

    fn retry<P: Syncing>(&mut self, tip: &Block, cx: &mut Context<P>) -> Option<SyncStep> {
        if self.transfer.as_ref()?.is_aside {
            self.has_failed_aside = true;
            return self.end();
        }
        self.failures += 1;
        self.timeouts_to_pass = 1 << self.failures.min(32);
        let standby = self.transfer.as_mut()?.standby.take().filter(|_| !self.settings.closed_form);
        match standby.or_else(|| Self::any_neighbour(tip, cx)) {
            Some(peer) if !self.failures.is_multiple_of(FAILURES_UNTIL_GIVING_UP) => {
                self.request_from(peer, tip, cx);
                None
            }
            _ => self.end(),
        }
    }

    /// One of the node's neighbours, at random.
    pub fn any_neighbour<P: Syncing>(tip: &Block, cx: &mut Context<P>) -> Option<NodeId> {
        let count = cx.shared().ledger().neighbours(cx.node(), tip).len();
        let rank = cx.rng().below(count as u64) as usize;
        cx.shared().ledger().neighbours(cx.node(), tip).get(rank).copied()
    }

    /// Answers a peer, or takes its answer.
    pub fn on_message<P: Syncing>(
        &mut self,
        (from, SyncMessage(content)): (NodeId, &SyncMessage),
        tip: &Arc<Block>,
        cx: &mut Context<P>,
    ) -> Option<SyncStep> {
        match content {
            Content::Ask(height) if tip.height > *height => Self::offer(from, tip, cx),
            Content::Offer(block) => return self.start(from, block, tip, cx),
            Content::Fetch(batch) => {
                Self::wait(self.settings.request_delay.0, Alarm::Serve(from, batch.clone()), cx);
            }
            // A batch that comes after its timeout still helps.
            Content::Blocks(batch, peers_tip)
                if batch.last.height > tip.height || batch.request == self.request =>
            {
                if let Some(transfer) = &mut self.transfer {
                    transfer.peer = from;
                    transfer.peers_tip = Some(peers_tip.clone());
                }
                return Some(SyncStep::Commit(batch.last.clone()));
            }
            Content::Uncommitted(request, blocks) => {
                if *request == self.request {
                    self.end();
                }
                return Some(SyncStep::Hold(blocks.clone()));
            }
            &Content::Failure { request, is_bad } if request == self.request => {
                let lost = if is_bad { self.settings.bad_data.0 } else { Span::ZERO };
                Self::wait(lost, Alarm::Failed(self.next_request()), cx);
            }
            Content::Ask(_) | Content::Blocks(..) | Content::Failure { .. } => {}
        }
        None
    }

    /// One of its timers has expired. It may ask whether the node `holds` an uncommitted block.
    pub fn on_timer<P: Syncing>(
        &mut self,
        SyncTimer(alarm): SyncTimer,
        tip: &Arc<Block>,
        holds: impl Fn(&Block) -> bool,
        cx: &mut Context<P>,
    ) -> Option<SyncStep> {
        match alarm {
            Alarm::Serve(to, batch @ Batch { request, parcel, .. }) => {
                let (content, parcel) = match draw_failure(cx.node(), cx) {
                    Some(false) => return None,
                    Some(true) => {
                        (Content::Failure { request, is_bad: true }, Parcel::of(parcel.bytes))
                    }
                    None if batch.last.height > tip.height => {
                        // If each node lacks another block, none could commit without these.
                        let mut held = batch.decided;
                        held.retain(|block| block.height <= tip.height || holds(block));
                        let parcel = held
                            .iter()
                            .fold(Parcel::default(), |all, block| self.with_block(all, block));
                        match held.is_empty() {
                            true => (Content::Failure { request, is_bad: false }, parcel),
                            false => (Content::Uncommitted(request, held), parcel),
                        }
                    }
                    None => (Content::Blocks(batch, tip.clone()), parcel),
                };
                P::send_sync(to, SyncMessage(content), parcel, cx);
                None
            }
            Alarm::Failed(request) if request == self.request => self.retry(tip, cx),
            Alarm::TimedOut(request) if request == self.request => {
                self.timeouts += u32::from(self.transfer.as_ref().is_some_and(|one| !one.is_aside));
                self.retry(tip, cx)
            }
            Alarm::Ended(request) if request == self.request => self.end(),
            Alarm::Transferred(batch) if batch.request == self.request => {
                if answers(self.transfer.as_ref()?.peer, cx) {
                    return Some(SyncStep::Commit(batch.last));
                }
                Self::wait(self.settings.no_response.0, Alarm::Failed(batch.request), cx);
                None
            }
            _ => None,
        }
    }
}

/// For the closed form: whether a peer is up, speaks, and is in reach both ways.
fn answers<P: Syncing>(peer: NodeId, cx: &Context<P>) -> bool {
    let (me, network) = (cx.node(), cx.network());
    let is_open = |(from, to)| !network.links.blocks(from, to, P::SYNC_KIND);
    peer != me && network.speaks(peer) && [(me, peer), (peer, me)].into_iter().all(is_open)
}

/// If a peer fails a request: whether it sends bad data, and not nothing.
fn draw_failure<P: Syncing>(peer: NodeId, cx: &mut Context<P>) -> Option<bool> {
    if !cx.shared().ledger().conduct[peer.index()].serves_blocks() {
        return Some(false);
    }
    let chance = cx.shared().ledger().sync_failures[peer.index()];
    (chance > 0.0 && cx.rng().chance(chance)).then(|| cx.rng().chance(0.5))
}
