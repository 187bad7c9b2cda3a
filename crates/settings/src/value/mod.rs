//! The tree of settings, with the position of every key and value.

pub(crate) mod yaml;

use std::fmt::Display;
use std::path::Path;

use serde::de::DeserializeOwned;
use unicode_normalization::UnicodeNormalization;

use crate::{Error, InputFile, Place, Result, read_text, unknown};

/// A scalar, a list or a map, and where it was written.
#[derive(Clone, Debug)]
pub struct Value {
    pub(crate) kind: Kind,
    pub(crate) place: Place,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Null,
    /// Kept as written: the type that reads it decides whether `007` is a name or a number.
    Scalar {
        text: String,
        quoted: bool,
    },
    List(Vec<Value>),
    Map(Vec<Entry>),
}

/// One key of a map, with its value.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The key as written.
    pub key: String,
    /// Where the key is.
    pub place: Place,
    /// Its value.
    pub value: Value,
}

/// Whether two keys are the same but for letter case, the encoding of accents, and `_` or a space
/// for `-`.
pub fn same_key(left: &str, right: &str) -> bool {
    fn plain(c: char) -> char {
        if c == '_' || c == ' ' { '-' } else { c.to_ascii_lowercase() }
    }
    if left.is_ascii() && right.is_ascii() {
        return left.len() == right.len() && left.chars().map(plain).eq(right.chars().map(plain));
    }
    let [left, right] = [left, right].map(|key| key.nfd().flat_map(char::to_lowercase).map(plain));
    left.eq(right)
}

pub(crate) fn position(entries: &[Entry], key: &str) -> Option<usize> {
    let exact = entries.iter().position(|entry| entry.key == key);
    exact.or_else(|| entries.iter().position(|entry| same_key(&entry.key, key)))
}

impl Value {
    /// Reads a YAML or JSON file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_yaml(&read_text(path)?, &Place::file(path))
    }

    /// Parses YAML or JSON text that comes from `source`.
    pub fn from_yaml(text: &str, source: &Place) -> Result<Self> {
        yaml::parse(text, source)
    }

    /// A scalar, as if written without quotes.
    pub fn scalar(text: impl Into<String>, place: Place) -> Self {
        Self { kind: Kind::Scalar { text: text.into(), quoted: false }, place }
    }

    /// A map.
    pub fn map(entries: Vec<Entry>, place: Place) -> Self {
        Self { kind: Kind::Map(entries), place }
    }

    /// The same tree with no lines or columns, for text that the user never sees.
    pub fn without_positions(mut self) -> Self {
        self.place = self.place.at(0, 0);
        self.kind = match self.kind {
            Kind::List(items) => {
                Kind::List(items.into_iter().map(Self::without_positions).collect())
            }
            Kind::Map(entries) => {
                let strip = |Entry { key, place, value }| Entry {
                    key,
                    place: place.at(0, 0),
                    value: value.without_positions(),
                };
                Kind::Map(entries.into_iter().map(strip).collect())
            }
            other => other,
        };
        self
    }

    /// Where the value was written.
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// Whether the value is `null` or left empty.
    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    /// The text of a scalar.
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    /// The items of a list.
    pub fn items(&self) -> Option<&[Value]> {
        match &self.kind {
            Kind::List(items) => Some(items),
            _ => None,
        }
    }

    /// The entries of a map.
    pub fn entries(&self) -> Option<&[Entry]> {
        match &self.kind {
            Kind::Map(entries) => Some(entries),
            _ => None,
        }
    }

    /// The entries of a map; none if the value is empty; an error if it is anything else.
    pub fn expect_entries(&self) -> Result<&[Entry]> {
        match &self.kind {
            Kind::Map(entries) => Ok(entries),
            Kind::Null => Ok(&[]),
            _ => Err(self.mismatch("keys with values")),
        }
    }

    /// Refuses a map with a key that is not `known`, or with one key in two spellings.
    pub fn expect_keys(&self, known: &[&str]) -> Result<()> {
        let entries = self.expect_entries()?;
        for (index, Entry { key, place, .. }) in entries.iter().enumerate() {
            if !known.iter().any(|name| same_key(name, key)) {
                return Err(place.error(unknown("key", key, known.iter().copied())));
            }
            if position(&entries[..index], key).is_some() {
                return Err(place.error(format!("`{key}` is given twice")));
            }
        }
        Ok(())
    }

    /// A scalar as a path, relative to the file that holds it.
    pub fn file(&self) -> Option<InputFile> {
        self.text().map(|path| InputFile(self.place.resolve(path)))
    }

    /// Converts the value to a type.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(self).map_err(|error| error.or_at(&self.place))
    }

    /// Converts the value at a dotted path. One that is absent counts as empty.
    pub fn parse_at<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let absent = Self { kind: Kind::Null, place: self.nearest(path).place.clone() };
        self.get(path).unwrap_or(&absent).parse().map_err(|error| error.under(path))
    }

    /// An error about this value.
    pub fn error(&self, message: impl Display) -> Error {
        self.place.error(message)
    }

    /// An error about the setting at a dotted path, placed as near to it as the text goes.
    pub fn error_at(&self, path: &str, message: impl Display) -> Error {
        self.nearest(path).error(message).under(path)
    }

    pub(crate) fn mismatch(&self, expected: &str) -> Error {
        let found = match &self.kind {
            Kind::Null => "nothing".to_owned(),
            Kind::Scalar { text, .. } => format!("`{text}`"),
            Kind::List(_) => "a list".to_owned(),
            Kind::Map(_) => "keys with values".to_owned(),
        };
        self.error(format!("expected {expected}, but found {found}"))
    }

    /// The one choice in `name` or `{name: details}`. An override's choice replaces the file's.
    pub(crate) fn choice(&self) -> Result<(&str, &Place, Option<&Value>)> {
        match &self.kind {
            Kind::Scalar { text, .. } => Ok((text.trim(), &self.place, None)),
            Kind::Map(entries) => match entries.as_slice() {
                [.., last] if entries.len() == 1 || !last.place.same_source(&self.place) => {
                    Ok((&last.key, &last.place, Some(&last.value)))
                }
                [first, second, ..] => Err(second
                    .place
                    .error(format!("give either `{}` or `{}`, not both", first.key, second.key))),
                _ => Err(self.error("expected a choice, but found nothing")),
            },
            _ => Err(self.mismatch("a choice")),
        }
    }

    /// How many scalars, lists and maps this holds, itself included. Long text counts as several.
    pub(crate) fn size(&self) -> usize {
        let keys = self.entries().into_iter().flatten().map(|entry| entry.key.len());
        let bytes = keys.chain(self.text().map(str::len)).sum::<usize>();
        1 + bytes / size_of::<Self>() + self.children().map(Value::size).sum::<usize>()
    }

    pub(crate) fn depth(&self) -> usize {
        1 + self.children().map(Value::depth).max().unwrap_or(0)
    }

    pub(crate) fn children(&self) -> impl Iterator<Item = &Value> {
        let values = self.entries().into_iter().flatten().map(|entry| &entry.value);
        self.items().into_iter().flatten().chain(values)
    }

    /// The same tree as JSON, with scalars typed as YAML would type them. The value of a key
    /// called `file` is marked as an [`InputFile`].
    pub fn to_json(&self) -> serde_json::Value {
        let field = |Entry { key, value, .. }: &Entry| {
            let file =
                value.file().filter(|_| same_key(key.rsplit('.').next().unwrap_or(key), "file"));
            (key.clone(), file.map_or_else(|| value.to_json(), |file| serde_json::json!(file)))
        };
        match &self.kind {
            Kind::Map(entries) => entries.iter().map(field).collect(),
            Kind::List(items) => items.iter().map(Value::to_json).collect(),
            _ => self.parse().unwrap_or_default(),
        }
    }
}
