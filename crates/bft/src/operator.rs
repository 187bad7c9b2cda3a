//! Whoever runs the chain: takes snapshots, chooses configurations, and tells the nodes of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use chainsim_node::engine::{NodeId, Rng, Seed, Simulation, Time};
use chainsim_node::model::Name;
use chainsim_node::voting::Voting;

use crate::config::Reconfiguration;
use crate::model::BftModel;
use crate::record::Recent;
use crate::replica::{Cx, Phase, Replica};
use crate::snapshot::{FORMAT, NodeSnapshot, Snapshot};
use crate::switching::Policy;

pub(crate) type Sim<'a> = Simulation<Replica<'a>>;

/// Acts on each face of every node that is online.
pub(crate) fn for_each_online<'a>(
    sim: &mut Sim<'a>,
    action: impl Fn(&mut Replica<'a>, &mut Cx<'a>),
) {
    for seat in NodeId::all(sim.node_count()) {
        if sim.is_online(seat) {
            sim.act(seat, &action);
        }
    }
}

enum Duty {
    Snapshot,
    Choose,
    /// A node is told of that version of the configuration.
    Tell(NodeId, u32),
}

pub(crate) struct Operator<'a> {
    model: &'a BftModel,
    /// Simultaneous ones are done in the order in which they were added.
    duties: BTreeMap<(Time, u64), Duty>,
    added: u64,
    policy: Box<dyn Policy>,
    rng: Rng,
    latest_snapshot: Option<Snapshot>,
    cities: Vec<Option<Name>>,
    /// By node: how far its pool has been counted.
    arrived: Vec<u64>,
}

impl<'a> Operator<'a> {
    pub(crate) fn new(model: &'a BftModel, seed: Seed) -> Self {
        let mut operator = Self {
            model,
            duties: BTreeMap::new(),
            added: 0,
            policy: (model.policy)(),
            rng: seed.stream("switching", 0),
            latest_snapshot: None,
            cities: model.environment.network.cities(seed),
            arrived: vec![0; model.environment.roster().len()],
        };
        operator.plan_snapshot(Time::ZERO);
        operator.plan_choice(Time::ZERO);
        operator
    }

    fn plan(&mut self, time: Time, duty: Duty) {
        self.added += 1;
        self.duties.insert((time, self.added), duty);
    }

    fn plan_snapshot(&mut self, now: Time) {
        if let Some(every) = self.model.settings.snapshots {
            self.plan(now + every.0, Duty::Snapshot);
        }
    }

    fn plan_choice(&mut self, now: Time) {
        if let Some(every) = self.model.settings.switching.every {
            let time = now + every.sample_span(&mut self.rng);
            self.plan(time, Duty::Choose);
        }
    }

    pub(crate) fn due(&self) -> Time {
        self.duties.first_key_value().map_or(Time::NEVER, |(&(time, _), _)| time)
    }

    /// Whether any duty may get a chain going that stands still.
    pub(crate) fn may_wake(&self) -> bool {
        self.duties.values().any(|duty| matches!(duty, Duty::Tell(..)))
    }

    pub(crate) fn do_next(&mut self, sim: &mut Sim<'a>, voting: &Voting<'_>) {
        match self.duties.pop_first().map(|(_, duty)| duty) {
            Some(Duty::Snapshot) => {
                let snapshot = self.take_snapshot(sim, voting);
                sim.parts_mut().1.snapshots.iter_mut().for_each(|lines| lines.line(&snapshot));
                self.latest_snapshot = Some(snapshot);
                self.plan_snapshot(sim.now());
            }
            Some(Duty::Choose) => {
                let mut snapshot =
                    self.latest_snapshot.clone().unwrap_or_else(|| self.take_snapshot(sim, voting));
                snapshot.algorithm = sim.shared().latest_config().algorithm;
                let change = self.policy.choose(&snapshot, &mut self.rng);
                self.reconfigure(sim, voting, change);
                self.plan_choice(sim.now());
            }
            Some(Duty::Tell(node, version)) => {
                let is_online = sim.is_online(node);
                for face in Voting::faces(sim, node) {
                    sim.act(face, |replica, cx| match is_online {
                        true => replica.learn_config(version, true, cx),
                        false => {
                            replica.state.known_config = replica.state.known_config.max(version)
                        }
                    });
                }
            }
            None => {}
        }
    }

    pub(crate) fn reconfigure(
        &mut self,
        sim: &mut Sim<'a>,
        voting: &Voting<'_>,
        change: Reconfiguration,
    ) {
        let (settings, config) =
            (&self.model.settings, sim.shared().latest_config().changed(change));
        let nodes = self.model.conduct.len();
        assert!(
            config.members.iter().all(|node| node.index() < nodes),
            "the policy chose a member that is no node"
        );
        if config == *sim.shared().latest_config() {
            return;
        }
        let (version, mut members) = (sim.shared().configs.len() as u32, config.members.clone());
        voting.limit_txs(sim, self.model.room(&config));
        voting.add_epoch(sim, members.clone(), settings.r#unsafe.quorum);
        sim.parts_mut().0.configs.push(Arc::new(config));
        for_each_online(sim, |replica, cx| {
            if replica.phase == Phase::Outside {
                replica.rejoin(cx);
            }
        });
        let Some(spread) = settings.switching.spread else {
            // A node that is offline finds it when it is back.
            for seat in NodeId::all(sim.node_count()) {
                sim.act(seat, |replica, _| replica.state.known_config = version);
            }
            return;
        };
        self.rng.shuffle(&mut members);
        members.truncate(spread.share.of_rounded_up(members.len() as u64).max(1) as usize);
        for node in members {
            let time = sim.now() + spread.delay.sample_span(&mut self.rng);
            self.plan(time, Duty::Tell(node, version));
        }
    }

    fn take_snapshot(&mut self, sim: &mut Sim<'a>, voting: &Voting<'_>) -> Snapshot {
        let (now, roster) = (sim.now(), &self.model.roster);
        let recent = sim.parts_mut().1.recent.replace(Recent::new(now, roster.len()));
        let recent = recent.expect("a run that takes snapshots keeps what they need");
        let mut nodes = Vec::new();
        for (node, (stretch, proposers)) in NodeId::all(roster.len()).zip(recent.nodes) {
            let (tip, member) =
                (sim.node(node).state.tip.clone(), sim.node(node).state.epoch.has(node));
            let arrived = &mut self.arrived[node.index()];
            let (pool_txs, pool_bytes) =
                if member { voting.pool(sim, (node, arrived), &tip) } else { (0, 0) };
            let (state, neighbours) =
                (&sim.node(node).state, sim.shared().ledger.neighbours(node, &tip));
            nodes.push(NodeSnapshot {
                name: roster.name(node).clone(),
                online: sim.is_online(node),
                member,
                algorithm: state.config.algorithm,
                epoch: tip.next_epoch,
                latest_config: state.known_config,
                height: tip.height,
                tip: tip.name(),
                pool_txs,
                pool_bytes,
                bandwidth_bytes_per_s: sim.network().uplink(node),
                city: self.cities[node.index()].clone(),
                neighbours: neighbours.iter().map(|&peer| roster.name(peer).clone()).collect(),
                latency_s: stretch.latency(),
                block_latency_s: stretch.block_latency(),
                window_throughput_tps: stretch.window_throughput(),
                block_time_s: stretch.block_time(),
                block_gini: proposers.ginis(state.config.members.iter().copied())[0],
            });
        }
        Snapshot {
            format: FORMAT,
            time_s: now.secs(),
            previous_time_s: recent.since.secs(),
            algorithm: sim.shared().latest_config().algorithm,
            nodes,
            blocks: recent.blocks,
        }
    }
}
