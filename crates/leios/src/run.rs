//! One run: the slots and the transactions, which come from outside the nodes.

use std::collections::BTreeMap;

use chainsim_engine::{ExternalEvent, Halt, NodeId, Simulation, Span, Time};
use chainsim_ledger::LoadChange;
use chainsim_model::{
    Drift, Fault, Goal, Measurements, PendingMessage, Position, Progress, Run, RunSetup,
};
use chainsim_network::{Mesh, NetworkChange, Peer, Relay};
use serde_json::{Value as Json, json};

use crate::channels::{Cargo, channels};
use crate::family::{Change, LeiosModel};
use crate::node::{Birth, Cx, Node, Rules, Shared};
use crate::record::Recorder;
use crate::seen::Seen;
use crate::source::Source;
use crate::store::{Kind, RbId, Store, TxId};

const EVENTS_PER_SLICE: u64 = 1 << 18;
/// Slots and transactions between two pauses.
const STEPS_PER_SLICE: u64 = 32;
/// About how many deliveries the transactions of one stretch on several threads may cause.
const DELIVERIES_PER_STRETCH: usize = 200_000;
const MAX_EVENTS: usize = 100_000_000;
const MAX_TXS: usize = 200_000_000;

pub(crate) struct LeiosRun<'a, R: Rules> {
    model: &'a LeiosModel,
    sim: Simulation<Node<'a, R>>,
    source: Source<'a>,
    next_slot: u64,
    /// As in sim-rs, events at this very time do not run.
    stop: Time,
}

impl<'a, R: Rules> LeiosRun<'a, R> {
    pub(crate) fn new(model: &'a LeiosModel, setup: RunSetup<'a>) -> Self {
        let (parameters, topology) = (&model.parameters, &model.network.topology);
        let (seed, plan, threads) = (setup.seed, setup.plan, setup.threads.clone());
        let mesh = model.network.mesh(parameters.grain, seed, setup.plain);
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
        let relay = Relay::new(mesh, channels(parameters, !setup.has_faults));
        let shared = Shared {
            parameters,
            topology,
            store: Store::default(),
            tx_requests: BTreeMap::new(),
            withheld: Vec::new(),
            rbs_due: Vec::new(),
        };
        let recorder = Recorder::new(parameters, topology, setup);
        let mut run = Self {
            model,
            sim: Simulation::new(nodes, relay, shared, recorder, seed)
                .with_grain(parameters.grain)
                .with_threads(threads),
            source: Source::new(&parameters.tx, topology, model.workload.as_ref(), seed),
            next_slot: 0,
            stop: plan.stop.time.map_or(Time::NEVER, |time| time.time()),
        };
        run.choose_creators();
        run
    }

    fn choose_creators(&mut self) {
        let (live, weights) = (self.live_nodes(), self.model.network.tx_weights());
        self.source
            .common(self.sim.now())
            .into_iter()
            .for_each(|source| source.set_creators(&live, &weights));
    }

    fn change_load(&mut self, change: LoadChange) {
        let now = self.sim.now();
        self.source.common(now).into_iter().for_each(|source| source.change(change, now));
    }

    fn change_network(&mut self, change: &NetworkChange) {
        self.sim.networks_mut().for_each(|relay| relay.mesh.change(change));
    }

    /// Stores the transaction that is due. Its node has yet to take it.
    fn make_tx(&mut self, time: Time) -> Option<ExternalEvent<TxId>> {
        let (origin, task) = self.source.make(time, &mut self.sim.parts_mut().0.store);
        if self.sim.is_online(origin) {
            return Some(ExternalEvent { time, node: origin, task });
        }
        let online = self.live_nodes();
        Some(ExternalEvent { time, node: self.source.other_origin(&online)?, task })
    }

    fn start_slot(&mut self) {
        let (slot, now) = (self.next_slot, self.sim.now());
        self.next_slot += 1;
        let (shared, recorder) = self.sim.parts_mut();
        shared.rbs_due.retain(|&due| due >= now);
        recorder.start_slot(now, slot, &shared.store);
        for id in NodeId::all(self.sim.node_count()) {
            match self.sim.is_online(id) {
                true => self.sim.act(id, |node, cx| R::start_slot(node, slot, cx)),
                false => self.sim.act(id, |node, cx| R::miss_slot(node, slot, cx)),
            }
        }
        Relay::announce_lost(&mut self.sim, false);
    }

    fn slot_due(&self) -> Time {
        self.on_grain(Time::ZERO + Span::SECOND * self.next_slot)
    }

    /// Runs on all threads until something concerns the whole run: a slot, an RB, a new period or
    /// the limit. Returns whether there was any such stretch.
    fn run_apart(&mut self, limit: Time) -> bool {
        let now = self.sim.now();
        let rbs_due = &mut self.sim.parts_mut().0.rbs_due;
        let next_rb = rbs_due.iter().copied().min().unwrap_or(Time::NEVER);
        let mut until =
            limit.min(self.slot_due()).min(next_rb).min(self.sim.observer().next_boundary(now));
        if until <= now {
            return next_rb <= now && self.finish_rbs(limit);
        }
        let (most, mut externals) = (DELIVERIES_PER_STRETCH / self.sim.node_count(), Vec::new());
        let (mut made, mut latest) = (0, now);
        while let due = self.on_grain(self.source.due())
            && due < until
        {
            if made > most && due > latest {
                until = due;
            } else {
                externals.extend(self.make_tx(due));
                (made, latest) = (made + 1, due);
            }
        }
        let halt = self.sim.run_apart(until, 16 * EVENTS_PER_SLICE, externals, hand_in);
        if halt != Halt::Paused && until < limit {
            self.sim.skip_to(until);
        }
        halt == Halt::Paused || until < limit
    }

    /// Runs the instant at which RBs are done, on one thread. Returns whether it was its turn.
    fn finish_rbs(&mut self, limit: Time) -> bool {
        let now = self.sim.now();
        if limit.min(self.slot_due()).min(self.on_grain(self.source.due())) <= now {
            return false;
        }
        match self.sim.run_before(now + Span::NANOSECOND, EVENTS_PER_SLICE) {
            Halt::Paused => R::collude(&mut self.sim),
            _ => self.sim.parts_mut().0.rbs_due.retain(|&due| due > now),
        }
        true
    }

    fn crash(&mut self, node: NodeId) {
        self.sim.set_online(node, false);
        self.sim.parts_mut().1.note_crash(node);
    }

    /// Returns whether the node was down.
    fn recover(&mut self, node: NodeId) -> bool {
        let (was_down, now) = (!self.sim.is_online(node), self.sim.now());
        if was_down {
            self.sim.set_online(node, true);
            self.sim.parts_mut().1.note_recovery(node, now);
            self.sim.act(node, Node::resume);
        }
        was_down
    }

    fn live_nodes(&self) -> Vec<NodeId> {
        NodeId::all(self.sim.node_count()).filter(|&node| self.sim.is_online(node)).collect()
    }

    /// Keeps the RBs that only crashed nodes hold off the main chain, unless all have crashed.
    fn choose_main_chain(&mut self) {
        let (sim, live) = (&self.sim, self.live_nodes());
        let store = &sim.shared().store;
        let is_lost = |&rb: &RbId| {
            !sim.is_online(store[rb].producer)
                && !live.iter().any(|&node| sim.network_of(node).holds(node, rb.item()))
        };
        if !live.is_empty() {
            let lost = (0..store.rbs.len() as u32).map(RbId).filter(is_lost).collect();
            let (shared, recorder) = self.sim.parts_mut();
            recorder.choose_chain(&lost, &shared.store);
        }
    }

    /// Returns whether a link that was severed is open again.
    fn change_links(&mut self, fault: &Fault) -> bool {
        let severed = self.sim.network().mesh.severed();
        self.sim.networks_mut().for_each(|relay| relay.mesh.inject(fault));
        severed.into_iter().any(|peer| !self.sim.network().mesh.loses(peer))
    }

    fn on_grain(&self, time: Time) -> Time {
        time.round_up(self.model.parameters.grain)
    }
}

fn hand_in<'a, R: Rules>(node: &mut Node<'a, R>, tx: TxId, cx: &mut Cx<'a, R>) {
    cx.observe(Seen::Generated { kind: Kind::Tx, id: tx.0 });
    R::take_tx(node, tx, Peer::NONE, cx);
}

impl<R: Rules> Run for LeiosRun<'_, R> {
    fn position(&self) -> Position {
        let recorder = self.sim.observer();
        Position::new(self.sim.now(), recorder.height(), recorder.confirmed())
    }

    fn advance(&mut self, goal: Goal) -> Progress {
        if self.sim.pending_events() > MAX_EVENTS {
            return Progress::Overloaded(format!(
                "more than {MAX_EVENTS} messages and tasks were waiting"
            ));
        }
        if self.sim.shared().store.txs.len() > MAX_TXS {
            return Progress::Overloaded(format!("it made more than {MAX_TXS} transactions"));
        }
        let limit = goal.before.min(self.stop);
        if self.sim.is_divided() && self.run_apart(limit) {
            return Progress::Halted(Halt::Paused);
        }
        let steps = if self.sim.is_divided() { 1 } else { STEPS_PER_SLICE };
        for _ in 0..steps.min(goal.events) {
            let tx_due = self.on_grain(self.source.due());
            let next = tx_due.min(self.slot_due());
            if self.sim.run_before(next.min(limit), EVENTS_PER_SLICE.min(goal.events))
                == Halt::Paused
            {
                R::collude(&mut self.sim);
                break;
            }
            if next >= limit {
                return Progress::Halted(Halt::Limit);
            }
            self.sim.skip_to(next);
            if next != tx_due {
                self.start_slot();
            } else if let Some(ExternalEvent { node, task, .. }) = self.make_tx(next) {
                self.sim.act(node, |node, cx| hand_in(node, task, cx));
            }
        }
        Progress::Halted(Halt::Paused)
    }

    fn skip_to(&mut self, time: Time) {
        self.sim.skip_to(time);
    }

    /// There is always another slot.
    fn is_idle(&self) -> bool {
        false
    }

    fn assign(&mut self, assignments: &[usize]) {
        let (model, now) = (self.model, self.sim.now());
        for &index in assignments {
            match model.changes[index] {
                Change::Common(change) => self.change_load(change),
                Change::Network => {
                    _ = model.network.change(index).inspect(|change| self.change_network(change))
                }
                Change::Own(_) => {}
            }
        }
        let own = assignments.iter().filter_map(|&index| match model.changes[index] {
            Change::Own(change) => Some(change),
            _ => None,
        });
        self.source.change_load(own, now);
    }

    fn drift(&mut self, drift: Drift) {
        match drift {
            Drift::Bandwidths(law) => self.change_network(&NetworkChange::redraw(law)),
            Drift::Load(rate, size) => {
                LoadChange::of_drift(rate, size).for_each(|change| self.change_load(change));
            }
        }
    }

    fn inject(&mut self, fault: &Fault) {
        let live = self.live_nodes();
        let has_ended = match fault {
            Fault::Crash(nodes) => {
                nodes.iter().for_each(|&node| self.crash(node));
                false
            }
            Fault::Recover(nodes) => nodes.iter().filter(|&&node| self.recover(node)).count() > 0,
            _ => self.change_links(fault),
        };
        if self.live_nodes() != live {
            self.choose_main_chain();
            self.choose_creators();
        }
        // Only then, as it also times requests out early, and a fault may change nothing.
        if has_ended {
            Relay::announce_lost(&mut self.sim, true);
        }
    }

    fn describe(&self, node: NodeId) -> Json {
        let (store, roster) = (&self.sim.shared().store, &self.model.network.topology.roster);
        let tip = self.sim.node(node).praos.tip;
        json!({
            "online": self.sim.is_online(node),
            "height": store.height(tip),
            "tip": tip.map(|rb| format!("{}-{}", store[rb].slot, roster.name(store[rb].producer))),
            "stake": self.model.network.topology.sites[node.index()].stake,
        })
    }

    fn pending_messages(&self) -> Vec<PendingMessage> {
        PendingMessage::all(&self.sim, |wire| {
            let (item, cargo) = (wire.item(), Cargo::of(wire.item()));
            json!({"kind": crate::record::PREFIXES[cargo.kind() as usize], "header": cargo.is_header(), "step": wire.step(), "number": item.id})
        })
    }

    fn finish(mut self: Box<Self>) -> Measurements {
        self.choose_main_chain();
        let end = self.sim.now();
        // Every family counts those of the last instant.
        while self.model.workload.is_some() && self.source.due() <= end {
            if let Some(ExternalEvent { node, task, .. }) = self.make_tx(end) {
                self.sim
                    .act(node, |_, cx| cx.observe(Seen::Generated { kind: Kind::Tx, id: task.0 }));
            }
        }
        let (relays, shared, recorder) = self.sim.into_parts();
        recorder.finish(
            end,
            &shared.store,
            Mesh::usage(relays.iter().map(|relay| &relay.mesh), end),
        )
    }
}
