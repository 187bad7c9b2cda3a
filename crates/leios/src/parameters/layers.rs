//! The defaults, then each parameter file, then the scenario's own keys, as one tree.

use std::collections::BTreeSet;

use chainsim_node::settings::{Entry, InputFile, Place, Result, Value, closest, same_key};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde_json::json;

use super::Parameters;
use super::keys::{ALIASES, IGNORED, Keys};
use super::law::LawKeys;
use super::notices::no_effect;
use super::old_votes::{OLD_KEYS, translate};

const SECTION: &str = "protocol.leios";
const FILES: &str = "parameter-files";

/// The outcome of all layers.
pub(crate) struct Layered {
    pub(super) keys: Keys,
    /// Where each key was last given.
    pub(super) written: Value,
    /// The keys that some layer gives, as opposed to those that an old key was translated to.
    pub(super) given: BTreeSet<String>,
    pub(super) notices: Vec<String>,
}

impl Layered {
    /// The `seed` key, if the scenario itself has none.
    pub(crate) fn seed(&self, tree: &Value) -> Option<u64> {
        self.keys.seed.filter(|_| tree.get("seed").is_none())
    }
}

pub(super) fn to_tree(defaults: &impl Serialize) -> Value {
    Value::from_yaml(&json!(defaults).to_string(), &Place::text("the defaults"))
        .expect("JSON is YAML")
        .without_positions()
}

/// Reads `protocol.leios` and the parameter files that it names, each once, as one may be a pipe.
pub(crate) fn read(tree: &Value) -> Result<Layered> {
    let defaults = to_tree(&Keys::default());
    let mut stack = Stack::on(defaults)?;
    if let Some(section) = tree.get(SECTION) {
        let path = format!("{SECTION}.{FILES}");
        for (index, InputFile(file)) in tree.parse_at::<Vec<_>>(&path)?.iter().enumerate() {
            let named_at = tree.get(&format!("{path}.{index}")).or(tree.get(&path));
            let named_at = named_at.unwrap_or(section).place();
            let layer = Value::read(file).map_err(|error| error.or_at(named_at))?;
            if layer.is_null() {
                stack.notices.push(format!("warning: {} sets nothing", file.display()));
            }
            stack.add(&layer, true)?;
        }
        let mut own = section.clone();
        own.remove(FILES);
        stack.add(&own, false).map_err(|error| error.under(SECTION))?;
    }
    let Stack { merged, given, notices, .. } = stack;
    Ok(Layered { keys: merged.parse()?, written: merged, given, notices })
}

struct Stack {
    known: Vec<String>,
    merged: Value,
    given: BTreeSet<String>,
    notices: Vec<String>,
}

fn other_keys() -> impl Iterator<Item = &'static str> {
    let aliases = ALIASES.iter().map(|(alias, _)| *alias);
    aliases.chain(OLD_KEYS.iter().map(|(old, ..)| *old)).chain(IGNORED.iter().copied())
}

impl Stack {
    fn on(defaults: Value) -> Result<Self> {
        let keys = defaults.expect_entries()?.iter().map(|entry| entry.key.clone());
        let known = keys.chain(other_keys().map(String::from)).collect();
        Ok(Self { known, merged: defaults, given: BTreeSet::new(), notices: Vec::new() })
    }

    /// `is_shared` marks a parameter file, which other simulators may read too.
    fn add(&mut self, layer: &Value, is_shared: bool) -> Result<()> {
        let mut known: Vec<&str> = self.known.iter().map(String::as_str).collect();
        known.extend((!is_shared).then_some(FILES));
        let mut entries = known_entries(layer, &known, is_shared, &mut self.notices)?;
        let ignored: Vec<Entry> =
            entries.extract_if(.., |entry| IGNORED.contains(&entry.key.as_str())).collect();
        if !is_shared {
            let keys: Vec<&str> = ignored.iter().map(|entry| entry.key.as_str()).collect();
            self.notices.extend(no_effect(&keys, "only other simulators read such keys"));
        }
        self.given.extend(entries.iter().map(|entry| entry.key.clone()));
        for Entry { key, value, .. } in &mut entries {
            if key.ends_with("-distribution") && value.entries().is_some() {
                let inner = known_entries(value, &LawKeys::NAMES, is_shared, &mut self.notices);
                *value = Value::map(inner.map_err(|e| e.under(key))?, value.place().clone());
            }
        }
        let mut layer = Value::map(entries, layer.place().clone());
        self.notices.extend(translate(&mut layer, is_shared)?);
        self.merged.merge(layer);
        Ok(())
    }
}

/// The entries with `known` keys, each under its usual name.
fn known_entries(
    map: &Value,
    known: &[&str],
    is_shared: bool,
    notices: &mut Vec<String>,
) -> Result<Vec<Entry>> {
    let mut kept: Vec<Entry> = Vec::new();
    for entry @ Entry { key, place, .. } in map.expect_entries()? {
        let Some(&name) = known.iter().find(|name| same_key(name, key)) else {
            let hint = closest(key, known.iter().copied())
                .map_or_else(String::new, |near| format!("; did you mean `{near}`?"));
            if !is_shared {
                return Err(place.error(format!("unknown key `{key}`{hint}")));
            }
            notices.push(format!("warning: {place}: unknown key `{key}` is ignored{hint}"));
            continue;
        };
        let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |alias| alias.1);
        if let Some(first) = kept.iter().find(|earlier| earlier.key == name) {
            return Err(place.error(format!("`{key}` repeats the key at {}", first.place)));
        }
        kept.push(Entry { key: name.to_owned(), ..entry.clone() });
    }
    Ok(kept)
}

impl Parameters {
    /// The schema of `protocol.leios`.
    pub(crate) fn schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = Keys::json_schema(generator).to_value();
        let (file, properties) =
            (generator.subschema_for::<InputFile>(), &mut schema["properties"]);
        properties[FILES] = json!({
            "description": "Parameter files of sim-rs, layered in order. Keys given here go on top.",
            "anyOf": [file, {"type": "array", "items": file}],
        });
        for (alias, key) in ALIASES {
            properties[alias] = properties[key].clone();
        }
        for (old, successors, _) in OLD_KEYS {
            let description = format!("From sim-rs 1.x; translated to `{}`.", successors[0]);
            properties[old] = json!({"type": "number", "description": description});
        }
        for &key in IGNORED {
            properties[key] = json!({"description": "Accepted and ignored."});
        }
        // A scenario may name the protocol and give no key.
        schema["type"] = json!(["object", "null"]);
        schema.try_into().expect("a schema is an object")
    }
}
