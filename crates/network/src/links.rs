//! Either transport, for a protocol that pushes its messages.

use std::cell::OnceCell;
use std::sync::Arc;

use chainsim_engine::{
    Arrival, Crossing, Delivery, Division, NodeId, Outbox, Rng, Span, Stamp, Threads, Time,
    Transport, Wrapping,
};
use chainsim_model::{Fault, Membership};

use crate::bandwidths::Side;
use crate::ports::Ports;
use crate::routes::Routes;
use crate::{
    Carried, Direct, LinkFaults, Mesh, NetworkChange, NetworkModel, Parcel, Usage, direct, mesh,
};

/// The links of one run.
#[expect(clippy::large_enum_variant, reason = "there is one, and the direct network is hot")]
pub enum Links {
    /// All nodes reach each other.
    Direct(Direct),
    /// Each link has queues of its own.
    Graph(Box<Graph>),
}

/// A mesh, and the ways through it.
pub struct Graph {
    mesh: Mesh,
    /// If not, every pair has a link, and nothing is passed on.
    has_hops: bool,
    /// By node.
    has_joined: Vec<bool>,
    is_up: Vec<bool>,
    /// Through all nodes that have joined, and through those that are up.
    usual: OnceCell<Arc<Routes>>,
    live: OnceCell<Routes>,
}

/// How long messages took at some time.
pub struct Paths(Earlier);

enum Earlier {
    Direct(Box<Direct>),
    Graph(Arc<Routes>),
}

/// A message under way.
pub enum Packet<M> {
    /// On the direct network.
    Direct(direct::Packet<M>),
    /// On a link of a graph.
    Graph(mesh::Packet<M>),
}

impl Graph {
    fn relays(&self, among: impl Fn(usize) -> bool) -> Vec<bool> {
        (0..self.is_up.len())
            .map(|node| self.has_hops && self.has_joined[node] && among(node))
            .collect()
    }

    fn usual(&self) -> &Arc<Routes> {
        self.usual
            .get_or_init(|| Arc::new(Routes::new(&self.mesh, self.relays(|_| true), |_, _| true)))
    }

    fn live(&self) -> &Routes {
        let is_open = |from, to| !self.mesh.faults().severs(from, to);
        self.live
            .get_or_init(|| Routes::new(&self.mesh, self.relays(|node| self.is_up[node]), is_open))
    }

    fn forget_routes(&mut self) {
        (self.usual, self.live) = Default::default();
    }
}

fn time_along(routes: &Routes, from: NodeId, to: NodeId, bytes: u64) -> Span {
    routes.between(from, to).map_or(Span::FOREVER, |way| way.time(bytes))
}

impl Paths {
    /// As [`Links::delay`] was.
    pub fn delay(&self, from: NodeId, to: NodeId, bytes: u64, rng: &mut Rng) -> Span {
        match &self.0 {
            Earlier::Direct(direct) => direct.link_delay(from, to, bytes, rng),
            Earlier::Graph(routes) => time_along(routes, from, to, bytes),
        }
    }
}

impl Links {
    pub(crate) fn over(mesh: Mesh, has_hops: bool, members: &Membership) -> Self {
        let has_joined = NodeId::all(mesh.nodes()).map(|node| !members.is_joiner(node)).collect();
        let (is_up, (usual, live)) = (vec![true; mesh.nodes()], Default::default());
        Self::Graph(Box::new(Graph { mesh, has_hops, has_joined, is_up, usual, live }))
    }

    /// Sends a message to some nodes that the sender has links to.
    pub fn send_to<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        from: NodeId,
        receivers: &[NodeId],
        message: M,
        parcel: Parcel,
    ) {
        match (self, receivers) {
            (Self::Direct(direct), &[to]) => direct.send_parcel(
                &mut Wrapping(out, Packet::Direct),
                Delivery { from, to, message },
                parcel,
            ),
            (Self::Direct(direct), _) => direct.multicast_parcel(
                &mut Wrapping(out, Packet::Direct),
                from,
                receivers,
                message,
                parcel,
            ),
            (Self::Graph(graph), _) => {
                let mut sorted = receivers.to_vec();
                sorted.sort_unstable();
                for peer in graph.mesh.outlets(from) {
                    if sorted.binary_search(&graph.mesh.node_of(peer)).is_ok() {
                        graph.mesh.send_parcel(
                            &mut Wrapping(out, Packet::Graph),
                            (from, peer),
                            message.clone(),
                            parcel,
                        );
                    }
                }
            }
        }
    }

    /// Sends a message to all nodes that the sender has links to.
    #[inline]
    pub fn send_to_all<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        from: NodeId,
        message: M,
        parcel: Parcel,
    ) {
        match self {
            Self::Direct(direct) => {
                direct.broadcast_parcel(&mut Wrapping(out, Packet::Direct), from, message, parcel)
            }
            Self::Graph(graph) => {
                for peer in graph.mesh.outlets(from) {
                    graph.mesh.send_parcel(
                        &mut Wrapping(out, Packet::Graph),
                        (from, peer),
                        message.clone(),
                        parcel,
                    );
                }
            }
        }
    }

    /// By node: those that it has links to, if the graph says that.
    pub fn neighbours(&self) -> Option<Vec<Vec<NodeId>>> {
        let Self::Graph(graph) = self else { return None };
        let of = |node| graph.mesh.outlets(node).map(|peer| graph.mesh.node_of(peer)).collect();
        graph.has_hops.then(|| NodeId::all(graph.mesh.nodes()).map(of).collect())
    }

    /// The first node on the quickest way that is open.
    pub fn next_hop(&self, from: NodeId, to: NodeId) -> Option<NodeId> {
        match self {
            Self::Graph(graph) if graph.has_hops => Some(graph.live().between(from, to)?.node),
            _ => Some(to),
        }
    }

    /// Draws how long a message would take through an idle network.
    #[inline]
    pub fn delay(&self, from: NodeId, to: NodeId, bytes: u64, rng: &mut Rng) -> Span {
        match self {
            Self::Direct(direct) => direct.link_delay(from, to, bytes, rng),
            Self::Graph(graph) => time_along(graph.usual(), from, to, bytes),
        }
    }

    /// Keeps today's [`delay`](Self::delay).
    pub fn paths(&self) -> Paths {
        Paths(match self {
            Self::Direct(direct) => Earlier::Direct(Box::new(direct.idle_copy())),
            Self::Graph(graph) => Earlier::Graph(graph.usual().clone()),
        })
    }

    /// Whether faults keep every message of a kind from getting through.
    pub fn blocks(&self, from: NodeId, to: NodeId, kind: u8) -> bool {
        match self {
            Self::Direct(direct) => direct.faults().blocks(from, to, kind),
            Self::Graph(graph) => {
                graph.mesh.faults().blocks(from, to, kind) || self.next_hop(from, to).is_none()
            }
        }
    }

    /// The faults now in force.
    pub fn faults(&self) -> &LinkFaults {
        match self {
            Self::Direct(direct) => direct.faults(),
            Self::Graph(graph) => graph.mesh.faults(),
        }
    }

    fn ports(&self) -> Option<&Ports> {
        match self {
            Self::Direct(direct) => direct.ports(),
            Self::Graph(graph) => graph.mesh.ports(),
        }
    }

    /// The bytes a second of a node's uplink, if it has a limit.
    pub fn uplink(&self, node: NodeId) -> Option<f64> {
        Some(self.ports()?.bandwidths.of(node, Side::Up)).filter(|rate| rate.is_finite())
    }

    /// Whether messages now wait for each other, at ports or on links of their own.
    pub fn has_queues(&self) -> bool {
        matches!(self, Self::Graph(_)) || self.ports().is_some_and(Ports::are_shared)
    }

    /// Says that a node has joined.
    pub fn admit(&mut self, node: NodeId) {
        if let Self::Graph(graph) = self
            && !std::mem::replace(&mut graph.has_joined[node.index()], true)
        {
            graph.forget_routes();
        }
    }

    /// Says whether a node passes messages on.
    pub fn set_relaying(&mut self, node: NodeId, is_up: bool) {
        if let Self::Graph(graph) = self {
            (graph.is_up[node.index()], graph.live) = (is_up, OnceCell::new());
        }
    }

    /// Queues what another part has sent.
    pub fn take_one<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        crossing: Crossing<&Packet<M>>,
    ) {
        match (self, crossing.packet) {
            (Self::Direct(direct), Packet::Direct(packet)) => {
                direct.take_one(&mut Wrapping(out, Packet::Direct), crossing.with(packet));
            }
            (Self::Graph(graph), Packet::Graph(packet)) => {
                graph.mesh.take_one(&mut Wrapping(out, Packet::Graph), crossing.with(packet));
            }
            _ => unreachable!("a packet stays on its own transport"),
        }
    }

    /// Divides the links among threads, if that pays.
    pub fn split(&mut self, threads: &Threads) -> Option<Division<Self>> {
        let graph = match self {
            Self::Direct(direct) => return Some(direct.split(threads)?.map(Self::Direct)),
            Self::Graph(graph) => graph,
        };
        Some(graph.mesh.split(threads)?.map(|mesh| {
            let (has_joined, is_up) = (graph.has_joined.clone(), graph.is_up.clone());
            let (usual, live) = Default::default();
            Self::Graph(Box::new(Graph { mesh, has_joined, is_up, usual, live, ..**graph }))
        }))
    }
}

impl NetworkModel for Links {
    fn apply_change(&mut self, change: &NetworkChange) {
        match self {
            Self::Direct(direct) => direct.change(change),
            Self::Graph(graph) => {
                graph.mesh.change(change);
                graph.forget_routes();
            }
        }
    }

    fn apply_fault(&mut self, fault: &Fault) {
        match self {
            Self::Direct(direct) => direct.inject(fault),
            Self::Graph(graph) => {
                graph.mesh.inject(fault);
                graph.forget_routes();
            }
        }
    }

    fn stored_copies(&self) -> usize {
        if let Self::Direct(direct) = self { direct.stored_copies() } else { 0 }
    }

    fn usage(parts: &[&Self], end: Time) -> Usage {
        let (mut directs, mut meshes) = (Vec::new(), Vec::new());
        for part in parts {
            match part {
                Self::Direct(direct) => directs.push(direct),
                Self::Graph(graph) => meshes.push(&graph.mesh),
            }
        }
        if meshes.is_empty() { Direct::usage(&directs, end) } else { Mesh::usage(&meshes, end) }
    }
}

#[inline(never)]
fn open_in_graph<M: Carried>(
    links: &mut Links,
    packet: &mut Packet<M>,
    stamp: Stamp,
) -> Arrival<M> {
    let (Links::Graph(graph), Packet::Graph(packet)) = (links, packet) else {
        unreachable!("a packet stays on its own transport")
    };
    graph.mesh.open(packet, stamp)
}

impl<M: Carried> Transport<M> for Links {
    type Packet = Packet<M>;

    fn send(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        Delivery { from, to, message }: Delivery<M>,
        bytes: u64,
    ) {
        self.send_to(out, from, &[to], message, Parcel::of(bytes));
    }

    fn broadcast(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        from: NodeId,
        message: M,
        bytes: u64,
    ) {
        self.send_to_all(out, from, message, Parcel::of(bytes));
    }

    #[inline(always)]
    fn open(&mut self, packet: &mut Packet<M>, stamp: Stamp) -> Arrival<M> {
        match (self, packet) {
            (Self::Direct(direct), Packet::Direct(packet)) => direct.open(packet, stamp),
            (links, packet) => open_in_graph(links, packet, stamp),
        }
    }

    fn message<'a>(&'a self, packet: &'a Packet<M>) -> Option<&'a M> {
        match (self, packet) {
            (Self::Direct(direct), Packet::Direct(packet)) => direct.message(packet),
            (Self::Graph(graph), Packet::Graph(packet)) => graph.mesh.message(packet),
            _ => unreachable!("a packet stays on its own transport"),
        }
    }

    fn receivers(&self, packet: &Packet<M>, stamp: Stamp) -> Vec<(Stamp, NodeId)> {
        match (self, packet) {
            (Self::Direct(direct), Packet::Direct(packet)) => direct.receivers(packet, stamp),
            (Self::Graph(graph), Packet::Graph(packet)) => graph.mesh.receivers(packet, stamp),
            _ => Vec::new(),
        }
    }

    #[inline]
    fn compute(&mut self, node: NodeId, now: Time, work: Span) -> Time {
        match self {
            Self::Direct(direct) => Transport::<M>::compute(direct, node, now, work),
            Self::Graph(graph) => Transport::<M>::compute(&mut graph.mesh, node, now, work),
        }
    }
}
