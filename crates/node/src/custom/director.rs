//! Directs one run of a custom protocol.

use std::sync::Arc;

use chainsim_engine::{Halt, NodeId, Simulation, Span, Threads, Time};
use chainsim_ledger::LoadChange;
use chainsim_model::{Events, Goal, Measurements, Position, Progress, Roster, Run, RunSetup, Step};
use chainsim_network::Usage;
use serde_json::Value as Json;

use super::contract::Custom;
use super::recorder::{Event, Recorder};
use super::world::World;
use crate::environment::Environment;
use crate::runner::{Director, Runner};
use crate::voting::{Blueprint, CommitRules, Commits, Conduct, Ledger, Voting};

/// For each node, so that all can hear from all. A run that passes it is in a loop of no delay.
const MAX_EVENTS_AT_ONE_INSTANT: u64 = 100_000;

/// With no `stop.time`, a DAG ends once it has stalled this many times over. It waits a hundred
/// times as long while something may still mend it.
const FUTILE_STALLS: u64 = 100;

/// A checked scenario of a custom protocol.
pub(super) struct CustomModel<P: Custom> {
    pub(super) environment: Environment,
    pub(super) settings: Arc<P::Settings>,
    pub(super) roster: Arc<Roster>,
    pub(super) conduct: Arc<[Conduct]>,
}

struct CustomDirector<'a, P: Custom> {
    model: &'a CustomModel<P>,
    voting: Voting<'a>,
    events: Events<'a, Event>,
    has_started: bool,
    /// When the clock last moved, and about how many events have run since.
    instant: (Time, u64),
    /// The run ends after this long without a commit.
    longest_stall: Option<Span>,
}

pub(super) fn start<'a, P: Custom>(
    model: &'a CustomModel<P>,
    setup: RunSetup<'a>,
) -> Box<dyn Run + 'a> {
    let CustomModel { environment, settings, roster, conduct } = model;
    let mut ledger = Ledger::new(environment, roster.clone(), conduct.clone(), setup.seed);
    if P::IS_DAG {
        ledger = ledger.with_own_pools(setup.seed);
    }
    let rules = CommitRules {
        stall_after: P::stall_after(settings),
        has_empty_blocks: P::IS_DAG,
        consensus_kinds: match P::SYNC_KINDS {
            0 => usize::MAX,
            last => P::MESSAGE_KINDS.len() - last,
        },
    };
    let recorder =
        Recorder::new(P::MEASURES, Commits::new(&setup, &ledger, rules), &ledger, &setup);
    let world = World {
        settings: settings.clone(),
        roster: roster.clone(),
        leaders: setup.seed.dice("leaders"),
        ledger,
        is_counting: setup.plan.waits_for_a_count(),
        is_watched: recorder.shown.is_some() || setup.focus.is_some(),
    };
    // A node may count a block at any moment, and the run must stop right there.
    let threads = if world.is_counting { Threads::ONE } else { setup.threads.clone() };
    let voting = Voting::new(environment, &setup);
    let (quorum, make) = (P::breaks(settings).quorum, |node, _, world: &_| P::new(node, world));
    let mut sim = voting.simulation((world, recorder), quorum, threads, make);
    voting.limit_txs(&mut sim, P::max_tx_bytes(settings, roster));
    let may_run_for_ever = P::IS_DAG && setup.plan.stop.time.is_none();
    let longest_stall = may_run_for_ever.then(|| rules.stall_after * FUTILE_STALLS);
    let events = Events::new(setup.trace, setup.observers);
    let instant = (Time::ZERO, 0);
    let director =
        CustomDirector { model, voting, events, has_started: false, instant, longest_stall };
    Runner::boxed(environment, sim, director)
}

impl<P: Custom> CustomDirector<'_, P> {
    fn hand_out_events(&mut self, sim: &mut Simulation<P>) {
        let name = |node| self.model.roster.name(node).clone();
        let shown = sim.parts_mut().1.shown.iter_mut().flat_map(|shown| shown.drain(..));
        for Step { time, node, from, kind, item, .. } in shown {
            let node = name(node);
            match from.map(name) {
                None => self.events.emit("Made", time, || Event::Made { node, kind, item }),
                Some(sender) => self.events.emit("Received", time, || Event::Received {
                    node,
                    sender,
                    kind,
                    item,
                }),
            }
        }
    }
}

impl<P: Custom> Director for CustomDirector<'_, P> {
    type Node = P;

    fn start(&mut self, sim: &mut Simulation<P>) {
        self.has_started = true;
        for node in NodeId::all(sim.node_count()) {
            if sim.is_online(node) {
                sim.act(node, P::start);
            }
        }
    }

    fn position(&self, sim: &Simulation<P>) -> Position {
        let [height, txs] = sim.observer().commits.extent();
        Position::new(sim.now(), height, txs)
    }

    fn prepare(&mut self, sim: &mut Simulation<P>, goal: Goal) -> Option<Progress> {
        if self.instant.1 > MAX_EVENTS_AT_ONE_INSTANT * sim.node_count().max(100) as u64 {
            let cause = "its nodes kept acting while no time passed; give a delay or a latency";
            return Some(Progress::Overloaded(cause.into()));
        } else if self.due(sim, goal) <= sim.now() {
            return Some(Progress::Stalled);
        }
        self.voting.prepare(sim, goal)
    }

    fn run_before(&mut self, sim: &mut Simulation<P>, limit: Time, allowed: u64) -> Halt {
        let before = self.position(sim);
        let halt = self.voting.run_before(sim, (limit, allowed), true);
        self.hand_out_events(sim);
        let was_cut_short =
            halt != Halt::Paused || sim.shared().is_counting && self.position(sim) != before;
        let events = if was_cut_short { 1 } else { allowed.min(Voting::events_per_slice(sim)) };
        let (since, earlier) = self.instant;
        self.instant = (sim.now(), if sim.now() == since { earlier + events } else { 0 });
        halt
    }

    fn due(&self, sim: &Simulation<P>, goal: Goal) -> Time {
        let patience = if goal.before < Time::NEVER { 100 } else { 1 };
        let front_time = sim.observer().commits.front_time();
        self.longest_stall.map_or(Time::NEVER, |stall| front_time + stall * patience)
    }

    fn fire(&mut self, _: &mut Simulation<P>) -> bool {
        false
    }

    fn describe(&self, sim: &Simulation<P>, node: NodeId) -> Json {
        sim.node(node).describe()
    }

    fn set_online(&mut self, sim: &mut Simulation<P>, nodes: &[NodeId], is_online: bool) {
        self.voting.set_online(sim, (nodes, is_online), |node, cx| {
            if self.has_started {
                node.start(cx);
            }
        });
    }

    fn before_links_change(&mut self, sim: &mut Simulation<P>) {
        self.voting.keep_links(sim);
    }

    fn change_load(&mut self, sim: &mut Simulation<P>, change: LoadChange) {
        self.voting.change_load(sim, change);
    }

    fn finish(mut self, mut sim: Simulation<P>, usage: Usage) -> Measurements {
        self.hand_out_events(&mut sim);
        let mut measured = if P::Network::HAS_LEDGER {
            self.voting.finish(&mut sim, usage, |tally, figures| {
                tally.own.add_figures(P::MEASURES, figures)
            })
        } else {
            let (end, commits) = (sim.now(), &mut sim.parts_mut().1.commits);
            let mut measured = commits.periods.finish(end, |tally, length, figures| {
                tally.add_chain_figures(length, figures);
                tally.own.add_figures(P::MEASURES, figures);
            });
            commits.add_scene(&mut measured);
            measured
        };
        // The sequence chart needs the heights of messages, which a custom protocol does not give.
        measured.scene.sequence = None;
        let picture = sim.parts_mut().1.dag.take();
        measured.scene.dag = picture.map_or(Vec::new(), |dag| dag.finish(self.model.roster.len()));
        P::breaks(&self.model.settings).report(&mut measured);
        measured.nodes.extend(sim.observer().node_figures());
        measured
    }
}
