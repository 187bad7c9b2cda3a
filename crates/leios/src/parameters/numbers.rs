//! Plain numbers that are checked as they are read.

use chainsim_node::engine::Span;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

const MAX_MILLIS: f64 = 1e9;
/// A lottery makes one trial for each expected win.
const MAX_EXPECTED: f64 = 1e6;

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[schemars(inline)]
pub(super) struct Millis(#[schemars(range(min = 0, max = MAX_MILLIS))] pub(super) f64);

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[schemars(inline)]
pub(super) struct Expected(#[schemars(range(min = 0, max = MAX_EXPECTED))] pub(super) f64);

impl Millis {
    /// The nearest whole number of nanoseconds.
    pub(super) fn span(self) -> Span {
        Span::from_nanos(std::time::Duration::from_secs_f64(self.0 / 1000.0).as_nanos() as u64)
    }
}

fn up_to<'de, D: Deserializer<'de>>(from: D, max: f64) -> Result<f64, D::Error> {
    match f64::deserialize(from)? {
        number if number < 0.0 => Err(D::Error::custom(format!("`{number}` is negative"))),
        number if number > max => Err(D::Error::custom(format!("must be at most {max}"))),
        number => Ok(number.abs()),
    }
}

impl<'de> Deserialize<'de> for Millis {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        up_to(from, MAX_MILLIS).map(Self)
    }
}

impl<'de> Deserialize<'de> for Expected {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        up_to(from, MAX_EXPECTED).map(Self)
    }
}
