//! Numbers and times as spreadsheets write them.

use chainsim_engine::Span;

use super::{Row, Table};
use crate::{Duration, Result};

/// The days from 1982 to 2064, as spreadsheets number them.
const SERIAL_DATES: std::ops::Range<f64> = 30_000.0..60_000.0;

impl Table {
    /// A cell's text with its number written plainly: a decimal point and no separators.
    /// A bare number gets `unit`.
    pub fn number(&self, row: &Row, column: usize, unit: &str) -> Result<String> {
        let cell = row.cell(column);
        let (digits, rest) = split_digits(cell);
        let shown = decimal_mark(cell);
        let mark = match shown.or(self.decimal_mark) {
            Some(mark) => mark,
            None if !digits.contains(',') => '.',
            None => {
                return Err(row.error(format!(
                    "`{cell}` is ambiguous: is the comma a decimal mark? Write it with a point, \
                     or without the comma"
                )));
            }
        };
        let (whole, decimals) = digits.rsplit_once(mark).unwrap_or((digits, ""));
        let mut groups = whole.split(is_separator);
        let mut plain = groups.next().unwrap_or("").to_owned();
        for group in groups {
            if group.len() != 3 {
                return Err(row.error(format!("`{cell}` is not a number")));
            }
            plain += group;
        }
        let point = if decimals.is_empty() { "" } else { "." };
        let number = format!("{plain}{point}{decimals}{rest}");
        Ok(if number.parse().is_ok_and(f64::is_finite) && !unit.is_empty() {
            format!("{number} {unit}")
        } else {
            number
        })
    }

    /// A cell as a quantity. A bare number is in `unit`.
    pub fn parse<Q: crate::Quantity>(&self, row: &Row, column: usize, unit: &str) -> Result<Q> {
        if row.cell(column).is_empty() {
            return Err(row.error(format!("column {} is empty", column + 1)));
        }
        self.number(row, column, unit)?.parse().map_err(|cause| row.error(cause))
    }

    /// A column of times: spans such as `600` or `2d`, or ISO dates, counted from 1970. Bare
    /// numbers are in `unit`, or else in seconds.
    pub fn times(&self, column: usize, unit: &str) -> Result<Vec<Span>> {
        let rows = self.rows()?;
        let could_be_date = |row: &Row| {
            let number = self.number(row, column, unit).ok().and_then(|text| text.parse().ok());
            number.is_some_and(|days| SERIAL_DATES.contains(&days))
        };
        if rows.iter().all(could_be_date) {
            return Err(rows[0].error(format!(
                "`{}` is ambiguous: is it a spreadsheet's date, or seconds? Put `(days)` or `(s)` \
                 after the column's name, or write dates such as 2024-02-01",
                rows[0].cell(column)
            )));
        }
        rows.iter().map(|row| self.time(row, column, unit)).collect()
    }

    fn time(&self, row: &Row, column: usize, unit: &str) -> Result<Span> {
        let cell = row.cell(column);
        let year_first = cell.get(..5).is_some_and(|start| start.ends_with(['-', '/']))
            && cell.bytes().take(4).all(|byte| byte.is_ascii_digit());
        if !year_first {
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
        }
        let date = cell.trim_end_matches(" UTC").replace('/', "-");
        let instant = date
            .parse::<jiff::Timestamp>()
            .or_else(|_| jiff::tz::Offset::UTC.to_timestamp(date.parse()?))
            .map_err(|cause| row.error(format!("`{cell}` is not a date: {cause}")))?;
        let nanos = u64::try_from(instant.as_nanosecond());
        nanos.map(Span::from_nanos).map_err(|_| row.error(format!("`{cell}` is out of range")))
    }
}

fn is_separator(c: char) -> bool {
    matches!(c, ',' | '.' | ' ' | '\'' | '\u{a0}' | '\u{202f}' | '’')
}

/// The leading digits of a cell with their separators, and the rest.
fn split_digits(cell: &str) -> (&str, &str) {
    let in_number = |c: char| c.is_ascii_digit() || is_separator(c);
    let rest = cell.trim_start_matches(['-', '+']).trim_start_matches(in_number);
    cell.split_at(cell[..cell.len() - rest.len()].trim_end().len())
}

/// The decimal mark that a number shows. `1,234` and `1.234` show none.
pub(super) fn decimal_mark(cell: &str) -> Option<char> {
    let (digits, _) = split_digits(cell);
    let (before, after) = digits.rsplit_once([',', '.'])?;
    let last = digits[before.len()..].chars().next()?;
    let other = if last == ',' { '.' } else { ',' };
    let leading = before.trim_start_matches(['-', '+']);
    if after.is_empty() {
        None
    } else if before.contains(last) {
        (after.len() == 3).then_some(other)
    } else {
        let could_group = (1..=3).contains(&leading.len()) && !leading.starts_with('0');
        (after.len() != 3 || !could_group).then_some(last)
    }
}
