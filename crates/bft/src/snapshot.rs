//! Reports on the stretch since the last one. They are not states to resume from.

use chainsim_node::model::Name;
use serde::Serialize;

use crate::config::Algorithm;

pub(crate) const FORMAT: u32 = 1;

/// The nodes as they are, and what they committed since the snapshot before.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Snapshot {
    /// The version of this format.
    pub format: u32,
    /// When it was taken.
    pub time_s: f64,
    /// When the one before was.
    pub previous_time_s: f64,
    /// The protocol of the latest configuration.
    pub algorithm: Algorithm,
    /// By node.
    pub nodes: Vec<NodeSnapshot>,
    /// The blocks that were first committed in between.
    pub blocks: Vec<BlockSnapshot>,
}

/// One node in a snapshot. Its figures cover the blocks that it committed in between.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named as figures and settings are")]
pub struct NodeSnapshot {
    pub name: Name,
    pub online: bool,
    pub member: bool,
    pub algorithm: Algorithm,
    pub epoch: u32,
    pub latest_config: u32,
    pub height: u64,
    pub tip: String,
    pub pool_txs: u64,
    pub pool_bytes: u64,
    pub bandwidth_bytes_per_s: Option<f64>,
    pub city: Option<Name>,
    pub neighbours: Vec<Name>,
    pub latency_s: Option<f64>,
    pub block_latency_s: Option<f64>,
    pub window_throughput_tps: Option<f64>,
    pub block_time_s: Option<f64>,
    pub block_gini: Option<f64>,
}

/// One block in a snapshot.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named as the columns of blocks.csv are")]
pub struct BlockSnapshot {
    pub block: String,
    pub height: u64,
    pub proposer: Name,
    pub created_s: f64,
    pub committed_s: f64,
    pub txs: u64,
    pub bytes: u64,
}
