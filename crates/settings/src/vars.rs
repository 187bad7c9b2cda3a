//! A scenario's `vars`: `$name` stands for a whole value, and `$name ms` for a number.

use std::collections::BTreeSet;

use crate::value::yaml::{MAX_DEPTH, MAX_EXPANSION};
use crate::value::{Entry, Kind, Value, position};
use crate::{Result, same_key, unknown};

const MAX_VARS: usize = 1_000;

/// The variable that a value names, and the text after it.
fn reference(value: &Value) -> Option<(&str, &str)> {
    let text = value.text()?.strip_prefix('$')?;
    let end = text.find([' ', '/', '%']).unwrap_or(text.len());
    text.starts_with(char::is_alphabetic).then(|| text.split_at(end))
}

/// Adds the names of the variables that a tree uses.
pub fn vars_used(tree: &Value, names: &mut BTreeSet<String>) {
    names.extend(reference(tree).map(|(name, _)| name.to_owned()));
    tree.children().for_each(|child| vars_used(child, names));
}

/// Takes `vars` out of the tree and puts their values in. A variable that is not among the
/// `used` is an error, as setting it would change nothing.
pub fn substitute_vars(tree: &mut Value, used: &BTreeSet<String>) -> Result<()> {
    let vars = tree.remove("vars");
    let vars = vars.as_ref().map_or(Ok(&[][..]), Value::expect_entries)?;
    if let Some(extra) = vars.get(MAX_VARS) {
        return Err(extra.place.error(format!("`vars` passes the limit of {MAX_VARS} variables")));
    }
    let mut allowance = MAX_EXPANSION;
    substitute(tree, vars, 0, &mut allowance)?;
    match vars.iter().find(|var| !used.iter().any(|name| same_key(name, &var.key))) {
        Some(Entry { key, place, .. }) => {
            let hint = crate::closest(key, used.iter().map(String::as_str)).map_or_else(
                || format!("write `${key}` where it belongs"),
                |name| format!("did you mean `{name}`?"),
            );
            Err(place.error(format!("nothing uses the variable `{key}`; {hint}")))
        }
        None => Ok(()),
    }
}

fn substitute(value: &mut Value, vars: &[Entry], depth: usize, left: &mut usize) -> Result<()> {
    if let Some((name, suffix)) = reference(value) {
        let names = || vars.iter().map(|var| var.key.as_str());
        let index =
            position(vars, name).ok_or_else(|| value.error(unknown("variable", name, names())))?;
        let mut found = vars[index].value.clone();
        *left = left.saturating_sub(found.size());
        if depth > MAX_DEPTH || *left == 0 {
            return Err(value.error(format!(
                "`${name}` holds itself, or passes the limit of {MAX_EXPANSION} values"
            )));
        }
        substitute(&mut found, vars, depth + 1, left)?;
        if !suffix.is_empty() {
            let number = found.text().ok_or_else(|| found.mismatch("a number"))?;
            found = Value::scalar(format!("{number}{suffix}"), found.place.clone());
        }
        *value = found;
        return Ok(());
    }
    let mut inner = |child| substitute(child, vars, depth + 1, left);
    match &mut value.kind {
        Kind::List(items) => items.iter_mut().try_for_each(inner),
        Kind::Map(entries) => entries.iter_mut().try_for_each(|entry| inner(&mut entry.value)),
        _ => Ok(()),
    }
}
