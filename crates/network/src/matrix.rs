//! Latencies for each pair of nodes, from a table.

use chainsim_engine::{NodeId, Rng, Span};
use chainsim_model::Roster;
use chainsim_settings::{Duration, InputFile, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::latency_table::{Label, LatencyTable, Shape};

/// A table of mean latencies: a row sends, a column receives. Rows and columns are named for
/// nodes or groups.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct MatrixSettings {
    pub(crate) file: InputFile,
    /// The unit of bare numbers in the file, such as `ms`. By default its own, or else seconds.
    pub(crate) unit: Option<String>,
    /// Whether it holds round trips, which are halved.
    round_trip: Option<bool>,
    /// Each message's latency is normal about the mean, with this deviation.
    #[serde(default)]
    sd: Duration,
}

pub(crate) struct Matrix {
    row_of: Vec<u32>,
    column_of: Vec<u32>,
    /// By row, then by column.
    means: Vec<Vec<Span>>,
    sd: f64,
}

impl Matrix {
    pub(crate) fn read(settings: &MatrixSettings, roster: &Roster) -> Result<Self> {
        let shape =
            Shape { is_name: &|cell| roster.knows(cell), unnamed: roster.names(), part: None };
        let table = LatencyTable::read(&settings.file.0, &shape)?;
        let column_of = place_nodes(&table.receivers, "column", roster, &table)?;
        let row_of = place_nodes(&table.senders, "row", roster, &table)?;
        let latency = table.one_way(settings.round_trip, [settings.unit.as_deref(), None])?;
        let receivers = members(&column_of, table.receivers.len());
        let row = |(from, senders): (&Label, Vec<usize>)| {
            let cell = |(to, receivers): (&Label, &Vec<usize>)| {
                let is_diagonal = senders.len() == 1 && senders == *receivers;
                if is_diagonal || receivers.is_empty() { Ok(Span::ZERO) } else { latency(from, to) }
            };
            table.receivers.iter().zip(&receivers).map(cell).collect()
        };
        let rows = table.senders.iter().zip(members(&row_of, table.senders.len()));
        let means = rows.map(row).collect::<Result<_>>()?;
        Ok(Self { row_of, column_of, means, sd: settings.sd.0.secs() })
    }

    /// For nodes that each have a place, with a row and a column.
    pub(crate) fn between(place_of: Vec<u32>, means: Vec<Vec<Span>>) -> Self {
        Self { row_of: place_of.clone(), column_of: place_of, means, sd: 0.0 }
    }

    /// No message between two nodes is quicker.
    pub(crate) fn least(&self) -> Span {
        let senders = members(&self.row_of, self.means.len());
        let receivers = members(&self.column_of, self.means[0].len());
        let cells = senders.iter().zip(&self.means).flat_map(|(from, row)| {
            let is_used = move |(to, _): &(&Vec<usize>, &Span)| {
                from.iter().any(|from| to.iter().any(|to| from != to))
            };
            receivers.iter().zip(row).filter(is_used).map(|(_, &mean)| mean)
        });
        cells.min().filter(|_| self.sd == 0.0).unwrap_or(Span::ZERO)
    }

    pub(crate) fn has_noise(&self) -> bool {
        self.sd > 0.0
    }

    #[inline]
    pub(crate) fn sample(&self, from: NodeId, to: NodeId, rng: &mut Rng) -> Span {
        let row = &self.means[self.row_of[from.index()] as usize];
        let mean = row[self.column_of[to.index()] as usize];
        if self.sd == 0.0 {
            mean
        } else {
            Span::from_secs_f64(mean.secs() + self.sd * rng.normal())
        }
    }
}

/// The row or column of each node. Every node needs exactly one.
fn place_nodes(
    labels: &[Label],
    what: &str,
    roster: &Roster,
    table: &LatencyTable,
) -> Result<Vec<u32>> {
    let misfit = |cause: String| format!("the matrix does not fit the nodes: {cause}");
    let mut places = vec![None; roster.len()];
    for (Label { name, place, .. }, index) in labels.iter().zip(0..) {
        for node in roster.select(name).map_err(|cause| place.error(misfit(cause)))? {
            if places[node.index()].replace(index).is_some() {
                return Err(place.error(misfit(format!("`{}` has two {what}s", roster.name(node)))));
            }
        }
    }
    let missing = |name| table.error(misfit(format!("`{name}` has no {what}")));
    places
        .iter()
        .zip(roster.names())
        .map(|(place, name)| place.ok_or_else(|| missing(name)))
        .collect()
}

fn members(place_of: &[u32], places: usize) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); places];
    place_of.iter().enumerate().for_each(|(node, &place)| members[place as usize].push(node));
    members
}
