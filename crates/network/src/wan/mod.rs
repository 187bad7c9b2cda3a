//! The `network` section of a protocol that pushes its messages: the direct network, with
//! bandwidths, cities and neighbours.

mod bandwidths;
mod cities;
mod neighbours;

use std::collections::BTreeMap;
use std::sync::Arc;

use chainsim_engine::{NodeId, Rng, Seed};
use chainsim_model::{Assignment, Name, Roster};
use chainsim_settings::{Bandwidth, Distribution, Duration, Error, Result, Value};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::latency::{Latencies, Latency};
use crate::matrix::Matrix;
use crate::{Direct, Network, NetworkChange};
pub(crate) use bandwidths::Bandwidths;
use bandwidths::{Contention, Draw};
use cities::{Cities, CitySettings};

/// Each pair of nodes then has a queue.
const MAX_NODES_WITH_LINK_QUEUES: usize = 10_000;
const MAX_NEIGHBOURS: u32 = 1_000;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Dissemination {
    /// An author sends a copy to every other node.
    Broadcast,
    /// Each node passes a message on to its neighbours.
    Gossip,
}

/// A message takes its size over the slower end's bandwidth, and then its latency.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(inline)]
struct WanSettings {
    latency: Json,
    /// A table of cities, in place of `latency`.
    cities: Option<CitySettings>,
    /// Of each node, in both directions. By default there is no limit.
    bandwidth: Option<Distribution<Bandwidth>>,
    /// The least that is drawn. By default 1 MB/s, or half of a lower mean.
    min_bandwidth: Option<Bandwidth>,
    /// When bandwidths are drawn.
    bandwidth_draw: Draw,
    /// Which messages wait for each other.
    contention: Contention,
    /// Added to every message.
    queueing: Duration,
    /// Added to every message too.
    processing: Duration,
    /// How a message reaches all nodes.
    dissemination: Dissemination,
    /// How many nodes each passes messages on to, and syncs from.
    peers: u32,
    /// Whether gossip leaves out, and does not count, copies to nodes that have the message.
    skip_copies: bool,
    /// What differs for one node, or for a group.
    nodes: Option<BTreeMap<String, NodeSettings>>,
}

impl Default for WanSettings {
    fn default() -> Self {
        Self {
            latency: Json::Null,
            cities: None,
            bandwidth: None,
            min_bandwidth: None,
            bandwidth_draw: Draw::Once,
            contention: Contention::None,
            queueing: Duration::default(),
            processing: Duration::default(),
            dissemination: Dissemination::Broadcast,
            peers: 8,
            skip_copies: true,
            nodes: None,
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct NodeSettings {
    /// The latency of all its links, both ways. If both ends have one, the greater mean holds.
    latency: Option<Distribution<Duration>>,
    /// Its own bandwidth.
    bandwidth: Option<Distribution<Bandwidth>>,
    /// Its city. Those of other nodes are drawn for each run.
    city: Option<String>,
}

/// A checked `network` section.
pub struct Wan {
    settings: WanSettings,
    network: Network,
    cities: Option<Cities>,
    /// By node.
    given_cities: Vec<Option<usize>>,
    own_bandwidths: Vec<(Vec<NodeId>, Distribution<Bandwidth>)>,
    /// The section with defaults filled in.
    pub resolved: Json,
}

/// The network of one run.
#[non_exhaustive]
pub struct WanRun {
    /// The links.
    pub direct: Direct,
    /// By node.
    pub cities: Vec<Option<Name>>,
}

/// A change that the timeline makes. It holds for messages sent from then on.
pub struct WanChange(Change);

enum Change {
    Latency(NetworkChange),
    Bandwidth(Option<Vec<NodeId>>, Option<Distribution<Bandwidth>>),
}

fn check_bandwidth(law: Option<Distribution<Bandwidth>>) -> std::result::Result<(), &'static str> {
    if law.is_some_and(|law| law.mean() < 1.0) {
        Err("a bandwidth must be at least 1 B/s")
    } else {
        Ok(())
    }
}

impl Wan {
    /// Reads the section. With none, every message takes 5 ms.
    pub fn read(tree: &Value, roster: &Roster) -> Result<Self> {
        let refuse = |key: &str, cause: &str| tree.error_at(&format!("network.{key}"), cause);
        if tree.get("network.neighbours").is_some() {
            return Err(refuse("neighbours", "unknown key; did you mean `peers`?"));
        }
        let mut settings: WanSettings = tree.parse_at("network")?;
        check_bandwidth(settings.bandwidth).map_err(|cause| refuse("bandwidth", cause))?;
        if settings.cities.is_some() && !settings.latency.is_null() {
            return Err(refuse("latency", "`cities` gives the latencies; give one of the two"));
        } else if !(1..=MAX_NEIGHBOURS).contains(&settings.peers) {
            return Err(refuse("peers", &format!("must be from 1 to {MAX_NEIGHBOURS}")));
        } else if settings.contention == Contention::Link
            && roster.len() > MAX_NODES_WITH_LINK_QUEUES
        {
            return Err(refuse(
                "contention",
                &format!("`link` takes at most {MAX_NODES_WITH_LINK_QUEUES} nodes"),
            ));
        }
        let usual = Value::scalar(cities::same_city().to_string(), tree.place().clone());
        let (latency, written) =
            Latency::read(tree.get("network.latency").unwrap_or(&usual), roster)
                .map_err(|error| error.under("network.latency"))?;
        if settings.cities.is_none() {
            settings.latency = written;
        }
        let locate = |error: Error| error.or_at(tree.get("network.cities").unwrap_or(tree).place());
        let mut wan = Self {
            network: Network {
                nodes: roster.len(),
                latencies: Latencies::new(latency),
                resolved: Json::Null,
            },
            cities: settings.cities.as_ref().map(Cities::read).transpose().map_err(locate)?,
            given_cities: vec![None; roster.len()],
            own_bandwidths: Vec::new(),
            resolved: json!(WanSettings { nodes: None, ..settings }),
            settings: tree.parse_at("network")?,
        };
        // In the order written, so that a node can follow its group.
        for entry in tree.get("network.nodes").and_then(Value::entries).unwrap_or_default() {
            let own: NodeSettings = entry.value.parse()?;
            wan.set_own(&entry.key, &own, roster).map_err(|cause| {
                entry.place.error(cause).under(&entry.key).under("network.nodes")
            })?;
            wan.resolved["nodes"][&entry.key] = json!(own);
        }
        Ok(wan)
    }

    fn set_own(
        &mut self,
        name: &str,
        own: &NodeSettings,
        roster: &Roster,
    ) -> std::result::Result<(), String> {
        let nodes: Vec<_> = roster.select(name)?.collect();
        check_bandwidth(own.bandwidth)?;
        let find = |city: &String| self.cities.as_ref().ok_or("there are no `cities`")?.find(city);
        let city = own.city.as_ref().map(find).transpose()?;
        for &node in &nodes {
            self.given_cities[node.index()] = city.or(self.given_cities[node.index()]);
            own.latency.inspect(|&latency| self.network.latencies.set_own(node, Some(latency)));
        }
        self.own_bandwidths.extend(own.bandwidth.map(|law| (nodes, law)));
        Ok(())
    }

    /// The schema of the section.
    pub fn schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = generator.subschema_for::<WanSettings>();
        if let Some(latency) = schema.pointer_mut("/properties/latency") {
            *latency = Latency::schema(generator).into();
        }
        schema
    }

    /// Whether messages go from neighbour to neighbour.
    pub fn gossips(&self) -> bool {
        self.settings.dissemination == Dissemination::Gossip
    }

    /// Whether gossip leaves out copies to nodes that have the message.
    pub fn skips_copies(&self) -> bool {
        self.settings.skip_copies
    }

    /// Reads an assignment to a latency or a bandwidth; `None` for others.
    pub fn read_change(
        &self,
        assignment: &Assignment,
        roster: &Roster,
    ) -> Result<Option<WanChange>> {
        let nodes = match assignment.pattern {
            "network.bandwidth" => None,
            "network.nodes.*.bandwidth" => Some(
                roster.select(&assignment.name).map_err(|cause| assignment.error(cause))?.collect(),
            ),
            _ => {
                return Ok(NetworkChange::read(assignment, roster)?
                    .map(|change| WanChange(Change::Latency(change))));
            }
        };
        let law = assignment.parse()?;
        check_bandwidth(law).map_err(|cause| assignment.error(cause))?;
        Ok(Some(WanChange(Change::Bandwidth(nodes, law))))
    }

    /// Lays out the network of one run. If `plain`, it takes no shortcut. What is drawn for a
    /// node follows from its number in `identities`, and from no other node.
    pub fn start(&self, seed: Seed, plain: bool, identities: &[u64]) -> WanRun {
        let (settings, nodes) = (&self.settings, self.network.nodes);
        let mut bandwidths = Bandwidths::new(
            identities.iter().map(|&identity| seed.stream("bandwidths", identity)).collect(),
            settings.min_bandwidth,
            settings.bandwidth_draw,
            settings.contention,
        );
        bandwidths.set(None, settings.bandwidth);
        self.own_bandwidths.iter().for_each(|(nodes, law)| bandwidths.set(Some(nodes), Some(*law)));
        let mut direct = Direct::new(&self.network, seed, plain)
            .with_identities(seed, identities)
            .with_bandwidths(bandwidths, settings.queueing.0 + settings.processing.0);
        let mut names = vec![None; nodes];
        if let Some(cities) = &self.cities {
            let city = |(given, &identity): (&Option<usize>, &u64)| {
                let drawn = seed.stream("cities", identity).below(cities.names.len() as u64);
                given.unwrap_or(drawn as usize) as u32
            };
            let city_of: Vec<u32> = self.given_cities.iter().zip(identities).map(city).collect();
            names = city_of.iter().map(|&city| Some(cities.names[city as usize].clone())).collect();
            direct.latencies.usual =
                Latency::Matrix(Arc::new(Matrix::between(city_of, cities.latencies.clone())));
        }
        WanRun { direct, cities: names }
    }

    /// By node: the members that it passes messages on to. Other nodes have none.
    pub fn draw_neighbours(&self, members: &[NodeId], rng: &mut Rng) -> Vec<Vec<NodeId>> {
        let mut graph = vec![Vec::new(); self.network.nodes];
        let by_rank = neighbours::draw(members.len(), self.settings.peers as usize, rng);
        for (node, ranks) in members.iter().zip(by_rank) {
            graph[node.index()] = ranks.iter().map(|rank| members[rank.index()]).collect();
        }
        graph
    }

    /// The section as it was given, and with nothing but defaults.
    pub fn given_and_usual(&self) -> [Json; 2] {
        let mut usual = json!(WanSettings::default());
        if self.cities.is_some() {
            usual["cities"] = json!({"same-city": cities::same_city()});
        }
        [json!(self.settings), usual]
    }

    /// For some keys: whether they have no effect, the keys, and why. `has_other_bandwidths` says
    /// that more than this section and its `changes` sets bandwidths.
    pub fn idle_keys<'c>(
        &self,
        changes: impl Iterator<Item = &'c WanChange>,
        has_other_bandwidths: bool,
    ) -> Vec<(bool, &'static [&'static str], &'static str)> {
        let settings = &self.settings;
        let changed = changes.filter_map(|change| match change.0 {
            Change::Bandwidth(_, law) => law,
            Change::Latency(_) => None,
        });
        let own = self.own_bandwidths.iter().map(|own| own.1);
        let laws: Vec<_> = own.chain(settings.bandwidth).chain(changed).collect();
        let is_unlimited = laws.is_empty() && !has_other_bandwidths;
        let are_constant = !laws.is_empty()
            && !has_other_bandwidths
            && laws.iter().all(|law| law.as_constant().is_some());
        let are_above_floor = laws.iter().all(|law| law.as_constant() >= settings.min_bandwidth);
        let cities_are_off = settings.cities.as_ref().is_some_and(CitySettings::is_off);
        vec![
            (
                is_unlimited,
                &["contention", "bandwidth-draw", "min-bandwidth"],
                "there is no `bandwidth`",
            ),
            (are_constant, &["bandwidth-draw"], "no bandwidth is a distribution"),
            (are_constant && are_above_floor, &["min-bandwidth"], "no bandwidth is below it"),
            (!self.gossips(), &["skip-copies"], "`dissemination` is not `gossip`"),
            (cities_are_off, &["cities.same-city"], "the `model` is `off`"),
        ]
    }
}

impl WanChange {
    /// Makes the change.
    pub fn apply(&self, direct: &mut Direct) {
        match &self.0 {
            Change::Latency(change) => direct.change(change),
            Change::Bandwidth(nodes, law) => direct.set_bandwidth(nodes.as_deref(), *law),
        }
    }
}
