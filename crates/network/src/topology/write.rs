//! Writes a topology file.

use std::io::{self, Write};

use chainsim_engine::NodeId;

use super::format::{Cluster, Equivocation, Link, ListOrMap, Named, Node};
use super::{Pair, Site, Topology};

impl Topology {
    /// Writes JSON with a line for each node, which [`read`](Self::read) and the Leios simulators
    /// take. A model of TCP for all links has no place in it.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        let name = |node: NodeId| &**self.roster.name(node);
        let mut feeders = vec![Vec::new(); self.sites.len()];
        for pair in &self.pairs {
            for end in (0..2).filter(|&end| pair.feeds[end]) {
                feeders[pair.ends[1 - end].index()].push((pair.ends[end], pair));
            }
        }
        out.write_all(b"{\"nodes\": {")?;
        for (id, feeders) in NodeId::all(self.sites.len()).zip(feeders) {
            let producers = feeders.into_iter().map(|(feeder, pair)| {
                let is_protected = self.sites[feeder.index()].protected_consumers.contains(&id);
                (name(feeder), link(pair, is_protected))
            });
            let node = node(&self.sites[id.index()], Named(producers.collect()));
            out.write_all(if id.index() == 0 { b"\n " } else { b",\n " })?;
            serde_json::to_writer(&mut out, name(id))?;
            out.write_all(b": ")?;
            serde_json::to_writer(&mut out, &node)?;
        }
        out.write_all(b"\n}}\n")
    }
}

fn node<'a>(site: &Site, producers: Named<&'a str, Link>) -> Node<&'a str> {
    let region = site.region.as_deref().map(String::from);
    let (location, region) = match site.location {
        Some(coordinates) => (ListOrMap::List(coordinates.into()), region),
        None => (ListOrMap::Map(Cluster { cluster: region }), None),
    };
    Node {
        stake: Some(site.stake),
        location,
        region,
        provider: site.provider.as_deref().map(String::from),
        cpu_core_count: site.cores,
        tx_generation_weight: Some(site.tx_weight),
        tx_conflict_fraction: site.tx_conflict_fraction,
        adversarial: site.equivocates.then_some(ListOrMap::Map(Equivocation)),
        behaviours: None,
        producers,
    }
}

fn link(pair: &Pair, is_protected: bool) -> Link {
    Link {
        latency_ms: pair.latency.nanos() as f64 / 1e6,
        bandwidth_bytes_per_second: pair.bandwidth,
        tcp_envelope: pair.envelope.clone(),
        always_forward_votes: is_protected.then_some(true),
    }
}
