//! The `nodes` section: a count, named groups, or a table.

use chainsim_engine::NodeId;
use chainsim_settings::{
    Distribution, Entry, HashRate, InputFile, Place, Result, Value, same_key, unknown,
};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::group::{Group, NodeGroup};
use crate::node_list::{NodeList, entry};
use crate::{Assignment, Label, Membership, Roster};

/// The nodes of a scenario.
pub struct Nodes {
    /// The groups, in the order written.
    pub groups: Vec<NodeGroup>,
    /// Their names, stakes and labels.
    pub roster: Roster,
    /// The section with defaults filled in.
    pub resolved: Json,
}

impl Nodes {
    /// Reads `nodes`, with room for those that `assignments` add, up to `most` in all. In a table
    /// with several weights, the column `weight_key` is taken.
    pub fn read(
        tree: &Value,
        assignments: &[Assignment],
        weight_key: &str,
        most: u32,
    ) -> Result<Self> {
        let missing = "there are no nodes; give a count such as `nodes: 10`, groups, or a CSV file";
        let value = tree.get("nodes").ok_or_else(|| tree.error_at("nodes", missing))?;
        let mut nodes = Self::read_groups(value, weight_key).map_err(|e| e.under("nodes"))?;
        for assignment in assignments {
            if let Some((group, count)) = nodes.resize(assignment)? {
                nodes.groups[group].capacity = nodes.groups[group].capacity.max(count);
            }
        }
        match nodes.groups.iter().map(|group| u64::from(group.capacity)).sum::<u64>() {
            0 => return Err(tree.error_at("nodes", missing)),
            total => Self::check_count(tree, total, most)?,
        }
        let roster = &mut nodes.roster;
        for group in &mut nodes.groups {
            group.first = NodeId(roster.len() as u32);
            let added = match group.settings.count {
                Some(_) => roster.add_group(&group.name, group.capacity),
                None => roster.add_node(&group.name).map(drop),
            };
            added.map_err(|cause| group.place.error(cause).under("nodes"))?;
            let Group { tags, provider, .. } = &group.settings;
            tags.iter().flatten().for_each(|tag| roster.label(Label::Tag, tag, group.members()));
            provider.iter().for_each(|name| roster.label(Label::Provider, name, group.members()));
        }
        let stakes = nodes.groups.iter().map(|group| (group.settings.stake(), group.capacity));
        roster.set_stake_laws(stakes.collect(), Membership::new(&nodes.groups));
        Ok(nodes)
    }

    /// Refuses more nodes than a family takes.
    pub fn check_count(tree: &Value, total: u64, most: u32) -> Result<()> {
        let limit = || format!("{total} nodes pass the limit of {most} for this protocol");
        if total > most.into() { Err(tree.error_at("nodes", limit())) } else { Ok(()) }
    }

    /// The nodes of a topology, each with its stake. `resolved` is what named the topology.
    pub fn with_stakes(
        mut roster: Roster,
        stakes: Vec<u64>,
        resolved: Json,
        place: &Place,
    ) -> Self {
        let group = |(first, &stake): (NodeId, &u64)| {
            let stake = Some(Distribution::constant(HashRate(stake as f64)));
            let (name, settings) =
                (roster.name(first).to_string(), Group { stake, ..Group::default() });
            NodeGroup { first, ..NodeGroup::new(name, settings, place.clone()) }
        };
        let groups: Vec<_> = NodeId::all(roster.len()).zip(&stakes).map(group).collect();
        roster.set_stakes(stakes);
        roster.membership = Membership::new(&groups);
        Self { groups, roster, resolved }
    }

    /// By group: what `read` makes of an entry that has a `behaviour`. It also returns that with
    /// its defaults filled in.
    pub fn read_behaviours<B>(
        &mut self,
        read: impl Fn(&Value) -> Result<(B, Json)>,
    ) -> Result<Vec<Option<B>>> {
        let mut of_group = |group: &NodeGroup| {
            let Some(written) = &group.written else { return Ok(None) };
            let locate = |error: chainsim_settings::Error| error.under(&group.name).under("nodes");
            let (behaviour, resolved) = read(written).map_err(locate)?;
            self.resolved[&group.name]["behaviour"] = resolved;
            Ok(Some(behaviour))
        };
        self.groups.iter().map(&mut of_group).collect()
    }

    /// By node: its `behaviour`, where those are one type.
    pub fn read_behaviours_or<B: Copy + Serialize + DeserializeOwned>(
        &mut self,
        usual: B,
    ) -> Result<Vec<B>> {
        let given = self.read_behaviours(|group| {
            let behaviour: B = group.parse_at("behaviour")?;
            Ok((behaviour, json!(behaviour)))
        })?;
        let groups = self.groups.iter().zip(given);
        Ok(groups
            .flat_map(|(group, own)| group.members().map(move |_| own.unwrap_or(usual)))
            .collect())
    }

    /// The schema of the section, with such behaviours.
    pub fn schema_with<B: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
        Self::schema(generator, |group, generator| {
            let behaviour = &mut group.ensure_object()["properties"]["behaviour"];
            behaviour["anyOf"] = json!([generator.subschema_for::<B>(), {"type": "null"}]);
        })
    }

    /// For a family whose nodes are all honest. `hint` follows the refusal.
    pub fn refuse_behaviours(&mut self, hint: &str) -> Result<()> {
        let read = |entry: &Value| match entry.get("behaviour").and_then(Value::text) {
            Some(name) if same_key(name, "honest") => Ok(((), json!("honest"))),
            _ => Err(entry.error_at("behaviour", format!("this protocol has no behaviours{hint}"))),
        };
        self.read_behaviours(read).map(drop)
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
        if self.groups[group].settings.count.is_none() {
            return Err(assignment.error(format!("`{name}` is one node; give it a `count` first")));
        }
        Ok(Some((group, assignment.parse()?)))
    }

    /// The schema of the section. `describe` may say what a group's `behaviour` can be.
    pub fn schema(
        generator: &mut SchemaGenerator,
        describe: impl FnOnce(&mut Schema, &mut SchemaGenerator),
    ) -> Schema {
        let mut group = Group::json_schema(generator);
        describe(&mut group, generator);
        json_schema!({"anyOf": [
            {"type": "integer", "minimum": 0, "description": "How many nodes."},
            generator.subschema_for::<InputFile>(),
            generator.subschema_for::<NodeList>(),
            {"type": "object", "additionalProperties": {"anyOf": [group, {"type": "null"}]}},
        ]})
    }

    fn read_groups(value: &Value, weight_key: &str) -> Result<Self> {
        let (entries, resolved) = match (value.text(), value.file()) {
            (Some(text), _) if text.parse::<f64>().is_ok() => {
                (vec![entry("node", "count", value.clone())], Some(json!(value.parse::<u32>()?)))
            }
            (_, Some(file)) => (
                NodeList::of(file.clone()).read(weight_key).map_err(|e| e.or_at(value.place()))?,
                Some(json!(file)),
            ),
            _ if NodeList::is(value) => {
                let list: NodeList = value.parse()?;
                (list.read(weight_key).map_err(|e| e.or_at(value.place()))?, Some(json!(list)))
            }
            _ => (value.expect_entries()?.to_vec(), None),
        };
        let mut groups = Vec::new();
        for Entry { key: name, place, value } in entries {
            let settings: Group = value.parse().map_err(|error| error.under(&name))?;
            let written = (!settings.behaviour.is_null()).then(|| Box::new(value));
            groups.push(NodeGroup { written, ..NodeGroup::new(name, settings, place) });
        }
        let resolved = resolved.unwrap_or_else(|| {
            let filled_in = |NodeGroup { name, settings, .. }: &NodeGroup| {
                let mut group = json!(settings);
                if settings.stake.or(settings.hash_power).is_none() {
                    group[weight_key] = json!(settings.stake());
                }
                (name.clone(), group)
            };
            groups.iter().map(filled_in).collect()
        });
        Ok(Self { groups, roster: Roster::default(), resolved })
    }
}
