//! One run of a custom protocol.

use chainsim_engine::{Halt, NodeId, Simulation, Threads, Time};
use chainsim_model::{Events, Fault, Goal, Measurements, Position, Progress, Run, RunSetup, Step};

use super::family::CustomModel;
use super::wiring::Blueprint;
use super::{Custom, Event, Recorder, World};

const EVENTS_PER_SLICE: u64 = 1 << 16;
const MAX_WAITING_EVENTS: usize = 50_000_000;
/// For each node, so that all can hear from all. A run that passes it is in a loop of no delay.
const MAX_EVENTS_AT_ONE_INSTANT: u64 = 100_000;

pub(super) struct CustomRun<'a, P: Custom> {
    model: &'a CustomModel<P>,
    sim: Simulation<P>,
    events: Events<'a, Event>,
    /// When the clock last moved, and about how many events have run since.
    instant: (Time, u64),
}

impl<'a, P: Custom> CustomRun<'a, P> {
    pub(super) fn new(model: &'a CustomModel<P>, setup: RunSetup<'a>) -> Self {
        let (count, seed) = (model.roster.len(), setup.seed);
        let recorder = Recorder::new(P::MEASURES, count, &setup);
        let world = World {
            settings: model.settings.clone(),
            roster: model.roster.clone(),
            is_counting: setup.plan.waits_for_a_count(),
            is_watched: recorder.shown.is_some() || setup.focus.is_some(),
        };
        let threads = if world.is_counting { Threads::ONE } else { setup.threads };
        let nodes = NodeId::all(count).map(|node| P::new(node, &world)).collect();
        let network = P::Network::open(&model.network, seed, setup.plain);
        let mut sim = Simulation::new(nodes, network, world, recorder, seed).with_threads(threads);
        NodeId::all(count).for_each(|node| sim.act(node, P::start));
        Self {
            model,
            sim,
            events: Events::new(setup.trace, setup.observers),
            instant: (Time::ZERO, 0),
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
        } else if self.sim.pending_events() > MAX_WAITING_EVENTS {
            Some(format!("more than {MAX_WAITING_EVENTS} messages and timers were waiting"))
        } else {
            None
        }
    }
}

impl<P: Custom> Run for CustomRun<'_, P> {
    fn position(&self) -> Position {
        let recorder = self.sim.observer();
        Position::new(self.sim.now(), recorder.height(), recorder.confirmed())
    }

    fn advance(&mut self, goal: Goal) -> Progress {
        let (allowed, before) = (EVENTS_PER_SLICE.min(goal.events), self.position());
        let halt = match self.sim.is_divided() {
            true => self.sim.run_apart(goal.before, allowed, Vec::new(), |_, (), _| {}),
            false => self.sim.run_before(goal.before, allowed),
        };
        self.hand_out_events();
        let was_cut_short =
            halt != Halt::Paused || self.sim.shared().is_counting && self.position() != before;
        self.overload(if was_cut_short { 1 } else { allowed })
            .map_or(Progress::Halted(halt), Progress::Overloaded)
    }

    fn skip_to(&mut self, time: Time) {
        self.sim.skip_to(time);
    }

    fn is_idle(&self) -> bool {
        self.sim.is_idle()
    }

    fn assign(&mut self, assignments: &[usize]) {
        for network in self.sim.networks_mut() {
            let changes = assignments.iter().filter_map(|&index| self.model.network.change(index));
            changes.for_each(|change| network.assign(change));
        }
    }

    fn drift(&mut self, drift: chainsim_model::Drift) {
        if let chainsim_model::Drift::Bandwidths(law) = drift {
            let change = chainsim_network::NetworkChange::redraw(law);
            self.sim.networks_mut().for_each(|network| network.assign(&change));
        }
    }

    fn inject(&mut self, fault: &Fault) {
        self.sim.networks_mut().for_each(|network| network.suffer(fault));
        let (Fault::Crash(nodes) | Fault::Recover(nodes)) = fault else { return };
        let is_online = matches!(fault, Fault::Recover(_));
        for &node in nodes {
            let was_online = self.sim.is_online(node);
            self.sim.set_online(node, is_online);
            if is_online && !was_online {
                self.sim.act(node, P::start);
            }
        }
    }

    fn finish(mut self: Box<Self>) -> Measurements {
        self.hand_out_events();
        let end = self.sim.now();
        self.sim.into_parts().2.finish(end)
    }
}
