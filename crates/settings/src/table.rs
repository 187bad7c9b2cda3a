//! The one reader of CSV tables, as people save them.

use std::collections::BTreeMap;
use std::path::Path;

use chainsim_engine::Span;

use crate::{Duration, Error, Place, Result, read_text, same_key, unknown};

/// How far down a header may lie, and how many rows decide the delimiter.
const OPENING_ROWS: usize = 50;

/// A row that is not empty. Its cells are trimmed.
#[derive(Clone, Debug)]
pub struct Row {
    place: Place,
    cells: Vec<String>,
}

impl Row {
    /// The cell in a column; empty if the row is shorter.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    /// The cells, up to the last that is filled.
    pub fn cells(&self) -> &[String] {
        &self.cells
    }

    /// The row's line.
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// An error on the row's line.
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        self.place.error(message)
    }

    /// Whether a cell starts as a number does.
    pub fn is_numeric(&self, column: usize) -> bool {
        let unsigned = self.cell(column).trim_start_matches(['-', '+', '.', ',']);
        unsigned.starts_with(|c: char| c.is_ascii_digit())
    }

    /// The column that holds `name`, whatever its letter case.
    pub fn find(&self, name: &str) -> Option<usize> {
        let exact = self.cells.iter().position(|cell| cell == name);
        exact.or_else(|| self.cells.iter().position(|cell| same_key(cell, name)))
    }

    /// The one column of this header that is called `name`.
    pub fn column(&self, name: &str) -> Result<usize> {
        let names = || self.cells.iter().map(String::as_str);
        let column = self.find(name).ok_or_else(|| self.error(unknown("column", name, names())))?;
        if names().filter(|cell| *cell == self.cell(column)).count() > 1 {
            return Err(self.error(format!("two columns are called `{name}`")));
        }
        Ok(column)
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

/// The rows of a file whose cells are separated by commas, semicolons or tabs.
pub struct Table {
    place: Place,
    rows: Vec<Row>,
    header_width: Option<usize>,
    /// The decimal mark, if the file shows which it uses.
    decimal_mark: Option<char>,
}

impl Table {
    /// Reads a file. One with no rows is an error.
    pub fn read(path: &Path) -> Result<Self> {
        let (text, place) = (read_text(path)?, Place::file(path));
        // On a tie the comma loses, as it may be a decimal mark.
        let delimiter = [b',', b'|', b';', b'\t']
            .into_iter()
            .max_by_key(|&delimiter| regularity(rows(&text, delimiter, &place).take(OPENING_ROWS)))
            .unwrap_or(b',');
        let mut rows: Vec<Row> = rows(&text, delimiter, &place).collect();
        let width = rows.iter().map(|row| row.cells.len()).max();
        let mut is_used = vec![false; width.ok_or_else(|| place.error("the table is empty"))?];
        for row in &rows {
            is_used.iter_mut().zip(&row.cells).for_each(|(used, cell)| *used |= !cell.is_empty());
        }
        for row in &mut rows {
            let mut is_used = is_used.iter();
            row.cells.retain(|_| is_used.next() == Some(&true));
        }
        let shown = rows.iter().flat_map(|row| &row.cells).find_map(|cell| decimal_mark(cell));
        let decimal_mark = shown.or((delimiter == b',').then_some('.'));
        Ok(Self { place, rows, header_width: None, decimal_mark })
    }

    /// Removes and returns the first row that `is_header`, and drops the titles above it.
    pub fn take_header(&mut self, is_header: impl Fn(&Row) -> bool) -> Option<Row> {
        let index = self.rows.iter().take(OPENING_ROWS).position(is_header)?;
        let header = self.rows.drain(..=index).next_back()?;
        self.header_width = Some(header.cells.len());
        Some(header)
    }

    /// Drops the leading rows that hold no data: those with one cell, or with no number.
    /// Returns the last of them that has several cells, as the header.
    pub fn take_unknown_header(&mut self) -> Option<Row> {
        let is_data =
            |row: &Row| row.filled() > 1 && (0..row.cells.len()).any(|c| row.is_numeric(c));
        let titles = self.rows.iter().position(is_data).unwrap_or(self.rows.len());
        self.rows.drain(..titles).rfind(|row| row.filled() > 1)
    }

    /// The rows that are left. None at all is an error, and so is one wider than the header.
    pub fn rows(&self) -> Result<&[Row]> {
        let width = self.header_width.unwrap_or(usize::MAX);
        if let Some(row) = self.rows.iter().find(|row| row.cells.len() > width) {
            return Err(row.error(format!(
                "this row has {} cells and the header {width}; is there a comma in a value?",
                row.cells.len()
            )));
        }
        if self.rows.is_empty() {
            return Err(self.place.error("the table has no rows of data"));
        }
        Ok(&self.rows)
    }

    /// A cell's text with its number written plainly: a decimal point and no separators.
    /// A bare number gets `unit`.
    pub fn number(&self, row: &Row, column: usize, unit: &str) -> Result<String> {
        let cell = row.cell(column);
        let (digits, rest) = split_digits(cell);
        let shown = decimal_mark(cell);
        let mark = match shown.or(self.decimal_mark) {
            Some(mark) => mark,
            None if !digits.contains(',') => '.',
            None => {
                return Err(row.error(format!(
                    "`{cell}` is ambiguous: is the comma a decimal mark? Write it with a point, \
                     or without the comma"
                )));
            }
        };
        let (whole, decimals) = digits.rsplit_once(mark).unwrap_or((digits, ""));
        let mut groups = whole.split(is_separator);
        let mut plain = groups.next().unwrap_or("").to_owned();
        for group in groups {
            if group.len() != 3 {
                return Err(row.error(format!("`{cell}` is not a number")));
            }
            plain += group;
        }
        let point = if decimals.is_empty() { "" } else { "." };
        let number = format!("{plain}{point}{decimals}{rest}");
        Ok(if number.parse::<f64>().is_ok() { number + unit } else { number })
    }

    /// A cell as a quantity. A bare number is in `unit`.
    pub fn parse<Q: crate::Quantity>(&self, row: &Row, column: usize, unit: &str) -> Result<Q> {
        if row.cell(column).is_empty() {
            return Err(row.error(format!("column {} is empty", column + 1)));
        }
        self.number(row, column, unit)?.parse().map_err(|cause| row.error(cause))
    }

    /// A cell as a time: a span such as `600` or `2d`, or an ISO date, counted from 1970.
    pub fn time(&self, row: &Row, column: usize) -> Result<Span> {
        let cell = row.cell(column);
        let year_first = cell.get(..5).is_some_and(|start| start.ends_with(['-', '/']))
            && cell.bytes().take(4).all(|byte| byte.is_ascii_digit());
        if !year_first {
            if cell.matches(['/', '-']).count() > 1 || cell.matches('.').count() == 2 {
                let fix = "write the date as year-month-day, such as 2024-02-01";
                return Err(row.error(format!("`{cell}` is ambiguous; {fix}")));
            }
            return self.parse::<Duration>(row, column, "").map(|duration| duration.0);
        }
        let date = cell.trim_end_matches(" UTC").replace('/', "-");
        let instant = date
            .parse::<jiff::Timestamp>()
            .or_else(|_| jiff::tz::Offset::UTC.to_timestamp(date.parse()?))
            .map_err(|cause| row.error(format!("`{cell}` is not a date: {cause}")))?;
        let nanos = u64::try_from(instant.as_nanosecond());
        nanos.map(Span::from_nanos).map_err(|_| row.error(format!("`{cell}` is out of range")))
    }
}

fn rows<'a>(text: &'a str, delimiter: u8, place: &'a Place) -> impl Iterator<Item = Row> + 'a {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    let (mut line, mut counted) = (1, 0);
    // Rows of any width from valid text cannot fail to read.
    builder.from_reader(text.as_bytes()).into_records().flatten().filter_map(move |record| {
        // The reader's own position lies before any line ends that it skipped.
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let start = text.len() - text[start..].trim_start_matches(['\r', '\n']).len();
        line += text[counted..start].matches('\n').count();
        counted = start;
        let mut cells: Vec<String> = record.iter().map(unquote).collect();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty())? + 1);
        Some(Row { place: place.at(line, 0), cells })
    })
}

/// Trims a cell, and takes off the quotes that a space before them hid from the reader.
fn unquote(cell: &str) -> String {
    let trimmed = cell.trim();
    let quoted = trimmed.strip_prefix('"').and_then(|inner| inner.strip_suffix('"'));
    quoted.filter(|_| cell.starts_with(' ')).unwrap_or(trimmed).to_owned()
}

/// How many rows share the commonest width above one.
fn regularity(rows: impl Iterator<Item = Row>) -> usize {
    let mut widths = BTreeMap::new();
    for width in rows.map(|row| row.cells.len()).filter(|&width| width > 1) {
        *widths.entry(width).or_insert(0) += 1;
    }
    widths.into_values().max().unwrap_or(0)
}

fn is_separator(c: char) -> bool {
    matches!(c, ',' | '.' | ' ' | '\'' | '\u{a0}' | '\u{202f}' | '’')
}

/// The leading digits of a cell with their separators, and the rest.
fn split_digits(cell: &str) -> (&str, &str) {
    let in_number = |c: char| c.is_ascii_digit() || is_separator(c);
    let rest = cell.trim_start_matches(['-', '+']).trim_start_matches(in_number);
    cell.split_at(cell[..cell.len() - rest.len()].trim_end().len())
}

/// The decimal mark that a number shows. `1,234` and `1.234` show none.
fn decimal_mark(cell: &str) -> Option<char> {
    let (digits, _) = split_digits(cell);
    let (before, after) = digits.rsplit_once([',', '.'])?;
    let last = digits[before.len()..].chars().next()?;
    let other = if last == ',' { '.' } else { ',' };
    let leading = before.trim_start_matches(['-', '+']);
    if after.is_empty() {
        None
    } else if before.contains(last) {
        (after.len() == 3).then_some(other)
    } else {
        let could_group = (1..=3).contains(&leading.len()) && !leading.starts_with('0');
        (after.len() != 3 || !could_group).then_some(last)
    }
}
