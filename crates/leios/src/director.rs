//! Directs one run: the slots and the transactions, which come from outside the nodes.

use std::marker::PhantomData;

use chainsim_node::engine::{ExternalEvent, Halt, NodeId, Simulation, Span, Time};
use chainsim_node::ledger::LoadChange;
use chainsim_node::model::{Fault, Goal, Measurements, Position, Progress, Run, RunSetup};
use chainsim_node::network::{Peer, Relay, Usage, Wire};
use chainsim_node::{Director, Runner};
use serde_json::{Value as Json, json};

use crate::channels::{Cargo, channels};
use crate::model::LeiosModel;
use crate::node::{Birth, Cx, Node, Rules};
use crate::partitions::Partitions;
use crate::record::{PREFIXES, Recorder};
use crate::seen::Seen;
use crate::shared::Shared;
use crate::source::Source;
use crate::store::{Kind, RbId, TxId};

const EVENTS_PER_SLICE: u64 = 1 << 18;
/// About how many deliveries the transactions of one stretch on several threads may cause.
const DELIVERIES_PER_STRETCH: usize = 200_000;
const MAX_TXS: usize = 200_000_000;

type Sim<'a, R> = Simulation<Node<'a, R>>;

pub(crate) struct LeiosDirector<'a, R> {
    model: &'a LeiosModel,
    source: Source<'a>,
    partitions: Partitions<'a>,
    next_slot: u64,
    /// As in sim-rs, events at this very time do not run.
    stop: Time,
    /// When the RBs that are being made will be done.
    rbs_due: Vec<Time>,
    /// The links that were severed before the latest fault.
    severed: Vec<Peer>,
    rules: PhantomData<R>,
}

fn live_nodes<R: Rules>(sim: &Sim<'_, R>) -> Vec<NodeId> {
    NodeId::all(sim.node_count()).filter(|&node| sim.is_online(node)).collect()
}

fn hand_in<'a, R: Rules>(node: &mut Node<'a, R>, tx: TxId, cx: &mut Cx<'a, R>) {
    cx.observe(Seen::Generated { kind: Kind::Tx, id: tx.0 });
    R::take_tx(node, tx, Peer::NONE, cx);
}

/// Keeps the RBs that only crashed nodes hold off the main chain, unless all have crashed.
fn choose_main_chain<R: Rules>(sim: &mut Sim<'_, R>) {
    let (store, live) = (&sim.shared().store, live_nodes(sim));
    let is_lost = |&rb: &RbId| {
        !sim.is_online(store[rb].producer)
            && !live.iter().any(|&node| sim.network_of(node).holds(node, rb.item()))
    };
    if !live.is_empty() {
        let lost = (0..store.rbs.len() as u32).map(RbId).filter(is_lost).collect();
        let (shared, recorder) = sim.parts_mut();
        recorder.choose_chain(&lost, &shared.store);
    }
}

impl<'a, R: Rules> LeiosDirector<'a, R> {
    pub(crate) fn run(model: &'a LeiosModel, setup: RunSetup<'a>) -> Box<dyn Run + 'a> {
        let LeiosModel { environment, parameters, .. } = model;
        let (topology, seed, threads) =
            (&environment.network.topology, setup.seed, setup.threads.clone());
        let mesh = environment.network.mesh(parameters.grain, seed, setup.plain);
        let total_stake = topology.sites.iter().map(|site| site.stake).sum();
        let birth = |node| Birth {
            node,
            seed,
            parameters,
            topology,
            total_stake,
            consumers: mesh.consumers(node).len(),
        };
        let nodes = NodeId::all(topology.sites.len()).map(birth).map(Node::new).collect();
        let is_reliable = !setup.has_faults && parameters.partitions.is_empty();
        let relay = Relay::new(mesh, channels(parameters, is_reliable));
        let mut director = Self {
            model,
            source: Source::new(&parameters.tx, topology, environment.workload.as_ref(), seed),
            partitions: Partitions::new(&parameters.partitions),
            next_slot: 0,
            stop: setup.plan.stop.time.map_or(Time::NEVER, |time| time.time()),
            rbs_due: Vec::new(),
            severed: Vec::new(),
            rules: PhantomData,
        };
        let state = (Shared::new(parameters, topology), Recorder::new(parameters, topology, setup));
        let sim = environment
            .simulation(nodes, relay, state, seed)
            .with_grain(parameters.grain)
            .with_threads(threads);
        director.choose_creators(&sim);
        Runner::boxed(environment, sim, director)
    }

    fn choose_creators(&mut self, sim: &Sim<'a, R>) {
        if let Some(source) = self.source.common(sim.now()) {
            source.set_creators(&live_nodes(sim), &self.model.environment.network.tx_weights());
        }
    }

    /// Stores the transaction that is due. Its node has yet to take it.
    fn make_tx(&mut self, sim: &mut Sim<'a, R>, time: Time) -> Option<ExternalEvent<TxId>> {
        let (origin, task) = self.source.make(time, &mut sim.parts_mut().0.store);
        let node = if sim.is_online(origin) {
            origin
        } else {
            self.source.other_origin(&live_nodes(sim))?
        };
        Some(ExternalEvent { time, node, task })
    }

    fn start_slot(&mut self, sim: &mut Sim<'a, R>) {
        let (slot, now) = (self.next_slot, sim.now());
        self.next_slot += 1;
        self.rbs_due.retain(|&due| due >= now);
        let (shared, recorder) = sim.parts_mut();
        recorder.start_slot(now, slot, &shared.store);
        for id in NodeId::all(sim.node_count()) {
            let is_online = sim.is_online(id);
            sim.act(id, |node, cx| {
                if is_online {
                    R::start_slot(node, slot, cx)
                } else {
                    R::miss_slot(node, slot, cx)
                }
                self.rbs_due.extend(node.rb_due.take());
            });
        }
        Relay::announce_lost(sim, false);
    }

    fn change_partitions(&mut self, sim: &mut Sim<'a, R>) {
        let now = sim.now();
        while let Some((index, starts)) = self.partitions.change(now) {
            let (shared, recorder) = sim.parts_mut();
            recorder.note_partition(now, index, starts, &shared.store);
        }
        self.before_links_change(sim);
        let cuts = self.partitions.cuts();
        sim.networks_mut().for_each(|relay| relay.mesh.impose_cuts(&cuts));
        self.catch_up_over_healed_links(sim);
    }

    /// It acts only if a link is back, as that also times requests out early.
    fn catch_up_over_healed_links(&self, sim: &mut Sim<'a, R>) {
        let severed = Relay::severed(sim);
        if self.severed.iter().any(|peer| severed.binary_search(peer).is_err()) {
            Relay::announce_lost(sim, true);
        }
    }

    /// When the next slot or change of partitions is, which concern all nodes.
    fn next_for_all(&self) -> Time {
        self.slot_due().min(self.partitions.due())
    }

    fn slot_due(&self) -> Time {
        (Time::ZERO + Span::SECOND * self.next_slot).round_up(self.model.parameters.grain)
    }

    fn tx_due(&self) -> Time {
        self.source.due().round_up(self.model.parameters.grain)
    }

    /// Runs on all threads until something concerns the whole run: a slot, an RB, a new period or
    /// the limit. Returns whether there was any such stretch.
    fn run_apart(&mut self, sim: &mut Sim<'a, R>, limit: Time) -> bool {
        let (now, next_rb) = (sim.now(), self.rbs_due.iter().copied().min().unwrap_or(Time::NEVER));
        let mut until =
            limit.min(self.next_for_all()).min(next_rb).min(sim.observer().next_boundary(now));
        if until <= now {
            return next_rb <= now && self.finish_rbs(sim, limit);
        }
        let (most, mut externals) = (DELIVERIES_PER_STRETCH / sim.node_count(), Vec::new());
        let (mut made, mut latest) = (0, now);
        while let due = self.tx_due()
            && due < until
        {
            if made > most && due > latest {
                until = due;
            } else {
                externals.extend(self.make_tx(sim, due));
                made += 1;
                latest = due;
            }
        }
        let halt = sim.run_apart(until, 16 * EVENTS_PER_SLICE, externals, hand_in);
        if halt != Halt::Paused && until < limit {
            sim.skip_to(until);
        }
        halt == Halt::Paused || until < limit
    }

    /// Runs the instant at which RBs are done, on one thread. Returns whether it was its turn.
    fn finish_rbs(&mut self, sim: &mut Sim<'a, R>, limit: Time) -> bool {
        let now = sim.now();
        if limit.min(self.next_for_all()).min(self.tx_due()) <= now {
            return false;
        } else if self.run_before(sim, now + Span::NANOSECOND, u64::MAX) != Halt::Paused {
            self.rbs_due.retain(|&due| due > now);
        }
        true
    }
}

impl<'a, R: Rules> Director for LeiosDirector<'a, R> {
    type Node = Node<'a, R>;

    const MAX_WAITING: usize = 100_000_000;

    fn position(&self, sim: &Sim<'a, R>) -> Position {
        Position::new(sim.now(), sim.observer().height(), sim.observer().confirmed())
    }

    fn prepare(&mut self, sim: &mut Sim<'a, R>, goal: Goal) -> Option<Progress> {
        if sim.shared().store.txs.len() > MAX_TXS {
            return Some(Progress::Overloaded(format!("it made more than {MAX_TXS} transactions")));
        }
        (sim.is_divided() && self.run_apart(sim, goal.before.min(self.stop)))
            .then_some(Progress::Halted(Halt::Paused))
    }

    fn run_before(&mut self, sim: &mut Sim<'a, R>, limit: Time, allowed: u64) -> Halt {
        if sim.run_before(limit.min(self.stop), EVENTS_PER_SLICE.min(allowed)) != Halt::Paused {
            return Halt::Limit;
        }
        R::collude(sim);
        Halt::Paused
    }

    fn due(&self, _: &Sim<'a, R>, _: Goal) -> Time {
        Some(self.tx_due().min(self.next_for_all()))
            .filter(|&due| due < self.stop)
            .unwrap_or(Time::NEVER)
    }

    fn fire(&mut self, sim: &mut Sim<'a, R>) -> bool {
        if self.partitions.due() <= sim.now() {
            self.change_partitions(sim);
        } else if self.slot_due() < self.tx_due() {
            self.start_slot(sim);
        } else if let Some(ExternalEvent { node, task, .. }) = self.make_tx(sim, self.tx_due()) {
            sim.act(node, |node, cx| hand_in(node, task, cx));
        }
        !sim.is_divided()
    }

    /// There is always another slot.
    fn may_wake(&self) -> bool {
        true
    }

    fn set_online(&mut self, sim: &mut Sim<'a, R>, nodes: &[NodeId], is_online: bool) {
        let now = sim.now();
        for &node in nodes {
            sim.set_online(node, is_online);
            if is_online {
                sim.parts_mut().1.note_recovery(node, now);
                sim.act(node, Node::resume);
            } else {
                sim.parts_mut().1.note_crash(node);
            }
        }
        choose_main_chain(sim);
        self.choose_creators(sim);
        if is_online {
            Relay::announce_lost(sim, true);
        }
    }

    fn before_links_change(&mut self, sim: &mut Sim<'a, R>) {
        self.severed = Relay::severed(sim);
    }

    fn after_link_fault(&mut self, sim: &mut Sim<'a, R>, _: &Fault) {
        self.catch_up_over_healed_links(sim);
    }

    fn change_load(&mut self, sim: &mut Sim<'a, R>, change: LoadChange) {
        if let Some(source) = self.source.common(sim.now()) {
            source.change(change, sim.now());
        }
    }

    fn assign(&mut self, sim: &mut Sim<'a, R>, assignments: &[usize]) {
        let changes = assignments.iter().filter_map(|&index| self.model.changes[index]);
        self.source.change_load(changes, sim.now());
    }

    fn describe(&self, sim: &Sim<'a, R>, node: NodeId) -> Json {
        let (Shared { store, topology, .. }, tip) = (sim.shared(), sim.node(node).praos.tip);
        json!({
            "height": store.height(tip),
            "tip": tip.map(|rb| format!("{}-{}", store[rb].slot, topology.roster.name(store[rb].producer))),
            "stake": topology.sites[node.index()].stake,
        })
    }

    fn describe_message(&self, _: &Sim<'a, R>, wire: &Wire) -> Json {
        let (item, cargo) = (wire.item(), Cargo::of(wire.item()));
        json!({"kind": PREFIXES[cargo.kind() as usize], "header": cargo.is_header(), "step": wire.step(), "number": item.id})
    }

    fn finish(mut self, mut sim: Sim<'a, R>, usage: Usage) -> Measurements {
        choose_main_chain(&mut sim);
        let end = sim.now();
        // Every family counts those of the last instant.
        while self.model.environment.workload.is_some() && self.source.due() <= end {
            if let Some(ExternalEvent { node, task, .. }) = self.make_tx(&mut sim, end) {
                sim.act(node, |_, cx| cx.observe(Seen::Generated { kind: Kind::Tx, id: task.0 }));
            }
        }
        let vote_overhead =
            sim.networks().map(|relay| relay.overhead_bytes(Cargo::Vote as u8)).sum();
        let (shared, recorder) = sim.into_parts();
        recorder.finish(end, &shared.store, usage, vote_overhead)
    }
}
