//! A table of actions, and its file.

use std::collections::BTreeMap;
use std::fmt::Write;

use chainsim_node::settings::{InputFile, Place, Result, Row, Table, Value, same_key};
use serde::Serialize;
use serde_json::json;

use super::withholding::{Action, Fork, State};

pub(super) const LONGEST_FORK: usize = 400;
const COLUMNS: [&str; 4] = ["own", "public", "fork", "action"];
const FORKS: [Fork; 3] = [Fork::Active, Fork::Irrelevant, Fork::Relevant];
/// One for each state, and for each `any`.
const MAX_ROWS: usize = 4 * (LONGEST_FORK + 1) * (LONGEST_FORK + 1);

/// A value for each state with up to `longest` blocks on a branch.
pub(super) struct Grid<T> {
    pub(super) longest: usize,
    cells: Vec<T>,
}

impl<T: Copy + Default> Grid<T> {
    pub(super) fn new(longest: usize) -> Self {
        Self { longest, cells: vec![T::default(); FORKS.len() * (longest + 1) * (longest + 1)] }
    }

    #[inline]
    fn place(&self, State { own, public, fork }: State) -> usize {
        (own * (self.longest + 1) + public) * FORKS.len() + fork as usize
    }

    #[inline]
    pub(super) fn get(&self, state: State) -> T {
        self.cells[self.place(state)]
    }

    /// Returns the old value.
    #[inline]
    pub(super) fn set(&mut self, state: State, value: T) -> T {
        let place = self.place(state);
        std::mem::replace(&mut self.cells[place], value)
    }
}

/// In a state with no row, a miner does what an honest one would.
pub(super) struct Policy(pub(super) Grid<Option<Action>>);

fn word(value: impl Serialize) -> String {
    json!(value).as_str().unwrap_or_default().to_owned()
}

/// A row as it is written. Without a fork, it is for `any`.
type Rule = (usize, usize, Option<Fork>);

fn read_row(cells: [&str; 4], place: &Place) -> Result<(Rule, Action)> {
    let cell = |column: usize| Value::scalar(cells[column].trim(), place.clone());
    let length =
        |column| match cell(column).parse::<usize>().map_err(|e| e.under(COLUMNS[column]))? {
            blocks @ ..=LONGEST_FORK => Ok(blocks),
            _ => Err(place
                .error(format!("`{}` passes the limit of {LONGEST_FORK} blocks", COLUMNS[column]))),
        };
    if let Some(empty) = cells.iter().position(|cell| cell.trim().is_empty()) {
        return Err(place.error(format!("this row has no `{}`", COLUMNS[empty])));
    }
    let fork =
        (!same_key(cells[2].trim(), "any")).then(|| cell(2).parse().map_err(|e| e.under("fork")));
    Ok((
        (length(0)?, length(1)?, fork.transpose()?),
        cell(3).parse().map_err(|e| e.under("action"))?,
    ))
}

impl Policy {
    pub(super) fn action(&self, state: State) -> Action {
        let is_inside = state.own.max(state.public) <= self.0.longest;
        is_inside.then(|| self.0.get(state)).flatten().unwrap_or(state.honest_action())
    }

    /// Reads the name of a CSV file, or a list of rows.
    pub(super) fn read(value: &Value) -> Result<Self> {
        if let Some(InputFile(path)) = value.file() {
            let mut table =
                Table::read_up_to(&path, MAX_ROWS).map_err(|e| e.or_at(value.place()))?;
            let header =
                table.take_header(|row| COLUMNS.iter().all(|name| row.find(name).is_some()));
            let needed =
                "a policy needs a header with the columns `own`, `public`, `fork` and `action`";
            let header = header.ok_or_else(|| table.place().error(needed))?;
            let columns =
                COLUMNS.iter().map(|name| header.column(name)).collect::<Result<Vec<_>>>()?;
            let cells = |row| ([0, 1, 2, 3].map(|at| Row::cell(row, columns[at])), row.place());
            return Self::of_rows(table.rows()?.iter().map(cells).map(Ok));
        }
        let expected =
            |value: &Value| value.error("expected a row such as [1, 0, irrelevant, wait]");
        let rows =
            value.items().ok_or_else(|| value.error("expected a CSV file, or a list of rows"))?;
        Self::of_rows(rows.iter().map(|row| {
            let cells = Vec::from_iter(
                row.items().into_iter().flatten().map(|cell| cell.text().unwrap_or("")),
            );
            Ok((cells.try_into().map_err(|_| expected(row))?, row.place()))
        }))
    }

    fn of_rows<'a>(rows: impl Iterator<Item = Result<([&'a str; 4], &'a Place)>>) -> Result<Self> {
        let mut rules = BTreeMap::new();
        for row in rows {
            let (cells, place) = row?;
            let (rule, action) = read_row(cells, place)?;
            if rules.insert(rule, (action, place)).is_some() {
                return Err(
                    place.error(format!("the state {} is given twice", cells[..3].join(", ")))
                );
            }
        }
        let longest = rules.keys().map(|&(own, public, _)| own.max(public)).max().unwrap_or(0);
        let mut grid = Grid::new(longest);
        for (&(own, public, given), &(action, place)) in &rules {
            let is_meant = |state: &State| match given {
                Some(fork) => state.fork == fork,
                None => {
                    state.is_possible() && !rules.contains_key(&(own, public, Some(state.fork)))
                }
            };
            for state in FORKS.map(|fork| State { own, public, fork }).into_iter().filter(is_meant)
            {
                if !state.allows(action) {
                    let need = match action {
                        Action::Override => "`own` above `public`",
                        _ => "`relevant`, a `public` above 0, and `own` at least as high",
                    };
                    let (action, fork) = (word(action), word(state.fork));
                    let cause = format!(
                        "`{action}` is impossible in {own}, {public}, {fork}: it needs {need}"
                    );
                    return Err(place.error(cause));
                }
                grid.set(state, Some(action));
            }
        }
        Ok(Self(grid))
    }

    /// Every possible state, and any other that has a row.
    pub(super) fn to_csv(&self) -> String {
        let (mut text, lengths) = (COLUMNS.join(",") + "\n", 0..=self.0.longest.max(1));
        for (own, public) in
            lengths.clone().flat_map(|own| lengths.clone().map(move |public| (own, public)))
        {
            let has_row =
                |state: State| own.max(public) <= self.0.longest && self.0.get(state).is_some();
            let states = FORKS.map(|fork| State { own, public, fork }).into_iter();
            for state in states.filter(|&state| state.is_possible() || has_row(state)) {
                writeln!(text, "{own},{public},{},{}", word(state.fork), word(self.action(state)))
                    .ok();
            }
        }
        text
    }
}
