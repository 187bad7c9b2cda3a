//! Directs one run: who mines, slots and transactions, threads, and settling old blocks.

use chainsim_node::engine::{Halt, NodeId, Simulation, Span, Threads, Time};
use chainsim_node::forks::{
    BLOCK, BlockChannel, ByGossip, Choice, Directly, Follower, Subject, Unsettled, final_tip,
};
use chainsim_node::ledger::{LoadChange, TxModel};
use chainsim_node::model::{
    Fault, Finding, Goal, MAX_RATE, Measurements, Position, Progress, Run, RunSetup,
};
use chainsim_node::network::{Gossipsub, LinkFaults, Usage};
use chainsim_node::settings::Rate;
use chainsim_node::{Director, Runner};
use serde_json::{Value as Json, json};

use crate::chain::Chain;
use crate::miner::Miner;
use crate::model::{Change, PowModel};
use crate::population::Population;
use crate::record::{Recorder, name};
use crate::seen::Seen;
use crate::sources::Sources;

const EVENTS_PER_SLICE: u64 = 1 << 16;
/// With a change of difficulty in fewer blocks, too much of a run would be on one thread anyway.
const LONG_PERIOD: u64 = 10;

type Sim<'a, C> = Simulation<Miner<'a, C>>;

pub(crate) fn start<'a>(model: &'a PowModel, mut setup: RunSetup<'a>) -> Box<dyn Run + 'a> {
    let (seed, plain, environment) = (setup.seed, setup.plain, &model.environment);
    if environment.network.is_direct() {
        return PowDirector::<Directly>::run(
            model,
            Directly::open(environment, seed, plain),
            setup,
        );
    }
    if let Some(gossipsub) = environment.network.gossipsub(seed, plain) {
        return PowDirector::<Directly<Gossipsub<_>>>::run(model, gossipsub, setup);
    }
    let mesh = match environment.workload.as_ref().and_then(|workload| workload.check) {
        Some(_) => environment.network.mesh_for_parcels(seed, plain),
        None => environment.network.mesh(Span::NANOSECOND, seed, plain),
    };
    let has_absences = model.changes.iter().any(|change| matches!(change, Change::Count { .. }));
    let is_reliable = !has_absences && !setup.has_faults;
    if !is_reliable || !has_lookahead(model) {
        setup.threads = Threads::ONE;
    }
    PowDirector::<ByGossip>::run(model, ByGossip::open(mesh, is_reliable), setup)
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

/// Settling looks at every node and every message, so it waits for this many blocks.
fn batch(chain: &Chain<'_>) -> usize {
    if chain.store.pools.is_some() { 16 } else { 256 }
}

struct PowDirector<'a, C> {
    model: &'a PowModel,
    population: Population,
    sources: Sources<'a>,
    /// A copy of the network's.
    faults: LinkFaults,
    /// Whether the links ever failed to join all members.
    was_disconnected: bool,
    channel: std::marker::PhantomData<C>,
}

impl<'a, C: BlockChannel> PowDirector<'a, C> {
    fn run(model: &'a PowModel, network: C::Network, setup: RunSetup<'a>) -> Box<dyn Run + 'a> {
        let (seed, plain, threads) = (setup.seed, setup.plain, setup.threads.clone());
        let population = Population::new(model, seed);
        let difficulty = (model.settings.initial_difficulty.map(|hashes| hashes.0))
            .unwrap_or(population.total * model.settings.block_interval.0.secs());
        let (mut chain, mut recorder) =
            (Chain::new(model, difficulty, seed, plain), Recorder::new(model, setup));
        chain.store.compact = model.environment.network.compact_blocks(seed);
        chain.store.pools.iter_mut().for_each(|pools| pools.keeps_order = recorder.lists_txs());
        chain.takes_broadcasts_whole = !recorder.is_watched && !model.has_attackers();
        recorder.pause_size = if plain { usize::MAX } else { batch(&chain) };
        if model.leader.is_none() {
            recorder.responses.hash_rate = population.total;
        }
        let behaviours = model.attacks().map(|attack| attack.map(|attack| (attack.make)()));
        let miners = behaviours
            .zip(0..)
            .map(|(own, node)| Miner::new(NodeId(node), own, &chain, seed))
            .collect();
        let mut sim = model
            .environment
            .simulation(miners, network, (chain, recorder), seed)
            .with_threads(threads);
        let mut director = Self {
            model,
            population,
            sources: Sources::new(model, seed),
            faults: LinkFaults::default(),
            was_disconnected: false,
            channel: std::marker::PhantomData,
        };
        director.tell_miners(&mut sim);
        Runner::boxed(&model.environment, sim, director)
    }

    fn rebalance(&mut self, sim: &mut Sim<'a, C>) {
        let (now, before) = (sim.now(), self.population.total);
        self.population.rebalance(now);
        // Shares of a fixed total may sum to it only within rounding.
        if self.model.leader.is_none() && (self.population.total - before).abs() > 1e-9 * before {
            sim.parts_mut().1.responses.change(now, self.population.total);
        }
        self.tell_miners(sim);
        self.tilt_race(sim);
    }

    /// Under importance sampling, gives the miners the rates that the attempt now calls for.
    fn tilt_race(&self, sim: &mut Sim<'a, C>) {
        let Some(importance) = &mut sim.parts_mut().1.importance else { return };
        let attacker = importance.attacker;
        importance
            .apply(self.population.members[attacker.index()].hash_rate / self.population.total);
        let factors = importance.factors;
        for node in NodeId::all(sim.node_count()) {
            sim.act(node, |miner, cx| miner.set_tilt(factors[usize::from(node == attacker)], cx));
        }
    }

    /// Brings the miners into line with the population.
    fn tell_miners(&mut self, sim: &mut Sim<'a, C>) {
        let (mut recovered, mut joined, mut has_any_left) = (Vec::new(), Vec::new(), false);
        self.sources.online.clear();
        for (node, member) in NodeId::all(sim.node_count()).zip(&self.population.members) {
            let hash_rate = if self.model.leader.is_none() { member.hash_rate } else { 0.0 };
            let was_member = sim.shared().store.is_member[node.index()];
            let is_online = member.is_present && !member.is_crashed;
            recovered.extend((is_online && was_member && !sim.is_online(node)).then_some(node));
            self.sources.online.extend(is_online.then_some(node));
            if !is_online && sim.is_online(node) {
                C::hand_over(sim);
            }
            sim.set_online(node, is_online);
            sim.parts_mut().0.store.is_member[node.index()] = member.is_present;
            if was_member && member.is_present {
                sim.act(node, |miner, cx| miner.set_hash_rate(hash_rate, cx));
            } else if member.is_present {
                joined.push(node);
                let public = sim.observer().public.clone();
                sim.act(node, |miner, cx| {
                    cx.observe(Seen::Joined(hash_rate));
                    miner.join(hash_rate, &public, cx);
                });
            } else if was_member {
                has_any_left = true;
                sim.act(node, |miner, cx| {
                    cx.observe(Seen::Left);
                    miner.leave(cx);
                });
            }
        }
        if has_any_left || !joined.is_empty() {
            self.was_disconnected |= !C::link_up(sim, &joined, self.model.members());
        }
        C::reunite(sim, &recovered, self.model.members());
        let attackers =
            self.sources.online.iter().filter(|&&node| sim.node(node).is_attacker()).count();
        if self.model.leader.is_some() {
            self.sources.set_stakes(self.population.stakes());
        }
        self.sources.choose_creators();
        let (now, (chain, recorder)) = (sim.now(), sim.parts_mut());
        // Attackers answer the same block at the same time.
        chain.store.defers_all |= attackers > 1;
        recorder.finality.set_audience(self.sources.online.len() as u32);
        recorder.honest_nodes = (self.sources.online.len() - attackers) as u32;
        let height = recorder.public.height(&chain.store);
        recovered.into_iter().for_each(|node| recorder.note_recovery(node, now, height));
        recorder.set_hash_rates(now, self.population.members.iter().map(|member| member.hash_rate));
    }

    /// When the next block will be found, unless one that is still spreading may move a deadline.
    fn next_block(sim: &mut Sim<'a, C>) -> Option<Time> {
        let (nodes, (Chain { store, .. }, recorder)) = (sim.node_count() as u32, sim.parts_mut());
        let outlook = store.facts[recorder.public.best].outlook.clone();
        let mut spreading =
            store.tree.blocks().skip(1).filter(|&block| recorder.finality.holders(block) < nodes);
        if store.defers_all
            || !spreading.all(|block| store.facts[block].outlook.is_steadily(&outlook))
        {
            return None;
        }
        sim.nodes()
            .try_fold(Time::NEVER, |first, miner| Some(first.min(miner.deadline_under(&outlook)?)))
    }

    /// Counts and drops the blocks before the last one that everything in use descends from.
    fn settle(&self, sim: &mut Sim<'a, C>) {
        let (chain @ Chain { store, .. }, public) = (sim.shared(), &sim.observer().public);
        let delayed = self.model.settings.consensus_delay.iter().flat_map(|_| store.tree.blocks());
        let delayed = delayed
            .filter(|&block| store.facts[block].mined_at >= sim.now() && !public.has(block, store));
        let unsettled =
            Unsettled::find::<C, _>(sim, delayed.chain([public.best]), chain.lookback());
        let (root, (chain, recorder)) = (unsettled.root, sim.parts_mut());
        if root != chain.store.tree.root() {
            recorder.settle_blocks(chain, root, Some(root));
        }
        let txs = unsettled.drop_the_rest::<C, _>(sim);
        let (chain, recorder) = sim.parts_mut();
        txs.into_iter().for_each(|(id, transfer, fate)| recorder.settle_tx(id, &transfer, fate));
        recorder.finality.follow(&chain.store);
        recorder.public.ghost.retain(|block| chain.store.facts.contains(block));
        let held = chain.store.tree.held();
        recorder.pause_size = held + batch(chain).max(held / 2);
        for node in NodeId::all(if matches!(self.model.choice, Choice::Ghost) {
            sim.node_count()
        } else {
            0
        }) {
            sim.act(node, |miner, cx| {
                miner.rare.ghost.retain(|block| cx.shared().store.facts.contains(block))
            });
        }
    }
}

impl<'a, C: BlockChannel> Director for PowDirector<'a, C> {
    type Node = Miner<'a, C>;

    fn position(&self, sim: &Sim<'a, C>) -> Position {
        let (store, public) = (&sim.shared().store, &sim.observer().public);
        Position::new(sim.now(), public.height(store), store.facts[public.best].chain_txs())
    }

    fn prepare(&mut self, sim: &mut Sim<'a, C>, goal: Goal) -> Option<Progress> {
        if C::must_hand_over(sim) {
            C::hand_over(sim);
            return Some(Progress::Halted(Halt::Paused));
        }
        while !sim.observer().hops.is_empty() {
            for (node, rests) in sim.parts_mut().1.hops.drain(..) {
                self.population.members[node.index()].is_resting = rests;
            }
            self.rebalance(sim);
        }
        if sim.observer().importance.as_ref().is_some_and(|own| own.is_due) {
            self.tilt_race(sim);
        }
        if sim.shared().store.tree.held() >= sim.observer().pause_size {
            self.settle(sim);
        }
        let recorder = sim.parts_mut().1;
        recorder.pause_height = goal.height;
        recorder.pause_txs = goal.transactions;
        sim.shared().store.overload().map(Progress::Overloaded)
    }

    /// On several threads, blocks spread side by side, and are found one at a time.
    #[inline]
    fn run_before(&mut self, sim: &mut Sim<'a, C>, limit: Time, allowed: u64) -> Halt {
        let allowed = allowed.min(EVENTS_PER_SLICE);
        let Some(next_block) = sim.is_divided().then(|| Self::next_block(sim)).flatten() else {
            return sim.run_before(limit, allowed);
        };
        let halt = sim.run_apart(limit.min(next_block), 16 * allowed, Vec::new(), |_, (), _| {});
        if halt == Halt::Paused || limit <= next_block {
            return halt;
        }
        sim.run_before(next_block + Span::NANOSECOND, allowed);
        Halt::Paused
    }

    fn due(&self, _: &Sim<'a, C>, goal: Goal) -> Time {
        if self.may_wake() || goal.before < Time::NEVER { self.sources.due() } else { Time::NEVER }
    }

    fn fire(&mut self, sim: &mut Sim<'a, C>) -> bool {
        self.sources.fire(sim);
        !sim.observer().is_at_goal(sim.shared()) && sim.observer().hops.is_empty()
    }

    /// While nobody can make a block, slots and transactions alone do not keep a run going.
    fn may_wake(&self) -> bool {
        self.population.total > 0.0 && self.sources.due() < Time::NEVER
    }

    fn set_online(&mut self, sim: &mut Sim<'a, C>, nodes: &[NodeId], is_online: bool) {
        nodes.iter().for_each(|node| self.population.members[node.index()].is_crashed = !is_online);
        self.rebalance(sim);
    }

    /// Nodes offer their chains on the links that now lose fewer blocks, as on a new connection.
    fn after_link_fault(&mut self, sim: &mut Sim<'a, C>, fault: &Fault) {
        let Some(before) = self.faults.replace(fault) else { return };
        let is_back = |from, to| self.faults.loss(from, to, BLOCK) < before.loss(from, to, BLOCK);
        for &node in &self.sources.online {
            sim.act(node, |miner, cx| C::share(miner.public_tip(), is_back, cx));
        }
    }

    fn change_load(&mut self, sim: &mut Sim<'a, C>, change: LoadChange) {
        self.sources.txs.iter_mut().for_each(|txs| txs.source.change(change, sim.now()));
        let chain = sim.parts_mut().0;
        match change {
            LoadChange::Rate(rate) => {
                chain.batch_size = self.model.batch_size(Rate(rate)).min(MAX_RATE as usize)
            }
            LoadChange::Size(size) => chain.tx_size = size,
            LoadChange::MaxFee(_) | LoadChange::Tip(_) => {}
        }
    }

    fn assign(&mut self, sim: &mut Sim<'a, C>, assignments: &[usize]) {
        for &index in assignments {
            match &self.model.changes[index] {
                Change::Count { group, count } => {
                    self.population
                        .resize(self.model.environment.nodes.groups[*group].members(), *count);
                }
                Change::Power(nodes, power) => {
                    self.population.set_weights(nodes.iter().copied(), power)
                }
                Change::TotalHashPower(total) => self.population.wanted_total = *total,
                Change::Other | Change::Unused(_) => {}
            }
        }
        self.rebalance(sim);
    }

    fn describe(&self, sim: &Sim<'a, C>, node: NodeId) -> Json {
        let (miner, store) = (sim.node(node), &sim.shared().store);
        // A node that has left may stand on a block that is long dropped.
        let tip = store.is_member[node.index()].then_some(miner.tip());
        json!({
            "height": tip.map(|tip| store.tree.header(tip).height),
            "tip": tip.map(|tip| name(self.model.roster(), store.facts[tip].origin)),
            "hash_power": self.population.members[node.index()].hash_rate,
            "withheld": miner.attacker.as_ref().map_or(0, |attacker| attacker.withheld.len()),
        })
    }

    fn describe_message(&self, sim: &Sim<'a, C>, message: &C::Message) -> Json {
        let named = |block| name(self.model.roster(), sim.shared().store.facts[block].origin);
        match C::subject(message) {
            Subject::Block(block) => {
                json!({"kind": "block", "step": C::step(message), "block": named(block)})
            }
            Subject::Tx(tx) => json!({"kind": "transaction", "step": C::step(message), "tx": tx.0}),
        }
    }

    fn finish(self, sim: Sim<'a, C>, usage: Usage) -> Measurements {
        let (tip, end) = (final_tip(&sim, &sim.observer().public, &self.faults), sim.now());
        let live = NodeId::all(sim.node_count())
            .filter(|&node| sim.is_online(node))
            .map(|node| sim.node(node));
        let tips: Vec<_> = live.filter(|miner| !miner.is_attacker()).map(Miner::tip).collect();
        let hops = [0, 1].map(|part| sim.nodes().map(|miner| miner.inbox().hops[part]).sum());
        let (mut chain, mut recorder) = sim.into_parts();
        tips.into_iter().for_each(|own| recorder.count_violations(end, own, tip, &chain));
        recorder.settle_blocks(&mut chain, tip, None);
        if let Some(pools) = chain.store.pools {
            pools.finish(|id, transfer, fate| recorder.settle_tx(id, transfer, fate));
        }
        let mut measured = recorder.finish(end, self.population.hash_shares(end), usage, hops);
        if self.was_disconnected {
            let text = "The links do not join all nodes; give them more `peers`.";
            measured.findings.push(Finding::new("disconnected", text));
        }
        measured
    }
}
