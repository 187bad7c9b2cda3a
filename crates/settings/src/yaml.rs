//! YAML and JSON text to a [`Value`].

use std::collections::HashMap;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle};

use crate::value::{Entry, Kind, Value};
use crate::{Place, Result};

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
    let place_of = |marker: &Marker| source.at(marker.line(), marker.col() + 1);
    let mut open: Vec<Open> = Vec::new();
    let mut anchors: HashMap<usize, Value> = HashMap::new();
    let mut expanded = 0;
    let mut document = None;
    for event in Parser::new_from_str(text.trim_start_matches('\u{feff}')) {
        let (event, span) = event.map_err(|error| {
            place_of(error.marker()).error(format!("this is not valid YAML: {}", error.info()))
        })?;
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
                expanded += value.size();
                if expanded > MAX_EXPANSION {
                    let limit = format!("aliases pass the limit of {MAX_EXPANSION} values");
                    return Err(place.error(limit));
                }
                if open.len() + value.depth() > MAX_DEPTH {
                    return Err(too_deep());
                }
                (value.clone(), 0)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, value.clone());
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
