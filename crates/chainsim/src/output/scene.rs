//! `scene.json`: the close look at one run.

use std::collections::BTreeMap;

use chainsim_engine::{NodeId, Span, Time};
use chainsim_model::{DagCell, Fault, Mark, Roster, Scene, Step};
use serde_json::{Value as Json, json};

use crate::summary::FORMAT;

/// With more nodes than this, only those that take a step are listed.
const FEW_NODES: usize = 3_000;

/// Those until the replay ends, each with a kind and two lists of nodes.
fn faults_json(Scene { faults, replay, .. }: &Scene) -> Json {
    let ids = |nodes: &[NodeId]| Vec::from_iter(nodes.iter().map(|node| node.0));
    let row = |(time, fault): &(Time, Fault)| {
        let (kind, first, second) = match fault {
            Fault::Crash(nodes) => ("crash", ids(nodes), vec![]),
            Fault::Recover(nodes) => ("recover", ids(nodes), vec![]),
            Fault::Partition(sides) => ("partition", sides.clone(), vec![]),
            Fault::Heal => ("heal", vec![], vec![]),
            Fault::Cut(from, to) => ("cut", ids(from), ids(to)),
            Fault::Restore(from, to) => ("restore", ids(from), ids(to)),
            Fault::Delay(from, to, by) if *by > Span::ZERO => ("delay", ids(from), ids(to)),
            Fault::Drop { from, to, share, .. } if *share > 0.0 => ("drop", ids(from), ids(to)),
            _ => return None,
        };
        Some(json!([time.secs(), kind, first, second]))
    };
    faults.iter().take_while(|fault| !replay.has_ended_before(fault.0)).filter_map(row).collect()
}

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
    let by_chance = Vec::from_iter((0..marks.len()).filter(|&place| marks[place].is_by_chance));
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
        "chance_marks": by_chance,
        "faults": faults_json(scene),
        "replay_from": scene.replay.start().secs(),
        "trouble": scene.trouble.map(|trouble| (trouble.what, trouble.stretch[0].secs())),
        "line_every": scene.line_every.max(1),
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
