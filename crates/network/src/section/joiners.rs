//! The links that a node opens when it joins.
//!
//! They are laid out before the run, and only the joiner announces on them. So they carry nothing
//! until it has joined, and the protocol then has its peers announce to it as well.

use std::collections::BTreeSet;

use chainsim_engine::{NodeId, Rng, Seed};
use chainsim_model::{Joiner, Membership};

use crate::topology::MAX_LINKS;
use crate::{Pair, Site, Topology};

/// Random peers among the founders and the earlier joiners of its group.
pub(super) fn choose_peers(
    members: &Membership,
    joiner: &Joiner,
    wanted: usize,
    rng: &mut Rng,
) -> Vec<NodeId> {
    let (founders, elders) = (&members.founders, &members.joiners[joiner.elders.clone()]);
    let (known, mut places) = (founders.len() + elders.len(), BTreeSet::new());
    // Floyd's method takes one draw for each peer, however few are left.
    for last in known.saturating_sub(wanted)..known {
        if !places.insert(rng.below(last as u64 + 1) as usize) {
            places.insert(last);
        }
    }
    let peer = |place: usize| {
        founders.get(place).copied().unwrap_or_else(|| elders[place - founders.len()].node)
    };
    places.into_iter().map(peer).collect()
}

/// Adds the joiners to a graph of the founders. Each takes the site of a random founder, and opens
/// as many links as a founder does on average, each like a random link of the graph.
pub(super) fn extend(graph: &mut Topology, members: &Membership, seed: Seed) -> Result<(), String> {
    let (founders, links) = (members.founders.len(), graph.pairs.len());
    let is_complete = links == founders * (founders - 1) / 2;
    let wanted = if is_complete { members.nodes() } else { links.div_ceil(founders) };
    let opened = |joiner: &Joiner| wanted.min(founders + joiner.elders.len());
    if links + members.joiners.iter().map(opened).sum::<usize>() > MAX_LINKS {
        return Err(format!("with the joiners this passes the limit of {MAX_LINKS} links"));
    }
    let mut sites = vec![Site::default(); members.nodes()];
    for (node, site) in members.founders.iter().zip(&graph.sites) {
        sites[node.index()] = site.clone();
    }
    for pair in &mut graph.pairs {
        pair.ends = pair.ends.map(|end| members.founders[end.index()]);
    }
    for (joiner, mut rng) in members.joiners(seed, "peers") {
        sites[joiner.node.index()] = graph.sites[rng.below(founders as u64) as usize].clone();
        for peer in choose_peers(members, joiner, wanted, &mut rng) {
            let Pair { latency, bandwidth, .. } = graph.pairs[rng.below(links as u64) as usize];
            graph.pairs.push(Pair::feeding(joiner.node, peer, latency, bandwidth));
        }
    }
    graph.sites = sites;
    Ok(())
}
