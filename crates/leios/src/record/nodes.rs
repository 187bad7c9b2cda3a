//! The figures of each node.

use chainsim_node::engine::{Span, Time};
use chainsim_node::model::Measurements;
use chainsim_node::network::Topology;

use super::figures::total_secs;
use super::labels::{KINDS, TASKS};
use crate::lottery::stake_share;
use crate::store::Kind;

const SENT_BYTES: [&str; KINDS] =
    ["tx_sent_bytes", "rb_sent_bytes", "ib_sent_bytes", "eb_sent_bytes", "vote_sent_bytes"];
const CPU_SECS: [&str; KINDS] = ["tx_cpu_s", "rb_cpu_s", "ib_cpu_s", "eb_cpu_s", "vote_cpu_s"];

#[derive(Clone, Default)]
pub(super) struct NodeTally {
    pub(super) sent_bytes: [u64; KINDS],
    /// By the kind of item worked on.
    pub(super) cpu: [Span; KINDS],
    pub(super) vote_weight: u128,
    /// IBs generated, and copies received.
    pub(super) ibs_seen: u64,
    pub(super) rbs_won: u64,
    pub(super) battles_lost: u64,
    pub(super) is_down: bool,
    pub(super) up_since: Time,
}

impl NodeTally {
    pub(super) fn add_effort(&mut self, more: &Self) {
        for kind in 0..KINDS {
            self.sent_bytes[kind] += more.sent_bytes[kind];
            self.cpu[kind] = self.cpu[kind] + more.cpu[kind];
        }
    }

    #[inline(always)]
    pub(super) fn add_cpu(&mut self, task: usize, time: Span) {
        let total = &mut self.cpu[TASKS[task].item as usize];
        *total = *total + time;
    }
}

pub(super) fn add_node_figures(
    nodes: &[NodeTally],
    topology: &Topology,
    measured: &mut Measurements,
) {
    let each = |value: &dyn Fn(&NodeTally) -> f64| nodes.iter().map(value).map(Some).collect();
    let stake = topology.sites.iter().map(|site| site.stake).sum();
    measured.nodes = vec![
        (
            "stake_share",
            topology.sites.iter().map(|site| Some(stake_share(site.stake, stake))).collect(),
        ),
        ("rbs_won", each(&|node| node.rbs_won as f64)),
        ("battles_lost", each(&|node| node.battles_lost as f64)),
        ("vote_weight", each(&|node| node.vote_weight as f64)),
        ("sent_bytes", each(&|node| node.sent_bytes.iter().sum::<u64>() as f64)),
        ("cpu_s", each(&|node| total_secs(node.cpu))),
    ];
    let kinds = Kind::ALL.map(|kind| kind as usize);
    let bytes = kinds.map(|kind| (SENT_BYTES[kind], each(&|node| node.sent_bytes[kind] as f64)));
    let cpu = kinds.map(|kind| (CPU_SECS[kind], each(&|node| node.cpu[kind].secs())));
    measured.nodes.extend(bytes.into_iter().chain(cpu));
}
