//! How events name transactions, blocks, bundles and tasks. Text is only made when it is written.

use std::fmt;

use chainsim_node::model::{Name, Roster};
use serde::{Serialize, Serializer};

use crate::store::{BundleId, EbId, IbId, Kind, RbId, Store};

/// A transaction's number, written as a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TxName(pub(crate) u64);

impl fmt::Display for TxName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The name of a block or a bundle: `slot-producer`, and for an IB `slot-producer-index`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemName {
    slot: u64,
    producer: Name,
    index: Option<u64>,
}

impl fmt::Display for ItemName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.slot, self.producer)?;
        self.index.map_or(Ok(()), |index| write!(f, "-{index}"))
    }
}

/// A node's CPU task.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Task {
    /// The node that runs it.
    pub node: Name,
    /// How many tasks the node had queued before.
    pub index: u64,
}

/// One part of a task: `node-task-part`, or as a label `type: node-task-part`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PartName {
    pub(super) task_type: Option<&'static str>,
    pub(super) task: Task,
    pub(super) part: usize,
}

impl fmt::Display for PartName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(task_type) = self.task_type {
            write!(f, "{task_type}: ")?;
        }
        write!(f, "{}-{}-{}", self.task.node, self.task.index, self.part)
    }
}

macro_rules! serialize_as_text {
    ($($name:ty),*) => {$(
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }
    )*};
}

serialize_as_text!(TxName, ItemName, PartName);

/// The fields with which every event about a block or a bundle starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Head {
    /// Its name, which an item of another kind may share.
    pub id: ItemName,
    /// Its slot. In the linear variants a bundle has that of its EB.
    pub slot: u64,
    /// None for an RB, and 0 in the linear variants.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pipeline: Option<u64>,
    /// The node that made it.
    pub producer: Name,
    /// For an IB: its place among those of its producer and slot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<u64>,
}

impl Head {
    pub(super) fn new(kind: Kind, slot: u64, pipeline: u64, producer: &Name, index: u64) -> Self {
        let (pipeline, index) =
            ((kind != Kind::Rb).then_some(pipeline), (kind == Kind::Ib).then_some(index));
        let id = ItemName { slot, producer: producer.clone(), index };
        Self { id, slot, pipeline, producer: producer.clone(), index }
    }

    pub(in crate::record) fn of(kind: Kind, id: u32, store: &Store, roster: &Roster) -> Self {
        let (slot, pipeline, producer, index) = match kind {
            Kind::Tx => unreachable!("a transaction has no head"),
            Kind::Rb => {
                let rb = &store[RbId(id)];
                (rb.slot, 0, rb.producer, 0)
            }
            Kind::Ib => {
                let ib = &store[IbId(id)];
                (ib.slot, ib.pipeline, ib.producer, ib.index)
            }
            Kind::Eb => {
                let eb = &store[EbId(id)];
                (eb.slot, eb.pipeline, eb.producer, 0)
            }
            Kind::Vote => {
                let bundle = &store[BundleId(id)];
                (bundle.slot, bundle.pipeline, bundle.producer, 0)
            }
        };
        Self::new(kind, slot, pipeline, roster.name(producer), index)
    }
}
