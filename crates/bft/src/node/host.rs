//! What a protocol can know and do.

use std::rc::Rc;

use chainsim_engine::{NodeId, Span, Time};
use chainsim_node::{Committee, Conduct};

use super::{Cx, Task, Timer, sync};
use crate::Path;
use crate::algorithms::Alarm;
use crate::block::Block;
use crate::config::Config;
use crate::record::Seen;
use crate::settings::{BftSettings, Proposer};
use crate::world::World;

pub(super) struct Decision {
    pub(super) block: Rc<Block>,
    pub(super) round: u32,
    pub(super) path: Path,
    pub(super) announces: bool,
}

/// The part of a replica that its protocol acts on.
pub(crate) struct State {
    pub(super) me: NodeId,
    pub(super) face: Option<bool>,
    pub(crate) tip: Rc<Block>,
    /// That of its epoch.
    pub(crate) config: Rc<Config>,
    committee: Rc<Committee>,
    quorum: u64,
    pub(crate) known_config: u32,
    /// Timers of earlier generations are void.
    pub(super) generation: u32,
    /// The round for which it is building a block.
    pub(super) building: Option<u32>,
    pub(super) looks_again_at: Time,
    /// These two are acted on once the protocol has returned.
    pub(super) decision: Option<Decision>,
    pub(super) has_timed_out: bool,
}

impl State {
    pub(super) fn new(
        me: NodeId,
        face: Option<bool>,
        genesis: &Rc<Block>,
        world: &World<'_>,
    ) -> Self {
        let config = world.configs[0].clone();
        Self {
            me,
            face,
            tip: genesis.clone(),
            committee: world.committees[0].clone(),
            quorum: world.committees[0].quorum,
            config,
            known_config: 0,
            generation: 0,
            building: None,
            looks_again_at: Time::NEVER,
            decision: None,
            has_timed_out: false,
        }
    }

    #[inline(always)]
    pub(super) fn has_news(&self) -> bool {
        self.decision.is_some() || self.has_timed_out
    }

    pub(super) fn void_timers(&mut self) {
        self.generation = self.generation.wrapping_add(1);
        (self.building, self.looks_again_at) = (None, Time::NEVER);
    }

    pub(super) fn commit(&mut self, block: &Rc<Block>, cx: &mut Cx<'_>) {
        let now = cx.now();
        let world = cx.shared_mut();
        world.load.generate_before(now);
        self.tip = block.clone();
        self.config = world.configs[block.config as usize].clone();
        self.committee = world.committees[block.config as usize].clone();
        self.quorum = self.committee.quorum;
        world.load.confirm(block.height, &block.spent);
        self.known_config = self.known_config.max(block.config);
        if self.face != Some(true) {
            world.peers[self.me.index()].tip = block.clone();
        }
        if world.model.is_honest(self.me) {
            world.timeouts = 0;
        }
        if block.height >= world.pause_at.0 || block.chain_txs >= world.pause_at.1 {
            cx.pause();
        }
    }
}

pub(crate) struct Host<'x, 'a> {
    pub(super) state: &'x mut State,
    pub(super) cx: &'x mut Cx<'a>,
}

impl<'a> Host<'_, 'a> {
    pub(crate) fn me(&self) -> NodeId {
        self.state.me
    }

    pub(crate) fn settings(&self) -> &'a BftSettings {
        &self.cx.shared().model.settings
    }

    /// How many hold stake.
    pub(crate) fn voters(&self) -> u32 {
        self.state.committee.voters
    }

    /// About how many turns in a row may fall to faulty nodes.
    pub(crate) fn faulty_turns(&self) -> u32 {
        (self.voters() - 1) / 3
    }

    #[inline(always)]
    pub(crate) fn stake(&self, node: NodeId) -> u64 {
        self.state.committee.stake(node)
    }

    /// n, as stake.
    pub(crate) fn total_stake(&self) -> u64 {
        self.state.committee.total
    }

    /// f, as stake.
    pub(crate) fn faults(&self) -> u64 {
        self.state.committee.faults
    }

    /// q, as stake.
    #[inline(always)]
    pub(crate) fn quorum(&self) -> u64 {
        self.state.quorum
    }

    /// Whether it is an author's vote that has taken a tally to the quorum, which it may jump past.
    #[inline(always)]
    pub(crate) fn completes_quorum(&self, tally: u64, author: NodeId) -> bool {
        tally >= self.quorum() && tally - self.stake(author) < self.quorum()
    }

    pub(crate) fn has_locks(&self) -> bool {
        !self.settings().r#unsafe.no_locks
    }

    /// Which face it is, if it is one of more than f equivocators that collude.
    pub(crate) fn face_among_too_many(&self) -> Option<bool> {
        let colluders =
            || self.state.config.members.iter().filter(|&&node| self.side_of(node).is_none());
        self.state.face.filter(|_| {
            self.side_of(self.state.me).is_none()
                && colluders().map(|&node| self.stake(node)).sum::<u64>() > self.faults()
        })
    }

    /// Which face of the colluders a node sees; none for one of them.
    pub(crate) fn side_of(&self, node: NodeId) -> Option<bool> {
        self.cx.shared().sides.of(node)
    }

    pub(crate) fn block_interval(&self) -> Span {
        self.state.config.block_interval
    }

    /// The round timeout after that many failures. Past its cap it still doubles once in f + 1
    /// rounds, one of which had an honest proposer, so that it outgrows any delay in the end.
    pub(crate) fn doubled_timeout(&self, failures: u32) -> Span {
        let cap =
            self.settings().max_doublings.saturating_add(failures / (self.faulty_turns() + 1));
        self.settings().round_timeout.0 * 1u64.checked_shl(failures.min(cap)).unwrap_or(u64::MAX)
    }

    /// The last block that it has committed.
    pub(crate) fn tip(&self) -> Rc<Block> {
        self.state.tip.clone()
    }

    pub(crate) fn proposer(&self, round: u32) -> NodeId {
        self.proposer_after(&self.state.tip, round)
    }

    pub(crate) fn proposer_after(&self, parent: &Block, round: u32) -> NodeId {
        let committee = &self.state.committee;
        match self.settings().proposer {
            Proposer::Hash => committee.drawn(parent.digest, round.into()),
            _ => committee.in_turn(parent.next_slot + u64::from(round)),
        }
    }

    /// Whether a proposer stays until a round fails.
    pub(crate) fn has_stable_proposer(&self) -> bool {
        self.settings().proposer == Proposer::Stable
    }

    pub(crate) fn is_valid(&self, block: &Block) -> bool {
        !block.is_invalid && block.parent_digest == self.state.tip.digest
    }

    pub(super) fn set_timer(&mut self, time: Time, task: Task) {
        self.cx.set_timer(
            time,
            Timer::Replica { face: self.state.face, generation: self.state.generation, task },
        );
    }

    pub(super) fn wait(&mut self, span: Span, task: Task) {
        self.set_timer(self.cx.now() + span, task);
    }

    pub(crate) fn set_alarm(&mut self, alarm: Alarm, round: u32, after: Span) {
        self.wait(after, Task::Alarm(alarm, round));
    }

    pub(crate) fn start_round(&mut self, round: u32) {
        self.start_view(round, round);
    }

    /// `attempt` counts the rounds that have failed since the last commit.
    pub(crate) fn start_view(&mut self, round: u32, attempt: u32) {
        self.cx.observe(Seen::RoundStarted { height: self.state.tip.height + 1, round, attempt });
        if self.cx.shared().model.watches_rounds {
            self.cx.pause();
        }
    }

    /// A timer has run out. The node then looks whether it is behind.
    pub(crate) fn time_out(&mut self) {
        self.state.has_timed_out = true;
        self.cx.shared_mut().timeouts += 1;
    }

    fn room(&self) -> u64 {
        self.cx.shared().model.room(&self.state.config)
    }

    /// Makes the transactions that are sent up to now. Too many of them end the run.
    fn generate(&mut self) {
        let now = self.cx.now();
        self.cx.shared_mut().generate(now);
        if self.cx.shared().load.is_overloaded() {
            self.cx.pause();
        }
    }

    /// Whether it could build on a block. If not, the protocol hears when it may.
    pub(crate) fn has_work(&mut self, parent: &Block) -> bool {
        let (now, room) = (self.cx.now(), self.room());
        self.generate();
        let first = self.cx.shared().load.first_work(
            &parent.spent,
            room,
            self.state.me,
            now,
            self.cx.network(),
        );
        let has_work = first <= now || self.settings().empty_blocks;
        if !has_work && first < self.state.looks_again_at {
            self.state.looks_again_at = first;
            self.set_timer(first, Task::Work);
        }
        has_work
    }

    /// Whether work that is not committed has waited for that long.
    pub(crate) fn has_waited_for_work(&self, span: Span) -> bool {
        self.settings().empty_blocks
            || self.cx.shared().load.has_waited(&self.state.tip.spent, span, self.cx.now())
    }

    /// Starts to build a block, if it has any work. The protocol gets it when it is done.
    pub(crate) fn build(&mut self, round: u32, parent: &Rc<Block>, is_chained: bool) {
        if self.state.building == Some(round) || !is_chained && !self.has_work(parent) {
            return;
        }
        let (me, now, room, settings) =
            (self.state.me, self.cx.now(), self.room(), self.settings());
        self.generate();
        let batch = self.cx.shared().load.take(&parent.spent, room, me, now, self.cx.network());
        let check = self.cx.shared().model.load.check.unwrap_or_default().0;
        let time = settings.cpu.block_build.0
            + (settings.cpu.block_build_per_tx.0 + check) * batch.txs.len() as u64;
        // HotStuff counts views from the start of its epoch.
        let follows_view = is_chained && parent.height > 0 && parent.epoch == self.state.tip.config;
        let slots = match self.has_stable_proposer() {
            true if is_chained => 0,
            true => round,
            false => round + 1 - if follows_view { parent.round + 1 } else { 0 },
        };
        let block = Block {
            digest: self.cx.rng().bits() | 1,
            height: parent.height + 1,
            parent_digest: parent.digest,
            parent: Rc::downgrade(parent),
            next_slot: parent.next_slot + u64::from(slots),
            epoch: self.state.tip.config,
            round,
            config: self.state.known_config.max(parent.config),
            proposer: me,
            created: now,
            is_invalid: self.cx.shared().model.conduct[me.index()] == Conduct::InvalidBlocks,
            bytes: settings.block_base_size.0 as u64 + batch.bytes,
            sent_sum: batch.txs.iter().map(|tx| u128::from(tx.sent.nanos())).sum(),
            entered_sum: batch.entered_sum,
            chain_txs: parent.chain_txs + batch.txs.len() as u64,
            txs: batch.txs,
            rejected: batch.rejected,
            is_full: batch.is_full,
            spent: batch.spent,
        };
        let block = self.cx.shared_mut().keep(block);
        self.state.building = Some(round);
        let (face, generation) = (self.state.face, self.state.generation);
        self.cx.work([time], Timer::Replica { face, generation, task: Task::Built(block) });
    }

    /// Commits the block of this height. The round's proposer announces it.
    pub(crate) fn decide(&mut self, block: &Rc<Block>, round: u32, path: Path) {
        let announces = self.proposer(round) == self.state.me;
        self.state.decision.get_or_insert_with(|| Decision {
            block: block.clone(),
            round,
            path,
            announces,
        });
    }

    /// Commits a block and its ancestors. Those that it `missed` it first fetches, from the leader
    /// whose proposal has decided them or, if that is the node itself, from a neighbour.
    pub(crate) fn decide_chain<'b>(
        &mut self,
        last: &Rc<Block>,
        missed: impl Iterator<Item = &'b Rc<Block>>,
        leader: NodeId,
        path: Path,
    ) {
        let (me, mut missed) = (self.state.me, missed.peekable());
        if missed.peek().is_none() {
            self.state.decision =
                Some(Decision { block: last.clone(), round: last.round, path, announces: false });
            return;
        }
        let peers = std::iter::once(&leader).chain(self.cx.shared().neighbours(me));
        let peer = peers.copied().find(|&peer| sync::answers(peer, me, self.cx));
        // After a failure, the next proposal or timeout brings another try.
        if let Some(peer) = peer.filter(|&peer| sync::failure(peer, me, self.cx).is_none()) {
            let request = self.settings().sync.request_delay.0;
            let time = missed.fold(request, |time, block| time + self.fetch_time(peer, block));
            self.wait(time, Task::Fetched(peer, last.clone()));
        }
    }

    /// The transfer of a block, its check and the next request.
    pub(super) fn fetch_time(&mut self, peer: NodeId, block: &Block) -> Span {
        let settings = self.settings();
        self.link_delay(peer, block.bytes)
            + self.cx.shared().model.check_time(block)
            + settings.sync.request_delay.0
    }

    pub(super) fn fetch_config(&mut self, version: u32, peer: NodeId) {
        let bytes = self.settings().switching.spread.map_or(0, |spread| spread.size.0 as u64);
        let time = self.settings().sync.request_delay.0 + self.link_delay(peer, bytes);
        self.wait(time, Task::Config(version));
    }

    fn link_delay(&mut self, peer: NodeId, bytes: u64) -> Span {
        let mut rng = self.cx.rng().clone();
        let delay = self.cx.network().delay(peer, self.state.me, bytes, &mut rng);
        *self.cx.rng() = rng;
        delay
    }
}
