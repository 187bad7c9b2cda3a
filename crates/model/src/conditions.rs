//! The `conditions` section: crashes at random, and a network and a load that drift.

use chainsim_engine::{Rng, Span};
use chainsim_settings::{
    Bandwidth, Bytes, Distribution, Duration, InputFile, Quantity, Rate, Result, Value,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Outline, Roster};

/// The most transactions a second.
pub const MAX_RATE: f64 = 1e7;
/// Of what repeats by itself.
pub const LEAST_PERIOD: Span = Span::from_millis(1);

/// What changes by itself during a run.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Conditions {
    /// Some nodes crash and recover at random.
    pub crashes: Option<Crashes>,
    /// The law of the bandwidths is drawn again and again.
    pub network: Option<DriftingNetwork>,
    /// The rate and the mean size of transactions are drawn again and again.
    pub workload: Option<DriftingWorkload>,
    /// A scenario file of SymBChainSim, with bandwidths, transactions and crashes.
    pub file: Option<InputFile>,
    /// Whether that file's crashes happen.
    pub file_faults: bool,
}

impl Conditions {
    pub(crate) fn are_none(&self) -> bool {
        json!(self) == json!(Self::default())
    }

    pub(crate) fn check(&self, tree: &Value, roster: &Roster, family: &Outline) -> Result<()> {
        let periods = [
            ("network.every", self.network.map(|drift| drift.every.0.secs())),
            ("workload.every", self.workload.map(|drift| drift.every.0.secs())),
            ("crashes.mean-up", self.crashes.map(|crashes| crashes.mean_up.mean())),
        ];
        let is_short = |secs: f64| secs < LEAST_PERIOD.secs();
        let founders = roster.membership().founders.len();
        let (key, cause) = if let Some(short) = periods.iter().find(|p| p.1.is_some_and(is_short)) {
            (short.0, "must be at least 1ms".into())
        } else if self.workload.is_some_and(|drift| drift.rate.reach() > MAX_RATE) {
            ("workload.rate", format!("passes the limit of {MAX_RATE} a second"))
        } else if self.workload.is_some() && !family.sections.contains(&"transactions") {
            ("workload", format!("`{}` has no transactions", family.name))
        } else if self.crashes.is_some_and(|crashes| crashes.nodes as usize > founders) {
            ("crashes.nodes", format!("there are only {founders} nodes"))
        } else if self.file_faults && self.file.is_none() {
            ("file-faults", "there is no `file`".into())
        } else if self.file.is_some() && !family.sections.contains(&"transactions") {
            ("file", format!("`{}` has no transactions", family.name))
        } else {
            return Ok(());
        };
        Err(tree.error_at(&format!("conditions.{key}"), cause))
    }

    pub(crate) fn notices(&self) -> Vec<String> {
        let Some(crashes) = self.crashes.filter(|crashes| crashes.nodes == 0) else {
            return Vec::new();
        };
        let [given, usual] = [crashes, Crashes::default()].map(|crashes| json!(crashes));
        let idle = ["mean-up", "mean-down"].into_iter().filter(|key| given[key] != usual[key]);
        idle.map(|key| format!("note: `conditions.crashes.{key}` has no effect, as `nodes` is 0"))
            .collect()
    }
}

/// Nodes that crash and recover at random.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Crashes {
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

/// Bandwidths that drift.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DriftingNetwork {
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

/// A load that drifts.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DriftingWorkload {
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
