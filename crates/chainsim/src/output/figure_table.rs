//! A table with a row for each run and label, and a column for each figure. It keeps no row in
//! memory.

use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;

use chainsim_model::{Cell, Figures};
use indexmap::IndexSet;

pub(super) struct FigureTable {
    label: &'static str,
    /// A later run may add one, so the header is written last.
    columns: IndexSet<String>,
    rows: csv::Writer<File>,
    failure: Option<csv::Error>,
    is_empty: bool,
}

impl FigureTable {
    pub(super) fn new(label: &'static str, folder: &Path) -> io::Result<Self> {
        let rows = csv::WriterBuilder::new()
            .flexible(true)
            .has_headers(false)
            .from_writer(tempfile::tempfile_in(folder)?);
        Ok(Self { label, columns: IndexSet::new(), rows, failure: None, is_empty: true })
    }

    pub(super) fn add(&mut self, run: u32, label: &str, figures: &Figures) {
        let mut cells = vec![Cell::Count(run.into()), Cell::Text(label)];
        for (name, value) in figures.iter() {
            let known = self.columns.get_index_of(name);
            let column = known.unwrap_or_else(|| self.columns.insert_full(name.into()).0);
            cells.resize(2 + self.columns.len(), Cell::Number(None));
            cells[2 + column] = Cell::Number(value);
        }
        self.is_empty = false;
        self.failure = self.failure.take().or(self.rows.serialize(cells).err());
    }

    pub(super) fn is_empty(&self) -> bool {
        self.is_empty
    }

    pub(super) fn save(self, file: &Path) -> io::Result<()> {
        self.failure.map_or(Ok(()), Err)?;
        let mut rows = self.rows.into_inner().map_err(csv::IntoInnerError::into_error)?;
        rows.rewind()?;
        let mut table = csv::WriterBuilder::new().has_headers(false).from_path(file)?;
        let header = ["run", self.label].into_iter().chain(self.columns.iter().map(String::as_str));
        table.serialize(Vec::from_iter(header.map(Cell::Text)))?;
        for row in csv::ReaderBuilder::new()
            .flexible(true)
            .has_headers(false)
            .from_reader(rows)
            .byte_records()
        {
            table.write_record(
                row?.iter().chain(std::iter::repeat(&[][..])).take(2 + self.columns.len()),
            )?;
        }
        table.flush()
    }
}
