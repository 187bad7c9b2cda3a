//! Turns what miners report, and the blocks that settle, into figures, rows and events.

use chainsim_engine::{NodeId, Observer, Span, Time};
use chainsim_ledger::BlockId;
use chainsim_model::{
    Cell, Events, Finding, Measurements, Periods, Roster, RunSetup, TableLayout, TableWriter, ratio,
};

use crate::chain::{Chain, Origin};
use crate::figures::Tally;
use crate::miner::Miner;
use crate::response::Responses;
use crate::{BlockName, Cause, Event};

pub(crate) const BLOCKS: TableLayout = TableLayout {
    name: "blocks",
    columns: &["block", "height", "time_s", "miner", "parent", "difficulty", "main"],
};

/// What a miner reports.
pub(crate) enum Seen {
    Mined(BlockId),
    Received {
        block: BlockId,
        from: NodeId,
    },
    TipChanged {
        old: BlockId,
        new: BlockId,
    },
    /// The pairs are a difficulty and a deadline.
    DeadlineMoved {
        cause: Cause,
        tip: BlockId,
        old: (f64, Option<Time>),
        new: (f64, Option<Time>),
    },
    HashPower {
        old: f64,
        new: f64,
    },
    Joined(f64),
    Left,
}

#[derive(Clone, Copy, Default)]
struct MinerTally {
    main: u64,
    stale: u64,
}

pub(crate) struct Recorder<'a> {
    roster: &'a Roster,
    periods: Periods<Tally>,
    miners: Vec<MinerTally>,
    /// When the last settled main block was mined.
    settled_at: Time,
    pub(crate) responses: Responses,
    blocks: Option<TableWriter<'a>>,
    events: Events<'a, Event>,
}

impl<'a> Observer<Miner<'a>> for Recorder<'a> {
    #[inline(always)]
    fn observe(&mut self, now: Time, node: NodeId, seen: Seen, chain: &Chain<'a>) {
        if let Seen::DeadlineMoved { tip, .. } = seen {
            let height = chain.tree.header(tip).height + 1;
            self.periods.record(now, height, |tally| tally.deadlines_moved += 1);
        }
        if self.events.are_wanted() {
            self.emit(now, node, seen, chain);
        }
    }
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(roster: &'a Roster, target: Span, mut setup: RunSetup<'a>) -> Self {
        Self {
            roster,
            periods: setup.periods(),
            miners: vec![MinerTally::default(); roster.len()],
            settled_at: Time::ZERO,
            responses: Responses::new(target),
            blocks: setup.tables.pop(),
            events: Events::new(setup.trace, setup.observers),
        }
    }

    /// Counts a block whose fate is final. Blocks come in the order of their making.
    #[inline]
    pub(crate) fn settle(&mut self, chain: &Chain<'_>, block: BlockId, is_main: bool) {
        let (header, facts) = (chain.tree.header(block), &chain.facts[block]);
        let (time, height) = (facts.mined_at, header.height);
        let Some(miner) = header.miner else { return };
        if let Some(table) = &mut self.blocks {
            table.row(&[
                Cell::Text(&name(self.roster, facts.origin).to_string()),
                Cell::Count(height),
                Cell::Number(Some(time.secs())),
                Cell::Text(self.roster.name(miner)),
                Cell::Text(&name(self.roster, facts.parent_origin).to_string()),
                Cell::Number(Some(header.difficulty)),
                Cell::Flag(is_main),
            ]);
        }
        if !is_main {
            self.miners[miner.index()].stale += 1;
            return self.periods.record(time, height, |tally| tally.total_blocks += 1);
        }
        self.miners[miner.index()].main += 1;
        let since = std::mem::replace(&mut self.settled_at, time);
        let response = self.responses.block(since, time, header.difficulty);
        self.periods.reach(height, time);
        self.periods.record(time, height, |tally| {
            tally.total_blocks += 1;
            tally.gaps.add(time - since);
            tally.longest_gap = tally.longest_gap.max(time - since);
            tally.difficulty = Some(header.difficulty);
            tally.response = response;
            for (sum, taken) in tally.propagation.iter_mut().zip(facts.spread.times) {
                taken.inspect(|&taken| sum.add(taken));
            }
        });
    }

    pub(crate) fn finish(self, end: Time, hash_shares: Vec<Option<f64>>) -> Measurements {
        let mut measured = self.periods.finish(end, Tally::add_figures);
        let main = self.periods.whole().gaps.count();
        let each =
            |value: &dyn Fn(&MinerTally) -> Option<f64>| self.miners.iter().map(value).collect();
        measured.nodes = vec![
            ("hash_share", hash_shares),
            ("main_blocks", each(&|miner| Some(miner.main as f64))),
            ("stale_blocks", each(&|miner| Some(miner.stale as f64))),
            ("main_share", each(&|miner| ratio(miner.main, main))),
            // Every main block earns the same.
            ("reward_share", each(&|miner| ratio(miner.main, main))),
        ];
        if main == 0 {
            measured.findings.push(Finding::new("no-blocks", "No block was found."));
        }
        measured
    }

    #[cold]
    fn emit(&mut self, now: Time, node: NodeId, seen: Seen, chain: &Chain<'_>) {
        let (roster, events, tree) = (self.roster, &mut self.events, &chain.tree);
        let me = || roster.name(node).clone();
        let named = |block| name(roster, chain.facts[block].origin);
        match seen {
            Seen::Mined(block) => events.emit("BlockMined", now, || Event::BlockMined {
                block: named(block),
                parent: named(tree.parent(block)),
                miner: me(),
                height: tree.header(block).height,
                difficulty: tree.header(block).difficulty,
            }),
            Seen::Received { block, from } => {
                events.emit("BlockReceived", now, || Event::BlockReceived {
                    block: named(block),
                    sender: roster.name(from).clone(),
                    node: me(),
                })
            }
            Seen::TipChanged { old, new } => events.emit("TipChanged", now, || Event::TipChanged {
                node: me(),
                tip: named(new),
                height: tree.header(new).height,
                dropped: tree.header(old).height
                    - tree.header(tree.common_ancestor(old, new)).height,
            }),
            Seen::DeadlineMoved { cause, old, new, .. } => {
                events.emit("DeadlineMoved", now, || Event::DeadlineMoved {
                    miner: me(),
                    cause,
                    old_difficulty: old.0,
                    new_difficulty: new.0,
                    old_deadline_s: old.1.map(Time::secs),
                    new_deadline_s: new.1.map(Time::secs),
                });
            }
            Seen::HashPower { old, new } => events.emit("HashPowerChanged", now, || {
                Event::HashPowerChanged { miner: me(), old_hash_power: old, new_hash_power: new }
            }),
            Seen::Joined(hash_power) => {
                events.emit("MinerJoined", now, || Event::MinerJoined { miner: me(), hash_power });
            }
            Seen::Left => events.emit("MinerLeft", now, || Event::MinerLeft { miner: me() }),
        }
    }
}

fn name(roster: &Roster, origin: Origin) -> BlockName {
    BlockName(origin.map(|(miner, number)| (roster.name(miner).clone(), number)))
}
