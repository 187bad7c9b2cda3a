//! A graph in which each node opens some links to random others, as Bitcoin's nodes do.

use std::collections::BTreeMap;

use chainsim_engine::Rng;
use chainsim_settings::{Amount, Shorthand};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::quotas::{deal, draw};
use crate::topology::MAX_LINKS;

/// SimBlock's nodes that open 1 to 20 links, in thousandths.
const SIMBLOCK: [u8; 20] =
    [25, 25, 25, 25, 100, 100, 100, 100, 100, 100, 100, 50, 50, 50, 20, 0, 10, 10, 5, 5];

/// How many links each node opens: one number, or `{number: weight}`.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(super) struct Peers(Shorthand<u32, BTreeMap<String, Amount>>);

/// Numbers of links, each with its weight.
pub(super) struct Openings(Vec<(usize, f64)>);

impl Peers {
    pub(super) fn usual() -> Self {
        Self(Shorthand::Short(8))
    }

    /// With those that others open, a node has about 50, as Ethereum's do.
    pub(super) fn of_gossipsub() -> Self {
        Self(Shorthand::Short(25))
    }

    /// How many, if all nodes have the same number.
    pub(super) fn count(&self) -> Option<u32> {
        match self.0 {
            Shorthand::Short(count) => Some(count),
            Shorthand::Long(_) => None,
        }
    }

    pub(super) fn simblock() -> Self {
        let weights = (1..)
            .zip(SIMBLOCK)
            .map(|(links, weight): (u32, u8)| (links.to_string(), Amount(weight.into())));
        Self(Shorthand::Long(weights.collect()))
    }

    pub(super) fn check(&self, nodes: usize) -> Result<Openings, String> {
        let read = |(links, weight): (&String, &Amount)| {
            let links = links.parse().map_err(|_| format!("`{links}` is not a number of links"));
            links.map(|links: u32| (links as usize, weight.0))
        };
        let mut weights = match &self.0 {
            Shorthand::Short(links) => vec![(*links as usize, 1.0)],
            Shorthand::Long(weights) => weights.iter().map(read).collect::<Result<_, _>>()?,
        };
        weights.sort_by_key(|weight| weight.0);
        let total: f64 = weights.iter().map(|weight| weight.1).sum();
        let mean: f64 =
            weights.iter().map(|&(links, weight)| links.min(nodes) as f64 * weight / total).sum();
        if !(mean > 0.0 && total.is_finite()) {
            Err("the nodes must open some links".into())
        } else if mean * nodes as f64 > MAX_LINKS as f64 {
            Err(format!("this passes the limit of {MAX_LINKS} links"))
        } else {
            Ok(Openings(weights))
        }
    }
}

impl Openings {
    /// How many links a joiner opens.
    pub(super) fn draw(&self, rng: &mut Rng) -> usize {
        self.0[draw(&self.weights(), rng)].0
    }

    fn weights(&self) -> Vec<f64> {
        self.0.iter().map(|weight| weight.1).collect()
    }

    /// Each node in turn links to strangers, as far as there are any.
    pub(super) fn link(&self, nodes: usize, rng: &mut Rng) -> Vec<[u32; 2]> {
        let classes = deal(nodes, &self.weights(), rng);
        let (mut links, mut callers) = (Vec::new(), vec![Vec::new(); nodes]);
        let mut last_known_by = vec![u32::MAX; nodes];
        for (node, class) in (0u32..).zip(classes) {
            let known = std::mem::take(&mut callers[node as usize]);
            known.iter().chain([&node]).for_each(|&peer| last_known_by[peer as usize] = node);
            let mut wanted = self.0[class].0.min(nodes - 1 - known.len());
            while wanted > 0 {
                let peer = rng.below(nodes as u64) as u32;
                if std::mem::replace(&mut last_known_by[peer as usize], node) != node {
                    if peer > node {
                        callers[peer as usize].push(node);
                    }
                    links.push([node, peer]);
                    wanted -= 1;
                }
            }
        }
        links
    }
}

#[cfg(test)]
mod tests {
    use crate::connectivity::count_parts;
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_link_is_opened_twice_and_few_nodes_all_meet() {
        let mut rng = chainsim_engine::Seed::new(0, 0).stream("test", 0);
        for (nodes, expected) in [(2, 1), (9, 36), (1000, 8000)] {
            let links = Peers::usual().check(nodes).unwrap().link(nodes, &mut rng);
            let distinct: HashSet<_> = links.iter().map(|&[a, b]| (a.min(b), a.max(b))).collect();
            assert_eq!((links.len(), distinct.len()), (expected, expected));
            assert!(links.iter().all(|[a, b]| a != b) && count_parts(nodes, links) == 1);
        }
        assert_eq!(count_parts(4, [[0, 1], [1, 0], [3, 2]]), 2);
    }

    #[test]
    fn simblocks_shares_add_up() {
        assert_eq!(SIMBLOCK.map(u32::from).iter().sum::<u32>(), 1000);
    }
}
