//! Forged timestamps.

use chainsim_node::settings::Duration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Behaviour;

/// Dates its blocks falsely, as far as the difficulty rule allows.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum Forgery {
    /// This much too late.
    Ahead(Duration),
    /// This much too early.
    Behind(Duration),
    /// As early as it may, except in the last block of each period of this many.
    TimeWarp(u64),
}

impl Forgery {
    pub(super) fn checked(self) -> Result<Self, String> {
        match self {
            Self::TimeWarp(0) => Err("`time-warp` is the retarget's period, such as 2016".into()),
            _ => Ok(self),
        }
    }
}

impl Behaviour for Forgery {
    fn clock_error(&self, height: u64) -> f64 {
        match *self {
            Self::Ahead(span) => span.0.secs(),
            Self::Behind(span) => -span.0.secs(),
            Self::TimeWarp(period) if (height + 1).is_multiple_of(period) => 0.0,
            Self::TimeWarp(_) => f64::NEG_INFINITY,
        }
    }
}
