//! The figures of each node, and which resource is nearest to saturation.

use chainsim_engine::{NodeId, Span, Time};
use chainsim_model::{Figures, Finding, Measurements};
use chainsim_network::{LinkUse, Topology};

use super::figures::total_secs;
use super::labels::{KINDS, TASKS};
use crate::lottery::stake_share;
use crate::store::Kind;

const SATURATED_ABOVE: f64 = 0.9;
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

/// The share of each limited resource that the run used.
struct Loads<'a> {
    /// By node.
    cpus: Vec<Option<f64>>,
    links: Vec<(&'a LinkUse, f64)>,
}

impl<'a> Loads<'a> {
    fn new(nodes: &[NodeTally], topology: &Topology, links: &'a [LinkUse], end: Time) -> Self {
        let share = |used: f64, rate: f64| (end > Time::ZERO).then(|| used / rate / end.secs());
        let cpus = nodes.iter().zip(&topology.sites);
        let link = |link: &'a LinkUse| Some((link, share(link.bytes as f64, link.bandwidth?)?));
        Self {
            cpus: cpus
                .map(|(node, site)| share(total_secs(node.cpu), site.cores?.into()))
                .collect(),
            links: links.iter().filter_map(link).collect(),
        }
    }

    fn busiest_link_of_each_node(&self) -> Vec<Option<f64>> {
        let mut loads = vec![None::<f64>; self.cpus.len()];
        for &(link, load) in &self.links {
            let most = loads[link.from.index()].get_or_insert(load);
            *most = most.max(load);
        }
        loads
    }

    fn busiest(&self, topology: &Topology, figures: &mut Figures) -> Option<Busiest> {
        let name = |node| topology.roster.name(node);
        let cpus = NodeId::all(self.cpus.len()).zip(&self.cpus);
        let cpu = busiest(cpus.filter_map(|(node, load)| Some((node, (*load)?))));
        let link = busiest(self.links.iter().copied());
        figures.put("link_utilisation_max", link.map(|(_, load)| load));
        figures.put("cpu_utilisation_max", cpu.map(|(_, load)| load));

        let cpu = cpu.map(|(node, load)| ((format!("the CPU of {}", name(node)), "cores"), load));
        let link = link.map(|(link, load)| {
            ((format!("the link from {} to {}", name(link.from), name(link.to)), "bandwidth"), load)
        });
        let ((resource, limit), load) = busiest(link.into_iter().chain(cpu))?;
        Some(Busiest { resource, limit, load })
    }
}

/// The link or CPU with the highest utilisation.
pub(super) struct Busiest {
    pub(super) resource: String,
    limit: &'static str,
    load: f64,
}

impl Busiest {
    pub(super) fn is_saturated(&self) -> bool {
        self.load > SATURATED_ABOVE
    }

    pub(super) fn finding(self) -> Finding {
        let Self { resource, limit, load } = &self;
        let usage = format!("{:.1} % of its {limit} over the run", load * 100.0);
        if self.is_saturated() {
            Finding::new("saturated", format!("Saturated: {resource} was asked for {usage}."))
        } else {
            let text = format!("Of links and CPUs, the busiest is {resource}, at {usage}.");
            Finding::new("busiest-resource", text)
        }
    }
}

/// The first of those with the highest load.
fn busiest<T>(loads: impl Iterator<Item = (T, f64)>) -> Option<(T, f64)> {
    loads.reduce(|most, next| if next.1 > most.1 { next } else { most })
}

pub(super) fn add_node_figures(
    nodes: &[NodeTally],
    topology: &Topology,
    links: &[LinkUse],
    end: Time,
    measured: &mut Measurements,
) -> Option<Busiest> {
    let loads = Loads::new(nodes, topology, links, end);
    let busiest = loads.busiest(topology, &mut measured.metrics);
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
        ("link_utilisation", loads.busiest_link_of_each_node()),
        ("cpu_utilisation", loads.cpus),
    ];
    let kinds = Kind::ALL.map(|kind| kind as usize);
    let bytes = kinds.map(|kind| (SENT_BYTES[kind], each(&|node| node.sent_bytes[kind] as f64)));
    let cpu = kinds.map(|kind| (CPU_SECS[kind], each(&|node| node.cpu[kind].secs())));
    measured.nodes.extend(bytes.into_iter().chain(cpu));
    busiest
}
