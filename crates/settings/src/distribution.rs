//! A quantity that may be drawn at random.

use std::borrow::Cow;

use chainsim_engine::{Rng, Span};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Duration, Quantity, Shorthand};

/// A constant such as `2s`, or a law such as `{normal: {mean: 2s, sd: 500ms}}`.
/// A negative draw counts as 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Distribution<Q>(Law<Q>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Law{Q}")]
enum Law<Q> {
    /// Always this value.
    Constant(Q),
    /// Normal. A negative draw counts as 0.
    Normal(MeanAndSd<Q>),
    /// Exponential.
    Exponential(Mean<Q>),
    /// Uniform between two values.
    Uniform(Bounds<Q>),
    /// Log-normal, by the mean and deviation of the value itself.
    LogNormal(MeanAndSd<Q>),
    /// Pareto, by its mean and a shape above 1.
    Pareto(MeanAndShape<Q>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Mean<Q> {
    mean: Q,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct MeanAndSd<Q> {
    mean: Q,
    sd: Q,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Bounds<Q> {
    min: Q,
    max: Q,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct MeanAndShape<Q> {
    mean: Q,
    shape: f64,
}

impl<Q: Quantity> Distribution<Q> {
    /// Always `value`.
    pub const fn constant(value: Q) -> Self {
        Self(Law::Constant(value))
    }

    /// Exponential.
    pub const fn exponential(mean: Q) -> Self {
        Self(Law::Exponential(Mean { mean }))
    }

    /// Normal.
    pub const fn normal(mean: Q, sd: Q) -> Self {
        Self(Law::Normal(MeanAndSd { mean, sd }))
    }

    /// Uniform between two values.
    pub const fn uniform(min: Q, max: Q) -> Self {
        Self(Law::Uniform(Bounds { min, max }))
    }

    /// The value, if nothing is drawn.
    #[inline]
    pub fn as_constant(&self) -> Option<Q> {
        match self.0 {
            Law::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// The mean, before negative draws are lifted to 0.
    pub fn mean(&self) -> f64 {
        match self.0 {
            Law::Constant(mean)
            | Law::Exponential(Mean { mean })
            | Law::Normal(MeanAndSd { mean, .. })
            | Law::LogNormal(MeanAndSd { mean, .. })
            | Law::Pareto(MeanAndShape { mean, .. }) => mean.amount(),
            Law::Uniform(Bounds { min, max }) => (min.amount() + max.amount()) / 2.0,
        }
    }

    /// One draw, in seconds, bytes or hashes.
    #[inline]
    pub fn sample(&self, rng: &mut Rng) -> f64 {
        self.draw(rng)
    }

    #[inline(always)]
    fn draw(&self, rng: &mut Rng) -> f64 {
        let draw = match self.0 {
            Law::Constant(value) => value.amount(),
            Law::Exponential(Mean { mean }) => mean.amount() * rng.exponential(),
            Law::Normal(MeanAndSd { mean, sd }) => mean.amount() + sd.amount() * rng.normal(),
            Law::Uniform(Bounds { min, max }) => {
                min.amount() + (max.amount() - min.amount()) * rng.unit()
            }
            Law::LogNormal(MeanAndSd { mean, sd }) => {
                let variance = libm::log1p((sd.amount() / mean.amount()).powi(2));
                mean.amount() * libm::exp(variance.sqrt() * rng.normal() - variance / 2.0)
            }
            Law::Pareto(MeanAndShape { mean, shape }) => {
                mean.amount() * (shape - 1.0) / shape * libm::exp(rng.exponential() / shape)
            }
        };
        draw.max(0.0)
    }

    /// Independent draws, the least first.
    pub fn sample_sorted(&self, count: usize, rng: &mut Rng) -> Vec<f64> {
        if let Law::Exponential(Mean { mean }) = self.0 {
            // Rényi: from each to the next is the least of as many exponentials as are left.
            let (mean, mut draw) = (mean.amount(), 0.0);
            let next = |left| {
                draw += mean * rng.exponential() / f64::from(left);
                draw
            };
            return (1..count as u32 + 1).rev().map(next).collect();
        }
        let mut draws = Vec::from_iter((0..count).map(|_| self.sample(rng)));
        draws.sort_unstable_by(f64::total_cmp);
        draws
    }
}

impl Distribution<Duration> {
    /// No draw is shorter.
    pub fn least(&self) -> Span {
        match self.0 {
            Law::Constant(value) => value.0,
            Law::Uniform(Bounds { min, .. }) => Span::from_secs_f64(min.amount()),
            Law::Pareto(MeanAndShape { mean, shape }) => {
                Span::from_secs_f64(mean.amount() * (shape - 1.0) / shape)
            }
            Law::Normal(_) | Law::Exponential(_) | Law::LogNormal(_) => Span::ZERO,
        }
    }

    /// One draw, as a span.
    #[inline]
    pub fn sample_span(&self, rng: &mut Rng) -> Span {
        self.as_constant().map_or_else(|| Span::from_secs_f64(self.sample(rng)), |fixed| fixed.0)
    }

    /// A draw for each item. It is faster than as many calls of [`sample_span`](Self::sample_span).
    #[inline(always)]
    pub fn sample_spans<T>(
        self,
        items: impl Iterator<Item = T>,
        rng: &mut Rng,
        mut take: impl FnMut(T, Span),
    ) {
        // Each arm is compiled for its own law, and works out that law's constants once.
        match self.0 {
            Law::Normal(_) => {
                for item in items {
                    take(item, Span::from_secs_f64(self.draw(rng)));
                }
            }
            Law::Exponential(_) => {
                for item in items {
                    take(item, Span::from_secs_f64(self.draw(rng)));
                }
            }
            _ => items.for_each(|item| take(item, self.sample_span(rng))),
        }
    }
}

impl<Q: Quantity + Default> Default for Distribution<Q> {
    fn default() -> Self {
        Self::constant(Q::default())
    }
}

impl<Q: Quantity> Serialize for Distribution<Q> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Law::Constant(value) => value.serialize(to),
            law => law.serialize(to),
        }
    }
}

impl<'de, Q: Quantity> Deserialize<'de> for Distribution<Q> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let law = match Shorthand::<Q, Law<Q>>::deserialize(from)? {
            Shorthand::Short(value) => Law::Constant(value),
            Shorthand::Long(law) => law,
        };
        Err(serde::de::Error::custom(match law {
            Law::Uniform(Bounds { min, max }) if min.amount() > max.amount() => {
                "`min` is above `max`"
            }
            Law::LogNormal(MeanAndSd { mean, .. }) if mean.amount() == 0.0 => {
                "a log-normal mean must be above 0"
            }
            Law::Pareto(MeanAndShape { shape, .. }) if shape <= 1.0 => {
                "a Pareto shape must be above 1, or there is no mean"
            }
            _ => return Ok(Self(law)),
        }))
    }
}

impl<Q: Quantity> JsonSchema for Distribution<Q> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}OrDistribution", Q::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let forms = [generator.subschema_for::<Q>(), generator.subschema_for::<Law<Q>>()];
        json_schema!({"anyOf": forms})
    }
}
