//! The `nodes` and `network` sections of a family that runs on a topology.

use chainsim_model::MAX_NODES;
use chainsim_settings::{Bandwidth, Catalog, InputFile, Result, Value};
use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value as Json, json};

use super::Topology;
use super::world::World;

const DEFAULT_BANDWIDTH: Bandwidth = Bandwidth(100e6 / 8.0);
const DEFAULT_CORES: u32 = 4;

/// The ways to make a topology of a given number of nodes.
fn generators() -> Catalog<Topology, u32> {
    let mut catalog = Catalog::default();
    catalog.add("world", |world: World, &count| world.generate(count));
    catalog
}

impl Topology {
    /// Reads the file that `nodes` names or, if that is a count, generates what `network`
    /// describes. Also returns those sections with defaults filled in.
    pub fn from_scenario(tree: &Value) -> Result<(Self, Map<String, Json>)> {
        let expected = "expected a count such as `nodes: 100`, or the path of a topology file";
        let nodes = tree.get("nodes").and_then(|nodes| Some((nodes, nodes.text()?, nodes.file()?)));
        let (nodes, text, file) = nodes.ok_or_else(|| tree.error_at("nodes", expected))?;
        if text.replace('_', "").parse::<f64>().is_ok() {
            return generate(tree);
        }
        if tree.get("network").is_some() {
            let cause = "this has no effect, as the topology file in `nodes` sets every link";
            return Err(tree.error_at("network", cause));
        }
        let topology = Self::read(&file.0).map_err(|error| error.or_at(nodes.place()))?;
        Ok((topology, Map::from_iter([("nodes".into(), json!(file))])))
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
        let mut network = json_schema!({
            "type": "object",
            "description": "The network to generate when `nodes` is a count.",
            "properties": {
                "topology": {"description": "Who is linked to whom, and who holds stake."},
                "bandwidth": bandwidth,
                "cores": {"type": "integer", "minimum": 1, "description": "Of every node."},
            },
            "additionalProperties": false,
        });
        generators().describe(&mut network, "topology", generator);
        network
    }
}

fn generate(tree: &Value) -> Result<(Topology, Map<String, Json>)> {
    let count: u32 = tree.parse_at("nodes")?;
    if !(2..=MAX_NODES).contains(&count) {
        let cause = format!("a generated topology has from 2 to {MAX_NODES} nodes");
        return Err(tree.error_at("nodes", cause));
    }
    if let Some(network) = tree.get("network") {
        network.expect_keys(&["topology", "bandwidth", "cores"]).map_err(|e| e.under("network"))?;
    }
    let bandwidth = tree.parse_at::<Option<_>>("network.bandwidth")?.unwrap_or(DEFAULT_BANDWIDTH);
    if bandwidth.0 == 0.0 {
        return Err(tree.error_at("network.bandwidth", "a bandwidth must be above zero"));
    }
    let cores = tree.parse_at::<Option<_>>("network.cores")?.unwrap_or(DEFAULT_CORES);
    if cores == 0 {
        return Err(tree.error_at("network.cores", "a node needs at least one core"));
    }
    let (mut topology, choice) = generators().build(tree, "network.topology", "world", &count)?;
    topology.sites.iter_mut().for_each(|site| site.cores = Some(cores));
    topology.pairs.iter_mut().for_each(|pair| pair.bandwidth = Some(bandwidth.0));
    let network = json!({"topology": choice, "bandwidth": bandwidth, "cores": cores});
    Ok((topology, Map::from_iter([("nodes".into(), json!(count)), ("network".into(), network)])))
}
