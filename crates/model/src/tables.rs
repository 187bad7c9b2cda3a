//! Tidy CSV tables, written row by row.

use std::cell::RefCell;
use std::io::Write;

use serde::{Serialize, Serializer};

/// A table that runs write. Its first column, `run`, is added for it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TableLayout {
    /// The file's name, without its ending.
    pub name: &'static str,
    /// The other columns.
    pub columns: &'static [&'static str],
    /// Those that hold text, even where it looks like a number.
    pub text_columns: &'static [&'static str],
    /// Whether the file is left out if it has no rows.
    pub is_optional: bool,
    /// Whether it has so many rows that the user chooses the runs to write it for.
    pub is_detailed: bool,
}

impl TableLayout {
    /// A table with these columns, of which some hold text.
    pub const fn new(
        name: &'static str,
        columns: &'static [&'static str],
        text_columns: &'static [&'static str],
    ) -> Self {
        Self { name, columns, text_columns, is_optional: false, is_detailed: true }
    }

    /// A file of JSON Lines, for records that do not fit in rows.
    pub const fn json_lines(name: &'static str) -> Self {
        Self::new(name, &[], &[])
    }

    /// The name of its file.
    pub fn file_name(&self) -> String {
        format!("{}.{}", self.name, if self.columns.is_empty() { "jsonl" } else { "csv" })
    }

    /// Writes it for every run.
    pub const fn of_every_run(self) -> Self {
        Self { is_detailed: false, ..self }
    }

    /// Leaves the file out if it has no rows.
    pub const fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }
}

/// One value of a table.
#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    /// Text. If a spreadsheet would take it for a formula, it gets a leading apostrophe.
    Text(&'a str),
    /// A count.
    Count(u64),
    /// A number, or an empty cell.
    Number(Option<f64>),
    /// `true` or `false`.
    Flag(bool),
}

impl<'a> Cell<'a> {
    /// The text that was written as this field.
    pub fn text_of(field: &'a str) -> &'a str {
        field.strip_prefix('\'').filter(|text| looks_like_formula(text)).unwrap_or(field)
    }
}

/// Apostrophes are passed over, so that the one that is added can always be told apart.
fn looks_like_formula(text: &str) -> bool {
    text.trim_start_matches('\'').trim_start().starts_with(['=', '+', '-', '@'])
}

impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Text(text) if looks_like_formula(text) => to.serialize_str(&format!("'{text}")),
            Self::Text(text) => to.serialize_str(text),
            Self::Count(count) => to.serialize_u64(count),
            Self::Number(Some(whole)) if whole.fract() == 0.0 && whole.abs() < 1e15 => {
                to.serialize_i64(whole as i64)
            }
            Self::Number(number) => number.serialize(to),
            Self::Flag(flag) => to.serialize_bool(flag),
        }
    }
}

/// The CSV writer lends its output for reading only, and JSON Lines go past it.
struct Output<'a>(RefCell<Box<dyn Write + Send + 'a>>);

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.get_mut().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.0.get_mut().flush()
    }
}

/// Writes rows. A failure is for the output to remember and report: a run just goes on.
pub struct TableWriter<'a> {
    csv: csv::Writer<Output<'a>>,
    run: Option<u32>,
}

impl<'a> TableWriter<'a> {
    /// A writer that starts each row with the run's number, if it is given one.
    pub fn new(output: impl Write + Send + 'a, run: Option<u32>) -> Self {
        let output = Output(RefCell::new(Box::new(output)));
        Self { csv: csv::WriterBuilder::new().has_headers(false).from_writer(output), run }
    }

    /// Writes one object to a file of JSON Lines, with the run's number in it.
    pub fn line(&mut self, object: &impl Serialize) {
        #[derive(Serialize)]
        struct Line<'a, T> {
            run: Option<u32>,
            #[serde(flatten)]
            object: &'a T,
        }
        let line =
            serde_json::to_string(&Line { run: self.run, object }).expect("records are plain data");
        self.csv.get_ref().0.borrow_mut().write_all((line + "\n").as_bytes()).ok();
    }

    /// Writes one row.
    pub fn row(&mut self, cells: &[Cell<'_>]) {
        let written = match self.run {
            Some(run) => self.csv.serialize((run, cells)),
            None => self.csv.serialize(cells),
        };
        if let Err(error) = written {
            assert!(error.is_io_error(), "a row does not fit its table: {error}");
        }
    }
}
