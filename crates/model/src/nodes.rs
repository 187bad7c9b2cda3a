//! The `nodes` section: a count, named groups, or a table.

use std::collections::BTreeMap;

use chainsim_engine::NodeId;
use chainsim_settings::{Entry, InputFile, Place, Result, Value, same_key, unknown};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::node_list::{NodeList, entry};
use crate::{Assignment, Roster};

/// The most nodes that a scenario may have.
pub const MAX_NODES: u32 = 1_000_000;

/// A family's settings for one node, or for a group of like nodes.
pub trait Group: DeserializeOwned + Serialize + JsonSchema {
    /// The key that a weight in a CSV file sets.
    const WEIGHT: &'static str;
    /// The most nodes that the family takes.
    const MOST: u32 = MAX_NODES;

    /// The value of its `count` key.
    fn count(&self) -> Option<u32>;
}

/// One entry of `nodes`.
pub struct NodeGroup<G> {
    /// Its name.
    pub name: String,
    /// Its settings.
    pub settings: G,
    /// Its first node.
    pub first: NodeId,
    /// How many nodes it starts with.
    pub count: u32,
    /// The most that it ever has.
    pub capacity: u32,
    place: Place,
}

impl<G> NodeGroup<G> {
    /// Every node that it ever has.
    pub fn members(&self) -> impl Iterator<Item = NodeId> + use<G> {
        (self.first.0..self.first.0 + self.capacity).map(NodeId)
    }
}

/// The nodes of a scenario.
pub struct Nodes<G> {
    /// The groups, in the order written.
    pub groups: Vec<NodeGroup<G>>,
    /// Their names.
    pub roster: Roster,
    /// The section with defaults filled in.
    pub resolved: Json,
}

impl<G: Group> Nodes<G> {
    /// Reads `nodes`, with room for the nodes that `assignments` add.
    pub fn read(tree: &Value, assignments: &[Assignment]) -> Result<Self> {
        let missing = "there are no nodes; give a count such as `nodes: 10`, groups, or a CSV file";
        let value = tree.get("nodes").ok_or_else(|| tree.error_at("nodes", missing))?;
        let mut nodes = Self::read_groups(value).map_err(|error| error.under("nodes"))?;
        for assignment in assignments {
            if let Some((group, count)) = nodes.resize(assignment)? {
                nodes.groups[group].capacity = nodes.groups[group].capacity.max(count);
            }
        }
        match nodes.groups.iter().map(|group| u64::from(group.capacity)).sum::<u64>() {
            0 => return Err(tree.error_at("nodes", missing)),
            total if total > G::MOST.into() => {
                let limit =
                    format!("{total} nodes pass the limit of {} for this protocol", G::MOST);
                return Err(tree.error_at("nodes", limit));
            }
            _ => {}
        }
        for group in &mut nodes.groups {
            group.first = NodeId(nodes.roster.len() as u32);
            let added = match group.settings.count() {
                Some(_) => nodes.roster.add_group(&group.name, group.capacity),
                None => nodes.roster.add_node(&group.name).map(drop),
            };
            added.map_err(|cause| group.place.error(cause).under("nodes"))?;
        }
        Ok(nodes)
    }

    /// The nodes of a topology, each with a weight. `resolved` is what named the topology.
    pub fn weighted(
        roster: Roster,
        weights: impl Iterator<Item = f64>,
        resolved: Json,
        place: &Place,
    ) -> Result<Self> {
        let group = |(node, weight): (NodeId, f64)| {
            let weight = Value::scalar(weight.to_string(), place.clone());
            let Entry { key: name, place, value } = entry(roster.name(node), G::WEIGHT, weight);
            Ok(NodeGroup {
                name,
                settings: value.parse()?,
                first: node,
                count: 1,
                capacity: 1,
                place,
            })
        };
        let groups = NodeId::all(roster.len()).zip(weights).map(group).collect::<Result<_>>()?;
        Ok(Self { groups, roster, resolved })
    }

    /// The group and its new count, if the assignment is to `nodes` or `nodes.NAME.count`.
    pub fn resize(&self, assignment: &Assignment) -> Result<Option<(usize, u32)>> {
        let name = match assignment.pattern {
            "nodes" if self.resolved.is_number() => "node",
            "nodes" => return Err(assignment.error("set the count of a group: `nodes.NAME.count`")),
            "nodes.*.count" => &assignment.name,
            _ => return Ok(None),
        };
        let names = || self.groups.iter().map(|group| group.name.as_str());
        let group = (names().position(|known| known == name))
            .or_else(|| names().position(|known| same_key(known, name)))
            .ok_or_else(|| assignment.error(unknown("group", name, names())))?;
        if self.groups[group].settings.count().is_none() {
            return Err(assignment.error(format!("`{name}` is one node; give it a `count` first")));
        }
        Ok(Some((group, assignment.parse()?)))
    }

    /// The schema of the section.
    pub fn schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [
            {"type": "integer", "minimum": 0, "description": "How many nodes."},
            generator.subschema_for::<InputFile>(),
            generator.subschema_for::<NodeList>(),
            generator.subschema_for::<BTreeMap<String, Option<G>>>(),
        ]})
    }

    fn read_groups(value: &Value) -> Result<Self> {
        let (entries, resolved) = match (value.text(), value.file()) {
            (Some(text), _) if text.parse::<f64>().is_ok() => {
                (vec![entry("node", "count", value.clone())], Some(json!(value.parse::<u32>()?)))
            }
            (_, Some(file)) => (
                NodeList::of(file.clone()).read(G::WEIGHT).map_err(|e| e.or_at(value.place()))?,
                Some(json!(file)),
            ),
            _ if NodeList::is(value) => {
                let list: NodeList = value.parse()?;
                (list.read(G::WEIGHT).map_err(|e| e.or_at(value.place()))?, Some(json!(list)))
            }
            _ => (value.expect_entries()?.to_vec(), None),
        };
        let mut groups = Vec::new();
        for Entry { key: name, place, value } in entries {
            let settings: G = value.parse().map_err(|error| error.under(&name))?;
            let count = settings.count().unwrap_or(1);
            groups.push(NodeGroup {
                name,
                settings,
                first: NodeId(0),
                count,
                capacity: count,
                place,
            });
        }
        let resolved = resolved.unwrap_or_else(|| {
            groups.iter().map(|group| (group.name.clone(), json!(group.settings))).collect()
        });
        Ok(Self { groups, roster: Roster::default(), resolved })
    }
}
