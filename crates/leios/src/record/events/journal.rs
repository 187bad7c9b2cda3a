//! Puts what happens in the order of time, then of node, and works out when CPU work starts.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use chainsim_node::engine::{NodeId, Span, Time};
use chainsim_node::network::{Cpus, Topology};

use super::Loss;
use super::writer::{Audience, Note, TaskRef, Writer};
use crate::parameters::Parameters;
use crate::record::interest::Interest;
use crate::seen::{Seen, TaskKind};
use crate::store::{IbId, Kind, Store, TxId};

/// A task that has not ended. The order is that in which tasks end.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct OpenTask {
    end: Time,
    index: u64,
    queued: Time,
    ib: Option<IbId>,
}

#[derive(Default)]
struct NodeTasks {
    queued: u64,
    open: BinaryHeap<Reverse<OpenTask>>,
}

pub(in crate::record) struct Journal<'a> {
    writer: Writer<'a>,
    has_conformance_events: bool,
    now: Time,
    /// What happens now, in the order of noting. Notes of no node are written first.
    present: Vec<(Option<NodeId>, Note)>,
    /// The items generated now, and by whom.
    newborn: Vec<(Kind, u32, NodeId)>,
    /// The parts of tasks that wait for a core, by their start.
    future: BTreeMap<Time, Vec<(Option<NodeId>, Note)>>,
    /// A copy of the nodes' cores, which gets the same work.
    cpus: Cpus,
    tasks: Vec<NodeTasks>,
    /// The parts of the task that is being queued.
    parts: Vec<Span>,
}

impl<'a> Journal<'a> {
    pub(in crate::record) fn new(
        parameters: &'a Parameters,
        topology: &'a Topology,
        audience: Audience<'a>,
        plain: bool,
    ) -> Self {
        Self {
            writer: Writer::new(parameters, &topology.roster, audience, plain),
            has_conformance_events: parameters.conformance_events,
            now: Time::ZERO,
            present: Vec::new(),
            newborn: Vec::new(),
            future: BTreeMap::new(),
            cpus: Cpus::new(topology, parameters.grain),
            tasks: topology.sites.iter().map(|_| NodeTasks::default()).collect(),
            parts: Vec::new(),
        }
    }

    /// It must be given no other observations.
    pub(in crate::record) fn interest(&self) -> Interest {
        self.writer.interest()
    }

    pub(in crate::record) fn note_partition(
        &mut self,
        now: Time,
        (index, starts): (usize, bool),
        link_count: usize,
        store: &Store,
    ) {
        self.advance(now, store);
        self.note(now, None, Note::Partition { index, starts, link_count });
    }

    pub(in crate::record) fn observe(
        &mut self,
        now: Time,
        node: NodeId,
        seen: Seen,
        store: &Store,
    ) {
        self.advance(now, store);
        match seen {
            Seen::TaskPart(work) => self.parts.push(work),
            Seen::TaskQueued { task, ib } => self.queue_task(node, task, ib),
            Seen::TaskDone { task, cpu } => self.end_task(node, task, cpu),
            Seen::NotGenerated { .. } if !self.has_conformance_events => {}
            Seen::Generated { kind, id } => {
                self.newborn.push((kind, id, node));
                self.note(now, Some(node), Note::Seen(node, seen));
            }
            // What arrives in no time must not be written before its making.
            Seen::Sent { kind, id, .. } | Seen::Received { kind, id, .. }
                if !self.newborn.is_empty() =>
            {
                let born = self.newborn.iter().find(|born| (born.0, born.1) == (kind, id));
                self.note(
                    now,
                    Some(born.map_or(node, |born| node.max(born.2))),
                    Note::Seen(node, seen),
                );
            }
            _ => self.note(now, Some(node), Note::Seen(node, seen)),
        }
    }

    pub(in crate::record) fn start_slot(
        &mut self,
        now: Time,
        slot: u64,
        expired: Vec<(TxId, Loss)>,
        store: &Store,
    ) {
        self.advance(now, store);
        self.note(now, None, Note::SlotStarted(slot));
        for (tx, loss) in expired {
            self.note(now, None, Note::Expired(tx, loss));
        }
        if self.has_conformance_events && slot > 0 {
            for node in NodeId::all(self.tasks.len()) {
                self.note(now, Some(node), Note::SlotEnded(node, slot - 1));
            }
        }
    }

    /// A run that stops at a count ends on the instant of its last events. The figures count
    /// those, so they are written too; work that would start later is not.
    pub(in crate::record) fn finish(mut self, end: Time, store: &Store) {
        self.advance(end.max(self.now + Span::NANOSECOND), store);
    }

    /// Writes all that happened before `now`.
    #[inline]
    fn advance(&mut self, now: Time, store: &Store) {
        while self.now < now {
            self.present.sort_by_key(|&(node, _)| node);
            self.present.drain(..).for_each(|(_, note)| self.writer.write(self.now, note, store));
            self.newborn.clear();
            self.now = now;
            if let Some(next) = self.future.first_entry().filter(|next| *next.key() <= now) {
                self.now = *next.key();
                self.present.extend(next.remove());
            }
        }
    }

    #[inline]
    fn note(&mut self, time: Time, node: Option<NodeId>, note: Note) {
        let notes =
            if time == self.now { &mut self.present } else { self.future.entry(time).or_default() };
        notes.push((node, note));
    }

    fn queue_task(&mut self, node: NodeId, kind: TaskKind, ib: Option<IbId>) {
        let (now, index) = (self.now, self.tasks[node.index()].queued);
        let task = TaskRef { node, index, kind };
        self.note(now, Some(node), Note::TaskQueued { task, parts: self.parts.len() });
        let mut end = now;
        for part in 0..self.parts.len() {
            let work = self.parts[part];
            let (start, part_end) = self.cpus.queue(node, now, work);
            end = end.max(part_end);
            self.note(start, Some(node), Note::PartStarted { task, part, work });
        }
        self.parts.clear();
        let tasks = &mut self.tasks[node.index()];
        tasks.queued += 1;
        tasks.open.push(Reverse(OpenTask { end, index, queued: now, ib }));
    }

    fn end_task(&mut self, node: NodeId, kind: TaskKind, cpu: Span) {
        let (now, open) = (self.now, &mut self.tasks[node.index()].open);
        // Tasks that were due earlier ended while the node was offline.
        let Reverse(OpenTask { index, queued, ib, .. }) = std::iter::from_fn(|| open.pop())
            .find(|Reverse(task)| task.end >= now)
            .expect("a task ends when its cores are done with it");
        let task = TaskRef { node, index, kind };
        self.note(now, Some(node), Note::TaskEnded { task, cpu, wall: now - queued, ib });
    }
}
