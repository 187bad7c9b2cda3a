//! What a run asked of the network, and which resource is nearest to saturation.

use chainsim_engine::{NodeId, Time};
use chainsim_model::{Finding, Measurements, Roster, ratio};

use crate::Cpus;
use crate::bandwidths::Side;
use crate::ports::Ports;

const SATURATED_ABOVE: f64 = 0.9;
/// The names of a node's figure and of the run's, and what limits the resource.
const RESOURCES: [[&str; 4]; 4] = [
    ["link_utilisation", "link_utilisation_max", "link", "bandwidth"],
    ["cpu_utilisation", "cpu_utilisation_max", "CPU", "cores"],
    ["uplink_utilisation", "uplink_utilisation_max", "uplink", "bandwidth"],
    ["downlink_utilisation", "downlink_utilisation_max", "downlink", "bandwidth"],
];

/// The traffic and the loads of one run.
pub struct Usage {
    /// By node: the bytes that it has sent, and received.
    pub(crate) bytes: Vec<[u64; 2]>,
    /// By `RESOURCES`, then by node; empty if none has a limit.
    loads: [Vec<Option<f64>>; 4],
    /// By node: where its busiest link leads.
    busiest_links: Vec<NodeId>,
    pub(crate) gossip: Option<GossipCounts>,
    end: Time,
}

/// What gossipsub has done in a run.
#[derive(Clone, Copy, Default)]
pub(crate) struct GossipCounts {
    /// For each message, the subscribers that were up when it was published, but for its publisher.
    pub(crate) audience: u64,
    pub(crate) first_copies: u64,
    pub(crate) later_copies: u64,
    /// The first copies that an IWANT had asked for.
    pub(crate) answers: u64,
    /// These two are a sum and a count.
    pub(crate) hops: [u64; 2],
    pub(crate) degrees: [u64; 2],
}

/// The resource with the highest utilisation.
pub struct Busiest {
    resource: String,
    limit: &'static str,
    load: f64,
}

impl Usage {
    pub(crate) fn new(bytes: Vec<[u64; 2]>, end: Time) -> Self {
        Self { bytes, loads: Default::default(), busiest_links: Vec::new(), gossip: None, end }
    }

    fn raise(&mut self, resource: usize, node: NodeId, load: Option<f64>) -> bool {
        let loads = &mut self.loads[resource];
        let is_higher = load > loads.get(node.index()).copied().flatten();
        if is_higher {
            loads.resize(self.bytes.len(), None);
            loads[node.index()] = load;
        }
        is_higher
    }

    /// What a link could not carry by the end is no traffic.
    pub(crate) fn add_link(&mut self, LinkUse { from, to, bytes, bandwidth }: LinkUse) {
        let room = bandwidth.map(|rate| rate * self.end.secs());
        for (node, side) in [(from, 0), (to, 1)] {
            let total = &mut self.bytes[node.index()][side];
            *total = total.saturating_add(room.map_or(bytes, |room| bytes.min(room as u64)));
        }
        if self.raise(0, from, room.filter(|&room| room > 0.0).map(|room| bytes as f64 / room)) {
            self.busiest_links.resize(self.bytes.len(), to);
            self.busiest_links[from.index()] = to;
        }
    }

    pub(crate) fn add_cpus(&mut self, cpus: &Cpus) {
        for node in NodeId::all(self.bytes.len()) {
            self.raise(1, node, cpus.utilisation(node, self.end));
        }
    }

    pub(crate) fn add_ports(&mut self, ports: &Ports) {
        for node in NodeId::all(self.bytes.len()) {
            let sent = &mut self.bytes[node.index()][0];
            *sent = sent.saturating_sub(ports.waiting_bytes(node, Side::Up, self.end));
            self.raise(2, node, ports.utilisation(node, Side::Up, self.end));
            self.raise(3, node, ports.utilisation(node, Side::Down, self.end));
        }
    }

    /// For a transport that counts a copy when it reaches a downlink, and not when it is through.
    pub(crate) fn leave_out_unreceived(&mut self, ports: &Ports) {
        for (node, bytes) in NodeId::all(self.bytes.len()).zip(&mut self.bytes) {
            bytes[1] = bytes[1].saturating_sub(ports.waiting_bytes(node, Side::Down, self.end));
        }
    }

    /// Under gossipsub: the mean number of links that a message of kind 0 crossed to reach a node.
    pub fn gossip_hops(&self) -> Option<f64> {
        self.gossip.and_then(|gossip| ratio(gossip.hops[0], gossip.hops[1]))
    }

    /// Adds the figures of the run and of its nodes. Those that never joined have none.
    pub fn report(
        self,
        roster: &Roster,
        has_joined: impl Fn(NodeId) -> bool,
        measured: &mut Measurements,
    ) -> Option<Busiest> {
        let nodes = NodeId::all(self.bytes.len());
        for (side, name) in ["upload_bytes", "download_bytes"].into_iter().enumerate() {
            let each = nodes
                .clone()
                .map(|node| has_joined(node).then(|| self.bytes[node.index()][side] as f64));
            let each: Vec<_> = each.collect();
            measured.metrics.put(name, each.iter().flatten().fold(0.0, |sum, bytes| sum + bytes));
            measured.nodes.push((name, each));
        }
        if let Some(GossipCounts {
            audience, first_copies, later_copies, answers, degrees, ..
        }) = self.gossip
        {
            let figures = &mut measured.metrics;
            figures.put("gossip_duplicates", ratio(later_copies, first_copies));
            figures.put("gossip_delivery_share", ratio(first_copies.min(audience), audience));
            figures.put("gossip_iwant_share", ratio(answers, first_copies));
            figures.put("mesh_degree", ratio(degrees[0], degrees[1]));
        }
        let mut busiest: Option<Busiest> = None;
        for (mut loads, [name, of_run, what, limit]) in self.loads.into_iter().zip(RESOURCES) {
            nodes
                .clone()
                .zip(&mut loads)
                .for_each(|(node, load)| *load = load.filter(|_| has_joined(node)));
            let all = nodes.clone().zip(&loads).filter_map(|(node, load)| Some((node, (*load)?)));
            let most = all.reduce(|most, next| if next.1 > most.1 { next } else { most });
            measured.metrics.put(of_run, most.map(|(_, load)| load));
            let Some((node, load)) = most else { continue };
            measured.nodes.push((name, loads));
            if busiest.as_ref().is_none_or(|busiest| load > busiest.load) {
                let owner = roster.name(node);
                let resource = match what {
                    "link" => format!(
                        "the link from {owner} to {}",
                        roster.name(self.busiest_links[node.index()])
                    ),
                    _ => format!("the {what} of {owner}"),
                };
                busiest = Some(Busiest { resource, limit, load });
            }
        }
        busiest
    }
}

impl Busiest {
    /// If the busiest is saturated, adds that finding and returns its [`saturation`](Self::saturation).
    pub fn warn(busiest: Option<Self>, measured: &mut Measurements) -> Option<String> {
        let saturation = busiest.as_ref()?.saturation()?;
        measured.findings.extend(busiest.map(Self::finding));
        Some(saturation)
    }

    /// If it is saturated, a clause that says so and can follow "because".
    pub fn saturation(&self) -> Option<String> {
        (self.load > SATURATED_ABOVE).then(|| format!("{} is saturated", self.resource))
    }

    /// `saturated`, or else `busiest-resource`.
    pub fn finding(self) -> Finding {
        let Self { resource, limit, load } = &self;
        let usage = format!("{:.1} % of its {limit} over the run", load * 100.0);
        if self.saturation().is_some() {
            Finding::new("saturated", format!("Saturated: {resource} was asked for {usage}."))
        } else {
            let text = format!("Of links and CPUs, the busiest is {resource}, at {usage}.");
            Finding::new("busiest-resource", text)
        }
    }
}

/// What one direction of a link has carried.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LinkUse {
    /// The sender.
    pub from: NodeId,
    /// The receiver.
    pub to: NodeId,
    /// All bytes queued, announcements and requests included.
    pub bytes: u64,
    /// Bytes a second; none for no limit.
    pub bandwidth: Option<f64>,
}
