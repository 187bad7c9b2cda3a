//! Who is linked to whom, and what each node and link is like.

mod draft;
mod edge_list;
mod file;
mod format;
pub(crate) mod geography;
mod graph;
mod graphml;
mod plain;
mod scenario;
mod tcp;
mod world;
mod write;

use chainsim_engine::{NodeId, Span};
use chainsim_model::{Name, Roster};

pub(crate) use draft::{Equipment, MAX_LINKS};
pub(crate) use graph::merge;
pub(crate) use scenario::{
    describe_generators, file_of_nodes, generate, generate_named, read_file,
};
pub use tcp::TcpEnvelope;
pub(crate) use tcp::{ReleaseShape, Tcp};

/// A checked graph of nodes and links.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Topology {
    /// The nodes' names.
    pub roster: Roster,
    /// The nodes, by id.
    pub sites: Vec<Site>,
    /// The linked pairs, each once, sorted by their ends.
    pub pairs: Vec<Pair>,
    /// What the user should know about how its file was read.
    pub notices: Vec<String>,
    pub(crate) tcp: Tcp,
}

/// One node of a topology.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Site {
    /// A node with none is a relay. The total fits in a `u64`.
    pub stake: u64,
    /// How many tasks it can run at once, at least 1; none for no limit.
    pub cores: Option<u32>,
    /// Where to draw it. It has no effect on results.
    pub location: Option<[f64; 2]>,
    /// Its region or cluster.
    pub region: Option<Name>,
    /// Who hosts it.
    pub provider: Option<Name>,
    /// Its weight in the choice of a transaction's origin.
    pub tx_weight: u64,
    /// The chance that a transaction born here is a double spend, if not the usual one.
    pub tx_conflict_fraction: Option<f64>,
    /// Whether it makes two input blocks for each win.
    pub equivocates: bool,
    /// The consumers that a limit on the fanout of its votes must not leave out, in order.
    pub protected_consumers: Vec<NodeId>,
}

/// The link between two nodes. Its two directions are independent.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pair {
    /// The lower id comes first.
    pub ends: [NodeId; 2],
    /// Whether each end is a producer for the other, and so announces to it.
    pub feeds: [bool; 2],
    /// One way.
    pub latency: Span,
    /// Bytes a second in each direction, above zero; none for no limit.
    pub bandwidth: Option<f64>,
    /// Its own keys, which go on top of the topology's envelope.
    pub(crate) envelope: Option<Box<TcpEnvelope>>,
}
