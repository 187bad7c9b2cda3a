//! Choosing groups of nodes that are balanced, and far apart in latency.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use chainsim_engine::{Span, Threads};

/// With fewer nodes, a window has too little work to be worth the meeting at its end.
const FEW_NODES: usize = 300;
/// The lookahead at which meetings and uneven windows cost as much as the work.
const COSTLY_NANOS: f64 = 500_000.0;
/// The most that a divided run may be expected to take, as a share of the time on one thread.
const WORTHWHILE: f64 = 0.85;
/// A node's own work, counted in links.
const NODE_WEIGHT: u64 = 30;

/// Nodes joined into clusters.
struct Clusters {
    parents: Vec<u32>,
    /// Of a cluster, at its root.
    weights: Vec<u64>,
}

impl Clusters {
    fn root(&mut self, mut node: u32) -> u32 {
        while self.parents[node as usize] != node {
            self.parents[node as usize] = self.parents[self.parents[node as usize] as usize];
            node = self.parents[node as usize];
        }
        node
    }

    fn join(&mut self, [one, other]: [u32; 2]) {
        let (one, other) = (self.root(one), self.root(other));
        if one != other {
            self.parents[other as usize] = one;
            self.weights[one as usize] += std::mem::take(&mut self.weights[other as usize]);
        }
    }

    /// The heaviest first.
    fn ranked(&self) -> Vec<(Reverse<u64>, u32)> {
        let roots = self.weights.iter().zip(0..).filter(|(weight, _)| **weight > 0);
        let mut ranked: Vec<_> = roots.map(|(&weight, root)| (Reverse(weight), root)).collect();
        ranked.sort_unstable();
        ranked
    }

    /// Gives each cluster to the lightest group. Returns each node's group, and the heaviest's weight.
    fn deal(&mut self, ranked: &[(Reverse<u64>, u32)], groups: usize) -> (Vec<u8>, u64) {
        let mut loads: BinaryHeap<_> = (0..groups as u8).map(|group| Reverse((0, group))).collect();
        let mut of_root = vec![0; self.parents.len()];
        for &(Reverse(weight), root) in ranked {
            let Reverse((load, group)) = &mut *loads.peek_mut().expect("there is a group");
            (*load, of_root[root as usize]) = (*load + weight, *group);
        }
        let group_of = (0..of_root.len() as u32).map(|node| of_root[self.root(node) as usize]);
        (group_of.collect(), loads.iter().map(|load| load.0.0).max().unwrap_or(0))
    }
}

/// Each node's group and the lookahead, if dividing pays. A link has its ends and its least delay.
///
/// Links are joined from the shortest up. Each step leaves fewer clusters to deal out, and more
/// lookahead between them.
pub(super) fn choose(
    nodes: usize,
    links: impl Iterator<Item = ([u32; 2], Span)> + Clone,
    most: usize,
    threads: &Threads,
) -> Option<(Vec<u8>, Span)> {
    if most < 2 || nodes < FEW_NODES && !threads.is_eager() {
        return None;
    }
    let mut clusters =
        Clusters { parents: (0..nodes as u32).collect(), weights: vec![NODE_WEIGHT; nodes] };
    let mut steps = BTreeMap::<u64, Vec<[u32; 2]>>::new();
    for (ends, delay) in links.clone() {
        clusters.weights[ends[0] as usize] += 1;
        // Four steps to a doubling.
        let shift = (delay.nanos() | 4).ilog2() - 2;
        steps.entry(delay.nanos() >> shift << shift).or_default().push(ends);
    }
    let total = clusters.weights.iter().sum::<u64>() as f64;
    let mut best = (WORTHWHILE, None);
    for (lookahead, joined) in steps {
        let ranked = clusters.ranked();
        let useful = (total / ranked[0].0.0 as f64).ceil() as usize;
        let groups = most.min(if threads.is_eager() { ranked.len() } else { useful });
        if groups < 2 || threads.is_eager() && groups < most && best.1.is_some() {
            break;
        }
        let overhead = 1.0 + (COSTLY_NANOS / lookahead as f64).sqrt();
        if lookahead > 0 && (threads.is_eager() || overhead / (groups as f64) < best.0) {
            let (group_of, heaviest) = clusters.deal(&ranked, groups);
            let cost = heaviest as f64 / total * overhead;
            if cost < best.0 || threads.is_eager() {
                best = (cost, Some(group_of));
            }
        }
        joined.into_iter().for_each(|ends| clusters.join(ends));
    }
    let group_of = best.1?;
    let across = links.filter(|([from, to], _)| group_of[*from as usize] != group_of[*to as usize]);
    let lookahead = across.map(|(_, delay)| delay).min().unwrap_or(Span::FOREVER);
    Some((group_of, lookahead))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Four towns of 100 nodes in a ring, with these delays between them.
    fn towns(millis: [u64; 4], most: usize) -> Option<(Vec<u8>, Span)> {
        let within = (0..400).map(|node| ([node, node / 100 * 100], Span::from_nanos(100_000)));
        let between = (0..4).map(|town| {
            ([town * 100, (town + 1) % 4 * 100], Span::from_millis(millis[town as usize]))
        });
        choose(400, within.chain(between), most, &Threads::up_to(most))
    }

    #[test]
    fn the_cut_goes_through_the_longest_links() {
        let (group_of, lookahead) = towns([5, 40, 6, 50], 2).unwrap();
        assert_eq!(lookahead, Span::from_millis(40));
        assert!(
            group_of[..200].iter().all(|&group| group != group_of[200] && group != group_of[399])
        );
        let (group_of, lookahead) = towns([5, 40, 6, 50], 8).unwrap();
        assert_eq!((group_of.iter().max(), lookahead), (Some(&3), Span::from_millis(5)));
        assert_eq!(towns([0; 4], 2), None);
    }
}
