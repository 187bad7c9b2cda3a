//! Who mines, and with how much power, as the timeline changes it.

use chainsim_node::engine::{NodeId, Rng, Seed, Time};
use chainsim_node::settings::{Distribution, HashRate};

use crate::model::PowModel;

#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub(crate) is_present: bool,
    pub(crate) is_crashed: bool,
    /// It follows the chain, but finds mining too dear.
    pub(crate) is_resting: bool,
    /// Hashes a second, as of the last rebalance.
    pub(crate) hash_rate: f64,
    /// Its `hash-power` or `stake`, which is a share if a total is set.
    weight: f64,
    /// What that was drawn from.
    power: Option<Distribution<HashRate>>,
    /// The integral of its share over time.
    share_secs: f64,
}

pub(crate) struct Population {
    pub(crate) members: Vec<Member>,
    pub(crate) wanted_total: Option<HashRate>,
    /// The sum of the hash rates.
    pub(crate) total: f64,
    streams: Vec<Rng>,
    since: Time,
    mining_secs: f64,
}

impl Population {
    pub(crate) fn new(model: &PowModel, seed: Seed) -> Self {
        let nodes = model.roster().len();
        let absent = Member {
            is_present: false,
            is_crashed: false,
            is_resting: false,
            hash_rate: 0.0,
            weight: 0.0,
            power: None,
            share_secs: 0.0,
        };
        let mut population = Self {
            members: vec![absent; nodes],
            wanted_total: model.settings.total_hash_power,
            total: 0.0,
            streams: model.members().streams(seed, "hash-power"),
            since: Time::ZERO,
            mining_secs: 0.0,
        };
        for group in &model.environment.nodes.groups {
            population.resize(group.members(), group.count);
            population.set_weights(group.members(), &model.power(&group.settings));
        }
        population.rebalance(Time::ZERO);
        population
    }

    /// The first `count` of a group are present.
    pub(crate) fn resize(&mut self, group: impl Iterator<Item = NodeId>, count: u32) {
        group
            .zip(0..)
            .for_each(|(node, rank)| self.members[node.index()].is_present = rank < count);
    }

    /// A node whose power is already drawn from this distribution keeps its draw.
    pub(crate) fn set_weights(
        &mut self,
        nodes: impl Iterator<Item = NodeId>,
        power: &Distribution<HashRate>,
    ) {
        for node in nodes.map(NodeId::index) {
            if self.members[node].power.replace(*power) != Some(*power) {
                self.members[node].weight = power.sample(&mut self.streams[node]);
            }
        }
    }

    /// Works out the hash rates after changes. A miner that is crashed or resting keeps its
    /// part of a set total.
    pub(crate) fn rebalance(&mut self, now: Time) {
        let weights: f64 = self.members.iter().filter(|m| m.is_present).map(|m| m.weight).sum();
        let scale =
            self.wanted_total.filter(|_| weights > 0.0).map_or(1.0, |total| total.0 / weights);
        let hash_rate = |member: &Member| {
            let mines = member.is_present && !member.is_crashed && !member.is_resting;
            if mines { member.weight * scale } else { 0.0 }
        };
        if self.members.iter().any(|member| member.hash_rate != hash_rate(member)) {
            self.count_shares(now);
            self.members.iter_mut().for_each(|member| member.hash_rate = hash_rate(member));
            self.total = self.members.iter().map(|member| member.hash_rate).sum();
        }
    }

    fn count_shares(&mut self, now: Time) {
        let secs = (now - std::mem::replace(&mut self.since, now)).secs();
        if self.total > 0.0 {
            self.mining_secs += secs;
            self.members.iter_mut().for_each(|m| m.share_secs += secs * m.hash_rate / self.total);
        }
    }

    /// A crashed node keeps its stake, and so misses its slots.
    pub(crate) fn stakes(&self) -> Vec<f64> {
        self.members
            .iter()
            .map(|member| if member.is_present { member.weight } else { 0.0 })
            .collect()
    }

    /// Each node's share, averaged over the time in which anyone mined.
    pub(crate) fn hash_shares(mut self, end: Time) -> Vec<Option<f64>> {
        let never_changed = self.mining_secs == 0.0;
        self.count_shares(end);
        let share = |member: &Member| match never_changed {
            true => member.hash_rate / self.total,
            false => member.share_secs / self.mining_secs,
        };
        self.members.iter().map(share).map(|share| share.is_finite().then_some(share)).collect()
    }
}
