//! Who decides on a new configuration, and how the nodes hear of it.

use std::sync::Arc;

use chainsim_node::engine::Rng;
use chainsim_node::settings::{Bytes, Catalog, Distribution, Duration, Fraction};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::config::{Algorithm, Reconfiguration};
use crate::snapshot::Snapshot;

/// Chooses the next configuration, each time that `switching.every` has passed.
pub trait Policy: Send + Sync {
    /// The snapshot is the latest or, if the scenario takes none, one since the last choice.
    fn choose(&mut self, snapshot: &Snapshot, rng: &mut Rng) -> Reconfiguration;
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) struct SwitchingSettings {
    /// The time between choices. By default only the timeline switches.
    pub(crate) every: Option<Distribution<Duration>>,
    /// What chooses. By default, `random`.
    pub(crate) policy: Json,
    /// How a new configuration reaches the nodes. By default all have it at once.
    pub(crate) spread: Option<Spread>,
}

impl SwitchingSettings {
    /// A user's own policy may choose any algorithm.
    pub(crate) fn may_choose(&self, algorithm: Algorithm) -> bool {
        let random = Random::deserialize(&self.policy["random"]).unwrap_or_default();
        self.every.is_some() && (!random.has_lists() || random.algorithms.contains(&algorithm))
    }
}

/// Some nodes get a new configuration, and pass it on.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Spread {
    /// The share of the members that get it; at least one does.
    pub(crate) share: Fraction,
    /// When each does.
    pub(crate) delay: Distribution<Duration>,
    /// Its size as a message.
    pub(crate) size: Bytes,
}

impl Default for Spread {
    fn default() -> Self {
        Self { share: Fraction(0.25), delay: Distribution::default(), size: Bytes(250e3) }
    }
}

/// Draws each value from its list. With no list at all, it draws another of PBFT, BigFoot,
/// Tendermint and HotStuff.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Random {
    algorithms: Vec<Algorithm>,
    max_block_sizes: Vec<Bytes>,
    block_intervals: Vec<Duration>,
}

impl Random {
    fn has_lists(&self) -> bool {
        self.algorithms.len() + self.max_block_sizes.len() + self.block_intervals.len() > 0
    }
}

impl Policy for Random {
    fn choose(&mut self, snapshot: &Snapshot, rng: &mut Rng) -> Reconfiguration {
        fn any<T: Copy>(list: &[T], rng: &mut Rng) -> Option<T> {
            list.get(rng.below(list.len() as u64) as usize).copied()
        }
        let mut others = Algorithm::ALL.to_vec();
        others.retain(|&other| other != snapshot.algorithm && !other.nullifies());
        Reconfiguration {
            algorithm: any(if self.has_lists() { &self.algorithms } else { &others }, rng),
            max_block_bytes: any(&self.max_block_sizes, rng).map(|size| size.0 as u64),
            block_interval: any(&self.block_intervals, rng).map(|interval| interval.0),
            members: None,
        }
    }
}

/// Makes a policy afresh for each run.
pub(crate) type MakePolicy = Arc<dyn Fn() -> Box<dyn Policy> + Send + Sync>;
pub(crate) type Policies = Catalog<MakePolicy, ()>;

pub(crate) fn cloning(policy: impl Policy + Clone + 'static) -> MakePolicy {
    Arc::new(move || Box::new(policy.clone()))
}

pub(crate) fn built_in() -> Policies {
    let mut policies = Policies::default();
    policies.add("random", |random: Random, ()| Ok(cloning(random)));
    policies
}
