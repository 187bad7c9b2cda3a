//! A time limit that can be turned off.

use std::borrow::Cow;

use chainsim_engine::Span;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::units::Duration;

/// A span of time, or `never`, which is [`Span::FOREVER`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeLimit(pub Span);

impl Serialize for TimeLimit {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Span::FOREVER => to.serialize_str("never"),
            span => Duration(span).serialize(to),
        }
    }
}

impl<'de> Deserialize<'de> for TimeLimit {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = String::deserialize(from)?;
        if text.trim().eq_ignore_ascii_case("never") {
            return Ok(Self(Span::FOREVER));
        }
        let explain = |cause| serde::de::Error::custom(format!("{cause}; give a time, or `never`"));
        Ok(Self(text.parse::<Duration>().map_err(explain)?.0))
    }
}

impl JsonSchema for TimeLimit {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "TimeLimit".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let never = json_schema!({"type": "string", "enum": ["never"]});
        json_schema!({"anyOf": [generator.subschema_for::<Duration>(), never]})
    }
}
