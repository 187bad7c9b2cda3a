//! What nodes report to the recorder.

use chainsim_node::engine::{NodeId, Span};

use crate::store::{EbId, IbId, Kind, RbId, TxId};

/// One observation by a node. An `id` is that of the store's list for its kind.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Seen {
    /// The node made an item, whose task has ended.
    Generated { kind: Kind, id: u32 },
    /// The node won a lottery. `index` is 0 but for IBs, and `pipeline` is 0 for RBs.
    LotteryWon { kind: Kind, slot: u64, pipeline: u64, index: u64 },
    /// The node made no item of a kind where it might have. Only conformance events show it.
    NotGenerated { kind: Kind, slot: u64, eb: Option<EbId> },
    /// The node has weight, and does not vote for an EB.
    VoteRefused { slot: u64, pipeline: u64, eb: EbId, reason: Refusal },
    /// The node queued an item for a peer. A bundle goes by the id of its `namesake`.
    Sent { kind: Kind, id: u32, to: NodeId, bytes: u64 },
    /// An item reached the node. It `is_first` if the node had neither made nor received it.
    Received { kind: Kind, id: u32, from: NodeId, is_first: bool },
    /// The node queued one part of the task that the next `TaskQueued` names.
    TaskPart(Span),
    /// The node queued a task; `ib` is set for the tasks of an IB.
    TaskQueued { task: TaskKind, ib: Option<IbId> },
    /// A task ended, having used this much CPU time. A node's tasks end in the order of their
    /// end times, then of queueing. One that ends while the node is offline is never reported.
    TaskDone { task: TaskKind, cpu: Span },
    /// The node has a new tip. No trace shows it.
    Adopted(RbId),
    /// The node has validated another's bundle, and counts it. No trace shows it.
    VoteAccepted,
    /// The votes that a pool holds for an EB have reached the quorum. No trace shows it.
    Certified(EbId),
    /// The node has validated another's EB. No trace shows it.
    EbValidated(EbId),
    /// A full backlog dropped a transaction.
    TxDropped { tx: TxId, backlog: Backlog },
    /// A backlog of the node is longer than it ever was.
    BacklogRecord { backlog: Backlog, len: usize },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Backlog {
    /// Of transactions born at the node.
    Local,
    Peer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TaskKind {
    ValTx,
    GenRb,
    ValRbHeader,
    ValRb,
    GenIb,
    ValIbHeader,
    ValIb,
    GenEb,
    ValEbHeader,
    ValEb,
    GenVote,
    ValVote,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    LateEb,
    WrongEb,
    LateRbHeader,
    MissingIb,
    EquivocatedIb,
    LateIbHeader,
    MissingTx,
    ExtraTx,
    UncertifiedEbReference,
}
