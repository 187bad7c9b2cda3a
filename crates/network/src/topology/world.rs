//! A world-like topology: stake pools behind relays, which have peers near and far.

use chainsim_engine::{Rng, Seed};
use chainsim_settings::Fraction;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::draft::{Draft, MAX_LINKS, TOTAL_STAKE};
use super::geography::{REGIONS, Spot};

/// The peers that a ring gives each member. One ring through all relays connects the graph.
const RING: usize = 2;

/// Stake pools behind relays, spread over the globe.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct World {
    /// How many nodes hold stake: at most half of them, and by default 30 %.
    #[serde(skip_serializing_if = "Option::is_none")]
    pools: Option<u32>,
    /// How many relays a pool has, as far as there are enough.
    relays_per_pool: u32,
    /// The most links that a relay has to other relays.
    peers: u32,
    /// The share of those that is kept for its own region. At least two may lead anywhere.
    near_share: Fraction,
    /// The stake of the k-th largest pool goes as 1 / k to this power. With 0, all are equal.
    stake_skew: f64,
    /// Picks the graph, which is the same in all runs.
    seed: u64,
}

impl Default for World {
    fn default() -> Self {
        Self {
            pools: None,
            relays_per_pool: 2,
            peers: 20,
            near_share: Fraction(0.5),
            stake_skew: 0.5,
            seed: 0,
        }
    }
}

impl World {
    /// Pools take the lowest numbers, then their relays, then the relays that serve no pool.
    pub(super) fn generate(&self, nodes: usize) -> Result<Draft, String> {
        let pools = self.pools.map_or((nodes * 3 / 10).max(1), |pools| pools as usize);
        self.check(nodes, pools)?;
        let pool_of = |node: usize| {
            (1..=self.relays_per_pool as usize).contains(&(node / pools)).then_some(node % pools)
        };

        let seed = Seed::new(self.seed, 0);
        let (mut spots, mut placing) = (Vec::<Spot>::new(), seed.stream("places", 0));
        for node in 0..nodes {
            spots.push(match pool_of(node) {
                Some(pool) => Spot::within(spots[pool].region, &mut placing),
                None => Spot::anywhere(&mut placing),
            });
        }

        let mut links = self.peerings((pools..nodes).collect(), &spots, seed);
        links.extend((pools..nodes).filter_map(|relay| Some([pool_of(relay)?, relay])));
        Ok(Draft { spots, stakes: self.stakes(pools), pools_make_txs: false, links, seed })
    }

    fn check(&self, nodes: usize, pools: usize) -> Result<(), String> {
        let most = nodes / 2;
        if !(1..=most).contains(&pools) {
            return Err(format!("`pools` must be from 1 to {most}, as each pool needs a relay"));
        }
        let relays = nodes - pools;
        if self.relays_per_pool == 0 {
            Err("`relays-per-pool` must be at least 1".into())
        } else if (self.peers as usize) < RING {
            Err(format!("`peers` must be at least {RING}, to connect the relays"))
        } else if relays.saturating_mul(relays.min(self.peers as usize)) / 2 > MAX_LINKS {
            Err(format!("this passes the limit of {MAX_LINKS} links; lower `peers`"))
        } else if self.stake_skew < 0.0 {
            Err("`stake-skew` cannot be negative".into())
        } else {
            Ok(())
        }
    }

    /// The links among relays.
    fn peerings(&self, relays: Vec<usize>, spots: &[Spot], seed: Seed) -> Vec<[usize; 2]> {
        let peers = self.peers as usize;
        let near = ((peers as f64 * self.near_share.0).round() as usize).min(peers - RING);
        let mut links = Vec::new();
        for region in 0..REGIONS.len() {
            let locals = relays.iter().copied().filter(|&relay| spots[relay].region == region);
            links.extend(mesh(locals.collect(), near, seed.stream("near peers", region as u64)));
        }
        links.extend(mesh(relays, peers - near, seed.stream("far peers", 0)));
        links
    }

    /// Largest first, and none is zero.
    fn stakes(&self, pools: usize) -> Vec<u64> {
        let weights = (1..=pools).map(|rank| libm::pow(rank as f64, -self.stake_skew));
        let total: f64 = weights.clone().sum();
        weights.map(|weight| ((weight / total * TOTAL_STAKE as f64) as u64).max(1)).collect()
    }
}

/// Random links that give no member more than `degree` peers; a link may come up twice.
///
/// They are laid as rings, and a pairing for an odd degree, which bounds the degree without
/// retries and connects all members as soon as there is one ring.
fn mesh(mut members: Vec<usize>, degree: usize, mut rng: Rng) -> Vec<[usize; 2]> {
    let count = members.len();
    let mut links = Vec::new();
    if count <= degree + 1 {
        for (index, &member) in members.iter().enumerate() {
            links.extend(members[..index].iter().map(|&other| [other, member]));
        }
        return links;
    }
    for _ in 0..degree / RING {
        rng.shuffle(&mut members);
        links.extend((0..count).map(|index| [members[index], members[(index + 1) % count]]));
    }
    if degree % RING == 1 {
        rng.shuffle(&mut members);
        links.extend(members.as_chunks::<2>().0);
    }
    links
}
