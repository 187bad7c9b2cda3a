//! Turns what voters report into figures and findings, and hands commits to the safety checker.

use std::sync::Arc;

use chainsim_engine::{NodeId, Span, Time, Traffic};
use chainsim_model::{
    CommonTally, Delays, Figures, Finding, Histogram, Load, Measurements, Periods, RunSetup, Step,
    Sum, ratio,
};
use chainsim_network::{Busiest, Usage};

use super::block::Block;
use super::bottleneck::{Bottleneck, Fanout};
use super::camera::{Camera, Concern};
use super::checker::Checker;
use super::ledger::Ledger;
use super::load::Refusal;
use super::sighting::{Path, Sighting};
use super::stall::Stall;
use super::stretch::Stretch;
use super::tally::Tally;

/// An observer that holds [`Commits`].
pub trait HasCommits {
    /// What the protocol counts for each period, beside the kit's tally.
    type Own: Default;

    /// Those commits.
    fn commits(&self) -> &Commits<Self::Own>;

    /// The same, to change.
    fn commits_mut(&mut self) -> &mut Commits<Self::Own>;
}

/// What a protocol's figures go by.
#[derive(Clone, Copy)]
pub struct CommitRules {
    /// A longer wait for a commit is a stall.
    pub stall_after: Span,
    /// Whether blocks are due even while no transaction waits.
    pub has_empty_blocks: bool,
    /// The kinds of message from this number on are not those of consensus.
    pub consensus_kinds: usize,
}

/// What a commit has meant.
#[derive(Clone, Copy)]
pub struct Progressed {
    /// The time since that node's commit before.
    pub gap: Option<Span>,
    /// Whether the node was there when the block was made.
    pub was_there: bool,
    /// Whether it is the first honest commit at its height.
    pub is_first: bool,
}

#[derive(Clone)]
struct NodeRecord {
    /// Its last commit, and that of its twin if it has one.
    tips: [Option<Arc<Block>>; 2],
    chain: Stretch,
    last_commit: Option<Time>,
    synced: u64,
    /// Since when it takes part; none while it is down, no member, or catching up after that.
    there_since: Option<Time>,
    /// Whether it has only fetched blocks since it came or came back.
    is_returning: bool,
}

/// The record of a run's commits. `T` is the protocol's own tally.
pub struct Commits<T> {
    /// The tallies.
    pub periods: Periods<Tally<T>>,
    /// The highest block that an honest node has committed.
    pub front: Arc<Block>,
    /// The latest attempt that an honest node has started at the height after that.
    pub round: Option<u32>,
    /// Timeouts at all nodes since an honest one last committed.
    pub timeouts: u64,
    rules: CommitRules,
    nodes: Vec<NodeRecord>,
    front_time: Option<Time>,
    pub(super) checker: Checker,
    pub(super) counted_refusals: u64,
    /// The latest epoch and view that an honest node has left by a nullification.
    nullified: Option<(u32, u32)>,
    longest_stall: Option<Stall>,
    bottleneck: Bottleneck,
    /// With the latencies to the first commit, if a report is wanted.
    camera: Option<Box<(Camera, Histogram)>>,
}

impl<T: Default> Commits<T> {
    /// With no commit yet.
    pub fn new(setup: &RunSetup<'_>, ledger: &Ledger, rules: CommitRules) -> Self {
        let (count, genesis) = (ledger.conduct.len(), &ledger.genesis);
        let record = |node: NodeId| {
            let is_joiner = ledger.roster.membership().is_joiner(node);
            let has_twin =
                matches!(ledger.conduct[node.index()], super::conduct::Conduct::Equivocate { .. });
            NodeRecord {
                tips: [Some(genesis.clone()), has_twin.then(|| genesis.clone())],
                chain: Stretch::default(),
                last_commit: None,
                synced: 0,
                there_since: (!is_joiner).then_some(Time::ZERO),
                is_returning: is_joiner,
            }
        };
        Self {
            periods: setup.periods(),
            front: genesis.clone(),
            round: None,
            timeouts: 0,
            rules,
            nodes: NodeId::all(count).map(record).collect(),
            front_time: None,
            checker: Checker::default(),
            counted_refusals: 0,
            nullified: None,
            longest_stall: None,
            bottleneck: Bottleneck::default(),
            camera: setup
                .focus
                .map(|focus| Box::new((Camera::new(focus, count), Histogram::default()))),
        }
    }

    /// The blocks of the chain, and their transactions.
    pub fn extent(&self) -> [u64; 2] {
        [self.periods.whole().firsts.blocks, self.periods.whole().firsts.txs]
    }

    /// When an honest node last committed a new height.
    pub fn front_time(&self) -> Time {
        self.front_time.unwrap_or_default()
    }

    /// The last commit of each face of a node.
    pub fn tips(&self, node: NodeId) -> impl Iterator<Item = &Arc<Block>> {
        self.nodes[node.index()].tips.iter().flatten()
    }

    /// Counts a sighting. For a commit that is no twin's, it returns what that has meant.
    #[inline(always)]
    pub fn observe(
        &mut self,
        now: Time,
        node: NodeId,
        seen: &Sighting,
        ledger: &Ledger,
    ) -> Option<Progressed> {
        let mut progressed = None;
        match *seen {
            Sighting::Traffic(traffic) => self.count_traffic(now, traffic),
            Sighting::RoundStarted { height, attempt, is_change, .. } => {
                self.nodes[node.index()].there_since.get_or_insert(now);
                if height > self.front.height
                    && Some(attempt) > self.round
                    && ledger.is_honest(node)
                {
                    self.round = Some(attempt);
                    self.periods
                        .record(now, height, |tally| tally.round_changes += u64::from(is_change));
                }
            }
            Sighting::Nullified { epoch, view } => {
                self.timeouts += 1;
                if Some((epoch, view)) > self.nullified && ledger.is_honest(node) {
                    self.nullified = Some((epoch, view));
                    self.periods.record(now, self.front.height + 1, |all| all.round_changes += 1);
                }
            }
            Sighting::Confirmed(ref confirmation) => {
                self.checker.repeats_bundle = confirmation.repeats;
                let sent = confirmation.txs.iter().map(|tx| tx.sent);
                self.count_confirmed(now, self.front.height + 1, sent);
            }
            Sighting::Fetched(blocks) => self.nodes[node.index()].synced += blocks,
            Sighting::TimedOut => self.timeouts += 1,
            Sighting::Recovered => {
                let own = &mut self.nodes[node.index()];
                own.there_since = own.there_since.map(|_| now);
                own.is_returning = true;
            }
            Sighting::Committed { ref block, is_twin: true, .. } => {
                self.nodes[node.index()].tips[1] = Some(block.clone());
            }
            Sighting::Committed { ref block, path, .. } => {
                progressed = Some(self.commit(now, node, block, path, ledger));
            }
            _ => {}
        }
        if let Some(camera) = &mut self.camera {
            camera.0.watch(now, node, seen);
        }
        progressed
    }

    #[inline]
    fn count_traffic(&mut self, now: Time, Traffic { kind, copies, bytes }: Traffic) {
        let kind = usize::from(kind);
        let bytes = if kind < self.rules.consensus_kinds { bytes } else { 0 };
        self.periods.record(now, self.front.height + 1, |tally| {
            if tally.copies.len() <= kind {
                tally.copies.resize(kind + 1, 0);
            }
            tally.copies[kind] += u64::from(copies);
            tally.message_bytes += u128::from(copies) * u128::from(bytes);
        });
    }

    /// Counts a block of a protocol that commits none.
    pub(crate) fn count_block(&mut self, now: Time) {
        let (gap, height) =
            (now - self.front_time.replace(now).unwrap_or_default(), self.extent()[0] + 1);
        self.periods.reach(height, now);
        self.periods.record(now, height, |tally| tally.firsts.add_gap(gap));
    }

    /// The same for a transaction.
    pub(crate) fn count_tx(&mut self, now: Time, created: Time) {
        self.camera.iter_mut().for_each(|camera| camera.1.add(now - created));
        self.periods.record(now, self.extent()[0] + 1, |tally| {
            tally.firsts.txs += 1;
            tally.all.add_wait(now - created);
        });
    }

    /// Adds a step to the replay, if that wants one.
    pub fn show(&mut self, step: &Step) {
        if let Some(camera) = self.camera.as_mut().filter(|camera| camera.0.replay.wants(step.time))
        {
            camera.0.replay.add(step.clone());
        }
    }

    /// Marks a change that the timeline does not make.
    pub fn mark(&mut self, now: Time, text: impl FnOnce() -> String) {
        if let Some(camera) = &mut self.camera {
            camera.0.marks.add_by_chance(now, self.front.height, text);
        }
    }

    fn turn_camera_to(&mut self, concern: Concern, height: u64, stretch: [Time; 2]) {
        self.camera.iter_mut().for_each(|camera| camera.0.turn_to(concern, height, stretch));
    }

    #[inline(never)]
    fn commit(
        &mut self,
        now: Time,
        node: NodeId,
        block: &Arc<Block>,
        path: Path,
        ledger: &Ledger,
    ) -> Progressed {
        let own = &mut self.nodes[node.index()];
        own.is_returning &= path == Path::Sync;
        if own.is_returning {
            own.there_since = None;
        }
        let gap = own.last_commit.replace(now).map(|last| now - last);
        let was_there = own.there_since.is_some_and(|since| since <= block.first_creation());
        own.tips[0] = Some(block.clone());
        own.chain.add(block, now, gap);
        own.synced += if path == Path::Sync { block.creations().count() } else { 0 };
        if was_there {
            own.chain.add_latency(block, now);
        }
        if block.next_epoch != block.epoch && !ledger.epochs[block.next_epoch as usize].has(node) {
            own.there_since = None;
            own.is_returning = true;
        }
        if !ledger.is_honest(node) {
            return Progressed { gap, was_there, is_first: false };
        }
        self.timeouts = 0;
        let (height, mut txs) = (block.height, Sum::default());
        txs.add_many(block.batch.sent_sum, block.txs);
        let is_violation = self.checker.check(node, block, now, &ledger.roster);
        self.periods.record(now, height, |tally| {
            if was_there {
                tally.all.add_latency(block, now);
                tally.common.add_commit(now, block.creations(), txs);
            }
            tally.common.violations += u64::from(is_violation);
        });
        if is_violation {
            self.turn_camera_to(Concern::Violation, height, [block.first_creation(), now]);
        }
        let is_first = height > self.front.height;
        if is_first {
            self.commit_first(now, block, ledger);
        }
        Progressed { gap, was_there, is_first }
    }

    fn commit_first(&mut self, now: Time, block: &Arc<Block>, ledger: &Ledger) {
        let (height, batch) = (block.height, &block.batch);
        self.note_stall(now, ledger);
        self.count_refusals(now, &batch.rejected, ledger);
        let waited = ledger.load.generated_before(now);
        let load = Load {
            generated: waited + self.counted_refusals,
            pending: waited.saturating_sub(block.chain_txs + batch.spent.rejected),
        };
        self.bottleneck.sample(now, block, self.periods.whole().round_changes, load);
        let gap = self.front_time.replace(now).map(|last| now - last);
        self.front = block.clone();
        self.round = None;
        self.periods.reach(height, now);
        self.periods.record(now, height, |tally| {
            tally.firsts.add(block, now, gap);
            batch.receipt.iter().for_each(|receipt| tally.fees.add(receipt));
        });
        self.periods.record_coarsely(now, height, |tally| tally.proposers.add(block.proposer));
        self.count_confirmed(now, height, batch.txs.iter().map(|tx| tx.sent));
    }

    /// Counts transactions at their first commit, by when they were `sent`.
    fn count_confirmed(
        &mut self,
        now: Time,
        height: u64,
        sent: impl Iterator<Item = Time> + Clone,
    ) {
        self.periods.record_coarsely(now, height, |tally| {
            sent.clone().for_each(|sent| tally.common.latencies.add(now - sent));
        });
        if let Some(camera) = &mut self.camera {
            sent.clone().for_each(|sent| camera.1.add(now - sent));
        }
        sent.for_each(|sent| self.periods.record(sent, height, |all| all.common.generated += 1));
    }

    /// Counts the transactions that were refused `before` a time, and those that a block has
    /// `rejected`. Each belongs to the period in which it was sent.
    fn count_refusals(&mut self, before: Time, rejected: &[(Time, Refusal)], ledger: &Ledger) {
        let refused =
            ledger.load.refusals_after(self.counted_refusals).take_while(|one| one.0 < before);
        let refused = refused.inspect(|_| self.counted_refusals += 1);
        for (sent, refusal) in refused.chain(rejected.iter().copied()) {
            self.periods.record(sent, self.front.height + 1, |tally| {
                let CommonTally { generated, rejected, dropped, .. } = &mut tally.common;
                *generated += 1;
                tally.evictions += u64::from(refusal == Refusal::Evicted);
                *if refusal == Refusal::TooLarge { rejected } else { dropped } += 1;
            });
        }
    }

    /// Looks at the wait that ends now, and returns it if it is a stall. That belongs to the
    /// period in which it became one.
    fn note_stall(&mut self, now: Time, ledger: &Ledger) -> Option<Stall> {
        let CommitRules { stall_after, has_empty_blocks, .. } = self.rules;
        let oldest = ledger.load.open(&self.front.batch.spent).next().map(|(_, tx)| tx.sent);
        let waiting_since = if has_empty_blocks { Time::ZERO } else { oldest.unwrap_or(now) };
        let start = waiting_since.max(self.front_time.unwrap_or(Time::ZERO));
        let stall = Stall { start, length: now - start, height: self.front.height + 1 };
        if stall.length <= stall_after {
            return None;
        }
        self.periods.record(start + stall_after, stall.height, |tally| {
            tally.stalls += 1;
            tally.longest_stall = tally.longest_stall.max(stall.length);
        });
        if self.longest_stall.is_none_or(|longest| longest.length < stall.length) {
            self.longest_stall = Some(stall);
            self.turn_camera_to(Concern::Stall, stall.height, [start, now]);
        }
        Some(stall)
    }

    /// Adds what a report shows.
    pub(crate) fn add_scene(&mut self, measured: &mut Measurements) {
        if let Some((camera, latencies)) = self.camera.take().map(|camera| *camera) {
            camera.finish(&mut measured.scene);
            measured.delays.push(Delays::new("latency", &latencies, None));
        }
    }

    /// `add_own` adds the protocol's figures of a period.
    pub(super) fn finish(
        &mut self,
        end: Time,
        ledger: &Ledger,
        (usage, hops, fanout): (Usage, Option<f64>, Option<Fanout>),
        add_own: impl Fn(&Tally<T>, &mut Figures),
    ) -> Measurements {
        let last_stall = self.note_stall(end, ledger);
        for sent in ledger.load.unconfirmed(&self.front.batch.spent) {
            self.periods.record(sent, self.front.height + 1, |tally| {
                tally.common.generated += 1;
                tally.common.pending += 1;
            });
        }
        self.count_refusals(Time::NEVER, &[], ledger);
        let members =
            Vec::from_iter(NodeId::all(self.nodes.len()).filter(|&node| ledger.has_joined(node)));
        let mut measured = self.periods.finish(end, |tally, length, figures| {
            tally.add_figures(length, self.rules.consensus_kinds, &members, figures);
            ledger
                .load
                .market
                .iter()
                .for_each(|market| tally.add_market_figures(&market.rules, figures));
            add_own(tally, figures);
        });
        measured.nodes = self.node_figures(ledger);
        measured.metrics.put("block_hops", hops.filter(|_| members.len() > 1));
        measured.findings.extend(self.findings(end));
        let busiest = usage.report(&ledger.roster, |node| ledger.has_joined(node), &mut measured);
        let limits = (Busiest::warn(busiest, &mut measured), fanout);
        let stalls = [last_stall, self.longest_stall];
        measured.findings.extend(self.bottleneck.finding(
            end,
            self.periods.whole(),
            stalls,
            limits,
        ));
        self.add_scene(&mut measured);
        measured
    }

    fn node_figures(&self, ledger: &Ledger) -> Vec<(&'static str, Vec<Option<f64>>)> {
        let whole = self.periods.whole();
        let each = |value: &dyn Fn(&NodeRecord, u64) -> Option<f64>| {
            let of = |(node, record)| {
                value(record, whole.proposers.of(node)).filter(|_| ledger.has_joined(node))
            };
            NodeId::all(self.nodes.len()).zip(&self.nodes).map(of).collect()
        };
        vec![
            ("proposed_blocks", each(&|_, proposed| Some(proposed as f64))),
            ("main_share", each(&|_, proposed| ratio(proposed, whole.firsts.blocks))),
            ("main_blocks", each(&|node, _| Some(node.chain.blocks as f64))),
            ("synced_blocks", each(&|node, _| Some(node.synced as f64))),
            ("latency_s", each(&|node, _| node.chain.latency())),
        ]
    }

    fn findings(&self, end: Time) -> impl Iterator<Item = Finding> {
        let whole = self.periods.whole();
        [
            self.checker.first_violation.clone(),
            self.longest_stall.map(|stall| stall.finding(end, whole.stalls)),
            (whole.firsts.blocks == 0)
                .then(|| Finding::new("no-blocks", "No block was committed.")),
            whole.common.rejection_finding(),
        ]
        .into_iter()
        .flatten()
    }
}
