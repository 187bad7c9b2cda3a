//! The `conditions` section: crashes at random, and a network and a load that drift.

mod agenda;
mod file;
mod generator;

use chainsim_engine::Rng;
use chainsim_settings::{Bandwidth, Bytes, Distribution, Duration, InputFile, Quantity, Rate};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use agenda::{Agenda, System};
pub(crate) use file::{Script, read_set_up};
pub use generator::generate_conditions;

/// What changes by itself during a run.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Conditions {
    /// Some nodes crash and recover at random.
    pub(crate) crashes: Option<Crashes>,
    /// The law of the bandwidths is drawn again and again.
    pub(crate) network: Option<DriftingNetwork>,
    /// The rate and the mean size of transactions are drawn again and again.
    pub(crate) workload: Option<DriftingWorkload>,
    /// A scenario file of SymBChainSim, with bandwidths, transactions and crashes.
    pub(crate) file: Option<InputFile>,
    /// Whether that file's crashes happen.
    pub(crate) file_faults: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Crashes {
    /// How many nodes are drawn.
    pub(crate) nodes: u32,
    /// The mean of a node's exponential times up, drawn once for each.
    pub(crate) mean_up: Distribution<Duration>,
    /// The same for its times down.
    pub(crate) mean_down: Distribution<Duration>,
}

impl Default for Crashes {
    fn default() -> Self {
        let between =
            |min, max| Distribution::uniform(Duration::from_secs(min), Duration::from_secs(max));
        Self { nodes: 2, mean_up: between(100, 150), mean_down: between(50, 100) }
    }
}

/// A normal law.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct Normal<Q> {
    mean: Q,
    sd: Q,
}

impl<Q: Quantity> Normal<Q> {
    /// It may be negative.
    pub(crate) fn sample(&self, rng: &mut Rng) -> f64 {
        self.mean.amount() + self.sd.amount() * rng.normal()
    }

    pub(crate) fn reach(&self) -> f64 {
        self.mean.amount() + 6.0 * self.sd.amount()
    }
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct DriftingNetwork {
    /// The time between draws, from the start on.
    pub(crate) every: Duration,
    /// The law of the mean bandwidth.
    pub(crate) mean: Normal<Bandwidth>,
    /// The law of its deviation from node to node.
    pub(crate) sd: Normal<Bandwidth>,
}

impl Default for DriftingNetwork {
    fn default() -> Self {
        let law = |mean, sd| Normal { mean: Bandwidth(mean), sd: Bandwidth(sd) };
        Self { every: Duration::from_secs(50), mean: law(9e6, 2e6), sd: law(2e6, 0.5e6) }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct DriftingWorkload {
    /// The time between draws, from the start on.
    pub(crate) every: Duration,
    /// The law of the rate, which is cut to a whole number.
    pub(crate) rate: Normal<Rate>,
    /// The law of the exponential sizes' mean, whose sign is dropped.
    pub(crate) size: Normal<Bytes>,
}

impl Default for DriftingWorkload {
    fn default() -> Self {
        Self {
            every: Duration::from_secs(50),
            rate: Normal { mean: Rate(70.0), sd: Rate(20.0) },
            size: Normal { mean: Bytes(1e3), sd: Bytes(8e3) },
        }
    }
}
