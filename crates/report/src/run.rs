//! The folder of one study.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use chainsim_settings::{Place, Result};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::files::{self, Rows};
use crate::thinning::Thinned;
use crate::{Checksum, settings_of};

/// Beyond twice this, the page has this many nodes spread evenly, and the leaders in each figure.
const NODE_SAMPLE: usize = 500;
const LEADERS: usize = 25;
/// A chart of a policy goes as far as branches of this many blocks.
const POLICY_BLOCKS: f64 = 12.0;
const MAX_POLICIES: usize = 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Estimate {
    mean: Option<f64>,
    ci95: Option<[f64; 2]>,
}

type Estimates = IndexMap<String, Estimate>;

#[derive(Serialize, Deserialize)]
struct Finding {
    kind: String,
    text: String,
    first_run: u32,
    runs: u32,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Summary {
    protocol: String,
    seed: u64,
    runs: u32,
    stopped_by: BTreeMap<String, u32>,
    interrupted: bool,
    findings: Vec<Finding>,
    metrics: Estimates,
    windows: IndexMap<String, Estimates>,
    nodes: IndexMap<String, Estimates>,
}

/// Seconds, node, sender, kind and item.
type Step = (f64, u32, Option<u32>, String, String);

/// Round, author, the authors of its parents, and a leader's verdict.
type DagCell = (u32, u32, Option<Vec<u32>>, Option<String>);

#[derive(Serialize, Deserialize)]
struct Scene {
    run: u32,
    /// By id: a name and a location.
    nodes: BTreeMap<u32, (String, Option<[f64; 2]>)>,
    marks: Vec<(f64, u64, String)>,
    replay: Vec<Step>,
    replay_is_cut: bool,
    height: Option<u64>,
    sequence: Vec<Step>,
    #[serde(default)]
    dag: Vec<DagCell>,
    /// The places of the marks that chance has made.
    #[serde(default)]
    chance_marks: Vec<usize>,
    /// Seconds, a kind, and two lists of nodes.
    #[serde(default)]
    faults: Vec<(f64, String, Vec<u32>, Vec<u32>)>,
    #[serde(default)]
    replay_from: f64,
    /// What the replay opens at, and when that is.
    trouble: Option<(String, f64)>,
    #[serde(default = "every_node")]
    line_every: u32,
}

fn every_node() -> u32 {
    1
}

pub(crate) fn read(folder: &Path) -> Result<Json> {
    let mut summary: Summary = files::versioned(&folder.join("summary.json"))?;
    let scene: Scene = files::versioned(&folder.join("scene.json"))?;
    let actors = scene.replay.iter().chain(&scene.sequence).flat_map(|s| [Some(s.1), s.2]);
    let mut nodes = actors.flatten().chain(scene.dag.iter().map(|cell| cell.1));
    if let Some(node) = nodes.find(|node| !scene.nodes.contains_key(node)) {
        return Err(files::damaged(&folder.join("scene.json"), format!("it has no node {node}")));
    }
    let node_count = summary.nodes.len();
    sample_nodes(&mut summary.nodes);
    let file = folder.join("scenario.yaml");
    let scenario = files::text(&file)?;
    let (mut settings, brief) = settings_of(&scenario, &Place::file(&file))?;
    for value in
        settings.values_mut().filter(|value| value.starts_with("inputs/") && !value.contains(".."))
    {
        if let Ok(sum) = Checksum::of_file(&folder.join(&*value)) {
            *value = format!("{}#{sum}", &value["inputs/".len()..]);
        }
    }
    let has_policies = summary.nodes.values().any(|node| node.contains_key("policy_share"));
    Ok(json!({
        "kind": "run",
        "protocol": summary.protocol,
        // As a number, JavaScript would round it.
        "seed": summary.seed.to_string(),
        "summary": summary,
        "node_count": node_count,
        "scenario": scenario,
        "settings": settings,
        "brief": brief,
        "policies": if has_policies { policies(folder)? } else { json!({}) },
        "series": series(folder.join("series.csv"))?,
        "delays": delays(folder.join("delays.csv"))?,
        "blocks": blocks(folder, scene.run, &summary)?,
        "scene": scene,
    }))
}

pub(crate) fn blocks(folder: &Path, run: u32, summary: &Summary) -> Result<Json> {
    let table = folder.join("blocks.csv");
    let interval = summary.metrics.get("block_time_s").and_then(|figure| figure.mean);
    if table.exists() { crate::blocks::read(table, run.into(), interval) } else { Ok(Json::Null) }
}

/// The rows of each `policy-NODE.csv`, for short branches.
fn policies(folder: &Path) -> Result<Json> {
    // A folder that is being written has no inventory yet, and no stranger's files.
    let inventory: Option<Json> = files::versioned(&folder.join(crate::INVENTORY)).ok();
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let names =
        BTreeSet::from_iter(entries.map(|entry| entry.file_name().to_string_lossy().into_owned()));
    let own = names
        .iter()
        .filter(|name| inventory.as_ref().is_none_or(|all| all["files"][name].is_object()));
    let mut policies = IndexMap::<&str, Vec<Json>>::new();
    for (name, node) in own
        .filter_map(|name| Some((name, name.strip_prefix("policy-")?.strip_suffix(".csv")?)))
        .take(MAX_POLICIES)
    {
        let mut rows = Rows::open(folder.join(name))?;
        let [own, public, fork, action] = rows.columns(["own", "public", "fork", "action"])?;
        while rows.advance()? {
            let (own, public) = (rows.number(own)?, rows.number(public)?);
            if own.max(public) <= POLICY_BLOCKS {
                policies.entry(node).or_default().push(json!([
                    own,
                    public,
                    rows.text(fork),
                    rows.text(action)
                ]));
            }
        }
    }
    Ok(json!(policies))
}

fn sample_nodes(nodes: &mut IndexMap<String, Estimates>) {
    if nodes.len() <= 2 * NODE_SAMPLE {
        return;
    }
    let mut kept: BTreeSet<usize> =
        (0..NODE_SAMPLE).map(|n| n * nodes.len() / NODE_SAMPLE).collect();
    for figure in 0..nodes[0].len() {
        let mean =
            |&node: &usize| nodes[node].get_index(figure).and_then(|f| f.1.mean).unwrap_or(0.0);
        let mut ranked = Vec::from_iter(0..nodes.len());
        ranked.sort_by(|one, other| mean(other).total_cmp(&mean(one)));
        kept.extend(&ranked[..LEADERS]);
    }
    let mut places = 0..;
    nodes.retain(|_, _| places.next().is_some_and(|place| kept.contains(&place)));
}

/// How a figure changes the number of transactions that wait.
fn effect_on_backlog(figure: &str) -> f64 {
    match figure {
        "generated_txs" => 1.0,
        "confirmed_txs" | "dropped_txs" | "rejected_txs" => -1.0,
        _ => 0.0,
    }
}

/// Each figure's points: the bin's ends, its seconds, the mean, the interval, and the seconds
/// until its end.
fn series(path: PathBuf) -> Result<Json> {
    let mut rows = Rows::open(path)?;
    let [axis, from, to, metric, mean, low, high] =
        rows.columns(["axis", "from", "to", "metric", "mean", "ci95_low", "ci95_high"])?;
    let mut figures = IndexMap::<String, Thinned<[Option<f64>; 7]>>::new();
    let (mut by_height, mut seconds, mut has_arrivals) = (false, None, false);
    let (mut backlog, mut waiting, mut bin) = (Thinned::default(), 0.0, [None; 2]);
    let mut elapsed = 0.0;
    loop {
        let has_row = rows.advance()?;
        let ends = if has_row {
            [from, to].map(|column| rows.number(column).map(Some))
        } else {
            [Ok(None), Ok(None)]
        };
        let [start, end] = ends;
        let ends = [start?, end?];
        if ends != bin && bin[0].is_some() {
            backlog
                .add(waiting, [bin[0], bin[1], seconds, Some(waiting), None, None, Some(elapsed)]);
        }
        if !has_row {
            break;
        }
        let (name, value) = (rows.text(metric), rows.number(mean)?);
        (bin, by_height) = (ends, rows.text(axis) == "height");
        if name == "simulated_s" {
            seconds = Some(value);
            elapsed = if by_height {
                elapsed + value
            } else {
                rows.number(to)?.min(rows.number(from)? + value)
            };
        }
        waiting += effect_on_backlog(name) * value;
        has_arrivals |= effect_on_backlog(name) * value > 0.0 && effect_on_backlog(name) > 0.0;
        let point = [
            bin[0],
            bin[1],
            seconds,
            Some(value),
            rows.value(low)?,
            rows.value(high)?,
            Some(elapsed),
        ];
        figures.entry(name.to_owned()).or_default().add(value, point);
    }
    if has_arrivals {
        figures.shift_insert(1, "waiting_txs".to_owned(), backlog);
    }
    let figures: IndexMap<_, _> =
        figures.into_iter().map(|(name, all)| (name, all.finish())).collect();
    Ok(json!({"by_height": by_height, "figures": figures}))
}

/// Each delay's points: the percent, the seconds, their interval, and the deadline.
fn delays(path: PathBuf) -> Result<Json> {
    let mut delays = IndexMap::<String, Vec<Vec<Option<f64>>>>::new();
    if path.exists() {
        let mut rows = Rows::open(path)?;
        let [name, numbers @ ..] =
            rows.columns(["delay", "percent", "mean", "ci95_low", "ci95_high", "deadline_s"])?;
        while rows.advance()? {
            let point = numbers.iter().map(|&column| rows.value(column)).collect::<Result<_>>()?;
            delays.entry(rows.text(name).to_owned()).or_default().push(point);
        }
    }
    Ok(json!(delays))
}
