//! The folder of a sweep, of a search for a threshold, or of both.

use std::collections::HashMap;
use std::path::Path;

use chainsim_settings::{Error, Result, in_base_unit};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::files::{self, Rows};
use crate::run::Estimate;

/// Points times figures. The first point's first rows decide which figures stay.
const MAX_ESTIMATES: usize = 60_000;
const MAX_FINDINGS: usize = 50;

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
}

#[derive(Serialize, Deserialize)]
struct Threshold {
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
        (found["protocol"], found["about"]) =
            (json!(threshold.about.protocol), json!(threshold.about));
        found["threshold"] = json!(threshold);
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
        (found["kind"], found["protocol"]) = (json!("sweep"), json!(about.protocol));
        found["about"] = json!(about);
        found["axes"] = (0..manifest.axes.len()).map(|axis| manifest.axis(axis)).collect();
        found["points"] = manifest.points.iter().map(|point| json!(point.0)).collect();
        (found["figures"], found["findings"]) =
            (manifest.figures(folder)?, manifest.findings(folder)?);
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

    /// For each window, node and figure, the estimates by point.
    fn figures(&self, folder: &Path) -> Result<Json> {
        let mut rows = Rows::open(folder.join("summary.csv"))?;
        let [window, node, metric, numbers @ ..] =
            rows.columns(["window", "node", "metric", "mean", "ci95_low", "ci95_high", "runs"])?;
        // A negative label is written as a number, so `-1.0` comes back as `-1`.
        let plain = |label: &str| {
            label.parse().ok().filter(|n| *n < 0.0).map_or(label.to_owned(), |n: f64| n.to_string())
        };
        let points =
            self.points.iter().map(|point| point.0.iter().map(|label| plain(label)).collect());
        let places: HashMap<Vec<String>, usize> = points.zip(0..).collect();
        let mut figures = IndexMap::<[String; 3], Vec<Option<Vec<Option<f64>>>>>::new();
        let mut last_place = None;
        while rows.advance()? {
            let labels: Vec<_> =
                (0..self.axes.len().min(window)).map(|axis| plain(rows.text(axis))).collect();
            let stranger = || {
                files::damaged(
                    &folder.join("summary.csv"),
                    format!("the sweep has no point {labels:?}"),
                )
            };
            let place = *places.get(&labels).ok_or_else(stranger)?;
            last_place = Some(place);
            let key = [window, node, metric].map(|column| rows.text(column).to_owned());
            if figures.contains_key(&key)
                || figures.len() < (MAX_ESTIMATES / self.points.len()).max(12)
            {
                let estimate =
                    numbers.iter().map(|&column| rows.value(column)).collect::<Result<_>>()?;
                figures.entry(key).or_insert_with(|| vec![None; self.points.len()])[place] =
                    Some(estimate);
            }
        }
        // Both tables go through the points in order, so they end at the same one.
        let (mut runs, mut last_with_runs) = (Rows::open(folder.join("runs.csv"))?, None);
        let [run] = runs.columns(["run"])?;
        while runs.advance()? {
            let labels: Vec<_> =
                (0..self.axes.len().min(run)).map(|axis| plain(runs.text(axis))).collect();
            last_with_runs = places.get(&labels).copied();
        }
        if last_place < last_with_runs {
            return Err(files::cut_off(
                &folder.join("summary.csv"),
                "it lacks points that runs.csv has",
            ));
        }
        let figure = |([window, node, metric], values): ([String; 3], _)| json!({"window": window, "node": node, "metric": metric, "values": values});
        Ok(figures.into_iter().map(figure).collect())
    }

    /// Each kind, at its first point, with the number of points that have it.
    fn findings(&self, folder: &Path) -> Result<Json> {
        let mut rows = Rows::open(folder.join("findings.csv"))?;
        let [kind, text] = rows.columns(["kind", "text"])?;
        let mut kinds = IndexMap::<String, (String, u32)>::new();
        while rows.advance()? {
            let labels = self.axes.iter().enumerate().take(kind);
            let place: Vec<_> =
                labels.map(|(axis, name)| format!("{name} = {}", rows.text(axis))).collect();
            let first = || (format!("first at {}: {}", place.join(", "), rows.text(text)), 0);
            kinds.entry(rows.text(kind).to_owned()).or_insert_with(first).1 += 1;
        }
        let finding = |(kind, (text, count)): (String, (String, u32))| json!({"kind": kind, "text": format!("At {count} of {} points, {text}", self.points.len())});
        Ok(kinds.into_iter().take(MAX_FINDINGS).map(finding).collect())
    }
}
