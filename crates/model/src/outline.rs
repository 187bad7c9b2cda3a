//! What a family says of itself.

use crate::{Figure, TableLayout};

/// Top-level sections of a scenario, by key.
pub type Sections = serde_json::Map<String, serde_json::Value>;

/// What a family says of itself before it sees a scenario.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// Its key under `protocol`.
    pub name: &'static str,
    /// The top-level sections that it reads, `protocol` aside. Any other is refused.
    pub sections: Vec<&'static str>,
    /// The paths that may change during a run, with `*` for one name.
    pub changeable: Vec<&'static str>,
    /// The kinds of message that the timeline can drop, in the order of their numbers. At most 64.
    pub message_kinds: &'static [&'static str],
    /// Whether heights are decided in rounds, so that the timeline can name those and the proposer.
    pub has_rounds: bool,
    /// The figures that its runs report.
    pub figures: Vec<Figure>,
    /// The printed summary in words, for a family with too many figures for one table.
    ///
    /// `{name}` stands for a figure, and a line that starts with `#` is a heading. A line or a
    /// heading's section is left out if it starts with `?name ` and that figure is zero or has
    /// no value. Lines about figures that a window lacks are left out of that window.
    pub digest: Option<&'static str>,
    /// The tables that its runs write.
    pub tables: &'static [TableLayout],
}
