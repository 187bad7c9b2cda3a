//! The keys of a gossip network, their defaults, and which go together.

use std::collections::BTreeMap;

use chainsim_settings::{Bandwidth, Distribution, Duration, Result, Shorthand, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::compact::CompactSettings;
use super::peers::Peers;
use super::regions::{BuiltIn, RegionSettings};
use crate::TcpEnvelope;
use crate::mesh::SerialSettings;
use crate::topology::TCP_KEYS;

/// Blocks and transactions hop from peer to peer.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(inline)]
pub(super) struct GossipSettings {
    /// Defaults for `peers`, `links` and `compact-blocks`.
    preset: Option<Preset>,
    /// A generated graph, the same in all runs. It stands in place of `peers`.
    pub(super) topology: Json,
    /// How many links each node opens, to nodes that are drawn for each run. By default, 8.
    pub(super) peers: Option<Peers>,
    /// Where the nodes are, which gives links their latency and bandwidth.
    pub(super) regions: Option<RegionSettings>,
    /// Drawn once for each link. It stands in place of the regions' latency.
    pub(super) latency: Option<Distribution<Duration>>,
    /// Of every link, in each direction. By default the regions', or else 100 Mb/s.
    pub(super) bandwidth: Option<Bandwidth>,
    /// How messages take turns on links. By default, `shared`.
    links: Option<Shorthand<LinkKind, SerialLinks>>,
    /// Whether nodes send compact blocks: `true`, `false` or their settings.
    compact_blocks: Option<Shorthand<bool, CompactSettings>>,
    /// What differs for one node, or for a group.
    pub(super) nodes: Option<BTreeMap<String, Placement>>,
    /// Whether a link is one stream with a congestion window.
    tcp_congestion_control: Option<bool>,
    tcp_envelope: Option<TcpEnvelope>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum Preset {
    Simblock,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum LinkKind {
    /// Blocks and transactions share each link's bandwidth.
    Shared,
    /// A node sends one block at a time, as in SimBlock.
    Serial,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct SerialLinks {
    #[serde(default)]
    serial: SerialSettings,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(super) struct Placement {
    /// Its region. Other nodes are dealt among the regions by their shares.
    pub(super) region: String,
}

impl GossipSettings {
    /// Whether `network` has a key that the direct network lacks.
    pub(super) fn are_wanted(tree: &Value) -> bool {
        let keys =
            ["preset", "topology", "peers", "regions", "bandwidth", "links", "compact-blocks"];
        keys.iter().chain(&TCP_KEYS).any(|key| tree.get(&format!("network.{key}")).is_some())
    }

    /// Applies the preset and the defaults, and refuses what does not go together.
    pub(super) fn read(tree: &Value, is_graph_given: bool) -> Result<Self> {
        let mut settings: Self = tree.parse_at("network")?;
        let refuse = |key: &str, cause: &str| Err(tree.error_at(&format!("network.{key}"), cause));
        let is_graph_fixed = is_graph_given || !settings.topology.is_null();
        if is_graph_fixed && settings.peers.is_some() {
            return refuse("peers", "the topology says who is linked to whom; give one of the two");
        } else if settings.bandwidth.is_some_and(|bandwidth| bandwidth.0 < 1.0) {
            return refuse("bandwidth", "a bandwidth must be at least 1 B/s");
        }
        settings.fill_in(is_graph_fixed);
        let has_tcp =
            [settings.tcp_congestion_control == Some(true), settings.tcp_envelope.is_some()];
        match TCP_KEYS.iter().zip(has_tcp).find(|(_, is_on)| *is_on) {
            Some((key, _))
                if !is_graph_fixed || settings.regions.is_some() || settings.serial().is_some() =>
            {
                refuse(key, "a model of TCP needs a `topology` with shared links and no `regions`")
            }
            _ => Ok(settings),
        }
    }

    fn fill_in(&mut self, is_graph_fixed: bool) {
        let is_simblock = self.preset.take().is_some();
        if !is_graph_fixed {
            self.peers.get_or_insert_with(if is_simblock { Peers::simblock } else { Peers::usual });
            if self.latency.is_none() {
                self.regions.get_or_insert(Shorthand::Short(BuiltIn::World));
            }
        }
        let usual = if is_simblock { LinkKind::Serial } else { LinkKind::Shared };
        self.links = Some(match self.links.unwrap_or(Shorthand::Short(usual)) {
            Shorthand::Short(LinkKind::Serial) => {
                Shorthand::Long(SerialLinks { serial: SerialSettings::default() })
            }
            other => other,
        });
        self.compact_blocks =
            Some(match self.compact_blocks.unwrap_or(Shorthand::Short(is_simblock)) {
                Shorthand::Short(true) => Shorthand::Long(CompactSettings::default()),
                other => other,
            });
    }

    pub(super) fn serial(&self) -> Option<SerialSettings> {
        match self.links {
            Some(Shorthand::Long(links)) => Some(links.serial),
            _ => None,
        }
    }

    pub(super) fn compact(&self) -> Option<CompactSettings> {
        match self.compact_blocks {
            Some(Shorthand::Long(compact)) => Some(compact),
            _ => None,
        }
    }
}
