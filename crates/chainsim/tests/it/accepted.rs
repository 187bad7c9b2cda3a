//! Whatever `check` accepts also runs. Presets get extreme values for settings that are drawn from
//! the schema, so a new setting is covered as soon as it exists.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use chainsim::engine::{Rng, Seed};
use chainsim::{PRESETS, Registry};
use serde_json::{Value as Json, json};

use crate::*;

const CHANGES: usize = 12;
const WORDS: &str =
    "all node-0 node-1 node-3 proposer pools relays europe block vote transaction proposal";

struct Drawer<'a> {
    definitions: &'a Json,
    names: Vec<String>,
    rng: Rng,
}

impl<'a> Drawer<'a> {
    fn pick<T>(&mut self, items: impl IntoIterator<Item = T>) -> T {
        let mut items: Vec<_> = items.into_iter().collect();
        items.swap_remove(self.rng.below(items.len() as u64) as usize)
    }

    fn name(&mut self) -> String {
        self.pick(self.names.clone())
    }

    /// One of a schema's forms, and the name of its definition.
    fn form(&mut self, schema: &'a Json) -> (&'a Json, &'a str) {
        if let Some(name) = schema["$ref"].as_str().and_then(|link| link.strip_prefix("#/$defs/")) {
            let (form, inner) = self.form(&self.definitions[name]);
            return (form, if inner.is_empty() { name } else { inner });
        }
        let Some(forms) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) else {
            return (schema, "");
        };
        let is_outside = |form: &Json| {
            form["$ref"]
                .as_str()
                .is_some_and(|link| link.ends_with("File") || link.ends_with("Variable"))
        };
        let mut wanted: Vec<_> =
            forms.iter().filter(|form| !is_outside(form) && form["type"] != "null").collect();
        wanted.extend(wanted.is_empty().then_some(&forms[0]));
        let form = self.pick(wanted);
        self.form(form)
    }

    /// A path below `path`, and a value for it.
    fn change(&mut self, path: String, schema: &'a Json) -> (String, Json) {
        let (form, name) = self.form(schema);
        let keys = form["properties"].as_object().filter(|keys| !keys.is_empty());
        let is_needed_whole = form["required"].as_array().is_some_and(|keys| keys.len() > 1);
        let (key, inner) = match keys {
            Some(keys) if !is_needed_whole && (!path.contains('.') || self.rng.chance(0.9)) => {
                let (key, inner) = self.pick(keys);
                (key.clone(), inner)
            }
            None if form["additionalProperties"].is_object() => {
                (self.name(), &form["additionalProperties"])
            }
            _ => return (path, self.value_of(form, name)),
        };
        self.change(format!("{path}.{key}"), inner)
    }

    fn value(&mut self, schema: &'a Json) -> Json {
        let (form, name) = self.form(schema);
        self.value_of(form, name)
    }

    fn value_of(&mut self, form: &'a Json, name: &str) -> Json {
        if let Some(fixed) = form.get("const") {
            return fixed.clone();
        } else if let Some(choices) = form["enum"].as_array() {
            return self.pick(choices).clone();
        }
        let extremes = match (name, form["type"].as_str().or(form["type"][0].as_str())) {
            ("Duration", _) => "0 1ns 1ms 0.3 2 40 1d 500y",
            ("Fraction", _) => "0 1e-300 0.01 0.5 0.99 1",
            ("Bytes" | "Bandwidth" | "HashRate" | "Hashes" | "Rate" | "Amount", _)
            | (_, Some("number")) => "0 1e-300 0.001 0.5 1 3 1000 1e6 1e12 1e19 1e300",
            (_, Some("integer")) => "0 1 2 3 5 33 70 65536 4294967295 18446744073709551615",
            (_, Some("boolean")) => "true false",
            (_, Some("string")) => return self.name().into(),
            (_, Some("array")) => {
                return (0..self.rng.below(4)).map(|_| self.value(&form["items"])).collect();
            }
            _ => return self.object(form),
        };
        self.pick(extremes.split(' ')).into()
    }

    fn object(&mut self, form: &'a Json) -> Json {
        let mut object = json!({});
        let keys: Vec<_> = form["properties"].as_object().into_iter().flatten().collect();
        for &(key, inner) in &keys {
            let is_required =
                form["required"].as_array().is_some_and(|keys| keys.contains(&json!(key)));
            if is_required || self.rng.chance(1.5 / keys.len() as f64) {
                object[key] = self.value(inner);
            }
        }
        object
    }

    /// A change of any section, which may be put off until the run is under way.
    fn any_change(&mut self, family: &'a Json, changeable: &[&str]) -> (String, Json) {
        let sections = family["properties"].as_object().unwrap();
        let is_varied =
            |key: &&String| !["format", "seed", "runs", "vars", "sweep"].contains(&key.as_str());
        let more = ["protocol"; 8].into_iter().chain(["network", "network", "timeline"]);
        let section = self.pick(sections.keys().filter(is_varied).map(String::as_str).chain(more));
        // The other form of `protocol` is its bare name, which would undo the earlier changes.
        let schema = if section == "protocol" {
            &sections[section]["anyOf"][0]["anyOf"][1]
        } else {
            &sections[section]
        };
        let (path, value) = self.change(section.into(), schema);
        let can_change =
            changeable.iter().any(|pattern| path.contains(pattern.rsplit('.').next().unwrap()));
        match can_change && self.rng.chance(0.5) {
            true => (
                "timeline".into(),
                json!([{"at": self.pick(["0s", "2s", "1h"]), "set": {path: value}}]),
            ),
            false => (path, value),
        }
    }
}

/// Small networks keep the cases quick, whatever a change does to them.
fn small(text: &str) -> Scenario {
    let plain = with(scenario(text), &[("runs", "1")]);
    let smaller = with(plain.clone(), &[("nodes", "24")]);
    let is_large = study(&plain).step(0).roster().len() > 300;
    let is_by_group = text.contains("operators:");
    match (is_large, is_by_group) {
        (true, true) => with(plain, &[("nodes.operators.count", "4"), ("nodes.homes.count", "20")]),
        (true, false) => smaller,
        (false, _) => plain,
    }
}

#[test]
fn a_scenario_that_is_accepted_runs_without_a_panic() {
    let seeds = seeds(0..PRESETS.len() as u64);
    let registry = Registry::default();
    let schema: Json = serde_json::from_str(&registry.schema()).unwrap();
    let mut accepted = 0;
    for seed in seeds.clone() {
        let preset = &PRESETS[seed as usize % PRESETS.len()];
        let mut current = small(preset.text);
        let first = study(&current);
        let (index, family) = registry
            .families()
            .enumerate()
            .find(|(_, family)| family.outline().name == first.protocol())
            .unwrap();
        let nodes = first.step(0).roster().names().iter().take(6);
        let groups =
            nodes.flat_map(|name| [&**name, name.rsplit_once('-').map_or(name, |parts| parts.0)]);
        let names = groups.chain(WORDS.split(' ')).map(String::from).collect();
        let mut drawer = Drawer {
            definitions: &schema["$defs"],
            names,
            rng: Seed::new(seed, 0).stream("changes", 0),
        };
        println!("seed {seed}: {}", preset.name);
        for _ in 0..CHANGES {
            let (path, value) =
                drawer.any_change(&schema["anyOf"][index], &family.outline().changeable);
            let mut changed = current.clone();
            println!("  tries {path}={value}");
            if changed.set(&path, &value.to_string()).is_ok()
                && Study::new(&changed).is_ok_and(|study| study.step(0).roster().len() <= 300)
            {
                println!("  keeps it");
                (current, accepted) =
                    (changed, accepted + usize::from(path.starts_with("protocol.")));
            }
        }
        // A long run is no fault, so each ends at its first report of progress.
        let (flag, folder) = (Arc::new(AtomicBool::new(false)), tempfile::tempdir().unwrap());
        let study = study(&current).interrupt_on(flag.clone()).save_to(folder.path()).tables_only();
        study.on_progress(move |_| flag.store(true, Ordering::Relaxed)).run().unwrap();
        chainsim_report::read(folder.path()).unwrap();
    }
    assert!(accepted > seeds.count(), "only {accepted} changes of a protocol were accepted");
}
