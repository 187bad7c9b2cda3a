//! Latencies for each pair of nodes, from a CSV file.

use chainsim_engine::{NodeId, Rng, Span};
use chainsim_model::Roster;
use chainsim_settings::{Duration, InputFile, Place, Result, Row, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A table of mean latencies: a row sends, a column receives. Rows and columns are named for
/// nodes or groups.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct MatrixSettings {
    pub(crate) file: InputFile,
    /// The unit of bare numbers in the file, such as `ms`.
    #[serde(default = "seconds")]
    pub(crate) unit: String,
    /// Each message's latency is normal about the mean, with this deviation.
    #[serde(default)]
    sd: Duration,
}

fn seconds() -> String {
    "s".into()
}

pub(crate) struct Matrix {
    row_of: Vec<u32>,
    column_of: Vec<u32>,
    /// By row, then by the file's column.
    means: Vec<Vec<Span>>,
    sd: f64,
}

impl Matrix {
    pub(crate) fn read(settings: &MatrixSettings, roster: &Roster) -> Result<Self> {
        let file = Place::file(&settings.file.0);
        let mut table = Table::read(&settings.file.0)?;
        let is_name = |cell: &str| roster.knows(cell);
        let header = table.take_square_header(is_name).or_else(|| table.take_unknown_header());
        let rows = table.rows()?;
        let (row_of, column_of) = match &header {
            Some(header) => {
                let label = table.label_column(header, is_name);
                let senders =
                    rows.iter().enumerate().map(|(index, row)| (index, row.cell(label), row));
                let cells = header.cells().iter().enumerate();
                // An unknown name above numbers is a slip, and above text a remark.
                let receivers = cells
                    .filter(|&(index, name)| {
                        index != label && (is_name(name) || table.has_numbers(index))
                    })
                    .map(|(index, name)| (index, name.as_str(), header));
                let column_of = place_nodes(receivers, "column", roster, header.place())?;
                (place_nodes(senders, "row", roster, &file)?, column_of)
            }
            None => {
                let order = in_node_order(rows, roster)?;
                (order.clone(), order)
            }
        };
        let width = header.as_ref().map_or(roster.len(), |header| header.cells().len());
        let (senders, receivers) = (members(&row_of, rows.len()), members(&column_of, width));
        let mut means = vec![vec![Span::ZERO; width]; rows.len()];
        for (index, row) in rows.iter().enumerate() {
            for column in (0..width).filter(|&column| !receivers[column].is_empty()) {
                let is_diagonal = senders[index].len() == 1 && senders[index] == receivers[column];
                if !is_diagonal {
                    means[index][column] = table.parse::<Duration>(row, column, &settings.unit)?.0;
                }
            }
        }
        Ok(Self { row_of, column_of, means, sd: settings.sd.0.secs() })
    }

    /// For nodes that each have a place, with a row and a column.
    pub(crate) fn between(place_of: Vec<u32>, means: Vec<Vec<Span>>) -> Self {
        Self { row_of: place_of.clone(), column_of: place_of, means, sd: 0.0 }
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
fn place_nodes<'a>(
    labels: impl Iterator<Item = (usize, &'a str, &'a Row)>,
    what: &str,
    roster: &Roster,
    whole: &Place,
) -> Result<Vec<u32>> {
    let misfit = |cause: String| format!("the matrix does not fit the nodes: {cause}");
    let mut places = vec![None; roster.len()];
    for (index, name, row) in labels {
        for node in roster.select(name).map_err(|cause| row.error(misfit(cause)))? {
            if places[node.index()].replace(index as u32).is_some() {
                return Err(row.error(misfit(format!("`{}` has two {what}s", roster.name(node)))));
            }
        }
    }
    let missing = |name| whole.error(misfit(format!("`{name}` has no {what}")));
    places
        .iter()
        .zip(roster.names())
        .map(|(place, name)| place.ok_or_else(|| missing(name)))
        .collect()
}

/// A matrix with no names is square, and in the order of the nodes.
fn in_node_order(rows: &[Row], roster: &Roster) -> Result<Vec<u32>> {
    let nodes = roster.len();
    match rows.iter().find(|row| row.cells().len() > nodes || rows.len() != nodes) {
        Some(row) => Err(row.error(format!(
            "the matrix does not fit the nodes: it needs a header that names them, or else \
             {nodes} rows of {nodes} numbers"
        ))),
        None => Ok((0..nodes as u32).collect()),
    }
}

fn members(place_of: &[u32], places: usize) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); places];
    place_of.iter().enumerate().for_each(|(node, &place)| members[place as usize].push(node));
    members
}
