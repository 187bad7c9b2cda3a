//! A CSV file with a name and a weight for each node.

use chainsim_settings::{Entry, HashRate, InputFile, Result, Row, Table, Value, same_key};

use crate::MAX_NODES;

const NAME_COLUMNS: [&str; 6] = ["name", "node", "miner", "pool", "validator", "id"];
const WEIGHT_COLUMNS: [&str; 8] =
    ["weight", "share", "percent", "hash-power", "hash-rate", "hashrate", "power", "stake"];

/// `name: {key: value}`.
pub(crate) fn entry(name: &str, key: &str, value: Value) -> Entry {
    let place = value.place().clone();
    let setting = Entry { key: key.to_owned(), place: place.clone(), value };
    Entry { key: name.to_owned(), value: Value::map(vec![setting], place.clone()), place }
}

pub(crate) fn read_file(file: &InputFile, weight_key: &str) -> Result<Vec<Entry>> {
    let mut table = Table::read_up_to(&file.0, MAX_NODES as usize)?;
    let header = table.take_header(|row| {
        weight_column(row, weight_key).is_some() && row.cells().len() > 1 && !row.is_numeric(1)
    });
    let header = header.or_else(|| table.take_unknown_header());
    let (name, weight) = columns(&table, header.as_ref(), weight_key)?;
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
            return Err(row.error("this looks like a row of totals; remove it, or rename the node"));
        }
        let weight = Value::scalar(table.number(row, weight, unit)?, row.place().clone());
        Ok(entry(row.cell(name), weight_key, weight))
    };
    rows.iter().map(read).collect()
}

fn weight_column(header: &Row, weight_key: &str) -> Option<usize> {
    header.find(weight_key).or_else(|| header.find_any(&WEIGHT_COLUMNS))
}

/// The columns of names and of weights: by their headers or, with two columns, by their cells.
fn columns(table: &Table, header: Option<&Row>, weight_key: &str) -> Result<(usize, usize)> {
    let name_in = |row: &Row| row.find_any(&NAME_COLUMNS);
    let weight_in = |row: &Row| weight_column(row, weight_key);
    if let Some(header) = header
        && let (Some(name), Some(weight)) = (name_in(header), weight_in(header))
    {
        return Ok((name, header.column(header.cell(weight))?));
    }
    let rows = table.rows()?;
    if let Some(wide) = header.into_iter().chain(rows).find(|row| row.cells().len() > 2) {
        let fix = "keep two, or head them `name` and `weight`";
        return Err(wide.error(format!("which columns hold the name and the weight? Either {fix}")));
    }
    let named = header.and_then(|h| weight_in(h).or(name_in(h).map(|name| 1 - name)));
    let weight = named.unwrap_or(usize::from(rows[0].is_numeric(1) || !rows[0].is_numeric(0)));
    Ok((1 - weight, weight))
}
