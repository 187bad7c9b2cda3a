//! YAML and JSON text to a [`Value`].

use std::borrow::Cow;
use std::collections::HashMap;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle};
use serde::de::IgnoredAny;

use crate::file::MAX_VALUES;
use crate::value::{Entry, Kind, Value};
use crate::{Error, Place, Result};

pub(crate) const MAX_DEPTH: usize = 64;
/// How many values aliases, or variables, may add to one file.
pub(crate) const MAX_EXPANSION: usize = 1_000_000;

/// A list or a map that is still being read. A map's keys and values alternate.
struct Open {
    is_map: bool,
    anchor: usize,
    place: Place,
    children: Vec<Value>,
}

pub(crate) fn parse(text: &str, source: &Place) -> Result<Value> {
    let text = &*join_surrogates(text.trim_start_matches('\u{feff}'));
    let place_of = |marker: &Marker| source.at(marker.line(), marker.col() + 1);
    let mut open: Vec<Open> = Vec::new();
    let mut anchors: HashMap<usize, Value> = HashMap::new();
    let mut expanded = 0;
    let mut document = None;
    let mut expand = |value: &Value, place: &Place| {
        expanded += value.size();
        let limit = || format!("anchors and aliases pass the limit of {MAX_EXPANSION} values");
        if expanded > MAX_EXPANSION { Err(place.error(limit())) } else { Ok(value.clone()) }
    };
    for (count, event) in Parser::new_from_str(text).enumerate() {
        let (event, span) = event.map_err(|error| {
            pasted_mistake(text, error.marker().line(), source).unwrap_or_else(|| {
                place_of(error.marker()).error(format!("this is not valid YAML: {}", error.info()))
            })
        })?;
        if count > 2 * MAX_VALUES {
            return Err(source.error(format!("the file passes the limit of {MAX_VALUES} values")));
        }
        let place = place_of(&span.start);
        let too_deep = || place.error(format!("nesting passes the limit of {MAX_DEPTH} levels"));
        let (value, anchor) = match event {
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                if open.len() == MAX_DEPTH {
                    return Err(too_deep());
                }
                let is_map = matches!(event, Event::MappingStart(..));
                open.push(Open { is_map, anchor, place, children: Vec::new() });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Open { is_map, anchor, place, children }) = open.pop() else { continue };
                let kind = if is_map { Kind::Map(pair(children)?) } else { Kind::List(children) };
                (Value { kind, place }, anchor)
            }
            Event::Scalar(text, style, anchor, _) => {
                (Value { kind: scalar(text.into_owned(), style), place }, anchor)
            }
            Event::Alias(anchor) => {
                let value =
                    anchors.get(&anchor).ok_or_else(|| place.error("an alias holds itself"))?;
                if open.len() + value.depth() > MAX_DEPTH {
                    return Err(too_deep());
                }
                (expand(value, &place)?, 0)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, expand(&value, &value.place)?);
        }
        match open.last_mut() {
            Some(parent) => parent.children.push(value),
            None if value.is_null() => {}
            None if document.is_none() => document = Some(value),
            None => return Err(value.error("a second YAML document starts here; give only one")),
        }
    }
    Ok(document.unwrap_or_else(|| Value { kind: Kind::Null, place: source.at(1, 0) }))
}

/// JSON escapes an emoji as two halves, which YAML does not allow.
fn join_surrogates(text: &str) -> Cow<'_, str> {
    if !text.contains("\\u") || serde_json::from_str::<IgnoredAny>(text).is_err() {
        return text.into();
    }
    let (mut joined, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(at) = rest.find('\\') {
        let pair = rest.get(at..at + 12).filter(|pair| pair.starts_with("\\u"));
        let letter =
            pair.and_then(|pair| serde_json::from_str::<char>(&format!("\"{pair}\"")).ok());
        joined += &rest[..if letter.is_some() { at } else { at + 2 }];
        joined.extend(letter);
        rest = &rest[at + if letter.is_some() { 12 } else { 2 }..];
    }
    (joined + rest).into()
}

/// What comes with text that is pasted from elsewhere. The parser only trips over it further on.
fn pasted_mistake(text: &str, last_line: usize, source: &Place) -> Option<Error> {
    text.lines().take(last_line).zip(1..).find_map(|(line, number)| {
        let cause =
            if line.contains(":\u{a0}") || line.trim_start_matches(' ').starts_with('\u{a0}') {
                "this line has a no-break space; type a plain one"
            } else if line.trim_start().starts_with("//") {
                "a comment starts with `#`, not `//`"
            } else if line.starts_with("```") {
                "this is the fence of a Markdown block; remove the line"
            } else {
                return None;
            };
        Some(source.at(number, 0).error(cause))
    })
}

fn scalar(text: String, style: ScalarStyle) -> Kind {
    let quoted = style != ScalarStyle::Plain;
    if !quoted && matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL") {
        return Kind::Null;
    }
    Kind::Scalar { text, quoted }
}

/// Pairs keys with values. Keys merged in by `<<` give way to the map's own.
fn pair(children: Vec<Value>) -> Result<Vec<Entry>> {
    let (mut entries, mut merged) = (Vec::new(), Vec::new());
    let mut lines = HashMap::new();
    let mut children = children.into_iter();
    while let (Some(key), Some(mut value)) = (children.next(), children.next()) {
        let Some(name) = key.text() else { return Err(key.mismatch("a key")) };
        if name == "<<" {
            for map in value.items().unwrap_or(std::slice::from_ref(&value)) {
                merged.extend_from_slice(map.expect_entries()?);
            }
            continue;
        }
        if let Some(first) = lines.insert(name.to_owned(), key.place.line()) {
            return Err(key.error(format!("`{name}` is given twice, first on line {first}")));
        }
        if value.is_null() {
            value.place = key.place.clone();
        }
        entries.push(Entry { key: name.to_owned(), place: key.place, value });
    }
    entries.extend(merged.into_iter().filter(|entry| lines.insert(entry.key.clone(), 0).is_none()));
    Ok(entries)
}
