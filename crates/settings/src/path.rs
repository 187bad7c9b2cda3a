//! Dotted paths into a tree of settings, such as `nodes.miners.count` or `timeline.0.at`.

use crate::value::yaml::MAX_DEPTH;
use crate::value::{Entry, Kind, Value, position};
use crate::{Place, Result};

/// The child that a path starts with, and the rest of the path. A key may itself hold dots.
fn step<'p>(parent: &Value, path: &'p str) -> Option<(usize, &'p str)> {
    let dots = path.rmatch_indices('.').map(|(dot, _)| (&path[..dot], &path[dot + 1..]));
    std::iter::once((path, "")).chain(dots).find_map(|(head, rest)| {
        let index = match &parent.kind {
            Kind::Map(entries) => position(entries, head)?,
            Kind::List(items) => head.parse().ok().filter(|index| *index < items.len())?,
            _ => return None,
        };
        Some((index, rest))
    })
}

impl Value {
    /// The value at a dotted path. An empty one counts as absent.
    pub fn get(&self, path: &str) -> Option<&Value> {
        let (value, rest) = self.descend(path);
        (rest.is_empty() && !value.is_null()).then_some(value)
    }

    /// The deepest value on the way to a path.
    pub(crate) fn nearest(&self, path: &str) -> &Value {
        self.descend(path).0
    }

    fn descend<'p>(&self, path: &'p str) -> (&Value, &'p str) {
        match (&self.kind, step(self, path).filter(|_| !path.is_empty())) {
            (Kind::List(items), Some((index, rest))) => items[index].descend(rest),
            (Kind::Map(entries), Some((index, rest))) => entries[index].value.descend(rest),
            _ => (self, path),
        }
    }

    /// Applies `PATH=VALUE`, where the value is YAML. `label` names the override in errors.
    pub fn set_text(&mut self, path: &str, text: &str, label: String) -> Result<()> {
        let source = self.place.overridden_by(label);
        if text.trim().is_empty() {
            return Err(source.error("the value is missing; write `null` to clear a setting"));
        }
        self.set(path, Value::from_yaml(text, &source)?)
    }

    /// Puts a value at a dotted path, adding the keys that are missing on the way.
    pub fn set(&mut self, path: &str, value: Value) -> Result<()> {
        if path.split('.').any(str::is_empty) || path.split('.').count() > MAX_DEPTH {
            return Err(value.error(format!("`{path}` is not a path such as `network.latency`")));
        }
        let place = value.place.clone();
        *self.reach(path, &place)? = value;
        Ok(())
    }

    fn reach(&mut self, path: &str, place: &Place) -> Result<&mut Value> {
        if path.is_empty() {
            return Ok(self);
        }
        let found = step(self, path);
        if matches!(self.kind, Kind::Null | Kind::Scalar { .. }) {
            *self = Value::map(Vec::new(), place.clone());
        }
        match (&mut self.kind, found) {
            (Kind::List(items), Some((index, rest))) => items[index].reach(rest, place),
            (Kind::Map(entries), found) => {
                let (index, rest) = found.unwrap_or_else(|| {
                    let (key, rest) = path.split_once('.').unwrap_or((path, ""));
                    let value = Value { kind: Kind::Null, place: place.clone() };
                    entries.push(Entry { key: key.to_owned(), place: place.clone(), value });
                    (entries.len() - 1, rest)
                });
                entries[index].value.reach(rest, place)
            }
            _ => Err(place.error(format!(
                "`{path}` does not start with the number of an item of that list, counted from 0"
            ))),
        }
    }

    /// Takes a key out of a map.
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let Kind::Map(entries) = &mut self.kind else { return None };
        Some(entries.remove(position(entries, key)?).value)
    }

    /// Lays another tree over this one. Maps merge key by key; anything else is replaced.
    pub fn merge(&mut self, top: Value) {
        match (&mut self.kind, top.kind) {
            (Kind::Map(entries), Kind::Map(tops)) => {
                for top in tops {
                    match position(entries, &top.key) {
                        Some(index) => {
                            entries[index].place = top.place;
                            entries[index].value.merge(top.value);
                        }
                        None => entries.push(top),
                    }
                }
            }
            (_, kind) => self.kind = kind,
        }
        self.place = top.place;
    }
}
