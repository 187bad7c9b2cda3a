//! One-way links, on which every node can reach every other.

use chainsim_engine::{NodeId, Rng};

/// A sparse graph may never come out connected by chance.
const DRAWS: usize = 50;

/// `count` distinct others for each node, as far as there are any.
pub(super) fn draw(nodes: usize, count: usize, rng: &mut Rng) -> Vec<Vec<NodeId>> {
    let mut ring: Vec<_> = NodeId::all(nodes).collect();
    let by_chance = (0..DRAWS)
        .map(|_| draw_once(nodes, count, &[], rng))
        .find(|graph| is_strongly_connected(graph));
    by_chance.unwrap_or_else(|| {
        rng.shuffle(&mut ring);
        let mut next = ring.clone();
        ring.iter()
            .zip(ring.iter().cycle().skip(1))
            .for_each(|(node, &after)| next[node.index()] = after);
        draw_once(nodes, count, &next, rng)
    })
}

/// `given` has a first neighbour for each node, or is empty.
fn draw_once(nodes: usize, count: usize, given: &[NodeId], rng: &mut Rng) -> Vec<Vec<NodeId>> {
    let mut last_chosen_by = vec![usize::MAX; nodes];
    let neighbours = |node: usize| {
        let mut chosen = Vec::from_iter(given.get(node).copied());
        chosen
            .iter()
            .map(|first| first.index())
            .chain([node])
            .for_each(|other| last_chosen_by[other] = node);
        while chosen.len() < count.min(nodes - 1) {
            let other = rng.below(nodes as u64) as usize;
            if std::mem::replace(&mut last_chosen_by[other], node) != node {
                chosen.push(NodeId(other as u32));
            }
        }
        chosen
    };
    (0..nodes).map(neighbours).collect()
}

fn is_strongly_connected(graph: &[Vec<NodeId>]) -> bool {
    let mut reversed = vec![Vec::new(); graph.len()];
    for (node, neighbours) in NodeId::all(graph.len()).zip(graph) {
        neighbours.iter().for_each(|other| reversed[other.index()].push(node));
    }
    [graph, &reversed].into_iter().all(|graph| {
        let (mut reached, mut open) = (vec![false; graph.len()], vec![NodeId(0)]);
        while let Some(node) = open.pop() {
            if !std::mem::replace(&mut reached[node.index()], true) {
                open.extend(&graph[node.index()]);
            }
        }
        !reached.contains(&false)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn even_the_sparsest_graph_is_strongly_connected() {
        let mut rng = chainsim_engine::Seed::new(0, 0).stream("test", 0);
        for (nodes, count) in [(1, 8), (4, 8), (200, 1), (200, 2), (200, 8)] {
            let graph = draw(nodes, count, &mut rng);
            assert!(
                is_strongly_connected(&graph)
                    && graph.iter().all(|list| list.len() == count.min(nodes - 1))
            );
        }
        assert!(!is_strongly_connected(&[vec![NodeId(1)], vec![NodeId(2)], vec![NodeId(1)]]));
    }
}
