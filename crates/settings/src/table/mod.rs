//! The one reader of tables, as people save them.

mod cells;
mod records;
mod row;
mod times;

use std::collections::BTreeMap;
use std::path::Path;

use crate::{Place, Result, Value, ending, read_text};
use cells::Marks;
pub use row::Row;
pub use times::DateOrder;

/// How far down a header may lie, and how many rows decide the delimiter.
const OPENING_ROWS: usize = 50;

/// The rows of a file whose cells are separated by commas, semicolons or tabs, or the records of
/// a JSON file.
pub struct Table {
    place: Place,
    titles: Vec<Row>,
    rows: Vec<Row>,
    header_width: Option<usize>,
    marks: Marks,
}

impl Table {
    /// Reads a file. One with no rows is an error.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_up_to(path, usize::MAX)
    }

    /// A table that is made from a format with decimal points.
    pub fn from_rows(place: Place, rows: Vec<Row>) -> Self {
        let marks = Marks::of_rows(&rows, true);
        Self { place, titles: Vec::new(), rows, header_width: None, marks }
    }

    /// Reads only as far as a header may lie.
    pub fn read_opening(path: &Path) -> Result<Self> {
        Self::from_text(&read_text(path)?, path, OPENING_ROWS)
    }

    /// Reads a file, unless it has more than `most` rows.
    pub fn read_up_to(path: &Path, most: usize) -> Result<Self> {
        let text = read_text(path)?;
        let mut lines =
            text.split(['\r', '\n']).filter(|line| line.bytes().any(|b| b.is_ascii_digit()));
        // A record of JSON takes several lines.
        if text.len() > most && ending(path) != "json" && lines.nth(most).is_some() {
            return Err(
                Place::file(path).error(format!("the table passes the limit of {most} rows"))
            );
        }
        Self::from_text(&text, path, usize::MAX)
    }

    fn from_text(text: &str, path: &Path, wanted: usize) -> Result<Self> {
        let place = Place::file(path);
        if ending(path) == "json" {
            let rows = records::rows(&Value::from_yaml(text, &place)?)?;
            return Ok(Self::from_rows(place, rows));
        }
        // On a tie the comma loses, as it may be a decimal mark.
        let delimiter = [b',', b'|', b';', b'\t']
            .into_iter()
            .max_by_key(|&delimiter| regularity(rows(text, delimiter, &place).take(OPENING_ROWS)))
            .unwrap_or(b',');
        let mut rows: Vec<Row> = rows(text, delimiter, &place).take(wanted).collect();
        let width = rows.iter().map(|row| row.cells.len()).max();
        let mut is_used = vec![false; width.ok_or_else(|| place.error("the table is empty"))?];
        for row in &rows {
            is_used.iter_mut().zip(&row.cells).for_each(|(used, cell)| *used |= !cell.is_empty());
        }
        for row in &mut rows {
            let mut is_used = is_used.iter();
            row.cells.retain(|_| is_used.next() == Some(&true));
        }
        let marks = Marks::of_rows(&rows, delimiter == b',');
        Ok(Self { place, titles: Vec::new(), rows, header_width: None, marks })
    }

    /// The file.
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// The rows above the header or, with none, above the data.
    pub fn titles(&self) -> &[Row] {
        &self.titles
    }

    /// Removes and returns the first row that `is_header`. Those above it are titles.
    pub fn take_header(&mut self, is_header: impl Fn(&Row) -> bool) -> Option<Row> {
        let index = self.rows.iter().take(OPENING_ROWS).position(is_header)?;
        self.titles.extend(self.rows.drain(..=index));
        self.titles.pop().inspect(|header| self.header_width = Some(header.cells.len()))
    }

    /// Takes the leading rows that hold no data for titles: those with one cell, or with no
    /// number. Returns the last of them that has several cells, as the header.
    pub fn take_unknown_header(&mut self) -> Option<Row> {
        let is_data =
            |row: &Row| row.filled() > 1 && (0..row.cells.len()).any(|c| row.is_numeric(c));
        let titles = self.rows.iter().position(is_data).unwrap_or(self.rows.len());
        self.titles.extend(self.rows.drain(..titles));
        let header = self.titles.iter().rposition(|row| row.filled() > 1)?;
        Some(self.titles.remove(header))
    }

    /// Removes and returns the header of a square table: the first row that names a column by
    /// `is_name`, and has no other number.
    pub fn take_square_header(&mut self, is_name: impl Fn(&str) -> bool) -> Option<Row> {
        self.take_header(|row| {
            let is_data = |column| row.is_numeric(column) && !is_name(row.cell(column));
            !(0..row.cells.len()).any(is_data)
                && row.filled() > 1
                && row.cells.iter().any(|cell| is_name(cell))
        })
    }

    /// The column that names the rows of a square table: `from`, or else the first with a name.
    pub fn label_column(&self, header: &Row, is_name: impl Fn(&str) -> bool) -> usize {
        let named = || self.rows.first()?.cells.iter().position(|cell| is_name(cell));
        header.find("from").or_else(named).unwrap_or(0)
    }

    /// Whether any row has a number in a column. Remarks have none.
    pub fn has_numbers(&self, column: usize) -> bool {
        self.rows.iter().any(|row| row.is_numeric(column))
    }

    /// One of the [`rows`](Self::rows).
    pub fn row(&self, index: usize) -> &Row {
        &self.rows[index]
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
