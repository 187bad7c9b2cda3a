//! Where each item of one channel stands at each node.
//!
//! An item has a row of cells only while nodes differ about it. A cell belongs to its node, and
//! is touched by others only to learn that an announcement to it cannot win.

use chainsim_engine::{NodeId, Span, Time, prefetch};

use super::Spare;
use crate::mesh::{Audience, Booking, Reach};

const REQUESTED: u16 = 1;
const HELD: u16 = 2;
/// The node has made or received the item at some time.
const MET: u16 = 4;
/// A cell from this up has none of those flags. It holds a time by which an announcement will
/// surely have arrived, in ticks since the row's start.
const FIRST_TICK: u16 = 8;
const TICK_BITS: u32 = 19;
const UNHEARD: u16 = u16::MAX;
/// A row that is this many ticks old counts them afresh, so that they stay within a cell.
const OLD: u64 = 1 << 13;

const CACHED_CELLS: usize = 300_000;

/// The rows that stand for every item on which all nodes agree.
const UNIFORM: [u16; 3] = [UNHEARD, HELD | MET, MET];

#[derive(Clone, Copy, Default)]
struct RowState {
    /// In ticks.
    start: u64,
    /// How many cells equal the second and the third uniform value.
    holders: u32,
    forgetters: u32,
}

pub(super) struct Table {
    nodes: usize,
    /// How many of them this part of the relay serves. The others' cells are never used.
    own: usize,
    /// By item; a missing one has row 0.
    row_of: Vec<u32>,
    cells: Vec<u16>,
    rows: Vec<RowState>,
    free_rows: Vec<u32>,
    /// Of the announcements and requests that this part's nodes have queued.
    pub(super) overhead_bytes: u64,
}

/// One node's standing with one item.
#[derive(Clone, Copy)]
pub(super) struct Standing(u16);

impl Standing {
    #[inline(always)]
    fn has(self, flag: u16) -> bool {
        self.0 < FIRST_TICK && self.0 & flag != 0
    }

    #[inline(always)]
    pub(super) fn is_requested(self) -> bool {
        self.has(REQUESTED)
    }

    #[inline(always)]
    pub(super) fn is_held(self) -> bool {
        self.has(HELD)
    }

    #[inline(always)]
    fn flags(self) -> u16 {
        if self.0 < FIRST_TICK { self.0 } else { 0 }
    }
}

/// The cells of an item that is being announced.
pub(super) struct Race<'a> {
    cells: &'a mut [u16],
    /// The row's start, less `FIRST_TICK`. It may wrap.
    origin: u64,
    grain: Span,
}

impl Race<'_> {
    #[inline(always)]
    fn tick(&self, time: Time) -> u64 {
        (time.nanos() >> TICK_BITS).wrapping_sub(self.origin)
    }
}

/// An announcement matters if it may be the first to reach its node.
impl Audience for Race<'_> {
    #[inline(always)]
    fn heeds(&self, node: NodeId, earliest: Time) -> bool {
        self.tick(earliest).min(UNHEARD.into()) <= self.cells[node.index()].into()
    }

    #[inline(always)]
    fn may_heed(&self, now: Time) -> impl Fn(Reach) -> bool {
        // What another part has sent may be older than the row.
        let (cells, now) =
            (&*self.cells, (self.tick(now) as i64).clamp(i32::MIN.into(), 2 * OLD as i64) as i32);
        move |Reach { to, latency_nanos }| {
            now + (latency_nanos >> TICK_BITS) as i32 <= cells[to.index()].into()
        }
    }

    #[inline(always)]
    fn await_copy(&mut self, node: NodeId, booking: Booking) {
        let latest = self.tick(booking.latest().round_up(self.grain));
        let cell = &mut self.cells[node.index()];
        *cell = latest.min((*cell).into()) as u16;
    }
}

/// The nodes whose cells have none of some flags.
pub(super) struct Unsettled<'a> {
    cells: &'a [u16],
    flags: u16,
}

impl Audience for Unsettled<'_> {
    #[inline(always)]
    fn heeds(&self, node: NodeId, _: Time) -> bool {
        !Standing(self.cells[node.index()]).has(self.flags)
    }

    #[inline(always)]
    fn may_heed(&self, now: Time) -> impl Fn(Reach) -> bool {
        move |reach| self.heeds(reach.to, now)
    }
}

impl Table {
    pub(super) fn new(nodes: usize, own: usize) -> Self {
        let cells = UNIFORM.iter().flat_map(|&cell| std::iter::repeat_n(cell, nodes)).collect();
        let counted = |holders, forgetters| RowState { start: 0, holders, forgetters };
        let rows = vec![counted(0, 0), counted(own as u32, 0), counted(0, own as u32)];
        Self {
            nodes,
            own,
            row_of: Vec::new(),
            cells,
            rows,
            free_rows: Vec::new(),
            overhead_bytes: 0,
        }
    }

    /// The table of all nodes. It forgets when announcements are due, which only spares fewer.
    pub(super) fn of_parts(parts: &[&Self], group_of: &[u8], now: Time) -> Self {
        let mut whole = Self::new(group_of.len(), group_of.len());
        whole.overhead_bytes = parts.iter().map(|part| part.overhead_bytes).sum();
        whole.row_of.resize(parts.iter().map(|part| part.row_of.len()).max().unwrap_or(0), 0);
        for item in 0..whole.row_of.len() as u32 {
            let row = parts[0].row(item);
            if row < UNIFORM.len() && parts.iter().all(|part| part.row(item) == row) {
                whole.row_of[item as usize] = row as u32;
                continue;
            }
            for (node, &group) in NodeId::all(group_of.len()).zip(group_of) {
                whole
                    .update(item, node, now, |_| parts[usize::from(group)].get(item, node).flags());
            }
        }
        whole
    }

    #[inline(always)]
    fn row(&self, item: u32) -> usize {
        self.row_of.get(item as usize).map_or(0, |&row| row as usize)
    }

    #[inline(always)]
    pub(super) fn get(&self, item: u32, node: NodeId) -> Standing {
        Standing(self.cells[self.row(item) * self.nodes + node.index()])
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, item: u32, nodes: impl IntoIterator<Item = NodeId>) {
        let row = self.cells.as_ptr().wrapping_add(self.row(item) * self.nodes);
        nodes.into_iter().for_each(|node| prefetch(row.wrapping_add(node.index())));
    }

    #[inline(always)]
    pub(super) fn prefetch_counts(&self, item: u32) {
        prefetch(self.rows.as_ptr().wrapping_add(self.row(item)));
    }

    /// Whether the rows in use are too many for the processor's cache.
    #[inline(always)]
    pub(super) fn is_large(&self) -> bool {
        (self.rows.len() - self.free_rows.len()) * self.nodes > CACHED_CELLS
    }

    /// For an item that some node holds, on a channel where none is ever forgotten.
    #[inline(always)]
    pub(super) fn race(&mut self, item: u32, now: Time, grain: Span) -> Race<'_> {
        let row = match self.row(item) {
            // The announcer is in another part.
            0 => self.own_row(item, 0, now),
            row => row,
        };
        let tick = now.nanos() >> TICK_BITS;
        if tick > self.rows[row].start + OLD {
            self.restart(row, tick);
        }
        let origin = self.rows[row].start.wrapping_sub(FIRST_TICK.into());
        Race { cells: &mut self.cells[row * self.nodes..][..self.nodes], origin, grain }
    }

    #[inline(always)]
    pub(super) fn unsettled(&self, item: u32, spare: Spare) -> Unsettled<'_> {
        let flags = match spare {
            Spare::Nobody => 0,
            Spare::Holders => HELD,
            Spare::Askers | Spare::AllButFirst => HELD | REQUESTED,
        };
        Unsettled { cells: &self.cells[self.row(item) * self.nodes..][..self.nodes], flags }
    }

    pub(super) fn withdraw_request(&mut self, item: u32, node: NodeId, now: Time) {
        if self.get(item, node).is_requested() {
            self.update(item, node, now, |flags| flags & !REQUESTED);
        }
    }

    #[inline(always)]
    pub(super) fn request(&mut self, item: u32, node: NodeId, now: Time) {
        match self.cell(item, node) {
            (row, cell) if *cell >= FIRST_TICK && row >= UNIFORM.len() => *cell = REQUESTED,
            _ => _ = self.update(item, node, now, |flags| flags | REQUESTED),
        }
    }

    /// Returns whether the node meets the item for the first time.
    #[inline(always)]
    pub(super) fn meet(&mut self, item: u32, node: NodeId, now: Time) -> bool {
        if let (_, cell @ &mut REQUESTED) = self.cell(item, node) {
            *cell |= MET;
            return true;
        }
        !self.update(item, node, now, |flags| flags | MET).has(MET)
    }

    /// Returns whether the node did not hold it before.
    #[inline(always)]
    pub(super) fn hold(&mut self, item: u32, node: NodeId, now: Time) -> bool {
        let (row, cell) = self.cell(item, node);
        if *cell != REQUESTED | MET {
            return !self.update(item, node, now, |_| HELD | MET).is_held();
        }
        *cell = HELD | MET;
        self.rows[row].holders += 1;
        self.release_if_uniform(item, row);
        true
    }

    pub(super) fn forget(&mut self, item: u32, node: NodeId, now: Time) {
        self.update(item, node, now, |flags| flags & MET);
    }

    /// All nodes count as holders.
    pub(super) fn retire(&mut self, item: u32) {
        if self.row(item) >= UNIFORM.len() {
            self.free_rows.push(std::mem::replace(&mut self.row_of[item as usize], 1));
        }
    }

    /// With its row. The usual changes of a cell are made at once, and the others by `update`.
    #[inline(always)]
    fn cell(&mut self, item: u32, node: NodeId) -> (usize, &mut u16) {
        let row = self.row(item);
        (row, &mut self.cells[row * self.nodes + node.index()])
    }

    /// Returns the standing before.
    #[inline(never)]
    fn update(
        &mut self,
        item: u32,
        node: NodeId,
        now: Time,
        change: impl FnOnce(u16) -> u16,
    ) -> Standing {
        let mut row = self.row(item);
        let old = Standing(self.cells[row * self.nodes + node.index()]);
        let new = change(old.flags());
        if new == old.flags() {
            return old;
        }
        if row < UNIFORM.len() {
            row = self.own_row(item, row, now);
        }
        self.cells[row * self.nodes + node.index()] = new;
        let state = &mut self.rows[row];
        state.holders =
            state.holders + u32::from(new == UNIFORM[1]) - u32::from(old.0 == UNIFORM[1]);
        state.forgetters =
            state.forgetters + u32::from(new == UNIFORM[2]) - u32::from(old.0 == UNIFORM[2]);
        self.release_if_uniform(item, row);
        old
    }

    #[inline(always)]
    fn release_if_uniform(&mut self, item: u32, row: usize) {
        let state = &self.rows[row];
        if state.holders.max(state.forgetters) as usize == self.own {
            self.row_of[item as usize] = if state.holders > 0 { 1 } else { 2 };
            self.free_rows.push(row as u32);
        }
    }

    #[cold]
    fn restart(&mut self, row: usize, tick: u64) {
        let passed = tick - std::mem::replace(&mut self.rows[row].start, tick);
        let passed = u16::try_from(passed).unwrap_or(u16::MAX);
        if row >= UNIFORM.len() {
            for cell in &mut self.cells[row * self.nodes..][..self.nodes] {
                let is_tick = (FIRST_TICK..UNHEARD).contains(cell);
                *cell = if is_tick { cell.saturating_sub(passed).max(FIRST_TICK) } else { *cell };
            }
        }
    }

    /// Gives an item a copy of the uniform row that it had.
    #[cold]
    fn own_row(&mut self, item: u32, uniform: usize, now: Time) -> usize {
        let row = self.free_rows.pop().map_or(self.rows.len(), |row| row as usize);
        self.rows.resize(self.rows.len().max(row + 1), RowState::default());
        self.cells.resize(self.rows.len() * self.nodes, 0);
        self.cells[row * self.nodes..][..self.nodes].fill(UNIFORM[uniform]);
        self.rows[row] = RowState { start: now.nanos() >> TICK_BITS, ..self.rows[uniform] };
        self.row_of.resize(self.row_of.len().max(item as usize + 1), 0);
        self.row_of[item as usize] = row as u32;
        row
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_reused_once_all_nodes_agree() {
        let mut table = Table::new(3, 3);
        for item in 0..100 {
            NodeId::all(3).for_each(|node| assert!(table.hold(item, node, Time::ZERO)));
            if item % 2 == 0 {
                NodeId::all(3).for_each(|node| table.forget(item, node, Time::ZERO));
            }
        }
        assert_eq!(table.rows.len(), UNIFORM.len() + 1);
        assert!(table.get(7, NodeId(2)).is_held() && !table.get(8, NodeId(2)).is_held());
        assert!(!table.meet(8, NodeId(0), Time::ZERO) && table.meet(100, NodeId(0), Time::ZERO));
    }
}
