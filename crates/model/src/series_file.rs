//! Settings that follow a table through the run.

use chainsim_engine::Time;
use chainsim_settings::{DateOrder, Duration, InputFile, Result, Row, Table, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::node_list::NodeList;

const TIME_COLUMNS: [&str; 3] = ["time", "date", "timestamp"];

/// A step function from a table. The run starts at the earliest value, and an empty value keeps
/// the last.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SeriesFile {
    file: InputFile,
    /// The column of times: seconds, spans such as `2d`, or dates. By default, `time`, `date` or `timestamp`.
    time: Option<String>,
    /// The column of values. It may be left out if only one other holds numbers.
    value: Option<String>,
    /// The unit of bare numbers in that column, such as `TH/s` or `ms`. By default, that in its name.
    unit: Option<String>,
    /// What comes first in dates such as 03/04/2021, if no day above 12 shows it.
    dates: Option<DateOrder>,
}

/// The changeable settings that are given as series: each one's pattern, and the name in it.
pub(crate) fn find(tree: &Value, changeable: &[&'static str]) -> Vec<(&'static str, String)> {
    let is_series = |value: &Value, path: &str| {
        value.get(path).is_some_and(|value| {
            value.get("file").is_some_and(|file| file.text().is_some()) && !NodeList::is(value)
        })
    };
    let mut found = Vec::new();
    for &pattern in changeable {
        match pattern.split_once(".*.") {
            Some((parent, key)) => {
                let entries = tree.get(parent).and_then(Value::entries).into_iter().flatten();
                let series = entries.filter(|entry| is_series(&entry.value, key));
                found.extend(series.map(|entry| (pattern, entry.key.clone())));
            }
            None => found.extend(is_series(tree, pattern).then(|| (pattern, String::new()))),
        }
    }
    found
}

/// The series' own settings, and its steps. The first step is at time zero.
pub(crate) fn read(tree: &Value, path: &str) -> Result<(Json, Vec<(Duration, Value)>)> {
    let settings: SeriesFile = tree.parse_at(path)?;
    let place = tree.get(&format!("{path}.file")).unwrap_or(tree).place();
    let steps = settings.steps().map_err(|error| error.or_at(place).under(path))?;
    Ok((json!(settings), steps))
}

impl SeriesFile {
    fn steps(&self) -> Result<Vec<(Duration, Value)>> {
        let mut table = Table::read(&self.file.0)?;
        let (header, time_column, value_column) = self.columns(&mut table)?;
        // `Date (UTC)` names a zone, not a unit.
        let unit_of = |column| {
            let unit = header.as_ref().map_or("", |header| header.unit(column));
            if unit.eq_ignore_ascii_case("utc") { "" } else { unit }
        };
        let unit = self.unit.as_deref().unwrap_or(unit_of(value_column));
        let times = table.times(time_column, unit_of(time_column), self.dates)?;
        let mut rows: Vec<_> = times.into_iter().zip(table.rows()?).collect();
        let is_falling = rows.get(1).is_some_and(|second| second.0 < rows[0].0);
        let is_astray =
            |[one, next]: &&[(_, &Row); 2]| one.0 == next.0 || (next.0 < one.0) != is_falling;
        if let Some([_, (_, row)]) = rows.array_windows().find(is_astray) {
            let way = if is_falling { "earlier" } else { "later" };
            return Err(row.error(format!("this row's time is not {way} than the one before")));
        }
        rows.sort_by_key(|(time, _)| *time);
        rows.retain(|(_, row)| !row.cell(value_column).is_empty());
        let start = rows.first().ok_or_else(|| table.place().error("no row has a value"))?.0;
        let step = |&(time, row): &(_, &Row)| {
            let value = Value::scalar(table.number(row, value_column, unit)?, row.place().clone());
            Ok((Duration(Time::ZERO + time - (Time::ZERO + start)), value))
        };
        rows.iter().map(step).collect()
    }

    fn columns(&self, table: &mut Table) -> Result<(Option<Row>, usize, usize)> {
        let time = self.time.as_deref().unwrap_or("time");
        let names = if self.time.is_some() { &[time][..] } else { &TIME_COLUMNS };
        let header = table.take_header(|row| row.find_any(names).is_some() && row.filled() > 1);
        let Some(header) = header.or_else(|| table.take_unknown_header()) else {
            return match table.rows()?.iter().find(|row| row.cells().len() > 2) {
                Some(wide) => {
                    Err(wide.error("with no header there must be two columns: time, value"))
                }
                None => Ok((None, 0, 1)),
            };
        };
        let usual = header.find_any(&TIME_COLUMNS).filter(|_| self.time.is_none());
        let time =
            usual.map_or_else(|| header.column(time), |at| header.column(header.cell(at)))?;
        let others = (0..header.cells().len()).filter(|&column| column != time);
        let numeric: Vec<_> = others.filter(|&column| table.has_numbers(column)).collect();
        let value = match (&self.value, &numeric[..]) {
            (Some(value), _) => header.column(value)?,
            (None, &[only]) => only,
            (None, _) if header.cells().len() == 2 => 1 - time,
            (None, _) => {
                return Err(header.error("say which column holds the values, with `value: NAME`"));
            }
        };
        Ok((Some(header), time, value))
    }
}
