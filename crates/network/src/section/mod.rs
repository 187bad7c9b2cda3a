//! The one reader of `nodes` and `network`, for every family.

mod changes;
mod cities;
mod joiners;
mod layout;
mod neighbours;
mod notices;
mod peers;
mod regions;
mod settings;

use std::sync::Arc;

use chainsim_engine::{NodeId, Seed, Span};
use chainsim_model::{Assignment, Input, Label, MAX_NODES, Membership, Nodes, Roster, Sections};
use chainsim_settings::{Bandwidth, Distribution, Duration, Error, Result, Value};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value as Json, json};

use crate::bandwidths::{Contention, Law, Side};
use crate::change::{Change, NetworkChange};
use crate::latency::{Latencies, Latency};
use crate::matrix::Matrix;
use crate::topology::{self, Equipment, MAX_LINKS};
use crate::{Site, Topology, quotas};
use cities::Cities;
use peers::Openings;
use regions::Region;
pub use settings::MAX_CORES;
use settings::{Dissemination, NetworkSettings, NodeSettings, check_bandwidth, check_cores};

const USUAL_LINK: Bandwidth = Bandwidth(100e6 / 8.0);
const USUAL_CORES: u32 = 4;
/// Each pair of nodes then has a queue.
const MAX_NODES_WITH_LINK_QUEUES: usize = 10_000;

/// When a family's messages go from peer to peer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overlay {
    /// Never.
    None,
    /// If the scenario gives a graph. They are then flooded.
    Flood,
    /// Also if it gives regions, or says what the links are like. They are then relayed.
    IfAsked,
    /// Unless it says `broadcast`, and even then on links of their own.
    Always,
}

/// What a family's users expect of keys that they leave out.
#[derive(Clone, Copy)]
pub struct Customs {
    /// When its messages go from peer to peer.
    pub overlay: Overlay,
    /// Between all nodes.
    pub latency: Span,
    /// The column to take from a table of nodes that has several weights.
    pub weight_key: &'static str,
    /// The most nodes that it takes.
    pub most_nodes: u32,
    /// The seed of the study, if not the plan's.
    pub seed: Option<u64>,
}

impl Customs {
    /// With no latency, and weights that are stakes.
    pub const fn of(overlay: Overlay) -> Self {
        Self {
            overlay,
            latency: Span::ZERO,
            weight_key: "stake",
            most_nodes: MAX_NODES,
            seed: None,
        }
    }
}

enum Shape {
    AllToAll,
    OneWay,
    Drawn(Openings),
    /// The topology has the links.
    Fixed,
}

/// A checked `network` section.
pub struct Network {
    settings: NetworkSettings,
    overlay: Overlay,
    shape: Shape,
    /// Every node's site, the model of TCP and, if they are the same in all runs, the links.
    pub topology: Topology,
    members: Membership,
    latencies: Latencies,
    /// Whether `latencies` holds for every link of a graph too, and not just for some nodes.
    has_latency_table: bool,
    regions: Vec<Region>,
    /// By node; empty if there are no regions.
    region_of: Vec<usize>,
    cities: Option<Cities>,
    given_cities: Vec<(NodeId, usize)>,
    own_bandwidths: Vec<(Vec<NodeId>, Side, Law)>,
    /// Whether `conditions` sets the nodes' bandwidths.
    has_drift: bool,
    /// By assignment of the timeline.
    changes: Vec<Option<NetworkChange>>,
    /// The section with defaults filled in.
    pub resolved: Json,
}

impl Network {
    /// Reads `nodes` and `network`, and the timeline's changes to the latter.
    pub fn read(
        Input { tree, plan, assignments }: Input<'_>,
        customs: Customs,
    ) -> Result<(Nodes, Self)> {
        let seed = Seed::new(customs.seed.unwrap_or(plan.seed), 0);
        let has_drift = plan.conditions.network.is_some() || plan.conditions.file.is_some();
        Self::read_tree(tree, assignments, (seed, has_drift), customs)
    }

    fn read_tree(
        tree: &Value,
        assignments: &[Assignment],
        (seed, has_drift): (Seed, bool),
        customs: Customs,
    ) -> Result<(Nodes, Self)> {
        let file = topology::file_of_nodes(tree)?;
        let is_count = tree
            .get("nodes")
            .and_then(Value::text)
            .is_some_and(|text| text.replace('_', "").parse::<f64>().is_ok());
        let mut settings =
            NetworkSettings::read(tree, customs.overlay, [file.is_some(), is_count])?;
        let (mut nodes, topology, is_fixed) = match file {
            Some(file) => {
                let read = topology::read_file(tree, &file, &equipment(tree, &settings)?)?;
                with_own_nodes(tree, read, json!(file), customs)?
            }
            None if customs.overlay == Overlay::Always
                && is_count
                && !settings.topology.is_null() =>
            {
                settings.cores.get_or_insert(USUAL_CORES);
                let (equipment, count) =
                    (link_equipment(tree, &mut settings)?, tree.parse_at("nodes")?);
                let generated;
                (generated, settings.topology) = topology::generate_named(tree, count, equipment)?;
                with_own_nodes(tree, generated, json!(count), customs)?
            }
            None => {
                let nodes = Nodes::read(tree, assignments, customs.weight_key, customs.most_nodes)?;
                let topology = topology_for(tree, &nodes.roster, &mut settings, seed)?;
                (nodes, topology, !settings.topology.is_null())
            }
        };
        let roster = &mut nodes.roster;
        let shape = match (is_fixed, settings.way(), &settings.peers) {
            (true, ..) => Shape::Fixed,
            (_, Some(Dissemination::Gossip), _) => Shape::OneWay,
            (_, Some(Dissemination::Mesh), Some(_)) if roster.len() < 2 => {
                return Err(tree.error_at("nodes", "gossip needs at least two nodes"));
            }
            (_, Some(Dissemination::Mesh), Some(peers)) => Shape::Drawn(
                peers.check(roster.len()).map_err(|cause| tree.error_at("network.peers", cause))?,
            ),
            _ => Shape::AllToAll,
        };
        let locate = |key| move |error: Error| error.or_at(tree.get(key).unwrap_or(tree).place());
        let regions = settings.regions.as_ref().map(regions::read).transpose();
        let cities = settings.cities.as_ref().map(Cities::read).transpose();
        let usual = Latency::Drawn(Distribution::constant(Duration(customs.latency)));
        let mut network = Self {
            overlay: customs.overlay,
            shape,
            topology,
            members: roster.membership().clone(),
            latencies: Latencies::new(usual),
            has_latency_table: false,
            regions: regions.map_err(locate("network.regions"))?.unwrap_or_default(),
            region_of: Vec::new(),
            cities: cities.map_err(locate("network.cities"))?,
            given_cities: Vec::new(),
            own_bandwidths: Vec::new(),
            has_drift,
            changes: Vec::new(),
            resolved: Json::Null,
            settings,
        };
        let own = network.read_own(tree, roster, seed)?;
        network.read_latency(tree, roster, customs.latency)?;
        network.label(roster);
        network
            .topology
            .read_tcp(tree, !matches!(network.shape, Shape::Fixed) || network.has_latency_table)?;
        let changes = assignments.iter().map(|assignment| network.read_change(assignment, roster));
        network.changes = changes.collect::<Result<_>>()?;
        network.check(tree)?;
        network.resolved = json!(network.settings);
        network.resolved["nodes"] = own;
        network
            .resolved
            .as_object_mut()
            .into_iter()
            .for_each(|keys| keys.retain(|_, value| !value.is_null()));
        Ok((nodes, network))
    }

    /// Reads `network.nodes` in the order written, so that a node can follow its group. Returns it
    /// with defaults filled in.
    fn read_own(&mut self, tree: &Value, roster: &Roster, seed: Seed) -> Result<Json> {
        if !self.regions.is_empty() {
            let shares: Vec<f64> = self.regions.iter().map(|region| region.share).collect();
            self.region_of = quotas::assign(&self.members, &shares, seed, "regions");
        }
        let mut resolved = Json::Null;
        for entry in tree.get("network.nodes").and_then(Value::entries).unwrap_or_default() {
            let own: NodeSettings = entry.value.parse()?;
            self.set_own(&entry.key, &own, roster).map_err(|cause| {
                entry.place.error(cause).under(&entry.key).under("network.nodes")
            })?;
            resolved[&entry.key] = json!(own);
        }
        Ok(resolved)
    }

    fn set_own(
        &mut self,
        name: &str,
        own: &NodeSettings,
        roster: &Roster,
    ) -> std::result::Result<(), String> {
        let nodes: Vec<_> = roster.select(name)?.collect();
        check_cores(own.cores)?;
        let city = |name: &String| self.cities.as_ref().ok_or("there are no `cities`")?.find(name);
        let city = own.city.as_ref().map(city).transpose()?;
        let region = |name: &String| match self.regions.is_empty() {
            true => Err("there are no `regions` to put nodes in".into()),
            false => regions::find(&self.regions, name),
        };
        let region = own.region.as_ref().map(region).transpose()?;
        for &node in &nodes {
            let site = &mut self.topology.sites[node.index()];
            site.cores = own.cores.or(site.cores);
            self.given_cities.extend(city.map(|city| (node, city)));
            region.inspect(|&region| self.region_of[node.index()] = region);
            own.latency.inspect(|&latency| self.latencies.set_own(node, Some(latency)));
        }
        for (side, law) in own.bandwidths() {
            check_bandwidth(Some(law))?;
            self.own_bandwidths.push((nodes.clone(), side, law));
        }
        Ok(())
    }

    fn read_latency(&mut self, tree: &Value, roster: &Roster, usual: Span) -> Result<()> {
        if let Some(given) = tree.get("network.latency") {
            let read =
                Latency::read(given, roster).map_err(|error| error.under("network.latency"))?;
            (self.latencies.usual, self.settings.latency) = read;
        } else if !self.regions.is_empty() {
            let places = self.region_of.iter().map(|&region| region as u32).collect();
            let means = self.regions.iter().map(|region| region.latencies.clone()).collect();
            self.latencies.usual = Latency::Matrix(Arc::new(Matrix::between(places, means)));
        } else if self.cities.is_none() && !self.settings.is_mesh() {
            self.settings.latency = json!(Duration(usual));
        }
        self.has_latency_table =
            self.cities.is_some() || matches!(self.latencies.usual, Latency::Matrix(_));
        Ok(())
    }

    /// Tells the roster each node's region and provider.
    fn label(&mut self, roster: &mut Roster) {
        for (node, site) in NodeId::all(roster.len()).zip(&mut self.topology.sites) {
            if let Some(&region) = self.region_of.get(node.index()) {
                site.region = Some(self.regions[region].name.clone());
            }
            site.region.iter().for_each(|name| roster.label(Label::Region, name, [node]));
            site.provider.iter().for_each(|name| roster.label(Label::Provider, name, [node]));
        }
    }

    fn check(&self, tree: &Value) -> Result<()> {
        let (nodes, contention) =
            (self.members.nodes(), self.settings.contention.unwrap_or_default());
        let (key, cause) = if contention == Contention::Link && nodes > MAX_NODES_WITH_LINK_QUEUES {
            ("contention", format!("`link` takes at most {MAX_NODES_WITH_LINK_QUEUES} nodes"))
        } else if self.is_gossipsub() && self.overlay == Overlay::Always {
            let cause = "this protocol relays its own messages, so it cannot use gossipsub";
            ("dissemination", cause.into())
        } else if self.is_direct() {
            return Ok(());
        } else if contention != Contention::Node && self.limits_nodes() {
            ("contention", "where links have queues of their own, it must be `node`".into())
        } else if self.settings.serial().is_some() && self.limits_nodes() {
            ("links", "serial links are a model of the uplink already; make them `shared`".into())
        } else if matches!(self.shape, Shape::AllToAll) && nodes * (nodes - 1) / 2 > MAX_LINKS {
            (
                "dissemination",
                format!("a link for each pair passes the limit of {MAX_LINKS}; give `peers`"),
            )
        } else {
            return Ok(());
        };
        Err(tree.error_at(&format!("network.{key}"), cause))
    }

    /// The founders and the joiners.
    pub fn members(&self) -> &Membership {
        &self.members
    }

    /// Whether it runs as [`Direct`](crate::Direct). Otherwise it is a [`Mesh`](crate::Mesh).
    pub fn is_direct(&self) -> bool {
        let settings = &self.settings;
        let are_links_plain = settings.tcp_key().is_none() && settings.serial().is_none();
        are_links_plain
            && match (self.overlay, &self.shape) {
                (Overlay::None | Overlay::Flood, Shape::AllToAll | Shape::OneWay) => true,
                (Overlay::IfAsked, Shape::AllToAll) => settings.compact().is_none(),
                _ => false,
            }
    }

    /// Whether it runs as [`Gossipsub`](crate::Gossipsub), and as neither of those.
    pub fn is_gossipsub(&self) -> bool {
        self.settings.gossipsub().is_some()
    }

    /// Whether messages go from neighbour to neighbour.
    pub fn has_hops(&self) -> bool {
        !matches!(self.shape, Shape::AllToAll)
    }

    /// Whether a flood leaves out copies to nodes that have the message.
    pub fn skips_copies(&self) -> bool {
        self.settings.skip_copies.unwrap_or(false)
    }

    /// Whether any node has an uplink or a downlink with a limit, or may get one.
    pub fn limits_nodes(&self) -> bool {
        self.has_drift || self.node_laws().next().is_some() || self.has_region_ports()
    }

    /// Every law of a node's bandwidth, those of the timeline included.
    fn node_laws(&self) -> impl Iterator<Item = Law> {
        let changed = self.changes.iter().flatten().filter_map(|change| match change.0 {
            Change::Bandwidth(_, _, law) => law,
            _ => None,
        });
        let own = self.own_bandwidths.iter().map(|own| own.2);
        self.usual_bandwidths().into_iter().flatten().chain(own).chain(changed)
    }

    /// By `Side`. In a mesh, `bandwidth` is of the links.
    fn usual_bandwidths(&self) -> [Option<Law>; 3] {
        let [up, down, both] = self.settings.bandwidths();
        [up, down, both.filter(|_| !self.settings.is_mesh())]
    }

    /// Whether the regions' bandwidths are those of their nodes, and not of links.
    fn has_region_ports(&self) -> bool {
        !self.settings.is_mesh() && self.regions.iter().any(Region::has_bandwidth)
    }

    /// Whether any node has a limit of cores.
    pub fn limits_cores(&self) -> bool {
        self.topology.sites.iter().any(|site| site.cores.is_some())
    }

    /// By node: its weight in the choice of a transaction's origin.
    pub fn tx_weights(&self) -> Vec<u64> {
        self.topology.sites.iter().map(|site| site.tx_weight).collect()
    }

    /// Where to draw each node; empty if none has a place.
    pub fn locations(&self) -> Vec<Option<[f64; 2]>> {
        let locations = self.topology.sites.iter().map(|site| site.location);
        if matches!(self.shape, Shape::Fixed) { locations.collect() } else { Vec::new() }
    }

    /// `nodes` and `network`, with defaults filled in.
    pub fn sections(&self, nodes: &Nodes) -> Sections {
        [("nodes".into(), nodes.resolved.clone()), ("network".into(), self.resolved.clone())]
            .into_iter()
            .collect()
    }

    /// The schema of the section.
    pub fn schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = NetworkSettings::json_schema(generator);
        if let Some(latency) = schema.pointer_mut("/properties/latency") {
            *latency = Latency::schema(generator).into();
        }
        topology::describe_generators(&mut schema, generator);
        schema
    }
}

impl Topology {
    /// The file that `nodes` names or, if that is a count, what `network` generates. Also returns
    /// those sections with defaults filled in.
    pub fn from_scenario(tree: &Value) -> Result<(Self, Sections)> {
        let (nodes, network) =
            Network::read_tree(tree, &[], (Seed::new(0, 0), false), Customs::of(Overlay::Always))?;
        let sections = network.sections(&nodes);
        Ok((Self { roster: nodes.roster, ..network.topology }, sections))
    }
}

/// What the scenario gives to the nodes and links of a topology that lack it.
fn equipment(tree: &Value, settings: &NetworkSettings) -> Result<Equipment> {
    let is_drawn = tree.get("network.latency.matrix").is_none();
    // The files of sim-rs hold whole numbers.
    let bandwidth = settings.bandwidth.map(|law| Bandwidth(law.mean().round()));
    let latency = if is_drawn { tree.parse_at("network.latency")? } else { None };
    Ok(Equipment { latency, bandwidth, cores: settings.cores })
}

/// The same for generated links, which have a limit unless the nodes have.
fn link_equipment(tree: &Value, settings: &mut NetworkSettings) -> Result<Equipment> {
    if settings.uplink.or(settings.downlink).is_none() && settings.regions.is_none() {
        settings.bandwidth.get_or_insert(Distribution::constant(USUAL_LINK));
    }
    let equipment = equipment(tree, settings)?;
    let usual = settings.uplink.or(settings.downlink).is_none().then_some(USUAL_LINK);
    Ok(Equipment { bandwidth: equipment.bandwidth.or(usual), ..equipment })
}

fn with_own_nodes(
    tree: &Value,
    topology: Topology,
    resolved: Json,
    customs: Customs,
) -> Result<(Nodes, Topology, bool)> {
    Nodes::check_count(tree, topology.sites.len() as u64, customs.most_nodes)?;
    let stakes = topology.sites.iter().map(|site| site.stake).collect();
    let (roster, place) = (topology.roster.clone(), tree.get("nodes").unwrap_or(tree).place());
    Ok((Nodes::with_stakes(roster, stakes, resolved, place), topology, true))
}

/// The sites of nodes that are given, and the links of `network.topology` if there is one.
fn topology_for(
    tree: &Value,
    roster: &Roster,
    settings: &mut NetworkSettings,
    seed: Seed,
) -> Result<Topology> {
    let members = roster.membership();
    let mut topology =
        Topology::new(Roster::default(), vec![Site::default(); roster.len()], Vec::new());
    if !settings.topology.is_null() {
        if members.founders.len() < 2 {
            return Err(
                tree.error_at("nodes", "a `topology` needs at least two nodes at the start")
            );
        }
        let equipment = link_equipment(tree, settings)?;
        (topology, settings.topology) =
            topology::generate(tree, members.founders.len(), equipment)?;
        joiners::extend(&mut topology, members, seed)
            .map_err(|cause| tree.error_at("network.topology", cause))?;
    }
    for (site, &stake) in topology.sites.iter_mut().zip(roster.stakes(seed).iter()) {
        (site.stake, site.tx_weight, site.cores) = (stake, 1, settings.cores);
    }
    Ok(topology)
}
