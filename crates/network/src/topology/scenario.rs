//! The `nodes` and `network` sections of a family that runs on a topology.

use chainsim_settings::{InputFile, Result, Value};
use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value as Json, json};

use super::Topology;

impl Topology {
    /// Reads `nodes` and `network`. Also returns those sections with defaults filled in.
    pub fn from_scenario(tree: &Value) -> Result<(Self, Map<String, Json>)> {
        let expected = || tree.error_at("nodes", "expected the path of a topology file");
        let nodes = tree.get("nodes").ok_or_else(expected)?;
        if nodes.text().is_some_and(|text| text.parse::<f64>().is_ok()) {
            return Err(expected());
        }
        let file = nodes.file().ok_or_else(expected)?;
        if tree.get("network").is_some() {
            let cause = "this has no effect, as the topology file in `nodes` sets every link";
            return Err(tree.error_at("network", cause));
        }
        let topology = Self::read(&file.0).map_err(|error| error.or_at(nodes.place()))?;
        Ok((topology, Map::from_iter([("nodes".into(), json!(file))])))
    }

    /// The schema of the section `nodes` or `network`.
    pub fn schema(section: &str, generator: &mut SchemaGenerator) -> Schema {
        match section {
            "nodes" => generator.subschema_for::<InputFile>(),
            _ => json_schema!(false),
        }
    }
}
