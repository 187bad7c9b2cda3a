//! Topologies as a scenario names them: a file, or a generator.

use std::collections::HashMap;
use std::path::Path;

use chainsim_model::{MAX_NODES, Roster};
use chainsim_settings::{Catalog, Error, InputFile, Result, Value, ending, read_text};
use schemars::{Schema, SchemaGenerator};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;

use super::draft::{Draft, Equipment};
use super::plain::{Complete, RandomRegular, SmallWorld};
use super::world::World;
use super::{Pair, TcpEnvelope, Topology, edge_list};

/// The keys of `network` that say what to generate.
const GENERATOR_KEYS: [&str; 4] = ["topology", "latency", "bandwidth", "cores"];

/// The ways to make a topology of a given number of nodes.
fn generators() -> Catalog<Draft, usize> {
    let mut catalog = Catalog::default();
    catalog.add("complete", |kind: Complete, &nodes| kind.generate(nodes));
    catalog.add("random-regular", |kind: RandomRegular, &nodes| kind.generate(nodes));
    catalog.add("small-world", |kind: SmallWorld, &nodes| kind.generate(nodes));
    catalog.add("world", |kind: World, &nodes| kind.generate(nodes));
    catalog
}

pub(crate) fn describe_generators(network: &mut Schema, generator: &mut SchemaGenerator) {
    generators().describe(network, "topology", generator);
}

/// Generates `network.topology` for nodes that are named elsewhere, and so has no roster. Also
/// returns the choice with its defaults filled in.
pub(crate) fn generate(
    tree: &Value,
    nodes: usize,
    equipment: Equipment,
) -> Result<(Topology, Json)> {
    let (draft, choice) = generators().build(tree, "network.topology", "world", &nodes)?;
    Ok((draft.equip_as(Roster::default(), (0..nodes).collect(), equipment), choice))
}

/// The same with the generator's own names and stakes.
pub(crate) fn generate_named(
    tree: &Value,
    count: u32,
    equipment: Equipment,
) -> Result<(Topology, Json)> {
    if !(2..=MAX_NODES).contains(&count) {
        let cause = format!("a generated topology has from 2 to {MAX_NODES} nodes");
        return Err(tree.error_at("nodes", cause));
    }
    let (draft, choice) =
        generators().build(tree, "network.topology", "world", &(count as usize))?;
    Ok((draft.equip(equipment), choice))
}

impl Topology {
    /// `is_reshaped` says that a run's links are not just those of `pairs`.
    pub(crate) fn read_tcp(&mut self, tree: &Value, is_reshaped: bool) -> Result<()> {
        let path = "network.tcp-congestion-control";
        if tree.parse_at::<Option<bool>>(path)? == Some(true) {
            self.use_congestion_control().map_err(|cause| tree.error_at(path, cause))?;
        }
        let path = "network.tcp-envelope";
        let Some(envelope) = tree.parse_at::<Option<TcpEnvelope>>(path)? else { return Ok(()) };
        if !is_reshaped && !self.pairs.iter().any(Pair::can_have_envelope) {
            let cause = "this has no effect, as no link has both a bandwidth and a latency";
            return Err(tree.error_at(path, cause));
        }
        self.use_envelope(envelope).map_err(|cause| tree.error_at(path, cause))
    }
}

/// The file that `nodes` names, if it holds links as opposed to a list of nodes.
pub(crate) fn file_of_nodes(tree: &Value) -> Result<Option<InputFile>> {
    let Some(file) = tree.get("nodes").and_then(Value::file) else { return Ok(None) };
    let is_topology = match file.0.is_file() {
        true => is_of_sim_rs(&file.0)? || edge_list::is_edge_list(&file.0)?,
        false => matches!(&*ending(&file.0), "yaml" | "yml"),
    };
    Ok(is_topology.then_some(file))
}

/// A list of links takes what it lacks from `fallback`.
pub(crate) fn read_file(tree: &Value, file: &InputFile, fallback: &Equipment) -> Result<Topology> {
    let locate = |error: Error| error.or_at(tree.get("nodes").unwrap_or(tree).place());
    let is_graph = !is_of_sim_rs(&file.0).map_err(locate)?;
    // A broken file may not be a topology at all, so its own error comes first.
    let topology =
        if is_graph { edge_list::read(&file.0, fallback) } else { Topology::read(&file.0) };
    let topology = topology.map_err(locate)?;
    let idle = if is_graph { &GENERATOR_KEYS[..1] } else { &GENERATOR_KEYS };
    if let Some(path) =
        idle.iter().map(|key| format!("network.{key}")).find(|path| tree.get(path).is_some())
    {
        let cause = "this has no effect, as the topology file in `nodes` sets every node and link";
        return Err(tree.error_at(&path, cause));
    }
    Ok(topology)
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
