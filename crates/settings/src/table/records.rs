//! The one list of records in a JSON file, as rows.

use indexmap::IndexSet;

use super::Row;
use crate::{Result, Value};

/// Records with fields of their own would make a table of their number squared.
const MAX_FIELDS: usize = 200;

/// Records give a header of their fields' names. Lists such as `[time, value]`, and a map from
/// names to values, give none.
pub(super) fn rows(tree: &Value) -> Result<Vec<Row>> {
    let mut lists = Vec::new();
    find_lists(tree, "", &mut lists);
    let text = |value: &Value| value.text().unwrap_or("").trim().to_owned();
    match (&lists[..], tree.entries()) {
        ([(_, records)], _) if records[0].entries().is_some() => with_header(tree, records),
        ([(_, lists)], _) => Ok((lists.iter())
            .map(|list| Row::new(list.place(), list.children().map(text).collect()))
            .collect()),
        ([], Some(entries)) if entries.iter().all(|entry| entry.value.text().is_some()) => {
            let row = |entry: &crate::Entry| {
                Row::new(&entry.place, vec![entry.key.clone(), text(&entry.value)])
            };
            Ok(entries.iter().map(row).collect())
        }
        ([], _) => Err(tree.error("expected a list of records, and found none")),
        ([(one, _), (other, records), ..], _) => Err(records[0].error(format!(
            "there are several lists of records, `{one}` and `{other}`; keep one in the file"
        ))),
    }
}

/// Lists inside records are fields, and do not count.
fn find_lists<'a>(value: &'a Value, key: &'a str, found: &mut Vec<(&'a str, &'a [Value])>) {
    if let Some(items) = value.items().filter(|items| items.iter().any(|item| item.depth() > 1)) {
        found.push((key, items));
    }
    for entry in value.entries().into_iter().flatten() {
        find_lists(&entry.value, &entry.key, found);
    }
}

fn with_header(tree: &Value, records: &[Value]) -> Result<Vec<Row>> {
    let (mut names, mut rows) = (IndexSet::new(), vec![Row::new(tree.place(), Vec::new())]);
    for record in records {
        let mut cells = Vec::new();
        add_fields(record, "", &mut names, &mut cells)?;
        rows.push(Row::new(record.place(), cells));
    }
    rows[0].cells = names.into_iter().collect();
    Ok(rows)
}

/// A field inside a field is called `outer.inner`.
fn add_fields(
    record: &Value,
    prefix: &str,
    names: &mut IndexSet<String>,
    cells: &mut Vec<String>,
) -> Result<()> {
    for entry in record.expect_entries()? {
        let name = format!("{prefix}{}", entry.key);
        if entry.value.entries().is_some() {
            add_fields(&entry.value, &(name + "."), names, cells)?;
        } else if let (column @ ..MAX_FIELDS, _) = names.insert_full(name) {
            cells.resize(cells.len().max(column + 1), String::new());
            cells[column] = entry.value.text().unwrap_or("").trim().to_owned();
        } else {
            return Err(entry
                .place
                .error(format!("the records pass the limit of {MAX_FIELDS} fields")));
        }
    }
    Ok(())
}
