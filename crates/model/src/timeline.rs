//! Reading the timeline.

use std::ops::Range;

use chainsim_engine::Span;
use chainsim_settings::{Result, Value, closest, same_key};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::assignment::Assignment;
use crate::faults::{Delay, FaultSettings, Heal, Link, Loss};
use crate::moment::{Moment, Trigger};
use crate::one_or_more::OneOrMore;
use crate::selector::Selector;
use crate::series_file;

const LEAST_PERIOD: Span = Span::from_millis(1);

/// Something that happens during the run.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "TimelineEntry")]
pub(crate) struct EntrySettings {
    /// When it fires: at a time, when the main chain first has a height, or when a round starts.
    at: Trigger,
    /// Fires again after each such time, or each `{blocks: N}`.
    every: Option<Moment>,
    /// The last moment at which it may fire again.
    until: Option<Moment>,
    /// New values, by dotted path.
    set: Option<serde_json::Map<String, Json>>,
    /// Takes nodes offline.
    crash: Option<Selector>,
    /// Brings crashed nodes back.
    recover: Option<Selector>,
    /// Splits the network into sides. Nodes that are not listed form one more side.
    partition: Option<Vec<Selector>>,
    /// `all` ends the partition, and restores every cut, delayed or lossy link.
    heal: Option<Heal>,
    /// Cuts links: what is sent on them from now on is lost.
    #[schemars(with = "Option<OneOrMore<Link>>")]
    cut: Option<Vec<Link>>,
    /// Ends the cut, the delay and the losses of links.
    #[schemars(with = "Option<OneOrMore<Link>>")]
    restore: Option<Vec<Link>>,
    /// Adds to the latency of links.
    #[schemars(with = "Option<OneOrMore<Delay>>")]
    delay: Option<Vec<Delay>>,
    /// Loses messages by kind, sender and receiver, from now on.
    #[schemars(with = "Option<OneOrMore<Loss>>")]
    drop: Option<Vec<Loss>>,
}

pub(crate) struct Entry {
    pub(crate) at: Moment,
    /// With one, `at` is the height that is being decided, or 0 for any.
    pub(crate) round: Option<u32>,
    pub(crate) every: Option<u64>,
    pub(crate) until: u64,
    pub(crate) assignments: Range<usize>,
    pub(crate) faults: Vec<FaultSettings>,
    /// Its path in the scenario.
    pub(crate) path: String,
    /// What it does, for a chart; none for a row of a CSV series.
    pub(crate) label: Option<String>,
}

#[derive(Default)]
pub(crate) struct Timeline {
    pub(crate) entries: Vec<Entry>,
    written: Vec<Json>,
    /// The settings that come from CSV series, by the keys of their paths.
    series: Vec<(Vec<String>, Json)>,
}

/// A `set` that reaches inside a changeable value, such as `network.latency.normal.sd`.
struct Partial {
    assignment: usize,
    inner: String,
}

impl Timeline {
    pub(crate) fn read(
        tree: &mut Value,
        changeable: &[&'static str],
    ) -> Result<(Self, Vec<Assignment>)> {
        let (mut timeline, mut assignments) = (Self::default(), Vec::new());
        timeline.read_series(tree, changeable, &mut assignments)?;
        let mut partials = Vec::new();
        let is_list = tree.get("timeline").is_some_and(|value| value.items().is_some());
        for (index, settings) in
            tree.parse_at::<Vec<EntrySettings>>("timeline")?.into_iter().enumerate()
        {
            let path = if is_list { format!("timeline.{index}") } else { "timeline".to_owned() };
            let first = assignments.len();
            let mut written = json!(settings);
            if let Some(set) = tree.get(&format!("{path}.set")) {
                read_set(set, "", changeable, &mut assignments, &mut partials)?;
                written["set"] = set.to_json();
            }
            let entry = entry(tree, path, settings, first..assignments.len())?;
            timeline.entries.push(Entry { label: Some(label(&written)), ..entry });
            timeline.written.push(written);
        }
        timeline.complete(tree, &mut assignments, &partials)?;
        Ok((timeline, assignments))
    }

    fn read_series(
        &mut self,
        tree: &mut Value,
        changeable: &[&'static str],
        assignments: &mut Vec<Assignment>,
    ) -> Result<()> {
        for (pattern, name) in series_file::find(tree, changeable) {
            let path = pattern.replace('*', &name);
            let (settings, steps) = series_file::read(tree, &path)?;
            let keys = pattern.split('.').map(|key| key.replace('*', &name)).collect();
            self.series.push((keys, settings));
            let mut steps = steps.into_iter();
            if let Some((_, first)) = steps.next() {
                tree.set(&path, first)?;
            }
            for (time, value) in steps {
                self.entries.push(Entry {
                    at: Moment::Time(time),
                    round: None,
                    every: None,
                    until: u64::MAX,
                    assignments: assignments.len()..assignments.len() + 1,
                    faults: Vec::new(),
                    path: path.clone(),
                    label: None,
                });
                assignments.push(Assignment { pattern, name: name.clone(), value });
            }
        }
        Ok(())
    }

    /// Makes each partial change whole, from the value that holds just before it.
    fn complete(
        &self,
        tree: &Value,
        assignments: &mut [Assignment],
        partials: &[Partial],
    ) -> Result<()> {
        let mut paths: Vec<_> = partials.iter().map(|p| assignments[p.assignment].path()).collect();
        paths.sort();
        paths.dedup();
        let inner = |index| {
            let found = partials.binary_search_by_key(&index, |partial| partial.assignment);
            found.ok().map(|at| &partials[at].inner)
        };
        for path in paths {
            let mut changes: Vec<(&Entry, usize)> = (self.entries.iter())
                .flat_map(|entry| entry.assignments.clone().map(move |index| (entry, index)))
                .filter(|&(_, index)| assignments[index].path() == path)
                .collect();
            changes.sort_by_key(|(entry, _)| entry.at.ticks());
            let (first, index) = changes[0];
            let in_known_order = (changes.iter()).all(|(entry, _)| {
                entry.every.is_none()
                    && entry.round.is_none()
                    && entry.at.is_time() == first.at.is_time()
            });
            if !in_known_order && changes.iter().any(|&(_, other)| inner(other) != inner(index)) {
                return Err(assignments[index].error(
                    "its parts change in an order that depends on the run; set it as a whole",
                ));
            }
            let place = assignments[index].value.place().clone();
            let mut current = tree.get(&path).cloned().unwrap_or(Value::map(Vec::new(), place));
            for (_, index) in changes {
                let value = assignments[index].value.clone();
                match inner(index) {
                    Some(inner) => current.set(inner, value)?,
                    None => current = value,
                }
                assignments[index].value = current.clone();
            }
        }
        Ok(())
    }

    pub(crate) fn write_to(&self, scenario: &mut Json) {
        for (keys, settings) in &self.series {
            *keys.iter().fold(&mut *scenario, |value, key| &mut value[key]) = settings.clone();
        }
        if !self.written.is_empty() {
            scenario["timeline"] = json!(self.written);
        }
    }
}

fn entry(
    tree: &Value,
    path: String,
    settings: EntrySettings,
    assignments: Range<usize>,
) -> Result<Entry> {
    let EntrySettings { every, until, .. } = settings;
    let (at, round) =
        settings.at.split().map_err(|cause| tree.error_at(&format!("{path}.at"), cause))?;
    let error = |key: &str, message: &str| Err(tree.error_at(&format!("{path}.{key}"), message));
    for (key, moment) in [("every", every), ("until", until)] {
        if moment.is_some_and(|moment| moment.is_time() != at.is_time()) {
            return error(key, "must be counted as `at` is: both in time, or both in blocks");
        }
    }
    if every.is_some_and(|every| every.ticks() == 0) {
        return error("every", "must be above zero");
    }
    if every.is_some_and(|every| every.is_time() && every.ticks() < LEAST_PERIOD.nanos()) {
        return error("every", "passes the limit of once a millisecond");
    }
    if until.is_some_and(|until| every.is_none() || until < at) {
        return error("until", "needs `every`, and must not come before `at`");
    }
    let faults: Vec<_> = (settings.heal.map(|_| FaultSettings::Heal).into_iter())
        .chain(settings.restore.into_iter().flatten().map(FaultSettings::Restore))
        .chain(settings.recover.map(FaultSettings::Recover))
        .chain(settings.crash.map(FaultSettings::Crash))
        .chain(settings.partition.map(FaultSettings::Partition))
        .chain(settings.cut.into_iter().flatten().map(FaultSettings::Cut))
        .chain(settings.delay.into_iter().flatten().map(FaultSettings::Delay))
        .chain(settings.drop.into_iter().flatten().map(FaultSettings::Drop))
        .collect();
    if faults.is_empty() && assignments.is_empty() {
        return Err(tree.error_at(&path, "this entry does nothing; add `set` or a fault"));
    }
    let (every, until) = (every.map(Moment::ticks), until.map_or(u64::MAX, Moment::ticks));
    Ok(Entry { at, round, every, until, assignments, faults, path, label: None })
}

/// An entry's actions in a few words, as in `crash a, b; network.latency = 5s`.
fn label(written: &Json) -> String {
    fn words(value: &Json) -> String {
        match value {
            Json::String(text) => text.clone(),
            Json::Array(items) => {
                let between = if items.iter().any(Json::is_array) { " | " } else { ", " };
                items.iter().map(words).collect::<Vec<_>>().join(between)
            }
            Json::Object(_) => given(value)
                .map(|(key, value)| format!("{key} {}", words(value)))
                .collect::<Vec<_>>()
                .join(" "),
            other => other.to_string(),
        }
    }
    fn given(object: &Json) -> impl Iterator<Item = (&str, &Json)> {
        let fields = object.as_object().into_iter().flatten();
        fields
            .filter(|(_, value)| !value.is_null() && *value != false)
            .map(|(key, value)| (&**key, value))
    }
    let actions = given(written).flat_map(|(key, value)| match key {
        "at" | "every" | "until" => Vec::new(),
        "set" => given(value).map(|(path, new)| format!("{path} = {}", words(new))).collect(),
        _ => vec![format!("{key} {}", words(value))],
    });
    actions.collect::<Vec<_>>().join("; ")
}

/// Reads a `set`, whose paths may be dotted or nested.
fn read_set(
    set: &Value,
    prefix: &str,
    changeable: &[&'static str],
    assignments: &mut Vec<Assignment>,
    partials: &mut Vec<Partial>,
) -> Result<()> {
    for item in set.expect_entries()? {
        let path = format!("{prefix}{}", item.key);
        let is_map = item.value.entries().is_some_and(|entries| !entries.is_empty());
        let holds_others = |pattern: &str| {
            changeable.iter().any(|other| other.starts_with(&format!("{pattern}.")))
        };
        let found = changeable.iter().find_map(|&pattern| {
            let (name, inner) = match_pattern(pattern, &path)?;
            let is_whole = inner.is_empty() && !is_map;
            (is_whole || !holds_others(pattern)).then_some((pattern, name, inner))
        });
        match found {
            Some((pattern, name, inner)) => {
                if !inner.is_empty() {
                    partials.push(Partial { assignment: assignments.len(), inner });
                }
                assignments.push(Assignment { pattern, name, value: item.value.clone() });
            }
            None if is_map => {
                read_set(&item.value, &format!("{path}."), changeable, assignments, partials)?;
            }
            None => return Err(item.place.error(refusal(&path, changeable))),
        }
    }
    Ok(())
}

/// The name that stands for `*`, and the part of the path that lies inside the pattern's value.
fn match_pattern(pattern: &str, path: &str) -> Option<(String, String)> {
    let keys: Vec<&str> = path.split('.').collect();
    let wanted: Vec<&str> = pattern.split('.').collect();
    let starts = |keys: &[&str], wanted: &[&str]| {
        keys.len() >= wanted.len() && keys.iter().zip(wanted).all(|(a, b)| same_key(a, b))
    };
    let Some(star) = wanted.iter().position(|key| *key == "*") else {
        return starts(&keys, &wanted).then(|| (String::new(), keys[wanted.len()..].join(".")));
    };
    let after = &wanted[star + 1..];
    // A name may hold dots.
    let end = (star + 1..=keys.len()).find(|&end| starts(&keys[end..], after))?;
    let parts = (keys[star..end].join("."), keys[end + after.len()..].join("."));
    starts(&keys, &wanted[..star]).then_some(parts)
}

fn refusal(path: &str, changeable: &[&str]) -> String {
    let name = path.split('.').nth(1).unwrap_or("NAME");
    let named: Vec<String> = changeable.iter().map(|pattern| pattern.replace('*', name)).collect();
    let hint = closest(path, named.iter().map(String::as_str))
        .map_or_else(String::new, |near| format!(" Did you mean `{near}`?"));
    let can = changeable.join(", ").replace('*', "NAME");
    format!("`{path}` cannot change during a run.{hint} These can: {can}")
}
