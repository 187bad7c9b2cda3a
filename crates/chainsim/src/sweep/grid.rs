//! The axes of a sweep, and the checked scenario at each of their combinations.

use chainsim_settings::{Place, Value, same_key};
use indexmap::IndexSet;

use super::values::{MAX_POINTS, expand};
use crate::output::without_folders;
use crate::{Error, Registry, Scenario, Study};

/// One value of an axis: what the tables call it, and what it sets.
struct Case {
    label: String,
    settings: Vec<(String, Value)>,
}

struct Axis {
    name: String,
    cases: Vec<Case>,
}

pub(super) struct Point {
    pub(super) labels: Vec<String>,
    pub(super) study: Study,
}

pub(super) struct Grid {
    pub(super) axes: Vec<String>,
    /// The last axis changes fastest.
    pub(super) points: Vec<Point>,
}

impl Axis {
    fn new(name: &str, mut cases: Vec<Case>, place: &Place) -> Result<Self, Error> {
        // A path in a label keeps as few of its folders as tell the cases apart.
        let shortened =
            |kept| cases.iter().map(|case| without_folders(&case.label, kept)).collect();
        let labels =
            (1..32).map(shortened).find(|labels: &IndexSet<_>| labels.len() == cases.len());
        cases
            .iter_mut()
            .zip(labels.into_iter().flatten())
            .for_each(|(case, label)| case.label = label);
        let mut seen = std::collections::HashSet::new();
        let problem = match cases.iter().find(|case| !seen.insert(&case.label)) {
            Some(case) => format!("`{}` is given twice", case.label),
            None if cases.is_empty() => format!("`{name}` has no values"),
            None if OWN_COLUMNS.iter().any(|column| same_key(column, name)) => {
                format!("`{name}` is a column of the results, so it cannot be an axis")
            }
            None => return Ok(Self { name: name.to_owned(), cases }),
        };
        Err(place.error(problem).into())
    }

    fn typed(path: &str, text: &str, place: &Place, scenario: &Scenario) -> Result<Self, Error> {
        let case = |label: String| {
            let value = scenario.parse_value(&label, format!("--vary {path}={label}"))?;
            Ok(Case { label, settings: vec![(path.to_owned(), value)] })
        };
        let values = expand(text).map_err(|problem| place.error(problem))?;
        Self::new(path, values.into_iter().map(case).collect::<Result<_, Error>>()?, place)
    }

    fn written(name: &str, values: &Value, scenario: &Scenario) -> Result<Self, Error> {
        if let Some(text) = values.text() {
            return Self::typed(name, text, values.place(), scenario);
        }
        let expected = "expected a list of values or of `{label, set}` cases, or a range";
        let items = values.items().ok_or_else(|| values.error(expected))?;
        let cases = items.iter().map(|item| Case::written(name, item));
        Self::new(name, cases.collect::<Result<_, _>>()?, values.place())
    }
}

impl Case {
    fn written(path: &str, item: &Value) -> Result<Self, Error> {
        if item.get("label").is_none() && item.get("set").is_none() {
            let label = item.text().map_or_else(|| item.to_json().to_string(), str::to_owned);
            return Ok(Self { label, settings: vec![(path.to_owned(), item.clone())] });
        }
        item.expect_keys(&["label", "set"])?;
        let label = item.get("label").and_then(Value::text);
        let label = label.ok_or_else(|| item.error("a case needs a `label`"))?.to_owned();
        let entries = item.get("set").map(Value::expect_entries).transpose()?.unwrap_or_default();
        let settings = entries.iter().map(|entry| (entry.key.clone(), entry.value.clone()));
        Ok(Self { label, settings: settings.collect() })
    }
}

/// Those of the scenario's `sweep` section, then those typed, which replace any of their name.
fn axes(scenario: &Scenario, varied: &[(String, String)]) -> Result<Vec<Axis>, Error> {
    let mut axes = Vec::new();
    for entry in scenario.sweep().map(Value::expect_entries).transpose()?.unwrap_or_default() {
        if !varied.iter().any(|(path, _)| same_key(path, &entry.key)) {
            axes.push(Axis::written(&entry.key, &entry.value, scenario)?);
        }
    }
    for (path, text) in varied {
        let place = Place::text(&format!("--vary {path}={text}"));
        if axes.iter().any(|axis| same_key(&axis.name, path)) {
            return Err(place.error(format!("`{path}` is varied twice")).into());
        }
        axes.push(Axis::typed(path, text, &place, scenario)?);
    }
    Ok(axes)
}

impl Grid {
    pub(super) fn new(
        scenario: &Scenario,
        varied: &[(String, String)],
        registry: &Registry,
    ) -> Result<Self, Error> {
        let axes = axes(scenario, varied)?;
        if axes.is_empty() {
            let fix = "give --vary PATH=V1,V2, or add a `sweep` section to the scenario";
            return Err(Error::input(format!("there is nothing to vary; {fix}")));
        }
        let count = axes.iter().fold(1usize, |count, axis| count.saturating_mul(axis.cases.len()));
        if count > MAX_POINTS {
            return Err(Error::input(format!("a sweep has at most {MAX_POINTS} points")));
        }
        let names: Vec<String> = axes.iter().map(|axis| axis.name.clone()).collect();
        let point = |index: usize| {
            let mut stride = count;
            let cases = axes.iter().map(|axis| {
                stride /= axis.cases.len();
                &axis.cases[index / stride % axis.cases.len()]
            });
            let cases: Vec<&Case> = cases.collect();
            let labels: Vec<String> = cases.iter().map(|case| case.label.clone()).collect();
            let mut scenario = scenario.clone();
            let mut settings = cases.iter().flat_map(|case| &case.settings);
            let study = settings
                .try_for_each(|(path, value)| scenario.set_value(path, value.clone()))
                .and_then(|()| Study::with_registry(&scenario, registry))
                .map_err(|error| Error::input(format!("at {}: {error}", name(&names, &labels))))?;
            Ok(Point { labels, study })
        };
        let points = (0..count).map(point).collect::<Result<_, Error>>()?;
        Ok(Self { axes: names, points })
    }

    pub(super) fn name_of(&self, point: usize) -> String {
        name(&self.axes, &self.points[point].labels)
    }
}

fn name(axes: &[String], labels: &[String]) -> String {
    let pairs = axes.iter().zip(labels).map(|(axis, label)| format!("{axis}={label}"));
    pairs.collect::<Vec<_>>().join(", ")
}

pub(super) const OWN_COLUMNS: [&str; 15] = [
    "run",
    "window",
    "node",
    "metric",
    "runs",
    "mean",
    "sd",
    "ci95_low",
    "ci95_high",
    "axis",
    "from",
    "to",
    "kind",
    "first_run",
    "text",
];
