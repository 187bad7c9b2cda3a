//! Bad input, and where it is.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A result whose error is bad input.
pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, PartialEq, Eq)]
struct Source {
    name: String,
    /// Paths in this source are relative to it.
    folder: PathBuf,
    is_override: bool,
}

/// A position in a file, or an override such as a command-line flag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    source: Arc<Source>,
    /// From 1; 0 for the source as a whole.
    line: u32,
    column: u32,
}

impl Place {
    /// A file as a whole.
    pub fn file(path: &Path) -> Self {
        let folder = path.parent().unwrap_or(path).to_owned();
        Self::new(Source { name: path.display().to_string(), folder, is_override: false })
    }

    /// Text that is not a file, such as a preset. Its paths are relative to the working folder.
    pub fn text(name: &str) -> Self {
        Self::new(Source { name: name.to_owned(), folder: PathBuf::new(), is_override: false })
    }

    /// An override of the source at `self`.
    pub(crate) fn overridden_by(&self, name: String) -> Self {
        Self::new(Source { name, folder: self.source.folder.clone(), is_override: true })
    }

    fn new(source: Source) -> Self {
        Self { source: Arc::new(source), line: 0, column: 0 }
    }

    /// A position in the same source.
    pub fn at(&self, line: usize, column: usize) -> Self {
        Self { source: self.source.clone(), line: line as u32, column: column as u32 }
    }

    /// The line, from 1.
    pub fn line(&self) -> u32 {
        self.line
    }

    pub(crate) fn same_source(&self, other: &Place) -> bool {
        Arc::ptr_eq(&self.source, &other.source)
    }

    fn is_override(&self) -> bool {
        self.source.is_override
    }

    /// A path that was written here. One typed in an override may be relative to the working
    /// folder, as the shell completes it.
    pub(crate) fn resolve(&self, path: &str) -> PathBuf {
        if self.is_override() && Path::new(path).exists() {
            return path.into();
        }
        self.source.folder.join(path)
    }

    /// An error at this place.
    pub fn error(&self, message: impl fmt::Display) -> Error {
        Error::new(message).or_at(self)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source.name)?;
        for number in [self.line, self.column] {
            if number > 0 && !self.is_override() {
                write!(f, ":{number}")?;
            }
        }
        Ok(())
    }
}

/// Bad input. It prints as `file:line:column: setting: cause`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    place: Option<Place>,
    setting: String,
    message: String,
}

impl Error {
    /// An error with no place yet.
    pub fn new(message: impl fmt::Display) -> Self {
        Self { place: None, setting: String::new(), message: legible(&message.to_string()) }
    }

    /// Gives the error a place, unless it has one.
    pub fn or_at(mut self, place: &Place) -> Self {
        self.place.get_or_insert_with(|| place.clone());
        self
    }

    /// Says that the error is in the setting at `path`, or inside it.
    pub fn under(mut self, path: &str) -> Self {
        let separator = if self.setting.is_empty() || path.is_empty() { "" } else { "." };
        self.setting = format!("{}{separator}{}", legible(path), self.setting);
        self
    }
}

/// A message quotes its input, which may be endless or hold a terminal's control codes.
fn legible(text: &str) -> String {
    const KEPT: usize = 1_000;
    if text.len() > 3 * KEPT {
        let start = &text[..text.floor_char_boundary(KEPT)];
        return legible(&format!(
            "{start}...{}",
            &text[text.ceil_char_boundary(text.len() - KEPT)..]
        ));
    }
    let is_code = |c: char| c.is_control() && c != '\n';
    text.chars().map(|c| if is_code(c) { c.escape_debug().to_string() } else { c.into() }).collect()
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        if !self.setting.is_empty() {
            write!(f, "{}: ", self.setting)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl serde::de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message)
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::new(unknown("key", key, known.iter().copied()))
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Self::new(unknown("choice", name, known.iter().copied()))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::new(format!("`{key}` is missing"))
    }

    fn duplicate_field(key: &'static str) -> Self {
        Self::new(format!("`{key}` is given twice"))
    }
}

/// The candidate that `name` is most likely a slip for, if any is close.
pub fn closest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST: usize = 200;
    const TRIED: usize = 20_000;
    let name = Some(name).filter(|name| name.len() <= LONGEST)?.to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let is_part = name.len() > 2 && candidate.contains(&name);
        let edits = strsim::normalized_damerau_levenshtein(&name, &candidate);
        edits.max(if is_part { 0.6 } else { 0.0 })
    };
    let known = known.into_iter().take(TRIED).filter(|candidate| candidate.len() <= LONGEST);
    let scored = known.map(|candidate| (likeness(candidate), candidate));
    let best = scored.reduce(|best, next| if next.0 > best.0 { next } else { best });
    best.filter(|(score, _)| *score >= 0.6).map(|(_, candidate)| candidate)
}

/// The message for a name that is none of the `known`: with a suggestion, or else with a list.
pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 16;
    let known: Vec<&str> = known.into_iter().collect();
    let hint = match closest(name, known.iter().copied()) {
        Some(suggestion) => format!("did you mean `{suggestion}`?"),
        None if known.is_empty() => "there are none here".to_owned(),
        None => {
            let more = if known.len() > LISTED { ", ..." } else { "" };
            format!("expected one of: {}{more}", known[..known.len().min(LISTED)].join(", "))
        }
    };
    format!("unknown {what} `{name}`; {hint}")
}
