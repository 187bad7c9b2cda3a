//! Makes the event that a note stands for, if anyone wants its kind.

mod quick_json;

use chainsim_node::engine::{NodeId, Span, Time};
use chainsim_node::model::{AnyObserver, Events, Name, Roster, Trace};

use super::{Endorsement, Event, Head, ItemName, Loss, PartName, Reference, Task, TxName};
use crate::parameters::Parameters;
use crate::record::interest::Interest;
use crate::record::labels::{REFUSALS, TASKS};
use crate::seen::{Backlog, Seen, TaskKind};
use crate::store::{BundleId, EbId, IbId, Kind, RbId, Store, TxId};
use quick_json::{QuickJson, Short};

const OF_TASKS: [&str; 3] = ["CpuTaskScheduled", "Cpu", "CpuTaskFinished"];

#[derive(Clone, Copy)]
pub(super) struct TaskRef {
    pub(super) node: NodeId,
    pub(super) index: u64,
    pub(super) kind: TaskKind,
}

/// An event in ids, which is cheap to hold until its turn.
#[derive(Clone, Copy)]
pub(super) enum Note {
    /// An observation that is not about a task.
    Seen(NodeId, Seen),
    SlotStarted(u64),
    SlotEnded(NodeId, u64),
    Expired(TxId, Loss),
    Partition {
        index: usize,
        starts: bool,
        link_count: usize,
    },
    TaskQueued {
        task: TaskRef,
        parts: usize,
    },
    PartStarted {
        task: TaskRef,
        part: usize,
        work: Span,
    },
    TaskEnded {
        task: TaskRef,
        cpu: Span,
        wall: Span,
        ib: Option<IbId>,
    },
}

/// Looks up the names that events use.
#[derive(Clone, Copy)]
struct Names<'a> {
    roster: &'a Roster,
    store: &'a Store,
}

impl Names<'_> {
    fn node(self, node: NodeId) -> Name {
        self.roster.name(node).clone()
    }

    fn tx(self, tx: TxId) -> TxName {
        TxName(self.store[tx].number)
    }

    fn head(self, kind: Kind, id: u32) -> Head {
        Head::of(kind, id, self.store, self.roster)
    }

    fn item(self, kind: Kind, id: u32) -> ItemName {
        self.head(kind, id).id
    }

    fn reference(self, kind: Kind, id: u32) -> Reference<ItemName> {
        Reference { id: self.item(kind, id) }
    }

    fn task(self, task: TaskRef) -> Task {
        Task { node: self.node(task.node), index: task.index }
    }
}

pub(super) type Audience<'a> = (Option<Trace<'a>>, &'a mut [Box<dyn AnyObserver>]);

pub(super) struct Writer<'a> {
    parameters: &'a Parameters,
    roster: &'a Roster,
    events: Events<'a, Event, Short>,
    is_quick: bool,
    /// The time of the note being written.
    time: Time,
}

/// Emits an event under the name of its variant. The fields are evaluated only if it is wanted.
macro_rules! emit {
    ($writer:ident, $variant:ident { $($fields:tt)* }) => {
        $writer.events.emit(stringify!($variant), $writer.time, || Event::$variant { $($fields)* })
    };
}

/// Emits the variant for a kind of block or bundle; all four have the same fields.
macro_rules! emit_by_kind {
    ($writer:ident, $kind:ident, [$rb:ident, $ib:ident, $eb:ident, $vote:ident] $fields:tt) => {
        match $kind {
            Kind::Tx => unreachable!("transactions have events of their own"),
            Kind::Rb => emit!($writer, $rb $fields),
            Kind::Ib => emit!($writer, $ib $fields),
            Kind::Eb => emit!($writer, $eb $fields),
            Kind::Vote => emit!($writer, $vote $fields),
        }
    };
}

impl<'a> Writer<'a> {
    pub(super) fn new(
        parameters: &'a Parameters,
        roster: &'a Roster,
        (trace, observers): Audience<'a>,
        plain: bool,
    ) -> Self {
        let quick = QuickJson::new(roster);
        let events =
            Events::with_short_form(trace, observers, move |short, json| quick.append(short, json));
        let wanted = OF_TASKS.map(|kind| events.wants(kind));
        let is_quick = !plain && events.are_only_json() && wanted == [wanted[0]; 3];
        Self { parameters, roster, is_quick, events, time: Time::ZERO }
    }

    pub(super) fn interest(&self) -> Interest {
        let wants = |kind| self.events.wants(kind);
        Interest {
            sent: ["TXSent", "RBSent", "IBSent", "EBSent", "VTBundleSent"].map(wants),
            received: ["TXReceived", "RBReceived", "IBReceived", "EBReceived", "VTBundleReceived"]
                .map(wants),
            tasks: OF_TASKS.into_iter().any(wants),
            others: true,
        }
    }

    #[inline]
    pub(super) fn write(&mut self, time: Time, note: Note, store: &Store) {
        match QuickJson::shorten(note, store) {
            Some(short) if self.is_quick => self.events.emit_short(time, short),
            _ => self.write_event(time, note, store),
        }
    }

    #[inline(never)]
    fn write_event(&mut self, time: Time, note: Note, store: &Store) {
        self.time = time;
        let names = Names { roster: self.roster, store };
        let type_of = |task: TaskRef| TASKS[task.kind as usize].in_trace;
        match note {
            Note::Seen(node, seen) => self.write_seen(node, seen, names),
            Note::SlotStarted(slot) => emit!(self, GlobalSlot { slot }),
            Note::SlotEnded(node, slot) => emit!(self, Slot { node: names.node(node), slot }),
            Note::Expired(tx, reason) => emit!(self, TXLost { id: names.tx(tx), reason }),
            Note::Partition { index, starts, link_count } => {
                let name = self.parameters.partitions[index].name.clone();
                match starts {
                    true => emit!(self, PartitionStarted { name, link_count }),
                    false => emit!(self, PartitionHealed { name, link_count }),
                }
            }
            Note::TaskQueued { task, parts } => emit!(
                self,
                CpuTaskScheduled {
                    task: names.task(task),
                    task_type: type_of(task),
                    subtasks: parts
                }
            ),
            Note::PartStarted { task, part, work } => {
                let part_name = |task_type| PartName { task_type, task: names.task(task), part };
                emit!(
                    self,
                    Cpu {
                        task: names.task(task),
                        node: names.node(task.node),
                        cpu_time_s: work.secs() as f32,
                        task_label: part_name(Some(type_of(task))),
                        task_type: type_of(task),
                        id: part_name(None)
                    }
                );
            }
            Note::TaskEnded { task, cpu, wall, ib } => emit!(
                self,
                CpuTaskFinished {
                    task: names.task(task),
                    task_type: type_of(task),
                    cpu_time_s: cpu.secs() as f32,
                    wall_time_s: wall.secs() as f32,
                    extra: ib.map(|ib| names.item(Kind::Ib, ib.0))
                }
            ),
        }
    }

    fn write_seen(&mut self, node: NodeId, seen: Seen, names: Names<'_>) {
        let me = || names.node(node);
        match seen {
            Seen::Generated { kind, id } => self.write_generated(node, kind, id, names),
            Seen::LotteryWon { kind, slot, pipeline, index } => {
                emit_by_kind!(self, kind, [RBLotteryWon, IBLotteryWon, EBLotteryWon, VTLotteryWon] {
                    head: Head::new(kind, slot, pipeline, names.roster.name(node), index),
                });
            }
            Seen::NotGenerated { kind, slot, eb } => match kind {
                Kind::Tx | Kind::Rb => {}
                Kind::Ib => emit!(self, NoIBGenerated { node: me(), slot }),
                Kind::Eb => emit!(self, NoEBGenerated { node: me(), slot }),
                Kind::Vote => emit!(
                    self,
                    NoVTBundleGenerated {
                        node: me(),
                        slot,
                        eb: eb.map(|eb| names.item(Kind::Eb, eb.0))
                    }
                ),
            },
            Seen::VoteRefused { slot, pipeline, eb, reason } => emit!(
                self,
                VTBundleNotGenerated {
                    slot,
                    pipeline,
                    producer: me(),
                    eb: names.item(Kind::Eb, eb.0),
                    reason: REFUSALS[reason as usize].in_trace
                }
            ),
            Seen::Sent { kind: Kind::Tx, id, to, bytes } => emit!(
                self,
                TXSent {
                    id: names.tx(TxId(id)),
                    sender: me(),
                    recipient: names.node(to),
                    msg_size_bytes: bytes
                }
            ),
            Seen::Sent { kind, id, to, bytes } => {
                emit_by_kind!(self, kind, [RBSent, IBSent, EBSent, VTBundleSent] {
                    head: names.head(kind, id),
                    sender: me(),
                    recipient: names.node(to),
                    msg_size_bytes: bytes,
                });
            }
            Seen::Received { kind: Kind::Tx, id, from, .. } => emit!(
                self,
                TXReceived { id: names.tx(TxId(id)), sender: names.node(from), recipient: me() }
            ),
            Seen::Received { kind, id, from, .. } => {
                emit_by_kind!(self, kind, [RBReceived, IBReceived, EBReceived, VTBundleReceived] {
                    head: names.head(kind, id),
                    sender: names.node(from),
                    recipient: me(),
                });
            }
            Seen::TxDropped { tx, backlog } => {
                let reason = match backlog {
                    Backlog::Local => Loss::GeneratedBacklogFull,
                    Backlog::Peer => Loss::PeerBacklogFull,
                };
                emit!(self, TXLost { id: names.tx(tx), reason });
            }
            Seen::BacklogRecord { backlog, len } => match backlog {
                Backlog::Local => emit!(self, TXLocalBacklogMax { node: me(), max_len: len }),
                Backlog::Peer => emit!(self, TXPeerBacklogMax { node: me(), max_len: len }),
            },
            Seen::Adopted(_) | Seen::VoteAccepted | Seen::Certified(_) | Seen::EbValidated(_) => {}
            Seen::TaskPart(_) | Seen::TaskQueued { .. } | Seen::TaskDone { .. } => {
                unreachable!("tasks have notes of their own")
            }
        }
    }

    fn write_generated(&mut self, node: NodeId, kind: Kind, id: u32, names: Names<'_>) {
        let (store, parameters) = (names.store, self.parameters);
        let txs = |txs: &[TxId]| txs.iter().map(|&tx| names.tx(tx)).collect();
        match kind {
            Kind::Tx => {
                let tx = &store[TxId(id)];
                emit!(
                    self,
                    TXGenerated {
                        id: TxName(tx.number),
                        publisher: names.node(node),
                        size_bytes: tx.bytes.into(),
                        shard: tx.shard,
                        input_id: tx.input_number,
                        overcollateralization_factor: tx.extra_shards
                    }
                );
            }
            Kind::Rb => {
                let rb = &store[RbId(id)];
                let endorse = |endorsement: &crate::store::Endorsement| Endorsement {
                    eb: names.reference(Kind::Eb, endorsement.eb.0),
                    size_bytes: endorsement.bytes,
                    votes: (endorsement.votes.iter())
                        .map(|&(voter, weight)| (names.node(voter), weight))
                        .collect(),
                };
                emit!(
                    self,
                    RBGenerated {
                        head: names.head(kind, id),
                        vrf: rb.vrf,
                        parent: rb.parent.map(|parent| names.reference(Kind::Rb, parent.0)),
                        header_bytes: parameters.rb.header_bytes,
                        size_bytes: rb.bytes,
                        endorsement: rb.endorsement.as_ref().map(endorse),
                        transactions: txs(&rb.txs)
                    }
                );
            }
            Kind::Ib => {
                let ib = &store[IbId(id)];
                emit!(
                    self,
                    IBGenerated {
                        head: names.head(kind, id),
                        vrf: ib.vrf,
                        shard: ib.shard,
                        header_bytes: parameters.ib.header_bytes,
                        tx_payload_bytes: ib.tx_bytes,
                        size_bytes: ib.bytes,
                        transactions: txs(&ib.txs),
                        rb_ref: ib.rb_ref.map(|rb| names.item(Kind::Rb, rb.0))
                    }
                );
            }
            Kind::Eb => {
                let eb = &store[EbId(id)];
                let to = |kind, id| names.reference(kind, id);
                emit!(
                    self,
                    EBGenerated {
                        head: names.head(kind, id),
                        shard: eb.shard,
                        size_bytes: eb.bytes,
                        transactions: eb
                            .txs
                            .iter()
                            .map(|&tx| Reference { id: names.tx(tx) })
                            .collect(),
                        input_blocks: eb.ibs.iter().map(|ib| to(Kind::Ib, ib.0)).collect(),
                        endorser_blocks: eb.ebs.iter().map(|eb| to(Kind::Eb, eb.0)).collect()
                    }
                );
            }
            Kind::Vote => {
                let bundle = &store[BundleId(id)];
                let vote = |&(eb, weight): &(EbId, u64)| (names.item(Kind::Eb, eb.0), weight);
                emit!(
                    self,
                    VTBundleGenerated {
                        head: names.head(kind, id),
                        size_bytes: bundle.bytes,
                        votes: bundle.votes.iter().map(vote).collect()
                    }
                );
            }
        }
    }
}
