//! The keys of `network`, their defaults, and which go together.

use std::collections::BTreeMap;

use chainsim_settings::{Distribution, Duration, Result, Shorthand, Value, same_key};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Overlay;
use super::cities::CitySettings;
use super::peers::Peers;
use super::regions::{BuiltIn, RegionSettings};
use crate::TcpEnvelope;
use crate::bandwidths::{Contention, Draw, Law, Side};
use crate::compact::CompactSettings;
use crate::gossipsub::GossipsubSettings;
use crate::mesh::SerialSettings;

const MAX_NEIGHBOURS: u32 = 1_000;
/// The most cores of a node.
pub const MAX_CORES: u32 = 1024;

/// Who is linked to whom, how long messages take, and what each node can carry.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct NetworkSettings {
    /// Defaults for `peers`, `links` and `compact-blocks`.
    preset: Option<Preset>,
    /// How a message reaches all nodes. By default `mesh` where there are `peers` or a `topology`,
    /// and else the protocol's usual way.
    dissemination: Option<Shorthand<Dissemination, GossipsubChoice>>,
    /// A generated graph, the same in all runs. It stands in place of `peers`.
    pub(super) topology: Json,
    /// How many links each node opens, to nodes that are drawn for each run. By default 8, or 25 for gossipsub.
    pub(super) peers: Option<Peers>,
    pub(super) latency: Json,
    /// Where the nodes are, which gives their latencies.
    pub(super) regions: Option<RegionSettings>,
    /// A table of cities, among which the nodes are drawn for each run.
    pub(super) cities: Option<CitySettings>,
    /// Added to every message.
    pub(super) queueing: Option<Duration>,
    /// Added to every message too.
    pub(super) processing: Option<Duration>,
    /// Of each link in a `mesh`, and else each node's uplink and downlink.
    pub(super) bandwidth: Option<Law>,
    /// All that a node sends shares this. By default there is no limit.
    pub(super) uplink: Option<Law>,
    /// All that reaches a node shares this. By default there is no limit.
    pub(super) downlink: Option<Law>,
    /// How many tasks a node runs at once.
    pub(super) cores: Option<u32>,
    /// The least bandwidth that a node draws. By default 1 MB/s, or half of a lower mean.
    pub(super) min_bandwidth: Option<chainsim_settings::Bandwidth>,
    /// When nodes draw their bandwidths. By default, `once`.
    pub(super) bandwidth_draw: Option<Draw>,
    /// Which messages wait for each other. By default, `node`.
    pub(super) contention: Option<Contention>,
    /// Whether a flood leaves out, and does not count, copies to nodes that have the message.
    pub(super) skip_copies: Option<bool>,
    /// How messages take turns on links. By default, `shared`.
    links: Option<Shorthand<LinkKind, SerialLinks>>,
    /// Whether miners send compact blocks: `true`, `false` or their settings.
    compact_blocks: Option<Shorthand<bool, CompactSettings>>,
    /// Whether a link is one stream with a congestion window.
    pub(super) tcp_congestion_control: Option<bool>,
    pub(super) tcp_envelope: Option<TcpEnvelope>,
    /// What differs for one node, or for a group.
    pub(super) nodes: Option<BTreeMap<String, NodeSettings>>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Dissemination {
    /// An author sends a copy to every other node.
    Broadcast,
    /// From peer to peer, over links that carry both ways.
    Mesh,
    /// Each node passes it on to `peers` others, which need not do so in return.
    Gossip,
    /// libp2p's protocol, over the links of a `mesh`, with Ethereum's parameters.
    Gossipsub,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct GossipsubChoice {
    #[serde(default)]
    gossipsub: GossipsubSettings,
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
    /// The mini-protocols share each link's bandwidth.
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
pub(super) struct NodeSettings {
    /// The latency of all its links, both ways. If both ends have one, the greater mean holds.
    pub(super) latency: Option<Distribution<Duration>>,
    /// Its uplink and its downlink.
    bandwidth: Option<Law>,
    /// All that it sends shares this.
    uplink: Option<Law>,
    /// All that reaches it shares this.
    downlink: Option<Law>,
    /// How many tasks it runs at once.
    pub(super) cores: Option<u32>,
    /// Its region. Other nodes are dealt among the regions by their shares.
    pub(super) region: Option<String>,
    /// Its city. Those of other nodes are drawn for each run.
    pub(super) city: Option<String>,
}

impl NodeSettings {
    pub(super) fn bandwidths(&self) -> impl Iterator<Item = (Side, Law)> + use<> {
        let laws = Side::ALL.into_iter().zip([self.uplink, self.downlink, self.bandwidth]);
        laws.filter_map(|(side, law)| Some((side, law?)))
    }
}

pub(super) fn check_bandwidth(law: Option<Law>) -> std::result::Result<(), String> {
    match law.is_some_and(|law| law.mean() < 1.0) {
        true => Err("a bandwidth must be at least 1 B/s".into()),
        false => Ok(()),
    }
}

pub(super) fn check_cores(cores: Option<u32>) -> std::result::Result<(), String> {
    match cores {
        Some(0) => Err("a node needs at least one core".into()),
        Some(cores) if cores > MAX_CORES => Err(format!("the limit is {MAX_CORES} cores")),
        _ => Ok(()),
    }
}

impl NetworkSettings {
    /// Applies the preset and the defaults, and refuses what does not go together. `has_file` says
    /// that `nodes` is a topology, and `is_count` that it is a number.
    pub(super) fn read(
        tree: &Value,
        overlay: Overlay,
        [has_file, is_count]: [bool; 2],
    ) -> Result<Self> {
        let refuse = |key: &str, cause: &str| tree.error_at(&format!("network.{key}"), cause);
        if tree.get("network.neighbours").is_some() {
            return Err(refuse("neighbours", "unknown key; did you mean `peers`?"));
        } else if tree
            .get("network.regions")
            .and_then(Value::text)
            .is_some_and(|name| same_key(name, "aws"))
        {
            let cause = "no table of AWS has a licence that lets us ship it; take `azure`, or give your own \
                         as `{file, latency-file, round-trip: true}`";
            return Err(refuse("regions", cause));
        }
        let mut settings: Self = tree.parse_at("network")?;
        for (side, law) in Side::ALL.into_iter().zip(settings.bandwidths()) {
            check_bandwidth(law).map_err(|cause| refuse(side.key(), &cause))?;
        }
        check_cores(settings.cores).map_err(|cause| refuse("cores", &cause))?;
        if let Some(mut gossipsub) = settings.gossipsub() {
            gossipsub.fit_bounds(tree.get("network.dissemination.gossipsub"));
            settings.dissemination = Some(Shorthand::Long(GossipsubChoice { gossipsub }));
            if let Some((key, cause)) = gossipsub.conflict() {
                return Err(refuse(&format!("dissemination.gossipsub.{key}"), &cause));
            }
        }
        if let Some((key, cause)) = settings.first_conflict(overlay, has_file) {
            return Err(refuse(key, cause));
        }
        settings.fill_in(overlay, has_file, is_count);
        let count = settings.peers.as_ref().map_or(Some(1), Peers::count);
        if !settings.is_mesh() && !count.is_some_and(|count| (1..=MAX_NEIGHBOURS).contains(&count))
        {
            return Err(refuse("peers", &format!("must be from 1 to {MAX_NEIGHBOURS}")));
        }
        match settings.tcp_key().filter(|_| settings.serial().is_some()) {
            Some(key) => Err(refuse(key, "a model of TCP needs shared `links`")),
            None => Ok(settings),
        }
    }

    fn first_conflict(
        &self,
        overlay: Overlay,
        has_file: bool,
    ) -> Option<(&'static str, &'static str)> {
        let is_fixed = has_file || !self.topology.is_null();
        let is_of_mesh = self.way().is_none_or(|way| way == Dissemination::Mesh);
        let graph_keys = [
            ("topology", is_fixed),
            ("peers", self.peers.is_some()),
            ("preset", self.preset.is_some()),
            ("links", self.links.is_some()),
            ("dissemination", self.way().is_some_and(|way| way != Dissemination::Broadcast)),
            (self.tcp_key().unwrap_or_default(), self.tcp_key().is_some()),
        ];
        let graph_key =
            graph_keys.into_iter().find(|key| key.1).filter(|_| overlay == Overlay::None);
        let of_other_ways = [
            ("preset", self.preset.is_some()),
            ("links", self.links.is_some()),
            ("compact-blocks", self.compact_blocks.is_some()),
            ("skip-copies", self.skip_copies == Some(true)),
            (self.tcp_key().unwrap_or_default(), self.tcp_key().is_some()),
        ];
        let not_for_gossipsub = of_other_ways.into_iter().find(|key| key.1);
        Some(if let Some((key, _)) = graph_key {
            (key, "this protocol runs on the direct network, in which all nodes reach each other")
        } else if let Some((key, _)) = not_for_gossipsub.filter(|_| self.gossipsub().is_some()) {
            (key, "gossipsub has its own way of sending; leave this out")
        } else if is_fixed && self.peers.is_some() {
            ("peers", "the topology says who is linked to whom; give one of the two")
        } else if is_fixed && !is_of_mesh {
            ("dissemination", "on a topology, it is `mesh` or `gossipsub`")
        } else if self.cities.is_some() && !self.latency.is_null() {
            ("latency", "`cities` gives the latencies; give one of the two")
        } else if self.cities.is_some() && self.regions.is_some() {
            ("regions", "`cities` says where the nodes are; give one of the two")
        } else {
            return None;
        })
    }

    fn fill_in(&mut self, overlay: Overlay, has_file: bool, is_count: bool) {
        let is_simblock = self.preset.take().is_some();
        let has_places = self.regions.is_some() || self.cities.is_some();
        let has_shape = has_file || is_simblock || self.peers.is_some() || !self.topology.is_null();
        let has_links = self.regions.is_some()
            || self.bandwidth.is_some()
            || self.links.is_some()
            || self.compact_blocks.is_some()
            || self.tcp_key().is_some();
        let is_mesh =
            has_shape || overlay == Overlay::Always || overlay == Overlay::IfAsked && has_links;
        let usual = if is_mesh { Dissemination::Mesh } else { Dissemination::Broadcast };
        self.dissemination.get_or_insert(Shorthand::Short(usual));
        let (way, is_gossipsub) = (self.way().unwrap_or(usual), self.gossipsub().is_some());
        if overlay == Overlay::Always
            && way == Dissemination::Mesh
            && is_count
            && !has_shape
            && !has_places
            && self.latency.get("matrix").is_none()
        {
            self.topology = "world".into();
        }
        let is_drawn = way != Dissemination::Broadcast && !has_file && self.topology.is_null();
        if is_drawn && is_gossipsub {
            self.peers.get_or_insert_with(Peers::of_gossipsub);
        } else if is_drawn || way == Dissemination::Broadcast && overlay == Overlay::Flood {
            self.peers.get_or_insert_with(if is_simblock { Peers::simblock } else { Peers::usual });
        }
        if is_drawn && self.is_mesh() && self.latency.is_null() && !has_places {
            self.regions = Some(Shorthand::Short(BuiltIn::World));
        }
        if is_simblock || self.is_mesh() && overlay == Overlay::IfAsked && !is_gossipsub {
            let usual = if is_simblock { LinkKind::Serial } else { LinkKind::Shared };
            self.links.get_or_insert(Shorthand::Short(usual));
            self.compact_blocks.get_or_insert(Shorthand::Short(is_simblock));
        }
        if let Some(Shorthand::Short(LinkKind::Serial)) = self.links {
            self.links = Some(Shorthand::Long(SerialLinks { serial: SerialSettings::default() }));
        }
        if let Some(Shorthand::Short(true)) = self.compact_blocks {
            self.compact_blocks = Some(Shorthand::Long(CompactSettings::default()));
        }
    }

    /// The shape of the network. That of gossipsub is a mesh.
    pub(super) fn way(&self) -> Option<Dissemination> {
        self.dissemination.map(|given| match given {
            Shorthand::Short(Dissemination::Gossipsub) | Shorthand::Long(_) => Dissemination::Mesh,
            Shorthand::Short(way) => way,
        })
    }

    pub(super) fn gossipsub(&self) -> Option<GossipsubSettings> {
        match self.dissemination? {
            Shorthand::Short(way) => {
                (way == Dissemination::Gossipsub).then(GossipsubSettings::default)
            }
            Shorthand::Long(choice) => Some(choice.gossipsub),
        }
    }

    pub(super) fn is_mesh(&self) -> bool {
        self.way() == Some(Dissemination::Mesh)
    }

    /// By `Side`.
    pub(super) fn bandwidths(&self) -> [Option<Law>; 3] {
        [self.uplink, self.downlink, self.bandwidth]
    }

    /// The key that turns a model of TCP on.
    pub(super) fn tcp_key(&self) -> Option<&'static str> {
        let control =
            (self.tcp_congestion_control == Some(true)).then_some("tcp-congestion-control");
        control.or(self.tcp_envelope.as_ref().map(|_| "tcp-envelope"))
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
