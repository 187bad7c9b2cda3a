//! A resolved scenario as a flat list, by which folders are compared.

use chainsim_settings::{Place, Result, Value};
use indexmap::IndexMap;
use serde_json::Value as Json;

/// Values by their dotted paths. An entry of the timeline is one value.
pub type Settings = IndexMap<String, String>;

fn flow_text(value: &Value) -> String {
    if let Some(entries) = value.entries() {
        let entries =
            entries.iter().map(|entry| format!("{}: {}", entry.key, flow_text(&entry.value)));
        format!("{{{}}}", Vec::from_iter(entries).join(", "))
    } else if let Some(items) = value.items() {
        format!("[{}]", Vec::from_iter(items.iter().map(flow_text)).join(", "))
    } else {
        value.text().unwrap_or("null").to_owned()
    }
}

fn flatten(path: &str, value: &Value, all: &mut Settings) {
    match (value.entries(), value.items()) {
        (Some(entries @ [_, ..]), _) => {
            entries
                .iter()
                .for_each(|entry| flatten(&format!("{path}.{}", entry.key), &entry.value, all));
        }
        (_, Some(entries)) if path == "timeline" => {
            all.extend(
                (0..).zip(entries).map(|(at, entry)| (format!("{path}.{at}"), flow_text(entry))),
            );
        }
        _ => _ = all.insert(path.to_owned(), flow_text(value)),
    }
}

/// The settings of a scenario, and its `about`, which is none of them.
pub fn settings_of(scenario: &str, place: &Place) -> Result<(Settings, Json)> {
    let (tree, mut all) = (Value::from_yaml(scenario, place)?, Settings::new());
    let sections = tree.expect_entries()?.iter().filter(|section| section.key != "about");
    sections.for_each(|section| flatten(&section.key, &section.value, &mut all));
    Ok((all, serde_json::json!(tree.parse_at::<chainsim_model::About>("about")?)))
}
