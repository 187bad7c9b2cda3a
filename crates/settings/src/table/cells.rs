//! Numbers as spreadsheets write them.

use super::{Row, Table};
use crate::Result;

/// The decimal marks that a table's numbers show.
#[derive(Default)]
pub(super) struct Marks {
    /// By column: whether it has shown a point, and a comma.
    shown: Vec<[bool; 2]>,
    in_any: [bool; 2],
    /// Whether the format itself suggests points, as commas between cells do.
    favours_points: bool,
}

impl Marks {
    pub(super) fn of_rows(rows: &[Row], favours_points: bool) -> Self {
        let mut marks = Self { favours_points, ..Self::default() };
        for (column, cell) in rows.iter().flat_map(|row| row.cells.iter().enumerate()) {
            if let Some(mark) = decimal_mark(cell) {
                marks.shown.resize(marks.shown.len().max(column + 1), [false; 2]);
                marks.shown[column][usize::from(mark == ',')] = true;
                marks.in_any[usize::from(mark == ',')] = true;
            }
        }
        marks
    }

    /// A point in another column proves little, as versions and addresses have them too.
    fn of(&self, column: usize) -> Option<char> {
        match (self.shown.get(column).copied().unwrap_or_default(), self.in_any) {
            ([true, false], _) => Some('.'),
            ([false, true], _) | ([false, false], [false, true]) => Some(','),
            ([false, false], [_, false]) => self.favours_points.then_some('.'),
            _ => None,
        }
    }
}

impl Table {
    /// Says that all columns hold one kind of number, so that each shows the others' decimal mark.
    pub fn treat_columns_alike(&mut self) {
        let width = self.rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        self.marks.shown.resize(width, [false; 2]);
        let undecided = self.marks.shown.iter_mut().filter(|shown| **shown == [false; 2]);
        undecided.for_each(|shown| *shown = self.marks.in_any);
    }

    /// A cell's text with its number written plainly: a decimal point and no separators.
    /// A bare number gets `unit`.
    pub fn number(&self, row: &Row, column: usize, unit: &str) -> Result<String> {
        let cell = row.cell(column);
        let (digits, rest) = split_digits(cell);
        let mark = match decimal_mark(cell).or_else(|| self.marks.of(column)) {
            Some(mark) => mark,
            None if !digits.trim_end_matches('.').contains([',', '.']) => '.',
            None => {
                let (whole, share) = (digits.replace([',', '.'], ""), digits.replace(',', "."));
                return Err(row.error(format!(
                    "`{cell}` is ambiguous: is that a decimal mark, or one of thousands? Write \
                     {share}0 or {whole}"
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
fn decimal_mark(cell: &str) -> Option<char> {
    let (digits, rest) = split_digits(cell);
    let has_exponent = rest.strip_prefix(['e', 'E']).is_some_and(|power| {
        power.trim_start_matches(['-', '+']).starts_with(|digit: char| digit.is_ascii_digit())
    });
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
        (after.len() != 3 || !could_group || has_exponent).then_some(last)
    }
}
