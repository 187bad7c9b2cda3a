//! Lays out the network of one run.

use std::sync::Arc;

use chainsim_engine::{NodeId, Rng, Seed, Span};
use chainsim_model::Name;
use chainsim_settings::{Bandwidth, Distribution};

use super::{Network, Shape, USUAL_LINK, joiners, neighbours};
use crate::bandwidths::{Bandwidths, Side};
use crate::gossipsub::Parts;
use crate::latency::{Latencies, Latency};
use crate::matrix::Matrix;
use crate::ports::Ports;
use crate::{Carried, CompactBlocks, Cpus, Direct, Gossipsub, Links, Mesh, Pair};

impl Network {
    /// For a network that [`is_direct`](Self::is_direct). If `plain`, it takes no shortcut.
    pub fn direct(&self, seed: Seed, plain: bool) -> Direct {
        let ports = self.limits_nodes().then(|| self.ports(seed));
        let cpus = self.limits_cores().then(|| Cpus::new(&self.topology, Span::NANOSECOND));
        Direct::new(
            &self.members,
            self.latencies(seed),
            [self.overhead(), self.least_change()],
            (ports, cpus),
            seed,
            plain,
        )
    }

    /// For any other, on a clock with that grain.
    pub fn mesh(&self, grain: Span, seed: Seed, plain: bool) -> Mesh {
        let (latencies, dice, settings) =
            (self.latencies(seed), seed.dice("links"), &self.settings);
        let drawn = self.draw_links(&latencies, seed);
        let link_law =
            settings.bandwidth.filter(|law| settings.is_mesh() && law.as_constant().is_none());
        let by_regions =
            settings.is_mesh() && settings.bandwidth.is_none() && !self.regions.is_empty();
        let shape = |from: NodeId, to: NodeId, pair: &mut Pair| {
            let [low, high] = pair.ends.map(|end| self.members.label(end));
            let rng = || dice.stream(low, high);
            if self.has_latency_table || latencies.has_own(from, to) {
                pair.latency = latencies.sample(from, to, &mut rng());
            }
            pair.latency = pair.latency + self.overhead();
            if let Some(law) = link_law {
                let least = settings.min_bandwidth;
                pair.bandwidth =
                    Some(Bandwidths::draw_from(Some(law), least, &mut dice.stream(high, low)));
            } else if by_regions {
                let [from, to] = [from, to].map(|node| &self.regions[self.region_of[node.index()]]);
                pair.bandwidth = from.bandwidth_to(to).or(pair.bandwidth);
            }
        };
        let pairs = drawn.as_ref().unwrap_or(&self.topology.pairs);
        let mut mesh = Mesh::shaped((&self.topology, pairs), shape, grain, seed, plain);
        settings.serial().inspect(|&serial| mesh.make_serial(serial, seed));
        if self.limits_nodes() {
            mesh.limit_nodes(self.ports(seed));
        }
        mesh
    }

    /// The same, ready for [`Parcel`](crate::Parcel)s.
    pub fn mesh_for_parcels(&self, seed: Seed, plain: bool) -> Mesh {
        let mut mesh = self.mesh(Span::NANOSECOND, seed, plain);
        if !self.limits_nodes() {
            mesh.limit_nodes(self.ports(seed));
        }
        mesh
    }

    /// Whichever of the two it is. A mesh takes a [`Parcel`](crate::Parcel)'s lag only if it
    /// `has_lags`, as it then cannot be divided.
    pub fn links(&self, seed: Seed, plain: bool, has_lags: bool) -> Links {
        // Where gossipsub draws its peers, any two nodes can reach each other.
        let is_direct =
            self.is_direct() || self.is_gossipsub() && !matches!(self.shape, Shape::Fixed);
        let mesh = match (is_direct, has_lags) {
            (true, _) => return Links::Direct(self.direct(seed, plain)),
            (false, true) => self.mesh_for_parcels(seed, plain),
            (false, false) => self.mesh(Span::NANOSECOND, seed, plain),
        };
        Links::over(mesh, self.has_hops(), &self.members)
    }

    /// If the network [is that](Self::is_gossipsub). Its [`links`](Self::links) then tell only how long
    /// an idle network would take.
    pub fn gossipsub<M: Carried>(&self, seed: Seed, plain: bool) -> Option<Gossipsub<M>> {
        let settings = self.settings.gossipsub()?;
        let parts = Parts {
            graph: self.mesh(Span::NANOSECOND, seed, plain),
            is_fixed: matches!(self.shape, Shape::Fixed),
            paths: self.links(seed, plain, false).paths(),
            ports: self.ports(seed),
            cpus: Cpus::new(&self.topology, Span::NANOSECOND),
        };
        Some(Gossipsub::new(settings, parts, &self.members, seed, plain))
    }

    /// Compact blocks, if nodes send them.
    pub fn compact_blocks(&self, seed: Seed) -> Option<CompactBlocks> {
        self.settings.compact().map(|compact| CompactBlocks::new(compact, &self.members, seed))
    }

    /// By node: its city in one run.
    pub fn cities(&self, seed: Seed) -> Vec<Option<Name>> {
        let Some(cities) = &self.cities else { return vec![None; self.members.nodes()] };
        let names = self.draw_cities(cities.names.len(), seed).into_iter();
        names.map(|city| Some(cities.names[city as usize].clone())).collect()
    }

    /// By node: `peers` of the members, drawn for each member. Other nodes have none.
    pub fn draw_neighbours(&self, members: &[NodeId], rng: &mut Rng) -> Vec<Vec<NodeId>> {
        let mut graph = vec![Vec::new(); self.members.nodes()];
        let by_rank = neighbours::draw(members.len(), self.neighbour_count(), rng);
        for (node, ranks) in members.iter().zip(by_rank) {
            graph[node.index()] = ranks.iter().map(|rank| members[rank.index()]).collect();
        }
        graph
    }

    fn neighbour_count(&self) -> usize {
        self.settings.peers.as_ref().and_then(|peers| peers.count()).unwrap_or(0) as usize
    }

    fn overhead(&self) -> Span {
        self.settings.queueing.unwrap_or_default().0
            + self.settings.processing.unwrap_or_default().0
    }

    fn draw_cities(&self, count: usize, seed: Seed) -> Vec<u32> {
        let streams = self.members.streams(seed, "cities").into_iter();
        let mut city_of: Vec<_> = streams.map(|mut rng| rng.below(count as u64) as u32).collect();
        self.given_cities.iter().for_each(|&(node, city)| city_of[node.index()] = city as u32);
        city_of
    }

    fn latencies(&self, seed: Seed) -> Latencies {
        let mut latencies = self.latencies.clone();
        if let Some(cities) = &self.cities {
            let city_of = self.draw_cities(cities.names.len(), seed);
            latencies.usual =
                Latency::Matrix(Arc::new(Matrix::between(city_of, cities.latencies.clone())));
        }
        latencies
    }

    fn ports(&self, seed: Seed) -> Ports {
        let settings = &self.settings;
        let draw = settings.bandwidth_draw.unwrap_or_default();
        let mut bandwidths = Bandwidths::new(&self.members, seed, settings.min_bandwidth, draw);
        for (side, law) in Side::ALL.into_iter().zip(self.usual_bandwidths()) {
            bandwidths.set(None, side, law);
        }
        if self.has_region_ports() {
            let regions = self.region_of.iter().map(|&region| &self.regions[region]);
            let law = |bytes: Option<f64>| Some(Distribution::constant(Bandwidth(bytes?)));
            bandwidths
                .set_fallbacks(regions.map(|region| [region.upload, region.download].map(law)));
        }
        for (nodes, side, law) in &self.own_bandwidths {
            bandwidths.set(Some(nodes), *side, Some(*law));
        }
        Ports::new(bandwidths, settings.contention.unwrap_or_default())
    }

    /// None if they are the same in all runs.
    fn draw_links(&self, latencies: &Latencies, seed: Seed) -> Option<Vec<Pair>> {
        let (settings, members, founders) = (&self.settings, &self.members, &self.members.founders);
        let usual = settings.uplink.or(settings.downlink).is_none().then_some(USUAL_LINK.0);
        let bandwidth =
            settings.bandwidth.map(|law| law.mean()).or(usual).filter(|_| settings.is_mesh());
        let link = |from, to, rng: &mut Rng| {
            let latency = match &latencies.usual {
                Latency::Drawn(law) => law.sample_span(rng),
                Latency::Matrix(_) => Span::ZERO,
            };
            Pair::feeding(from, to, latency, bandwidth)
        };
        let (count, rng) = (founders.len(), &mut seed.stream("link latencies", 0));
        let mut both_ways = |[from, to]: [u32; 2]| Pair {
            feeds: [true; 2],
            ..link(founders[from as usize], founders[to as usize], rng)
        };
        let mut pairs: Vec<Pair> = match &self.shape {
            Shape::Fixed => return None,
            Shape::Drawn(openings) => openings
                .link(count, &mut seed.stream("peers", 0))
                .into_iter()
                .map(both_ways)
                .collect(),
            Shape::AllToAll => {
                let ends = (0..count as u32).flat_map(|high| (0..high).map(move |low| [low, high]));
                ends.map(&mut both_ways).collect()
            }
            Shape::OneWay => {
                let graph = self.draw_neighbours(founders, &mut seed.stream("neighbours", 0));
                let ends = founders
                    .iter()
                    .flat_map(|&from| graph[from.index()].iter().map(move |&to| (from, to)));
                crate::topology::merge(ends.map(|(from, to)| link(from, to, rng)).collect())
            }
        };
        for (joiner, mut rng) in members.joiners(seed, "peers") {
            let wanted = match &self.shape {
                Shape::Drawn(openings) => openings.draw(&mut rng),
                Shape::OneWay => self.neighbour_count(),
                _ => members.nodes(),
            };
            let mut peers = joiners::choose_peers(members, joiner, wanted, &mut rng);
            if matches!(self.shape, Shape::AllToAll) {
                peers.extend(members.joiners[..joiner.elders.start].iter().map(|other| other.node));
            }
            pairs.extend(peers.into_iter().map(|peer| link(joiner.node, peer, &mut rng)));
        }
        Some(pairs)
    }
}
