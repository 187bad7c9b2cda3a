//! A table with a name and a weight for each node.

use std::collections::HashSet;

use chainsim_settings::{Entry, HashRate, InputFile, Result, Row, Table, Value, same_key};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::MAX_NODES;

const NAME_COLUMNS: [&str; 6] = ["name", "node", "miner", "pool", "validator", "id"];
const WEIGHT_COLUMNS: [&str; 9] = [
    "weight",
    "share",
    "percent",
    "hash-power",
    "hash-rate",
    "hashrate",
    "power",
    "stake",
    "voting-power",
];
/// What stands where a number is missing.
const BLANKS: [&str; 9] =
    ["na", "n/a", "nan", "null", "none", "unknown", "tbd", "missing", "error"];

/// A table of nodes, with the columns to read.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NodeList {
    /// CSV, or JSON with one list of records.
    file: InputFile,
    /// The column or field of names.
    name: Option<String>,
    /// The column or field of stake or hash power.
    weight: Option<String>,
}

/// `name: {key: value}`.
pub(crate) fn entry(name: &str, key: &str, value: Value) -> Entry {
    let place = value.place().clone();
    let setting = Entry { key: key.to_owned(), place: place.clone(), value };
    Entry { key: name.to_owned(), value: Value::map(vec![setting], place.clone()), place }
}

/// The column of weights, if a header has one by a usual name.
pub fn weight_column(header: &Row, weight_key: &str) -> Option<usize> {
    header.find(weight_key).or_else(|| header.find_any(&WEIGHT_COLUMNS))
}

impl NodeList {
    pub(crate) fn of(file: InputFile) -> Self {
        Self { file, name: None, weight: None }
    }

    /// Whether `nodes` names a table's columns, as opposed to groups or a series of counts.
    pub(crate) fn is(nodes: &Value) -> bool {
        let has = |key| nodes.get(key).is_some_and(|value| value.text().is_some());
        has("file") && (has("weight") || has("name"))
    }

    pub(crate) fn read(&self, weight_key: &str) -> Result<Vec<Entry>> {
        let mut table = Table::read_up_to(&self.file.0, MAX_NODES as usize)?;
        let key = self.weight.as_deref().unwrap_or(weight_key);
        let header = table.take_header(|row| {
            weight_column(row, key).is_some() && row.cells().len() > 1 && !row.is_numeric(1)
        });
        let header = header.or_else(|| table.take_unknown_header());
        let (name, weight) = self.columns(&table, header.as_ref(), weight_key)?;
        // Any other unit, such as a coin's name, leaves the proportions as they are.
        let unit = header.as_ref().map_or("", |header| header.unit(weight));
        let is_hash_rate = unit.contains('/') && format!("1{unit}").parse::<HashRate>().is_ok();
        let unit = if is_hash_rate { unit } else { "" };
        let rows = table.rows()?;
        let has_unit = |row: &Row| row.cell(weight).ends_with('%');
        let read = |row: &Row| {
            if row.cell(weight).is_empty() {
                return Err(row.error("this row needs a name and a weight"));
            }
            if has_unit(row) != has_unit(&rows[0]) {
                return Err(row.error("some weights are in % and some are not; write them alike"));
            }
            if rows.len() > 1 && same_key(row.cell(name), "total") {
                return Err(
                    row.error("this looks like a row of totals; remove it, or rename the node")
                );
            }
            let weight = Value::scalar(table.number(row, weight, unit)?, row.place().clone());
            Ok(entry(row.cell(name), weight_key, weight))
        };
        rows.iter().map(read).collect()
    }

    /// The columns of names and of weights: by their headings or, with two columns, by their cells.
    fn columns(
        &self,
        table: &Table,
        header: Option<&Row>,
        weight_key: &str,
    ) -> Result<(usize, usize)> {
        let column =
            |asked: &Option<String>, usual: &dyn Fn(&Row) -> Option<usize>| match (header, asked) {
                (Some(header), Some(asked)) => header.column(asked).map(Some),
                (Some(header), None) => {
                    usual(header).map(|at| header.column(header.cell(at))).transpose()
                }
                (None, Some(asked)) => {
                    Err(table.place().error(format!("no header has a column `{asked}`")))
                }
                (None, None) => Ok(None),
            };
        let name = column(&self.name, &|header| header.find_any(&NAME_COLUMNS))?;
        let weight = column(&self.weight, &|header| weight_column(header, weight_key))?;
        if let Some(header) = header.filter(|header| header.find_ends().is_some()) {
            return Err(header.error("this is a list of links; give it as `nodes: FILE` to a protocol that runs on a topology"));
        } else if let (Some(name), Some(weight)) = (name, weight) {
            return Ok((name, weight));
        }
        let rows = table.rows()?;
        if let Some(wide) = header.into_iter().chain(rows).find(|row| row.cells().len() > 2) {
            return Err(wide.error(
                "which columns hold the name and the weight? Say so with `nodes: {file, name, weight}`",
            ));
        }
        let by_cells = usize::from(rows[0].is_numeric(1) || !rows[0].is_numeric(0));
        let found = weight.or(name.map(|name| 1 - name)).unwrap_or(by_cells);
        if weight.is_none() {
            refuse_links(rows, found)?;
        }
        if name.or(weight).is_none() {
            refuse_lost_row(table, header, found)?;
        }
        Ok((1 - found, found))
    }
}

/// The weights of a list of links are the names of other rows.
fn refuse_links(rows: &[Row], weight: usize) -> Result<()> {
    let names: HashSet<&str> = rows.iter().map(|row| row.cell(1 - weight)).collect();
    let links = rows.iter().filter(|row| names.contains(row.cell(weight))).count();
    if 2 * links > rows.len() && rows.iter().all(|row| row.cell(0) != row.cell(1)) {
        let fix = "Add the header `source,target` or `name,weight`";
        return Err(
            rows[0].error(format!("is this a list of links, or of nodes and weights? {fix}"))
        );
    }
    Ok(())
}

/// A first row whose weight is no number would pass for a header or a title.
fn refuse_lost_row(table: &Table, header: Option<&Row>, weight: usize) -> Result<()> {
    let is_heading = |cell: &str| {
        let word = cell.split(['(', '[']).next().unwrap_or(cell);
        (word.starts_with(char::is_alphabetic) || word.starts_with("# ") || word.starts_with('%'))
            && !word.contains(|letter: char| letter.is_ascii_digit())
            && !BLANKS.iter().any(|blank| same_key(blank, cell))
    };
    let first_line = table.rows()?[0].place().line();
    let doubtful = match header {
        Some(header) => Some(header).filter(|header| !is_heading(header.cell(weight))),
        None => table.titles().last().filter(|title| title.place().line() + 1 == first_line),
    };
    doubtful.map_or(Ok(()), |row| {
        Err(row.error(format!(
            "is `{}` a header, or a node whose weight is no number? Correct the row, or head the \
             table `name,weight`",
            row.cells().join(", ")
        )))
    })
}
