//! Settings that follow a CSV file through the run.

use chainsim_engine::{Span, Time};
use chainsim_settings::{Duration, InputFile, Result, Row, Table, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

/// A step function from a CSV file. The first row's time is the start of the run, and an empty
/// value keeps the last.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SeriesFile {
    file: InputFile,
    /// The column of times: seconds, spans such as `2d`, or ISO dates. By default, `time`.
    time: Option<String>,
    /// The column of values. It may be left out if only one other holds numbers.
    value: Option<String>,
    /// The unit of bare numbers in that column, such as `TH/s` or `ms`. By default, that in its name.
    unit: Option<String>,
}

/// The changeable settings that are given as series: each one's pattern, and the name in it.
pub(crate) fn find(tree: &Value, changeable: &[&'static str]) -> Vec<(&'static str, String)> {
    let is_series = |value: &Value, path: &str| {
        value.get(&format!("{path}.file")).is_some_and(|file| file.text().is_some())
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
        let unit_of = |column| header.as_ref().map_or("", |header| header.unit(column));
        let unit = self.unit.as_deref().unwrap_or(unit_of(value_column));
        let mut steps: Vec<(Duration, Value)> = Vec::new();
        let (mut start, mut last) = (None, None::<Span>);
        for (row, time) in table.rows()?.iter().zip(table.times(time_column, unit_of(time_column))?)
        {
            if last.replace(time).is_some_and(|last| time <= last) {
                return Err(row.error("this row's time is not later than the one before"));
            }
            let start = *start.get_or_insert(Time::ZERO + time);
            if !row.cell(value_column).is_empty() {
                let text = table.number(row, value_column, unit)?;
                let value = Value::scalar(text, row.place().clone());
                steps.push((Duration(Time::ZERO + time - start), value));
            } else if steps.is_empty() {
                return Err(row.error("the first row needs a value"));
            }
        }
        Ok(steps)
    }

    fn columns(&self, table: &mut Table) -> Result<(Option<Row>, usize, usize)> {
        let time = self.time.as_deref().unwrap_or("time");
        let header =
            table.take_header(|row: &Row| row.find(time).is_some() && row.cells().len() > 1);
        let Some(header) = header.or_else(|| table.take_unknown_header()) else {
            return match table.rows()?.iter().find(|row| row.cells().len() > 2) {
                Some(wide) => {
                    Err(wide.error("with no header there must be two columns: time, value"))
                }
                None => Ok((None, 0, 1)),
            };
        };
        let time = header.column(time)?;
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
