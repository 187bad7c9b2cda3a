//! Times and dates as spreadsheets and web services write them.

use chainsim_engine::Span;
use jiff::civil::{Date, Time};
use jiff::tz::Offset;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Row, Table};
use crate::{Duration, Result};

/// The days from 1982 to 2064, as spreadsheets number them.
const SERIAL_DATES: std::ops::Range<f64> = 30_000.0..60_000.0;
/// As seconds, these counts since 1970 would lie beyond the clock.
const EPOCH_UNITS: [(f64, &str); 3] = [(1e17, "ns"), (1e14, "us"), (1e11, "ms")];
const NAMED_MONTHS: [&str; 4] = ["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"];
const CLOCKS: [&str; 4] = ["%H:%M", "%H:%M:%S%.f", "%I:%M %p", "%I:%M:%S %p"];

/// What comes first in a date such as 03/04/2021.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    /// It is the third of April.
    DayFirst,
    /// It is the fourth of March.
    MonthFirst,
}

impl Table {
    /// A column of times: spans such as `600` or `2d`, or dates, counted from 1970. Bare numbers
    /// are in `unit`, or else in seconds. `order` is needed only if no date shows it.
    pub fn times(&self, column: usize, unit: &str, order: Option<DateOrder>) -> Result<Vec<Span>> {
        let rows = self.rows()?;
        let unit = if unit.is_empty() { self.unit_of_bare_times(column)? } else { unit };
        let order = order.map_or_else(|| shown_order(rows, column), Ok)?;
        rows.iter().map(|row| self.time(row, column, unit, order)).collect()
    }

    fn unit_of_bare_times(&self, column: usize) -> Result<&'static str> {
        let rows = self.rows()?;
        let number = |row: &Row| self.number(row, column, "").ok()?.parse::<f64>().ok();
        let all = |fits: &dyn Fn(f64) -> bool| rows.iter().all(|row| number(row).is_some_and(fits));
        let is_compact_date = |number: f64| {
            (19e6..21e6).contains(&number) && Date::strptime("%Y%m%d", number.to_string()).is_ok()
        };
        let doubt = if all(&|days| SERIAL_DATES.contains(&days)) {
            "a spreadsheet's date, or seconds? Put `(days)` or `(s)`"
        } else if all(&is_compact_date) {
            "a date, or seconds? Put `(s)`"
        } else {
            let unit = EPOCH_UNITS.iter().find(|(least, _)| all(&|count| count >= *least));
            return Ok(unit.map_or("", |unit| unit.1));
        };
        Err(rows[0].error(format!(
            "`{}` is ambiguous: is it {doubt} after the column's name, or write dates such as \
             2024-02-01",
            rows[0].cell(column)
        )))
    }

    fn time(&self, row: &Row, column: usize, unit: &str, order: DateOrder) -> Result<Span> {
        let cell = row.cell(column);
        let Some(instant) = instant(cell.trim_end_matches(" UTC"), order) else {
            let span = self.parse::<Duration>(row, column, unit).map(|duration| duration.0);
            let parts = cell.split(['/', '-', '.', ' ', ':']).count();
            let fix =
                "write a date as year-month-day, such as 2024-02-01, or a span such as 1h 30min";
            let is_date = parts > 2
                && (span.is_err()
                    || cell.matches('.').count() > 1 && !cell.contains(char::is_alphabetic));
            return if is_date {
                Err(row.error(format!("`{cell}` is ambiguous; {fix}")))
            } else {
                span
            };
        };
        let instant =
            instant.map_err(|cause| row.error(format!("`{cell}` is not a date: {cause}")))?;
        let nanos = u64::try_from(instant.as_nanosecond());
        nanos.map(Span::from_nanos).map_err(|_| row.error(format!("`{cell}` is out of range")))
    }
}

/// A text up to the end of a year of four digits, and what follows.
fn split_after_year(text: &str) -> Option<(String, &str)> {
    let mut rest = text;
    let mut part = || {
        let (part, after) = rest.split_once(['/', '-', '.', ' ', ',']).unwrap_or((rest, ""));
        rest = after.trim_start_matches([' ', ',']);
        part
    };
    let [first, second, year] = [part(), part(), part()];
    is_year(year).then(|| (format!("{first} {second} {year}"), rest))
}

fn is_year(text: &str) -> bool {
    text.len() == 4 && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The first two numbers of a date such as 03/04/2021.
fn day_and_month(cell: &str) -> Option<[u8; 2]> {
    let (date, _) = split_after_year(cell)?;
    let mut numbers = date.split(' ').map(|number| number.parse().ok());
    Some([numbers.next()??, numbers.next()??])
}

/// A day above 12 shows the order.
fn shown_order(rows: &[Row], column: usize) -> Result<DateOrder> {
    let mut dates = rows.iter().filter_map(|row| Some((row, day_and_month(row.cell(column))?)));
    match dates.clone().find(|(_, numbers)| numbers.iter().any(|&number| number > 12)) {
        Some((_, [..=12, _])) => Ok(DateOrder::MonthFirst),
        Some(_) => Ok(DateOrder::DayFirst),
        None => dates.find(|(_, [one, other])| one != other).map_or(
            Ok(DateOrder::DayFirst),
            |(row, _)| {
                Err(row.error(format!(
                "`{}` is ambiguous, as no day in the column is above 12; say `dates: day-first` or \
                 `dates: month-first` beside `file`",
                row.cell(column)
            )))
            },
        ),
    }
}

/// None if the text is not shaped like a date.
fn instant(
    text: &str,
    order: DateOrder,
) -> Option<std::result::Result<jiff::Timestamp, jiff::Error>> {
    if text.get(..4).is_some_and(is_year) && text[4..].starts_with(['-', '/']) {
        let iso = text.replace('/', "-");
        return Some(iso.parse().or_else(|_| Offset::UTC.to_timestamp(iso.parse()?)));
    }
    let (date, clock) = split_after_year(text)?;
    let date = match (day_and_month(text), order) {
        (Some(_), DateOrder::DayFirst) => Date::strptime("%d %m %Y", date),
        (Some(_), DateOrder::MonthFirst) => Date::strptime("%m %d %Y", date),
        (None, _) => Ok(NAMED_MONTHS.iter().find_map(|form| Date::strptime(form, &date).ok())?),
    };
    let time = match clock {
        "" => Time::midnight(),
        _ => CLOCKS.iter().find_map(|form| Time::strptime(form, clock).ok())?,
    };
    Some(date.and_then(|date| Offset::UTC.to_timestamp(date.to_datetime(time))))
}
