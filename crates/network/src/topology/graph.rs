//! Assembles graphs from their links, and checks that news reaches everyone.

use chainsim_engine::{NodeId, Span};
use chainsim_model::Roster;

use super::{Pair, Site, Tcp, Topology};

impl Topology {
    pub(crate) fn new(roster: Roster, sites: Vec<Site>, pairs: Vec<Pair>) -> Self {
        Self { roster, sites, pairs, notices: Vec::new(), tcp: Tcp::None }
    }
}

impl Pair {
    /// A link on which only `producer` announces.
    pub(crate) fn feeding(
        producer: NodeId,
        consumer: NodeId,
        latency: Span,
        bandwidth: Option<f64>,
    ) -> Self {
        let ends = [producer.min(consumer), producer.max(consumer)];
        Self { ends, feeds: ends.map(|end| end == producer), latency, bandwidth, envelope: None }
    }
}

/// Sorts pairs and joins those with the same ends. The last one says what the link is like.
pub(crate) fn merge(mut pairs: Vec<Pair>) -> Vec<Pair> {
    pairs.sort_by_key(|pair| u64::from(pair.ends[0].0) << 32 | u64::from(pair.ends[1].0));
    pairs.dedup_by(|later, kept| {
        let is_same = later.ends == kept.ends;
        if is_same {
            let feeds = [0, 1].map(|end| kept.feeds[end] || later.feeds[end]);
            *kept = Pair { feeds, envelope: later.envelope.take(), ..*later };
        }
        is_same
    });
    pairs
}

/// The lowest node that the first one cannot reach through consumers.
pub(super) fn first_unreachable(nodes: usize, pairs: &[Pair]) -> Option<usize> {
    let mut consumers = vec![Vec::new(); nodes];
    for Pair { ends, feeds, .. } in pairs {
        for end in (0..2).filter(|&end| feeds[end]) {
            consumers[ends[end].index()].push(ends[1 - end].index());
        }
    }
    let (mut reached, mut frontier) = (vec![false; nodes], vec![0]);
    reached[0] = true;
    while let Some(node) = frontier.pop() {
        let is_new = |consumer: &&usize| !std::mem::replace(&mut reached[**consumer], true);
        frontier.extend(consumers[node].iter().filter(is_new));
    }
    reached.iter().position(|reached| !reached)
}
