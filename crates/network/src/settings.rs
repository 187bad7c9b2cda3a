//! The `network` section, and changes to it.

use std::collections::BTreeMap;

use chainsim_engine::NodeId;
use chainsim_model::{Assignment, Roster};
use chainsim_settings::{Distribution, Duration, Result, Value};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::latency::{Latencies, Latency};

/// What differs for one node, or for a group.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NodeNetwork {
    /// The latency of all its links, both ways. If both ends have one, the greater mean holds.
    latency: Option<Distribution<Duration>>,
}

/// A checked `network` section.
pub struct Network {
    pub(crate) nodes: usize,
    pub(crate) latencies: Latencies,
    /// The section with defaults filled in.
    pub resolved: Json,
}

/// A change that the timeline makes to the network. It holds for messages sent from then on.
pub struct NetworkChange(Change);

enum Change {
    Latency(Latency),
    OwnLatency(Vec<NodeId>, Option<Distribution<Duration>>),
}

impl Network {
    /// Reads the section. With none, messages take no time.
    pub fn read(tree: &Value, roster: &Roster) -> Result<Self> {
        let empty = Value::map(Vec::new(), tree.place().clone());
        let section = tree.get("network").unwrap_or(&empty);
        Self::read_section(section, roster).map_err(|error| error.under("network"))
    }

    fn read_section(section: &Value, roster: &Roster) -> Result<Self> {
        section.expect_keys(&["latency", "nodes"])?;
        let zero = Value::scalar("0s", section.place().clone());
        let (usual, written) = Latency::read(section.get("latency").unwrap_or(&zero), roster)
            .map_err(|error| error.under("latency"))?;
        let (mut latencies, mut resolved) = (Latencies::new(usual), json!({"latency": written}));
        for entry in section.get("nodes").map_or(Ok(&[][..]), Value::expect_entries)? {
            let locate = |error: chainsim_settings::Error| error.under(&entry.key).under("nodes");
            let own: NodeNetwork = entry.value.parse().map_err(locate)?;
            let nodes =
                roster.select(&entry.key).map_err(|cause| locate(entry.place.error(cause)))?;
            nodes.for_each(|node| latencies.set_own(node, own.latency));
            resolved["nodes"][&entry.key] = json!(own);
        }
        Ok(Self { nodes: roster.len(), latencies, resolved })
    }

    /// Whether every link takes its latency from one of its ends, and none from `latency`.
    pub fn is_latency_overridden(&self) -> bool {
        self.latencies.own_count() + 1 >= self.nodes
    }

    /// The schema of the section.
    pub fn schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "object",
            "properties": {
                "latency": Latency::schema(generator),
                "nodes": generator.subschema_for::<BTreeMap<String, NodeNetwork>>(),
            },
            "additionalProperties": false,
        })
    }
}

impl NetworkChange {
    /// Reads an assignment to `network.latency` or `network.nodes.*.latency`; `None` for others.
    pub fn read(assignment: &Assignment, roster: &Roster) -> Result<Option<Self>> {
        let change = match assignment.pattern {
            "network.latency" => {
                let read = Latency::read(&assignment.value, roster);
                Change::Latency(read.map_err(|error| error.under(assignment.pattern))?.0)
            }
            "network.nodes.*.latency" => {
                let nodes = roster.select(&assignment.name).map_err(|e| assignment.error(e))?;
                Change::OwnLatency(nodes.collect(), assignment.parse()?)
            }
            _ => return Ok(None),
        };
        Ok(Some(Self(change)))
    }

    pub(crate) fn apply(&self, latencies: &mut Latencies) {
        match &self.0 {
            Change::Latency(latency) => latencies.usual = latency.clone(),
            Change::OwnLatency(nodes, latency) => {
                nodes.iter().for_each(|&node| latencies.set_own(node, *latency));
            }
        }
    }
}
