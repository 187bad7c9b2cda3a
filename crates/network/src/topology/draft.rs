//! What a generator makes, and how that becomes a topology.

use chainsim_engine::{NodeId, Seed};
use chainsim_model::Roster;
use chainsim_settings::{Bandwidth, Distribution, Duration};

use super::geography::Spot;
use super::{Pair, Site, Topology, graph};

pub(super) const TOTAL_STAKE: u64 = 1_000_000_000_000_000;
pub(crate) const MAX_LINKS: usize = 20_000_000;

/// A connected graph. Nodes go by the numbers in their names: `node-0`, `node-1` and so on.
pub(super) struct Draft {
    pub(super) spots: Vec<Spot>,
    /// Of the first nodes. The rest are relays.
    pub(super) stakes: Vec<u64>,
    pub(super) pools_make_txs: bool,
    /// Each feeds both ways, and may come up twice.
    pub(super) links: Vec<[usize; 2]>,
    pub(super) seed: Seed,
}

/// What all nodes and links are given, whatever the graph.
pub(crate) struct Equipment {
    /// Drawn once for each link; none to go by distance.
    pub(crate) latency: Option<Distribution<Duration>>,
    pub(crate) bandwidth: Option<Bandwidth>,
    pub(crate) cores: Option<u32>,
}

impl Draft {
    /// Ids follow the byte order of the names, as in a file.
    pub(super) fn equip(self, equipment: Equipment) -> Topology {
        let mut names: Vec<_> = (0..self.spots.len()).map(|n| (format!("node-{n}"), n)).collect();
        names.sort_unstable();
        let mut roster = Roster::default();
        for (name, _) in &names {
            roster.add_node(name).expect("the numbers differ");
        }
        self.equip_as(roster, names.into_iter().map(|(_, number)| number).collect(), equipment)
    }

    /// `numbers` says which node of the graph each id is.
    pub(super) fn equip_as(
        self,
        roster: Roster,
        numbers: Vec<usize>,
        equipment: Equipment,
    ) -> Topology {
        let Self { spots, stakes, pools_make_txs, links, seed } = self;
        let Equipment { latency, bandwidth, cores } = equipment;
        let mut ids = vec![NodeId(0); numbers.len()];
        NodeId::all(numbers.len()).zip(&numbers).for_each(|(id, &number)| ids[number] = id);
        let site = |&number: &usize| {
            let stake = stakes.get(number).copied().unwrap_or(0);
            let tx_weight = u64::from(stake == 0 || pools_make_txs);
            Site { stake, tx_weight, cores, ..spots[number].site() }
        };
        let mut rng = seed.stream("latencies", 0);
        let pair = |[from, to]: [usize; 2]| {
            let drawn = latency.map(|latency| latency.sample_span(&mut rng));
            let latency = drawn.unwrap_or_else(|| spots[from].latency(spots[to]));
            let one_way =
                Pair::feeding(ids[from], ids[to], latency, bandwidth.map(|bytes| bytes.0));
            Pair { feeds: [true; 2], ..one_way }
        };
        let pairs = graph::merge(links.into_iter().map(pair).collect());
        Topology::new(roster, numbers.iter().map(site).collect(), pairs)
    }
}
