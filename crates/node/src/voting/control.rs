//! What the director of any voters does: epochs, crashes, the load, threads and forgetting.

use std::sync::Arc;

use chainsim_engine::{Context, Halt, NodeId, Protocol, Seed, Simulation, Span, Threads, Time};
use chainsim_ledger::LoadChange;
use chainsim_model::{Figures, Goal, Measurements, Progress, RunSetup, ratio};
use chainsim_network::{Carried, Usage};

use super::block::Block;
use super::bottleneck::Fanout;
use super::commits::HasCommits;
use super::committee::Committee;
use super::conduct::Conduct;
use super::epoch::Epoch;
use super::ledger::HasLedger;
use super::load::MAX_WAITING_TXS;
use super::sighting::Sighting;
use super::tally::Tally;
use super::wiring::{Blueprint, Wiring};
use crate::environment::Environment;

/// History is dropped between slices, so they are short.
const EVENTS_PER_SLICE: u64 = 1 << 11;
const EVENTS_PER_SLICE_AND_NODE: u64 = 64;
/// How many slices make a stretch on several threads.
const SLICES_PER_STRETCH: u64 = 16;
const MAX_REJECTED_AT_FIRST: u64 = 1_000_000;

/// A node whose run a [`Voting`] can direct.
pub trait Directed:
    Protocol<
        Message: Carried,
        Timer: Send,
        Network: Wiring<<Self as Protocol>::Message>,
        Shared: HasLedger + Send + Sync,
        Observation: From<Sighting> + Send,
        Observer: HasCommits + Send,
    > + Send
{
}

impl<M: Carried, P> Directed for P where
    P: Protocol<
            Message = M,
            Timer: Send,
            Network: Wiring<M>,
            Shared: HasLedger + Send + Sync,
            Observation: From<Sighting> + Send,
            Observer: HasCommits + Send,
        > + Send
{
}

/// The part of a director that all voters need.
pub struct Voting<'a> {
    environment: &'a Environment,
    seed: Seed,
    plain: bool,
    /// By node, as is the next.
    stakes: Vec<u64>,
    tx_weights: Vec<u64>,
}

impl<'a> Voting<'a> {
    /// For one run.
    pub fn new(environment: &'a Environment, setup: &RunSetup<'_>) -> Self {
        Self {
            environment,
            seed: setup.seed,
            plain: setup.plain,
            stakes: environment.roster().stakes(setup.seed).into(),
            tx_weights: environment.network.tx_weights(),
        }
    }

    /// A simulation whose first epoch has the founders. `make` makes each node, and is told which
    /// face of an equivocator that is. An `unsafe_quorum` is in votes of the mean stake.
    pub fn simulation<P: Directed>(
        &self,
        (mut shared, observer): (P::Shared, P::Observer),
        unsafe_quorum: Option<u32>,
        threads: Threads,
        make: impl Fn(NodeId, Option<bool>, &P::Shared) -> P,
    ) -> Simulation<P> {
        let Self { environment, seed, plain, .. } = *self;
        shared.ledger_mut().is_plain = plain;
        let mut network = P::Network::lay_out(&environment.network, shared.ledger(), seed, plain);
        let founders = environment.members().founders.clone();
        let epoch = self.admit::<P>(&mut shared, &network, founders, unsafe_quorum);
        network.as_any_mut().into_iter().for_each(|any| any.peers.epochs.push(epoch.clone()));
        let ledger = shared.ledger();
        let has_faces =
            |node: &NodeId| matches!(ledger.conduct[node.index()], Conduct::Equivocate { .. });
        let all = NodeId::all(ledger.conduct.len());
        let firsts = all.clone().map(|node| make(node, has_faces(&node).then_some(false), &shared));
        let twins = all.filter(has_faces).map(|node| make(node, Some(true), &shared));
        let nodes = firsts.chain(twins).collect();
        // The first two act across the network at once. In a DAG, threads would meet for each block.
        let needs_one_thread =
            ledger.load.has_caps() || ledger.tips.is_some() || ledger.load.own.is_some();
        let mut sim = environment.simulation(nodes, network, (shared, observer), seed);
        if !needs_one_thread {
            sim = sim.with_threads(threads);
        }
        self.choose_creators(&mut sim);
        sim
    }

    /// Adds an epoch to the ledger. New members bring a new graph.
    fn admit<P: Directed>(
        &self,
        shared: &mut P::Shared,
        network: &P::Network,
        members: Vec<NodeId>,
        unsafe_quorum: Option<u32>,
    ) -> Arc<Epoch> {
        let ledger = shared.ledger_mut();
        members.iter().for_each(|node| ledger.has_joined[node.index()] = true);
        let same = ledger.epochs.last().filter(|last| last.members == members).cloned();
        let epoch = same.unwrap_or_else(|| {
            let neighbours = match network.as_any().map(|any| any.links.neighbours()) {
                None => Vec::new(),
                // A node of a mesh still relays after it has left.
                Some(Some(mut linked)) => {
                    linked
                        .iter_mut()
                        .for_each(|peers| peers.retain(|&peer| ledger.has_joined(peer)));
                    linked
                }
                Some(None) => {
                    let rng = &mut self.seed.stream("neighbours", ledger.epochs.len() as u64);
                    self.environment.network.draw_neighbours(&members, rng)
                }
            };
            let committee = Committee::new(&members, &self.stakes, unsafe_quorum);
            Arc::new(Epoch { members, committee, neighbours })
        });
        ledger.epochs.push(epoch.clone());
        epoch
    }

    /// Adds an epoch with these members, in order. Blocks say when it begins.
    pub fn add_epoch<P: Directed>(
        &self,
        sim: &mut Simulation<P>,
        members: Vec<NodeId>,
        unsafe_quorum: Option<u32>,
    ) {
        let joiners =
            members.iter().copied().filter(|&node| !sim.shared().ledger().has_joined(node));
        let joiners: Vec<_> = joiners.collect();
        if !joiners.is_empty() {
            self.keep_links(sim);
        }
        let (shared, network) = sim.shared_and_network();
        let epoch = self.admit::<P>(shared, network, members, unsafe_quorum);
        for network in sim.networks_mut().filter_map(Blueprint::as_any_mut) {
            network.peers.epochs.push(epoch.clone());
            joiners.iter().for_each(|&node| network.admit(node));
        }
        self.choose_creators(sim);
    }

    /// From now on, a larger transaction is rejected when it is sent.
    pub fn limit_txs<P: Directed>(&self, sim: &mut Simulation<P>, max_bytes: u64) {
        self.generate(sim);
        sim.parts_mut().0.ledger_mut().load.room = max_bytes;
    }

    /// Makes the transactions that are sent before now.
    fn generate<P: Directed>(&self, sim: &mut Simulation<P>) {
        let now = sim.now();
        sim.parts_mut().0.ledger_mut().load.generate_before(now);
    }

    /// Users send their transactions to members that answer, as long as there are any.
    fn choose_creators<P: Directed>(&self, sim: &mut Simulation<P>) {
        self.generate(sim);
        let (shared, network) = sim.shared_and_network();
        let (ledger, network) = (shared.ledger_mut(), network.as_any());
        let mut creators = ledger.latest_epoch().members.clone();
        let speaks = |&node: &NodeId| network.is_some_and(|network| network.speaks(node));
        if creators.iter().any(speaks) {
            creators.retain(speaks);
        }
        ledger.load.source.set_creators(&creators, &self.tx_weights);
        if let Some(own) = &mut ledger.load.own {
            own.reachable = creators;
        }
    }

    /// Call it before the links change, so that no transaction's time of arrival moves.
    pub fn keep_links<P: Directed>(&self, sim: &mut Simulation<P>) {
        let (now, (shared, network)) = (sim.now(), sim.shared_and_network());
        if let Some(network) = network.as_any() {
            shared.ledger_mut().load.keep_links(&network.links, now);
        }
    }

    /// Returns whether the load is now another.
    pub fn change_load<P: Directed>(&self, sim: &mut Simulation<P>, change: LoadChange) -> bool {
        self.generate(sim);
        let (now, source) = (sim.now(), &mut sim.parts_mut().0.ledger_mut().load.source);
        let differs = source.differs(change);
        source.change(change, now);
        differs
    }

    /// The count and the bytes of the transactions that wait at a node with that last commit. The
    /// number beside the node starts at 0, and saves work from call to call.
    pub fn pool<P: Directed>(
        &self,
        sim: &mut Simulation<P>,
        node: (NodeId, &mut u64),
        tip: &Block,
    ) -> (u64, u64) {
        self.generate(sim);
        let load = &sim.shared().ledger().load;
        let network = sim.network().as_any();
        network.map_or((0, 0), |any| load.pool(&tip.batch.spent, node, sim.now(), &any.links))
    }

    /// A node's seats in the simulation: its own, and its twin's.
    pub fn faces<P: Directed>(
        sim: &Simulation<P>,
        node: NodeId,
    ) -> impl Iterator<Item = NodeId> + use<P> {
        let twin = sim.network().as_any().and_then(|any| any.peers.twins[node.index()]);
        [node].into_iter().chain(twin)
    }

    /// Takes nodes offline or back. Each face that is back then does `recover`.
    pub fn set_online<P: Directed>(
        &self,
        sim: &mut Simulation<P>,
        (nodes, is_online): (&[NodeId], bool),
        recover: impl Fn(&mut P, &mut Context<P>),
    ) {
        self.generate(sim);
        for &node in nodes {
            if sim.shared().ledger().has_joined(node) {
                let seen = if is_online { Sighting::Recovered } else { Sighting::Crashed };
                sim.act(node, |_, cx| cx.observe(seen.into()));
            }
            for face in Self::faces(sim, node) {
                sim.set_online(face, is_online);
                if is_online {
                    sim.act(face, &recover);
                }
            }
        }
        self.choose_creators(sim);
    }

    /// Drops what no node's chain can need any more, and looks at the limits of the load.
    pub fn prepare<P: Directed>(&self, sim: &mut Simulation<P>, goal: Goal) -> Option<Progress> {
        let (shared, observer) = sim.parts_mut();
        let (ledger, commits) = (shared.ledger_mut(), observer.commits_mut());
        ledger.goal = [goal.height, goal.transactions];
        if !self.plain && ledger.blocks.len() > 1 {
            let (mut height, mut open) = (u64::MAX, u64::MAX);
            for node in NodeId::all(ledger.conduct.len()) {
                for tip in commits.tips(node) {
                    height = height.min(tip.height);
                    let oldest = tip.batch.spent.oldest_open();
                    if oldest < open && ledger.takes_part(node, tip) {
                        open = oldest;
                    }
                }
            }
            while ledger.blocks.pop_front_if(|block| block.height < height).is_some() {}
            ledger.orders = ledger.orders.split_off(&(height + 1, 0, 0));
            ledger.executions = ledger.executions.split_off(&(height + 1, 0));
            ledger.load.forget_before(open, commits.counted_refusals);
            commits.checker.forget_below(height);
        }
        let load = &ledger.load;
        if load.is_overloaded() {
            Some(Progress::Overloaded(format!(
                "more than {MAX_WAITING_TXS} transactions were waiting"
            )))
        } else if load.generated() == 0 && load.refused > MAX_REJECTED_AT_FIRST {
            Some(Progress::Overloaded("no transaction fits in a block".into()))
        } else {
            None
        }
    }

    /// The most events in a slice on one thread.
    pub fn events_per_slice<P: Directed>(sim: &Simulation<P>) -> u64 {
        EVENTS_PER_SLICE + EVENTS_PER_SLICE_AND_NODE * sim.node_count() as u64
    }

    /// Runs a slice of events. It uses the simulation's threads if it `may_run_apart`, until a
    /// block is built that reaches the goal. The goal is then met exactly if a block is never
    /// committed within a lookahead of its making.
    pub fn run_before<P: Directed>(
        &self,
        sim: &mut Simulation<P>,
        (limit, allowed): (Time, u64),
        may_run_apart: bool,
    ) -> Halt {
        let (ledger, slice) = (sim.shared().ledger(), Self::events_per_slice(sim));
        let look = ledger.load.next_look(sim.now());
        let before = limit.min(look);
        let halt = match sim.is_divided() && may_run_apart && !ledger.is_at_goal(ledger.built) {
            true => sim.run_apart(
                before,
                allowed.min(slice * SLICES_PER_STRETCH),
                Vec::new(),
                |_, (), _| {},
            ),
            false => sim.run_before(before, allowed.min(slice)),
        };
        if halt != Halt::Limit || look >= limit {
            return halt;
        }
        sim.skip_to(look);
        self.generate(sim);
        Halt::Paused
    }

    /// Ends the run. `add_own` adds the protocol's figures of a period.
    pub fn finish<P: Directed>(
        &self,
        sim: &mut Simulation<P>,
        usage: Usage,
        add_own: impl Fn(&Tally<<P::Observer as HasCommits>::Own>, &mut Figures),
    ) -> Measurements {
        let (end, has_hops) = (sim.now(), self.environment.network.has_hops());
        let (ledger, front) = (sim.shared().ledger(), &sim.observer().commits().front);
        let parts = sim.networks().filter_map(Blueprint::as_any);
        let [hops, copies] =
            parts.fold([0; 2], |all, part| [all[0] + part.hops[0], all[1] + part.hops[1]]);
        let hops = if has_hops {
            usage.gossip_hops().or(ratio(hops, copies))
        } else {
            (front.height > 0).then_some(1.0)
        };
        let peers = match has_hops {
            true => ledger.neighbours(front.proposer, front).len(),
            false => ledger.latest_epoch().members.len() - 1,
        };
        let queued = sim.network().as_any().filter(|network| network.has_queues());
        // In a DAG all nodes send at once, so an uplink that holds it back is saturated.
        let queued = queued.filter(|_| ledger.load.own.is_none());
        let uplink = queued.and_then(|network| network.uplink(front.proposer));
        let fanout = uplink.map(|uplink| Fanout { peers, uplink });
        let (shared, observer) = sim.parts_mut();
        if end < Time::NEVER {
            shared.ledger_mut().load.generate_before(end + Span::NANOSECOND);
        }
        observer.commits_mut().finish(end, shared.ledger(), (usage, hops, fanout), add_own)
    }
}
