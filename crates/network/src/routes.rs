//! The quickest ways through a graph.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::sync::Mutex;

use chainsim_engine::{NodeId, Span};

use crate::Mesh;

/// Beyond this many steps in all, the ways that were found are forgotten.
const MAX_STEPS: usize = 8_000_000;

/// A link, or a whole way, from a node.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    /// For a link its sender, and for a way the node that comes next.
    pub(crate) node: NodeId,
    latency: Span,
    nanos_per_byte: f64,
}

impl Step {
    /// Each node on the way takes the whole message before it passes that on.
    pub(crate) fn time(self, bytes: u64) -> Span {
        self.latency + Span::from_nanos((self.nanos_per_byte * bytes as f64) as u64)
    }
}

pub(crate) struct Routes {
    /// By node: the links that lead to it.
    links: Vec<Vec<Step>>,
    /// By destination, then by start.
    found: Mutex<HashMap<NodeId, Vec<Option<Step>>>>,
    /// By node: whether it passes on what is not its own.
    relays: Vec<bool>,
}

impl Routes {
    /// Over the links that are `open`, by their sender and receiver.
    pub(crate) fn new(
        mesh: &Mesh,
        relays: Vec<bool>,
        is_open: impl Fn(NodeId, NodeId) -> bool,
    ) -> Self {
        let links_to = |to| {
            let step = |out| {
                let (node, peer) = (mesh.node_of(out), mesh.back(out));
                Step {
                    node,
                    latency: mesh.latency(peer),
                    nanos_per_byte: mesh.nanos_per_byte(peer),
                }
            };
            mesh.outlets(to).map(step).filter(|step| is_open(step.node, to)).collect()
        };
        Self {
            links: NodeId::all(mesh.nodes()).map(links_to).collect(),
            found: Mutex::default(),
            relays,
        }
    }

    /// The way of least latency, if there is any.
    pub(crate) fn between(&self, from: NodeId, to: NodeId) -> Option<Step> {
        let mut found = self.found.lock().expect("no search has panicked");
        if found.len() * self.links.len() > MAX_STEPS {
            found.clear();
        }
        found.entry(to).or_insert_with(|| self.toward(to))[from.index()]
    }

    /// Dijkstra's method. Among equal latencies, fewer hops win.
    fn toward(&self, goal: NodeId) -> Vec<Option<Step>> {
        let mut ways = vec![None; self.links.len()];
        let mut best = vec![(Span::FOREVER, u32::MAX); self.links.len()];
        ways[goal.index()] = Some(Step { node: goal, latency: Span::ZERO, nanos_per_byte: 0.0 });
        best[goal.index()] = (Span::ZERO, 0);
        let mut open = BinaryHeap::from([Reverse((best[goal.index()], goal))]);
        while let Some(Reverse((cost, node))) = open.pop() {
            let passes_on = node == goal || self.relays[node.index()];
            let Some(rest) = ways[node.index()].filter(|_| cost == best[node.index()] && passes_on)
            else {
                continue;
            };
            for link in &self.links[node.index()] {
                let (latency, from) = (cost.0 + link.latency, link.node.index());
                if (latency, cost.1 + 1) < best[from] {
                    let nanos_per_byte = rest.nanos_per_byte + link.nanos_per_byte;
                    (best[from], ways[from]) =
                        ((latency, cost.1 + 1), Some(Step { node, latency, nanos_per_byte }));
                    open.push(Reverse((best[from], link.node)));
                }
            }
        }
        ways
    }
}
