//! What all miners of a run can read: the rules, and one copy of each block.

use std::sync::Arc;

use chainsim_node::engine::{NodeId, Seed, Span, Time};
use chainsim_node::forks::{BlockStore, Choice, ForkingChain};
use chainsim_node::ledger::{BlockId, Header, Pools, TxModel};
use chainsim_node::settings::{Bytes, Distribution};

use crate::facts::{Body, Facts};
use crate::gdvp::hazard;
use crate::model::PowModel;
use crate::race::{Odds, Outlook};
use crate::settings::MissingParent;
use crate::uncles::MAX_AGE;

pub(crate) struct Chain<'a> {
    pub(crate) model: &'a PowModel,
    pub(crate) store: BlockStore<Facts>,
    /// Whether blocks hold transactions or uncles.
    pub(crate) has_bodies: bool,
    /// How many light transactions a block chooses from, and their size.
    pub(crate) batch_size: usize,
    pub(crate) tx_size: Distribution<Bytes>,
    /// Whether difficulty counts real hashes. If not, its scale is free, and a hash is tiny.
    counts_hashes: bool,
    has_routine: bool,
    has_one_difficulty: bool,
    /// Whether all miners are honest, and nobody watches what each receives.
    pub(crate) takes_broadcasts_whole: bool,
    has_attackers: bool,
    /// Whether every timestamp is the true time.
    has_true_times: bool,
    /// A block's size without its transactions.
    fixed_bytes: u64,
}

impl ForkingChain for Chain<'_> {
    type Facts = Facts;

    #[inline(always)]
    fn store(&self) -> &BlockStore<Facts> {
        &self.store
    }

    #[inline(always)]
    fn store_mut(&mut self) -> &mut BlockStore<Facts> {
        &mut self.store
    }

    #[inline]
    fn bytes(&self, block: BlockId) -> u64 {
        self.fixed_bytes + self.store.facts[block].body.as_ref().map_or(0, |body| body.bytes)
    }

    #[inline]
    fn check_time(&self, block: BlockId) -> Span {
        let body =
            self.store.facts[block].body.as_ref().zip(self.model.environment.workload.as_ref());
        body.map_or(Span::ZERO, |(body, workload)| {
            workload.check.unwrap_or_default().0 * body.tx_count
        })
    }
}

impl<'a> Chain<'a> {
    pub(crate) fn new(model: &'a PowModel, difficulty: f64, seed: Seed, plain: bool) -> Self {
        let (settings, genesis) = (&model.settings, Header::genesis(difficulty));
        let lookback = model.schedule.rules().map(|rule| rule.lookback()).fold(0, u64::max);
        let mut store = BlockStore::<Facts>::new(
            genesis,
            model.members(),
            lookback,
            model.choice.clone(),
            seed,
        );
        store.pools =
            model.workload(TxModel::Full).map(|load| Pools::new(load, model.roster().len()));
        store.pulls_parents = settings.missing_parent == MissingParent::Pull;
        store.request_timeout = settings.request_timeout();
        let (root, light) = (store.tree.root(), model.workload(TxModel::Light));
        store.facts[root].anchor = model.schedule.has_changes().then(|| Arc::new(genesis));
        let has_attackers = model.has_attackers();
        let mut chain = Self {
            model,
            has_bodies: model.has_txs() || settings.uncles().is_some(),
            batch_size: light.map_or(0, |load| model.batch_size(load.rate())),
            tx_size: light.map(|load| load.size()).unwrap_or_default(),
            counts_hashes: settings.initial_difficulty.is_some(),
            has_routine: !plain
                && !matches!(model.choice, Choice::Custom(_))
                && store.pools.is_none(),
            has_one_difficulty: !plain && model.schedule.rules().all(|rule| rule.is_constant()),
            takes_broadcasts_whole: false,
            has_attackers,
            has_true_times: !has_attackers
                && !model.schedule.rules().any(|rule| rule.has_whole_seconds()),
            fixed_bytes: settings.block_size.map_or(0, |size| size.0 as u64),
            store,
        };
        chain.store.facts[root].outlook = chain.outlook(root, Some(&genesis), Odds::default());
        chain
    }

    /// The header of a block that a miner finds now, while its clock shows `claimed`.
    #[inline(always)]
    pub(crate) fn header_after(
        &self,
        parent: BlockId,
        miner: NodeId,
        [now, claimed]: [Time; 2],
    ) -> Header {
        let timestamp =
            if self.has_true_times { now } else { self.valid_timestamp(parent, now, claimed) };
        let difficulty = self.store.facts[parent].outlook.difficulty_at(timestamp);
        self.store.tree.header(parent).child(miner, timestamp, difficulty)
    }

    /// What follows from a block that has just been added to the tree.
    #[inline(always)]
    pub(crate) fn facts_of(
        &self,
        [parent, block]: [BlockId; 2],
        origin: (NodeId, u64),
        mined_at: Time,
        body: Option<Box<Body>>,
    ) -> Facts {
        let before = &self.store.facts[parent];
        let anchor = before.anchor.as_ref().map(|anchor| {
            let header = self.store.tree.header(block);
            if self.model.schedule.changes_after(header.height) {
                Arc::new(*header)
            } else {
                anchor.clone()
            }
        });
        let outlook = match self.has_one_difficulty && anchor.is_none() {
            true => Outlook { first: before.outlook.first, later: None },
            false => self.outlook(block, anchor.as_deref(), before.outlook.first),
        };
        let follows = (self.has_routine && outlook.is_steadily(&before.outlook)).then_some(parent);
        Facts {
            origin: Some(origin),
            parent_origin: before.origin,
            mined_at,
            outlook,
            follows,
            anchor,
            body,
        }
    }

    /// How many blocks the rules need before the last one that all tips descend from.
    pub(crate) fn lookback(&self) -> u64 {
        let uncles = self.model.settings.uncles().map_or(0, |_| MAX_AGE);
        let rules = self.model.schedule.rules().filter(|_| !self.has_true_times);
        let medians = rules.map(|rule| rule.timestamp_limits().median_of);
        medians.fold(self.store.choice.lookback().max(uncles), u64::max)
    }

    /// Where the limits clash, the lower one holds.
    #[inline(never)]
    fn valid_timestamp(&self, parent: BlockId, now: Time, claimed: Time) -> Time {
        let (tree, height) = (&self.store.tree, self.store.tree.header(parent).height);
        let has_whole_seconds = self.model.schedule.after(height).has_whole_seconds();
        if !has_whole_seconds && !self.has_attackers {
            return now;
        }
        let limits = self.model.timestamp_limits(height);
        let ancestors = tree.lineage(parent).take(limits.median_of.max(1) as usize);
        let mut times: Vec<Time> = ancestors.map(|block| tree.header(block).timestamp).collect();
        times.sort_unstable();
        let (wanted, median) = (claimed.min(now + limits.ahead), times[times.len() / 2]);
        if has_whole_seconds {
            let nanos = wanted.max(median + Span::SECOND).nanos();
            return Time::from_nanos(nanos - nanos % Span::SECOND.nanos());
        }
        // A chain with fast blocks needs a finer step than the second of real timestamps.
        let tenth = Span::from_nanos(self.model.settings.block_interval.0.nanos() / 10);
        wanted.max(median + Span::SECOND.min(tenth))
    }

    /// `known` saves a logarithm when the difficulty has not changed.
    #[inline]
    fn outlook(&self, block: BlockId, anchor: Option<&Header>, known: Odds) -> Outlook {
        let mut ancestry = self.store.tree.ancestry(block);
        let rule = self.model.schedule.after(ancestry.tip().height);
        if let Some(anchor) = anchor {
            ancestry = ancestry.under_rule(anchor, rule.lookback());
        }
        let next = rule.next(&ancestry);
        let first = if next == known.difficulty { known } else { self.odds(next) };
        let later = rule.later(&ancestry);
        let step = |(after, difficulty)| (ancestry.tip().timestamp + after, self.odds(difficulty));
        let later = (!later.is_empty()).then(|| Arc::new(later.into_iter().map(step).collect()));
        Outlook { first, later }
    }

    fn odds(&self, difficulty: f64) -> Odds {
        assert!(!difficulty.is_nan(), "the difficulty rule gave a value that is not a number");
        let least = if self.counts_hashes { 1.0 } else { 1e-300 };
        let difficulty = difficulty.clamp(least, 1e300);
        let hazard = if self.counts_hashes { hazard(difficulty) } else { 1.0 / difficulty };
        Odds { difficulty, hazard }
    }
}
