//! What this family records beside the kit's figures: paths, switches, rows and events.

mod figures;
mod journal;

use chainsim_node::engine::{NodeId, Observer, Protocol, Time, Traffic};
use chainsim_node::model::{Cell, Events, RunSetup, TableLayout, TableWriter};
use chainsim_node::voting::{
    Block, CommitRules, Commits, HasCommits, Path, Progressed, Proposers, Sighting, Stretch,
};

use crate::events::Event;
use crate::message::Kind;
use crate::snapshot::BlockSnapshot;
use crate::world::World;
use figures::OwnTally;
pub(crate) use figures::{FIGURES, Shown};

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
    TableLayout::json_lines("snapshots").optional().of_every_run(),
];

/// What has been committed since the last snapshot.
pub(crate) struct Recent {
    pub(crate) since: Time,
    pub(crate) nodes: Vec<(Stretch, Proposers)>,
    pub(crate) blocks: Vec<BlockSnapshot>,
}

impl Recent {
    pub(crate) fn new(since: Time, nodes: usize) -> Self {
        Self { since, nodes: vec![Default::default(); nodes], blocks: Vec::new() }
    }
}

pub(crate) struct Recorder<'a> {
    pub(crate) commits: Commits<OwnTally>,
    /// After more timeouts with no commit, the run gives up.
    pub(crate) most_timeouts: u64,
    /// If the run takes snapshots.
    pub(crate) recent: Option<Recent>,
    pub(crate) snapshots: Option<TableWriter<'a>>,
    blocks: Option<TableWriter<'a>>,
    events: Events<'a, Event>,
}

impl HasCommits for Recorder<'_> {
    type Own = OwnTally;

    fn commits(&self) -> &Commits<OwnTally> {
        &self.commits
    }

    fn commits_mut(&mut self) -> &mut Commits<OwnTally> {
        &mut self.commits
    }
}

impl<'a, P: Protocol<Shared = World<'a>, Observation = Sighting>> Observer<P> for Recorder<'a> {
    type Tally = ();

    #[inline(always)]
    fn traffic(traffic: Traffic) -> Option<Sighting> {
        Some(Sighting::Traffic(traffic))
    }

    fn wants_pause(&self, _: &World<'a>) -> bool {
        self.commits.timeouts > self.most_timeouts
    }

    fn observe(&mut self, now: Time, node: NodeId, seen: Sighting, world: &World<'a>) {
        let progressed = self.commits.observe(now, node, &seen, &world.ledger);
        if let (Some(progressed), Sighting::Committed { block, path, .. }) = (progressed, &seen) {
            self.commit((now, node), block, (*path, progressed), world);
        }
        if self.events.are_wanted() {
            journal::emit(&mut self.events, now, node, seen, world);
        }
    }
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(World { model, ledger, .. }: &World<'a>, mut setup: RunSetup<'a>) -> Self {
        let settings = &model.settings;
        let rules = CommitRules {
            stall_after: settings.stall_after.unwrap_or_default().0,
            has_empty_blocks: settings.empty_blocks,
            consensus_kinds: Kind::Config as usize,
        };
        Self {
            commits: Commits::new(&setup, ledger, rules),
            most_timeouts: u64::MAX,
            recent: (settings.snapshots.is_some() || settings.switching.every.is_some())
                .then(|| Recent::new(Time::ZERO, model.conduct.len())),
            blocks: setup.next_table(),
            snapshots: setup.next_table(),
            events: Events::new(setup.trace, setup.observers),
        }
    }

    fn commit(
        &mut self,
        (now, node): (Time, NodeId),
        block: &Block,
        (path, progressed): (Path, Progressed),
        world: &World<'_>,
    ) {
        if let Some((stretch, proposers)) =
            self.recent.as_mut().map(|recent| &mut recent.nodes[node.index()])
        {
            stretch.add(block, now, progressed.gap);
            if progressed.was_there {
                stretch.add_latency(block, now);
            }
            proposers.add(block.proposer);
        }
        if world.ledger.is_honest(node) {
            self.commits
                .periods
                .record(now, block.height, |tally| tally.own.paths[path as usize] += 1);
        }
        if progressed.is_first {
            self.commit_first(now, block, path, world);
        }
    }

    fn commit_first(&mut self, now: Time, block: &Block, path: Path, world: &World<'_>) {
        let [algorithm, next] =
            [block.epoch, block.next_epoch].map(|epoch| world.configs[epoch as usize].algorithm);
        if next != algorithm {
            self.commits.mark(now, || format!("switch to {}", next.name()));
        }
        self.commits.periods.record(now, block.height, |tally| {
            tally.own.by_algorithm[algorithm as usize] += 1;
            tally.own.switches += u64::from(block.next_epoch != block.epoch);
        });
        let (Block { height, txs, bytes, .. }, proposer) =
            (block, world.model.roster.name(block.proposer));
        let (created_s, committed_s) = (block.created.secs(), now.secs());
        if let Some(recent) = &mut self.recent {
            let (height, txs, bytes, proposer) = (*height, *txs, *bytes, proposer.clone());
            recent.blocks.push(BlockSnapshot {
                block: block.name(),
                height,
                proposer,
                created_s,
                committed_s,
                txs,
                bytes,
            });
        }
        if let Some(table) = &mut self.blocks {
            table.row(&[
                Cell::Text(&block.name()),
                Cell::Count(*height),
                Cell::Text(proposer),
                Cell::Text(algorithm.name()),
                Cell::Count(block.round.into()),
                Cell::Text(path.name()),
                Cell::Number(Some(created_s)),
                Cell::Number(Some(committed_s)),
                Cell::Count(*txs),
                Cell::Count(*bytes),
            ]);
        }
    }
}
