//! The figures of each node.

use chainsim_node::engine::{NodeId, Span, Time};
use chainsim_node::model::Measurements;
use chainsim_node::network::Topology;

use super::figures::total_secs;
use super::labels::KINDS;
use crate::lottery::stake_share;
use crate::store::Kind;

const SENT_BYTES: [&str; KINDS] =
    ["tx_sent_bytes", "rb_sent_bytes", "ib_sent_bytes", "eb_sent_bytes", "vote_sent_bytes"];
const CPU_SECS: [&str; KINDS] = ["tx_cpu_s", "rb_cpu_s", "ib_cpu_s", "eb_cpu_s", "vote_cpu_s"];

#[derive(Clone, Default)]
pub(super) struct NodeTally {
    pub(super) vote_weight: u128,
    /// IBs generated, and copies received.
    pub(super) ibs_seen: u64,
    pub(super) rbs_won: u64,
    pub(super) battles_lost: u64,
    pub(super) is_down: bool,
    pub(super) up_since: Time,
}

/// What a node has spent on one kind of item.
#[derive(Clone, Copy, Default)]
pub(super) struct Effort {
    pub(super) sent_bytes: u64,
    pub(super) cpu: Span,
}

/// By kind, then by node, so that those for transactions take little of the cache.
#[derive(Default)]
pub(super) struct Efforts([Vec<Effort>; KINDS]);

impl Efforts {
    pub(super) fn new(nodes: usize) -> Self {
        Self(std::array::from_fn(|_| vec![Effort::default(); nodes]))
    }

    #[inline(always)]
    pub(super) fn at(&mut self, node: NodeId, kind: Kind) -> &mut Effort {
        &mut self.0[kind as usize][node.index()]
    }

    pub(super) fn of(&self, node: usize) -> [Effort; KINDS] {
        self.0.each_ref().map(|efforts| efforts[node])
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (all, more) in self.0.iter_mut().flatten().zip(other.0.iter().flatten()) {
            all.sent_bytes += more.sent_bytes;
            all.cpu = all.cpu + more.cpu;
        }
    }
}

pub(super) fn add_node_figures(
    nodes: &[NodeTally],
    efforts: &Efforts,
    topology: &Topology,
    measured: &mut Measurements,
) {
    let each = |value: &dyn Fn(&NodeTally) -> f64| nodes.iter().map(value).map(Some).collect();
    let spent = |value: &dyn Fn([Effort; KINDS]) -> f64| {
        (0..nodes.len()).map(|node| Some(value(efforts.of(node)))).collect()
    };
    let stake = topology.sites.iter().map(|site| site.stake).sum();
    measured.nodes = vec![
        (
            "stake_share",
            topology.sites.iter().map(|site| Some(stake_share(site.stake, stake))).collect(),
        ),
        ("rbs_won", each(&|node| node.rbs_won as f64)),
        ("battles_lost", each(&|node| node.battles_lost as f64)),
        ("vote_weight", each(&|node| node.vote_weight as f64)),
        ("sent_bytes", spent(&|all| all.iter().map(|of| of.sent_bytes).sum::<u64>() as f64)),
        ("cpu_s", spent(&|all| total_secs(all.map(|of| of.cpu)))),
    ];
    let kinds = Kind::ALL.map(|kind| kind as usize);
    let bytes = kinds.map(|kind| (SENT_BYTES[kind], spent(&|all| all[kind].sent_bytes as f64)));
    let cpu = kinds.map(|kind| (CPU_SECS[kind], spent(&|all| all[kind].cpu.secs())));
    measured.nodes.extend(bytes.into_iter().chain(cpu));
}
