//! A topology from a list of links, in a table or in GraphML. Every link feeds both ways.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use chainsim_engine::{NodeId, Seed, Span};
use chainsim_model::{MAX_NODES, Name, Roster, weight_column, whole_stakes};
use chainsim_settings::{
    Amount, Bandwidth, Duration, Quantity, Result, Row, Table, ending, unknown,
};

use super::draft::Equipment;
use super::{Pair, Site, Topology, graph, graphml};
use crate::latency_table::names_round_trips;

const LATENCY_COLUMNS: [&str; 5] = ["latency", "delay", "rtt", "ping", "round-trip"];

/// Each node's stake and region, by name.
type Sites<'a> = BTreeMap<&'a str, (f64, Option<Name>)>;

pub(super) fn is_edge_list(path: &Path) -> Result<bool> {
    Ok(ending(path) == "graphml"
        || Table::read_opening(path)?.take_header(|row| row.find_ends().is_some()).is_some())
}

/// Ids follow the byte order of the names, as in any topology file.
pub(super) fn read(path: &Path, fallback: &Equipment) -> Result<Topology> {
    let (mut nodes, mut links) = match ending(path) == "graphml" {
        true => graphml::read(path).map(|[nodes, links]| (Some(nodes), links))?,
        false => (None, Table::read(path)?),
    };
    let header = links.take_header(|row| row.find_ends().is_some());
    let (Some(ends), Some(header)) = (header.as_ref().and_then(Row::find_ends), header) else {
        return Err(links.place().error("a list of links needs the columns `source` and `target`"));
    };
    let sites: Sites<'_> = match &mut nodes {
        Some(nodes) => declared_sites(nodes)?,
        None => (links.rows()?.iter())
            .flat_map(|row| ends.map(|end| (row.cell(end), (1.0, None))))
            .collect(),
    };
    if sites.len() > MAX_NODES as usize {
        return Err(links.place().error(format!("the nodes pass the limit of {MAX_NODES}")));
    }
    let pairs = pairs(&links, &header, ends, &sites, fallback)?;
    let mut roster = Roster::default();
    for name in sites.keys() {
        roster.add_node(name).map_err(|cause| links.place().error(cause))?;
    }
    if let Some(lost) = graph::first_unreachable(roster.len(), &pairs) {
        let [first, lost] = [0, lost].map(|node| &roster.names()[node]);
        return Err(links
            .place()
            .error(format!("no chain of links leads from `{first}` to `{lost}`")));
    }
    let stakes = whole_stakes(&Vec::from_iter(sites.values().map(|site| site.0)));
    let has_relays = sites.values().any(|site| site.0 == 0.0);
    let site = |((_, region), stake): ((f64, Option<Name>), u64)| Site {
        stake,
        cores: fallback.cores,
        tx_weight: u64::from(stake == 0 || !has_relays),
        region,
        ..Site::default()
    };
    Ok(Topology::new(roster, sites.into_values().zip(stakes).map(site).collect(), pairs))
}

fn declared_sites(nodes: &mut Table) -> Result<Sites<'_>> {
    let header = nodes.take_header(|_| true).expect("GraphML gives a header");
    let (stake, region) = (weight_column(&header, "stake"), header.find("region"));
    let mut sites = Sites::new();
    for row in nodes.rows()? {
        let stake = match stake {
            Some(column) if row.cell(column).is_empty() => 0.0,
            Some(column) => nodes.parse::<Amount>(row, column, "")?.0,
            None => 1.0,
        };
        let region = region.map(|column| row.cell(column)).filter(|name| !name.is_empty());
        if sites.insert(row.cell(0), (stake, region.map(Name::from))).is_some() {
            return Err(row.error(format!("the node `{}` is given twice", row.cell(0))));
        }
    }
    Ok(sites)
}

fn pairs(
    links: &Table,
    header: &Row,
    ends: [usize; 2],
    sites: &Sites<'_>,
    fallback: &Equipment,
) -> Result<Vec<Pair>> {
    let ids: HashMap<&str, NodeId> = sites.keys().copied().zip((0..).map(NodeId)).collect();
    let latency = column(header, &LATENCY_COLUMNS, fallback.latency.is_some())?;
    let bandwidth = column(header, &["bandwidth"], fallback.bandwidth.is_some())?;
    if latency.is_none() && fallback.latency.is_none() {
        return Err(header.error(
            "these links have no latency; add a column `latency_ms`, or give `network.latency`",
        ));
    }
    let ways = 1 + u64::from(latency.is_some_and(|column| names_round_trips(header.cell(column))));
    let mut found = BTreeMap::new();
    for row in links.rows()? {
        let id = |name: &str| {
            ids.get(name)
                .copied()
                .ok_or_else(|| row.error(unknown("node", name, sites.keys().copied())))
        };
        let (from, to) = (id(row.cell(ends[0]))?, id(row.cell(ends[1]))?);
        let latency = with_unit::<Duration>(links, header, row, latency, "latency_ms")?;
        let bandwidth =
            with_unit(links, header, row, bandwidth, "bandwidth_mbps")?.or(fallback.bandwidth);
        if from == to || ends.iter().any(|&end| row.cell(end).is_empty()) {
            return Err(row.error("a link needs two different nodes"));
        } else if bandwidth.is_some_and(|bandwidth| bandwidth.0 < 1.0) {
            return Err(row.error("a bandwidth must be at least 1 B/s"));
        } else if *found.entry([from.min(to), from.max(to)]).or_insert((latency, bandwidth))
            != (latency, bandwidth)
        {
            return Err(row.error(
                "an earlier row gives this link other values; a link is the same both ways",
            ));
        }
    }
    let mut rng = Seed::new(0, 0).stream("latencies", 0);
    let pair = |([from, to], (latency, bandwidth)): (
        [NodeId; 2],
        (Option<Duration>, Option<Bandwidth>),
    )| {
        let given = latency.map(|time| Span::from_nanos(time.0.nanos() / ways));
        let latency =
            given.or_else(|| Some(fallback.latency?.sample_span(&mut rng))).unwrap_or_default();
        Pair {
            feeds: [true; 2],
            ..Pair::feeding(from, to, latency, bandwidth.map(|bandwidth| bandwidth.0))
        }
    };
    Ok(found.into_iter().map(pair).collect())
}

/// A heading such as `latency_msec` or `avg latency` must not be passed over as a remark.
fn column(header: &Row, names: &[&str], is_in_scenario: bool) -> Result<Option<usize>> {
    let is_alike = |cell: &String| cell.to_lowercase().contains(names[0]);
    match header.find_any(names).or_else(|| header.cells().iter().position(is_alike)) {
        Some(_) if is_in_scenario => {
            Err(header
                .error(format!("both this file and `network.{}` give it; keep one", names[0])))
        }
        found => Ok(found),
    }
}

fn with_unit<Q: Quantity>(
    table: &Table,
    header: &Row,
    row: &Row,
    column: Option<usize>,
    example: &str,
) -> Result<Option<Q>> {
    let Some(column) = column else { return Ok(None) };
    if table.number(row, column, header.unit(column))?.parse().is_ok_and(f64::is_finite) {
        return Err(row.error(format!(
            "`{}` has no unit; call its column, say, `{example}`",
            row.cell(column)
        )));
    }
    table.parse(row, column, header.unit(column)).map(Some)
}
