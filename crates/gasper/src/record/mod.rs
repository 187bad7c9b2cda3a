//! Turns what nodes report, and the history that settles, into figures, rows and events.

mod journal;
mod safety;
mod settling;

use std::collections::VecDeque;

use chainsim_node::engine::{NodeId, Observer, Protocol, Time};
use chainsim_node::forks::{BlockFacts, Spreads};
use chainsim_node::ledger::{BlockId, backlog_cause};
use chainsim_node::model::{
    Backlog, Delays, Events, Finding, Made, Measurements, Periods, Replay, RunSetup, Sum,
    TableWriter, ratio,
};
use chainsim_node::network::{Busiest, Usage};

use crate::clock::{Epoch, Slot};
use crate::events::Event;
use crate::ffg::Checkpoint;
use crate::figures::{Standing, Tally};
use crate::model::GasperModel;
use crate::seen::Seen;
use crate::state::{State, mean_balance};
use crate::world::World;
use safety::{FinalChain, Signed};
pub(crate) use settling::TABLES;

#[derive(Clone, Copy, Default)]
struct NodeTally {
    /// Stale, and main.
    blocks: [u64; 2],
    /// When it last came back from a crash. The blocks made before say nothing of its delays.
    recovered_at: Time,
}

pub(crate) struct Recorder<'a> {
    model: &'a GasperModel,
    periods: Periods<Tally>,
    nodes: Vec<NodeTally>,
    /// By seat.
    signed: Vec<Signed>,
    final_chain: FinalChain,
    pub(crate) spreads: Spreads,
    /// The weight cast for each slot and head that is not settled.
    cast: VecDeque<(Slot, BlockId, u64)>,
    /// The greatest height and number of transactions that an honest node's chain has had.
    pub(crate) front: [u64; 2],
    /// The run pauses when the front reaches either.
    pub(crate) goal: [u64; 2],
    /// How many are online.
    pub(crate) honest_nodes: u32,
    /// When the last settled main block was made.
    settled_at: Time,
    backlog: Backlog,
    full_blocks: u64,
    table: Option<TableWriter<'a>>,
    events: Events<'a, Event>,
    replay: Replay,
    has_scene: bool,
}

/// How many blocks a node loses on its way between two heads.
fn dropped(old: BlockId, new: BlockId, world: &World<'_>) -> u64 {
    world.height(old) - world.height(world.store.tree.common_ancestor(old, new))
}

impl<'a, P: Protocol<Shared = World<'a>, Observation = Seen>> Observer<P> for Recorder<'a> {
    type Tally = ();

    fn wants_pause(&self, _: &World<'a>) -> bool {
        self.is_at_goal()
    }

    fn observe(&mut self, now: Time, node: NodeId, seen: Seen, world: &World<'a>) {
        let is_witness = self.model.is_witness[node.index()];
        match seen {
            Seen::Published(block) => {
                self.spreads.publish(block, now);
                self.spreads.reach(block, now);
            }
            Seen::Imported { block, .. } => self.count_arrival(now, node, block, world),
            Seen::Voted { vote, seat, weight } => {
                self.signed[seat as usize].add(&vote, world.clock.epoch(vote.slot));
                let of_slot = self.cast.iter_mut().rev().take_while(|cast| cast.0 == vote.slot);
                match of_slot.into_iter().find(|cast| cast.1 == vote.head) {
                    Some(cast) => cast.2 += weight,
                    None => self.cast.push_back((vote.slot, vote.head, weight)),
                }
            }
            Seen::HeadChanged { old, new } if is_witness => {
                let reached = [world.height(new), world.facts(new).chain_txs()];
                self.front = [0, 1].map(|part| self.front[part].max(reached[part]));
                if let depth @ 1.. = dropped(old, new, world) {
                    let nodes = self.honest_nodes;
                    self.periods.record(now, reached[0], |tally| tally.reorgs.add(depth, nodes));
                }
            }
            Seen::CheckpointsChanged { old, new } if is_witness => {
                self.count_final(now, node, [old.finalised, new.finalised], world);
            }
            Seen::Evicted(count @ 1..) => {
                self.periods.record(now, self.front[0] + 1, |tally| tally.evictions += count);
            }
            _ => {}
        }
        if self.has_scene || self.events.are_wanted() {
            self.watch(now, node, seen, world);
        }
    }
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(world: &World<'a>, mut setup: RunSetup<'a>) -> Self {
        Self {
            model: world.model,
            periods: setup.periods(),
            nodes: vec![NodeTally::default(); world.model.roster().len()],
            signed: vec![Signed::default(); world.validators.seats()],
            final_chain: FinalChain::default(),
            spreads: Spreads::default(),
            cast: VecDeque::new(),
            front: [0; 2],
            goal: [u64::MAX; 2],
            honest_nodes: 0,
            settled_at: Time::ZERO,
            backlog: Backlog::default(),
            full_blocks: 0,
            table: setup.next_table(),
            events: Events::new(setup.trace, setup.observers),
            replay: Replay::new(setup.focus),
            has_scene: setup.focus.is_some(),
        }
    }

    pub(crate) fn is_at_goal(&self) -> bool {
        self.front[0] >= self.goal[0] || self.front[1] >= self.goal[1]
    }

    pub(crate) fn note_recovery(&mut self, node: NodeId, now: Time) {
        self.nodes[node.index()].recovered_at = now;
    }

    fn count_arrival(&mut self, now: Time, node: NodeId, block: BlockId, world: &World<'_>) {
        let (header, made) = (world.store.tree.header(block), world.facts(block).made_at);
        if made < self.nodes[node.index()].recovered_at || header.miner == Some(node) {
            return;
        }
        self.spreads.reach(block, now);
        let delay = now - header.timestamp;
        let is_late = delay >= self.model.settings.attest_at();
        self.periods.record_coarsely(made, header.height, |tally| tally.arrivals.add(delay));
        self.periods.record(made, header.height, |tally| {
            tally.late_arrivals[0] += u64::from(is_late);
            tally.late_arrivals[1] += 1;
        });
    }

    fn count_final(
        &mut self,
        now: Time,
        node: NodeId,
        [old, new]: [Checkpoint; 2],
        world: &World<'_>,
    ) {
        let [_, gained] = world.store.switch(old.block, new.block);
        let mut once = Sum::default();
        once.add(now - Time::ZERO);
        for block in gained.into_iter().rev() {
            let (facts, height) = (world.facts(block), world.height(block));
            if self.final_chain.check((node, block), now, world) {
                self.periods.record(now, height, |tally| tally.common.violations += 1);
            }
            let created_nanos = facts.payload.as_ref().map_or(0, |payload| payload.created_nanos);
            let made =
                Made { height, time: facts.made_at, txs: facts.txs().len() as u64, created_nanos };
            if made.time >= self.nodes[node.index()].recovered_at {
                self.periods.record(made.time, height, |tally| tally.common.add_final(&made, once));
            }
        }
    }

    /// A slot after the first has begun. As an epoch starts, the chain may have leaked.
    pub(crate) fn count_slot(&mut self, now: Time, height: u64, has_leaked: bool) {
        self.periods.record(now, height + 1, |tally| {
            tally.slots += 1;
            tally.leak_epochs += u64::from(has_leaked);
        });
    }

    /// `epoch` is the present one.
    pub(crate) fn sample(&mut self, now: Time, epoch: Epoch, standing: Standing) {
        self.periods.record(now, self.front[0], |tally| {
            tally.standing = Some(standing);
            tally.most_lag = tally.most_lag.max(Some(epoch - standing.finalised));
        });
    }

    /// `state` is that of the main chain, and every block is settled.
    pub(crate) fn finish(
        self,
        end: Time,
        (state, world): (&State, &World<'_>),
        usage: Usage,
    ) -> Measurements {
        let (model, whole, validators) = (self.model, self.periods.whole(), &world.validators);
        let mut measured = self
            .periods
            .finish(end, |tally, length, figures| tally.add_figures(length, model, figures));
        let seats = (0..).zip(&self.signed).filter(|(_, signed)| signed.is_slashable);
        let slashable = seats.map(|(seat, _)| u64::from(validators.seat_size(seat))).sum();
        measured
            .metrics
            .put("slashable_stake_share", ratio(slashable, model.settings.validators.into()));
        measured.metrics.put("block_hops", usage.gossip_hops());

        let (main, each) = (whole.gaps.count(), validators.seats_per_voter());
        let blocks = |kind: usize| self.nodes.iter().map(move |node| node.blocks[kind]);
        let balance = |node| mean_balance(&state.seats[validators.voter(node)? * each..][..each]);
        let share =
            |node| ratio(validators.count_of(node).into(), model.settings.validators.into());
        measured.nodes = vec![
            ("stake_share", NodeId::all(self.nodes.len()).map(share).collect()),
            ("main_blocks", blocks(1).map(|count| Some(count as f64)).collect()),
            ("stale_blocks", blocks(0).map(|count| Some(count as f64)).collect()),
            ("main_share", blocks(1).map(|count| ratio(count, main)).collect()),
            ("validator_balance_eth", NodeId::all(self.nodes.len()).map(balance).collect()),
        ];

        measured.findings.extend(self.final_chain.first_violation.clone());
        measured.findings.extend(leak_finding(whole, state));
        measured
            .findings
            .extend((main == 0).then(|| Finding::new("no-blocks", "No block was made.")));
        measured.findings.extend(whole.common.rejection_finding());
        let saturation =
            Busiest::warn(usage.report(model.roster(), |_| true, &mut measured), &mut measured);
        let cause =
            || backlog_cause(model.environment.fee_market(), [self.full_blocks, main], saturation);
        measured.findings.extend(self.backlog.finding(
            end,
            whole.common.load(),
            whole.latency.mean_secs(),
            cause,
        ));
        if self.has_scene {
            let deadline = Some(model.settings.attest_at());
            measured.delays.push(Delays::new("block", &whole.arrivals, deadline));
        }
        measured.scene.concern = u8::from(whole.common.violations > 0);
        measured.scene.trouble = self.final_chain.trouble;
        measured.scene.replay = self.replay;
        measured
    }
}

fn leak_finding(whole: &Tally, state: &State) -> Option<Finding> {
    let (epochs, lag) = (whole.leak_epochs, whole.most_lag.unwrap_or(0));
    let end =
        if state.has_leaked { "It had not returned when the run ended" } else { "It has returned" };
    let text = format!(
        "Finality stopped, and fell up to {lag} epochs behind. {end}. The balances of absent \
         validators leaked for {epochs} epochs."
    );
    (epochs > 0).then(|| Finding::new("inactivity-leak", text))
}
