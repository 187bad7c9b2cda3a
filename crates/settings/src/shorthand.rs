//! Settings that have a short form and a long one.

use std::fmt;
use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::Visitor;
use serde::{Deserialize, Deserializer, Serialize};

/// Asks the deserializer of a [`Value`](crate::Value) for `visit_newtype_struct` on a map, and
/// `visit_some` on anything else. Unlike an untagged enum, that keeps positions and causes.
pub(crate) const MARK: &str = "$shorthand";

/// A setting that is written either as a plain value or list, or as keys with values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Shorthand<S, L> {
    /// The short form.
    Short(S),
    /// The long form.
    Long(L),
}

impl<'de, S: Deserialize<'de>, L: Deserialize<'de>> Deserialize<'de> for Shorthand<S, L> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_newtype_struct(MARK, Either(PhantomData))
    }
}

struct Either<S, L>(PhantomData<(S, L)>);

impl<'de, S: Deserialize<'de>, L: Deserialize<'de>> Visitor<'de> for Either<S, L> {
    type Value = Shorthand<S, L>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a setting")
    }

    fn visit_some<D: Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
        S::deserialize(from).map(Shorthand::Short)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
        L::deserialize(from).map(Shorthand::Long)
    }
}
