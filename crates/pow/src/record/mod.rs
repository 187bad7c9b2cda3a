//! Turns what miners report, and the history that settles, into figures, rows and events.

mod congestion;
mod figures;
mod journal;
mod nodes;
mod response;
mod tables;

use std::collections::{BTreeMap, HashMap};

use chainsim_node::engine::{NodeId, Observer, Protocol, Span, Time};
use chainsim_node::forks::{BlockFacts, Finality, PublicChain};
use chainsim_node::ledger::{Accounts, BlockId, Fate, Money, PaidUncle, Transfer, TxId};
use chainsim_node::model::{
    Cell, Confirmations, Delays, Events, Finding, Histogram, Measurements, Periods, Replay, Roster,
    RunSetup, TableWriter, ratio,
};
use chainsim_node::network::{Busiest, Usage};

use crate::chain::Chain;
use crate::facts::Body;
use crate::facts::Origin;
use crate::importance::Importance;
use crate::model::PowModel;
use crate::seen::Seen;
use crate::{BlockName, Event, Trials};
use congestion::Congestion;
pub(crate) use figures::FIGURES;
use figures::Tally;
use nodes::MinerTally;
use response::Responses;
pub(crate) use tables::TABLES;

pub(crate) struct Recorder<'a> {
    model: &'a PowModel,
    periods: Periods<Tally>,
    miners: Vec<MinerTally>,
    /// By node; empty if all are honest.
    is_attacker: Vec<bool>,
    /// What each main block earns, if that is all there is to count.
    flat_reward: Option<Money>,
    accounts: Accounts<'a>,
    /// When the last settled main block was mined.
    settled_at: Time,
    pub(crate) responses: Responses,
    pub(crate) finality: Finality,
    pub(crate) public: PublicChain,
    /// Miners that want to rest, or to mine again.
    pub(crate) hops: Vec<(NodeId, bool)>,
    /// The run pauses when the best chain has this height or this many transactions, or when the
    /// tree holds this many blocks.
    pub(crate) pause_height: u64,
    pub(crate) pause_txs: u64,
    pub(crate) pause_size: usize,
    /// By node.
    has_joined: Vec<bool>,
    congestion: Option<Congestion>,
    /// The trials that wait for a block's fate: each one's name, and the logarithm of its weight.
    attempts: HashMap<BlockId, (&'static str, f64)>,
    pub(crate) importance: Option<Importance>,
    /// How many are online.
    pub(crate) honest_nodes: u32,
    /// With the count of each depth so far.
    reorgs: Option<(TableWriter<'a>, BTreeMap<u64, u64>)>,
    blocks: Option<TableWriter<'a>>,
    transactions: Option<TableWriter<'a>>,
    events: Events<'a, Event>,
    /// Whether events or a scene are wanted.
    pub(crate) is_watched: bool,
    /// From the making of any block to its arrival at each other node, if a scene is wanted.
    arrivals: Option<Histogram>,
    replay: Replay,
}

impl<'a, P: Protocol<Shared = Chain<'a>, Observation = Seen>> Observer<P> for Recorder<'a> {
    /// Whether to drop what only a watcher would want.
    type Tally = bool;

    #[inline(always)]
    fn wants_pause(&self, chain: &Chain<'a>) -> bool {
        self.is_at_goal(chain)
    }

    fn start_tally(&self, _: Time) -> bool {
        !self.is_watched
    }

    #[inline(always)]
    fn tally(&mut drops: &mut bool, _: Time, _: NodeId, seen: &Seen, _: &Chain<'a>) -> bool {
        drops && matches!(seen, Seen::Received { .. } | Seen::TipChanged { .. })
    }

    #[inline(always)]
    fn observe(&mut self, now: Time, node: NodeId, seen: Seen, chain: &Chain<'a>) {
        let height = |block| chain.store.tree.header(block).height;
        match seen {
            Seen::Spreading(block) => {
                self.public.publish(block, &chain.store);
                return self.finality.publish(block, now);
            }
            Seen::Connected(block) => {
                return self.finality.connect(now, node, block, &chain.store.tree);
            }
            Seen::ConnectedEverywhere { block, miner } => {
                return self.finality.connect_all_but(now, miner, block, &chain.store.tree);
            }
            Seen::Rests(rests) => return self.hops.push((node, rests)),
            Seen::Joined(_) => self.has_joined[node.index()] = true,
            Seen::DeadlineMoved { tip, .. } => {
                self.periods.record(now, height(tip) + 1, |tally| tally.deadlines_moved += 1)
            }
            Seen::Reorganised { old, tip, dropped } => {
                self.count_reorg(now, height(tip), dropped);
                if self.finality.confirmations.final_among(dropped) > 0 {
                    self.count_violations(now, old, tip, chain);
                }
            }
            Seen::Attempted { name, first } => {
                let log_weight = self.importance.as_mut().map_or(0.0, Importance::end_attempt);
                self.attempts.insert(first, (name, log_weight));
            }
            Seen::Mined(_) => self.importance.iter_mut().for_each(|own| own.add_block(node)),
            Seen::Tilts(tilt) => {
                self.importance.iter_mut().for_each(|own| (own.wanted, own.is_due) = (tilt, true));
            }
            Seen::Evicted(count @ 1..) => {
                self.periods.record(now, self.public.height(&chain.store) + 1, |tally| {
                    tally.evictions += count
                })
            }
            Seen::Tried { name, trials } => {
                self.periods.record(now, self.public.height(&chain.store), |tally| {
                    tally.add_trials(name, trials, 0.0)
                })
            }
            _ => {}
        }
        if self.is_watched {
            self.watch(now, node, seen, chain);
        }
    }
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(model: &'a PowModel, mut setup: RunSetup<'a>) -> Self {
        let (nodes, has_bodies) =
            (model.roster().len(), model.has_txs() || model.settings.uncles().is_some());
        if model.tilted().is_some() {
            setup.tables = Default::default();
        }
        let [blocks, transactions, reorgs] = [(); 3].map(|()| setup.next_table());
        let (reorgs, periods) = (reorgs.map(|table| (table, BTreeMap::new())), setup.periods());
        let mut confirmations = Confirmations::new(model.settings.confirmations, nodes);
        for (node, _) in
            NodeId::all(nodes).zip(model.attacks()).filter(|(_, attack)| attack.is_some())
        {
            confirmations.pass_over(node, u64::MAX);
        }
        let events = Events::new(setup.trace, setup.observers);
        Self {
            model,
            periods,
            miners: vec![MinerTally::default(); nodes],
            is_attacker: if model.has_attackers() {
                model.attacks().map(|attack| attack.is_some()).collect()
            } else {
                Vec::new()
            },
            flat_reward: model.rewards.flat().filter(|_| !has_bodies && !setup.plain),
            accounts: Accounts::new(&model.rewards, nodes),
            settled_at: Time::ZERO,
            responses: Responses::new(target(model, 0)),
            finality: Finality::new(confirmations),
            public: PublicChain::default(),
            hops: Vec::new(),
            pause_height: u64::MAX,
            pause_txs: u64::MAX,
            pause_size: usize::MAX,
            has_joined: vec![false; nodes],
            congestion: Congestion::new(model),
            attempts: HashMap::new(),
            importance: model.tilted().map(Importance::new),
            honest_nodes: 0,
            reorgs,
            blocks,
            transactions,
            is_watched: events.are_wanted() || setup.focus.is_some(),
            events,
            arrivals: setup.focus.map(|_| Histogram::default()),
            replay: Replay::new(setup.focus),
        }
    }

    #[inline(always)]
    pub(crate) fn is_at_goal(&self, Chain { store, has_bodies, .. }: &Chain<'_>) -> bool {
        store.tree.held() >= self.pause_size
            || self.public.height(store) >= self.pause_height
            || *has_bodies && store.facts[self.public.best].chain_txs() >= self.pause_txs
    }

    /// An honest node was on the chain of `own`, and that of `other` holds.
    pub(crate) fn count_violations(
        &mut self,
        now: Time,
        own: BlockId,
        other: BlockId,
        chain: &Chain<'_>,
    ) {
        let tree = &chain.store.tree;
        if let count @ 1.. = self.finality.violations(own, other, tree) {
            self.periods
                .record(now, tree.header(other).height, |tally| tally.common.violations += count);
        }
    }

    /// Counts the blocks after the root, up to `last`, by whether they lead to `tip`.
    pub(crate) fn settle_blocks(
        &mut self,
        chain: &mut Chain<'_>,
        tip: BlockId,
        last: Option<BlockId>,
    ) {
        for (block, is_main) in chain.store.tree.fates(tip) {
            self.settle(chain, block, is_main);
            if is_main && let Some(pools) = &mut chain.store.pools {
                let (facts, height) =
                    (&chain.store.facts[block], chain.store.tree.header(block).height);
                pools.confirm(facts.txs(), (height, facts.mined_at), facts.receipt());
            }
            if Some(block) == last {
                break;
            }
        }
    }

    pub(crate) fn lists_txs(&self) -> bool {
        self.transactions.is_some()
    }

    pub(crate) fn set_hash_rates(&mut self, now: Time, rates: impl Iterator<Item = f64>) {
        self.accounts.set_hash_rates(now, rates);
    }

    pub(crate) fn note_recovery(&mut self, node: NodeId, now: Time, height: u64) {
        self.miners[node.index()].recovered_at = now;
        self.finality.confirmations.pass_over(node, height);
    }

    #[inline(never)]
    fn count_reorg(&mut self, now: Time, height: u64, depth: u64) {
        self.periods.record(now, height, |tally| tally.reorgs.add(depth, self.honest_nodes));
        if let Some((_, counts)) = &mut self.reorgs {
            *counts.entry(depth).or_default() += 1;
        }
    }

    #[inline(never)]
    fn judge_attempt(&mut self, block: BlockId, time: Time, height: u64, is_main: bool) {
        let Some((name, log_weight)) = self.attempts.remove(&block) else { return };
        let mut trials = Trials::default();
        trials.add(is_main);
        self.periods.record(time, height, |tally| tally.add_trials(name, trials, log_weight));
    }

    /// Counts a block whose fate is final. Blocks come in the order of their making.
    #[inline]
    fn settle(&mut self, chain: &Chain<'_>, block: BlockId, is_main: bool) {
        let (header, facts) = (chain.store.tree.header(block), &chain.store.facts[block]);
        let (time, height) = (facts.mined_at, header.height);
        let was_never_agreed =
            self.model.settings.consensus_delay.is_some() && !self.public.has(block, &chain.store);
        let Some(miner) = header.miner.filter(|_| !was_never_agreed) else { return };
        if let Some(table) = &mut self.blocks {
            tables::write_block(table, chain, block, is_main);
        }
        if self.flat_reward.is_none() {
            self.settle_body(chain, block, is_main);
        }
        let times =
            self.finality.settle(&chain.store, (block, height, facts), is_main, |made, rises| {
                self.periods
                    .record(made.time, made.height, |tally| tally.common.add_final(made, rises));
            });
        let is_attackers = self.is_attacker.get(miner.index()) == Some(&true);
        if is_attackers {
            self.judge_attempt(block, time, height, is_main);
        }
        if !is_main {
            self.miners[miner.index()].stale += 1;
            return self.periods.record(time, height, |tally| tally.total_blocks += 1);
        }
        self.periods.record_coarsely(time, height, |tally| tally.takings.add_block(miner));
        let since = std::mem::replace(&mut self.settled_at, time);
        if self.model.schedule.has_changes() {
            self.responses.target = target(self.model, height - 1);
        }
        let response = self.responses.block(since, time, header.difficulty);
        let hash_rate = self.responses.hash_rate;
        self.periods.reach(height, time);
        self.periods.record(time, height, |tally| {
            tally.total_blocks += 1;
            tally.attacker_blocks += u64::from(is_attackers);
            tally.gaps.add(time - since);
            tally.longest_gap = tally.longest_gap.max(time - since);
            tally.difficulty = Some(header.difficulty);
            tally.response = response;
            tally.hash_rate = hash_rate;
            for (sum, taken) in tally.propagation.iter_mut().zip(times) {
                taken.inspect(|&taken| sum.add(taken));
            }
        });
    }

    #[inline(never)]
    fn settle_body(&mut self, chain: &Chain<'_>, block: BlockId, is_main: bool) {
        let (header, facts, empty) =
            (chain.store.tree.header(block), &chain.store.facts[block], Body::default());
        let (body, time) = (facts.body.as_deref().unwrap_or(&empty), facts.mined_at);
        self.periods.record(time, header.height, |tally| tally.common.rejected += body.rejected);
        if !is_main {
            return;
        }
        self.congestion.iter_mut().for_each(|congestion| congestion.add_block(time, body));
        let paid = |uncle: &crate::facts::Uncle| {
            Some(PaidUncle::new(uncle.origin?.0, header.height - uncle.height))
        };
        let uncles: Vec<PaidUncle> = body.uncles.iter().filter_map(paid).collect();
        uncles.iter().for_each(|uncle| self.miners[uncle.maker.index()].uncles += 1);
        let (issued, burnt) = self.accounts.pay(header, time, body.fees, &uncles);
        self.credit(time, header.height);
        self.periods.record(time, header.height, |tally| {
            tally.uncles += uncles.len() as u64;
            tally.confirmed_txs += body.tx_count;
            tally.tx_bytes += u128::from(body.bytes);
            tally.fees += body.fees;
            tally.issued += issued;
            tally.burnt += burnt;
            if let Some(receipt) = &body.receipt {
                tally.market.get_or_insert_default().add(receipt);
                tally.fees += receipt.burnt();
                tally.burnt += receipt.burnt();
            }
        });
    }

    fn credit(&mut self, time: Time, height: u64) {
        let credits = self.accounts.take_credits();
        self.periods.record_coarsely(time, height, |tally| tally.takings.add_rewards(&credits));
    }

    /// Counts a full transaction whose fate is final.
    pub(crate) fn settle_tx(&mut self, id: TxId, transfer: &Transfer, fate: Fate) {
        if let Some(table) = &mut self.transactions {
            tables::write_tx(table, self.model.roster(), id, transfer, fate);
        }
        fate.record(transfer, &mut self.periods, |tally| (&mut tally.common, &mut tally.latency));
        if let Fate::Confirmed(..) = fate {
            let value = Money::from_coins(transfer.value);
            self.miners[transfer.sender.index()].transfers +=
                -(value + Money::from_coins(transfer.tx.fee));
            self.miners[transfer.recipient.index()].transfers += value;
        }
    }

    pub(crate) fn finish(
        mut self,
        end: Time,
        hash_shares: Vec<Option<f64>>,
        usage: Usage,
        hops: [u64; 2],
    ) -> Measurements {
        if end < Time::NEVER {
            self.accounts.advance(end);
            self.credit(end, self.periods.whole().gaps.count() + 1);
        }
        let shown = figures::Shown::new(self.model, self.flat_reward);
        if self.importance.is_some() {
            let mut measured = self
                .periods
                .finish(end, |tally, _, figures| tally.add_trial_figures(&shown, figures));
            measured.nodes.push(("hash_share", hash_shares));
            return measured;
        }
        let mut measured = self.periods.finish(end, |tally, length, figures| {
            tally.add_figures(length, &shown, figures);
            tally.takings.add_figures(self.flat_reward, &hash_shares, figures);
        });
        measured.nodes = self.node_figures(hash_shares);
        let whole = self.periods.whole();
        if whole.gaps.count() == 0 {
            measured.findings.push(Finding::new("no-blocks", "No block was found."));
        }
        measured.findings.extend(whole.common.rejection_finding());
        let has_one_hop = self.model.environment.network.is_direct()
            && whole.gaps.count() > 0
            && self.has_joined.iter().filter(|&&has| has).count() > 1;
        measured.metrics.put(
            "block_hops",
            ratio(hops[0], hops[1]).or(usage.gossip_hops()).or(has_one_hop.then_some(1.0)),
        );
        let busiest =
            usage.report(self.model.roster(), |node| self.has_joined[node.index()], &mut measured);
        let saturation = Busiest::warn(busiest, &mut measured);
        measured.findings.extend(
            self.congestion.and_then(|congestion| congestion.finding(end, whole, saturation)),
        );
        if let Some((mut table, counts)) = self.reorgs {
            counts
                .into_iter()
                .for_each(|(depth, count)| table.row(&[depth, count].map(Cell::Count)));
        }
        measured.delays.extend(self.arrivals.map(|delays| Delays::new("block", &delays, None)));
        measured.scene.replay = self.replay;
        measured
    }
}

/// The interval that the rule for the child of a block at a height steers toward.
fn target(model: &PowModel, height: u64) -> Span {
    model.schedule.after(height).target().unwrap_or(model.settings.block_interval.0)
}

pub(crate) fn name(roster: &Roster, origin: Origin) -> BlockName {
    BlockName(origin.map(|(miner, number)| (roster.name(miner).clone(), number)))
}
