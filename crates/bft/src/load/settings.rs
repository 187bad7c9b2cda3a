//! The `transactions` section.

use chainsim_settings::{Bytes, DateOrder, Distribution, InputFile, Rate};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Arrivals {
    /// At random times.
    Poisson,
    /// At equal gaps.
    Even,
    /// Each second's together, at the whole second.
    Burst,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Pooling {
    /// Its creator has a transaction at once, and each other node one link delay later.
    Local,
    /// All nodes have it one link delay after it is sent.
    Shared,
}

/// The load of transactions.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct LoadSettings {
    /// How many are sent, on average.
    pub(crate) rate: Rate,
    /// How they are spread in time.
    pub(crate) arrivals: Arrivals,
    /// The size of each.
    pub(crate) size: Distribution<Bytes>,
    /// Added to each size.
    pub(crate) base_size: Bytes,
    /// Where they wait.
    pub(crate) pool: Pooling,
    /// A recorded workload, as JSON or CSV. It stands in place of the rate and the sizes.
    pub(crate) file: Option<InputFile>,
    /// What comes first in its dates, such as 03/04/2021, if no day above 12 shows it.
    dates: Option<DateOrder>,
}

impl Default for LoadSettings {
    fn default() -> Self {
        Self {
            rate: Rate(50.0),
            arrivals: Arrivals::Poisson,
            size: Distribution::exponential(Bytes(4e3)),
            base_size: Bytes(0.0),
            pool: Pooling::Local,
            file: None,
            dates: None,
        }
    }
}
