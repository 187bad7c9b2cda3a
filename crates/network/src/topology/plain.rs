//! Complete, random regular and small-world graphs, whose nodes are all alike.

use std::collections::HashSet;

use chainsim_engine::{Rng, Seed};
use chainsim_settings::Fraction;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::draft::{Draft, MAX_LINKS, TOTAL_STAKE};
use super::geography::Spot;

const DEFAULT_DEGREE: usize = 8;
/// How often each link looks for another to swap ends with. It is picked as often in turn.
const SWAP_ROUNDS: usize = 3;
/// In a dense graph a node may have no stranger left, so its search must end.
const REWIRING_TRIES: usize = 32;

/// Every node is linked to every other.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Complete {
    /// Picks places and latencies, which are the same in all runs.
    seed: u64,
}

/// Every node has the same number of peers, picked at random.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct RandomRegular {
    /// How many peers a node has: by default 8, as far as there are enough.
    #[serde(skip_serializing_if = "Option::is_none")]
    degree: Option<u32>,
    /// Picks the graph, which is the same in all runs.
    seed: u64,
}

/// A ring of nodes that are linked to their nearest neighbours, with some links led elsewhere.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct SmallWorld {
    /// The mean number of peers, which is even: by default 8, as far as there are enough.
    #[serde(skip_serializing_if = "Option::is_none")]
    degree: Option<u32>,
    /// The chance that a link is led to a random node. Those to the next node stay.
    rewire: Fraction,
    /// Picks the graph, which is the same in all runs.
    seed: u64,
}

impl Default for SmallWorld {
    fn default() -> Self {
        Self { degree: None, rewire: Fraction(0.1), seed: 0 }
    }
}

impl Complete {
    pub(super) fn generate(&self, nodes: usize) -> Result<Draft, String> {
        check_links(nodes, nodes - 1, "take fewer nodes, or `random-regular`")?;
        let links = (0..nodes).flat_map(|high| (0..high).map(move |low| [low, high]));
        Ok(draft(nodes, links.collect(), Seed::new(self.seed, 0)))
    }
}

impl RandomRegular {
    /// Swaps keep every degree. One ring is spared them, and connects the graph.
    pub(super) fn generate(&self, nodes: usize) -> Result<Draft, String> {
        let degree = self.degree.map_or(DEFAULT_DEGREE.min(nodes - 1), |degree| degree as usize);
        check_degree(nodes, degree, 2.min(nodes - 1))?;
        if nodes % 2 == 1 && degree % 2 == 1 {
            let cause = "nodes × `degree` must be even, as a link has two ends";
            return Err(format!("{nodes} nodes cannot have {degree} peers each: {cause}"));
        }
        let seed = Seed::new(self.seed, 0);
        let (mut links, mut rng) = (lattice(nodes, degree), seed.stream("links", 0));
        let mut linked = Linked::new(&links);
        let chords = links.get_mut(nodes..).unwrap_or_default();
        for _ in 0..SWAP_ROUNDS {
            swap_ends(chords, &mut linked, &mut rng);
        }
        let mut seats: Vec<_> = (0..nodes).collect();
        rng.shuffle(&mut seats);
        links.as_flattened_mut().iter_mut().for_each(|end| *end = seats[*end]);
        Ok(draft(nodes, links, seed))
    }
}

impl SmallWorld {
    /// As by Watts and Strogatz, except that the ring itself stays, and connects the graph.
    pub(super) fn generate(&self, nodes: usize) -> Result<Draft, String> {
        if nodes < 3 {
            return Err("a ring needs at least 3 nodes".into());
        }
        let most = (nodes - 1) / 2 * 2;
        let degree = self.degree.map_or(DEFAULT_DEGREE.min(most), |degree| degree as usize);
        check_degree(nodes, degree, 2)?;
        if degree % 2 == 1 {
            return Err("`degree` must be even, as a node has as many peers on each side".into());
        }
        let seed = Seed::new(self.seed, 0);
        let (mut links, mut rng) = (lattice(nodes, degree), seed.stream("links", 0));
        let mut linked = Linked::new(&links);
        for link in &mut links[nodes..] {
            let tries = if rng.chance(self.rewire.0) { REWIRING_TRIES } else { 0 };
            let mut tried = (0..tries).map(|_| [link[0], rng.below(nodes as u64) as usize]);
            if let Some(new) = tried.find(|&new| linked.can_add(new)) {
                linked.replace(link, new);
            }
        }
        let mut draft = draft(nodes, links, seed);
        // So that neighbours on the ring are mostly neighbours on the globe.
        draft.spots.sort_by_key(|spot| spot.region);
        Ok(draft)
    }
}

fn check_degree(nodes: usize, degree: usize, least: usize) -> Result<(), String> {
    if degree >= nodes {
        Err(format!("`degree` must be below the number of nodes, {nodes}"))
    } else if degree < least {
        Err(format!("`degree` must be at least {least}, to connect the nodes"))
    } else {
        check_links(nodes, degree, "lower `degree`")
    }
}

fn check_links(nodes: usize, degree: usize, fix: &str) -> Result<(), String> {
    match nodes.saturating_mul(degree) / 2 {
        ..=MAX_LINKS => Ok(()),
        links => Err(format!("{links} links pass the limit of {MAX_LINKS}; {fix}")),
    }
}

fn draft(nodes: usize, links: Vec<[usize; 2]>, seed: Seed) -> Draft {
    let mut placing = seed.stream("places", 0);
    let spots = (0..nodes).map(|_| Spot::anywhere(&mut placing)).collect();
    let stakes = vec![TOTAL_STAKE / nodes as u64; nodes];
    Draft { spots, stakes, pools_make_txs: true, links, seed }
}

/// A ring, then links that skip one node, two nodes and so on. An odd degree takes one across.
fn lattice(nodes: usize, degree: usize) -> Vec<[usize; 2]> {
    let ring = |step| (0..nodes).map(move |node| [node, (node + step) % nodes]);
    let across = ring(nodes / 2).take(nodes / 2 * (degree % 2));
    (1..=degree / 2).flat_map(ring).chain(across).collect()
}

/// Each link swaps an end with a random other, unless that makes a loop or a double link.
fn swap_ends(links: &mut [[usize; 2]], linked: &mut Linked, rng: &mut Rng) {
    for one in 0..links.len() {
        let (other, end) = (rng.below(links.len() as u64) as usize, rng.below(2) as usize);
        let new = [[links[one][0], links[other][end]], [links[one][1], links[other][1 - end]]];
        if new.into_iter().all(|link| linked.can_add(link)) {
            linked.replace(&mut links[one], new[0]);
            linked.replace(&mut links[other], new[1]);
        }
    }
}

/// Which pairs have a link.
struct Linked(HashSet<u64>);

impl Linked {
    fn new(links: &[[usize; 2]]) -> Self {
        Self(links.iter().copied().map(Self::key).collect())
    }

    fn key([from, to]: [usize; 2]) -> u64 {
        (from.min(to) as u64) << 32 | from.max(to) as u64
    }

    fn can_add(&self, link: [usize; 2]) -> bool {
        link[0] != link[1] && !self.0.contains(&Self::key(link))
    }

    fn replace(&mut self, link: &mut [usize; 2], new: [usize; 2]) {
        self.0.remove(&Self::key(std::mem::replace(link, new)));
        self.0.insert(Self::key(new));
    }
}
