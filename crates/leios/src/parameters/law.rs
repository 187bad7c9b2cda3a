//! Distributions as parameter files write them, and their means.

use std::f64::consts::{SQRT_2, TAU};

use chainsim_node::settings::{Result, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Law;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum Shape {
    #[default]
    Constant,
    Exp,
    Normal,
    LogNormal,
}

/// A distribution. Keys that are left out keep their earlier values.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "LeiosDistribution")]
pub(super) struct LawKeys {
    distribution: Shape,
    /// Of `constant`.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<f64>,
    /// Of `exp`, whose mean is `scale` ÷ `lambda`.
    #[serde(skip_serializing_if = "Option::is_none")]
    lambda: Option<f64>,
    /// Of `exp`.
    #[serde(skip_serializing_if = "Option::is_none")]
    scale: Option<f64>,
    /// Of `normal`.
    #[serde(skip_serializing_if = "Option::is_none")]
    mean: Option<f64>,
    /// Of `normal`.
    #[serde(skip_serializing_if = "Option::is_none")]
    std_dev: Option<f64>,
    /// Of `log-normal`.
    #[serde(skip_serializing_if = "Option::is_none")]
    mu: Option<f64>,
    /// Of `log-normal`.
    #[serde(skip_serializing_if = "Option::is_none")]
    sigma: Option<f64>,
}

impl LawKeys {
    pub(super) const NAMES: [&str; 8] =
        ["distribution", "value", "lambda", "scale", "mean", "std_dev", "mu", "sigma"];

    pub(super) fn constant(value: f64) -> Self {
        Self { value: Some(value), ..Self::default() }
    }

    pub(super) fn exponential(lambda: f64, scale: f64) -> Self {
        let (lambda, scale) = (Some(lambda), Some(scale));
        Self { distribution: Shape::Exp, lambda, scale, ..Self::default() }
    }

    pub(super) fn log_normal(mu: f64, sigma: f64) -> Self {
        Self { distribution: Shape::LogNormal, mu: Some(mu), sigma: Some(sigma), ..Self::default() }
    }

    /// The same law without the keys that earlier layers left behind.
    pub(super) fn tidied(self) -> Self {
        let Self { distribution, value, lambda, scale, mean, std_dev, mu, sigma } = self;
        let bare = Self { distribution, ..Self::default() };
        match distribution {
            Shape::Constant => Self { value, ..bare },
            Shape::Exp => Self { lambda, scale: scale.or(Some(1.0)), ..bare },
            Shape::Normal => Self { mean, std_dev, ..bare },
            Shape::LogNormal => Self { mu, sigma, ..bare },
        }
    }

    /// Checks the keys, which were read from `written`.
    pub(super) fn law(self, written: &Value) -> Result<Law> {
        let given = |key: &str, number: Option<f64>| {
            number.ok_or_else(|| written.error(format!("`{key}` is missing")))
        };
        let not_negative = |key: &str, number: Option<f64>| match given(key, number)? {
            number if number < 0.0 => Err(written.error_at(key, format!("`{number}` is negative"))),
            number => Ok(number),
        };
        Ok(match self.distribution {
            Shape::Constant => Law::Constant(not_negative("value", self.value)?),
            Shape::Exp => {
                let scale = not_negative("scale", self.scale.or(Some(1.0)))?;
                let mean = scale / not_negative("lambda", self.lambda)?;
                if !mean.is_finite() {
                    return Err(written.error_at("lambda", "must be above zero"));
                }
                Law::Exponential { mean }
            }
            Shape::Normal => Law::Normal {
                mean: given("mean", self.mean)?,
                sd: not_negative("std_dev", self.std_dev)?,
            },
            Shape::LogNormal => Law::LogNormal {
                mu: given("mu", self.mu)?,
                sigma: not_negative("sigma", self.sigma)?,
            },
        })
    }
}

fn normal_below(z: f64) -> f64 {
    libm::erfc(-z / SQRT_2) / 2.0
}

impl Law {
    /// The only value that it can take, if there is no spread.
    fn fixed(self) -> Option<f64> {
        match self {
            Self::Constant(value) | Self::Normal { mean: value, sd: 0.0 } => Some(value),
            Self::LogNormal { mu, sigma: 0.0 } => Some(libm::exp(mu)),
            Self::Exponential { mean: 0.0 } => Some(0.0),
            _ => None,
        }
    }

    /// The mean of a draw that is held between 0 and `cap`.
    pub(super) fn mean_up_to(self, cap: f64) -> f64 {
        match self {
            Self::Exponential { mean } if mean > 0.0 => -mean * libm::expm1(-cap / mean),
            Self::Normal { mean, sd } if sd > 0.0 => {
                let excess_over = |level: f64| {
                    let z = (mean - level) / sd;
                    (mean - level) * normal_below(z) + sd * libm::exp(-z * z / 2.0) / TAU.sqrt()
                };
                excess_over(0.0) - excess_over(cap)
            }
            Self::LogNormal { mu, sigma } if sigma > 0.0 => {
                let z = (libm::log(cap) - mu) / sigma;
                let below = mu + sigma * sigma / 2.0 + libm::log(normal_below(z - sigma));
                libm::exp(below) + cap * normal_below(-z)
            }
            _ => self.fixed().unwrap_or(0.0).clamp(0.0, cap),
        }
    }

    /// The mean of a draw that is also cut down to a whole number.
    pub(super) fn whole_mean_up_to(self, cap: u64) -> f64 {
        match self.fixed() {
            Some(value) => (value as u64).min(cap) as f64,
            // The sum of P(draw ≥ k) for k from 1 to the cap, by the midpoint rule.
            None => self.mean_up_to(cap as f64 + 0.5) - self.mean_up_to(0.5),
        }
    }

    /// The law of `factor` times a draw.
    pub(super) fn scaled(self, factor: f64) -> Self {
        match self {
            Self::Constant(value) => Self::Constant(value * factor),
            Self::Exponential { mean } => Self::Exponential { mean: mean * factor },
            Self::Normal { mean, sd } => Self::Normal { mean: mean * factor, sd: sd * factor },
            Self::LogNormal { mu, sigma } => Self::LogNormal { mu: mu + libm::log(factor), sigma },
        }
    }
}
