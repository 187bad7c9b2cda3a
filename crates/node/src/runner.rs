//! One run of any protocol: its start, the timeline's changes, faults, and its own events.

use chainsim_engine::{Halt, NodeId, Privileged, Protocol, Simulation, Time};
use chainsim_ledger::LoadChange;
use chainsim_model::{
    Drift, Fault, Goal, Marks, Measurements, PendingMessage, Position, Progress, Run,
};
use chainsim_network::{NetworkChange, NetworkModel, Usage};
use serde_json::{Value as Json, json};

use crate::environment::Environment;
use crate::script::Action;

/// The most of a director's events between two looks at the stop and at Ctrl-C.
const STEPS_PER_SLICE: u64 = 32;
const MAX_NODES_IN_SHOWN_FAULTS: usize = 100_000;

type Sim<D> = Simulation<<D as Director>::Node>;

/// What acts on a protocol's nodes from outside: slots, users, operators. Unlike a node, it sees
/// and changes the whole run.
pub trait Director: Sized {
    /// The protocol.
    type Node: Protocol<Network: NetworkModel>;

    /// With more messages and timers waiting, the run ends as overloaded, before memory does.
    const MAX_WAITING: usize = 50_000_000;

    /// Called once, after the timeline's entries for time zero.
    fn start(&mut self, _sim: &mut Sim<Self>) {}

    /// How far the run has come.
    fn position(&self, sim: &Sim<Self>) -> Position;

    /// Called before each slice of events. It may end the slice at once.
    fn prepare(&mut self, sim: &mut Sim<Self>, goal: Goal) -> Option<Progress>;

    /// Runs some events before a limit, but no more than are `allowed`.
    fn run_before(&mut self, sim: &mut Sim<Self>, limit: Time, allowed: u64) -> Halt;

    /// When its own next event is.
    fn due(&self, _sim: &Sim<Self>, _goal: Goal) -> Time {
        Time::NEVER
    }

    /// Makes the event that is due. Returns whether the slice may go on.
    fn fire(&mut self, _sim: &mut Sim<Self>) -> bool {
        true
    }

    /// Whether its events may get a run going whose queue is empty.
    fn may_wake(&self) -> bool {
        false
    }

    /// Takes nodes offline that were up, or brings nodes back that were down.
    fn set_online(&mut self, sim: &mut Sim<Self>, nodes: &[NodeId], is_online: bool);

    /// The node that the timeline calls the proposer, in a family that has rounds.
    fn proposer(&mut self, _sim: &mut Sim<Self>) -> Option<NodeId> {
        None
    }

    /// The links are about to change, or to get a fault.
    fn before_links_change(&mut self, _sim: &mut Sim<Self>) {}

    /// The links have got a fault, or lost one.
    fn after_link_fault(&mut self, _sim: &mut Sim<Self>, _fault: &Fault) {}

    /// Changes the load from now on.
    fn change_load(&mut self, sim: &mut Sim<Self>, change: LoadChange);

    /// Makes the family's own changes among these assignments of the timeline.
    fn assign(&mut self, _sim: &mut Sim<Self>, _assignments: &[usize]) {}

    /// What there is to see of a node, as an object.
    fn describe(&self, _sim: &Sim<Self>, _node: NodeId) -> Json {
        json!({})
    }

    /// What there is to see of a message.
    fn describe_message(
        &self,
        _sim: &Sim<Self>,
        _message: &<Self::Node as Protocol>::Message,
    ) -> Json {
        Json::Null
    }

    /// Ends the run at the present time.
    fn finish(self, sim: Sim<Self>, usage: Usage) -> Measurements;
}

/// Why a node is offline.
#[derive(Clone, Copy, Default, PartialEq)]
struct Outages {
    by_timeline: bool,
    /// Those of a file may overlap.
    by_file: u32,
}

/// Runs a simulation under its director.
pub struct Runner<'a, D: Director> {
    environment: &'a Environment,
    sim: Sim<D>,
    director: D,
    has_started: bool,
    /// What is left of `conditions.file`.
    script: &'a [(Time, NodeId, Action)],
    /// By node; empty until one crashes.
    outages: Vec<Outages>,
    crashed_proposers: Vec<NodeId>,
    marks: Marks,
    /// Those that have taken effect, for the replay, and how many more nodes they may name.
    faults: (Vec<(Time, Fault)>, usize),
}

impl<'a, D: Director + 'a> Runner<'a, D> {
    /// A run at time zero.
    pub fn boxed(environment: &'a Environment, sim: Sim<D>, director: D) -> Box<dyn Run + 'a> {
        Box::new(Self {
            environment,
            sim,
            director,
            has_started: false,
            script: &environment.script.actions,
            outages: Vec::new(),
            crashed_proposers: Vec::new(),
            marks: Marks::default(),
            faults: (Vec::new(), MAX_NODES_IN_SHOWN_FAULTS),
        })
    }

    fn note_fault(&mut self, fault: &Fault) {
        let (faults, room) = &mut self.faults;
        *room = room.saturating_sub(1 + fault.size());
        faults.extend((*room > 0).then(|| (self.sim.now(), fault.clone())));
    }

    fn change_links(&mut self, change: &NetworkChange) {
        self.director.before_links_change(&mut self.sim);
        self.sim.networks_mut().for_each(|network| network.apply_change(change));
    }

    /// Returns whether any node has come or gone.
    fn change_outages(
        &mut self,
        nodes: &[NodeId],
        is_online: bool,
        change: impl Fn(&mut Outages),
    ) -> bool {
        self.outages.resize(self.environment.roster().len(), Outages::default());
        let mut changed = nodes.to_vec();
        changed.retain(|node| {
            let outages = &mut self.outages[node.index()];
            let was_online = *outages == Outages::default();
            change(outages);
            was_online != (*outages == Outages::default())
        });
        if !changed.is_empty() {
            for network in self.sim.networks_mut() {
                changed.iter().for_each(|&node| network.set_online(node, is_online));
            }
            self.director.set_online(&mut self.sim, &changed, is_online);
            self.note_fault(&if is_online { Fault::Recover } else { Fault::Crash }(
                changed.clone(),
            ));
            self.wake_network();
        }
        !changed.is_empty()
    }

    /// Lets a transport that acts for its nodes answer a change from outside.
    fn wake_network(&mut self) {
        self.sim.act(NodeId(0), |_, cx| cx.pass_on());
    }

    fn next_scripted(&self) -> Time {
        self.script.first().map_or(Time::NEVER, |action| action.0)
    }

    /// Plays the file's actions up to now.
    fn play_script(&mut self) {
        while self.next_scripted() <= self.sim.now()
            && let Some(&(now, node, action)) = self.script.split_off_first()
        {
            let (has_changed, word) = match action {
                Action::Bandwidth(bandwidth) => {
                    self.change_links(&NetworkChange::bandwidth(node, bandwidth));
                    continue;
                }
                Action::Crash => {
                    (self.change_outages(&[node], false, |of| of.by_file += 1), "crash")
                }
                Action::Recover => {
                    (self.change_outages(&[node], true, |of| of.by_file -= 1), "recover")
                }
            };
            if has_changed {
                let name = self.environment.roster().name(node);
                self.marks.add(now, self.position().front, || format!("{word} {name}"));
            }
        }
    }

    fn run_slice(&mut self, goal: Goal) -> Progress {
        let Self { sim, director, .. } = self;
        let stored: usize = sim.networks().map(NetworkModel::stored_copies).sum();
        if stored + sim.pending_events() > D::MAX_WAITING {
            let cause = format!("more than {} messages and timers were waiting", D::MAX_WAITING);
            return Progress::Overloaded(cause);
        } else if let Some(progress) = director.prepare(sim, goal) {
            return progress;
        }
        for _ in 0..STEPS_PER_SLICE.min(goal.events) {
            let due = director.due(sim, goal);
            let halt = director.run_before(sim, due.min(goal.before), goal.events);
            if halt == Halt::Paused || due == Time::NEVER {
                return Progress::Halted(halt);
            } else if due >= goal.before {
                return Progress::Halted(Halt::Limit);
            }
            sim.skip_to(due);
            if !director.fire(sim) {
                break;
            }
        }
        Progress::Halted(Halt::Paused)
    }
}

impl<'a, D: Director + 'a> Run for Runner<'a, D> {
    fn position(&self) -> Position {
        self.director.position(&self.sim)
    }

    fn advance(&mut self, goal: Goal) -> Progress {
        if !self.has_started && goal.before == Time::ZERO {
            return Progress::Halted(Halt::Limit);
        } else if !self.has_started {
            self.play_script();
            self.has_started = true;
            self.director.start(&mut self.sim);
        }
        let (scripted, mut nearer) = (self.next_scripted(), goal);
        nearer.before = goal.before.min(scripted);
        match self.run_slice(nearer) {
            Progress::Halted(Halt::Limit | Halt::Empty) if scripted < goal.before => {
                self.sim.skip_to(scripted);
                self.play_script();
                Progress::Halted(Halt::Paused)
            }
            Progress::Halted(Halt::Empty) if scripted < Time::NEVER => {
                Progress::Halted(Halt::Limit)
            }
            progress => progress,
        }
    }

    fn skip_to(&mut self, time: Time) {
        self.sim.skip_to(time);
    }

    fn is_idle(&self) -> bool {
        self.has_started
            && self.script.is_empty()
            && !self.director.may_wake()
            && self.sim.is_idle()
    }

    fn assign(&mut self, assignments: &[usize]) {
        for &index in assignments {
            if let Some(change) = self.environment.network.change(index) {
                self.change_links(change);
            } else if let Some(change) = self.environment.load_change(index) {
                self.director.change_load(&mut self.sim, change);
            }
        }
        self.director.assign(&mut self.sim, assignments);
        self.wake_network();
    }

    fn inject(&mut self, fault: &Fault) {
        let (nodes, is_down) = match fault {
            Fault::Crash(nodes) => (nodes.clone(), true),
            Fault::Recover(nodes) => (nodes.clone(), false),
            Fault::CrashProposer => {
                let proposer = self.director.proposer(&mut self.sim);
                self.crashed_proposers.extend(proposer);
                (Vec::from_iter(proposer), true)
            }
            Fault::RecoverProposers => (std::mem::take(&mut self.crashed_proposers), false),
            _ => {
                self.director.before_links_change(&mut self.sim);
                self.sim.networks_mut().for_each(|network| network.apply_fault(fault));
                self.note_fault(fault);
                self.wake_network();
                return self.director.after_link_fault(&mut self.sim, fault);
            }
        };
        self.change_outages(&nodes, !is_down, |outages| outages.by_timeline = is_down);
    }

    fn drift(&mut self, drift: Drift) {
        match drift {
            Drift::Bandwidths(law) => self.change_links(&NetworkChange::redraw(law)),
            Drift::Load(rate, size) => {
                self.director.change_load(&mut self.sim, LoadChange::Size(size));
                self.director.change_load(&mut self.sim, LoadChange::Rate(rate));
            }
        }
    }

    fn describe(&self, node: NodeId) -> Json {
        let mut all =
            serde_json::Map::from_iter([("online".into(), self.sim.is_online(node).into())]);
        if let Json::Object(own) = self.director.describe(&self.sim, node) {
            all.extend(own);
        }
        all.into()
    }

    fn pending_messages(&self) -> Vec<PendingMessage> {
        PendingMessage::all(&self.sim, |message| self.director.describe_message(&self.sim, message))
    }

    fn finish(self: Box<Self>) -> Measurements {
        let usage = NetworkModel::usage(&Vec::from_iter(self.sim.networks()), self.sim.now());
        let mut measured = self.director.finish(self.sim, usage);
        measured.scene.locations = self.environment.network.locations();
        measured.scene.faults = self.faults.0;
        for mark in self.marks.iter() {
            measured.scene.marks.add(mark.time, mark.height, || mark.text.clone());
        }
        measured
    }
}
