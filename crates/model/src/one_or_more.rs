//! A value, or a list of them.

use schemars::JsonSchema;

#[derive(JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
#[expect(dead_code, reason = "it only describes a schema")]
pub(crate) enum OneOrMore<T> {
    One(T),
    More(Vec<T>),
}
