//! The parameters of gossipsub. The defaults are Ethereum's.

use chainsim_model::LEAST_PERIOD;
use chainsim_settings::{Bytes, Duration, Fraction, Value};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const MOST_HEARTBEATS: u32 = 10_000;

/// Each topic has a mesh of peers, which get whole messages. Other peers get their ids.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) struct GossipsubSettings {
    /// The size of mesh that a node aims for.
    pub(crate) d: u32,
    /// With fewer, it adds peers.
    pub(crate) d_low: u32,
    /// With this many, it refuses more.
    pub(crate) d_high: u32,
    /// IHAVE goes to this many peers outside the mesh.
    pub(crate) d_lazy: u32,
    /// It goes to this share of them, if that is more.
    pub(crate) gossip_factor: Fraction,
    /// The time between a node's rounds of upkeep and gossip.
    pub(crate) heartbeat: Duration,
    /// The heartbeats for which a message is served.
    pub(crate) history: u32,
    /// Those for which it is announced.
    pub(crate) history_gossip: u32,
    /// The least size of a message for which a node sends IDONTWANT, or `false`.
    pub(crate) idontwant: LeastSize,
    /// Whether a publisher sends to all its peers in the topic.
    pub(crate) flood_publish: bool,
    /// A wait before a message is delivered and passed on, beside the protocol's CPU work.
    pub(crate) validation: Duration,
}

impl Default for GossipsubSettings {
    fn default() -> Self {
        Self {
            d: 8,
            d_low: 6,
            d_high: 12,
            d_lazy: 6,
            gossip_factor: Fraction(0.25),
            heartbeat: Duration::from_millis(700),
            history: 6,
            history_gossip: 3,
            idontwant: LeastSize(Some(USUAL_LEAST_SIZE)),
            flood_publish: false,
            validation: Duration::default(),
        }
    }
}

impl GossipsubSettings {
    /// Bounds that are left out make room for the `d` that is given.
    pub(crate) fn fit_bounds(&mut self, written: Option<&Value>) {
        let is_given = |key| written.is_some_and(|keys| keys.get(key).is_some());
        if !is_given("d-low") && self.d_low > self.d {
            self.d_low = self.d - self.d / 4;
        }
        if !is_given("d-high") && self.d_high < self.d {
            self.d_high = self.d.saturating_add(self.d / 2);
        }
    }

    /// The first key that is impossible, and why.
    pub(crate) fn conflict(&self) -> Option<(&'static str, String)> {
        Some(if self.d_low > self.d {
            ("d-low", format!("must not be above `d`, {}", self.d))
        } else if self.d_high < self.d {
            ("d-high", format!("must not be below `d`, {}", self.d))
        } else if self.heartbeat.0 < LEAST_PERIOD {
            ("heartbeat", "must be at least 1ms".into())
        } else if !(1..=MOST_HEARTBEATS).contains(&self.history) {
            ("history", format!("must be from 1 to {MOST_HEARTBEATS}"))
        } else if self.history_gossip > self.history {
            ("history-gossip", format!("must not be above `history`, {}", self.history))
        } else {
            return None;
        })
    }
}

const USUAL_LEAST_SIZE: Bytes = Bytes(1e3);

/// A size, or `false` for none. `true` is the usual one.
#[derive(Clone, Copy)]
pub(crate) struct LeastSize(pub(crate) Option<Bytes>);

impl Serialize for LeastSize {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Some(size) => size.serialize(to),
            None => to.serialize_bool(false),
        }
    }
}

impl<'de> Deserialize<'de> for LeastSize {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = String::deserialize(from)?;
        let explain = |cause| serde::de::Error::custom(format!("{cause}; give a size, or `false`"));
        Ok(Self(match text.to_lowercase().parse::<bool>() {
            Ok(is_on) => is_on.then_some(USUAL_LEAST_SIZE),
            Err(_) => Some(text.parse().map_err(explain)?),
        }))
    }
}

impl JsonSchema for LeastSize {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        "LeastSize".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [generator.subschema_for::<Bytes>(), {"type": "boolean"}]})
    }
}
