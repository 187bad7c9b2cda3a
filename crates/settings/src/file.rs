//! Files that settings point to.

use std::borrow::Cow;
use std::io::Read;
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::{Error, Place, Result};

const MAX_FILE_BYTES: u64 = 256 << 20;
/// Each value takes far more memory than text, so they are counted before any is parsed.
pub(crate) const MAX_VALUES: usize = 20_000_000;
const WORKBOOKS: [&str; 6] = ["xlsx", "xlsm", "xlsb", "xls", "ods", "numbers"];

fn is_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gz"))
}

/// The ending that names a file's format, in small letters: `csv` for `rates.CSV.gz`.
pub fn ending(path: &Path) -> String {
    let inner = if is_gzip(path) { path.with_extension("") } else { path.to_owned() };
    inner.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Reads a file of UTF-8 text, or of UTF-16 with a byte-order mark. A name in `.gz` is unpacked.
///
/// If it cannot be opened the error has no place, so that the caller can give the one that
/// names the file.
pub fn read_text(path: &Path) -> Result<String> {
    let unreadable = |cause| Error::new(format!("cannot read {}: {cause}", path.display()));
    let file = std::fs::File::open(path).map_err(unreadable)?;
    if WORKBOOKS.contains(&&*ending(path)) {
        let cause = "this is a spreadsheet's workbook; save the sheet as CSV, and name that file";
        return Err(Place::file(path).error(cause));
    }
    let mut bytes = Vec::new();
    let size = file.metadata().map_err(unreadable)?.len();
    let source: Box<dyn Read> =
        if is_gzip(path) { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    if size > MAX_FILE_BYTES
        || source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64
            > MAX_FILE_BYTES
    {
        return Err(Place::file(path).error("the file is larger than the limit of 256 MiB"));
    }
    let parts_values = |byte: &&u8| matches!(byte, b',' | b';' | b':' | b'|' | b'\t' | b'\n');
    if bytes.len() > MAX_VALUES && bytes.iter().filter(parts_values).count() > MAX_VALUES {
        let limit = format!("the file passes the limit of {MAX_VALUES} values, by its separators");
        return Err(Place::file(path).error(limit));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let line = text.lines().position(|line| line.contains('\u{fffd}')).unwrap_or(0) + 1;
        return Err(Place::file(path)
            .at(line, 0)
            .error("this is not UTF-8 text; save it as UTF-8"));
    }
    Ok(text.into_owned())
}

/// A path in a scenario, resolved against the file that names it.
///
/// It serializes as `{"$file": path}`, so that whoever saves settings can find their inputs.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename = "$file")]
pub struct InputFile(pub PathBuf);

impl InputFile {
    /// The key that marks a serialized path.
    pub const MARK: &str = "$file";
}

impl Serialize for InputFile {
    fn serialize<S: serde::Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        to.collect_map([(Self::MARK, self.0.to_string_lossy())])
    }
}

impl JsonSchema for InputFile {
    fn schema_name() -> Cow<'static, str> {
        "File".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "description": "A path, relative to the scenario."})
    }
}
