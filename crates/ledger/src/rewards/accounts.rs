//! What each node has earned, as the main chain settles.

use std::collections::VecDeque;

use chainsim_engine::{NodeId, Span, Time};

use super::mining_pool::Payout;
use super::{PaidBlock, PaidUncle, Payroll, Rewards};
use crate::Money;

/// A node's incomes in whole periods, by Welford's method.
#[derive(Clone, Copy, Default)]
struct Income {
    earned_before: Money,
    mean: f64,
    squares: f64,
}

struct Books {
    earned: Vec<Money>,
    /// Since they were last taken.
    credits: Vec<(NodeId, Money)>,
}

impl Books {
    fn credit(&mut self, node: NodeId, amount: Money) {
        self.earned[node.index()] += amount;
        self.credits.push((node, amount));
    }

    fn transfer(&mut self, from: NodeId, to: NodeId, amount: Money) {
        self.credit(from, -amount);
        self.credit(to, amount);
    }
}

/// The accounts of one run.
pub struct Accounts<'a> {
    rewards: &'a Rewards,
    books: Books,
    payroll: Payroll,
    /// How far the chain has settled.
    now: Time,
    /// What a hash is expected to earn.
    hash_value: f64,
    /// By node, as of `now`; empty without pools.
    hash_rates: Vec<f64>,
    /// By node: its hashes since its proportional pool last paid.
    unpaid_hashes: Vec<f64>,
    coming_rates: VecDeque<(Time, Vec<f64>)>,
    /// By node; empty unless the scenario has a period.
    incomes: Vec<Income>,
    periods: u64,
    period: Span,
}

impl<'a> Accounts<'a> {
    /// Empty accounts.
    pub fn new(rewards: &'a Rewards, nodes: usize) -> Self {
        let (pooled, period) =
            (if rewards.has_pools() { nodes } else { 0 }, rewards.settings.period);
        Self {
            rewards,
            books: Books { earned: vec![Money::ZERO; nodes], credits: Vec::new() },
            payroll: Payroll::default(),
            now: Time::ZERO,
            hash_value: 0.0,
            hash_rates: vec![0.0; pooled],
            unpaid_hashes: vec![0.0; pooled],
            coming_rates: VecDeque::new(),
            incomes: vec![Income::default(); period.map_or(0, |_| nodes)],
            periods: 0,
            period: period.map_or(Span::FOREVER, |period| period.0),
        }
    }

    /// Notes each node's hashes a second from a time on, which the chain may not have reached.
    pub fn set_hash_rates(&mut self, time: Time, rates: impl Iterator<Item = f64>) {
        if self.rewards.has_pools() {
            let rates: Vec<f64> = rates.collect();
            // Splitting a stretch of work would round its pay differently.
            if rates != *self.coming_rates.back().map_or(&self.hash_rates, |latest| &latest.1) {
                self.coming_rates.push_back((time, rates));
            }
        }
    }

    /// Pays for the next block of the main chain. Returns the coins issued and the fees burnt.
    pub fn pay(
        &mut self,
        header: &crate::Header,
        time: Time,
        fees: Money,
        uncles: &[PaidUncle],
    ) -> (Money, Money) {
        let (height, subsidy) = (header.height, self.rewards.subsidy(header.height));
        self.hash_value = subsidy.coins() / header.difficulty;
        self.advance(time);
        self.payroll.payments.clear();
        (self.payroll.issued, self.payroll.fees_left) = (Money::ZERO, fees);
        if let Some(maker) = header.miner {
            self.rewards
                .rule
                .pay(&PaidBlock { height, time, maker, subsidy, fees, uncles }, &mut self.payroll);
        }
        self.share_in_pools();
        self.payroll.payments.iter().for_each(|&(node, amount)| self.books.credit(node, amount));
        (self.payroll.issued, self.payroll.fees_left)
    }

    /// Takes the members' payments off the payroll.
    fn share_in_pools(&mut self) {
        for pool in &self.rewards.pools {
            let is_pools =
                |payment: &mut (NodeId, Money)| pool.members.binary_search(&payment.0).is_ok();
            let income: Money =
                self.payroll.payments.extract_if(.., is_pools).map(|payment| payment.1).sum();
            self.books.credit(pool.operator, income);
            if pool.payout == Payout::Proportional && income != Money::ZERO {
                let total: f64 =
                    pool.members.iter().map(|node| self.unpaid_hashes[node.index()]).sum();
                for member in pool.members.iter().filter(|_| total > 0.0) {
                    let share = std::mem::take(&mut self.unpaid_hashes[member.index()]) / total;
                    self.books.transfer(
                        pool.operator,
                        *member,
                        income.scaled(share * (1.0 - pool.fee)),
                    );
                }
            }
        }
    }

    /// Counts the work until a time, and closes the periods that have ended by then.
    pub fn advance(&mut self, until: Time) {
        loop {
            let next_rates = self.coming_rates.front().map_or(Time::NEVER, |change| change.0);
            let period_end = Time::ZERO + self.period * (self.periods + 1);
            self.count_work(until.min(next_rates).min(period_end));
            if self.now == period_end && period_end < Time::NEVER {
                self.close_period();
            } else if let Some((_, rates)) =
                self.coming_rates.pop_front_if(|change| change.0 <= self.now)
            {
                self.hash_rates = rates;
            } else {
                return;
            }
        }
    }

    fn count_work(&mut self, until: Time) {
        let secs = (until - self.now).secs();
        self.now = self.now.max(until);
        for pool in &self.rewards.pools {
            for &member in &pool.members {
                let hashes = self.hash_rates[member.index()] * secs;
                match pool.payout {
                    Payout::Proportional => self.unpaid_hashes[member.index()] += hashes,
                    Payout::PayPerShare => {
                        let pay = Money::from_coins(hashes * self.hash_value * (1.0 - pool.fee));
                        self.books.transfer(pool.operator, member, pay);
                    }
                }
            }
        }
    }

    fn close_period(&mut self) {
        self.periods += 1;
        for (income, &earned) in self.incomes.iter_mut().zip(&self.books.earned) {
            let latest = (earned - std::mem::replace(&mut income.earned_before, earned)).coins();
            let gap = latest - income.mean;
            income.mean += gap / self.periods as f64;
            income.squares += gap * (latest - income.mean);
        }
    }

    /// What nodes have earned, or paid out as pools, since this was last called.
    pub fn take_credits(&mut self) -> Vec<(NodeId, Money)> {
        std::mem::take(&mut self.books.credits)
    }

    /// The mean and the deviation of each node's income in a period; empty if there is no period.
    pub fn incomes(&self) -> Vec<[Option<f64>; 2]> {
        let periods = self.periods as f64;
        let moments = |income: &Income| {
            [
                (periods > 0.0).then_some(income.mean),
                (periods > 1.0).then(|| (income.squares / (periods - 1.0)).sqrt()),
            ]
        };
        self.incomes.iter().map(moments).collect()
    }
}
