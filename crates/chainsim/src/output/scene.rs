//! `scene.json`: the close look at one run.

use std::collections::BTreeMap;

use chainsim_engine::NodeId;
use chainsim_model::{DagCell, Mark, Roster, Scene, Step};
use serde_json::{Value as Json, json};

use crate::summary::FORMAT;

/// With more nodes than this, only those that take a step are listed.
const FEW_NODES: usize = 3_000;

pub(crate) fn scene_json(run: u32, scene: &Scene, roster: &Roster) -> Json {
    let (height, sequence) =
        scene.sequence.as_ref().map(|(height, all)| (height, &all[..])).unzip();
    let (replay, sequence) = (scene.replay.steps(), sequence.unwrap_or_default());
    let actors =
        replay.iter().chain(sequence).flat_map(|step| step.from.into_iter().chain([step.node]));
    let actors = actors.chain(scene.dag.iter().map(|cell| cell.node));
    let everyone = NodeId::all(if roster.len() <= FEW_NODES { roster.len() } else { 0 });
    let place = |node: NodeId| scene.locations.get(node.index()).copied().flatten();
    let nodes: BTreeMap<_, _> =
        actors.chain(everyone).map(|node| (node.0, (roster.name(node), place(node)))).collect();
    let mut marks: Vec<&Mark> = scene.timeline.iter().chain(scene.marks.iter()).collect();
    marks.sort_by_key(|mark| mark.time);
    let marks = marks.iter().map(|mark| json!([mark.time.secs(), mark.height, mark.text]));
    let row = |Step { time, node, from, kind, item, .. }: &Step| {
        json!([time.secs(), node.0, from.map(|from| from.0), kind, item])
    };
    let mut saved = json!({
        "format": FORMAT,
        "run": run,
        "nodes": nodes,
        "marks": marks.collect::<Json>(),
        "replay_is_cut": scene.replay.is_full(),
        "height": height,
    });
    // The macro would copy these.
    (saved["replay"], saved["sequence"]) =
        (replay.iter().map(row).collect(), sequence.iter().map(row).collect());
    if !scene.dag.is_empty() {
        let cell = |DagCell { round, node, parents, verdict }: &DagCell| {
            let parents = parents.as_ref().map(|all| Vec::from_iter(all.iter().map(|one| one.0)));
            json!([round, node.0, parents, verdict])
        };
        saved["dag"] = scene.dag.iter().map(cell).collect();
    }
    saved
}
