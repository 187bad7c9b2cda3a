//! Named choices that code outside the crate can add to.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::{Result, Value, same_key, unknown};

type Build<T, C> = Box<dyn Fn(&Value, &C) -> Result<(T, Json)> + Send + Sync>;

struct Item<T, C> {
    name: &'static str,
    schema: fn(&mut SchemaGenerator) -> Schema,
    build: Build<T, C>,
}

/// The ways to make a `T`, such as a difficulty rule, given a context `C`.
/// A scenario picks one as `name` or as `{name: {settings}}`.
pub struct Catalog<T, C>(Vec<Item<T, C>>);

impl<T, C> Default for Catalog<T, C> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T, C> Catalog<T, C> {
    /// Adds a choice whose settings are `S`, in place of any of that name.
    pub fn add<S: DeserializeOwned + Serialize + JsonSchema>(
        &mut self,
        name: &'static str,
        build: impl Fn(S, &C) -> std::result::Result<T, String> + Send + Sync + 'static,
    ) {
        let build: Build<T, C> = Box::new(move |details, context| {
            let settings: S = details.parse()?;
            let resolved = match json!(settings) {
                Json::Null => json!(name),
                Json::Object(fields) if fields.is_empty() => json!(name),
                filled => json!({name: filled}),
            };
            Ok((build(settings, context).map_err(|cause| details.error(cause))?, resolved))
        });
        self.0.retain(|item| item.name != name);
        self.0.push(Item { name, schema: SchemaGenerator::subschema_for::<S>, build });
    }

    /// Makes what the setting at `path` chooses, or `default`. Also returns the choice with its
    /// defaults filled in.
    pub fn build(&self, tree: &Value, path: &str, default: &str, context: &C) -> Result<(T, Json)> {
        let default = Value::scalar(default, tree.nearest(path).place.clone());
        self.choose(tree.get(path).unwrap_or(&default), context).map_err(|error| error.under(path))
    }

    fn choose(&self, value: &Value, context: &C) -> Result<(T, Json)> {
        let (name, place, details) = value.choice()?;
        let item = self.0.iter().find(|item| same_key(item.name, name)).ok_or_else(|| {
            place.error(unknown("choice", name, self.0.iter().map(|item| item.name)))
        })?;
        let none = Value { kind: crate::value::Kind::Null, place: place.clone() };
        (item.build)(details.unwrap_or(&none), context).map_err(|error| error.under(name))
    }

    /// Makes the property `key` of an object's schema list the choices.
    pub fn describe(&self, object: &mut Schema, key: &str, generator: &mut SchemaGenerator) {
        let names: Vec<_> = self.0.iter().map(|item| item.name).collect();
        let details: serde_json::Map<_, _> =
            self.0.iter().map(|item| (item.name.into(), (item.schema)(generator).into())).collect();
        if let Some(property) = object.pointer_mut(&format!("/properties/{key}")) {
            *property = json!({
                "description": property["description"],
                "anyOf": [
                    {"enum": names},
                    {"type": "object", "properties": details, "additionalProperties": false, "maxProperties": 1},
                ],
            });
        }
    }
}
