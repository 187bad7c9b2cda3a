//! Reading the files of a results folder, and saying which one is damaged.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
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

/// Refuses a folder in which a table or the scenario is shorter than it was written.
pub(crate) fn check_lengths(folder: &Path) -> Result<()> {
    let inventory: Json = versioned(&folder.join(crate::INVENTORY)).unwrap_or_default();
    let drawn =
        ["summary.csv", "findings.csv", "series.csv", "delays.csv", "blocks.csv", "scenario.yaml"];
    for name in drawn {
        let (path, written) = (folder.join(name), inventory["files"][name]["bytes"].as_u64());
        if let (Ok(found), Some(written)) = (fs::metadata(&path), written)
            && found.len() < written
        {
            return Err(cut_off(&path, format!("it has {} of its {written} bytes", found.len())));
        }
    }
    Ok(())
}

pub(crate) fn cut_off(path: &Path, sign: impl Display) -> Error {
    let is_of_sweep = path.with_file_name("sweep.json").exists();
    let fix = if is_of_sweep { "; the sweep's command writes it again" } else { "" };
    damaged(path, format!("it is cut off, as {sign}{fix}"))
}

fn last_byte(path: &Path) -> io::Result<u8> {
    let (mut file, mut last) = (File::open(path)?, [0]);
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last).map(|()| last[0])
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
        if last_byte(&path).ok() != Some(b'\n') {
            return Err(cut_off(&path, "its last line has no end"));
        }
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
