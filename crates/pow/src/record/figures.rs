//! The figures of a proof-of-work run, and the tally that they come from.

use chainsim_node::engine::Span;
use chainsim_node::forks::Reorgs;
use chainsim_node::ledger::{FeeMarket, FeeTally, Money, TxModel};
use chainsim_node::model::{CommonTally, Figure, Figures, Scale, Sum, ratio};

use super::nodes::Takings;
use super::response::Response;
use crate::Trials;
use crate::behaviour::DOUBLE_SPEND;
use crate::importance::Scores;
use crate::model::PowModel;

pub(crate) const FIGURES: &[Figure] = chainsim_node::model::figures! {
    total_blocks: "All blocks mined",
    stale_blocks: "Blocks that are not on the main chain",
    stale_rate: "Stale blocks as a share of all blocks" => Scale::among("total_blocks"),
    uncle_rate: "Uncles that the main chain cites, as a share of all blocks" => Scale::among("total_blocks"),
    final_difficulty: "Expected hashes for the last main block" => Scale::Amount,
    final_hash_rate_hs: "Hashes a second of all miners when it was found",
    propagation_p50_s: "Mean time until half the nodes have a main block and its ancestors",
    propagation_p90_s: "Mean time until nine tenths of the nodes have a main block and its ancestors",
    longest_gap_s: "Longest gap between main blocks",
    deadlines_moved: "Deadlines moved by a change of difficulty or hash power",
    settling_time_s: "From the latest change of total hash power until the expected interval is within 10 % of its target",
    overshoot: "How far the expected interval then swung past its target, as a share of the target" => Scale::Amount,
    longest_gap_after_change_s: "Longest gap between main blocks since that change",
    deepest_reorg: "The most blocks that an honest node dropped from its chain at once",
    reorgs: "How often an honest node dropped blocks from its chain, averaged over those online",
    reorgs_depth_1: "Those in which it dropped one block",
    reorgs_depth_2: "Those in which it dropped two",
    reorgs_depth_3: "Those in which it dropped three",
    reorgs_depth_4_plus: "Those in which it dropped four or more",
    uncles: "Uncles that the main chain cites; for a node, its own among them",
    txs_per_block: "Confirmed transactions per main block",
    block_bytes: "Mean size of the transactions in a main block",
    evictions: "How often a full pool evicted a transaction, over all nodes",
    fees: "Fees of the confirmed transactions" => Scale::Amount,
    fees_burnt: "Fees that nobody got: base fees, and what the reward rule left" => Scale::Amount,
    rewards_issued: "New coins that the main chain issued" => Scale::Amount,
    attacker_share: "The share of the main blocks that miners with a behaviour made" => Scale::among("main_blocks"),
    tie_win_rate: "The share of a withholding miner's published ties in which another miner built on its block: the measured γ" => Scale::among("tie_win_trials"),
    tie_win_trials: "Ties that another miner's block ended",
    double_spend_rate: "The share of the attempts at a double spend whose branch is on the honest nodes' final chain. Under `importance`, each counts by its weight" => Scale::among("double_spend_trials"),
    double_spend_trials: "Attempts at a double spend that ended",
    double_spend_effective_hits: "How many equal successes would give that precision. Under `plain` sampling it is the number of successes" => Scale::Evidence { least: 100 },
    double_spend_error: "The standard error of `double_spend_rate` within the run, as a share of it" => Scale::Amount,
    rewards_paid: "The sum of all nodes' rewards" => Scale::Amount,
    block_gini: "Gini coefficient of main blocks, among the nodes that mined or earned",
    reward_gini: "Gini coefficient of their rewards",
    hash_share: "A node's share of the hash power or stake, averaged over time" => Scale::Fraction,
    main_share: "A node's share of the main blocks" => Scale::among("main_blocks"),
    policy_share: "What an `optimal` miner's policy would give it of the main blocks with no delay, at its assumed share and γ" => Scale::Fraction,
    reward_share: "A node's share of the rewards" => Scale::Signed,
    reward: "A node's earnings from blocks, fees, uncles and its mining pool" => Scale::Signed,
    balance: "Its reward, plus the value that it received, less the value and fees that it paid" => Scale::Signed,
    income_mean: "Its mean reward in a period" => Scale::Signed,
    income_sd: "The standard deviation of its reward from period to period",
    block_and_uncle_share: "Its share of the main blocks and their uncles together" => Scale::among("main_blocks"),
};

/// Which figures a scenario has a use for.
pub(super) struct Shown {
    flat_reward: Option<Money>,
    has_uncles: bool,
    has_txs: bool,
    has_pools: bool,
    has_attackers: bool,
    may_burn: bool,
    market: Option<FeeMarket>,
    trials: Vec<&'static str>,
}

impl Shown {
    pub(super) fn new(model: &PowModel, flat_reward: Option<Money>) -> Self {
        let mut trials: Vec<_> = model
            .attacks
            .iter()
            .flatten()
            .filter_map(|attack| (attack.make)().trial_name())
            .collect();
        trials.sort_unstable();
        trials.dedup();
        Self {
            flat_reward,
            has_uncles: model.settings.uncles().is_some(),
            has_txs: model.has_txs(),
            has_pools: model.workload(TxModel::Full).is_some(),
            has_attackers: model.has_attackers(),
            may_burn: !model.rewards.is_standard() || model.environment.fee_market().is_some(),
            market: model.environment.fee_market(),
            trials,
        }
    }
}

/// What happened in one period.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) total_blocks: u64,
    /// One for each main block.
    pub(super) gaps: Sum,
    pub(super) longest_gap: Span,
    pub(super) difficulty: Option<f64>,
    pub(super) hash_rate: f64,
    pub(super) propagation: [Sum; 2],
    pub(super) deadlines_moved: u64,
    pub(super) response: Option<Response>,
    pub(super) reorgs: Reorgs,
    pub(super) uncles: u64,
    pub(super) attacker_blocks: u64,
    trials: Vec<(&'static str, Trials)>,
    pub(super) scores: Scores,
    pub(super) confirmed_txs: u64,
    pub(super) tx_bytes: u128,
    pub(super) latency: Sum,
    pub(super) common: CommonTally,
    pub(super) evictions: u64,
    pub(super) fees: Money,
    pub(super) burnt: Money,
    pub(super) market: Option<Box<FeeTally>>,
    pub(super) issued: Money,
    pub(super) takings: Takings,
}

impl Tally {
    pub(super) fn add_trials(&mut self, name: &'static str, more: Trials, log_weight: f64) {
        if name == DOUBLE_SPEND {
            (0..more.successes).for_each(|_| self.scores.add(log_weight));
        }
        match self.trials.iter_mut().find(|(known, _)| *known == name) {
            Some((_, all)) => {
                all.count += more.count;
                all.successes += more.successes;
            }
            None => self.trials.push((name, more)),
        }
    }

    pub(super) fn add_figures(&self, length: Span, shown: &Shown, figures: &mut Figures) {
        let (main, total) = (self.gaps.count(), self.total_blocks);
        figures.count("main_blocks", main);
        figures.put("block_time_s", self.gaps.mean_secs());
        figures.count("confirmed_txs", self.confirmed_txs);
        figures.put("throughput_tps", self.confirmed_txs as f64 / length.secs());
        figures.put("latency_s", self.latency.mean_secs());
        self.common.add_figures(length, shown.has_pools, figures);
        figures.count("total_blocks", total);
        figures.count("stale_blocks", total - main);
        figures.put("stale_rate", ratio(total - main, total));
        figures.put("uncle_rate", ratio(self.uncles, total));
        if shown.has_uncles {
            figures.count("uncles", self.uncles);
        }
        self.reorgs.add_figures(figures);
        figures.put("final_difficulty", self.difficulty);
        figures.put("final_hash_rate_hs", (self.hash_rate > 0.0).then_some(self.hash_rate));
        figures.put("propagation_p50_s", self.propagation[0].mean_secs());
        figures.put("propagation_p90_s", self.propagation[1].mean_secs());
        figures.put("longest_gap_s", (main > 0).then(|| self.longest_gap.secs()));
        figures.count("deadlines_moved", self.deadlines_moved);
        let settled = self.response.filter(|response| response.settling_time.is_some());
        figures.put("settling_time_s", settled.and_then(|r| r.settling_time).map(Span::secs));
        figures.put("overshoot", settled.map(|response| response.overshoot));
        figures.put("longest_gap_after_change_s", self.response.map(|r| r.longest_gap.secs()));
        if shown.has_attackers {
            figures.put("attacker_share", ratio(self.attacker_blocks, main));
            self.add_trial_figures(shown, figures);
        }
        if shown.has_txs {
            self.add_tx_figures(shown, figures);
        }
        figures.put(
            "rewards_issued",
            shown.flat_reward.map_or(self.issued, |reward| reward.part(main, 1)).coins(),
        );
    }

    pub(super) fn add_trial_figures(&self, shown: &Shown, figures: &mut Figures) {
        for name in &shown.trials {
            let trials = self
                .trials
                .iter()
                .find(|(known, _)| known == name)
                .map_or(Trials::default(), |found| found.1);
            if *name == DOUBLE_SPEND {
                self.scores.add_figures(trials.count, figures);
                continue;
            }
            figures.put(format!("{name}_rate"), ratio(trials.successes, trials.count));
            figures.count(format!("{name}_trials"), trials.count);
        }
    }

    fn add_tx_figures(&self, shown: &Shown, figures: &mut Figures) {
        figures.put("txs_per_block", ratio(self.confirmed_txs, self.gaps.count()));
        figures.put("block_bytes", self.tx_bytes as f64 / self.gaps.count() as f64);
        if shown.has_pools {
            figures.count("evictions", self.evictions);
        } else {
            figures.count("rejected_txs", self.common.rejected);
        }
        figures.put("fees", self.fees.coins());
        if let Some(market) = &shown.market {
            self.market.as_deref().unwrap_or(&FeeTally::default()).add_figures(market, figures);
        }
        if shown.may_burn {
            figures.put("fees_burnt", self.burnt.coins());
        }
    }
}
