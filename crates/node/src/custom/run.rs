//! One run of a custom protocol.

use chainsim_engine::{Halt, NodeId, Simulation, Span, Threads, Time, Transport};
use chainsim_ledger::LoadChange;
use chainsim_model::{
    Drift, Events, Fault, Goal, Measurements, Position, Progress, Run, RunSetup, Step,
};
use chainsim_network::{Busiest, NetworkChange};

use super::contract::Custom;
use super::ledger::Ledger;
use super::model::CustomModel;
use super::recorder::{Event, Recorder};
use super::wiring::Blueprint;
use super::world::World;
use crate::committee::Committee;
use crate::conduct::Conduct;
use crate::load::{Load, MAX_WAITING_TXS};

const EVENTS_PER_SLICE: u64 = 1 << 16;
const MAX_WAITING_EVENTS: usize = 50_000_000;
/// For each node, so that all can hear from all. A run that passes it is in a loop of no delay.
const MAX_EVENTS_AT_ONE_INSTANT: u64 = 100_000;

pub(super) struct CustomRun<'a, P: Custom> {
    model: &'a CustomModel<P>,
    sim: Simulation<P>,
    events: Events<'a, Event>,
    /// Nodes start after the timeline's entries for time zero.
    has_started: bool,
    /// When the clock last moved, and about how many events have run since.
    instant: (Time, u64),
}

impl<'a, P: Custom> CustomRun<'a, P> {
    pub(super) fn new(model: &'a CustomModel<P>, setup: RunSetup<'a>) -> Self {
        let (count, seed) = (model.roster.len(), setup.seed);
        let (recorder, members) =
            (Recorder::new(P::MEASURES, &model.conduct, &setup), model.roster.membership());
        let ledger = model.workload.as_ref().map(|load| Ledger::new(load, members, seed).into());
        let world = World {
            settings: model.settings.clone(),
            roster: model.roster.clone(),
            committee: Committee::new(&members.founders, &model.roster.stakes(seed), None),
            leaders: seed.dice("leaders"),
            ledger,
            is_counting: setup.plan.waits_for_a_count(),
            is_watched: recorder.shown.is_some() || setup.focus.is_some(),
        };
        let threads = if world.is_counting { Threads::ONE } else { setup.threads };
        let network = P::Network::lay_out(&model.network, &model.conduct, seed, setup.plain);
        let faces = NodeId::all(count).chain(network.equivocators().iter().copied());
        let nodes = faces.map(|node| P::new(node, &world)).collect();
        let run = Self {
            model,
            sim: Simulation::new(nodes, network, world, recorder, seed).with_threads(threads),
            events: Events::new(setup.trace, setup.observers),
            has_started: false,
            instant: (Time::ZERO, 0),
        };
        run.choose_creators();
        run
    }

    /// Acts on the transactions, if there are any, once those before now are made.
    fn with_load<R>(&self, action: impl FnOnce(&mut Load) -> R) -> Option<R> {
        let load = &mut self.sim.shared().ledger()?.load;
        load.generate_before(self.sim.now());
        Some(action(load))
    }

    /// Users send their transactions to nodes that answer, as long as there are any.
    fn choose_creators(&self) {
        self.with_load(|load| {
            let (all, conduct) = (&self.model.roster.membership().founders, &self.model.conduct);
            let answers = |node: &NodeId| {
                self.sim.is_online(*node) && conduct[node.index()] != Conduct::Silent
            };
            let live: Vec<_> = all.iter().copied().filter(answers).collect();
            let weights = self.model.network.tx_weights();
            load.source.set_creators(if live.is_empty() { all } else { &live }, &weights);
        });
    }

    fn change_load(&self, change: LoadChange) {
        self.with_load(|load| load.source.change(change, self.sim.now()));
    }

    /// The change holds for what is sent from now on.
    fn change_network(&mut self, change: impl Fn(&mut P::Network)) {
        if let Some((links, _)) = self.sim.network().links() {
            self.with_load(|load| load.keep_links(links, self.sim.now()));
        }
        self.sim.networks_mut().for_each(change);
    }

    fn set_online(&mut self, node: NodeId, is_online: bool) {
        let (now, network) = (self.sim.now(), self.sim.network());
        if self.sim.is_online(node) == is_online {
            return;
        }
        let twins =
            (self.model.roster.len()..self.sim.node_count()).map(|twin| NodeId(twin as u32));
        let twin = twins.into_iter().find(|&twin| network.identity(twin) == node);
        if is_online {
            self.sim.parts_mut().1.commits.note_recovery(node, now);
        }
        for face in [node].into_iter().chain(twin) {
            self.sim.set_online(face, is_online);
            if is_online && self.has_started {
                self.sim.act(face, P::start);
            }
        }
    }

    fn hand_out_events(&mut self) {
        let name = |node| self.model.roster.name(node).clone();
        for Step { time, node, from, kind, item, .. } in
            self.sim.parts_mut().1.shown.iter_mut().flat_map(|shown| shown.drain(..))
        {
            match from.map(name) {
                None => {
                    self.events.emit("Made", time, || Event::Made { node: name(node), kind, item })
                }
                Some(sender) => self.events.emit("Received", time, || Event::Received {
                    node: name(node),
                    sender,
                    kind,
                    item,
                }),
            }
        }
    }

    fn overload(&mut self, events: u64) -> Option<String> {
        let now = self.sim.now();
        self.instant = (now, if now == self.instant.0 { self.instant.1 + events } else { 0 });
        if self.instant.1 > MAX_EVENTS_AT_ONE_INSTANT * self.sim.node_count().max(100) as u64 {
            Some("its nodes kept acting while no time passed; give a delay or a latency".into())
        } else if self.with_load(|load| load.is_overloaded()) == Some(true) {
            Some(format!("more than {MAX_WAITING_TXS} transactions were waiting"))
        } else if self.sim.pending_events() > MAX_WAITING_EVENTS {
            Some(format!("more than {MAX_WAITING_EVENTS} messages and timers were waiting"))
        } else {
            None
        }
    }
}

impl<P: Custom> Run for CustomRun<'_, P> {
    fn position(&self) -> Position {
        let commits = &self.sim.observer().commits;
        Position::new(self.sim.now(), commits.height(), commits.periods.whole().confirmed)
    }

    fn advance(&mut self, goal: Goal) -> Progress {
        if goal.before > Time::ZERO && !std::mem::replace(&mut self.has_started, true) {
            for node in NodeId::all(self.sim.node_count()) {
                if self.sim.is_online(node) {
                    self.sim.act(node, P::start);
                }
            }
        } else if !self.has_started {
            return Progress::Halted(Halt::Limit);
        }
        let (allowed, before) = (EVENTS_PER_SLICE.min(goal.events), self.position());
        let look = self.with_load(|load| load.next_look(self.sim.now())).unwrap_or(Time::NEVER);
        let mut halt = match self.sim.is_divided() {
            true => self.sim.run_apart(goal.before, allowed, Vec::new(), |_, (), _| {}),
            false => self.sim.run_before(goal.before.min(look), allowed),
        };
        self.hand_out_events();
        let was_cut_short =
            halt != Halt::Paused || self.sim.shared().is_counting && self.position() != before;
        if halt == Halt::Limit && look < goal.before {
            self.sim.skip_to(look);
            halt = Halt::Paused;
        }
        self.overload(if was_cut_short { 1 } else { allowed })
            .map_or(Progress::Halted(halt), Progress::Overloaded)
    }

    fn skip_to(&mut self, time: Time) {
        self.sim.skip_to(time);
    }

    fn is_idle(&self) -> bool {
        self.has_started && self.sim.is_idle()
    }

    fn assign(&mut self, assignments: &[usize]) {
        let model = self.model;
        for &index in assignments {
            if let Some(change) = model.network.change(index) {
                self.change_network(|network| network.apply_change(change));
            } else if let Some(&Some(change)) = model.load_changes.get(index) {
                self.change_load(change);
            }
        }
    }

    fn drift(&mut self, drift: Drift) {
        match drift {
            Drift::Bandwidths(law) => {
                self.change_network(|network| network.apply_change(&NetworkChange::redraw(law)));
            }
            Drift::Load(rate, size) => {
                LoadChange::of_drift(rate, size).for_each(|change| self.change_load(change));
            }
        }
    }

    fn inject(&mut self, fault: &Fault) {
        self.change_network(|network| network.apply_fault(fault));
        let (Fault::Crash(nodes) | Fault::Recover(nodes)) = fault else { return };
        nodes.iter().for_each(|&node| self.set_online(node, matches!(fault, Fault::Recover(_))));
        self.choose_creators();
    }

    fn finish(mut self: Box<Self>) -> Measurements {
        self.hand_out_events();
        let end = self.sim.now();
        let (networks, world, mut recorder) = self.sim.into_parts();
        let (Some((links, hops)), Some(mut ledger)) = (networks[0].links(), world.ledger()) else {
            return recorder.finish(end, false);
        };
        ledger.load.generate_before(end + Span::NANOSECOND);
        recorder.commits.count_the_rest(&ledger);
        let mut measured = recorder.finish(end, true);
        measured.metrics.put("block_hops", hops);
        let busiest = links.usage(end).report(&world.roster, |_| true, &mut measured);
        let saturation = busiest.as_ref().and_then(Busiest::saturation);
        measured.findings.extend(busiest.filter(|_| saturation.is_some()).map(Busiest::finding));
        measured.findings.extend(recorder.commits.findings(end, &ledger, saturation));
        measured.scene.locations = self.model.network.locations();
        measured
    }
}
