//! One entry of `nodes`.

use crate::one_or_more::OneOrMore;
use chainsim_engine::NodeId;
use chainsim_settings::{Distribution, HashRate, Place, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// The most nodes that a scenario may have.
pub const MAX_NODES: u32 = 1_000_000;

/// Stake or hash power.
pub type Weight = Distribution<HashRate>;

/// A node, or a group of like nodes.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Group {
    /// Makes this a group of that many nodes, called `NAME-0`, `NAME-1` and so on.
    pub(crate) count: Option<u32>,
    /// Each one's stake. By default its hash power, or else 1. A distribution is drawn for each
    /// node and run. With 0 it only listens and relays.
    #[serde(alias = "weight")]
    pub stake: Option<Weight>,
    /// Each one's hash rate, or share. By default its stake, or else 1.
    pub hash_power: Option<Weight>,
    /// Words by which faults can choose it, as `{tag: WORD}`.
    #[schemars(with = "Option<OneOrMore<String>>")]
    pub(crate) tags: Option<Vec<String>>,
    /// Who hosts it, by which faults can choose it too.
    pub(crate) provider: Option<String>,
    /// How it departs from the protocol. By default, `honest`.
    pub(crate) behaviour: Json,
}

impl Group {
    /// What its votes and its turns go by.
    pub fn stake(&self) -> Weight {
        self.stake.or(self.hash_power).unwrap_or(Distribution::constant(HashRate(1.0)))
    }

    /// What its chance in a hash race goes by.
    pub fn hash_power(&self) -> Weight {
        self.hash_power.unwrap_or_else(|| self.stake())
    }
}

/// One entry of `nodes`.
pub struct NodeGroup {
    /// Its name.
    pub name: String,
    /// Its settings.
    pub settings: Group,
    /// Its first node.
    pub first: NodeId,
    /// How many nodes it starts with.
    pub count: u32,
    /// The most that it ever has.
    pub capacity: u32,
    /// The whole entry, if it has a `behaviour`.
    pub(crate) written: Option<Box<Value>>,
    pub(crate) place: Place,
}

impl NodeGroup {
    pub(crate) fn new(name: String, settings: Group, place: Place) -> Self {
        let count = settings.count.unwrap_or(1);
        Self { name, settings, first: NodeId(0), count, capacity: count, written: None, place }
    }

    /// Every node that it ever has.
    pub fn members(&self) -> impl Iterator<Item = NodeId> + use<> {
        (self.first.0..self.first.0 + self.capacity).map(NodeId)
    }
}
