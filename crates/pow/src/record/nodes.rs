//! The figures of each node, and how unequal they are.

use chainsim_node::engine::{NodeId, Time};
use chainsim_node::ledger::{Money, TxModel};
use chainsim_node::model::{Figures, gini, ratio};

use super::Recorder;

/// What each node got from the main chain in one period. The lists grow as needed.
#[derive(Default)]
pub(super) struct Takings {
    blocks: Vec<u64>,
    rewards: Vec<Money>,
}

#[inline]
fn entry<T: Clone + Default>(list: &mut Vec<T>, node: NodeId) -> &mut T {
    if list.len() <= node.index() {
        list.resize(node.index() + 1, T::default());
    }
    &mut list[node.index()]
}

impl Takings {
    #[inline]
    pub(super) fn add_block(&mut self, node: NodeId) {
        *entry(&mut self.blocks, node) += 1;
    }

    pub(super) fn add_rewards(&mut self, credits: &[(NodeId, Money)]) {
        credits.iter().for_each(|&(node, amount)| *entry(&mut self.rewards, node) += amount);
    }

    fn of(&self, node: usize, flat_reward: Option<Money>) -> (u64, Money) {
        let blocks = self.blocks.get(node).copied().unwrap_or(0);
        let flat = flat_reward.map(|reward| reward.part(blocks, 1));
        (blocks, flat.or(self.rewards.get(node).copied()).unwrap_or_default())
    }

    /// Bins have no takings, and so none of these figures.
    pub(super) fn add_figures(
        &self,
        flat_reward: Option<Money>,
        hash_shares: &[Option<f64>],
        figures: &mut Figures,
    ) {
        let nodes = if self.blocks.is_empty() { &[] } else { hash_shares };
        let all =
            nodes.iter().enumerate().map(|(node, &share)| (share, self.of(node, flat_reward)));
        let active = all
            .filter(|&(share, (_, reward))| share > Some(0.0) || reward != Money::ZERO)
            .map(|node| node.1);
        figures.put(
            "rewards_paid",
            (!nodes.is_empty()).then(|| active.clone().map(|node| node.1).sum::<Money>().coins()),
        );
        figures.put("block_gini", gini(active.clone().map(|node| node.0 as f64).collect()));
        figures.put("reward_gini", gini(active.map(|node| node.1.coins()).collect()));
    }
}

/// The rest of what a node did, over the whole run.
#[derive(Clone, Copy, Default)]
pub(super) struct MinerTally {
    pub(super) stale: u64,
    /// Its blocks that the main chain cites.
    pub(super) uncles: u64,
    /// What its transactions have moved to it, less what they and their fees have taken.
    pub(super) transfers: Money,
    /// When it last came back from a crash. The blocks made before say nothing of propagation.
    pub(super) recovered_at: Time,
}

impl Recorder<'_> {
    pub(super) fn node_figures(
        &self,
        hash_shares: Vec<Option<f64>>,
    ) -> Vec<(&'static str, Vec<Option<f64>>)> {
        let whole = self.periods.whole();
        let takings = (0..self.miners.len()).map(|node| whole.takings.of(node, self.flat_reward));
        let (main, paid) = (whole.gaps.count(), takings.clone().map(|node| node.1).sum::<Money>());
        let each = |value: &dyn Fn(&MinerTally, u64, Money) -> Option<f64>| -> Vec<_> {
            self.miners
                .iter()
                .zip(takings.clone())
                .map(|(miner, (blocks, reward))| value(miner, blocks, reward))
                .collect()
        };
        let mut figures = vec![
            ("hash_share", hash_shares),
            ("main_blocks", each(&|_, blocks, _| Some(blocks as f64))),
            ("stale_blocks", each(&|miner, _, _| Some(miner.stale as f64))),
            ("main_share", each(&|_, blocks, _| ratio(blocks, main))),
            (
                "reward_share",
                each(&|_, _, reward| (paid > Money::ZERO).then(|| reward.coins() / paid.coins())),
            ),
        ];
        let predicted = Vec::from_iter(self.model.attacks().map(|attack| attack?.plan()?.share));
        if predicted.iter().any(Option::is_some) {
            figures.insert(4, ("policy_share", predicted));
        }
        let incomes = self.accounts.incomes();
        if !incomes.is_empty() {
            figures.push(("income_sd", incomes.iter().map(|income| income[1]).collect()));
            figures.push(("income_mean", incomes.iter().map(|income| income[0]).collect()));
        }
        figures
            .push(("balance", each(&|miner, _, reward| Some((reward + miner.transfers).coins()))));
        if self.model.workload(TxModel::Full).is_some() {
            figures.push(("reward", each(&|_, _, reward| Some(reward.coins()))));
        }
        if self.model.settings.uncles().is_some() {
            figures.push(("uncles", each(&|miner, _, _| Some(miner.uncles as f64))));
            let share =
                |miner: &MinerTally, blocks, _| ratio(blocks + miner.uncles, main + whole.uncles);
            figures.push(("block_and_uncle_share", each(&share)));
        }
        figures
    }
}
