//! The vote keys of sim-rs 1.x, which the published CIP experiments use.

use chainsim_node::settings::{Entry, Error, Result, Value};

use super::numbers::{Expected, Millis};

const SEATS: &str = "vote-generation-probability";
pub(super) const THRESHOLD: &str = "vote-threshold";
pub(super) const QUORUM: &str = "quorum-weight-fraction";

/// An old key, the keys that took its place, and the check of its value.
type OldKey = (&'static str, &'static [&'static str], fn(&Value) -> Result<()>);

pub(super) const OLD_KEYS: [OldKey; 4] = [
    (
        SEATS,
        &["persistent-vote-generation-probability", "non-persistent-vote-generation-probability"],
        |value| value.parse::<Expected>().map(drop),
    ),
    (
        "vote-generation-cpu-time-ms-constant",
        &["persistent-vote-generation-cpu-time-ms", "non-persistent-vote-generation-cpu-time-ms"],
        |value| value.parse::<Millis>().map(drop),
    ),
    (
        "vote-validation-cpu-time-ms",
        &["persistent-vote-validation-cpu-time-ms", "non-persistent-vote-validation-cpu-time-ms"],
        |value| value.parse::<Millis>().map(drop),
    ),
    (
        "vote-bundle-size-bytes-per-eb",
        &[
            "persistent-vote-bundle-size-bytes-per-eb",
            "non-persistent-vote-bundle-size-bytes-per-eb",
        ],
        |value| value.parse::<u32>().map(drop),
    ),
];

/// Replaces a layer's old keys, and returns a notice if it has any that sim-rs 2 would ignore. A
/// shared file may give both forms, for two simulators, and then the new one holds.
pub(super) fn translate(layer: &mut Value, is_shared: bool) -> Result<Option<String>> {
    let mut translated: Vec<Entry> = Vec::new();
    for (old, successors, check) in OLD_KEYS {
        let Some(value) = layer.remove(old).filter(|value| !value.is_null()) else { continue };
        match successors.iter().find(|new| layer.get(new).is_some()) {
            Some(_) if is_shared => continue,
            Some(new) => return Err(both_given(&value, old, new)),
            None => check(&value).map_err(|error| error.under(old))?,
        }
        let place = value.place().clone();
        if old == SEATS {
            layer.set(successors[0], value.clone())?;
            layer.set(successors[1], Value::scalar("0", place.clone()))?;
        } else {
            successors.iter().try_for_each(|new| layer.set(new, value.clone()))?;
        }
        translated.push(Entry { key: old.to_owned(), place, value });
    }
    let threshold = layer.get(THRESHOLD).filter(|value| !value.is_null()).cloned();
    match (threshold, layer.get(QUORUM)) {
        (Some(value), Some(_)) if !is_shared => return Err(both_given(&value, THRESHOLD, QUORUM)),
        // A fraction also ends the threshold of any earlier layer.
        (_, Some(quorum)) => {
            let null = Value::from_yaml("null", quorum.place())?;
            layer.set(THRESHOLD, null)?;
        }
        (Some(value), None) if is_shared => {
            translated.push(Entry { key: THRESHOLD.into(), place: value.place().clone(), value });
        }
        _ => {}
    }
    Ok(notice(&translated))
}

fn both_given(value: &Value, old: &str, new: &str) -> Error {
    value.error(format!("give either `{old}` or `{new}`, not both"))
}

fn notice(translated: &[Entry]) -> Option<String> {
    let place = &translated.first()?.place;
    let as_written = |entry: &Entry| format!("{}: {}", entry.key, entry.value.text().unwrap_or(""));
    let keys = translated.iter().map(as_written).collect::<Vec<_>>().join(", ");
    Some(format!(
        "note: {place}: translated the vote keys of sim-rs 1.x, which sim-rs 2 ignores ({keys})"
    ))
}
