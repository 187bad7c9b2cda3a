//! The `nodes` and `network` sections of a family that runs on a topology.

use std::collections::HashMap;
use std::path::Path;

use chainsim_model::{MAX_NODES, Roster};
use chainsim_settings::{
    Bandwidth, Catalog, Distribution, Duration, Error, InputFile, Result, Value, ending, read_text,
};
use schemars::{Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value as Json, json};

use super::draft::{Draft, Equipment};
use super::edge_list::{self, Fallback};
use super::plain::{Complete, RandomRegular, SmallWorld};
use super::world::World;
use super::{Pair, TcpEnvelope, Topology};

pub(crate) const DEFAULT_BANDWIDTH: Bandwidth = Bandwidth(100e6 / 8.0);
const DEFAULT_CORES: u32 = 4;
/// The keys of `network` that say what to generate.
const GENERATOR_KEYS: [&str; 4] = ["topology", "latency", "bandwidth", "cores"];
pub(crate) const TCP_KEYS: [&str; 2] = [CONGESTION_CONTROL, ENVELOPE];
const CONGESTION_CONTROL: &str = "tcp-congestion-control";
const ENVELOPE: &str = "tcp-envelope";

/// The ways to make a topology of a given number of nodes.
fn generators() -> Catalog<Draft, usize> {
    let mut catalog = Catalog::default();
    catalog.add("complete", |kind: Complete, &nodes| kind.generate(nodes));
    catalog.add("random-regular", |kind: RandomRegular, &nodes| kind.generate(nodes));
    catalog.add("small-world", |kind: SmallWorld, &nodes| kind.generate(nodes));
    catalog.add("world", |kind: World, &nodes| kind.generate(nodes));
    catalog
}

impl Topology {
    /// Reads the file that `nodes` names or, if that is a count, generates what `network`
    /// describes. Also returns those sections with defaults filled in.
    pub fn from_scenario(tree: &Value) -> Result<(Self, Map<String, Json>)> {
        if let Some(network) = tree.get("network") {
            let known = [&GENERATOR_KEYS[..], &TCP_KEYS].concat();
            network.expect_keys(&known).map_err(|error| error.under("network"))?;
        }
        let (mut topology, mut sections) = read_or_generate(tree)?;
        topology
            .roster
            .describe(topology.sites.iter().map(|site| (site.stake, site.region.clone())));
        for (key, value) in topology.read_tcp(tree)? {
            sections.entry("network").or_insert(Json::Null)[key] = value;
        }
        Ok((topology, sections))
    }

    /// Generates `network.topology` for nodes that are named elsewhere, and so has no roster.
    /// Also returns the choice with its defaults filled in.
    pub(crate) fn unnamed(tree: &Value, nodes: usize) -> Result<(Self, Json)> {
        let (draft, choice) = generators().build(tree, "network.topology", "world", &nodes)?;
        Ok((draft.equip_as(Roster::default(), (0..nodes).collect(), read_equipment(tree)?), choice))
    }

    /// Returns the keys that are in use.
    pub(crate) fn read_tcp(&mut self, tree: &Value) -> Result<Map<String, Json>> {
        let mut used = Map::new();
        let path = format!("network.{CONGESTION_CONTROL}");
        if tree.parse_at::<Option<bool>>(&path)? == Some(true) {
            self.use_congestion_control().map_err(|cause| tree.error_at(&path, cause))?;
            used.insert(CONGESTION_CONTROL.into(), true.into());
        }
        let path = format!("network.{ENVELOPE}");
        if let Some(envelope) = tree.parse_at::<Option<TcpEnvelope>>(&path)? {
            if !self.pairs.iter().any(Pair::can_have_envelope) {
                let cause = "this has no effect, as no link has both a bandwidth and a latency";
                return Err(tree.error_at(&path, cause));
            }
            used.insert(ENVELOPE.into(), json!(envelope));
            self.use_envelope(envelope).map_err(|cause| tree.error_at(&path, cause))?;
        }
        Ok(used)
    }

    /// The schema of the section `nodes` or `network`.
    pub fn schema(section: &str, generator: &mut SchemaGenerator) -> Schema {
        if section == "nodes" {
            return json_schema!({"anyOf": [
                {"type": "integer", "minimum": 2, "description": "How many nodes to generate."},
                generator.subschema_for::<InputFile>(),
            ]});
        }
        let mut bandwidth = generator.subschema_for::<Bandwidth>();
        bandwidth.insert("description".into(), "Of every link, in each direction.".into());
        let mut latency = generator.subschema_for::<Distribution<Duration>>();
        latency.insert("description".into(), "Drawn once a link; by default, by distance.".into());
        let mut network = json_schema!({
            "type": "object",
            "description": "The model of TCP and, when `nodes` is a count, what to generate.",
            "properties": {
                "topology": {"description": "Who is linked to whom, and who holds stake."},
                "latency": latency,
                "bandwidth": bandwidth,
                "cores": {"type": "integer", "minimum": 1, "description": "Of every node."},
                CONGESTION_CONTROL: {
                    "type": "boolean",
                    "description": "Whether a link is one stream with a congestion window.",
                },
                ENVELOPE: generator.subschema_for::<TcpEnvelope>(),
            },
            "additionalProperties": false,
        });
        generators().describe(&mut network, "topology", generator);
        network
    }
}

pub(crate) fn read_or_generate(tree: &Value) -> Result<(Topology, Map<String, Json>)> {
    let expected = "expected a count such as `nodes: 100`, or the path of a topology file";
    let nodes = tree.get("nodes").and_then(|nodes| Some((nodes, nodes.text()?, nodes.file()?)));
    let (nodes, text, file) = nodes.ok_or_else(|| tree.error_at("nodes", expected))?;
    if text.replace('_', "").parse::<f64>().is_ok() {
        return generate(tree);
    }
    let locate = |error: Error| error.or_at(nodes.place());
    let is_graph = !is_of_sim_rs(&file.0).map_err(locate)?;
    let idle = if is_graph { &GENERATOR_KEYS[..1] } else { &GENERATOR_KEYS };
    if let Some(path) =
        idle.iter().map(|key| format!("network.{key}")).find(|path| tree.get(path).is_some())
    {
        let cause = "this has no effect, as the topology file in `nodes` sets every node and link";
        return Err(tree.error_at(&path, cause));
    }
    let mut sections = Map::from_iter([("nodes".into(), json!(file))]);
    if !is_graph {
        return Ok((Topology::read(&file.0).map_err(locate)?, sections));
    }
    let Equipment { latency, bandwidth, cores } = read_equipment(tree)?;
    let bandwidth = tree.get("network.bandwidth").map(|_| bandwidth);
    let cores = tree.get("network.cores").map(|_| cores);
    sections.insert(
        "network".into(),
        json!({"latency": latency, "bandwidth": bandwidth, "cores": cores}),
    );
    let topology = edge_list::read(&file.0, &Fallback { latency, bandwidth, cores });
    Ok((topology.map_err(locate)?, sections))
}

/// Whether a file holds links, as opposed to a list of nodes.
pub(crate) fn is_topology(path: &Path) -> Result<bool> {
    Ok(is_of_sim_rs(path)? || edge_list::is_edge_list(path)?)
}

/// A JSON file may instead hold records. If it is broken, the topology's reader says where.
fn is_of_sim_rs(path: &Path) -> Result<bool> {
    #[derive(Deserialize)]
    struct Outline {
        #[serde(rename = "nodes")]
        _nodes: HashMap<String, IgnoredAny>,
        /// Without it, serde would take a list for this struct too.
        #[serde(flatten)]
        _rest: HashMap<String, IgnoredAny>,
    }
    Ok(match &*ending(path) {
        "json" => serde_json::from_str::<Outline>(&read_text(path)?)
            .map_or_else(|error| !error.is_data(), |_| true),
        "csv" | "tsv" | "txt" | "graphml" => false,
        "yaml" | "yml" => true,
        _ => read_text(path)?.contains("producers"),
    })
}

fn generate(tree: &Value) -> Result<(Topology, Map<String, Json>)> {
    let count: u32 = tree.parse_at("nodes")?;
    if !(2..=MAX_NODES).contains(&count) {
        let cause = format!("a generated topology has from 2 to {MAX_NODES} nodes");
        return Err(tree.error_at("nodes", cause));
    }
    let equipment = read_equipment(tree)?;
    let (draft, choice) =
        generators().build(tree, "network.topology", "world", &(count as usize))?;
    let mut network = json!(equipment);
    network["topology"] = choice;
    let sections = Map::from_iter([("nodes".into(), json!(count)), ("network".into(), network)]);
    Ok((draft.equip(equipment), sections))
}

fn read_equipment(tree: &Value) -> Result<Equipment> {
    let bandwidth = tree.parse_at::<Option<_>>("network.bandwidth")?.unwrap_or(DEFAULT_BANDWIDTH);
    // The files of sim-rs hold whole numbers.
    let bandwidth = Bandwidth(bandwidth.0.round());
    if bandwidth.0 == 0.0 {
        return Err(tree.error_at("network.bandwidth", "a bandwidth must be at least 1 B/s"));
    }
    let cores = tree.parse_at::<Option<_>>("network.cores")?.unwrap_or(DEFAULT_CORES);
    if cores == 0 {
        return Err(tree.error_at("network.cores", "a node needs at least one core"));
    }
    Ok(Equipment { latency: tree.parse_at("network.latency")?, bandwidth, cores })
}
