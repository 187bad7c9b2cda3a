//! The events of a run, with the names and fields that sim-rs gives them.

use chainsim_node::model::Name;
use serde::{Serialize, Serializer};

use super::names::{Head, ItemName, PartName, Task, TxName};

/// An item that another one points to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reference<T> {
    /// Its name.
    pub id: T,
}

/// An RB's certificate for an EB.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Endorsement {
    /// The EB.
    pub eb: Reference<ItemName>,
    /// The certificate's size.
    pub size_bytes: u64,
    /// Each voter's weight.
    #[serde(serialize_with = "as_map")]
    pub votes: Vec<(Name, u64)>,
}

/// Why a transaction counts as lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum Loss {
    /// The backlog of the node where it was born was full.
    GeneratedBacklogFull,
    /// The backlog of a node that received it was full.
    PeerBacklogFull,
    /// No EB took any of its IBs in time.
    IBExpired,
    /// None of its EBs was certified in time.
    EBExpired,
}

/// One event. An item is received when it arrives, before it is validated.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields' names say it all")]
pub enum Event {
    /// A slot starts.
    #[non_exhaustive]
    GlobalSlot { slot: u64 },
    /// An entry of `partition-scenarios` cuts this many directions of links.
    #[non_exhaustive]
    PartitionStarted { name: Name, link_count: usize },
    /// It no longer does.
    #[non_exhaustive]
    PartitionHealed { name: Name, link_count: usize },
    /// A slot is over for a node. A conformance event.
    #[non_exhaustive]
    Slot { node: Name, slot: u64 },
    /// A transaction was born.
    #[non_exhaustive]
    TXGenerated {
        id: TxName,
        publisher: Name,
        size_bytes: u64,
        shard: u32,
        input_id: u64,
        overcollateralization_factor: u32,
    },
    /// A node queued a transaction for a peer.
    #[non_exhaustive]
    TXSent { id: TxName, sender: Name, recipient: Name, msg_size_bytes: u64 },
    /// A transaction arrived.
    #[non_exhaustive]
    TXReceived { id: TxName, sender: Name, recipient: Name },
    /// A transaction was dropped or given up. It may still reach the ledger another way.
    #[non_exhaustive]
    TXLost { id: TxName, reason: Loss },
    /// A node's backlog of its own transactions is longer than ever.
    #[non_exhaustive]
    TXLocalBacklogMax { node: Name, max_len: usize },
    /// A node's backlog of its peers' transactions is longer than ever.
    #[non_exhaustive]
    TXPeerBacklogMax { node: Name, max_len: usize },
    /// A node won the right to make an RB.
    #[non_exhaustive]
    RBLotteryWon {
        #[serde(flatten)]
        head: Head,
    },
    /// A node finished making an RB.
    #[non_exhaustive]
    RBGenerated {
        #[serde(flatten)]
        head: Head,
        vrf: u64,
        parent: Option<Reference<ItemName>>,
        header_bytes: u64,
        size_bytes: u64,
        endorsement: Option<Endorsement>,
        transactions: Vec<TxName>,
    },
    /// A node queued an RB for a peer.
    #[non_exhaustive]
    RBSent {
        #[serde(flatten)]
        head: Head,
        sender: Name,
        recipient: Name,
        msg_size_bytes: u64,
    },
    /// An RB arrived.
    #[non_exhaustive]
    RBReceived {
        #[serde(flatten)]
        head: Head,
        sender: Name,
        recipient: Name,
    },
    /// A node won the right to make an IB.
    #[non_exhaustive]
    IBLotteryWon {
        #[serde(flatten)]
        head: Head,
    },
    /// A node finished making an IB.
    #[non_exhaustive]
    IBGenerated {
        #[serde(flatten)]
        head: Head,
        vrf: u64,
        shard: u32,
        header_bytes: u64,
        tx_payload_bytes: u64,
        size_bytes: u64,
        transactions: Vec<TxName>,
        rb_ref: Option<ItemName>,
    },
    /// A node queued an IB for a peer.
    #[non_exhaustive]
    IBSent {
        #[serde(flatten)]
        head: Head,
        sender: Name,
        recipient: Name,
        msg_size_bytes: u64,
    },
    /// An IB arrived.
    #[non_exhaustive]
    IBReceived {
        #[serde(flatten)]
        head: Head,
        sender: Name,
        recipient: Name,
    },
    /// A node won the right to make an EB.
    #[non_exhaustive]
    EBLotteryWon {
        #[serde(flatten)]
        head: Head,
    },
    /// A node finished making an EB.
    #[non_exhaustive]
    EBGenerated {
        #[serde(flatten)]
        head: Head,
        shard: u32,
        size_bytes: u64,
        transactions: Vec<Reference<TxName>>,
        input_blocks: Vec<Reference<ItemName>>,
        endorser_blocks: Vec<Reference<ItemName>>,
    },
    /// A node queued an EB for a peer.
    #[non_exhaustive]
    EBSent {
        #[serde(flatten)]
        head: Head,
        sender: Name,
        recipient: Name,
        msg_size_bytes: u64,
    },
    /// An EB arrived.
    #[non_exhaustive]
    EBReceived {
        #[serde(flatten)]
        head: Head,
        sender: Name,
        recipient: Name,
    },
    /// A node won the right to make a bundle of votes.
    #[non_exhaustive]
    VTLotteryWon {
        #[serde(flatten)]
        head: Head,
    },
    /// A node finished making a bundle of votes.
    #[non_exhaustive]
    VTBundleGenerated {
        #[serde(flatten)]
        head: Head,
        size_bytes: u64,
        #[serde(serialize_with = "as_map")]
        votes: Vec<(ItemName, u64)>,
    },
    /// A node queued a bundle of votes for a peer.
    #[non_exhaustive]
    VTBundleSent {
        #[serde(flatten)]
        head: Head,
        sender: Name,
        recipient: Name,
        msg_size_bytes: u64,
    },
    /// A bundle of votes arrived.
    #[non_exhaustive]
    VTBundleReceived {
        #[serde(flatten)]
        head: Head,
        sender: Name,
        recipient: Name,
    },
    /// A node with weight did not vote for an EB.
    #[non_exhaustive]
    VTBundleNotGenerated {
        slot: u64,
        pipeline: u64,
        producer: Name,
        eb: ItemName,
        reason: &'static str,
    },
    /// A node made no IB. A conformance event.
    #[non_exhaustive]
    NoIBGenerated { node: Name, slot: u64 },
    /// A node made no EB. A conformance event.
    #[non_exhaustive]
    NoEBGenerated { node: Name, slot: u64 },
    /// A node cast no votes. A conformance event.
    #[non_exhaustive]
    NoVTBundleGenerated { node: Name, slot: u64, eb: Option<ItemName> },
    /// A node queued a task.
    #[non_exhaustive]
    CpuTaskScheduled { task: Task, task_type: &'static str, subtasks: usize },
    /// A core started on one part of a task.
    #[non_exhaustive]
    Cpu {
        task: Task,
        node: Name,
        cpu_time_s: f32,
        task_label: PartName,
        task_type: &'static str,
        id: PartName,
    },
    /// The last part of a task ended. `extra` is the IB that it worked on.
    #[non_exhaustive]
    CpuTaskFinished {
        task: Task,
        task_type: &'static str,
        cpu_time_s: f32,
        wall_time_s: f32,
        #[serde(serialize_with = "or_empty")]
        extra: Option<ItemName>,
    },
}

impl chainsim_node::model::Event for Event {
    const KINDS: &'static [&'static str] = &[
        "GlobalSlot",
        "Slot",
        "PartitionStarted",
        "PartitionHealed",
        "TXGenerated",
        "TXSent",
        "TXReceived",
        "TXLost",
        "TXLocalBacklogMax",
        "TXPeerBacklogMax",
        "RBLotteryWon",
        "RBGenerated",
        "RBSent",
        "RBReceived",
        "IBLotteryWon",
        "IBGenerated",
        "IBSent",
        "IBReceived",
        "EBLotteryWon",
        "EBGenerated",
        "EBSent",
        "EBReceived",
        "VTLotteryWon",
        "VTBundleGenerated",
        "VTBundleSent",
        "VTBundleReceived",
        "VTBundleNotGenerated",
        "NoIBGenerated",
        "NoEBGenerated",
        "NoVTBundleGenerated",
        "CpuTaskScheduled",
        "Cpu",
        "CpuTaskFinished",
    ];
}

fn as_map<K: Serialize, S: Serializer>(weights: &[(K, u64)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(weights.iter().map(|(key, weight)| (key, weight)))
}

fn or_empty<S: Serializer>(name: &Option<ItemName>, to: S) -> Result<S::Ok, S::Error> {
    match name {
        Some(name) => name.serialize(to),
        None => to.serialize_str(""),
    }
}
