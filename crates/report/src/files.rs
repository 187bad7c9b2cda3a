//! Reading the files of a results folder, and saying which one is damaged.

use std::fmt::Display;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use chainsim_model::Cell;
use chainsim_settings::{Error, Result};
use csv::StringRecord;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

const FORMAT: u64 = 1;

pub(crate) fn damaged(path: &Path, cause: impl Display) -> Error {
    Error::new(format!("{} is damaged: {cause}", path.display()))
}

pub(crate) fn text(path: &Path) -> Result<String> {
    chainsim_settings::read_text(path).map_err(|cause| match fs::exists(path) {
        Ok(false) => damaged(path, "it is missing"),
        _ => cause,
    })
}

/// A JSON file that carries a format's version.
pub(crate) fn versioned<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = fs::read(path).map_err(|cause| damaged(path, cause))?;
    let found: Json = serde_json::from_slice(&bytes).map_err(|cause| damaged(path, cause))?;
    match found["format"].as_u64() {
        Some(FORMAT) => serde_json::from_value(found).map_err(|cause| damaged(path, cause)),
        Some(newer @ 2..) => Err(Error::new(format!(
            "{} has the newer format {newer}, and this release reads format {FORMAT}; update chainsim",
            path.display()
        ))),
        _ => Err(Error::new(format!(
            "{} is not a file of chainsim: it has no `format`",
            path.display()
        ))),
    }
}

/// One of our own CSV files, as a stream of rows.
pub(crate) struct Rows {
    path: PathBuf,
    reader: csv::Reader<File>,
    header: StringRecord,
    row: StringRecord,
}

impl Rows {
    pub(crate) fn open(path: PathBuf) -> Result<Self> {
        let mut reader = csv::Reader::from_path(&path).map_err(|cause| damaged(&path, cause))?;
        let header = reader.headers().map_err(|cause| damaged(&path, cause))?.clone();
        Ok(Self { path, reader, header, row: StringRecord::new() })
    }

    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        self.header.iter().position(|column| Cell::text_of(column) == name)
    }

    pub(crate) fn columns<const N: usize>(&self, names: [&str; N]) -> Result<[usize; N]> {
        match names.iter().find(|name| self.find(name).is_none()) {
            Some(name) => Err(damaged(&self.path, format!("it has no column `{name}`"))),
            None => Ok(names.map(|name| self.find(name).unwrap_or(0))),
        }
    }

    /// Moves to the next row, and says whether there is one.
    pub(crate) fn advance(&mut self) -> Result<bool> {
        self.reader.read_record(&mut self.row).map_err(|cause| damaged(&self.path, cause))
    }

    pub(crate) fn text(&self, column: usize) -> &str {
        Cell::text_of(&self.row[column])
    }

    /// An empty cell has none.
    pub(crate) fn value(&self, column: usize) -> Result<Option<f64>> {
        if self.row[column].is_empty() { Ok(None) } else { self.number(column).map(Some) }
    }

    pub(crate) fn number(&self, column: usize) -> Result<f64> {
        let cell = &self.row[column];
        cell.parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(|| {
            let line = self.row.position().map_or(0, csv::Position::line);
            damaged(&self.path, format!("line {line} has `{cell}` where a number belongs"))
        })
    }
}
