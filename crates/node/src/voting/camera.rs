//! What a report shows of a run: its replay, and the messages of the height that went worst.

use std::collections::BTreeMap;

use chainsim_engine::{NodeId, Time};
use chainsim_model::{Focus, Marks, Replay, Scene, Step};

use super::block::{Digest, NIL, block_name};
use super::sighting::{Gist, Sighting};

/// A sequence chart has a line for this many nodes, spread evenly over all.
const LIFELINES: usize = 12;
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

pub(super) struct Camera {
    pub(super) replay: Replay,
    pub(super) marks: Marks,
    /// A node has a line if its id is a multiple of this.
    spacing: u32,
    heights: BTreeMap<u64, Vec<(Time, NodeId, Act)>>,
    shown: (Concern, u64),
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
            is_chosen_by_user: focus.height.is_some(),
        }
    }

    pub(super) fn watch(&mut self, now: Time, node: NodeId, seen: &Sighting) {
        let Some((height, act)) = Act::of(seen) else { return };
        if self.replay.wants(now) {
            self.replay.add(act.step(now, node));
        }
        let has_line = |node: NodeId| node.0.is_multiple_of(self.spacing);
        if !has_line(node) || matches!(act, Act::Received(gist) if !has_line(gist.author)) {
            return;
        }
        let acts = self.heights.entry(height).or_default();
        if acts.len() < MAX_STEPS_OF_A_HEIGHT || matches!(act, Act::Committed(_)) {
            acts.push((now, node, act));
        }
        if self.heights.len() > HEIGHTS_KEPT {
            let oldest = self.heights.keys().copied().find(|&height| height != self.shown.1);
            self.heights.remove(&oldest.unwrap_or(height));
        }
    }

    /// Call it for each stall that is the longest so far, and for each violation.
    pub(super) fn turn_to(&mut self, concern: Concern, height: u64) {
        if !self.is_chosen_by_user && self.shown.0 < Concern::Violation {
            self.shown = (concern, height);
        }
    }

    pub(super) fn finish(mut self, scene: &mut Scene) {
        let (concern, height) = self.shown;
        let acts = self.heights.remove(&height).unwrap_or_default().into_iter();
        scene.sequence =
            Some((height, acts.map(|(time, node, act)| act.step(time, node)).collect()));
        (scene.concern, scene.replay, scene.marks) = (concern as u8, self.replay, self.marks);
    }
}
