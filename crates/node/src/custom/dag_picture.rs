//! The rounds of a DAG that a report shows.

use std::collections::BTreeMap;

use chainsim_engine::{NodeId, Time};
use chainsim_model::{DagCell, Focus};

/// The picture has this many rounds on either side of its middle.
const REACH: u32 = 8;
/// A slot may be decided this many rounds after it was made, and still be the middle.
const ROUNDS_KEPT: u32 = 32;
/// With more nodes, only the links to leaders are drawn.
const FEW_NODES: usize = 10;

/// It shows the first skipped leader, or else the last rounds. A user may choose a time instead.
pub(super) struct DagPicture {
    chosen_time: Option<Time>,
    cells: BTreeMap<(u32, NodeId), DagCell>,
    last_decided: u32,
    middle: Option<u32>,
}

impl DagPicture {
    pub(super) fn new(focus: Focus) -> Self {
        let chosen_time = (focus != Focus::default()).then_some(focus.from);
        Self { chosen_time, cells: BTreeMap::new(), last_decided: 0, middle: None }
    }

    fn cell(&mut self, round: u32, node: NodeId) -> Option<&mut DagCell> {
        let is_wanted = match self.middle {
            Some(middle) => round.abs_diff(middle) <= REACH,
            None => round.abs_diff(self.last_decided) <= ROUNDS_KEPT,
        };
        let new = || DagCell { round, node, ..DagCell::default() };
        is_wanted.then(|| self.cells.entry((round, node)).or_insert_with(new))
    }

    pub(super) fn add_block(&mut self, round: u32, node: NodeId, parents: Vec<NodeId>) {
        if let Some(cell) = self.cell(round, node) {
            cell.parents.get_or_insert(parents);
        }
    }

    /// The first verdict on a slot is the one shown.
    pub(super) fn add_verdict(
        &mut self,
        now: Time,
        (round, node): (u32, NodeId),
        verdict: Verdict,
    ) {
        if self.middle.is_none() {
            self.last_decided = self.last_decided.max(round);
            let oldest = self.last_decided.saturating_sub(ROUNDS_KEPT);
            self.cells = self.cells.split_off(&(oldest, NodeId(0)));
            self.middle = match self.chosen_time {
                Some(time) => (now >= time).then_some(round + REACH),
                None => (!verdict.is_commit).then_some(round.max(REACH + 1)),
            };
        }
        if let Some(cell) = self.cell(round, node) {
            cell.verdict.get_or_insert(verdict.name());
        }
    }

    pub(super) fn finish(self, nodes: usize) -> Vec<DagCell> {
        let middle = self.middle.unwrap_or(self.last_decided.saturating_sub(REACH).max(REACH + 1));
        let leads = |place| self.cells.get(&place).is_some_and(|cell| cell.verdict.is_some());
        let shown = self.cells.values().filter(|cell| cell.round.abs_diff(middle) <= REACH);
        let thin = |mut cell: DagCell| {
            if let Some(parents) = cell.parents.as_mut().filter(|_| nodes > FEW_NODES) {
                parents.retain(|&parent| leads((cell.round - 1, parent)));
            }
            cell
        };
        shown.cloned().map(thin).collect()
    }
}

/// How the slot of a leader was decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// Whether its block is committed, and not skipped.
    pub is_commit: bool,
    /// Whether its own votes decided that, and not a later leader.
    pub is_direct: bool,
}

impl Verdict {
    /// Its name in a trace and a report.
    pub fn name(self) -> &'static str {
        match (self.is_commit, self.is_direct) {
            (true, true) => "direct-commit",
            (true, false) => "indirect-commit",
            (false, true) => "direct-skip",
            (false, false) => "indirect-skip",
        }
    }
}
