//! Writes the five events that make up nearly all of a trace straight as JSON, several times as
//! fast as serde. The plain path does without, so the property test compares the bytes.

use chainsim_node::engine::{NodeId, Span};
use chainsim_node::model::Roster;
use serde::Serialize;

use super::{Note, TaskRef};
use crate::record::labels::TASKS;
use crate::seen::Seen;
use crate::store::{Kind, Store, TxId};

/// A note, and the number of its transaction if it has one.
pub(super) type Short = (Note, u64);

pub(super) struct QuickJson {
    /// By node: its name, escaped but not quoted.
    names: Vec<Box<str>>,
}

trait Piece {
    fn append_to(self, json: &mut Vec<u8>);
}

impl Piece for &str {
    #[inline(always)]
    fn append_to(self, json: &mut Vec<u8>) {
        json.extend_from_slice(self.as_bytes());
    }
}

impl Piece for u64 {
    #[inline(always)]
    fn append_to(self, json: &mut Vec<u8>) {
        append_number(self, json);
    }
}

impl Piece for Span {
    #[inline(always)]
    fn append_to(self, json: &mut Vec<u8>) {
        append_number(self.secs() as f32, json);
    }
}

#[inline(always)]
fn append_number(number: impl Serialize, json: &mut Vec<u8>) {
    serde_json::to_writer(json, &number).expect("memory takes any number");
}

macro_rules! append {
    ($json:ident: $($piece:expr),*) => {{ $($piece.append_to($json);)* }};
}

impl QuickJson {
    pub(super) fn new(roster: &Roster) -> Self {
        let escape = |name: &str| {
            let quoted = serde_json::Value::from(name).to_string();
            quoted[1..quoted.len() - 1].into()
        };
        Self { names: roster.names().iter().map(|name| escape(name)).collect() }
    }

    /// The short form of a note that it knows.
    #[inline]
    pub(super) fn shorten(note: Note, store: &Store) -> Option<Short> {
        match note {
            Note::Seen(
                _,
                Seen::Sent { kind: Kind::Tx, id, .. } | Seen::Received { kind: Kind::Tx, id, .. },
            ) => Some((note, store[TxId(id)].number)),
            Note::TaskQueued { .. }
            | Note::PartStarted { .. }
            | Note::TaskEnded { ib: None, .. } => Some((note, 0)),
            _ => None,
        }
    }

    fn name(&self, node: NodeId) -> &str {
        &self.names[node.index()]
    }

    #[rustfmt::skip]
    #[inline]
    pub(super) fn append(&self, &(note, number): &Short, json: &mut Vec<u8>) {
        let route = |json: &mut Vec<u8>, from, to| {
            append!(json: r#"","id":""#, number, r#"","sender":""#, self.name(from));
            append!(json: r#"","recipient":""#, self.name(to));
        };
        let task_of = |json: &mut Vec<u8>, task: TaskRef| {
            append!(json: r#"","task":{"node":""#, self.name(task.node), r#"","index":"#, task.index);
        };
        let type_of = |task: TaskRef| TASKS[task.kind as usize].in_trace;
        match note {
            Note::Seen(me, Seen::Sent { to, bytes, .. }) => {
                append!(json: r#"{"type":"TXSent"#);
                route(json, me, to);
                append!(json: r#"","msg_size_bytes":"#, bytes, "}");
            }
            Note::Seen(me, Seen::Received { from, .. }) => {
                append!(json: r#"{"type":"TXReceived"#);
                route(json, from, me);
                append!(json: r#""}"#);
            }
            Note::TaskQueued { task, parts } => {
                append!(json: r#"{"type":"CpuTaskScheduled"#);
                task_of(json, task);
                append!(json: r#"},"task_type":""#, type_of(task), r#"","subtasks":"#, (parts as u64), "}");
            }
            Note::PartStarted { task, part, work } => {
                append!(json: r#"{"type":"Cpu"#);
                task_of(json, task);
                append!(json: r#"},"node":""#, self.name(task.node), r#"","cpu_time_s":"#, work);
                append!(json: r#","task_label":""#, type_of(task), ": ");
                let start = json.len();
                append!(json: self.name(task.node), "-", task.index, "-", (part as u64));
                let id = start..json.len();
                append!(json: r#"","task_type":""#, type_of(task), r#"","id":""#);
                json.extend_from_within(id);
                append!(json: r#""}"#);
            }
            Note::TaskEnded { task, cpu, wall, .. } => {
                append!(json: r#"{"type":"CpuTaskFinished"#);
                task_of(json, task);
                append!(json: r#"},"task_type":""#, type_of(task), r#"","cpu_time_s":"#, cpu);
                append!(json: r#","wall_time_s":"#, wall, r#","extra":""}"#);
            }
            _ => unreachable!("only the notes that it knows come here"),
        }
    }
}
