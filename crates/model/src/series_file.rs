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
    /// The column of values. It may be left out if there is only one other.
    value: Option<String>,
    /// The unit of bare numbers in that column, such as `TH/s` or `ms`.
    unit: Option<String>,
}

/// The changeable settings that are given as series: each one's pattern, and the name in it.
pub(crate) fn find(tree: &Value, changeable: &[&'static str]) -> Vec<(&'static str, String)> {
    let mut found = Vec::new();
    for &pattern in changeable {
        let names = match pattern.split_once(".*") {
            Some((parent, _)) => (tree.get(parent).and_then(Value::entries).into_iter().flatten())
                .map(|entry| entry.key.clone())
                .collect(),
            None => vec![String::new()],
        };
        let is_series = |name: &String| {
            let file = tree.get(&format!("{}.file", pattern.replace('*', name)));
            file.is_some_and(|file| file.text().is_some())
        };
        found.extend(names.into_iter().filter(is_series).map(|name| (pattern, name)));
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
        let (time_column, value_column) = self.columns(&mut table)?;
        let mut steps: Vec<(Duration, Value)> = Vec::new();
        let (mut start, mut last) = (None, None::<Span>);
        for row in table.rows()? {
            let time = table.time(row, time_column)?;
            if last.replace(time).is_some_and(|last| time <= last) {
                return Err(row.error("this row's time is not later than the one before"));
            }
            let start = *start.get_or_insert(Time::ZERO + time);
            if !row.cell(value_column).is_empty() {
                let text = table.number(row, value_column, self.unit.as_deref().unwrap_or(""))?;
                let value = Value::scalar(text, row.place().clone());
                steps.push((Duration(Time::ZERO + time - start), value));
            } else if steps.is_empty() {
                return Err(row.error("the first row needs a value"));
            }
        }
        Ok(steps)
    }

    fn columns(&self, table: &mut Table) -> Result<(usize, usize)> {
        let time = self.time.as_deref().unwrap_or("time");
        let header =
            table.take_header(|row: &Row| row.find(time).is_some() && row.cells().len() > 1);
        let Some(header) = header.or_else(|| table.take_unknown_header()) else {
            return match table.rows()?.iter().find(|row| row.cells().len() > 2) {
                Some(wide) => {
                    Err(wide.error("with no header there must be two columns: time, value"))
                }
                None => Ok((0, 1)),
            };
        };
        let time = header.column(time)?;
        match &self.value {
            Some(value) => Ok((time, header.column(value)?)),
            None if header.cells().len() == 2 => Ok((time, 1 - time)),
            None => Err(header.error("say which column holds the values, with `value: NAME`")),
        }
    }
}
