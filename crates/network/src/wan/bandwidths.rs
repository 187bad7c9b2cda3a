//! How fast each node sends and receives, and whether messages wait for each other.

use chainsim_engine::{NodeId, Rng, Span, Time};
use chainsim_settings::{Bandwidth, Distribution};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// SymBChainSim's least bandwidth.
const USUAL_FLOOR: f64 = 1e6;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Contention {
    /// Messages never wait for each other.
    #[default]
    None,
    /// Those from one node to another leave one after the other.
    Link,
    /// All that a node sends leaves one after the other.
    Node,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Draw {
    /// For each node.
    #[default]
    Once,
    /// For each message, at both ends.
    Always,
}

pub(crate) struct Bandwidths {
    /// Of the nodes that have none of their own.
    usual: Option<Distribution<Bandwidth>>,
    /// By node; none for no limit.
    laws: Vec<Option<Distribution<Bandwidth>>>,
    /// By node: whether it has a law of its own, which a change for all leaves alone.
    is_own: Vec<bool>,
    drawn: Vec<f64>,
    /// Of all messages, if they share one and never wait.
    uniform: Option<f64>,
    floor: Option<Bandwidth>,
    draw: Draw,
    contention: Contention,
    /// When each link, or each node, has sent all that it has.
    free_at: Vec<Time>,
    /// By node.
    streams: Vec<Rng>,
}

impl Bandwidths {
    pub(super) fn new(
        streams: Vec<Rng>,
        floor: Option<Bandwidth>,
        draw: Draw,
        contention: Contention,
    ) -> Self {
        let nodes = streams.len();
        let queues = [0, nodes * nodes, nodes][contention as usize];
        let (laws, is_own, drawn) =
            (vec![None; nodes], vec![false; nodes], vec![f64::INFINITY; nodes]);
        Self {
            usual: None,
            laws,
            is_own,
            drawn,
            uniform: Some(f64::INFINITY),
            floor,
            draw,
            contention,
            free_at: vec![Time::ZERO; queues],
            streams,
        }
    }

    /// A copy that tells how long messages take, but sends none.
    pub(crate) fn idle_copy(&self) -> Self {
        Self {
            laws: self.laws.clone(),
            is_own: Vec::new(),
            drawn: self.drawn.clone(),
            free_at: Vec::new(),
            streams: Vec::new(),
            ..*self
        }
    }

    /// For some nodes, or for all that have no law of their own. A node whose law stays the same
    /// keeps what it has drawn.
    pub(crate) fn set(&mut self, nodes: Option<&[NodeId]>, law: Option<Distribution<Bandwidth>>) {
        let Some(nodes) = nodes else { return self.set_usual(law, law != self.usual) };
        for node in nodes.iter().map(|node| node.index()) {
            self.is_own[node] = law.is_some();
            if self.laws[node] != law.or(self.usual) {
                self.draw(node, law.or(self.usual));
            }
        }
        self.find_uniform();
    }

    pub(crate) fn set_usual(&mut self, law: Option<Distribution<Bandwidth>>, redraws: bool) {
        self.usual = law;
        for node in 0..self.laws.len() {
            if redraws && !self.is_own[node] {
                self.draw(node, law);
            }
        }
        self.find_uniform();
    }

    fn draw(&mut self, node: usize, law: Option<Distribution<Bandwidth>>) {
        self.laws[node] = law;
        self.drawn[node] = sample(law, self.floor, &mut self.streams[node]);
    }

    fn find_uniform(&mut self) {
        let varies = self.draw == Draw::Always
            && self.laws.iter().flatten().any(|law| law.as_constant().is_none());
        let are_equal = self.drawn.iter().all(|&other| other == self.drawn[0]);
        self.uniform =
            (are_equal && !varies && self.contention == Contention::None).then_some(self.drawn[0]);
    }

    pub(crate) fn of(&self, node: NodeId) -> Option<f64> {
        Some(self.drawn[node.index()]).filter(|bandwidth| bandwidth.is_finite())
    }

    /// The time to send a message, if it is the same on every link.
    pub(crate) fn uniform_time(&self, bytes: u64) -> Option<Span> {
        self.uniform.map(|bandwidth| Span::from_secs_f64(bytes as f64 / bandwidth))
    }

    /// The slower end sets the pace.
    #[inline]
    pub(crate) fn time(&self, from: NodeId, to: NodeId, bytes: u64, rng: &mut Rng) -> Span {
        let [one, other] = [from, to].map(|node| match self.draw {
            Draw::Once => self.drawn[node.index()],
            Draw::Always => sample(self.laws[node.index()], self.floor, rng),
        });
        Span::from_secs_f64(bytes as f64 / one.min(other))
    }

    /// When a message that is sent now has left.
    #[inline]
    pub(crate) fn send(
        &mut self,
        from: NodeId,
        to: NodeId,
        bytes: u64,
        now: Time,
        rng: &mut Rng,
    ) -> Time {
        let time = self.time(from, to, bytes, rng);
        let free_at = match self.contention {
            Contention::None => return now + time,
            Contention::Link => &mut self.free_at[from.index() * self.laws.len() + to.index()],
            Contention::Node => &mut self.free_at[from.index()],
        };
        *free_at = now.max(*free_at) + time;
        *free_at
    }
}

fn sample(law: Option<Distribution<Bandwidth>>, floor: Option<Bandwidth>, rng: &mut Rng) -> f64 {
    let Some(law) = law else { return f64::INFINITY };
    // A mean of zero comes from a drift, and would stop the network.
    let usual = if law.mean() > 0.0 { USUAL_FLOOR.min(law.mean() / 2.0) } else { USUAL_FLOOR };
    law.sample(rng).max(floor.map_or(usual, |floor| floor.0)).max(1.0)
}
