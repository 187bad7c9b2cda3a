//! One run: advancing it, and the timeline's changes.

use chainsim_engine::{Halt, NodeId, Simulation, Span, Threads, Time};
use chainsim_ledger::{LoadChange, TxModel};
use chainsim_model::{
    Drift, Fault, Finding, Goal, MAX_RATE, Measurements, PendingMessage, Position, Progress, Run,
    RunSetup,
};
use chainsim_network::{CompactBlocks, LinkFaults, NetworkChange};
use chainsim_settings::Rate;
use serde_json::{Value as Json, json};

use crate::chain::Chain;
use crate::diffusion::{BLOCK, ByGossip, Diffusion, Directly, Subject};
use crate::fork_choice::Choice;
use crate::miner::Miner;
use crate::model::{Change, PowModel};
use crate::population::Population;
use crate::record::{Recorder, Seen, name};
use crate::sources::Sources;
use crate::{arrivals, settling};

const EVENTS_PER_SLICE: u64 = 1 << 16;
/// With a change of difficulty in fewer blocks, too much of a run would be on one thread anyway.
const LONG_PERIOD: u64 = 10;
const STEPS_PER_SLICE: u64 = 64;
const MAX_UNSETTLED_BLOCKS: usize = 4_000_000;
const MAX_COPIES_IN_FLIGHT: usize = 50_000_000;
const MAX_OPEN_TXS: usize = 30_000_000;
/// Each open transaction takes two bits at each node.
const MAX_OPEN_TXS_TIMES_NODES: usize = 8_000_000_000;
const MAX_TXS: u32 = 4_000_000_000;

pub(crate) fn start<'a>(model: &'a PowModel, mut setup: RunSetup<'a>) -> Box<dyn Run + 'a> {
    let (seed, plain) = (setup.seed, setup.plain);
    if model.network.is_direct() {
        return Box::new(PowRun::<Directly>::new(
            model,
            Directly::open(model, seed, plain),
            None,
            setup,
        ));
    }
    let mesh = match model.workload.as_ref().and_then(|workload| workload.check) {
        Some(_) => model.network.mesh_for_parcels(seed, plain),
        None => model.network.mesh(Span::NANOSECOND, seed, plain),
    };
    let has_absences = model.changes.iter().any(|change| matches!(change, Change::Count { .. }));
    let is_reliable = !has_absences && !setup.has_faults;
    if !is_reliable || !has_lookahead(model) {
        setup.threads = Threads::ONE;
    }
    let relay = ByGossip::open(mesh, is_reliable);
    Box::new(PowRun::<ByGossip>::new(model, relay, model.network.compact_blocks(seed), setup))
}

/// Whether most blocks can be received with no change to what all nodes share. Pools, attackers'
/// knowledge and lost requests act across the network at once, and so does a moved deadline, as its
/// block may end the run.
fn has_lookahead(model: &PowModel) -> bool {
    model.schedule.rules().all(|rule| rule.period() >= LONG_PERIOD)
        && !model.has_attackers()
        && model.settings.consensus_delay.is_none()
        && model.workload(TxModel::Full).is_none()
        && matches!(model.choice, Choice::Longest | Choice::MostWork)
}

struct PowRun<'a, D: Diffusion> {
    model: &'a PowModel,
    sim: Simulation<Miner<'a, D>>,
    population: Population,
    sources: Sources<'a>,
    /// A copy of the network's.
    faults: LinkFaults,
    /// Whether the links ever failed to join all members.
    was_disconnected: bool,
}

impl<'a, D: Diffusion> PowRun<'a, D> {
    fn new(
        model: &'a PowModel,
        network: D::Network,
        compact: Option<CompactBlocks>,
        setup: RunSetup<'a>,
    ) -> Self {
        let (seed, plain, threads) = (setup.seed, setup.plain, setup.threads.clone());
        let population = Population::new(model, seed);
        let difficulty = (model.settings.initial_difficulty.map(|hashes| hashes.0))
            .unwrap_or(population.total * model.settings.block_interval.0.secs());
        let mut chain = Chain::new(model, difficulty, seed, plain);
        chain.pause_size = if plain { usize::MAX } else { settling::batch(&chain) };
        let label = |node| model.members().label(NodeId(node));
        let compact_rng =
            |node| compact.is_some().then(|| seed.stream("compact blocks", label(node)));
        let miners = model
            .attacks()
            .zip(0..)
            .map(|(attack, node)| {
                Miner::new(attack.map(|attack| (attack.make)()), compact_rng(node))
            })
            .collect();
        chain.compact = compact;
        let sim = Simulation::new(miners, network, chain, Recorder::new(model, setup), seed)
            .with_threads(threads);
        let mut run = Self {
            model,
            sim,
            population,
            sources: Sources::new(model, seed),
            faults: LinkFaults::default(),
            was_disconnected: false,
        };
        // The engine's streams go by id, which room for a joiner may have moved.
        for node in run.nodes().filter(|node| label(node.0) != u64::from(node.0)) {
            run.sim.act(node, |_, cx| *cx.rng() = seed.stream("protocol", label(node.0)));
        }
        if model.leader.is_none() {
            run.sim.parts_mut().1.responses.hash_rate = run.population.total;
        }
        run.tell_miners();
        run
    }

    fn nodes(&self) -> impl Iterator<Item = NodeId> + use<D> {
        NodeId::all(self.model.nodes.roster.len())
    }

    fn rebalance(&mut self) {
        let (now, before) = (self.sim.now(), self.population.total);
        self.population.rebalance(now);
        // Shares of a fixed total may sum to it only within rounding.
        if self.model.leader.is_none() && (self.population.total - before).abs() > 1e-9 * before {
            self.sim.parts_mut().1.responses.change(now, self.population.total);
        }
        self.tell_miners();
    }

    /// Brings the miners into line with the population.
    fn tell_miners(&mut self) {
        let (mut recovered, mut joined, mut has_any_left) = (Vec::new(), Vec::new(), false);
        self.sources.online.clear();
        for node in self.nodes() {
            let member = self.population.members[node.index()];
            let hash_rate = if self.model.leader.is_none() { member.hash_rate } else { 0.0 };
            let was_member = self.sim.shared().is_member[node.index()];
            let is_online = member.is_present && !member.is_crashed;
            recovered
                .extend((is_online && was_member && !self.sim.is_online(node)).then_some(node));
            self.sources.online.extend(is_online.then_some(node));
            joined.extend((member.is_present && !was_member).then_some(node));
            has_any_left |= was_member && !member.is_present;
            if !is_online && self.sim.is_online(node) {
                arrivals::hand_over(&mut self.sim);
            }
            self.sim.set_online(node, is_online);
            self.sim.act(node, |miner, cx| match (was_member, member.is_present) {
                (false, true) => {
                    cx.observe(Seen::Joined(hash_rate));
                    miner.join(hash_rate, cx);
                }
                (true, false) => {
                    cx.observe(Seen::Left);
                    miner.leave(cx);
                }
                (true, true) => miner.set_hash_rate(hash_rate, cx),
                (false, false) => {}
            });
        }
        if has_any_left || !joined.is_empty() {
            self.was_disconnected |= !D::link_up(&mut self.sim, &joined);
        }
        D::reunite(&mut self.sim, &recovered);
        let is_attacker = |node: &&NodeId| self.sim.node(**node).attacker.is_some();
        let attackers = self.sources.online.iter().filter(is_attacker).count();
        // Attackers answer the same block at the same time.
        if attackers > 1 {
            self.sim.parts_mut().0.defer_all();
        }
        if self.model.leader.is_some() {
            self.sources.set_stakes(self.population.stakes());
        }
        self.sources.choose_creators();
        let (now, (chain, recorder)) = (self.sim.now(), self.sim.parts_mut());
        recorder.spreads.set_audience(self.sources.online.len() as u32);
        recorder.honest_nodes = (self.sources.online.len() - attackers) as u32;
        recovered.into_iter().for_each(|node| recorder.note_recovery(node, now, chain.height()));
        recorder.set_hash_rates(now, self.population.members.iter().map(|member| member.hash_rate));
    }

    fn change_network(&mut self, change: &NetworkChange) {
        self.sim.networks_mut().for_each(|network| D::change(network, change));
    }

    fn change_load(&mut self, change: LoadChange) {
        self.sources.txs.iter_mut().for_each(|txs| txs.change(change, self.sim.now()));
        for batches in self
            .sim
            .parts_mut()
            .0
            .body_source
            .iter_mut()
            .flat_map(|body_source| &mut body_source.batches)
        {
            match change {
                LoadChange::Rate(rate) => {
                    batches.size = self.model.batch_size(Rate(rate)).min(MAX_RATE as usize)
                }
                LoadChange::Size(size) => batches.tx_size = size,
            }
        }
    }

    fn let_miners_hop(&mut self) {
        while let hops = std::mem::take(&mut self.sim.parts_mut().0.hops)
            && !hops.is_empty()
        {
            hops.into_iter()
                .for_each(|(node, rests)| self.population.members[node.index()].is_resting = rests);
            self.rebalance();
        }
    }

    /// Has nodes offer their chains on the links that lose fewer blocks after a fault than before.
    fn share_tips(&mut self, fault: &Fault) {
        let Some(before) = self.faults.replace(fault) else { return };
        let is_back = |from, to| self.faults.loss(from, to, BLOCK) < before.loss(from, to, BLOCK);
        for &node in &self.sources.online {
            self.sim.act(node, |miner, cx| D::share(miner.public_tip(), is_back, cx));
        }
    }

    /// On several threads, blocks spread side by side, and are found one at a time.
    #[inline]
    fn run_before(&mut self, limit: Time, allowed: u64) -> Halt {
        let Some(next_block) = self.sim.is_divided().then(|| self.next_block()).flatten() else {
            return self.sim.run_before(limit, allowed);
        };
        let halt =
            self.sim.run_apart(limit.min(next_block), 16 * allowed, Vec::new(), |_, (), _| {});
        if halt == Halt::Paused || limit <= next_block {
            return halt;
        }
        self.sim.run_before(next_block + Span::NANOSECOND, allowed);
        Halt::Paused
    }

    /// When the next block will be found, unless one that is still spreading may move a deadline.
    fn next_block(&mut self) -> Option<Time> {
        let (nodes, (chain, recorder)) = (self.sim.node_count() as u32, self.sim.parts_mut());
        let outlook = chain.facts[chain.best].outlook.clone();
        let mut spreading =
            chain.tree.blocks().skip(1).filter(|&block| recorder.spreads.of(block).holders < nodes);
        if chain.defers_all
            || !spreading.all(|block| chain.facts[block].outlook.is_steadily(&outlook))
        {
            return None;
        }
        self.sim
            .nodes()
            .try_fold(Time::NEVER, |first, miner| Some(first.min(miner.deadline_under(&outlook)?)))
    }

    fn overload(&self) -> Option<String> {
        let chain = self.sim.shared();
        let max_open = MAX_OPEN_TXS.min(MAX_OPEN_TXS_TIMES_NODES / self.sim.node_count());
        if chain.tree.held() > MAX_UNSETTLED_BLOCKS {
            Some(format!("the nodes disagree on more than {MAX_UNSETTLED_BLOCKS} blocks"))
        } else if D::stored_copies(self.sim.network()) + self.sim.pending_events()
            > MAX_COPIES_IN_FLIGHT
        {
            Some(format!("more than {MAX_COPIES_IN_FLIGHT} messages are in flight"))
        } else if chain.pools().is_some_and(|pools| pools.held() > max_open) {
            Some(format!(
                "{max_open} transactions were made while one waited; lower the rate or cap the pools"
            ))
        } else if chain.pools().is_some_and(|pools| pools.next_id().0 > MAX_TXS) {
            Some(format!("it made more than {MAX_TXS} transactions"))
        } else {
            None
        }
    }

    /// While nobody can make a block, slots and transactions alone do not keep a run going.
    fn sources_matter(&self) -> bool {
        self.population.total > 0.0 && self.sources.due() < Time::NEVER
    }
}

impl<D: Diffusion> Run for PowRun<'_, D> {
    fn position(&self) -> Position {
        let chain = self.sim.shared();
        Position::new(self.sim.now(), chain.height(), chain.facts[chain.best].chain_txs())
    }

    fn advance(&mut self, goal: Goal) -> Progress {
        if self.sim.shared().arrivals.are_due {
            arrivals::hand_over(&mut self.sim);
            return Progress::Halted(Halt::Paused);
        }
        self.let_miners_hop();
        if self.sim.shared().tree.held() >= self.sim.shared().pause_size {
            settling::settle(&mut self.sim);
        }
        if let Some(cause) = self.overload() {
            return Progress::Overloaded(cause);
        }
        let chain = self.sim.parts_mut().0;
        (chain.pause_height, chain.pause_txs) = (goal.height, goal.transactions);
        for _ in 0..STEPS_PER_SLICE.min(goal.events) {
            let due = if self.sources_matter() || goal.before < Time::NEVER {
                self.sources.due()
            } else {
                Time::NEVER
            };
            let halt = self.run_before(due.min(goal.before), EVENTS_PER_SLICE.min(goal.events));
            if halt == Halt::Paused || due == Time::NEVER {
                return Progress::Halted(halt);
            } else if due >= goal.before {
                return Progress::Halted(Halt::Limit);
            }
            self.sim.skip_to(due);
            self.sources.fire(&mut self.sim);
            if self.sim.shared().wants_pause() || !self.sim.shared().hops.is_empty() {
                break;
            }
        }
        Progress::Halted(Halt::Paused)
    }

    fn skip_to(&mut self, time: Time) {
        self.sim.skip_to(time);
    }

    fn is_idle(&self) -> bool {
        !self.sources_matter() && self.sim.is_idle()
    }

    fn assign(&mut self, assignments: &[usize]) {
        for &index in assignments {
            match &self.model.changes[index] {
                Change::Count { group, count } => {
                    self.population.resize(self.model.nodes.groups[*group].members(), *count)
                }
                Change::Power(nodes, power) => {
                    self.population.set_weights(nodes.iter().copied(), power)
                }
                Change::TotalHashPower(total) => self.population.wanted_total = *total,
                Change::Network => {
                    self.model.network.change(index).inspect(|change| self.change_network(change));
                }
                Change::Load(change) => self.change_load(*change),
                Change::Rule | Change::Unused(_) => {}
            }
        }
        self.rebalance();
    }

    fn inject(&mut self, fault: &Fault) {
        self.sim.networks_mut().for_each(|network| D::inject(network, fault));
        match fault {
            Fault::Crash(nodes) | Fault::Recover(nodes) => {
                for node in nodes {
                    self.population.members[node.index()].is_crashed =
                        matches!(fault, Fault::Crash(_));
                }
                self.rebalance();
            }
            _ => self.share_tips(fault),
        }
    }

    fn drift(&mut self, drift: Drift) {
        match drift {
            Drift::Bandwidths(law) => self.change_network(&NetworkChange::redraw(law)),
            Drift::Load(rate, size) => {
                LoadChange::of_drift(rate, size).for_each(|change| self.change_load(change));
            }
        }
    }

    fn describe(&self, node: NodeId) -> Json {
        let (miner, chain) = (self.sim.node(node), self.sim.shared());
        // A node that has left may stand on a block that is long dropped.
        let tip = chain.is_member[node.index()].then_some(miner.tip);
        json!({
            "online": self.sim.is_online(node),
            "height": tip.map(|tip| chain.tree.header(tip).height),
            "tip": tip.map(|tip| name(&self.model.nodes.roster, chain.facts[tip].origin)),
            "hash_power": self.population.members[node.index()].hash_rate,
            "withheld": miner.attacker.as_ref().map_or(0, |attacker| attacker.withheld.len()),
        })
    }

    fn pending_messages(&self) -> Vec<PendingMessage> {
        PendingMessage::all(&self.sim, |message| match D::subject(message) {
            Subject::Block(block) => {
                json!({"kind": "block", "step": D::step(message), "block": name(&self.model.nodes.roster, self.sim.shared().facts[block].origin)})
            }
            Subject::Tx(tx) => json!({"kind": "transaction", "step": D::step(message), "tx": tx.0}),
        })
    }

    fn finish(self: Box<Self>) -> Measurements {
        let (tip, end) = (settling::final_tip(&self.sim, &self.faults), self.sim.now());
        let is_live =
            |node: &NodeId| self.sim.is_online(*node) && self.sim.node(*node).attacker.is_none();
        let tips: Vec<_> =
            self.nodes().filter(is_live).map(|node| self.sim.node(node).tip).collect();
        let hops = self.sim.nodes().fold([0; 2], |[sum, blocks], miner| {
            [sum + miner.hops.sum, blocks + miner.hops.blocks]
        });
        let (networks, mut chain, mut recorder) = self.sim.into_parts();
        tips.into_iter()
            .filter(|&own| own != tip)
            .for_each(|own| recorder.count_violations(end, own, tip, &chain));
        settling::count(&mut chain, &mut recorder, tip, None);
        if let Some(pools) = chain.body_source.and_then(|body_source| body_source.pools) {
            pools.finish(|id, transfer, fate| recorder.settle_tx(id, transfer, fate));
        }
        let mut measured =
            recorder.finish(end, self.population.hash_shares(end), D::usage(&networks, end), hops);
        if self.was_disconnected {
            let text = "The links do not join all nodes; give them more `peers`.";
            measured.findings.push(Finding::new("disconnected", text));
        }
        measured.scene.locations = self.model.network.locations();
        measured
    }
}
