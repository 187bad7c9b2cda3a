//! Which difficulty rule holds at which height.

use std::sync::Arc;

use chainsim_node::model::Assignment;
use chainsim_node::settings::{Result, Value, same_key};
use serde_json::Value as Json;

use super::{DifficultyRule, RuleContext, Rules};

pub(crate) const PATH: &str = "protocol.pow.difficulty";

/// A rule, for the blocks above a height.
struct Era {
    after: u64,
    rule: Arc<dyn DifficultyRule>,
    /// The choice, with its defaults filled in.
    resolved: Json,
}

/// The scenario's rule, and those that the timeline sets. A block's own height decides among
/// them, whenever and on whichever branch it is made.
pub(crate) struct Schedule {
    first: Era,
    /// By rising height.
    changes: Vec<Era>,
}

impl Schedule {
    /// `usual` names the default rule.
    pub(crate) fn read(
        rules: &Rules,
        tree: &Value,
        assignments: &[Assignment],
        usual: &str,
        cx: &RuleContext,
    ) -> Result<Self> {
        let era = |after, tree: &Value| {
            rules.build(tree, PATH, usual, cx).map(|(rule, resolved)| Era { after, rule, resolved })
        };
        let mut schedule = Self { first: era(0, tree)?, changes: Vec::new() };
        let (mut heights, mut eras) = (heights_of_changes(tree).into_iter(), Vec::new());
        for assignment in assignments.iter().filter(|assignment| assignment.pattern == PATH) {
            let cause =
                "a rule changes once, at a height: write `at: {height: N}`, with no `every`";
            let after = heights.next().flatten().ok_or_else(|| assignment.error(cause))?;
            let mut alone = Value::map(Vec::new(), assignment.value.place().clone());
            alone.set(PATH, assignment.value.clone())?;
            eras.push(era(after, &alone)?);
        }
        eras.sort_by_key(|era| era.after);
        for era in eras {
            schedule.changes.pop_if(|last| last.after == era.after);
            if era.resolved != schedule.changes.last().unwrap_or(&schedule.first).resolved {
                schedule.changes.push(era);
            }
        }
        Ok(schedule)
    }

    /// The rule for the child of a block at a height.
    #[inline(always)]
    pub(crate) fn after(&self, height: u64) -> &dyn DifficultyRule {
        &*self.changes.iter().rfind(|era| era.after <= height).unwrap_or(&self.first).rule
    }

    pub(crate) fn changes_after(&self, height: u64) -> bool {
        self.changes.iter().any(|era| era.after == height)
    }

    #[inline(always)]
    pub(crate) fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    fn eras(&self) -> impl Iterator<Item = &Era> {
        std::iter::once(&self.first).chain(&self.changes)
    }

    pub(crate) fn rules(&self) -> impl Iterator<Item = &dyn DifficultyRule> {
        self.eras().map(|era| &*era.rule)
    }

    /// The scenario's own choice, with its defaults filled in.
    pub(crate) fn resolved(&self) -> Json {
        self.first.resolved.clone()
    }

    pub(crate) fn is_fixed(&self) -> bool {
        self.eras().all(|era| era.resolved == "fixed")
    }
}

/// For each assignment to [`PATH`], in order: its entry's height, if that fires once at one.
fn heights_of_changes(tree: &Value) -> Vec<Option<u64>> {
    let Some(timeline) = tree.get("timeline") else { return Vec::new() };
    let heights = |entry: &Value| {
        let height =
            entry.get("at.height").or(entry.get("at.blocks")).and_then(|at| at.parse().ok());
        let count = entry.get("set").map_or(0, |set| count_changes(set, ""));
        std::iter::repeat_n(height.filter(|_| entry.get("every").is_none()), count)
    };
    timeline.items().unwrap_or(std::slice::from_ref(timeline)).iter().flat_map(heights).collect()
}

/// The paths of a `set` may be dotted or nested.
fn count_changes(set: &Value, prefix: &str) -> usize {
    let count = |item: &chainsim_node::settings::Entry| {
        let path = format!("{prefix}{}", item.key);
        let mut keys = path.split('.');
        match PATH.split('.').all(|wanted| keys.next().is_some_and(|key| same_key(key, wanted))) {
            true => 1,
            false => count_changes(&item.value, &format!("{path}.")),
        }
    };
    set.entries().unwrap_or_default().iter().map(count).sum()
}
