//! A sweep's tables while they are made. They wait in nameless files, as they grow with the runs.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::Path;

use chainsim_model::{Cell, TableWriter};
use serde::{Deserialize, Serialize};

/// A CSV file whose rows start with a point's labels.
pub(super) struct Sheet(BufWriter<File>);

impl Sheet {
    pub(super) fn new(folder: &Path, axes: &[String], columns: &[&str]) -> io::Result<Self> {
        let mut sheet = Self(BufWriter::new(tempfile::tempfile_in(folder)?));
        sheet.rows(axes, [columns.iter().map(|name| Cell::Text(name)).collect()])?;
        Ok(sheet)
    }

    pub(super) fn rows<'a>(
        &mut self,
        labels: &'a [String],
        rows: impl IntoIterator<Item = Vec<Cell<'a>>>,
    ) -> io::Result<()> {
        let mut bytes = Vec::new();
        let mut table = TableWriter::new(&mut bytes, None);
        // As text, a negative number would be guarded like a formula.
        let cell = |label: &'a String| match label.parse() {
            Ok(number) if number < 0.0 => Cell::Number(Some(number)),
            _ => Cell::Text(label),
        };
        for row in rows {
            table.row(&labels.iter().map(cell).chain(row).collect::<Vec<_>>());
        }
        drop(table);
        self.0.write_all(&bytes)
    }

    pub(super) fn into_file(self) -> io::Result<File> {
        Ok(self.0.into_inner()?)
    }
}

/// A row of `runs.csv`. It cannot be written until all runs have named their columns.
#[derive(Serialize, Deserialize)]
pub(super) struct RunRow {
    pub(super) point: usize,
    pub(super) run: u32,
    pub(super) stop: String,
    /// By column. It lacks those that later runs add.
    pub(super) figures: Vec<Option<f64>>,
}

/// Such rows, in the order of their adding.
pub(super) struct RunRows(BufWriter<File>);

impl RunRows {
    pub(super) fn new(folder: &Path) -> io::Result<Self> {
        Ok(Self(BufWriter::new(tempfile::tempfile_in(folder)?)))
    }

    pub(super) fn add(&mut self, row: &RunRow) -> io::Result<()> {
        serde_json::to_writer(&mut self.0, row)?;
        self.0.write_all(b"\n")
    }

    /// No row may be added afterwards.
    pub(super) fn read(&mut self) -> io::Result<impl Iterator<Item = io::Result<RunRow>>> {
        self.0.rewind()?;
        Ok(BufReader::new(self.0.get_ref()).lines().map(|line| Ok(serde_json::from_str(&line?)?)))
    }
}
