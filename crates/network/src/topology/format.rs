//! A topology file as it is written.
//!
//! `N` is the type of a node's name: `&str` to borrow from JSON text, `String` from a tree.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::TcpEnvelope;

/// The keys of a [`File`], a [`Node`] and a [`Link`]. The first of each leads to the next.
pub(super) const KEYS: [&[&str]; 3] = [
    &["nodes"],
    &[
        "producers",
        "stake",
        "location",
        "region",
        "provider",
        "cpu-core-count",
        "tx-generation-weight",
        "tx-conflict-fraction",
        "adversarial",
        "behaviours",
    ],
    &["latency-ms", "bandwidth-bytes-per-second", "tcp-envelope", "always-forward-votes"],
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File<N> {
    pub(super) nodes: Named<N, Node<N>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Node<N> {
    pub(super) stake: Option<u64>,
    pub(super) location: ListOrMap<f64, Cluster>,
    /// Ours, as a location cannot hold both coordinates and a name. sim-rs ignores it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) region: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) provider: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cpu_core_count: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tx_generation_weight: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tx_conflict_fraction: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) adversarial: Option<ListOrMap<Equivocation, Equivocation>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) behaviours: Option<ListOrMap<Equivocation, Equivocation>>,
    pub(super) producers: Named<N, Link>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Cluster {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cluster: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Link {
    pub(super) latency_ms: f64,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "whole_if_possible")]
    pub(super) bandwidth_bytes_per_second: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tcp_envelope: Option<Box<TcpEnvelope>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) always_forward_votes: Option<bool>,
}

/// sim-rs refuses a bandwidth with a decimal point.
fn whole_if_possible<S: Serializer>(number: &Option<f64>, to: S) -> Result<S::Ok, S::Error> {
    match *number {
        Some(whole) if whole as u64 as f64 == whole => to.serialize_u64(whole as u64),
        other => other.serialize(to),
    }
}

/// The only behaviour that a node can have.
#[derive(Deserialize)]
#[serde(try_from = "Behaviour")]
pub(super) struct Equivocation;

const EQUIVOCATION: &str = "ib-equivocation";

impl Serialize for Equivocation {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map([("behaviour", EQUIVOCATION)])
    }
}

/// It knows the keys of `unbounded-ibs`, so that the refusal names that and not one of them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Behaviour {
    behaviour: String,
    ibs_per_slot: Option<IgnoredAny>,
    slot_of_generated_ibs: Option<IgnoredAny>,
    starting_at_slot: Option<IgnoredAny>,
}

impl TryFrom<Behaviour> for Equivocation {
    type Error = String;

    fn try_from(written: Behaviour) -> Result<Self, String> {
        let setting =
            written.ibs_per_slot.or(written.slot_of_generated_ibs).or(written.starting_at_slot);
        match written.behaviour.as_str() {
            EQUIVOCATION if setting.is_none() => Ok(Self),
            EQUIVOCATION => Err(format!("`{EQUIVOCATION}` takes no settings")),
            "unbounded-ibs" => Err(format!(
                "`unbounded-ibs` is not supported; the only behaviour is `{EQUIVOCATION}`"
            )),
            other => Err(chainsim_settings::unknown("behaviour", other, [EQUIVOCATION])),
        }
    }
}

/// A map's entries as written. Unlike a map, it keeps a name that is given twice.
pub(super) struct Named<N, T>(pub(super) Vec<(N, T)>);

impl<N: Serialize, T: Serialize> Serialize for Named<N, T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl<'de, N: Deserialize<'de>, T: Deserialize<'de>> Deserialize<'de> for Named<N, T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self(Vec::new()))
    }
}

impl<'de, N: Deserialize<'de>, T: Deserialize<'de>> Visitor<'de> for Named<N, T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("names with values")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

/// A value of either shape. Unlike a derived reader, its own keeps an error's position and cause.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum ListOrMap<L, M> {
    List(Vec<L>),
    Map(M),
}

impl<L, M> ListOrMap<L, M> {
    pub(super) fn is_empty(&self) -> bool {
        matches!(self, Self::List(items) if items.is_empty())
    }
}

impl<'de, L: Deserialize<'de>, M: Deserialize<'de>> Deserialize<'de> for ListOrMap<L, M> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Shape(PhantomData))
    }
}

struct Shape<L, M>(PhantomData<(L, M)>);

impl<'de, L: Deserialize<'de>, M: Deserialize<'de>> Visitor<'de> for Shape<L, M> {
    type Value = ListOrMap<L, M>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list, or keys with values")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(ListOrMap::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        M::deserialize(MapAccessDeserializer::new(map)).map(ListOrMap::Map)
    }
}
