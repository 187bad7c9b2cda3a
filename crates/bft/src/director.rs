//! Directs one run: its stop, its threads, and the timeline's changes of configuration.

use chainsim_node::engine::{Halt, NodeId, Threads, Time};
use chainsim_node::ledger::LoadChange;
use chainsim_node::model::{Goal, Measurements, Position, Progress, Run, RunSetup};
use chainsim_node::network::Usage;
use chainsim_node::voting::{Ledger, NIL, Voting, block_name};
use chainsim_node::{Director, Runner};
use serde_json::{Value as Json, json};

use crate::config::Reconfiguration;
use crate::message::Message;
use crate::model::{BftModel, Change};
use crate::operator::{Operator, Sim, for_each_online};
use crate::record::{Recorder, Shown};
use crate::replica::Replica;
use crate::world::World;

const MAX_HEIGHTS_AT_ONE_INSTANT: u64 = 100_000;
/// With no `stop.time`, a run ends once each node has timed out so often without a commit that
/// about this many messages are spent, within those bounds. It waits a hundred times as long
/// while something may still mend it.
const FUTILE_MESSAGES: u64 = 20_000_000;
const FUTILE_TIMEOUTS: [u64; 2] = [100, 5_000];

struct BftDirector<'a> {
    model: &'a BftModel,
    voting: Voting<'a>,
    operator: Operator<'a>,
    has_started: bool,
    has_stop_time: bool,
    /// Whether the stop or the timeline waits for a number of blocks or transactions.
    is_counting: bool,
    /// When the clock last moved, and the blocks and failed rounds until then.
    instant: (Time, u64),
}

pub(crate) fn start<'a>(model: &'a BftModel, setup: RunSetup<'a>) -> Box<dyn Run + 'a> {
    let BftModel { environment, settings, .. } = model;
    let director = BftDirector {
        model,
        voting: Voting::new(environment, &setup),
        operator: Operator::new(model, setup.seed),
        has_started: false,
        has_stop_time: setup.plan.stop.time.is_some(),
        is_counting: setup.plan.waits_for_a_count(),
        instant: (Time::ZERO, 0),
    };
    let mut ledger =
        Ledger::new(environment, model.roster.clone(), model.conduct.clone(), setup.seed);
    settings.sync.prepare(&mut ledger);
    let is_watched =
        ["Sent", "Received"].iter().any(|kind| setup.wants(kind)) || setup.focus.is_some();
    let world = World { model, ledger, configs: vec![model.first_config().into()], is_watched };
    // In a mesh, nodes of one group may reach a count within a lookahead.
    let is_exact =
        !model.watches_rounds && (!director.is_counting || environment.network.is_direct());
    let threads = if is_exact { setup.threads.clone() } else { Threads::ONE };
    let (recorder, room) = (Recorder::new(&world, setup), model.room(world.latest_config()));
    let mut sim = director.voting.simulation(
        (world, recorder),
        settings.r#unsafe.quorum,
        threads,
        Replica::new,
    );
    director.voting.limit_txs(&mut sim, room);
    Runner::boxed(environment, sim, director)
}

/// The honest nodes that take part.
fn honest<'s, 'a>(sim: &'s Sim<'a>) -> impl Iterator<Item = &'s Replica<'a>> {
    let ledger = &sim.shared().ledger;
    sim.nodes().filter(|node| {
        ledger.is_honest(node.state.me) && ledger.takes_part(node.state.me, &node.state.tip)
    })
}

impl<'a> Director for BftDirector<'a> {
    type Node = Replica<'a>;

    const MAX_WAITING: usize = 100_000_000;

    fn start(&mut self, sim: &mut Sim<'a>) {
        self.has_started = true;
        for_each_online(sim, Replica::rejoin);
    }

    /// A stop waits for every honest node that is online.
    fn position(&self, sim: &Sim<'a>) -> Position {
        let commits = &sim.observer().commits;
        let tips =
            honest(sim).filter(|node| sim.is_online(node.state.me)).map(|node| &node.state.tip);
        let last = tips.min_by_key(|tip| tip.height).unwrap_or(&commits.front);
        Position::new(sim.now(), last.height, last.chain_txs)
            .led_by(commits.front.height, commits.round)
    }

    fn prepare(&mut self, sim: &mut Sim<'a>, goal: Goal) -> Option<Progress> {
        let (now, (world, recorder)) = (sim.now(), sim.parts_mut());
        if !self.has_stop_time {
            let nodes = world.latest_config().members.len() as u64;
            let each =
                (FUTILE_MESSAGES / (nodes * nodes)).clamp(FUTILE_TIMEOUTS[0], FUTILE_TIMEOUTS[1]);
            let may_mend = goal.before < Time::NEVER || self.operator.may_wake();
            recorder.most_timeouts = nodes * each * if may_mend { 100 } else { 1 };
        }
        // Minimmit's views go on even where it cannot commit.
        let height = recorder.commits.front.height + recorder.commits.periods.whole().round_changes;
        if now > self.instant.0 {
            self.instant = (now, height);
        }
        if height - self.instant.1 > MAX_HEIGHTS_AT_ONE_INSTANT {
            Some(Progress::Overloaded(
                "blocks took no time at all; give a `block-interval` or a latency".into(),
            ))
        } else if recorder.commits.timeouts > recorder.most_timeouts {
            Some(Progress::Stalled)
        } else {
            self.voting.prepare(sim, goal)
        }
    }

    /// A count is met exactly on threads while every commit needs another node's vote. The last of
    /// many timeouts must come on one thread too, so threads are left early.
    fn run_before(&mut self, sim: &mut Sim<'a>, limit: Time, allowed: u64) -> Halt {
        let needs_votes =
            || sim.shared().ledger.epochs.iter().all(|epoch| epoch.committee.needs_several());
        let is_far_from_giving_up = self.has_stop_time
            || sim.observer().commits.timeouts == 0
                && sim.lookahead() <= self.model.settings.round_timeout.0;
        let may_run_apart =
            sim.is_divided() && is_far_from_giving_up && (!self.is_counting || needs_votes());
        let most = if self.has_stop_time || !may_run_apart {
            u64::MAX
        } else {
            Voting::events_per_slice(sim).min(sim.observer().most_timeouts / 2)
        };
        self.voting.run_before(sim, (limit, allowed.min(most)), may_run_apart)
    }

    /// Snapshots alone do not keep a run going.
    fn due(&self, sim: &Sim<'a>, goal: Goal) -> Time {
        let due = self.operator.due();
        let is_over = || goal.before == Time::NEVER && !self.may_wake() && sim.is_idle();
        if due == Time::NEVER || is_over() { Time::NEVER } else { due }
    }

    fn fire(&mut self, sim: &mut Sim<'a>) -> bool {
        self.operator.do_next(sim, &self.voting);
        false
    }

    fn may_wake(&self) -> bool {
        self.operator.may_wake()
    }

    fn set_online(&mut self, sim: &mut Sim<'a>, nodes: &[NodeId], is_online: bool) {
        self.voting.set_online(sim, (nodes, is_online), |replica, cx| {
            if self.has_started {
                replica.recover(cx);
            }
        });
    }

    /// That of the round that the furthest honest node is in.
    fn proposer(&mut self, sim: &mut Sim<'a>) -> Option<NodeId> {
        let node = honest(sim)
            .max_by_key(|node| (node.state.tip.height, node.consensus.round()))?
            .state
            .me;
        Some(sim.act(node, Replica::proposer))
    }

    fn before_links_change(&mut self, sim: &mut Sim<'a>) {
        self.voting.keep_links(sim);
    }

    fn change_load(&mut self, sim: &mut Sim<'a>, change: LoadChange) {
        if self.voting.change_load(sim, change) {
            for_each_online(sim, Replica::look_for_work);
        }
    }

    fn assign(&mut self, sim: &mut Sim<'a>, assignments: &[usize]) {
        let mut new = Reconfiguration::default();
        for change in assignments.iter().flat_map(|&index| &self.model.changes[index]) {
            match change {
                Change::Count { group, count } => {
                    let group = &self.model.environment.nodes.groups[*group];
                    let members = new
                        .members
                        .get_or_insert_with(|| sim.shared().latest_config().members.clone());
                    members.retain(|node| {
                        !(group.first.0..group.first.0 + group.capacity).contains(&node.0)
                    });
                    members.extend(group.members().take(*count as usize));
                }
                Change::Algorithm(algorithm) => new.algorithm = Some(*algorithm),
                Change::MaxBlockSize(size) => new.max_block_bytes = Some(size.0 as u64),
                Change::BlockInterval(interval) => new.block_interval = Some(interval.0),
            }
        }
        self.operator.reconfigure(sim, &self.voting, new);
    }

    fn describe(&self, sim: &Sim<'a>, node: NodeId) -> Json {
        let replica = sim.node(node);
        json!({
            "height": replica.state.tip.height,
            "tip": replica.state.tip.name(),
            "algorithm": replica.state.config.algorithm,
            "epoch": replica.state.tip.next_epoch,
            "round": replica.consensus.round(),
            "phase": format!("{:?}", replica.phase).to_lowercase(),
            "backlog": replica.backlog.len(),
        })
    }

    fn describe_message(&self, _: &Sim<'a>, message: &Message) -> Json {
        let block = (message.digest != NIL).then(|| block_name(message.digest));
        json!({"kind": message.kind.name(), "height": message.height, "round": message.round, "block": block})
    }

    fn finish(self, mut sim: Sim<'a>, usage: Usage) -> Measurements {
        let (shown, broken) = (Shown::new(sim.shared()), self.model.settings.r#unsafe);
        let mut measured =
            self.voting.finish(&mut sim, usage, |tally, figures| shown.add_figures(tally, figures));
        broken.breaks().report(&mut measured);
        measured
    }
}
