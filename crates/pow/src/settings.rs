//! What a scenario says about proof of work.

use std::num::NonZero;

use chainsim_node::engine::Span;
use chainsim_node::model::USUAL_CONFIRMATIONS;
use chainsim_node::settings::{Amount, Bytes, Distribution, Duration, HashRate, Hashes, Shorthand};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::uncles::{UncleRule, UncleSettings};

/// Proof of work.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) struct PowSettings {
    /// The target time between blocks, stale ones included.
    pub(crate) block_interval: Duration,
    /// The rule that adjusts the difficulty. By default `rescale`, or with slots `fixed`.
    pub(crate) difficulty: Json,
    /// The first difficulty, in expected hashes per block. By default, what gives
    /// `block-interval`; the scale of hash power then does not matter.
    pub(crate) initial_difficulty: Option<Hashes>,
    /// The rule that picks a node's tip. By default, `longest`.
    pub(crate) fork_choice: Json,
    /// How deep a block is final. It is itself the first.
    pub(crate) confirmations: NonZero<u32>,
    /// What a node does with a new tip that is exactly as good as its own.
    pub(crate) ties: Ties,
    /// How far a timestamp may be ahead of the true time. By default, the difficulty rule's limit.
    pub(crate) future_limit: Option<Duration>,
    /// What a node does with a block that comes before its parent.
    pub(crate) missing_parent: MissingParent,
    /// How long it waits for that parent, or for a block that it has asked for, before it asks
    /// anew. By default, a tenth of `block-interval`.
    request_timeout: Option<Duration>,
    /// The sum of all hash power. The nodes' own then serve as shares of it.
    pub(crate) total_hash_power: Option<HashRate>,
    /// Who makes the next block. By default, `hash-race`.
    pub(crate) leader: Json,
    /// The time from winning a block until it exists, for its maker too.
    pub(crate) consensus_delay: Option<Distribution<Duration>>,
    /// Whether blocks cite stale ones: a rule, or its settings.
    uncles: Option<Shorthand<UncleRule, UncleSettings>>,
    /// The most bytes of transactions in a block. By default 1 MB, or no limit with gas.
    pub(crate) max_block_size: Option<Bytes>,
    /// The most gas in a block. By default, 8000000.
    pub(crate) gas_limit: Option<Amount>,
    /// The size of every block, where there are no transactions. Where size matters, by default 1 MB.
    pub(crate) block_size: Option<Bytes>,
}

impl PowSettings {
    pub(crate) fn request_timeout(&self) -> Span {
        self.request_timeout
            .map_or(Span::from_nanos(self.block_interval.0.nanos() / 10), |given| given.0)
    }

    pub(crate) fn uncles(&self) -> Option<UncleSettings> {
        self.uncles.map(|uncles| match uncles {
            Shorthand::Short(rule) => UncleSettings { rule, ..UncleSettings::default() },
            Shorthand::Long(settings) => settings,
        })
    }
}

impl Default for PowSettings {
    fn default() -> Self {
        Self {
            block_interval: Duration::from_secs(600),
            difficulty: Json::Null,
            initial_difficulty: None,
            fork_choice: Json::Null,
            confirmations: USUAL_CONFIRMATIONS,
            ties: Ties::FirstSeen,
            future_limit: None,
            missing_parent: MissingParent::Hold,
            request_timeout: None,
            total_hash_power: None,
            leader: Json::Null,
            consensus_delay: None,
            uncles: None,
            max_block_size: None,
            gas_limit: None,
            block_size: None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum MissingParent {
    /// Keep it until the parent arrives, and ask for that after `request-timeout`.
    Hold,
    /// Get the missing ancestors at once, as in BlockSim.
    Pull,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Ties {
    /// Keep its own, as in Bitcoin.
    FirstSeen,
    /// As in geth: take the lower of the two, or else toss a coin unless it mined its own.
    Random,
}

/// A choice with nothing to set.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NoSettings {}
