//! The folder of a sweep, of a search for a threshold, or of both.

use std::collections::HashMap;
use std::path::Path;

use chainsim_settings::{Error, Place, Result, in_base_unit};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::files::{self, Rows};
use crate::run::Estimate;
use crate::{Settings, settings_of};

/// Points times figures. The figures of the whole run stay first, and those of nodes last.
const MAX_ESTIMATES: usize = 60_000;
const MAX_FINDINGS: usize = 20_000;

#[derive(Deserialize)]
struct Manifest {
    axes: Vec<String>,
    points: Vec<(Vec<String>, String)>,
}

/// What was asked for, as `about.json` and `threshold.json` both have it.
#[derive(Serialize, Deserialize)]
struct About {
    protocol: String,
    scenario: String,
    command: Option<String>,
    interrupted: bool,
    /// Those of the scenario, with a sum of each input file. Format 1 may lack them, and `cases`.
    #[serde(skip_serializing)]
    settings: Option<Settings>,
    /// By point: the settings in which it differs from the first.
    #[serde(skip_serializing)]
    cases: Option<Vec<IndexMap<String, Option<String>>>>,
}

impl About {
    /// Puts what it says of the scenario into a folder's data.
    fn add_to(&self, found: &mut Json, file: &Path) -> Result<()> {
        let (settings, brief) = settings_of(&self.scenario, &Place::file(file))?;
        found["settings"] = json!(self.settings.as_ref().unwrap_or(&settings));
        found["brief"] = brief;
        found["cases"] = json!(self.cases);
        found["protocol"] = json!(self.protocol);
        found["about"] = json!(self);
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
struct Threshold {
    #[serde(skip_serializing)]
    about: About,
    path: String,
    unit: String,
    metric: String,
    target: String,
    node: Option<String>,
    window: Option<String>,
    value: Option<f64>,
    ci95: Option<[f64; 2]>,
    text: String,
    tried: Vec<(f64, Estimate)>,
}

pub(crate) fn read(folder: &Path) -> Result<Json> {
    let mut found = json!({"kind": "threshold"});
    if folder.join("threshold.json").exists() {
        let threshold: Threshold = files::versioned(&folder.join("threshold.json"))?;
        found["scale"] = json!(in_base_unit(&[&format!("1{}", threshold.unit)]));
        threshold.about.add_to(&mut found, &folder.join("threshold.json"))?;
        found["threshold"] = json!(threshold);
        found["threshold"]["settings"] = found["settings"].clone();
    }
    if folder.join("sweep.json").exists() {
        let manifest: Manifest = files::versioned(&folder.join("sweep.json"))?;
        if !folder.join("about.json").exists() && !folder.join("summary.csv").exists() {
            let fix = "run the sweep without --part to write them";
            return Err(Error::new(format!("{} has no tables yet; {fix}", folder.display())));
        }
        if manifest.points.is_empty()
            || manifest.points.iter().any(|point| point.0.len() != manifest.axes.len())
        {
            return Err(files::damaged(
                &folder.join("sweep.json"),
                "its points do not fit its axes",
            ));
        }
        let about: About = files::versioned(&folder.join("about.json"))?;
        about.add_to(&mut found, &folder.join("about.json"))?;
        found["kind"] = json!("sweep");
        if about.cases.is_none() {
            found["digests"] = manifest
                .points
                .iter()
                .map(|point| json!(point.1[..point.1.floor_char_boundary(12)]))
                .collect();
        }
        found["axes"] = (0..manifest.axes.len()).map(|axis| manifest.axis(axis)).collect();
        found["points"] = manifest.points.iter().map(|point| json!(point.0)).collect();
        [found["figures"], found["figures_left_out"]] = manifest.figures(folder)?;
        found["findings"] = manifest.findings(folder)?;
    }
    Ok(found)
}

impl Manifest {
    fn axis(&self, axis: usize) -> Json {
        let labels: indexmap::IndexSet<&str> =
            self.points.iter().map(|point| &*point.0[axis]).collect();
        let labels = Vec::from_iter(labels);
        let (unit, values) = in_base_unit(&labels).unzip();
        json!({"name": self.axes[axis], "labels": labels, "unit": unit, "values": values})
    }

    /// The points by their labels, as a table has those.
    fn places(&self) -> HashMap<Vec<String>, usize> {
        let points = self
            .points
            .iter()
            .map(|point| point.0.iter().map(|label| as_in_table(label)).collect());
        points.zip(0..).collect()
    }

    /// The labels of the present row. They come before that column.
    fn labels(&self, rows: &Rows, first_other: usize) -> Vec<String> {
        (0..self.axes.len().min(first_other)).map(|axis| as_in_table(rows.text(axis))).collect()
    }

    /// For each window, node and figure, the estimates by point; and how many found no room.
    fn figures(&self, folder: &Path) -> Result<[Json; 2]> {
        let (file, places) = (folder.join("summary.csv"), self.places());
        let mut rows = Rows::open(file.clone())?;
        let [window, node, metric, numbers @ ..] =
            rows.columns(["window", "node", "metric", "mean", "ci95_low", "ci95_high", "runs"])?;
        let key = |rows: &Rows| [window, node, metric].map(|column| rows.text(column).to_owned());
        let mut figures = IndexMap::<[String; 3], Vec<Option<Vec<Option<f64>>>>>::new();
        while rows.advance()? {
            figures.entry(key(&rows)).or_default();
        }
        let all = figures.len();
        figures.sort_by_cached_key(|[window, node, _], _| (!node.is_empty(), !window.is_empty()));
        figures.truncate((MAX_ESTIMATES / self.points.len()).max(12));

        let (mut rows, mut last_place) = (Rows::open(file.clone())?, None);
        while rows.advance()? {
            let labels = self.labels(&rows, window);
            let stranger = || files::damaged(&file, format!("the sweep has no point {labels:?}"));
            let place = *last_place.insert(*places.get(&labels).ok_or_else(stranger)?);
            if let Some(values) = figures.get_mut(&key(&rows)) {
                values.resize(self.points.len(), None);
                values[place] =
                    Some(numbers.iter().map(|&column| rows.value(column)).collect::<Result<_>>()?);
            }
        }
        // Both tables go through the points in order, so they end at the same one.
        let (mut runs, mut last_with_runs) = (Rows::open(folder.join("runs.csv"))?, None);
        let [run] = runs.columns(["run"])?;
        while runs.advance()? {
            last_with_runs = places.get(&self.labels(&runs, run)).copied();
        }
        if last_place < last_with_runs {
            return Err(files::cut_off(&file, "it lacks points that runs.csv has"));
        }
        let left_out = json!(all - figures.len());
        let figure = |([window, node, metric], values): ([String; 3], _)| json!({"window": window, "node": node, "metric": metric, "values": values});
        Ok([figures.into_iter().map(figure).collect(), left_out])
    }

    /// Each point's. The first of each kind come first, so that no kind is left out.
    fn findings(&self, folder: &Path) -> Result<Json> {
        let (mut rows, places) = (Rows::open(folder.join("findings.csv"))?, self.places());
        let [kind, text] = rows.columns(["kind", "text"])?;
        let (mut firsts, mut others) = (IndexMap::new(), Vec::new());
        while rows.advance()? {
            let Some(point) = places.get(&self.labels(&rows, kind)) else { continue };
            let finding = json!({"point": point, "kind": rows.text(kind), "text": rows.text(text)});
            match firsts.contains_key(rows.text(kind)) {
                true => others.extend((others.len() < MAX_FINDINGS).then_some(finding)),
                false => _ = firsts.insert(rows.text(kind).to_owned(), finding),
            }
        }
        Ok(firsts.into_values().chain(others).collect())
    }
}

/// A negative label is written as a number, so `-1.0` comes back as `-1`.
fn as_in_table(label: &str) -> String {
    label.parse().ok().filter(|n| *n < 0.0).map_or(label.to_owned(), |n: f64| n.to_string())
}
