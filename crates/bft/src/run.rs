//! One run: advancing it, its own events, and the timeline's changes.

use std::rc::Rc;

use chainsim_engine::{Halt, NodeId, Rng, Simulation, Span, Time};
use chainsim_ledger::LoadChange;
use chainsim_model::{
    Drift, Fault, Goal, Measurements, PendingMessage, Position, Progress, Run, RunSetup,
};
use chainsim_network::{Links, NetworkChange};
use chainsim_node::{Conduct, MAX_WAITING_TXS};
use serde_json::{Value as Json, json};

use crate::block::{self, Block};
use crate::conditions::{Agenda, System};
use crate::model::{BftModel, Change};
use crate::node::{Node, Phase, Replica};
use crate::record::{Fanout, Recorder, Seen, snapshot};
use crate::world::World;
use crate::{Policy, Reconfiguration, Snapshot};

/// History is dropped between slices, so they are short.
const EVENTS_PER_SLICE: u64 = 1 << 11;
const MAX_COPIES_IN_FLIGHT: usize = 100_000_000;
const MAX_HEIGHTS_AT_ONE_INSTANT: u64 = 100_000;
const MAX_REJECTED_AT_FIRST: u64 = 1_000_000;
/// With no `stop.time`, a run ends once each node has timed out so often without a commit that
/// about this many messages are spent, within those bounds. It waits a hundred times as long
/// while something may still mend it.
const FUTILE_MESSAGES: u64 = 20_000_000;
const FUTILE_TIMEOUTS: [u64; 2] = [100, 5_000];

/// Why a node is offline.
const BY_TIMELINE: u8 = 1;
const BY_FILE: u8 = 2;

pub(crate) struct BftRun<'a> {
    model: &'a BftModel,
    sim: Simulation<Node<'a>>,
    agenda: Agenda,
    policy: Box<dyn Policy>,
    switching_draws: Rng,
    latest_snapshot: Option<Snapshot>,
    cities: Vec<Option<chainsim_model::Name>>,
    /// By node: how many of the file's outages it is in.
    file_outages: Vec<u32>,
    crashed_proposers: Vec<NodeId>,
    has_stop_time: bool,
    forgets: bool,
    /// When the clock last moved, and the height then.
    instant: (Time, u64),
}

impl<'a> BftRun<'a> {
    pub(crate) fn new(model: &'a BftModel, setup: RunSetup<'a>) -> Self {
        let (seed, stop, plain, count) =
            (setup.seed, setup.plan.stop, setup.plain, model.conduct.len());
        let mut network = model.network.links(seed, plain);
        for node in NodeId::all(count).filter(|node| model.conduct[node.index()] == Conduct::Silent)
        {
            network.set_relaying(node, false);
        }
        let genesis =
            Rc::new(Block { digest: seed.stream("genesis", 0).bits() | 1, ..Block::default() });
        let agenda = Agenda::new(model, &setup.plan.conditions);
        let mut world = World::new(model, &genesis, network.neighbours(), seed);
        world.is_watched =
            setup.trace.is_some() || !setup.observers.is_empty() || setup.focus.is_some();
        let nodes = NodeId::all(count).map(|node| Node::new(node, &genesis, &world)).collect();
        let mut run = Self {
            model,
            sim: Simulation::new(
                nodes,
                network,
                world,
                Recorder::new(model, &genesis, setup),
                seed,
            ),
            agenda,
            policy: (model.policy)(),
            switching_draws: seed.stream("switching", 0),
            latest_snapshot: None,
            cities: model.network.cities(seed),
            file_outages: vec![0; count],
            crashed_proposers: Vec::new(),
            has_stop_time: stop.time.is_some(),
            forgets: !plain,
            instant: (Time::ZERO, 0),
        };
        for (node, rng) in NodeId::all(count).zip(model.members().streams(seed, "protocol")) {
            run.sim.act(node, |_, cx| *cx.rng() = rng);
        }
        run.schedule_choice();
        run.for_each_online(|replica, cx| replica.rejoin(cx));
        run
    }

    /// The links, for a change that holds for what is sent from now on.
    fn network(&mut self) -> &mut Links {
        let (now, (world, links)) = (self.sim.now(), self.sim.shared_and_network());
        world.load.keep_links(links, now);
        // Nodes read each other's tips and one pool at once, so there is only one group.
        self.sim.networks_mut().next().expect("there is a group")
    }

    fn for_each_online(&mut self, action: impl Fn(&mut Replica, &mut crate::node::Cx<'a>) + Copy) {
        for node in NodeId::all(self.sim.node_count()) {
            if self.sim.is_online(node) {
                self.sim.act(node, |node, cx| node.for_each(cx, action));
            }
        }
    }

    fn set_outages(&mut self, nodes: &[NodeId], cause: u8, is_down: bool) {
        let now = self.sim.now();
        self.sim.parts_mut().0.load.generate_before(now);
        nodes.iter().for_each(|&node| self.set_outage(node, cause, is_down));
        self.sim.parts_mut().0.choose_creators(now);
    }

    fn set_outage(&mut self, node: NodeId, cause: u8, is_down: bool) {
        let outages = &mut self.sim.parts_mut().0.peers[node.index()].outages;
        *outages = if is_down { *outages | cause } else { *outages & !cause };
        let is_online = *outages == 0;
        if is_online != self.sim.is_online(node) {
            if cause != BY_TIMELINE {
                let (now, name) = (self.sim.now(), self.model.nodes.roster.name(node));
                let action = if is_online { "recover" } else { "crash" };
                self.sim.parts_mut().1.mark(now, || format!("{action} {name}"));
            }
            self.sim.set_online(node, is_online);
            let relays = self.sim.shared().speaks(node);
            self.sim.networks_mut().for_each(|links| links.set_relaying(node, relays));
            self.sim.act(node, |node, cx| {
                if cx.shared().has_joined(cx.node()) {
                    cx.observe(if is_online { Seen::Recovered } else { Seen::Crashed });
                }
                if is_online {
                    node.for_each(cx, Replica::recover);
                }
            });
        }
    }

    fn change_load(&mut self, change: LoadChange) {
        let (now, load) = (self.sim.now(), &mut self.sim.parts_mut().0.load);
        if load.source.differs(change) {
            load.generate_before(now);
            load.source.change(change, now);
            self.for_each_online(Replica::look_for_work);
        }
    }

    fn reconfigure(&mut self, change: Reconfiguration) {
        let (now, world) = (self.sim.now(), self.sim.parts_mut().0);
        let config = world.latest_config().changed(change);
        assert!(
            config.members.iter().all(|node| node.index() < world.peers.len()),
            "the policy chose a member that is no node"
        );
        if config == **world.latest_config() {
            return;
        }
        let (version, mut members) = (world.configs.len() as u32, config.members.clone());
        let joiners: Vec<_> =
            members.iter().copied().filter(|&node| !world.has_joined(node)).collect();
        world.publish(config, now);
        joiners.into_iter().for_each(|node| self.network().admit(node));
        self.for_each_online(|replica, cx| {
            if replica.phase == Phase::Outside {
                replica.rejoin(cx);
            }
        });
        let Some(spread) = self.model.settings.switching.spread else {
            // A node that is offline finds it when it is back.
            return NodeId::all(self.sim.node_count()).for_each(|node| {
                self.sim.act(node, |node, cx| {
                    node.for_each(cx, |replica, _| replica.state.known_config = version)
                })
            });
        };
        let rng = &mut self.switching_draws;
        rng.shuffle(&mut members);
        members.truncate(spread.share.of_rounded_up(members.len() as u64).max(1) as usize);
        members.into_iter().for_each(|node| {
            self.agenda.add(now + spread.delay.sample_span(rng), System::Tell(node, version))
        });
    }

    fn schedule_choice(&mut self) {
        if let Some(every) = self.model.settings.switching.every {
            self.agenda
                .add(self.sim.now() + every.sample_span(&mut self.switching_draws), System::Choose);
        }
    }

    fn take_snapshot(&mut self) -> Snapshot {
        let now = self.sim.now();
        self.sim.parts_mut().0.load.generate_before(now);
        snapshot(&mut self.sim, &self.cities)
    }

    fn fire(&mut self, event: System) {
        let now = self.sim.now();
        match event {
            System::Outage { node, is_down } => {
                let count = &mut self.file_outages[node.index()];
                *count = if is_down { *count + 1 } else { *count - 1 };
                self.set_outages(&[node], BY_FILE, self.file_outages[node.index()] > 0);
            }
            System::Bandwidth(node, bandwidth) => {
                self.network().change(&NetworkChange::bandwidth(node, bandwidth))
            }
            System::Snapshot => {
                let snapshot = self.take_snapshot();
                self.sim.parts_mut().1.save_snapshot(&snapshot);
                self.latest_snapshot = Some(snapshot);
                self.agenda.add(
                    now + self.model.settings.snapshots.map_or(Span::FOREVER, |every| every.0),
                    System::Snapshot,
                );
            }
            System::Choose => {
                let has_series = self.model.settings.snapshots.is_some();
                let mut snapshot = match &self.latest_snapshot {
                    Some(latest) if has_series => latest.clone(),
                    _ => self.take_snapshot(),
                };
                snapshot.algorithm = self.sim.shared().latest_config().algorithm;
                let change = self.policy.choose(&snapshot, &mut self.switching_draws);
                self.reconfigure(change);
                self.schedule_choice();
            }
            System::Tell(node, version) => {
                let is_online = self.sim.is_online(node);
                self.sim.act(node, |node, cx| {
                    node.for_each(cx, |replica, cx| match is_online {
                        true => replica.learn_config(version, true, cx),
                        false => {
                            replica.state.known_config = replica.state.known_config.max(version)
                        }
                    })
                });
            }
        }
    }

    /// Drops what no node's chain can need any more.
    fn forget(&mut self) {
        let (world, sim) = (self.sim.shared(), &self.sim);
        let tips = sim.nodes().flat_map(Node::replicas).map(|replica| &replica.state.tip);
        let height = tips.map(|tip| tip.height).min().unwrap_or(0);
        let voters = NodeId::all(sim.node_count()).filter(|&node| world.takes_part(node));
        let open = voters
            .flat_map(|node| sim.node(node).replicas())
            .map(|replica| replica.state.tip.spent.oldest_open());
        let index = open.min().unwrap_or(0);
        let (world, recorder) = self.sim.parts_mut();
        world.forget(height, index);
        recorder.checker.forget_below(height);
    }

    /// Makes the transactions of a stretch with no events. If they are too many, it moves the
    /// clock to the last one and returns false.
    fn generate_before(&mut self, time: Time) -> bool {
        let load = &mut self.sim.parts_mut().0.load;
        if time < Time::NEVER {
            load.generate_before(time);
        }
        let (is_overloaded, reached) = (load.is_overloaded(), load.source.due().min(time));
        if is_overloaded {
            self.sim.skip_to(reached);
        }
        !is_overloaded
    }

    fn overload(&mut self) -> Option<String> {
        let (now, height, load) =
            (self.sim.now(), self.sim.observer().front.height, &self.sim.shared().load);
        if now > self.instant.0 {
            self.instant = (now, height);
        }
        if load.is_overloaded() {
            Some(format!("more than {MAX_WAITING_TXS} transactions were waiting"))
        } else if load.generated() == 0 && load.refused > MAX_REJECTED_AT_FIRST {
            Some("no transaction fits in a block".into())
        } else if self.sim.network().stored_copies() + self.sim.pending_events()
            > MAX_COPIES_IN_FLIGHT
        {
            Some(format!("more than {MAX_COPIES_IN_FLIGHT} messages were in flight"))
        } else if height - self.instant.1 > MAX_HEIGHTS_AT_ONE_INSTANT {
            Some("blocks took no time at all; give a `block-interval` or a latency".into())
        } else {
            None
        }
    }

    fn has_given_up(&self, goal: Goal) -> bool {
        let may_mend = goal.before < Time::NEVER || self.agenda.may_wake();
        let nodes = self.sim.shared().latest_config().members.len() as u64;
        let each =
            (FUTILE_MESSAGES / (nodes * nodes)).clamp(FUTILE_TIMEOUTS[0], FUTILE_TIMEOUTS[1]);
        !self.has_stop_time
            && self.sim.shared().timeouts > nodes * each * if may_mend { 100 } else { 1 }
    }

    /// The proposer of the round that the furthest honest node is in.
    fn proposer(&mut self) -> Option<NodeId> {
        let progress = |node: &NodeId| {
            let replica = &self.sim.node(*node).replica;
            (replica.state.tip.height, replica.consensus.round())
        };
        let node = self.sim.shared().honest().max_by_key(progress)?;
        Some(self.sim.act(node, |node, cx| node.replica.proposer(cx)))
    }
}

impl Run for BftRun<'_> {
    /// A stop waits for every honest node that is online.
    fn position(&self) -> Position {
        let (world, recorder) = (self.sim.shared(), self.sim.observer());
        let tips = world
            .honest()
            .map(|node| &world.peers[node.index()])
            .filter(|peer| peer.outages == 0)
            .map(|peer| &peer.tip);
        let last = tips.min_by_key(|tip| tip.height).unwrap_or(&recorder.front);
        Position::new(self.sim.now(), last.height, last.chain_txs)
            .led_by(recorder.front.height, recorder.round)
    }

    fn advance(&mut self, goal: Goal) -> Progress {
        if self.forgets {
            self.forget();
        }
        if let Some(cause) = self.overload() {
            return Progress::Overloaded(cause);
        } else if self.has_given_up(goal) {
            return Progress::Stalled;
        }
        self.sim.parts_mut().0.pause_at = (goal.height, goal.transactions);
        let (due, nodes) = (self.agenda.due(), self.sim.node_count() as u64);
        let full = self.sim.shared().load.next_look(self.sim.now());
        let before = due.min(goal.before).min(full);
        match self.sim.run_before(before, goal.events.min(EVENTS_PER_SLICE + 64 * nodes)) {
            Halt::Empty if !self.agenda.may_wake() => Progress::Halted(Halt::Empty),
            Halt::Paused => Progress::Halted(Halt::Paused),
            _ if !self.generate_before(before) || full < due.min(goal.before) => {
                Progress::Halted(Halt::Paused)
            }
            _ if due >= goal.before => Progress::Halted(Halt::Limit),
            _ => {
                self.sim.skip_to(due);
                self.agenda.pop().into_iter().for_each(|event| self.fire(event));
                Progress::Halted(Halt::Paused)
            }
        }
    }

    fn skip_to(&mut self, time: Time) {
        self.sim.skip_to(time);
    }

    fn is_idle(&self) -> bool {
        self.sim.is_idle() && !self.agenda.may_wake()
    }

    fn assign(&mut self, assignments: &[usize]) {
        let mut new = Reconfiguration::default();
        for &index in assignments {
            match &self.model.changes[index] {
                Change::Count { group, count } => {
                    let group = &self.model.nodes.groups[*group];
                    let members = new
                        .members
                        .get_or_insert_with(|| self.sim.shared().latest_config().members.clone());
                    members.retain(|node| {
                        !(group.first.0..group.first.0 + group.capacity).contains(&node.0)
                    });
                    members.extend(group.members().take(*count as usize));
                }
                Change::Algorithm(algorithm) => new.algorithm = Some(*algorithm),
                Change::MaxBlockSize(size) => new.max_block_bytes = Some(size.0 as u64),
                Change::BlockInterval(interval) => new.block_interval = Some(interval.0),
                Change::Load(change) => self.change_load(*change),
                Change::Network => {
                    self.model
                        .network
                        .change(index)
                        .inspect(|change| self.network().change(change));
                }
            }
        }
        self.reconfigure(new);
    }

    fn inject(&mut self, fault: &Fault) {
        let (nodes, is_down) = match fault {
            Fault::Crash(nodes) => (nodes.clone(), true),
            Fault::Recover(nodes) => (nodes.clone(), false),
            Fault::CrashProposer => {
                let proposer = self.proposer();
                self.crashed_proposers.extend(proposer);
                (Vec::from_iter(proposer), true)
            }
            Fault::RecoverProposers => (std::mem::take(&mut self.crashed_proposers), false),
            _ => return self.network().inject(fault),
        };
        self.set_outages(&nodes, BY_TIMELINE, is_down);
    }

    fn drift(&mut self, drift: Drift) {
        match drift {
            Drift::Bandwidths(law) => self.network().change(&NetworkChange::redraw(law)),
            Drift::Load(rate, size) => {
                LoadChange::of_drift(rate, size).for_each(|change| self.change_load(change));
            }
        }
    }

    fn describe(&self, node: NodeId) -> Json {
        let replica = &self.sim.node(node).replica;
        json!({
            "online": self.sim.is_online(node),
            "height": replica.state.tip.height,
            "tip": replica.state.tip.name(),
            "algorithm": replica.state.config.algorithm,
            "epoch": replica.state.tip.config,
            "round": replica.consensus.round(),
            "phase": format!("{:?}", replica.phase).to_lowercase(),
            "backlog": replica.backlog.len(),
        })
    }

    fn pending_messages(&self) -> Vec<PendingMessage> {
        PendingMessage::all(&self.sim, |message| {
            let block = (message.digest != block::NIL).then(|| block::name(message.digest));
            json!({"kind": message.kind.name(), "height": message.height, "round": message.round, "block": block})
        })
    }

    fn finish(mut self: Box<Self>) -> Measurements {
        let end = self.sim.now();
        if end < Time::NEVER {
            self.sim.parts_mut().0.generate(end);
        }
        let (links, world, proposer) =
            (self.sim.network(), self.sim.shared(), self.sim.observer().front.proposer);
        let peers = match self.model.network.has_hops() {
            true => world.neighbours(proposer).len(),
            false => world.latest_config().members.len() - 1,
        };
        let uplink = links.uplink(proposer).filter(|_| links.has_queues());
        let (usage, fanout) = (links.usage(end), uplink.map(|uplink| Fanout { peers, uplink }));
        let (_, world, recorder) = self.sim.into_parts();
        recorder.finish(end, &world, usage, fanout)
    }
}
