//! Reports on the stretch since the last one. They are not states to resume from.

use chainsim_engine::{NodeId, Simulation, Time};
use chainsim_model::Name;
use serde::Serialize;

use super::commits::{Commits, Proposers};
use crate::Algorithm;
use crate::block::Block;
use crate::node::Node;

const FORMAT: u32 = 1;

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

/// What has been committed since the last snapshot.
pub(super) struct Recent {
    since: Time,
    nodes: Vec<(Commits, Proposers)>,
    blocks: Vec<BlockSnapshot>,
}

impl Recent {
    pub(super) fn new(since: Time, nodes: usize) -> Self {
        Self { since, nodes: vec![Default::default(); nodes], blocks: Vec::new() }
    }

    pub(super) fn add(
        &mut self,
        node: NodeId,
        block: &Block,
        now: Time,
        gap: Option<chainsim_engine::Span>,
        was_there: bool,
    ) {
        let (commits, proposers) = &mut self.nodes[node.index()];
        commits.add(block, now, gap);
        if was_there {
            commits.add_latency(block, now);
        }
        proposers.add(block.proposer);
    }

    pub(super) fn add_first(&mut self, block: &Block, proposer: Name, now: Time) {
        let Block { height, bytes, .. } = *block;
        self.blocks.push(BlockSnapshot {
            block: block.name(),
            height,
            proposer,
            created_s: block.created.secs(),
            committed_s: now.secs(),
            txs: block.txs.len() as u64,
            bytes,
        });
    }
}

pub(crate) fn snapshot(sim: &mut Simulation<Node<'_>>, cities: &[Option<Name>]) -> Snapshot {
    let (now, count) = (sim.now(), sim.node_count());
    let recent = sim
        .parts_mut()
        .1
        .recent
        .replace(Recent::new(now, count))
        .expect("a run that takes snapshots keeps what they need");
    let (world, roster) = (sim.shared(), &sim.shared().model.nodes.roster);
    let describe = |(node, (commits, proposers)): (NodeId, (Commits, Proposers))| {
        let state = &sim.node(node).replica.state;
        let member = state.config.has(node);
        let (pool_txs, pool_bytes) = if member {
            world.load.pool(&state.tip.spent, node, now, sim.network())
        } else {
            (0, 0)
        };
        NodeSnapshot {
            name: roster.name(node).clone(),
            online: sim.is_online(node),
            member,
            algorithm: state.config.algorithm,
            epoch: state.tip.config,
            latest_config: state.known_config,
            height: state.tip.height,
            tip: state.tip.name(),
            pool_txs,
            pool_bytes,
            bandwidth_bytes_per_s: sim.network().uplink(node),
            city: cities[node.index()].clone(),
            neighbours: world
                .neighbours(node)
                .iter()
                .map(|&peer| roster.name(peer).clone())
                .collect(),
            latency_s: commits.latency(),
            block_latency_s: commits.block_latency(),
            window_throughput_tps: commits.window_throughput(),
            block_time_s: commits.block_time(),
            block_gini: proposers.ginis(state.config.members.iter().copied())[0],
        }
    };
    Snapshot {
        format: FORMAT,
        time_s: now.secs(),
        previous_time_s: recent.since.secs(),
        algorithm: world.latest_config().algorithm,
        nodes: NodeId::all(count).zip(recent.nodes).map(describe).collect(),
        blocks: recent.blocks,
    }
}
