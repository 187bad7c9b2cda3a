//! One run: the timeline's changes, and settling history so that memory stays flat.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use chainsim_engine::{NodeId, Simulation, Time};
use chainsim_ledger::BlockId;
use chainsim_model::{Fault, Goal, Measurements, Position, Progress, Run, RunSetup};
use chainsim_network::Direct;

use crate::ForkChoice;
use crate::chain::Chain;
use crate::family::{Change, PowModel};
use crate::miner::Miner;
use crate::population::Population;
use crate::recorder::{Recorder, Seen};

const EVENTS_PER_SLICE: u64 = 1 << 16;
/// Settling looks at every node and every message, so it waits for this many blocks.
const SETTLE_BATCH: usize = 256;
const MAX_UNSETTLED_BLOCKS: usize = 4_000_000;
const MAX_COPIES_IN_FLIGHT: usize = 50_000_000;

pub(crate) struct PowRun<'a> {
    model: &'a PowModel,
    sim: Simulation<Miner<'a>>,
    population: Population,
}

impl<'a> PowRun<'a> {
    pub(crate) fn new(model: &'a PowModel, setup: RunSetup<'a>) -> Self {
        let (seed, plain, roster) = (setup.seed, setup.plain, &model.nodes.roster);
        let population = Population::new(model, seed);
        let interval = model.settings.block_interval.0;
        let difficulty = (model.settings.initial_difficulty.map(|hashes| hashes.0))
            .unwrap_or(population.total * interval.secs());
        let mut chain = Chain::new(model, difficulty, plain);
        chain.pause_size = if plain { usize::MAX } else { SETTLE_BATCH };
        let sim = Simulation::new(
            (0..roster.len()).map(|_| Miner::default()).collect(),
            Direct::new(&model.network, seed, plain),
            chain,
            Recorder::new(roster, model.rule.target().unwrap_or(interval), setup),
            seed,
        );
        let mut run = Self { model, sim, population };
        run.tell_miners();
        run
    }

    fn nodes(&self) -> impl Iterator<Item = NodeId> + use<> {
        NodeId::all(self.model.nodes.roster.len())
    }

    fn rebalance(&mut self) {
        let (now, before) = (self.sim.now(), self.population.total);
        self.population.rebalance(now);
        // Shares of a fixed total may sum to it only within rounding.
        if (self.population.total - before).abs() > 1e-9 * before {
            self.sim.parts_mut().1.responses.change(now, self.population.total);
        }
        self.tell_miners();
    }

    /// Brings the miners into line with the population.
    fn tell_miners(&mut self) {
        let mut online = 0;
        for node in self.nodes() {
            let member = self.population.members[node.index()];
            let was_member = self.sim.shared().is_member[node.index()];
            let is_online = member.is_present && !member.is_crashed;
            let is_back = is_online && was_member && !self.sim.is_online(node);
            online += u32::from(is_online);
            self.sim.set_online(node, is_online);
            self.sim.act(node, |miner, cx| match (was_member, member.is_present) {
                (false, true) => {
                    cx.observe(Seen::Joined(member.hash_rate));
                    miner.join(member.hash_rate, cx);
                }
                (true, false) => {
                    cx.observe(Seen::Left);
                    miner.leave(cx);
                }
                (true, true) => miner.set_hash_rate(member.hash_rate, cx),
                (false, false) => {}
            });
            if is_back {
                self.sim.act(node, |miner, cx| miner.greet(cx));
            }
        }
        self.sim.parts_mut().0.set_audience(online);
    }

    fn share_tips(&mut self, nodes: impl Iterator<Item = NodeId>) {
        for node in nodes {
            if self.sim.is_online(node) {
                self.sim.act(node, |miner, cx| miner.share_tip(cx));
            }
        }
    }

    fn tips(&self) -> impl Iterator<Item = BlockId> {
        let members = self.sim.nodes().iter().zip(&self.sim.shared().is_member);
        members.filter(|(_, is_member)| **is_member).map(|(miner, _)| miner.tip)
    }

    /// Counts and drops the blocks before the last one that everything in use descends from.
    fn settle(&mut self) {
        let chain = self.sim.shared();
        let in_flight = self.sim.pending_messages().map(|(_, message)| message.block);
        let in_use = self.tips().chain(in_flight).chain(chain.held.iter().flatten().copied());
        let shared = in_use.fold(chain.best, |one, other| chain.tree.common_ancestor(one, other));
        let root = chain.tree.ancestor(shared, chain.choice.lookback());
        let (chain, recorder) = self.sim.parts_mut();
        if root != chain.tree.root() {
            for (block, is_main) in chain.tree.fates(root) {
                recorder.settle(chain, block, is_main);
                if block == root {
                    break;
                }
            }
            chain.settle(root);
        }
        chain.pause_size = chain.tree.held() + SETTLE_BATCH.max(chain.tree.held() / 2);
    }

    fn overload(&self) -> Option<String> {
        if self.sim.shared().tree.held() > MAX_UNSETTLED_BLOCKS {
            Some(format!("the nodes disagree on more than {MAX_UNSETTLED_BLOCKS} blocks"))
        } else if self.sim.network().stored_copies() > MAX_COPIES_IN_FLIGHT {
            Some(format!("more than {MAX_COPIES_IN_FLIGHT} messages are in flight"))
        } else {
            None
        }
    }

    /// The best chain. Among equals, that whose tip's miner is commonest among the nodes' tips,
    /// and then that of the first miner.
    fn final_tip(&self) -> BlockId {
        let chain = self.sim.shared();
        let (view, mut counts) = (chain.tree.view(None), BTreeMap::new());
        for tip in self.tips().filter(|&tip| chain.choice.choose(&view, tip, chain.best) == tip) {
            counts.entry(view.header(tip).miner).or_insert((0, tip)).0 += 1;
        }
        let commonest =
            counts.into_iter().max_by_key(|&(miner, (count, _))| (count, Reverse(miner)));
        commonest.map_or(chain.best, |(_, (_, tip))| tip)
    }
}

impl Run for PowRun<'_> {
    fn position(&self) -> Position {
        Position { time: self.sim.now(), height: self.sim.shared().height(), transactions: 0 }
    }

    fn advance(&mut self, goal: Goal) -> Progress {
        if self.sim.shared().tree.held() >= self.sim.shared().pause_size {
            self.settle();
        }
        if let Some(cause) = self.overload() {
            return Progress::Overloaded(cause);
        }
        self.sim.parts_mut().0.pause_height = goal.height;
        Progress::Halted(self.sim.run_before(goal.before, EVENTS_PER_SLICE))
    }

    fn skip_to(&mut self, time: Time) {
        self.sim.skip_to(time);
    }

    fn is_idle(&self) -> bool {
        self.sim.is_idle()
    }

    fn assign(&mut self, assignments: &[usize]) {
        for &index in assignments {
            match &self.model.changes[index] {
                Change::Count { group, count } => {
                    self.population.resize(self.model.nodes.groups[*group].members(), *count);
                }
                Change::HashPower(nodes, power) => {
                    self.population.set_weights(nodes.iter().copied(), power);
                }
                Change::TotalHashPower(total) => self.population.wanted_total = *total,
                Change::Network(change) => self.sim.network_mut().change(change),
            }
        }
        self.rebalance();
    }

    fn inject(&mut self, fault: &Fault) {
        self.sim.network_mut().inject(fault);
        match fault {
            Fault::Crash(nodes) | Fault::Recover(nodes) => {
                for node in nodes {
                    self.population.members[node.index()].is_crashed =
                        matches!(fault, Fault::Crash(_));
                }
                self.rebalance();
            }
            Fault::Restore(senders, _) => self.share_tips(senders.iter().copied()),
            Fault::Heal => self.share_tips(self.nodes()),
            _ => {}
        }
    }

    fn finish(self: Box<Self>) -> Measurements {
        let (tip, end) = (self.final_tip(), self.sim.now());
        let (_, _, chain, mut recorder) = self.sim.into_parts();
        chain.tree.fates(tip).for_each(|(block, is_main)| recorder.settle(&chain, block, is_main));
        recorder.finish(end, self.population.hash_shares(end))
    }
}
