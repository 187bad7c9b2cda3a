//! The one reader of tables of latencies: squares, or a row for each pair.

use std::collections::HashMap;
use std::path::Path;

use chainsim_engine::Span;
use chainsim_settings::{Duration, Place, Quantity, Result, Row, Table, same_key};

const VALUE_COLUMNS: [&str; 9] =
    ["latency", "delay", "rtt", "ping", "round-trip", "mean", "avg", "median", "value"];

/// The name of a row or a column.
pub(crate) struct Label {
    pub(crate) name: String,
    pub(crate) place: Place,
    /// Its row or its column in a square.
    index: usize,
}

/// A row sends, and a column receives.
pub(crate) struct LatencyTable {
    table: Table,
    pub(crate) senders: Vec<Label>,
    pub(crate) receivers: Vec<Label>,
    /// The row of each pair, and the column of values; none for a square.
    pairs: Option<(HashMap<[usize; 2], usize>, usize)>,
    /// The heading that says what the values are: a square's corner.
    heading: Row,
}

/// What the caller knows of a table.
pub(crate) struct Shape<'a> {
    /// Whether a cell is one of the names that it may have.
    pub(crate) is_name: &'a dyn Fn(&str) -> bool,
    /// The names, in their order, of a square with no header.
    pub(crate) unnamed: &'a [chainsim_model::Name],
    /// A column that divides the table into several, and which of them to read.
    pub(crate) part: Option<(&'a str, Option<&'a str>)>,
}

/// Whether a heading or a title says that its numbers are there and back.
pub(crate) fn names_round_trips(text: &str) -> bool {
    let text = text.to_lowercase();
    let words: Vec<&str> = text.split(|letter: char| !letter.is_alphabetic()).collect();
    let has_pair = |pair: [&str; 2]| words.array_windows().any(|found| *found == pair);
    let is_word =
        |word: &&str| ["rtt", "rtts", "ping", "pings", "roundtrip", "cloudping"].contains(word);
    (words.iter().any(is_word) || has_pair(["round", "trip"]) || has_pair(["round", "trips"]))
        && !has_pair(["one", "way"])
}

/// The rows, with their numbers, whose cell in the column `key` is `wanted`.
pub(crate) fn rows_of_part<'a>(
    table: &'a Table,
    header: &Row,
    (key, wanted): (&str, Option<&str>),
) -> Result<Vec<(usize, &'a Row)>> {
    let rows = table.rows()?.iter().enumerate();
    let Some(column) = header.find(key) else { return Ok(rows.collect()) };
    let mut parts: Vec<&str> = rows.clone().map(|(_, row)| row.cell(column)).collect();
    parts.sort_unstable();
    parts.dedup();
    match wanted.or((parts.len() == 1).then_some(parts[0])) {
        Some(wanted) if parts.iter().any(|part| same_key(part, wanted)) => {
            Ok(rows.filter(|(_, row)| same_key(row.cell(column), wanted)).collect())
        }
        Some(wanted) => {
            Err(header
                .error(format!("no row has the {key} {wanted}; there are {}", parts.join(", "))))
        }
        None => Err(header.error(format!(
            "this table has the {key}s {}; choose one with `{key}`",
            parts.join(", ")
        ))),
    }
}

impl LatencyTable {
    pub(crate) fn read(path: &Path, shape: &Shape<'_>) -> Result<Self> {
        let mut table = Table::read(path)?;
        let has_no_names = |row: &Row| !row.cells().iter().any(|cell| (shape.is_name)(cell));
        if let Some(header) =
            table.take_header(|row| row.find_ends().is_some() && has_no_names(row))
        {
            return Self::from_pairs(table, &header, shape);
        }
        table.treat_columns_alike();
        match table.take_square_header(shape.is_name).or_else(|| table.take_unknown_header()) {
            Some(header) => Self::from_square(table, &header, shape),
            None => Self::from_unnamed(table, shape),
        }
    }

    fn from_square(table: Table, header: &Row, shape: &Shape<'_>) -> Result<Self> {
        let rows = shape.rows(&table, header)?;
        let is_heading = |cell: &str| !cell.is_empty() && header.find(cell).is_some();
        let label = table.label_column(header, |cell| (shape.is_name)(cell) || is_heading(cell));
        let part = shape.part.and_then(|(key, _)| header.find(key));
        let senders: Vec<_> =
            rows.iter().map(|&(index, row)| Label::new(row, label, index)).collect();
        // An unknown name above numbers is a slip, and above text a remark.
        let is_receiver = |&column: &usize| {
            let name = header.cell(column);
            column != label
                && Some(column) != part
                && ((shape.is_name)(name)
                    || table.has_numbers(column)
                    || senders.iter().any(|sender| same_key(&sender.name, name)))
        };
        let columns = (0..header.cells().len()).filter(is_receiver);
        let receivers = columns.map(|column| Label::new(header, column, column)).collect();
        let heading = Row::new(header.place(), vec![header.cell(label).to_owned()]);
        Ok(Self { table, senders, receivers, pairs: None, heading })
    }

    fn from_unnamed(table: Table, shape: &Shape<'_>) -> Result<Self> {
        let (rows, count) = (table.rows()?, shape.unnamed.len());
        if let Some(row) = rows.iter().find(|row| row.cells().len() > count || rows.len() != count)
        {
            let square = if count > 0 {
                format!(", or else {count} rows of {count} numbers")
            } else {
                String::new()
            };
            return Err(row.error(format!(
                "the matrix does not fit the nodes: it needs a header that names them{square}"
            )));
        }
        let label = |index: usize| Label {
            name: shape.unnamed[index].to_string(),
            place: rows[index].place().clone(),
            index,
        };
        let [senders, receivers] = [(); 2].map(|()| (0..count).map(label).collect());
        let heading = Row::new(table.place(), Vec::new());
        Ok(Self { table, senders, receivers, pairs: None, heading })
    }

    fn from_pairs(table: Table, header: &Row, shape: &Shape<'_>) -> Result<Self> {
        let ends = header.find_ends().expect("the header was chosen for them");
        let part = shape.part.and_then(|(key, _)| header.find(key));
        let is_value = |&column: &usize| {
            !ends.contains(&column) && Some(column) != part && table.has_numbers(column)
        };
        let column = match (0..header.cells().len()).filter(is_value).collect::<Vec<_>>()[..] {
            [only] => only,
            _ => header.find_any(&VALUE_COLUMNS).ok_or_else(|| {
                header.error("which column holds the latency? Head it `latency_ms`")
            })?,
        };
        let (mut numbers, mut labels) = (HashMap::new(), Vec::new());
        let mut rows = HashMap::new();
        for (index, row) in shape.rows(&table, header)? {
            let pair = ends.map(|end| {
                *numbers.entry(row.cell(end).to_lowercase()).or_insert_with(|| {
                    labels.push((row, end));
                    labels.len() - 1
                })
            });
            if rows.insert(pair, index).is_some() {
                return Err(row.error(format!(
                    "`{}` to `{}` is given twice",
                    row.cell(ends[0]),
                    row.cell(ends[1])
                )));
            }
        }
        let label = |(index, &(row, end)): (usize, &(&Row, usize))| Label::new(row, end, index);
        let [senders, receivers] = [(); 2].map(|()| labels.iter().enumerate().map(label).collect());
        let heading = Row::new(header.place(), vec![header.cell(column).to_owned()]);
        Ok(Self { table, senders, receivers, pairs: Some((rows, column)), heading })
    }

    /// How to read its cells as one-way latencies. `unit` is the scenario's, and `usual` serves if
    /// neither that nor the table gives one.
    pub(crate) fn one_way<'a>(
        &'a self,
        round_trip: Option<bool>,
        [unit, usual]: [Option<&'a str>; 2],
    ) -> Result<impl Fn(&Label, &Label) -> Result<Span> + 'a> {
        let mut texts = self.table.titles().iter().chain([&self.heading]);
        let doubt = texts.find(|row| names_round_trips(&row.cells().join(" ")));
        if let Some(row) = doubt.filter(|_| round_trip.is_none()) {
            return Err(row.error(format!(
                "`{}` speaks of round trips, and a latency is one way; say `round-trip: true` beside \
                 the file to halve them, or `round-trip: false`",
                row.cells().join(" ").trim()
            )));
        }
        let is_time =
            |unit: &&str| !unit.is_empty() && format!("1{unit}").parse::<Duration>().is_ok();
        let own = [self.heading.unit(0), self.heading.cell(0)].into_iter().find(is_time);
        let unit = unit.or(own).or(usual).unwrap_or("");
        let ways = 1 + u64::from(round_trip == Some(true));
        Ok(move |from: &Label, to: &Label| {
            Ok(Span::from_nanos(self.value::<Duration>(from, to, unit)?.0.nanos() / ways))
        })
    }

    /// A pair that is listed once holds both ways.
    pub(crate) fn value<Q: Quantity>(&self, from: &Label, to: &Label, unit: &str) -> Result<Q> {
        let (row, column) = match &self.pairs {
            None => (from.index, to.index),
            Some((rows, column)) => {
                let row = rows.get(&[from.index, to.index]).or(rows.get(&[to.index, from.index]));
                let missing =
                    || self.error(format!("no row leads from `{}` to `{}`", from.name, to.name));
                (*row.ok_or_else(missing)?, *column)
            }
        };
        self.table.parse(self.table.row(row), column, unit)
    }

    /// The one row and the one column of a name.
    pub(crate) fn labels_of(&self, name: &str) -> Result<[&Label; 2]> {
        let find = |labels: &'_ [Label], what: &str| {
            let mut found = (0..labels.len()).filter(|&at| same_key(&labels[at].name, name));
            match (found.next(), found.next()) {
                (Some(only), None) => Ok(only),
                (_, Some(second)) => {
                    Err(labels[second].place.error(format!("`{name}` has two {what}s")))
                }
                _ => Err(self.error(format!("`{name}` has no {what}"))),
            }
        };
        Ok([
            &self.senders[find(&self.senders, "row")?],
            &self.receivers[find(&self.receivers, "column")?],
        ])
    }

    pub(crate) fn error(&self, cause: String) -> chainsim_settings::Error {
        self.heading.error(cause)
    }
}

impl Label {
    fn new(row: &Row, column: usize, index: usize) -> Self {
        Self { name: row.cell(column).to_owned(), place: row.place().clone(), index }
    }
}

impl Shape<'_> {
    fn rows<'t>(&self, table: &'t Table, header: &Row) -> Result<Vec<(usize, &'t Row)>> {
        match self.part {
            Some(part) => rows_of_part(table, header, part),
            None => Ok(table.rows()?.iter().enumerate().collect()),
        }
    }
}
