//! How fast each node sends and receives.

use chainsim_engine::{NodeId, Rng, Seed};
use chainsim_model::Membership;
use chainsim_settings::{Bandwidth, Distribution};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// SymBChainSim's least bandwidth.
const USUAL_FLOOR: f64 = 1e6;

pub(crate) type Law = Distribution<Bandwidth>;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Contention {
    /// Messages never wait for each other, as in SymBChainSim.
    None,
    /// Only those from one node to another do.
    Link,
    /// All that a node sends shares its uplink, and all that it receives its downlink.
    #[default]
    Node,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Draw {
    /// For each node.
    #[default]
    Once,
    /// For each message, at both ends.
    Always,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Up,
    Down,
    Both,
}

impl Side {
    pub(crate) const ALL: [Self; 3] = [Self::Up, Self::Down, Self::Both];

    pub(crate) fn key(self) -> &'static str {
        ["uplink", "downlink", "bandwidth"][self as usize]
    }
}

/// The laws of one key.
#[derive(Clone)]
struct Laws {
    usual: Option<Law>,
    /// By node. A change for all leaves these alone.
    own: Vec<Option<Law>>,
    drawn: Vec<f64>,
    streams: Vec<Rng>,
}

#[derive(Clone)]
pub(crate) struct Bandwidths {
    /// By `Side`.
    laws: [Laws; 3],
    /// By node, up and down: its region's. Empty if there are none.
    fallbacks: Vec<[Option<Law>; 2]>,
    /// By node, up and down; infinite for no limit.
    rates: Vec<[f64; 2]>,
    floor: Option<Bandwidth>,
    draw: Draw,
    /// Up and down, if they are the same for all messages.
    pub(crate) uniform: Option<[f64; 2]>,
    /// Whether any node has a limit now.
    pub(crate) is_limited: bool,
}

impl Bandwidths {
    pub(crate) fn new(
        members: &Membership,
        seed: Seed,
        floor: Option<Bandwidth>,
        draw: Draw,
    ) -> Self {
        let nodes = members.nodes();
        let laws = ["uplinks", "downlinks", "bandwidths"].map(|purpose| Laws {
            usual: None,
            own: vec![None; nodes],
            drawn: vec![f64::INFINITY; nodes],
            streams: members.streams(seed, purpose),
        });
        let (rates, uniform) = (vec![[f64::INFINITY; 2]; nodes], Some([f64::INFINITY; 2]));
        Self { laws, fallbacks: Vec::new(), rates, floor, draw, uniform, is_limited: false }
    }

    pub(crate) fn nodes(&self) -> usize {
        self.rates.len()
    }

    /// For some nodes, or for all that have no law of their own. A node whose law stays the same
    /// keeps what it has drawn.
    pub(crate) fn set(&mut self, nodes: Option<&[NodeId]>, side: Side, law: Option<Law>) {
        let Laws { usual, own, drawn, streams } = &mut self.laws[side as usize];
        let Some(nodes) = nodes else {
            return if law != *usual {
                self.redraw(side, law)
            };
        };
        for node in nodes.iter().map(|node| node.index()) {
            if std::mem::replace(&mut own[node], law).or(*usual) != law.or(*usual) {
                drawn[node] = Self::draw_from(law.or(*usual), self.floor, &mut streams[node]);
            }
        }
        self.update();
    }

    pub(crate) fn redraw(&mut self, side: Side, law: Option<Law>) {
        let Laws { usual, own, drawn, streams } = &mut self.laws[side as usize];
        *usual = law;
        for node in (0..own.len()).filter(|&node| own[node].is_none()) {
            drawn[node] = Self::draw_from(law, self.floor, &mut streams[node]);
        }
        self.update();
    }

    pub(crate) fn set_fallbacks(&mut self, laws: impl Iterator<Item = [Option<Law>; 2]>) {
        self.fallbacks = laws.collect();
        self.update();
    }

    /// A node's own keys come before those for all, and `uplink` or `downlink` before `bandwidth`.
    fn law(&self, node: usize, side: usize) -> Option<(Law, f64)> {
        let keys = [&self.laws[side], &self.laws[Side::Both as usize]];
        let own = keys.iter().find_map(|laws| Some((laws.own[node]?, laws.drawn[node])));
        let usual = || keys.iter().find_map(|laws| Some((laws.usual?, laws.drawn[node])));
        own.or_else(usual).or_else(|| self.fallbacks.get(node)?[side].map(|law| (law, law.mean())))
    }

    fn update(&mut self) {
        let mut varies = false;
        for (node, side) in (0..self.rates.len()).flat_map(|node| [(node, 0), (node, 1)]) {
            let law = self.law(node, side);
            varies |= self.draw == Draw::Always
                && law.is_some_and(|(law, _)| law.as_constant().is_none());
            self.rates[node][side] = law.map_or(f64::INFINITY, |(_, drawn)| drawn);
        }
        let are_equal = self.rates.iter().all(|other| *other == self.rates[0]);
        self.uniform = (are_equal && !varies).then_some(self.rates[0]);
        self.is_limited = self.rates.as_flattened().iter().any(|rate| rate.is_finite());
    }

    /// Bytes a second, as drawn for the node. `side` is up or down.
    #[inline]
    pub(crate) fn of(&self, node: NodeId, side: Side) -> f64 {
        self.rates[node.index()][side as usize]
    }

    /// The same for one message.
    #[inline]
    pub(crate) fn for_message(&self, node: NodeId, side: Side, rng: &mut Rng) -> f64 {
        match self.draw {
            Draw::Once => self.of(node, side),
            Draw::Always => Self::draw_from(
                self.law(node.index(), side as usize).map(|law| law.0),
                self.floor,
                rng,
            ),
        }
    }

    /// The same, by the node's own stream.
    #[inline]
    pub(crate) fn for_next_message(&mut self, node: NodeId, side: Side) -> f64 {
        if self.draw == Draw::Once {
            return self.of(node, side);
        }
        let law = self.law(node.index(), side as usize).map(|law| law.0);
        Self::draw_from(law, self.floor, &mut self.laws[side as usize].streams[node.index()])
    }

    /// Whether like messages that a node sends at one instant take like times.
    #[inline]
    pub(crate) fn are_steady(&self) -> bool {
        self.draw == Draw::Once
    }

    pub(crate) fn draw_from(law: Option<Law>, floor: Option<Bandwidth>, rng: &mut Rng) -> f64 {
        let Some(law) = law else { return f64::INFINITY };
        // A mean of zero comes from a drift, and would stop the network.
        let usual = if law.mean() > 0.0 { USUAL_FLOOR.min(law.mean() / 2.0) } else { USUAL_FLOOR };
        law.sample(rng).max(floor.map_or(usual, |floor| floor.0)).max(1.0)
    }
}
