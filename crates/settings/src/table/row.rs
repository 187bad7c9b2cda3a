//! One row of a table, which may be its header.

use crate::{Error, Place, Result, same_key, unknown};

/// A row that is not empty. Its cells are trimmed.
#[derive(Clone, Debug)]
pub struct Row {
    pub(super) place: Place,
    pub(super) cells: Vec<String>,
}

impl Row {
    /// A row of a table that is made from another format.
    pub fn new(place: &Place, cells: Vec<String>) -> Self {
        Self { place: place.clone(), cells }
    }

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

    /// The column that holds `name`, whatever its letter case and its [`unit`](Self::unit).
    pub fn find(&self, name: &str) -> Option<usize> {
        let first = |fits: &dyn Fn(&str) -> bool| self.cells.iter().position(|cell| fits(cell));
        first(&|cell| cell == name)
            .or_else(|| first(&|cell| same_key(cell, name)))
            .or_else(|| first(&|cell| same_key(split_unit(cell).0, name)))
    }

    /// The column of the first of `names` that is there.
    pub fn find_any(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.find(name))
    }

    /// The columns of the two ends, if this is the header of a list of links.
    pub fn find_ends(&self) -> Option<[usize; 2]> {
        ENDS.iter().find_map(|[from, to]| Some([self.find(from)?, self.find(to)?]))
    }

    /// The unit that a header gives a column, as in `delay (ms)` or `delay_ms`; empty if none.
    pub fn unit(&self, column: usize) -> &str {
        split_unit(self.cell(column)).1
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

    /// How many cells are not empty.
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

const ENDS: [[&str; 2]; 13] = [
    ["source", "target"],
    ["from", "to"],
    ["source", "destination"],
    ["origin", "destination"],
    ["src", "dst"],
    ["src", "dest"],
    ["sender", "receiver"],
    ["node1", "node2"],
    ["node-1", "node-2"],
    ["node-a", "node-b"],
    ["node", "peer"],
    ["from-node", "to-node"],
    ["from-region", "to-region"],
];

/// Not `m` or `min`, which may as well mean metres or a minimum.
const UNITS_AS_ENDINGS: [&str; 18] = [
    "ns", "us", "ms", "s", "sec", "secs", "seconds", "minutes", "hours", "days", "bytes", "kB",
    "MB", "GB", "bps", "kbps", "Mbps", "Gbps",
];

fn split_unit(heading: &str) -> (&str, &str) {
    let bracketed = || heading.strip_suffix([')', ']'])?.rsplit_once(['(', '[']);
    let ending = || {
        let (name, ending) = heading.rsplit_once(['_', '-', ' '])?;
        Some((name, UNITS_AS_ENDINGS.into_iter().find(|unit| unit.eq_ignore_ascii_case(ending))?))
    };
    bracketed().or_else(ending).map_or((heading, ""), |(name, unit)| (name.trim(), unit.trim()))
}
