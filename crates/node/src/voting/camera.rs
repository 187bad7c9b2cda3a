//! What a report shows of a run: its replay, and the messages of the height that went worst.

use std::collections::{BTreeMap, BTreeSet};

use chainsim_engine::{NodeId, Time};
use chainsim_model::{Focus, Marks, Replay, Scene, Step, Trouble};

use super::block::{Digest, NIL, block_name};
use super::sighting::{Gist, Sighting};

/// A sequence chart has a line for this many nodes, spread evenly over all.
const LIFELINES: usize = 16;
const MAX_STEPS_OF_A_HEIGHT: usize = 3_000;
/// A fork is found when its second side commits, which may be this far behind the first.
const HEIGHTS_KEPT: usize = 256;

/// Why a height is the one shown. A later reason takes over from an earlier one.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Concern {
    None,
    Stall,
    Violation,
}

#[derive(Clone, Copy)]
enum Act {
    Sent(Gist),
    Received(Gist),
    Committed(Digest),
}

impl Act {
    fn of(seen: &Sighting) -> Option<(u64, Self)> {
        match *seen {
            Sighting::Sent { gist, .. } => Some((gist.height, Self::Sent(gist))),
            Sighting::Received(gist) => Some((gist.height, Self::Received(gist))),
            Sighting::Committed { ref block, .. } => {
                Some((block.height, Self::Committed(block.digest)))
            }
            _ => None,
        }
    }

    fn step(self, time: Time, node: NodeId) -> Step {
        let message = |Gist { kind, height, round, digest, .. }, from| {
            let about = if digest == NIL { "no block".to_owned() } else { block_name(digest) };
            let item = format!("height {height}, round {round}, {about}");
            Step::new(time, node, from, kind, item)
        };
        match self {
            Self::Sent(gist) => message(gist, None),
            Self::Received(gist) => message(gist, Some(gist.author)),
            Self::Committed(digest) => Step::new(time, node, None, "committed", block_name(digest)),
        }
    }
}

/// The lines at the two ends of a message, its round and its kind.
type Sort = ([Option<NodeId>; 2], u32, &'static str);
type Height = (Vec<(Time, NodeId, Act)>, BTreeSet<Sort>);

pub(super) struct Camera {
    pub(super) replay: Replay,
    pub(super) marks: Marks,
    /// A node has a line if its id is a multiple of this.
    spacing: u32,
    heights: BTreeMap<u64, Height>,
    shown: (Concern, u64),
    trouble: Option<Trouble>,
    is_chosen_by_user: bool,
}

impl Camera {
    pub(super) fn new(focus: Focus, nodes: usize) -> Self {
        Self {
            replay: Replay::new(Some(focus)),
            marks: Marks::default(),
            spacing: nodes.div_ceil(LIFELINES) as u32,
            heights: BTreeMap::new(),
            shown: (Concern::None, focus.height.unwrap_or(1)),
            trouble: None,
            is_chosen_by_user: focus.height.is_some(),
        }
    }

    pub(super) fn watch(&mut self, now: Time, node: NodeId, seen: &Sighting) {
        let Some((height, act)) = Act::of(seen) else { return };
        if self.replay.wants(now) {
            self.replay.add(act.step(now, node));
        }
        let has_line = |node: NodeId| node.0.is_multiple_of(self.spacing);
        let ends = match act {
            Act::Received(gist) => [node, gist.author],
            _ => [node; 2],
        };
        let lines = ends.map(|end| has_line(end).then_some(end));
        if lines == [None; 2] && !matches!(act, Act::Sent(_)) {
            return;
        }
        let (acts, of_others) = self.heights.entry(height).or_default();
        // All the nodes without a line share one, which has one message of each sort.
        if let Act::Sent(gist) | Act::Received(gist) = act
            && lines.contains(&None)
            && (acts.len() >= MAX_STEPS_OF_A_HEIGHT
                || !of_others.insert((lines, gist.round, gist.kind)))
        {
            return;
        }
        if acts.len() < MAX_STEPS_OF_A_HEIGHT || matches!(act, Act::Committed(_)) {
            acts.push((now, node, act));
        }
        if self.heights.len() > HEIGHTS_KEPT {
            let oldest = self.heights.keys().copied().find(|&height| height != self.shown.1);
            self.heights.remove(&oldest.unwrap_or(height));
        }
    }

    /// Call it for each stall that is the longest so far, and for each violation.
    pub(super) fn turn_to(&mut self, concern: Concern, height: u64, [from, to]: [Time; 2]) {
        if !self.is_chosen_by_user && self.shown.0 < Concern::Violation {
            self.shown = (concern, height);
            let first_message =
                self.heights.get(&height).and_then(|(acts, _)| acts.first()).map(|act| act.0);
            self.trouble = Some(match concern {
                Concern::Violation => Trouble {
                    what: "the height that broke safety",
                    stretch: [first_message.unwrap_or(from).min(from), to],
                },
                _ => Trouble { what: "the longest stall", stretch: [from, to] },
            });
        }
    }

    pub(super) fn finish(mut self, scene: &mut Scene) {
        let (concern, height) = self.shown;
        let acts = self.heights.remove(&height).unwrap_or_default().0.into_iter();
        scene.trouble = self.trouble;
        scene.line_every = self.spacing;
        scene.sequence =
            Some((height, acts.map(|(time, node, act)| act.step(time, node)).collect()));
        (scene.concern, scene.replay, scene.marks) = (concern as u8, self.replay, self.marks);
    }
}
