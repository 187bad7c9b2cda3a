//! Which detailed tables a study writes, and for which runs.

use std::ops::RangeInclusive;

use chainsim_model::TableLayout;
use chainsim_settings::{same_key, unknown};

use crate::Error;

/// By table: the runs that it is written for, if any.
pub(crate) type TableChoice = Vec<Option<RangeInclusive<u32>>>;

const ALL_RUNS: RangeInclusive<u32> = 0..=u32::MAX;

/// Each detailed table, for the first run.
pub(crate) fn usual(tables: &[TableLayout]) -> TableChoice {
    tables.iter().map(|table| Some(if table.is_detailed { 0..=0 } else { ALL_RUNS })).collect()
}

/// Reads a list such as `blocks,transactions:0..4`, for a study of so many runs.
pub(crate) fn read(text: &str, tables: &[TableLayout], runs: u32) -> Result<TableChoice, Error> {
    let mut chosen =
        Vec::from_iter(tables.iter().map(|table| (!table.is_detailed).then_some(ALL_RUNS)));
    for item in text.split(',').map(str::trim).filter(|item| !same_key(item, "none")) {
        let (name, range) = match item.split_once(':') {
            Some((name, range)) => (name.trim(), read_runs(range, runs)?),
            None => (item, ALL_RUNS),
        };
        let detailed = || tables.iter().filter(|table| table.is_detailed).map(|table| table.name);
        if !same_key(name, "all") && !detailed().any(|known| same_key(known, name)) {
            return Err(Error::input(unknown("table", name, detailed().chain(["all", "none"]))));
        }
        let is_meant = |table: &TableLayout| {
            table.is_detailed && (same_key(name, "all") || same_key(table.name, name))
        };
        for (own, _) in chosen.iter_mut().zip(tables).filter(|(_, table)| is_meant(table)) {
            if own.replace(range.clone()).is_some() {
                return Err(Error::input(format!(
                    "`{text}` names a table twice; give its runs as one range"
                )));
            }
        }
    }
    Ok(chosen)
}

fn read_runs(text: &str, runs: u32) -> Result<RangeInclusive<u32>, Error> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    match [first, last].map(|end| end.trim().parse::<u32>()) {
        [Ok(first), Ok(last)] if first <= last && first < runs => Ok(first..=last),
        _ => Err(Error::input(format!(
            "`{text}` is no run, or range such as 0..4; the runs count from 0 to {}",
            runs - 1
        ))),
    }
}
