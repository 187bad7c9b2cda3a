//! The network of a chain whose blocks hop from peer to peer.

mod compact;
mod joiners;
mod peers;
mod quotas;
mod regions;
mod settings;

use chainsim_engine::{NodeId, Rng, Seed, Span};
use chainsim_model::Roster;
use chainsim_settings::{Result, Value};
use schemars::{Schema, SchemaGenerator};
use serde_json::{Value as Json, json};

use crate::topology::{DEFAULT_BANDWIDTH, is_topology, read_or_generate};
use crate::{Membership, Mesh, Pair, Site, Topology};
pub use compact::CompactBlocks;
use peers::Openings;
use regions::Region;
use settings::GossipSettings;

enum Graph {
    Fixed(Box<Topology>),
    Drawn(Openings),
}

/// A checked `network` section for gossip.
pub struct Gossip {
    settings: GossipSettings,
    graph: Graph,
    regions: Vec<Region>,
    /// By node; empty if there are no regions.
    region_of: Vec<usize>,
}

/// The network of one run.
#[non_exhaustive]
pub struct GossipRun {
    /// The links.
    pub mesh: Mesh,
    /// Compact blocks, if nodes send them.
    pub compact: Option<CompactBlocks>,
}

impl Gossip {
    /// Where to draw each node; empty if the links are drawn at random.
    pub fn locations(&self) -> Vec<Option<[f64; 2]>> {
        match &self.graph {
            Graph::Fixed(topology) => topology.sites.iter().map(|site| site.location).collect(),
            Graph::Drawn(_) => Vec::new(),
        }
    }

    /// The topology that `nodes` names, if that is a file of links.
    pub fn topology_of_nodes(tree: &Value) -> Result<Option<Topology>> {
        let file = tree.get("nodes").and_then(Value::file).filter(|file| file.0.is_file());
        let is_topology = file.map_or(Ok(false), |file| is_topology(&file.0))?;
        is_topology.then(|| Ok(read_or_generate(tree)?.0)).transpose()
    }

    /// Reads the section, unless it describes the direct network. `given` is what
    /// [`topology_of_nodes`](Self::topology_of_nodes) found. The roster learns each node's
    /// region, which `seed` deals out for the whole study.
    pub fn read(
        tree: &Value,
        roster: &mut Roster,
        members: &Membership,
        given: Option<Topology>,
        seed: u64,
    ) -> Result<Option<Self>> {
        if given.is_none() && !GossipSettings::are_wanted(tree) {
            return Ok(None);
        }
        let (mut settings, nodes) = (GossipSettings::read(tree, given.is_some())?, roster.len());
        if nodes < 2 {
            return Err(tree.error_at("nodes", "gossip needs at least two nodes"));
        }
        let mut graph = match (given, &settings.peers) {
            (Some(topology), _) => Graph::Fixed(topology.into()),
            (None, Some(peers)) => Graph::Drawn(
                peers.check(nodes).map_err(|cause| tree.error_at("network.peers", cause))?,
            ),
            (None, None) => {
                let founders = members.founders.len();
                if founders < 2 {
                    return Err(tree
                        .error_at("nodes", "a `topology` needs at least two nodes at the start"));
                }
                let mut topology;
                (topology, settings.topology) = Topology::unnamed(tree, founders)?;
                joiners::extend(&mut topology, members, Seed::new(seed, 0))
                    .map_err(|cause| tree.error_at("network.topology", cause))?;
                Graph::Fixed(topology.into())
            }
        };
        if let Graph::Fixed(topology) = &mut graph {
            topology.read_tcp(tree)?;
            roster.place(topology.sites.iter().map(|site| site.region.clone()));
        }
        let place = tree.get("network.regions").unwrap_or(tree).place();
        let regions = settings
            .regions
            .as_ref()
            .map_or(Ok(Vec::new()), regions::read)
            .map_err(|error| error.or_at(place))?;
        let mut gossip = Self { settings, graph, regions, region_of: Vec::new() };
        gossip
            .place_nodes(roster, members, seed)
            .map_err(|cause| tree.error_at("network.nodes", cause))?;
        Ok(Some(gossip))
    }

    fn place_nodes(
        &mut self,
        roster: &mut Roster,
        members: &Membership,
        seed: u64,
    ) -> std::result::Result<(), String> {
        if self.regions.is_empty() {
            return self
                .settings
                .nodes
                .as_ref()
                .map_or(Ok(()), |_| Err("there are no `regions` to put nodes in".into()));
        }
        let shares: Vec<f64> = self.regions.iter().map(|region| region.share).collect();
        self.region_of = quotas::assign(members, &shares, Seed::new(seed, 0), "regions");
        for (name, placement) in self.settings.nodes.iter().flatten() {
            let region = regions::find(&self.regions, &placement.region)?;
            roster.select(name)?.for_each(|node| self.region_of[node.index()] = region);
        }
        roster.place(self.region_of.iter().map(|&region| Some(self.regions[region].name.clone())));
        Ok(())
    }

    /// The section with defaults filled in.
    pub fn resolved(&self) -> Json {
        json!(self.settings)
    }

    /// The keys that have no effect, each with the reason. No block is above `largest_block`.
    pub fn idle_keys(
        &self,
        largest_block: f64,
        has_faults: bool,
    ) -> Vec<(&'static str, &'static str)> {
        let mut keys =
            self.settings.compact().map_or(Vec::new(), |all| all.idle_keys(largest_block));
        let shapes_links = self.settings.latency.is_none()
            || self.settings.bandwidth.is_none() && self.regions.iter().any(Region::has_bandwidth);
        // A fault may choose its nodes by region.
        if !self.regions.is_empty() && !shapes_links && !has_faults {
            keys.push((
                "network.regions",
                "the links take their latency and bandwidth from other keys",
            ));
        }
        keys
    }

    /// Whether the nodes that are present can all reach each other.
    pub fn is_connected(mesh: &Mesh, is_present: &[bool]) -> bool {
        let is_there = |node: &NodeId| is_present[node.index()];
        let present = NodeId::all(is_present.len()).filter(is_there);
        let absent = is_present.len() - present.clone().count();
        let links = present
            .flat_map(|node| mesh.peers(node).filter(is_there).map(move |peer| [node.0, peer.0]));
        peers::count_parts(is_present.len(), links) <= absent + 1
    }

    /// The schema of the section.
    pub fn schema(generator: &mut SchemaGenerator) -> Schema {
        const TOPOLOGY: &str = "/properties/topology";
        let mut schema = generator.subschema_for::<GossipSettings>();
        let generated = Topology::schema("network", generator);
        if let (Some(own), Some(full)) = (schema.pointer_mut(TOPOLOGY), generated.pointer(TOPOLOGY))
        {
            own.clone_from(full);
        }
        schema
    }

    /// Lays out the network of one run. If `plain`, it takes no shortcut.
    pub fn start(&self, members: &Membership, seed: Seed, plain: bool) -> GossipRun {
        let mesh = |topology: &Topology| Mesh::new(topology, Span::NANOSECOND, seed, plain);
        let mut mesh = match &self.graph {
            Graph::Fixed(topology) => mesh(topology),
            Graph::Drawn(openings) => mesh(&self.draw_graph(openings, members, seed)),
        };
        let GossipSettings { latency: own_latency, bandwidth: own_bandwidth, .. } = self.settings;
        if !self.regions.is_empty() {
            mesh.reshape(|from, to| {
                let (latency, bandwidth) = self.regions[self.region_of[from.index()]]
                    .link(&self.regions, self.region_of[to.index()]);
                (
                    own_latency.is_none().then_some(latency),
                    bandwidth.filter(|_| own_bandwidth.is_none()),
                )
            });
        }
        if let Some(serial) = self.settings.serial() {
            mesh.make_serial(serial, seed);
        }
        let compact =
            self.settings.compact().map(|compact| CompactBlocks::new(compact, members, seed));
        GossipRun { mesh, compact }
    }

    fn draw_graph(&self, openings: &Openings, members: &Membership, seed: Seed) -> Topology {
        let GossipSettings { latency, bandwidth, .. } = self.settings;
        let link = |from, to, rng: &mut Rng| {
            let latency = latency.map_or(Span::ZERO, |latency| latency.sample_span(rng));
            Pair::feeding(from, to, latency, Some(bandwidth.unwrap_or(DEFAULT_BANDWIDTH).0))
        };
        let (founders, mut rng) = (&members.founders, seed.stream("link latencies", 0));
        let both_ways = |[from, to]: [u32; 2]| Pair {
            feeds: [true; 2],
            ..link(founders[from as usize], founders[to as usize], &mut rng)
        };
        let links = openings.link(founders.len(), &mut seed.stream("peers", 0));
        let mut pairs: Vec<Pair> = links.into_iter().map(both_ways).collect();
        for (joiner, mut rng) in members.joiners(seed, "peers") {
            let wanted = openings.draw(&mut rng);
            let peers = joiners::choose_peers(members, joiner, wanted, &mut rng);
            pairs.extend(peers.into_iter().map(|peer| link(joiner.node, peer, &mut rng)));
        }
        Topology::new(Roster::default(), vec![Site::default(); members.nodes()], pairs)
    }
}
