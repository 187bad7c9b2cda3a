//! Turns what nodes report into figures, rows, findings and events.

mod bottleneck;
mod commits;
mod figures;
mod journal;
mod scene;
mod snapshots;
mod stall;

use std::rc::Rc;

use chainsim_engine::{NodeId, Observer, Time};
use chainsim_model::{
    Cell, Events, Finding, Made, Measurements, Periods, RunSetup, Sum, TableLayout, TableWriter,
    ratio,
};
use chainsim_network::{Busiest, Usage};
use chainsim_node::{Checker, Commit};

use crate::block::{Block, Digest};
use crate::message::{Kind, Message};
use crate::model::BftModel;
use crate::node::Node;
use crate::world::World;
use crate::{Algorithm, Event, Path};
use bottleneck::Bottleneck;
pub(crate) use bottleneck::Fanout;
use commits::Commits;
pub(crate) use figures::FIGURES;
use figures::{Shown, Tally};
use scene::{Camera, Concern};
use snapshots::Recent;
pub(crate) use snapshots::snapshot;
pub use snapshots::{BlockSnapshot, NodeSnapshot, Snapshot};
use stall::Stall;

pub(crate) const TABLES: &[TableLayout] = &[
    TableLayout::new(
        "blocks",
        &[
            "block",
            "height",
            "proposer",
            "algorithm",
            "round",
            "path",
            "created_s",
            "committed_s",
            "txs",
            "bytes",
        ],
        &["block", "proposer", "algorithm", "path"],
    ),
    TableLayout::json_lines("snapshots").optional(),
];

/// What a trace says of a message.
#[derive(Clone, Copy)]
pub(crate) struct Gist {
    kind: Kind,
    author: NodeId,
    height: u64,
    round: u32,
    digest: Digest,
}

impl Gist {
    #[inline(always)]
    fn of(&Message { kind, author, height, round, digest, .. }: &Message) -> Self {
        Self { kind, author, height, round, digest }
    }
}

/// What a node reports.
pub(crate) enum Seen {
    Sent {
        gist: Gist,
        to: Option<NodeId>,
        bytes: u64,
    },
    Received(Gist),
    /// It has put copies of a message on links, its own or another's.
    Copies {
        kind: Kind,
        copies: u64,
        bytes: u64,
    },
    /// `attempt` counts the rounds that have failed since the last commit.
    RoundStarted {
        height: u64,
        round: u32,
        attempt: u32,
    },
    Committed {
        block: Rc<Block>,
        path: Path,
        is_twin: bool,
    },
    /// A proposal has first reached it, over that many links.
    Hops(u16),
    SyncStarted(NodeId),
    Rejoined,
    Crashed,
    Recovered,
}

impl Seen {
    #[inline(always)]
    pub(crate) fn sent(message: &Message, to: Option<NodeId>, bytes: u64) -> Self {
        Self::Sent { gist: Gist::of(message), to, bytes }
    }

    #[inline(always)]
    pub(crate) fn received(message: &Message) -> Self {
        Self::Received(Gist::of(message))
    }
}

#[derive(Clone, Default)]
struct NodeTally {
    chain: Commits,
    last_commit: Option<Time>,
    synced: u64,
    /// Since when it takes part; none while it is down, no member, or catching up after that.
    there_since: Option<Time>,
}

pub(crate) struct Recorder<'a> {
    model: &'a BftModel,
    periods: Periods<Tally>,
    nodes: Vec<NodeTally>,
    /// The highest block that an honest node has committed, and when.
    pub(crate) front: Rc<Block>,
    front_time: Option<Time>,
    /// The latest attempt that an honest node has started at the height after that.
    pub(crate) round: Option<u32>,
    pub(crate) checker: Checker,
    longest_stall: Option<Stall>,
    bottleneck: Bottleneck,
    /// Their sum, and their number.
    hops: [u64; 2],
    recent: Option<Recent>,
    blocks: Option<TableWriter<'a>>,
    snapshots: Option<TableWriter<'a>>,
    events: Events<'a, Event>,
    camera: Option<Box<Camera>>,
}

impl<'a> Observer<Node<'a>> for Recorder<'a> {
    type Tally = ();

    #[inline(always)]
    fn observe(&mut self, now: Time, node: NodeId, seen: Seen, world: &World<'a>) {
        match seen {
            Seen::Copies { kind, copies, bytes } => {
                self.periods.record(now, self.front.height + 1, |tally| {
                    tally.messages[kind as usize] += copies;
                    tally.message_bytes += if kind == Kind::Config {
                        0
                    } else {
                        u128::from(copies) * u128::from(bytes)
                    };
                })
            }
            Seen::RoundStarted { height, attempt, .. } => {
                self.nodes[node.index()].there_since.get_or_insert(now);
                if height > self.front.height
                    && Some(attempt) > self.round
                    && self.model.is_honest(node)
                {
                    self.round = Some(attempt);
                    self.periods
                        .record(now, height, |tally| tally.round_changes += u64::from(attempt > 0));
                }
            }
            Seen::Hops(hops) => {
                return self.hops = [self.hops[0] + u64::from(hops), self.hops[1] + 1];
            }
            Seen::Crashed => self.nodes[node.index()].there_since = None,
            Seen::Committed { ref block, path, is_twin: false } => {
                self.commit(now, node, block, path, world)
            }
            _ => {}
        }
        if let Some(camera) = &mut self.camera {
            camera.watch(now, node, &seen);
        }
        if self.events.are_wanted() {
            self.emit(now, node, seen, world);
        }
    }
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(model: &'a BftModel, genesis: &Rc<Block>, mut setup: RunSetup<'a>) -> Self {
        let (nodes, settings, snapshots) =
            (model.conduct.len(), &model.settings, setup.tables.pop());
        let mut tallies = vec![NodeTally::default(); nodes];
        for node in model.first_config().members {
            tallies[node.index()].there_since = Some(Time::ZERO);
        }
        Self {
            model,
            periods: setup.periods(),
            nodes: tallies,
            front: genesis.clone(),
            front_time: None,
            round: None,
            checker: Checker::default(),
            longest_stall: None,
            bottleneck: Bottleneck::default(),
            hops: [0; 2],
            recent: (settings.snapshots.is_some() || settings.switching.every.is_some())
                .then(|| Recent::new(Time::ZERO, nodes)),
            blocks: setup.tables.pop(),
            snapshots,
            camera: setup.focus.map(|focus| Box::new(Camera::new(focus, nodes))),
            events: Events::new(setup.trace, setup.observers),
        }
    }

    /// Marks a change that the timeline does not make.
    pub(crate) fn mark(&mut self, now: Time, text: impl FnOnce() -> String) {
        if let Some(camera) = &mut self.camera {
            camera.marks.add(now, self.front.height, text);
        }
    }

    fn turn_camera_to(&mut self, concern: Concern, height: u64) {
        self.camera.iter_mut().for_each(|camera| camera.turn_to(concern, height));
    }

    pub(crate) fn save_snapshot(&mut self, snapshot: &Snapshot) {
        self.snapshots.iter_mut().for_each(|lines| lines.line(snapshot));
    }

    #[inline(never)]
    fn commit(
        &mut self,
        now: Time,
        node: NodeId,
        block: &Rc<Block>,
        path: Path,
        world: &World<'_>,
    ) {
        let own = &mut self.nodes[node.index()];
        let gap = own.last_commit.replace(now).map(|last| now - last);
        let was_there = own.there_since.is_some_and(|since| since <= block.created);
        own.chain.add(block, now, gap);
        if was_there {
            own.chain.add_latency(block, now);
        }
        if block.config != block.epoch && !world.configs[block.config as usize].has(node) {
            own.there_since = None;
        }
        own.synced += u64::from(path == Path::Sync);
        self.recent.iter_mut().for_each(|recent| recent.add(node, block, now, gap, was_there));
        if !self.model.is_honest(node) {
            return;
        }
        let (txs, created_nanos) = (block.txs.len() as u64, block.sent_sum);
        let (made, mut time) = (
            Made { height: block.height, time: block.created, txs, created_nanos },
            Sum::default(),
        );
        time.add(now - Time::ZERO);
        let Block { height, digest, ref txs, ref spent, .. } = **block;
        let commit = Commit { height, digest, txs, spent };
        let is_violation = self.checker.check(node, commit, now, &self.model.nodes.roster);
        self.periods.record(now, block.height, |tally| {
            if was_there {
                tally.all.add_latency(block, now);
                tally.common.add_final(&made, time);
            }
            tally.paths[path as usize] += 1;
            tally.common.violations += u64::from(is_violation);
        });
        if is_violation {
            self.turn_camera_to(Concern::Violation, block.height);
        }
        if block.height > self.front.height {
            self.commit_first(now, block, path, world);
        }
    }

    fn commit_first(&mut self, now: Time, block: &Rc<Block>, path: Path, world: &World<'_>) {
        self.note_stall(now, world);
        let periods = (&mut self.periods, self.front.height + 1);
        world.load.count_refusals(&block.rejected, periods, |tally| &mut tally.common);
        let failed_rounds = self.periods.whole().round_changes;
        self.bottleneck.sample(now, block, failed_rounds, &world.load);
        let (gap, height) = (self.front_time.replace(now).map(|last| now - last), block.height);
        let (algorithm, proposer) = (
            world.configs[block.epoch as usize].algorithm,
            self.model.nodes.roster.name(block.proposer),
        );
        (self.front, self.round) = (block.clone(), None);
        let next = world.configs[block.config as usize].algorithm;
        if next != algorithm {
            self.mark(now, || format!("switch to {}", next.name()));
        }
        self.periods.reach(height, now);
        self.periods.record(now, height, |tally| {
            tally.firsts.add(block, now, gap);
            tally.by_algorithm[algorithm as usize] += 1;
            tally.switches += u64::from(block.config != block.epoch);
        });
        self.periods.record_coarsely(now, height, |tally| {
            tally.proposers.add(block.proposer);
            block.txs.iter().for_each(|tx| tally.common.latencies.add(now - tx.sent));
        });
        for tx in &block.txs {
            self.periods.record(tx.sent, height, |tally| tally.common.generated += 1);
        }
        self.recent.iter_mut().for_each(|recent| recent.add_first(block, proposer.clone(), now));
        if let Some(table) = &mut self.blocks {
            table.row(&[
                Cell::Text(&block.name()),
                Cell::Count(height),
                Cell::Text(proposer),
                Cell::Text(algorithm.name()),
                Cell::Count(block.round.into()),
                Cell::Text(path.name()),
                Cell::Number(Some(block.created.secs())),
                Cell::Number(Some(now.secs())),
                Cell::Count(block.txs.len() as u64),
                Cell::Count(block.bytes),
            ]);
        }
    }

    /// Looks at the wait that ends now, and returns it if it is a stall. It belongs to the period in which it became a stall.
    fn note_stall(&mut self, now: Time, world: &World<'_>) -> Option<Stall> {
        let oldest = world.load.open(&self.front.spent).next().map(|(_, tx)| tx.sent);
        let waiting_since =
            if self.model.settings.empty_blocks { Time::ZERO } else { oldest.unwrap_or(now) };
        let start = waiting_since.max(self.front_time.unwrap_or(Time::ZERO));
        let stall = Stall { start, length: now - start, height: self.front.height + 1 };
        let tolerated = self.model.settings.stall_after.unwrap_or_default().0;
        if stall.length > tolerated {
            self.periods.record(start + tolerated, stall.height, |tally| {
                tally.stalls += 1;
                tally.longest_stall = tally.longest_stall.max(stall.length);
            });
            if self.longest_stall.is_none_or(|longest| longest.length < stall.length) {
                self.longest_stall = Some(stall);
                self.turn_camera_to(Concern::Stall, stall.height);
            }
        }
        (stall.length > tolerated).then_some(stall)
    }

    pub(crate) fn finish(
        mut self,
        end: Time,
        world: &World<'_>,
        usage: Usage,
        fanout: Option<Fanout>,
    ) -> Measurements {
        let last_stall = self.note_stall(end, world);
        let periods = (&mut self.periods, self.front.height + 1);
        world.load.count_the_rest(&self.front.spent, periods, |tally| &mut tally.common);
        let (shown, whole) = (self.shown(world), self.periods.whole());
        let mut measured = self
            .periods
            .finish(end, |tally, length, figures| tally.add_figures(length, &shown, figures));
        let each = |value: &dyn Fn(&NodeTally, u64) -> Option<f64>| {
            let of = |node: NodeId| {
                shown.members.binary_search(&node).ok()?;
                value(&self.nodes[node.index()], whole.proposers.of(node))
            };
            NodeId::all(self.nodes.len()).map(of).collect()
        };
        measured.nodes = vec![
            ("proposed_blocks", each(&|_, proposed| Some(proposed as f64))),
            ("main_share", each(&|_, proposed| ratio(proposed, whole.firsts.blocks))),
            ("main_blocks", each(&|node, _| Some(node.chain.blocks as f64))),
            ("synced_blocks", each(&|node, _| Some(node.synced as f64))),
            ("latency_s", each(&|node, _| node.chain.latency())),
        ];
        let has_one_hop =
            !self.model.network.has_hops() && whole.firsts.blocks > 0 && shown.members.len() > 1;
        measured
            .metrics
            .put("block_hops", ratio(self.hops[0], self.hops[1]).or(has_one_hop.then_some(1.0)));
        let busiest =
            usage.report(&self.model.nodes.roster, |node| world.has_joined(node), &mut measured);
        let saturation = busiest.as_ref().and_then(Busiest::saturation);
        measured.findings.extend(self.findings(end));
        measured.findings.extend(busiest.filter(|_| saturation.is_some()).map(Busiest::finding));
        let stalls = [last_stall, self.longest_stall];
        measured.findings.extend(self.bottleneck.finding(end, whole, stalls, (saturation, fanout)));
        measured.scene.locations = self.model.network.locations();
        self.camera.into_iter().for_each(|camera| camera.finish(&mut measured.scene));
        measured
    }

    fn shown(&self, world: &World<'_>) -> Shown {
        let settings = &self.model.settings;
        Shown {
            algorithms: Algorithm::ALL.map(|algorithm| {
                self.model.may_run(algorithm) || settings.switching.every.is_some()
            }),
            spreads_configs: settings.switching.spread.is_some(),
            members: NodeId::all(self.nodes.len()).filter(|&node| world.has_joined(node)).collect(),
        }
    }

    fn findings(&self, end: Time) -> impl Iterator<Item = Finding> {
        let (whole, broken) = (self.periods.whole(), self.model.settings.r#unsafe);
        let breaks = [
            broken.quorum.map(|quorum| format!("a quorum is {quorum} votes")),
            broken.no_locks.then(|| "nodes keep no locks".to_owned()),
        ];
        let breaks = breaks.into_iter().flatten().collect::<Vec<_>>().join(", and ");
        let rejected = format!(
            "{} transactions were rejected, as no block could hold them.",
            whole.common.rejected
        );
        [
            self.checker.first_violation.clone(),
            (!breaks.is_empty()).then(|| {
                Finding::new("unsafe-settings", format!("Unsafe settings were on: {breaks}."))
            }),
            self.longest_stall.map(|stall| stall.finding(end, whole.stalls)),
            (whole.firsts.blocks == 0)
                .then(|| Finding::new("no-blocks", "No block was committed.")),
            (whole.common.rejected > 0).then(|| Finding::new("rejected-txs", rejected)),
        ]
        .into_iter()
        .flatten()
    }
}
