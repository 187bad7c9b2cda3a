//! Directs one run: the slots' clock, the users' transactions, and settling old blocks.

use std::collections::BTreeMap;

use chainsim_node::engine::{Context, Halt, NodeId, Simulation, Time};
use chainsim_node::forks::Payments;
use chainsim_node::ledger::{BlockId, LoadChange};
use chainsim_node::model::{Goal, Measurements, Position, Progress, Run, RunSetup};
use chainsim_node::network::{Carried, Usage};
use chainsim_node::voting::AnyNetwork;
use chainsim_node::{Director, Runner};
use serde_json::{Value as Json, json};

use crate::behaviour::{SILENT, conduct};
use crate::clock::{Epoch, Slot};
use crate::figures::Standing;
use crate::latest_votes::{Counting, LatestVotes};
use crate::message::{KINDS, Message};
use crate::model::GasperModel;
use crate::node::Node;
use crate::record::Recorder;
use crate::state::mean_balance;
use crate::world::World;

const EVENTS_PER_SLICE: u64 = 1 << 16;
/// Settling looks at every node and every message, so it waits for this many blocks.
const SETTLING_BATCH: usize = 16;
/// With no `stop.time`, a run ends after this many slots that bring it no nearer to its stop. It
/// waits a hundred times as long while something may still mend it.
const FUTILE_SLOTS: Slot = 10_000;
const MAX_SLOTS: Slot = 4_000_000_000;

type Sim<'a> = Simulation<Node<'a>>;

/// The moments of a slot.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Propose,
    Attest,
    Aggregate,
}

struct GasperDirector<'a> {
    model: &'a GasperModel,
    /// What comes next.
    next: (Slot, Phase),
    has_started: bool,
    txs: Option<Payments<'a>>,
    /// The nodes that are online and not silent.
    reachable: Vec<NodeId>,
    /// The balances are those of the start of the epoch.
    standing: Standing,
    /// All chains in use have the same state in this epoch.
    settled: Epoch,
    /// It settles when the tree holds this many blocks.
    settles_at: usize,
    /// Without `stop.time`: the part of the front that the stop waits for, its value, and since when.
    awaited: Option<(usize, u64, Slot)>,
}

pub(crate) fn start<'a>(model: &'a GasperModel, setup: RunSetup<'a>) -> Box<dyn Run + 'a> {
    let (seed, plain, stop, environment) =
        (setup.seed, setup.plain, setup.plan.stop, &model.environment);
    let conduct = model.behaviours.iter().map(conduct).collect();
    let network = AnyNetwork::open(&environment.network, conduct, seed, plain);
    let world = World::new(model, seed, plain);
    let (recorder, no_votes) = (Recorder::new(&world, setup), LatestVotes::empty(&world));
    let count = model.roster().len();
    let faces = NodeId::all(count).flat_map(|node| network.faces(node)).count();
    let nodes = (0..faces).map(|face| Node::new(face >= count, no_votes.clone())).collect();
    let mut sim = environment.simulation(nodes, network, (world, recorder), seed);
    NodeId::all(count).for_each(|node| sim.act(node, Node::subscribe));
    let mut director = GasperDirector {
        model,
        next: (0, Phase::Propose),
        has_started: false,
        txs: model.workload().map(|workload| Payments::new(workload, model.capacity(), seed)),
        reachable: Vec::new(),
        standing: Standing::default(),
        settled: 0,
        settles_at: if plain { usize::MAX } else { SETTLING_BATCH },
        awaited: stop.time.is_none().then(|| (usize::from(stop.blocks.is_none()), 0, 0)),
    };
    director.count_online(&mut sim);
    Runner::boxed(environment, sim, director)
}

impl<'a> GasperDirector<'a> {
    fn next_phase(&self) -> Time {
        let (settings, start) = (&self.model.settings, self.model.clock().start(self.next.0));
        match self.next.1 {
            Phase::Propose => start,
            Phase::Attest => start + settings.attest_at(),
            Phase::Aggregate => start + settings.aggregate_at(),
        }
    }

    fn next_tx(&self) -> Time {
        self.txs.as_ref().map_or(Time::NEVER, |txs| txs.source.due())
    }

    /// The slot that has last begun.
    fn slot(&self) -> Slot {
        self.next.0.saturating_sub((self.next.1 == Phase::Propose).into())
    }

    fn witnesses<'s>(&self, sim: &'s Sim<'a>) -> impl Iterator<Item = (NodeId, &'s Node<'a>)> {
        let nodes = NodeId::all(self.model.roster().len());
        nodes.filter(|node| self.model.is_witness[node.index()]).map(|node| (node, sim.node(node)))
    }

    fn count_online(&mut self, sim: &mut Sim<'a>) {
        let online = NodeId::all(self.model.roster().len()).filter(|&node| sim.is_online(node));
        let audience = online.clone().count() as u32;
        self.reachable =
            online.filter(|node| self.model.behaviours[node.index()] != SILENT).collect();
        if let Some(txs) = &mut self.txs {
            txs.source.set_creators(&self.reachable, &self.model.environment.network.tx_weights());
        }
        let honest = self.witnesses(sim).filter(|&(node, _)| sim.is_online(node)).count() as u32;
        let recorder = sim.parts_mut().1;
        recorder.spreads.set_audience(audience);
        recorder.honest_nodes = honest;
    }

    fn tell_all(sim: &mut Sim<'a>, action: impl Fn(&mut Node<'a>, &mut Context<Node<'a>>)) {
        for node in NodeId::all(sim.node_count()) {
            if sim.is_online(node) {
                sim.act(node, &action);
            }
        }
    }

    fn start_slot(&mut self, sim: &mut Sim<'a>, slot: Slot) {
        let (now, clock, height) = (sim.now(), self.model.clock(), sim.observer().front[0]);
        sim.shared().counting.with(Counting::forget);
        Self::tell_all(sim, |node, cx| node.start_slot(slot, cx));
        sim.parts_mut().0.board.forget_before(now);
        let mut has_leaked = false;
        if clock.starts_epoch(slot) {
            let state = sim.shared().state(self.main_tip(sim), clock.epoch(slot));
            has_leaked = state.has_leaked;
            self.standing.balance_eth = mean_balance(&state.seats);
            self.standing.ejected = state.ejected;
            sim.shared().prune_states(self.settled);
        }
        if slot > 0 {
            sim.parts_mut().1.count_slot(now, height, has_leaked);
        }
        self.sample(sim);
        if sim.shared().store.tree.held() >= self.settles_at {
            self.settle(sim);
        }
    }

    /// While no honest node is up, finality stands where it stood.
    fn sample(&mut self, sim: &mut Sim<'a>) {
        let live = self.witnesses(sim).filter(|&(node, _)| sim.is_online(node));
        let held = live.map(|(_, node)| node.store.checkpoints).reduce(|mut latest, own| {
            latest.update(own);
            latest
        });
        if let Some(held) = held {
            self.standing.justified = held.justified.epoch;
            self.standing.finalised = held.finalised.epoch;
        }
        let (now, epoch) = (sim.now(), self.model.clock().epoch(self.slot()));
        sim.parts_mut().1.sample(now, epoch, self.standing);
    }

    /// The head that most live honest stake holds. A child of the present slot counts too if one
    /// of those nodes has it, as it is still spreading.
    fn main_tip(&self, sim: &Sim<'a>) -> BlockId {
        let (world, mut support) = (sim.shared(), BTreeMap::<u32, [u64; 2]>::new());
        for (id, node) in self.witnesses(sim) {
            let ([stake, nodes], is_live) =
                (support.entry(node.head.number()).or_default(), sim.is_online(id));
            *stake += u64::from(is_live) * u64::from(world.validators.count_of(id));
            *nodes += u64::from(is_live);
        }
        let heads = support.iter().map(|(&number, &support)| (BlockId::of_number(number), support));
        let rank =
            |&(head, support): &(BlockId, _)| (support, world.height(head), world.facts(head).hash);
        let most = heads.clone().max_by_key(rank).map_or(world.store.tree.root(), |head| head.0);
        let is_spreading = |&(head, [_, nodes]): &(BlockId, [u64; 2])| {
            nodes > 0
                && world.facts(head).slot == self.slot()
                && world.store.tree.parent(head) == most
        };
        heads.filter(is_spreading).max_by_key(rank).map_or(most, |head| head.0)
    }

    /// Counts and drops the blocks that no state in use needs.
    fn settle(&mut self, sim: &mut Sim<'a>) {
        let (world, mut txs_in_flight) = (sim.shared(), Vec::new());
        let in_flight = sim.pending_messages().filter_map(|message| match message {
            Message::Request(request) => Some(request.head),
            Message::Tx(tx) => {
                txs_in_flight.push(*tx);
                None
            }
            _ => None,
        });
        let at_nodes = sim.nodes().flat_map(|node| {
            let held = [node.store.checkpoints, node.store.unrealised];
            let blocks =
                held.into_iter().flat_map(|both| [both.justified.block, both.finalised.block]);
            blocks.chain([node.head]).chain(node.owed_heads())
        });
        let shared = at_nodes
            .chain(in_flight)
            .reduce(|one, other| world.store.tree.common_ancestor(one, other));
        let shared = shared.expect("there is a node");
        // The state of this epoch stays, and the next needs the votes of the one before.
        self.settled = world.clock.epoch(world.facts(shared).slot);
        world.state(shared, self.settled);
        let root = world.checkpoint(shared, self.settled.saturating_sub(1)).block;
        let (world, recorder) = sim.parts_mut();
        if root != world.store.tree.root() {
            recorder.settle(world, root, Some(root));
            recorder.spreads.drop_before(root);
        }
        let txs = world.store.drop_before(root, txs_in_flight);
        txs.into_iter().for_each(|(_, transfer, fate)| recorder.settle_tx(&transfer, fate));
        let held = world.store.tree.held();
        self.settles_at = held + SETTLING_BATCH.max(held / 2);
    }

    fn make_tx(&mut self, sim: &mut Sim<'a>) {
        let (now, (world, recorder)) = (sim.now(), sim.parts_mut());
        let (Some(txs), Some(pools)) = (&mut self.txs, &mut world.store.pools) else { return };
        let (tx, sender, is_taken) = txs.make(&self.reachable, (now, recorder.front[0] + 1), pools);
        if is_taken {
            sim.act(sender, |node, cx| node.submit(tx, cx));
        }
    }

    fn has_stalled(&mut self, front: [u64; 2], goal: Goal) -> bool {
        let (slot, patience) = (self.slot(), if goal.before < Time::NEVER { 100 } else { 1 });
        self.awaited.as_mut().is_some_and(|(part, reached, since)| {
            if std::mem::replace(reached, front[*part]) < front[*part] {
                *since = slot;
            }
            slot - *since > FUTILE_SLOTS * patience
        })
    }
}

impl<'a> Director for GasperDirector<'a> {
    type Node = Node<'a>;

    fn start(&mut self, _: &mut Sim<'a>) {
        self.has_started = true;
    }

    fn position(&self, sim: &Sim<'a>) -> Position {
        let [height, txs] = sim.observer().front;
        Position::new(sim.now(), height, txs)
    }

    fn prepare(&mut self, sim: &mut Sim<'a>, goal: Goal) -> Option<Progress> {
        sim.parts_mut().1.goal = [goal.height, goal.transactions];
        if self.has_stalled(sim.observer().front, goal) {
            return Some(Progress::Stalled);
        }
        let too_long = (self.slot() > MAX_SLOTS).then(|| format!("it passed {MAX_SLOTS} slots"));
        too_long.or(sim.shared().store.overload()).map(Progress::Overloaded)
    }

    fn run_before(&mut self, sim: &mut Sim<'a>, limit: Time, allowed: u64) -> Halt {
        sim.run_before(limit, allowed.min(EVENTS_PER_SLICE))
    }

    fn due(&self, _: &Sim<'a>, _: Goal) -> Time {
        self.next_phase().min(self.next_tx())
    }

    fn fire(&mut self, sim: &mut Sim<'a>) -> bool {
        if self.next_tx() <= self.next_phase() {
            self.make_tx(sim);
            return true;
        }
        let (slot, phase) = self.next;
        self.next = match phase {
            Phase::Propose => (slot, Phase::Attest),
            Phase::Attest if self.model.settings.pooled_delay().is_none() => {
                (slot, Phase::Aggregate)
            }
            _ => (slot + 1, Phase::Propose),
        };
        match phase {
            Phase::Propose => self.start_slot(sim, slot),
            Phase::Attest => Self::tell_all(sim, Node::attest),
            Phase::Aggregate => Self::tell_all(sim, Node::aggregate),
        }
        !sim.observer().is_at_goal()
    }

    fn may_wake(&self) -> bool {
        true
    }

    fn set_online(&mut self, sim: &mut Sim<'a>, nodes: &[NodeId], is_online: bool) {
        let faces = Vec::from_iter(nodes.iter().flat_map(|&node| sim.network().faces(node)));
        faces.iter().for_each(|&face| sim.set_online(face, is_online));
        self.count_online(sim);
        if is_online && self.has_started {
            let (now, slot) = (sim.now(), self.slot());
            nodes.iter().for_each(|&node| sim.parts_mut().1.note_recovery(node, now));
            faces.into_iter().for_each(|face| sim.act(face, |node, cx| node.recover(slot, cx)));
        }
    }

    fn change_load(&mut self, sim: &mut Sim<'a>, change: LoadChange) {
        self.txs.iter_mut().for_each(|txs| txs.source.change(change, sim.now()));
    }

    fn describe(&self, sim: &Sim<'a>, id: NodeId) -> Json {
        let (node, world) = (sim.node(id), sim.shared());
        json!({
            "head": node.head.number(),
            "height": world.height(node.head),
            "justified_epoch": node.store.checkpoints.justified.epoch,
            "finalised_epoch": node.store.checkpoints.finalised.epoch,
            "validators": world.validators.count_of(id),
            "withheld": node.withheld().len(),
        })
    }

    fn describe_message(&self, _: &Sim<'a>, message: &Message) -> Json {
        json!({"kind": KINDS[usize::from(message.kind())], "block": message.block().map(BlockId::number)})
    }

    fn finish(mut self, mut sim: Sim<'a>, usage: Usage) -> Measurements {
        let (tip, end) = (self.main_tip(&sim), sim.now());
        let state = sim.shared().state(tip, self.model.clock().epoch(self.slot()));
        self.standing.balance_eth = mean_balance(&state.seats);
        self.standing.ejected = state.ejected;
        self.sample(&mut sim);
        let (mut world, mut recorder) = sim.into_parts();
        recorder.settle(&mut world, tip, None);
        if let Some(pools) = world.store.pools.take() {
            pools.finish(|_, transfer, fate| recorder.settle_tx(transfer, fate));
        }
        recorder.finish(end, (&state, &world), usage)
    }
}
