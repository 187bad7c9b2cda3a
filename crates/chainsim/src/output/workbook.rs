//! The summary and the tables of a results folder, as one spreadsheet.

use std::io;
use std::path::Path;

use chainsim_model::{Cell, TableLayout};
use rust_xlsxwriter::{DocProperties, ExcelDateTime, Format, Workbook, Worksheet, XlsxError};

use crate::{Study, Summary};

/// A sheet can hold five times as many, but would take longer to write than most studies to run.
const MAX_ROWS: u32 = 200_000;
/// For a detailed table that the user has not asked for.
const USUAL_DETAILED_ROWS: u32 = 5_000;
/// The most that a cell holds.
const MAX_CHARACTERS: usize = 32_767;
const COMMON: [TableLayout; 3] = [
    TableLayout::new("runs", &[], &["stop"]),
    TableLayout::new("windows", &[], &["window"]),
    TableLayout::new("nodes", &[], &["node"]),
];

/// Reads the CSV files that are in `folder`.
pub(super) fn write(
    file: &Path,
    folder: &Path,
    study: &Study,
    summary: &Summary,
) -> io::Result<()> {
    let mut workbook = Workbook::new();
    let mut write = || -> Result<(), XlsxError> {
        // The same results give the same bytes.
        workbook.set_properties(
            &DocProperties::new().set_creation_datetime(&ExcelDateTime::from_ymd(2000, 1, 1)?),
        );
        workbook.set_tempdir(folder)?;
        write_summary(workbook.add_worksheet(), summary)?;
        for table in COMMON.iter().chain(study.tables) {
            let csv = folder.join(format!("{}.csv", table.name));
            let is_brief = table.is_detailed && !study.has_chosen_tables;
            let rows = if is_brief { USUAL_DETAILED_ROWS } else { MAX_ROWS };
            if csv.exists() {
                copy_table(workbook.add_worksheet_with_constant_memory()?, &csv, table, rows)?;
            }
        }
        workbook.save(file)
    };
    write().map_err(io::Error::other)
}

fn write_header<'a>(
    sheet: &mut Worksheet,
    name: &str,
    columns: impl IntoIterator<Item = &'a str>,
) -> Result<(), XlsxError> {
    sheet.set_name(name)?.set_freeze_panes(1, 0)?;
    for (column, title) in (0..).zip(columns) {
        sheet.set_column_width(column, title.len().max(12) as f64 + 2.0)?;
        sheet.write_string_with_format(0, column, title, &Format::new().set_bold())?;
    }
    Ok(())
}

fn write_summary(sheet: &mut Worksheet, summary: &Summary) -> Result<(), XlsxError> {
    write_header(sheet, "summary", ["metric", "mean", "sd", "ci95_low", "ci95_high"])?;
    for (row, (name, estimate)) in (1..).zip(&summary.metrics) {
        sheet.write_string(row, 0, name)?;
        let ends = estimate.ci95.map_or([None; 2], |ends| ends.map(Some));
        sheet.write_row(row, 1, [estimate.mean, estimate.sd, ends[0], ends[1]])?;
    }
    sheet.set_column_width(0, 30).map(drop)
}

fn copy_table(
    sheet: &mut Worksheet,
    csv: &Path,
    table: &TableLayout,
    rows: u32,
) -> Result<(), XlsxError> {
    let mut reader = csv::Reader::from_path(csv).map_err(io::Error::from)?;
    let header = reader.headers().map_err(io::Error::from)?.clone();
    write_header(sheet, table.name, &header)?;
    let is_text: Vec<bool> =
        header.iter().map(|title| table.text_columns.contains(&title)).collect();
    for (row, record) in (1..).zip(reader.records()) {
        if row > rows {
            return sheet
                .write_string(row, 0, format!("The other rows are in {}.csv", table.name))
                .map(drop);
        }
        let record = record.map_err(io::Error::from)?;
        for (column, field) in (0..).zip(&record).filter(|(_, field)| !field.is_empty()) {
            match (is_text[usize::from(column)], field.parse(), field.parse()) {
                (false, Ok::<f64, _>(number), _) => sheet.write_number(row, column, number)?,
                (false, _, Ok(flag)) => sheet.write_boolean(row, column, flag)?,
                _ => sheet.write_string(
                    row,
                    column,
                    Cell::text_of(field).chars().take(MAX_CHARACTERS).collect::<String>(),
                )?,
            };
        }
    }
    Ok(())
}
