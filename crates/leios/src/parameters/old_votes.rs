//! The vote keys of sim-rs 1.x, which the published CIP experiments use.

use chainsim_settings::{Entry, Result, Value};

use super::keys::Keys;
use super::numbers::{Expected, Millis};

const SEATS: &str = "vote-generation-probability";
const THRESHOLD: &str = "vote-threshold";
const QUORUM: &str = "quorum-weight-fraction";

/// An old key, the keys that took its place, and the check of its value.
type OldKey = (&'static str, &'static [&'static str], fn(&Value) -> Result<()>);

pub(super) const OLD_KEYS: [OldKey; 5] = [
    (
        SEATS,
        &["persistent-vote-generation-probability", "non-persistent-vote-generation-probability"],
        |value| value.parse::<Expected>().map(drop),
    ),
    (THRESHOLD, &[QUORUM], |value| value.parse::<u64>().map(drop)),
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

/// Translates layer after layer.
#[derive(Default)]
pub(super) struct Translator {
    /// A `vote-threshold` in force. It is a weight, so it becomes a share only once the last
    /// layer has settled the seats.
    threshold: Option<Value>,
}

impl Translator {
    /// Replaces a layer's old keys, and returns a notice if any was translated. A shared file may
    /// give both forms, for two simulators, and then the new one holds.
    pub(super) fn translate(
        &mut self,
        layer: &mut Value,
        is_shared: bool,
    ) -> Result<Option<String>> {
        if layer.get(QUORUM).is_some() {
            self.threshold = None;
        }
        let mut translated: Vec<Entry> = Vec::new();
        for (old, successors, check) in OLD_KEYS {
            let Some(value) = layer.remove(old).filter(|value| !value.is_null()) else { continue };
            match successors.iter().find(|new| layer.get(new).is_some()) {
                Some(_) if is_shared => continue,
                Some(new) => {
                    return Err(value.error(format!("give either `{old}` or `{new}`, not both")));
                }
                None => check(&value).map_err(|error| error.under(old))?,
            }
            let place = value.place().clone();
            match old {
                THRESHOLD => self.threshold = Some(value.clone()),
                SEATS => {
                    layer.set(successors[0], value.clone())?;
                    layer.set(successors[1], Value::scalar("0", place.clone()))?;
                }
                _ => successors.iter().try_for_each(|new| layer.set(new, value.clone()))?,
            }
            translated.push(Entry { key: old.to_owned(), place, value });
        }
        Ok(notice(&translated))
    }

    /// Turns the `vote-threshold` in force, if any, into `quorum-weight-fraction`.
    pub(super) fn settle_quorum(self, keys: &mut Keys, merged: &mut Value) -> Result<()> {
        let Some(threshold) = self.threshold else { return Ok(()) };
        let (quorum, seats) = (threshold.parse::<u64>()?, keys.seats().round() as u64);
        if quorum > seats {
            let cause = format!("{quorum} is more than the committee's {seats} seats");
            return Err(threshold.error(cause).under(THRESHOLD));
        }
        keys.quorum_weight_fraction = chainsim_settings::Fraction::giving(quorum, seats);
        let share = keys.quorum_weight_fraction.to_string();
        merged.set(QUORUM, Value::scalar(share, threshold.place().clone()))
    }
}

fn notice(translated: &[Entry]) -> Option<String> {
    let place = &translated.first()?.place;
    let as_written = |entry: &Entry| format!("{}: {}", entry.key, entry.value.text().unwrap_or(""));
    let keys = translated.iter().map(as_written).collect::<Vec<_>>().join(", ");
    Some(format!(
        "note: {place}: translated the vote keys of sim-rs 1.x, which sim-rs 2 ignores ({keys})"
    ))
}
